//! A netlist as a transition system: one cycle from any state, in whole words.
//!
//! What has no model becomes an input that is listed in [`TransitionSystem::undefined`], so it matters only where it is used.

use std::cell::RefCell;

use cgra_tv_ir::error::{Error, Place, Result};
use cgra_tv_ir::system::{Origin, State, TransitionSystem, Undefined};
use cgra_tv_ir::term::{BlackBox, Term, Terms, recurse, wiring};
use indexmap::IndexMap;
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::clock::Control;
use super::memory::{constant, partly_known};
use super::netlist::runs;
use super::{BareGate, Bit, Clock, Instance, LATCH, Netlist, Register, Source, Ties};

/// The function of its ports `a` and `b` that an instance gives on `y`, or why it has no model.
pub type Units<'a> = &'a dyn Fn(&Instance) -> Result<BlackBox>;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Storage {
    /// A register, or in an open system also a word of a memory.
    Source(usize),
    Memory(usize),
}

/// A source's number, and the lowest and the count of some of its bits.
type Part = (usize, u32, u32);

pub(super) struct Builder<'a> {
    pub netlist: &'a Netlist,
    pub t: &'a Terms,
    pub clock: &'a Result<Clock>,
    units: Units<'a>,
    /// By source.
    pub inputs: IndexMap<usize, Term>,
    /// Only an open system has them.
    pub ties: Option<&'a Ties>,
    /// In an open system, the variable for each source that its own logic uses.
    pub feedback: RefCell<IndexMap<usize, Term>>,
    /// `None` while it is being built.
    parts: RefCell<FxHashMap<Part, Option<Term>>>,
    /// The variables of those that were reached.
    states: RefCell<IndexMap<Storage, Term>>,
    pub undefined: RefCell<Undefined>,
    /// Whether an input or a state may hold an `x`, as in one module of a larger design.
    pub is_part: bool,
    /// By their enables, those that were reached. `None` if they have no model.
    pub bare_gates: Option<&'a RefCell<IndexMap<Control, BareGate>>>,
}

impl Netlist {
    /// Only the registers of `clock`, and of gates with a latch on it, have a model. They and the memories start as `initial` blocks say.
    pub fn system(&self, clock: &Result<Clock>, units: Units) -> Result<TransitionSystem> {
        let terms = Terms::default();
        let system = Builder::new(self, &terms, clock, units).system()?;
        Ok(TransitionSystem { terms, ..system })
    }

    /// The same, with the place of each cell and register that gives a term.
    pub fn system_with_places(
        &self,
        clock: &Result<Clock>,
        units: Units,
    ) -> Result<(TransitionSystem, Vec<(Term, &Place)>)> {
        let terms = Terms::default();
        let builder = Builder::new(self, &terms, clock, units);
        let system = builder.system()?;
        let place = |((source, ..), term): (Part, Option<Term>)| match &self.sources[source] {
            Source::Cell(cell) => Some((term.filter(|&term| terms.op(term).arity() > 0)?, &cell.place)),
            Source::Register(register) => Some((term?, &register.place)),
            _ => None,
        };
        let places = builder.parts.take().into_iter().filter_map(place).collect();
        drop(builder);
        Ok((TransitionSystem { terms, ..system }, places))
    }

    /// The same where a clock gate without a latch is an enable too. The caller must show that those hold still.
    pub fn system_with_bare_gates(
        &self,
        clock: &Result<Clock>,
        units: Units,
    ) -> Result<(TransitionSystem, Vec<BareGate>)> {
        self.gated_system(clock, units, false)
    }

    /// With `is_part`, no term drops an operand that makes no difference, since an `x` may yet be put in its place.
    pub(super) fn gated_system(
        &self,
        clock: &Result<Clock>,
        units: Units,
        is_part: bool,
    ) -> Result<(TransitionSystem, Vec<BareGate>)> {
        let (terms, gates) = (Terms::default(), RefCell::default());
        let system =
            Builder { is_part, bare_gates: Some(&gates), ..Builder::new(self, &terms, clock, units) }.system()?;
        Ok((TransitionSystem { terms, ..system }, gates.into_inner().into_values().collect()))
    }

    /// The same where every instance is a black box.
    pub fn plain_system(&self, clock: &Result<Clock>) -> Result<TransitionSystem> {
        self.system(clock, &|instance| Err(instance.as_black_box().unmodelled()))
    }

    /// The *unknown* of a result that depends on a loop through `source`.
    pub fn combinational_loop(&self, source: usize) -> Error {
        let place = if let Source::Cell(cell) = &self.sources[source] { &cell.place } else { &self.top.place };
        Error::unmodelled(place, "a result depends on a combinational loop")
    }
}

impl<'a> Builder<'a> {
    pub(super) fn new(netlist: &'a Netlist, t: &'a Terms, clock: &'a Result<Clock>, units: Units<'a>) -> Self {
        let inputs = netlist.sources.iter().positions(|source| matches!(source, Source::Input { .. }));
        let inputs = inputs.map(|source| (source, t.variable(netlist.width_of(source)))).collect();
        let (feedback, parts, states, undefined) = Default::default();
        Self {
            netlist,
            t,
            clock,
            units,
            inputs,
            ties: None,
            feedback,
            parts,
            states,
            undefined,
            is_part: false,
            bare_gates: None,
        }
    }

    /// Without its terms.
    fn system(&self) -> Result<TransitionSystem> {
        let (netlist, mut system) = (self.netlist, TransitionSystem::default());
        for (&source, &variable) in &self.inputs {
            if let Source::Input { name, .. } = &netlist.sources[source] {
                system.inputs.insert(name.clone(), variable);
            }
        }
        system.signals = system.inputs.clone();
        // A PE's hash numbers its undefined values in the order in which they are reached.
        for name in netlist.outputs.iter().sorted().rev().chain(netlist.signals.keys().rev()) {
            if !system.signals.contains_key(name) {
                system.signals.insert(name.clone(), self.word(&netlist.signals[name].bits));
            }
        }
        system.outputs = netlist.outputs.iter().map(|name| (name.clone(), system.signals[name])).collect();
        // A next value may reach further states.
        let mut bases = Vec::new();
        while let Some((storage, variable)) = self.reached_state(system.states.len()) {
            let state = match storage {
                Storage::Source(source) => self.register_state(source, variable, &mut bases),
                Storage::Memory(memory) => self.memory_state(memory, variable, &mut bases)?,
            };
            if let Storage::Memory(_) = storage {
                system.signals.insert(state.name.clone(), variable);
            }
            system.states.push(state);
        }
        let base = |(number, variable)| State { name: format!("$first{number}"), variable, initial: None, next: None };
        system.states.extend(bases.into_iter().enumerate().map(base));
        system.undefined = self.undefined.take();
        system.inputs.extend(system.undefined.variables().enumerate().map(|(number, own)| (format!("${number}"), own)));
        Ok(system)
    }

    pub(super) fn reached_state(&self, position: usize) -> Option<(Storage, Term)> {
        self.states.borrow().get_index(position).map(|(&storage, &variable)| (storage, variable))
    }

    /// `bases` gets the variables that stand for what an `initial` block leaves open.
    fn register_state(&self, source: usize, variable: Term, bases: &mut Vec<Term>) -> State {
        let Source::Register(register) = &self.netlist.sources[source] else { unreachable!("a register's state") };
        let (t, width) = (self.t, self.t.width(variable));
        let base = || *bases.push_mut(t.variable(width));
        State {
            name: self.netlist.name_of(source).unwrap_or(format!("$register{source}")),
            variable,
            initial: register.initial.iter().any(Option::is_some).then(|| partly_known(t, &register.initial, base)),
            next: Some(register.next(self, variable)),
        }
    }

    fn memory_state(&self, number: usize, variable: Term, bases: &mut Vec<Term>) -> Result<State> {
        let (t, memory, mut next) = (self.t, &self.netlist.memories[number], variable);
        for write in memory.writes(self, variable)? {
            let word = write.over(t, || t.read(next, write.index));
            next = t.ite(write.happens, t.write(next, write.index, word), next);
        }
        let initial = match memory.initial.values().all_equal_value() {
            _ if memory.initial.is_empty() => None,
            Ok(word) if memory.initial.len() as u64 == memory.size && word.iter().all(Option::is_some) => {
                Some(constant(t, word.iter().map(|&bit| bit == Some(true))))
            }
            _ => {
                let base = *bases.push_mut(t.variable_like(t.node(variable)));
                Some(memory.initial.iter().fold(base, |array, (&index, word)| {
                    let index = t.number(memory.index_width(), index);
                    t.write(array, index, partly_known(t, word, || t.read(base, index)))
                }))
            }
        };
        Ok(State { name: memory.name.clone(), variable, initial, next: Some(next) })
    }

    pub(super) fn unmodelled(&self, width: u32, error: Error) -> Term {
        self.undefined.borrow_mut().add_unmodelled(self.t.variable(width), error)
    }

    /// A cell is built whole. Only where its own bits feed it, as in a carry chain, is it taken in parts.
    fn part(&self, source: usize, low: u32, width: u32) -> Term {
        let whole = (source, 0, self.netlist.width_of(source));
        match &self.netlist.sources[source] {
            Source::Cell(cell) if self.is_being_built(whole) && cell.is_divisible() => self.built((source, low, width)),
            _ => self.t.slice(self.built(whole), low, width),
        }
    }

    pub(super) fn is_being_built(&self, part: Part) -> bool {
        self.parts.borrow().get(&part) == Some(&None)
    }

    pub(super) fn built(&self, part @ (source, _, width): Part) -> Term {
        let known = self.parts.borrow().get(&part).copied();
        match known {
            Some(Some(term)) => return term,
            Some(None) => return self.unmodelled(width, self.netlist.combinational_loop(source)),
            None => self.parts.borrow_mut().insert(part, None),
        };
        let term = recurse(|| self.value(part)).unwrap_or_else(|error| self.unmodelled(width, error));
        self.parts.borrow_mut().insert(part, Some(term));
        term
    }

    fn value(&self, (source, low, width): Part) -> Result<Term> {
        match &self.netlist.sources[source] {
            Source::Input { name, .. } => match self.clock {
                Ok(Clock { bit: Bit::Of { source: clock, .. }, .. }) if *clock == source => {
                    Err(self.netlist.clock_as_data(name))
                }
                _ => Ok(self.inputs[&source]),
            },
            Source::Undefined { origin, .. } => Ok(self.undefined(width, origin.clone())),
            Source::Cell(cell) => cell.value(self, low, width),
            Source::Register(register) => self.shown(source, register, width),
            Source::Latch(latch) => Err(Origin { place: latch.place.clone(), what: LATCH.into() }.unmodelled()),
            Source::Word { .. } if self.is_open() => Ok(self.state(source, width)),
            Source::Word { memory, index } => {
                self.stored(*memory, self.t.number(self.netlist.memories[*memory].index_width(), *index))
            }
            Source::Instance(instance) => self.applied(instance),
            Source::Unmodelled { origin, .. } => Err(origin.unmodelled()),
        }
    }

    fn state(&self, source: usize, width: u32) -> Term {
        *self.states.borrow_mut().entry(Storage::Source(source)).or_insert_with(|| self.t.variable(width))
    }

    fn shown(&self, source: usize, register: &Register, width: u32) -> Result<Term> {
        if let Some(ties) = self.ties {
            let advised = |error: Error| Error { message: error.message + "; tie that signal", ..error };
            register.require_steady_reset(self.netlist, |bit| ties.driven.contains_key(bit)).map_err(advised)?;
        } else {
            self.require_clock(register.clock, &register.place)?;
            register.require_steady_reset(self.netlist, |_| false)?;
        }
        Ok(register.shown(self, self.state(source, width)))
    }

    fn applied(&self, instance: &Instance) -> Result<Term> {
        let unit = (self.units)(instance)?;
        let operand = |port: &str| instance.inputs.get(port).filter(|bits| bits.len() == 16);
        match (operand("a"), operand("b"), instance.outputs.get("y"), instance.outputs.len()) {
            (Some(a), Some(b), Some(16), 1) => {
                // With constant operands the store would fold it to the right value, and nobody would ask for its body.
                let result = self.t.apply(unit, &[self.word(a), self.word(b)]);
                Some(result)
                    .filter(|&result| !self.t.is_constant(result))
                    .ok_or_else(|| instance.as_black_box().unmodelled())
            }
            _ => {
                Err(Error::unmodelled(&instance.place, format!("{} lacks the 16-bit ports a, b and y", instance.name)))
            }
        }
    }

    /// With 0 for the bits that are undefined.
    fn defined_word(&self, bits: &[Bit]) -> Term {
        let mut parts = Vec::new();
        for stretch in bits.chunk_by(|one, next| matches!(one, Bit::Fixed(_)) == matches!(next, Bit::Fixed(_))) {
            if let Bit::Fixed(_) = stretch[0] {
                parts.push(constant(self.t, stretch.iter().map(|&bit| bit == Bit::Fixed(true))));
            }
            for (first, width) in runs(stretch.iter().copied()) {
                if let Bit::Of { source, offset } = first {
                    parts.push(self.part(source, offset, width));
                }
            }
        }
        self.join(&parts)
    }
}

/// What cells, registers and memories are built from.
impl Builder<'_> {
    /// Each use of an `x` is a new value. In an open system, the uses of one share it.
    pub(super) fn word(&self, bits: &[Bit]) -> Term {
        if let Some(ties) = self.ties {
            return self.tied_word(bits, ties);
        }
        let origin = |&bit: &Bit| match self.netlist.source_of(bit) {
            Some(Source::Undefined { origin, .. }) => Some(origin),
            _ => None,
        };
        let Some(first) = bits.iter().find_map(origin) else { return self.defined_word(bits) };
        let (t, mut word) = (self.t, self.undefined(bits.len() as u32, first.clone()));
        if bits.iter().any(|bit| origin(bit).is_none()) {
            word = t.and(word, constant(t, bits.iter().map(|bit| origin(bit).is_some())));
        }
        let others = bits.iter().map(|bit| if origin(bit).is_some() { Bit::Fixed(false) } else { *bit }).collect_vec();
        if others.iter().all(|&bit| bit == Bit::Fixed(false)) { word } else { t.or(word, self.defined_word(&others)) }
    }

    /// A new value that a simulator shows as `x`.
    pub(super) fn undefined(&self, width: u32, origin: Origin) -> Term {
        self.undefined.borrow_mut().add_x(self.t.variable(width), origin)
    }

    /// Whether `word` depends on such a value. In an open system any tie or state may come to hold one.
    pub(super) fn may_be_x(&self, word: Term) -> bool {
        self.is_open() || self.is_part || self.undefined.borrow().occurs_in(self.t, word)
    }

    pub(super) fn is_open(&self) -> bool {
        self.ties.is_some()
    }

    /// A word of a memory that has a write port. It may be anything if `index` lies outside.
    pub(super) fn stored(&self, number: usize, index: Term) -> Result<Term> {
        if self.is_open() {
            return Ok(self.chosen_word(number, index, 0, self.t.width(index)));
        }
        let memory = &self.netlist.memories[number];
        memory.require_clock(self)?;
        let new = || self.t.array_variable(memory.index_width() as u8, memory.width);
        Ok(self.t.read(*self.states.borrow_mut().entry(Storage::Memory(number)).or_insert_with(new), index))
    }

    pub(super) fn slice(&self, word: Term, low: u32, width: u32) -> Term {
        if self.is_open() { wiring::part(self.t, word, low, width) } else { self.t.slice(word, low, width) }
    }

    pub(super) fn extend(&self, is_signed: bool, word: Term, width: u32) -> Term {
        if self.is_open() {
            wiring::extend(self.t, is_signed, word, width)
        } else {
            self.t.extend(is_signed, word, width)
        }
    }

    pub(super) fn join(&self, lowest_first: &[Term]) -> Term {
        if self.is_open() {
            return wiring::join(self.t, lowest_first);
        }
        lowest_first[1..].iter().fold(lowest_first[0], |low, &high| wiring::concat_extending(self.t, high, low))
    }
}
