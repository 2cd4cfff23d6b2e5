//! Whether some reads are a load of the source: each names the last store to its element, and together they cover
//! every iteration.

use cgra_tv_ir::affine::{Expr, System};
use cgra_tv_ir::error::{Error, Result};
use cgra_tv_ir::program::AccessId;
use cgra_tv_ir::program::affine::Piece;
use cgra_tv_ir::program::plan::{BufferId, Contents, Producer, Read, Source};
use cgra_tv_ir::term::{Bits, mask};
use cgra_tv_solve::Prover;
use itertools::Itertools;

use super::views::composed;
use super::{Pair, Store, View};
use crate::dependence::{self, Encoding, Point, Time, Witness, equal, require};
use crate::{Obligation, Proof};

const SAME_ELEMENT: &str = "a read from the host has the element of its load";
const NAMES_A_STORE: &str = "each read that happens names a store to the memory of its load";
const COVERED: &str = "the reads of a load cover every iteration";

/// How many copies a word may pass on its way to a kernel.
pub(super) const MAX_COPIES: usize = 4;

/// One piece of a load, over the indices of a view.
struct Wanted<'a> {
    pair: &'a Pair<'a>,
    proof: &'a Proof,
    load: AccessId,
    address: Vec<Expr>,
    time: Time,
}

/// Runs `check` on a proof of its own, which `proof` takes as a lemma unless it fails at a point.
pub(super) fn attempt(proof: &Proof, check: impl FnOnce(&Proof) -> Result<Option<Point>>) -> Result<Option<Point>> {
    let lemma = Proof::new(proof.prover());
    let failure = check(&lemma)?;
    if failure.is_none() {
        proof.include(&lemma.conclude()?);
    }
    Ok(failure)
}

/// The first point that one of `checks` fails at.
fn first_failure(checks: impl IntoIterator<Item = Result<Option<Point>>>) -> Result<Option<Point>> {
    checks.into_iter().find_map(Result::transpose).transpose()
}

impl Pair<'_> {
    /// Whether the checker would accept `group` for `load`, which a store of `view` uses. It is for a search.
    pub fn accepts(&self, prover: &Prover, view: &View, load: AccessId, group: usize) -> Result<bool> {
        Ok(self.check_load(&Proof::new(prover), view, load, self.cases(view.statement, group))?.is_none())
    }

    /// [`composed`], for which a failure ends the proof.
    pub(super) fn over(&self, exprs: &[Expr], values: &[Expr], domain: &System) -> Result<Vec<Expr>> {
        let too_large = || Error::unmodelled(&self.flow.place, "the maps of the plan compose to one past the limits");
        composed(exprs, values, &domain.spans).ok_or_else(too_large)
    }

    /// Over the indices of `view`. The loops of `load` are the outermost of the view's stores.
    pub fn pieces(&self, view: &View, load: AccessId) -> Result<Vec<Piece>> {
        let over = |exprs: &[Expr]| self.over(exprs, view.iteration, &view.domain);
        let piece = |piece: &Piece| Ok(Piece { when: over(&piece.when)?, index: over(&piece.index)? });
        self.program.accesses[load].all_pieces().iter().map(piece).collect()
    }

    /// What the store with this hint always writes, if it is a constant.
    pub(super) fn constant_of(&self, hint: usize) -> Option<Bits> {
        self.program.terms.as_constant(self.store(hint)?.access.value)
    }

    /// An iteration of `view` in which `cases` may not return what `load` does.
    pub(super) fn check_load(
        &self,
        proof: &Proof,
        view: &View,
        load: AccessId,
        cases: &[&Read],
    ) -> Result<Option<Point>> {
        let time = Time::of_access(self.program, load, view.iteration);
        let indices = Expr::indices(view.domain.spans.len());
        let pieces = self.pieces(view, load)?;
        if pieces.is_empty() {
            // It never runs.
            proof.discharge(Obligation::structural(COVERED, true));
        }
        first_failure(pieces.into_iter().map(|Piece { when, index }| {
            let wanted = Wanted { pair: self, proof, load, address: index, time: time.clone() };
            wanted.is_among(cases, &indices, &view.domain.and(when), 0)
        }))
    }
}

/// Each method gives a point of `part` at which it is not shown that some words are the wanted one.
impl Wanted<'_> {
    /// For the words that `cases` read in the iteration `at` of their statement, which lies `depth` copies back.
    fn is_among(&self, cases: &[&Read], at: &[Expr], part: &System, depth: usize) -> Result<Option<Point>> {
        let mut covered = Vec::new();
        for (case, when) in cases.iter().flat_map(|case| case.when.0.iter().map(move |when| (case, when))) {
            covered.push(self.pair.over(when, at, part)?);
            let Some(inner) = part.and(&covered[covered.len() - 1]).tightened() else { continue };
            if let Some(point) =
                self.is_word(&case.source, &self.pair.over(&case.iteration, at, part)?, &inner, depth)?
            {
                return Ok(Some(point));
            }
        }
        self.proof.discharge(Obligation::covered(COVERED, part, covered))
    }

    fn is_word(&self, source: &Source, iteration: &[Expr], part: &System, depth: usize) -> Result<Option<Point>> {
        let (pair, plan) = (self.pair, &self.pair.flow.plan);
        let memory = &pair.program.memories[pair.program.accesses[self.load].memory];
        match *source {
            Source::Known { store } => self.is_stored(pair.constant_of(store).and(pair.store(store)), iteration, part),
            // What was never written may be anything.
            Source::Constant(word) if memory.first.is_none() && word <= mask(memory.width) => {
                self.sees(&Witness::FirstContents, part)
            }
            Source::Constant(_) => self.is_stored(None, iteration, part),
            Source::Buffer { buffer, .. } => match plan.buffers[buffer].producer {
                Producer::Host { array } if memory.first == Some(array) => {
                    let element = pair.over(&plan.buffers[buffer].element, iteration, part)?;
                    match require(self.proof, SAME_ELEMENT, part, equal(&element, &self.address))? {
                        None => self.sees(&Witness::FirstContents, part),
                        failure => Ok(failure),
                    }
                }
                Producer::Port(Contents::Copy { load }) if depth < MAX_COPIES => {
                    self.is_among(pair.cases(plan.buffers[buffer].statement, load), iteration, part, depth + 1)
                }
                _ => self.is_held(buffer, iteration, part),
            },
        }
    }

    fn is_held(&self, buffer: BufferId, at: &[Expr], part: &System) -> Result<Option<Point>> {
        let (pair, held) = (self.pair, &self.pair.held[buffer]);
        let covered: Vec<_> = held.iter().map(|own| pair.over(&own.conditions, at, part)).try_collect()?;
        for (own, conditions) in held.iter().zip(&covered) {
            let Some(inner) = part.and(conditions).tightened() else { continue };
            if let Some(point) = self.is_stored(Some(own.store), &pair.over(own.iteration, at, part)?, &inner)? {
                return Ok(Some(point));
            }
        }
        self.proof.discharge(Obligation::covered(NAMES_A_STORE, part, covered))
    }

    fn is_stored(&self, store: Option<Store>, iteration: &[Expr], part: &System) -> Result<Option<Point>> {
        let memory = self.pair.program.accesses[self.load].memory;
        match store.filter(|store| store.access.memory == memory && store.access.loops.len() == iteration.len()) {
            Some(store) => self.sees(&Witness::Write { write: store.write, iteration: iteration.into() }, part),
            None => self.proof.discharge(Obligation::empty(NAMES_A_STORE, part)),
        }
    }

    fn sees(&self, witness: &Witness, part: &System) -> Result<Option<Point>> {
        let read = dependence::Read { domain: part, address: &self.address, time: self.time.clone() };
        self.pair.memories[self.pair.program.accesses[self.load].memory].check(
            self.proof,
            &read,
            witness,
            Encoding::Absolute,
        )
    }
}
