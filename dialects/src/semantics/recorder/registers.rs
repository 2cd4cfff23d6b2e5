//! Turns the cells of a local buffer into words, where every access to it has a constant address.
//!
//! A variable on the stack and the same variable after `mem2reg` then give nearly the same terms. Whether a buffer was freed is
//! one more such cell.

use cgra_tv_ir::program::automaton::Effect;
use cgra_tv_ir::program::{BufferId, Contents, Finish, Signal, defined, either};
use cgra_tv_ir::term::{Copier, Op, Term, Terms};
use indexmap::{IndexMap, IndexSet};
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::outline::{Carried, Item, Loop, Outline};

/// A buffer with more cells in use stays in memory.
const MAX_CELLS: usize = 256;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Register {
    Cell(BufferId, u64),
    IsFreed(BufferId),
}

struct Promoter<'a> {
    t: &'a Terms,
    outline: Outline,
    /// It puts what was stored in place of what is loaded.
    copier: Copier<'a>,
    /// The addresses in use of each buffer that is promoted.
    cells: IndexMap<BufferId, IndexSet<u64>>,
    freed: FxHashSet<BufferId>,
    /// What each register was given under which literals, the latest last.
    history: FxHashMap<Register, Vec<(Vec<Term>, Signal)>>,
}

pub fn promoted(t: &Terms, mut outline: Outline, finish: &mut Finish) -> Outline {
    let cells = constant_cells(t, &outline, finish);
    let items = std::mem::take(&mut outline.items);
    let freed = items.iter().filter_map(|item| if let Item::Frees(_, buffer) = item { Some(*buffer) } else { None });
    let (freed, copier, history) = (freed.collect(), Copier::new(t, t), FxHashMap::default());
    let mut promoter = Promoter { t, outline, copier, cells, freed, history };
    let (written, mut open) = (promoter.written_by_loops(&items), Vec::new());
    for item in items {
        match item {
            Item::Does(literals, effect) => promoter.does(&literals, effect),
            Item::Frees(literals, buffer) => {
                let literals = promoter.literals(&literals);
                promoter.touch(&literals, buffer);
                promoter.write(Register::IsFreed(buffer), &literals, defined(t, t.truth(true)));
            }
            Item::Enters(number) => open.push(promoter.enters(number, &written[number])),
            Item::Leaves(number) => promoter.leaves(number, &written[number], &open.pop().unwrap_or_default()),
        }
    }
    finish.buffers.iter().for_each(|view| promoter.touch(&[], view.buffer.number));
    finish.words.iter_mut().for_each(|word| word.signal = promoter.signal(word.signal));
    promoter.outline.buffers.retain(|number, _| !promoter.cells.contains_key(number));
    promoter.outline
}

fn constant_cells(t: &Terms, outline: &Outline, finish: &Finish) -> IndexMap<BufferId, IndexSet<u64>> {
    let is_returned = |number| finish.buffers.iter().any(|view| view.buffer.number == number);
    let own =
        outline.buffers.values().filter(|buffer| buffer.contents == Contents::Local && !is_returned(buffer.number));
    let mut cells: IndexMap<_, IndexSet<u64>> = own.map(|buffer| (buffer.number, IndexSet::new())).collect();
    for item in &outline.items {
        if let Item::Does(_, Effect::Load { buffer, address, .. } | Effect::Store { buffer, address, .. }) = item
            && let Some(addresses) = cells.get_mut(buffer)
        {
            addresses.extend(t.as_number(*address));
            if !t.is_constant(*address) || addresses.len() > MAX_CELLS {
                cells.swap_remove(buffer);
            }
        }
    }
    cells
}

fn opposite(t: &Terms, literal: Term) -> Term {
    let node = t.node(literal);
    if node.op == Op::Not { node.operands()[0] } else { t.not(literal) }
}

impl Promoter<'_> {
    fn signal(&mut self, Signal { value, poison }: Signal) -> Signal {
        Signal { value: self.copier.copy(value), poison: self.copier.copy(poison) }
    }

    fn literals(&mut self, literals: &[Term]) -> Vec<Term> {
        let always = self.t.truth(true);
        literals.iter().map(|&literal| self.copier.copy(literal)).filter(|&literal| literal != always).collect()
    }

    fn register(&self, buffer: BufferId, address: Term) -> Option<Register> {
        let address = self.t.as_number(address).filter(|_| self.cells.contains_key(&buffer))?;
        Some(Register::Cell(buffer, address))
    }

    fn registers_of(&self, buffer: BufferId) -> Vec<Register> {
        let cells = self.cells.get(&buffer).into_iter().flatten().map(|&address| Register::Cell(buffer, address));
        cells.chain(self.freed.contains(&buffer).then_some(Register::IsFreed(buffer))).collect()
    }

    fn written_by_loops(&self, items: &[Item]) -> Vec<IndexSet<Register>> {
        let (mut written, mut open) = (vec![IndexSet::new(); self.outline.loops.len()], Vec::new());
        for item in items {
            let registers = match *item {
                Item::Does(_, Effect::Store { buffer, address, .. }) => Vec::from_iter(self.register(buffer, address)),
                Item::Does(_, Effect::Clear(buffer)) => self.registers_of(buffer),
                Item::Does(..) => continue,
                Item::Frees(_, buffer) => vec![Register::IsFreed(buffer)],
                Item::Enters(number) => {
                    open.push(number);
                    continue;
                }
                Item::Leaves(number) => {
                    open.pop();
                    written[number].iter().copied().collect()
                }
            };
            if let Some(&innermost) = open.last() {
                written[innermost].extend(registers);
            }
        }
        written
    }

    /// What it holds in a new buffer.
    fn fresh(&self, register: Register) -> Signal {
        let t = self.t;
        match register {
            Register::Cell(buffer, _) => {
                Signal { value: t.number(self.outline.buffers[&buffer].element.width(), 0), poison: t.truth(true) }
            }
            Register::IsFreed(_) => defined(t, t.truth(false)),
        }
    }

    fn write(&mut self, register: Register, literals: &[Term], signal: Signal) {
        self.history.entry(register).or_default().push((literals.into(), signal));
    }

    /// What it holds where `literals` hold.
    fn read(&self, register: Register, literals: &[Term]) -> Signal {
        let (t, mut known) = (self.t, literals.iter().copied().collect::<FxHashSet<Term>>());
        let (mut newer, mut oldest) = (Vec::new(), self.fresh(register));
        for (guard, signal) in self.history.get(&register).into_iter().flatten().rev() {
            let open = guard.iter().copied().filter(|literal| !known.contains(literal)).collect_vec();
            if open.is_empty() {
                oldest = *signal;
                break;
            } else if !open.iter().any(|&literal| known.contains(&opposite(t, literal))) {
                known.extend(open.iter().exactly_one().ok().map(|&only| opposite(t, only)));
                newer.push((t.all(open), *signal));
            }
        }
        newer.into_iter().rev().fold(oldest, |older, (condition, signal)| either(t, condition, signal, older))
    }

    /// Using a buffer that was freed is undefined behaviour.
    fn touch(&mut self, literals: &[Term], buffer: BufferId) {
        if self.freed.contains(&buffer) {
            let is_freed = self.read(Register::IsFreed(buffer), literals).value;
            self.outline.items.push(Item::Does([literals, &[is_freed]].concat(), Effect::Undefined));
        }
    }

    fn does(&mut self, literals: &[Term], effect: Effect) {
        let literals = self.literals(literals);
        let effect = match effect {
            Effect::Load { buffer, address, signal } => {
                self.touch(&literals, buffer);
                if let Some(register) = self.register(buffer, address) {
                    let held = self.read(register, &literals);
                    self.copier.bind(signal.value, held.value);
                    return self.copier.bind(signal.poison, held.poison);
                }
                Effect::Load { buffer, address: self.copier.copy(address), signal }
            }
            Effect::Store { buffer, address, signal } => {
                self.touch(&literals, buffer);
                let signal = self.signal(signal);
                if let Some(register) = self.register(buffer, address) {
                    return self.write(register, &literals, signal);
                }
                Effect::Store { buffer, address: self.copier.copy(address), signal }
            }
            Effect::Clear(buffer) => {
                for register in self.registers_of(buffer) {
                    self.write(register, &literals, self.fresh(register));
                }
                if self.cells.contains_key(&buffer) {
                    return;
                }
                effect
            }
            Effect::Copy | Effect::Undefined | Effect::Unmodelled => effect,
        };
        self.outline.items.push(Item::Does(literals, effect));
    }

    /// The loop carries `registers` after its own words. Gives the length of the history of each before the loop.
    fn enters(&mut self, number: usize, registers: &IndexSet<Register>) -> Vec<usize> {
        let mut own = std::mem::take(&mut self.outline.loops[number]);
        own.entry = self.literals(&own.entry);
        own.carried.iter_mut().for_each(|carried| carried.first = self.signal(carried.first));
        let lengths = registers.iter().map(|register| self.history.get(register).map_or(0, Vec::len)).collect();
        for &register in registers {
            let first = self.read(register, &own.entry);
            let present = self.outline.new_word(self.t, self.t.width(first.value));
            own.carried.push(Carried { first, present, next: present });
            self.write(register, &own.entry, present);
        }
        self.outline.loops[number] = own;
        self.outline.items.push(Item::Enters(number));
        lengths
    }

    fn leaves(&mut self, number: usize, registers: &IndexSet<Register>, lengths: &[usize]) {
        let (t, mut own): (_, Loop) = (self.t, std::mem::take(&mut self.outline.loops[number]));
        own.continues = self.literals(&own.continues);
        own.carried.iter_mut().for_each(|carried| carried.next = self.signal(carried.next));
        own.handed_on.iter_mut().for_each(|[_, last]| *last = self.signal(*last));
        let further = own.continues.iter().filter(|literal| !own.entry.contains(literal));
        let stops = further.exactly_one().ok().map(|&only| opposite(t, only));
        let last = own.entry.iter().copied().chain(stops).collect_vec();
        let start = own.carried.len() - registers.len();
        for ((&register, &length), carried) in registers.iter().zip(lengths).zip(&mut own.carried[start..]) {
            carried.next = self.read(register, &own.continues);
            let seen = self.outline.new_word(t, t.width(carried.next.value));
            own.handed_on.push([seen, self.read(register, &last)]);
            self.history.entry(register).or_default().truncate(length);
            self.write(register, &own.entry, seen);
        }
        self.outline.loops[number] = own;
        self.outline.items.push(Item::Leaves(number));
    }
}
