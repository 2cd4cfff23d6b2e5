//! Proofs against a circuit that leaves some values unspecified, such as a quotient by zero.
//!
//! The later circuit passes if, on every input, some choice of those values gives its outputs. A choice is
//! tried as a term over the inputs. A counterexample stands only if no choice at all explains it.

use cgra_tv_ir::circuit::unroll::Unknown;
use cgra_tv_ir::term::{Assignment, Copier, Evaluator, Term, Terms};
use cgra_tv_solve::{Claim, Outcome, Prover};
use itertools::Itertools;

use super::{Miter, Point};

const MAX_CHOICES: usize = 12;

impl Miter<'_> {
    /// The claim of a refutation is the position of its point, whose earlier side then has the usual values.
    pub fn prove(&self, points: &mut [Point], prover: &Prover) -> Outcome {
        let terms = &self.unknowns.terms;
        let [free, later] = [0, 1].map(|side| self.choices(points.iter().map(|point| point.sides[side].value)));
        if free.is_empty() {
            return match prover.prove(terms, &self.claims(points)) {
                Outcome::Refuted { claim, assignment } => Outcome::Refuted { claim: claim / 2, assignment },
                outcome => outcome,
            };
        }
        let latitude = Latitude { terms, free, points: points.to_vec() };
        let alike = |&choice: &Term| if later.contains(&choice) { choice } else { terms.number_like(choice, 0) };
        let usual = latitude.outputs(alike);
        points.iter_mut().zip(&usual).for_each(|(point, &value)| point.sides[0].value = value);
        let mut others = Vec::new();
        for _ in 0..MAX_CHOICES {
            let (claim, assignment) = match prover.prove(terms, &latitude.claims(&usual, &others)) {
                Outcome::Refuted { claim, assignment } if claim < points.len() => (claim, assignment),
                Outcome::Refuted { claim, assignment } => {
                    return Outcome::Refuted { claim: claim - points.len(), assignment };
                }
                outcome => return outcome,
            };
            match latitude.explain(points[claim].sample, &assignment, prover) {
                Outcome::Proved => return Outcome::Refuted { claim, assignment },
                Outcome::Refuted { assignment: choice, .. } => {
                    let fixed = |free: &Term| choice.get(free).map_or(0, |value| value.bits().low_u64());
                    others.push(latitude.outputs(|free| terms.number_like(*free, fixed(free))));
                    // Where the value reaches the output as it is, this choice serves for all inputs.
                    let gap = terms.sub(points[claim].sides[1].value, usual[claim]);
                    others.push(latitude.outputs(|&free| match terms.width(free) {
                        width if width > 1 && width == terms.width(gap) => gap,
                        width => terms.number(width, fixed(&free)),
                    }));
                }
                unknown => return unknown,
            }
        }
        Outcome::Unknown("the sides differ only through unspecified values, and no choice of those was found".into())
    }

    fn choices(&self, roots: impl Iterator<Item = Term>) -> Vec<Term> {
        let all = self.unknowns.variables.iter().filter(|((unknown, _), _)| matches!(unknown, Unknown::Choice { .. }));
        let mut choices = all.map(|(_, &variable)| variable).collect_vec();
        if !choices.is_empty() {
            let used = self.unknowns.terms.variables(roots);
            choices.retain(|choice| used.binary_search(choice).is_ok());
        }
        choices
    }
}

struct Latitude<'a> {
    terms: &'a Terms,
    /// What the earlier circuit may choose.
    free: Vec<Term>,
    points: Vec<Point>,
}

impl Latitude<'_> {
    /// The earlier side of each point under one choice.
    fn outputs(&self, choose: impl Fn(&Term) -> Term) -> Vec<Term> {
        let mut copier = Copier::new(self.terms, self.terms);
        self.free.iter().for_each(|free| copier.bind(*free, choose(free)));
        self.points.iter().map(|point| copier.copy(point.sides[0].value)).collect()
    }

    /// One choice must serve for all outputs of a sample.
    fn agree(&self, sample: u32, earlier: &[Term], mut later: impl FnMut(Term) -> Term) -> Term {
        let pairs = self.points.iter().zip(earlier).filter(|(point, _)| point.sample == sample);
        self.terms.all(pairs.map(|(point, &value)| self.terms.eq(value, later(point.sides[1].value))).collect_vec())
    }

    /// For each point, that the values agree; then for each, that the later one is no poison.
    fn claims(&self, usual: &[Term], others: &[Vec<Term>]) -> Vec<Claim> {
        let claim = |(point, &before): (&Point, &Term)| {
            let explained = others.iter().map(|earlier| self.agree(point.sample, earlier, |later| later));
            Claim {
                before,
                after: point.sides[1].value,
                when: self.terms.not(self.terms.any(explained.chain([point.waived]))),
            }
        };
        let is_defined = |point: &Point| Claim {
            before: self.terms.truth(false),
            after: point.sides[1].undefined,
            when: self.terms.not(point.waived),
        };
        self.points.iter().zip(usual).map(claim).chain(self.points.iter().map(is_defined)).collect()
    }

    /// Tries to prove that no choice gives the later side's outputs on this one input.
    fn explain(&self, sample: u32, assignment: &Assignment, prover: &Prover) -> Outcome {
        let terms = self.terms;
        let roots = self.points.iter().flat_map(|point| point.sides.map(|side| side.value)).collect_vec();
        let evaluator = Evaluator::once(terms, roots.iter().copied(), assignment);
        let value = |term: Term| terms.constant(evaluator.get(term, 0).bits());
        let mut copier = Copier::new(terms, terms);
        for variable in terms.variables(roots) {
            if !self.free.contains(&variable) && terms.node(variable).index_width == 0 {
                copier.bind(variable, value(variable));
            }
        }
        let earlier = self.points.iter().map(|point| copier.copy(point.sides[0].value)).collect_vec();
        prover.prove(terms, &[Claim::always(terms, self.agree(sample, &earlier, value), terms.truth(false))])
    }
}
