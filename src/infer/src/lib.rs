//! Finds the witnesses that the checkers take. Nothing here is trusted: a wrong witness costs a proof, and never gives one.

pub mod application;
pub mod bridge;
pub mod correspondence;
pub mod dataflow;
pub mod dependence;
pub mod latency;
pub mod lockstep;
pub mod mapping;
pub mod probe;
pub mod refinement;
pub mod simulation;
pub mod streams;
pub mod tokens;
