//! The base and the step of the induction, as claims over a miter of the two systems.

use std::time::Duration;

use cgra_tv_ir::system::TransitionSystem;
use cgra_tv_ir::term::{Assignment, Copier, Evaluator, Op, Term, Terms};
use cgra_tv_solve::{Claim, Outcome, Prover, Simulation, any_violation};
use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::{Broken, Failure, Invariant, Pair, Systems, View, Witness};
use crate::{Obligation, Proof, Proved};

const BASE: &str = "paired registers agree at the start, and the invariants hold there";
const WIRE: &str = "paired wires are equal";
const STEP: &str = "a cycle gives equal outputs, and keeps the registers paired and the invariants true";

/// A wire that takes longer is no cut point.
const WIRE_TIMEOUT: Duration = Duration::from_secs(2);
const CUT_STEP_TIMEOUT: Duration = Duration::from_secs(8);

pub fn prove(systems: Systems, witness: &Witness, prover: &Prover) -> Result<Proved, Failure> {
    if !is_well_formed(systems, witness) {
        return Err(Broken::IllFormed.into());
    }
    let prover = &prover.started();
    Ok(base(systems, witness, prover)?.and(step(systems, witness, true, prover)?))
}

fn is_well_formed(Systems { specification, implementation }: Systems, witness: &Witness) -> bool {
    let exists = |pair: &Pair| {
        specification.terms.contains(pair.specification) && implementation.terms.contains(pair.implementation)
    };
    let is_register_pair = |pair: &Pair| {
        let (ours, theirs) =
            (specification.terms.node(pair.specification), implementation.terms.node(pair.implementation));
        specification.states.iter().any(|state| state.variable == pair.specification)
            && ours.index_width == theirs.index_width
            && (ours.index_width == 0 || ours.width == theirs.width)
    };
    let is_bit = |invariant: &Invariant| {
        let (t, term) = match *invariant {
            Invariant::Specification(term) => (&specification.terms, term),
            Invariant::Implementation(term) => (&implementation.terms, term),
            Invariant::Equal(pair) => {
                let word = |t: &Terms, term| (t.node(term).index_width == 0).then(|| t.width(term));
                let ours = || word(&specification.terms, pair.specification);
                return exists(&pair) && ours().is_some() && ours() == word(&implementation.terms, pair.implementation);
            }
        };
        t.contains(term) && t.node(term).index_width == 0 && t.width(term) == 1
    };
    // The memory is taken to start as its view does, so it must be free to.
    let is_view = |&View { memory, address, word }: &View| {
        let (t, state) = (&implementation.terms, specification.states.iter().find(|state| state.variable == memory));
        let sort = |term: Term| (t.width(term), t.node(term).index_width);
        state.is_some_and(|state| state.initial.is_none()) && t.contains(address) && t.contains(word) && {
            let node = specification.terms.node(memory);
            t.is_variable(address) && [sort(address), sort(word)] == [(node.index_width.into(), 0), (node.width, 0)]
        }
    };
    // The relation links two cycles, and a module that stands for a function may not give the same result in both.
    let applies_function =
        |t: &Terms, roots: Vec<Term>| t.cone(roots).iter().any(|&own| matches!(t.op(own), Op::Apply(_)));
    let (mut ours, mut theirs) = (Vec::new(), witness.registers.iter().map(|pair| pair.implementation).collect_vec());
    theirs.extend(witness.views.iter().map(|view| view.word));
    for invariant in &witness.invariants {
        match *invariant {
            Invariant::Specification(term) => ours.push(term),
            Invariant::Implementation(term) => theirs.push(term),
            Invariant::Equal(pair) => {
                ours.push(pair.specification);
                theirs.push(pair.implementation);
            }
        }
    }
    let viewed = witness.views.iter().map(|view| view.memory);
    // A constraint could rule out the first state that the witness chooses for the specification.
    specification.properties.is_empty()
        && witness.registers.iter().chain(&witness.wires).all(exists)
        && witness.registers.iter().all(is_register_pair)
        && witness.views.iter().all(is_view)
        && witness.registers.iter().map(|pair| pair.specification).chain(viewed).all_unique()
        && witness.invariants.iter().all(is_bit)
        && !applies_function(&specification.terms, ours)
        && !applies_function(&implementation.terms, theirs)
}

fn base(systems: Systems, witness: &Witness, prover: &Prover) -> Result<Proved, Failure> {
    let t = &Terms::default();
    let mut first = Miter::at_start(systems, t);
    let has_initial_value = |pair: &Pair| {
        systems.specification.states.iter().any(|state| state.variable == pair.specification && state.initial.is_some())
    };
    let (registers, open): (Vec<_>, Vec<_>) = witness.registers.iter().copied().partition(has_initial_value);
    open.into_iter().for_each(|pair| first.take_from_partner(pair));
    let registers = registers.into_iter();
    let (parts, claims): (Vec<_>, Vec<_>) = first.relation(registers, &witness.invariants).into_iter().unzip();
    decide(BASE, t, &claims, prover, prover.timeout()).map_err(|outcome| match outcome {
        Outcome::Refuted { claim, .. } => parts[claim].clone().into(),
        _ => Broken::Undecided.into(),
    })
}

/// A free variable at a cut point forgets what the wire can carry. So if the step fails with the cut points, it is tried
/// again with the equal wires merely shared.
///
/// Most wires behind one that differs differ too, and each would take a refutation. With `may_skip`, a brief attempt leaves
/// them out, and only if that is undecided are all wires tried.
fn step(systems: Systems, witness: &Witness, may_skip: bool, prover: &Prover) -> Result<Proved, Failure> {
    let (cut_terms, t) = (&Terms::default(), &Terms::default());
    let (mut cut, mut whole) = (Miter::related(systems, witness, cut_terms), Miter::related(systems, witness, t));
    let (mut lemmas, mut uncut, mut has_skipped) = (Vec::new(), FxHashSet::default(), false);
    for &wire in &witness.wires {
        let [before, after] = cut.copy(wire);
        let is_behind_uncut = || !uncut.is_empty() && cut_terms.cone([after]).iter().any(|term| uncut.contains(term));
        if may_skip && before != after && is_behind_uncut() {
            has_skipped = true;
        } else if let Some(lemma) = cut.cut_at(wire, prover) {
            whole.implementation.bind(wire.implementation, whole.specification.copy(wire.specification));
            lemmas.push(lemma);
        } else if cut_terms.op(after).arity() > 0 && cut_terms.node(after).index_width == 0 {
            uncut.insert(after);
        }
    }
    let with_lemmas = |step: Proved| lemmas.into_iter().fold(step, Proved::and);
    let (_, claims) = cut.step_claims(witness)?;
    if !has_skipped && let Some(proved) = attempt(STEP, cut_terms, &claims, prover, CUT_STEP_TIMEOUT) {
        return Ok(with_lemmas(proved));
    }
    let (parts, claims) = whole.step_claims(witness)?;
    let limited = &if has_skipped { prover.within(WIRE_TIMEOUT).started() } else { prover.clone() };
    match decide(STEP, t, &claims, limited, limited.timeout()) {
        Ok(proved) => Ok(with_lemmas(proved)),
        Err(Outcome::Refuted { claim, assignment }) => Err(Failure {
            broken: parts[claim].clone(),
            differing: whole.differing(witness, claims[claim], &assignment),
        }),
        Err(_) if has_skipped => step(systems, witness, false, prover),
        Err(_) => Err(Broken::Undecided.into()),
    }
}

/// One cycle of both systems in one store. What is not bound is a free variable.
struct Miter<'a> {
    systems: Systems<'a>,
    terms: &'a Terms,
    specification: Copier<'a>,
    implementation: Copier<'a>,
}

impl<'a> Miter<'a> {
    fn unrelated(systems: Systems<'a>, terms: &'a Terms) -> Self {
        let [specification, implementation] =
            [systems.specification, systems.implementation].map(|system| Copier::new(&system.terms, terms));
        Self { systems, terms, specification, implementation }
    }

    fn sides(&mut self) -> [(&'a TransitionSystem, &mut Copier<'a>); 2] {
        [(self.systems.specification, &mut self.specification), (self.systems.implementation, &mut self.implementation)]
    }

    /// Only a word that starts as a constant is known.
    fn at_start(systems: Systems<'a>, terms: &'a Terms) -> Self {
        let mut miter = Self::unrelated(systems, terms);
        for (system, copier) in miter.sides() {
            for state in system.states.iter().filter(|state| system.terms.node(state.variable).index_width == 0) {
                if let Some(value) = state.initial.and_then(|initial| system.terms.as_constant(initial)) {
                    copier.bind(state.variable, terms.constant(&value));
                }
            }
        }
        miter
    }

    /// Any cycle in which the sides have the same inputs and the paired registers agree.
    fn related(systems: Systems<'a>, witness: &Witness, t: &'a Terms) -> Self {
        let (mut miter, Systems { specification, implementation }) = (Self::unrelated(systems, t), systems);
        for (name, &input) in specification.inputs.iter().filter(|(name, _)| !name.starts_with('$')) {
            if let Some(&other) = implementation.inputs.get(name)
                && miter.has_one_sort(Pair { specification: input, implementation: other })
            {
                miter.implementation.bind(other, miter.specification.copy(input));
            }
        }
        witness.registers.iter().for_each(|&pair| miter.take_from_partner(pair));
        // The equality is assumed anyway. Putting one side for the other lets the terms that follow coincide.
        for invariant in &witness.invariants {
            if let &Invariant::Equal(pair) = invariant
                && miter.implementation.copied(pair.implementation).is_none()
            {
                miter.implementation.bind(pair.implementation, miter.specification.copy(pair.specification));
            }
        }
        miter
    }

    fn take_from_partner(&mut self, pair: Pair) {
        let (t, value) = (self.terms, self.implementation.copy(pair.implementation));
        let width = self.systems.specification.terms.width(pair.specification);
        let fitted = match width.checked_sub(t.width(value)) {
            Some(0) => value,
            Some(upper_bits) => t.concat(t.variable(upper_bits), value),
            None => t.slice(value, 0, width),
        };
        self.specification.bind(pair.specification, fitted);
    }

    fn has_one_sort(&self, pair: Pair) -> bool {
        let ours = self.systems.specification.terms.node(pair.specification);
        let theirs = self.systems.implementation.terms.node(pair.implementation);
        (ours.width, ours.index_width) == (theirs.width, theirs.index_width)
    }

    /// The cycle after this one, with inputs of its own.
    fn next(&mut self) -> Self {
        let mut next = Self::unrelated(self.systems, self.terms);
        for ((system, now), (_, later)) in self.sides().into_iter().zip(next.sides()) {
            for state in &system.states {
                state.next.into_iter().for_each(|value| later.bind(state.variable, now.copy(value)));
            }
        }
        next
    }

    fn copy(&mut self, pair: Pair) -> [Term; 2] {
        [self.specification.copy(pair.specification), self.implementation.copy(pair.implementation)]
    }

    fn invariant(&mut self, invariant: Invariant) -> Term {
        match invariant {
            Invariant::Specification(term) => self.specification.copy(term),
            Invariant::Implementation(term) => self.implementation.copy(term),
            Invariant::Equal(pair) => {
                let [ours, theirs] = self.copy(pair);
                self.terms.eq(ours, theirs)
            }
        }
    }

    fn viewed(&mut self, view: View, address: Term) -> Term {
        let (from, t) = (&self.systems.implementation.terms, self.terms);
        let mut copier = Copier::new(from, t);
        for term in from.cone([view.word]) {
            let copy = match (from.op(term), from.node(term).operands()) {
                _ if term == view.address => address,
                (Op::Var(_), _) => self.implementation.copy(term),
                (Op::Read, &[memory, index]) => word_at(t, copier.copy(memory), copier.copy(index)),
                _ => continue,
            };
            copier.bind(term, copy);
        }
        copier.copy(view.word)
    }

    /// The bit that says that each word which `roots` read from a memory with a view is what the view gives.
    fn views_hold(&mut self, views: &[View], roots: &[Term]) -> Term {
        let (t, mut hold) = (self.terms, self.terms.truth(true));
        for &view in views {
            let memory = self.specification.copy(view.memory);
            for read in t.cone(roots.iter().copied()).into_iter().filter(|&term| t.op(term) == Op::Read) {
                if let &[own, address] = t.node(read).operands()
                    && own == memory
                {
                    hold = t.and(hold, t.eq(read, self.viewed(view, address)));
                }
            }
        }
        hold
    }

    /// The claim that the common low bits agree, or for memories the words at any one address.
    fn agreement(&mut self, pair: Pair) -> Claim {
        let (t, sides) = (self.terms, self.copy(pair));
        let [before, after] = match t.node(sides[0]).index_width {
            0 => sides.map(|word| t.slice(word, 0, t.width(sides[0]).min(t.width(sides[1])))),
            bits => {
                let address = t.variable(bits.into());
                sides.map(|memory| word_at(t, memory, address))
            }
        };
        Claim::always(t, before, after)
    }

    /// The claims that the relation holds in this cycle.
    fn relation(&mut self, registers: impl Iterator<Item = Pair>, invariants: &[Invariant]) -> Vec<(Broken, Claim)> {
        let t = self.terms;
        let mut claims = registers.map(|pair| (Broken::Register(pair), self.agreement(pair))).collect_vec();
        for &invariant in invariants {
            claims.push((Broken::Invariant(invariant), Claim::always(t, t.truth(true), self.invariant(invariant))));
        }
        claims
    }

    /// The claims of the step, and what each is about. Fails if the implementation lacks an output.
    fn step_claims(&mut self, witness: &Witness) -> Result<(Vec<Broken>, Vec<Claim>), Broken> {
        let (t, Systems { specification, implementation }) = (self.terms, self.systems);
        let when = t.all(witness.invariants.iter().map(|&invariant| self.invariant(invariant)));
        let mut next = self.next();
        let mut claims = next.relation(witness.registers.iter().copied(), &witness.invariants);
        for &view in &witness.views {
            let address = t.variable(implementation.terms.width(view.address));
            let word = word_at(t, next.specification.copy(view.memory), address);
            claims.push((Broken::View(view), Claim::always(t, word, next.viewed(view, address))));
        }
        for (name, &ours) in &specification.outputs {
            let pair = implementation.outputs.get(name).map(|&own| Pair { specification: ours, implementation: own });
            let pair = pair.filter(|&pair| self.has_one_sort(pair)).ok_or_else(|| Broken::Output(name.clone()))?;
            claims.push((Broken::Output(name.clone()), self.agreement(pair)));
        }
        let read = claims.iter().flat_map(|(_, claim)| [claim.before, claim.after]).collect_vec();
        let when = t.and(when, self.views_hold(&witness.views, &read));
        Ok(claims.into_iter().map(|(part, claim)| (part, Claim { when, ..claim })).unzip())
    }

    /// If the wires are proved equal, one free variable takes the place of both in all that is copied later.
    fn cut_at(&mut self, wire: Pair, prover: &Prover) -> Option<Proved> {
        let (t, [before, after]) = (self.terms, self.copy(wire));
        if !self.has_one_sort(wire) || t.node(before).index_width > 0 {
            return None;
        }
        let lemma = attempt(WIRE, t, &[Claim::always(t, before, after)], prover, WIRE_TIMEOUT)?;
        // A reader may take the bits of a mere bundle of wires from where they come from, which a cut would hide.
        let is_bundle = |op: Op| op.arity() == 0 || matches!(op, Op::Concat | Op::Extract { .. } | Op::Zext | Op::Sext);
        let shared = if is_bundle(t.op(after)) { before } else { t.variable(t.width(before)) };
        self.specification.bind(wire.specification, shared);
        self.implementation.bind(wire.implementation, shared);
        Some(lemma)
    }

    fn differing(&self, witness: &Witness, claim: Claim, assignment: &Assignment) -> Vec<Pair> {
        let values = Evaluator::once(self.terms, [claim.before, claim.after], assignment);
        let value = |copier: &Copier, wire: Term| {
            let copy = copier.copied(wire)?;
            (values.contains(copy) && self.terms.node(copy).index_width == 0).then(|| values.get(copy, 0))
        };
        let differs = |wire: &Pair| {
            let both =
                value(&self.specification, wire.specification).zip(value(&self.implementation, wire.implementation));
            both.is_some_and(|(ours, theirs)| ours != theirs)
        };
        witness.wires.iter().copied().filter(differs).collect()
    }
}

/// A word of a memory, with the writes of one cycle spelt out.
fn word_at(t: &Terms, memory: Term, address: Term) -> Term {
    match (t.op(memory), t.node(memory).operands()) {
        (Op::Write, &[before, written, value]) => t.ite(t.eq(written, address), value, word_at(t, before, address)),
        (Op::Ite, &[condition, then, otherwise]) => {
            t.ite(condition, word_at(t, then, address), word_at(t, otherwise, address))
        }
        _ => t.read(memory, address),
    }
}

/// For claims that may well be false, where no counterexample is wanted.
fn attempt(name: &'static str, t: &Terms, claims: &[Claim], prover: &Prover, limit: Duration) -> Option<Proved> {
    let violation = any_violation(t, claims);
    if !t.is_constant(violation) && Simulation::new(t, &[violation], 2048).words(violation).contains(&1) {
        return None;
    }
    decide(name, t, claims, prover, limit).ok()
}

/// Z3 is good at decoders and multiplexers, so it gets the whole question first. Arithmetic needs the prover's own methods.
fn decide(
    name: &'static str,
    t: &Terms,
    claims: &[Claim],
    prover: &Prover,
    limit: Duration,
) -> Result<Proved, Outcome> {
    let ask = |obligation, limit| {
        let proof = Proof::new(&prover.within(limit));
        let outcome: Outcome = proof.discharge(obligation);
        proof.conclude().map_err(|_| outcome)
    };
    match ask(Obligation::equal(name, t, claims).whole(), WIRE_TIMEOUT) {
        Err(Outcome::Unknown(_)) if !prover.timeout().is_zero() => ask(Obligation::equal(name, t, claims), limit),
        decided => decided,
    }
}
