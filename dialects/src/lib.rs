//! cgra-tv's MLIR dialects: their IRDL definitions, typed views of their ops, and each op's meaning as terms.
//!
//! This crate serves the tools of the workspace. It is not a stable interface.

pub mod arith;
mod artefact;
pub mod design;
mod elements;
mod exports;
mod identity;
pub mod ir;
pub mod mlir;
pub mod nest;
mod patchwork;
pub mod semantics;
mod symbols;

pub use artefact::{Artefact, Body, Stage};
pub use exports::Loss;
pub use patchwork::Patchwork;
