//! Reads bridges: files that say how a piece of RTL, or an MLIR function, corresponds to an oracle.
//!
//! 1. [`File`] reads `bridge.toml` into [`Instruction`]s, each with all the settings that hold for it.
//! 2. [`Library`] reads each design, MLIR file and architecture that they name, once.
//! 3. [`Library::miter`] builds the oracle's results from its operands, ties the implementation to those operands, and
//!    unrolls it as far as the results need.

mod binding;
mod expression;
mod file;
mod function;
mod implementation;
mod library;
mod locate;
mod miter;
mod operands;
mod oracle;
mod run;
mod ties;

pub use file::{File, Instruction};
pub use library::Library;

const MAX_CYCLE: u32 = 1024;
