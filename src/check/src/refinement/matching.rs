//! The two ways to put a pair of functions to the induction of [`super::loops`]: element by element, and by the order of their
//! stores.

use cgra_tv_ir::error::Result;
use cgra_tv_ir::program::Side::{Earlier, Later};
use cgra_tv_ir::program::{Address, Carried, FUNCTION, Interface, Loop, Program, StoreOrder};
use cgra_tv_ir::term::{Op, Terms};
use cgra_tv_solve::Engine;

use super::loops::{Models, Settled};
use super::{Functions, Pair};
use crate::{Proof, Verdict};

const MANY_ACCESSES: usize = 400;
/// In accesses.
const SHORT_RUN: u64 = 200_000;

pub enum Matching<'a> {
    Settled(Box<Settled>),
    Failed { reason: String, models: Option<Box<Models<'a>>> },
}

/// The state stands for the buffers that may overlap. If none may, it stands for all, whose subscripts then need not be
/// affine.
pub fn store_order(functions: &dyn Functions, interface: &Interface) -> StoreOrder {
    let all = || interface.memrefs().map(|(_, view)| view.buffer.number).collect();
    StoreOrder {
        buffers: if interface.overlapping.is_empty() { all() } else { interface.overlapping.clone() },
        marks_parallel_loops: functions.has_parallel_loop(Later),
        ..StoreOrder::default()
    }
}

/// How often a loop's header runs, if its bounds and its step are constants.
fn turns(t: &Terms, own: &Loop) -> Option<u64> {
    let (Carried { first, present, next, .. }, &[test]) = (own.carried.first()?, &own.continues[..]) else {
        return None;
    };
    let next = Some(next.value).filter(|&next| t.width(next) <= 64)?;
    let (test, Address { base, offset: step }) = (t.node(test), Address::of(t, next));
    let (Op::Slt, &[index, high]) = (test.op, test.operands()) else { return None };
    let span = t.as_number(high)?.checked_sub(t.as_number(first.value)?)?;
    span.checked_div(step).filter(|_| index == present.value && base == Some(index))?.checked_add(1)
}

/// Whether a side has many accesses outside loops, as a wholly vectorised op has, and both runs are short. Dataflow analysis
/// would compare each of those with all the others.
fn is_better_unrolled(t: &Terms, programs: &[Program; 2]) -> bool {
    let is_straight =
        |program: &Program| program.accesses.iter().filter(|access| access.within == FUNCTION).count() > MANY_ACCESSES;
    let length = |program: &Program| {
        program.accesses.iter().try_fold(0_u64, |all, access| {
            let mut loops = program.loops[access.within].path.iter().map(|&within| &program.loops[within]);
            all.checked_add(loops.try_fold(1_u64, |runs, own| runs.checked_mul(turns(t, own)?))?)
        })
    };
    programs.iter().any(is_straight)
        && programs[Later].loops.iter().all(|own| !own.is_parallel)
        && programs.iter().all(|program| length(program).is_some_and(|length| length <= SHORT_RUN))
}

impl Pair<'_> {
    fn record_both(&self, t: &Terms, interface: &Interface, order: Option<&StoreOrder>) -> Result<[Program; 2]> {
        Ok([self.record(Earlier, t, interface, order)?, self.record(Later, t, interface, order)?])
    }

    /// It may take half of the time that is left.
    fn matched<'a>(&self, t: &'a Terms, interface: &Interface, programs: [Program; 2]) -> Matching<'a> {
        let prover = self.clone().with_share_of_time(2).query.prover;
        let (waived, mut models) = (self.waived_arguments(t, interface), None);
        // A state has no elements, and a race would excuse a difference.
        let has_elements = programs[Earlier].memories.iter().all(|memory| !memory.is_state());
        let may_sample =
            self.can_refute() && has_elements && programs[Earlier].loops.iter().all(|own| !own.is_parallel);
        let prove = || {
            let proof = Proof::new(&prover);
            let built = Models::new(t, interface, programs, waived.when, &proof)?;
            let models = &**models.insert(Box::new(built));
            let sample = || {
                let pair = (!self.is_short()).then(|| self.clone().with_share_of_time(2))?;
                pair.query
                    .prover
                    .using_isl(|| self.query.witness.sample(models, &pair, interface))
                    .filter(Verdict::is_refuted)
            };
            let refute: &dyn Fn() -> Option<Verdict> = &sample;
            models.prove(proof, self.query.witness, (may_sample && models.is_one_run()).then_some(refute))
        };
        match prover.using_isl(prove) {
            Ok(settled) if settled.verdict.is_refuted() => Matching::Settled(settled.into()),
            Ok(mut settled) => {
                settled.verdict.remarks_mut().waivers = waived.formulas;
                Matching::Settled(settled.into())
            }
            Err(error) => Matching::Failed { reason: error.message, models },
        }
    }

    /// For buffers that do not overlap, in whatever order they are written. `None` where unrolling is as quick, and exact.
    pub(super) fn by_elements<'a>(&self, t: &'a Terms, interface: &Interface) -> Option<Matching<'a>> {
        match self.record_both(t, interface, None) {
            Ok(programs) if is_better_unrolled(t, &programs) && !interface.has_dynamic_strides => None,
            // Only subscripts tell the elements of a memref with dynamic strides apart.
            Ok(programs) if programs.iter().any(Program::has_loops) || interface.has_dynamic_strides => {
                Some(self.matched(t, interface, programs))
            }
            Ok(_) => None,
            Err(error) => Some(Matching::Failed { reason: error.message, models: None }),
        }
    }

    /// Whether the earlier function has a parallel loop whose iterations are not shown to be independent.
    pub(super) fn may_race(&self, t: &Terms, interface: &Interface) -> bool {
        let prover = self.query.prover.unrecorded();
        let model = || {
            let programs = [self.record(Earlier, t, interface, None)?, self.record(Earlier, t, interface, None)?];
            Models::new(t, interface, programs, t.truth(false), &Proof::new(&prover))
        };
        self.functions.has_parallel_loop(Earlier) && prover.using_isl(model).is_err()
    }
}

/// Both functions with the caller's memory as one state, which covers any overlap.
pub struct InOrder<'a> {
    pair: &'a Pair<'a>,
    t: &'a Terms,
    interface: &'a Interface,
    order: StoreOrder,
    /// Recorded under `order`.
    programs: [Program; 2],
}

impl<'a> InOrder<'a> {
    /// `None` if the caller has no buffers, or a side cannot be recorded.
    pub fn new(pair: &'a Pair, t: &'a Terms, interface: &'a Interface) -> Option<Self> {
        let order = Some(store_order(pair.functions, interface)).filter(|order| !order.buffers.is_empty())?;
        let programs = pair.record_both(t, interface, Some(&order)).ok()?;
        Some(Self { pair, t, interface, order, programs })
    }

    pub fn only_reads(&self) -> bool {
        self.programs.iter().all(|program| program.stored.is_empty())
    }

    /// `None` unless both sides are shown to make the same stores in the same order.
    pub fn prove(self) -> Option<Settled> {
        let Self { pair, t, interface, mut order, mut programs } = self;
        // A race shows only in the subscripts. Some ops have parallel loops that only their run tells of.
        let has_unmarked_loop = !order.marks_parallel_loops && programs[Later].loops.iter().any(|own| own.is_parallel);
        if pair.query.prover.engine() != Engine::Auto || has_unmarked_loop || is_better_unrolled(t, &programs) {
            return None;
        }
        let attempt = |programs| match pair.matched(t, interface, programs) {
            Matching::Settled(settled) => Some(*settled),
            Matching::Failed { reason, .. } => {
                log::debug!("the order of the stores is not matched: {reason}");
                None
            }
        };
        // If the earlier program stores no poison as long as it loads none, it never does.
        order.may_hold_poison = programs[Earlier].may_store_poison(t);
        order.marks_copies = programs[Later].has_overlapping_copy;
        if order.may_hold_poison || order.marks_copies {
            programs = pair.record_both(t, interface, Some(&order)).ok()?;
        }
        // Forwarding helps only if both sides see the same stores, and an unrolled loop sees more, so it comes second.
        attempt(programs).or_else(|| {
            let programs = pair.record_both(t, interface, Some(&StoreOrder { forwards: true, ..order })).ok()?;
            programs.iter().any(|program| program.has_forwarded).then(|| attempt(programs)).flatten()
        })
    }
}
