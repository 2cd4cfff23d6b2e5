//! Which ports of two kernels belong together, and when they carry their samples.

use cgra_tv_ir::circuit::{Circuit, Port, Timing};
use cgra_tv_ir::error::{Error, Result};
use itertools::Itertools;

use super::FEEDBACK_BOUND;

#[derive(Clone, Debug, Default)]
pub struct Witness {
    /// For each input of the later kernel, the position of its counterpart.
    pub inputs: Vec<usize>,
    /// For each output of the earlier kernel, the position of its counterpart.
    pub outputs: Vec<usize>,
    /// For the earlier kernel and for the later, if it does not state its timing: the latency of each input.
    /// They become part of what is proved.
    pub latencies: [Option<Vec<u32>>; 2],
}

/// Ports are paired by name if both kernels name them, or if one does and the other has the same names. Else by position.
pub fn are_paired_by_name(before: &Circuit, after: &Circuit) -> bool {
    match (before.has_named_ports, after.has_named_ports) {
        (true, true) => true,
        (false, false) => false,
        _ => have_same_names(before, after),
    }
}

pub(super) fn have_same_names(before: &Circuit, after: &Circuit) -> bool {
    let agree = |old: &[Port], new: &[Port]| names(old).sorted().eq(names(new).sorted());
    agree(&before.inputs, &after.inputs) && agree(&before.outputs, &after.outputs)
}

fn names(ports: &[Port]) -> impl Iterator<Item = &str> {
    ports.iter().map(|port| port.name.as_str())
}

impl Witness {
    /// For two kernels that state their timing, and both have the ports of `circuit` in its order.
    pub fn in_order(circuit: &Circuit) -> Self {
        let [inputs, outputs] = [&circuit.inputs, &circuit.outputs].map(|ports| (0..ports.len()).collect());
        Self { inputs, outputs, latencies: [None, None] }
    }

    pub(super) fn verify(&self, before: &Circuit, after: &Circuit) -> Result<()> {
        let by_name = are_paired_by_name(before, after);
        let pairs_inputs = is_pairing(&self.inputs, &after.inputs, &before.inputs, by_name);
        let pairs_outputs = is_pairing(&self.outputs, &before.outputs, &after.outputs, by_name);
        let rules = [
            (names(&after.inputs).all_unique() && names(&after.outputs).all_unique(), "tell the ports apart"),
            // A kernel with named ports may leave out an input that it does not use.
            (pairs_inputs && (by_name || before.inputs.len() == after.inputs.len()), "pair the inputs"),
            (pairs_outputs && self.outputs.iter().unique().count() == after.outputs.len(), "pair the outputs"),
            (is_timing(self.latencies[0].as_deref(), before), "time the earlier design"),
            (is_timing(self.latencies[1].as_deref(), after), "time the later design"),
        ];
        match rules.into_iter().find(|(holds, _)| !holds) {
            Some((_, task)) => Err(Error::unmodelled(&after.place, format!("the witness does not {task}"))),
            None => Ok(()),
        }
    }
}

/// Whether `counterparts` gives each of `ports` the one among `others` that has its width, and its name or its position.
fn is_pairing(counterparts: &[usize], ports: &[Port], others: &[Port], by_name: bool) -> bool {
    let is_counterpart = |(position, port): (usize, &Port)| {
        others.get(counterparts[position]).is_some_and(|other| {
            let corresponds = if by_name { other.name == port.name } else { counterparts[position] == position };
            corresponds && other.port_type.width() == port.port_type.width()
        })
    };
    counterparts.len() == ports.len() && ports.iter().enumerate().all(is_counterpart)
}

fn is_timing(latencies: Option<&[u32]>, circuit: &Circuit) -> bool {
    let Some(latencies) = latencies else { return circuit.timing == Timing::Stated };
    let is_allowed = match circuit.timing {
        Timing::Stated => false,
        Timing::Unstated => true,
        Timing::Aligned => latencies.iter().all_equal(),
    };
    // A latency longer than every path would only keep the first cycles from being checked.
    let longest = circuit.depth().unwrap_or(FEEDBACK_BOUND);
    is_allowed && latencies.len() == circuit.inputs.len() && latencies.iter().all(|&latency| latency <= longest)
}
