//! Finds the parallel cases whose labels exclude each other, so that no solver has to.

use itertools::Itertools;

use super::cells::Operator;
use super::{Bit, Cell, Netlist, Source};

/// A larger case is left to the solver.
const MAX_LABELS: usize = 1024;

/// The value that each of some bits must have for a label to match.
type Label = Vec<(Bit, bool)>;

impl Netlist {
    pub(super) fn find_exclusive_arms(&mut self) {
        let is_exclusive = |source: &Source| matches!(source, Source::Cell(cell) if self.labels_exclude(cell));
        for source in self.sources.iter().positions(is_exclusive).collect_vec() {
            if let Source::Cell(cell) = &mut self.sources[source] {
                cell.has_exclusive_arms = true;
            }
        }
    }

    fn labels_exclude(&self, cell: &Cell) -> bool {
        if cell.operator != Operator::Pmux || cell.has_exclusive_arms {
            return false;
        }
        let (mut pending, mut labels) = (cell.selects.iter().copied().enumerate().collect_vec(), Vec::new());
        for _ in 0..2 * MAX_LABELS {
            let Some((arm, select)) = pending.pop() else { break };
            match self.one_bit_cell(select) {
                Some(any) if any.operator == Operator::ReduceOr => pending.extend(any.a.iter().map(|&bit| (arm, bit))),
                _ => labels.push((arm, self.label(select))),
            }
        }
        let conflict = |one: &Label, other: &Label| one.iter().any(|&(bit, value)| other.contains(&(bit, !value)));
        pending.is_empty()
            && labels.iter().enumerate().all(|(at, (arm, label))| {
                labels[..at].iter().all(|(other_arm, other)| arm == other_arm || conflict(label, other))
            })
    }

    fn one_bit_cell(&self, bit: Bit) -> Option<&Cell> {
        match self.source_of(bit)? {
            Source::Cell(cell) if cell.width == 1 => Some(cell),
            _ => None,
        }
    }

    /// What holds at least wherever `select` is 1.
    fn label(&self, select: Bit) -> Label {
        let required = |pair: (&Bit, &Bit)| match pair {
            (&bit, &Bit::Fixed(value)) | (&Bit::Fixed(value), &bit) => Some((bit, value)),
            _ => None,
        };
        match self.one_bit_cell(select) {
            Some(cell) if cell.operator == Operator::Eq => cell.a.iter().zip(&cell.b).filter_map(required).collect(),
            Some(cell) if cell.operator == Operator::LogicNot => cell.a.iter().map(|&bit| (bit, false)).collect(),
            _ => vec![(select, true)],
        }
    }
}
