//! RTL as an implementation: its transition system, unrolled under the bridge's ties.
//!
//! Only the bits that are asked for are unrolled. A lane's cone then holds only its own logic, a vector may feed its own
//! higher bits, and what has no model matters only where a result depends on it. But the registers of what may be a serial
//! multiplier or divider stay whole, since its proof is about their words.

use std::cell::{Cell, RefCell};
use std::time::Instant;

use cgra_tv_ir::circuit::Label;
use cgra_tv_ir::error::{Error, Result};
use cgra_tv_ir::system::{Stimulus, Undefined, Unrolling};
use cgra_tv_ir::term::{Node, Op, Term, Terms, recurse, wiring};
use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::expression::Scope;
use super::implementation::Implementation;
use super::operands::{Operands, some_of, timed};
use super::ties::{Target, TiedNetlist};
use crate::verilog::{Leaf, OpenSystem, Source};

const MAX_STEPS: usize = 1 << 24;
/// How many terms are built between two looks at the clock.
const STEPS_PER_LOOK: usize = 1 << 12;
/// A unit that is done before this cycle is not taken for a serial one.
const MIN_SERIAL_CYCLES: u32 = 4;

pub struct Run<'a> {
    design: &'a TiedNetlist<'a>,
    open: &'a OpenSystem,
    operands: &'a Operands<'a>,
    unrolling: Unrolling<'a>,
    /// The ties and the feedback that are being worked out, each with its cycle.
    pending: RefCell<FxHashSet<(Term, u32)>>,
    /// Each `x` that was met.
    undefined: RefCell<Undefined>,
    steps: Cell<usize>,
    last_cycle: Cell<u32>,
    /// Whether the oracle multiplies or divides, and no register has failed to unroll whole.
    may_be_serial: Cell<bool>,
}

/// A run, with the scope in which its ties are read. That may in turn name its signals.
struct Driver<'a> {
    run: &'a Run<'a>,
    scope: Scope<'a>,
}

impl<'a> Run<'a> {
    pub fn new(design: &'a TiedNetlist, open: &'a OpenSystem, operands: &'a Operands, may_be_serial: bool) -> Self {
        let (pending, undefined, steps, last_cycle) = Default::default();
        let unrolling = Unrolling::new(&open.system, operands.t);
        Self {
            design,
            open,
            operands,
            unrolling,
            pending,
            undefined,
            steps,
            last_cycle,
            may_be_serial: may_be_serial.into(),
        }
    }

    fn keeps_registers_whole(&self) -> bool {
        self.may_be_serial.get() && self.last_cycle.get() >= MIN_SERIAL_CYCLES
    }

    fn count_step(&self, cycle: u32) -> Result<()> {
        let (steps, top) = (self.steps.get() + 1, &self.design.netlist.top);
        self.steps.set(steps);
        self.last_cycle.set(self.last_cycle.get().max(cycle));
        if steps > MAX_STEPS {
            Err(top.error(format!("the limit is {MAX_STEPS} cells, over all cycles")))
        } else if steps % STEPS_PER_LOOK == 0 && Instant::now() > self.operands.deadline {
            Err(Error::unmodelled(&top.place, "unrolling the design ran out of time"))
        } else {
            Ok(())
        }
    }

    /// Whether all the bits of `term` were unrolled in `cycle`, if only as parts of other words.
    fn is_built(&self, term: Term, cycle: u32) -> bool {
        let (from, node) = (&self.open.system.terms, self.open.system.terms.node(term));
        let is_known = |&part: &Term| from.is_constant(part) || recurse(|| self.is_built(part, cycle));
        self.unrolling.built(term, cycle).is_some()
            || matches!(node.op, Op::Concat | Op::Zext | Op::Sext) && node.operands().iter().all(is_known)
    }
}

impl Implementation for Run<'_> {
    fn require_values(&self, scope: Scope) -> Result<()> {
        self.open.ties.iter().try_for_each(|&tie| Driver { run: self, scope }.at(tie, 0).map(drop))
    }

    fn signal(&self, scope: Scope, name: &str, cycle: u32) -> Result<Option<Term>> {
        self.open.system.signals.get(name).map(|&signal| Driver { run: self, scope }.at(signal, cycle)).transpose()
    }

    fn lowest_bit(&self, name: &str) -> Option<i128> {
        self.design.netlist.signals.get(name).map_or(Some(0), |signal| signal.lowest)
    }

    fn computes(&self, name: &str) -> bool {
        !name.contains("::") && self.design.computes(name, self.last_cycle.get() > 0)
    }

    fn listed(&self) -> String {
        some_of(self.design.netlist.ports.iter())
    }

    fn note(&self) -> Option<String> {
        let cuts = &self.design.cuts;
        (!cuts.is_empty())
            .then(|| format!("the logic that drives {} is cut off, and not checked", cuts.iter().format(", ")))
    }

    fn undefined(&self) -> Undefined {
        self.undefined.borrow().clone()
    }

    fn registers(&self) -> Vec<Vec<Term>> {
        if !self.keeps_registers_whole() {
            return Vec::new();
        }
        let states = self.open.leaves.iter().filter(|(_, leaf)| matches!(leaf, Leaf::State { .. }));
        let states = states.map(|(&state, _)| state).sorted().collect_vec();
        let built = |cycle| states.iter().filter_map(|&state| self.unrolling.built(state, cycle)).collect();
        (0..=self.last_cycle.get()).map(built).collect()
    }

    fn values(&self, scope: Scope) -> Vec<(Label, Term)> {
        let (system, driver) = (&self.open.system, Driver { run: self, scope });
        let signals = system
            .signals
            .iter()
            .filter(|&(_, &term)| system.terms.width(term) <= 64 && !system.terms.is_constant(term));
        let outer_first = signals.sorted_by_key(|(name, _)| name.matches('.').count()).collect_vec();
        let all = itertools::iproduct!(0..=self.last_cycle.get(), outer_first);
        let built = all.filter(|&(cycle, (_, &term))| self.is_built(term, cycle)).collect_vec();
        let value = |(cycle, (name, &term)): (u32, (&String, &Term))| {
            let label =
                Label { text: timed(name, cycle), place: self.design.netlist.place_of_signal(name), tile: None };
            Some((label, driver.at(term, cycle).ok()?))
        };
        built.into_iter().filter_map(value).collect()
    }
}

impl Stimulus for Driver<'_> {
    type Error = Error;

    /// Besides giving the variables, this does again with their values what reading did with the terms of one cycle: it
    /// sees through wiring, and keeps each `x` that folding would lose.
    fn value(&self, term: Term, cycle: u32) -> Result<Option<Term>> {
        self.run.count_step(cycle)?;
        let (t, node) = (self.scope.t, self.system_terms().node(term));
        let at = |operand| self.at(operand, cycle);
        Ok(match (node.op, node.operands()) {
            (Op::Var(_), _) => self.variable(term, cycle)?,
            (Op::Extract { low }, &[whole]) => Some(self.part(term, whole, low, cycle)?),
            (Op::Concat, &[high, low]) => {
                let low = at(low)?;
                Some(wiring::concat(t, at(high)?, low))
            }
            (Op::Zext | Op::Sext, &[word]) => Some(wiring::extend(t, node.op == Op::Sext, at(word)?, node.width)),
            (Op::Eq, &[a, b]) => Some(self.equal(at(a)?, at(b)?)),
            // This is how a cell keeps an operand that may be x.
            (Op::Xor, &[a, b]) if a == b && !self.may_be_x(at(a)?) => Some(t.number(node.width, 0)),
            _ => None,
        })
    }
}

impl Driver<'_> {
    fn at(&self, term: Term, cycle: u32) -> Result<Term> {
        self.run.unrolling.at(term, cycle, self)
    }

    fn system_terms(&self) -> &Terms {
        &self.run.open.system.terms
    }

    fn may_be_x(&self, word: Term) -> bool {
        self.run.undefined.borrow().occurs_in(self.scope.t, word)
    }

    fn equal(&self, a: Term, b: Term) -> Term {
        let t = self.scope.t;
        let is_zero = t.as_constant(b).is_some_and(|bits| bits.is_zero());
        if a == b && self.may_be_x(a) {
            t.equals(t.xor(a, b), 0)
        } else if is_zero && t.op(a) == Op::Concat && t.as_number(wiring::any_bit(t, a)) == Some(1) {
            t.truth(false)
        } else {
            t.eq(a, b)
        }
    }

    /// `slice` is the bits of `whole` from `low` up. It is taken before bitwise logic, multiplexers and registers.
    fn part(&self, slice: Term, whole: Term, low: u32, cycle: u32) -> Result<Term> {
        let (from, width) = (self.system_terms(), self.system_terms().width(slice));
        let (node @ Node { op, .. }, part) = (from.node(whole), |word| wiring::part(from, word, low, width));
        match (op, node.operands(), self.run.open.leaves.get(&whole)) {
            (Op::Not, &[only], _) => self.at(from.not(part(only)), cycle),
            (Op::And | Op::Or | Op::Xor, &[a, b], _) => self.at(from.binary(op, part(a), part(b)), cycle),
            (Op::Ite, &[condition, a, b], _) => self.at(from.ite(condition, part(a), part(b)), cycle),
            (.., Some(&Leaf::State { initial, .. })) if cycle == 0 => self.at(part(initial), 0),
            (.., Some(Leaf::State { .. })) if let Some(word) = self.whole_register(whole, cycle) => {
                Ok(self.scope.t.slice(word, low, width))
            }
            (.., Some(&Leaf::State { next, .. })) => self.at(part(next), cycle - 1),
            (.., Some(&Leaf::Feedback { value, source })) => self.feedback(slice, part(value), source, cycle),
            _ => Ok(wiring::part(self.scope.t, self.at(whole, cycle)?, low, width)),
        }
    }

    /// `None` if it is to be unrolled in parts. That is so too if some of its bits have no model, as they may not matter.
    fn whole_register(&self, state: Term, cycle: u32) -> Option<Term> {
        let word = self.run.keeps_registers_whole().then(|| self.at(state, cycle))?;
        word.inspect_err(|_| self.run.may_be_serial.set(false)).ok()
    }

    /// `None` for a state that has its next value of the cycle before.
    fn variable(&self, variable: Term, cycle: u32) -> Result<Option<Term>> {
        let Run { design, open, operands, .. } = self.run;
        let (netlist, width) = (design.netlist, self.system_terms().width(variable));
        let name = match open.leaves.get(&variable).copied() {
            Some(Leaf::Tie(number)) => return self.tie(variable, &design.targets[number], cycle).map(Some),
            Some(Leaf::State { initial, .. }) => return (cycle == 0).then(|| self.at(initial, 0)).transpose(),
            Some(Leaf::Feedback { value, source }) => return self.feedback(variable, value, source, cycle).map(Some),
            Some(Leaf::Free(source)) => match &netlist.sources[source] {
                Source::Input { name, .. } | Source::Undefined { name, .. } => name.clone(),
                _ => netlist.name_of(source).unwrap_or("a register".into()),
            },
            leaf => {
                // A clock that is driven cannot be inferred, and then that is the mistake to report.
                if let (Some(Leaf::Unclocked(clock)), Err(_)) = (leaf, &design.clock) {
                    design.require_undriven(clock)?;
                }
                open.system.undefined.require_modelled(self.system_terms(), [variable])?;
                "x".into()
            }
        };
        let value = operands.open(&name, width, cycle);
        self.run.undefined.borrow_mut().add_copy(value, &open.system.undefined, variable);
        Ok(Some(value))
    }

    fn tie(&self, variable: Term, Target { name, tie, .. }: &Target, cycle: u32) -> Result<Term> {
        let width = self.system_terms().width(variable);
        if !tie.is_held && cycle > 0 {
            return Ok(self.run.operands.open(&tie.target.text, width, cycle));
        }
        let value = self.unless_circular(variable, cycle, || self.scope.word(&tie.value, cycle, width));
        value.unwrap_or_else(|| Err(tie.value.error(format!("{name} depends on itself"))))
    }

    fn feedback(&self, term: Term, value: Term, source: usize, cycle: u32) -> Result<Term> {
        self.unless_circular(term, cycle, || self.at(value, cycle))
            .unwrap_or_else(|| Err(self.run.design.netlist.combinational_loop(source)))
    }

    /// `None` if `term` is already being worked out in this cycle.
    fn unless_circular<T>(&self, term: Term, cycle: u32, work_out: impl FnOnce() -> T) -> Option<T> {
        let is_new = self.run.pending.borrow_mut().insert((term, cycle));
        let value = is_new.then(work_out)?;
        self.run.pending.borrow_mut().remove(&(term, cycle));
        Some(value)
    }
}
