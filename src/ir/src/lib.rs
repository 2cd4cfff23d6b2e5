//! What every other crate speaks in: terms, floats, affine expressions, errors, and the models of programs and hardware.
//!
//! Nothing here decides anything. This crate is trusted.

pub mod affine;
pub mod array;
pub mod assume;
pub mod circuit;
pub mod error;
pub mod float;
pub mod netlist;
pub mod program;
pub mod sexp;
pub mod system;
pub mod term;
pub mod text;
pub mod tile;
pub mod tokens;
