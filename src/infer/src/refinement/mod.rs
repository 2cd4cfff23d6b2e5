//! The guesses that the refinement checker verifies: which loads read the same, which elements may differ, and which assumption
//! would give a proof.

mod grants;
mod pairing;
mod sample;

use cgra_tv_check::Verdict;
use cgra_tv_check::refinement::loops::{Loads, Models, Pairing, State, Step};
use cgra_tv_check::refinement::{Pair, Witness};
use cgra_tv_ir::program::Interface;

pub use grants::{Trial, suggestion};

pub struct Search;

impl Witness for Search {
    fn pairings(&self, models: &Models, state: &State, failed: &[Loads]) -> Vec<Pairing> {
        pairing::pairings(models, &state.leaves, failed)
    }

    fn step(&self, models: &Models, state: &State, tried: &[Pairing]) -> Option<Step> {
        pairing::step(models, state, tried.first()?)
    }

    fn sample(&self, models: &Models, pair: &Pair, interface: &Interface) -> Option<Verdict> {
        sample::sample(models, pair, interface)
    }
}
