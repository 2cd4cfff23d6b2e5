//! Splits the wide registers and memories of a system into lanes of one word each.
//!
//! A buffer of several words is often one register, written under a mask. In lanes, each word only moves.

use cgra_tv_ir::system::{State, TransitionSystem};
use cgra_tv_ir::term::{Op, Rejoiner, Term, Terms, recurse, wiring};
use itertools::Itertools;
use rustc_hash::FxHashMap;

/// Copies the terms of a system to another store.
pub(super) struct Lanes<'a> {
    from: &'a Terms,
    t: &'a Terms,
    rejoiner: Rejoiner<'a>,
    lane_bits: u32,
    wholes: FxHashMap<Term, Term>,
    /// By the lowest bit of the lane. A lane of a memory is a memory.
    lanes: FxHashMap<(Term, u32), Term>,
    /// By memory and index, in the new store.
    reads: FxHashMap<(Term, Term), Term>,
}

impl<'a> Lanes<'a> {
    pub fn new(system: &'a TransitionSystem, t: &'a Terms, lane_bits: u32) -> Self {
        let (from, (wholes, lanes, reads)) = (&system.terms, Default::default());
        let mut own = Self { from, t, rejoiner: Rejoiner::new(t), lane_bits, wholes, lanes, reads };
        for state in &system.states {
            let node = from.node(state.variable);
            let lanes = own.spans(state.variable).map(|(low, width)| (low, t.array_variable(node.index_width, width)));
            let lanes = lanes.collect_vec();
            own.lanes.extend(lanes.iter().map(|&(low, lane)| ((state.variable, low), lane)));
            if node.index_width == 0 {
                own.bind(state.variable, &lanes.into_iter().map(|(_, lane)| lane).collect_vec());
            }
        }
        own
    }

    /// Makes `variable` these terms side by side.
    pub fn bind(&mut self, variable: Term, lowest_first: &[Term]) {
        self.wholes.insert(variable, self.rejoiner.join(lowest_first));
    }

    /// The lowest bit and the width of each lane.
    fn spans(&self, term: Term) -> impl Iterator<Item = (u32, u32)> + use<> {
        let (width, lane_bits) = (self.from.width(term), self.lane_bits);
        (0..width).step_by(lane_bits as usize).map(move |low| (low, lane_bits.min(width - low)))
    }

    /// The variables that a state's has become.
    pub fn variables(&self, variable: Term) -> Vec<Term> {
        self.spans(variable).map(|(low, _)| self.lanes[&(variable, low)]).collect()
    }

    /// A state without a next value keeps its own. An initial value that is no constant becomes the state's variable.
    pub fn states(&mut self, state: &State) -> Vec<State> {
        let is_split = self.from.width(state.variable) > self.lane_bits;
        let lanes = self.spans(state.variable).map(|(low, width)| State {
            name: if is_split { format!("{}[{}:{low}]", state.name, low + width - 1) } else { state.name.clone() },
            variable: self.lanes[&(state.variable, low)],
            initial: state.initial.map(|initial| match self.from.is_constant(initial) {
                true => self.part(initial, low, width),
                false => self.lanes[&(state.variable, low)],
            }),
            next: Some(self.lane(state.next.unwrap_or(state.variable), low)),
        });
        lanes.collect()
    }

    /// Of a word, and not of a memory.
    pub fn whole(&mut self, term: Term) -> Term {
        if let Some(&known) = self.wholes.get(&term) {
            return known;
        }
        let (from, t, node) = (self.from, self.t, self.from.node(term));
        let copy = recurse(|| match (node.op, node.operands()) {
            (Op::Var(_), _) => t.variable_like(node),
            (Op::Extract { low }, &[whole]) => self.part(whole, low, node.width),
            (Op::Read, _) => self.by_lanes(term, 0, node.width),
            (Op::Concat, &[high, low]) => {
                let parts = [self.whole(low), self.whole(high)];
                self.rejoiner.join(&parts)
            }
            (Op::Eq, &[a, b]) => wiring::equal_unless_x(t, self.whole(a), self.whole(b)),
            _ => t.rebuild_with(from, term, |operand| self.whole(operand)),
        });
        self.wholes.insert(term, copy);
        copy
    }

    pub fn part(&mut self, whole: Term, low: u32, width: u32) -> Term {
        let node = self.from.node(whole);
        let border = node.operands().last().map_or(0, |&last| self.from.width(last));
        recurse(|| match (node.op, node.operands()) {
            (Op::Extract { low: lowest }, &[inner]) => self.part(inner, lowest + low, width),
            (Op::Concat | Op::Zext, &[.., last]) if low + width <= border => self.part(last, low, width),
            (Op::Concat, &[high, _]) if low >= border => self.part(high, low - border, width),
            (Op::Concat, &[high, last]) => {
                let parts = [self.part(last, low, border - low), self.part(high, 0, low + width - border)];
                self.rejoiner.join(&parts)
            }
            (Op::Ite | Op::Not | Op::And | Op::Or | Op::Xor, _) if node.width > self.lane_bits => {
                self.by_lanes(whole, low, width)
            }
            _ => {
                let copy = self.whole(whole);
                self.rejoiner.slice(copy, low, width)
            }
        })
    }

    /// Whole lanes are built, however little of them is wanted, so that all their users share them.
    fn by_lanes(&mut self, whole: Term, low: u32, width: u32) -> Term {
        let mut parts = Vec::new();
        for first in (low - low % self.lane_bits..low + width).step_by(self.lane_bits as usize) {
            let (lane, start) = (self.lane(whole, first), low.max(first));
            parts.push(self.rejoiner.slice(lane, start - first, (low + width).min(first + self.lane_bits) - start));
        }
        self.rejoiner.join(&parts)
    }

    /// Only a state is read. A port that writes part of a word also reads what the ports before it have left.
    fn read(&mut self, memory: Term, index: Term) -> Term {
        if let Some(&known) = self.reads.get(&(memory, index)) {
            return known;
        }
        let (t, node) = (self.t, self.t.node(memory));
        let word = recurse(|| match (node.op, node.operands()) {
            (Op::Write, &[before, written, word]) => t.ite(t.eq(written, index), word, self.read(before, index)),
            (Op::Ite, &[condition, then, otherwise]) => {
                t.ite(condition, self.read(then, index), self.read(otherwise, index))
            }
            _ => t.read(memory, index),
        });
        self.reads.insert((memory, index), word);
        word
    }

    fn lane(&mut self, whole: Term, low: u32) -> Term {
        if let Some(&known) = self.lanes.get(&(whole, low)) {
            return known;
        }
        let (t, node) = (self.t, self.from.node(whole));
        let width = self.lane_bits.min(node.width - low);
        let lane = recurse(|| match (node.op, node.operands()) {
            (Op::Read, &[memory, index]) => {
                let (memory, index) = (self.lane(memory, low), self.whole(index));
                self.read(memory, index)
            }
            (Op::Write, &[memory, index, word]) => {
                t.write(self.lane(memory, low), self.whole(index), self.lane(word, low))
            }
            (Op::Ite, &[condition, then, otherwise]) => {
                t.ite(self.whole(condition), self.lane(then, low), self.lane(otherwise, low))
            }
            (Op::Not | Op::And | Op::Or | Op::Xor, operands) => {
                t.make(node.op, width, &operands.iter().map(|&operand| self.lane(operand, low)).collect_vec())
            }
            _ => self.part(whole, low, width),
        });
        self.lanes.insert((whole, low), lane);
        lane
    }
}
