//! A failed claim as the user's inputs and results.

use std::rc::Rc;

use cgra_tv_check::Verdict;
use cgra_tv_check::evidence::{Counterexample, InputTrace};
use cgra_tv_dialects::arith::Signal;
use cgra_tv_dialects::semantics::{Buffer, Contents, Interface, Scalar};
use cgra_tv_ir::term::{Assignment, Evaluator, Term};
use itertools::Itertools;

use super::memory::FirstContents;
use super::names::Names;
use super::question::{Question, Subject};
use super::reproducer;

/// The input of a failure, in numbers.
pub struct Witness<'a> {
    pub interface: &'a Interface,
    pub values: &'a Evaluator,
    /// By buffer: the address and the first contents of the words that are not 0.
    pub cells: Vec<(&'a Rc<Buffer>, u64, String)>,
    pub subject: &'a Subject,
}

impl Witness<'_> {
    pub fn number(&self, term: Term) -> u64 {
        self.values.words(term)[0]
    }

    pub fn show(&self, element: Scalar, term: Term) -> String {
        element.show(self.values.get(term, 0).bits())
    }

    pub fn subscripts(&self, buffer: &Buffer, mut address: u64) -> Vec<u64> {
        let sizes = buffer.sizes.iter().rev().map(|&size| self.number(size).max(1));
        let digits = sizes.map(|size| {
            let rest = address / size;
            std::mem::replace(&mut address, rest) % size
        });
        digits.collect_vec().into_iter().rev().collect()
    }

    fn cell_name(&self, buffer: &Buffer, address: u64) -> String {
        let name = if buffer.contents == Contents::Local { "result" } else { &buffer.name };
        if buffer.is_dense {
            format!("{name}{:?}", self.subscripts(buffer, address))
        } else {
            format!("word {address} under {name}")
        }
    }
}

impl Question<'_> {
    pub(super) fn refutation(&self, claim: usize, assignment: &Assignment, first: &FirstContents) -> Verdict {
        let (t, interface, (claim, subject, signals)) = (self.t, self.interface, &self.claims[claim]);
        let cone = t.cone([claim.violation(t)]);
        if !cone.iter().all(|&term| t.op(term).is_computed()) {
            return Verdict::unknown(
                "the sides differ for some float unit, but real arithmetic cannot confirm it".into(),
            );
        }
        let buffers = interface.memrefs().map(|(_, view)| &view.buffer).unique_by(|buffer| buffer.number);
        let words = buffers.flat_map(|buffer| {
            first
                .words
                .get(&buffer.number)
                .into_iter()
                .flatten()
                .map(move |(address, &word)| (buffer, address.term(t), word))
        });
        let words = words.filter(|(.., word)| cone.binary_search(word).is_ok()).collect_vec();
        let mut roots = interface
            .choices
            .iter()
            .map(|choice| choice.value)
            .chain(self.hazards.iter().map(|&(hazard, _)| hazard))
            .collect_vec();
        roots.extend(
            words
                .iter()
                .flat_map(|&(_, address, word)| [address, word])
                .chain(signals.iter().flat_map(|signal| [signal.value, signal.poison])),
        );
        for (argument, view) in interface.memrefs() {
            roots.extend(view.sizes.iter().chain(&view.strides).chain([&view.offset, &argument.start]));
        }
        if let Subject::Cell(buffer, address) = subject {
            roots.extend(buffer.sizes.iter().chain([address]));
        }
        let mut witness =
            Witness { interface, values: &Evaluator::once(t, roots, assignment), cells: Vec::new(), subject };
        let set = words.into_iter().filter(|&(.., word)| !witness.values.get(word, 0).bits().is_zero());
        let cells =
            set.map(|(buffer, address, word)| (buffer, witness.number(address), witness.show(buffer.element, word)));
        witness.cells = cells.unique_by(|(buffer, address, _)| (buffer.number, *address)).collect();
        let shown = |signal: Signal| {
            if witness.number(signal.poison) == 1 {
                "poison".into()
            } else {
                witness.show(subject.element(), signal.value)
            }
        };
        let (output, [before, after]) = match subject {
            Subject::Behaviour => ("behaviour".into(), ["defined", "undefined"].map(String::from)),
            Subject::Word(name, _) => (name.clone(), signals.map(shown)),
            Subject::Cell(buffer, address) => (witness.cell_name(buffer, witness.number(*address)), signals.map(shown)),
        };
        let (state, position, cycle, parting, replay, is_replayable, later_inputs) = Default::default();
        let inputs = self.inputs(&witness, &cone);
        let mut check = Verdict::refuted(Counterexample {
            inputs,
            state,
            output,
            position,
            cycle,
            before,
            after,
            parting,
            replay,
            is_replayable,
            later_inputs,
        });
        if let Verdict::Refuted(refutation) = &mut check {
            refutation.reproducer = reproducer::files(self.pair.functions, &witness).unwrap_or_default();
        }
        let hazard = self.hazards.iter().find(|&&(hazard, _)| witness.number(hazard) == 1);
        check.at(hazard.map_or(&self.finishes[1].place, |(_, place)| place).clone())
    }

    fn inputs(&self, witness: &Witness, cone: &[Term]) -> Vec<InputTrace> {
        let choices = Names::choices(self.interface).map(|(name, value, element)| InputTrace {
            name: name.into(),
            values: vec![witness.show(element, value)],
            matters: self.t.is_constant(value) || cone.binary_search(&value).is_ok(),
        });
        let cell = |(buffer, address, value): &(&Rc<Buffer>, u64, String)| InputTrace {
            name: witness.cell_name(buffer, *address),
            values: vec![value.clone()],
            matters: true,
        };
        let rest = self.interface.memrefs().next().map(|_| InputTrace {
            name: "every other element".into(),
            values: vec!["0".into()],
            matters: true,
        });
        choices.chain(witness.cells.iter().map(cell)).chain(rest).collect()
    }
}
