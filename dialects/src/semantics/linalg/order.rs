//! The order of a structured op's points. A reduction takes them in row-major order, and a `parallel` iterator in any.
//!
//! Most ops plainly give the same in every order, and are ordinary loops. Any other has parallel loops, whose iterations a
//! proof must show to be independent.

use cgra_tv_ir::error::Result;
use cgra_tv_ir::program::{Address, Layout, Placement, Value, View, dense_strides, positions};
use cgra_tv_ir::term::{Term, Terms, recurse};
use itertools::{Itertools, izip};
use rustc_hash::FxHashMap;

use super::Destination;
use super::structured::Nest;
use crate::ir::{Attribute, Formula, Op};
use crate::semantics::aliasing::SelfOverlap;
use crate::semantics::effects::is_opaque;
use crate::semantics::{Executor, is_table, reached};

type AtPoint<'a, E> = &'a mut dyn FnMut(&mut E, &[Term]) -> Result<()>;

/// Memory that the points use, and that one of them may write.
struct Footprint<'a> {
    view: &'a View,
    /// `None` if the body loads from it by itself.
    map: Option<&'a [Formula]>,
    is_written: bool,
    is_memref: bool,
}

/// The loops that may run in any order, and may have more than one iteration.
fn parallel_levels(t: &Terms, nest: &Nest) -> Vec<usize> {
    let is_parallel = |level: usize| match nest.op.attribute("iterator_types") {
        Some(Attribute::List(kinds)) => {
            !matches!(kinds.get(level), Some(Attribute::Other(kind)) if kind.ends_with("<reduction>"))
        }
        _ => nest.maps[nest.inputs..].iter().any(|map| map.contains(&Formula::Input(level))),
    };
    let may_repeat = |level: usize| t.as_number(nest.extents[level]).is_none_or(|extent| extent > 1);
    (0..nest.extents.len()).filter(|&level| is_parallel(level) && may_repeat(level)).collect()
}

/// Whether `op` may make a memref with two elements at one address out of memrefs that have none, or plainly has one.
fn may_fold_elements(op: &Op) -> bool {
    let overlap = |value: &crate::ir::Value| Some(SelfOverlap::of(&value.value_type.sort(op.place()).ok()?.layout?));
    let sets_strides = match op.name.as_str() {
        "memref.subview" => op.integers("static_strides").is_ok_and(|strides| strides.contains(&i64::MIN.into())),
        name => ["memref.reinterpret_cast", "builtin.unrealized_conversion_cast"].contains(&name),
    };
    let is_folded = |value: &crate::ir::Value| overlap(value) == Some(SelfOverlap::Stated);
    sets_strides && op.results.iter().any(|result| overlap(result) == Some(SelfOverlap::Possible))
        || op.values().filter(|value| value.value_type.is_memref()).any(is_folded)
}

/// Whether the sizes and strides of `view` show that its elements are apart.
fn is_plainly_unfolded(t: &Terms, view: &View) -> bool {
    let numbers = |terms: &[Term]| terms.iter().map(|&term| Some(t.as_number(term)? as i64)).collect_vec();
    let layout = Layout { sizes: numbers(&view.sizes), strided: Some((numbers(&view.strides), None)) };
    SelfOverlap::of(&layout) == SelfOverlap::Never || view.strides == dense_strides(t, &view.sizes).0
}

impl Footprint<'_> {
    /// Whether the maps show that the two meet only within one iteration of each of these loops.
    fn keeps_step(&self, other: &Self, levels: &[usize]) -> bool {
        let Some((ours, theirs)) = self.map.zip(other.map).filter(|_| self.view == other.view) else { return false };
        levels.iter().all(|&level| izip!(ours, theirs).any(|(a, b)| a == b && *a == Formula::Input(level)))
    }
}

impl Executor<'_> {
    /// Runs `body` at each point of `nest`.
    pub(super) fn in_any_order(&mut self, nest: &Nest, outputs: &[Destination], body: AtPoint<Self>) -> Result<()> {
        let (t, op, levels) = (self.t, nest.op, parallel_levels(self.t, nest));
        if levels.is_empty() {
            return self.for_each_point(op, &nest.extents, body);
        }
        let captured = self.captured_memrefs(op);
        let footprints = footprints(nest, outputs, &captured);
        let pairs = || footprints.iter().filter(|own| own.is_written).cartesian_product(&footprints);
        let is_one_buffer = |a: &Footprint, b: &Footprint| a.view.buffer.number == b.view.buffer.number;
        let may_meet = pairs().any(|(a, b)| is_one_buffer(a, b) && !a.keeps_step(b, &levels));
        let may_race = self.body_may_write(op)
            || self.body_may_show(op)
            || (may_meet || self.has_folded_output(nest, outputs)?)
                && !self.is_seen_apart(nest, &levels, &footprints)?;
        let may_overlap =
            pairs().filter(|(a, b)| a.is_memref && b.is_memref).any(|(a, b)| self.caller_may_overlap(a.view, b.view));
        if may_overlap {
            self.machine.copy_may_overlap(&self.guard);
        }
        if may_race {
            // A recorded run is used only once its parallel loops are shown to have no race.
            if self.machine.unrolls() {
                self.finish.nondeterministic = t.or(self.finish.nondeterministic, self.guard.holds);
            }
            let parallel = Op { name: "linalg.parallel".into(), origin: op.origin.clone(), ..Op::default() };
            let owner = |level| if levels.contains(&level) { &parallel } else { op };
            let loops = nest.extents.iter().enumerate().map(|(level, &extent)| (owner(level), extent)).collect_vec();
            self.loops_of(&loops, &[], body)?;
        } else {
            self.for_each_point(op, &nest.extents, body)?;
        }
        if may_overlap {
            self.machine.copy_may_overlap(&self.guard);
        }
        Ok(())
    }

    /// Whether the caller may place an element of `written` at the address of another element of either view.
    pub(super) fn caller_may_overlap(&self, written: &View, other: &View) -> bool {
        let (written, other) = (&written.buffer, &other.buffer);
        if written.number == other.number {
            // The caller's strides may put two elements at one address.
            !written.is_dense && self.interface.overlapping.contains(&written.number)
        } else {
            self.interface.may_share(written, other)
        }
    }

    /// Each loop is the op that says whether it is parallel, and its length.
    fn loops_of(&mut self, loops: &[(&Op, Term)], outer: &[Term], body: AtPoint<Self>) -> Result<()> {
        let Some((&(owner, extent), inner)) = loops.split_first() else { return body(self, outer) };
        self.for_each_point(owner, &[extent], &mut |executor, index| {
            recurse(|| executor.loops_of(inner, &[outer, index].concat(), body))
        })
    }

    fn captured_memrefs(&self, op: &Op) -> Vec<Value> {
        let used = op.children().flat_map(Op::walk).flat_map(|inner| &inner.operands);
        let memrefs = used.filter(|operand| operand.value_type.is_memref()).map(|operand| operand.number).unique();
        memrefs.filter_map(|number| self.values.get(&number).cloned()).collect()
    }

    /// Whether the body does more with memory than load from the memrefs around it.
    fn body_may_write(&self, op: &Op) -> bool {
        let handles_memory = |inner: &Op| {
            let is_memory = |value: &crate::ir::Value| {
                value.value_type.is_memref()
                    || value.value_type.printed().is_some_and(|name| name.contains("!llvm.ptr"))
            };
            !["memref.load", "affine.load", "memref.dim"].contains(&&*inner.name) && inner.values().any(is_memory)
        };
        let is_variable = |symbol: &Op| symbol.name.ends_with(".global") && !is_table(symbol);
        let calls = || op.walk().any(|inner| inner.name.ends_with(".call"));
        op.children().flat_map(Op::walk).any(handles_memory)
            || calls() && self.scope.is_some_and(|module| reached(op, module).into_values().any(is_variable))
    }

    /// Whether the body may print, end the run or run unknown code, which shows the order of the points. An assertion
    /// that fails at one point hides the undefined behaviour of those after it.
    fn body_may_show(&self, op: &Op) -> bool {
        let shows = |inner: &Op| {
            let is_declaration = inner.name.ends_with(".func") && inner.blocks.is_empty();
            ["vector.print", "cf.assert"].contains(&&*inner.name) || is_declaration || is_opaque(inner, self.library)
        };
        let shows_by_meaning = |inner: &Op| self.library.knows(inner) && self.library.with_meanings(inner).any(shows);
        let callees = || self.scope.into_iter().flat_map(|module| reached(op, module).into_values());
        self.interface.has_effects()
            && op.children().chain(callees()).flat_map(Op::walk).any(|inner| shows(inner) || shows_by_meaning(inner))
    }

    /// Whether an output may have two of its elements at one address. Dynamic strides do that only in a pool, or if an op
    /// of the function has made them so.
    fn has_folded_output(&mut self, nest: &Nest, outputs: &[Destination]) -> Result<bool> {
        let is_pooled = self.interface.caller.placement == Placement::Pooled;
        for (output, destination) in izip!(&nest.op.operands[nest.inputs..], outputs) {
            let overlap = self.sort(output, nest.op)?.layout.as_ref().map(SelfOverlap::of);
            let may_be_made = || {
                !is_plainly_unfolded(self.t, destination.view())
                    && self.pair[self.side()].all_ops().any(may_fold_elements)
            };
            if overlap == Some(SelfOverlap::Stated)
                || overlap == Some(SelfOverlap::Possible) && (is_pooled || may_be_made())
            {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Whether no address that one iteration of the parallel loops writes is used by another. It goes through every
    /// point, so it answers only where the machine does too.
    fn is_seen_apart(&mut self, nest: &Nest, levels: &[usize], footprints: &[Footprint]) -> Result<bool> {
        let t = self.t;
        let extents: Option<Vec<usize>> =
            nest.extents.iter().map(|&extent| Some(t.as_number(extent)? as usize)).collect();
        let is_countable =
            |all: &Vec<usize>| all.iter().try_fold(1usize, |count, &own| count.checked_mul(own)).is_some();
        let Some(extents) = extents.filter(|all| self.machine.unrolls() && is_countable(all)) else { return Ok(false) };
        let buffer = |footprint: &Footprint| footprint.view.buffer.number;
        let is_exposed =
            |own: &&Footprint| footprints.iter().any(|other| other.is_written && buffer(other) == buffer(own));
        // For each address, the only iteration that uses it, if there is one, and whether it is written.
        let (mut users, mut bases) = (FxHashMap::default(), FxHashMap::default());
        for position in positions(&extents) {
            self.machine.step(nest.op)?;
            let iteration = levels.iter().fold(0, |number, &level| number * extents[level] + position[level]);
            let point = position.iter().map(|&index| t.number(64, index as u64)).collect_vec();
            for footprint in footprints.iter().filter(is_exposed) {
                let Some(map) = footprint.map else { return Ok(false) };
                let Address { base, offset } =
                    Address::of(t, footprint.view.address(t, &self.subscripts_at(nest.op, map, &point)));
                let (user, is_written) = users.entry((buffer(footprint), offset)).or_insert((Some(iteration), false));
                (*user, *is_written) = (user.filter(|&user| user == iteration), *is_written || footprint.is_written);
                if *is_written && user.is_none() || *bases.entry(buffer(footprint)).or_insert(base) != base {
                    return Ok(false);
                }
            }
        }
        Ok(true)
    }
}

fn footprints<'a>(nest: &'a Nest, outputs: &'a [Destination], captured: &'a [Value]) -> Vec<Footprint<'a>> {
    let inputs = izip!(&nest.operands[..nest.inputs], nest.maps.iter().copied().map(Some));
    let read = inputs.chain(captured.iter().map(|value| (value, None))).filter_map(|(value, map)| match value {
        Value::View(view) => Some(Footprint { view, map, is_written: false, is_memref: true }),
        _ => None,
    });
    let written = izip!(outputs, &nest.maps[nest.inputs..]).map(|(output, &map)| Footprint {
        view: output.view(),
        map: Some(map),
        is_written: true,
        is_memref: matches!(output, Destination::MemRef(_)),
    });
    read.chain(written).collect()
}
