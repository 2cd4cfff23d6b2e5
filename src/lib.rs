//! The part of cgra-tv that needs no MLIR: terms, the prover, circuits, the fabric's model and foreign formats.
//!
//! This crate serves the tools of the workspace. It is not a stable interface.

pub mod affine;
pub mod assume;
pub mod cache;
pub mod circuit;
pub mod configure;
pub mod coreir;
pub mod error;
pub mod explain;
pub mod fabric;
pub mod float;
pub mod frame;
pub mod graph;
pub mod prover;
pub mod report;
pub mod scratch;
pub mod system;
pub mod term;
pub mod text;
pub mod verilog;

pub use cgra_tv_mismatch as mismatch;
