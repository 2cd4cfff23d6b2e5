//! Two unrolled runs, compared: a proof if they cover every iteration, and else a search up to a bound.

use std::time::{Duration, Instant};

use cgra_tv_core::error::{Error, Result};
use cgra_tv_core::prover::{Claim, Outcome};
use cgra_tv_core::report::{Check, Verdict};
use cgra_tv_core::term::{Term, Terms};
use cgra_tv_dialects::semantics::{self, Guard, Interface};
use itertools::Itertools;

use super::Pair;
use super::memory::FirstContents;
use super::question::{Question, Subject};
use super::unroll::Unroller;

const FIRST_BOUND: usize = 2;
/// Sizes at which a wrong result is looked for, past the usual tiles and vectors.
const SIZES: [u64; 4] = [3, 9, 37, 70];

enum Ending {
    Settled(Box<Check>),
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
    fn settled(check: Check) -> Self {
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
    pub(super) fn unrolled(&self, max_steps: usize) -> Result<std::result::Result<Check, Error>> {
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
        for size in SIZES.into_iter().filter(|_| !steering.is_empty()) {
            let given = |choice: usize| steering.contains(&choice).then_some(size);
            match self.attempt(max_steps, Attempt { bound: FIRST_BOUND, given: &given, time: left() / 4 })? {
                Ending::Settled(check) if check.verdict == Verdict::Refuted => return Ok(Ok(*check)),
                Ending::Exhausted(_) => break,
                _ => {}
            }
        }
        while bound < last {
            let wider = last.min(bound * 2);
            match self.attempt(max_steps, Attempt { bound: wider, given: &|_| None, time: left() })? {
                Ending::Settled(check) if check.verdict != Verdict::Unknown => return Ok(Ok(*check)),
                Ending::Holds { is_vacuous: is_empty, waivers: used, .. } => {
                    (bound, is_vacuous, waivers) = (wider, is_empty, used)
                }
                _ => break,
            }
        }
        let mut check = match is_vacuous {
            true => Check::unknown(format!("no run ends within {bound} iterations of each loop")),
            false => Check::within_bound(format!(
                "holds for runs in which no loop whose length depends on the input passes {bound} iterations"
            )),
        };
        check.waivers = waivers;
        Ok(Ok(check))
    }

    fn attempt(&self, max_steps: usize, Attempt { bound, given, time }: Attempt) -> Result<Ending> {
        let (t, deadline) = (&Terms::default(), Instant::now() + time);
        let interface = &Interface {
            reading: self.reading.clone(),
            ..Interface::new(t, self.functions, self.options.may_alias, given)?
        };
        let (mut runs, mut finishes, mut first) = (Vec::new(), Vec::new(), FirstContents::default());
        for function in self.functions {
            let mut run = Unroller::new(t, first, bound, max_steps, deadline);
            let finish = match semantics::run(t, &mut run, function, interface, &self.options.library) {
                Err(error) if run.is_exhausted => return Ok(Ending::Exhausted(error)),
                finish => finish?,
            };
            finish.buffers.iter().for_each(|view| run.touch(&Guard::always(t), &view.buffer, function));
            first = std::mem::take(&mut run.first);
            runs.push(run);
            finishes.push(finish);
        }
        let undefined = t.any(runs[0].hazards.iter().map(|&(hazard, _)| hazard).unique());
        let exceeds = t.or(runs[0].exceeds, runs[1].exceeds);
        let mut question =
            Question::new(self, t, interface, t.not(t.or(undefined, exceeds)), [&finishes[0], &finishes[1]]);
        let (mut added, old) =
            (std::mem::take(&mut runs[1].hazards), runs[0].hazards.iter().map(|&(hazard, _)| hazard));
        let old: rustc_hash::FxHashSet<Term> = old.collect();
        added.retain(|(hazard, _)| !old.contains(hazard));
        question.require_defined(t.not(t.or(undefined, runs[0].exceeds)), added);
        question.compare_results();
        let shared = interface.memrefs().map(|(_, view)| [&view.buffer; 2]).unique_by(|[buffer, _]| buffer.number);
        let returned =
            finishes[0].buffers.iter().zip(&finishes[1].buffers).map(|(old, new)| [&old.buffer, &new.buffer]);
        for buffers in shared.chain(returned) {
            let written = |side: usize| {
                runs[side]
                    .stores
                    .get(&buffers[side].number)
                    .into_iter()
                    .flat_map(|stores| stores.latest.keys().copied())
            };
            for address in written(0).chain(written(1)).unique().collect_vec() {
                let signals = [0, 1].map(|side| {
                    std::mem::swap(&mut runs[side].first, &mut first);
                    let signal = runs[side].read(buffers[side], address);
                    std::mem::swap(&mut runs[side].first, &mut first);
                    signal
                });
                question.compare(Subject::Cell(buffers[0].clone(), address.term(t)), signals);
            }
        }
        let prover = self.prover.within(deadline.saturating_duration_since(Instant::now()));
        question.words = [&runs[0].words, &runs[1].words];
        question.part = (exceeds != t.truth(false)).then(|| format!("runs of at most {bound} iterations of each loop"));
        let waived = question.waive(&first);
        let mut check = question.ask(&prover, &first);
        check.waivers = waived.formulas.clone();
        let never = |bit: Term| prover.prove(t, &[Claim::always(t, bit, t.truth(false))]);
        if check.verdict != Verdict::Proved {
            return Ok(Ending::settled(check));
        } else if let Some(place) = &runs[1].parallel {
            return Ok(Ending::settled(
                Check::unknown("the iterations of this loop are not shown to be independent".into()).at(place.clone()),
            ));
        } else if never(t.and(exceeds, t.not(undefined))).is_proved() {
            if interface.choices.iter().all(|choice| !t.is_constant(choice.value)) {
                let defined = question.is_some_result_defined();
                waived.require_rest(self.name, t, t.and(t.not(undefined), defined), self.prover)?;
            }
            let notes = [
                (undefined != t.truth(false) && never(t.not(undefined)).is_proved()).then_some(super::ALWAYS_UNDEFINED),
                (undefined != t.truth(false)
                    || finishes[0].words.iter().any(|word| word.signal.poison != t.truth(false)))
                .then_some("a result may be anything where the source has poison or undefined behaviour"),
                finishes[0]
                    .words
                    .iter()
                    .any(|word| word.signal.poison != t.truth(false) && never(t.not(word.signal.poison)).is_proved())
                    .then_some("a result is always poison, so any value passes"),
                (!question.has_results()).then_some(super::NO_EFFECT),
            ];
            return Ok(Ending::settled(check.with_notes(notes.into_iter().flatten().map(String::from))));
        }
        let deciding = t.variables([exceeds]);
        let steers = |choice: &semantics::Choice| choice.name.starts_with("dim(") || deciding.contains(&choice.value);
        let is_vacuous = !matches!(never(t.not(t.or(exceeds, undefined))), Outcome::Refuted { .. });
        Ok(Ending::Holds {
            steering: interface.choices.iter().positions(steers).collect(),
            is_vacuous,
            waivers: waived.formulas,
        })
    }
}
