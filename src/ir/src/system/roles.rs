//! What each variable of a system stands for.

use rustc_hash::FxHashMap;

use super::{Guard, State, TransitionSystem};
use crate::term::{Term, Terms, recurse};

#[derive(Clone, Copy)]
pub enum Role<'a> {
    /// With its position among the inputs.
    Input(usize),
    State(&'a State),
    Guarded(Guard),
    Choice(&'static str),
}

pub struct Roles<'a> {
    terms: &'a Terms,
    roles: FxHashMap<Term, Role<'a>>,
}

impl<'a> Roles<'a> {
    pub fn of(system: &'a TransitionSystem) -> Self {
        let inputs = system.inputs.values().enumerate().map(|(position, &input)| (input, Role::Input(position)));
        let states = system.states.iter().map(|state| (state.variable, Role::State(state)));
        let guards = system.guards.iter().map(|(&variable, &guard)| (variable, Role::Guarded(guard)));
        let choices = system.choices.iter().map(|(&variable, &what)| (variable, Role::Choice(what)));
        Self { terms: &system.terms, roles: inputs.chain(states).chain(guards).chain(choices).collect() }
    }

    /// `None` for a constant or an operator.
    pub fn get(&self, term: Term) -> Option<Role<'a>> {
        self.roles.get(&term).copied()
    }

    /// The most registers on a path to `term`. `depths` has `None` for the terms on the present path, so feedback gives `None`.
    pub(super) fn depth(&self, term: Term, depths: &mut FxHashMap<Term, Option<u32>>) -> Option<u32> {
        if let Some(&known) = depths.get(&term) {
            return known;
        }
        depths.insert(term, None);
        let mut below = |term| recurse(|| self.depth(term, depths));
        let depth = match self.get(term) {
            Some(Role::State(state)) if let Some(next) = state.update() => below(next)? + 1,
            Some(Role::Guarded(guard)) => below(guard.value)?.max(below(guard.is_poison)?),
            _ => {
                let node = self.terms.node(term);
                node.operands().iter().try_fold(0, |deepest, &operand| Some(below(operand)?.max(deepest)))?
            }
        };
        depths.insert(term, Some(depth));
        Some(depth)
    }
}
