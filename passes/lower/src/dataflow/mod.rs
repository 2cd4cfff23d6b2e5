//! Sources to dataflow: every value becomes words or a bit.

mod conversions;
mod coreir;
mod floats;
mod function;
mod narrow;
mod numbers;
mod quotients;
mod ranges;
mod wide;

pub use coreir::from_coreir;
pub use function::{from_function, lower as lower_op};
pub use narrow::Narrow;
pub use wide::{INDEX_BITS, Lowered};
