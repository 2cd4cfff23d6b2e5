//! cgra-tv's MLIR dialects: their IRDL definitions, typed views of their ops, and each op's meaning as terms.
//!
//! This crate serves the tools of the workspace. It is not a stable interface.

pub mod arith;
pub mod design;
mod elements;
pub mod exports;
mod identity;
pub mod ir;
pub mod mlir;
mod patchwork;
pub mod refinement;
pub mod semantics;
pub mod source;
mod stage;
pub mod symbols;
mod types;

pub use exports::Loss;
pub use patchwork::Patchwork;
pub use stage::Stage;
