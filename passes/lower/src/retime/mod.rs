//! Switches track registers on to shorten the clock period. Each node gets a lag, in cycles, such that every
//! branch stays balanced; ports and controllers move by theirs, and delay lines take up what is left.

mod lags;
mod timing;

use cgra_tv_dialects::Stage;
use cgra_tv_dialects::design::{Design, Kind};
use cgra_tv_fabric::{Architecture, Storage};
use cgra_tv_ir::affine::{self, Int};
use cgra_tv_ir::circuit::MAX_CYCLE;
use cgra_tv_ir::error::Result;
use cgra_tv_solve::Prover;
use itertools::Itertools;

use crate::order::{HostPort, precedences};
use lags::{Bound, solve};

pub use timing::{clock_period, critical_path};

/// Each node has two lags: that of its result, and that at which it takes its operands.
fn result(node: usize) -> usize {
    2 * node
}

fn intake(node: usize) -> usize {
    2 * node + 1
}

pub fn retime(design: &Design, architecture: &Architecture, prover: &Prover) -> Result<Design> {
    let (delays, present) = (architecture.delays(), clock_period(design, architecture));
    let paths = [0, delays.memory, delays.pe]
        .into_iter()
        .cartesian_product(0..=u64::from(architecture.columns()) + u64::from(architecture.height()));
    let budgets = paths.map(|(core, tracks)| u64::from(core) + tracks * u64::from(delays.track));
    let budgets = budgets.filter(|budget| budget + u64::from(delays.register) < present).sorted().dedup().collect_vec();
    let balance = [balance(design, architecture), host_order(design, prover)?].concat();
    let attempt = |&budget: &u64| {
        let lags = solve(&[&balance[..], &cuts(design, architecture, budget)?].concat(), 2 * design.nodes.len())?;
        shifted(design, &lags, architecture).filter(|retimed| clock_period(retimed, architecture) < present)
    };
    let best = budgets.get(budgets.partition_point(|budget| attempt(budget).is_none())).and_then(attempt);
    Ok(Design { stage: Stage::Retimed, ..best.unwrap_or_else(|| design.clone()) })
}

/// The host's ports keep [their order](crate::order).
fn host_order(design: &Design, prover: &Prover) -> Result<Vec<Bound>> {
    let (mut nodes, mut ports) = (Vec::new(), Vec::new());
    for (position, node) in design.nodes.iter().enumerate() {
        let (Kind::Input(port) | Kind::Output(port)) = &node.kind else { continue };
        let Some(transfer) = &port.transfer else { continue };
        nodes.push(position);
        ports.push(HostPort {
            array: transfer.array,
            is_output: matches!(node.kind, Kind::Output(_)),
            iterations: affine::spans(&transfer.sequence.extents),
            position: transfer.sequence.value.expr(),
            cycle: transfer.sequence.cycle.expr() + Int::from(port.cycle),
        });
    }
    // No port moves by more than this, so a wider gap binds nothing.
    let reach = Int::from(MAX_CYCLE) + 1;
    let bounds = precedences(&ports, prover)?.into_iter().map(|precedence| Bound {
        later: result(nodes[precedence.later]),
        earlier: result(nodes[precedence.earlier]),
        by: precedence.gap.clamp(-reach, reach) as i32,
    });
    Ok(bounds.collect())
}

/// By how much the reads of a memory follow its writes, if that is all that they differ in.
fn line_length(Storage { write, read, .. }: &Storage) -> Option<Int> {
    let [write, read] = [write, read].map(|controller| controller.closed_form().normalised());
    let length = read.cycle.first - write.cycle.first;
    (write.cycle.strides == [1] && write.value.strides == [1] && write.delayed(length) == read).then_some(length)
}

/// A track has no register or one, and nothing else but a delay line changes its latency.
fn balance(design: &Design, architecture: &Architecture) -> Vec<Bound> {
    let mut bounds = Vec::new();
    let mut within = |later, earlier, low: i32, high: i32| {
        bounds.extend([Bound { later, earlier, by: low }, Bound { later: earlier, earlier: later, by: -high }])
    };
    for (position, node) in design.nodes.iter().enumerate() {
        node.operands.iter().for_each(|operand| within(intake(position), result(operand.node), 0, 0));
        let (low, high) = match &node.kind {
            Kind::Track { registered, .. } => (-i32::from(*registered), i32::from(!registered)),
            Kind::Storage(storage) => match (line_length(storage), architecture.words(storage.bank)) {
                (Some(length @ 1..), words) if length <= words => ((1 - length) as i32, (words - length) as i32),
                _ => (0, 0),
            },
            _ => (0, 0),
        };
        within(result(position), intake(position), low, high);
    }
    bounds
}

/// Every stretch of a net that takes longer than `budget` has a register. `None` if one node alone does.
fn cuts(design: &Design, architecture: &Architecture, budget: u64) -> Option<Vec<Bound>> {
    let mut bounds = Vec::new();
    for end in 0..design.nodes.len() {
        let (mut start, mut taken, mut registers) = (end, 0, 0);
        for _ in 0..design.nodes.len() {
            taken += u64::from(timing::delay(&design.nodes[start], architecture));
            if taken > budget {
                bounds.push(Bound {
                    later: result(Some(end).filter(|&end| end != start)?),
                    earlier: result(start),
                    by: 1 - registers,
                });
                break;
            }
            let Kind::Track { registered, .. } = design.nodes[start].kind else { break };
            (start, registers) = (design.nodes[start].operands[0].node, registers + i32::from(registered));
        }
    }
    Some(bounds)
}

/// `None` if a port or a controller would move past the last cycle.
fn shifted(design: &Design, lags: &[i32], architecture: &Architecture) -> Option<Design> {
    let mut design = design.clone();
    for (position, node) in design.nodes.iter_mut().enumerate() {
        let (shown, taken) = (lags[result(position)], lags[intake(position)]);
        let moved = match &mut node.kind {
            Kind::Track { registered, .. } => {
                *registered ^= shown != taken;
                continue;
            }
            Kind::Input(port) | Kind::Output(port) => {
                port.cycle = Some(port.cycle + shown as u32).filter(|&cycle| cycle <= MAX_CYCLE)?;
                continue;
            }
            Kind::Storage(storage) => vec![(&mut storage.write, taken), (&mut storage.read, shown)],
            Kind::Generator(controller) => vec![(&mut **controller, shown)],
            _ => continue,
        };
        for (controller, lag) in moved {
            controller.cycle.first += Int::from(lag);
            controller.fault(architecture).is_none().then_some(())?;
        }
    }
    Some(design)
}
