//! What a function does with the objects of each site.

use std::collections::BTreeMap;

use cgra_tv_ir::program::{Reach, Scalar};
use itertools::Itertools;

use super::allocation::MALLOC_ALIGNMENT;
use super::flow::{Flow, Offset, Site, Targets, by_value, has_pointers, is_structured};
use super::layout::{self, Flags, Leaf};
use super::routines::Routine;
use crate::ir::{Attribute, Op, Type, Value};
use crate::semantics::attributes::is_call;

/// So many steps of less than this many bytes do not wrap in any run that ends.
const NEAR: u64 = 1 << 7;

#[derive(Clone, PartialEq, Eq)]
pub struct Access {
    pub site: Site,
    pub offset: Offset,
    /// `None` if it depends on the run.
    pub bytes: Option<u64>,
    /// `None` for a range of bytes.
    pub leaf: Option<Leaf>,
    pub writes: bool,
}

impl Access {
    pub fn may_meet(&self, offset: Offset, bytes: Option<u64>) -> bool {
        self.offset.may_meet(self.bytes.unwrap_or(u64::MAX), offset, bytes.unwrap_or(u64::MAX))
    }
}

/// The largest element in which all accesses and offsets of an object are whole.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Grain {
    /// It has at most 2 to this many bytes.
    zeros: u32,
    scalar: Option<Scalar>,
    is_mixed: bool,
    has_floats: bool,
    /// Whether every bit counts, so that one NaN is not as good as another.
    pub is_raw: bool,
    /// Whether the bits count that pad an integer to whole bytes.
    pub shows_padding: bool,
}

impl Default for Grain {
    fn default() -> Self {
        Self { zeros: 64, scalar: None, is_mixed: false, has_floats: false, is_raw: false, shows_padding: false }
    }
}

impl Grain {
    fn of(scalar: Scalar) -> Self {
        let is_padded = !scalar.width().is_multiple_of(8);
        let bytes = if is_padded { layout::bytes_of(scalar) } else { Leaf::Scalar(scalar).bytes() };
        Self {
            zeros: bytes.trailing_zeros(),
            scalar: Some(scalar),
            is_mixed: false,
            has_floats: scalar.format().is_some(),
            shows_padding: false,
            is_raw: false,
        }
    }

    #[must_use]
    pub fn with(self, other: Self) -> Self {
        Self {
            zeros: self.zeros.min(other.zeros),
            scalar: self.scalar.or(other.scalar),
            is_mixed: self.is_mixed || other.is_mixed || self.scalar.zip(other.scalar).is_some_and(|(a, b)| a != b),
            has_floats: self.has_floats || other.has_floats,
            is_raw: self.is_raw || other.is_raw,
            shows_padding: self.shows_padding || other.shows_padding,
        }
    }

    pub fn limit(&mut self, zeros: u32) {
        self.zeros = self.zeros.min(zeros);
    }

    pub fn element(self) -> Scalar {
        let is_typed = !(self.is_mixed || self.is_raw && self.has_floats);
        let whole = self.scalar.filter(|&scalar| is_typed && layout::bytes_of(scalar).ilog2() <= self.zeros);
        let whole = whole.filter(|scalar| !self.shows_padding || scalar.width().is_multiple_of(8));
        whole.unwrap_or(Scalar::Integer(8 << self.zeros.min(3)))
    }

    /// Whether the bits of a float may be seen as something else.
    pub fn puns_floats(self) -> bool {
        self.has_floats && self.element().format().is_none()
    }
}

/// What is done with the objects of one site.
#[derive(Clone, Default)]
pub struct Usage {
    pub accesses: Vec<Access>,
    pub grain: Grain,
    /// The least that an op promises which shows that the object exists.
    pub alignment: Option<u64>,
    pub reach: Reach,
    /// Whether a pointer to it may step back.
    pub descends: bool,
    /// Whether it goes to an op that may do anything with it.
    pub escapes: bool,
    /// Whether its address is seen, or a pointer to it outlasts the function.
    pub is_captured: bool,
    /// Whether its address is compared or made a number.
    pub is_compared: bool,
    pub is_returned: bool,
    /// Whether a range of it is set or copied to, with bytes that may not be 0.
    pub takes_bytes: bool,
    /// Whether its life may end before that of its function.
    pub is_freed: bool,
    /// Whether it is dead until a `lifetime.start`.
    pub starts_dead: bool,
    /// In bytes, if it is a constant.
    pub size: Option<u64>,
    /// What the pointer to it is rounded up to.
    pub padding: Option<u64>,
    /// Of an allocation on the heap: the alignment that a caller can count on if it is returned.
    pub owed_alignment: u64,
}

impl Usage {
    fn promise_alignment(&mut self, alignment: u64) {
        self.alignment = Some(self.alignment.map_or(alignment, |known| known.min(alignment)));
    }
}

/// A copy of `bytes` between two places.
pub struct Copied {
    pub ends: [(Site, Offset); 2],
    pub bytes: Option<u64>,
}

#[derive(Default)]
pub struct Usages {
    pub sites: BTreeMap<Site, Usage>,
    pub copies: Vec<Copied>,
}

/// What an op promises of the address that is its operand at `position`.
pub fn alignment_of(op: &Op, position: usize) -> u64 {
    let accessed = match op.name.as_str() {
        "llvm.load" => &op.results[0],
        "llvm.store" => &op.operands[0],
        _ => return op.parameter_attribute("arg_attrs", position, "llvm.align").and_then(Attribute::bits).unwrap_or(1),
    };
    let stated = op.attribute("alignment").and_then(Attribute::bits).filter(|&stated| stated > 0);
    stated.or_else(|| Some(layout::size_of(&accessed.value_type)?.alignment)).unwrap_or(1)
}

/// The ops that do no more with a pointer than to hand it on, or to name it.
pub fn only_forwards(op: &Op) -> bool {
    let names = "llvm.select arith.select llvm.insertvalue llvm.extractvalue llvm.freeze llvm.bitcast scf.yield \
        scf.condition affine.yield memref.alloca_scope.return llvm.intr.prefetch \
        func.return llvm.return";
    is_structured(op)
        || op.name.starts_with("llvm.intr.dbg.")
        || !op.successors.is_empty()
        || names.split(' ').any(|name| name == op.name)
}

impl Flow<'_> {
    /// What `op` itself reads and writes.
    pub fn accesses(&self, op: &Op) -> Vec<Access> {
        let range = |position: usize, bytes: Option<u64>, writes: bool| {
            let targets = self.targets(&op.operands[position]).into_iter();
            targets.map(|(site, offset)| Access { site, offset, bytes, leaf: None, writes }).collect_vec()
        };
        let typed = |position: usize, value: &Value, writes: bool| {
            let mut leaves = layout::leaves(&value.value_type).unwrap_or_default();
            leaves.extend(if leaves.is_empty() { Vec::new() } else { layout::padding(&value.value_type, &leaves) });
            let part = |(whole, &(at, leaf)): (Access, &(u64, Leaf))| Access {
                offset: whole.offset.plus(Offset::exact(at as i64)),
                bytes: Some(leaf.bytes()),
                leaf: Some(leaf),
                ..whole
            };
            range(position, None, writes).into_iter().cartesian_product(&leaves).map(part).collect()
        };
        let length = || self.length_of(op).map(|bytes| bytes as u64);
        match (op.name.as_str(), self.routine(op)) {
            ("llvm.load", _) => typed(0, &op.results[0], false),
            ("llvm.store", _) => typed(1, &op.operands[0], true),
            (_, Some(Routine::Set)) => range(0, length(), true),
            (_, Some(Routine::Copy | Routine::Move)) => [range(0, length(), true), range(1, length(), false)].concat(),
            (_, Some(Routine::StringLength)) => range(0, None, false),
            _ => Vec::new(),
        }
    }

    pub fn usages(&self) -> Usages {
        let mut survey = Survey { flow: self, found: Usages::default() };
        self.ops.iter().filter(|op| has_pointers(op)).for_each(|op| survey.op(op));
        for end in self.function.children().filter(|end| end.name.ends_with(".return")) {
            for value in &end.operands {
                survey.note(value, |usage| (usage.is_returned, usage.is_captured) = (true, true));
            }
        }
        survey.spread();
        survey.found
    }
}

struct Survey<'a> {
    flow: &'a Flow<'a>,
    found: Usages,
}

impl Survey<'_> {
    fn note(&mut self, value: &Value, change: impl Fn(&mut Usage)) {
        for site in self.flow.all_targets(value).into_iter().flat_map(Targets::into_keys) {
            change(self.found.sites.entry(site).or_default());
        }
    }

    fn add(&mut self, access: Access) {
        let usage = self.found.sites.entry(access.site.clone()).or_default();
        usage.grain.limit(access.offset.zeros());
        match access.leaf {
            Some(Leaf::Scalar(scalar)) => usage.grain = usage.grain.with(Grain::of(scalar)),
            Some(Leaf::Pointer) => usage.grain = usage.grain.with(Grain::of(Scalar::Integer(64))),
            None => usage.grain.limit(access.bytes.map_or(64, u64::trailing_zeros)),
        }
        usage.accesses.push(access);
    }

    fn add_copy(&mut self, to: Targets, from: &Targets, bytes: Option<u64>) {
        let ends = to.into_iter().cartesian_product(from).map(|(to, (site, &offset))| [to, (site.clone(), offset)]);
        self.found.copies.extend(ends.map(|ends| Copied { ends, bytes }));
    }

    fn op(&mut self, op: &Op) {
        let flow = self.flow;
        flow.accesses(op).into_iter().for_each(|access| self.add(access));
        self.parameters(op);
        let aligned = |position: usize| move |usage: &mut Usage| usage.promise_alignment(alignment_of(op, position));
        match (op.name.as_str(), flow.routine(op), &op.operands[..]) {
            ("llvm.load" | "llvm.store", _, [.., address]) => self.note(address, aligned(0)),
            (_, Some(routine), _) if routine.allocates() => self.allocation(op, routine),
            (_, Some(Routine::Free), [pointer]) => self.note(pointer, |usage| usage.is_freed = true),
            (_, Some(routine), operands) => {
                let zeros = operands.get(2).map_or(64, |length| flow.idioms.zeros(length));
                for (position, operand) in operands.iter().enumerate() {
                    self.note(operand, aligned(position));
                    self.note(operand, |usage| {
                        usage.grain.limit(if routine == Routine::StringLength { 0 } else { zeros })
                    });
                }
                if let (Routine::Set | Routine::Copy | Routine::Move, [to, from, ..]) = (routine, operands)
                    && (routine != Routine::Set || flow.idioms.constant(from) != Some(0))
                {
                    self.note(to, |usage| usage.takes_bytes = true);
                }
                if let (Routine::Copy | Routine::Move, [to, from, ..]) = (routine, operands) {
                    self.add_copy(flow.targets(to), &flow.targets(from), flow.length_of(op).map(|bytes| bytes as u64));
                }
            }
            ("llvm.getelementptr", _, [base, ..]) if op.results[0].value_type == Type::Pointer => self.offset(op, base),
            ("llvm.intr.lifetime.start", _, [pointer]) => self.note(pointer, |usage| usage.starts_dead = true),
            ("llvm.intr.lifetime.end", _, [pointer]) => self.note(pointer, |usage| usage.is_freed = true),
            ("llvm.intr.stackrestore", ..) => {
                let allocas = flow.ops.iter().filter(|op| op.name == "llvm.alloca");
                allocas.for_each(|op| self.note(&op.results[0], |usage| usage.is_freed = true));
            }
            ("llvm.icmp" | "llvm.ptrtoint", _, operands) => {
                operands.iter().for_each(|operand| {
                    self.note(operand, |usage| (usage.is_captured, usage.is_compared) = (true, true))
                });
            }
            ("llvm.inttoptr", ..) if let Some(aligning) = flow.idioms.aligning(op) => {
                let is_allocated =
                    flow.idioms.definition(aligning.pointer).and_then(|op| flow.routine(op)) == Some(Routine::Malloc);
                self.note(aligning.pointer, |usage| {
                    usage.padding = usage.padding.or(is_allocated.then_some(aligning.alignment))
                });
            }
            ("llvm.mlir.addressof", ..) => {
                let global = op.string("global_name").ok().and_then(|name| flow.module?.symbol(name));
                if let Some(Attribute::Type(held)) = global.and_then(|global| global.attribute("global_type")) {
                    let grain = layout::scalar_in(held).map_or(Grain::default(), Grain::of);
                    let zeros = layout::size_of(held).map_or(0, |size| size.bytes.trailing_zeros());
                    self.note(&op.results[0], |usage| {
                        usage.grain = usage.grain.with(Grain { zeros: grain.zeros.min(zeros), ..grain })
                    });
                }
            }
            _ if only_forwards(op) || flow.callee(op).is_some() => {}
            (_, _, operands) => {
                if is_call(op) && op.string("callee").is_ok_and(|name| name != "memrefCopy") {
                    self.given_away(op);
                } else if is_call(op) {
                    self.copied_at_run_time(operands);
                }
                // A masked load or store has the type of its lanes.
                let vectors = op.values().filter(|value| matches!(value.value_type, Type::Vector(_)));
                let grain = vectors
                    .filter_map(|value| layout::scalar_in(&value.value_type))
                    .map(Grain::of)
                    .fold(Grain::default(), Grain::with);
                operands.iter().for_each(|operand| {
                    self.note(operand, |usage| (usage.escapes, usage.grain) = (true, usage.grain.with(grain)))
                });
            }
        }
    }

    /// `memrefCopy` takes the size of an element, and finds its buffers behind two pointers each.
    fn copied_at_run_time(&mut self, operands: &[Value]) {
        let (flow, [bytes, memrefs @ ..]) = (self.flow, operands) else { return };
        let behind = |site: Site| flow.stored_at(&site, Offset::ANY).into_keys();
        let unranked = memrefs.iter().flat_map(|memref| flow.targets(memref).into_keys());
        for site in unranked.flat_map(behind).flat_map(behind) {
            self.found.sites.entry(site).or_default().grain.limit(flow.idioms.zeros(bytes));
        }
    }

    /// The attributes of the arguments and results of a function or a call.
    fn parameters(&mut self, op: &Op) {
        let (arguments, results) = match op.blocks.first() {
            Some(entry) => {
                let ends = op.children().filter(|end| end.name.ends_with(".return"));
                (
                    entry.arguments.iter().map(|(value, _)| value).collect_vec(),
                    ends.flat_map(|end| end.operands.iter().enumerate()).collect_vec(),
                )
            }
            None => (op.operands.iter().collect(), op.results.iter().enumerate().collect()),
        };
        let results = results.into_iter().map(|(position, value)| ("res_attrs", position, value));
        for (list, position, value) in
            arguments.into_iter().enumerate().map(|(at, value)| ("arg_attrs", at, value)).chain(results)
        {
            let number = |name: &str| op.parameter_attribute(list, position, name).and_then(Attribute::bits);
            if let Some(bytes) = number("llvm.dereferenceable").or(number("llvm.dereferenceable_or_null")) {
                self.note(value, |usage| {
                    usage.promise_alignment(number("llvm.align").unwrap_or(1));
                    usage.grain.limit(bytes.trailing_zeros());
                });
            }
            if let Some(copied) = by_value(op, position).filter(|_| list == "arg_attrs" && !is_call(op)) {
                let (bytes, passed) = (layout::size_of(copied).map(|size| size.bytes), self.flow.passed(value));
                self.note(value, |usage| usage.size = bytes);
                for (targets, writes) in [(self.flow.targets(value), true), (passed.clone(), false)] {
                    for (site, offset) in targets {
                        self.found.sites.entry(site.clone()).or_default().promise_alignment(1);
                        self.add(Access { site, offset, bytes, leaf: None, writes });
                    }
                }
                self.add_copy(self.flow.targets(value), &passed, bytes);
            }
        }
    }

    fn allocation(&mut self, op: &Op, routine: Routine) {
        let idioms = &self.flow.idioms;
        let factors = if routine == Routine::AlignedAlloc { &op.operands[1..] } else { &op.operands[..] };
        let counted = if let Some(Attribute::Type(counted)) = op.attribute("elem_type") { Some(counted) } else { None };
        let one = counted.map_or(Some(1), |counted| Some(layout::size_of(counted)?.bytes));
        let times = |size: u64, factor: &Value| size.checked_mul(idioms.constant(factor)?.try_into().ok()?);
        let size = one.and_then(|one| factors.iter().try_fold(one, times));
        let scalar = match counted {
            // An array of bytes may be room for anything.
            Some(Type::Integer(8) | Type::Aggregate(_)) => None,
            Some(counted) => layout::scalar_in(counted),
            None => factors.iter().find_map(|factor| idioms.counted_scalar(factor)),
        };
        let grain = scalar.map_or(Grain::default(), Grain::of);
        let stated = idioms.constant(&op.operands[0]).filter(|_| routine == Routine::AlignedAlloc);
        self.note(&op.results[0], |usage| {
            usage.owed_alignment = stated.map_or(MALLOC_ALIGNMENT, |stated| stated as u64);
            (usage.size, usage.grain) = (size, usage.grain.with(grain));
            usage.grain.limit(size.filter(|_| routine == Routine::Calloc).map_or(64, u64::trailing_zeros));
        });
    }

    fn offset(&mut self, op: &Op, base: &Value) {
        let (flags, steps) = (Flags::of(op), self.flow.steps(op));
        let is_near = |step: &Offset| step.known().is_some_and(|bytes| bytes.unsigned_abs() < NEAR);
        let reach = match () {
            () if flags.inbounds => Reach::Inside,
            () if steps.iter().all(is_near) => Reach::Near,
            () => Reach::Anywhere,
        };
        let descends =
            !(flags.inbounds && flags.nuw) && steps.iter().any(|step| step.known().is_none_or(|bytes| bytes < 0));
        self.note(base, |usage| {
            (usage.reach, usage.descends) = (usage.reach.max(reach), usage.descends || descends);
            steps.iter().for_each(|step| usage.grain.limit(step.zeros()));
        });
    }

    /// Unknown code sees a local object word by word, so both functions must have the same words.
    fn given_away(&mut self, op: &Op) {
        for site in op.operands.iter().flat_map(|operand| self.flow.all_targets(operand)).flat_map(Targets::into_keys) {
            let bytes = Grain::of(Scalar::Integer(8));
            let usage = self.found.sites.entry(site.clone()).or_default();
            usage.grain = usage.grain.with(if matches!(site, Site::Local(_)) { bytes } else { Grain::default() });
        }
    }

    /// What an object holds gets out with it.
    fn spread(&mut self) {
        let sites = &mut self.found.sites;
        let stored =
            |site: &Site| self.flow.contents.get(site).into_iter().flat_map(BTreeMap::values).flat_map(Targets::keys);
        let is_seen =
            |site: &&Site| !matches!(site, Site::Local(_)) || sites.get(site).is_some_and(|usage| usage.is_returned);
        for held in self.flow.contents.keys().filter(is_seen).flat_map(stored).collect_vec() {
            sites.entry(held.clone()).or_default().is_captured = true;
        }
        let mut pending = sites.iter().filter(|(_, usage)| usage.escapes).map(|(site, _)| site.clone()).collect_vec();
        while let Some(site) = pending.pop() {
            let usage = sites.entry(site.clone()).or_default();
            (usage.reach, usage.descends, usage.is_captured, usage.alignment) = (Reach::Anywhere, true, true, Some(1));
            let is_new =
                |held: &&Site| !std::mem::replace(&mut sites.entry((*held).clone()).or_default().escapes, true);
            pending.extend(stored(&site).filter(is_new).cloned());
        }
    }
}
