//! Where the schedules and delays of two netlists differ, though the step between them should keep them all.

use std::mem::swap;

use cgra_tv_ir::affine::Int;
use cgra_tv_ir::netlist::{CellId, Link, Role, ScheduledNetlist, Sequence};
use indexmap::IndexSet;
use itertools::Itertools;

use super::violation::sequences;

/// What a cell of the later netlist would have, were it timed as its partner is.
pub struct Mend {
    pub cell: CellId,
    /// One for each operand.
    delays: Vec<Option<Int>>,
    part: Part,
}

enum Part {
    Role(Role),
    Memory { write: Sequence, read: Sequence, rows: Int },
    Nothing,
}

/// Cells are paired by going back from the outputs.
pub fn mends(old: &ScheduledNetlist, new: &ScheduledNetlist) -> Vec<Mend> {
    let mut pairs: IndexSet<_> = old.outputs().zip(new.outputs()).map(|((old, _), (new, _))| (old, new)).collect();
    let mut done = 0;
    while let Some(&(before, after)) = pairs.get_index(done).filter(|_| done < old.cells.len() + new.cells.len()) {
        let links = old.operands(before).zip(new.operands(after)).filter_map(|(before, after)| before.zip(after));
        pairs.extend(links.map(|(before, after)| (before.cell, after.cell)));
        done += 1;
    }
    let mends = pairs.into_iter().unique_by(|&(_, after)| after).filter_map(|pair| Mend::between(old, new, pair));
    mends.sorted_by_key(|mend| mend.cell).collect()
}

impl Mend {
    fn between(old: &ScheduledNetlist, new: &ScheduledNetlist, (before, cell): (CellId, CellId)) -> Option<Self> {
        let timing = |netlist: &ScheduledNetlist, cell: CellId| {
            let own = sequences(netlist, cell).into_iter().map(|(_, sequence)| sequence.normalised()).collect_vec();
            let delays = netlist.operands(cell).map(|link| link.map(|link| link.delay)).collect_vec();
            (own, netlist.two_port(cell).map(|memory| memory.bank.rows), delays)
        };
        let (wanted, role) = (timing(old, before), &old.cells[before].role);
        if wanted == timing(new, cell) || std::mem::discriminant(role) != std::mem::discriminant(&new.cells[cell].role)
        {
            return None;
        }
        let part = match (role, old.two_port(before).filter(|_| new.two_port(cell).is_some())) {
            (Role::Input(_) | Role::Output(_) | Role::Generator(_), _) => Part::Role(role.clone()),
            (_, Some(own)) => Part::Memory { write: own.write.clone(), read: own.read.clone(), rows: own.bank.rows },
            _ => Part::Nothing,
        };
        Some(Self { cell, delays: wanted.2, part })
    }

    /// Applies it to the later netlist, or takes it back.
    pub fn toggle(&mut self, netlist: &mut ScheduledNetlist) {
        let cell = &mut netlist.cells[self.cell];
        let mut links: Vec<Option<&mut Link>> = cell.links.iter_mut().map(Option::as_mut).collect();
        match (&mut self.part, &mut cell.role) {
            (Part::Role(role), own) => swap(role, own),
            (Part::Memory { write, read, rows }, &mut Role::Read { memory, port }) => {
                let memory = &mut netlist.memories[memory];
                let bank = &mut memory.banks[memory.reads[port].bank];
                swap(write, &mut bank.writes[0].sequence);
                swap(read, &mut memory.reads[port].sequence);
                swap(rows, &mut bank.rows);
                links.extend(memory.inputs.iter_mut().map(Some));
            }
            _ => {}
        }
        for (link, delay) in links.into_iter().zip(&mut self.delays) {
            link.zip(delay.as_mut()).into_iter().for_each(|(link, delay)| swap(&mut link.delay, delay));
        }
    }
}
