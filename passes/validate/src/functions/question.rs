//! The claims that make the later function a refinement, and which of their failures count.

use std::rc::Rc;

use cgra_tv_check::Verdict;
use cgra_tv_check::problem::{Goal, Problem};
use cgra_tv_check::waiver::Waived;
use cgra_tv_dialects::arith::Signal;
use cgra_tv_dialects::semantics::{Buffer, Finish, Interface, Role, Scalar, canonical_nan};
use cgra_tv_ir::error::Place;
use cgra_tv_ir::term::{Assignment, Copier, Term, Terms};
use cgra_tv_solve::{Claim, Engine, Outcome, Prover, beyond_rounding, is_library_result};
use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::Pair;
use super::memory::FirstContents;
use super::names::{self, Names};
use super::unroll::OUT_OF_TIME;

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
    pub(super) pair: &'a Pair<'a>,
    pub(super) t: &'a Terms,
    pub(super) interface: &'a Interface,
    pub(super) finishes: [&'a Finish; 2],
    /// The runs that count.
    when: Term,
    pub(super) claims: Vec<(Claim, Subject, [Signal; 2])>,
    pub(super) hazards: Vec<(Term, Place)>,
    compared: usize,
    /// For each result that is no constant, the bit that is 1 where it is not poison.
    defined: Vec<Term>,
    /// Each word of each value of each side, by the value's number, where the runs were unrolled.
    pub words: [&'a [(usize, Term)]; 2],
    /// Which runs the claims are about, unless they are about all.
    pub part: Option<String>,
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
    pub fn compare_results(&mut self, is_compared: impl Fn(Role) -> bool) {
        for (old, new) in
            self.finishes[0].words.iter().zip(&self.finishes[1].words).filter(|(old, _)| is_compared(old.role))
        {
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
        let (t, waivers) = (self.t, self.pair.waivers);
        let waived = self.names(first).waived(self.pair.name, waivers, waivers.may_name_values);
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

    pub fn ask(&self, prover: &Prover, first: &FirstContents) -> Verdict {
        let t = self.t;
        if prover.timeout().is_zero() && self.claims.iter().any(|(claim, ..)| claim.before != claim.after) {
            return Verdict::unknown(OUT_OF_TIME.into());
        }
        let asked = if prover.engine() == Engine::Auto { self.distinct() } else { (0..self.claims.len()).collect() };
        let claims = asked.iter().map(|&position| self.claims[position].0).collect_vec();
        // A counterexample has arguments that a machine can hold, and leaves the earlier function no choice.
        let counts = t.all([
            self.interface.is_replayable,
            t.not(self.finishes[0].nondeterministic),
            t.truth(!self.pair.is_earlier_loose),
        ]);
        let failure = match prover.prove(t, &claims) {
            Outcome::Proved => return Verdict::from(cgra_tv_check::Proved::unchecked()),
            Outcome::Unknown(reason) if prover.timeout().is_zero() => return Verdict::unknown(reason),
            Outcome::Unknown(reason) => {
                return Verdict::unknown(reason).with_problem(self.problem(counts, Assignment::default(), first));
            }
            _ if !self.pair.can_refute() => return Verdict::unknown("the functions are not shown to agree".into()),
            failure => failure,
        };
        let narrowed = beyond_rounding(t, &claims, |term| is_library_result(t, term));
        let is_inexact = narrowed.is_some();
        let failure = if is_inexact || counts != t.truth(true) {
            let counting = |claim: Claim| Claim { when: t.and(claim.when, counts), ..claim };
            prover.prove(t, &narrowed.unwrap_or(claims).into_iter().map(counting).collect_vec())
        } else {
            failure
        };
        let (claim, assignment) = match failure {
            Outcome::Refuted { claim, assignment } => (claim, assignment),
            Outcome::Unknown(reason) if reason == OUT_OF_TIME => {
                return Verdict::unknown(format!("{}, and then {reason}", self.excuse(is_inexact)));
            }
            _ => return Verdict::unknown(self.excuse(is_inexact)),
        };
        match self.refutation(asked[claim], &assignment, first) {
            check if check.counterexample().is_some() => check.with_problem(self.problem(counts, assignment, first)),
            check => check,
        }
    }

    /// Why the differences that there are do not count.
    fn excuse(&self, is_inexact: bool) -> String {
        let never = self.t.truth(false);
        let excuses = [
            (self.pair.is_earlier_loose, "as the fast-math flags of the earlier one may allow"),
            (self.finishes[0].nondeterministic != never, "where the earlier one may have several results"),
            (is_inexact, "in the last bits of a library's function"),
            (self.t.not(self.interface.is_replayable) != never, "for sizes or strides that cannot be replayed"),
        ];
        let excuses = excuses.into_iter().filter(|&(applies, _)| applies).map(|(_, excuse)| excuse);
        format!("the functions are seen to differ only {}", excuses.format(", or "))
    }

    fn problem(&self, is_strict: Term, mut seed: Assignment, first: &FirstContents) -> Problem {
        let (t, names) = (self.t, self.names(first));
        let (mut signals, mut when) = (names.inputs(), is_strict);
        // A size that this attempt fixes belongs in the formula.
        for cgra_tv_check::waiver::Word { term, .. } in signals.iter_mut().map(|signal| &mut signal.word) {
            if let Some(size) = t.as_constant(*term) {
                let fixed = std::mem::replace(term, t.variable(size.width()));
                when = t.and(when, t.eq(*term, fixed));
                seed.insert(*term, cgra_tv_ir::term::Value::Bits(size));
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
}

impl Subject {
    pub fn element(&self) -> Scalar {
        match self {
            Self::Behaviour => Scalar::Integer(1),
            Self::Word(_, element) => *element,
            Self::Cell(buffer, _) => buffer.element,
        }
    }
}
