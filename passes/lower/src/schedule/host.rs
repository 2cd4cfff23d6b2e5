//! Puts the host's ports in [their order](crate::order).

use cgra_tv_ir::affine::{self, Expr, Int};
use cgra_tv_ir::array::Array;
use cgra_tv_ir::error::Result;
use cgra_tv_ir::program::plan::{BufferId, Plan, Producer};
use cgra_tv_solve::Prover;

use super::starts::{Wait, starts};
use crate::channel::Ports;
use crate::order::{HostPort, Precedence, precedences};

/// The exports and then the feeds, with every statement starting in cycle 0.
pub struct HostOrder {
    /// By port.
    statements: Vec<usize>,
    exports: usize,
    precedences: Vec<Precedence>,
}

impl HostOrder {
    pub fn new(plan: &Plan, arrays: &[Array], ports: &Ports, schedules: &[Expr], prover: &Prover) -> Result<Self> {
        let (mut host_ports, mut statements) = (Vec::new(), Vec::new());
        let mut add = |buffer: BufferId, array: usize, is_output, iterations, element: &[Expr]| {
            let statement = plan.buffers[buffer].statement.index();
            let (position, cycle) =
                (Expr::rank(&arrays[array].shape, element), &schedules[statement] + ports.written(buffer));
            host_ports.push(HostPort { array, is_output, iterations, position, cycle });
            statements.push(statement);
        };
        for export in &plan.exports {
            add(export.buffer, export.array, true, export.iterations.clone(), &export.element);
        }
        for (number, buffer) in plan.buffers.iter_enumerated() {
            if let Producer::Host { array } = buffer.producer {
                add(number, array, false, affine::spans(&plan.producer(number).extents), &buffer.element);
            }
        }
        Ok(Self { statements, exports: plan.exports.len(), precedences: precedences(&host_ports, prover)? })
    }

    fn wait(&self, &Precedence { earlier, later, gap }: &Precedence) -> Wait {
        Wait { earlier: self.statements[earlier], later: self.statements[later], gap, is_read: false }
    }

    /// Starts statements later than in `found` where their exports come too early, unless a recurrence forbids it.
    pub fn postponed(&self, mut found: Vec<Int>, mut waits: Vec<Wait>, earliest: &[Int]) -> Vec<Int> {
        let mut untried: Vec<Wait> = self.precedences.iter().map(|precedence| self.wait(precedence)).collect();
        while let Some(broken) = untried.iter().position(|wait| found[wait.later] < found[wait.earlier] + wait.gap) {
            waits.push(untried.remove(broken));
            match starts(&waits, earliest) {
                Ok(later) => found = later,
                Err(_) => _ = waits.pop(),
            }
        }
        found
    }

    /// For each export, how long its words must still be held back.
    pub fn delays(&self, starts: &[Int]) -> Vec<Int> {
        let mut delays = vec![0; self.statements.len()];
        for precedence in &self.precedences {
            let Wait { earlier, later, gap, .. } = self.wait(precedence);
            let needed = starts[earlier] + delays[precedence.earlier] + gap - starts[later];
            delays[precedence.later] = delays[precedence.later].max(needed);
        }
        delays.truncate(self.exports);
        delays
    }
}
