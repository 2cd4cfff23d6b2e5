//! The values of one run, and where each came from.

use cgra_tv_check::mapping::MEMORY;
use cgra_tv_ir::program::automaton::interpreter::{Log, Start, Touch};
use cgra_tv_ir::program::automaton::{Automaton, Effect, Point};
use cgra_tv_ir::term::{Assignment, Bits, Evaluator, Op, Term, Terms, Value};

/// A term of the step of one visit.
pub type Node = (usize, Term);

#[derive(Clone, Copy)]
pub struct History<'a> {
    pub t: &'a Terms,
    pub automaton: &'a Automaton,
    pub log: &'a Log,
    pub start: &'a Start,
}

impl<'a> History<'a> {
    fn point(&self, visit: usize) -> &'a Point {
        &self.automaton.points[self.log.visits[visit].point]
    }

    /// The low 32 bits of each of `terms`.
    pub fn words(&self, visit: usize, terms: &[Term]) -> Vec<u32> {
        let (t, point, own) = (self.t, self.point(visit), &self.log.visits[visit]);
        let loaded =
            own.touches.iter().filter_map(|touch| Some((point.actions[touch.action].effect.loaded()?, touch.word)));
        let words = point.state.iter().copied().zip(own.state.iter().copied()).chain(loaded);
        let variables =
            words.flat_map(|(signal, word)| [(signal.value, word.value), (signal.poison, word.is_poison.into())]);
        let all = variables.chain(self.start.variables.iter().map(|(&variable, &value)| (variable, value)));
        let assignment: Assignment =
            all.map(|(own, value)| (own, Value::Bits(Bits::new(t.width(own), value)))).collect();
        let values = Evaluator::once(t, terms.iter().copied(), &assignment);
        terms.iter().map(|&term| values.get(term, 0).bits().low_u64() as u32).collect()
    }

    pub fn word(&self, (visit, term): Node) -> u32 {
        self.words(visit, &[term])[0]
    }

    /// What it is a copy of, if it computes nothing: a word of the state, a change of width, or the arm that was chosen.
    pub fn original(&self, (visit, term): Node) -> Option<Node> {
        let node = self.t.node(term);
        match (node.op, node.operands()) {
            (Op::Zext | Op::Sext | Op::Extract { low: 0 }, &[operand]) => Some((visit, operand)),
            (Op::Ite, &[condition, then, otherwise]) => {
                Some((visit, if self.word((visit, condition)) == 1 { then } else { otherwise }))
            }
            _ => {
                let (position, before) =
                    (self.point(visit).state.iter().position(|own| own.value == term)?, visit.checked_sub(1)?);
                Some((before, self.point(before).edges[self.log.visits[before].edge?].next[position].value))
            }
        }
    }

    /// The load that gives it.
    pub fn load(&self, (visit, term): Node) -> Option<&'a Touch> {
        let gives = |touch: &&Touch| {
            self.point(visit).actions[touch.action].effect.loaded().is_some_and(|own| own.value == term)
        };
        self.log.visits[visit].touches.iter().find(gives)
    }

    /// Its address, and for a store its word.
    pub fn operands(&self, visit: usize, touch: &Touch) -> [Node; 2] {
        match self.point(visit).actions[touch.action].effect {
            Effect::Load { address, signal, .. } | Effect::Store { address, signal, .. } => {
                [(visit, address), (visit, signal.value)]
            }
            _ => unreachable!("only an access touches memory"),
        }
    }

    /// Those to one word of memory that come before an action of a visit, each with its visit.
    pub fn stores(&self, address: u64, before: (usize, usize)) -> Vec<(usize, &'a Touch)> {
        let earlier = self.log.touches().take_while(|(visit, own)| (*visit, own.action) < before);
        earlier.filter(|(_, own)| own.is_store && (own.buffer, own.address) == (MEMORY, address)).collect()
    }
}
