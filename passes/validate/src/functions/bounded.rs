//! Two unrolled runs, compared: a proof if they cover every iteration, and else a search up to a bound.

use std::time::{Duration, Instant};

use cgra_tv_check::waiver::Waived;
use cgra_tv_check::{Status, Verdict};
use cgra_tv_dialects::semantics::Choice;
use cgra_tv_ir::error::{Error, Result};
use cgra_tv_ir::term::{Term, Terms};
use cgra_tv_solve::{Claim, Outcome, Prover};
use itertools::Itertools;

use super::runs::{Effort, Runs};
use super::{ALWAYS_POISON, ALWAYS_UNDEFINED, NO_EFFECT, Pair, SOME_POISON, new_write};

const FIRST_BOUND: usize = 2;
/// Sizes at which a wrong result is looked for, past the usual tiles and vectors.
const SIZES: [u64; 4] = [3, 9, 37, 70];

enum Ending {
    Settled(Box<Verdict>),
    /// No run within the bound differs. These choices of the caller decide whether a run is within it.
    Holds {
        steering: Vec<usize>,
        is_vacuous: bool,
        waivers: Vec<String>,
    },
    /// Too long to unroll.
    Exhausted(Error),
}

impl Ending {
    fn settled(check: Verdict) -> Self {
        Self::Settled(check.into())
    }
}

struct Attempt<'a> {
    bound: usize,
    given: &'a dyn Fn(usize) -> Option<u64>,
    time: Duration,
}

impl Pair<'_> {
    /// `Err` inside if not even the smallest bound can be unrolled.
    pub(super) fn unrolled(&self, max_steps: usize) -> Result<std::result::Result<Verdict, Error>> {
        let (time, last) = (self.prover.timeout(), self.options.unroll);
        let mut bound = FIRST_BOUND.min(last);
        let (steering, mut is_vacuous, mut waivers) =
            match self.attempt(max_steps, Attempt { bound, given: &|_| None, time })? {
                Ending::Settled(check) => return Ok(Ok(*check)),
                Ending::Exhausted(error) => return Ok(Err(error)),
                Ending::Holds { steering, is_vacuous, waivers } => (steering, is_vacuous, waivers),
            };
        let deadline = Instant::now() + time / 4;
        let left = || deadline.saturating_duration_since(Instant::now());
        for size in SIZES.into_iter().filter(|_| !steering.is_empty() && self.can_refute()) {
            let given = |choice: usize| steering.contains(&choice).then_some(size);
            match self.attempt(max_steps, Attempt { bound: FIRST_BOUND, given: &given, time: left() / 4 })? {
                Ending::Settled(check) if check.is_refuted() => return Ok(Ok(*check)),
                Ending::Exhausted(_) => break,
                _ => {}
            }
        }
        while bound < last {
            let wider = last.min(bound * 2);
            match self.attempt(max_steps, Attempt { bound: wider, given: &|_| None, time: left() })? {
                Ending::Settled(check) if check.status() != Status::Unknown || !self.can_refute() => {
                    return Ok(Ok(*check));
                }
                Ending::Holds { is_vacuous: is_empty, waivers: used, .. } => {
                    (bound, is_vacuous, waivers) = (wider, is_empty, used)
                }
                _ => break,
            }
        }
        let mut check = match is_vacuous {
            true => Verdict::unknown(format!("no run ends within {bound} iterations of each loop")),
            false => Verdict::bounded(format!(
                "holds for runs in which no loop whose length depends on the input passes {bound} iterations"
            )),
        };
        check.remarks_mut().waivers = waivers;
        Ok(Ok(check))
    }

    /// `None` unless the first bound covers every run.
    pub(super) fn unrolled_once(&self, max_steps: usize) -> Option<Verdict> {
        match self.attempt(max_steps, Attempt { bound: FIRST_BOUND, given: &|_| None, time: self.prover.timeout() }) {
            Ok(Ending::Settled(check)) => Some(*check),
            _ => None,
        }
    }

    fn attempt(&self, max_steps: usize, Attempt { bound, given, time }: Attempt) -> Result<Ending> {
        let (t, deadline) = (&Terms::default(), Instant::now() + time);
        let interface = &self.interface(t, given)?;
        let runs = match Runs::new(self, t, interface, Effort { bound, max_steps, deadline })? {
            Ok(runs) => runs,
            Err(error) => return Ok(Ending::Exhausted(error)),
        };
        let (mut question, Runs { undefined, exceeds, .. }) = (runs.question(self), &runs);
        let prover = &self.prover.within(deadline.saturating_duration_since(Instant::now())).started();
        question.part =
            (*exceeds != t.truth(false)).then(|| format!("runs of at most {bound} iterations of each loop"));
        let waived = question.waive(&runs.first);
        let mut check = question.ask(prover, &runs.first);
        check.remarks_mut().waivers = waived.formulas.clone();
        let counts = t.not(t.any([*undefined, *exceeds, waived.when]));
        if !check.is_proved() {
            return Ok(Ending::settled(check));
        } else if let Some(place) = &runs.sides[1].parallel {
            let reason = "the iterations of this loop are not shown to be independent";
            return Ok(Ending::settled(Verdict::unknown(reason.into()).at(place.clone())));
        } else if let Some((argument, _)) =
            runs.new_writes().find(|&(_, is_new)| !never(prover, t, t.and(is_new, counts)).is_proved())
        {
            return Ok(Ending::settled(Verdict::unknown(new_write(argument)).at(runs.finishes[1].place.clone())));
        } else if let Some((result, [old, new])) = runs.moved_result() {
            let reason = format!(
                "{result} has the same elements, but it was in {old} and is now in {new}; a caller can tell \
                 by writing to it, or by freeing it"
            );
            return Ok(Ending::settled(Verdict::unknown(reason).at(runs.finishes[1].place.clone())));
        } else if never(prover, t, t.all([*exceeds, t.not(*undefined), t.not(waived.when)])).is_proved() {
            if interface.choices.iter().all(|choice| !t.is_constant(choice.value)) && !always(prover, t, *undefined) {
                let defined = question.is_some_result_defined();
                waived.require_rest(self.name, t, t.and(t.not(*undefined), defined), &self.prover)?;
            }
            let check = check.with_notes((!question.has_results()).then(|| NO_EFFECT.into()));
            return Ok(Ending::settled(unless_vacuous(check, prover, t, &runs, &waived)));
        }
        let deciding = t.variables([*exceeds]);
        let steers = |choice: &Choice| {
            choice.name.starts_with("dim(") || t.variables([choice.value]).iter().any(|own| deciding.contains(own))
        };
        let is_vacuous = !matches!(never(prover, t, t.not(t.or(*exceeds, *undefined))), Outcome::Refuted { .. });
        Ok(Ending::Holds {
            steering: interface.choices.iter().positions(steers).collect(),
            is_vacuous,
            waivers: waived.formulas,
        })
    }
}

/// Tries to prove that the bit is never 1.
fn never(prover: &Prover, t: &Terms, bit: Term) -> Outcome {
    prover.prove(t, &[Claim::always(t, bit, t.truth(false))])
}

fn always(prover: &Prover, t: &Terms, bit: Term) -> bool {
    bit != t.truth(false) && never(prover, t, t.not(bit)).is_proved()
}

/// `proof`, unless it holds only because the earlier function computes nothing.
fn unless_vacuous(proof: Verdict, prover: &Prover, t: &Terms, runs: &Runs, waived: &Waived) -> Verdict {
    let is_excused = t.or(runs.undefined, waived.when);
    let all_poison = runs.poisons.iter().copied().reduce(|a, b| t.and(a, b)).unwrap_or(t.truth(false));
    let is_left_idle = || runs.undefined != t.truth(false) && always(prover, t, t.or(is_excused, runs.is_idle()));
    if always(prover, t, is_excused) || runs.is_idle() != t.truth(false) && is_left_idle() {
        let place = runs.sides[0].hazards.iter().find(|&&(hazard, _)| hazard == t.truth(true));
        let place = place.or(runs.sides[0].hazards.first()).map_or(&runs.finishes[0].place, |(_, place)| place);
        return Verdict::unknown(ALWAYS_UNDEFINED.into()).at(place.clone());
    } else if all_poison != t.truth(false) && always(prover, t, t.or(is_excused, all_poison)) {
        return Verdict::unknown(ALWAYS_POISON.into()).at(runs.finishes[0].place.clone());
    }
    let poisons = runs.finishes[0].words.iter().map(|word| word.signal.poison);
    let poisons = poisons.filter(|&poison| poison != t.truth(false)).unique().collect_vec();
    let notes = [
        (runs.undefined != t.truth(false) || !poisons.is_empty())
            .then_some("a result may be anything where the source has poison or undefined behaviour"),
        poisons.iter().any(|&poison| always(prover, t, poison)).then_some(SOME_POISON),
    ];
    proof.with_notes(notes.into_iter().flatten().map(String::from))
}
