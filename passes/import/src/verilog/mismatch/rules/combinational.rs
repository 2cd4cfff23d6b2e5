//! A process without a clock must run whenever what it reads changes, and keep nothing from its last run.

use rustc_hash::{FxHashMap, FxHashSet};

use super::Graph;
use super::accesses::{Access, Accesses};
use crate::verilog::mismatch::bits::Bits;
use crate::verilog::mismatch::diagnostic::Result;
use crate::verilog::mismatch::model::{BlockKind, Id, Process, ProcessKind, SignalKind};
use crate::verilog::mismatch::syntax::tree::Trigger;
use crate::verilog::mismatch::term::Term;

/// Bits of several signals.
#[derive(Default)]
pub struct Signals(FxHashMap<Id, Bits>);

impl Signals {
    pub fn of<'a>(accesses: impl IntoIterator<Item = &'a Access>) -> Self {
        let mut all = Self::default();
        accesses.into_iter().for_each(|access| all.0.entry(access.signal).or_default().insert(access.bits.clone()));
        all
    }

    pub fn overlaps(&self, access: &Access) -> bool {
        self.0.get(&access.signal).is_some_and(|bits| bits.overlaps(&access.bits))
    }

    fn covers(&self, access: &Access) -> bool {
        self.0.get(&access.signal).is_some_and(|bits| bits.covers(&access.bits))
    }
}

pub fn check(graph: &Graph, position: usize) -> Result<()> {
    let (process, accesses) = (&graph.model.processes[position], &graph.accesses[position]);
    if let Some(read) = accesses.reads.iter().find(|read| graph.model.signals[&read.signal].kind == SignalKind::Local) {
        let name = graph.name(read.signal);
        let cause = format!("{name} may be used before it is assigned, and a simulator then has x or its last value");
        return Err(read.span.diagnostic(cause));
    }
    match process.trigger() {
        Some(Trigger::Edges(_)) => Ok(()),
        Some(Trigger::Start) => accesses.reads.first().map_or(Ok(()), |read| {
            let name = graph.name(read.signal);
            Err(read
                .span
                .diagnostic(format!("a simulator reads {name} for this initial value only once, at the start")))
        }),
        None => require_seen(graph, accesses.reads.iter().filter(|read| read.call.is_some()), &Signals::default()),
        Some(trigger) => {
            require_no_memory(graph, accesses, trigger)?;
            require_sensitivity(graph, process, accesses, trigger)?;
            require_no_feedback(graph, position)
        }
    }
}

/// Yosys wires an early read to the block's final value. After a non-blocking assignment a simulator gets there too,
/// since the block runs again, but `always_comb` does not wake for its own variables.
fn require_no_memory(graph: &Graph, accesses: &Accesses, trigger: &Trigger<Term>) -> Result<()> {
    let own = Signals::of(accesses.writes.iter().filter(|write| write.is_blocking || *trigger == Trigger::Inferred));
    accesses.reads.iter().find(|read| own.overlaps(read)).map_or(Ok(()), |read| {
        let name = graph.name(read.signal);
        let cause = format!("{name} is read before this block assigns it, so a simulator sees its last value");
        Err(read.span.diagnostic(cause))
    })
}

fn require_sensitivity(graph: &Graph, process: &Process, accesses: &Accesses, trigger: &Trigger<Term>) -> Result<()> {
    let Trigger::Levels(levels) = trigger else {
        let is_inferred = *trigger == Trigger::Inferred;
        let is_seen = |read: &&Access| read.call.is_none() || is_inferred && read.call == Some(BlockKind::Function);
        let seen = Signals::of(accesses.reads.iter().filter(is_seen));
        require_seen(graph, accesses.reads.iter(), &seen)?;
        return if is_inferred { Ok(()) } else { require_start(graph, process, accesses, &seen) };
    };
    let mut listed = Signals::default();
    for level in levels.iter().filter(|level| level.value().is_none()) {
        let (signal, bits) =
            level.as_read().ok_or_else(|| level.span.unlisted("an expression in a sensitivity list"))?;
        listed.0.entry(signal).or_default().insert(bits);
    }
    if let Some(read) = accesses.reads.iter().find(|read| !listed.covers(read)) {
        let name = graph.name(read.signal);
        return Err(process
            .span
            .diagnostic(format!("the sensitivity list lacks {name}, so a simulator misses its changes")));
    }
    require_start(graph, process, accesses, &listed)
}

fn require_seen<'a>(graph: &Graph, mut reads: impl Iterator<Item = &'a Access>, seen: &Signals) -> Result<()> {
    reads.find(|read| !seen.covers(read)).map_or(Ok(()), |read| {
        let what = if read.call == Some(BlockKind::Task) { "task" } else { "function" };
        let name = graph.name(read.signal);
        Err(read.span.diagnostic(format!(
            "this {what} reads {name}, which is not its argument, so a simulator misses its changes"
        )))
    })
}

/// A block that waits for a change never runs if there is none.
fn require_start(graph: &Graph, process: &Process, accesses: &Accesses, sensitivity: &Signals) -> Result<()> {
    let is_open = |writer: &Process| {
        writer.as_assignment().is_some_and(|(_, value)| value.value().is_some() && value.has_x_or_z())
    };
    let is_other = |writer: &Process| !writer.is_initial() && !is_open(writer) && !std::ptr::eq(writer, process);
    let changes = |signal: &Id| {
        let mut writers = graph.writers.get(signal).into_iter().flatten();
        let own = &graph.model.signals[signal];
        // One with two values starts at 0 and not at x, so its first value need not be a change.
        own.kind == SignalKind::Input { is_of_top: true }
            || !own.is_two_valued && writers.any(|&(writer, _)| is_other(&graph.model.processes[writer]))
    };
    let folded_away = process.folded_away.iter().filter(|_| process.trigger() == Some(&Trigger::Implicit));
    if accesses.writes.is_empty() || sensitivity.0.keys().chain(folded_away).any(changes) {
        return Ok(());
    }
    Err(process.span.diagnostic("nothing that this block waits for is sure to change, so a simulator may never run it"))
}

/// Where a change has got to, on its way through continuous assignments and ports.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Path {
    /// The instances that it has entered and not yet left.
    entered: Vec<Id>,
    /// Whether it has left the module where it began. From there on only plain wires are followed, since a
    /// configurable interconnect leads everywhere.
    has_left: bool,
}

impl Path {
    fn through(&self, process: &Process) -> Option<Self> {
        let mut path = self.clone();
        match process.kind {
            ProcessKind::Procedure(_) => return None,
            ProcessKind::Continuous => {}
            ProcessKind::Input(instance) => path.entered.push(instance),
            ProcessKind::Output(instance) => match path.entered.pop() {
                Some(entered) if entered != instance => return None,
                entered => path.has_left |= entered.is_none(),
            },
        }
        let is_wire = process.as_assignment().is_some_and(|(_, value)| value.as_read().is_some());
        (is_wire || !path.has_left).then_some(path)
    }
}

/// A simulator may update a wire while the block that feeds it still runs. The block is then not waiting, and misses
/// the change. That loses a value if it has already read the wire.
fn require_no_feedback(graph: &Graph, position: usize) -> Result<()> {
    let writes = &graph.accesses[position].writes;
    let mut passed = FxHashSet::default();
    // The last write goes first, so an earlier one need not go where that has been.
    for write in writes.iter().rev().filter(|write| write.is_blocking) {
        let mut pending = vec![(write, Path { entered: Vec::new(), has_left: false })];
        while let Some((change, path)) = pending.pop() {
            for (reader, read) in graph.readers_of(change.signal, &change.bits) {
                graph.budget.spend(read.span)?;
                if reader == position && read.order <= write.order && path.entered.is_empty() {
                    let (early, late) = (graph.name(read.signal), graph.name(write.signal));
                    return Err(read.span.diagnostic(format!(
                        "{early} is read before this block assigns {late}, which drives it, so a simulator may miss the change"
                    )));
                }
                let onward = path.through(&graph.model.processes[reader]);
                if let Some(onward) = onward.filter(|onward| passed.insert((reader, onward.clone()))) {
                    pending.extend(graph.accesses[reader].writes.iter().map(|next| (next, onward.clone())));
                }
            }
        }
    }
    Ok(())
}
