//! Latencies of a circuit whose file does not state them. They are a guess, which the proof then checks.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use cgra_tv_ir::circuit::unroll::{Start, Unknown, Unknowns, Unroller};
use cgra_tv_ir::circuit::{Circuit, Timing};
use cgra_tv_ir::term::{Copier, Term};
use cgra_tv_solve::{Claim, Engine, Prover};
use itertools::Itertools;

/// How far back to look in a circuit with feedback.
const FEEDBACK_HORIZON: u32 = 16;
/// After this long, every wire that reaches an output is taken to matter.
const PATIENCE: Duration = Duration::from_secs(2);

/// Like [`set_latencies`], but infers those that are not given, and notes it.
pub fn complete_latencies(circuit: &mut Circuit, stated: &[Option<u32>]) {
    let ages = if stated.contains(&None) { ages(circuit) } else { Vec::new() };
    let mut latencies = Vec::new();
    for (position, &stated) in stated.iter().enumerate() {
        let inferred = ages.get(position).and_then(BTreeSet::last).copied();
        if let (None, Some(latency)) = (stated, inferred) {
            circuit.note(&format!(
                "no latency is given for {}; it is inferred as {latency}",
                circuit.inputs[position].name
            ));
        }
        latencies.push(stated.or(inferred).unwrap_or(0));
    }
    circuit.set_latencies(&latencies);
}

/// For each input, how many cycles old the values are that the outputs depend on.
pub(super) fn ages(circuit: &Circuit) -> Vec<BTreeSet<u32>> {
    let now = circuit.depth().unwrap_or(FEEDBACK_HORIZON);
    let mut unknowns = Unknowns::default();
    let mut unroller =
        Unroller::new(circuit, (0..circuit.inputs.len()).map(|stream| (stream, 0)).collect(), Start::Reset);
    let outputs: Vec<Term> =
        circuit.outputs.iter().map(|port| unroller.at(&mut unknowns, port.value, now).value).collect();
    let mut uses = vec![Vec::new(); circuit.inputs.len()];
    for (&(unknown, _), &variable) in &unknowns.variables {
        if let Unknown::Sample { stream, sample } = unknown {
            uses[stream].push((now - sample as u32, variable));
        }
    }
    // A wire may reach an output and still not matter, as through an operand that is multiplied by 0.
    let (terms, deadline) = (&unknowns.terms, Instant::now() + PATIENCE);
    let matters = |variable: Term| {
        let Some(left) = deadline.checked_duration_since(Instant::now()) else { return true };
        let prover = Prover::new(Engine::Auto, left / 2);
        let mut copier = Copier::new(terms, terms);
        copier.bind(variable, terms.variable(terms.width(variable)));
        let claims: Vec<Claim> =
            outputs.iter().map(|&output| Claim::always(terms, output, copier.copy(output))).collect();
        !prover.prove(terms, &claims).is_proved()
    };
    let ages = |uses: Vec<(u32, Term)>| {
        uses.iter().filter(|&&(_, variable)| uses.len() == 1 || matters(variable)).map(|&(age, _)| age).collect()
    };
    uses.into_iter().map(ages).collect()
}

/// Gives a circuit the latencies that it seems to have: the age of the oldest value that it reads of each input.
pub fn infer_timing(circuit: &mut Circuit) {
    infer_timing_beyond(circuit, &vec![0; circuit.inputs.len()]);
}

/// The same, where the specification itself reads each input `history` samples back.
pub(super) fn infer_timing_beyond(circuit: &mut Circuit, history: &[u32]) {
    if circuit.timing == Timing::Stated {
        return;
    }
    let ages = ages(circuit);
    let latency = |(ages, &history): (&BTreeSet<u32>, &u32)| Some(ages.last()?.saturating_sub(history));
    let own: Vec<Option<u32>> = ages.iter().zip(history).map(latency).collect();
    let common = own.iter().flatten().copied().max().filter(|_| circuit.timing == Timing::Aligned);
    if common.is_some() && ages.iter().all(|ages| ages.len() <= 1) && !own.iter().flatten().all_equal() {
        let listed =
            circuit.inputs.iter().zip(&own).filter_map(|(port, own)| Some(format!("{} = {}", port.name, (*own)?)));
        circuit.timing_hint = Some(format!(
            "flows for the 63- and 67-bit PEs deliver all inputs in one cycle, but the paths differ in length; \
                 if yours skews them, state that with --latencies: {}",
            listed.format(", ")
        ));
    }
    circuit.set_latencies(&own.iter().map(|&own| common.or(own).unwrap_or(0)).collect_vec());
}
