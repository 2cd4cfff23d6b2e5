//! A whole design, cycle by cycle. What is left open is 0.

use std::iter::Peekable;

use cgra_tv_fabric::Sequence;
use cgra_tv_ir::affine::Int;
use cgra_tv_ir::error::{Error, Result};
use cgra_tv_ir::term::Tape;
use itertools::Itertools;
use petgraph::graphmap::DiGraphMap;

use super::{Design, Link, Memory, Role, Source, firings};

struct Counter<'a>(Peekable<Box<dyn Iterator<Item = (Int, Int)> + 'a>>);

impl<'a> Counter<'a> {
    fn new(sequence: &'a Sequence) -> Self {
        Self((Box::new(firings(sequence)) as Box<dyn Iterator<Item = _>>).peekable())
    }

    /// The value that it fires with in `cycle`, if it does.
    fn tick(&mut self, cycle: Int) -> Option<Int> {
        while self.0.next_if(|&(due, _)| due < cycle).is_some() {}
        self.0.next_if(|&(due, _)| due == cycle).map(|(_, value)| value)
    }
}

struct Contents<'a> {
    memory: &'a Memory,
    banks: Vec<Vec<u16>>,
    /// Each write's bank and source, its counter, and that of the rows which it copies.
    writers: Vec<(usize, &'a Source, Counter<'a>, Option<Counter<'a>>)>,
    /// The cycle from which a word can be read, its bank, its address, and the word.
    landing: Vec<(Int, usize, Int, u16)>,
}

impl<'a> Contents<'a> {
    fn new(memory: &'a Memory) -> Self {
        let writes =
            memory.banks.iter().enumerate().flat_map(|(bank, own)| own.writes.iter().map(move |write| (bank, write)));
        let writers = writes.map(|(bank, write)| {
            let rows = if let Source::Row { read, .. } = &write.source { Some(Counter::new(read)) } else { None };
            (bank, &write.source, Counter::new(&write.sequence), rows)
        });
        let banks = memory.banks.iter().map(|bank| vec![0; (bank.rows * bank.width) as usize]).collect();
        Self { memory, banks, writers: writers.collect(), landing: Vec::new() }
    }

    fn clock(&mut self, cycle: Int, incoming: impl Fn(Link) -> u16) {
        for (bank, source, counter, rows) in &mut self.writers {
            let (Some(row), own) = (counter.tick(cycle), &self.memory.banks[*bank]) else { continue };
            let from = rows.as_mut().and_then(|rows| rows.tick(cycle)).unwrap_or(0) * own.width;
            for offset in 0..own.width {
                let word = match **source {
                    Source::Pin(pin) => incoming(self.memory.inputs[pin]),
                    Source::Row { bank, .. } => *word(&mut self.banks[bank], from + offset),
                };
                self.landing.push((cycle + own.latency, *bank, row * own.width + offset, word));
            }
        }
        for (_, bank, address, value) in self.landing.extract_if(.., |(due, ..)| *due == cycle + 1) {
            *word(&mut self.banks[bank], address) = value;
        }
    }
}

fn word(bank: &mut [u16], address: Int) -> &mut u16 {
    &mut bank[address as usize & (bank.len() - 1)]
}

impl Role {
    pub fn links(&self) -> impl Iterator<Item = Link> + '_ {
        let links = match self {
            Role::Logic(_, links) => &links[..],
            Role::Read { chained, .. } => std::slice::from_ref(chained),
            _ => &[],
        };
        links.iter().flatten().copied()
    }
}

impl Design {
    /// The cells, each after those that it reads in the same cycle.
    pub(crate) fn order(&self) -> Result<Vec<usize>> {
        let mut graph = DiGraphMap::<usize, ()>::new();
        for (at, cell) in self.cells.iter().enumerate() {
            graph.add_node(at);
            cell.role.links().filter(|link| link.delay == 0).for_each(|link| _ = graph.add_edge(link.cell, at, ()));
        }
        petgraph::algo::toposort(&graph, None).map_err(|cycle| {
            let label = &self.cells[cycle.node_id()].label;
            Error::broken_rule(&label.place, format!("{} is on a combinational loop", label.text))
        })
    }

    /// The contents of all arrays at the end, given those at the start.
    pub fn run(&self, mut arrays: Vec<Vec<u16>>, progress: &dyn Fn(f64)) -> Result<Vec<Vec<u16>>> {
        let cycles = self.outputs.iter().map(|(port, _)| port.sequence.cycles().high + 1).max().unwrap_or(0);
        cgra_tv_fabric::frame::require_runnable(&self.place, 0, cycles * self.cells.len() as Int)?;
        let inner = self.cells.iter().flat_map(|cell| cell.role.links());
        let links = inner.chain(self.memories.iter().flat_map(|memory| memory.inputs.iter().copied()));
        let longest = links.chain(self.outputs.iter().map(|&(_, link)| link)).map(|link| link.delay).max();
        let (window, count) = ((longest.unwrap_or(0) as usize + 1).next_power_of_two(), self.cells.len());
        cgra_tv_fabric::frame::require_runnable(&self.place, (window * count) as Int, 0)?;
        let (order, mut history) = (self.order()?, vec![0u64; window * count]);
        let part = |role: &'_ Role| match role {
            Role::Logic(function, _) if function.width() <= u64::BITS => {
                Some(Tape::new(&function.terms, &function.pins, &[function.result]))
            }
            _ => None,
        };
        let mut tapes = self.cells.iter().map(|cell| part(&cell.role)).collect_vec();
        let counters = self.cells.iter().map(|cell| match &cell.role {
            Role::Input(port) => Some(Counter::new(&port.sequence)),
            Role::Read { memory, port, .. } => Some(Counter::new(&self.memories[*memory].reads[*port].sequence)),
            Role::Pulse(sequence) => Some(Counter::new(sequence)),
            Role::Open | Role::Logic(..) => None,
        });
        let mut counters = counters.collect_vec();
        let mut memories = self.memories.iter().map(Contents::new).collect_vec();
        let mut outputs = self.outputs.iter().map(|(port, _)| Counter::new(&port.sequence)).collect_vec();
        for cycle in 0..cycles {
            let slot = |link: Link| ((cycle - link.delay) as usize & (window - 1)) * count + link.cell;
            for &cell in &order {
                let fired = counters[cell].as_mut().and_then(|counter| counter.tick(cycle));
                history[slot(Link { cell, delay: 0, added: 0 })] =
                    match (&self.cells[cell].role, fired, &mut tapes[cell]) {
                        (Role::Logic(_, links), _, Some(tape)) => {
                            let given = links.iter().enumerate().filter_map(|(pin, link)| Some((pin, (*link)?)));
                            given.for_each(|(pin, link)| tape.set(pin, history[slot(link)]));
                            tape.run();
                            tape.get(0)
                        }
                        (Role::Input(port), Some(position), _) => arrays[port.array][position as usize].into(),
                        (&Role::Read { memory, port, .. }, Some(address), _) => {
                            (*word(&mut memories[memory].banks[self.memories[memory].reads[port].bank], address)).into()
                        }
                        (Role::Read { chained: Some(link), .. }, None, _) => history[slot(*link)],
                        (_, fired, _) => fired.is_some().into(),
                    };
            }
            memories.iter_mut().for_each(|memory| memory.clock(cycle, |link| history[slot(link)] as u16));
            for (counter, (port, link)) in outputs.iter_mut().zip(&self.outputs) {
                if let Some(position) = counter.tick(cycle) {
                    arrays[port.array][position as usize] = history[slot(*link)] as u16;
                }
            }
            if cycle % 1024 == 0 {
                progress(cycle as f64 / cycles as f64);
            }
        }
        Ok(arrays)
    }
}
