//! Sorts all the failures of a check into classes, one for each faulty operation.
//!
//! A class is found by mending the operations that are known to be faulty and asking again, so that a bug which fails
//! often cannot hide one whose failures lie inside its own. Then the formulas are blocked in the design as it is.

use std::time::{Duration, Instant};

use cgra_tv_check::evidence::Explanation;
use cgra_tv_check::problem::Problem;
use cgra_tv_check::waiver::formula::Formula;
use cgra_tv_check::waiver::meaning::{Kind, Word};
use cgra_tv_ir::circuit::Label;
use cgra_tv_ir::error::Place;
use cgra_tv_ir::term::{Assignment, Evaluator, Term};
use cgra_tv_ir::tile::Tile;
use cgra_tv_solve::{Claim, Engine, Outcome, Prover, any_violation};
use itertools::Itertools;
use serde::Serialize;

use super::cases::Cases;
use super::causes::{self, Causes};
use super::learn::Learnt;
use super::predicates::Named;
use super::problem::Failures;
use super::{Effort, Options};

/// For the formula of one class, unless it is to be thorough.
const SECONDS_PER_CLASS: f64 = 3.0;

pub struct Triage<'a> {
    pub options: &'a Options,
    pub prover: &'a Prover,
    pub deadline: Instant,
    /// Each has the bits of every column of the problem.
    pub cases: &'a [Vec<u64>],
}

/// The failures that start at one operation. Its formula is about the design in which all others are mended.
#[derive(Default, Serialize)]
pub struct Class {
    pub before: Option<String>,
    pub after: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub place: Option<Place>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tile: Option<Tile>,
    #[serde(flatten)]
    pub explanation: Option<Explanation>,
    /// In a memory or a schedule: the rule that is broken, an element that shows it, and a change that removes it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rule: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pixel: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub mend: Option<String>,
    pub example: indexmap::IndexMap<String, String>,
    pub cases: Vec<usize>,
}

#[derive(Default)]
pub struct Triaged {
    pub classes: Vec<Class>,
    /// How often the design was asked for another failure.
    pub rounds: usize,
    /// Why it is not proved that every failure lies in a class.
    pub incomplete: Option<String>,
    /// The cases that fail.
    pub failing: Vec<usize>,
}

struct Bug {
    cause: usize,
    example: Assignment,
    /// The meaning of the formula.
    covers: Term,
    explanation: Explanation,
}

struct Run<'a> {
    triage: &'a Triage<'a>,
    problem: &'a Problem,
    claims: &'a [Claim],
    causes: Causes<'a>,
    cases: Cases<'a>,
    rounds: usize,
}

impl Triage<'_> {
    pub fn run(&self, problem: Problem) -> Triaged {
        self.with_run(problem, |run| {
            let (mut bugs, incomplete) = run.discover();
            let incomplete = run.block(&mut bugs).or(incomplete).or(run
                .problem
                .part
                .as_ref()
                .map(|part| format!("only {part} was looked at")));
            bugs.sort_by_key(|bug| bug.cause);
            run.conclude(bugs, incomplete)
        })
    }

    /// How many faulty operations and how many counterexamples are met by blocking one input at a time.
    /// This is what the benchmark compares with.
    pub fn count_by_blocking_inputs(&self, problem: Problem) -> [usize; 2] {
        self.with_run(problem, |run| {
            let t = &run.problem.terms;
            let (variables, mut blocked, mut met) =
                (t.variables([any_violation(t, run.claims)]), t.truth(false), Vec::new());
            while let Ok(Some(failure)) = run.ask(run.claims, t.not(blocked)) {
                let values = Evaluator::once(t, variables.iter().copied(), &failure);
                let words = variables.iter().filter(|&&variable| t.node(variable).index_width == 0);
                blocked = t.or(
                    blocked,
                    t.all(words.map(|&variable| t.eq(variable, t.constant(values.get(variable, 0).bits())))),
                );
                met.push(run.causes.of(&failure, |_| true));
            }
            [met.iter().unique().count(), met.len()]
        })
    }

    fn with_run<T>(&self, problem: Problem, work: impl FnOnce(&mut Run) -> T) -> T {
        let problem = &super::problem::prepared(problem);
        let (claims, namesakes) = (&problem.claims(), &causes::namesakes(problem));
        let causes = Causes::new(problem, claims, namesakes, self.deadline - self.left() / 2);
        work(&mut Run { triage: self, problem, claims, causes, cases: Cases::new(problem, self.cases), rounds: 0 })
    }

    fn left(&self) -> Duration {
        self.deadline.saturating_duration_since(Instant::now())
    }
}

impl Run<'_> {
    /// An input for which `within` is 1 and one of `claims` is broken, or why none is known.
    fn ask(&self, claims: &[Claim], within: Term) -> Result<Option<Assignment>, String> {
        let t = &self.problem.terms;
        let claims = claims.iter().map(|claim| Claim { when: t.and(claim.when, within), ..*claim }).collect_vec();
        if let Some(case) = self.cases.find(any_violation(t, &claims)) {
            return Ok(Some(case));
        } else if self.triage.left().is_zero() {
            return Err("the budget ran out".into());
        }
        match self.triage.prover.within(self.triage.prover.timeout().min(self.triage.left())).prove(t, &claims) {
            Outcome::Proved => Ok(None),
            Outcome::Refuted { assignment, .. } => Ok(Some(assignment)),
            Outcome::Unknown(reason) => Err(reason),
        }
    }

    /// Until the design is proved with all of them mended.
    fn discover(&mut self) -> (Vec<Bug>, Option<String>) {
        let (t, mut bugs) = (&self.problem.terms, Vec::<Bug>::new());
        let fails = any_violation(t, self.claims);
        loop {
            self.rounds += 1;
            let is_open = |cause: usize| bugs.iter().all(|bug| bug.cause != cause);
            let rest = self.causes.claims_with(is_open);
            // Two slips may make up for each other, and are then no bugs.
            let answer = self.ask(&rest, t.truth(true)).and_then(|found| match found {
                Some(found) if !self.problem.holds(fails, &found) => self.ask(&rest, fails),
                found => Ok(found),
            });
            match answer.map(|found| found.and_then(|found| Some((self.causes.of(&found, is_open)?, found)))) {
                Ok(Some((cause, example))) => bugs.push(self.explain(cause, example, false)),
                ending => return (bugs, ending.err()),
            }
        }
    }

    /// With `is_broad`, the formula is for all inputs on which the operation goes wrong, whether or not that shows.
    fn explain(&self, cause: usize, example: Assignment, is_broad: bool) -> Bug {
        let (t, options) = (&self.problem.terms, self.triage.options);
        let (differs, alone) = (self.causes.differs(cause), self.causes.fails_alone(cause));
        let is_broad = is_broad || !self.problem.holds(alone, &example);
        let fails = if is_broad { differs } else { alone };
        let usual = options.effort();
        let share = usual.left().max(Duration::from_secs_f64(SECONDS_PER_CLASS)).min(self.triage.left() / 4);
        let effort = Effort { deadline: Instant::now() + share, ..usual };
        let mut signals = self.causes.vocabulary(Some(cause), fails);
        signals.truncate(effort.signals);

        let judge = Failures::new(self.problem, vec![Claim::always(t, t.truth(false), fails)], effort);
        let mut learner = judge.learner(signals);
        let seed = learner.space.point(&example);
        let mut learnt = learner.explain(&seed);
        if !learnt.is_exact() {
            let name =
                self.causes.all[cause].labels.iter().flatten().next().map_or("result".into(), |label| label.name())
                    + ".differs";
            let word = Word { term: differs, kind: Kind::Unsigned };
            learner.vocabulary.signals.push(Named { name: name.clone(), word, cost: 2.5 });
            let last_resort = Learnt { formula: Formula::Name(name), is_sufficient: false, is_necessary: true };
            learnt = learner
                .cover(&seed)
                .filter(|cover| cover.formula != Formula::Truth(true) || cover.is_sufficient)
                .unwrap_or(last_resort);
        }
        learnt.is_sufficient &= !is_broad;
        Bug {
            cause,
            example,
            covers: learner.term(&learnt.formula),
            explanation: learner.explanation(&learnt, &self.problem.inputs()),
        }
    }

    /// Blocks the formulas, and widens them until no failure is left. Gives the reason if that is not proved.
    fn block(&mut self, bugs: &mut Vec<Bug>) -> Option<String> {
        let (t, mut widened) = (&self.problem.terms, Vec::new());
        loop {
            self.rounds += 1;
            let outside = t.not(t.any(bugs.iter().map(|bug| bug.covers)));
            let answer =
                if self.is_blocked_stepwise(bugs, outside) { Ok(None) } else { self.ask(self.claims, outside) };
            let failure = match answer {
                Ok(Some(failure)) => failure,
                ending => return ending.err(),
            };
            let Some(cause) = self.causes.of(&failure, |cause| !widened.contains(&cause)) else {
                return Some("a failure was found that starts at no operation".into());
            };
            let known = bugs.iter().position(|bug| bug.cause == cause).map(|position| bugs.remove(position));
            widened.extend(known.is_some().then_some(cause));
            bugs.push(self.explain(cause, failure, known.is_some()));
        }
    }

    /// Outside the formulas, mending one operation after the other changes no output, and the last design is right.
    /// Each step is a question about one operation, where the whole would have to see through all that it feeds.
    fn is_blocked_stepwise(&self, bugs: &[Bug], outside: Term) -> bool {
        let (t, mut mended, mut present) = (&self.problem.terms, Vec::new(), self.claims.to_vec());
        let prover = || Prover::new(Engine::Auto, self.triage.prover.timeout().min(self.triage.left() / 4));
        for bug in bugs.iter().sorted_by_key(|bug| bug.cause) {
            mended.push(bug.cause);
            let next = self.causes.claims_with(|cause| !mended.contains(&cause));
            let when = t.and(outside, self.causes.changes(bug.cause, |cause| !mended.contains(&cause)));
            let steps = present.iter().zip(&next).map(|(old, new)| Claim {
                before: new.after,
                after: old.after,
                when: t.and(old.when, when),
            });
            if !prover().prove_cases(t, &steps.collect_vec()).is_proved() {
                return false;
            }
            present = next;
        }
        prover().prove(t, &present).is_proved()
    }

    fn conclude(&self, bugs: Vec<Bug>, incomplete: Option<String>) -> Triaged {
        let t = &self.problem.terms;
        let of_bugs = |bit: &dyn Fn(&Bug) -> Term| self.cases.evaluate(&bugs.iter().map(bit).collect_vec());
        let tests = [
            of_bugs(&|bug| self.causes.fails_alone(bug.cause)),
            of_bugs(&|bug| t.and(bug.covers, self.causes.differs(bug.cause))),
            of_bugs(&|bug| bug.covers),
        ];
        let fails = self.cases.evaluate(&[any_violation(t, self.claims)]).remove(0);
        let failing = fails.iter().positions(|&fails| fails).collect_vec();
        let class_of = |case: usize| tests.iter().find_map(|bugs| bugs.iter().position(|holds| holds[case]));
        let mut members = failing.iter().map(|&case| (class_of(case), self.cases.rows[case])).sorted().into_group_map();
        let class = |(position, bug): (usize, Bug)| {
            let labels = self.causes.all[bug.cause].labels;
            let shown =
                self.problem.inputs().into_iter().unique_by(|own| own.1).filter_map(|(name, variable)| {
                    match bug.example.get(&variable)? {
                        cgra_tv_ir::term::Value::Bits(bits) => Some((name.to_string(), bits.to_string())),
                        cgra_tv_ir::term::Value::Array(_) => None,
                    }
                });
            let [before, after] = labels.map(|label| label.map(|label| label.text.clone()));
            Class {
                before,
                after,
                place: labels
                    .iter()
                    .rev()
                    .flatten()
                    .map(|label: &&Label| label.place.clone())
                    .find(|place| place.line > 0),
                tile: labels[1].and_then(|label| label.tile),
                example: shown.collect(),
                explanation: Some(bug.explanation),
                cases: members.remove(&Some(position)).unwrap_or_default(),
                ..Class::default()
            }
        };
        let classes = bugs.into_iter().enumerate().map(class).collect();
        Triaged {
            classes,
            rounds: self.rounds,
            incomplete,
            failing: failing.iter().map(|&case| self.cases.rows[case]).sorted().collect(),
        }
    }
}
