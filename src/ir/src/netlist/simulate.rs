//! A netlist, cycle by cycle, with a host that has one buffer for each array. What is left open is 0,
//! or else [noise](super::noise).
//!
//! Within a cycle the host feeds the inputs first, and then stores the outputs in the order of their ports.

use std::convert::Infallible;

use index_vec::{IndexVec, index_vec};
use indexmap::IndexMap;
use itertools::Itertools;

use super::noise::{Watch, noise};
use super::{CellId, Contents, Counter, Link, MemoryId, Role, ScheduledNetlist};
use crate::affine::Int;
use crate::array::require_runnable;
use crate::error::Result;
use crate::term::{Tape, Term, Terms, mask, recurse};

/// What each cell showed in the last `window` cycles, which are a power of two.
struct History {
    values: Vec<u64>,
    cells: usize,
    window: usize,
    cycle: usize,
}

impl History {
    fn slot(&self, link: Link) -> usize {
        (self.cycle.wrapping_sub(link.delay as usize) & (self.window - 1)) * self.cells + link.cell.index()
    }

    fn get(&self, link: Link) -> u64 {
        self.values[self.slot(link)]
    }

    fn set(&mut self, cell: CellId, value: u64) {
        let slot = self.slot(Link::to(cell, 0));
        self.values[slot] = value;
    }
}

/// A cell with a schedule.
struct Port<'a> {
    cell: CellId,
    counter: Counter<'a>,
    /// The word of a registered read.
    register: u64,
}

/// What the logic of a cycle starts from.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Given {
    /// A register, or what a port gives.
    Value(Link),
    Fires(CellId),
}

/// All the logic of one cycle, as terms.
struct Logic<'a> {
    netlist: &'a ScheduledNetlist,
    terms: &'a Terms,
    given: IndexMap<Given, Term>,
    values: IndexVec<CellId, Option<Term>>,
}

impl Logic<'_> {
    fn given(&mut self, given: Given, width: u32) -> Term {
        *self.given.entry(given).or_insert_with(|| self.terms.variable(width))
    }

    fn value(&mut self, link: Link) -> Term {
        let (cell, terms) = (&self.netlist.cells[link.cell], self.terms);
        if let (Some(known), 0) = (self.values[link.cell], link.delay) {
            return known;
        }
        let value = match (&cell.role, &cell.links[..], link.delay) {
            (Role::Logic(function), links, 0) => {
                let Ok(value) = function.apply::<Infallible>(terms, |pin, width| {
                    let operand = pin.and_then(|pin| links[pin]);
                    Ok(operand.map_or(terms.number(width, 0), |link| recurse(|| self.value(link))))
                });
                value
            }
            (Role::Read { .. }, &[Some(chained)], 0) => {
                let (fires, word) =
                    (self.given(Given::Fires(link.cell), 1), self.given(Given::Value(link), cell.width));
                terms.ite(fires, word, recurse(|| self.value(chained)))
            }
            _ => return self.given(Given::Value(link), cell.width),
        };
        *self.values[link.cell].insert(value)
    }
}

impl ScheduledNetlist {
    /// The contents of all arrays at the end, given those at the start. `progress` is told the share that is done.
    pub fn run(&self, arrays: Vec<Vec<u64>>, progress: &dyn Fn(f64)) -> Result<Vec<Vec<u64>>> {
        self.simulate(arrays, false, progress)
    }

    /// The same with noise in idle ports, in the first contents of registers and memories, and in what a fault destroys.
    pub fn run_with_noise(&self, arrays: Vec<Vec<u64>>, progress: &dyn Fn(f64)) -> Result<Vec<Vec<u64>>> {
        self.simulate(arrays, true, progress)
    }

    fn simulate(&self, mut arrays: Vec<Vec<u64>>, is_noisy: bool, progress: &dyn Fn(f64)) -> Result<Vec<Vec<u64>>> {
        let draws = std::cell::Cell::new(0_u64);
        let open = |width: u32| if is_noisy { noise(draws.replace(draws.get() + 1), width) } else { 0 };
        let (cycles, cells) = (self.duration(), self.cells.len());
        let longest = self.cells.indices().flat_map(|cell| self.operands(cell)).flatten().map(|link| link.delay).max();
        let window = (longest.unwrap_or(0) as usize + 1).next_power_of_two();
        require_runnable(&self.place, (window * cells) as Int, cycles)?;
        let values = (0..window).flat_map(|_| &self.cells).map(|cell| open(cell.width)).collect();
        let mut history = History { values, cells, window, cycle: 0 };

        // Anything wider is a constant, such as an instruction, that its readers have folded in.
        let is_computed = |&cell: &CellId| {
            let own = &self.cells[cell];
            own.width <= u64::BITS && matches!(own.role, Role::Logic(_) | Role::Read { .. })
        };
        let (terms, computed) = (&Terms::default(), self.cells.indices().filter(is_computed).collect_vec());
        let mut logic = Logic { netlist: self, terms, given: IndexMap::new(), values: index_vec![None; cells] };
        let results = computed.iter().map(|&cell| logic.value(Link::to(cell, 0))).collect_vec();
        let mut tape = Tape::new(terms, &logic.given.values().copied().collect_vec(), &results);

        let mut ports = self.cells.indices().filter_map(|cell| self.port(cell)).collect_vec();
        let outputs = self.outputs().map(|(cell, port)| (cell, port.transfer())).collect_vec();
        let mut host = outputs.iter().map(|(_, transfer)| Counter::new(&transfer.sequence)).collect_vec();
        let mut memories: IndexVec<MemoryId, _> = self
            .memories
            .iter()
            .map(|memory| Contents::new(memory, || open(self.word_bits)).loaded(|word| word))
            .collect();
        let mut watches: IndexVec<MemoryId, _> =
            self.memories.iter().map(|own| is_noisy.then(|| Watch::new(own))).collect();
        let mut fires = index_vec![false; cells];
        for cycle in 0..cycles {
            history.cycle = cycle as usize;
            watches.iter_mut().flatten().for_each(|watch| watch.begin(cycle));
            for Port { cell, counter, register } in &mut ports {
                let (own, pending, fired) = (&self.cells[*cell], counter.value, counter.tick(cycle));
                let value = match &own.role {
                    Role::Input(port) => fired
                        .map_or_else(|| open(own.width), |position| arrays[port.transfer().array][position as usize]),
                    &Role::Read { memory, port } => {
                        let read = &self.memories[memory].reads[port];
                        let word = fired.map(|address| {
                            let is_spoilt = watches[memory]
                                .as_mut()
                                .is_some_and(|watch| watch.spoils_read(&read.name, read.bank, address));
                            if is_spoilt { open(own.width) } else { memories[memory].word(read.bank, address) }
                        });
                        match read.is_registered {
                            true => std::mem::replace(register, word.unwrap_or(*register)),
                            false => word.unwrap_or_else(|| open(own.width)),
                        }
                    }
                    Role::Generator(_) if own.width == 1 => (pending >= 0).into(),
                    Role::Generator(_) => pending as u64 & mask(own.width),
                    _ => fired.is_some().into(),
                };
                history.set(*cell, value);
                fires[*cell] = fired.is_some();
            }
            for (position, given) in logic.given.keys().enumerate() {
                let value = match *given {
                    Given::Value(link) => history.get(link),
                    Given::Fires(cell) => fires[cell].into(),
                };
                tape.set(position, value);
            }
            tape.run();
            computed.iter().enumerate().for_each(|(position, &cell)| history.set(cell, tape.get(position)));
            for (memory, watch) in memories.iter_mut().zip(&mut watches) {
                let moved = |_: &str, word| {
                    if watch.as_mut().is_some_and(Watch::spoils_next_move) { open(self.word_bits) } else { word }
                };
                memory.clock(cycle, |link| history.get(link), moved);
            }
            for ((cell, transfer), counter) in outputs.iter().zip(&mut host) {
                if let Some(position) = counter.tick(cycle) {
                    let word = history.get(self.cells[*cell].only_link());
                    arrays[transfer.array][position as usize] =
                        word & mask(self.arrays[transfer.array].element.width());
                }
            }
            if cycle % 4096 == 0 {
                progress(cycle as f64 / cycles as f64);
            }
        }
        Ok(arrays)
    }

    /// `None` for an output, and for a cell without a schedule.
    fn port(&self, cell: CellId) -> Option<Port<'_>> {
        let sequence = match &self.cells[cell].role {
            Role::Input(port) => &port.transfer().sequence,
            &Role::Read { memory, port } => &self.memories[memory].reads[port].sequence,
            Role::Pulse(sequence) | Role::Generator(sequence) => sequence,
            Role::Open | Role::Output(_) | Role::Logic(_) => return None,
        };
        Some(Port { cell, counter: Counter::new(sequence), register: 0 })
    }
}
