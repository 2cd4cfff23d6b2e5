//! Two machines with the same cells, of which each may lag behind its partner by a fixed number of cycles.
//!
//! By induction over the earlier machine's cycles, a cell shows in cycle t + lag what its partner does in cycle t.
//! No lag is negative, so the later machine has a register's first contents only where the earlier has one's.

use std::convert::Infallible;

use cgra_tv_fabric::frame::{Cell, Function, Machine, Role, Stream};
use cgra_tv_fabric::{Controller, Sequence};
use cgra_tv_ir::affine::{Int, Span};
use cgra_tv_ir::term::Terms;
use cgra_tv_solve::{Claim, Prover};
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::{Doubt, Proof};

/// A memory that gives back what it is given in each cycle of a window, always equally much later.
pub struct DelayLine {
    reads: Span,
    pub latency: Int,
}

impl DelayLine {
    pub fn of(role: &Role) -> Option<Self> {
        let Role::Storage { storage, words } = role else { return None };
        let [write, read] = [&storage.write, &storage.read].map(|controller| controller.closed_form().normalised());
        let gap = read.cycle.first - write.cycle.first;
        let is_line = write.cycle.strides == [1] && write.value.strides == [1] && read == write.delayed(gap);
        (is_line && (1..=*words).contains(&gap)).then(|| Self { reads: read.cycles(), latency: gap + 1 })
    }
}

pub fn prove(old: &Machine, new: &Machine, may_move_ports: bool, prover: &Prover) -> Proof {
    if old.outputs().count() != new.outputs().count() {
        return Err(Doubt::new(&new.place, "the number of output ports changed".into()).into());
    }
    let start = |port: &Stream| port.timed().sequence.cycle.first;
    let outputs =
        old.outputs().zip(new.outputs()).map(|((a, before), (b, after))| (a, b, start(after) - start(before)));
    let mut pending: std::collections::VecDeque<_> = outputs.collect();
    let mut partners = FxHashMap::default();
    while let Some((a, b, lag)) = pending.pop_front() {
        let (before, after) = (&old.cells[a], &new.cells[b]);
        let is_constant = matches!(before.role, Role::Logic(_)) && before.links.iter().all(Option::is_none);
        match partners.insert(a, (b, lag)) {
            Some(known) if known == (b, lag) => continue,
            Some((other, _)) if other != b => {
                return Err(Doubt::about(
                    after,
                    &format!("and {} both stand for one unit", new.cells[other].describe()),
                )
                .into());
            }
            Some((_, other)) if !is_constant => {
                return Err(Doubt::about(
                    after,
                    &format!("would have to lag by {other} on one path, and by {lag} on another"),
                )
                .into());
            }
            _ if lag < 0 => {
                return Err(Doubt::about(after, &format!("would have to be {} earlier", cycles(-lag))).into());
            }
            _ => {}
        }
        let operand_lag = operand_lag(before, after, lag, prover)
            .ok_or_else(|| Doubt::about(after, &difference(before, after, lag)))?;
        if !may_move_ports && lag != 0 && matches!(after.role, Role::Input(_) | Role::Output(_)) {
            return Err(Doubt::about(after, &format!("moved by {}", cycles(lag))).rule().into());
        }
        for (old, new) in before.links.iter().zip(&after.links).filter_map(|(old, new)| old.zip(*new)) {
            pending.push_back((old.cell, new.cell, operand_lag + Int::from(old.delay) - Int::from(new.delay)));
        }
    }
    Ok(())
}

fn cycles(count: Int) -> String {
    format!("{count} cycle{}", if count == 1 { "" } else { "s" })
}

/// In words, for cells that are not the same `lag` cycles apart.
fn difference(before: &Cell, after: &Cell, lag: Int) -> String {
    let sequences = |cell: &Cell| match &cell.role {
        Role::Input(port) | Role::Output(port) => vec![("transfer", port.timed().sequence)],
        Role::Generator { controller, .. } => vec![("controller", controller.closed_form())],
        Role::Storage { storage, .. } => {
            vec![("read port", storage.read.closed_form()), ("write port", storage.write.closed_form())]
        }
        Role::Logic(_) => Vec::new(),
    };
    let describe = |((part, old), (other, new)): ((&str, Sequence), (&str, Sequence))| {
        let (old, new) = (old.delayed(lag).normalised(), new.normalised());
        let fields = |Sequence { extents, cycle, value }: Sequence| {
            [
                format!("the extents {extents:?}"),
                format!("the first cycle {}", cycle.first),
                format!("the cycle strides {:?}", cycle.strides),
                format!("the first value {}", value.first),
                format!("the value strides {:?}", value.strides),
            ]
        };
        let (wanted, given) =
            fields(old).into_iter().zip(fields(new)).find(|(wanted, given)| part == other && wanted != given)?;
        Some(format!("has in its {part} {given}, but its readers need {wanted}"))
    };
    sequences(before)
        .into_iter()
        .zip(sequences(after))
        .find_map(describe)
        .unwrap_or_else(|| format!("does not do what {} did", before.describe()))
}

/// How much later `after` takes its operands, if it shows what `before` does `lag` cycles later.
fn operand_lag(before: &Cell, after: &Cell, lag: Int, prover: &Prover) -> Option<Int> {
    let follows = |old: &Controller, new: &Controller| {
        old.closed_form().delayed(lag).normalised() == new.closed_form().normalised()
    };
    if let Some((old, new)) = DelayLine::of(&before.role).zip(DelayLine::of(&after.role)) {
        return (new.reads == Span { low: old.reads.low + lag, high: old.reads.high + lag })
            .then_some(lag + old.latency - new.latency);
    }
    let is_same = match (&before.role, &after.role) {
        (Role::Input(old), Role::Input(new)) | (Role::Output(old), Role::Output(new)) => {
            let (old, new) = (old.timed(), new.timed());
            old.array == new.array && old.sequence.delayed(lag).normalised() == new.sequence.normalised()
        }
        (Role::Logic(old), Role::Logic(new)) => old.width() == new.width() && is_same_function(old, new, prover),
        (Role::Generator { controller: old, .. }, Role::Generator { controller: new, .. }) => follows(old, new),
        (Role::Storage { storage: old, words }, Role::Storage { storage: new, words: size }) => {
            words == size && follows(&old.write, &new.write) && follows(&old.read, &new.read)
        }
        _ => false,
    };
    (is_same && before.width() == after.width()).then_some(lag)
}

fn is_same_function(old: &Function, new: &Function, prover: &Prover) -> bool {
    let (terms, mut pins) = (&Terms::default(), FxHashMap::default());
    let result = |function: &Function| {
        let Ok(result) = function.apply::<Infallible>(terms, |pin, width| {
            Ok(pin.map_or_else(
                || terms.variable(width),
                |pin| *pins.entry((pin, width)).or_insert_with(|| terms.variable(width)),
            ))
        });
        result
    };
    let (before, after) = [old, new].into_iter().map(result).collect_tuple().expect("two results");
    before == after || prover.prove(terms, &[Claim::always(terms, before, after)]).is_proved()
}
