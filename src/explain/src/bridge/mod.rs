//! Words the failure of a bridge in the names of its operands, signals and results.

mod divergence;

use cgra_tv_check::Verdict;
use cgra_tv_check::bridge::lanes::IsolatedLane;
use cgra_tv_check::bridge::{Cause, Comparison, Failure, Miter};
use cgra_tv_check::evidence::{Counterexample, InputTrace};
use cgra_tv_check::problem::{Column, Goal, Origin, Problem, Signal};
use cgra_tv_check::waiver::Kind;
use cgra_tv_ir::circuit::PortType;
use cgra_tv_ir::error::Result;
use cgra_tv_ir::term::{Assignment, Bits, Evaluator, Term, Value};
use cgra_tv_solve::{Claim, Outcome, Prover};
use itertools::Itertools;

use crate::{condition, graph};

/// With more open values than this, a counterexample lists none that is 0.
const MAX_STATE: usize = 12;

/// A refutation with its counterexample, or an *unknown*.
pub fn verdict(miter: &Miter, Failure { cause, lane }: Failure, prover: &Prover) -> Result<Verdict> {
    let verdict = match cause {
        Cause::Unknown(error) => Verdict::from_error(error)?,
        Cause::Uncovered(assignment) => {
            let operands = readings(miter, Origin::Input, &[miter.is_covered], &assignment);
            let operands =
                operands.iter().map(|Reading { signal, value }| format!("{} = {value}", signal.name)).join(", ");
            let reason =
                format!("the trace has no path, or several, for {operands}; `assume` that this does not occur");
            Verdict::unknown(reason).at(miter.place.clone())
        }
        Cause::Differs { comparison, claim, assignment } => {
            let comparison = &miter.comparisons[comparison];
            let verdict = Verdict::refuted(counterexample(miter, comparison, claim, &assignment));
            verdict.at(comparison.place.clone()).with_problem(problem(miter, assignment))
        }
    };
    Ok(verdict.with_notes(lane.and_then(|lane| leak(miter, &lane, &prover.unrecorded()))))
}

/// Adds to a refutation its graphs and its formula, and for a program the first divergence.
pub fn explained(miter: &Miter, mut verdict: Verdict, options: &condition::Options) -> Verdict {
    let output = verdict.counterexample().map(|example| example.output.clone());
    let graphs =
        verdict.problem_mut().zip(output).and_then(|(problem, output)| graph::of_problem(problem, Some(&output)));
    verdict = verdict.with_graphs(graphs);
    let divergence = verdict.problem_mut().filter(|_| miter.is_program).and_then(divergence::restate);
    verdict = condition::explained(verdict, options);
    if let Some(divergence) = divergence {
        divergence::attach(divergence, &mut verdict);
    }
    verdict
}

/// A signal, with its value in a counterexample.
struct Reading<'a> {
    signal: &'a Signal,
    value: String,
}

/// The signals of one origin that `roots` depend on.
fn readings<'a>(miter: &'a Miter, origin: Origin, roots: &[Term], assignment: &Assignment) -> Vec<Reading<'a>> {
    let (t, used) = (&miter.terms, miter.terms.variables(roots.iter().copied()));
    let is_used = |signal: &&Signal| t.variables([signal.word.term]).iter().any(|own| used.binary_search(own).is_ok());
    let signals = miter.signals.iter().filter(|signal| signal.origin == origin).filter(is_used).collect_vec();
    let values = Evaluator::once(t, signals.iter().map(|signal| signal.word.term), assignment);
    let value = |signal: &Signal| match values.get(signal.word.term, 0).bits() {
        bits if signal.word.kind == Kind::Unsigned && bits.width() <= 64 => bits.low_u64().to_string(),
        bits => bits.to_string(),
    };
    signals.into_iter().map(|signal| Reading { signal, value: value(signal) }).collect()
}

/// A note of the other lanes' operands that change this one.
fn leak(miter: &Miter, lane: &IsolatedLane, prover: &Prover) -> Option<String> {
    let Outcome::Refuted { assignment, .. } = prover.prove(&miter.terms, &[lane.is_independent]) else { return None };
    let foreign = readings(miter, Origin::Input, &lane.foreign, &assignment);
    let names = foreign.iter().filter(|reading| reading.value != "0").map(|reading| &reading.signal.name).join(", ");
    Some(format!("the lane {} is not independent: it changes with {names}", miter.comparisons[lane.comparison].name))
}

fn counterexample(miter: &Miter, comparison: &Comparison, claim: Claim, assignment: &Assignment) -> Counterexample {
    let (t, &Comparison { expected, actual, poison, cycle, .. }) = (&miter.terms, comparison);
    let roots = [expected, claim.after, claim.when];
    let inputs = readings(miter, Origin::Input, &roots, assignment);
    let in_inputs = t.variables(inputs.iter().map(|input| input.signal.word.term));

    let mut state = readings(miter, Origin::State, &roots, assignment);
    state.retain(|open| in_inputs.binary_search(&open.signal.word.term).is_err());
    let (violation, is_many) = (claim.violation(t), state.len() > MAX_STATE);
    let must_be_zero = |variable: Term| {
        let mut changed = assignment.clone();
        changed.insert(variable, Value::Bits(Bits::ones(t.width(variable))));
        Evaluator::once(t, [violation], &changed).words(violation) == [0]
    };
    state.retain(|open| open.value != "0" || !is_many && must_be_zero(open.signal.word.term));

    let values = Evaluator::once(t, [expected, actual, poison], assignment);
    let [before, after] = [expected, actual].map(|term| values.get(term, 0).bits().to_string());
    let input =
        |Reading { signal, value }| InputTrace { name: signal.name.clone(), values: vec![value], matters: true };
    Counterexample {
        inputs: inputs.into_iter().map(input).collect(),
        state: state.into_iter().map(|open| (open.signal.name.clone(), open.value)).collect(),
        output: comparison.name.clone(),
        position: 0,
        cycle,
        before,
        after: if values.words(poison) == [1] { "undefined".into() } else { after },
        divergence: None,
        replay: None,
        is_replayable: false,
        later_inputs: Vec::new(),
    }
}

fn problem(miter: &Miter, seed: Assignment) -> Problem {
    let t = &miter.terms;
    let goal = |own: &Comparison| Goal { name: own.name.clone(), claims: vec![own.agrees(), own.is_defined(t)] };
    let operands =
        miter.signals.iter().filter(|signal| signal.origin == Origin::Input && !t.is_constant(signal.word.term));
    let column = |Signal { name, word, .. }: &Signal| {
        let column =
            Column { name: name.clone(), port_type: PortType::Integer(t.width(word.term)), variables: vec![word.term] };
        (t.is_variable(word.term) && t.node(word.term).is_narrow()).then_some(column)
    };
    Problem {
        terms: t.clone(),
        goals: miter.comparisons.iter().map(goal).collect(),
        signals: miter.signals.clone(),
        domain: Some(miter.domain),
        seed,
        part: None,
        columns: operands.map(column).collect::<Option<_>>().unwrap_or_default(),
    }
}
