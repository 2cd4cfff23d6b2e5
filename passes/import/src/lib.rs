//! The readers of foreign formats, a folder for each. A reader makes a model, and names whatever it does not understand.
//!
//! This crate is trusted.

pub mod aha;
pub mod array;
mod artefact;
pub mod bridge;
pub mod btor2;
pub mod configuration;
pub mod coreir;
pub mod halide;
pub mod handshake;
pub mod isla;
pub mod neura;
pub mod openedge;
pub mod pe;
pub mod riptide;
pub mod verilog;

pub use artefact::{Artefact, Body, CircuitReader};
