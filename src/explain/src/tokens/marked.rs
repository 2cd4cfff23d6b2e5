//! A marked graph in which an output does not get its words, run until nothing moves.

use cgra_tv_check::evidence::{Evidence, Need, Order, Wait, WrongValue};
use cgra_tv_check::marked::{ActorId, FifoId, Machine, MarkedGraph};
use cgra_tv_check::{Refutation, Verdict};
use itertools::Itertools;

use super::{Change, chain, dump};

/// How often a FIFO is made deeper before the search gives up.
const MAX_GROWTH: usize = 64;
/// The waveform shows the end of the run.
const MAX_CHANGES: usize = 1 << 17;

/// Who waits for whom, from `output` on, and whether in a cycle.
pub fn waits(machine: &Machine, output: ActorId) -> (Vec<Wait>, bool) {
    let ((waits, is_cycle), graph) = (obstacles(machine, output), machine.graph);
    let wait = |(actor, (fifo, is_full)): (ActorId, (FifoId, bool))| Wait {
        operator: graph.actors[actor].label.text.clone(),
        channel: graph.fifos[fifo].name.clone(),
        is_full,
    };
    (waits.into_iter().map(wait).collect(), is_cycle)
}

type Obstacles = Vec<(ActorId, (FifoId, bool))>;

fn obstacles(machine: &Machine, output: ActorId) -> (Obstacles, bool) {
    chain(output, |actor| {
        let (id, is_full) = machine.obstacle(actor)?;
        Some((
            (id, is_full),
            Some(if is_full { machine.graph.fifos[id].consumer } else { machine.graph.fifos[id].producer }),
        ))
    })
}

fn zeros(graph: &MarkedGraph) -> Vec<Vec<u64>> {
    graph.arrays.iter().map(|own| vec![0; own.len() as usize]).collect()
}

/// Parks's algorithm, as for token networks.
fn needs(graph: &MarkedGraph, deadline: std::time::Instant) -> Vec<Need> {
    let mut deeper = graph.clone();
    for _ in 0..MAX_GROWTH {
        if !matches!(deeper.shortfall(), Some(cgra_tv_check::marked::Shortfall::Starves(..))) {
            let grown = graph.fifos.iter().zip(&deeper.fifos).filter(|(old, new)| old.depth < new.depth);
            return grown
                .map(|(old, new)| Need { channel: old.name.clone(), slots: new.depth, has: old.depth })
                .collect();
        }
        let mut machine = Machine::new(&deeper);
        let output = machine.run(&mut zeros(graph), None, |_, _| std::time::Instant::now() < deadline);
        let full = output.into_iter().flat_map(|own| obstacles(&machine, own).0).filter(|own| own.1.1);
        let Some(fifo) = full.map(|own| own.1.0).max_by_key(|&own| deeper.fifos[own].depth) else { break };
        deeper.fifos[fifo].depth += 1;
    }
    Vec::new()
}

/// `None` unless a run stops short before the deadline. What the inputs hold makes no difference.
pub fn verdict(graph: &MarkedGraph, deadline: std::time::Instant) -> Option<Verdict> {
    let (mut machine, mut changes, mut is_late) = (Machine::new(graph), std::collections::VecDeque::new(), false);
    let output = machine.run(&mut zeros(graph), None, |machine, fired| {
        for &(actor, word) in fired {
            let change = |own: &FifoId| Change { cycle: machine.cycle - 1, channel: own.index(), word: Some(word) };
            changes.extend(machine.outputs_of(actor).iter().map(change));
        }
        changes.drain(..changes.len().saturating_sub(MAX_CHANGES));
        is_late = std::time::Instant::now() > deadline;
        !is_late
    });
    let output = output.filter(|_| !is_late)?;
    let ((waits, is_cycle), actor) = (waits(&machine, output), &graph.actors[output]);
    let evidence = WrongValue {
        rule: Some(format!(
            "the design must not hang, but {} gets {} of its {} words",
            actor.label.text,
            machine.counts[output],
            actor.role.words()?
        )),
        inputs: Some(Default::default()),
        cycle: Some(machine.cycle - 1),
        order: Some(Order { waits, is_cycle, needs: needs(graph, deadline), ..Order::default() }.into()),
        ..WrongValue::default()
    };
    let fifos = graph.fifos.iter().map(|own| (own.name.clone(), graph.word_bits)).collect_vec();
    let waveform = Some(dump(&fifos, changes.into()));
    Some(
        Verdict::from(Refutation { waveform, ..Refutation::new(Evidence::Value(evidence)) })
            .at(actor.label.place.clone()),
    )
}
