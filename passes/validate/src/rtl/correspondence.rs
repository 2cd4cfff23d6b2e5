//! One tile against the model, by induction over registers that have one name on both sides.
//!
//! The design holds whatever the model's registers start with, so those may be taken to start as the Verilog's do.

use std::time::{Duration, Instant};

use cgra_tv_fabric::rtl::likely_invariants;
use cgra_tv_ir::system::{State, TransitionSystem};
use cgra_tv_ir::term::{Assignment, Copier, Evaluator, Op, Term, Terms};
use cgra_tv_solve::{Claim, Outcome, Prover, Simulation, any_violation};
use itertools::Itertools;

/// A wire that takes longer is left to the proof of the whole tile.
const WIRE_TIMEOUT: Duration = Duration::from_secs(2);

/// What is assumed of one cycle and shown of the next. Registers of two widths agree in their low bits.
struct Hypothesis<'a> {
    model: &'a TransitionSystem,
    verilog: &'a TransitionSystem,
    pairs: Vec<(&'a State, &'a State)>,
    /// Over the model's registers.
    invariants: Vec<Term>,
    deadline: Instant,
}

enum Broken {
    Pair(usize),
    Invariant(usize),
    Output,
}

/// A signal that is not proved, if there is one.
pub fn prove_general(model: &TransitionSystem, verilog: &TransitionSystem, prover: &Prover) -> Option<String> {
    Hypothesis::new(model, verilog, Instant::now() + prover.timeout()).step(prover).map(|(_, signal)| signal)
}

/// The same, but what fails is dropped for as long as the outputs can do without it.
pub fn prove_configured(
    model: &TransitionSystem,
    verilog: &TransitionSystem,
    prover: &Prover,
    deadline: Instant,
) -> Option<String> {
    let (mut hypothesis, t) = (Hypothesis::new(model, verilog, deadline), &model.terms);
    if hypothesis.pairs.iter().any(|(old, new)| t.width(old.variable) != verilog.terms.width(new.variable)) {
        let mut initial = Copier::new(t, t);
        model.states.iter().for_each(|state| initial.bind(state.variable, state.initial.unwrap_or(state.variable)));
        hypothesis.invariants = likely_invariants(model)
            .into_iter()
            .filter(|&invariant| t.as_number(initial.copy(invariant)) == Some(1))
            .collect();
    }
    let mut first = None;
    loop {
        match hypothesis.step(prover)? {
            (Broken::Pair(pair), signal) => _ = (hypothesis.pairs.remove(pair), first.get_or_insert(signal)),
            (Broken::Invariant(invariant), _) => _ = hypothesis.invariants.remove(invariant),
            (Broken::Output, signal) => return first.or(Some(signal)),
        }
    }
}

impl<'a> Hypothesis<'a> {
    fn new(model: &'a TransitionSystem, verilog: &'a TransitionSystem, deadline: Instant) -> Self {
        let starts_alike = |(old, new): &(&State, &State)| {
            let (shape, other) = (model.terms.node(old.variable), verilog.terms.node(new.variable));
            let first = |system: &TransitionSystem, state: &State| {
                state.initial.and_then(|initial| {
                    system.terms.as_constant(system.terms.slice(initial, 0, shape.width.min(other.width)))
                })
            };
            let has_one_sort =
                shape.index_width == other.index_width && (shape.index_width == 0 || shape.width == other.width);
            has_one_sort && new.next.is_some() && (old.initial.is_none() || first(model, old) == first(verilog, new))
        };
        let pairs =
            model.states.iter().filter_map(|state| Some((state, verilog.state(&state.name)?))).filter(starts_alike);
        Self {
            model,
            verilog,
            pairs: pairs.unique_by(|(_, new)| new.variable).collect(),
            invariants: Vec::new(),
            deadline,
        }
    }

    /// Both sides in `t`, over the same inputs and paired registers.
    fn sides<'b>(&'b self, t: &'b Terms) -> [Copier<'b>; 2] {
        let Self { model, verilog, .. } = self;
        let (mut old, mut new) = (Copier::new(&model.terms, t), Copier::new(&verilog.terms, t));
        for (name, &input) in model.inputs.iter().filter(|(name, _)| !name.starts_with('$')) {
            let same =
                verilog.inputs.get(name).filter(|&&other| verilog.terms.width(other) == model.terms.width(input));
            same.into_iter().for_each(|&other| new.bind(other, old.copy(input)));
        }
        for (before, after) in &self.pairs {
            let (node, widths) = (
                model.terms.node(before.variable),
                [model.terms.width(before.variable), verilog.terms.width(after.variable)],
            );
            let shared = t.array_variable(node.index_width, widths[0].max(widths[1]));
            let [low, other] =
                widths.map(|width| if node.index_width == 0 { t.slice(shared, 0, width) } else { shared });
            old.bind(before.variable, low);
            new.bind(after.variable, other);
        }
        [old, new]
    }

    /// The wires of one name that are proved equal, from the inputs up. Each then becomes a free variable on both sides,
    /// so every question is as small as one line of Verilog.
    fn equal_wires(&self, t: &Terms, [old, new]: &mut [Copier; 2], prover: &Prover) -> Vec<[Term; 2]> {
        let named =
            self.model.signals.iter().filter_map(|(name, &wire)| Some([wire, *self.verilog.signals.get(name)?]));
        let is_equal = |&[ours, theirs]: &[Term; 2]| {
            let [before, after] = [old.copy(ours), new.copy(theirs)];
            let is_word = |term: Term| t.node(term).index_width == 0 && t.width(term) == t.width(before);
            if !is_word(before)
                || !is_word(after)
                || !self.holds(prover, WIRE_TIMEOUT, t, &[Claim::always(t, before, after)])
            {
                return false;
            }
            // Yosys reads the bits of a mere bundle of wires from where they come from.
            let is_bundle =
                |op: Op| op.arity() == 0 || matches!(op, Op::Concat | Op::Extract { .. } | Op::Zext | Op::Sext);
            let shared = if is_bundle(t.op(after)) { before } else { t.variable(t.width(before)) };
            old.bind(ours, shared);
            new.bind(theirs, shared);
            true
        };
        named.sorted().dedup().filter(is_equal).collect()
    }

    /// For the pairs, the invariants and the outputs in turn. Fails with an output that the Verilog lacks.
    fn claims(&self, t: &Terms, [old, new]: &mut [Copier; 2]) -> Result<Vec<Claim>, String> {
        let Self { model, verilog, .. } = self;
        let when = t.all(self.invariants.iter().map(|&invariant| old.copy(invariant)));
        let mut claims = Vec::new();
        for (before, after) in &self.pairs {
            let nexts = [
                old.copy(before.next.expect("the model leaves nothing open")),
                new.copy(after.next.expect("a paired register")),
            ];
            let index = Some(t.node(nexts[0]).index_width).filter(|&bits| bits > 0).map(|bits| t.variable(bits.into()));
            let width = t.width(nexts[0]).min(t.width(nexts[1]));
            let [before, after] =
                nexts.map(|next| index.map_or_else(|| t.slice(next, 0, width), |index| cell(t, next, index)));
            claims.push(Claim { before, after, when });
        }
        let mut later = Copier::new(&model.terms, t);
        model
            .states
            .iter()
            .for_each(|state| later.bind(state.variable, old.copy(state.next.expect("the model leaves nothing open"))));
        claims.extend(self.invariants.iter().map(|&invariant| Claim {
            before: t.truth(true),
            after: later.copy(invariant),
            when,
        }));
        for (name, &output) in &model.outputs {
            let Some(&other) =
                verilog.outputs.get(name).filter(|&&other| verilog.terms.width(other) == model.terms.width(output))
            else {
                return Err(name.clone());
            };
            claims.push(Claim { before: old.copy(output), after: new.copy(other), when });
        }
        Ok(claims)
    }

    fn step(&self, prover: &Prover) -> Option<(Broken, String)> {
        let (cut, t, model) = (&Terms::default(), &Terms::default(), self.model);
        let (mut cut_sides, mut sides) = (self.sides(cut), self.sides(t));
        for [ours, theirs] in self.equal_wires(cut, &mut cut_sides, prover) {
            let shared = sides[0].copy(ours);
            sides[1].bind(theirs, shared);
        }
        let claims = match self.claims(cut, &mut cut_sides) {
            Err(output) => return Some((Broken::Output, output)),
            Ok(claims) if self.holds(prover, WIRE_TIMEOUT * 4, cut, &claims) => return None,
            Ok(_) => self.claims(t, &mut sides).expect("the same outputs"),
        };
        let (claim, assignment) = match self.decide(prover, prover.timeout(), t, &claims) {
            Outcome::Proved => return None,
            Outcome::Unknown(_) => return Some((Broken::Output, "some signal".into())),
            Outcome::Refuted { claim, assignment } => (claim, assignment),
        };
        let (broken, name) = match claim.checked_sub(self.pairs.len()) {
            None => (Broken::Pair(claim), &self.pairs[claim].0.name),
            Some(invariant) if invariant < self.invariants.len() => {
                return Some((Broken::Invariant(invariant), String::new()));
            }
            Some(rest) => (Broken::Output, model.outputs.get_index(rest - self.invariants.len()).expect("an output").0),
        };
        Some((broken, self.first_parting(t, sides.each_ref(), claims[claim], &assignment).unwrap_or(name.clone())))
    }

    fn holds(&self, prover: &Prover, limit: Duration, t: &Terms, claims: &[Claim]) -> bool {
        !fails_in_simulation(t, claims) && self.decide(prover, limit, t, claims).is_proved()
    }

    /// Decoders and multiplexers are what Z3 is good at, and simulation bad at. Arithmetic is the other way round.
    fn decide(&self, prover: &Prover, limit: Duration, t: &Terms, claims: &[Claim]) -> Outcome {
        let within =
            |limit: Duration| prover.within(limit.min(self.deadline.saturating_duration_since(Instant::now())));
        match within(WIRE_TIMEOUT).prove_whole(t, claims) {
            Outcome::Unknown(_) if Instant::now() < self.deadline => within(limit).prove(t, claims),
            decided => decided,
        }
    }

    /// The earliest signal under a broken claim that has another value in the Verilog.
    fn first_parting(
        &self,
        t: &Terms,
        [old, new]: [&Copier; 2],
        claim: Claim,
        assignment: &Assignment,
    ) -> Option<String> {
        let values = Evaluator::once(t, [claim.before, claim.after], assignment);
        let value = |term: Term| (values.contains(term) && t.node(term).index_width == 0).then(|| values.get(term, 0));
        let differs = |&(name, &signal): &(&String, &Term)| {
            let both = old
                .copied(signal)
                .and_then(value)
                .zip(self.verilog.signals.get(name).and_then(|&other| value(new.copied(other)?)));
            both.is_some_and(|(before, after)| before != after)
        };
        self.model.signals.iter().filter(differs).min_by_key(|&(_, &signal)| signal).map(|(name, _)| name.clone())
    }
}

fn fails_in_simulation(t: &Terms, claims: &[Claim]) -> bool {
    let violation = any_violation(t, claims);
    !t.is_constant(violation) && Simulation::new(t, &[violation], 2048).words(violation).contains(&1)
}

/// A cell of a memory, with the writes of one cycle spelt out.
fn cell(t: &Terms, memory: Term, index: Term) -> Term {
    match (t.op(memory), t.node(memory).operands()) {
        (Op::Write, &[before, written, value]) => t.ite(t.eq(written, index), value, cell(t, before, index)),
        (Op::Ite, &[condition, then, otherwise]) => t.ite(condition, cell(t, then, index), cell(t, otherwise, index)),
        _ => t.read(memory, index),
    }
}
