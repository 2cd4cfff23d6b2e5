//! The guesses that the refinement checker verifies: which loads read the same, which elements may differ, and which assumption
//! would give a proof.

mod footprints;
mod grants;
mod invariants;
mod pairing;
mod reordering;
mod sample;
mod trees;

use cgra_tv_check::Verdict;
use cgra_tv_check::refinement::loops::Models;
use cgra_tv_check::refinement::{Pair, Witness};
use cgra_tv_check::simulation::{self, Lasso, Product, Run};
use cgra_tv_ir::program::Interface;
use cgra_tv_ir::term::{Term, Terms};
use cgra_tv_solve::Prover;

pub use grants::{Trial, suggestion};

pub struct Search;

impl Witness for Search {
    fn sample(&self, models: &Models, pair: &Pair, interface: &Interface) -> Option<Verdict> {
        sample::sample(models, pair, interface)
    }

    fn simulation<'a>(&self, product: &'a Product<'a>, prover: &Prover) -> Result<simulation::Witness, String> {
        crate::simulation::witness(product, prover)
    }

    fn lassos(&self, t: &Terms, run: &mut Run, prover: &Prover) -> Vec<Lasso> {
        crate::simulation::lassos(t, run, prover)
    }

    fn input(&self, t: &Terms, bit: Term, floats: &[Term]) -> Option<Vec<(Term, u64)>> {
        crate::simulation::input(t, bit, floats)
    }
}
