//! Where the bits of a value come from, if ops only move them: through branches, calls, aggregates and memory.

use cgra_tv_ir::program::Scalar;
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::flow::{Flow, Offset, Site, is_structured};
use super::layout::{self, Leaf};
use super::usage::Access;
use crate::ir::{Attribute, Op, Value};
use crate::semantics::attributes::is_call;

/// The operands that `op` hands on or stores with their bits as they are.
fn moved_operands(op: &Op) -> &[Value] {
    let range = match op.name.as_str() {
        "llvm.select" | "arith.select" | "llvm.cond_br" | "cf.cond_br" | "llvm.switch" | "cf.switch"
        | "scf.condition" => 1..op.operands.len(),
        "llvm.store" | "llvm.extractelement" => 0..1,
        "llvm.insertelement" => 0..2,
        "scf.for" => 3..op.operands.len(),
        "llvm.br"
        | "cf.br"
        | "scf.while"
        | "scf.yield"
        | "affine.yield"
        | "llvm.return"
        | "func.return"
        | "llvm.call"
        | "func.call"
        | "llvm.insertvalue"
        | "llvm.extractvalue"
        | "llvm.shufflevector"
        | "llvm.bitcast"
        | "llvm.intr.vector.insert"
        | "llvm.intr.vector.extract"
        | "llvm.intr.dbg.value" => 0..op.operands.len(),
        _ => 0..0,
    };
    op.operands.get(range).unwrap_or_default()
}

/// Whether each NaN that `op` gives may have any payload.
fn is_arithmetic(op: &Op) -> bool {
    let names = "fadd fsub fmul fdiv frem fpext fptrunc sitofp uitofp addf subf mulf divf remf extf truncf fma fmuladd \
        sqrt exp exp2 log log2 log10 pow powf sin cos tanh floor ceil round roundeven rint minnum maxnum minimum maximum \
        minnumf maxnumf minimumf maximumf";
    names.split(' ').any(|name| op.name.rsplit('.').next() == Some(name))
}

fn has_floats(value: &Value) -> bool {
    let leaves = layout::leaves(&value.value_type).unwrap_or_default();
    leaves.iter().any(|(_, leaf)| matches!(leaf, Leaf::Scalar(Scalar::Float(_))))
}

/// Whether `op` is a constant that is no NaN.
fn is_number(op: &Op) -> bool {
    let format = op.results.first().and_then(|result| layout::scalar_in(&result.value_type)?.format());
    let is_ordered = |bits: u64| {
        format.is_some_and(|own| own.infinity().is_some_and(|top| bits & !(u64::MAX << (own.width() - 1)) <= top))
    };
    match op.name.as_str() {
        "llvm.mlir.zero" | "llvm.mlir.undef" | "llvm.mlir.poison" => true,
        "llvm.mlir.constant" | "arith.constant" => {
            op.attribute("value").and_then(Attribute::bits).is_some_and(is_ordered)
        }
        _ => false,
    }
}

/// What some values may have their bits from.
#[derive(Default)]
struct Origins<'a> {
    values: FxHashMap<usize, &'a Value>,
    /// The ops that put them in memory on the way.
    writers: FxHashMap<*const Op, &'a Op>,
    /// The objects that they are read from.
    sites: FxHashSet<Site>,
}

pub struct Moves<'a> {
    flow: &'a Flow<'a>,
    /// By the number of a value, those that it may be a copy of, or of a part of.
    sources: FxHashMap<usize, Vec<&'a Value>>,
    writes: Vec<(Access, &'a Op)>,
}

impl<'a> Moves<'a> {
    pub fn of(flow: &'a Flow<'a>) -> Self {
        let arguments = |block: &'a crate::ir::Block| block.arguments.iter().map(|(value, _)| value);
        let mut edges = Vec::new();
        for &op in &flow.ops {
            if let Some(callee) = flow.callee(op) {
                edges.extend(arguments(&callee.blocks[0]).zip(&op.operands));
                let ends = callee.children().filter(|end| end.name.ends_with(".return"));
                edges.extend(ends.flat_map(|end| op.results.iter().zip(&end.operands)));
            } else if is_structured(op) {
                let ends = op.blocks.iter().filter_map(|block| block.ops.last());
                let given = op.operands.iter().chain(ends.flat_map(|end| &end.operands)).collect_vec();
                let taken = op.blocks.iter().flat_map(arguments).chain(&op.results);
                edges.extend(taken.cartesian_product(given).filter(|(to, from)| to.value_type == from.value_type));
            } else if !is_call(op) {
                edges.extend(op.results.iter().cartesian_product(moved_operands(op)));
            }
            for region in op.blocks.chunk_by(|a, b| a.region == b.region) {
                for end in region.iter().filter_map(|block| block.ops.last()) {
                    let taken = end.successors.iter().flat_map(|&target| arguments(&region[target]));
                    edges.extend(taken.rev().zip(end.operands.iter().rev()));
                }
            }
        }
        let sources = edges.into_iter().map(|(to, from)| (to.number, from)).into_group_map().into_iter().collect();
        let accesses = flow.ops.iter().flat_map(|&op| Self::accesses(flow, op).into_iter().map(move |own| (own, op)));
        Self { flow, sources, writes: accesses.filter(|(access, _)| access.writes).collect() }
    }

    /// Also those of a masked op, and the copies that a function makes of its `byval` arguments.
    fn accesses(flow: &Flow, op: &Op) -> Vec<Access> {
        let anywhere = |site: Site, writes: bool| Access { site, offset: Offset::ANY, bytes: None, leaf: None, writes };
        let mut all = flow.accesses(op);
        if op.name.starts_with("llvm.intr.masked.") {
            let sites = op.operands.iter().flat_map(|operand| flow.targets(operand).into_keys()).collect_vec();
            let sites = if sites.is_empty() { vec![Site::Unknown] } else { sites };
            all.extend(sites.into_iter().map(|site| anywhere(site, op.results.is_empty())));
        }
        for (argument, _) in op.blocks.iter().take(1).flat_map(|entry| &entry.arguments) {
            for site in flow.passed(argument).into_keys() {
                all.extend([anywhere(site, false), anywhere(Site::Local(argument.number), true)]);
            }
        }
        all
    }

    /// Whether `read` may see what `write` left. The caller's objects count only `across_callers`.
    fn may_see(read: &Access, write: &Access, across_callers: bool) -> bool {
        match [&read.site, &write.site] {
            [Site::Unknown, _] | [_, Site::Unknown] => true,
            [Site::Local(_), _] => read.site == write.site && read.may_meet(write.offset, write.bytes),
            [from, to] => across_callers && from.is_callers() && to.is_callers(),
        }
    }

    /// The ops of the first block that run once, before anything but local memory is written.
    fn prologue(&self) -> FxHashSet<*const Op> {
        let is_quiet = |op: &&Op| {
            let is_private = |access: &Access| !access.writes || matches!(access.site, Site::Local(_));
            op.blocks.is_empty() && !is_call(op) && Self::accesses(self.flow, op).iter().all(is_private)
        };
        let entry = self.flow.function.blocks.iter().take(1).flat_map(|entry| &entry.ops);
        entry.take_while(is_quiet).map(std::ptr::from_ref).collect()
    }

    fn origins(&self, mut values: Vec<&'a Value>, mut readers: Vec<&'a Op>) -> Origins<'a> {
        let (mut found, mut seen, prologue) = (Origins::default(), FxHashSet::default(), self.prologue());
        loop {
            while let Some(value) = values.pop() {
                if found.values.insert(value.number, value).is_none() {
                    values.extend(self.sources.get(&value.number).into_iter().flatten());
                    readers.extend(self.flow.idioms.definition(value));
                }
            }
            let Some(reader) = readers.pop() else { return found };
            let is_late = !prologue.contains(&std::ptr::from_ref(reader));
            for read in Self::accesses(self.flow, reader).into_iter().filter(|access| !access.writes) {
                if !seen.insert((read.site.clone(), read.offset, read.bytes, is_late)) {
                    continue;
                }
                for &(_, writer) in self.writes.iter().filter(|(write, _)| Self::may_see(&read, write, is_late)) {
                    if found.writers.insert(writer, writer).is_none() {
                        values.extend(moved_operands(writer));
                        readers.push(writer);
                    }
                }
                found.sites.insert(read.site);
            }
        }
    }

    /// The ops whose result, or what they write, may get to an op that does more than to move it.
    pub fn computed_with(&self) -> FxHashSet<*const Op> {
        let used = self.flow.ops.iter().flat_map(|&op| {
            let is_moved = |operand: &Value| moved_operands(op).iter().any(|own| std::ptr::eq(own, operand));
            op.operands.iter().filter(move |operand| !is_moved(operand))
        });
        let scans = self.flow.ops.iter().copied().filter(|op| is_call(op) && self.flow.routine(op).is_some());
        let scans = scans.filter(|op| self.flow.accesses(op).iter().all(|access| !access.writes)).collect_vec();
        let found = self.origins(used.collect(), scans.clone());
        let definitions = found.values.values().filter_map(|value| self.flow.idioms.definition(value));
        definitions.chain(scans).map(std::ptr::from_ref).chain(found.writers.into_keys()).collect()
    }

    /// Whether a float that is written to `site` may be a NaN that no arithmetic made.
    pub fn may_store_exact_nan(&self, site: &Site) -> bool {
        let own = self.writes.iter().filter(|(write, _)| write.site == *site || write.site == Site::Unknown);
        let writers = own.map(|&(_, op)| op).collect_vec();
        let stored = writers.iter().filter(|op| self.flow.routine(op).is_none()).filter_map(|op| op.operands.first());
        let found = self.origins(stored.collect(), writers);
        let is_exact = |value: &&Value| match self.flow.idioms.definition(value) {
            Some(op) if is_arithmetic(op) || is_number(op) || op.name == "llvm.load" => false,
            _ => !has_floats(value) || !self.sources.contains_key(&value.number),
        };
        found.sites.iter().any(|site| !matches!(site, Site::Local(_)))
            || found.writers.values().any(|writer| writer.name != "llvm.store")
            || found.values.values().any(is_exact)
    }

    pub fn writes_to(&self, site: &Site) -> bool {
        self.writes.iter().any(|(write, _)| write.site == *site || write.site == Site::Unknown)
    }
}
