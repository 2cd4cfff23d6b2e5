//! The checkers. Each turns two models and a witness into named [`Obligation`]s, and has the prover discharge them.
//!
//! A witness comes from an untrusted search, so a wrong one costs a proof and never gives one. Only this crate can
//! construct [`Proved`], and only from a [`Proof`] in which every obligation is discharged. This crate is trusted.

pub mod application;
pub mod bridge;
pub mod bugs;
pub mod chain;
pub mod configuration;
pub mod correspondence;
mod cross;
pub mod dataflow;
pub mod definedness;
pub mod dependence;
pub mod elements;
pub mod evidence;
pub mod graph;
pub mod lockstep;
pub mod mapping;
pub mod marked;
mod obligation;
pub mod problem;
mod proof;
pub mod refinement;
pub mod simulation;
pub mod streams;
pub mod tokens;
mod verdict;
pub mod waiver;

pub use cross::{BackendResult, cross_check};
pub use obligation::{Formula, Obligation};
pub use proof::{Proof, Proved};
pub use verdict::{Cause, Refutation, Remarks, Status, Undecided, Verdict};
