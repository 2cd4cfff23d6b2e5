//! Memory during a few steps: the stores so far, over contents that are an uninterpreted function of the address.
//!
//! A store to a buffer that may overlap this one changes a word in a way that depends only on the two places, the old word and
//! the stored one. Every real overlap is such a function, so what is proved for all of them holds for any overlap.

use std::rc::Rc;

use cgra_tv_ir::program::{Address, BufferId, Side, Signal, either};
use cgra_tv_ir::term::{BlackBox, Node, Op, Term, Terms, Uninterpreted};

/// The width of the operand that names buffers. It keeps these functions apart from those that a reader uses.
const TAG_BITS: u32 = 63;
/// The same for the word that stands for two places. Its lowest bits say whether they meet, and whether only in part.
const PLACES_BITS: u32 = 62;

/// A load, or a store.
#[derive(Clone, Copy)]
pub struct Access {
    pub guard: Term,
    pub buffer: BufferId,
    /// `None` for a store to all of the buffer.
    pub address: Option<Term>,
    pub signal: Signal,
}

pub type FirstWord<'a> = Rc<dyn Fn(BufferId, Term) -> Signal + 'a>;

/// One side's memory before its first store.
#[derive(Clone)]
pub struct Memory<'a> {
    pub first: FirstWord<'a>,
    /// The bit that is 1 where a store to the second buffer may change the first, which is another.
    pub overlaps: Rc<dyn Fn(BufferId, BufferId) -> Term + 'a>,
}

/// A word of which nothing is known, in a buffer of the caller's or of one side.
pub(super) fn unknown(t: &Terms, owner: Option<Side>, buffer: BufferId, width: u32, address: Term) -> Signal {
    let owner = owner.map_or(0, |side| 1 + side as u64);
    let operands = [t.number(TAG_BITS, (usize::from(buffer) as u64) << 2 | owner), address];
    let value = t.uninterpreted(Uninterpreted::Load, width, &operands);
    Signal { value, poison: t.uninterpreted(Uninterpreted::LoadIsPoison, 1, &operands) }
}

/// The owner and the buffer, if it is the value of an [`unknown`].
pub(super) fn buffer_of(t: &Terms, node: Node) -> Option<(Option<Side>, BufferId)> {
    let is_load = node.op == Op::Apply(BlackBox::Uninterpreted(Uninterpreted::Load));
    let tag = t.as_number(*node.operands().first().filter(|&&tag| is_load && t.width(tag) == TAG_BITS)?)? as usize;
    Some(((tag % 4).checked_sub(1).and_then(|side| Side::BOTH.get(side).copied()), BufferId::from(tag / 4)))
}

/// Whether it is a part of [`unknown`].
pub(super) fn is_contents(t: &Terms, term: Term) -> bool {
    let node = t.node(term);
    matches!(node.op, Op::Apply(BlackBox::Uninterpreted(Uninterpreted::Load | Uninterpreted::LoadIsPoison)))
        && t.width(node.operands()[0]) == TAG_BITS
}

pub(super) fn poison(t: &Terms, width: u32) -> Signal {
    Signal { value: t.number(width, 0), poison: t.truth(true) }
}

/// `left == right`, which is known where they differ by a constant.
pub(super) fn same(t: &Terms, left: Term, right: Term) -> Term {
    if left != right && t.width(left) <= 64 {
        let [left, right] = [left, right].map(|sum| Address::of(t, sum));
        if left.base == right.base {
            return t.truth(left.offset == right.offset);
        }
    }
    t.eq(left, right)
}

impl<'a> Memory<'a> {
    /// With buffers that do not overlap.
    pub fn apart(t: &'a Terms, first: impl Fn(BufferId, Term) -> Signal + 'a) -> Self {
        Self { first: Rc::new(first), overlaps: Rc::new(move |_, _| t.truth(false)) }
    }

    /// The word at `address` after `stores`.
    pub fn read<'s>(
        &self,
        t: &Terms,
        stores: impl IntoIterator<Item = &'s Access>,
        buffer: BufferId,
        address: Term,
    ) -> Signal {
        stores.into_iter().fold((self.first)(buffer, address), |older, store| match store.address {
            _ if store.buffer == buffer => {
                let hits = store.address.map_or(t.truth(true), |own| same(t, own, address));
                either(t, t.and(store.guard, hits), store.signal, older)
            }
            Some(own)
                if let overlaps = (self.overlaps)(buffer, store.buffer)
                    && overlaps != t.truth(false) =>
            {
                let number = |buffer: BufferId| usize::from(buffer) as u64 & 0x7fff_ffff;
                let buffers = t.number(TAG_BITS, number(buffer) << 32 | number(store.buffer));
                let places = t.uninterpreted(Uninterpreted::Store, PLACES_BITS, &[buffers, address, own]);
                let (meets, is_partial) = (t.bit(places, 0), t.bit(places, 1));
                let operands = [places, older.value, store.signal.value];
                let value = t.uninterpreted(Uninterpreted::Store, t.width(older.value), &operands);
                let poison = t.or(store.signal.poison, t.and(is_partial, older.poison));
                either(t, t.all([store.guard, overlaps, meets]), Signal { value, poison }, older)
            }
            _ => older,
        })
    }
}
