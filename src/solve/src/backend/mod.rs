//! Who answers a question. Every back end but `auto` gets it whole, as it was asked.

mod abc;
pub(crate) mod aig;
pub(crate) mod blast;
mod process;
mod smt;
#[cfg(test)]
mod tests;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

use cgra_tv_ir::affine::Int;
use cgra_tv_ir::error::{Error, Result};
use cgra_tv_ir::term::{Evaluator, Term, Terms};

use super::solver::Answer;
use process::Program;

#[derive(Clone, Debug)]
pub struct Backend {
    /// As the user wrote it.
    name: String,
    pub(super) kind: Kind,
    has_passed_test: Arc<AtomicBool>,
}

#[derive(Clone, Debug)]
pub(super) enum Kind {
    /// Simulation, normal forms and cuts, and the built-in CaDiCaL and Z3 for what is left.
    Auto,
    Z3,
    Outside(Solver),
}

#[derive(Clone, Debug)]
pub(super) enum Solver {
    Smt(Program),
    Abc(Program),
}

/// Why a solver gave no answer.
pub(super) enum Failure {
    /// The question is too hard or too large for it.
    GaveUp(String),
    /// It died, or did not keep to its protocol.
    Fault(String),
}

impl From<std::io::Error> for Failure {
    fn from(error: std::io::Error) -> Self {
        Self::Fault(format!("the solver could not be run: {error}"))
    }
}

impl Backend {
    /// `auto`, `z3`, `abc`, `cvc5`, `abc:COMMAND` or `smt:COMMAND`. The program must exist.
    pub fn parse(name: &str) -> Result<Self> {
        let smt = |command| Program::find(command).map(|program| Kind::Outside(Solver::Smt(program)));
        let abc = |command| Program::find(command).map(|program| Kind::Outside(Solver::Abc(program)));
        let kind = match (name, name.split_once(':')) {
            ("auto", _) => Ok(Kind::Auto),
            ("z3", _) => Ok(Kind::Z3),
            ("cvc5", _) => smt("cvc5 --lang smt2"),
            ("abc", _) => abc("berkeley-abc").or_else(|missing| abc("yosys-abc").or(abc("abc")).or(Err(missing))),
            (_, Some(("smt", command))) => smt(command),
            (_, Some(("abc", command))) => abc(command),
            _ => Err("there is no such back end; give auto, z3, abc, cvc5, smt:COMMAND or abc:COMMAND".into()),
        };
        let kind = kind.map_err(|problem| Error::usage(format!("back end {name:?}: {problem}")))?;
        Ok(Self::new(name, kind))
    }

    fn new(name: &str, kind: Kind) -> Self {
        Self { name: name.into(), kind, has_passed_test: Arc::default() }
    }

    pub(super) fn built_in(engine: super::Engine) -> Self {
        match engine {
            super::Engine::Auto => Self::new("auto", Kind::Auto),
            super::Engine::Smt => Self::new("z3", Kind::Z3),
        }
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn is_built_in(&self) -> bool {
        !matches!(self.kind, Kind::Outside(_))
    }

    /// A solver outside is believed only once it has solved one equation, and seen that another has no solution.
    pub(super) fn test(&self, deadline: Instant) -> std::result::Result<(), Failure> {
        let Kind::Outside(solver) = &self.kind else { return Ok(()) };
        if self.has_passed_test.load(Ordering::Relaxed) {
            return Ok(());
        }
        let t = &Terms::default();
        let word = t.variable(8);
        let [solvable, unsolvable] = [3, 6].map(|factor| t.equals(t.mul(word, t.number(8, factor)), 77));
        let solves = |model| Evaluator::once(t, [solvable], &model).words(solvable) == [1];
        let is_solved =
            if let Answer::Model(model) = solver.solve(t, solvable, deadline)? { solves(model) } else { false };
        if !is_solved || !matches!(solver.solve(t, unsolvable, deadline)?, Answer::Never) {
            return Err(Failure::Fault("the solver gives a wrong answer to a test question".into()));
        }
        self.has_passed_test.store(true, Ordering::Relaxed);
        Ok(())
    }
}

impl Solver {
    /// Can the bit `formula` be 1? A model is only the solver's word.
    pub(super) fn solve(
        &self,
        terms: &Terms,
        formula: Term,
        deadline: Instant,
    ) -> std::result::Result<Answer, Failure> {
        match self {
            Self::Smt(program) => smt::solve(program, terms, formula, deadline),
            Self::Abc(program) => abc::solve(program, terms, formula, deadline),
        }
    }

    /// Values of the integers `d0`, `d1` and so on that satisfy `script`. It is a fault if the solver has no integers.
    pub(super) fn solve_integers(
        &self,
        script: &str,
        count: usize,
        deadline: Instant,
    ) -> std::result::Result<Option<Vec<Int>>, Failure> {
        match self {
            Self::Smt(program) => smt::solve_integers(program, script, count, deadline),
            Self::Abc(_) => Err(Failure::Fault("ABC has no integers".into())),
        }
    }
}
