//! A feed-forward netlist with its time taken out.

use indexmap::IndexMap;
use rustc_hash::FxHashMap;

use super::{CellId, Role, ScheduledNetlist};
use crate::affine::Int;
use crate::error::{Error, Place, Result};
use crate::term::{Term, Terms, recurse};

#[derive(Clone)]
pub struct KernelPort {
    pub value: Term,
    pub width: u32,
    pub cycle: Int,
    pub place: Place,
}

/// Each output as a function of the same sample of the inputs.
#[derive(Default)]
pub struct Kernels {
    pub terms: Terms,
    pub inputs: IndexMap<String, KernelPort>,
    pub outputs: IndexMap<String, KernelPort>,
}

/// A cell's value for sample 0: in which cycle, unless it is constant, and from when no register is left unloaded.
#[derive(Clone, Copy)]
struct Sampled {
    value: Term,
    cycle: Option<Int>,
    settled: Int,
}

impl ScheduledNetlist {
    /// Requires that every path from an input to an output takes as long as their cycles differ.
    pub fn kernels(&self) -> Result<Kernels> {
        let (mut kernels, mut known) = (Kernels::default(), FxHashMap::default());
        for (id, cell) in self.cells.iter_enumerated() {
            let (Role::Input(port) | Role::Output(port)) = &cell.role else { continue };
            let (sampled, cycle) = (self.sampled(id, &kernels.terms, &mut known)?, port.cycle);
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

    fn sampled(&self, id: CellId, terms: &Terms, known: &mut FxHashMap<CellId, Option<Sampled>>) -> Result<Sampled> {
        let cell = &self.cells[id];
        if let Some(&sampled) = known.get(&id) {
            return sampled.ok_or_else(|| cell.broken("is on a loop inside a kernel"));
        }
        known.insert(id, None);
        let (mut operands, mut cycle, mut settled) = (Vec::new(), None, 0);
        for link in self.operands(id) {
            let operand = link.map(|link| recurse(|| self.sampled(link.cell, terms, known))).transpose()?;
            if let Some((link, operand)) = link.zip(operand) {
                let arrival = operand.cycle.map(|cycle| cycle + link.delay);
                if let Some((a, b)) = cycle.zip(arrival).filter(|(a, b)| a != b) {
                    return Err(cell.broken(&format!("gets one sample in cycles {a} and {b}")));
                }
                (cycle, settled) = (cycle.or(arrival), settled.max(operand.settled + link.delay));
            }
            operands.push(operand.map(|operand| operand.value));
        }
        let value = match &cell.role {
            Role::Input(port) => {
                (cycle, settled) = (Some(port.cycle), port.cycle);
                terms.variable(cell.width)
            }
            Role::Output(_) => operands[0].expect("an output has its operand"),
            Role::Logic(function) => function.apply::<Error>(terms, |pin, width| {
                Ok(pin.and_then(|pin| operands[pin]).unwrap_or_else(|| terms.variable(width)))
            })?,
            _ => return Err(cell.broken("is read by a kernel, but not through a tap")),
        };
        known.insert(id, Some(Sampled { value, cycle, settled }));
        Ok(Sampled { value, cycle, settled })
    }
}
