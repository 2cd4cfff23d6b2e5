//! The terms of one piece of an output, on both sides: data stays symbolic, and so does the position in the piece.

use std::time::Instant;

use cgra_tv_fabric::frame::Array;
use cgra_tv_ir::affine::{Expr, Int};
use cgra_tv_ir::circuit::Label;
use cgra_tv_ir::error::{Error, Place, Result};
use cgra_tv_ir::program::affine::IndexPart;
use cgra_tv_ir::term::{Term, Terms};
use cgra_tv_solve::Prover;
use indexmap::IndexMap;
use rustc_hash::FxHashMap;

use super::piece::{Piece, Step};

/// How many values of one side a cone may hold.
const MAX_CONE: usize = 200_000;

#[derive(Clone, Copy)]
pub struct Value {
    pub word: Term,
    pub poison: Term,
}

/// A value that nothing determines.
pub struct Unknown {
    pub term: Term,
    /// Known only where the piece is one element.
    pub story: String,
    pub at: Label,
    /// Otherwise it is an operation's own latitude.
    pub is_fault: bool,
}

pub struct Cone<'a> {
    pub piece: &'a Piece,
    pub terms: &'a Terms,
    pub prover: &'a Prover,
    pub arrays: &'a [Array],
    deadline: Instant,
    /// The first contents of the arrays, by array and position.
    pub elements: IndexMap<(usize, Expr), Term>,
    pub digits: FxHashMap<(Expr, IndexPart), Term>,
    pub unknowns: Vec<Unknown>,
    /// The words that a memory overwrote before they were read, at the first element of the piece.
    pub losses: Vec<(String, Label)>,
    /// When and where the output leaves a design, at that element.
    pub exit: Option<(Int, Label)>,
    /// By part of the side that is being followed, and its cycle or iteration.
    known: FxHashMap<(usize, Vec<Expr>), Value>,
    visits: usize,
}

pub fn require_time(deadline: Instant) -> Result<()> {
    match Instant::now() < deadline {
        true => Ok(()),
        false => Err(Error::unmodelled(&Place::default(), "the time limit was reached")),
    }
}

impl<'a> Cone<'a> {
    pub fn new(piece: &'a Piece, terms: &'a Terms, prover: &'a Prover, arrays: &'a [Array], deadline: Instant) -> Self {
        let (elements, digits, unknowns, losses, exit, known, visits) = Default::default();
        Self { piece, terms, prover, arrays, deadline, elements, digits, unknowns, losses, exit, known, visits }
    }

    pub fn change_sides(&mut self) {
        (self.known, self.losses, self.exit, self.visits) = Default::default();
    }

    pub fn plain(&self, word: Term) -> Value {
        Value { word, poison: self.terms.truth(false) }
    }

    pub fn first_contents(&mut self, array: usize, position: Expr) -> Term {
        *self
            .elements
            .entry((array, position))
            .or_insert_with(|| self.terms.variable(self.arrays[array].element.width()))
    }

    pub fn fault(&mut self, width: u32, at: &Label, story: impl FnOnce() -> String) -> Term {
        let (term, story) = (self.terms.variable(width), self.piece.is_point().then(story).unwrap_or_default());
        self.unknowns.push(Unknown { term, story, at: at.clone(), is_fault: true });
        term
    }

    pub fn latitude(&mut self, width: u32, at: &Label) -> Term {
        let term = self.fault(width, at, || format!("what {} leaves open", at.text));
        self.unknowns.last_mut().expect("just added").is_fault = false;
        term
    }

    pub fn remembered(
        &mut self,
        part: usize,
        at: &[Expr],
        compute: impl FnOnce(&mut Self) -> Step<Value>,
    ) -> Step<Value> {
        let key = (part, at.to_vec());
        if let Some(&known) = self.known.get(&key) {
            return Ok(known);
        }
        self.visits += 1;
        if self.visits > MAX_CONE {
            let reason = format!("an element depends on more than {MAX_CONE} values");
            return Err(Error::unmodelled(&Place::default(), reason).into());
        }
        require_time(self.deadline)?;
        let value = cgra_tv_ir::term::recurse(|| compute(self))?;
        self.known.insert(key, value);
        Ok(value)
    }
}
