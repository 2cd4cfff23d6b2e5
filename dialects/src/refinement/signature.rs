//! Two functions can be compared only if it is known how the callers of one would call the other.

use cgra_tv_ir::error::Result;

use crate::ir::Op;
use crate::semantics::Convention;

/// Passes change calling conventions on purpose, so a change that is not known is no miscompilation.
pub fn require_same([earlier, later]: [&Op; 2]) -> Result<()> {
    Convention::between(earlier, later).map(drop)
}
