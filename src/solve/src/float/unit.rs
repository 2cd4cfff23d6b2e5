//! Whether a circuit is a float unit: the reference's result, for all 2^32 pairs of operands.

use cgra_tv_ir::float::Float;
use cgra_tv_ir::term::{Assignment, Bits, BlackBox, Copier, Evaluator, Op, Term, Terms, Value};

use super::exhaustive::{self, Search};
use crate::{Claim, Engine, Outcome, Prover, Simulation};

/// Most faults show on a few thousand samples, long before the proof would find them.
const SAMPLES: usize = 1 << 12;

/// A circuit without state. Any variable besides its operands may have any value, as an `x` does.
pub struct Unit<'a> {
    pub terms: &'a Terms,
    pub operands: [Term; 2],
    pub result: Term,
}

pub enum UnitOutcome {
    Right,
    Wrong { operands: [u16; 2], given: u16, wanted: u16 },
    Undecided(String),
}

impl Unit<'_> {
    /// `function` is addition or multiplication.
    pub fn prove(&self, function: BlackBox, prover: &Prover) -> UnitOutcome {
        let (t, [a, b]) = (self.terms, self.operands);
        let reference = match function {
            BlackBox::Add => Float(t).exact_sum(a, b),
            BlackBox::Mul => Float(t).exact_product(a, b),
            _ => return UnitOutcome::Undecided(format!("{} has no reference", function.name())),
        };
        if t.cone([self.result]).into_iter().any(|term| matches!(t.op(term), Op::Apply(_))) {
            return UnitOutcome::Undecided("it holds a black box".into());
        }
        let mut claim = Claim::always(t, reference, self.result);
        // Another engine or back end is a cross-check, so it gets the whole question.
        if prover.engine() == Engine::Auto && prover.backends().iter().all(|backend| backend.name() == "auto") {
            let determined = self.with_zeros_for_open_values();
            match self.search(t.ne(determined, reference), prover) {
                Search::Found(operands) => return self.replay(function, &self.assignment(operands)),
                // What is left is that the open values do not matter.
                Search::Never => claim.before = determined,
                Search::GaveUp => {}
            }
        }
        match prover.prove(t, &[claim]) {
            Outcome::Proved => UnitOutcome::Right,
            Outcome::Refuted { assignment, .. } => self.replay(function, &assignment),
            Outcome::Unknown(reason) => UnitOutcome::Undecided(reason),
        }
    }

    fn with_zeros_for_open_values(&self) -> Term {
        let (t, mut copier) = (self.terms, Copier::new(self.terms, self.terms));
        for variable in t.variables([self.result]).into_iter().filter(|variable| !self.operands.contains(variable)) {
            copier.bind(variable, t.number_like(variable, 0));
        }
        copier.copy(self.result)
    }

    fn search(&self, differs: Term, prover: &Prover) -> Search {
        let mut simulation = Simulation::new(self.terms, &[differs], SAMPLES);
        match simulation.words(differs).iter().position(|&bit| bit == 1) {
            Some(lane) => Search::Found(self.operands.map(|operand| simulation.words(operand)[lane] as u16)),
            None => exhaustive::search(self.terms, differs, self.operands, prover.deadline()),
        }
    }

    fn assignment(&self, values: [u16; 2]) -> Assignment {
        self.operands.into_iter().zip(values.map(|value| Value::Bits(Bits::new(16, value.into())))).collect()
    }

    /// Against the arithmetic that `run` uses, and not the reference.
    fn replay(&self, function: BlackBox, assignment: &Assignment) -> UnitOutcome {
        let evaluator = Evaluator::once(self.terms, [self.result, self.operands[0], self.operands[1]], assignment);
        let [given, a, b] =
            [self.result, self.operands[0], self.operands[1]].map(|term| evaluator.words(term)[0] as u16);
        match cgra_tv_ir::float::evaluate(function, a, b) {
            wanted if wanted != given => UnitOutcome::Wrong { operands: [a, b], given, wanted },
            _ => UnitOutcome::Undecided("real arithmetic does not confirm the difference that was found".into()),
        }
    }
}
