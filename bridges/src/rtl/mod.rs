//! A design as Yosys flattens it, and its signals cycle by cycle.
//!
//! The netlist is read bit by bit, where BTOR2 has whole words: a lane's cone then holds only its own logic, any inner
//! signal can be driven, and what has no model matters only where a result depends on it.

mod cells;
mod netlist;
mod run;
mod sources;
mod yosys;

pub use netlist::Netlist;
pub use run::{Driver, Run, Target, Unrolling};
pub use sources::Sources;
