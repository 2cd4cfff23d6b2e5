//! Gets round a fault, so that triage can look for the next: the tiles behind it get the design's own words.

use cgra_tv_check::lockstep::{Hop, Host, Output, Pair, Path};
use cgra_tv_ir::netlist::Link;
use cgra_tv_ir::system::hierarchy::{Hierarchy, TOP, Wire};
use itertools::Itertools;

use super::route::{lag, wire_of};

#[derive(Default)]
pub struct Mend {
    /// Inputs of tiles, each with what it should carry.
    inputs: Vec<(Wire, Link)>,
    /// A valid signal that is no longer watched, by its position.
    valid: Option<usize>,
}

/// Whether a wrong word at `fault` reaches what follows the hop `at` of `path`.
fn is_spoilt(path: &Path, at: usize, fault: &Hop, paths: &[Path]) -> bool {
    let is_fault = |hop: &Hop| (hop.tile, &hop.port) == (fault.tile, &fault.port);
    // A wrong operand spoils all that its core gives.
    let is_operand =
        |own: &Path| own.hops.last().is_some_and(is_fault) && path.from.starts_with(&format!("{}.", own.to));
    path.hops[..=at].iter().any(is_fault) || paths.iter().any(is_operand)
}

impl Mend {
    /// `fault` is where the word of `output` first is wrong.
    pub(super) fn of(pair: Pair, paths: &[Path], output: Output, fault: Option<&Hop>) -> Self {
        if let Output::Valid(valid) = output {
            return Self { inputs: Vec::new(), valid: Some(valid) };
        }
        let inputs = paths.iter().filter_map(|path| {
            let mut entries = (1..path.hops.len()).filter(|&at| path.hops[at].tile != path.hops[at - 1].tile);
            let hop = &path.hops[entries.find(|&at| fault.is_some_and(|fault| is_spoilt(path, at, fault, paths)))?];
            // An open cell of the same name stands in for a PE while that is read.
            let driver = pair.netlist.cells.rposition(|cell| cell.label.text == path.from)?;
            Some((wire_of(pair.hierarchy, hop)?, Link::to(driver, lag(pair, driver, hop) - pair.host.input_cycle)))
        });
        Self { inputs: inputs.unique().collect(), valid: None }
    }

    /// Gives each of the inputs a port of the top level, which the host drives. Tells whether that changes anything.
    pub fn apply(self, hierarchy: &mut Hierarchy, host: &mut Host) -> bool {
        let mut is_changed = self.valid.map(|valid| host.valids.remove(valid)).is_some();
        for (Wire { instance, term }, link) in self.inputs {
            let (port, width) =
                (format!("mend {instance} {}", term.index()), hierarchy.module_of(instance).terms.width(term));
            let top = &mut hierarchy.modules[hierarchy.instances[TOP].module];
            let input = hierarchy.instances[instance].drivers.iter_mut().find(|(own, _)| *own == term);
            if let Some((_, driver)) = input.filter(|_| !top.inputs.contains_key(&port)) {
                let term = *top.inputs.entry(port.clone()).or_insert(top.terms.variable(width));
                *driver = Wire { instance: TOP, term };
                host.taps.push((link, port));
                is_changed = true;
            }
        }
        is_changed
    }
}
