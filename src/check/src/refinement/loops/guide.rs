//! What the induction asks of the search.

use cgra_tv_ir::program::AccessId;
use cgra_tv_solve::presburger::isl::Set;

use super::{Models, Pairing, Reordering, State};

/// The loads of two leaves that were paired.
pub type Loads = [Option<AccessId>; 2];

/// How to go on with a state whose effects are not shown to agree.
#[derive(Clone, Copy)]
pub enum Step {
    /// Replaces the leaf at this position by what each of its sources writes.
    Open { leaf: usize, is_guess: bool },
    /// Takes both values of the one-bit index at this position in turn.
    Split { index: usize },
    /// Tries the pairings again, on a list of all the values that the wide indices have together.
    Tabulate,
}

/// The checker verifies each guess, so a wrong one costs a proof and never gives one.
pub trait Guide {
    /// Which loads of the two sides may read the same, the likeliest pairing first. Those in `failed` led to a goal that was
    /// not shown.
    fn pairings(&self, models: &Models, state: &State, failed: &[Loads]) -> Vec<Pairing>;

    /// How to go on where none of `tried` holds.
    fn step(&self, models: &Models, state: &State, tried: &[Pairing]) -> Option<Step>;

    /// All the pairs of instances of two recurrent stores that may write the same, if `pairs` do.
    fn invariant(&self, _models: &Models, _stores: [AccessId; 2], _pairs: &Set) -> Option<Set> {
        None
    }

    /// How two stores write reductions of the same terms, at these pairs of their instances.
    fn reordering(&self, _models: &Models, _roots: [AccessId; 2], _pairs: &Set) -> Option<Reordering> {
        None
    }

    /// The probes of the earlier program that may strike with these instances of a probe of the later one, each with pairs
    /// of instances.
    fn counterparts(&self, _models: &Models, _probe: AccessId, _instances: &Set) -> Vec<(AccessId, Set)> {
        Vec::new()
    }
}
