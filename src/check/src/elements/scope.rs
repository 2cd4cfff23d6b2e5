//! The questions about indices that arise on one piece. An [`Oracle`] guesses each answer, and it is proved here.

use std::time::Instant;

use cgra_tv_ir::affine::{Atom, Expr, Int, System};
use cgra_tv_ir::error::{Error, Place, Result};
use cgra_tv_ir::netlist::{Bank, Sequence};
use cgra_tv_solve::Prover;

use super::{Piece, Split};
use crate::dependence::{self, Encoding, Memory, Point, Read, Time, Witness, WriteId, equal, inside};
use crate::{Obligation, Proof};

/// How many values of one side a cone may hold.
const MAX_CONE: usize = 200_000;
/// No number of a guess is larger, so that nothing overflows when it is proved.
const MAX_GUESS: Int = 1 << 80;

/// Its expressions are over the indices of a piece.
#[derive(Clone, Copy)]
pub enum Question<'a> {
    /// Which iteration is in this cycle?
    Firing { sequence: &'a Sequence, cycle: &'a Expr },
    /// What is this, without its quotients? The answer has one index.
    Value(&'a Expr),
    /// Is this at least 0? There is an answer only if so.
    Sign(&'a Expr),
    /// Which write is the last to `address` before `time`, and in which iteration? `bank` is the memory, if it is one.
    LastWrite { memory: &'a Memory, address: &'a [Expr], time: &'a Time, bank: Option<&'a Bank> },
}

/// One of several writes, and its indices. Other answers have only the indices.
#[derive(Clone, Debug)]
pub struct Choice<T> {
    pub which: usize,
    pub indices: Vec<T>,
}

pub enum Guess {
    /// All over the piece.
    Linear(Option<Choice<Expr>>),
    Split(Split),
}

/// The witness, which is given on demand, since each question depends on the answers before it.
pub trait Oracle {
    fn guess(&self, piece: &Piece, question: Question) -> Result<Guess>;

    /// How to go on, once the guess for `question`, or something else, has failed at `point`.
    fn refine(&self, piece: &Piece, question: Option<Question>, point: &[Int]) -> Result<Split>;
}

/// Why the work on a piece ends early.
pub(super) enum Stop {
    Split(Split),
    Error(Error),
}

pub(super) type Attempt<T> = std::result::Result<T, Stop>;

impl From<Error> for Stop {
    fn from(error: Error) -> Self {
        Self::Error(error)
    }
}

pub(super) fn ill_formed() -> Error {
    Error::unmodelled(&Place::default(), "the witness is ill-formed")
}

/// The attempt at one piece. An obligation that fails ends it, so it has a proof of its own.
pub(super) struct Scope<'a> {
    pub piece: &'a Piece,
    pub domain: System,
    pub proof: Proof,
    oracle: &'a dyn Oracle,
    deadline: Instant,
}

impl<'a> Scope<'a> {
    pub fn new(piece: &'a Piece, oracle: &'a dyn Oracle, prover: &Prover, deadline: Instant) -> Self {
        Self { piece, domain: System::over(&piece.extents), proof: Proof::new(prover), oracle, deadline }
    }

    /// Counts one more value of a cone, and fails if there is no room or no time for it.
    pub fn admit(&self, values: &mut usize) -> Result<()> {
        *values += 1;
        if *values > MAX_CONE {
            let reason = format!("an element depends on more than {MAX_CONE} values");
            return Err(Error::unmodelled(&Place::default(), reason));
        }
        require_time(self.deadline)
    }

    /// Ends the attempt, since something has failed at `point`.
    pub fn split_at(&self, question: Option<Question>, point: &[Int]) -> Stop {
        let split = self.oracle.refine(self.piece, question, &point[..self.piece.extents.len()]);
        split.map_or_else(Stop::Error, Stop::Split)
    }

    /// `prove` gives a point at which the guess may be wrong.
    fn ask(
        &self,
        question: Question,
        prove: impl FnOnce(Option<&Choice<Expr>>) -> Result<Option<Point>>,
    ) -> Attempt<Option<Choice<Expr>>> {
        let answer = match self.oracle.guess(self.piece, question)? {
            Guess::Linear(answer) => answer,
            Guess::Split(split) => return Err(Stop::Split(split)),
        };
        if !answer.iter().flat_map(|choice| &choice.indices).all(|index| self.is_linear_here(index)) {
            return Err(ill_formed().into());
        }
        prove(answer.as_ref())?.map_or(Ok(answer), |point| Err(self.split_at(Some(question), &point)))
    }

    fn is_linear_here(&self, expr: &Expr) -> bool {
        let is_moderate = |number: &Int| (-MAX_GUESS..=MAX_GUESS).contains(number);
        let is_own = |atom: &Atom| matches!(atom, Atom::Index(level) if *level < self.piece.extents.len());
        is_moderate(&expr.offset()) && expr.terms().iter().all(|(atom, factor)| is_own(atom) && is_moderate(factor))
    }

    fn require(&self, name: &'static str, bounds: impl IntoIterator<Item = Expr>) -> Result<Option<Point>> {
        dependence::require_by_corners(&self.proof, name, &self.domain, bounds)
    }

    /// `expr` without its quotients.
    pub fn linear(&self, expr: &Expr) -> Attempt<Expr> {
        let expr = if expr.is_linear() { expr.clone() } else { expr.within(&self.domain.spans) };
        if expr.is_linear() {
            return Ok(expr);
        }
        let answer = self.ask(Question::Value(&expr), |guess| {
            let guess = guess.and_then(|guess| guess.indices.first()).ok_or_else(ill_formed)?;
            self.require("an index is linear on its piece", [guess - &expr, &expr - guess])
        })?;
        Ok(answer.expect("it is proved").indices.swap_remove(0))
    }

    /// Whether `bound` is at least 0, which is the same all over the piece.
    pub fn holds(&self, bound: &Expr) -> Attempt<bool> {
        let span = bound.span(&self.domain.spans);
        if span.low >= 0 || span.high < 0 {
            return Ok(span.low >= 0);
        }
        let answer = self.ask(Question::Sign(bound), |guess| {
            self.require("a test has one outcome on its piece", [guess.map_or(bound.opposite(), |_| bound.clone())])
        })?;
        Ok(answer.is_some())
    }

    /// For what is modelled only one element at a time.
    pub fn constant(&self, expr: &Expr) -> Attempt<Int> {
        expr.as_constant().ok_or_else(|| self.piece.halves().map_or(ill_formed().into(), Stop::Split))
    }

    /// The iteration in `cycle`. Without `is_exact`, `None` is not proved, so the caller must take it to mean anything.
    pub fn firing(&self, sequence: &Sequence, cycle: &Expr, is_exact: bool) -> Attempt<Option<Vec<Expr>>> {
        let due_in_cycle = |iteration: &[Expr]| equal(&[sequence.cycle.of(iteration)], std::slice::from_ref(cycle));
        let answer = self.ask(Question::Firing { sequence, cycle }, |guess| match guess {
            Some(guess) if guess.indices.len() != sequence.extents.len() => Err(ill_formed()),
            Some(Choice { indices, .. }) => {
                let bounds = inside(indices, &sequence.extents).into_iter().chain(due_in_cycle(indices));
                self.require(dependence::READ_HAPPENS, bounds)
            }
            None if is_exact => {
                let (system, iteration) = self.domain.with_nest(&sequence.extents);
                let firings = system.and(due_in_cycle(&iteration));
                self.proof.discharge(Obligation::empty("a port is idle where it is taken to be", &firings))
            }
            None => Ok(None),
        })?;
        Ok(answer.map(|choice| choice.indices))
    }

    /// The write whose value `address` holds at `time`. For a bank, `None` is not proved: an unwritten word is anything.
    pub fn last_write(
        &self,
        memory: &Memory,
        address: &[Expr],
        time: Time,
        bank: Option<&Bank>,
    ) -> Attempt<Option<Choice<Expr>>> {
        let read = Read { domain: &self.domain, address, time };
        self.ask(Question::LastWrite { memory, address, time: &read.time, bank }, |guess| {
            let witness = match guess {
                Some(guess) if guess.which >= memory.writes.len() => return Err(ill_formed()),
                Some(guess) => Witness::Write { write: WriteId::new(guess.which), iteration: guess.indices.clone() },
                None if bank.is_some() => return Ok(None),
                None => Witness::FirstContents,
            };
            memory.check(&self.proof, &read, &witness, Encoding::Relative)
        })
    }
}

pub fn require_time(deadline: Instant) -> Result<()> {
    match Instant::now() < deadline {
        true => Ok(()),
        false => Err(Error::unmodelled(&Place::default(), "the time limit was reached")),
    }
}
