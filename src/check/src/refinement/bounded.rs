//! Bounded model checking of two unrolled runs: a proof if they cover every iteration, and else a search up to a bound.

use std::time::{Duration, Instant};

use cgra_tv_ir::program::Side::Later;
use cgra_tv_ir::program::{Choice, Stop, UnrollLimits};
use cgra_tv_ir::term::{Term, Terms};
use cgra_tv_solve::{Claim, Outcome};
use itertools::Itertools;

use super::runs::Runs;
use super::vacuity::is_always;
use super::{NO_EFFECT, NO_NEW_WRITE, Pair, new_write};
use crate::{Obligation, Proof, Status, Verdict};

const FIRST_BOUND: usize = 2;
/// Sizes at which a wrong result is looked for, past the usual tiles and vectors.
const SIZES: [u64; 4] = [3, 9, 37, 70];
/// The size of each axis in the first attempts on arguments whose addresses are products.
const SHAPES: [fn(u64) -> u64; 5] = [|_| 2, |axis| 2 + axis, |axis| 3 - axis % 2, |_| 1, |_| 3];
/// The elements of a large object.
const ROOM: u64 = 1 << 13;

enum Ending {
    Settled(Verdict),
    Holds(WithinBound),
}

/// No run within the bound differs.
struct WithinBound {
    /// The positions of the caller's choices that decide whether a run is within it.
    steering: Vec<usize>,
    has_runs: bool,
    waivers: Vec<String>,
}

#[derive(Clone, Copy)]
struct Attempt<'a> {
    bound: usize,
    max_steps: usize,
    given: &'a dyn Fn(usize) -> Option<u64>,
    time: Duration,
}

impl Pair<'_> {
    fn first_attempt(&self, max_steps: usize) -> Attempt<'static> {
        Attempt { bound: FIRST_BOUND, max_steps, given: &|_| None, time: self.query.prover.timeout() }
    }

    /// It stops as exhausted only if not even the smallest bound can be unrolled.
    pub(super) fn unrolled(&self, max_steps: usize) -> Result<Verdict, Stop> {
        if let Some(refuted) =
            self.refuted_at_small_shapes(max_steps).or_else(|| self.refuted_in_roomy_objects(max_steps))
        {
            return Ok(refuted);
        }
        let (first, last) = (self.first_attempt(max_steps), self.query.unroll);
        let mut bound = FIRST_BOUND.min(last);
        let mut holds = match self.attempt(Attempt { bound, ..first })? {
            Ending::Settled(verdict) => return Ok(verdict),
            Ending::Holds(holds) => holds,
        };
        let deadline = Instant::now() + first.time / 4;
        let left = || deadline.saturating_duration_since(Instant::now());
        for size in SIZES.into_iter().filter(|_| !holds.steering.is_empty() && self.can_refute()) {
            let given = |choice: usize| holds.steering.contains(&choice).then_some(size);
            match self.attempt(Attempt { given: &given, time: left() / 4, ..first }) {
                Ok(Ending::Settled(verdict)) if verdict.is_refuted() => return Ok(verdict),
                Ok(_) => {}
                Err(Stop::Exhausted(_)) => break,
                Err(failed) => return Err(failed),
            }
        }
        while bound < last {
            let wider = last.min(bound * 2);
            match self.attempt(Attempt { bound: wider, time: left(), ..first }) {
                Ok(Ending::Settled(verdict)) if verdict.status() != Status::Unknown || !self.can_refute() => {
                    return Ok(verdict);
                }
                Ok(Ending::Holds(further)) => (bound, holds) = (wider, further),
                Ok(Ending::Settled(_)) | Err(Stop::Exhausted(_)) => break,
                Err(failed) => return Err(failed),
            }
        }
        let mut verdict = match holds.has_runs {
            true => Verdict::bounded(format!(
                "holds for runs in which no loop whose length depends on the input passes {bound} iterations"
            )),
            false => Verdict::unknown(format!("no run ends within {bound} iterations of each loop")),
        };
        verdict.remarks_mut().waivers = holds.waivers;
        Ok(verdict)
    }

    /// With an inner size that is not known, addresses are products, on which a solver may spend all the time.
    fn refuted_at_small_shapes(&self, max_steps: usize) -> Option<Verdict> {
        let axis =
            |choice: &Choice| choice.name.strip_prefix("dim(")?.strip_suffix(')')?.rsplit(' ').next()?.parse().ok();
        let interface = self.can_refute().then(|| self.interface(&Terms::default()))?.ok()?;
        let axes: Vec<Option<u64>> = interface.choices.iter().map(axis).collect();
        let mut guess = Some(axes.iter().flatten().any(|&axis| axis > 0).then_some(|| self.refuted_by_guess())?);
        for shape in SHAPES {
            let (given, first) = (|choice: usize| axes.get(choice)?.map(shape), self.first_attempt(max_steps));
            match self.attempt(Attempt { given: &given, time: first.time / 16, ..first }) {
                Ok(Ending::Settled(verdict)) if verdict.is_refuted() => return Some(verdict),
                // Even these products are too much for the solver.
                Ok(Ending::Settled(verdict)) if verdict.status() == Status::Unknown => {
                    if let Some(refuted) = guess.take().and_then(|guess| guess()) {
                        return Some(refuted);
                    }
                }
                Ok(_) => {}
                Err(_) => return None,
            }
        }
        // None of those shapes may have room for the accesses.
        guess?()
    }

    /// Hardly any random input keeps its accesses within objects of random extents, so without this the solver does all.
    fn refuted_in_roomy_objects(&self, max_steps: usize) -> Option<Verdict> {
        let interface = self.can_refute().then(|| self.interface(&Terms::default()))?.ok()?;
        let values = (0..interface.choices.len()).map(|position| roomy(&interface.choices, position)).collect_vec();
        let first = values.iter().any(Option::is_some).then(|| self.first_attempt(max_steps))?;
        let given = |choice: usize| values.get(choice).copied().flatten();
        let steering = match self.attempt(Attempt { given: &given, time: first.time / 4, ..first }).ok()? {
            Ending::Settled(verdict) => return verdict.is_refuted().then_some(verdict),
            Ending::Holds(holds) => holds.steering,
        };
        for size in SIZES.into_iter().filter(|_| !steering.is_empty()) {
            let given = |choice: usize| given(choice).or(steering.contains(&choice).then_some(size));
            match self.attempt(Attempt { given: &given, time: first.time / 32, ..first }).ok()? {
                Ending::Settled(verdict) if verdict.is_refuted() => return Some(verdict),
                _ => {}
            }
        }
        None
    }

    /// `None` unless the first bound covers every run.
    pub(super) fn unrolled_once(&self, max_steps: usize) -> Option<Verdict> {
        match self.attempt(self.first_attempt(max_steps)) {
            Ok(Ending::Settled(verdict)) => Some(verdict),
            _ => None,
        }
    }

    fn attempt(&self, Attempt { bound, max_steps, given, time }: Attempt) -> Result<Ending, Stop> {
        let (t, deadline) = (&Terms::default(), Instant::now() + time);
        let interface = &self.functions.interface(t, self.query.caller, given)?;
        let runs = Runs::new(self, t, interface, UnrollLimits { bound, max_steps, deadline })?;
        let (mut question, undefined, exceeds) = (runs.question(self), runs.undefined, runs.exceeds);
        let prover = &self.query.prover.within(deadline.saturating_duration_since(Instant::now())).started();
        question.part = (exceeds != t.truth(false)).then(|| format!("runs of at most {bound} iterations of each loop"));
        let (waived, proof) = (question.waive(), Proof::new(prover));
        if let Some(mut failure) = question.discharge(&proof) {
            failure.remarks_mut().waivers = waived.formulas;
            return Ok(Ending::Settled(failure));
        } else if let Some(unknown) =
            other_difference(&proof, t, &runs, t.not(t.any([undefined, exceeds, waived.when])))
        {
            return Ok(Ending::Settled(unknown));
        }
        let is_cut = t.all([exceeds, t.not(undefined), t.not(waived.when)]);
        if never(&proof, "every run ends within the bound", t, is_cut) {
            if interface.choices.iter().all(|choice| !t.is_constant(choice.value)) && !is_always(prover, t, undefined) {
                let matters = t.and(t.not(undefined), question.is_some_result_defined());
                waived.require_rest(self.query.name, t, matters, &self.query.prover)?;
            }
            let mut verdict =
                Verdict::from(proof.conclude()?).with_notes((!question.has_results()).then(|| NO_EFFECT.into()));
            verdict.remarks_mut().waivers = waived.formulas;
            return Ok(Ending::Settled(runs.unless_vacuous(verdict, prover, waived.when)));
        }
        let deciding = t.variables([exceeds]);
        let steers = |choice: &Choice| {
            choice.name.starts_with("dim(") || t.variables([choice.value]).iter().any(|own| deciding.contains(own))
        };
        let none_ends = Claim::always(t, t.not(t.or(exceeds, undefined)), t.truth(false));
        let has_runs = matches!(prover.prove(t, &[none_ends]), Outcome::Refuted { .. });
        let steering = interface.choices.iter().positions(steers).collect();
        Ok(Ending::Holds(WithinBound { steering, has_runs, waivers: waived.formulas }))
    }
}

/// The value of a choice with which each pointer is at the start of a large object of its own.
fn roomy(choices: &[Choice], position: usize) -> Option<u64> {
    let kind = |position: usize| choices.get(position)?.name.split_once('(').map(|(kind, _)| kind);
    match kind(position)? {
        "before" => Some(0),
        "offset" if kind(position + 1) == Some("extent") => Some(0),
        "after" | "extent" => Some(ROOM),
        "address" => Some((position as u64 + 1) << 48),
        _ => None,
    }
}

/// Whether the obligation that `bit` is never 1 is discharged.
fn never(proof: &Proof, name: &'static str, t: &Terms, bit: Term) -> bool {
    proof.discharge(Obligation::equal(name, t, &[Claim::always(t, bit, t.truth(false))])).is_proved()
}

/// The *unknown* for what a caller could tell apart although all values agree on the runs where `counts` is 1.
fn other_difference(proof: &Proof, t: &Terms, runs: &Runs, counts: Term) -> Option<Verdict> {
    let later = &runs.sides[Later];
    if let Some(place) = &later.parallel {
        let reason = "the iterations of this loop are not shown to be independent";
        return Some(Verdict::unknown(reason.into()).at(place.clone()));
    }
    let new = runs.new_writes().find(|&(_, is_new)| !never(proof, NO_NEW_WRITE, t, t.and(is_new, counts)));
    let reason = new.map(|(argument, _)| new_write(argument)).or_else(|| {
        let (result, [old, new]) = runs.moved_result()?;
        Some(format!(
            "{result} has the same elements, but it was in {old} and is now in {new}; a caller can tell by writing to it, \
             or by freeing it"
        ))
    })?;
    Some(Verdict::unknown(reason).at(later.finish.place.clone()))
}
