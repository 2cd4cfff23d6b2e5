//! A scheduled netlist, cycle by cycle on symbolic values. Whatever it leaves open is a word of its own.

use cgra_tv_ir::affine::Int;
use cgra_tv_ir::array::require_runnable;
use cgra_tv_ir::error::Result;
use cgra_tv_ir::netlist::{CellId, Contents, Counter, Link, MemoryId, Role, ScheduledNetlist};
use cgra_tv_ir::term::{mask, recurse};
use index_vec::{IndexVec, index_vec};
use itertools::Itertools;

use super::Stimulus;
use super::words::{Free, FunctionId, Value, Words};

/// A cell's function, with the link of each pin. A pin without one is open.
struct Logic {
    function: FunctionId,
    links: Vec<Option<Link>>,
}

struct Storage<'a> {
    contents: Contents<'a, Value>,
    rivals: Vec<[Counter<'a>; 2]>,
    /// The controllers that fire together with a rival in this cycle.
    clashing: Vec<&'a str>,
}

pub(super) struct Design<'a> {
    netlist: &'a ScheduledNetlist,
    logic: IndexVec<CellId, Option<Logic>>,
    counters: IndexVec<CellId, Option<Counter<'a>>>,
    /// The value that each cell's schedule has in this cycle, if it fires.
    pub fired: IndexVec<CellId, Option<Int>>,
    /// The word of a registered read.
    held: IndexVec<CellId, Option<Value>>,
    memories: IndexVec<MemoryId, Storage<'a>>,
    /// What each cell showed in the last cycles, whose number is a power of two.
    history: Vec<IndexVec<CellId, Option<Value>>>,
    /// It is -1 before the first step.
    pub cycle: Int,
}

impl<'a> Design<'a> {
    /// `taps` can be asked for, beside the netlist's own links.
    pub fn new(netlist: &'a ScheduledNetlist, taps: impl Iterator<Item = Link>, words: &mut Words) -> Result<Self> {
        let cells = &netlist.cells;
        let longest =
            cells.indices().flat_map(|cell| netlist.operands(cell)).flatten().chain(taps).map(|link| link.delay).max();
        let window = (longest.unwrap_or(0) as usize + 1).next_power_of_two();
        require_runnable(&netlist.place, (window * cells.len()) as Int, 0)?;
        let logic = cells.iter().map(|cell| {
            // Anything wider is a constant, such as an instruction, that its readers have folded in.
            let Role::Logic(own) = &cell.role else { return None };
            let pins = (cell.width <= u64::BITS).then(|| own.terms.variables([own.result]))?;
            let link = |pin| own.pins.iter().position(|own| own == pin).and_then(|pin| cell.links[pin]);
            Some(Logic {
                function: words.define(&own.terms, &pins, own.result),
                links: pins.iter().map(link).collect(),
            })
        });
        let logic = logic.collect();
        let counters = cells.iter().map(|cell| match &cell.role {
            Role::Input(port) | Role::Output(port) => Some(Counter::new(&port.transfer().sequence)),
            &Role::Read { memory, port } => Some(Counter::new(&netlist.memories[memory].reads[port].sequence)),
            Role::Pulse(sequence) | Role::Generator(sequence) => Some(Counter::new(sequence)),
            Role::Open | Role::Logic(_) => None,
        });
        let memories = netlist.memories.iter().map(|memory| Storage {
            contents: Contents::new(memory, || words.free(Free::Open)).loaded(Value::Number),
            rivals: memory.rivals.iter().map(|pair| pair.each_ref().map(|own| Counter::new(&own.sequence))).collect(),
            clashing: Vec::new(),
        });
        let (counters, memories, unset) = (counters.collect(), memories.collect(), index_vec![None; cells.len()]);
        let (fired, history) = (index_vec![None; cells.len()], vec![unset.clone(); window]);
        Ok(Self { netlist, logic, counters, fired, held: unset, memories, history, cycle: -1 })
    }

    fn row(&self, delay: Int) -> usize {
        (self.cycle - delay) as usize & (self.history.len() - 1)
    }

    /// `None` before cycle 0, and for a cell without a value.
    pub fn shown(&self, link: Link) -> Option<Value> {
        self.history[self.row(link.delay)][link.cell].filter(|_| self.cycle >= link.delay)
    }

    /// Runs the next cycle.
    pub fn step(&mut self, stimulus: Stimulus, words: &mut Words) {
        self.cycle += 1;
        let (netlist, cycle, row) = (self.netlist, self.cycle, self.row(0));
        self.history[row].raw.fill(None);
        for (storage, memory) in self.memories.iter_mut().zip(&netlist.memories) {
            let clash = |pair: &mut [Counter; 2]| pair.each_mut().map(|own| own.tick(cycle).is_some()) == [true; 2];
            let pairs = storage.rivals.iter_mut().map(clash).zip(&memory.rivals).filter(|(clashes, _)| *clashes);
            storage.clashing = pairs.flat_map(|(_, pair)| pair).map(|rival| &*rival.name).collect();
        }
        for cell in netlist.cells.indices() {
            self.compute(cell, stimulus, words);
        }
        for (id, memory) in netlist.memories.iter_enumerated() {
            let inputs = memory.inputs.iter().map(|&link| (link, self.through(link, stimulus, words))).collect_vec();
            let shown = |link| inputs.iter().find(|(own, _)| *own == link).expect("it is an input").1;
            let Storage { contents, clashing, .. } = &mut self.memories[id];
            contents.clock(
                cycle,
                shown,
                |name, word| if clashing.contains(&name) { words.free(Free::Open) } else { word },
            );
        }
    }

    fn through(&mut self, link: Link, stimulus: Stimulus, words: &mut Words) -> Value {
        if link.delay == 0 {
            recurse(|| self.compute(link.cell, stimulus, words));
        }
        self.shown(link).unwrap_or_else(|| words.free(Free::Open))
    }

    fn compute(&mut self, id: CellId, stimulus: Stimulus, words: &mut Words) {
        let (cell, row) = (&self.netlist.cells[id], self.row(0));
        if self.history[row][id].is_some() {
            return;
        }
        let pending = self.counters[id].as_ref().map_or(0, |counter| counter.value);
        let fired = self.counters[id].as_mut().and_then(|counter| counter.tick(self.cycle));
        self.fired[id] = fired;
        let value = match &cell.role {
            Role::Open => None,
            Role::Input(port) => {
                let element = |position| Free::Element { array: port.transfer().array, position };
                fired.map(|position| stimulus.value(element(position), cell.width, words))
            }
            Role::Output(_) => Some(self.through(cell.only_link(), stimulus, words)),
            Role::Pulse(_) => Some(Value::Number(fired.is_some().into())),
            Role::Generator(_) if cell.width == 1 => Some(Value::Number((pending >= 0).into())),
            Role::Generator(_) => Some(Value::Number(pending as u64 & mask(cell.width))),
            Role::Logic(_) => self.logic[id].take().map(|logic| {
                let operands = logic.links.iter().map(|link| match link {
                    Some(link) => self.through(*link, stimulus, words),
                    None => words.free(Free::Open),
                });
                let operands = operands.collect_vec();
                words.apply(self.logic[id].insert(logic).function, &operands)
            }),
            &Role::Read { memory, port } => {
                let (read, storage) = (&self.netlist.memories[memory].reads[port], &self.memories[memory]);
                let is_sound = !storage.clashing.contains(&&*read.name);
                let word = fired.filter(|_| is_sound).map(|address| storage.contents.word(read.bank, address));
                match (fired, cell.links.first().copied().flatten()) {
                    (Some(_), _) if read.is_registered => std::mem::replace(&mut self.held[id], word),
                    (None, _) if read.is_registered => self.held[id],
                    (None, Some(chained)) => Some(self.through(chained, stimulus, words)),
                    _ => word,
                }
            }
        };
        self.history[row][id] = Some(value.unwrap_or_else(|| words.free(Free::Open)));
    }
}
