//! Where the tokens are, and how a firing moves them. A token may be a number, a term, or anything else.

use std::collections::VecDeque;

use index_vec::IndexVec;

use super::{ChannelId, OperatorId, Rule, TokenNetwork};
use crate::term::Term;

/// `None` for a channel without a bound.
pub type Depths = IndexVec<ChannelId, Option<usize>>;

#[derive(Clone, PartialEq)]
pub struct State<T> {
    /// A token past the depth is on offer.
    pub queues: IndexVec<ChannelId, VecDeque<T>>,
    pub registers: IndexVec<OperatorId, Vec<T>>,
    pub modes: IndexVec<OperatorId, usize>,
    /// The rule that has fired, and still holds what it took.
    pub offers: IndexVec<OperatorId, Option<usize>>,
}

impl<T> State<T> {
    /// `token` makes one from a constant.
    pub fn reset(network: &TokenNetwork, token: impl Fn(Term) -> T) -> Self {
        let (t, operators) = (&network.terms, network.operators.iter());
        let queue = |own: &super::Channel| {
            own.initial.iter().map(|&value| token(t.number_like(own.head.value, value))).collect()
        };
        let zeros =
            |own: &super::Operator| own.registers.iter().map(|own| token(t.number_like(own.value, 0))).collect();
        Self {
            queues: network.channels.iter().map(queue).collect(),
            registers: operators.clone().map(zeros).collect(),
            modes: operators.clone().map(|_| 0).collect(),
            offers: operators.map(|_| None).collect(),
        }
    }

    /// The host takes the outputs of the last call, and gives the tokens of the next.
    pub fn call(&mut self, network: &TokenNetwork, token: impl Fn(Term) -> T) {
        network.outputs.iter().for_each(|&own| drop(self.queues[own].pop_front()));
        for (queue, own) in self.queues.iter_mut().zip(&network.channels) {
            queue.extend(own.supplied.map(&token));
        }
    }

    /// The tokens and the registers, in a fixed order.
    pub fn words(&self) -> impl Iterator<Item = &T> {
        self.queues.iter().flatten().chain(self.registers.iter().flatten())
    }

    pub fn words_mut(&mut self) -> impl Iterator<Item = &mut T> {
        self.queues.iter_mut().flatten().chain(self.registers.iter_mut().flatten())
    }

    /// Whether they differ at most in the values of their words.
    pub fn has_shape_of<U>(&self, other: &State<U>) -> bool {
        (&self.modes, &self.offers) == (&other.modes, &other.offers)
            && self.queues.iter().map(VecDeque::len).eq(other.queues.iter().map(VecDeque::len))
            && self.registers.iter().map(Vec::len).eq(other.registers.iter().map(Vec::len))
    }

    pub fn has_tokens(&self, channels: &[ChannelId]) -> bool {
        channels.iter().all(|&own| !self.queues[own].is_empty())
    }

    /// The rules of the operator's mode, by their positions. It has none while it offers.
    pub fn rules<'a>(
        &self,
        network: &'a TokenNetwork,
        operator: OperatorId,
    ) -> impl Iterator<Item = (usize, &'a Rule)> + use<'a, T> {
        let mode = self.offers[operator].is_none().then_some(self.modes[operator]);
        network.operators[operator].rules.iter().enumerate().filter(move |(_, rule)| Some(rule.mode) == mode)
    }

    /// An output that keeps the operator from firing `rule`, or from releasing it.
    pub fn full_output(
        &self,
        network: &TokenNetwork,
        depths: &Depths,
        operator: OperatorId,
        rule: usize,
    ) -> Option<ChannelId> {
        let (own, is_offering) = (&network.operators[operator], self.offers[operator].is_some());
        let is_full = |&channel: &ChannelId| {
            depths[channel].is_some_and(|depth| self.queues[channel].len() + usize::from(!is_offering) > depth)
        };
        own.rules[rule].gives.iter().map(|own| own.0).filter(|_| is_offering || own.is_lazy).find(is_full)
    }

    /// For the rule that the operator has chosen.
    pub fn can_fire(&self, network: &TokenNetwork, depths: &Depths, operator: OperatorId, rule: usize) -> bool {
        self.has_tokens(&network.operators[operator].rules[rule].takes)
            && self.full_output(network, depths, operator, rule).is_none()
    }

    /// `tokens` are those that the rule gives, and then the values of the registers that it sets.
    pub fn fire(
        &mut self,
        network: &TokenNetwork,
        depths: &Depths,
        (operator, rule): (OperatorId, usize),
        mut tokens: impl Iterator<Item = T>,
    ) {
        let own = &network.operators[operator].rules[rule];
        own.gives.iter().zip(&mut tokens).for_each(|(own, token)| self.queues[own.0].push_back(token));
        self.registers[operator].iter_mut().zip(tokens).for_each(|(register, value)| *register = value);
        (self.modes[operator], self.offers[operator]) = (own.next_mode, Some(rule));
        self.release(network, depths, operator);
    }

    /// Removes what an operator took, if all that it offers has found room. Says whether it did.
    pub fn release(&mut self, network: &TokenNetwork, depths: &Depths, operator: OperatorId) -> bool {
        let has_room = |&rule: &usize| self.full_output(network, depths, operator, rule).is_none();
        let Some(rule) = self.offers[operator].filter(has_room) else { return false };
        network.operators[operator].rules[rule].takes.iter().for_each(|&own| drop(self.queues[own].pop_front()));
        self.offers[operator] = None;
        true
    }
}

impl<T: Clone + PartialEq> State<T> {
    /// The results, if it has one token on each output, and is otherwise as `reset` is.
    pub fn clean_end(&self, network: &TokenNetwork, reset: &Self) -> Option<Vec<T>> {
        let mut rest = self.clone();
        let mut outputs: Vec<T> =
            network.outputs.iter().map(|&own| rest.queues[own].pop_front()).collect::<Option<_>>()?;
        outputs.truncate(network.results.len());
        (rest == *reset).then_some(outputs)
    }
}
