//! Whether two control-flow automata keep in step, for any number of steps, whatever steers them.
//!
//! The [`Witness`] pairs cut points, gives a relation at each pair, and lists the moves between them. The checker shows that
//! from any states that a relation allows, some move fits and leads into the relation of its target, with no new undefined
//! behaviour and no new write to an argument. Where both return, the results must agree. By induction over the moves the
//! later side then refines the earlier, and since neither side can stand still for ever, it returns if and only if the earlier
//! does. The caller's buffers are compared at every pair, so what a run does to them counts even if it never returns.
//!
//! A relation is substituted and not assumed, so two sides that do the same get the same terms. Steps are monotone in poison,
//! which lets the induction go on from an earlier state with less poison than it has, and from a later one with more.

mod decide;
mod ground;
mod lasso;
mod memory;
mod progress;
mod run;
mod segment;
mod step;
#[cfg(test)]
mod tests;
mod witness;

use std::cell::RefCell;
use std::rc::Rc;

use cgra_tv_ir::error::{Error, Place, Result};
use cgra_tv_ir::program::Side::{self, Earlier, Later};
use cgra_tv_ir::program::automaton::{Automaton, EXIT, Effect};
use cgra_tv_ir::program::{Buffer, BufferId, Contents, Interface, STATE};
use cgra_tv_ir::term::{Term, Terms};
use cgra_tv_solve::{Normaliser, Prover, Simulation};
use indexmap::{IndexMap, IndexSet};
use itertools::Itertools;
use rustc_hash::FxHashSet;

use crate::{Obligation, Proof, Proved};

pub use decide::Open;
pub use ground::Reduction;
pub use lasso::Lasso;
pub use memory::{Access, Memory};
pub use run::{Run, Trail};
pub(crate) use segment::refines;
pub use segment::{Ends, Failure, Goal, Obligations, Segment};
pub use step::Arrival;
pub use witness::{CutPair, Definition, Meaning, Move, NamedCell, Owed, PairId, Relation, START, Witness};

/// Two automata on one interface.
pub struct Product<'a> {
    pub t: &'a Terms,
    pub sides: &'a [Automaton; 2],
    pub interface: &'a Interface,
    /// The bit over the arguments that is 1 where nothing is asked.
    pub waived: Term,
    /// The address at which two buffers are compared, which stands for all.
    pub probe: Term,
    /// Whether the caller's buffers overlap as the interface allows, and not just nowhere.
    overlaps: bool,
    /// A variable that is 0 for a caller whose buffers do not overlap after all.
    pub some_overlap: Term,
    marks_copies: bool,
    shared: IndexMap<BufferId, Rc<Buffer>>,
    /// Those of `shared` that the later side stores to.
    written: IndexSet<BufferId>,
    /// Those that it may change, also through an overlap.
    changed: IndexSet<BufferId>,
    normaliser: RefCell<Normaliser<'a>>,
    /// Pairs of bits that are proved never to be 1 together.
    lemmas: RefCell<FxHashSet<[Term; 2]>>,
}

/// A proof, with what it has seen of the earlier side.
pub struct Simulated {
    pub proved: Proved,
    /// Whether the earlier side has a return, and no run that is defined gets there.
    pub never_returns: bool,
    /// Whether it has results or stores, and only poison ever gets to them.
    pub computes_nothing: bool,
}

const OBLIGATIONS: [&str; 7] = [
    "some move fits every run",
    "the later function has no new undefined behaviour",
    "the later function writes only to arguments that the earlier one writes",
    "the caller's memory agrees at each pair of cut points",
    "the results agree",
    "the relation holds at the first pair of cut points",
    "each move keeps the relation",
];

impl Goal {
    pub fn obligation(self, source: PairId) -> &'static str {
        OBLIGATIONS[match self {
            Self::Covered | Self::Modelled => 0,
            Self::NoHazard => 1,
            Self::NoNewWrite => 2,
            Self::Memory => 3,
            Self::Results => 4,
            _ if source == START => 5,
            _ => 6,
        }]
    }
}

fn not_shown(claim: &str) -> Error {
    Error::unmodelled(&Place::default(), format!("it is not shown that {claim}"))
}

impl<'a> Product<'a> {
    /// With `overlaps`, a proof holds however the caller's buffers overlap. Without, it is for buffers that are apart.
    pub fn new(
        t: &'a Terms,
        interface: &'a Interface,
        sides: &'a [Automaton; 2],
        waived: Term,
        overlaps: bool,
        prover: &Prover,
    ) -> Result<Self> {
        let [old, new] = sides.each_ref().map(|side| side.points.iter().flat_map(|point| &point.state));
        let own: FxHashSet<Term> = old.flat_map(|word| [word.value, word.poison]).collect();
        if new.flat_map(|word| [word.value, word.poison]).any(|variable| own.contains(&variable)) {
            return Err(not_shown("each side has a state of its own"));
        } else if sides[Later].has_parallel_loop {
            return Err(not_shown("the iterations of a parallel loop are independent"));
        }
        let buffers = sides.iter().flat_map(|side| side.buffers.values());
        let shared: IndexMap<_, _> =
            buffers.filter(|own| own.contents == Contents::Shared).map(|own| (own.number, own.clone())).collect();
        let mut product = Self {
            t,
            sides,
            interface,
            waived,
            probe: t.variable(64),
            overlaps,
            some_overlap: t.variable(1),
            marks_copies: overlaps && sides[Later].effects().any(|effect| matches!(effect, Effect::Copy)),
            written: sides[Later].written().filter(|buffer| shared.contains_key(buffer)).collect(),
            changed: IndexSet::new(),
            shared,
            normaliser: Normaliser::until(t, prover.deadline()).into(),
            lemmas: RefCell::default(),
        };
        let is_changed =
            |&own: &BufferId| product.written.iter().any(|&other| own == other || product.is_changed_by(own, other));
        product.changed = product.shared.keys().copied().filter(is_changed).collect();
        Ok(product)
    }

    pub fn is_local(&self, side: Side, buffer: BufferId) -> bool {
        self.sides[side].buffers.get(&buffer).is_some_and(|own| own.contents == Contents::Local)
    }

    /// A copy has no order where its buffers overlap, so the later side may have one only where the earlier has. The ends of
    /// each are stores to [`STATE`], which all other stores change too, so that their order shows.
    fn is_changed_by(&self, own: BufferId, other: BufferId) -> bool {
        let Some(other) = self.shared.get(&other).filter(|_| self.overlaps) else { return false };
        own == STATE || self.shared.get(&own).is_some_and(|own| self.interface.may_share(own, other))
    }

    /// Whether a store of either side may change another buffer that either uses.
    pub fn has_interference(&self) -> bool {
        let written = self.sides.iter().flat_map(Automaton::written).unique().collect_vec();
        let is_changed = |&own: &BufferId| written.iter().any(|&other| own != other && self.is_changed_by(own, other));
        self.marks_copies || self.shared.keys().any(is_changed)
    }

    /// An error says which obligation is open.
    pub fn prove(&'a self, witness: &Witness, prover: &Prover) -> Result<Simulated> {
        let (t, proof) = (self.t, Proof::new(prover));
        let structural = |name, holds| {
            proof.discharge(Obligation::structural(name, holds)).then_some(()).ok_or_else(|| not_shown(name))
        };
        structural("the witness is well formed", self.is_well_formed(witness))?;
        structural("neither side stands still for ever", self.makes_progress(witness))?;
        let (mut returns, mut computes) = (Vec::new(), Vec::new());
        for (pair, own) in witness.pairs.iter_enumerated() {
            let (mut segment, mut reduction) = (self.segment(witness, pair), Reduction::exact(t));
            let Obligations { assumed, moves, failures } = segment.obligations(witness, pair);
            for name in OBLIGATIONS {
                let own = failures.iter().filter(|failure| failure.goal.obligation(pair) == name);
                let bits = own.map(|failure| (failure.bit, true)).collect_vec();
                proof.include(&self.never(name, prover, &mut reduction, assumed, &bits).map_err(|_| not_shown(name))?);
            }
            for (step, (taken, ends)) in own.moves.iter().zip(moves) {
                returns.extend(step.target.is_none().then(|| t.and(assumed, taken)));
                computes.extend(self.computes(&ends[Earlier]).map(|bit| t.all([assumed, taken, bit])));
            }
        }
        let has_return =
            self.sides[Earlier].points.iter().flat_map(|point| &point.edges).any(|edge| edge.target == EXIT);
        Ok(Simulated {
            proved: proof.conclude()?,
            never_returns: has_return && self.is_impossible(&returns, prover),
            computes_nothing: !computes.is_empty() && self.is_impossible(&computes, prover),
        })
    }

    fn is_impossible(&self, bits: &[Term], prover: &Prover) -> bool {
        let (t, prover) = (self.t, prover.unrecorded());
        let is_seen = |&bit: &Term| {
            let bit = Reduction::exact(t).reduce(bit);
            Simulation::new(t, &[bit], 128).words(bit).contains(&1)
        };
        let is_never =
            |&bit: &Term| self.never("", &prover, &mut Reduction::exact(t), t.truth(true), &[(bit, false)]).is_ok();
        !bits.iter().any(is_seen) && bits.iter().all(is_never)
    }
}
