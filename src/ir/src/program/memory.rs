//! Memories as words at addresses, with no theory of arrays: an address that may equal another is tested against it.

use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use super::{Buffer, BufferId, Signal, either};
use crate::term::{Op, Term, Terms, mask, recurse};

/// A term plus a constant. Two addresses with one base are told apart by their offsets alone.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Address {
    pub base: Option<Term>,
    pub offset: u64,
}

impl Address {
    /// For a sum of at most 64 bits. Only so many levels of it are opened, since it may be a long chain.
    pub fn of(t: &Terms, sum: Term) -> Self {
        Self::opened(t, sum, 8)
    }

    fn opened(t: &Terms, sum: Term, levels: u32) -> Self {
        let (node, part) = (t.node(sum), |term| recurse(|| Self::opened(t, term, levels - 1)));
        let (base, offset) = match (node.op, node.operands()) {
            (Op::Const(number), _) => (None, number),
            _ if levels == 0 => (Some(sum), 0),
            (Op::Add, &[left, right]) => {
                let (left, right) = (part(left), part(right));
                (
                    left.base.into_iter().chain(right.base).reduce(|a, b| t.add(a, b)),
                    left.offset.wrapping_add(right.offset),
                )
            }
            (Op::Sub, &[left, right]) if let Some(number) = t.as_number(right) => {
                let left = part(left);
                (left.base, left.offset.wrapping_sub(number))
            }
            (Op::Mul, &[left, right]) if let Some(factor) = t.as_number(right) => {
                let left = part(left);
                (left.base.map(|base| t.mul(base, right)), left.offset.wrapping_mul(factor))
            }
            _ => (Some(sum), 0),
        };
        Self { base, offset: offset & mask(node.width) }
    }

    pub fn term(self, t: &Terms) -> Term {
        self.base.map_or(t.number(64, self.offset), |base| t.add(base, t.number(64, self.offset)))
    }
}

/// What the caller's buffers hold at first, as far as either program has asked.
#[derive(Default)]
pub struct FirstContents {
    /// By buffer and version. Version 0 is what the caller gives.
    versions: FxHashMap<(BufferId, usize), Words>,
    /// How many pairs of addresses were compared.
    pub effort: usize,
}

#[derive(Default)]
struct Words {
    words: IndexMap<Address, Term, FxBuildHasher>,
    bases: FxHashSet<Option<Term>>,
}

impl FirstContents {
    /// The words of the caller's that were asked for, in that order.
    pub fn words(&self, buffer: &Buffer) -> Option<&IndexMap<Address, Term, FxBuildHasher>> {
        self.versions.get(&(buffer.number, 0)).map(|version| &version.words)
    }

    pub fn at(&mut self, t: &Terms, buffer: &Buffer, address: Address) -> Term {
        self.of_version(t, buffer, 0, address)
    }

    /// The contents of two versions are unrelated.
    pub fn of_version(&mut self, t: &Terms, buffer: &Buffer, version: usize, address: Address) -> Term {
        let Words { words, bases } = self.versions.entry((buffer.number, version)).or_default();
        if let Some(&known) = words.get(&address) {
            return known;
        }
        bases.insert(address.base);
        let mut word = t.variable(buffer.element.width());
        for (other, &known) in
            words.iter().take_while(|_| bases.len() > 1).filter(|(other, _)| other.base != address.base)
        {
            word = t.ite(t.eq(other.term(t), address.term(t)), known, word);
            self.effort += 1;
        }
        *words.entry(address).or_insert(word)
    }
}

/// The stores to one buffer.
#[derive(Default)]
pub struct Stores {
    all: Vec<(Address, Signal)>,
    pub latest: IndexMap<Address, usize, FxBuildHasher>,
    bases: FxHashSet<Option<Term>>,
}

impl Stores {
    pub fn add(&mut self, address: Address, signal: Signal) {
        self.latest.insert(address, self.all.len());
        self.bases.insert(address.base);
        self.all.push((address, signal));
    }

    /// The word at `address`, and the number of stores that it was compared with.
    pub fn read(&self, t: &Terms, address: Address, first: impl FnOnce() -> Signal) -> (Signal, usize) {
        let (known, rest) =
            self.latest.get(&address).map_or_else(|| (first(), &self.all[..]), |&at| (self.all[at].1, &self.all[at..]));
        if self.bases.len() == 1 && self.bases.contains(&address.base) {
            return (known, 0);
        }
        let others = rest.iter().filter(|(other, _)| other.base != address.base);
        (
            others.fold(known, |older, &(other, newer)| either(t, t.eq(other.term(t), address.term(t)), newer, older)),
            rest.len(),
        )
    }
}
