//! Finds values for what the earlier kernel leaves unspecified, one counterexample at a time.

use cgra_tv_check::streams::choices::{Advice, Nondeterminism, Resolver};
use cgra_tv_ir::term::{Assignment, Copier, Evaluator, Term};
use cgra_tv_solve::{Claim, Outcome, Prover};
use itertools::Itertools;

pub struct ChoiceSearch(Prover);

impl ChoiceSearch {
    pub fn new(prover: &Prover) -> Self {
        Self(prover.unrecorded())
    }
}

impl Resolver for ChoiceSearch {
    fn resolve(&self, problem: &Nondeterminism, point: usize, assignment: &Assignment) -> Advice {
        let t = problem.terms;
        let serves = gives_later_outputs(problem, problem.points[point].sample, assignment);
        let chosen = match self.0.prove(t, &[Claim::always(t, serves, t.truth(false))]) {
            Outcome::Proved => return Advice::Impossible,
            Outcome::Unknown(reason) => return Advice::Unknown(reason),
            Outcome::Refuted { assignment, .. } => assignment,
        };
        let constant = |choice: &Term| t.number_like(*choice, chosen.get(choice).map_or(0, |own| own.bits().low_u64()));
        let constants = problem.choices.iter().map(constant).collect_vec();
        // Where the value reaches the output as it is, the difference of the outputs serves for all inputs.
        let gap = t.sub(problem.points[point].sides[1].value, problem.usual[point]);
        let fits_gap = |value: Term| t.width(value) > 1 && t.width(value) == t.width(gap);
        let general = constants.iter().map(|&value| if fits_gap(value) { gap } else { value }).collect();
        Advice::Try(vec![constants, general])
    }
}

/// The bit, over the choices, that is 1 where they give the later kernel's outputs of `sample` on this one input.
fn gives_later_outputs(problem: &Nondeterminism, sample: u32, assignment: &Assignment) -> Term {
    let t = problem.terms;
    let roots = problem.points.iter().flat_map(|point| point.sides.map(|side| side.value)).collect_vec();
    let evaluator = Evaluator::once(t, roots.iter().copied(), assignment);
    let value = |term: Term| t.constant(evaluator.get(term, 0).bits());
    let mut copier = Copier::new(t, t);
    for variable in t.variables(roots) {
        if !problem.choices.contains(&variable) && t.node(variable).index_width == 0 {
            copier.bind(variable, value(variable));
        }
    }
    let points = problem.points.iter().filter(|point| point.sample == sample);
    t.all(points.map(|point| t.eq(copier.copy(point.sides[0].value), value(point.sides[1].value))))
}
