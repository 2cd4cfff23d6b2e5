//! Switches the PEs' input registers on, and balances the paths with as few further registers as it can find.
//!
//! Each port gets the cycle that suits it, so only paths that meet again need registers.

use cgra_tv_dialects::Stage;
use cgra_tv_dialects::design::{Design, Kind, Node, Port, Value};
use cgra_tv_fabric::pe::{Operand, Pe};
use cgra_tv_ir::circuit::MAX_CYCLE;
use cgra_tv_ir::error::{Error, Result};
use rustc_hash::FxHashMap;

use crate::graph::live_order;

const MAX_IMPROVEMENT_ROUNDS: usize = 64;

pub fn pipeline(design: &Design, pe: Pe) -> Result<Design> {
    let order = live_order(design)?;
    let ready = Schedule::new(design, &order).improved(&order);
    if ready.iter().any(|&cycle| cycle > MAX_CYCLE.into()) {
        return Err(Error::bad_input(
            &design.place,
            format!("the kernel is deeper than the limit of {MAX_CYCLE} cycles"),
        ));
    }
    let mut pipelined = Design::new(Stage::Pipelined, &design.place);
    // For each value, itself and then its ever later copies.
    let mut chains = FxHashMap::<Value, Vec<Value>>::default();
    let mut moved = FxHashMap::<usize, usize>::default();
    for &old in &order {
        let node = &design.nodes[old];
        let mut operands = Vec::new();
        for &operand in &node.operands {
            let delay = (ready[old] - latency(node) - ready[operand.node]) as usize;
            let chain = chains.entry(operand).or_insert_with(|| vec![Value { node: moved[&operand.node], ..operand }]);
            while chain.len() <= delay {
                chain.push(pipelined.add(
                    Kind::Register,
                    vec![chain[chain.len() - 1]],
                    operand.network,
                    &design.nodes[operand.node].origin,
                ));
            }
            operands.push(chain[delay]);
        }
        let timed = |port: &Port| Port { cycle: ready[old] as u32, ..port.clone() };
        let kind = match &node.kind {
            Kind::Input(port) => Kind::Input(timed(port)),
            Kind::Output(port) => Kind::Output(timed(port)),
            Kind::Lookup(words) => Kind::Rom(words.clone()),
            Kind::Pe { instruction, pins } => {
                let registered = pins.iter().filter(|&&pin| pe.operand(instruction, pin) == Operand::Port);
                let instruction = registered.fold(instruction.clone(), |instruction, &pin| {
                    pe.with_operand(&instruction, pin, Operand::Delayed)
                });
                Kind::Pe { instruction, pins: pins.clone() }
            }
            _ => unreachable!("nothing else is mapped"),
        };
        moved.insert(old, pipelined.add(kind, operands, node.network, &node.origin).node);
    }
    Ok(pipelined)
}

fn latency(node: &Node) -> i64 {
    (!node.operands.is_empty() && !matches!(node.kind, Kind::Output(_))).into()
}

struct Schedule<'a> {
    design: &'a Design,
    users: Vec<Vec<usize>>,
    /// The cycle in which each node has its result.
    ready: Vec<i64>,
}

impl<'a> Schedule<'a> {
    /// Everything as late as it can be.
    fn new(design: &'a Design, order: &[usize]) -> Self {
        let mut schedule =
            Self { design, users: vec![Vec::new(); design.nodes.len()], ready: vec![0; design.nodes.len()] };
        for &node in order.iter().rev() {
            schedule.ready[node] = schedule.uses(node).min().unwrap_or(0);
            design.nodes[node].operands.iter().for_each(|operand| schedule.users[operand.node].push(node));
        }
        schedule
    }

    /// The cycles in which the result of `node` is taken.
    fn uses(&self, node: usize) -> impl Iterator<Item = i64> {
        self.users[node].iter().map(|&user| self.ready[user] - latency(&self.design.nodes[user]))
    }

    /// The registers on the result of `node` and on what it reads, or `None` if something comes too late.
    fn registers_around(&self, node: usize) -> Option<i64> {
        let chain = |node: usize| {
            self.uses(node).try_fold(0, |longest, cycle| {
                (cycle >= self.ready[node]).then(|| longest.max(cycle - self.ready[node]))
            })
        };
        itertools::Itertools::unique(self.design.nodes[node].operands.iter().map(|operand| operand.node))
            .chain([node])
            .map(chain)
            .sum()
    }

    /// Moves nodes earlier while that costs nothing, since the next may then gain. Cycles start at 0.
    fn improved(mut self, order: &[usize]) -> Vec<i64> {
        for _ in 0..MAX_IMPROVEMENT_ROUNDS {
            let before = self.ready.clone();
            for &node in order.iter().filter(|&&node| !self.design.nodes[node].operands.is_empty()) {
                let mut cost = self.registers_around(node);
                loop {
                    self.ready[node] -= 1;
                    match self.registers_around(node) {
                        Some(earlier) if Some(earlier) <= cost => cost = Some(earlier),
                        _ => break self.ready[node] += 1,
                    }
                }
            }
            if self.ready == before {
                break;
            }
        }
        let is_idle = |node: usize| self.users[node].is_empty() && self.design.nodes[node].operands.is_empty();
        let first = order.iter().filter(|&&node| !is_idle(node)).map(|&node| self.ready[node]).min().unwrap_or(0);
        (0..self.ready.len()).map(|node| if is_idle(node) { 0 } else { self.ready[node] - first }).collect()
    }
}
