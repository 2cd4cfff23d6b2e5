//! The stores of an unrolled run to buffers that may overlap, in their order.
//!
//! This is `loops::order` for runs that are unrolled. A load sees the memory as the stores so far left it, which is
//! unknown but the same for both sides if they made the same stores. So each store is compared with the one at its position,
//! and by induction over the positions the later memory refines the earlier, however the buffers overlap.

use cgra_tv_dialects::arith::Signal;
use cgra_tv_dialects::semantics::{Buffer, Cell, Contents, Guard, Scalar, defined};
use cgra_tv_ir::term::{Term, Terms, Uninterpreted};

use super::memory::{Address, FirstContents};
use super::question::{Question, Subject};

struct Store {
    buffer: usize,
    runs: Term,
    address: Term,
    signal: Signal,
}

#[derive(Default)]
pub struct Sequence {
    /// With none, nothing is kept.
    buffers: Vec<usize>,
    stores: Vec<Store>,
    /// How many stores came before the start and the end of each `memref.copy` between the buffers.
    copies: Vec<usize>,
    may_hold_poison: bool,
}

impl Sequence {
    pub fn of(buffers: &[usize]) -> Self {
        Self { buffers: buffers.into(), ..Self::default() }
    }

    pub fn covers(&self, buffer: &Buffer) -> bool {
        buffer.contents == Contents::Shared && self.buffers.contains(&buffer.number)
    }

    pub fn load(&self, t: &Terms, first: &mut FirstContents, cell: &Cell) -> Signal {
        // After each store, every buffer is as good as another one, of which nothing is known.
        let number = cell.buffer.number + ((self.stores.len() + 1) << 32);
        let value = first.of_number(t, number, cell.buffer.element.width(), Address::of(t, cell.address));
        if !self.may_hold_poison {
            return defined(t, value);
        }
        Signal {
            value,
            poison: t.uninterpreted(Uninterpreted::LoadIsPoison, 1, &[t.number(64, number as u64), cell.address]),
        }
    }

    pub fn store(&mut self, t: &Terms, guard: &Guard, cell: &Cell, signal: Signal) {
        self.may_hold_poison |= signal.poison != t.truth(false);
        self.stores.push(Store { buffer: cell.buffer.number, runs: guard.holds, address: cell.address, signal });
    }

    pub fn copy(&mut self) {
        self.copies.extend((!self.buffers.is_empty()).then_some(self.stores.len()));
    }

    /// Asks that `later` makes the same stores. They are compared as bits, since another buffer may read them as such.
    pub fn compare(&self, later: &Self, t: &Terms, question: &mut Question) {
        let mut compare = |signals: [Signal; 2]| {
            question.compare(Subject::Word("a store".into(), Scalar::Integer(t.width(signals[0].value))), signals);
        };
        let buffers = |sequence: &Self| sequence.stores.iter().map(|store| store.buffer).collect::<Vec<_>>();
        if buffers(self) != buffers(later) || !later.copies.is_empty() && later.copies != self.copies {
            return compare([false, true].map(|bit| defined(t, t.truth(bit))));
        }
        for (old, new) in self.stores.iter().zip(&later.stores) {
            // Poison stands for "anything will do".
            let where_it_runs = |signal: Signal| Signal { poison: t.or(signal.poison, t.not(old.runs)), ..signal };
            compare([old.runs, new.runs].map(|runs| defined(t, runs)));
            compare([old.address, new.address].map(|address| where_it_runs(defined(t, address))));
            compare([old.signal, new.signal].map(where_it_runs));
        }
    }
}
