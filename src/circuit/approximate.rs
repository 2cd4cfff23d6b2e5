//! Replaces float divide, exp and sqrt by their table approximations.

use super::{Circuit, Variable};
use crate::float::approximation::{self, APPROXIMATED};
use crate::term::{Copier, Op, Term};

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
        let (mut copier, mut replaced) = (Copier::new(&self.terms, &self.terms), std::collections::BTreeSet::new());
        for term in self.terms.cone(uses.iter().map(|term| **term)) {
            let node = self.terms.node(term);
            if let Op::Apply(function) = node.op
                && APPROXIMATED.contains(&function)
            {
                let operands: Vec<Term> = node.operands().iter().map(|&operand| copier.copy(operand)).collect();
                copier.bind(term, approximation::term(&self.terms, function, &operands));
                replaced.insert(function);
            }
        }
        for term in uses.into_iter().chain(self.signals.iter_mut().map(|(term, _)| term)) {
            *term = copier.copy(*term);
        }
        self.approximations = replaced.into_iter().map(approximation::statement).collect();
        self.notes.extend(self.approximations.clone());
        self
    }
}
