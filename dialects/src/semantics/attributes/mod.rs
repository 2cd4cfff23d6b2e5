//! The closed world of attributes: each is modelled, known to have no meaning, or named in an *unknown*.

mod accesses;
mod caveats;
mod conduct;
mod modules;
mod outside;
mod overlaps;
mod parameters;
mod survey;
mod table;

use std::fmt;

use cgra_tv_ir::error::{Error, Result};

use super::Library;
use crate::ir::Op;
pub(crate) use accesses::written_globals;
pub use caveats::Caveats;
pub(crate) use modules::bears_on_functions;
pub use modules::has_narrow_pointers;
pub(super) use overlaps::limits_overlap;
use survey::Survey;
use table::Promise;
pub(super) use table::is_listed;

pub(crate) fn is_call(op: &Op) -> bool {
    ["func.call", "llvm.call"].contains(&op.name.as_str())
}

fn unmodelled(op: &Op, what: impl fmt::Display) -> Error {
    Error::unmodelled(op.place(), format!("{what} is not modelled"))
}

/// For a function that is taken by itself, as the oracle of a bridge or the datapath of a PE.
pub fn require_modelled(function: &Op) -> Result<()> {
    require_exact(function, function.scope.as_deref(), &Library::default())
}

/// The same in any module. Only a promise to end is let pass, since a run that does not end gives no value.
pub(super) fn require_exact(function: &Op, module: Option<&Op>, library: &Library) -> Result<()> {
    let survey = Survey::of(function, module, library)?;
    match survey.promises.iter().find(|(promise, _)| *promise != Promise::Termination) {
        Some((_, site)) => Err(unmodelled(site.op, format!("the promise {}", site.described()))),
        None => survey.unlisted.map_or(Ok(()), Err),
    }
}

/// For a source that is read as a circuit or as loop nests, where no argument has a range. What it promises of
/// addresses does not matter, since the fabric's arrays have none.
pub fn require_plain(function: &Op) -> Result<()> {
    let library = Library::default();
    let survey = Survey::of(function, function.scope.as_deref(), &library)?;
    let of_values = survey.promises.iter().filter(|(promise, _)| [Promise::FastMath, Promise::Other].contains(promise));
    let ranges = survey.modelled_promises.iter().filter(|site| site.name == "llvm.range");
    match of_values.map(|(_, site)| site).chain(ranges).next() {
        Some(site) => Err(unmodelled(site.op, format!("the promise {}", site.described()))),
        None => survey.unlisted.map_or(Ok(()), Err),
    }
}

/// Whether every run of `function` ends, or else breaks a promise to.
pub fn always_ends(function: &Op, library: &Library) -> bool {
    Survey::with_pointers(function, function.scope.as_deref(), library, true)
        .is_ok_and(|survey| !survey.may_run_for_ever(true))
}
