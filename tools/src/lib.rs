//! Translation validation for MLIR, from inside another compiler: take a [`Snapshot`], run a pass, and ask a [`Checker`].
//!
//! `examples/hook.rs` is a whole program. What is hidden here serves our own commands, and is not stable.

mod baseline;
mod checker;
mod cli;
mod data;
mod explaining;
mod html;
mod opt;
mod outcome;
mod passes;
mod pipeline;
mod progress;
mod reproducer;
mod terminal;
mod unchecked;
mod waveform;

pub use checker::{Checker, Error, Report, Snapshot};
#[doc(hidden)]
pub use {cli::main as cgra_tv, opt::main as cgra_opt};

/// Makes `tv-snapshot`, `tv-check`, `tv-each` and the `cgra-` passes known to textual pipelines.
pub fn register_passes() {
    outcome::start_log();
    passes::register();
}
