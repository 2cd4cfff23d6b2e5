//! Replaces float divide, exp and sqrt by their table approximations.

use super::{Circuit, Variable};
use crate::float::approximation;
use crate::term::Term;

impl Circuit {
    pub fn approximated(mut self) -> Self {
        let mut uses: Vec<&mut Term> = self.outputs.iter_mut().map(|port| &mut port.value).collect();
        for (_, variable) in itertools::Itertools::sorted_by_key(self.variables.iter_mut(), |(term, _)| **term) {
            match variable {
                Variable::Register { next, .. } => uses.push(next),
                Variable::Guarded { value, undefined } => uses.extend([value, undefined]),
                _ => {}
            }
        }
        let (mut copier, statements) = approximation::replace_in(&self.terms, uses.iter().map(|term| **term));
        for term in uses.into_iter().chain(self.signals.iter_mut().map(|(term, _)| term)) {
            *term = copier.copy(*term);
        }
        self.approximations = statements;
        self.notes.extend(self.approximations.clone());
        self
    }
}
