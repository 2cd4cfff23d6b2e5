//! What the attributes of a design's module say.

use cgra_tv_core::error::Result;
use cgra_tv_core::fabric::{Architecture, Interface};

use super::Design;
use crate::Stage;
use crate::ir::Op;

/// Still without nodes, arrays and a plan.
pub(super) fn design(module: &Op, stage: Stage) -> Result<Design> {
    Ok(Design::new(stage, module.place()))
}

/// Still without ports and arrays.
pub(super) fn interface(_module: &Op, name: &str, architecture: &Architecture) -> Result<Interface> {
    Ok(Interface::new(name, architecture))
}
