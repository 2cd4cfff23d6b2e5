//! Proves that a netlist writes the elements that a source or another netlist does, with no hint from its compiler.
//!
//! Each output is divided into [pieces](Piece). For a piece, both sides are followed back to the inputs with the position
//! and the data left symbolic. At every memory an [`Oracle`] names the write that the read sees, and the
//! [dependence checker](crate::dependence) proves that for the whole piece. The prover then compares the two terms.
//! Elements of an input are one variable only if their positions are the same all over the piece, and whatever is not
//! shown to be determined is a variable of its own, so the proof holds for each element. The pieces make up the output.
//!
//! Where a guess or a comparison fails, the piece is split, and a failure counts only once it is repeated on a single
//! element. It is incomplete where a cone is too large, and slow where the pieces are as many as the elements.

mod arrays;
mod banks;
mod leaves;
mod netlist;
mod piece;
mod scope;
mod source;
mod stored;

use std::convert::Infallible;
use std::time::Instant;

use cgra_tv_ir::affine::Int;
use cgra_tv_ir::array::Array;
use cgra_tv_ir::error::{Error, Place, Result};
use cgra_tv_ir::netlist::{CellId, Fault, Link, ScheduledNetlist};
use cgra_tv_ir::program::affine::AffineProgram;
use cgra_tv_ir::term::{Assignment, Shape, Term, Terms};
use cgra_tv_solve::{Claim, Outcome, Prover};
use itertools::Itertools;
use rustc_hash::FxHashSet;

use crate::{Obligation, Proof, Proved};
use banks::{NO_OVERWRITE, Overwrites};
use leaves::Variables;
pub use leaves::{BankRead, Conflict, Leaves, Overwrite, Undefined, Unknown};
use netlist::TraceBack;
use scope::{Attempt, Scope, Stop, ill_formed};
use source::{Source, Value};
use stored::Cuts;

pub use netlist::{Exit, Hardware, Values};
pub use piece::{Piece, Split};

pub use scope::{Choice, Guess, Oracle, Question, require_time};

/// What a netlist is held to.
#[derive(Clone, Copy)]
pub enum Reference<'a> {
    Source(&'a AffineProgram),
    Netlist(&'a ScheduledNetlist),
    /// No output may depend on a fault.
    Nothing,
}

enum Earlier<'a> {
    Source(Source<'a>),
    Netlist(Hardware<'a>),
    Nothing,
}

pub struct Comparison<'a> {
    /// Those of the reference.
    pub arrays: &'a [Array],
    pub reference: Reference<'a>,
    earlier: Earlier<'a>,
    later: Hardware<'a>,
    notes: Vec<String>,
    prover: &'a Prover,
}

/// Why there is no proof.
pub enum Refusal<'a> {
    Error(Error),
    Mismatch(Box<Mismatch<'a>>),
}

/// An element that differs, or that gets an overwritten word.
pub struct Mismatch<'a> {
    pub array: usize,
    pub position: Int,
    pub terms: Terms,
    pub before: Term,
    pub after: Term,
    pub assignment: Assignment,
    /// The variables of the inputs, each with its array and its position.
    pub elements: Vec<(usize, Int, Term)>,
    pub earlier_unknowns: Vec<Unknown<'a>>,
    pub later_unknowns: Vec<Unknown<'a>>,
    pub overwrite: Option<Overwrite<'a>>,
    /// `None` if no port writes it.
    pub exit: Option<Exit<'a>>,
    /// This narrow input, if all is right as long as the host drives zeros above the elements.
    pub only_with_upper_bits: Option<usize>,
}

/// An element as the reference computes it.
pub struct Expected {
    pub terms: Terms,
    pub word: Term,
    /// As in a [`Mismatch`].
    pub elements: Vec<(usize, Int, Term)>,
}

/// What is wrong with a netlist even if each element that it should write is right.
pub enum BrokenRule<'a> {
    /// `last` is the last position that the output `port` writes.
    PastTheEnd {
        port: CellId,
        array: usize,
        last: Int,
    },
    Fault(&'a Fault),
}

/// What a piece is of.
#[derive(Clone, Copy)]
enum Goal {
    Output(usize),
    /// What a link shows in the cycles of the piece. No reference has that.
    Shown(Link),
}

/// What becomes of a piece that is followed to the end.
enum Examined<'a> {
    Right(Proved),
    /// It has more than one element, so the failure may come from how it was generalised.
    Suspect(Split),
    Wrong(Box<Mismatch<'a>>),
}

/// One pass over all the outputs.
struct Pass<'c> {
    oracle: &'c dyn Oracle,
    deadline: Instant,
    only_with_upper_bits: Option<usize>,
    /// The tiles whose faults do not count. A proof has none.
    excused: &'c [Place],
    /// The claims of earlier pieces, which mostly differ only in their variables' meanings.
    proved: FxHashSet<(Shape, Claim)>,
}

impl From<Error> for Refusal<'_> {
    fn from(error: Error) -> Self {
        Self::Error(error)
    }
}

/// `term`, with new variables in place of `unknowns`.
pub fn redrawn(terms: &Terms, term: Term, unknowns: &FxHashSet<Term>) -> Term {
    let leaf =
        |leaf| Ok::<_, Infallible>(if unknowns.contains(&leaf) { terms.variable(terms.width(leaf)) } else { leaf });
    let Ok(copy) = if unknowns.is_empty() { Ok(term) } else { terms.substitute(terms, term, leaf) };
    copy
}

impl<'a> Comparison<'a> {
    pub fn new(reference: Reference<'a>, netlist: &'a ScheduledNetlist, prover: &'a Prover) -> Result<Self> {
        let (earlier, arrays, mut notes) = match reference {
            Reference::Source(program) => {
                (Earlier::Source(Source::new(program)), &program.arrays, program.approximations.clone())
            }
            Reference::Netlist(old) => {
                let hardware = Hardware::new(old, (0..old.arrays.len()).collect(), Overwrites::Ignored, prover)?;
                (Earlier::Netlist(hardware), &old.arrays, old.notes.clone())
            }
            Reference::Nothing => (Earlier::Nothing, &netlist.arrays, Vec::new()),
        };
        let counterparts = arrays::counterparts(arrays, netlist, &mut notes)?;
        let overwrites = if let Reference::Nothing = reference { Overwrites::Everywhere } else { Overwrites::AtPoints };
        let later = Hardware::new(netlist, counterparts, overwrites, prover)?;
        Ok(Self { arrays, reference, earlier, later, notes, prover })
    }

    pub fn netlist(&self) -> &'a ScheduledNetlist {
        self.later.netlist
    }

    /// Which of [`Self::arrays`] an array of the netlist is.
    pub fn counterpart(&self, array: usize) -> usize {
        self.later.arrays[array]
    }

    pub fn prove(&self, oracle: &dyn Oracle) -> std::result::Result<Proved, Refusal<'a>> {
        let (proof, netlist) = (Proof::new(self.prover), self.netlist());
        let narrow = self.arrays.iter().position(|array| !array.is_output && array.element.width() < netlist.word_bits);
        for only_with_upper_bits in [None].into_iter().chain(narrow.map(Some)) {
            let (deadline, proved) = (self.prover.deadline(), FxHashSet::default());
            self.prove_outputs(&proof, Pass { oracle, deadline, only_with_upper_bits, excused: &[], proved })?;
        }
        proof.discharge(Obligation::structural("no port or controller breaks a rule", self.broken_rule().is_none()));
        let mut proved = proof.conclude()?;
        self.caveat().map_or(Ok(()), Err)?;
        let conflicts = self.later.memories.iter().flat_map(|memory| memory.borrow().conflicts.clone());
        let harmless = conflicts.map(|conflict| format!("no output depends on {conflict}"));
        proved.remarks.notes =
            self.notes.iter().cloned().chain(harmless).chain(netlist.notes.clone()).unique().collect();
        Ok(proved)
    }

    /// For triage, without a reference: shows that no output depends on a fault outside the `excused` tiles.
    pub fn rule_out_faults(&self, excused: &[Place], oracle: &dyn Oracle) -> std::result::Result<(), Refusal<'a>> {
        let (deadline, proved) = (self.prover.deadline(), FxHashSet::default());
        self.prove_outputs(
            &Proof::new(self.prover),
            Pass { oracle, deadline, only_with_upper_bits: None, excused, proved },
        )
    }

    /// For triage: how the reference computes one element. `None` without a reference.
    pub fn expected(&self, array: usize, position: Int, oracle: &dyn Oracle) -> Option<Expected> {
        let (terms, piece) = (Terms::default(), Piece::point(position));
        let scope = Scope::new(&piece, oracle, self.prover, self.prover.deadline());
        let mut leaves = Variables::new(&terms, self.arrays, &[]);
        let word = self.earlier_value(&scope, &mut leaves, array).ok()??.word;
        let elements = leaves.positions();
        Some(Expected { terms, word, elements })
    }

    fn earlier_value(&self, scope: &Scope, leaves: &mut Variables<'a, '_>, array: usize) -> Attempt<Option<Value>> {
        let (t, width) = (leaves.terms, self.arrays[array].element.width());
        Ok(match &self.earlier {
            Earlier::Source(source) => Some(source.output(scope, t, leaves, array)?),
            Earlier::Netlist(old) => {
                let (word, _) = TraceBack::new(old, scope, t, leaves).output(array, width)?;
                Some(Value { word, poison: t.truth(false) })
            }
            Earlier::Nothing => None,
        })
    }

    pub fn broken_rule(&self) -> Option<BrokenRule<'a>> {
        let past_the_end = self.netlist().outputs().find_map(|(port, stream)| {
            let (array, last) = (self.counterpart(stream.transfer().array), stream.transfer().sequence.values().high);
            (last >= self.arrays[array].len()).then_some(BrokenRule::PastTheEnd { port, array, last })
        });
        past_the_end.or(self.netlist().faults.first().map(BrokenRule::Fault))
    }

    /// Why the models may not be the hardware.
    fn caveat(&self) -> Option<Error> {
        let own = self.netlist().caveat.clone();
        let own = own.or_else(|| arrays::excess_input(self.arrays, self.netlist(), &self.later.arrays));
        let Reference::Netlist(old) = self.reference else { return own };
        own.or(old.faults.first().map(|fault| Error::unmodelled(&fault.at.place, &fault.rule))).or(old.caveat.clone())
    }

    /// The first is the last.
    fn outputs(&self) -> Vec<(Goal, Piece)> {
        let outputs = self.arrays.iter().enumerate().filter(|(_, array)| array.is_output);
        outputs.rev().map(|(array, own)| (Goal::Output(array), Piece::whole(&own.shape))).collect()
    }

    fn prove_outputs(&self, proof: &Proof, mut pass: Pass) -> std::result::Result<(), Refusal<'a>> {
        let (mut pending, mut count) = (self.outputs(), 0);
        if let Earlier::Nothing = self.earlier {
            // Only the whole cone can show that a fault reaches an output.
            let Some(suspect) = self.prove_by_memories(proof, &mut pass)? else { return Ok(()) };
            pending.push(suspect);
        }
        while let Some((goal, piece)) = pending.pop() {
            require_time(pass.deadline)?;
            let parts = |split| piece.parts(split).ok_or_else(ill_formed);
            let next = match self.examine(goal, &piece, None, &mut pass) {
                Ok(Examined::Right(proved)) => {
                    proof.include(&proved);
                    count += 1;
                    continue;
                }
                // The ends come first, since a real failure mostly shows there.
                Ok(Examined::Suspect(split)) => [piece.ends().into(), parts(split)?].concat(),
                Ok(Examined::Wrong(mismatch)) => return Err(Refusal::Mismatch(mismatch)),
                Err(Stop::Split(split)) => parts(split)?,
                Err(Stop::Error(error)) => return Err(error.into()),
            };
            pending.extend(next.into_iter().rev().map(|part| (goal, part)));
        }
        log::debug!("the outputs are proved in {count} pieces");
        Ok(())
    }

    fn examine(&self, goal: Goal, piece: &Piece, cuts: Option<&mut Cuts>, pass: &mut Pass) -> Attempt<Examined<'a>> {
        let (t, scope) = (&Terms::default(), Scope::new(piece, pass.oracle, self.prover, pass.deadline));
        let mut leaves = Variables::new(t, self.arrays, &piece.extents);
        // The later side comes first, since it mostly asks for the splits.
        let mut later = TraceBack::new(&self.later, &scope, t, &mut leaves);
        (later.drives_upper_bits, later.cuts) = (pass.only_with_upper_bits.is_some(), cuts);
        let (array, (after, exit)) = match goal {
            Goal::Output(array) => (array, later.output(array, self.arrays[array].element.width())?),
            Goal::Shown(link) => (0, (later.through(link, &piece.position)?, None)),
        };
        let counts = |place: &Place| !pass.excused.contains(place);
        let overwrite = later.overwrites.iter().find(|own| counts(&own.read.memory.label.place)).copied();
        leaves.unknowns.retain(|own| counts(own.cause.place()));
        let later_count = leaves.unknowns.len();
        let before = match self.earlier_value(&scope, &mut leaves, array)? {
            Some(value) => value,
            None => {
                scope.proof.discharge(Obligation::structural(NO_OVERWRITE, overwrite.is_none()));
                let faults = leaves.unknowns.iter().filter(|own| own.cause.is_fault()).map(|own| own.term);
                Value { word: redrawn(t, after, &faults.collect()), poison: t.truth(false) }
            }
        };
        let claim = Claim { before: before.word, after, when: t.and(t.not(before.poison), leaves.is_inside()) };
        let key = (t.shape(), claim);
        let outcome = match pass.proved.contains(&key) {
            true => Outcome::Proved,
            false => scope.proof.discharge(Obligation::equal("each element of a piece is right", t, &[claim])),
        };
        let is_overwritten = overwrite.is_some() && matches!(self.earlier, Earlier::Nothing);
        let assignment = match outcome {
            Outcome::Proved if !is_overwritten => {
                pass.proved.insert(key);
                return Ok(Examined::Right(scope.proof.conclude()?));
            }
            Outcome::Unknown(reason) => return Err(Error::unmodelled(&self.netlist().place, reason).into()),
            _ if let Some(halves) = piece.halves() => return Ok(Examined::Suspect(halves)),
            Outcome::Proved => Assignment::default(),
            Outcome::Refuted { assignment, .. } => assignment,
        };
        Ok(Examined::Wrong(Box::new(Mismatch {
            array,
            position: piece.position.offset(),
            terms: t.clone(),
            before: before.word,
            after,
            assignment,
            elements: leaves.positions(),
            earlier_unknowns: leaves.unknowns.split_off(later_count),
            later_unknowns: leaves.unknowns,
            overwrite,
            exit,
            only_with_upper_bits: pass.only_with_upper_bits,
        })))
    }
}
