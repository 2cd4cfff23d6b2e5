//! Dataflow graphs: RipTide's, and CIRCT's handshake functions.
//!
//! `decision` proves or refutes one graph, `files` reads the two sides, and `run` executes a graph.

mod decision;
pub(crate) mod files;
pub(crate) mod run;

/// The `stage` of such a check.
pub const STAGE: &str = "tokens";
/// With `--skip`, the channels are taken as unbounded.
pub const CAPACITY: &str = "capacity";
