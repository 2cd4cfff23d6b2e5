//! The guesses that the refinement checker verifies: which loads read the same, which elements may differ, and which assumption
//! would give a proof.

mod footprints;
mod grants;
mod pairing;
mod reordering;
mod sample;
mod trees;

use cgra_tv_check::Verdict;
use cgra_tv_check::refinement::loops::Models;
use cgra_tv_check::refinement::{Pair, Witness};
use cgra_tv_ir::program::Interface;

pub use grants::{Trial, suggestion};

pub struct Search;

impl Witness for Search {
    fn sample(&self, models: &Models, pair: &Pair, interface: &Interface) -> Option<Verdict> {
        sample::sample(models, pair, interface)
    }
}
