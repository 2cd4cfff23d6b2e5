//! A feed-forward machine with its time taken out.

use cgra_tv_ir::affine::Int;
use cgra_tv_ir::error::{Error, Result};
use cgra_tv_ir::term::{Term, Terms, recurse};
use rustc_hash::FxHashMap;

use super::{KernelPort, Kernels, Machine, Role};

/// A cell's value for sample 0: in which cycle, unless it is constant, and from when no register is left unloaded.
#[derive(Clone, Copy)]
struct Sampled {
    value: Term,
    cycle: Option<Int>,
    settled: Int,
}

impl Machine {
    /// Requires that every path from an input to an output takes as long as their cycles differ.
    pub fn kernels(&self) -> Result<Kernels> {
        let (mut kernels, mut known) = (Kernels::default(), FxHashMap::default());
        for (position, cell) in self.cells.iter().enumerate() {
            let (Role::Input(port) | Role::Output(port)) = &cell.role else { continue };
            let (sampled, cycle) = (self.sampled(position, &kernels.terms, &mut known)?, port.cycle.into());
            if sampled.cycle.is_some_and(|own| own != cycle) || sampled.settled > cycle {
                return Err(cell.broken(&format!("is not ready in its cycle, {cycle}")));
            }
            let ports = if matches!(cell.role, Role::Input(_)) { &mut kernels.inputs } else { &mut kernels.outputs };
            let (width, place) = (port.port_type.width(), cell.label.place.clone());
            if ports.insert(port.name.clone(), KernelPort { value: sampled.value, width, cycle, place }).is_some() {
                return Err(cell.broken("has the name of another"));
            }
        }
        Ok(kernels)
    }

    fn sampled(&self, at: usize, terms: &Terms, known: &mut FxHashMap<usize, Option<Sampled>>) -> Result<Sampled> {
        let cell = &self.cells[at];
        if let Some(&sampled) = known.get(&at) {
            return sampled.ok_or_else(|| cell.broken("is on a loop inside a kernel"));
        }
        known.insert(at, None);
        let (mut operands, mut cycle, mut settled) = (Vec::new(), None, 0);
        for link in &cell.links {
            let operand = link.map(|link| recurse(|| self.sampled(link.cell, terms, known))).transpose()?;
            if let Some((link, operand)) = link.zip(operand) {
                let arrival = operand.cycle.map(|cycle| cycle + Int::from(link.delay));
                if let Some((a, b)) = cycle.zip(arrival).filter(|(a, b)| a != b) {
                    return Err(cell.broken(&format!("gets one sample in cycles {a} and {b}")));
                }
                (cycle, settled) = (cycle.or(arrival), settled.max(operand.settled + Int::from(link.delay)));
            }
            operands.push(operand.map(|operand| operand.value));
        }
        let value = match &cell.role {
            Role::Input(port) => {
                (cycle, settled) = (Some(port.cycle.into()), port.cycle.into());
                terms.variable(cell.width())
            }
            Role::Output(_) => operands[0].expect("an output has its operand"),
            Role::Logic(function) => function.apply::<Error>(terms, |pin, width| {
                Ok(pin.and_then(|pin| operands[pin]).unwrap_or_else(|| terms.variable(width)))
            })?,
            _ => return Err(cell.broken("is read by a kernel, but not through a tap")),
        };
        known.insert(at, Some(Sampled { value, cycle, settled }));
        Ok(Sampled { value, cycle, settled })
    }
}
