//! What Stanford's AHA toolchain makes of a whole application: the design with its memories, and its routes.
//!
//! A design is read into a [`ScheduledNetlist`](cgra_tv_ir::netlist::ScheduledNetlist), by our models of Lake's memory tile
//! and of the Pond. What is checked here are the rules of these formats, and never what a design computes.

mod counted;
mod draft;
pub mod garnet;
mod import;
mod lake;
mod older;
mod pinned;
pub mod pnr;
mod readings;
mod reduced;
mod schedule;
mod settings;

use cgra_tv_check::{Obligation, Proof};
use cgra_tv_ir::error::Result;

use draft::Draft;
pub use import::ready_valid::Stages;
pub use import::{Routing, Top};
pub use pinned::prove_pinned;
pub use pnr::PortNames;
pub use readings::{Candidates, Reading, Readings, Rebuilt, Reference};
pub use settings::{Edit, Setting};

/// Every word of AHA's arrays has this many bits.
const WORD_BITS: u32 = 16;

/// Puts to `proof` the rule `name`, which `check` decides by going through a finite structure.
fn rule<T>(proof: &Proof, name: &'static str, check: impl FnOnce() -> Result<T>) -> Result<T> {
    let outcome = check();
    proof.discharge(Obligation::structural(name, outcome.is_ok()));
    outcome
}
