//! The claims of a failed check as terms with the user's names, from which the failure can be explained.

use cgra_tv_ir::circuit::Label;
use cgra_tv_ir::term::{Assignment, Evaluator, Term, Terms};
use cgra_tv_solve::Claim;
use itertools::Itertools;

use crate::waiver::Word;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Origin {
    /// A signal of the implementation that says more than the inputs do, such as a processor's hazard.
    Inside,
    Input,
    /// Initial contents, and what else is left open.
    State,
    Earlier,
    Later,
}

#[derive(Clone)]
pub struct Signal {
    /// In formulas.
    pub name: String,
    pub word: Word,
    pub origin: Origin,
    /// The operation that gives it.
    pub label: Label,
}

impl Signal {
    pub fn new(name: String, word: Word, origin: Origin) -> Self {
        Self { name, word, origin, label: Label::default() }
    }
}

/// What is claimed of one output.
#[derive(Clone)]
pub struct Goal {
    pub name: String,
    pub claims: Vec<Claim>,
}

/// One value of a row of cases.
#[derive(Clone)]
pub struct Column {
    pub name: String,
    pub port_type: cgra_tv_ir::circuit::PortType,
    /// An input keeps its value in all the samples that matter.
    pub variables: Vec<Term>,
}

#[derive(Clone, Default)]
pub struct Problem {
    pub terms: Terms,
    pub goals: Vec<Goal>,
    pub signals: Vec<Signal>,
    /// The bit that is 1 for the inputs that can occur, if not all can.
    pub domain: Option<Term>,
    /// A counterexample.
    pub seed: Assignment,
    /// Which part of the check the goals are, unless they are all of it. Whatever breaks them fails the check.
    pub part: Option<String>,
    /// Empty where a row of numbers cannot give an input.
    pub columns: Vec<Column>,
}

impl std::fmt::Debug for Problem {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        out.debug_struct("Problem").finish_non_exhaustive()
    }
}

impl Problem {
    pub fn domain(&self) -> Term {
        self.domain.unwrap_or(self.terms.truth(true))
    }

    pub fn holds(&self, bit: Term, point: &Assignment) -> bool {
        Evaluator::once(&self.terms, [bit], point).words(bit) == [1]
    }

    pub fn claims(&self) -> Vec<Claim> {
        self.goals.iter().flat_map(|goal| &goal.claims).copied().collect()
    }

    pub fn inputs(&self) -> Vec<(&str, Term)> {
        let inputs = self.signals.iter().filter(|signal| self.terms.is_variable(signal.word.term));
        inputs.sorted_by_key(|signal| signal.origin).map(|signal| (&*signal.name, signal.word.term)).collect()
    }
}
