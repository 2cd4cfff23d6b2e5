//! What to fire next, so that a network runs as a sequential program would.
//!
//! Whatever only computes fires at once. The other *events* go by rank. While a loop runs, the events that could have come before
//! it are frozen, and its next iteration starts only when this one has nothing left to do.

use cgra_tv_check::tokens::{Choice, Path};
use cgra_tv_ir::tokens::{Header, OperatorId, TokenNetwork};
use indexmap::IndexMap;
use itertools::Itertools;

use super::Ranks;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Event {
    Access(OperatorId),
    Decision(OperatorId),
    /// All the headers of this loop start an iteration.
    Iteration(usize),
    /// One header does, where they cannot go together.
    Header(OperatorId),
}

/// The loops that are running, each with the events that it has frozen.
pub type Stack = Vec<(usize, Vec<Event>)>;

pub struct Policy<'a> {
    network: &'a TokenNetwork,
    ranks: &'a Ranks,
    /// The operators with a header, by their loops.
    pub loops: IndexMap<usize, Vec<OperatorId>>,
}

impl<'a> Policy<'a> {
    pub fn new(network: &'a TokenNetwork, ranks: &'a Ranks) -> Self {
        let mut loops = IndexMap::<_, Vec<_>>::new();
        for (id, own) in network.operators.iter_enumerated() {
            own.rules
                .iter()
                .find_map(|rule| rule.header)
                .into_iter()
                .for_each(|own| loops.entry(own.of_loop).or_default().push(id));
        }
        Self { network, ranks, loops }
    }

    /// Whether the operator can fire, and that is no event.
    pub fn is_free(&self, path: &Path, operator: OperatorId) -> bool {
        let Choice::Rule(position) = path.choice(operator) else { return false };
        let rule = &self.network.operators[operator].rules[position];
        rule.access.is_none() && rule.header.is_none() && path.can_fire(operator, position)
    }

    /// That of the rule which it has chosen, with whether that can fire.
    fn header(&self, path: &Path, operator: OperatorId) -> Option<(Header, bool)> {
        let Choice::Rule(rule) = path.choice(operator) else { return None };
        Some((self.network.operators[operator].rules[rule].header?, path.can_fire(operator, rule)))
    }

    fn can_start(&self, path: &Path, operator: OperatorId) -> bool {
        self.header(path, operator).is_some_and(|own| own.1)
    }

    fn events(&self, path: &Path) -> Vec<Event> {
        let event = |(id, own): (OperatorId, &cgra_tv_ir::tokens::Operator)| match path.choice(id) {
            Choice::Open(_) => Some(Event::Decision(id)),
            Choice::Rule(rule) if own.access().is_some() && path.can_fire(id, rule) => Some(Event::Access(id)),
            _ => None,
        };
        let ready = self.loops.iter().filter(|(_, all)| all.iter().all(|&own| self.can_start(path, own)));
        self.network
            .operators
            .iter_enumerated()
            .filter_map(event)
            .chain(ready.map(|own| Event::Iteration(*own.0)))
            .collect()
    }

    fn operators(&self, event: Event) -> Vec<OperatorId> {
        match event {
            Event::Access(own) | Event::Decision(own) | Event::Header(own) => vec![own],
            Event::Iteration(own) => self.loops[&own].clone(),
        }
    }

    /// `None` if nothing can fire.
    pub fn next(&self, path: &Path, stack: &mut Stack) -> Option<Event> {
        let events = self.events(path);
        let rank = |event: &Event| {
            let own = self.operators(*event);
            (own.iter().map(|&own| self.ranks.of(own)).min(), own[0], *event)
        };
        loop {
            let top = stack.last();
            let has_ended =
                |own: usize| self.loops[&own].iter().any(|&own| self.header(path, own).is_some_and(|own| own.0.enters));
            if top.is_none_or(|own| !has_ended(own.0)) {
                let repeats = |event: &Event| stack.iter().any(|own| *event == Event::Iteration(own.0));
                let open = events.iter().filter(|own| !repeats(own) && top.is_none_or(|top| !top.1.contains(own)));
                let again = top.map(|own| Event::Iteration(own.0)).filter(|own| events.contains(own));
                if let Some(event) = open.copied().min_by_key(rank) {
                    if let Event::Iteration(own) = event {
                        stack.push((own, events.iter().copied().filter(|&other| other != event).collect_vec()));
                    }
                    return Some(event);
                } else if again.is_some() {
                    return again;
                }
            }
            if stack.pop().is_none() {
                return self
                    .loops
                    .values()
                    .flatten()
                    .find(|&&own| self.can_start(path, own))
                    .map(|&own| Event::Header(own));
            }
        }
    }
}
