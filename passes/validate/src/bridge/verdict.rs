//! Asks a question, and words its answer.

use cgra_tv_check::Verdict;
use cgra_tv_check::definedness::Use;
use cgra_tv_check::evidence::{Counterexample, InputTrace};
use cgra_tv_check::graph::Graphs;
use cgra_tv_check::problem::{Column, Goal, Origin, Problem, Signal};
use cgra_tv_check::waiver::Kind;
use cgra_tv_ir::circuit::PortType;
use cgra_tv_ir::error::Result;
use cgra_tv_ir::term::{Assignment, Bits, Evaluator, Term, Value};
use cgra_tv_solve::{Claim, Outcome, Prover};
use itertools::Itertools;

use crate::bridge::binding::Piece;
use crate::bridge::lanes::{self, Lane};
use crate::bridge::question::Question;
use crate::bridge::{Checker, asking, parting, steps};

/// With more open values than this, a counterexample lists none that is 0.
const MAX_STATE: usize = 12;

impl Question {
    pub fn decide(self, checker: &Checker) -> Result<Verdict> {
        let prover = checker.prover.within(self.time_left);
        let mut check = cgra_tv_check::cross_check(&prover, |prover| self.answer(prover, checker.is_whole))?;
        let output = check.counterexample().map(|example| example.output.clone());
        let graphs =
            check.problem_mut().zip(output).and_then(|(problem, output)| Graphs::of_problem(problem, Some(&output)));
        check = check.with_graphs(graphs);
        let parting = check.problem_mut().filter(|_| self.is_program).and_then(parting::restate);
        check = cgra_tv_explain::condition::explained(check, checker.explaining);
        if let (Some(parting), Some(refutation)) = (parting, check.refutation_mut())
            && let cgra_tv_check::evidence::Evidence::Trace(example) = &mut refutation.evidence
        {
            refutation
                .explanation
                .iter_mut()
                .for_each(|explanation| explanation.failure = Some(parting::FAILURE.into()));
            refutation.place =
                Some(parting.after.place.clone()).filter(|place| place.line > 0).or(refutation.place.take());
            example.parting = Some(parting);
        }
        check.remarks_mut().waivers = self.waivers;
        Ok(check.with_notes(self.notes))
    }

    /// A proof for all values of each `x` holds in a simulator too, if none of them reaches what is compared.
    fn answer(&self, prover: &Prover, is_whole: bool) -> Result<Verdict> {
        let (t, check) = (&self.terms, self.ask(prover, is_whole));
        if !check.is_proved() {
            return Ok(check);
        }
        let conditions =
            self.pieces.iter().map(|piece| piece.when).unique().map(|value| Use { value, when: t.truth(true) });
        let results = self
            .pieces
            .iter()
            .flat_map(|piece| [piece.wanted, piece.given].map(|value| Use { value, when: piece.when }));
        cgra_tv_check::definedness::require_no_x(&self.undefined, t, &conditions.chain(results).collect_vec(), prover)?;
        Ok(self.unchecked.clone().unwrap_or(check))
    }

    fn claims(&self, piece: &Piece) -> [Claim; 2] {
        let Piece { wanted, given, when, poison, .. } = *piece;
        [Claim { before: self.terms.truth(false), after: poison, when }, Claim { before: wanted, after: given, when }]
    }

    fn ask(&self, prover: &Prover, is_whole: bool) -> Verdict {
        let t = &self.terms;
        let coverage = Claim { before: t.truth(true), after: self.is_covered, when: self.assumed };
        let reason = match asking::prove(prover, t, &[coverage]) {
            Outcome::Proved => return self.compare(prover, is_whole),
            Outcome::Unknown(reason) => format!("the trace is not shown to have a path for all operands: {reason}"),
            Outcome::Refuted { assignment, .. } => {
                let values = self.shown(Origin::Input, &[self.is_covered], &assignment);
                let values = values.iter().map(|(signal, value)| format!("{} = {value}", signal.name)).join(", ");
                format!("the trace has no path, or several, for {values}; `assume` that this does not occur")
            }
        };
        Verdict::unknown(reason).at(self.place.clone())
    }

    fn compare(&self, prover: &Prover, is_whole: bool) -> Verdict {
        let t = &self.terms;
        if self.is_program
            && let Some(check) = self.in_steps(&prover.within(prover.timeout() / 4))
        {
            return check;
        }
        let (mut in_lanes, others): (Vec<_>, Vec<_>) =
            self.pieces.iter().partition(|piece| piece.lane.is_some() && !is_whole);
        let poisons = in_lanes.iter().map(|&piece| (piece, self.claims(piece)[0])).unique_by(|own| own.1);
        let rest = others.iter().flat_map(|&piece| self.claims(piece).map(|claim| (piece, claim))).chain(poisons);
        if let Some(failure) = self.failure(prover, &rest.collect_vec()) {
            return failure;
        }
        let lanes = lanes::find(t, &in_lanes);
        let Some(first) = lanes::first_unproved(t, &lanes, prover) else {
            return Verdict::from(cgra_tv_check::Proved::unchecked()).with_notes(lanes::note(&lanes));
        };
        // With other lanes at 0 the assumptions may not hold, so only the claims as they were asked can refute.
        in_lanes.drain(..first);
        let claims = in_lanes.into_iter().map(|piece| (piece, self.claims(piece)[1])).collect_vec();
        let failure = self.failure(prover, &claims[..1]).or_else(|| self.failure(prover, &claims[1..]));
        failure.map_or(Verdict::from(cgra_tv_check::Proved::unchecked()), |failure| {
            failure.with_notes(self.leak(prover, &lanes[first]))
        })
    }

    fn in_steps(&self, prover: &Prover) -> Option<Verdict> {
        let (t, pieces) = (&self.terms, self.pieces.iter());
        let claims = pieces.flat_map(|piece| self.claims(piece).map(|claim| (piece, claim))).collect_vec();
        let Err(suspect) = steps::prove(prover, t, &self.signals, &claims.iter().map(|own| own.1).collect_vec()) else {
            return Some(Verdict::from(cgra_tv_check::Proved::unchecked()));
        };
        let suspect = suspect?;
        let near = claims.iter().map(|&(piece, claim)| (piece, Claim { when: t.and(claim.when, suspect), ..claim }));
        self.failure(prover, &near.collect_vec()).filter(|check| check.counterexample().is_some())
    }

    fn leak(&self, prover: &Prover, lane: &Lane) -> Option<String> {
        let Outcome::Refuted { assignment, .. } = prover.prove(&self.terms, &[lane.is_independent]) else {
            return None;
        };
        let shown = self.shown(Origin::Input, &lane.foreign, &assignment);
        let names = shown.iter().filter(|(_, value)| value != "0").map(|(signal, _)| &signal.name).join(", ");
        Some(format!("the lane {} is not independent: it changes with {names}", lane.piece.name))
    }

    fn failure(&self, prover: &Prover, claims: &[(&Piece, Claim)]) -> Option<Verdict> {
        let (t, asked) = (&self.terms, claims.iter().map(|own| own.1).collect_vec());
        let (mut position, mut assignment) = match asking::prove(prover, t, &asked) {
            Outcome::Proved => return None,
            Outcome::Unknown(reason) => return Some(Verdict::unknown(reason).at(self.place.clone())),
            Outcome::Refuted { claim, assignment } => (claim, assignment),
        };
        if let Err(error) = cgra_tv_check::definedness::require_no_x_under(
            &self.undefined,
            t,
            asked[position].violation(t),
            &assignment,
        ) {
            // There may be another failure, in which no x has a part.
            let without_x = |&claim: &Claim| Claim {
                when: t.and(
                    claim.when,
                    t.not(cgra_tv_check::definedness::shows_x(&self.undefined, t, claim.violation(t))),
                ),
                ..claim
            };
            (position, assignment) = match asking::prove(prover, t, &asked.iter().map(without_x).collect_vec()) {
                Outcome::Refuted { claim, assignment } => (claim, assignment),
                _ => return Some(Verdict::unknown(error.message).at(error.place)),
            };
        }
        let (piece, claim) = claims[position];
        let check = Verdict::refuted(self.counterexample(piece, claim, &assignment));
        Some(check.at(piece.expression.place.clone()).with_problem(self.problem(assignment)))
    }

    /// The signals of one origin that `roots` depend on, with their values.
    fn shown(&self, origin: Origin, roots: &[Term], assignment: &Assignment) -> Vec<(&Signal, String)> {
        let (t, used) = (&self.terms, self.terms.variables(roots.iter().copied()));
        let is_used =
            |signal: &&Signal| t.variables([signal.word.term]).iter().any(|own| used.binary_search(own).is_ok());
        let signals = self.signals.iter().filter(|signal| signal.origin == origin).filter(is_used).collect_vec();
        let values = Evaluator::once(t, signals.iter().map(|signal| signal.word.term), assignment);
        let value = |signal: &Signal| match values.get(signal.word.term, 0).bits() {
            bits if signal.word.kind == Kind::Unsigned && bits.width() <= 64 => bits.low_u64().to_string(),
            bits => bits.to_string(),
        };
        signals.into_iter().map(|signal| (signal, value(signal))).collect()
    }

    fn counterexample(&self, piece: &Piece, claim: Claim, assignment: &Assignment) -> Counterexample {
        let (t, roots) = (&self.terms, [piece.wanted, claim.after, claim.when]);
        let inputs = self.shown(Origin::Input, &roots, assignment);
        let in_inputs = t.variables(inputs.iter().map(|(signal, _)| signal.word.term));
        let mut state = self.shown(Origin::State, &roots, assignment);
        state.retain(|(signal, _)| in_inputs.binary_search(&signal.word.term).is_err());
        let (violation, is_many) = (claim.violation(t), state.len() > MAX_STATE);
        let must_be_zero = |variable: Term| {
            let mut changed = assignment.clone();
            changed.insert(variable, Value::Bits(Bits::ones(t.width(variable))));
            Evaluator::once(t, [violation], &changed).words(violation) == [0]
        };
        state.retain(|(signal, value)| value != "0" || !is_many && must_be_zero(signal.word.term));
        let values = Evaluator::once(t, [piece.wanted, piece.given, piece.poison], assignment);
        let [before, after] = [piece.wanted, piece.given].map(|term| values.get(term, 0).bits().to_string());
        let input = |(signal, value): (&Signal, String)| InputTrace {
            name: signal.name.clone(),
            values: vec![value],
            matters: true,
        };
        Counterexample {
            inputs: inputs.into_iter().map(input).collect(),
            state: state.into_iter().map(|(signal, value)| (signal.name.clone(), value)).collect(),
            output: piece.name.clone(),
            position: 0,
            cycle: if piece.expression.text.contains('@') { 0 } else { self.latency },
            before,
            after: if values.words(piece.poison) == [1] { "undefined".into() } else { after },
            parting: None,
            replay: None,
            is_replayable: false,
            later_inputs: Vec::new(),
        }
    }

    fn problem(&self, seed: Assignment) -> Problem {
        let t = &self.terms;
        let goal =
            |piece: &Piece| Goal { name: piece.name.clone(), claims: self.claims(piece).into_iter().rev().collect() };
        let operands =
            self.signals.iter().filter(|signal| signal.origin == Origin::Input && !t.is_constant(signal.word.term));
        let column = |Signal { name, word, .. }: &Signal| {
            let port_type = PortType::Integer(t.width(word.term));
            (t.is_variable(word.term) && t.node(word.term).is_narrow()).then(|| Column {
                name: name.clone(),
                port_type,
                variables: vec![word.term],
            })
        };
        Problem {
            terms: t.clone(),
            goals: self.pieces.iter().map(goal).collect(),
            signals: self.signals.clone(),
            domain: Some(self.assumed),
            seed,
            part: None,
            columns: operands.map(column).collect::<Option<_>>().unwrap_or_default(),
        }
    }
}
