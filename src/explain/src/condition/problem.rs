//! The explanation of a refuted check, output by output.

use std::cell::Cell;
use std::time::Duration;

use cgra_tv_check::evidence::Explanation;
use cgra_tv_check::problem::{Goal, Problem, Signal};
use cgra_tv_check::waiver::formula::Formula;
use cgra_tv_ir::term::{Assignment, Evaluator, Op, Term};
use cgra_tv_solve::{self, Claim, Engine, Outcome, Prover, any_violation};
use itertools::Itertools;

use super::causes::{self, Causes};
use super::learn::{Found, Judge, Learner, Learnt};
use super::predicates::{Named, Vocabulary};
use super::samples::{Point, Space};
use super::{Effort, Options};

/// How many terms are evaluated for one generation of samples, and how large a failure may be to be explained at all.
const EVALUATIONS: usize = 1 << 20;
const MAX_TERMS: usize = 1 << 18;
/// An easy question is still answered after hard ones have taken all the time.
const LEAST_TIME: Duration = Duration::from_millis(30);

/// Judges by simulation and by the prover.
pub(super) struct Failures<'a> {
    pub problem: &'a Problem,
    /// One of these is broken exactly where an input fails.
    pub claims: Vec<Claim>,
    pub effort: Effort,
    /// Set once a question was too hard, since the next is seldom easier.
    pub has_timed_out: [Cell<bool>; 2],
}

impl Judge for Failures<'_> {
    fn labels(&self, space: &Space, points: &[Point]) -> Vec<Option<bool>> {
        let columns = space.evaluate(&[self.problem.domain(), any_violation(space.t, &self.claims)], points);
        columns[0].iter().zip(&columns[1]).map(|(&counts, &fails)| (counts == 1).then_some(fails == 1)).collect()
    }

    fn find(&self, space: &Space, fails: bool, _: &Formula, term: Term) -> Found {
        let (t, has_timed_out) = (space.t, &self.has_timed_out[usize::from(fails)]);
        let when = t.and(term, self.problem.domain());
        let claims = match fails {
            true => self.claims.iter().map(|claim| Claim { when: t.and(claim.when, when), ..*claim }).collect(),
            false => vec![Claim { before: any_violation(t, &self.claims), after: t.truth(true), when }],
        };
        let limit = (self.effort.left() / if has_timed_out.get() { 8 } else { 2 }).max(LEAST_TIME);
        match Prover::new(Engine::Auto, limit).prove_cases(t, &claims) {
            Outcome::Proved => Found::Nothing,
            Outcome::Refuted { assignment, .. } => Found::Point(space.point(&assignment)),
            Outcome::Unknown(_) => {
                has_timed_out.set(true);
                Found::Unknown
            }
        }
    }
}

impl<'a> Failures<'a> {
    pub fn new(problem: &'a Problem, claims: Vec<Claim>, effort: Effort) -> Self {
        Self { problem, claims, effort, has_timed_out: Default::default() }
    }

    pub fn learner(&self, mut signals: Vec<Named>) -> Learner<'_> {
        let t = &self.problem.terms;
        signals.truncate(self.effort.signals);
        let fails = any_violation(t, &self.claims);
        let roots = signals.iter().map(|signal| signal.word.term).chain([fails, self.problem.domain()]).collect_vec();
        let population = (EVALUATIONS / t.cone(roots.iter().copied()).len()).clamp(32, 384);
        Learner::new(Space::new(t, &roots, None), Vocabulary::new(t, signals, fails), self, self.effort, population)
    }
}

/// The same problem, in which a configured PE is the operation that it performs, and each reason for poison is a
/// claim of its own.
pub(super) fn prepared(mut problem: Problem) -> Problem {
    let (t, domain) = (&problem.terms, problem.domain());
    let mut simple = cgra_tv_solve::rewrite_apart(
        t,
        problem.signals.iter().map(|signal| signal.word.term).collect_vec().into_iter(),
    );
    let named: rustc_hash::FxHashSet<Term> = problem.signals.iter().map(|signal| signal.word.term).collect();
    problem.signals.iter_mut().for_each(|Signal { word, .. }| word.term = simple(word.term));
    for goal in &mut problem.goals {
        let mut pending =
            goal.claims.drain(..).rev().map(|claim| Claim { when: t.and(claim.when, domain), ..claim }).collect_vec();
        while let Some(claim @ Claim { before, after, when }) = pending.pop() {
            let is_divisible =
                before == t.truth(false) && !named.contains(&after) && goal.claims.len() + pending.len() < 256;
            match (t.op(after), t.node(after).operands()) {
                (Op::Or, parts) if is_divisible => pending.extend(parts.iter().map(|&after| Claim { after, ..claim })),
                (Op::Ite, &[condition, then, otherwise]) if is_divisible => {
                    pending.extend([(condition, then), (t.not(condition), otherwise)].map(|(arm, after)| Claim {
                        before,
                        after,
                        when: t.and(when, arm),
                    }))
                }
                _ if before == after => {}
                _ => goal.claims.push(Claim { before: simple(before), after: simple(after), when: simple(when) }),
            }
        }
    }
    drop(simple);
    problem
}

fn broken_goal<'a>(problem: &'a Problem, failure: &Assignment) -> Option<&'a Goal> {
    let violations = problem.goals.iter().map(|goal| any_violation(&problem.terms, &goal.claims)).collect_vec();
    let values = Evaluator::once(&problem.terms, violations.iter().copied(), failure);
    problem.goals.iter().zip(violations).find(|&(_, violation)| values.words(violation) == [1]).map(|own| own.0)
}

/// `None` if the failure is too large, or its counterexample cannot be had again.
pub fn explain(problem: &Problem, options: &Options) -> Option<Explanation> {
    let effort = options.effort();
    let size = problem.terms.cone([any_violation(&problem.terms, &problem.claims())]).len();
    if size <= MAX_TERMS / 16 {
        return explain_prepared(&prepared(problem.clone()), effort);
    }
    let goal = broken_goal(problem, &problem.seed)?;
    let part = Some(goal.name.clone());
    let is_small = problem.terms.cone([any_violation(&problem.terms, &goal.claims)]).len() <= MAX_TERMS;
    is_small
        .then(|| explain_prepared(&prepared(Problem { goals: vec![goal.clone()], part, ..problem.clone() }), effort))?
}

fn explain_prepared(problem: &Problem, effort: Effort) -> Option<Explanation> {
    let (t, namesakes, all) = (&problem.terms, causes::namesakes(problem), problem.claims());
    let rest = |known: Term| {
        let claims = all.iter().map(|claim| Claim { when: t.and(claim.when, t.not(known)), ..*claim });
        Prover::new(Engine::Auto, effort.left()).prove(t, &claims.collect_vec())
    };
    let is_seed_given = broken_goal(problem, &problem.seed).is_some();
    let mut seed = match (!is_seed_given).then(|| rest(t.truth(false))) {
        None => problem.seed.clone(),
        Some(Outcome::Refuted { assignment, .. }) => assignment,
        Some(_) => return None,
    };
    // Output by output, for as long as each is explained exactly.
    let (mut first, mut formulas, mut signals, mut known) = (None, Vec::new(), Vec::new(), t.truth(false));
    for _ in 0..effort.conjunctions {
        let goal = broken_goal(problem, &seed)?;
        let causes = Causes::new(problem, &goal.claims, &namesakes, effort.deadline - effort.left() / 2);
        let (cause, fails) = (causes.of(&seed, |_| true), any_violation(t, &goal.claims));
        let most = Effort { deadline: effort.deadline - effort.left() / 3, ..effort };
        let judge = Failures::new(problem, goal.claims.clone(), most);
        let mut learner = judge.learner(causes.vocabulary(cause, fails));
        let mut learnt = learner.explain(&learner.space.point(&seed));
        // Several bugs together have no short formula, but the one in the counterexample may.
        let alone = cause.map(|cause| t.and(fails, causes.fails_alone(cause)));
        if let Some(alone) = alone.filter(|&alone| !learnt.is_sufficient && problem.holds(alone, &seed)) {
            let judge = Failures::new(problem, vec![Claim::always(t, t.truth(false), alone)], effort);
            let mut narrow = judge.learner(learner.vocabulary.signals.clone());
            let part = narrow.explain(&narrow.space.point(&seed));
            learnt = if part.is_sufficient { Learnt { is_necessary: false, ..part } } else { learnt };
        }
        let first = first.get_or_insert_with(|| Explanation {
            exact_for: learnt
                .is_exact()
                .then(|| problem.part.clone().filter(|_| problem.goals.len() == 1).unwrap_or(goal.name.clone())),
            start: cause.filter(|_| is_seed_given).and_then(|cause| causes.divergence(cause, &seed)),
            ..learner.explanation(&Learnt { is_necessary: false, ..learnt.clone() }, &problem.inputs())
        });
        if !learnt.is_exact() {
            break;
        }
        known = t.or(known, learner.term(&learnt.formula));
        formulas.push(learnt.formula);
        signals.append(&mut learner.vocabulary.signals);
        match if problem.goals.len() == 1 { Outcome::Proved } else { rest(known) } {
            Outcome::Refuted { assignment, .. } => seed = assignment,
            Outcome::Unknown(_) => break,
            Outcome::Proved => {
                learner.vocabulary.signals = signals;
                let whole = Learnt {
                    formula: Formula::any(formulas),
                    is_sufficient: true,
                    is_necessary: problem.part.is_none(),
                };
                let (exact_for, start) = (problem.part.clone(), first.start.take());
                *first = Explanation { exact_for, start, ..learner.explanation(&whole, &problem.inputs()) };
                break;
            }
        }
    }
    first
}
