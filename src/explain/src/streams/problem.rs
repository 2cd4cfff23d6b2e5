//! A failed comparison in the user's names, from which a formula for the failure is sought.

use std::time::Duration;

use cgra_tv_check::problem::{Column, Goal, Origin, Problem, Signal};
use cgra_tv_check::streams::{Choices, Miter, Mode, Point, Start, Unknown};
use cgra_tv_check::waiver::{Kind, Word};
use cgra_tv_ir::circuit::Port;
use cgra_tv_ir::term::Assignment;
use cgra_tv_solve::{Claim, Engine, Prover};

use super::{describe, own_unknown};

/// Of those outputs of one sample that the earlier kernel determines. `seed` is a counterexample, if one is known.
pub fn of_sample(miter: &Miter, points: &[Point], sample: u32, seed: Assignment) -> Problem {
    let (comparison, quick) = (miter.comparison, Prover::new(Engine::Auto, Duration::from_millis(100)));
    let points = points.iter().filter(|point| point.sample == sample);
    let (determined, open): (Vec<Point>, Vec<Point>) =
        points.partition(|&&point| own_unknown(miter, point, &quick).is_none());
    let leaves_choices = comparison.before().leaves_choices;
    let part = match comparison.steady_sample() {
        _ if !open.is_empty() => Some("the outputs that the earlier design determines".into()),
        _ if leaves_choices => Some("the outputs that no unspecified value reaches".into()),
        Some(0) => None,
        Some(steady) if steady == sample => Some(format!("each sample from {steady} on")),
        _ => Some(format!("sample {sample}")),
    };
    if !leaves_choices {
        return Problem { seed, part, ..of_points(miter, &determined) };
    }
    let modes = [Choices::Poison, Choices::Free].map(|choices| Mode::new(Start::Reset, choices));
    let mut strict = Miter::new(comparison, modes);
    let mut points = strict.points([sample]);
    points.retain(|point| determined.iter().any(|own| own.output == point.output));
    Problem { part, ..of_points(&strict, &points) }
}

fn of_points(miter: &Miter, points: &[Point]) -> Problem {
    let goals = points.iter().map(|&point| goal(miter, point)).collect();
    let signals = [
        miter.input_signals(points),
        state_signals(miter, points),
        miter.inner_signals(points, 0),
        miter.inner_signals(points, 1),
    ];
    let inputs = miter.comparison.before().inputs.iter().enumerate();
    let columns = inputs.map(|(stream, port)| column(miter, stream, port)).collect();
    Problem { terms: miter.terms().clone(), goals, signals: signals.concat(), columns, ..Problem::default() }
}

fn goal(miter: &Miter, point: Point) -> Goal {
    let (agreement, [old, new]) = (miter.claims(&[point])[0], point.sides);
    let mut claims = vec![agreement];
    if old.is_poison != new.is_poison {
        claims.push(Claim { before: miter.terms().truth(false), after: new.is_poison, when: agreement.when });
    }
    Goal { name: miter.comparison.before().outputs[point.output].name.clone(), claims }
}

/// The unknowns that are no inputs.
fn state_signals(miter: &Miter, points: &[Point]) -> Vec<Signal> {
    let unknowns = miter.unknowns_under(points.iter().flat_map(|point| [point.roots(0), point.roots(1)]).flatten());
    let others = unknowns.into_iter().filter(|(unknown, _)| !matches!(unknown, Unknown::Sample { .. }));
    others
        .map(|(own, term)| Signal::new(describe(miter, own), Word { term, kind: Kind::Signed }, Origin::State))
        .collect()
}

fn column(miter: &Miter, position: usize, port: &Port) -> Column {
    let samples = miter.unknowns().into_iter().filter_map(|(unknown, variable)| {
        matches!(unknown, Unknown::Sample { stream, .. } if stream == position).then_some(variable)
    });
    let variables = samples.chain(miter.unused_inputs.borrow().get(&position).copied()).collect();
    Column { name: port.name.clone(), port_type: port.port_type, variables }
}
