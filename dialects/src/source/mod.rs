//! The sources that the fabric can run, as models: a bare kernel as a circuit, and an application as an affine program.
//!
//! Both come from running the function in [`crate::semantics`]. The readers here give no op a meaning. They record what
//! the semantics does, and refuse the ops and types that their model has no place for.

mod accesses;
mod application;
mod cases;
mod indices;
mod kernel;
mod loops;
mod memory;
mod scans;

use cgra_tv_ir::circuit::PortType;
use cgra_tv_ir::error::{Error, Place, Result};
use cgra_tv_ir::program::{Finish, Interface};
use cgra_tv_ir::term::Terms;

use crate::arith::unsupported;
use crate::ir::{Block, Op, Origin, Value};
use crate::semantics::{self, Choosing, Execution, Library, Machine, Reading};

pub use application::application;
pub use kernel::kernel;

/// What a source may compute with, besides the ops of `arith`.
const OTHER_ARITHMETIC: [&str; 5] = ["math.absi", "math.absf", "math.exp", "math.sqrt", "ub.poison"];

/// Whether `function` works on whole arrays, and is no kernel of one sample in each cycle.
pub fn is_application(function: &Op) -> bool {
    let mut arguments = function.blocks.iter().flat_map(|block| &block.arguments);
    arguments.any(|(value, _)| value.value_type.is_memref())
        || function.children().any(|op| ["affine.", "memref.", "scf."].iter().any(|own| op.name.starts_with(own)))
}

/// The body of a function that has one block.
pub fn body(function: &Op) -> Result<&Block> {
    match &function.blocks[..] {
        [only] if function.name == "func.func" => Ok(only),
        [first, ..] if function.name == "func.func" => Err(unsupported(first.ops.last().unwrap_or(function))),
        _ => Err(unsupported(function)),
    }
}

/// The type of a value that a kernel can compute.
pub fn scalar_type(value: &Value, place: &Place) -> Result<PortType> {
    let refusal = || Error::unmodelled(place, format!("the type {} is not supported", value.value_type));
    value.value_type.scalar().ok_or_else(refusal)
}

/// Refuses an op that does more than compute scalars from scalars.
fn require_arithmetic(op: &Op) -> Result<()> {
    if !op.name.starts_with("arith.") && !OTHER_ARITHMETIC.contains(&op.name.as_str()) {
        return Err(unsupported(op));
    }
    op.results.iter().try_for_each(|result| scalar_type(result, op.place()).map(drop))
}

/// Where an argument of `function` is declared.
fn place_of<'a>(argument: &'a Origin, function: &'a Op) -> &'a Place {
    if argument.place.is_known() { &argument.place } else { function.place() }
}

/// Runs a source with the fabric's floats. What it promises of its values has no place in the models, and is refused.
fn run(t: &Terms, machine: &mut dyn Machine, function: &Op, interface: &Interface) -> Result<Finish> {
    let (library, reading) = (&Library::default(), &Reading::default());
    let finish = Execution { function, pair: [function; 2], library, choosing: Choosing::Fabric, reading }
        .run(t, machine, interface)?;
    semantics::require_plain(function)?;
    Ok(finish)
}
