//! Replaces float divide, exp and sqrt by their table approximations.

use super::Circuit;
use crate::float::approximation;
use crate::system::TransitionSystem;
use crate::term::Term;

impl Circuit {
    pub fn approximated(mut self) -> Self {
        let TransitionSystem { terms, outputs, states, guards, .. } = &mut self.system;
        let mut uses: Vec<&mut Term> = outputs.values_mut().collect();
        uses.extend(self.outputs.iter_mut().map(|port| &mut port.value));
        uses.extend(states.iter_mut().filter_map(|state| state.next.as_mut()));
        uses.extend(guards.values_mut().flat_map(|guard| [&mut guard.value, &mut guard.is_poison]));
        let (mut copier, statements) = approximation::replace_in(terms, uses.iter().map(|term| **term));
        for term in uses.into_iter().chain(self.labels.iter_mut().map(|(term, _)| term)) {
            *term = copier.copy(*term);
        }
        self.approximations = statements;
        self.notes.extend(self.approximations.clone());
        self
    }
}
