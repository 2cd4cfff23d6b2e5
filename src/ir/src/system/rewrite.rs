//! A system with some of its terms replaced. The new one has a copy of the store, in which old terms keep their numbers.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

use super::{State, TransitionSystem};
use crate::term::{Op, Term, Terms, recurse, wiring};

impl TransitionSystem {
    /// With `image` of each output, signal, next value and property. It may add terms to this system's store.
    pub fn rewritten(&self, mut image: impl FnMut(Term) -> Term) -> Self {
        let mut new = Self { terms: Terms::default(), ..self.clone() };
        let nexts = new.states.iter_mut().filter_map(|state| state.next.as_mut());
        let properties = new.properties.iter_mut().flat_map(|(_, conditions)| conditions);
        for term in new.outputs.values_mut().chain(new.signals.values_mut()).chain(nexts).chain(properties) {
            *term = image(*term);
        }
        Self { terms: self.terms.clone(), ..new }
    }

    /// Makes a state of each part of a register that is loaded and read in parts, so that one can be known while another
    /// is not. Also gives what became of each term. `None` if there is no such register. First values are dropped.
    pub fn with_registers_split(&self) -> Option<(Self, FxHashMap<Term, Term>)> {
        let (t, mut states) = (&self.terms, Vec::new());
        let mut splitter = Splitter { t, images: FxHashMap::default(), parts: FxHashMap::default() };
        let cuts = self.cuts();
        for state in &self.states {
            let (node, mut borders) = (t.node(state.variable), BTreeSet::new());
            if let Some(next) = state.next.filter(|_| node.index_width == 0) {
                add_borders(t, next, 0, &mut borders, &mut BTreeSet::new());
            }
            borders.retain(|&border| cuts.contains(&(state.variable, border)));
            if borders.is_empty() {
                states.push((state.name.clone(), state.variable, state.next, 0));
                continue;
            }
            let (mut low, mut parts) = (0, Vec::new());
            for end in borders.into_iter().chain([node.width]) {
                let part = *parts.push_mut(t.variable(end - low));
                states.push((format!("{}[{}:{low}]", state.name, end - 1), part, state.next, low));
                low = end;
            }
            splitter.images.insert(state.variable, parts.into_iter().reduce(|low, high| t.concat(high, low))?);
        }
        if splitter.images.is_empty() {
            return None;
        }
        let state = |(name, variable, next, low): (String, Term, Option<Term>, u32)| {
            let next = next.map(|next| splitter.image(next));
            State { name, variable, initial: None, next: next.map(|next| splitter.part(next, low, t.width(variable))) }
        };
        let states = states.into_iter().map(state).collect();
        Some((Self { states, ..self.rewritten(|term| splitter.image(term)) }, splitter.images))
    }

    /// Each word, with each position at which a slice of it begins or ends.
    fn cuts(&self) -> BTreeSet<(Term, u32)> {
        let (t, mut cuts) = (&self.terms, BTreeSet::new());
        for term in t.cone(self.live_values()) {
            let (Op::Extract { low }, &[whole]) = (t.op(term), t.node(term).operands()) else { continue };
            // A register with an asynchronous reset is read through that.
            let whole = match (t.op(whole), t.node(whole).operands()) {
                (Op::Ite, &[_, reset, register]) if t.is_constant(reset) => register,
                _ => whole,
            };
            cuts.extend([(whole, low), (whole, low + t.width(term))]);
        }
        cuts
    }
}

/// The positions at which the values that `word` chooses among are joined. `word` lies from bit `low` up.
fn add_borders(t: &Terms, word: Term, low: u32, borders: &mut BTreeSet<u32>, seen: &mut BTreeSet<(Term, u32)>) {
    let parts = match (t.op(word), t.node(word).operands()) {
        _ if !seen.insert((word, low)) => return,
        (Op::Ite, &[_, then, otherwise]) => [(then, low), (otherwise, low)],
        (Op::Concat, &[upper, lower]) => {
            borders.insert(low + t.width(lower));
            [(upper, low + t.width(lower)), (lower, low)]
        }
        _ => return,
    };
    parts.into_iter().for_each(|(part, low)| recurse(|| add_borders(t, part, low, borders, seen)));
}

struct Splitter<'a> {
    t: &'a Terms,
    images: FxHashMap<Term, Term>,
    parts: FxHashMap<(Term, u32, u32), Term>,
}

impl Splitter<'_> {
    fn image(&mut self, term: Term) -> Term {
        let (t, node) = (self.t, self.t.node(term));
        let image = match (self.images.get(&term), node.op) {
            (Some(&known), _) => return known,
            (None, Op::Var(_)) => term,
            (None, Op::Extract { low }) => {
                let whole = recurse(|| self.image(node.operands()[0]));
                if whole == node.operands()[0] { term } else { self.part(whole, low, node.width) }
            }
            _ => t.rebuild_with(t, term, |operand| self.image(operand)),
        };
        self.images.insert(term, image);
        image
    }

    /// A slice, taken through choices and wiring.
    fn part(&mut self, whole: Term, low: u32, width: u32) -> Term {
        let t = self.t;
        if width == t.width(whole) {
            return whole;
        } else if let Some(&known) = self.parts.get(&(whole, low, width)) {
            return known;
        }
        let sliced = wiring::part(t, whole, low, width);
        let part = match (t.op(sliced), t.node(sliced).operands()) {
            (Op::Extract { low }, &[choice]) if t.op(choice) == Op::Ite => {
                let [condition, then, otherwise] = [0, 1, 2].map(|position| t.node(choice).operands()[position]);
                let [then, otherwise] = [then, otherwise].map(|arm| recurse(|| self.part(arm, low, width)));
                t.ite(condition, then, otherwise)
            }
            _ => sliced,
        };
        self.parts.insert((whole, low, width), part);
        part
    }
}
