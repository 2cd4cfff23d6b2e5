//! Where the array first goes wrong.
//!
//! A wrong output is followed back through both runs at once, for as long as they do the same operation with just one operand
//! different. Where that ends, a value has arrived in place of another.

use cgra_tv_check::evidence::WrongValue;
use cgra_tv_check::mapping::{Breach, Failure, Input, Output, Replay, Timed, Unit};
use cgra_tv_ir::program::automaton::EXIT;
use cgra_tv_ir::program::automaton::interpreter::{Log, Touch};
use cgra_tv_ir::term::Op;
use itertools::Itertools;

use super::history::{History, Node};

/// So many cycles are searched for the value that was expected.
const NEARBY: usize = 64;

/// A visit of the array, and a position among its units.
type Event = (usize, usize);

struct Walk<'a> {
    source: History<'a>,
    array: History<'a>,
    timed: &'a Timed,
}

/// A value that an operation got.
#[derive(Default)]
struct Arrival {
    consumer: Option<Event>,
    /// The operations that it came through, from the last back to the one that computed it.
    route: Vec<Event>,
    /// What the source and the array have.
    words: Option<[u32; 2]>,
    /// Where the source computes its own.
    expected: Option<Node>,
    is_address: bool,
}

pub fn locate(replay: &Replay, input: &Input, logs: [&Log; 2], failure: Failure) -> Breach {
    let (t, start, timed) = (replay.pair.t, &input.start(), replay.timed);
    let [source, array] = [(replay.earlier, logs[0]), (&timed.automaton, logs[1])].map(|(automaton, log)| History {
        t,
        automaton,
        log,
        start,
    });
    let (walk, end, mut rule) = (Walk { source, array, timed }, (usize::MAX, 0), None);
    let arrival = match failure {
        Failure::Wrong(Output::Result(position), _) => {
            let [old, new] =
                [source, array].map(|own| (own.log.visits.len() - 1, own.automaton.points[EXIT].state[position].value));
            walk.back(None, old, new)
        }
        Failure::Wrong(Output::Word(address), _) => match [source, array].map(|own| own.stores(address, end).pop()) {
            [Some(old), Some(new)] => walk.back_from_stores(old, new, 1),
            _ => walk.first_stray_store(),
        },
        Failure::Fault(moment) => {
            let fault = timed.faults.get(&(moment.point, moment.action));
            rule = fault.map(|(what, _)| what.clone());
            Arrival { consumer: fault.and_then(|&(_, unit)| Some((moment.visit, unit?))), ..Arrival::default() }
        }
        Failure::Overrun => Arrival::default(),
    };
    walk.described(&arrival, rule)
}

impl Walk<'_> {
    fn units(&self, visit: usize) -> &[Unit] {
        &self.timed.units[self.array.log.visits[visit].point]
    }

    fn event(&self, visit: usize, is_it: impl Fn(&Unit) -> bool) -> Option<Event> {
        Some((visit, self.units(visit).iter().position(is_it)?))
    }

    fn access(&self, visit: usize, touch: &Touch) -> Option<Event> {
        self.event(visit, |own| own.actions.contains(&touch.action))
    }

    /// `operand` is 0 for their addresses, and 1 for their words.
    fn back_from_stores(&self, old: (usize, &Touch), new: (usize, &Touch), operand: usize) -> Arrival {
        let [before, after] = [self.source.operands(old.0, old.1), self.array.operands(new.0, new.1)];
        let arrival = self.back(self.access(new.0, new.1), before[operand], after[operand]);
        Arrival {
            is_address: arrival.is_address || operand == 0 && arrival.consumer == self.access(new.0, new.1),
            ..arrival
        }
    }

    /// For a word that only one side stores to.
    fn first_stray_store(&self) -> Arrival {
        let [old, new] =
            [self.source, self.array].map(|own| own.log.touches().filter(|(_, own)| own.is_store).collect_vec());
        let stray = |own: &'_ [(usize, &'_ Touch)], other: &[(usize, &Touch)]| {
            own.iter().position(|(_, own)| other.iter().all(|(_, other)| other.address != own.address))
        };
        match (stray(&old, &new), stray(&new, &old)) {
            (Some(missing), Some(added)) => self.back_from_stores(old[missing], new[added], 0),
            (_, Some(added)) => Arrival { consumer: self.access(new[added].0, new[added].1), ..Arrival::default() },
            (missing, None) => Arrival {
                expected: missing.map(|own| self.source.operands(old[own].0, old[own].1)[1]),
                ..Arrival::default()
            },
        }
    }

    /// Follows `node` of the array to what computed it. It stops early at a selection whose other arm is `expected`.
    fn origin(&self, mut node: Node, expected: u32, route: &mut Vec<Event>) -> (Node, bool) {
        loop {
            let (t, (visit, term)) = (self.array.t, node);
            let computed = self.event(visit, |own| own.value == term && !t.node(term).operands().is_empty());
            route.extend(computed.or_else(|| self.access(visit, self.array.load(node)?)));
            let is_selection = t.op(term) == Op::Ite && computed.is_some();
            if is_selection && self.array.words(visit, &t.node(term).operands()[1..]).contains(&expected) {
                return (node, true);
            }
            let Some(original) = self.array.original(node) else { return (node, false) };
            if original.0 < visit {
                let is_written = |own: &Unit| own.writes.contains(&term) && original.1 != term;
                route.extend(self.event(original.0, is_written));
            }
            node = original;
        }
    }

    /// For two values that differ, of which `consumer` gets the array's.
    fn back(&self, mut consumer: Option<Event>, mut old: Node, mut new: Node) -> Arrival {
        let (t, mut is_address) = (self.array.t, false);
        loop {
            let (words, mut route) = ([self.source.word(old), self.array.word(new)], Vec::new());
            let chain = std::iter::successors(Some(old), |&own| self.source.original(own)).collect_vec();
            old = chain[chain.len() - 1];
            // The array then has a value that the source passed over, and what computed that is not at fault.
            let has_other_arm = |&(visit, term): &Node| {
                t.op(term) == Op::Ite && self.source.words(visit, &t.node(term).operands()[1..]).contains(&words[1])
            };
            let is_passed_over = chain.iter().any(has_other_arm);
            let is_wrong_choice;
            (new, is_wrong_choice) = self.origin(new, words[0], &mut route);
            route.dedup();
            if consumer.is_none() && !route.is_empty() {
                consumer = Some(route.remove(0));
            }
            let producer = route.last().copied().or(consumer);
            let here = Arrival { consumer, route, words: Some(words), expected: Some(old), is_address };
            let at_producer = || Arrival { consumer: producer, route: Vec::new(), is_address: false, ..here };
            match (self.source.load(old), self.array.load(new)) {
                _ if is_wrong_choice => return at_producer(),
                _ if is_passed_over => return here,
                (Some(before), Some(after)) if before.address != after.address => {
                    (old, new, is_address) =
                        (self.source.operands(old.0, before)[0], self.array.operands(new.0, after)[0], true);
                }
                (Some(before), Some(after)) => {
                    let stores = [
                        self.source.stores(before.address, (old.0, before.action)),
                        self.array.stores(after.address, (new.0, after.action)),
                    ];
                    return match (stores[0].last(), stores[1].last()) {
                        (Some(&old), Some(&new)) if stores[0].len() == stores[1].len() => {
                            self.back_from_stores(old, new, 1)
                        }
                        _ => at_producer(),
                    };
                }
                _ => {
                    let [before, after] = [old, new].map(|(_, term)| t.node(term).operands().to_vec());
                    let swapped = t.op(new.1).commutes().then(|| after.iter().rev().copied().collect_vec());
                    let expected = self.source.words(old.0, &before);
                    let differing = |after: Vec<_>| {
                        let found = self.array.words(new.0, &after);
                        (0..after.len())
                            .filter(|&own| found[own] != expected[own])
                            .exactly_one()
                            .ok()
                            .map(|own| (before[own], after[own]))
                    };
                    let is_same = t.op(old.1) == t.op(new.1);
                    let Some(operands) = [after].into_iter().chain(swapped).filter(|_| is_same).find_map(differing)
                    else {
                        return here;
                    };
                    (old.1, new.1, is_address) = (operands.0, operands.1, false);
                }
            }
            consumer = producer;
        }
    }

    fn unit(&self, (visit, position): Event) -> &Unit {
        &self.units(visit)[position]
    }

    /// Unless it has no PE yet.
    fn cycle(&self, event: Event) -> Option<usize> {
        self.unit(event).slot.map(|_| event.0 - self.timed.lead)
    }

    fn iteration(&self, event: Event) -> Option<usize> {
        self.unit(event).cadence.map(|[first, interval]| (event.0 - self.timed.lead - first) / interval)
    }

    fn named(&self, event: Event) -> String {
        let (unit, iteration) = (self.unit(event), self.iteration(event).map(|own| format!("iteration {own} of ")));
        let place =
            unit.slot.zip(self.cycle(event)).map(|(own, cycle)| format!(" on PE {} in cycle {cycle}", own.tile));
        format!("{}{}{}", iteration.unwrap_or_default(), unit.name, place.unwrap_or_default())
    }

    /// The array's operation that does what the source does at `node`: the store that it loads from, the same load, or the same
    /// operation on the same words near `consumer`.
    fn holder(&self, node @ (visit, term): Node, consumer: Event) -> Option<Event> {
        let t = self.source.t;
        if let Some(load) = self.source.load(node) {
            let (visit, touch) = match self.source.stores(load.address, (visit, load.action)).len().checked_sub(1) {
                Some(last) => *self.array.stores(load.address, (usize::MAX, 0)).get(last)?,
                None => self.array.log.touches().find(|(_, own)| !own.is_store && own.address == load.address)?,
            };
            return self.access(visit, touch).filter(|_| touch.word == load.word);
        }
        let operands = |own: &History, (visit, term): Node| {
            own.words(visit, t.node(term).operands()).into_iter().sorted().collect_vec()
        };
        let (word, given) = (self.source.word(node), operands(&self.source, node));
        let mut visits = consumer.0.saturating_sub(NEARBY)..(consumer.0 + NEARBY).min(self.array.log.visits.len());
        visits.find_map(|visit| {
            let does_same = |own: Node| self.array.word(own) == word && operands(&self.array, own) == given;
            self.event(visit, |own| !given.is_empty() && t.op(own.value) == t.op(term) && does_same((visit, own.value)))
        })
    }

    fn described(&self, arrival: &Arrival, rule: Option<String>) -> Breach {
        let Arrival { consumer, ref route, words, expected, is_address } = *arrival;
        let unit = consumer.map(|own| self.unit(own));
        let shown = |word: u32, origin: Option<Event>| {
            let number = if is_address { format!("the address {word:#x}") } else { (word as i32).to_string() };
            origin.map_or(number.clone(), |own| format!("{number} from {}", self.named(own)))
        };
        let holder = expected.zip(consumer).and_then(|(node, consumer)| self.holder(node, consumer));
        let evidence = WrongValue {
            rule,
            iteration: consumer
                .and_then(|own| self.iteration(own))
                .or(expected.map(|(visit, _)| visit.saturating_sub(1))),
            cycle: consumer.and_then(|own| self.cycle(own)),
            tile: unit.and_then(|own| Some(own.slot?.tile)),
            unit: unit.map(|own| own.name.clone()),
            arrived: words.map(|[_, word]| shown(word, route.last().copied())),
            expected: words.map(|[word, _]| shown(word, holder)),
            route: route.iter().rev().chain(&consumer).filter_map(|&own| self.unit(own).slot).unique().collect(),
            ..WrongValue::default()
        };
        Breach { place: unit.map_or(&self.timed.automaton.finish.place, |own| &own.place).clone(), evidence }
    }
}
