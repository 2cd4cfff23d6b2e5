//! A function as the source of a mapping, which has no MLIR on its later side.

use std::time::Instant;

use cgra_tv_check::mapping::Source;
use cgra_tv_ir::error::{Error, Result};
use cgra_tv_ir::program::Caller;
use cgra_tv_ir::term::Terms;

use crate::ir::Op;
use crate::semantics::attributes::always_ends;
use crate::semantics::{Caveats, Choosing, Execution, Library, OpenPoint, Reading, first_opaque, shared_interface};
use crate::semantics::{effects, fast_math_flags};

/// With the usual one of each choice that the function has, which is enough for a proof. The caveats say what that leaves of a
/// verdict.
pub fn source<'a>(
    t: &Terms,
    function: &Op,
    library: &Library,
    caller: Caller,
    deadline: Instant,
) -> Result<(Source<'a>, Caveats)> {
    let prepared = super::prepared([function; 2], library)?;
    let function = prepared.as_ref().map_or(function, |[own, _]| own);
    let chooses = |op: &&Op| {
        fast_math_flags(op).any(|flag| flag != "none")
            || ["freeze", "bitcast", "copysign"].iter().any(|ending| op.name.ends_with(ending))
    };
    let caveats = Caveats::of_source(function, library, caller, function.all_ops().find(chooses))?;
    let mut interface = shared_interface(t, [function; 2], caller, &|_| None)?;
    effects::add_outside(t, &mut interface, [function; 2], library);
    if interface.has_effects() {
        let effect = || Error::unmodelled(function.place(), "a mapping cannot print, assert or call unknown code");
        return Err(first_opaque(function, library).map_or_else(effect, crate::arith::unsupported));
    }
    let reading = &Reading::default();
    let execution = Execution { function, pair: [function; 2], library, choosing: Choosing::Usual, reading };
    let mut automaton = execution.automaton(t, &interface, deadline)?;
    // These points matter only on a later side.
    let is_settled = |point| {
        [OpenPoint::Speculation, OpenPoint::AffineOverflow, OpenPoint::TypeTag, OpenPoint::SharedWord].contains(&point)
    };
    if let Some(open) = reading.occurrences().iter().find(|own| !is_settled(own.point)) {
        return Err(Error::unmodelled(
            &open.place,
            "this op has more than one meaning, which a mapping cannot choose among",
        ));
    }
    if automaton.may_hang() && always_ends(function, library) {
        automaton.points.iter_mut().for_each(|point| point.ends = true);
    }
    Ok((Source::Function((interface, automaton).into()), caveats))
}
