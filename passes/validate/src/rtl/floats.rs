//! The float units are black boxes in the other proofs. Here a unit's body is proved to be what its box stands for.

use cgra_tv_core::error::{Error, Place, Result};
use cgra_tv_core::fabric::rtl::FLOAT_UNITS;
use cgra_tv_core::float::{Finding, Unit};
use cgra_tv_core::prover::{Prover, Simulation};
use cgra_tv_core::system::System;
use cgra_tv_core::system::yosys::Verilog;
use cgra_tv_core::term::{BlackBox, Term};

/// `system` is the module of `unit`, flattened. A wrong result breaks a rule, and what is not decided is unmodelled.
pub fn prove(system: &System, unit: BlackBox, prover: &Prover) -> Result<()> {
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

const SAMPLES: usize = 1 << 14;

/// A unit without a body, or one that the Verilog does not use, has none.
pub fn faults(verilog: &Verilog) -> Result<Vec<(BlackBox, String)>> {
    let mut faults = Vec::new();
    for unit in FLOAT_UNITS.into_iter().filter(|unit| verilog.has_body(unit.name())) {
        faults.extend(fault(verilog, unit)?.map(|fault| (unit, format!("the float unit {} {fault}", unit.name()))));
    }
    Ok(faults)
}

fn fault(verilog: &Verilog, unit: BlackBox) -> Result<Option<String>> {
    let (system, clock) = verilog.system(unit.name(), &[])?;
    let word = |port: Option<&_>| port.copied().filter(|&term| system.terms.width(term) == 16);
    let (Some(a), Some(b), Some(y), None) =
        (word(system.inputs.get("a")), word(system.inputs.get("b")), word(system.outputs.get("y")), clock)
    else {
        return Ok(Some("is no function of the words a and b".into()));
    };
    let wanted = system.terms.apply(unit, &[a, b]);
    let mut simulation = Simulation::new(&system.terms, &[y, wanted], SAMPLES);
    let [a, b, y, wanted] = [a, b, y, wanted].map(|term| simulation.words(term).to_vec());
    let lane = (0..SAMPLES).find(|&lane| y[lane] != wanted[lane]);
    Ok(lane.map(|lane| {
        format!("gives {:#06x} for {:#06x} and {:#06x}, in place of {:#06x}", y[lane], a[lane], b[lane], wanted[lane])
    }))
}
