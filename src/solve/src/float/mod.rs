//! Proofs about the bits of bfloat16 arithmetic.

mod exhaustive;
#[cfg(test)]
mod lemmas;
mod unit;

pub use unit::{Unit, UnitOutcome};
