//! The checkers of the steps by which our compiler takes an application to a bitstream.
//!
//! Each stage has a [`Meaning`], and a [`Refinement`] proves one step. Loop indices stay symbolic, so nothing here grows
//! with a frame.

pub mod cells;
pub mod cone;
mod delivery;
mod failure;
mod host;
mod meaning;
mod refinement;
mod schedule;
mod taps;
mod upper_bits;

pub use cells::DelayLine;
pub use delivery::Itinerary;
pub use failure::{Failure, Hazard, OpenStep, Step, Violation};
pub use meaning::Meaning;
pub use refinement::{Lemmas, Refinement, Rules, Witness};
pub use taps::Network;

use failure::Failures;

use crate::{Obligation, Proof};

/// Puts a finite comparison to `proof`, and gives its outcome.
fn holds(proof: &Proof, name: &'static str, outcome: bool) -> bool {
    proof.discharge(Obligation::structural(name, outcome))
}
