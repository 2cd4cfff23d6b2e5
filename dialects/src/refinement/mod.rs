//! Whether one function of upstream's dialects refines another, under every meaning that MLIR allows them.
//!
//! The checker compares two functions that have one meaning each. `signature` and `fast_math` say when MLIR's functions can be
//! given to it, and `readings` asks it under each meaning that matters.

mod fast_math;
mod prepare;
mod readings;
mod signature;
mod source;
mod sums;

use std::cell::Cell;
use std::time::Instant;

use cgra_tv_check::refinement::{Functions, Query, ValueName};
use cgra_tv_check::{Obligation, Proof, Verdict};
use cgra_tv_ir::assume::{Assumption, Assumptions};
use cgra_tv_ir::error::{Place, Result};
use cgra_tv_ir::program::automaton::Automaton;
use cgra_tv_ir::program::{
    Caller, Distinct, Finish, FirstContents, Interface, Placement, Program, Side, Stop, StoreOrder, UnrollLimits,
    Unrolled,
};
use cgra_tv_ir::term::Terms;
use rustc_hash::FxHashMap;

use crate::ir::Op;
use crate::semantics::attributes::always_ends;
use crate::semantics::{Choosing, Execution, Library, Reading, effects, shared_interface, stated_distinct};

pub use prepare::prepared;
pub use source::source;

/// The verdict under `assumptions`, which decide what `query` supposes of the caller. Attributes are left to `Caveats`.
pub fn check(
    query: &Query,
    functions @ [earlier, later]: [&Op; 2],
    library: &Library,
    assumptions: &Assumptions,
) -> Result<Verdict> {
    let (reading, has_choices) = Default::default();
    let pair = Pair::new(functions, library, &reading, &has_choices);
    query.require_satisfiable_formulas(&pair)?;
    if earlier.is_same_as(later) || crate::exports::is_same_global(earlier, later) {
        let proof = Proof::new(&query.prover);
        proof.discharge(Obligation::structural("the function and all that it uses are unchanged", true));
        return Ok(proof.conclude()?.into());
    }
    signature::require_same(functions)?;
    let caller = Caller {
        has_narrow_pointers: false,
        placement: Placement::Apart,
        never_overlaps: assumptions.grants(Assumption::NoAlias),
        has_small_indices: assumptions.grants(Assumption::SmallIndices),
        has_finite_extrema: assumptions.grants(Assumption::FiniteExtrema),
    };
    let query = Query { caller, ..query.clone() };
    let regrouping = pair.regrouping(&query, assumptions);
    pair.under_every_summation(&Query { prover: query.prover.regrouping(regrouping), ..query }, assumptions)
}

/// The *unknown* for a function that computes only poison, or is always undefined, with its buffers apart.
pub fn vacuity(query: &Query, function: &Op, library: &Library) -> Option<Verdict> {
    let (reading, has_choices) = Default::default();
    let caller = Caller { never_overlaps: true, ..Caller::default() };
    Query { caller, ..query.clone() }.vacuity(&Pair::new([function; 2], library, &reading, &has_choices))
}

/// Two functions under one reading.
#[derive(Clone, Copy)]
struct Pair<'a> {
    functions: [&'a Op; 2],
    library: &'a Library,
    reading: &'a Reading,
    choosing: [Choosing; 2],
    /// Whether a run has met an op that may choose its result.
    has_choices: &'a Cell<bool>,
}

impl<'a> Pair<'a> {
    fn new(functions: [&'a Op; 2], library: &'a Library, reading: &'a Reading, has_choices: &'a Cell<bool>) -> Self {
        Self { functions, library, reading, choosing: [Choosing::Open; 2], has_choices }
    }

    fn execution(&self, side: Side) -> Execution<'a> {
        Execution {
            function: self.functions[side],
            pair: self.functions,
            library: self.library,
            choosing: self.choosing[side],
            reading: self.reading,
        }
    }

    fn note_choices(&self, finish: &Finish) {
        self.has_choices.set(self.has_choices.get() || finish.has_choices);
    }
}

impl Functions for Pair<'_> {
    fn interface(&self, t: &Terms, caller: Caller, given: &dyn Fn(usize) -> Option<u64>) -> Result<Interface> {
        let mut interface = shared_interface(t, self.functions, caller, given)?;
        effects::add_outside(t, &mut interface, self.functions, self.library);
        Ok(interface)
    }

    fn record(
        &self,
        side: Side,
        t: &Terms,
        interface: &Interface,
        order: Option<&StoreOrder>,
        deadline: Instant,
    ) -> Result<Program> {
        self.execution(side).record(t, interface, order, deadline).inspect(|program| self.note_choices(&program.finish))
    }

    fn automaton(&self, side: Side, t: &Terms, interface: &Interface, deadline: Instant) -> Result<Automaton> {
        let mut automaton = self.execution(side).automaton(t, interface, deadline)?;
        self.note_choices(&automaton.finish);
        if side == Side::Earlier && automaton.may_hang() && always_ends(self.functions[side], self.library) {
            automaton.points.iter_mut().for_each(|point| point.ends = true);
        }
        Ok(automaton)
    }

    fn unroll(
        &self,
        side: Side,
        t: &Terms,
        interface: &Interface,
        order: &StoreOrder,
        first: &mut FirstContents,
        limits: UnrollLimits,
    ) -> std::result::Result<Unrolled, Stop> {
        self.execution(side).unroll(t, interface, order, first, limits).inspect(|run| self.note_choices(&run.finish))
    }

    fn earlier_alone(&self) -> Box<dyn Functions + '_> {
        Box::new(Self { functions: [self.functions[Side::Earlier]; 2], ..*self })
    }

    fn place(&self, side: Side) -> &Place {
        self.functions[side].place()
    }

    fn has_parallel_loop(&self, side: Side) -> bool {
        self.functions[side].all_ops().any(Op::is_parallel_loop)
    }

    fn stated_distinct(&self, side: Side) -> Distinct {
        stated_distinct(self.functions[side])
    }

    fn value_names(&self, side: Side) -> FxHashMap<usize, ValueName> {
        let mut names = FxHashMap::default();
        for op in self.functions[side].walk() {
            for (position, result) in op.results.iter().enumerate() {
                let element = result.value_type.sort(op.place()).ok().map(|sort| sort.element);
                names.insert(
                    result.number,
                    ValueName { name: op.name_of_result(position), place: op.place().clone(), element },
                );
            }
        }
        names
    }

    fn is_concrete(&self) -> bool {
        self.choosing == [Choosing::Usual; 2] || !self.has_choices.get()
    }

    fn is_earlier_loose(&self) -> bool {
        !self.room(Side::Earlier).is_empty()
    }
}
