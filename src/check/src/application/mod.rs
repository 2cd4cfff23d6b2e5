//! The checkers of whole applications. Loop indices stay symbolic, so nothing here grows with a frame.

mod failure;

pub use failure::{Failure, OpenStep, Step};
