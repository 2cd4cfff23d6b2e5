//! Sources to dataflow: every value becomes a word or a bit.

mod coreir;
mod floats;
mod function;
mod narrow;
mod wide;

pub use coreir::from_coreir;
pub use function::{Lowered, from_function, lower as lower_op};
pub use narrow::Narrow;
pub use wide::{INDEX_BITS, Wide};
