//! Which objects each pointer of a function may point into, and at which offsets.
//!
//! It is an inclusion-based points-to analysis. It tells fields apart, but neither the order of ops nor the calls of one
//! function. An op that it does not know may do anything with its pointers.

use std::collections::BTreeMap;
use std::rc::Rc;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::idioms::Idioms;
use super::layout::{self, Index, Leaf};
use super::routines::Routine;
use crate::ir::{Attribute, Op, Type, Value};
use crate::semantics::attributes::is_call;
use crate::types::Members;

/// Where objects come from.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Site {
    Null,
    Argument(usize),
    Global(Rc<str>),
    /// What the pointers in the caller's memory lead to.
    Loaded,
    /// An allocation, by the number of the value that points to it.
    Local(usize),
    Unknown,
}

impl Site {
    pub fn is_callers(&self) -> bool {
        matches!(self, Self::Argument(_) | Self::Global(_) | Self::Loaded)
    }
}

/// In bytes: the residue plus any multiple of the modulus.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Offset {
    pub residue: i64,
    pub modulus: u64,
}

fn gcd(a: u64, b: u64) -> u64 {
    if b == 0 { a } else { gcd(b, a % b) }
}

impl Offset {
    pub const ANY: Self = Self { residue: 0, modulus: 1 };

    pub fn exact(residue: i64) -> Self {
        Self { residue, modulus: 0 }
    }

    fn new(residue: i128, modulus: u64) -> Self {
        Self { residue: if modulus == 0 { residue } else { residue.rem_euclid(modulus.into()) } as i64, modulus }
    }

    pub fn known(self) -> Option<i64> {
        (self.modulus == 0).then_some(self.residue)
    }

    #[must_use]
    pub fn plus(self, other: Self) -> Self {
        Self::new(i128::from(self.residue) + i128::from(other.residue), gcd(self.modulus, other.modulus))
    }

    fn or(self, other: Self) -> Self {
        Self::new(self.residue.into(), gcd(gcd(self.modulus, other.modulus), self.residue.abs_diff(other.residue)))
    }

    pub fn zeros(self) -> u32 {
        self.residue.trailing_zeros().min(self.modulus.trailing_zeros())
    }

    /// Whether so many bytes from here may meet so many from `other`.
    pub fn may_meet(self, bytes: u64, other: Self, other_bytes: u64) -> bool {
        let (modulus, distance) =
            (i128::from(gcd(self.modulus, other.modulus)), i128::from(other.residue) - i128::from(self.residue));
        let [ahead, behind] = [distance, -distance].map(|gap| if modulus == 0 { gap } else { gap.rem_euclid(modulus) });
        (0..bytes.into()).contains(&ahead) || (0..other_bytes.into()).contains(&behind)
    }
}

pub type Targets = BTreeMap<Site, Offset>;

/// Whether `known` grew.
fn include(known: &mut Targets, more: Targets) -> bool {
    let mut has_grown = false;
    for (site, offset) in more {
        let joined = known.get(&site).map_or(offset, |old| old.or(offset));
        has_grown |= known.insert(site, joined) != Some(joined);
    }
    has_grown
}

pub struct Flow<'a> {
    pub function: &'a Op,
    pub module: Option<&'a Op>,
    /// Of the function and its callees.
    pub ops: Vec<&'a Op>,
    pub idioms: Idioms<'a>,
    /// By a value, and a position among its pointers.
    targets: FxHashMap<(usize, usize), Targets>,
    /// The pointers that are stored in the objects of a site.
    pub contents: BTreeMap<Site, BTreeMap<Offset, Targets>>,
    has_grown: bool,
}

pub fn has_pointers(op: &Op) -> bool {
    op.values().any(|value| value.value_type.pointers() > 0)
}

/// A value with more is not followed, and has no meaning.
fn count_pointers(value: &Value) -> usize {
    if layout::is_small(&value.value_type) { value.value_type.pointers() } else { 0 }
}

/// Of the first pointer in the member that an `insertvalue` or an `extractvalue` names, among those of the whole.
fn first_pointer(op: &Op) -> Option<usize> {
    let (mut inside, mut before) = (&op.operands[0].value_type, 0);
    for position in op.integers("position").ok()? {
        let (Type::Aggregate(aggregate), position) = (inside, usize::try_from(position).ok()?) else { return None };
        (inside, before) = match &aggregate.members {
            Members::Array { element, .. } => (element, before + position * element.pointers()),
            Members::Struct { types, .. } => {
                (types.get(position)?, before + types[..position].iter().map(Type::pointers).sum::<usize>())
            }
        };
    }
    Some(before)
}

/// The offsets of the pointers in a value of this type.
fn pointer_offsets(given: &Type) -> Vec<Offset> {
    let leaves = (given.pointers() > 0).then(|| layout::leaves(given)).flatten().unwrap_or_default();
    leaves.into_iter().filter(|(_, leaf)| *leaf == Leaf::Pointer).map(|(at, _)| Offset::exact(at as i64)).collect()
}

/// The type of the copy that a function makes of an argument.
pub fn by_value(function: &Op, position: usize) -> Option<&Type> {
    match function.parameter_attribute("arg_attrs", position, "llvm.byval") {
        Some(Attribute::Type(copied)) => Some(copied),
        _ => None,
    }
}

/// Where the pointer is kept that a function is given, if it works on a copy. No value has so many pointers.
const PASSED: usize = usize::MAX;

impl<'a> Flow<'a> {
    pub fn of(function: &'a Op, module: Option<&'a Op>) -> Self {
        let callees = module.into_iter().flat_map(|module| crate::symbols::reached(function, module).into_values());
        let mut ops = [function].into_iter().chain(callees).flat_map(Op::walk).collect_vec();
        ops.reverse();
        let owners = ops.iter().copied().filter(|op| !op.blocks.is_empty()).collect_vec();
        let relevant = ops.iter().copied().filter(|op| op.blocks.is_empty() && has_pointers(op)).collect_vec();
        let needs_idioms = !relevant.is_empty() || ops.iter().any(|op| op.name == "llvm.mlir.undef");
        let idioms = if needs_idioms { Idioms::of(&ops) } else { Idioms::default() };
        let (targets, contents) = Default::default();
        let mut flow = Self { function, module, ops, idioms, targets, contents, has_grown: true };
        for (position, (argument, _)) in function.blocks.iter().take(1).flat_map(|entry| &entry.arguments).enumerate() {
            let own = Targets::from([(Site::Argument(position), Offset::default())]);
            flow.pass(function, position, vec![own; count_pointers(argument)]);
        }
        while std::mem::take(&mut flow.has_grown) {
            owners.iter().for_each(|owner| flow.regions(owner));
            relevant.iter().for_each(|op| flow.op(op));
        }
        flow
    }

    /// Of a pointer.
    pub fn targets(&self, value: &Value) -> Targets {
        self.targets.get(&(value.number, 0)).cloned().unwrap_or_default()
    }

    /// Of the pointer that a `byval` argument is copied from.
    pub fn passed(&self, argument: &Value) -> Targets {
        self.targets.get(&(argument.number, PASSED)).cloned().unwrap_or_default()
    }

    /// For each pointer in it.
    pub fn all_targets(&self, value: &Value) -> Vec<Targets> {
        (0..count_pointers(value))
            .map(|at| self.targets.get(&(value.number, at)).cloned().unwrap_or_default())
            .collect()
    }

    /// The function that it calls, if that has a body.
    pub fn callee(&self, op: &Op) -> Option<&'a Op> {
        let name = op.string("callee").ok().filter(|_| is_call(op))?;
        self.module?.symbol(name).filter(|callee| !callee.blocks.is_empty())
    }

    pub fn routine(&self, op: &Op) -> Option<Routine> {
        Routine::of(op, self.module)
    }

    /// What each index of a `getelementptr` adds.
    pub fn steps(&self, op: &Op) -> Vec<Offset> {
        let step = |(index, scale): (Index, u64)| {
            let number = match index {
                Index::Constant(number) => Ok(number),
                Index::Operand(at) => {
                    self.idioms.constant(&op.operands[at]).ok_or_else(|| self.idioms.zeros(&op.operands[at]))
                }
            };
            match number {
                Ok(number) => Offset::exact(number.wrapping_mul(scale as i64)),
                Err(zeros) => Offset { residue: 0, modulus: scale << zeros.min(6) },
            }
        };
        layout::steps(op).map_or(vec![Offset::ANY], |steps| steps.into_iter().map(step).collect())
    }

    /// Of the pointers that may lie at this offset.
    pub fn stored_at(&self, site: &Site, offset: Offset) -> Targets {
        let mut found = match site {
            Site::Unknown => Targets::from([(Site::Unknown, Offset::ANY)]),
            _ if site.is_callers() => return Targets::from([(Site::Loaded, Offset::default())]),
            _ => Targets::new(),
        };
        for (_, targets) in self.contents.get(site).into_iter().flatten().filter(|(at, _)| at.may_meet(1, offset, 1)) {
            include(&mut found, targets.clone());
        }
        found
    }

    fn add(&mut self, value: &Value, all: Vec<Targets>) {
        for (position, targets) in all.into_iter().enumerate() {
            self.has_grown |= include(self.targets.entry((value.number, position)).or_default(), targets);
        }
    }

    fn add_site(&mut self, value: &Value, site: Site, offset: Offset) {
        self.add(value, vec![Targets::from([(site, offset)]); count_pointers(value)]);
    }

    fn store(&mut self, site: Site, offset: Offset, targets: Targets) {
        self.has_grown |= include(self.contents.entry(site).or_default().entry(offset).or_default(), targets);
    }

    /// The two lists end together, since bounds and conditions come first.
    fn forward<'v>(&mut self, from: &[Value], to: impl DoubleEndedIterator<Item = &'v Value>) {
        for (from, to) in from.iter().rev().zip(to.rev()) {
            self.add(to, self.all_targets(from));
        }
    }

    fn pass(&mut self, function: &Op, position: usize, all: Vec<Targets>) {
        let Some((argument, _)) = function.blocks[0].arguments.get(position) else { return };
        let (Some(copied), [passed]) = (by_value(function, position), &all[..]) else { return self.add(argument, all) };
        self.has_grown |= include(self.targets.entry((argument.number, PASSED)).or_default(), passed.clone());
        self.add_site(argument, Site::Local(argument.number), Offset::default());
        self.copy(&self.targets(argument), passed, layout::size_of(copied).map(|size| size.bytes as i64));
    }

    fn copy(&mut self, to: &Targets, from: &Targets, bytes: Option<i64>) {
        for ((target, at), (source, start)) in to.iter().cartesian_product(from) {
            if !matches!(source, Site::Local(_)) {
                self.store(target.clone(), Offset::ANY, self.stored_at(source, Offset::ANY));
                continue;
            }
            for (offset, targets) in self.contents.get(source).cloned().unwrap_or_default() {
                let distance = offset.known().zip(start.known()).map(|(offset, start)| offset.wrapping_sub(start));
                match distance.zip(bytes) {
                    Some((distance, bytes)) if !(0..bytes).contains(&distance) => {}
                    Some((distance, _)) => self.store(target.clone(), at.plus(Offset::exact(distance)), targets),
                    None => self.store(target.clone(), Offset::ANY, targets),
                }
            }
        }
    }

    /// Follows the branches in `owner`, and the ways into and out of its regions.
    fn regions(&mut self, owner: &'a Op) {
        let arguments = |region: usize| {
            let entry = owner.blocks.iter().find(|block| block.region == region);
            entry.into_iter().flat_map(|entry| &entry.arguments).map(|(value, _)| value)
        };
        let is_structured = is_structured(owner);
        if is_structured {
            self.forward(&owner.operands, arguments(0));
        } else {
            owner.results.iter().for_each(|result| self.add_site(result, Site::Unknown, Offset::ANY));
        }
        for region in owner.blocks.chunk_by(|a, b| a.region == b.region) {
            for end in region.iter().filter_map(|block| block.ops.last()) {
                let targets = end.successors.iter().flat_map(|&target| &region[target].arguments);
                self.forward(&end.operands, targets.map(|(value, _)| value));
                if is_structured && end.successors.is_empty() {
                    let is_condition = end.name == "scf.condition";
                    self.forward(&end.operands, arguments(is_condition.into()));
                    if is_condition || owner.name != "scf.while" {
                        self.forward(&end.operands, owner.results.iter());
                    }
                }
            }
        }
        if ["scf.for", "affine.for"].contains(&owner.name.as_str()) {
            self.forward(&owner.operands, owner.results.iter());
        }
    }

    fn op(&mut self, op: &'a Op) {
        let (name, start) = (op.name.as_str(), Offset::default());
        match (self.routine(op), &op.operands[..], &op.results[..]) {
            (Some(Routine::Copy | Routine::Move), [to, from, ..], results) => {
                self.copy(&self.targets(to), &self.targets(from), self.length_of(op));
                self.forward(&op.operands[..1], results.iter());
            }
            (Some(Routine::Set), [to, ..], results) => {
                self.targets(to)
                    .into_keys()
                    .for_each(|site| self.store(site, Offset::ANY, [(Site::Null, start)].into()));
                self.forward(&op.operands[..1], results.iter());
            }
            (Some(routine), _, [result]) if routine.allocates() => {
                self.add_site(result, Site::Local(result.number), start);
                if routine == Routine::Calloc {
                    self.store(Site::Local(result.number), Offset::ANY, [(Site::Null, start)].into());
                }
            }
            (_, operands, results) if let Some(callee) = self.callee(op) => {
                operands
                    .iter()
                    .enumerate()
                    .for_each(|(position, value)| self.pass(callee, position, self.all_targets(value)));
                for end in callee.children().filter(|end| end.name.ends_with(".return")) {
                    self.forward(&end.operands, results.iter());
                }
            }
            (_, [value, address], []) if name == "llvm.store" => {
                let stored = pointer_offsets(&value.value_type).into_iter().zip(self.all_targets(value));
                for ((delta, targets), (site, offset)) in stored.cartesian_product(self.targets(address).iter()) {
                    self.store(site.clone(), offset.plus(delta), targets);
                }
            }
            (_, operands, [result]) => self.result(op, operands, result),
            (_, _, results) => results.iter().for_each(|result| self.add_site(result, Site::Unknown, Offset::ANY)),
        }
    }

    /// Of a copy or a fill, in bytes.
    pub fn length_of(&self, op: &Op) -> Option<i64> {
        match op.operands.get(2) {
            Some(length) => self.idioms.constant(length),
            None => op.attribute("len")?.bits().map(|bytes| bytes as i64),
        }
        .filter(|&bytes| bytes >= 0)
    }

    fn result(&mut self, op: &Op, operands: &[Value], result: &Value) {
        match (op.name.as_str(), operands) {
            ("llvm.mlir.poison" | "llvm.mlir.undef" | "ub.poison", _) => {}
            ("llvm.mlir.zero", _) => self.add_site(result, Site::Null, Offset::default()),
            ("llvm.mlir.addressof", _) if let Ok(name) = op.string("global_name") => {
                self.add_site(result, Site::Global(name.into()), Offset::default());
            }
            ("llvm.getelementptr", [base, ..]) if result.value_type == Type::Pointer => {
                let sum = self.steps(op).into_iter().fold(Offset::default(), Offset::plus);
                self.add(result, vec![self.targets(base).into_iter().map(|(site, at)| (site, at.plus(sum))).collect()]);
            }
            ("llvm.load", [address]) => {
                let loaded = |delta: Offset| {
                    let mut found = Targets::new();
                    for (site, offset) in self.targets(address) {
                        include(&mut found, self.stored_at(&site, offset.plus(delta)));
                    }
                    found
                };
                self.add(result, pointer_offsets(&result.value_type).into_iter().map(loaded).collect());
            }
            ("llvm.select" | "arith.select", [_, choices @ ..]) | ("llvm.freeze" | "llvm.bitcast", choices) => {
                choices.iter().for_each(|choice| self.add(result, self.all_targets(choice)));
            }
            ("llvm.extractvalue", [whole])
                if count_pointers(whole) > 0
                    && let Some(first) = first_pointer(op) =>
            {
                self.add(
                    result,
                    self.all_targets(whole).into_iter().skip(first).take(count_pointers(result)).collect(),
                );
            }
            ("llvm.insertvalue", [whole, part])
                if count_pointers(whole) > 0
                    && let Some(first) = first_pointer(op) =>
            {
                let mut all = self.all_targets(whole);
                all.iter_mut().skip(first).zip(self.all_targets(part)).for_each(|(old, new)| *old = new);
                self.add(result, all);
            }
            ("llvm.inttoptr", _) if let Some(aligning) = self.idioms.aligning(op) => {
                self.add(result, self.all_targets(aligning.pointer));
            }
            _ => self.add_site(result, Site::Unknown, Offset::ANY),
        }
    }
}

/// Whether its operands and what its regions yield go to their arguments and to its results.
pub fn is_structured(op: &Op) -> bool {
    let names = "scf.for scf.while scf.if scf.index_switch scf.execute_region affine.for affine.if memref.alloca_scope";
    names.split(' ').any(|name| name == op.name)
}
