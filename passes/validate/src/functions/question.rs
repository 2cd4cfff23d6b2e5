//! The claims that make the later function a refinement, and the counterexample where one fails.

use std::rc::Rc;

use cgra_tv_core::error::Place;
use cgra_tv_core::explain::{self, Goal, Problem, Waived};
use cgra_tv_core::prover::{Claim, Engine, Outcome, Prover};
use cgra_tv_core::report::{Check, Counterexample, InputTrace};
use cgra_tv_core::term::{Assignment, Copier, Evaluator, Term, Terms};
use cgra_tv_dialects::arith::Signal;
use cgra_tv_dialects::semantics::{Buffer, Contents, Finish, Interface, SIZE_BITS, Scalar, canonical_nan};
use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::memory::FirstContents;
use super::names::{self, Names};
use super::{Pair, reproducer};

/// Claims are compared by their shape for as long as that has copied no more terms.
const MAX_COPIED: usize = 1 << 18;

#[derive(Clone)]
pub enum Subject {
    Behaviour,
    Word(String, Scalar),
    /// Of the earlier function, with the address.
    Cell(Rc<Buffer>, Term),
}

pub struct Question<'a> {
    pair: &'a Pair<'a>,
    t: &'a Terms,
    interface: &'a Interface,
    finishes: [&'a Finish; 2],
    /// The runs that count.
    when: Term,
    claims: Vec<(Claim, Subject, [Signal; 2])>,
    hazards: Vec<(Term, Place)>,
    compared: usize,
    /// For each result that is no constant, the bit that is 1 where it is not poison.
    defined: Vec<Term>,
    /// Each word of each value of each side, by the value's number, where the runs were unrolled.
    pub words: [&'a [(usize, Term)]; 2],
    /// Which runs the claims are about, unless they are about all.
    pub part: Option<String>,
}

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

impl<'a> Question<'a> {
    pub fn new(pair: &'a Pair, t: &'a Terms, interface: &'a Interface, when: Term, finishes: [&'a Finish; 2]) -> Self {
        Self {
            pair,
            t,
            interface,
            finishes,
            when,
            claims: Vec::new(),
            hazards: Vec::new(),
            compared: 0,
            defined: Vec::new(),
            words: [&[], &[]],
            part: None,
        }
    }

    pub fn has_results(&self) -> bool {
        self.compared > 0
    }

    /// The bit that is 1 where the earlier function computes something.
    pub fn is_some_result_defined(&self) -> Term {
        self.defined.iter().copied().reduce(|a, b| self.t.or(a, b)).unwrap_or(self.t.truth(true))
    }

    pub fn require_defined(&mut self, when: Term, hazards: Vec<(Term, Place)>) {
        let (t, never) = (self.t, self.t.truth(false));
        let claim = Claim { before: never, after: t.any(hazards.iter().map(|&(hazard, _)| hazard).unique()), when };
        self.claims.push((claim, Subject::Behaviour, [Signal { value: never, poison: never }; 2]));
        self.hazards = hazards;
    }

    /// A function that returns nothing on the runs that count has undefined behaviour there.
    pub fn compare_results(&mut self) {
        for (old, new) in self.finishes[0].words.iter().zip(&self.finishes[1].words) {
            self.compare(Subject::Word(old.name.clone(), old.element), [old.signal, new.signal]);
        }
    }

    /// Any NaN is as good as another.
    pub fn compare(&mut self, subject: Subject, signals @ [old, new]: [Signal; 2]) {
        let (t, when) = (self.t, self.t.and(self.when, self.t.not(old.poison)));
        let [before, after] = [old.value, new.value]
            .map(|value| if old.value == new.value { value } else { canonical_nan(t, subject.element(), value) });
        let spreads = if new.poison == old.poison { t.truth(false) } else { new.poison };
        let claims = [Claim { before, after, when }, Claim { before: t.truth(false), after: spreads, when }];
        self.claims.extend(
            claims
                .into_iter()
                .filter(|claim| claim.before != claim.after)
                .map(|claim| (claim, subject.clone(), signals)),
        );
        self.compared += 1;
        self.defined.extend((!t.is_constant(old.value)).then(|| t.not(old.poison)));
    }

    fn names<'b>(&'b self, first: &'b FirstContents) -> Names<'b> {
        Names {
            t: self.t,
            interface: self.interface,
            first,
            runs: [0, 1].map(|side| (self.pair.functions[side], self.words[side])),
        }
    }

    /// Asks nothing where a waiver holds.
    pub fn waive(&mut self, first: &FirstContents) -> Waived {
        let (t, waivers, names) = (self.t, self.pair.waivers, self.names(first));
        let signals = if waivers.is_empty() { Vec::new() } else { names.of_earlier_side(waivers.may_name_values) };
        let signals = signals.iter().map(|signal| (&*signal.name, signal.word)).into_group_map();
        let waived = waivers.of(self.pair.name, t, &|name| signals.get(name)?.iter().copied().exactly_one().ok());
        self.claims.iter_mut().for_each(|(claim, ..)| claim.when = t.and(claim.when, t.not(waived.when)));
        waived
    }

    /// The positions of the claims, but of one only among lanes and elements of one shape.
    fn distinct(&self) -> Vec<usize> {
        let (t, mut shapes, mut copied) = (self.t, FxHashSet::default(), 0);
        let is_new = |(claim, ..): &(Claim, Subject, [Signal; 2])| {
            copied > MAX_COPIED || {
                let (store, parts) = (Terms::default(), [claim.before, claim.after, claim.when]);
                let mut copier = Copier::new(t, &store);
                let copies = parts.map(|part| copier.copy(part));
                copied += store.cone(copies).len();
                shapes.insert((store.shape(), copies))
            }
        };
        self.claims.iter().positions(is_new).collect()
    }

    pub fn ask(&self, prover: &Prover, first: &FirstContents) -> Check {
        let (t, asked) =
            (self.t, if prover.engine() == Engine::Auto { self.distinct() } else { (0..self.claims.len()).collect() });
        let prove = |also: Term| {
            let claims = asked.iter().map(|&position| self.claims[position].0);
            prover.prove(t, &claims.map(|claim| Claim { when: t.and(claim.when, also), ..claim }).collect_vec())
        };
        let has_fast_math = cgra_tv_dialects::arith::fast_math_op(self.pair.functions[0]).is_some();
        // An argument that no machine can hold is no counterexample.
        let too_large = self.interface.memrefs().flat_map(|(_, view)| {
            let dynamic = view.sizes.iter().filter(|&&size| !t.is_constant(size)).collect_vec();
            let limit = t.number(64, 1 << (SIZE_BITS / dynamic.len().max(1) as u32));
            dynamic.into_iter().map(move |&size| t.ult(limit, size))
        });
        let is_strict = t.not(t.any(too_large.chain([self.finishes[0].latitude, t.truth(has_fast_math)])));
        match prove(t.truth(true)) {
            Outcome::Proved => Check::proved(),
            Outcome::Unknown(reason) => {
                Check::unknown(reason).with_problem(self.problem(is_strict, Assignment::default(), first))
            }
            failure => match if is_strict == t.truth(true) { failure } else { prove(is_strict) } {
                Outcome::Refuted { claim, assignment } => match self.refutation(asked[claim], &assignment, first) {
                    check if check.counterexample.is_some() => {
                        check.with_problem(self.problem(is_strict, assignment, first))
                    }
                    check => check,
                },
                _ => Check::unknown(
                    "the functions differ only where the earlier one may have several results, or on huge buffers"
                        .into(),
                ),
            },
        }
    }

    fn problem(&self, is_strict: Term, mut seed: Assignment, first: &FirstContents) -> Problem {
        let (t, names) = (self.t, self.names(first));
        let (mut signals, mut when) = (names.inputs(), is_strict);
        // A size that this attempt fixes belongs in the formula.
        for explain::Word { term, .. } in signals.iter_mut().map(|signal| &mut signal.word) {
            if let Some(size) = t.as_constant(*term) {
                let fixed = std::mem::replace(term, t.variable(size.width()));
                when = t.and(when, t.eq(*term, fixed));
                seed.insert(*term, cgra_tv_core::term::Value::Bits(size));
            }
        }
        let goal = |claims: &[(Claim, Subject, [Signal; 2])]| Goal {
            name: match &claims[0].1 {
                Subject::Behaviour => "the behaviour".into(),
                Subject::Word(name, _) => name.clone(),
                Subject::Cell(buffer, address) => {
                    names::element_name(t, buffer, *address).unwrap_or(format!("one element of {}", buffer.name))
                }
            },
            claims: claims.iter().map(|&(claim, ..)| Claim { when: t.and(claim.when, when), ..claim }).collect(),
        };
        let mut goals = self.claims.chunk_by(|a, b| a.2 == b.2).map(goal).collect_vec();
        let cone = t.cone(self.claims.iter().flat_map(|(claim, ..)| [claim.before, claim.after, claim.when]));
        signals.extend((0..2).flat_map(|side| names.values(side, |term| cone.binary_search(&term).is_ok())));
        let is_computed = |cone: &[Term]| cone.iter().all(|&term| t.op(term).is_computed());
        if !is_computed(&cone) {
            goals.retain(|goal| is_computed(&t.cone(goal.claims.iter().map(|claim| claim.violation(t)))));
        }
        let part = self
            .part
            .clone()
            .or((when != t.truth(true) || !is_computed(&cone)).then(|| "the runs that were compared".into()));
        Problem {
            terms: t.clone(),
            goals,
            signals,
            domain: None,
            seed,
            part,
            columns: names.columns().unwrap_or_default(),
        }
    }

    fn refutation(&self, claim: usize, assignment: &Assignment, first: &FirstContents) -> Check {
        let (t, interface, (claim, subject, signals)) = (self.t, self.interface, &self.claims[claim]);
        let cone = t.cone([claim.violation(t)]);
        if !cone.iter().all(|&term| t.op(term).is_computed()) {
            return Check::unknown(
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
        let mut check = Check::refuted(Counterexample {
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
        check.reproducer = reproducer::files(self.pair.functions, &witness).unwrap_or_default();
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

impl Subject {
    fn element(&self) -> Scalar {
        match self {
            Self::Behaviour => Scalar::Integer(1),
            Self::Word(_, element) => *element,
            Self::Cell(buffer, _) => buffer.element,
        }
    }
}
