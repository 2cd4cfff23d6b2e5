//! How far a netlist is from right, judged on a few elements with a few inputs. It guides the search for a mend.
//!
//! One bug may hide another in every output, so the outputs alone tell nothing. A probe counts the values on the way that
//! the reference computes and the netlist does not, and the faults on the way. Each mend lowers that count.

use cgra_tv_check::elements::Expected;
use cgra_tv_ir::affine::Int;
use cgra_tv_ir::netlist::{
    BankId, CellId, Function, Link, Memory, MemoryId, Role, ScheduledNetlist, Sequence, Source, noise,
};
use cgra_tv_ir::term::{Evaluator, Op, Tape, mask, recurse};
use cgra_tv_solve::Prover;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::dependence::last_write_to_row;

/// The widths of the inputs in each run. Small ones get through clamps.
const INPUT_BITS: [u32; 4] = [16, 8, 5, 3];
const MAX_CONE: usize = 100_000;
/// So many writes back, a word that was overwritten is still noticed.
const RECENT_WRITES: usize = 64;

/// Without a reference, a fault weighs so many bits less behind each further memory, up to so many memories. A mend
/// then counts even if it lets more faults be seen.
const BITS_PER_MEMORY: u32 = 6;
const MAX_MEMORIES: u32 = 6;

/// A value in each run.
type Values = [u64; INPUT_BITS.len()];

/// An element of an output, with the values that the reference computes for it.
pub struct Target {
    /// Among the reference's.
    array: usize,
    position: Int,
    wanted: FxHashSet<Values>,
    result: Option<(Values, u32)>,
}

/// Where the word comes from that a read port shows.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Origin {
    Written { pin: usize, cycle: Int },
    Given(u64),
    Idle,
    Fault,
}

/// A read port of a memory, and a cycle.
pub type Read = (usize, Int);

pub struct Probe<'a> {
    prover: &'a Prover,
    /// For each array of the netlist, the reference's.
    counterparts: Vec<usize>,
    tapes: FxHashMap<CellId, Tape>,
    origins: FxHashMap<(MemoryId, Read), Origin>,
}

/// The way back from one target.
struct Walk<'w, 'a> {
    probe: &'w mut Probe<'a>,
    netlist: &'w ScheduledNetlist,
    replaced: Option<(MemoryId, &'w Memory)>,
    values: FxHashMap<(CellId, Int), Values>,
    reads: Vec<(MemoryId, Read, Origin)>,
    faults: usize,
    /// That of a fault at the present place, and the last memory on the way there.
    weight: usize,
    behind: Option<MemoryId>,
}

fn element(array: usize, position: Int) -> Values {
    INPUT_BITS.map(|bits| noise((array, position, bits), bits))
}

impl Target {
    /// What a fault next to the output adds to a distance.
    pub fn fault_weight(&self) -> usize {
        if self.result.is_some() { 1 } else { 1 << (BITS_PER_MEMORY * MAX_MEMORIES) }
    }

    pub fn new(array: usize, position: Int, expected: Option<Expected>) -> Self {
        let Some(Expected { terms, word, elements }) = expected else {
            return Self { array, position, wanted: FxHashSet::default(), result: None };
        };
        let mut evaluator = Evaluator::new(INPUT_BITS.len());
        evaluator.include(&terms, [word]);
        for (array, position, variable) in elements {
            if evaluator.contains(variable) {
                let values = element(array, position).map(|value| value & mask(terms.width(variable)));
                evaluator.words_mut(variable).copy_from_slice(&values);
            }
        }
        evaluator.run();
        let values = |term| std::array::from_fn(|run| evaluator.words(term)[run]);
        let computed =
            terms.cone([word]).into_iter().filter(|&term| terms.node(term).is_narrow() && !terms.is_constant(term));
        Self {
            array,
            position,
            wanted: computed.map(values).collect(),
            result: Some((values(word), terms.width(word))),
        }
    }
}

impl<'a> Probe<'a> {
    /// It serves one netlist.
    pub fn new(counterparts: Vec<usize>, prover: &'a Prover) -> Self {
        Self { prover, counterparts, tapes: FxHashMap::default(), origins: FxHashMap::default() }
    }

    /// How wrong `target` is with one memory replaced, and the reads that it depends on.
    pub fn distance(
        &mut self,
        netlist: &ScheduledNetlist,
        replaced: Option<(MemoryId, &Memory)>,
        target: &Target,
    ) -> (usize, Vec<(MemoryId, Read, Origin)>) {
        let exit = netlist.outputs().rev().find_map(|(cell, port)| {
            let transfer = Some(port.transfer()).filter(|own| self.counterparts[own.array] == target.array)?;
            Some((cell, transfer.sequence.cycle.at(&transfer.sequence.with_value(target.position)??)))
        });
        let Some((cell, cycle)) = exit else { return (MAX_CONE * target.fault_weight(), Vec::new()) };
        let mut walk = Walk {
            probe: self,
            netlist,
            replaced,
            values: FxHashMap::default(),
            reads: Vec::new(),
            faults: 0,
            weight: target.fault_weight(),
            behind: None,
        };
        let result = walk.through(netlist.cells[cell].only_link(), cycle);
        let found: FxHashSet<&Values> = walk.values.values().collect();
        let missing = target.wanted.iter().filter(|values| !found.contains(values)).count();
        let is_wrong = target.result.is_some_and(|(wanted, width)| result.map(|value| value & mask(width)) != wanted);
        (missing + walk.faults + usize::from(is_wrong), walk.reads)
    }

    pub fn origin(&self, memory: &Memory, (port, cycle): Read) -> Origin {
        let Some(read) = memory.reads.get(port) else { return Origin::Fault };
        let Some(iteration) = read.sequence.in_cycle(cycle) else { return Origin::Idle };
        let address = read.sequence.value.at(&iteration);
        self.held(memory, (&read.name, &read.sequence), read.bank, address, cycle).unwrap_or(Origin::Fault)
    }

    /// `None` for a fault.
    fn held(&self, memory: &Memory, reader: (&str, &Sequence), id: BankId, address: Int, cycle: Int) -> Option<Origin> {
        let (bank, (name, reads)) = (&memory.banks[id], reader);
        let clashes = |name: &str, cycle: Int| {
            let mut own = memory.rivals.iter().filter(|pair| pair.iter().any(|rival| rival.name == name));
            own.any(|pair| pair.iter().all(|rival| rival.sequence.in_cycle(cycle).is_some()))
        };
        if clashes(name, cycle) {
            return None;
        } else if bank.writes.is_empty() {
            return bank.contents.get(address.rem_euclid(bank.rows * bank.width) as usize).copied().map(Origin::Given);
        }
        let row = address.div_euclid(bank.width);
        let last = last_write_to_row(bank, row, cycle, self.prover).ok()??;
        let write = &bank.writes[last.which];
        let written = write.sequence.cycle.at(&last.indices);
        let is_unread = |since: Int| {
            let mut earlier = reads.past(cycle).take_while(|read| read.0 >= since).map(|(_, address)| address);
            earlier.next().is_none_or(|wanted| earlier.all(|other| other != wanted))
        };
        let is_lost = write.sequence.value.at(&last.indices) != row
            && bank
                .past(cycle)
                .take(RECENT_WRITES)
                .find(|own| own.row == row)
                .is_some_and(|own| is_unread(own.cycle + bank.latency));
        match &write.source {
            _ if is_lost || clashes(&write.name, written) => None,
            &Source::Pin(pin) => Some(Origin::Written { pin, cycle: written }),
            Source::Row { bank: from, read } => {
                let address = (read.value.at(&last.indices) - row) * bank.width + address;
                self.held(memory, (&write.name, read), *from, address, written)
            }
        }
    }
}

impl Walk<'_, '_> {
    fn through(&mut self, link: Link, cycle: Int) -> Values {
        let key = (link.cell, cycle - link.delay);
        if let Some(&known) = self.values.get(&key) {
            return known;
        }
        let shown =
            (key.1 >= 0 && self.values.len() < MAX_CONE).then(|| recurse(|| self.shown(key.0, key.1))).flatten();
        self.faults += if shown.is_none() { self.weight } else { 0 };
        let width = self.netlist.cells[link.cell].width;
        *self.values.entry(key).or_insert(shown.unwrap_or(INPUT_BITS.map(|run| noise((key, run), width))))
    }

    /// `None` for a fault.
    fn shown(&mut self, id: CellId, cycle: Int) -> Option<Values> {
        let (cell, same) = (&self.netlist.cells[id], |value: u64| INPUT_BITS.map(|_| value));
        Some(match &cell.role {
            Role::Open | Role::Output(_) => return None,
            Role::Pulse(sequence) => same(sequence.in_cycle(cycle).is_some().into()),
            Role::Generator(sequence) => same(sequence.value.at(&sequence.pending(cycle)) as u64 & mask(cell.width)),
            Role::Input(port) => {
                let (array, sequence) = (port.transfer().array, &port.transfer().sequence);
                element(self.probe.counterparts[array], sequence.value.at(&sequence.in_cycle(cycle)?))
            }
            Role::Logic(function) => self.computed(id, function, cycle),
            &Role::Read { memory, port } => match self.origin(memory, (port, cycle)) {
                Origin::Written { pin, cycle } => self.stored(memory, pin, cycle),
                Origin::Given(word) => same(word),
                Origin::Idle => self.through((*cell.links.first()?)?, cycle),
                Origin::Fault => return None,
            },
        })
    }

    fn stored(&mut self, memory: MemoryId, pin: usize, cycle: Int) -> Values {
        let outer = (self.weight, self.behind.replace(memory));
        if outer.1 != Some(memory) {
            self.weight = (self.weight >> BITS_PER_MEMORY).max(1);
        }
        let values = self.through(self.netlist.memories[memory].inputs[pin], cycle);
        (self.weight, self.behind) = outer;
        values
    }

    fn origin(&mut self, memory: MemoryId, read: Read) -> Origin {
        let origin = match (self.replaced, self.probe.origins.get(&(memory, read))) {
            (Some((id, other)), _) if id == memory => self.probe.origin(other, read),
            (_, Some(&known)) => known,
            _ => {
                let origin = self.probe.origin(&self.netlist.memories[memory], read);
                *self.probe.origins.entry((memory, read)).or_insert(origin)
            }
        };
        self.reads.push((memory, read, origin));
        origin
    }

    fn computed(&mut self, id: CellId, function: &Function, cycle: Int) -> Values {
        let (links, node) = (&self.netlist.cells[id].links, function.terms.node(function.result));
        let link = |term| links[function.pins.iter().position(|&pin| pin == term)?];
        // A multiplexer that a schedule sets does not depend on its other operand.
        if let (Op::Ite, &[select, then, otherwise]) = (node.op, node.operands())
            && let [Some(select), Some(then), Some(otherwise)] = [select, then, otherwise].map(link)
            && matches!(self.netlist.cells[select.cell].role, Role::Pulse(_))
        {
            let chosen = if self.through(select, cycle)[0] == 1 { then } else { otherwise };
            return self.through(chosen, cycle);
        }
        let linked = || function.pins.iter().zip(links).filter_map(|(&pin, link)| Some((pin, (*link)?)));
        let operands: Vec<Values> = linked().map(|(_, link)| self.through(link, cycle)).collect();
        let new = || Tape::new(&function.terms, &linked().map(|(pin, _)| pin).collect::<Vec<_>>(), &[function.result]);
        let tape = self.probe.tapes.entry(id).or_insert_with(new);
        std::array::from_fn(|run| {
            operands.iter().enumerate().for_each(|(pin, values)| tape.set(pin, values[run]));
            tape.run();
            tape.get(0)
        })
    }
}
