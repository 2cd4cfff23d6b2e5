//! The float units are black boxes in the proofs. Their bodies are only tested, against real arithmetic.

use cgra_tv_core::error::Result;
use cgra_tv_core::fabric::rtl::FLOAT_UNITS;
use cgra_tv_core::prover::Simulation;
use cgra_tv_core::system::yosys::Verilog;
use cgra_tv_core::term::BlackBox;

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
