//! Looks for a point of a system by elimination and by halving ranges. Most questions end here, without Z3.

use cgra_tv_ir::affine::{Atom, Expr, Int, Span, System};
use itertools::Itertools;

/// How many boxes are looked at before the search gives up.
const BUDGET: usize = 600;
/// Elimination stops short of coefficients whose products could overflow.
const MAX_COEFFICIENT: Int = 1 << 42;
const MAX_ROUNDS: usize = 8;

pub struct GaveUp;

/// A linear system over the indices, and over a quotient and a remainder for each division.
#[derive(Clone)]
struct Problem {
    spans: Vec<Span>,
    constraints: Vec<Expr>,
    /// The indices of the original system, and last the objective.
    results: Vec<Expr>,
    /// Whether the narrowest range is halved first, such as a remainder's, and not that with the greatest coefficient.
    splits_narrowest: bool,
}

/// What pairs of opposite constraints imply.
enum Found {
    Contradiction,
    /// This is 0, and the index has a coefficient of 1 or -1 in it.
    Equation(usize, Expr),
    Nothing,
}

/// A point, often but not always the one with the least `objective`.
pub fn search(system: &System, objective: &Expr) -> Result<Option<Vec<Int>>, GaveUp> {
    let divides = || {
        let mut terms = system.constraints.iter().chain([objective]).flat_map(Expr::terms);
        terms.any(|(atom, _)| matches!(atom, Atom::Quotient(..)))
    };
    match attempt(system, objective, false) {
        Err(GaveUp) if divides() => attempt(system, objective, true),
        answer => answer,
    }
}

fn attempt(system: &System, objective: &Expr, splits_narrowest: bool) -> Result<Option<Vec<Int>>, GaveUp> {
    let mut problem =
        Problem { spans: system.spans.clone(), constraints: Vec::new(), results: Vec::new(), splits_narrowest };
    let mut quotients = Vec::new();
    if system.spans.iter().any(|span| span.count() < 1) {
        return Ok(None);
    }
    for constraint in system.constraints.iter().map(|constraint| constraint.within(&system.spans)) {
        match constraint.span(&system.spans) {
            Span { high: ..0, .. } => return Ok(None),
            Span { low: 0.., .. } => {}
            _ => {
                let linear = problem.flatten(&constraint, &mut quotients);
                problem.constraints.push(linear);
            }
        }
    }
    problem.results = Expr::indices(system.spans.len());
    let objective = problem.flatten(&objective.within(&system.spans), &mut quotients);
    problem.results.push(objective);
    problem.solve(&mut { BUDGET })
}

impl Problem {
    fn variable(&mut self, span: Span) -> Expr {
        self.spans.push(span);
        Expr::index(self.spans.len() - 1)
    }

    fn flatten(&mut self, expr: &Expr, quotients: &mut Vec<(Atom, Expr)>) -> Expr {
        expr.map_atoms(|atom| {
            let Atom::Quotient(dividend, divisor) = atom else { return atom.clone().into() };
            if let Some((_, known)) = quotients.iter().find(|(known, _)| known == atom) {
                return known.clone();
            }
            let quotient = self.variable(Expr::from(atom.clone()).span(&self.spans));
            let remainder = self.variable(Span { low: 0, high: divisor - 1 });
            let difference = self.flatten(dividend, quotients) - &quotient * *divisor - remainder;
            self.constraints.extend([-&difference, difference]);
            quotients.push((atom.clone(), quotient.clone()));
            quotient
        })
    }

    fn solve(mut self, budget: &mut usize) -> Result<Option<Vec<Int>>, GaveUp> {
        let is_first_box = *budget == BUDGET;
        *budget = budget.checked_sub(1).ok_or(GaveUp)?;
        loop {
            if self.tighten().is_none() {
                return Ok(None);
            }
            let mut found = self.equation_among(&self.constraints);
            if is_first_box && matches!(found, Found::Nothing) {
                found = self.equation_among(&self.leading_digits());
            }
            match found {
                Found::Contradiction => return Ok(None),
                Found::Equation(level, equation) => self.eliminate(level, &equation)?,
                Found::Nothing => break,
            }
        }
        let objective = &self.results[self.results.len() - 1];
        let preferred = |level: usize| match objective.coefficient(level) {
            ..0 => self.spans[level].high,
            _ => self.spans[level].low,
        };
        let open = self.constraints.iter().flat_map(levels).filter(|&(level, _)| self.spans[level].count() > 1);
        let weight = |&(level, factor): &(usize, Int)| match self.splits_narrowest {
            true => (-self.spans[level].count(), factor.abs()),
            false => (objective.coefficient(level).abs(), factor.abs()),
        };
        let Some((level, _)) = open.max_by_key(weight) else {
            let point: Vec<Int> = (0..self.spans.len()).map(preferred).collect();
            let holds = self.constraints.iter().all(|constraint| constraint.at(&point) >= 0);
            return Ok(holds.then(|| cgra_tv_ir::affine::all_at(&self.results[..self.results.len() - 1], &point)));
        };
        let (Span { low, high }, first) = (self.spans[level], preferred(level));
        let middle = (low + high).div_euclid(2);
        let parts = match first == low {
            true => [(low, low), (low + 1, middle), (middle + 1, high)],
            false => [(high, high), (middle + 1, high - 1), (low, middle)],
        };
        for (low, high) in parts.into_iter().filter(|(low, high)| low <= high) {
            let mut part = self.clone();
            part.spans[level] = Span { low, high };
            if let Some(point) = part.solve(budget)? {
                return Ok(Some(point));
            }
        }
        Ok(None)
    }

    /// Narrows the spans, and drops the constraints that they imply. `None` if nothing is left.
    fn tighten(&mut self) -> Option<()> {
        for _ in 0..MAX_ROUNDS {
            let before = self.spans.clone();
            for constraint in &mut self.constraints {
                *constraint = constraint.within(&self.spans).reduced();
                let room = Some(constraint.span(&self.spans).high).filter(|&room| room >= 0)?;
                for (level, factor) in levels(constraint) {
                    let span = &mut self.spans[level];
                    match factor {
                        1.. => span.low = span.low.max(span.high - room / factor),
                        _ => span.high = span.high.min(span.low + room / -factor),
                    }
                }
            }
            self.constraints.retain(|constraint| constraint.span(&self.spans).low < 0);
            if self.spans == before {
                break;
            }
        }
        Some(())
    }

    /// The constraints, and what each implies of its leading digits: g·h + l ≥ 0 gives h + ⌊max l / g⌋ ≥ 0. Two places in
    /// the order of a nest so settle its outer loops, whatever their extents.
    fn leading_digits(&self) -> Vec<Expr> {
        let mut implied = self.constraints.clone();
        for constraint in &self.constraints {
            let weights = levels(constraint).map(|(_, factor)| factor.abs()).sorted().dedup();
            for weight in weights.skip(1) {
                let (high, low) = constraint.split(weight);
                implied.push((high + low.span(&self.spans).high.div_euclid(weight)).reduced());
            }
        }
        implied
    }

    /// Of the equations, it gives the one for the widest index.
    fn equation_among(&self, bounds: &[Expr]) -> Found {
        let is_opposite = |a: &Expr, b: &Expr| {
            a.terms().len() == b.terms().len()
                && a.terms().iter().zip(b.terms()).all(|(a, b)| a.1 == -b.1 && a.0 == b.0)
        };
        let mut units = Vec::new();
        for (position, first) in bounds.iter().enumerate() {
            for second in bounds[..position].iter().filter(|second| is_opposite(first, second)) {
                match first.offset() + second.offset() {
                    ..0 => return Found::Contradiction,
                    0 => units
                        .extend(levels(first).filter(|(_, factor)| factor.abs() == 1).map(|(level, _)| (level, first))),
                    _ => {}
                }
            }
        }
        let widest = units.into_iter().max_by_key(|&(level, _)| self.spans[level].count());
        widest.map_or(Found::Nothing, |(level, equation)| Found::Equation(level, equation.clone()))
    }

    /// Solves `equation`, which the constraints imply, for the index at `level`.
    fn eliminate(&mut self, level: usize, equation: &Expr) -> Result<(), GaveUp> {
        let change = equation * -equation.coefficient(level);
        let (index, span) = (Expr::index(level), self.spans[level]);
        self.constraints.extend([&index - span.low, -&index + span.high]);
        for expr in self.constraints.iter_mut().chain(&mut self.results) {
            if levels(expr).chain(levels(&change)).any(|(_, factor)| factor.abs() > MAX_COEFFICIENT) {
                return Err(GaveUp);
            }
            let factor = expr.coefficient(level);
            if factor != 0 {
                *expr = std::mem::take(expr) + &change * factor;
            }
        }
        Ok(())
    }
}

/// The indices of a linear expression, with their coefficients.
fn levels(expr: &Expr) -> impl Iterator<Item = (usize, Int)> {
    expr.terms().iter().map(|(atom, factor)| match atom {
        Atom::Index(level) => (*level, *factor),
        Atom::Quotient(..) => unreachable!("the problem is linear"),
    })
}
