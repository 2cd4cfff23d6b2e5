//! The array as an automaton, with a point for each step of its program.
//!
//! Every PE reads what the last step left, and then all write. Multiplies and memory stall the whole array, which changes no
//! value, so a step counts as one cycle.

use cgra_tv_check::mapping::{Host, Ordered, Race, Slot, Timed, Unit, WORD_BITS, act};
use cgra_tv_ir::error::{Error, Result};
use cgra_tv_ir::program::automaton::{Action, EXIT, Edge, Effect, Point, PointId};
use cgra_tv_ir::program::{BufferId, Signal, defined, either};
use cgra_tv_ir::term::{Term, Terms};
use index_vec::{IndexVec, index_vec};
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::binding::Stream;
use super::instruction::{Instruction, Opcode, Operand, REGISTERS};
use super::{Kernel, WORD_BYTES, alu};

/// A store to it stands for two accesses of one step, so that they keep their addresses while steps are joined.
const RACES: BufferId = BufferId::from_raw_unchecked(0);

#[derive(Clone)]
struct Pe {
    output: Signal,
    flags: [Signal; 2],
    registers: [Signal; REGISTERS],
}

/// A pointer of a column.
#[derive(Clone)]
struct Pointer {
    /// An address in memory, or else an offset in `words`.
    at: Signal,
    words: Option<Vec<Signal>>,
}

#[derive(Clone)]
struct State {
    pes: Vec<Pe>,
    /// For each column, the pointer for reading and that for writing.
    pointers: Vec<[Pointer; 2]>,
}

impl State {
    fn words_mut(&mut self) -> impl Iterator<Item = &mut Signal> {
        let of_pes = self
            .pes
            .iter_mut()
            .flat_map(|pe| [&mut pe.output].into_iter().chain(&mut pe.flags).chain(&mut pe.registers));
        let pointers = self.pointers.iter_mut().flatten();
        of_pes.chain(pointers.flat_map(|own| [&mut own.at].into_iter().chain(own.words.iter_mut().flatten())))
    }

    fn words(&self) -> Vec<Signal> {
        self.clone().words_mut().map(|word| *word).collect()
    }
}

fn poison(t: &Terms) -> Signal {
    Signal { value: t.number(WORD_BITS, 0), poison: t.truth(true) }
}

fn point_of(step: usize) -> PointId {
    EXIT + 1 + step
}

/// One step, as far as it is made.
struct Step<'a> {
    kernel: &'a Kernel,
    host: &'a Host<'a>,
    number: usize,
    lists_races: bool,
    old: &'a State,
    new: State,
    point: Point,
    units: Vec<Unit>,
    faults: &'a mut FxHashMap<(PointId, usize), (String, Option<usize>)>,
    /// Of memory: the column, whether it is a store, and the address.
    accesses: Vec<(usize, bool, Term)>,
    /// Of each branch: whether it asks to be taken, and its target.
    branches: Vec<(Term, Term)>,
}

impl Kernel {
    pub(super) fn by_loops(&self, host: &Host) -> Result<Ordered> {
        let too_many = || Error::unmodelled(&self.program.place, "there are too many paths between its loops");
        let (mut automaton, mut races) =
            (self.by_steps(host, true)?.automaton.joined(host.t).ok_or_else(too_many)?, Vec::new());
        for (point, own) in automaton.points.iter_mut_enumerated() {
            own.actions.retain(|&Action { guard, effect }| {
                let Effect::Store { buffer: RACES, address, signal } = effect else { return true };
                races.push(Race { point, guard, addresses: [address, signal.value] });
                false
            });
        }
        Ok(Ordered { automaton, races })
    }

    /// The host's work is the first step. With `lists_races`, those are stores to [`RACES`] and no faults.
    pub(super) fn by_steps(&self, host: &Host, lists_races: bool) -> Result<Timed> {
        let (t, mut entry) = (host.t, Point::default());
        self.binding.refuse_second_address(host)?;
        let first = self.first_state(host, &mut entry)?;
        entry.edges.push(Edge { guard: t.truth(true), target: point_of(0), next: first.words() });
        let mut state = first;
        state.words_mut().for_each(|word| *word = Signal::any(t, t.width(word.value)));
        let (mut points, mut units, mut faults): (IndexVec<PointId, Point>, _, _) =
            (index_vec![entry, host.exit()], index_vec![Vec::new(); 2], FxHashMap::default());
        let results = self.result_words(host)?;
        for number in 0..self.program.steps.len() {
            let (point, (own, accesses, branches)) =
                (Point { state: state.words(), ..Point::default() }, Default::default());
            let (old, new, faults) = (&state, state.clone(), &mut faults);
            let mut step = Step {
                kernel: self,
                host,
                number,
                lists_races,
                old,
                new,
                point,
                units: own,
                faults,
                accesses,
                branches,
            };
            // A column has one port, which serves row 0 first.
            self.program.steps[number].iter().enumerate().for_each(|(pe, own)| step.execute(pe, own));
            step.branch(&results)?;
            points.push(step.point);
            units.push(step.units);
        }
        let mut automaton = host.automaton(points, &self.program.place);
        automaton.drop_dead_words(t);
        Ok(Timed { automaton, units, faults, lead: 1 })
    }

    fn first_state(&self, host: &Host, entry: &mut Point) -> Result<State> {
        let (t, actions) = (host.t, &mut entry.actions);
        let [zero, clear] = [WORD_BITS, 1].map(|width| defined(t, t.number(width, 0)));
        let (mut pointers, listed) = (Vec::new(), |words| Pointer { at: zero, words: Some(words) });
        // The host's buffers are one table that starts as zeros, so each is as long as the longest.
        let lengths = self.binding.read.iter().map(|own| if let Stream::Words(words) = own { words.len() } else { 0 });
        let depth = lengths.max().unwrap_or(0);
        let padded = |words: Vec<Signal>| listed(words.into_iter().pad_using(depth, |_| zero).collect());
        for column in 0..self.program.columns {
            let read = match self.binding.read.get(column) {
                Some(Stream::Words(words)) => padded(words.iter().map(|own| own.word(host, actions)).try_collect()?),
                Some(Stream::At(address)) => Pointer { at: address.word(host, actions)?, words: None },
                None => padded(Vec::new()),
            };
            let write = match self.binding.write.get(column) {
                Some(Stream::Words(words)) => listed(vec![poison(t); words.len()]),
                Some(Stream::At(address)) => Pointer { at: address.word(host, actions)?, words: None },
                None => listed(Vec::new()),
            };
            pointers.push([read, write]);
        }
        let pe = Pe { output: zero, flags: [clear; 2], registers: [zero; REGISTERS] };
        Ok(State { pes: vec![pe; self.program.rows * self.program.columns], pointers })
    }

    /// For each result, the column at whose write pointer the host finds it, and its position there.
    fn result_words(&self, host: &Host) -> Result<Vec<[usize; 2]>> {
        let mut found = vec![None; host.results.len()];
        for (column, stream) in self.binding.write.iter().enumerate() {
            let Stream::Words(words) = stream else { continue };
            for (position, (name, place)) in words.iter().enumerate().filter_map(|(at, own)| Some((at, own.as_ref()?)))
            {
                let result =
                    (0..found.len()).find(|&own| host.result_name(own) == *name || format!("ret{own}") == *name);
                let result = result.ok_or_else(|| Error::bad_input(place, format!("there is no result {name}")))?;
                if found[result].replace([column, position]).is_some() {
                    return Err(Error::bad_input(place, format!("{name} is named twice")));
                }
            }
        }
        let missing = |result: usize| {
            let name = host.result_name(result);
            Error::bad_input(
                &self.binding.place,
                format!("no column writes {name}; name it, or add \"results\": \"dropped\""),
            )
        };
        found.into_iter().enumerate().map(|(result, own)| own.ok_or_else(|| missing(result))).collect()
    }
}

impl Step<'_> {
    /// `is_own` says whether the operation that is being added is at fault.
    fn fault(&mut self, guard: Term, effect: Effect, what: &str, is_own: bool) {
        let key = (point_of(self.number), self.point.actions.len());
        if guard != self.host.t.truth(false) {
            self.faults.insert(key, (what.into(), is_own.then_some(self.units.len())));
        }
        act(self.host.t, &mut self.point.actions, guard, effect);
    }

    fn execute(&mut self, pe: usize, instruction @ &Instruction { opcode, register, .. }: &Instruction) {
        let (t, program, first_action) = (self.host.t, &self.kernel.program, self.point.actions.len());
        if opcode == Opcode::Nop && register.is_none() {
            return;
        }
        let operands @ [a, b] = instruction.operands.map(|operand| match operand {
            Operand::Number(number) => defined(t, t.number(WORD_BITS, u64::from(number as u32))),
            Operand::Output(neighbour) => self.old.pes[program.neighbour(pe, neighbour)].output,
            Operand::Register(number) => self.old.pes[pe].registers[number],
        });
        let flags = instruction.flags.map(|neighbour| self.old.pes[program.neighbour(pe, neighbour)].flags);
        let (column, stored) = (pe % program.columns, opcode.is_store().then_some(a));
        let result = match opcode {
            Opcode::Lwi | Opcode::Swi => self.access(column, b, stored),
            Opcode::Lwd | Opcode::Swd => self.stream(column, self.kernel.pointer_step(instruction), stored),
            _ => alu::result(t, opcode, operands, flags.unwrap_or([defined(t, t.truth(false)); 2])),
        };
        if let Some(asks) = alu::condition(t, opcode, [a.value, b.value]) {
            self.fault(result.poison, Effect::Undefined, "a branch may not depend on an undefined word", true);
            let target = if opcode == Opcode::Jump {
                result.value
            } else {
                t.number(WORD_BITS, program.target(instruction) as u64)
            };
            self.branches.push((asks, t.slice(target, 0, program.period().ilog2())));
        }
        let (old, new, mut writes) = (&self.old.pes[pe], &mut self.new.pes[pe], Vec::new());
        if opcode != Opcode::Nop {
            (new.output, new.flags) = (result, alu::flags(t, result));
            writes.extend([old.output, old.flags[0], old.flags[1]]);
        }
        if let Some(number) = register {
            new.registers[number] = result;
            writes.push(old.registers[number]);
        }
        if opcode == Opcode::Swd {
            writes.extend(self.old.pointers[column][1].words.iter().flatten());
        }
        self.units.push(Unit {
            name: instruction.to_string(),
            place: instruction.place.clone(),
            slot: Some(Slot { tile: program.tile(pe), slot: self.number }),
            value: stored.unwrap_or(result).value,
            writes: writes.iter().map(|word| word.value).collect(),
            actions: first_action..self.point.actions.len(),
            cadence: None,
        });
    }

    fn race(&mut self, [first, second]: [Term; 2]) {
        let t = self.host.t;
        if self.lists_races {
            let effect =
                Effect::Store { buffer: RACES, address: t.zext(first, 64), signal: defined(t, t.zext(second, 64)) };
            return act(t, &mut self.point.actions, t.truth(true), effect);
        }
        let rule = "two columns have no order, so a store of one may not meet an access of another";
        self.fault(t.eq(first, second), Effect::Unmodelled, rule, true);
    }

    /// A load, or a store of `stored`. A store leaves a stale word in its PE, which depends on the timing of the bus.
    fn access(&mut self, column: usize, address: Signal, stored: Option<Signal>) -> Signal {
        let (t, always) = (self.host.t, self.host.t.truth(true));
        let is_wrong = t.or(address.poison, t.not(t.equals(t.slice(address.value, 0, WORD_BYTES.ilog2()), 0)));
        for (other, is_store, place) in self.accesses.clone() {
            if other != column && (is_store || stored.is_some()) {
                self.race([place, address.value]);
            }
        }
        self.accesses.push((column, stored.is_some(), address.value));
        let Some(stored) = stored else {
            let word = self.host.load(&mut self.point.actions, always, address.value);
            return Signal { poison: t.or(word.poison, is_wrong), ..word };
        };
        self.fault(is_wrong, Effect::Undefined, "the address of a store must be defined, and a multiple of 4", true);
        self.host.store(&mut self.point.actions, always, address.value, stored);
        poison(t)
    }

    /// The same at a pointer of the column, which then moves by `step`.
    fn stream(&mut self, column: usize, step: i32, stored: Option<Signal>) -> Signal {
        let (t, pointer) = (self.host.t, &mut self.new.pointers[column][usize::from(stored.is_some())]);
        let at = pointer.at;
        pointer.at.value = t.add(at.value, t.number(WORD_BITS, u64::from(step as u32)));
        let Some(words) = &mut pointer.words else { return self.access(column, at, stored) };
        let words = (0..).map(|position| t.equals(at.value, WORD_BYTES * position)).zip(words);
        let Some(stored) = stored else {
            let word = words.fold(poison(t), |other, (is_here, word)| either(t, is_here, *word, other));
            return Signal { poison: t.or(word.poison, at.poison), ..word };
        };
        words.for_each(|(is_here, word)| *word = either(t, is_here, stored, *word));
        let is_wrong =
            t.any([at.poison, t.sign(at.value), t.not(t.equals(t.slice(at.value, 0, WORD_BYTES.ilog2()), 0))]);
        self.fault(is_wrong, Effect::Undefined, "a write pointer must stay on whole words, from its start on", true);
        let is_unset = t.truth(self.kernel.binding.write.is_empty());
        self.fault(is_unset, Effect::Undefined, "SWD needs a write pointer, and the binding sets none", true);
        poison(t)
    }

    /// A branch is taken only if no other asks to be, and then outranks an `EXIT`.
    fn branch(&mut self, results: &[[usize; 2]]) -> Result<()> {
        let (t, program, branches) = (self.host.t, &self.kernel.program, std::mem::take(&mut self.branches));
        let is_taken = |own: usize| {
            t.all(branches.iter().enumerate().map(|(at, &(asks, _))| if at == own { asks } else { t.not(asks) }))
        };
        let taken = (0..branches.len()).map(|own| (is_taken(own), branches[own].1)).collect_vec();
        let goes_on = t.not(t.any(taken.iter().map(|&(is_taken, _)| is_taken)));
        let has_exit = program.steps[self.number].iter().any(|own| own.opcode == Opcode::Exit);
        let (next, mut is_astray) = (self.new.words(), t.truth(false));
        for step in 0..program.period() {
            let follows = t.and(goes_on, t.truth(!has_exit && step == (self.number + 1) % program.period()));
            let guard = t.any(
                taken.iter().map(|&(is_taken, target)| t.and(is_taken, t.equals(target, step as u64))).chain([follows]),
            );
            if step >= program.steps.len() {
                is_astray = t.or(is_astray, guard);
            } else if guard != t.truth(false) {
                self.point.edges.push(Edge { guard, target: point_of(step), next: next.clone() });
            }
        }
        self.fault(is_astray, Effect::Undefined, "the program counter must stay in the program", false);
        if has_exit {
            let word = |[column, position]: [usize; 2]| {
                self.new.pointers[column][1].words.as_ref().map_or(poison(t), |own| own[position])
            };
            let next =
                results.iter().enumerate().map(|(result, &own)| self.host.result(result, word(own), &program.place));
            let next = next.try_collect()?;
            self.point.edges.push(Edge { guard: goes_on, target: EXIT, next });
        }
        Ok(())
    }
}
