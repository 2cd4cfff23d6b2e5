//! A pointer is a place in the object that it was derived from, and reaches no other.

use std::rc::Rc;

use itertools::Itertools;

use super::{Signal, View, defined, either};
use crate::term::{Term, Terms};

const TAG_BITS: u32 = 32;

/// What one allocation, global or argument gives. It is counted in units of one size.
#[derive(Clone)]
pub struct Object {
    /// No other object of its run has it.
    pub number: u64,
    pub storage: Storage,
    /// In bytes, and a power of two.
    pub unit: u64,
    /// The position, among its units, of the offset 0.
    pub origin: Term,
    pub length: Term,
    /// Of the offset 0, unless an allocator chooses it.
    pub address: Option<Term>,
    /// What the offset 0 is known to be aligned to, in bytes.
    pub alignment: u64,
    pub reach: Reach,
}

#[derive(Clone)]
pub enum Storage {
    Null,
    /// A view of rank 1, with an element for each unit.
    Buffer(Rc<View>),
    /// A few values at fixed offsets, which the reader keeps itself.
    Cells,
    /// All that the pointers in the caller's memory lead to, by address. Each of them has an extent of its own.
    Loaded(Rc<View>),
    /// An allocation with room to align this object in.
    Padded(Rc<Object>),
    /// What it is that has no meaning.
    Unusable(&'static str),
}

/// Where the pointers to an object may be, unless they are poison.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reach {
    /// In it, or at its end.
    #[default]
    Inside,
    /// Outside too, but not so far that an offset in bytes wraps.
    Near,
    Anywhere,
}

impl PartialEq for Object {
    fn eq(&self, other: &Self) -> bool {
        self.number == other.number
    }
}

impl Object {
    pub fn view(&self) -> Option<&Rc<View>> {
        if let Storage::Buffer(view) | Storage::Loaded(view) = &self.storage { Some(view) } else { None }
    }

    pub fn is_loaded(&self) -> bool {
        matches!(self.storage, Storage::Loaded(_))
    }
}

#[derive(Clone, PartialEq)]
pub struct Pointer {
    /// Those that it may be derived from, in the order of their numbers. Only poison has none.
    pub targets: Vec<Rc<Object>>,
    /// The number of the one that it is derived from.
    tag: Term,
    /// If that is [`Storage::Loaded`], the address that was loaded.
    pub root: Term,
    /// In the units of that object, and of 64 bits.
    pub offset: Signal,
}

impl Pointer {
    /// To the offset 0.
    pub fn to(t: &Terms, object: Rc<Object>) -> Self {
        let (tag, zero) = (t.number(TAG_BITS, object.number), t.number(64, 0));
        Self { targets: vec![object], tag, root: zero, offset: defined(t, zero) }
    }

    pub fn poison(t: &Terms) -> Self {
        let zero = t.number(64, 0);
        Self {
            targets: Vec::new(),
            tag: t.number(TAG_BITS, 0),
            root: zero,
            offset: Signal { value: zero, poison: t.truth(true) },
        }
    }

    #[must_use]
    pub fn at(&self, offset: Signal) -> Self {
        Self { offset, ..self.clone() }
    }

    /// Its target, if it has only one.
    pub fn object(&self) -> Option<&Rc<Object>> {
        self.targets.iter().exactly_one().ok()
    }

    /// Each target that it can have, with the bit that is 1 where it does. One of them is 1, unless there is none.
    pub fn cases(&self, t: &Terms) -> Vec<(Term, Rc<Object>)> {
        let Some((last, others)) = self.targets.split_last() else { return Vec::new() };
        let mut cases = others.iter().map(|object| (t.equals(self.tag, object.number), object.clone())).collect_vec();
        cases.push((t.not(t.any(cases.iter().map(|&(holds, _)| holds))), last.clone()));
        cases.retain(|&(holds, _)| t.as_number(holds) != Some(0));
        cases
    }

    /// The same pointer, with room for `more` targets.
    #[must_use]
    pub fn widened(&self, t: &Terms, more: &[Rc<Object>]) -> Self {
        let all = self.targets.iter().chain(more).sorted_by_key(|object| object.number);
        let targets = all.dedup().cloned().collect_vec();
        let tag = match (&self.targets[..], targets.first()) {
            ([], Some(any)) => t.number(TAG_BITS, any.number),
            _ => self.tag,
        };
        Self { targets, tag, ..*self }
    }

    /// With `substitute` in place of each target that `is_lost`.
    #[must_use]
    pub fn retargeted(&self, t: &Terms, is_lost: impl Fn(&Rc<Object>) -> bool, substitute: &Rc<Object>) -> Self {
        let (lost, targets): (Vec<_>, Vec<_>) = self.targets.iter().cloned().partition(is_lost);
        if lost.is_empty() {
            return self.clone();
        } else if targets.iter().all(|target| target == substitute) {
            return Self::to(t, substitute.clone()).at(self.offset);
        }
        let is_kept = t.any(targets.iter().map(|object| t.equals(self.tag, object.number)));
        let tag = t.ite(is_kept, self.tag, t.number(TAG_BITS, substitute.number));
        Self { targets, tag, ..*self }.widened(t, std::slice::from_ref(substitute))
    }

    fn has_root(&self) -> bool {
        self.targets.iter().any(|object| object.is_loaded())
    }

    /// What a loop may change of it.
    pub fn words(&self) -> Vec<Signal> {
        let further = [(self.targets.len() > 1).then_some(self.tag), self.has_root().then_some(self.root)];
        let further = further.into_iter().flatten().map(|value| Signal { value, ..self.offset });
        [self.offset].into_iter().chain(further).collect()
    }

    /// With the next of `words` in place of its own.
    #[must_use]
    pub fn with_words(&self, words: &mut dyn Iterator<Item = Signal>) -> Self {
        let offset = words.next().unwrap_or(self.offset);
        let mut next =
            |is_word: bool, own: Term| is_word.then(|| words.next()).flatten().map_or(own, |word| word.value);
        let (tag, root) = (next(self.targets.len() > 1, self.tag), next(self.has_root(), self.root));
        Self { targets: self.targets.clone(), tag, root, offset }
    }

    /// Whether the two differ in nothing but their words.
    pub fn has_frame_of(&self, other: &Self) -> bool {
        self.targets == other.targets
    }

    pub(super) fn either(t: &Terms, condition: Term, then: &Self, otherwise: &Self) -> Self {
        let (a, b) = (then.widened(t, &otherwise.targets), otherwise.widened(t, &then.targets));
        Self {
            tag: t.ite(condition, a.tag, b.tag),
            root: t.ite(condition, a.root, b.root),
            offset: either(t, condition, a.offset, b.offset),
            targets: a.targets,
        }
    }
}
