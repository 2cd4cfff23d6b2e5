//! cgra-tv's MLIR dialects: their IRDL definitions, typed views of their ops, and each op's meaning as terms.
//!
//! This crate serves the tools of the workspace. It is not a stable interface.

pub mod arith;
mod artefact;
pub mod design;
pub mod ir;
pub mod mlir;
pub mod nest;
pub mod semantics;

pub use artefact::{Artefact, Body, Stage};
