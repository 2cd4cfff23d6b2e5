//! The witness for two kernels: which ports belong together, their latencies, and the choices of unspecified values.

mod choices;

use cgra_tv_check::streams::{Witness, are_paired_by_name};
use cgra_tv_ir::circuit::{Circuit, Port};
use cgra_tv_ir::error::{Error, Result};
use itertools::Itertools;

use crate::latency::{self, Guess};

pub use choices::ChoiceSearch;

pub struct Inferred {
    pub witness: Witness,
    /// What to tell the user if the later kernel is refuted under these latencies.
    pub timing_hint: Option<String>,
}

/// A port without a counterpart breaks a rule.
pub fn infer(before: &Circuit, after: &Circuit) -> Result<Inferred> {
    for ports in [&after.inputs, &after.outputs] {
        if let Some(port) = ports.iter().duplicates_by(|port| &port.name).next() {
            return Err(Error::broken_rule(&port.place, format!("two ports are called {}", port.name)));
        }
    }
    let by_name = are_paired_by_name(before, after);
    let inputs = counterparts("input", &after.inputs, &before.inputs, "before", by_name)?;
    let outputs = counterparts("output", &before.outputs, &after.outputs, "afterwards", by_name)?;
    counterparts("output", &after.outputs, &before.outputs, "before", by_name)?;
    if !by_name {
        counterparts("input", &before.inputs, &after.inputs, "afterwards", by_name)?;
    }
    let Guess { latencies, hint } = latency::of_pair(before, after, &inputs);
    Ok(Inferred { witness: Witness { inputs, outputs, latencies }, timing_hint: hint })
}

/// The position among `others` for each of `ports`. `side` says where the others are.
fn counterparts(kind: &str, ports: &[Port], others: &[Port], side: &str, by_name: bool) -> Result<Vec<usize>> {
    let counterpart = |(position, port): (usize, &Port)| {
        let found = match by_name {
            true => others.iter().find_position(|other| other.name == port.name),
            false => others.get(position).map(|other| (position, other)),
        };
        let problem = match found {
            Some((position, other)) if other.port_type.width() == port.port_type.width() => return Ok(position),
            Some((_, other)) => format!("is {}, but {} {side}", port.port_type, other.port_type),
            None => format!("has no counterpart {side}"),
        };
        Err(Error::broken_rule(&port.place, format!("the {kind} {} {problem}", port.name)))
    };
    ports.iter().enumerate().map(counterpart).collect()
}
