//! The float units are black boxes in the other proofs. Here a unit's body is proved to be what its box stands for.

use cgra_tv_ir::error::{Error, Place, Result};
use cgra_tv_ir::system::TransitionSystem;
use cgra_tv_ir::term::{BlackBox, Term};
use cgra_tv_solve::Prover;
use cgra_tv_solve::float::{Finding, Unit};

/// `system` is the module of `unit`, flattened. A wrong result breaks a rule, and what is not decided is unmodelled.
pub fn prove(system: &TransitionSystem, unit: BlackBox, prover: &Prover) -> Result<()> {
    let (name, place) = (unit.name(), &Place::default());
    let undecided =
        |reason: &str| Err(Error::unmodelled(place, format!("the float unit {name} is not proved: {reason}")));
    let word = |port: Option<&Term>| port.copied().filter(|&term| system.terms.width(term) == 16);
    let (Some(a), Some(b), Some(result)) =
        (word(system.inputs.get("a")), word(system.inputs.get("b")), word(system.outputs.get("y")))
    else {
        return undecided("it lacks the 16-bit inputs a and b, or the output y");
    };
    let read = system.terms.variables([result]);
    if let Some(state) = system.states.iter().find(|state| read.contains(&state.variable)) {
        return undecided(&format!("its result depends on the state {}", state.name));
    }
    let is_other_port = |(port, variable): &(&String, &Term)| {
        !port.starts_with('$') && ![a, b].contains(variable) && read.contains(variable)
    };
    if let Some((port, _)) = system.inputs.iter().find(is_other_port) {
        return undecided(&format!("its result depends on the input {port}"));
    }
    match (Unit { terms: &system.terms, operands: [a, b], result }).prove(unit, prover) {
        Finding::Right => Ok(()),
        Finding::Undecided(reason) => undecided(&reason),
        Finding::Wrong { operands: [a, b], given, wanted } => Err(Error::broken_rule(
            place,
            format!("the float unit {name} gives {given:#06x} for {a:#06x} and {b:#06x}, in place of {wanted:#06x}"),
        )),
    }
}
