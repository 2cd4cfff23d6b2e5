//! A failed claim as the user's inputs and results.

use rustc_hash::{FxHashMap, FxHashSet};
use std::rc::Rc;

use cgra_tv_check::Refutation;
use cgra_tv_check::evidence::{Counterexample, Evidence, InputTrace};
use cgra_tv_check::refinement::{Compared, Names, POISON, Question, Subject, UNDEFINED};
use cgra_tv_ir::program::{Buffer, Contents, Interface, Scalar, Side, Signal, Value};
use cgra_tv_ir::term::{Assignment, Evaluator, Term};
use itertools::Itertools;

/// The input of a failure, in numbers.
pub struct Input<'a> {
    pub interface: &'a Interface,
    pub subject: &'a Subject,
    /// The buffer, the address and the first contents of each word that matters and is not 0.
    pub cells: Vec<(&'a Rc<Buffer>, u64, String)>,
    question: &'a Question<'a>,
    signals: [Signal; 2],
    values: Evaluator,
    /// The terms that the failure depends on, in order.
    cone: Vec<Term>,
}

impl<'a> Input<'a> {
    /// `assignment` makes `failed` false.
    pub fn new(question: &'a Question, failed: &'a Compared, assignment: &Assignment) -> Self {
        let (Names { t, interface, first, .. }, Compared { claim, subject, signals }) = (question.names, failed);
        let (cone, mut words) = (t.cone([claim.violation(t)]), Vec::new());
        let memrefs = interface.memrefs().filter(|(argument, _)| !argument.is_outside());
        for buffer in memrefs.map(|(_, view)| &view.buffer).unique_by(|buffer| buffer.number) {
            let read = first.words(buffer).into_iter().flatten().filter(|(_, word)| cone.binary_search(word).is_ok());
            words.extend(read.map(|(address, &word)| (buffer, address.term(t), word)));
        }
        let mut roots = interface.choices.iter().map(|choice| choice.value).collect_vec();
        roots.extend(question.hazards.iter().map(|&(hazard, _)| hazard));
        let responses = question.responses.into_iter().flatten();
        roots.extend(responses.flat_map(|response| [response.value, response.is_taken]));
        roots.extend(words.iter().flat_map(|&(_, address, word)| [address, word]));
        roots.extend(signals.iter().flat_map(|signal| [signal.value, signal.poison]));
        for (argument, view) in interface.memrefs() {
            roots.extend(view.sizes.iter().chain(&view.strides).chain([&view.offset, &argument.start]));
            if let Value::Pointer(pointer) = &argument.value {
                roots.extend(pointer.object().map(|object| object.origin));
            }
        }
        roots.extend(question.finishes[Side::Earlier].views.iter().flat_map(|(_, view)| &view.sizes));
        if let Subject::Cell(buffer, address) = subject {
            roots.extend(buffer.sizes.iter().chain([address]));
        }
        let values = Evaluator::once(t, roots, assignment);
        let mut input = Self { interface, subject, cells: Vec::new(), question, signals: *signals, values, cone };
        let set = words.into_iter().filter(|&(.., word)| !input.values.get(word, 0).bits().is_zero());
        let cells =
            set.map(|(buffer, address, word)| (buffer, input.number(address), input.show(buffer.element, word)));
        input.cells = cells.unique_by(|(buffer, address, _)| (buffer.number, *address)).collect();
        input
    }

    pub fn number(&self, term: Term) -> u64 {
        self.values.words(term)[0]
    }

    pub fn show(&self, element: Scalar, term: Term) -> String {
        element.show(self.values.get(term, 0).bits())
    }

    pub fn subscripts(&self, buffer: &Buffer, mut address: u64) -> Vec<u64> {
        let mut subscripts = vec![0; buffer.sizes.len()];
        for (subscript, &size) in subscripts.iter_mut().zip(&buffer.sizes).rev() {
            let size = self.number(size).max(1);
            (address, *subscript) = (address / size, address % size);
        }
        subscripts
    }

    /// Those of the memref or the tensor that the earlier function returns under this name.
    pub fn sizes_of_result(&self, name: &str) -> Option<Vec<u64>> {
        let (_, view) = self.question.finishes[Side::Earlier].views.iter().find(|(own, _)| own == name)?;
        Some(view.sizes.iter().map(|&size| self.number(size)).collect())
    }

    /// The name of the first result that the earlier function has in `buffer`.
    pub fn result_in(&self, buffer: &Buffer) -> Option<&str> {
        let mut views = self.question.finishes[Side::Earlier].views.iter();
        views.find(|(_, view)| view.buffer.number == buffer.number).map(|(name, _)| name.as_str())
    }

    /// What unknown code answers to one side under this name, call by call.
    pub fn answers(&self, side: Side, name: &str) -> Vec<String> {
        let taken =
            self.question.responses[side].iter().filter(|own| own.name == name && self.number(own.is_taken) == 1);
        taken.map(|response| self.show(response.element, response.value)).collect()
    }

    fn cell_name(&self, buffer: &Buffer, address: u64) -> String {
        let is_new = buffer.contents == Contents::Local;
        let name = if is_new { self.result_in(buffer).unwrap_or("result") } else { &buffer.name };
        if buffer.is_dense {
            format!("{name}{:?}", self.subscripts(buffer, address))
        } else {
            format!("word {address} under {name}")
        }
    }

    /// It points at the later function's first undefined behaviour, or else at its return.
    pub fn refutation(&self) -> Refutation {
        let shown = |signal: Signal| match self.number(signal.poison) {
            1 => POISON.into(),
            // A printed integer has a bit more, so that it can be signed or unsigned.
            _ if matches!(self.subject, Subject::Observed(_, Scalar::Integer(65), _)) => {
                let value = self.values.get(signal.value, 0);
                (i128::from(value.bits().low_u64()) - (i128::from(value.bits().field(64, 1)) << 64)).to_string()
            }
            _ => self.show(self.subject.element(), signal.value),
        };
        let (output, [before, after]) = match self.subject {
            Subject::Behaviour => ("behaviour".into(), ["defined", UNDEFINED].map(String::from)),
            Subject::Effect(names, _) => ("the next effect".into(), names.clone()),
            Subject::Word(name, _) | Subject::Observed(name, ..) => (name.clone(), self.signals.map(shown)),
            Subject::Cell(buffer, address) => (self.cell_name(buffer, self.number(*address)), self.signals.map(shown)),
        };
        let (state, position, cycle, divergence, replay, is_replayable, later_inputs) = Default::default();
        let example = Counterexample {
            inputs: self.traces(),
            state,
            output,
            position,
            cycle,
            before,
            after,
            divergence,
            replay,
            is_replayable,
            later_inputs,
        };
        let hazard = self.question.hazards.iter().find(|&&(hazard, _)| self.number(hazard) == 1);
        let place = match self.subject {
            Subject::Observed(.., place) | Subject::Effect(_, place) => place,
            _ => hazard.map_or(&self.question.finishes[Side::Later].place, |(_, place)| place),
        };
        Refutation { place: place.is_known().then(|| place.clone()), ..Refutation::new(Evidence::Trace(example)) }
    }

    fn traces(&self) -> Vec<InputTrace> {
        let trace = |name: String, value: String, matters| InputTrace { name, values: vec![value], matters };
        let choices = self.interface.choices.iter().map(|choice| {
            let matters =
                self.question.names.t.is_constant(choice.value) || self.cone.binary_search(&choice.value).is_ok();
            trace(choice.name.clone(), self.show(choice.element, choice.value), matters)
        });
        let cells = self
            .cells
            .iter()
            .map(|(buffer, address, value)| trace(self.cell_name(buffer, *address), value.clone(), true));
        let memref = self.interface.memrefs().find(|(argument, _)| !argument.is_outside());
        let rest = memref.map(|_| trace("every other element".into(), "0".into(), true));
        let responses = self.responses().into_iter().map(|(name, value)| trace(name, value, true));
        choices.chain(cells).chain(rest).chain(responses).collect()
    }

    /// What unknown code answers, where that matters and is not 0. Answers of one name are numbered from the second on.
    fn responses(&self) -> Vec<(String, String)> {
        let (mut shown, mut seen) = (Vec::new(), FxHashSet::default());
        for side in self.question.responses {
            let mut counts = FxHashMap::<&str, usize>::default();
            for response in side.iter().filter(|response| self.number(response.is_taken) == 1) {
                let count = *counts.entry(&response.name).and_modify(|count| *count += 1).or_insert(1);
                let name = if count == 1 { response.name.clone() } else { format!("{} (call {count})", response.name) };
                let is_set = !self.values.get(response.value, 0).bits().is_zero();
                if is_set && self.cone.binary_search(&response.value).is_ok() && seen.insert(name.clone()) {
                    shown.push((name, self.show(response.element, response.value)));
                }
            }
        }
        shown
    }
}
