//! BTOR2, read and written. Arrays of arrays and equality of arrays are refused.

mod lines;
mod operators;
mod read;
mod write;

pub use lines::{Id, Writer};
pub use operators::{any_bit, concat};
