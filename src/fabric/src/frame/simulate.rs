//! A machine, cycle by cycle, with its real counters, and a host that has one buffer for each array.
//!
//! Within a cycle the host feeds the inputs first, and then stores the outputs in the order of their ports.

use std::convert::Infallible;

use cgra_tv_ir::affine::{self, Int};
use cgra_tv_ir::error::Result;
use cgra_tv_ir::term::{Tape, Term, Terms, mask, recurse, to_signed};
use indexmap::IndexMap;
use itertools::Itertools;

use super::{Link, Machine, Role, Stream, Transfer};
use crate::{Running, VALUE_BITS};

/// The host's end of a port.
struct Host {
    transfer: Transfer,
    iteration: Vec<Int>,
    next_cycle: Option<Int>,
}

impl Host {
    fn new(stream: &Stream) -> Self {
        let transfer = stream.timed();
        let (iteration, next_cycle) = (vec![0; transfer.sequence.extents.len()], Some(transfer.sequence.cycle.first));
        Self { transfer, iteration, next_cycle }
    }

    /// The position of the element that passes in `cycle`.
    fn tick(&mut self, cycle: u64) -> Option<usize> {
        let sequence = &self.transfer.sequence;
        (self.next_cycle == Some(cycle.into())).then(|| {
            let position = sequence.value.at(&self.iteration);
            let goes_on = affine::advance(&sequence.extents, &mut self.iteration);
            self.next_cycle = goes_on.then(|| sequence.cycle.at(&self.iteration));
            position as usize
        })
    }
}

enum Part {
    Logic,
    Input(Host),
    Output(Host),
    Storage { write: Box<Running>, read: Box<Running>, words: Vec<u64>, shown: u64 },
    Generator(Box<Running>, u32),
}

/// All the logic of one cycle, over the values that come from registers and from the other cells.
struct Logic<'a> {
    machine: &'a Machine,
    terms: &'a Terms,
    held: IndexMap<Link, Term>,
    values: Vec<Option<Term>>,
}

impl Logic<'_> {
    fn value(&mut self, link: Link) -> Term {
        let (cell, terms) = (&self.machine.cells[link.cell], self.terms);
        let (Role::Logic(function), 0) = (&cell.role, link.delay) else {
            return *self.held.entry(link).or_insert_with(|| terms.variable(cell.width()));
        };
        self.values[link.cell].unwrap_or_else(|| {
            let Ok(value) = function.apply::<Infallible>(terms, |pin, width| {
                Ok(pin
                    .and_then(|pin| cell.links[pin])
                    .map_or(terms.number(width, 0), |link| recurse(|| self.value(link))))
            });
            *self.values[link.cell].insert(value)
        })
    }
}

impl Machine {
    pub(super) fn run(&self, mut arrays: Vec<Vec<u64>>, progress: &dyn Fn(f64)) -> Result<Vec<Vec<u64>>> {
        let cycles = self.outputs().map(|(_, port)| port.timed().sequence.cycles().high + 1).max().unwrap_or(0);
        super::require_runnable(&self.place, 0, cycles)?;
        let (terms, count) = (&Terms::default(), self.cells.len());
        let mut logic = Logic { machine: self, terms, held: IndexMap::new(), values: vec![None; count] };
        let results = (0..count).map(|cell| logic.value(Link { cell, delay: 0 })).collect_vec();
        let mut tape = Tape::new(terms, &logic.held.values().copied().collect_vec(), &results);
        let longest = self.cells.iter().flat_map(|cell| cell.links.iter().flatten()).map(|link| link.delay).max();
        let window = (longest.unwrap_or(0) as usize + 1).next_power_of_two();
        let mut history = vec![0u64; count * window];
        let mut parts = self.cells.iter().map(|cell| self.part(&cell.role)).collect_vec();
        for cycle in 0..cycles as u64 {
            let slot =
                |link: Link| ((cycle as usize).wrapping_sub(link.delay as usize) & (window - 1)) * count + link.cell;
            let now = slot(Link { cell: 0, delay: 0 });
            for (part, value) in parts.iter_mut().zip(&mut history[now..]) {
                *value = match part {
                    Part::Logic | Part::Output(_) => 0,
                    Part::Input(host) => host.tick(cycle).map_or(0, |position| arrays[host.transfer.array][position]),
                    Part::Storage { shown, .. } => *shown,
                    Part::Generator(running, 1) => (running.value() >> (VALUE_BITS - 1) == 0).into(),
                    Part::Generator(running, width) => to_signed(running.value(), VALUE_BITS) as u64 & mask(*width),
                };
            }
            logic.held.keys().enumerate().for_each(|(at, &link)| tape.set(at, history[slot(link)]));
            tape.run();
            history[now..][..count].iter_mut().enumerate().for_each(|(cell, value)| *value = tape.get(cell));
            for (part, cell) in parts.iter_mut().zip(&self.cells) {
                let incoming = || history[slot(cell.only_link())];
                match part {
                    Part::Logic | Part::Input(_) => {}
                    Part::Output(host) => {
                        let array = host.transfer.array;
                        if let Some(position) = host.tick(cycle) {
                            arrays[array][position] = incoming() & mask(self.arrays[array].element.width());
                        }
                    }
                    Part::Generator(running, _) => drop(running.tick(cycle)),
                    Part::Storage { write, read, words, shown } => {
                        let last = words.len() - 1;
                        *shown = read.tick(cycle).map_or(*shown, |address| words[address as usize & last]);
                        write.tick(cycle).into_iter().for_each(|address| words[address as usize & last] = incoming());
                    }
                }
            }
            if cycle % 4096 == 0 {
                progress(cycle as f64 / cycles as f64);
            }
        }
        Ok(arrays)
    }

    fn part(&self, role: &Role) -> Part {
        let start = |controller: &crate::Controller| Box::new(controller.start(&self.architecture));
        match role {
            Role::Logic(_) => Part::Logic,
            Role::Input(stream) => Part::Input(Host::new(stream)),
            Role::Output(stream) => Part::Output(Host::new(stream)),
            Role::Generator { controller, width } => Part::Generator(start(controller), *width),
            Role::Storage { storage, words } => {
                let words = vec![0; *words as usize];
                Part::Storage { write: start(&storage.write), read: start(&storage.read), words, shown: 0 }
            }
        }
    }
}
