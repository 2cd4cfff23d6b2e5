//! Runs of a marked graph that fail: an output does not get its words, or gets others when the host stalls.

use std::collections::VecDeque;
use std::time::Instant;

use cgra_tv_check::evidence::{Evidence, Need, Order, Wait, WrongValue};
use cgra_tv_check::marked::{ActorId, FifoId, Hazard, Machine, MarkedGraph, Obstacle, Role, Stalls, WRITER};
use cgra_tv_check::{Refutation, Verdict};
use indexmap::IndexMap;
use itertools::Itertools;

use super::{Change, chain, dump};

/// How often a FIFO is made deeper before the search gives up.
const MAX_GROWTH: usize = 256;
/// The waveform shows the end of the run.
const MAX_CHANGES: usize = 1 << 17;
/// Element i of the k-th array is `factor * (i + k + 1) % modulus`: bytes, and then whole words.
const PATTERNS: [(u64, u64); 2] = [(37, 251), (40503, 65521)];

/// The ports that `--slow` may name: all inputs, all outputs, and each by itself.
pub fn slow_ports(graph: &MarkedGraph) -> Vec<(&str, Vec<ActorId>)> {
    let ports = graph.actors.indices().filter(|&own| graph.actors[own].role.words().is_some());
    let (inputs, outputs) = ports.clone().partition(|&own| matches!(graph.actors[own].role, Role::Input(_)));
    let alone = ports.map(|own| (&*graph.actors[own].label.text, vec![own]));
    [("inputs", inputs), ("outputs", outputs)].into_iter().chain(alone).collect()
}

/// Each with how `run` is asked for it. Without a memory, stalls make no difference.
fn hosts(graph: &MarkedGraph) -> Vec<(Option<String>, Stalls)> {
    let slow = slow_ports(graph).into_iter().unique_by(|own| own.1.clone());
    let slow = slow.map(|(name, ports)| (Some(format!("--slow {name}")), Stalls::Slow(ports)));
    let stalling = slow.chain((0..4).map(|seed| (Some(format!("--stalls {seed}")), Stalls::Seeded(seed))));
    [(None, Stalls::Never)].into_iter().chain(stalling.filter(|_| !graph.memories.is_empty())).collect()
}

/// Who waits for whom, from `output` on, and whether in a cycle.
pub fn waits(machine: &Machine, output: ActorId) -> (Vec<Wait>, bool) {
    let ((waits, is_cycle), graph) = (obstacles(machine, output), machine.graph);
    let wait = |(actor, obstacle): (ActorId, Obstacle)| {
        let (channel, is_full) = match obstacle {
            Obstacle::Empty(fifo) => (graph.fifos[fifo].name.clone(), false),
            Obstacle::Full(fifo) => (graph.fifos[fifo].name.clone(), true),
            Obstacle::Gate(memory, other) => {
                let name = &graph.actors[graph.memories[memory].ports[other].actor].label.text;
                (format!("its comparison with {name}"), other != WRITER)
            }
            Obstacle::Ended => ("its loops, which have ended".into(), false),
        };
        Wait { operator: graph.actors[actor].label.text.clone(), channel, is_full }
    };
    (waits.into_iter().map(wait).collect(), is_cycle)
}

fn obstacles(machine: &Machine, output: ActorId) -> (Vec<(ActorId, Obstacle)>, bool) {
    let graph = machine.graph;
    chain(output, |actor| {
        let obstacle = machine.obstacle(actor)?;
        let next = match obstacle {
            Obstacle::Empty(fifo) => Some(graph.fifos[fifo].producer),
            Obstacle::Full(fifo) => Some(graph.fifos[fifo].consumer),
            Obstacle::Gate(memory, other) => Some(graph.memories[memory].ports[other].actor),
            Obstacle::Ended => None,
        };
        Some((obstacle, next))
    })
}

fn zeros(graph: &MarkedGraph) -> Vec<Vec<u64>> {
    graph.arrays.iter().map(|own| vec![0; own.len() as usize]).collect()
}

/// What the first output that lacks words waits for. It is `None` if there is none, or no time.
fn stuck(graph: &MarkedGraph, stalls: &Stalls, deadline: Instant) -> Option<Vec<(ActorId, Obstacle)>> {
    let mut machine = Machine::new(graph);
    let output = machine.run(&mut zeros(graph), stalls, |own, _| has_time(own, deadline))?;
    (Instant::now() < deadline).then(|| obstacles(&machine, output).0)
}

fn has_time(machine: &Machine, deadline: Instant) -> bool {
    !machine.cycle.is_multiple_of(256) || Instant::now() < deadline
}

/// Parks's algorithm, as for token networks. Where no FIFO is full, a writer is let further ahead.
fn needs(graph: &MarkedGraph, stalls: &Stalls, deadline: Instant) -> Vec<Need> {
    let (mut deeper, mut needs) = (graph.clone(), IndexMap::new());
    for _ in 0..MAX_GROWTH {
        let Some(waits) = stuck(&deeper, stalls, deadline) else {
            return needs.into_values().filter(|_| Instant::now() < deadline).collect();
        };
        let full = waits.iter().filter_map(|own| if let Obstacle::Full(fifo) = own.1 { Some(fifo) } else { None });
        let held = waits.iter().find_map(|&(actor, own)| match own {
            Obstacle::Gate(memory, other) if other != WRITER => Some((actor, memory, other)),
            _ => None,
        });
        let (channel, has, slots) = if let Some((actor, memory, other)) = held {
            let gates = &mut deeper.memories[memory].ports[WRITER].gates;
            let gate = gates.iter_mut().find(|own| own.other == other).expect("it waits for it");
            gate.margin += 1;
            let reader = graph.memories[memory].ports[other].actor;
            let [writer, reader] = [actor, reader].map(|own| &graph.actors[own].label.text);
            (format!("the margin of {writer} over {reader}"), gate.margin - 1, gate.margin)
        } else if let Some(fifo) = full.max_by_key(|&own| deeper.fifos[own].depth) {
            let fifo = &mut deeper.fifos[fifo];
            let has = fifo.depth;
            fifo.depth += 1 + has / 32;
            (fifo.name.clone(), has as i64, fifo.depth as i64)
        } else {
            break;
        };
        let [has, slots] = [has, slots].map(|own| own.max(0) as usize);
        needs.entry(channel.clone()).or_insert(Need { channel, slots, has }).slots = slots;
    }
    Vec::new()
}

/// The last handshakes of a run.
#[derive(Default)]
struct Recording(VecDeque<Change>);

impl Recording {
    fn add(&mut self, machine: &Machine, fired: &[(ActorId, u64)]) {
        for &(actor, word) in fired {
            let change = |own: &FifoId| Change { cycle: machine.cycle - 1, channel: own.index(), word: Some(word) };
            self.0.extend(machine.outputs_of(actor).iter().map(change));
        }
        self.0.drain(..self.0.len().saturating_sub(MAX_CHANGES));
    }

    /// `at` is to blame.
    fn verdict(self, graph: &MarkedGraph, evidence: WrongValue, at: ActorId) -> Verdict {
        let fifos = graph.fifos.iter().map(|own| (own.name.clone(), graph.word_bits)).collect_vec();
        let refutation =
            Refutation { waveform: Some(dump(&fifos, self.0.into())), ..Refutation::new(Evidence::Value(evidence)) };
        Verdict::from(refutation).at(graph.actors[at].label.place.clone())
    }
}

/// A run that stops short before the deadline, even with all the slots that a FIFO may have. What the inputs hold makes no
/// difference.
pub fn hang(graph: &MarkedGraph, deadline: Instant) -> Option<Verdict> {
    let mut roomy = graph.clone();
    roomy.fifos.iter_mut().for_each(|own| own.depth += own.spare);
    hosts(graph).into_iter().find_map(|(option, stalls)| {
        stuck(&roomy, &stalls, deadline)?;
        let (mut machine, mut recording) = (Machine::new(graph), Recording::default());
        let output = machine.run(&mut zeros(graph), &stalls, |machine, fired| {
            recording.add(machine, fired);
            has_time(machine, deadline)
        });
        let output = output.filter(|_| Instant::now() < deadline)?;
        let ((waits, is_cycle), actor) = (waits(&machine, output), &graph.actors[output]);
        let (name, count, words) = (&actor.label.text, machine.counts[output], actor.role.words()?);
        let order =
            Order { stalls: option, waits, is_cycle, needs: needs(&roomy, &stalls, deadline), ..Order::default() };
        let evidence = WrongValue {
            rule: Some(format!("the design must not hang, but {name} gets {count} of its {words} words")),
            inputs: Some(Default::default()),
            cycle: Some(machine.cycle - 1),
            order: Some(order.into()),
            ..WrongValue::default()
        };
        Some(recording.verdict(graph, evidence, output))
    })
}

/// Two runs on one input that give different elements. Only the second starts with noise in its memories.
pub fn race(graph: &MarkedGraph, hazard: &Hazard, deadline: Instant) -> Option<Verdict> {
    PATTERNS.into_iter().find_map(|(factor, modulus)| {
        let (mut given, mut inputs) = (zeros(graph), IndexMap::new());
        for (start, (array, words)) in (1..).zip(graph.arrays.iter().zip(&mut given).filter(|own| !own.0.is_output)) {
            words.iter_mut().zip(start..).for_each(|(word, at)| *word = factor * at % modulus);
            inputs.insert(format!("{}[i]", array.name), format!("{factor} * (i + {start}) % {modulus}"));
        }
        let mut quiet = given.clone();
        if Machine::new(graph).run(&mut quiet, &Stalls::Never, |own, _| has_time(own, deadline)).is_some() {
            return None;
        }
        hosts(graph).into_iter().skip(1).find_map(|(option, stalls)| {
            let (recording, cycle, [array, position], word) = first_difference(graph, [&given, &quiet], &stalls, deadline)?;
            let (element, usual) = (graph.arrays[array].show(position as i128), quiet[array][position]);
            let evidence = WrongValue {
                rule: Some(format!(
                    "an output must depend neither on stalls nor on what a memory starts with, but {element} is {word} here \
                     and {usual} without stalls"
                )),
                inputs: Some(inputs.clone()),
                cycle: Some(cycle),
                order: Some(Order { stalls: option, ..Order::default() }.into()),
                ..WrongValue::default()
            };
            Some(recording.verdict(graph, evidence, hazard.reader).with_notes([hazard.error(graph).message.to_string()]))
        })
    })
}

/// Its cycle, its array and position, and its word. Elements that the host writes twice are left out.
fn first_difference(
    graph: &MarkedGraph,
    [given, quiet]: [&[Vec<u64>]; 2],
    stalls: &Stalls,
    deadline: Instant,
) -> Option<(Recording, usize, [usize; 2], u64)> {
    let mut writes = zeros(graph);
    for own in &graph.actors {
        if let Role::Output(stream) = &own.role {
            let transfer = stream.transfer();
            transfer.sequence.firings().for_each(|own| writes[transfer.array][own.1 as usize] += 1);
        }
    }
    let (mut recording, mut found) = (Recording::default(), None);
    Machine::new(graph).run(&mut given.to_vec(), stalls, |machine, fired| {
        recording.add(machine, fired);
        let mut taken = fired.iter().filter(|own| matches!(graph.actors[own.0].role, Role::Output(_)));
        found = taken.find_map(|&(port, word)| {
            let (array, at) = graph.element(port, machine.counts[port] - 1)?;
            (writes[array][at] == 1 && quiet[array][at] != word).then_some((machine.cycle - 1, [array, at], word))
        });
        found.is_none() && has_time(machine, deadline)
    });
    found.map(|(cycle, element, word)| (recording, cycle, element, word))
}
