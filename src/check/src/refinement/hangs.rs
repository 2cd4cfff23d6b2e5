//! Refutes a later function that never returns on an input on which the earlier one does.
//!
//! The input is one on which the earlier function returns soon, and the later one has not returned long after. The later one is
//! then run on it, and a [`crate::simulation::Lasso`] shows that it goes on for ever.

use std::cell::RefCell;

use cgra_tv_ir::program::Side::{Earlier, Later};
use cgra_tv_ir::program::automaton::{Automaton, ENTRY, EXIT};
use cgra_tv_ir::program::{
    Address, Buffer, BufferId, Contents, FirstContents, Interface, Signal, StoreOrder, UnrollLimits, defined,
};
use cgra_tv_ir::term::{Assignment, Evaluator, Term, Terms};
use cgra_tv_solve::{Claim, Outcome, Simulation};
use itertools::Itertools;

use super::{Compared, Pair, Question, Subject};
use crate::Verdict;
use crate::simulation::{Memory, Run};

const MAX_STEPS: usize = 50_000;
/// The later function gets so many steps for each iteration that the earlier one may take of each loop.
const LEAD: usize = 4;
const MAX_LATER_STEPS: usize = 48;
/// Each load is compared with the accesses before it, so it gets no more steps after so many.
const MAX_ACCESSES: usize = 300;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Effort {
    /// Only inputs that simulation finds.
    Glance,
    Solver,
}

/// From the entry, with the caller's buffers apart.
fn run<'a>(t: &'a Terms, automaton: &'a Automaton, first: impl Fn(&Buffer, Term) -> Term + 'a) -> Run<'a> {
    let word = move |buffer: BufferId, address: Term| match &*automaton.buffers[&buffer] {
        own @ Buffer { contents: Contents::Shared, .. } => defined(t, first(own, address)),
        own => Signal { value: t.number(own.element.width(), 0), poison: t.truth(true) },
    };
    Run::new(t, automaton, Memory::apart(t, word), ENTRY, Vec::new())
}

impl Pair<'_> {
    pub(super) fn hang(&self, effort: Effort) -> Option<Verdict> {
        if !self.can_refute() || self.functions.is_earlier_loose() {
            return None;
        }
        let pair = self.clone().with_share_of_time(8);
        let bounds: &[usize] = if effort == Effort::Glance { &[2] } else { &[2, 8] };
        bounds.iter().find_map(|&bound| pair.hang_within(bound, effort))
    }

    /// `bound` is for the loops of the earlier function.
    fn hang_within(&self, bound: usize, effort: Effort) -> Option<Verdict> {
        let (t, prover) = (&Terms::default(), self.query.prover.unrecorded());
        let interface = &self.interface(t).ok()?;
        let later = self.automaton(Later, t, interface).ok().filter(|own| own.may_hang() && !own.has_parallel_loop)?;
        let (mut first, limits) =
            (FirstContents::default(), UnrollLimits { bound, max_steps: MAX_STEPS, deadline: prover.deadline() });
        let earlier = self.functions.unroll(Earlier, t, interface, &StoreOrder::default(), &mut first, limits).ok()?;
        let (first, most) = (RefCell::new(first), MAX_LATER_STEPS.min(LEAD * bound * (later.points.len() - 1)));
        let mut long = run(t, &later, |buffer, address| first.borrow_mut().at(t, buffer, Address::of(t, address)));
        let mut steps = 0;
        while steps < most && long.loads(steps).len() + long.stores(steps).len() < MAX_ACCESSES {
            steps += 1;
            (!prover.timeout().is_zero()).then(|| long.advance(steps))?;
        }
        let is_running =
            t.any(long.arrivals(steps).iter().filter(|(point, _)| **point != EXIT).map(|(_, own)| own.guard));
        let hazards = earlier.hazards.iter().map(|&(hazard, _)| hazard).chain(long.hazards(steps).iter().copied());
        let excuses = [
            earlier.exceeds,
            earlier.trace.stops,
            earlier.finish.nondeterministic,
            t.truth(earlier.parallel.is_some()),
        ];
        let when = t.and(interface.is_replayable, t.not(t.any(hazards.chain(excuses).unique())));
        let (first, never) = (first.borrow(), t.truth(false));
        let mut question = Question::new(self, t, interface, [&earlier.finish, &later.finish], &first);
        question.names.words = [&earlier.words, &[]];
        let claim = Claim { before: never, after: is_running, when };
        question.claims.push(Compared { claim, subject: Subject::Behaviour, signals: [defined(t, never); 2] });
        question.waive();
        let (failed, violation) = (&question.claims[0], question.claims[0].claim.violation(t));
        if effort == Effort::Glance && !Simulation::new(t, &[violation], 256).words(violation).contains(&1) {
            return None;
        }
        let Outcome::Refuted { assignment, .. } = prover.prove(t, &[failed.claim]) else { return None };
        if !self.is_exact(t, &[failed.claim]) || !self.is_endless(t, interface, &first, &assignment)? {
            return None;
        }
        let mut verdict = Verdict::from(self.query.explainer.refutation(&question, failed, &assignment));
        let example = verdict.counterexample_mut()?;
        (example.before, example.after) = ("a return".into(), "an endless loop".into());
        Some(verdict.at(self.functions.place(Later).clone()))
    }

    /// Whether the later function never returns on the input that `assignment` gives, with 0 in every other element.
    fn is_endless(
        &self,
        t: &Terms,
        interface: &Interface,
        first: &FirstContents,
        assignment: &Assignment,
    ) -> Option<bool> {
        let words = |buffer: &Buffer| {
            first.words(buffer).into_iter().flatten().map(|(address, &word)| [address.term(t), word]).collect_vec()
        };
        let cells = interface.memrefs().flat_map(|(_, view)| words(&view.buffer)).flatten();
        let choices = interface.choices.iter().map(|choice| choice.value).collect_vec();
        let values = Evaluator::once(t, choices.iter().copied().chain(cells), assignment);
        let value = |term: Term| values.get(term, 0).bits().clone();
        let given =
            |choice: usize| choices.get(choice).filter(|&&own| t.width(own) <= 64).map(|&own| value(own).low_u64());
        let fixed = &Terms::default();
        let later =
            self.automaton(Later, fixed, &self.functions.interface(fixed, self.query.caller, &given).ok()?).ok()?;
        let mut run = run(fixed, &later, |buffer, address| {
            let cell = |rest, [place, word]: [Term; 2]| {
                fixed.ite(fixed.eq(address, fixed.constant(&value(place))), fixed.constant(&value(word)), rest)
            };
            words(buffer).into_iter().fold(fixed.number(buffer.element.width(), 0), cell)
        });
        let lassos = self.query.witness.lassos(fixed, &mut run, &self.query.prover);
        Some(lassos.iter().any(|lasso| lasso.is_endless(fixed, &later, &mut run, &self.query.prover)))
    }
}
