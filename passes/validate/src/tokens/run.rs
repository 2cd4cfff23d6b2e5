//! Executes a graph, with no source.

use cgra_tv_check::evidence::Order;
use cgra_tv_check::mapping::Host;
use cgra_tv_check::tokens::{log, rest};
use cgra_tv_explain::tokens::{left_behind, waits};
use cgra_tv_ir::error::{Error, Result};
use cgra_tv_ir::program::automaton::interpreter::{Log, Word};
use cgra_tv_ir::tokens::TokenNetwork;
use cgra_tv_ir::tokens::run::{Call, End, Simulator, Stalls};
use itertools::Itertools;

use crate::mapping::run::Pace;

/// For each cycle that a run may take. It bounds the tokens that pile up in a graph that never ends.
const FIRINGS: usize = 16;

/// With a warning. The steps of the log are cycles.
pub fn run(
    network: &TokenNetwork,
    host: &Host,
    memory: &dyn Fn(u64) -> Word,
    pace: &Pace,
) -> Result<(Log, Option<String>)> {
    if host.parameters.len() != network.parameters.len() {
        let names = network.parameters.iter().map(|own| &own.name).join(", ");
        return Err(Error::usage(format!("--in must give {} arguments: {names}", network.parameters.len())));
    }
    let stalls = match &pace.slow {
        None => pace.stalls.map_or(Stalls::None, Stalls::Random),
        Some(name) => {
            let missing = || {
                Error::usage(format!(
                    "--slow names no operator, such as {}",
                    network.operators.iter().map(|own| &own.name).take(3).join(", ")
                ))
            };
            Stalls::Slow(network.operators.position(|own| own.name == *name).ok_or_else(missing)?)
        }
    };
    let arguments = &host.parameters.iter().filter_map(|own| host.t.as_number(own.word)).collect_vec();
    let (depths, max_firings) = (&network.depths(), pace.max_cycles.saturating_mul(FIRINGS));
    let (call, mut simulator) =
        (&Call { arguments, memory, depths, stalls, max_firings, keeps_firings: false }, Simulator::new(network));
    let mut trace = simulator.run(simulator.reset.clone(), call);
    for _ in 0..pace.earlier_calls {
        trace = if trace.end == End::Quiet { simulator.run(trace.state, call) } else { trace };
    }
    let at = |operator, problem: String| {
        let own: &cgra_tv_ir::tokens::Operator = &network.operators[operator];
        Error::bad_input(&own.place, format!("in cycle {}: {problem}", trace.cycles.saturating_sub(1)))
    };
    match trace.end {
        End::Undefined(own) => Err(at(own, format!("the behaviour of {} is undefined", network.operators[own].name))),
        _ if trace.end == End::Unfinished || trace.cycles > pace.max_cycles => Err(pace.exceeded(&network.place)),
        _ if !trace.state.has_tokens(&network.outputs) => {
            let mut order = Order::default();
            let first = waits(&mut simulator, &trace.state, depths, &mut order);
            let problem = format!("it deadlocks, and these wait: {}", order.waits.iter().join("; "));
            Err(first.map_or(Error::bad_input(&network.place, "it deadlocks"), |own| at(own, problem)))
        }
        _ => {
            let left = left_behind(network, &trace.state, &rest(network, depths));
            let left = (!left.is_empty()).then(|| format!("it leaves behind {}", left.join(", ")));
            let late = trace
                .late_store()
                .map(|own| format!("{} stores after the call has ended", network.operators[own.operator].name));
            Ok((Log { steps: trace.cycles, ..log(network, &trace) }, late.or(left)))
        }
    }
}
