//! The one reader of Verilog, for `--rtl`, custom PEs, bridges and `configure`.
//!
//! 1. [`Sources`] gathers the text, with all that it includes or loads.
//! 2. Yosys elaborates it into a [`Design`]: modules of word-level cells, which no pass has optimised.
//! 3. A module is flattened into a [`Netlist`], in which each bit is traced to its driver.
//! 4. [`Netlist::system`] gives the meaning of its cells, registers and memories as a transition system.
//!    [`Netlist::open_system`] does so with some signals cut from their logic, for a bridge to tie.
//!    [`Design::hierarchy`] does so for each module of an array that is too large to flatten.
//!
//! The world is closed: a cell, a parameter or a clock without a model leaves a result that depends on it unknown.
//! So does, unless `--assume synthesis` is granted, whatever a simulator may read otherwise. That is found in the text
//! ([`Design::require_agreed`]), and for `x` and `z` in the terms ([`Undefined`]).

mod attributes;
mod cases;
mod cells;
mod clock;
mod declarations;
mod design;
mod flatten;
mod gates;
mod hierarchy;
mod json;
mod lanes;
mod memory;
pub mod mismatch;
mod netlist;
mod open;
mod outline;
mod primitives;
mod sources;
mod structural;
mod system;
mod yosys;

pub use cells::Cell;
pub use clock::{Clock, Register};
pub use design::Design;
pub use gates::{BareGate, Latch};
pub use memory::Memory;
pub use netlist::{Bit, Instance, LATCH, MAX_WIDTH, Netlist, Signal, Source};
pub use open::{Leaf, OpenSystem, Ties};
pub use sources::{Sources, Top};
pub use yosys::{installations, slang_version, version};
