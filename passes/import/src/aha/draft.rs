//! A netlist while it is being read, with what the reader has to say about it.

use std::fmt::Display;

use cgra_tv_ir::affine::Int;
use cgra_tv_ir::circuit::Label;
use cgra_tv_ir::error::{Error, Result};
use cgra_tv_ir::netlist::{CellId, Role, ScheduledNetlist, Sequence};
use petgraph::graphmap::DiGraphMap;

use super::settings::Configured;

#[derive(Default)]
pub(crate) struct Draft {
    /// Its arrays are the inputs, then the outputs. Each ends at the last position that a port names.
    pub netlist: ScheduledNetlist,
    /// Where the hardware does otherwise than the file seems to say. Any verdict tells of these.
    pub cautions: Vec<String>,
    /// The first cycle in which a controller that does not stop may begin again, and its name.
    pub horizon: Option<(Int, Label)>,
    pub configured: Vec<Configured>,
    /// The schedule of each input port, by its name and before the lanes are interleaved.
    pub feeds: Vec<(String, Sequence)>,
    /// Whether some input has a schedule that no file states.
    pub has_guessed_pace: bool,
}

impl Draft {
    /// `problem` continues a sentence that begins with the part `name` of the tile `at`.
    pub fn withhold_proof(&mut self, name: &str, at: &Label, problem: Option<impl Display>) {
        if let Some(problem) = problem {
            let caveat = || Error::unmodelled(&at.place, format!("{name} of {} {problem}", at.text));
            self.netlist.caveat.get_or_insert_with(caveat);
        }
    }

    pub fn note(&mut self, text: impl Into<String>) {
        let text = text.into();
        if !self.netlist.notes.contains(&text) {
            self.netlist.notes.push(text);
        }
    }

    pub fn caution(&mut self, text: String) {
        if !self.cautions.contains(&text) {
            self.cautions.push(text);
        }
    }

    /// The sequence of the controller `at` is exact only before `cycle`.
    pub fn repeats_from(&mut self, cycle: Int, at: &Label) {
        if self.horizon.as_ref().is_none_or(|(earliest, _)| cycle < *earliest) {
            self.horizon = Some((cycle, at.clone()));
        }
    }

    /// Some tiles may start `lead` cycles before the others.
    pub fn require_one_round(&self, lead: Int) -> Result<()> {
        let Some((cycle, at)) = self.horizon.as_ref().filter(|(cycle, _)| cycle - lead < self.netlist.duration())
        else {
            return Ok(());
        };
        let problem = format!("{} may begin again in cycle {cycle}, before the design has finished", at.text);
        Err(Error::unmodelled(&at.place, problem))
    }

    pub fn refuse_combinational_loops(&self) -> Result<()> {
        let (cells, mut graph) = (&self.netlist.cells, DiGraphMap::<CellId, ()>::new());
        for (id, cell) in cells.iter_enumerated().filter(|(_, cell)| !matches!(cell.role, Role::Output(_))) {
            graph.add_node(id);
            for link in cell.links.iter().flatten().filter(|link| link.delay == 0) {
                graph.add_edge(link.cell, id, ());
            }
        }
        petgraph::algo::toposort(&graph, None).map(drop).map_err(|cycle| {
            let label = &cells[cycle.node_id()].label;
            Error::broken_rule(&label.place, format!("{} is on a combinational loop", label.text))
        })
    }
}
