//! The points at which MLIR's definitions allow more than one meaning, and which of them a run takes.
//!
//! Each point has a usual meaning and one alternative. A run records the points that it meets, so that the checker can ask
//! again under the alternatives that matter.

use std::cell::{OnceCell, RefCell};
use std::rc::Rc;

use cgra_tv_ir::error::Place;
use cgra_tv_ir::program::Side;
use cgra_tv_ir::term::Term;
use indexmap::IndexSet;

use super::{Executor, Latitude, Site};
use crate::ir::Op;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OpenPoint {
    /// A lane of `vector.load` outside its memref is undefined behaviour, or else reads what lies at its address.
    LoadOutOfBounds,
    /// A lane of `vector.store` outside its memref is undefined behaviour, or else writes to its address.
    StoreOutOfBounds,
    /// A reinterpreted view that leaves an argument is undefined behaviour to access, or else reaches the caller's buffer.
    BeyondArgument,
    /// A float sum without an accumulator starts from +0.0, as the lowering to LLVM does, or else from its first lane.
    StartOfSum,
    /// An op that upstream hoists as `Pure` is undefined behaviour where its definition says so, or else gives poison.
    Speculation,
    /// An affine expression that overflows gives poison, or else wraps.
    AffineOverflow,
    /// `ceildiv` of the least index is exact, or else poison, since its lowering negates the dividend.
    LeastDividend,
    /// The first index of a `disjoint` linearization may be negative, or else its bound makes that poison.
    NegativeOuterIndex,
    /// LLVM's `undef` is poison, or else one of the values that it may be.
    Undef,
    /// A pointer in the caller's memory is its address, or else also tells which object it leads to.
    Provenance,
    /// A word of the caller's memory may be accessed with any `tbaa` tag, or else only with those that the caller chooses.
    TypeTag,
    /// Any word of the caller's memory may be written, or else not one that `llvm.noalias` arguments share. They may share
    /// those that the earlier function does not write.
    SharedWord,
    /// `math.clampf` follows the formula of its definition, or else clamps, for which the formula has its bounds exchanged.
    Clamp,
    /// In a step that frees buffers or moves them, unknown code is done with those of the function when it returns, or else
    /// may go on using one that is not freed.
    KeptBuffer,
}

/// How a float `vector.contract` adds up its products, or multiplies them.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Contraction {
    /// To the accumulator, one by one.
    #[default]
    InOrder,
    /// The same with fused multiply-adds.
    Fused,
    /// Among themselves, and then to the accumulator.
    SumFirst,
}

/// The first op of one side at which a point may matter.
#[derive(Clone)]
pub struct Occurrence {
    pub side: Side,
    pub point: OpenPoint,
    pub place: Place,
}

#[derive(Default)]
pub struct Reading {
    /// Only compared, to tell the sides apart.
    later: Option<*const Op>,
    alternatives: Vec<(Side, OpenPoint)>,
    occurrences: RefCell<Vec<Occurrence>>,
    pub contraction: Contraction,
    /// The name and the place of the first op of the later side whose error a run has left open.
    open_error: OnceCell<(String, Place)>,
    /// Without one, fast-math flags count as they are written.
    latitude: RefCell<Option<Rc<Latitude>>>,
    /// If it is wanted.
    survey: Option<RefCell<FloatSurvey>>,
}

/// The float operations that each side runs, and how many of them its flags let it fold.
type FloatSurvey = ([IndexSet<Site>; 2], [usize; 2]);

impl Reading {
    pub fn contracting(contraction: Contraction) -> Self {
        Self { contraction, ..Self::default() }
    }

    /// With the contractions of this one, and the usual meanings but for `alternatives`.
    #[must_use]
    pub fn with(&self, later: &Op, alternatives: Vec<(Side, OpenPoint)>) -> Self {
        Self { later: Some(later), alternatives, ..Self::contracting(self.contraction) }
    }

    /// With the usual meanings, and a note of each float operation.
    pub(crate) fn surveying(&self, later: &Op) -> Self {
        Self { survey: Some(RefCell::default()), ..self.with(later, Vec::new()) }
    }

    pub(crate) fn surveyed(&self) -> ([Vec<Site>; 2], [usize; 2]) {
        let (sites, folds) = self.survey.as_ref().map(RefCell::take).unwrap_or_default();
        (sites.map(Vec::from_iter), folds)
    }

    pub(super) fn note_site(&self, side: Side, site: impl FnOnce() -> Site) {
        if let Some(survey) = &self.survey {
            survey.borrow_mut().0[side].insert(site());
        }
    }

    pub(super) fn note_fold(&self, side: Side) {
        if let Some(survey) = &self.survey {
            survey.borrow_mut().1[side] += 1;
        }
    }

    /// For the runs from here on.
    pub(crate) fn set_latitude(&self, latitude: Option<&Rc<Latitude>>) {
        self.latitude.replace(latitude.cloned());
    }

    pub(super) fn latitude(&self) -> Option<Rc<Latitude>> {
        self.latitude.borrow().clone()
    }

    pub(super) fn note_open_error(&self, side: Side, op: &Op) {
        if side == Side::Later {
            self.open_error.get_or_init(|| (op.name.to_string(), op.place().clone()));
        }
    }

    pub(crate) fn open_error(&self) -> Option<&(String, Place)> {
        self.open_error.get()
    }

    pub fn occurrences(&self) -> Vec<Occurrence> {
        self.occurrences.borrow().clone()
    }
}

impl Executor<'_> {
    pub(super) fn side(&self) -> Side {
        if self.callers.first().copied() == self.reading.later { Side::Later } else { Side::Earlier }
    }

    /// Whether this run takes the alternative at `point`. The two meanings are the same unless `matters` holds.
    pub(super) fn takes_alternative(&self, point: OpenPoint, matters: Term, op: &Op) -> bool {
        if self.t.as_number(matters) == Some(0) {
            return false;
        }
        let (reading, side) = (self.reading, self.side());
        let mut occurrences = reading.occurrences.borrow_mut();
        if !occurrences.iter().any(|known| (known.side, known.point) == (side, point)) {
            occurrences.push(Occurrence { side, point, place: op.place().clone() });
        }
        reading.alternatives.contains(&(side, point))
    }

    /// The undefined behaviour of a `Pure` op. Gives the poison that stands in for it, if any does.
    pub(super) fn undefined_though_pure(&mut self, condition: Term, subject: Term, op: &Op) -> Term {
        if self.takes_alternative(OpenPoint::Speculation, condition, op) {
            return condition;
        }
        self.undefined(condition, subject, op);
        self.t.truth(false)
    }
}
