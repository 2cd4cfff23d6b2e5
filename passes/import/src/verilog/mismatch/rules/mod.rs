//! The conditions under which a simulator's events settle to the values of the netlist that Yosys builds.
//!
//! Yosys reads a process as a function from what it reads to what it writes, and a clocked one as that function before
//! registers. A simulator agrees if
//!
//! - each process without a clock runs whenever an input of that function changes, and keeps nothing from its last run
//!   ([`combinational`]);
//! - at an edge, every clocked process sees the values from before it ([`clocked`]), also behind a clock gate ([`gates`]);
//! - each bit has one driver ([`drivers`]);
//! - no operator or function tells a simulator from hardware ([`operators`]), and none hides an x ([`folding`]);
//! - both load the same words from a file ([`loading`]);
//! - and both find the same element at each index ([`indices`]).
//!
//! What shows in the netlist is left to its reader: x and z, latches, loops, and which edge of which clock.

mod accesses;
mod clocked;
mod combinational;
mod drivers;
mod folding;
mod gates;
mod indices;
mod loading;
mod operators;
mod ranges;

use std::collections::VecDeque;
use std::ops::Range;

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::verilog::mismatch::bits::overlap;
use crate::verilog::mismatch::diagnostic::{Budget, Diagnostic, Name, Result};
use crate::verilog::mismatch::model::{Id, Model, Process, ProcessKind};
use crate::verilog::mismatch::{Design, FrontEnd};
use accesses::{Access, Accesses};

/// A model, with who reads and writes each signal. Processes are named by their positions.
struct Graph<'a> {
    model: &'a Model,
    budget: &'a Budget,
    accesses: &'a [Accesses],
    readers: FxHashMap<Id, Vec<(usize, &'a Access)>>,
    writers: FxHashMap<Id, Vec<(usize, &'a Access)>>,
}

pub fn check(model: &Model, design: &Design, has_memory_styles: bool, budget: &Budget) -> Result<Vec<Diagnostic>> {
    let accesses: Vec<_> =
        model.processes.iter().map(|process| Accesses::of(process, budget)).collect::<Result<_>>()?;
    let mut graph =
        Graph { model, budget, accesses: &accesses, readers: FxHashMap::default(), writers: FxHashMap::default() };
    for (process, Accesses { reads, writes }) in accesses.iter().enumerate() {
        reads.iter().for_each(|read| graph.readers.entry(read.signal).or_default().push((process, read)));
        writes.iter().for_each(|write| graph.writers.entry(write.signal).or_default().push((process, write)));
    }
    let mut outcomes = vec![
        drivers::check(&graph),
        clocked::check(&graph),
        indices::check(&graph, design, has_memory_styles),
        operators::check(&graph),
        loading::check(&graph, design),
    ];
    outcomes.extend((design.front_end == FrontEnd::ReadSlang).then(|| folding::check(&graph)));
    outcomes.extend((0..model.processes.len()).map(|process| combinational::check(&graph, process)));
    Ok(outcomes.into_iter().filter_map(Result::err).collect())
}

impl<'a> Graph<'a> {
    fn name(&self, signal: Id) -> &Name {
        &self.model.signals[&signal].name
    }

    fn readers_of(&self, signal: Id, bits: &Range<u64>) -> impl Iterator<Item = (usize, &'a Access)> {
        self.readers.get(&signal).into_iter().flatten().copied().filter(|(_, read)| overlap(&read.bits, bits))
    }

    fn writers_of(&self, signal: Id, bits: &Range<u64>) -> impl Iterator<Item = (usize, &'a Access)> {
        self.writers.get(&signal).into_iter().flatten().copied().filter(|(_, write)| overlap(&write.bits, bits))
    }

    /// The reads that a change of these bits reaches before the next edge, each with its process. Processes in `passed`
    /// are not followed again.
    fn reached(
        &self,
        signal: Id,
        bits: &Range<u64>,
        passed: &mut FxHashSet<(usize, Entered)>,
    ) -> Result<Vec<Reached<'a>>> {
        let direct = self.readers_of(signal, bits).map(|(process, read)| Reached { process, read, is_direct: true });
        let (mut all, mut pending) = (Vec::new(), direct.map(|own| (own, Entered::default())).collect::<VecDeque<_>>());
        while let Some((reached @ Reached { process, read, .. }, entered)) = pending.pop_front() {
            self.budget.spend(read.span)?;
            let Some(entered) = entered.through(&self.model.processes[process], Direction::Forward) else { continue };
            all.push(reached);
            if !self.model.processes[process].is_clocked() && passed.insert((process, entered.clone())) {
                let writes = self.accesses[process].writes.iter();
                for write in writes.unique_by(|write| (write.signal, &write.bits)) {
                    let readers = self.readers_of(write.signal, &write.bits);
                    pending.extend(
                        readers.map(|(process, read)| (Reached { process, read, is_direct: false }, entered.clone())),
                    );
                }
            }
        }
        Ok(all)
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Direction {
    Forward,
    Backward,
}

/// The instances that a walk along the wires has entered and not left. All instances of a module share its processes,
/// so without this a clock that enters one buffer would come out of every other.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
struct Entered(Vec<Id>);

impl Entered {
    /// `None` if `process` is a port of another instance than the one that the walk is in.
    fn through(&self, process: &Process, direction: Direction) -> Option<Self> {
        let (instance, is_inward) = match process.kind {
            ProcessKind::Input(instance) => (instance, direction == Direction::Forward),
            ProcessKind::Output(instance) => (instance, direction == Direction::Backward),
            _ => return Some(self.clone()),
        };
        let mut entered = self.clone();
        if is_inward {
            entered.0.push(instance);
        } else if entered.0.pop().is_some_and(|inner| inner != instance) {
            return None;
        }
        Some(entered)
    }
}

#[derive(Clone, Copy)]
struct Reached<'a> {
    process: usize,
    read: &'a Access,
    is_direct: bool,
}
