//! The checkers of whole applications. Loop indices stay symbolic, so nothing here grows with a frame.

pub mod cone;
mod failure;

pub use failure::{Failure, OpenStep, Step};
