//! Firings on terms, along one way through the network's decisions.

use cgra_tv_ir::program::{Signal, defined};
use cgra_tv_ir::term::{Copier, Op, Term, Terms};
use cgra_tv_ir::tokens::{Access, Depths, OperatorId, State, TokenNetwork};
use itertools::Itertools;
use rustc_hash::FxHashSet;

/// For each operator. Initial tokens that move for longer never come to rest.
const MAX_IDLE_STEPS: usize = 64;

#[derive(Clone)]
pub struct Path<'a> {
    network: &'a TokenNetwork,
    depths: &'a Depths,
    pub state: State<Signal>,
    /// The bits that were decided, each with its value. No token holds them any more.
    decisions: Vec<(Term, bool)>,
    /// Bits that are 0, or else behaviour has been undefined.
    excluded: FxHashSet<Term>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Choice {
    /// It lacks a token to decide by, or is still offering.
    Waits,
    /// It depends on this bit.
    Open(Term),
    /// The position of the rule, which may still lack tokens or room.
    Rule(usize),
}

/// What a firing does besides moving tokens.
pub struct Fired {
    pub rule: usize,
    /// The bit that is 1 where behaviour is undefined.
    pub hazard: Term,
    pub access: Option<Access>,
}

/// The deepest bit that alone decides `condition`. Deciding that one settles its other copies too, however they are spelt.
fn atom(t: &Terms, condition: Term) -> Term {
    let inner =
        |&term: &Term| t.node(term).operands().iter().copied().filter(|&own| !t.is_constant(own)).exactly_one().ok();
    std::iter::successors(Some(condition), inner).filter(|&own| t.width(own) == 1).last().unwrap_or(condition)
}

impl<'a> Path<'a> {
    pub fn new(network: &'a TokenNetwork, depths: &'a Depths, state: State<Signal>) -> Self {
        Self { network, depths, state, decisions: Vec::new(), excluded: FxHashSet::default() }
    }

    fn reset(network: &TokenNetwork) -> State<Signal> {
        State::reset(network, |term| defined(&network.terms, term))
    }

    /// What a call must leave: the state after a reset, once its initial tokens have gone as far as they can by themselves. A call
    /// from there is one from the reset in which those firings come first.
    pub fn rest(network: &TokenNetwork, depths: &Depths) -> State<Signal> {
        let (t, mut path) = (&network.terms, Path::new(network, depths, Self::reset(network)));
        let is_plain =
            |&own: &OperatorId| !network.operators[own].is_merge && network.operators[own].access().is_none();
        let has_tokens = network.channels.iter().filter(|own| !own.initial.is_empty());
        let mut pending: Vec<OperatorId> = has_tokens.filter_map(|own| own.consumer).collect();
        for _ in 0..MAX_IDLE_STEPS * network.operators.len() {
            let Some(operator) = pending.pop() else {
                let is_fixed = path.state.words().all(|own| t.is_constant(own.value) && own.poison == t.truth(false));
                return if is_fixed { path.state } else { Self::reset(network) };
            };
            match path
                .release(operator)
                .then_some(t.truth(false))
                .or_else(|| Some(path.fire(Some(operator).filter(is_plain)?, None)?.hazard))
            {
                Some(hazard) if hazard != t.truth(false) => break,
                Some(_) => pending.extend(network.neighbours(operator)),
                None => {}
            }
        }
        Self::reset(network)
    }

    /// At the start of a call.
    pub fn start(network: &TokenNetwork) -> State<Signal> {
        let mut state = Self::reset(network);
        state.call(network, |term| defined(&network.terms, term));
        state
    }

    fn decided(&self) -> Copier<'a> {
        let (t, mut copier) = (&self.network.terms, Copier::new(&self.network.terms, &self.network.terms));
        self.decisions.iter().for_each(|&(bit, value)| copier.bind(bit, t.truth(value)));
        copier
    }

    /// Gives a term of the operator's rules its present value.
    fn evaluator(&self, operator: OperatorId, loaded: Option<[Signal; 2]>) -> impl FnMut(Term) -> Term + use<'a> {
        let (t, own) = (&self.network.terms, &self.network.operators[operator]);
        let (mut copier, mut decided) = (Copier::new(t, t), self.decided());
        let heads =
            own.inputs().filter_map(|own| Some((self.network.channels[own].head, *self.state.queues[own].front()?)));
        let registers = own.registers.iter().copied().zip(self.state.registers[operator].iter().copied());
        heads.chain(registers).chain(loaded.map(Into::into)).for_each(|(word, value)| copier.bind_signal(word, value));
        move |term| decided.copy(copier.copy(term))
    }

    /// With the bit that is 1 where it decides by poison.
    fn chosen(&self, operator: OperatorId) -> (Choice, Term) {
        let (t, mut rules) = (&self.network.terms, self.state.rules(self.network, operator));
        let (mut poison, mut value) = (t.truth(false), None);
        if self.network.operators[operator].is_merge {
            let ready = rules.find(|(_, rule)| self.state.has_tokens(&rule.takes));
            return (ready.map_or(Choice::Waits, |own| Choice::Rule(own.0)), poison);
        }
        for (position, rule) in rules.take_while(|(_, rule)| self.state.has_tokens(&rule.peeks)) {
            if rule.condition == defined(t, t.truth(true)) {
                return (Choice::Rule(position), poison);
            }
            let value = value.get_or_insert_with(|| self.evaluator(operator, None));
            let condition = value(rule.condition.value);
            poison = t.or(poison, value(rule.condition.poison));
            match t.as_number(condition) {
                None => return (Choice::Open(atom(t, condition)), poison),
                Some(0) => {}
                Some(_) => return (Choice::Rule(position), poison),
            }
        }
        (Choice::Waits, poison)
    }

    pub fn choice(&self, operator: OperatorId) -> Choice {
        self.chosen(operator).0
    }

    pub fn can_fire(&self, operator: OperatorId, rule: usize) -> bool {
        self.state.can_fire(self.network, self.depths, operator, rule)
    }

    pub fn release(&mut self, operator: OperatorId) -> bool {
        self.state.release(self.network, self.depths, operator)
    }

    /// Whether no operator can go on.
    pub fn is_quiet(&self) -> bool {
        self.network.operators.indices().all(|own| match (self.state.offers[own], self.choice(own)) {
            (Some(rule), _) => self.state.full_output(self.network, self.depths, own, rule).is_some(),
            (_, Choice::Waits) => true,
            (_, Choice::Open(_)) => false,
            (_, Choice::Rule(rule)) => !self.can_fire(own, rule),
        })
    }

    /// The parts of `bit` that may still be 1.
    fn remaining(&self, bit: Term) -> Vec<Term> {
        let t = &self.network.terms;
        let (mut pending, mut seen, mut parts) = (vec![bit], FxHashSet::default(), Vec::new());
        while let Some(term) = pending.pop() {
            if t.op(term) == Op::Or && seen.insert(term) {
                pending.extend(t.node(term).operands());
            } else if term != t.truth(false) && !self.excluded.contains(&term) && seen.insert(term) {
                parts.push(term);
            }
        }
        parts
    }

    /// Gives what is new in `hazard`.
    fn exclude(&mut self, hazard: Term) -> Term {
        let parts = self.remaining(hazard);
        self.excluded.extend(&parts);
        self.network.terms.any(parts)
    }

    /// The bit that the operator needs, the bit that is 1 where that is undefined, and the paths on which the first is 0 and 1.
    pub fn split(mut self, operator: OperatorId) -> Option<(Term, Term, [Self; 2])> {
        let (Choice::Open(bit), poison) = self.chosen(operator) else { return None };
        let hazard = self.exclude(poison);
        let paths = [(self.clone(), false), (self, true)].map(|(mut path, value)| {
            path.decisions.push((bit, value));
            let mut decided = path.decided();
            path.state.words_mut().for_each(|word| *word = decided.signal(*word));
            path.excluded = path.excluded.iter().map(|&own| decided.copy(own)).collect();
            path
        });
        Some((bit, hazard, paths))
    }

    /// `None` unless it can fire, and has a word for what it loads.
    pub fn fire(&mut self, operator: OperatorId, loaded: Option<Signal>) -> Option<Fired> {
        let (Choice::Rule(position), poison) = self.chosen(operator) else { return None };
        let (t, rule) = (&self.network.terms, &self.network.operators[operator].rules[position]);
        let loaded = match rule.access.filter(|own| !own.is_store) {
            Some(own) => Some([own.word, loaded.filter(|word| t.width(word.value) == t.width(own.word.value))?]),
            None => None,
        };
        self.can_fire(operator, position).then_some(())?;
        let mut value = self.evaluator(operator, loaded);
        let (hazard, address) = (t.or(poison, value(rule.undefined)), rule.access.map(|own| value(own.address)));
        let mut signal = |own: Signal| Signal { value: value(own.value), poison: value(own.poison) };
        let access = rule.access.zip(address).map(|(own, address)| Access { address, word: signal(own.word), ..own });
        let tokens = rule.gives.iter().map(|own| own.1).chain(rule.registers.iter().copied()).map(signal);
        self.state.fire(self.network, self.depths, (operator, position), tokens);
        Some(Fired { rule: position, hazard: self.exclude(hazard), access })
    }

    /// The state in which it arrives at a cut point. A decider that was decided is then a plain constant.
    pub fn arrival(&self) -> State<Signal> {
        let (t, mut state) = (&self.network.terms, self.state.clone());
        for word in state.words_mut().filter(|word| t.is_constant(word.value) && self.remaining(word.poison).is_empty())
        {
            word.poison = t.truth(false);
        }
        state
    }
}
