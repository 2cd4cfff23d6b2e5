//! The tiles as an automaton, with a point for each cycle of the prologue and for each slot after it.
//!
//! In a cycle all operations read, and then all write. Once a return is valid, the rest of its iteration drains.

use cgra_tv_check::mapping::{Host, Timed, WORD_BITS};
use cgra_tv_ir::error::Result;
use cgra_tv_ir::program::automaton::{EXIT, Edge, Effect, Point, PointId};
use cgra_tv_ir::program::{Signal, defined, either};
use cgra_tv_ir::term::Terms;
use index_vec::{IndexVec, index_vec};
use indexmap::IndexMap;
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::firing::{Effects, Firing, Site, Token};
use super::operation::Kind;
use super::program::{Location, Program, Source};

const COUNTER_BITS: u32 = 16;
const RACE: &str = "two tiles have no order in a cycle, so a store may not meet another access there";

#[derive(Clone)]
struct State {
    /// The valid bit and the word.
    locations: IndexMap<Location, [Signal; 2]>,
    /// How many cycles are left to drain, or 0 before a return.
    left: Signal,
    results: Vec<Signal>,
}

impl State {
    fn new(program: &Program, host: &Host, word: impl Fn(u32) -> Signal) -> Self {
        let width = program.instructions.iter().map(|own| own.operation.width()).fold(WORD_BITS, u32::max);
        let written = program.instructions.iter().flat_map(|own| &own.destinations).unique();
        let locations = written.map(|&own| (own, [1, width].map(&word))).collect();
        Self {
            locations,
            left: word(COUNTER_BITS),
            results: host.results.iter().map(|own| word(own.width())).collect(),
        }
    }

    fn words(&self) -> Vec<Signal> {
        self.locations.values().flatten().chain([&self.left]).chain(&self.results).copied().collect()
    }

    fn read(&self, t: &Terms, location: Location, width: u32) -> Token {
        let token = |&[valid, word]: &[Signal; 2]| {
            Token::new(t, valid.value, Signal { value: t.slice(word.value, 0, width), ..word })
        };
        self.locations.get(&location).map_or_else(|| Token::invalid(t, width), token)
    }
}

pub fn automaton(program: &Program, host: &Host) -> Result<Timed> {
    let (t, firing, point_of) = (host.t, Firing::new(host), |cycle: usize| EXIT + 1 + cycle);
    let first = State::new(program, host, |width| defined(t, t.number(width, 0)));
    let entry = Point {
        edges: vec![Edge { guard: t.truth(true), target: point_of(0), next: first.words() }],
        ..Point::default()
    };
    let (mut points, mut units, mut faults): (IndexVec<PointId, Point>, _, _) =
        (index_vec![entry, host.exit()], index_vec![Vec::new(); 2], FxHashMap::default());
    let (old, prologue) = (State::new(program, host, |width| Signal::any(t, width)), program.end_of_prologue());
    for cycle in 0..prologue + program.interval {
        let (new, effects) = step(program, &firing, &old, cycle)?;
        let (ends, target) =
            (t.equals(old.left.value, 1), if cycle + 1 == prologue + program.interval { prologue } else { cycle + 1 });
        let edges = vec![
            Edge { guard: t.not(ends), target: point_of(target), next: new.words() },
            Edge { guard: ends, target: EXIT, next: old.results.clone() },
        ];
        points.push(Point { state: old.words(), actions: effects.actions, edges, ..Point::default() });
        units.push(effects.units);
        faults.extend(effects.faults.into_iter().map(|(action, fault)| ((point_of(cycle), action), fault)));
    }
    let mut automaton = host.automaton(points, &program.place);
    automaton.drop_dead_words(t);
    Ok(Timed { automaton, units, faults, lead: 1 })
}

fn step(program: &Program, firing: &Firing, old: &State, cycle: usize) -> Result<(State, Effects)> {
    let (t, mut new, mut effects) = (firing.host.t, old.clone(), Effects::default());
    for (_, [valid, _]) in new.locations.iter_mut().filter(|(own, _)| matches!(own, Location::Link(..))) {
        *valid = defined(t, t.truth(false));
    }
    // A run takes a load not to see a store of its own cycle.
    let running =
        program.running(cycle).sorted_by_key(|(_, own, _)| matches!(own.operation.kind, Kind::Store | Kind::Fill));
    for (_, own, iteration) in running {
        let operation = &own.operation;
        let operand = |(source, width): (&Source, u32)| match *source {
            Source::At(location) => Ok(old.read(t, location, width)),
            Source::Fixed(fixed) => firing.fixed(fixed, width, operation.is_typed, &own.place),
        };
        let operands: Vec<Token> =
            own.sources.iter().zip(operation.inputs.iter().map(|own| own.width())).map(operand).try_collect()?;
        let (slot, cadence) = (Some(own.slot(program.interval)), [own.time, program.interval]);
        let site = Site { operation, name: &own.name, place: &own.place, slot, cadence, is_first: iteration == 0 };
        let Token { valid, word, .. } = firing.fire(&site, &operands, &mut effects)?;
        let mut writes = Vec::new();
        for location in &own.destinations {
            let [_, held] = old.locations[location];
            new.locations[location] =
                [defined(t, valid), Signal { value: t.zext(word.value, t.width(held.value)), ..word }];
            writes.push(held.value);
        }
        writes.extend(old.results.iter().filter(|_| operation.kind == Kind::Return).map(|own| own.value));
        effects.units.last_mut().expect("it was just added").writes = writes;
    }
    for [first, second] in effects.accesses.clone().into_iter().array_combinations() {
        let meet = t.all([first.guard, second.guard, t.eq(first.address, second.address)]);
        if first.unit != second.unit && (first.is_store || second.is_store) {
            effects.fault(t, meet, Effect::Unmodelled, RACE, Some(first.unit));
        }
    }
    let (is_running, (returns, results)) = (t.equals(old.left.value, 0), effects.ending(firing.host));
    let (ends, drain) = (t.and(is_running, returns), t.number(COUNTER_BITS, program.end_of_prologue() as u64));
    let counted = t.sub(old.left.value, t.zext(t.not(is_running), COUNTER_BITS));
    new.left = defined(t, t.ite(ends, drain, counted));
    new.results = results.into_iter().zip(&old.results).map(|(result, &kept)| either(t, ends, result, kept)).collect();
    Ok((new, effects))
}
