//! Memories. A read outside one gives `x`, and a write outside does nothing. One that is never written is a ROM, and
//! keeps what `initial` blocks and `$readmem` put there.

use std::collections::BTreeMap;

use cgra_tv_ir::error::{Place, Result};
use cgra_tv_ir::system::Origin;
use cgra_tv_ir::term::wiring::any_bit;
use cgra_tv_ir::term::{Bits, Op, Rejoiner, Term, Terms};
use itertools::Itertools;

use super::cells::kept_apart;
use super::system::Builder;
use super::{Bit, Clock, Netlist, Signal, Source, json};

/// A larger memory is not taken word by word.
const MAX_EXPOSED_WORDS: u64 = 1 << 16;

pub struct Memory {
    pub name: String,
    pub width: u32,
    pub size: u64,
    /// The address of its first word.
    offset: u64,
    /// In the order in which they take effect.
    pub(super) writes: Vec<WritePort>,
    /// By index, each bit that has a first value.
    pub(super) initial: BTreeMap<u64, Vec<Option<bool>>>,
    /// The source of its first word, after [`Netlist::expose_words`].
    pub first_word: Option<usize>,
    /// Why it has no model.
    flaw: Option<&'static str>,
    pub place: Place,
}

pub(super) struct WritePort {
    pub number: u64,
    /// By their numbers, whether it wins over the earlier ports. Otherwise two writes to one word race.
    pub overrides: Vec<bool>,
    pub clock: Clock,
    pub address: Vec<Bit>,
    pub data: Vec<Bit>,
    /// One for each bit of the data.
    pub enable: Vec<Bit>,
    pub place: Place,
}

/// Consecutive words, which override those of a lower priority.
pub(super) struct InitialPort {
    pub memory: usize,
    pub priority: u64,
    pub address: Vec<Bit>,
    pub data: Vec<Bit>,
    /// For the bits of each word. With none, all are enabled.
    pub enable: Vec<Bit>,
}

/// What one port does at the clock's edge.
pub(super) struct Write {
    /// The bit that is 1 where it writes anything.
    pub happens: Term,
    pub index: Term,
    data: Term,
    /// The bits that it writes, unless it is always all of them.
    mask: Option<Term>,
}

impl WritePort {
    /// Its data. In a part of a design, an `x` stays even where it is masked, so bits that are never enabled become 0.
    fn written(&self, wires: &Builder, enable: Term) -> Term {
        let mut rejoiner = Rejoiner::new(wires.t);
        let mut is_unused = |at: u32| wires.is_part && wires.t.as_number(rejoiner.slice(enable, at, 1)) == Some(0);
        wires.word(
            &self
                .data
                .iter()
                .zip(0..)
                .map(|(&bit, at)| if is_unused(at) { Bit::Fixed(false) } else { bit })
                .collect_vec(),
        )
    }
}

impl Write {
    /// The word at its index after it happened.
    pub fn over(&self, t: &Terms, earlier: impl FnOnce() -> Term) -> Term {
        self.mask.map_or(self.data, |mask| t.or(t.and(self.data, mask), t.and(earlier(), t.not(mask))))
    }
}

impl Memory {
    pub(super) fn new(name: String, declared: &json::Memory, place: Place) -> Self {
        let json::Memory { width, size, start_offset, .. } = *declared;
        let (writes, initial, offset) = (Vec::new(), BTreeMap::new(), start_offset.unsigned_abs());
        let flaw = (start_offset < 0).then_some("negative addresses");
        Self { name, width, size, offset, writes, initial, first_word: None, flaw, place }
    }

    pub(super) fn add_write_port(&mut self, port: WritePort) {
        self.writes.insert(self.writes.partition_point(|other| other.number < port.number), port);
    }

    pub fn is_written(&self) -> bool {
        !self.writes.is_empty()
    }

    pub fn index_width(&self) -> u32 {
        self.size.next_power_of_two().ilog2().max(1)
    }

    pub(super) fn require_clock(&self, wires: &Builder) -> Result<()> {
        self.writes.iter().try_for_each(|port| wires.require_clock(port.clock, &port.place))
    }

    pub(super) fn require_model(&self) -> Result<()> {
        let origin = |flaw| Origin { place: self.place.clone(), what: format!("the memory {} with {flaw}", self.name) };
        self.flaw.map_or(Ok(()), |flaw| Err(origin(flaw).unmodelled()))
    }

    /// The index of an address, and the bit that is 1 where it lies inside.
    fn locate(&self, wires: &Builder, address: Term) -> (Term, Term) {
        let (t, own) = (wires.t, wires.t.width(address));
        let index =
            |word: Term| wires.slice(t.zext(word, t.width(word).max(self.index_width())), 0, self.index_width());
        if self.offset == 0 && 1u64.checked_shl(own).is_some_and(|count| count <= self.size) {
            return (index(address), t.truth(true));
        }
        // With a spare bit, an address below the first wraps to one beyond the last.
        let width = own.max((self.offset + self.size).max(1).ilog2() + 1) + 1;
        let wide = t.zext(address, width);
        let distance = if self.offset == 0 { wide } else { t.sub(wide, t.number(width, self.offset)) };
        (index(if self.offset == 0 { address } else { distance }), t.ult(distance, t.number(width, self.size)))
    }

    fn address(wires: &Builder, bits: &[Bit]) -> Term {
        let needed = bits.iter().rposition(|&bit| bit != Bit::Fixed(false));
        needed.map_or(wires.t.truth(false), |top| wires.word(&bits[..=top]))
    }

    /// `number` is its own in the netlist, and `place` that of the read.
    pub(super) fn read(&self, number: usize, wires: &Builder, address: &[Bit], place: &Place) -> Result<Term> {
        self.require_model()?;
        let (t, (index, is_inside)) = (wires.t, self.locate(wires, Self::address(wires, address)));
        let undefined = |what: String| wires.undefined(self.width, Origin { place: place.clone(), what });
        let word = if self.is_written() {
            wires.stored(number, index)?
        } else {
            let unset = undefined(format!("the x of a word of {} that is never given a value", self.name));
            self.looked_up(wires, index, unset, 0, self.index_width())
        };
        let word = kept_apart(wires, index, word);
        Ok(match t.as_number(is_inside) {
            Some(1) => word,
            _ => t.ite(is_inside, word, undefined(format!("the x of a read outside {}", self.name))),
        })
    }

    /// The first value among the words from `first` on that the low `bits` of `index` choose.
    fn looked_up(&self, wires: &Builder, index: Term, unset: Term, first: u64, bits: u32) -> Term {
        let t = wires.t;
        let Some((_, word)) = self.initial.range(first..first + (1 << bits)).next() else { return unset };
        let Some(top) = bits.checked_sub(1) else { return partly_known(t, word, || unset) };
        let half = |upper: u64| self.looked_up(wires, index, unset, first + (upper << top), top);
        let select = wires.slice(index, top, 1);
        t.as_number(select).map_or_else(|| t.ite(select, half(1), half(0)), half)
    }

    /// In the order in which they take effect. `state` is the variable of what they write.
    pub(super) fn writes(&self, wires: &Builder, state: Term) -> Result<Vec<Write>> {
        self.require_model()?;
        let (t, mut writes) = (wires.t, Vec::<Write>::new());
        for port in &self.writes {
            let enable = wires.word(&port.enable);
            let uniform =
                if port.enable.iter().all_equal() { Some(wires.word(&port.enable[..1])) } else { as_bit(t, enable) };
            let [address, mut data] = [Self::address(wires, &port.address), port.written(wires, enable)]
                .map(|word| where_enabled(t, enable, word));
            let (index, is_inside) = self.locate(wires, address);
            let happens = t.and(uniform.unwrap_or_else(|| any_bit(t, enable)), is_inside);
            let happens = t.and(happens, wires.is_clocked(port.clock, state));
            let rivals = self
                .writes
                .iter()
                .zip(&writes)
                .filter(|(other, _)| port.overrides.get(other.number as usize) != Some(&true));
            let collides = t.any(rivals.map(|(_, write)| {
                let share_bits = write.mask.map_or(t.truth(true), |mask| any_bit(t, t.and(mask, enable)));
                t.all([write.happens, t.eq(write.index, index), share_bits])
            }));
            if t.as_number(collides) != Some(0) {
                let what = format!("the race of two writes to one word of {}", self.name);
                let undefined =
                    |width| wires.undefined(width, Origin { place: port.place.clone(), what: what.clone() });
                data = t.ite(t.and(collides, undefined(1)), undefined(self.width), data);
            }
            writes.push(Write { happens, index, data, mask: uniform.is_none().then_some(enable) });
        }
        Ok(writes)
    }
}

/// The bit of which `word` is only copies, if it is a choice between all zeros and all ones.
fn as_bit(t: &Terms, word: Term) -> Option<Term> {
    let is_choice = |term: Term| t.op(term) == Op::Ite;
    let mut bits = rustc_hash::FxHashMap::<Term, Term>::default();
    let (mut pending, mut choices) = (vec![word], std::collections::BTreeSet::new());
    while let Some(term) = pending.pop() {
        if !is_choice(term) {
            let value = t.as_constant(term).filter(|bits| bits.is_zero() || *bits == Bits::ones(bits.width()))?;
            bits.insert(term, t.truth(!value.is_zero()));
        } else if choices.insert(term) {
            pending.extend(&t.node(term).operands()[1..]);
        }
    }
    // A term comes after its operands.
    for term in choices {
        let &[condition, then, otherwise] = t.node(term).operands() else { return None };
        let (then, otherwise) = (bits[&then], bits[&otherwise]);
        let is_condition = (t.as_number(then), t.as_number(otherwise)) == (Some(1), Some(0));
        bits.insert(term, if is_condition { condition } else { t.ite(condition, then, otherwise) });
    }
    Some(bits[&word])
}

/// `word` wherever `enable` is not 0. Yosys gives a port an `x` under the same conditions that disable it.
fn where_enabled(t: &Terms, mut enable: Term, mut word: Term) -> Term {
    let is_zero = |term: Term| t.as_constant(term).is_some_and(|bits| bits.is_zero());
    while let (Op::Ite, Op::Ite) = (t.op(enable), t.op(word)) {
        let (ours, theirs) = (t.node(enable), t.node(word));
        let Some(disabled) = (1..3).find(|&arm| is_zero(ours.operands()[arm])) else { break };
        if ours.operands()[0] != theirs.operands()[0] {
            break;
        }
        (enable, word) = (ours.operands()[3 - disabled], theirs.operands()[3 - disabled]);
    }
    word
}

/// A word with the bits that are known, and those of `others` elsewhere.
pub(super) fn partly_known(t: &Terms, bits: &[Option<bool>], others: impl FnOnce() -> Term) -> Term {
    let known = constant(t, bits.iter().map(|&bit| bit == Some(true)));
    if bits.iter().all(Option::is_some) {
        return known;
    }
    t.or(known, t.and(others(), constant(t, bits.iter().map(Option::is_none))))
}

/// There is at least one bit.
pub(super) fn constant(t: &Terms, lowest_first: impl DoubleEndedIterator<Item = bool>) -> Term {
    let digits: String = lowest_first.rev().map(|bit| if bit { '1' } else { '0' }).collect();
    t.constant(&Bits::parse(digits.len() as u32, &digits, 2).expect("binary digits"))
}

impl Netlist {
    /// Gives the memories their first values.
    pub(super) fn load_memories(&mut self, mut ports: Vec<InitialPort>) {
        ports.sort_by_key(|port| port.priority);
        let (terms, clock) = (Terms::default(), self.inferred_clock(|_| true));
        let builder = Builder::new(self, &terms, &clock, &|instance| Err(instance.as_black_box().unmodelled()));
        let values = ports.iter().map(|port| port.evaluated(&builder)).collect_vec();
        drop(builder);
        for (port, value) in ports.iter().zip(values) {
            let memory = &mut self.memories[port.memory];
            let Some(InitialWords { address, data, enable }) = value else {
                memory.flaw = Some("first values that are not constant");
                continue;
            };
            for (word, address) in data.chunks(memory.width as usize).zip(address..) {
                let Some(index) = address.checked_sub(memory.offset).filter(|&index| index < memory.size) else {
                    continue;
                };
                let stored = memory.initial.entry(index).or_insert_with(|| vec![None; word.len()]);
                (0..word.len()).filter(|&at| enable.get(at) != Some(&false)).for_each(|at| stored[at] = word[at]);
            }
        }
    }

    /// Makes each word of each memory that is written a source, and the signal `name[address]`.
    pub fn expose_words(&mut self) {
        for (number, memory) in self.memories.iter_mut().enumerate().filter(|(_, memory)| memory.is_written()) {
            if memory.size > MAX_EXPOSED_WORDS {
                memory.flaw = Some("more than 65536 words");
                continue;
            }
            memory.first_word = Some(self.sources.len());
            for index in 0..memory.size {
                let bits = (0..memory.width).map(|offset| Bit::Of { source: self.sources.len(), offset }).collect();
                self.signals
                    .insert(format!("{}[{}]", memory.name, memory.offset + index), Signal { bits, lowest: Some(0) });
                self.sources.push(Source::Word { memory: number, index });
            }
        }
    }
}

struct InitialWords {
    address: u64,
    data: Vec<Option<bool>>,
    enable: Vec<bool>,
}

impl InitialPort {
    /// `None` unless its inputs are constant. No pass has folded them, so they may come from cells.
    fn evaluated(&self, wires: &Builder) -> Option<InitialWords> {
        let value = |&bit: &Bit| match bit {
            Bit::Fixed(value) => Some(value),
            _ => wires.t.as_number(wires.word(&[bit])).map(|number| number == 1),
        };
        let enable: Vec<bool> = self.enable.iter().map(value).collect::<Option<_>>()?;
        if !enable.is_empty() && !enable.contains(&true) {
            return Some(InitialWords { address: 0, data: Vec::new(), enable });
        }
        let datum = |bit: &Bit| match wires.netlist.source_of(*bit) {
            Some(Source::Undefined { .. }) => Some(None),
            _ => value(bit).map(Some),
        };
        let address = wires.t.as_number(Memory::address(wires, &self.address))?;
        Some(InitialWords { address, data: self.data.iter().map(datum).collect::<Option<_>>()?, enable })
    }
}
