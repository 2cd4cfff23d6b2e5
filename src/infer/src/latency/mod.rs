//! Guesses the latencies of a kernel whose file does not state them, from the paths that lead to its outputs.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::convert::Infallible;
use std::time::{Duration, Instant};

use cgra_tv_check::streams::FEEDBACK_BOUND;
use cgra_tv_ir::circuit::{Circuit, OmittedLatencies, Timing};
use cgra_tv_ir::error::{Error, Result};
use cgra_tv_ir::system::{Role, Stimulus, Unrolling};
use cgra_tv_ir::term::{Copier, Term, Terms};
use cgra_tv_solve::{Claim, Engine, Prover};
use itertools::Itertools;

/// After this long, every wire that reaches an output is taken to matter.
const PATIENCE: Duration = Duration::from_secs(2);

/// For each input, how many cycles old the values are that the outputs depend on.
type Ages = Vec<BTreeSet<u32>>;

#[derive(Default)]
pub struct Guess {
    /// For the earlier kernel and for the later, unless it states its timing.
    pub latencies: [Option<Vec<u32>>; 2],
    /// What to tell the user if the later kernel is refuted under them.
    pub hint: Option<String>,
}

/// The age of the oldest value that the kernel reads of each input. `None` if it states its timing.
pub fn of_kernel(circuit: &Circuit) -> Option<Vec<u32>> {
    (circuit.timing != Timing::Stated).then(|| completed(circuit, &oldest(&ages(circuit))))
}

/// `streams` has the counterpart of each input of `after`. What `before` reads of earlier samples is no latency.
pub fn of_pair(before: &Circuit, after: &Circuit, streams: &[usize]) -> Guess {
    let earlier = of_kernel(before);
    if after.timing == Timing::Stated {
        return Guess { latencies: [earlier, None], hint: None };
    }
    let (history, ages) = (history(before, earlier.as_deref()), ages(after));
    let beyond_history = |(age, &stream): (Option<u32>, &usize)| Some(age?.saturating_sub(history[stream]));
    let own = oldest(&ages).into_iter().zip(streams).map(beyond_history).collect_vec();
    let is_skewed = ages.iter().all(|ages| ages.len() <= 1) && !own.iter().flatten().all_equal();
    let hint = (after.timing == Timing::Aligned && is_skewed).then(|| {
        let listed = after.inputs.iter().zip(&own).filter_map(|(port, &own)| Some(format!("{} = {}", port.name, own?)));
        format!(
            "flows for the 63- and 67-bit PEs deliver all inputs in one cycle, but the paths differ in length; \
             if yours skews them, state that with --latencies: {}",
            listed.format(", ")
        )
    });
    Guess { latencies: [earlier, Some(completed(after, &own))], hint }
}

/// Fails as *unknown* if a word that a file of latencies omits does take time. Whoever reads the file could not know.
pub fn confirm_omitted(circuit: &mut Circuit) -> Result<()> {
    let Some(OmittedLatencies { file, inputs }) = circuit.omitted_latencies.take() else { return Ok(()) };
    let oldest = oldest(&ages(circuit));
    for position in inputs {
        let word = circuit.inputs[position].name.clone();
        match oldest[position] {
            None => {}
            Some(0) => circuit.note(&format!("no latency is given for {word}; it is inferred as 0")),
            Some(latency) => {
                let problem = format!("no latency is given for {word} of {}, which takes {latency}", circuit.name);
                return Err(Error::unmodelled(&file, problem));
            }
        }
    }
    Ok(())
}

fn oldest(ages: &Ages) -> Vec<Option<u32>> {
    ages.iter().map(|ages| ages.last().copied()).collect()
}

/// An unused input gets 0. Where all inputs come in one cycle, each gets the longest.
fn completed(circuit: &Circuit, latencies: &[Option<u32>]) -> Vec<u32> {
    let common = latencies.iter().flatten().copied().max().filter(|_| circuit.timing == Timing::Aligned);
    latencies.iter().map(|&own| common.or(own).unwrap_or(0)).collect()
}

/// How many samples back the kernel reads each input, with `latencies` in place of its own timing.
fn history(circuit: &Circuit, latencies: Option<&[u32]>) -> Vec<u32> {
    if circuit.depth() == Some(0) {
        return vec![0; circuit.inputs.len()];
    }
    let output_cycle = circuit.outputs.first().map_or(0, |port| port.cycle);
    let samples_back = |(position, age): (usize, Option<u32>)| match (age, latencies) {
        (None, _) => 0,
        (Some(age), Some(latencies)) => age.saturating_sub(latencies[position]),
        (Some(age), None) => (age + circuit.inputs[position].cycle).saturating_sub(output_cycle),
    };
    oldest(&ages(circuit)).into_iter().enumerate().map(samples_back).collect()
}

/// The value of one input in one cycle.
#[derive(Clone, Copy)]
struct Read {
    cycle: u32,
    variable: Term,
}

/// Runs a kernel from reset with its usual choices, and lists what it reads of each input.
struct Recorder<'a> {
    unrolling: Unrolling<'a>,
    terms: &'a Terms,
    reads: RefCell<Vec<Vec<Read>>>,
}

impl Stimulus for Recorder<'_> {
    type Error = Infallible;

    fn value(&self, term: Term, cycle: u32) -> std::result::Result<Option<Term>, Infallible> {
        let (t, from) = (self.terms, &self.unrolling.system.terms);
        Ok(match self.unrolling.roles.get(term) {
            Some(Role::Input(position)) => {
                let variable = t.variable(from.width(term));
                self.reads.borrow_mut()[position].push(Read { cycle, variable });
                Some(variable)
            }
            Some(Role::State(state)) if cycle > 0 && state.next == Some(term) => {
                Some(self.unrolling.at(term, 0, self)?)
            }
            Some(Role::State(state)) if cycle == 0 => {
                state.initial.and_then(|initial| from.as_constant(initial)).map(|reset| t.constant(&reset))
            }
            Some(Role::Choice(_)) => Some(t.number(from.width(term), 0)),
            Some(Role::Guarded(guard)) => Some(self.unrolling.at(guard.value, cycle, self)?),
            _ => None,
        })
    }
}

fn ages(circuit: &Circuit) -> Ages {
    let (terms, now) = (&Terms::default(), circuit.depth().unwrap_or(FEEDBACK_BOUND));
    let reads = RefCell::new(vec![Vec::new(); circuit.inputs.len()]);
    let recorder = Recorder { unrolling: Unrolling::new(&circuit.system, terms), terms, reads };
    let Ok(outputs): std::result::Result<Vec<Term>, _> =
        circuit.outputs.iter().map(|port| recorder.unrolling.at(port.value, now, &recorder)).collect();
    let deadline = Instant::now() + PATIENCE;
    let ages = |reads: Vec<Read>| {
        let counts = |read: &&Read| reads.len() == 1 || matters(terms, read.variable, &outputs, deadline);
        reads.iter().filter(counts).map(|read| now - read.cycle).collect()
    };
    recorder.reads.take().into_iter().map(ages).collect()
}

/// A wire may reach an output and still not matter, as through an operand that is multiplied by 0.
fn matters(t: &Terms, variable: Term, outputs: &[Term], deadline: Instant) -> bool {
    let Some(left) = deadline.checked_duration_since(Instant::now()) else { return true };
    let mut copier = Copier::new(t, t);
    copier.bind(variable, t.variable(t.width(variable)));
    let claims = outputs.iter().map(|&output| Claim::always(t, output, copier.copy(output))).collect_vec();
    !Prover::new(Engine::Auto, left / 2).prove(t, &claims).is_proved()
}
