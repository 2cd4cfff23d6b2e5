//! The claims that make the later function a refinement, and which of their failures count.

use std::rc::Rc;

use cgra_tv_ir::error::Place;
use cgra_tv_ir::program::{Buffer, Finish, FirstContents, Interface, Response, Scalar, Side, Signal, defined};
use cgra_tv_ir::term::{Assignment, Copier, Evaluator, Term, Terms};
use cgra_tv_solve::{Claim, Engine, OUT_OF_TIME, Outcome, Prover, UNCONFIRMED, beyond_rounding, is_library_result};
use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::{Names, Pair};
use crate::waiver::Waived;
use crate::{Cause, Obligation, Proof, Verdict};

/// What a counterexample has in place of a value.
pub const POISON: &str = "poison";
pub const UNDEFINED: &str = "undefined";

/// A counterexample is sought again with its sizes limited to each of these.
const SMALL_SIZES: [u64; 5] = [4, 16, 256, 1 << 12, 1 << 20];
/// Claims are compared by their shape for as long as that has copied no more terms.
const MAX_COPIED: usize = 1 << 18;

#[derive(Clone)]
pub enum Subject {
    Behaviour,
    Word(String, Scalar),
    /// A buffer of the earlier function, and an address in it.
    Cell(Rc<Buffer>, Term),
    /// A word of an effect that both sides have, with the place of the later one.
    Observed(String, Scalar, Place),
    /// What each side does next where their effects part, with the same place.
    Effect([String; 2], Place),
}

/// A claim, with what it is about and what each side gives there.
pub struct Compared {
    pub claim: Claim,
    pub subject: Subject,
    pub signals: [Signal; 2],
}

pub struct Question<'a> {
    pair: &'a Pair<'a>,
    pub names: Names<'a>,
    pub finishes: [&'a Finish; 2],
    /// The bit that is 1 on the runs whose values are compared.
    pub(super) when: Term,
    pub claims: Vec<Compared>,
    /// Those of the later function.
    pub hazards: Vec<(Term, Place)>,
    /// What the world answered to each side.
    pub responses: [&'a [Response]; 2],
    has_results: bool,
    /// For each result that is no constant, the bit that is 1 where it is not poison.
    defined: Vec<Term>,
    /// Which runs the claims are about, unless they are about all.
    pub part: Option<String>,
}

impl<'a> Question<'a> {
    pub fn new(
        pair: &'a Pair,
        t: &'a Terms,
        interface: &'a Interface,
        finishes: [&'a Finish; 2],
        first: &'a FirstContents,
    ) -> Self {
        let names = Names { t, interface, functions: pair.functions, first, words: [&[], &[]] };
        let (claims, hazards, has_results, defined, part) = Default::default();
        Self {
            pair,
            names,
            finishes,
            when: t.truth(true),
            claims,
            hazards,
            responses: [&[], &[]],
            has_results,
            defined,
            part,
        }
    }

    pub(super) fn has_results(&self) -> bool {
        self.has_results
    }

    /// The bit that is 1 where the earlier function computes something.
    pub(super) fn is_some_result_defined(&self) -> Term {
        let t = self.names.t;
        self.defined.iter().copied().reduce(|a, b| t.or(a, b)).unwrap_or(t.truth(true))
    }

    /// Claims that none of `hazards` strikes where `when` is 1.
    pub fn require_defined(&mut self, when: Term, hazards: Vec<(Term, Place)>) {
        let (t, never) = (self.names.t, self.names.t.truth(false));
        let claim = Claim { before: never, after: t.any(hazards.iter().map(|&(hazard, _)| hazard).unique()), when };
        self.claims.push(Compared {
            claim,
            subject: Subject::Behaviour,
            signals: [Signal { value: never, poison: never }; 2],
        });
        self.hazards = hazards;
    }

    /// Claims that the later signal refines the earlier. Any NaN is as good as another.
    pub fn compare(&mut self, subject: Subject, signals: [Signal; 2]) {
        self.compare_where(self.names.t.truth(true), subject, signals);
    }

    /// Claims that the bit is 0 on the runs that are compared.
    pub(super) fn forbid(&mut self, subject: Subject, bit: Term) {
        let (t, never) = (self.names.t, self.names.t.truth(false));
        if bit != never {
            let claim = Claim { before: never, after: bit, when: self.when };
            self.claims.push(Compared { claim, subject, signals: [defined(t, never), defined(t, bit)] });
        }
    }

    /// [`Self::compare`], only where `condition` is 1.
    pub(super) fn compare_where(&mut self, condition: Term, subject: Subject, signals @ [old, new]: [Signal; 2]) {
        let t = self.names.t;
        if condition == t.truth(false) {
            return;
        }
        let when = t.all([self.when, condition, t.not(old.poison)]);
        let [before, after] = [old.value, new.value]
            .map(|value| if old.value == new.value { value } else { subject.element().with_one_nan(t, value) });
        let spreads = if new.poison == old.poison { t.truth(false) } else { new.poison };
        for claim in [Claim { before, after, when }, Claim { before: t.truth(false), after: spreads, when }] {
            if claim.before != claim.after {
                self.claims.push(Compared { claim, subject: subject.clone(), signals });
            }
        }
        self.has_results = true;
        self.defined.extend((!t.is_constant(old.value)).then(|| t.not(old.poison)));
    }

    /// Asks nothing where a waiver holds.
    pub(super) fn waive(&mut self) -> Waived {
        let (t, query) = (self.names.t, &self.pair.query);
        let waived = self.names.waived(query.name, query.waivers, query.waivers.may_name_values);
        self.claims.iter_mut().for_each(|Compared { claim, .. }| claim.when = t.and(claim.when, t.not(waived.when)));
        waived
    }

    /// For a search: `None` if the claims hold outside the waivers, which proves nothing of the functions.
    pub fn find_failure(mut self, prover: &Prover) -> Option<Verdict> {
        self.waive();
        let failure = self.discharge(&Proof::new(&prover.unrecorded()))?;
        // Of a search, only the question that refutes belongs in the transcript.
        if failure.is_refuted() && prover.is_recording() {
            self.discharge(&Proof::new(prover));
        }
        Some(failure)
    }

    /// The claims, but only one among the lanes and elements that have one shape.
    fn distinct(&self) -> Vec<&Compared> {
        let (mut shapes, mut copied) = (FxHashSet::default(), 0);
        let is_new = |Compared { claim, subject, .. }: &&Compared| {
            copied > MAX_COPIED || matches!(subject, Subject::Observed(..) | Subject::Effect(..)) || {
                let (store, parts) = (Terms::default(), [claim.before, claim.after, claim.when]);
                let mut copier = Copier::new(self.names.t, &store);
                let copies = parts.map(|part| copier.copy(part));
                copied += store.cone(copies).len();
                shapes.insert((store.shape(), copies))
            }
        };
        self.claims.iter().filter(is_new).collect()
    }

    /// `None` if the claims are proved, and else the verdict that is left.
    pub(super) fn discharge(&self, proof: &Proof) -> Option<Verdict> {
        let (t, prover) = (self.names.t, proof.prover());
        if prover.timeout().is_zero() && self.claims.iter().any(|Compared { claim, .. }| claim.before != claim.after) {
            return Some(Verdict::unknown(OUT_OF_TIME.into()));
        }
        let asked = if prover.engine() == Engine::Auto { self.distinct() } else { self.claims.iter().collect() };
        let claims = asked.iter().map(|compared| compared.claim).collect_vec();
        // A counterexample has arguments that a machine can hold, and leaves the earlier function no choice.
        let counts = t.all([self.names.interface.is_replayable, t.not(self.finishes[Side::Earlier].nondeterministic)]);
        Some(match proof.discharge(Obligation::equal("the later run refines the earlier", t, &claims)) {
            Outcome::Proved => return None,
            Outcome::Unknown(reason) if prover.timeout().is_zero() => Verdict::unknown(reason),
            Outcome::Unknown(reason) => Verdict::unknown_because(cause_of(&reason), reason)
                .with_problem(self.pair.query.explainer.problem(self, counts, Assignment::default())),
            _ if !self.pair.can_refute() => Verdict::unknown("the functions are not shown to agree".into()),
            failure => self.real_difference(&prover.unrecorded(), &asked, counts, failure),
        })
    }

    /// A refutation, if the claims that had this `failure` also fail where `counts` is 1, and by more than rounding.
    fn real_difference(&self, prover: &Prover, asked: &[&Compared], counts: Term, mut failure: Outcome) -> Verdict {
        let (t, explainer) = (self.names.t, self.pair.query.explainer);
        let claims = asked.iter().map(|compared| compared.claim).collect_vec();
        let narrowed = beyond_rounding(t, &claims, |term| is_library_result(t, term));
        let is_inexact = narrowed.is_some();
        let prover = &if is_inexact { prover.briefly() } else { prover.clone() };
        let counting = |claim: Claim| Claim { when: t.and(claim.when, counts), ..claim };
        let claims = narrowed.unwrap_or(claims).into_iter().map(counting).collect_vec();
        if is_inexact || counts != t.truth(true) {
            failure = prover.prove(t, &claims);
        }
        if let Outcome::Refuted { claim, assignment } = failure {
            let (claim, assignment) = self.with_small_sizes(prover, &claims, claim, assignment);
            failure = Outcome::Refuted {
                claim: first_wrong_effect(t, asked, &claims, &assignment).unwrap_or(claim),
                assignment,
            };
        }
        let (failed, assignment) = match failure {
            Outcome::Refuted { claim, assignment } => (asked[claim], assignment),
            Outcome::Unknown(reason) if reason == OUT_OF_TIME => {
                return Verdict::unknown(format!("{}, and then {reason}", self.excuse(is_inexact)));
            }
            _ => return Verdict::unknown(self.excuse(is_inexact)),
        };
        if !t.cone([failed.claim.violation(t)]).iter().all(|&term| t.op(term).is_computed()) {
            return Verdict::unknown_because(
                Cause::Unconfirmed,
                "the sides differ for some float unit, but real arithmetic cannot confirm it".into(),
            );
        }
        Verdict::from(explainer.refutation(self, failed, &assignment))
            .with_problem(explainer.problem(self, counts, assignment))
    }

    /// A failure with the least of a few limits on the sizes, strides and offsets that has one.
    fn with_small_sizes(
        &self,
        prover: &Prover,
        claims: &[Claim],
        failed: usize,
        found: Assignment,
    ) -> (usize, Assignment) {
        let (t, choices) = (self.names.t, &self.names.interface.choices);
        let layout = choices
            .iter()
            .filter(|choice| choice.is_layout && choice.range.is_some())
            .map(|choice| t.abs(choice.value))
            .collect_vec();
        let values = Evaluator::once(t, layout.iter().copied(), &found);
        let greatest = layout.iter().map(|&size| values.words(size)[0]).max().unwrap_or(0);
        let prover = prover.share(4);
        for limit in SMALL_SIZES.into_iter().take_while(|&limit| limit < greatest) {
            let are_small = t.all(layout.iter().map(|&size| t.at_most(false, size, t.number_like(size, limit))));
            let limited = claims.iter().map(|claim| Claim { when: t.and(claim.when, are_small), ..*claim });
            if let Outcome::Refuted { claim, assignment } = prover.prove(t, &limited.collect_vec()) {
                return (claim, assignment);
            }
        }
        (failed, found)
    }

    /// Why the differences that there are do not count.
    fn excuse(&self, is_inexact: bool) -> String {
        let (t, never) = (self.names.t, self.names.t.truth(false));
        let excuses = [
            (self.finishes[Side::Earlier].nondeterministic != never, "where the earlier one may have several results"),
            (is_inexact, "in the last bits of a library's function, or as fast-math flags may allow"),
            (t.not(self.names.interface.is_replayable) != never, "for sizes or strides that cannot be replayed"),
        ];
        let excuses = excuses.into_iter().filter(|&(applies, _)| applies).map(|(_, excuse)| excuse);
        format!("the functions are seen to differ only {}", excuses.format(", or "))
    }
}

/// The position of the first claim about the trace that `assignment` breaks. Past it, the sides get unrelated answers.
fn first_wrong_effect(t: &Terms, asked: &[&Compared], claims: &[Claim], assignment: &Assignment) -> Option<usize> {
    let is_of_trace = |compared: &&Compared| matches!(compared.subject, Subject::Observed(..) | Subject::Effect(..));
    let violations = asked.iter().positions(is_of_trace).map(|at| (at, claims[at].violation(t))).collect_vec();
    let values = Evaluator::once(t, violations.iter().map(|&(_, violation)| violation), assignment);
    violations.into_iter().find(|&(_, violation)| values.words(violation) == [1]).map(|(position, _)| position)
}

impl Subject {
    pub fn element(&self) -> Scalar {
        match self {
            Self::Behaviour | Self::Effect(..) => Scalar::Integer(1),
            Self::Word(_, element) | Self::Observed(_, element, _) => *element,
            Self::Cell(buffer, _) => buffer.element,
        }
    }
}

/// For a reason that the prover gives.
fn cause_of(reason: &str) -> Cause {
    if reason == UNCONFIRMED { Cause::Unconfirmed } else { Cause::Other }
}
