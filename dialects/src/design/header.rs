//! What the attributes of a design's module say.

use cgra_tv_fabric::{Architecture, Interface};
use cgra_tv_ir::error::Result;

use super::Design;
use crate::Stage;
use crate::ir::Op;

pub(super) const IGNORES_UPPER_BITS: &str = "cgra.ignores_upper_bits";

/// Still without nodes, arrays and a plan.
pub(super) fn design(module: &Op, stage: Stage) -> Result<Design> {
    Ok(Design { ignores_upper_bits: ignores_upper_bits(module)?, ..Design::new(stage, module.place()) })
}

/// Still without ports and arrays.
pub(super) fn interface(module: &Op, name: &str, architecture: &Architecture) -> Result<Interface> {
    Ok(Interface { ignores_upper_bits: ignores_upper_bits(module)?, ..Interface::new(name, architecture) })
}

fn ignores_upper_bits(module: &Op) -> Result<bool> {
    Ok(module.attribute(IGNORES_UPPER_BITS).is_some() && module.integer(IGNORES_UPPER_BITS, 0..=1)? == 1)
}
