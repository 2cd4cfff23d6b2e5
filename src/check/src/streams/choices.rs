//! Proofs against a kernel that is nondeterministic: it leaves some values unspecified, such as a quotient by zero.
//!
//! The later kernel passes if, on every input, some choice of those values gives its outputs. That existential quantifier
//! is removed by Skolemisation. A *resolution* gives each choice a term over the inputs, and the claim is that one of a few
//! resolutions serves for all outputs of a sample. Any resolution is a behaviour of the earlier kernel, so any is sound.

use cgra_tv_ir::term::{Assignment, Copier, Term, Terms};
use cgra_tv_solve::{Claim, Outcome, Prover};
use itertools::Itertools;

use super::{Failure, Miter, Point, Unknown};
use crate::{Obligation, Proof, Proved};

/// How often the resolver is asked.
const MAX_ROUNDS: usize = 12;

/// A term for each of [`Nondeterminism::choices`].
pub type Resolution = Vec<Term>;

/// The untrusted search for resolutions.
pub trait Resolver {
    /// No resolution so far gives the later kernel's value at `point` under `assignment`.
    fn resolve(&self, problem: &Nondeterminism, point: usize, assignment: &Assignment) -> Advice;
}

/// Proposes nothing, which is enough where the earlier kernel is deterministic.
pub struct NoSearch;

impl Resolver for NoSearch {
    fn resolve(&self, _: &Nondeterminism, _: usize, _: &Assignment) -> Advice {
        Advice::Unknown("the sides differ under the usual choice of unspecified values".into())
    }
}

pub enum Advice {
    Try(Vec<Resolution>),
    /// No choice gives that value, so the assignment is a counterexample.
    Impossible,
    Unknown(String),
}

pub struct Nondeterminism<'a> {
    pub terms: &'a Terms,
    /// The variables that the earlier kernel may choose.
    pub choices: Vec<Term>,
    /// Their earlier sides are over those variables.
    pub points: Vec<Point>,
    /// The earlier side of each point if it chooses as the later kernel does, and otherwise the usual value.
    pub usual: Vec<Term>,
}

/// Proves that the sides agree at all of `points`, whose earlier sides are left with their usual values.
pub(super) fn prove_points(
    miter: &Miter,
    points: &mut [Point],
    resolver: &dyn Resolver,
    prover: &Prover,
) -> Result<Proved, Failure> {
    let Some(problem) = Nondeterminism::of(miter, points) else {
        return prove("the outputs agree", miter.terms(), &miter.claims(points), prover, |claim| claim / 2);
    };
    points.iter_mut().zip(&problem.usual).for_each(|(point, &value)| point.sides[0].value = value);
    let (name, mut alternatives) = ("some choice of the unspecified values gives the outputs", Vec::new());
    for _ in 0..MAX_ROUNDS {
        let (point, assignment) = match prove(name, problem.terms, &problem.claims(&alternatives), prover, |at| at) {
            Err(Failure::Mismatch { point, assignment }) => (point, assignment),
            result => return result,
        };
        // No choice excuses poison.
        if let Some(point) = point.checked_sub(points.len()) {
            return Err(Failure::Mismatch { point, assignment });
        }
        match resolver.resolve(&problem, point, &assignment) {
            Advice::Try(resolutions) if resolutions.iter().all(|own| problem.is_resolution(own)) => {
                alternatives.extend(resolutions.iter().map(|resolution| problem.outputs(resolution)));
            }
            Advice::Try(_) => break,
            Advice::Impossible => return Err(Failure::Mismatch { point, assignment }),
            Advice::Unknown(reason) => return Err(Failure::Undecided(reason)),
        }
    }
    Err(Failure::Undecided("the sides differ only through unspecified values, and no choice of those was found".into()))
}

fn prove(
    name: &'static str,
    t: &Terms,
    claims: &[Claim],
    prover: &Prover,
    point_of_claim: fn(usize) -> usize,
) -> Result<Proved, Failure> {
    let proof = Proof::new(prover);
    match proof.discharge(Obligation::equal(name, t, claims)) {
        Outcome::Proved => proof.conclude().map_err(|error| Failure::Undecided(error.message)),
        Outcome::Refuted { claim, assignment } => Err(Failure::Mismatch { point: point_of_claim(claim), assignment }),
        Outcome::Unknown(reason) => Err(Failure::Undecided(reason)),
    }
}

impl<'a> Nondeterminism<'a> {
    /// `None` if the earlier side of no point depends on a choice.
    fn of(miter: &'a Miter, points: &[Point]) -> Option<Self> {
        let choices_of = |side: usize| {
            let unknowns = miter.unknowns_under(points.iter().map(|point| point.sides[side].value)).into_iter();
            unknowns.filter(|(unknown, _)| matches!(unknown, Unknown::Choice { .. })).map(|(_, own)| own).collect_vec()
        };
        let choices = miter.comparison.before.leaves_choices.then(|| choices_of(0)).filter(|own| !own.is_empty())?;
        let (terms, later) = (miter.terms(), choices_of(1));
        let alike = |&choice: &Term| if later.contains(&choice) { choice } else { terms.number_like(choice, 0) };
        let usual = choices.iter().map(alike).collect_vec();
        let problem = Self { terms, choices, points: points.to_vec(), usual: Vec::new() };
        Some(Self { usual: problem.outputs(&usual), ..problem })
    }

    fn is_resolution(&self, values: &[Term]) -> bool {
        let t = self.terms;
        let fits = |(&value, &choice): (&Term, &Term)| {
            t.contains(value) && t.node(value).index_width == 0 && t.width(value) == t.width(choice)
        };
        values.len() == self.choices.len() && values.iter().zip(&self.choices).all(fits)
    }

    /// The earlier side of each point under one resolution.
    fn outputs(&self, resolution: &[Term]) -> Vec<Term> {
        let mut copier = Copier::new(self.terms, self.terms);
        self.choices.iter().zip(resolution).for_each(|(&choice, &value)| copier.bind(choice, value));
        self.points.iter().map(|point| copier.copy(point.sides[0].value)).collect()
    }

    /// The bit that is 1 where `earlier`, which has a value for each point, gives all outputs of `sample`.
    fn agrees(&self, sample: u32, earlier: &[Term]) -> Term {
        let pairs = self.points.iter().zip(earlier).filter(|(point, _)| point.sample == sample);
        self.terms.all(pairs.map(|(point, &value)| self.terms.eq(value, point.sides[1].value)))
    }

    /// For each point, that it has its usual value unless an alternative serves. Then for each, that it is no poison.
    fn claims(&self, alternatives: &[Vec<Term>]) -> Vec<Claim> {
        let t = self.terms;
        let has_usual_value = |(point, &before): (&Point, &Term)| {
            let excuses = alternatives.iter().map(|earlier| self.agrees(point.sample, earlier));
            Claim { before, after: point.sides[1].value, when: t.not(t.any(excuses.chain([point.is_waived]))) }
        };
        let is_defined = |point: &Point| Claim {
            before: t.truth(false),
            after: point.sides[1].is_poison,
            when: t.not(point.is_waived),
        };
        self.points.iter().zip(&self.usual).map(has_usual_value).chain(self.points.iter().map(is_defined)).collect()
    }
}
