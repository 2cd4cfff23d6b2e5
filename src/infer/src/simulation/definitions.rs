//! Which words of a pair follow from the others, as far as its samples show.
//!
//! Wide words are defined by narrow ones where they can be, since an extension loses no range, and otherwise the earlier side's
//! words by the later side's.

use std::cmp::Reverse;

use cgra_tv_check::simulation::{Definition, Meaning, Product};
use cgra_tv_ir::program::automaton::PointId;
use cgra_tv_ir::program::{Side, Signal};
use cgra_tv_ir::term::{Term, Terms, mask, recurse, to_signed};
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::affine::combination;
use super::samples::{Samples, Vocabulary, state};

/// An affine definition is sought among so many terms, and has at most so many of them, with factors below the last.
const MAX_COLUMNS: usize = 40;
const MAX_SUMMANDS: usize = 4;
const MAX_FACTOR: u64 = 1 << 20;

/// The definitions that were refuted though the samples do not show it, as [`key`] gives them.
pub type Banned = FxHashSet<[Term; 3]>;

#[derive(Clone, Copy)]
struct Word {
    side: Side,
    position: usize,
    signal: Signal,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Resizing {
    Signed,
    Unsigned,
}

struct Fit<'a> {
    t: &'a Terms,
    samples: &'a Samples,
    arguments: &'a [Term],
    banned: &'a Banned,
    words: Vec<Word>,
    /// The position in `words`, by either variable.
    numbers: FxHashMap<Term, usize>,
    /// For each word that is defined: how, and by which others.
    meanings: Vec<Option<(Meaning, Vec<usize>)>>,
}

pub fn key(word: Signal, meaning: Meaning) -> [Term; 3] {
    match meaning {
        Meaning::Defined => [word.value; 3],
        Meaning::Is(signal) => [word.value, signal.value, signal.poison],
        Meaning::Cell(_, _, address) => [word.value, word.value, address],
    }
}

pub fn fitted(
    product: &Product,
    vocabulary: &Vocabulary,
    points: [PointId; 2],
    samples: &Samples,
    banned: &Banned,
) -> Vec<Definition> {
    let t = product.t;
    let of = |side| {
        state(product, points, side).iter().enumerate().map(move |(position, &signal)| Word { side, position, signal })
    };
    let order = |word: &Word| (Reverse(t.width(word.signal.value)), word.side, Reverse(word.position));
    let words = Side::BOTH.into_iter().flat_map(of).sorted_by_key(order).collect_vec();
    let numbers =
        words.iter().enumerate().flat_map(|(number, word)| [(word.signal.value, number), (word.signal.poison, number)]);
    let (numbers, meanings) = (numbers.collect(), vec![None; words.len()]);
    let mut fit = Fit { t, samples, arguments: &vocabulary.arguments, banned, words, numbers, meanings };
    for is_exact in [true, false] {
        for number in 0..fit.words.len() {
            if fit.meanings[number].is_none() && (is_exact || fit.words[number].side == Side::Earlier) {
                fit.meanings[number] = fit.meaning(number, is_exact);
            }
        }
    }
    for (word, meaning) in fit.words.iter().zip(&mut fit.meanings).filter(|(_, meaning)| meaning.is_none()) {
        let is_defined =
            !samples.of(word.signal.poison).contains(&1) && !banned.contains(&key(word.signal, Meaning::Defined));
        *meaning = is_defined.then(|| (Meaning::Defined, Vec::new()));
    }
    let (mut definitions, mut seen) = (Vec::new(), vec![false; fit.words.len()]);
    (0..fit.words.len()).for_each(|number| fit.list(number, &mut seen, &mut definitions));
    definitions
}

impl Fit<'_> {
    /// Adds its definition after those that it uses.
    fn list(&self, number: usize, seen: &mut [bool], definitions: &mut Vec<Definition>) {
        if let (false, Some((meaning, used))) = (std::mem::replace(&mut seen[number], true), &self.meanings[number]) {
            used.iter().for_each(|&other| recurse(|| self.list(other, seen, definitions)));
            let Word { side, position, .. } = self.words[number];
            definitions.push(Definition { side, position, meaning: *meaning });
        }
    }

    fn used_by(&self, terms: impl IntoIterator<Item = Term>) -> Vec<usize> {
        self.t.variables(terms).iter().filter_map(|variable| self.numbers.get(variable).copied()).unique().collect()
    }

    fn leads_to(&self, used: &[usize], number: usize) -> bool {
        let (mut pending, mut seen) = (used.to_vec(), FxHashSet::default());
        while let Some(other) = pending.pop() {
            if seen.insert(other) {
                pending.extend(self.meanings[other].iter().flat_map(|(_, used)| used));
            }
        }
        seen.contains(&number)
    }

    /// The values of `term` at another width.
    fn resized(&self, term: Term, width: u32, resizing: Resizing) -> impl Iterator<Item = u64> + '_ {
        let own = self.t.width(term).min(64);
        let resize =
            move |&value: &u64| if resizing == Resizing::Signed { to_signed(value, own) as u64 } else { value };
        self.samples.of(term).iter().map(resize).map(move |value| value & mask(width.min(64)))
    }

    fn resized_term(&self, term: Term, width: u32, resizing: Resizing) -> Term {
        let t = self.t;
        if t.width(term) >= width {
            t.slice(term, 0, width)
        } else {
            t.extend(resizing == Resizing::Signed, term, width)
        }
    }

    /// Whether the word has these values wherever it is not poison.
    fn has(&self, word: Signal, values: impl Iterator<Item = u64>) -> bool {
        let own = self.samples.of(word.value).iter().zip(self.samples.of(word.poison));
        own.zip(values).all(|((&own, &poison), value)| poison == 1 || own == value)
    }

    /// Unless `is_exact`, the word may be poison where its meaning is not.
    fn meaning(&self, number: usize, is_exact: bool) -> Option<(Meaning, Vec<usize>)> {
        let (t, samples, word) = (self.t, self.samples, self.words[number].signal);
        let (width, poisons) = (t.width(word.value), samples.of(word.poison));
        let Some(row) = poisons.iter().position(|&poison| poison == 0) else {
            return self.allowed(number, Meaning::Is(Signal { value: t.number(width, 0), poison: t.truth(true) }));
        };
        let of_value = |value: Term| self.with_poison(number, value, is_exact);
        let among = |terms: &[Term], is_resized: bool| {
            let terms = terms.iter().filter(|&&term| (t.width(term) != width) == is_resized);
            let resizings = [Resizing::Signed, Resizing::Unsigned].into_iter().take(1 + usize::from(is_resized));
            let mut matching = terms
                .cartesian_product(resizings)
                .filter(|&(&term, how)| self.has(word, self.resized(term, width, how)));
            matching.find_map(|(&term, how)| of_value(self.resized_term(term, width, how)))
        };
        let cell = || {
            let is_same = |own: Signal| {
                let mut pairs = poisons.iter().zip(samples.of(own.poison));
                t.width(own.value) == width
                    && self.has(word, samples.of(own.value).iter().copied())
                    && pairs.all(|(word, cell)| word == cell || !is_exact && word > cell)
            };
            samples.cells.iter().filter(|(_, own)| is_same(*own)).find_map(|&(cell, _)| self.allowed(number, cell))
        };
        let constant = || {
            let first = samples.of(word.value)[row];
            self.has(word, std::iter::repeat(first)).then(|| of_value(t.number(width, first))).flatten()
        };
        // The other side's words come first. A relation does not say what memory holds, so a cell comes before a constant.
        let others = self.words.iter().sorted_by_key(|other| other.side == self.words[number].side);
        let others = others.map(|other| other.signal.value).filter(|&other| other != word.value).collect_vec();
        (among(&others, false).or_else(cell).or_else(constant))
            .or_else(|| among(self.arguments, false))
            .or_else(|| among(&others, true))
            .or_else(|| among(self.arguments, true))
            .or_else(|| among(&samples.pool, false))
            .or_else(|| of_value(self.affine(number)?))
    }

    fn allowed(&self, number: usize, meaning: Meaning) -> Option<(Meaning, Vec<usize>)> {
        let used = match meaning {
            Meaning::Defined => Vec::new(),
            Meaning::Is(signal) => self.used_by([signal.value, signal.poison]),
            Meaning::Cell(_, _, address) => self.used_by([address]),
        };
        let is_banned = self.banned.contains(&key(self.words[number].signal, meaning));
        (!is_banned && !self.leads_to(&used, number)).then_some((meaning, used))
    }

    /// The meaning with this value, and a bit that says where it is poison.
    fn with_poison(&self, number: usize, value: Term, is_exact: bool) -> Option<(Meaning, Vec<usize>)> {
        let (t, samples) = (self.t, self.samples);
        let poisons = samples.of(self.words[number].signal.poison);
        let fits = |bits: &[Term]| {
            let columns = bits.iter().map(|&bit| samples.of(bit)).collect_vec();
            poisons.iter().enumerate().all(|(row, &own)| {
                let is_poison = columns.iter().any(|column| column[row] == 1);
                is_poison == (own == 1) || !is_exact && own == 1
            })
        };
        let inherited = self.used_by([value]).into_iter().map(|other| self.words[other].signal.poison).collect_vec();
        let computed = samples.pool.iter().filter(|&&bit| is_exact && t.width(bit) == 1).map(|&bit| vec![bit]);
        let mut options = [inherited, Vec::new()].into_iter().chain(computed).filter(|bits| fits(bits));
        options.find_map(|bits| self.allowed(number, Meaning::Is(Signal { value, poison: t.any(bits) })))
    }

    /// A sum of multiples of other words and of arguments.
    fn affine(&self, number: usize) -> Option<Term> {
        let (t, word) = (self.t, self.words[number].signal);
        let width =
            Some(t.width(word.value)).filter(|width| (2..=64).contains(width) && !self.samples.pool.is_empty())?;
        let free = (0..self.words.len()).filter(|&other| other != number && self.meanings[other].is_none());
        let terms = free.map(|other| self.words[other].signal.value).chain(self.arguments.iter().copied());
        let terms = terms.filter(|&term| t.width(term) > 1).take(MAX_COLUMNS).collect_vec();
        let poisons = self.samples.of(word.poison);
        let column = |values: &mut dyn Iterator<Item = u64>| {
            values.zip(poisons).filter(|&(_, &poison)| poison == 0).map(|(value, _)| value).collect_vec()
        };
        let of = |&term: &Term| column(&mut self.resized(term, width, Resizing::Signed));
        let columns = [column(&mut std::iter::repeat(1))].into_iter().chain(terms.iter().map(of)).collect_vec();
        let factors = combination(&columns, &of(&word.value), width)?;
        let summands = terms.iter().zip(&factors[1..]).filter(|&(_, &factor)| factor != 0).collect_vec();
        let is_small = |&(_, &factor): &(&Term, &u64)| to_signed(factor, width).unsigned_abs() < MAX_FACTOR;
        let add = |sum, (&term, &factor): (&Term, &u64)| {
            t.add(sum, t.mul(self.resized_term(term, width, Resizing::Signed), t.number(width, factor)))
        };
        (summands.len() <= MAX_SUMMANDS && summands.iter().all(is_small))
            .then(|| summands.into_iter().fold(t.number(width, factors[0]), add))
    }
}
