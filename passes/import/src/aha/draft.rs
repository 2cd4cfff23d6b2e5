//! A netlist while it is being read, with what the reader has to say about it.

use std::fmt::Display;

use cgra_tv_ir::circuit::Label;
use cgra_tv_ir::error::{Error, Result};
use cgra_tv_ir::netlist::{CellId, Role, ScheduledNetlist};
use petgraph::graphmap::DiGraphMap;

pub(crate) struct Draft {
    /// Its arrays are the inputs, then the outputs. Each ends at the last position that a port names.
    pub netlist: ScheduledNetlist,
    /// Whether an area-reduced memory tile would copy to its SRAM in other cycles than the loops say.
    pub has_moved_copies: bool,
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
