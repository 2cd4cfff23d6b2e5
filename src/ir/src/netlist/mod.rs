//! Statically scheduled hardware.

mod function;
mod kernels;
mod sequence;

use serde::{Deserialize, Serialize};

pub use function::{Function, table_index};
pub use kernels::{KernelPort, Kernels};
pub use sequence::{Firings, Linear, MAX_ITERATIONS, MAX_LEVELS, Sequence, is_nest};

/// The elements of an array that pass a port, and when. A value of the sequence is a position in row-major order.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Transfer {
    pub array: usize,
    pub sequence: Sequence,
}
