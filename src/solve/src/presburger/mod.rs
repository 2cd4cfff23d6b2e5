//! Questions about loop indices. Their cost does not grow with the loops' extents.

pub mod isl;
mod search;
#[cfg(test)]
mod tests;
mod words;

use std::time::Instant;

use cgra_tv_ir::affine::{Atom, Expr, Int, Region, System};
use cgra_tv_ir::error::{Error, Place, Result};
use itertools::Itertools;

use super::backend::{Failure, Kind, Solver};
use super::solver::{self, Answer};
use crate::presburger::search::{GaveUp, search};
use crate::{Backend, Prover, Status, ledger, replay};

impl Prover {
    /// A point of `system`, or `None` if it is proved that there is none.
    pub fn point(&self, system: &System) -> Result<Option<Vec<Int>>> {
        self.point_near(system, &Expr::default())
    }

    fn point_near(&self, system: &System, objective: &Expr) -> Result<Option<Vec<Int>>> {
        let unknown = |reason: &str| Error::unmodelled(&Place::default(), reason);
        let answers = self.backends.iter().map(|backend| self.point_with(backend, system, objective));
        let mut answers: Vec<_> = answers.try_collect().map_err(|reason: String| unknown(&reason))?;
        if !answers.iter().map(Option::is_some).all_equal() {
            return Err(unknown(ledger::DISAGREE));
        }
        let status = if answers[0].is_none() { Status::Unsat } else { Status::Sat };
        self.record(status, || format!("(set-logic ALL)\n{}(check-sat)\n", script(system)));
        Ok(answers.swap_remove(0))
    }

    fn point_with(
        &self,
        backend: &Backend,
        system: &System,
        objective: &Expr,
    ) -> std::result::Result<Option<Vec<Int>>, String> {
        self.ledger.entries().questions += 1;
        if self.timeout().is_zero() {
            return Err(solver::OUT_OF_TIME.into());
        }
        let deadline = || self.deadline();
        let ask_z3 = || {
            log::debug!("Z3 is asked for a point in {:?} of {}", system.spans, system.constraints.iter().format(", "));
            solver::solve_integers(&script(system), system.spans.len(), deadline())
        };
        let point = match &backend.kind {
            Kind::Auto => search(system, objective).or_else(|GaveUp| ask_z3())?,
            Kind::Z3 => ask_z3()?,
            Kind::Outside(solver) => ask(solver, system, deadline()).map_err(|failure| self.ledger.failed(failure))?,
        };
        if point.is_none() && !backend.is_built_in() && matches!(search(system, objective), Ok(Some(_))) {
            return Err(self.ledger.false_proof());
        } else if point.as_ref().is_none_or(|point| system.contains(point)) {
            return Ok(point);
        } else if !backend.is_built_in() {
            self.ledger.false_example();
        }
        Err(replay::NO_REPLAY.into())
    }

    /// A point of `system` at which `objective` is least.
    pub fn least(&self, system: &System, objective: &Expr) -> Result<Option<Vec<Int>>> {
        let Some(mut best) = self.point_near(system, objective)? else { return Ok(None) };
        let mut floor = objective.span(&system.spans).low;
        // The first point is usually the best, so every other question asks for any improvement at all.
        for halves in [false, true].into_iter().cycle() {
            let reached = objective.at(&best);
            if reached <= floor {
                break;
            }
            let ceiling = if halves { (floor + reached - 1).div_euclid(2) } else { reached - 1 };
            match self.point_near(&system.and([-objective + ceiling]), objective)? {
                Some(better) => best = better,
                None => floor = ceiling + 1,
            }
        }
        Ok(Some(best))
    }

    /// What is left of `region` inside `domain` once `part` is taken away, as parts that are not empty.
    pub fn subtract(&self, domain: &System, region: Region, part: &[Expr]) -> Result<Region> {
        let mut left = Vec::new();
        for mut inside in region.0 {
            if self.point(&domain.and(inside.iter().chain(part)))?.is_none() {
                left.push(inside);
                continue;
            }
            for constraint in part {
                let outside = [&inside[..], &[constraint.opposite()]].concat();
                if self.point(&domain.and(&outside))?.is_some() {
                    left.push(outside);
                    inside.push(constraint.clone());
                }
            }
        }
        Ok(Region(left))
    }

    /// A point of `domain` that is in none of `parts`.
    pub fn point_outside<'a>(
        &self,
        domain: &System,
        parts: impl IntoIterator<Item = &'a Vec<Expr>>,
    ) -> Result<Option<Vec<Int>>> {
        let rest =
            parts.into_iter().try_fold(Region(vec![Vec::new()]), |rest, part| self.subtract(domain, rest, part))?;
        rest.parts(domain).iter().map(|part| self.point(part)).flatten_ok().next().transpose()
    }
}

/// As integers, or as words if the solver refuses those.
fn ask(solver: &Solver, system: &System, deadline: Instant) -> std::result::Result<Option<Vec<Int>>, Failure> {
    match solver.solve_integers(&script(system), system.spans.len(), deadline) {
        Err(Failure::Fault(_)) => {}
        answered => return answered,
    }
    let words = words::Words::new(system);
    match solver.solve(&words.terms, words.formula, deadline)? {
        Answer::Never => Ok(None),
        Answer::Model(model) => Ok(Some(words.point(&model))),
        Answer::Unknown(reason) => Err(Failure::GaveUp(reason)),
    }
}

/// Declares `d0`, `d1` and so on, and asserts the system.
fn script(system: &System) -> String {
    let ranges = system.spans.iter().enumerate().map(|(level, span)| {
        format!("(declare-const d{level} Int)\n(assert (<= {} d{level} {}))\n", number(span.low), number(span.high))
    });
    ranges.chain(system.constraints.iter().map(|constraint| format!("(assert (>= {} 0))\n", sum(constraint)))).collect()
}

fn number(value: Int) -> String {
    if value < 0 { format!("(- {})", -value) } else { value.to_string() }
}

fn sum(expr: &Expr) -> String {
    let product = |(atom, factor): &(Atom, Int)| match atom {
        Atom::Index(level) => format!("(* {} d{level}) ", number(*factor)),
        Atom::Quotient(dividend, divisor) => format!("(* {} (div {} {divisor})) ", number(*factor), sum(dividend)),
    };
    match expr.as_constant() {
        Some(value) => number(value),
        None => format!("(+ {}{})", expr.terms().iter().map(product).join(""), number(expr.offset())),
    }
}
