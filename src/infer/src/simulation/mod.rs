//! Finds the witness that the simulation checker verifies, by running both automata on seeded states.
//!
//! `search` grows it. `align` says which cut points go together, `definitions` and `facts` what might hold there, and `lanes` and
//! `samples` supply the states. `inputs` and `lasso` are for the opposite claims: that the sides differ, or that the
//! later one never returns. `traced` is another search, for a later side that is a software pipeline.

mod affine;
mod align;
mod definitions;
mod facts;
mod inputs;
mod lanes;
mod lasso;
mod moves;
mod samples;
mod search;
mod traced;

use std::rc::Rc;

use cgra_tv_check::simulation::{Product, Witness};
use cgra_tv_ir::program::Side::{self, Earlier, Later};
use cgra_tv_solve::{OUT_OF_TIME, Prover};

use lanes::Dictionary;
use samples::Vocabulary;
use search::Search;

pub use inputs::input;
pub(crate) use inputs::ordinary_float;
pub use lasso::lassos;
pub use traced::{Facts, traced_witness};

#[derive(Clone, Copy, Debug)]
struct Strategy {
    /// The side that takes one step in each move. Without one, both do, and go to points with the same number.
    leader: Option<Side>,
    relations: Relations,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Relations {
    /// Equalities of words that need no solver. Two sides that are nearly the same need no more.
    Evident,
    Equalities,
    All,
}

/// The cheapest first.
const STRATEGIES: [Strategy; 5] = [
    Strategy { leader: None, relations: Relations::Evident },
    Strategy { leader: None, relations: Relations::Equalities },
    Strategy { leader: None, relations: Relations::All },
    Strategy { leader: Some(Later), relations: Relations::All },
    Strategy { leader: Some(Earlier), relations: Relations::All },
];

impl Strategy {
    fn is_thorough(self) -> bool {
        self.relations == Relations::All
    }
}

/// An error says what the likeliest attempt was stopped by.
pub fn witness<'a>(product: &'a Product<'a>, prover: &Prover) -> Result<Witness, String> {
    let vocabulary = Rc::new(Vocabulary::new(product));
    let dictionary = Rc::new(Dictionary::new(product, &vocabulary.terms));
    let are_alike = product.sides[Earlier].points.len() == product.sides[Later].points.len();
    let mut reason = String::new();
    for strategy in STRATEGIES.into_iter().filter(|strategy| are_alike || strategy.leader.is_some()) {
        if prover.timeout().is_zero() {
            return Err(OUT_OF_TIME.into());
        }
        match Search::new(product, (vocabulary.clone(), dictionary.clone()), strategy, prover.unrecorded()).witness() {
            Ok(witness) => return Ok(witness),
            Err(failure) => {
                log::debug!("no witness by {strategy:?}: {failure}");
                reason = if strategy.leader == Some(Earlier) { reason } else { failure };
            }
        }
    }
    Err(reason)
}
