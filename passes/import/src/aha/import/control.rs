//! Controllers that are built of registers and arithmetic, as Clockwork's `affine_controller` is.
//!
//! One has a cycle counter, a register for each loop's index, and registers that only hold constants. Its valid signal is
//! 1 when the counter equals a linear form of the indices, and the indices then advance. The loops are guessed by trying
//! the logic on a few states. Induction over the cycles then shows that it follows them, so no name or structure counts.

use std::convert::Infallible;

use cgra_tv_check::{Obligation, Proof};
use cgra_tv_ir::affine::Int;
use cgra_tv_ir::error::Result;
use cgra_tv_ir::netlist::{self, Function, Linear, MAX_LEVELS, Sequence};
use cgra_tv_ir::term::{Op, Term, mask};
use cgra_tv_solve::Claim;
use itertools::Itertools;

use super::cells::{Importer, Wire};
use super::machine::{MAX_WIDTH, Machine};
use crate::coreir::Role;

const FOLLOWS_LOOPS: &str = "a controller follows its loops";
const RUNS_FREE: &str = "a controller whose reset is open starts one cycle before the others, as Clockwork has it";

/// The part of a machine that one valid signal depends on. Registers are named by their states.
struct Controller<'m> {
    machine: &'m Machine,
    valid: Term,
    counter: Term,
    indices: Vec<Term>,
    /// These have their constants from cycle 1 on.
    coefficients: Vec<Term>,
}

struct Loops {
    /// The cycles until the counter comes round.
    period: Int,
    /// From the outermost. Any other index stays 0.
    indices: Vec<Term>,
    pulses: Sequence,
}

impl Importer<'_> {
    /// Gives cells to the valid signal and the indices of a controller that `wire` depends on, if there is one.
    pub fn find_controller(&mut self, wire: Wire) -> Result<()> {
        let Some(machine) = self.machine(wire) else { return Ok(()) };
        let found = machine.tests.iter().find_map(|&(valid, test)| Some((valid, machine.controller(test)?)));
        let Some((valid, controller)) = found else { return Ok(()) };
        let Some(loops) = controller.guess().filter(|loops| controller.follows(loops, self)) else {
            self.settled.insert(valid);
            return Ok(());
        };
        self.install(valid, &controller, loops)
    }

    fn install(&mut self, valid: Wire, controller: &Controller, loops: Loops) -> Result<()> {
        let (registers, label) = (&controller.machine.registers, self.owner(valid));
        for state in controller.indices.iter().chain(&controller.coefficients).chain([&controller.counter]) {
            self.require_tied(registers[state].wire, "clk", None, Role::Clock)?;
        }
        let lead = Int::from(controller.runs_free());
        let pulses = self.draft.until_stall("the controller", loops.pulses.delayed(-lead), &label);
        if controller.runs_free() {
            self.draft.caution(RUNS_FREE.into());
        }
        if pulses.cycles().low < 0 || pulses.cycles().high + lead >= loops.period {
            return Err(self.unmodelled(valid, "waits for a cycle that its counter does not reach"));
        }
        self.draft.repeats_from(pulses.cycle.first + loops.period, &label);
        for state in &controller.indices {
            let (wire, level) = (registers[state].wire, loops.indices.iter().position(|index| index == state));
            let role = match level {
                Some(level) => netlist::Role::Generator(index_of(&pulses, level, loops.period)),
                None => netlist::Role::Logic(Function::new([], |t, _| t.number(self.leaf(wire).width, 0))),
            };
            self.settle(wire, role);
        }
        self.settle(valid, netlist::Role::Pulse(pulses));
        Ok(())
    }

    fn settle(&mut self, wire: Wire, role: netlist::Role) {
        let cell = self.cell(wire, 0).cell;
        self.draft.netlist.cells[cell].role = role;
        self.settled.insert(wire);
    }
}

/// The index of one loop. It has the next round as its outermost loop, since it waits for that at 0.
fn index_of(pulses: &Sequence, level: usize, period: Int) -> Sequence {
    let strides = (0..=pulses.extents.len()).map(|own| (own == level + 1).into()).collect();
    Sequence {
        extents: [&[2], &pulses.extents[..]].concat(),
        cycle: Linear { first: pulses.cycle.first, strides: [&[period], &pulses.cycle.strides[..]].concat() },
        value: Linear { first: 0, strides },
    }
}

impl Machine {
    fn states(&self, term: Term) -> Vec<Term> {
        self.terms.variables([term]).into_iter().filter(|&state| state != self.reset).collect()
    }

    /// The registers behind `valid`, if one of those that it tests runs by itself.
    fn controller(&self, valid: Term) -> Option<Controller<'_>> {
        let next = |state: &Term| self.registers[state].next;
        let mut states = self.states(valid);
        let counter = states.iter().copied().filter(|state| self.states(next(state)) == [*state]).exactly_one().ok()?;
        if self.terms.cone([next(&counter)]).contains(&valid) {
            return None;
        }
        let mut done = 0;
        while let Some(state) = states.get(done) {
            let more = self.states(next(state)).into_iter().filter(|other| !states.contains(other)).collect_vec();
            states.extend(more);
            done += 1;
        }
        let others = states.into_iter().filter(|&state| state != counter);
        let (coefficients, indices) = others.partition(|state| self.terms.is_constant(next(state)));
        Some(Controller { machine: self, valid, counter, indices, coefficients })
    }
}

impl Controller<'_> {
    fn next(&self, state: Term) -> Term {
        self.machine.registers[&state].next
    }

    /// Clockwork leaves the reset of some controllers open, and allows for the one cycle that its reset lasts.
    fn runs_free(&self) -> bool {
        let nexts = self.indices.iter().chain([&self.counter]).map(|&state| self.next(state));
        self.machine.has_open_reset
            && !self.machine.terms.variables(nexts.chain([self.valid])).contains(&self.machine.reset)
    }

    /// `term`, with what `value` gives in place of some variables.
    fn with(&self, term: Term, value: impl Fn(Term) -> Option<Term>) -> Term {
        let t = &self.machine.terms;
        let Ok(term) = t.substitute::<Infallible>(t, term, |variable| Ok(value(variable).unwrap_or(variable)));
        term
    }

    /// Out of reset, and after cycle 0.
    fn running(&self, term: Term) -> Term {
        self.with(term, |variable| match variable == self.machine.reset {
            true => Some(self.machine.terms.truth(false)),
            false => self.coefficients.contains(&variable).then(|| self.next(variable)),
        })
    }

    /// While it runs, in the state where these registers have these values and the others 0.
    fn sample(&self, term: Term, state: &[(Term, u64)]) -> Option<u64> {
        let t = &self.machine.terms;
        let value = |variable| state.iter().find(|(own, _)| *own == variable).map_or(0, |(_, value)| *value);
        t.as_number(self.with(self.running(term), |variable| Some(t.number_like(variable, value(variable)))))
    }

    /// The counter's value at which it fires with these indices.
    fn due(&self, indices: &[(Term, u64)]) -> Option<u64> {
        let (t, node) = (&self.machine.terms, self.machine.terms.node(self.valid));
        let (Op::Eq, &[left, right]) = (node.op, node.operands()) else { return None };
        let (left, right) = (self.sample(left, indices)?, self.sample(right, indices)?);
        let cycles = [left.wrapping_sub(right), right.wrapping_sub(left)].map(|own| own & mask(t.width(self.counter)));
        cycles
            .into_iter()
            .find(|&cycle| self.sample(self.valid, &[indices, &[(self.counter, cycle)]].concat()) == Some(1))
    }

    /// What `index` becomes when it fires with these indices.
    fn fired(&self, index: Term, indices: &[(Term, u64)]) -> Option<u64> {
        self.sample(self.next(index), &[indices, &[(self.counter, self.due(indices)?)]].concat())
    }

    /// The numbers in the logic of a register, among which is the last value that it takes.
    fn limits(&self, state: Term) -> impl Iterator<Item = u64> {
        let (t, greatest) = (&self.machine.terms, mask(self.machine.terms.width(state)));
        let numbers = t.cone([self.next(state)]).into_iter().filter_map(|term| t.as_number(term));
        numbers.chain([greatest]).filter(move |number| (1..=greatest).contains(number)).sorted().dedup()
    }

    fn guess(&self) -> Option<Loops> {
        let (counter, width) = (self.counter, self.machine.terms.width(self.counter));
        let last = self.limits(counter).find(|&last| self.sample(self.next(counter), &[(counter, last)]) == Some(0))?;
        // From the innermost, each with its last value. The loop around them is the one that advances next.
        let mut inner = Vec::<(Term, u64)>::new();
        let is_new = |inner: &[(Term, u64)], index: Term| inner.iter().all(|(own, _)| *own != index);
        while let Some(&index) =
            self.indices.iter().find(|&&own| is_new(&inner, own) && self.fired(own, &inner) == Some(1))
        {
            let ends = |&last: &u64| self.fired(index, &[&inner[..], &[(index, last)]].concat()) == Some(0);
            inner.push((index, self.limits(index).find(ends)?));
        }
        let first = self.due(&[])?;
        let stride =
            |&(index, _): &(Term, u64)| Some((self.due(&[(index, 1)])?.wrapping_sub(first) & mask(width)).into());
        let mut strides: Vec<Int> = inner.iter().rev().map(stride).collect::<Option<_>>()?;
        let (indices, mut extents): (Vec<Term>, Vec<Int>) =
            inner.iter().rev().map(|&(index, last)| (index, Int::from(last) + 1)).unzip();
        if extents.is_empty() {
            (extents, strides) = (vec![1], vec![0]);
        }
        let value = Linear { first: 0, strides: vec![0; extents.len()] };
        let (period, pulses) =
            (Int::from(last) + 1, Sequence { extents, cycle: Linear { first: first.into(), strides }, value });
        // A generator of one bit is a test, and no index.
        let has_words = indices.iter().all(|&index| self.machine.terms.width(index) > 1);
        let fits = indices.len() < MAX_LEVELS && index_of(&pulses, 0, period).is_well_formed();
        (has_words && fits).then_some(Loops { period, indices, pulses })
    }

    /// The valid signal, and the next value of each register, each beside what `loops` say of it.
    fn step(&self, loops: &Loops) -> Vec<[Term; 2]> {
        let (t, counter, cycle) = (&self.machine.terms, self.counter, &loops.pulses.cycle);
        let number = |model: Term, number: Int| t.number_like(model, number as u64 & mask(t.width(model)));
        let counted = |state: Term, count: Int| {
            let is_last = t.eq(state, number(state, count - 1));
            (is_last, t.ite(is_last, number(state, 0), t.add(state, number(state, 1))))
        };
        let word = |index: Term| t.slice(t.zext(index, MAX_WIDTH), 0, t.width(counter));
        let products =
            loops.indices.iter().zip(&cycle.strides).map(|(&own, &stride)| t.mul(number(counter, stride), word(own)));
        let due = products.fold(number(counter, cycle.first), |sum, product| t.add(sum, product));
        let mut pairs = vec![[self.valid, t.eq(due, counter)], [self.next(counter), counted(counter, loops.period).1]];
        let mut advances = self.valid;
        for (&index, &extent) in loops.indices.iter().zip(&loops.pulses.extents).rev() {
            let (is_last, next) = counted(index, extent);
            pairs.push([self.next(index), t.ite(advances, next, index)]);
            advances = t.and(advances, is_last);
        }
        let still = self.indices.iter().filter(|index| !loops.indices.contains(index));
        pairs.into_iter().chain(still.map(|&index| [self.next(index), number(index, 0)])).collect()
    }

    /// The counter and the indices start at 0, and stay so during any reset. From then on they step as `loops` do.
    fn follows(&self, loops: &Loops, importer: &Importer) -> bool {
        let (t, reset, step) = (&self.machine.terms, self.machine.reset, self.step(loops));
        let counting = || self.indices.iter().copied().chain([self.counter]);
        let zero = |variable: Term| t.number_like(variable, 0);
        let at_start = |term: Term, in_reset: bool| {
            self.with(term, |own| {
                if own == reset { Some(t.truth(in_reset)) } else { counting().contains(&own).then(|| zero(own)) }
            })
        };
        let is_still = |own: Term| self.indices.contains(&own) && !loops.indices.contains(&own);
        let later = |term: Term| self.with(self.running(term), |own| is_still(own).then(|| zero(own)));
        let counts = loops.indices.iter().zip(&loops.pulses.extents).chain([(&self.counter, &loops.period)]);
        let when = t.all(counts.map(|(&own, &count)| t.at_most(false, own, t.number_like(own, count as u64 - 1))));

        let held = counting()
            .filter(|_| !self.runs_free())
            .map(|state| Claim::always(t, zero(state), at_start(self.next(state), true)));
        let first = step.iter().map(|&[own, wanted]| Claim::always(t, at_start(wanted, false), at_start(own, false)));
        let others = step.iter().map(|&[own, wanted]| Claim { before: later(wanted), after: later(own), when });
        let claims = held.chain(first).chain(others).collect_vec();
        counting().all(|state| self.machine.registers[&state].starts_at_zero)
            && Proof::new(&importer.view.prover).discharge(Obligation::equal(FOLLOWS_LOOPS, t, &claims)).is_proved()
    }
}
