//! Register correspondence: one transition system gives the outputs of another in every cycle, by induction over cycles.
//!
//! **The claim.** From whichever state the implementation starts in, the specification has a first state of its own
//! from which, for the same inputs, it gives the same outputs for ever. Ports of one name are the same port. An input
//! whose name begins with `$`, or that the other side lacks, may have any value.
//!
//! **What is tracked.** The [`Witness`] is a refinement mapping. It pairs registers of the specification with terms over
//! the registers of the implementation, and may add invariants of either side or between them. A memory may instead have a
//! [`View`], which gives each of its words. Where the two of a pair differ in width,
//! only their common low bits are said to agree. The *relation* is that all pairs agree and all invariants hold.
//!
//! **Why that is enough.** Two obligations are discharged:
//!
//! 1. The relation holds at the start. A paired register of the specification that has no initial value is taken to
//!    start as its partner does, since the specification allows any start.
//! 2. Wherever the relation holds, the outputs agree, and the relation holds in the next cycle. All that the relation
//!    leaves open is a free variable, so this covers every state, reachable or not.
//!
//! The witness may also propose pairs of wires. Each that is proved equal under the pairs becomes a cut point, which
//! only makes the second obligation smaller. A proposal that is not proved is passed over.
//!
//! **Where it is incomplete.** The induction looks back one cycle, and the sides run in lockstep, so retimed registers
//! are not matched. A failure is a state in which the relation is not inductive. It may be unreachable, so it refutes
//! nothing.

mod induction;
#[cfg(test)]
mod tests;

use cgra_tv_ir::system::TransitionSystem;
use cgra_tv_ir::term::Term;
use cgra_tv_solve::Prover;

use crate::Proved;

pub use induction::prove;

#[derive(Clone, Copy)]
pub struct Systems<'a> {
    pub specification: &'a TransitionSystem,
    pub implementation: &'a TransitionSystem,
}

/// A term of each system.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Pair {
    pub specification: Term,
    pub implementation: Term,
}

/// What holds in every cycle: a bit over the registers of one side is 1, or a word of each side is the same.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Invariant {
    Specification(Term),
    Implementation(Term),
    Equal(Pair),
}

/// A memory of the specification that the implementation keeps in another shape, such as in banks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct View {
    pub memory: Term,
    /// A variable among the implementation's terms, and its term for the word at that address.
    pub address: Term,
    pub word: Term,
}

#[derive(Clone, Debug, Default)]
pub struct Witness {
    /// The variable of a register or a memory of the specification, with the term that has its value.
    pub registers: Vec<Pair>,
    pub views: Vec<View>,
    pub invariants: Vec<Invariant>,
    /// Candidates for cut points, from the inputs up.
    pub wires: Vec<Pair>,
}

/// The part of a proof that does not hold.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Broken {
    Register(Pair),
    View(View),
    Invariant(Invariant),
    Output(String),
    /// The witness has a term that its system lacks, or one of the wrong sort.
    IllFormed,
    Undecided,
}

#[derive(Clone, Debug)]
pub struct Failure {
    pub broken: Broken,
    /// The witness's wires that feed what is broken, and that differ in the state which shows it.
    pub differing: Vec<Pair>,
}

impl From<Broken> for Failure {
    fn from(broken: Broken) -> Self {
        Self { broken, differing: Vec::new() }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Effort {
    /// For all configurations, where a failure only costs further proofs.
    General,
    /// A witness that fails is revised for as long as there is hope.
    Configured,
}

/// Why a search gave up.
#[derive(Clone, Debug)]
pub struct Doubt {
    /// The signal of the specification that is most to blame.
    pub signal: String,
    /// Whether the sides seem to behave otherwise, and are not merely built otherwise.
    pub is_likely_difference: bool,
}

/// The untrusted search for a witness.
pub trait Search {
    /// Puts witnesses to `check` until it accepts one.
    fn run(
        &self,
        systems: Systems,
        effort: Effort,
        check: &mut dyn FnMut(&Witness) -> Result<(), Failure>,
    ) -> Result<(), Doubt>;
}

/// [`prove`] with the witnesses of `search`, which share one time limit.
pub fn prove_by(search: &dyn Search, effort: Effort, systems: Systems, prover: &Prover) -> Result<Proved, Doubt> {
    let (prover, mut proved) = (prover.started(), None);
    search.run(systems, effort, &mut |witness| prove(systems, witness, &prover).map(|own| proved = Some(own)))?;
    proved.ok_or_else(|| Doubt { signal: "some signal".into(), is_likely_difference: false })
}
