//! The commands `cgra-tv` and `cgra-opt`. Their command lines are the stable interface; this crate is not.

mod cli;
mod data;
mod opt;
mod outcome;
mod progress;

pub use cli::main as cgra_tv;
pub use opt::main as cgra_opt;
