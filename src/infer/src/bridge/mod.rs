//! Guesses how to split the proof of a bridge: cut points and a serial unit's steps by simulation, and lanes
//! by the operands that they read.

mod lanes;
mod serial;

use cgra_tv_check::bridge::cut_points::CutPoint;
use cgra_tv_check::bridge::lanes::{Generalisation, Lane, LoneClaim};
use cgra_tv_check::bridge::serial::Session;
use cgra_tv_check::bridge::{Miter, Witness};
use cgra_tv_check::problem::{Origin, Signal};
use cgra_tv_ir::term::{Assignment, Evaluator, Term, Terms};
use cgra_tv_solve::{Claim, Simulation, any_violation};
use itertools::Itertools;

pub const SIGNAL_SAMPLES: usize = 1024;
const CASE_SAMPLES: usize = 4096;
/// No field of an instruction is wider. What is wider is taken for data.
const MAX_FIELD_WIDTH: u32 = 8;

#[derive(Default)]
pub struct Search {
    /// Whether all lanes are one query.
    pub is_whole: bool,
}

/// A value of the oracle, and the signal of the implementation that most often holds it.
pub struct Candidate<'a> {
    pub value: &'a Signal,
    pub signal: &'a Signal,
}

impl Candidate<'_> {
    pub fn cut_point(&self) -> CutPoint {
        CutPoint { value: self.value.word.term, signal: self.signal.word.term }
    }
}

/// For each value of the oracle in turn, if some signal holds it in more than half of the samples within `domain`.
pub fn candidates<'a>(
    t: &Terms,
    signals: &'a [Signal],
    domain: Term,
    simulation: &mut Simulation,
) -> Vec<Candidate<'a>> {
    let of = |origin| signals.iter().filter(move |signal| signal.origin == origin);
    let samples = simulation.words(domain).iter().positions(|&bit| bit == 1).collect_vec();
    let mut found = Vec::new();
    for value in of(Origin::Earlier).filter(|value| t.node(value.word.term).is_narrow()) {
        let expected = simulation.words(value.word.term).to_vec();
        let alike = of(Origin::Later).filter(|signal| t.width(signal.word.term) == t.width(value.word.term));
        let ranked = alike.map(|signal| {
            let actual = simulation.words(signal.word.term);
            (samples.iter().filter(|&&sample| actual[sample] != expected[sample]).count(), signal)
        });
        let best = ranked.min_by_key(|&(misses, _)| misses).filter(|&(misses, _)| 2 * misses < samples.len());
        found.extend(best.map(|(_, signal)| Candidate { value, signal }));
    }
    found
}

impl Witness for Search {
    /// Only for a program, and only if simulation does not already refute it.
    fn cut_points(&self, miter: &Miter) -> Option<Vec<CutPoint>> {
        if !miter.is_program {
            return None;
        }
        let (t, domain) = (&miter.terms, miter.is_compared());
        let fails = any_violation(t, &miter.claims());
        let mut simulation = Simulation::new(t, &[fails], SIGNAL_SAMPLES);
        if simulation.words(fails).contains(&1) {
            return None;
        }
        Some(candidates(t, &miter.signals, domain, &mut simulation).iter().map(Candidate::cut_point).collect())
    }

    fn occurring(&self, t: &Terms, Claim { before, after, when }: Claim, cases: &[Term]) -> Vec<bool> {
        let mut simulation = Simulation::new(t, &[before, after, when], CASE_SAMPLES);
        cases.iter().map(|&case| simulation.words(t.and(when, case)).contains(&1)).collect()
    }

    /// The same data, under any program.
    fn suspects(&self, t: &Terms, value: Term, assignment: &Assignment) -> Term {
        let mut data = t.variables([value]);
        data.retain(|&variable| t.node(variable).is_narrow() && t.width(variable) > MAX_FIELD_WIDTH);
        let values = Evaluator::once(t, data.iter().copied(), assignment);
        t.all(data.iter().map(|&variable| t.equals(variable, values.words(variable)[0])))
    }

    fn lanes(&self, miter: &Miter) -> Vec<Lane> {
        if self.is_whole { Vec::new() } else { lanes::find(miter) }
    }

    fn generalisations(&self, claims: &[LoneClaim]) -> Vec<Generalisation> {
        lanes::generalise(claims)
    }

    fn follow(&self, miter: &Miter, session: &mut Session) -> Option<Term> {
        serial::follow(miter, session)
    }
}
