//! A failure, run once more, with what some signals and all the design's cells showed on the way.

use std::ops::Range;

use cgra_tv_check::lockstep::{Folded, Pair, Run, Stimulus, Value};
use cgra_tv_infer::lockstep::Failure;
use cgra_tv_ir::affine::Int;
use cgra_tv_ir::error::Result;
use cgra_tv_ir::netlist::CellId;
use cgra_tv_ir::term::Term;
use indexmap::IndexSet;
use itertools::Itertools;

/// The most values that are kept. Earlier cycles are dropped.
const MAX_VALUES: usize = 1 << 24;

pub(super) struct Record {
    terms: IndexSet<Term>,
    /// The hardware's.
    pub cycles: Range<Int>,
    /// How far the design's cycle is behind when its cells are noted.
    lag: Int,
    /// For each cycle, the terms and then the cells.
    rows: Vec<Vec<Option<u64>>>,
}

impl Record {
    /// `terms` have at most 64 bits.
    pub fn of(
        pair: Pair,
        folded: &Folded,
        failure: &Failure,
        terms: IndexSet<Term>,
        cycles: Range<Int>,
    ) -> Result<Self> {
        let (value, watched) = (|free| failure.inputs.value(free), terms.iter().copied().collect_vec());
        let mut run = Run::new(pair, folded, &failure.start, &watched, Stimulus::Concrete(&value))?;
        let room = MAX_VALUES / (terms.len() + pair.netlist.cells.len()).max(1);
        let (cycles, mut rows) = (cycles.start.max(cycles.end - room as Int).max(0)..cycles.end, Vec::new());
        for cycle in 0..cycles.end {
            run.step();
            if cycles.contains(&cycle) {
                let mut row = watched.iter().map(|&term| run.signal(term).number()).collect_vec();
                row.extend(pair.netlist.cells.indices().map(|cell| run.shown(cell).and_then(Value::number)));
                rows.push(row);
            }
        }
        Ok(Self { terms, cycles, lag: pair.host.input_cycle, rows })
    }

    fn row(&self, cycle: Int) -> Option<&Vec<Option<u64>>> {
        self.rows.get(usize::try_from(cycle - self.cycles.start).ok()?)
    }

    /// In a cycle of the hardware.
    pub fn signal(&self, term: Term, cycle: Int) -> Option<u64> {
        self.row(cycle)?[self.terms.get_index_of(&term)?]
    }

    /// In a cycle of the design.
    pub fn cell(&self, cell: CellId, cycle: Int) -> Option<u64> {
        self.row(cycle + self.lag)?[self.terms.len() + cell.index()]
    }
}
