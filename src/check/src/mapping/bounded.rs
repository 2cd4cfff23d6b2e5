//! Asks a solver for an input on which the two sides differ within a few steps. Only a replay makes that a refutation.

use std::cell::RefCell;
use std::rc::Rc;

use cgra_tv_ir::program::automaton::{Automaton, ENTRY, EXIT};
use cgra_tv_ir::program::{Address, BufferId, FirstContents, Signal, defined};
use cgra_tv_ir::term::{Evaluator, Term, Terms};
use cgra_tv_solve::{Claim, Outcome, Prover};
use itertools::Itertools;

use super::host::{MEMORY, memory};
use super::{Host, Input};
use crate::simulation::{Memory, Run, refines};

/// Both sides, with the arrays at fixed addresses.
pub struct Bounded<'a> {
    t: &'a Terms,
    sides: [Automaton; 2],
    /// The input that the addresses and extents come from.
    layout: Input,
    /// Whether the scalars come from there too.
    has_fixed_scalars: bool,
}

/// The bits that describe both sides after some steps.
struct Unrolled {
    is_undefined: Term,
    has_returned: Term,
    is_wrong: Term,
    /// The address of each word that is read, and what it holds.
    words: Vec<[Term; 2]>,
}

impl<'a> Bounded<'a> {
    /// Both sides have one memory.
    pub fn new(host: &Host<'a>, sides: [&Automaton; 2], layout: Input) -> Self {
        Self::with(host, sides, layout, false)
    }

    /// Only the memory of `input` may change, so most counters and addresses are numbers.
    pub fn of_memory(host: &Host<'a>, sides: [&Automaton; 2], input: Input) -> Self {
        Self::with(host, sides, input, true)
    }

    fn with(host: &Host<'a>, sides: [&Automaton; 2], layout: Input, has_fixed_scalars: bool) -> Self {
        let (t, scalars) = (host.t, host.parameters.iter().map(|own| own.word).filter(|_| has_fixed_scalars));
        let arrays = host.arrays().flat_map(|(_, own, array)| [own.word, array.origin, array.length]);
        let fixed = t.variables(arrays.chain(scalars));
        let bindings = fixed.into_iter().map(|own| (own, t.number_like(own, layout.variables[&own]))).collect_vec();
        let fix = |side: &Automaton| {
            side.rewritten(t, &bindings, |_, action, actions| {
                actions.push(action);
                None
            })
        };
        Self { t, sides: sides.map(fix), layout, has_fixed_scalars }
    }

    /// Each side takes `steps`, and the later one a few more.
    fn unrolled(&self, steps: usize) -> Unrolled {
        let (t, first, (_, buffer)) = (self.t, &RefCell::new(FirstContents::default()), &memory(MEMORY));
        let contents = |side: &'_ Automaton| {
            let widths = side.buffers.iter().map(|(&number, own)| (number, own.element.width())).collect_vec();
            Memory::apart(t, move |number: BufferId, address| match widths.iter().find(|own| own.0 == number) {
                Some(&(_, width)) if number != MEMORY => Signal { value: t.number(width, 0), poison: t.truth(true) },
                _ => defined(t, first.borrow_mut().at(t, buffer, Address::of(t, address))),
            })
        };
        let [mut old, mut new] = self.sides.each_ref().map(|side| Run::new(t, side, contents(side), ENTRY, Vec::new()));
        let more = steps + 2;
        old.advance(steps);
        new.advance(more);
        let [before, after] = [old.arrivals(steps).get(&EXIT), new.arrivals(more).get(&EXIT)];
        let results = before.into_iter().zip(after).flat_map(|(old, new)| old.state.iter().zip(&new.state));
        let stores = old.stores(steps).iter().chain(new.stores(more)).filter(|store| store.buffer == MEMORY);
        let words = stores.filter_map(|store| store.address).unique();
        let words = words.map(|address| (old.read(steps, MEMORY, address), new.read(more, MEMORY, address)));
        let agree = t.all(results.map(|(&old, &new)| (old, new)).chain(words).map(|(old, new)| refines(t, old, new)));
        let [has_returned, has_ended] = [before, after].map(|end| end.map_or(t.truth(false), |end| end.guard));
        let faults = new.hazards(more).iter().copied().chain([new.is_unmodelled(more), t.and(has_ended, t.not(agree))]);
        let first = first.borrow();
        Unrolled {
            is_undefined: t.any(old.hazards(steps).iter().copied().chain([old.is_unmodelled(steps)])),
            has_returned,
            is_wrong: t.any(faults),
            words: first.words(buffer).into_iter().flatten().map(|(address, &word)| [address.term(t), word]).collect(),
        }
    }

    /// One on which the source returns within `steps`. With `is_wrong`, the array must also fail on it.
    pub fn input(&self, steps: usize, is_wrong: bool, prover: &Prover) -> Option<Input> {
        let (t, unrolled) = (self.t, self.unrolled(steps));
        let is_wanted = t.or(t.truth(!is_wrong), unrolled.is_wrong);
        let is_found = t.all([t.not(unrolled.is_undefined), unrolled.has_returned, is_wanted]);
        let claims = &[Claim::always(t, is_found, t.truth(false))];
        let outcome = if self.has_fixed_scalars { prover.prove_control(t, claims) } else { prover.prove(t, claims) };
        let Outcome::Refuted { assignment, .. } = outcome else { return None };
        let values = Evaluator::once(t, unrolled.words.iter().flatten().copied(), &assignment);
        let words = unrolled.words.iter().map(|&[address, word]| (values.words(address)[0], values.words(word)[0]));
        let mut input = Input { words: words.collect(), filler: Rc::new(|_| 0), ..self.layout.clone() };
        let scalars = self.sides.iter().flat_map(|side| &side.points).flat_map(|point| point.terms());
        for variable in t.variables(scalars).into_iter().filter(|own| self.layout.variables.contains_key(own)) {
            input.variables.insert(variable, assignment.get(&variable).map_or(0, |value| value.bits().low_u64()));
        }
        Some(input)
    }

    /// Whether the array is shown to fail, within `steps`, wherever the source is defined.
    pub fn always_fails(&self, steps: usize, prover: &Prover) -> bool {
        let (t, unrolled) = (self.t, self.unrolled(steps));
        let fails = t.or(unrolled.is_undefined, t.and(unrolled.has_returned, unrolled.is_wrong));
        prover.prove(t, &[Claim::always(t, fails, t.truth(true))]).is_proved()
    }
}
