//! The trace-back of a netlist: what a cell shows in a cycle, as a term over the inputs.

use std::cell::RefCell;

use cgra_tv_ir::affine::{Expr, Int};
use cgra_tv_ir::error::Result;
use cgra_tv_ir::netlist::{Cell, CellId, Link, MemoryId, Role, ScheduledNetlist};
use cgra_tv_ir::term::{Term, Terms, recurse};
use cgra_tv_solve::Prover;
use index_vec::IndexVec;
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::banks::{Banks, Origin, Overwrites};
use super::scope::{Attempt, Scope, Stop, ill_formed};
use super::stored::Cuts;
use super::{Leaves, Oracle, Overwrite, Piece, Undefined};
use crate::dependence::{Memory, Time};

/// A netlist, with what the trace-backs of all its pieces share.
pub struct Hardware<'a> {
    pub netlist: &'a ScheduledNetlist,
    /// For each of its arrays, the one that it is among the leaves.
    pub(super) arrays: Vec<usize>,
    pub(super) memories: IndexVec<MemoryId, RefCell<Banks<'a>>>,
}

/// When and where an element leaves, at the first element of the piece.
#[derive(Clone, Copy)]
pub struct Exit<'a> {
    pub port: &'a Cell,
    pub cycle: Int,
}

/// What cells show, by cell and cycle.
pub type Values = FxHashMap<(CellId, Expr), Term>;

/// The trace-back on one piece.
pub(super) struct TraceBack<'a, 's> {
    hardware: &'s Hardware<'a>,
    scope: &'s Scope<'s>,
    terms: &'s Terms,
    leaves: &'s mut dyn Leaves<'a>,
    /// Whether the host drives anything above a narrow element, or else zeros.
    pub drives_upper_bits: bool,
    pub overwrites: Vec<Overwrite<'a>>,
    /// Where cones end at the inputs of memories.
    pub cuts: Option<&'s mut Cuts>,
    values: Values,
    count: usize,
}

impl<'a> Hardware<'a> {
    /// For [`Self::shown`].
    pub fn of(netlist: &'a ScheduledNetlist, prover: &Prover) -> Result<Self> {
        Self::new(netlist, (0..netlist.arrays.len()).collect(), Overwrites::Ignored, prover)
    }

    pub(super) fn new(
        netlist: &'a ScheduledNetlist,
        arrays: Vec<usize>,
        overwrites: Overwrites,
        prover: &Prover,
    ) -> Result<Self> {
        let memories = netlist.memories.iter().map(|memory| Banks::new(memory, overwrites, prover).map(RefCell::new));
        Ok(Self { netlist, arrays, memories: memories.try_collect()? })
    }

    /// What `link` shows in one `cycle`, with all the values on the way. This serves the replay of one element.
    pub fn shown(
        &self,
        (link, cycle): (Link, Int),
        (terms, leaves): (&Terms, &mut dyn Leaves<'a>),
        drives_upper_bits: bool,
        oracle: &dyn Oracle,
        prover: &Prover,
    ) -> Result<(Term, Values)> {
        let piece = Piece::point(0);
        let scope = Scope::new(&piece, oracle, prover, prover.deadline());
        let mut trace = TraceBack { drives_upper_bits, ..TraceBack::new(self, &scope, terms, leaves) };
        match trace.through(link, &cycle.into()) {
            Ok(word) => Ok((word, trace.values)),
            Err(Stop::Error(error)) => Err(error),
            Err(Stop::Split(_)) => Err(ill_formed()),
        }
    }
}

impl<'a, 's> TraceBack<'a, 's> {
    pub fn new(hardware: &'s Hardware<'a>, scope: &'s Scope, terms: &'s Terms, leaves: &'s mut dyn Leaves<'a>) -> Self {
        let (drives_upper_bits, overwrites, cuts, values, count) = Default::default();
        Self { hardware, scope, terms, leaves, drives_upper_bits, overwrites, cuts, values, count }
    }

    /// What the piece of an output holds at the end. The host's buffer is a memory, which the output ports write.
    pub fn output(&mut self, array: usize, width: u32) -> Attempt<(Term, Option<Exit<'a>>)> {
        let (netlist, position) = (self.hardware.netlist, &self.scope.piece.position);
        let ports = netlist.outputs().map(|(cell, port)| (&netlist.cells[cell], port.transfer()));
        let ports = ports.filter(|(_, transfer)| self.hardware.arrays[transfer.array] == array).collect_vec();
        let buffer = Memory::of_host(ports.iter().map(|(_, transfer)| &transfer.sequence));
        let Some(last) = self.scope.last_write(&buffer, std::slice::from_ref(position), Time::end(), None)? else {
            return Ok((self.leaves.element(array, position.clone()), None));
        };
        let (port, transfer) = ports[last.which];
        let cycle = transfer.sequence.cycle.of(&last.indices);
        let word = self.through(port.only_link(), &cycle)?;
        Ok((self.terms.slice(word, 0, width), Some(Exit { port, cycle: cycle.offset() })))
    }

    pub fn through(&mut self, link: Link, cycle: &Expr) -> Attempt<Term> {
        let key = (link.cell, cycle - link.delay);
        if let Some(&known) = self.values.get(&key) {
            return Ok(known);
        }
        self.scope.admit(&mut self.count)?;
        let value = recurse(|| self.shown(&self.hardware.netlist.cells[link.cell], &key.1))?;
        self.values.insert(key, value);
        Ok(value)
    }

    fn shown(&mut self, cell: &'a Cell, cycle: &Expr) -> Attempt<Term> {
        let (scope, t) = (self.scope, self.terms);
        let idle = Undefined::Idle { cell, cycle: cycle.offset() };
        Ok(match &cell.role {
            _ if !scope.holds(cycle)? => {
                self.leaves.undefined(Undefined::Unloaded { cell, cycle: cycle.offset() }, cell.width)
            }
            Role::Open | Role::Output(_) => self.leaves.undefined(idle, cell.width),
            Role::Pulse(sequence) => t.truth(scope.firing(sequence, cycle, true)?.is_some()),
            Role::Generator(sequence)
                if cell.width > 1
                    && let Some(iteration) = scope.firing(sequence, cycle, false)? =>
            {
                self.leaves.number(&sequence.value.of(&iteration), cell.width)
            }
            Role::Generator(sequence) => {
                let value = sequence.value.at(&sequence.pending(scope.constant(cycle)?));
                if cell.width == 1 { t.truth(value >= 0) } else { t.number(cell.width, value as u64) }
            }
            Role::Input(port) => {
                let transfer = port.transfer();
                match scope.firing(&transfer.sequence, cycle, false)? {
                    Some(iteration) => self.fed(cell, transfer.array, transfer.sequence.value.of(&iteration)),
                    None => self.leaves.undefined(idle, cell.width),
                }
            }
            Role::Logic(function) => {
                function.apply_lazily(t, |pin, width| match pin.and_then(|pin| cell.links[pin]) {
                    Some(link) => self.through(link, cycle),
                    None => Ok(self.leaves.undefined(Undefined::Unspecified { cell, cycle: cycle.offset() }, width)),
                })?
            }
            &Role::Read { memory, port } => self.read(cell, memory, port, cycle)?,
        })
    }

    /// The word in which the host sends an element.
    fn fed(&mut self, cell: &'a Cell, array: usize, position: Expr) -> Term {
        let array = self.hardware.arrays[array];
        let upper_bits = Undefined::UpperBits { cell, array, position: position.offset() };
        let element = self.leaves.element(array, position);
        match cell.width - self.terms.width(element) {
            above @ 1.. if self.drives_upper_bits => {
                self.terms.concat(self.leaves.undefined(upper_bits, above), element)
            }
            _ => self.terms.zext(element, cell.width),
        }
    }

    fn read(&mut self, cell: &'a Cell, memory: MemoryId, port: usize, cycle: &Expr) -> Attempt<Term> {
        let (own, chained) = (&self.hardware.netlist.memories[memory], cell.links.first().copied().flatten());
        let read = &own.reads[port];
        let fired = match read.is_registered {
            true => read.sequence.latest(self.scope.constant(cycle)? - 1).map(|at| at.into_iter().map_into().collect()),
            false => self.scope.firing(&read.sequence, cycle, chained.is_some())?,
        };
        let origin = match (fired, chained) {
            (Some(iteration), _) => {
                let mut banks = self.hardware.memories[memory].borrow_mut();
                banks.origin(self.scope, (cell, port), iteration, &mut self.overwrites)?
            }
            (None, _) if read.is_registered => Origin::Undefined(Undefined::OutputRegister { cell }),
            (None, Some(link)) => return self.through(link, cycle),
            (None, None) => Origin::Undefined(Undefined::Idle { cell, cycle: cycle.offset() }),
        };
        match origin {
            Origin::Written { pin, .. }
                if let Some(cuts) = &mut self.cuts
                    && !cuts.unsound.contains(&(memory, pin)) =>
            {
                cuts.given.insert((memory, pin));
                Ok(self.terms.variable(cell.width))
            }
            Origin::Written { pin, cycle } => self.through(own.inputs[pin], &cycle),
            Origin::Given { words, index } => Ok(self.entry(words, &index, cell.width)),
            Origin::Undefined(cause) => Ok(self.leaves.undefined(cause, cell.width)),
        }
    }

    /// A table that counts is an index, as a source has it.
    fn entry(&mut self, words: &[u64], index: &Expr, width: u32) -> Term {
        let steps = words.iter().tuple_windows().map(|(&word, &next)| Int::from(next) - Int::from(word));
        if let Ok(step) = steps.dedup().at_most_one() {
            return self.leaves.number(&(index * step.unwrap_or(0) + Int::from(words[0])), width);
        }
        let size = words.len().next_power_of_two();
        let entries = words.iter().copied().pad_using(size, |_| 0).collect();
        self.terms.lookup(entries, width, self.leaves.number(index, size.ilog2()))
    }
}
