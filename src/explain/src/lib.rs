//! Explains failures and writes reports. Nothing here is trusted, and nothing here can make a verdict better.

pub mod application;
pub mod bridge;
pub mod btor2;
pub mod condition;
mod facts;
pub mod function;
pub mod graph;
pub mod lockstep;
pub mod mapping;
pub mod replay;
pub mod report;
pub mod rtl;
pub mod streams;
pub mod tokens;
mod vcd;
