//! Both sides, run on the same random inputs: the values of their registers and wires in some of the cycles.

use cgra_tv_check::correspondence::Systems;
use cgra_tv_ir::system::{Runner, State, TransitionSystem};
use cgra_tv_ir::term::{Bits, Op, Term, mask};
use indexmap::IndexMap;
use itertools::Itertools;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;
use rustc_hash::{FxHashMap, FxHashSet};

use super::bus::{self, Setting};

/// How often a tile that has its bus is configured anew, and how long it then runs.
const EPISODES: usize = 96;
const EPISODE_CYCLES: usize = 32;
/// A configured system runs for so many cycles, or evaluates so many terms.
const MAX_CYCLES: usize = 1 << 17;
const MAX_WORK: usize = 1 << 24;
const MAX_SAMPLES: usize = 2048;
/// How many changes of each of its registers are sampled, besides those that first move a bit.
const CHANGES: usize = 24;
/// For so many cycles, what was left from before may still show.
const WARM_UP: usize = 4;

/// The inputs that are no data.
const CONTROLS: [&str; 7] = ["reset", "run", "config_write", "config_address", "config_data", "x", "y"];

/// What was seen of one side.
pub struct Columns<'a> {
    pub system: &'a TransitionSystem,
    /// The words of state. One of more than 64 bits is there in the slices that are used.
    pub registers: Vec<Term>,
    /// The other words that follow from the state alone.
    pub derived: Vec<Term>,
    /// For those, for each signal and for the ports of memories: the value in each sample.
    pub values: IndexMap<Term, Vec<u64>>,
}

pub struct Samples<'a> {
    pub specification: Columns<'a>,
    pub implementation: Columns<'a>,
    /// The specification from another state at power-on. Where the two differ, a value means nothing.
    other_start: Columns<'a>,
    pub do_outputs_differ: bool,
    /// Whether the implementation reads an input that the specification lacks. Those are 0.
    pub has_further_inputs: bool,
}

/// The values of one term, with their samples. Each new value comes before any repetition, so a mismatch shows early.
pub struct Seen {
    pub width: u32,
    pub values: Vec<(usize, u64)>,
    pub distinct: usize,
}

impl Seen {
    fn new(width: u32, values: impl Iterator<Item = (usize, u64)>) -> Self {
        let mut met = FxHashSet::default();
        let (new, repeated): (Vec<_>, Vec<_>) = values.partition(|&(_, value)| met.insert(value));
        Self { width, distinct: new.len(), values: [new, repeated].concat() }
    }

    pub fn is(&self, value: impl Fn(usize) -> u64) -> bool {
        self.values.iter().all(|&(sample, own)| value(sample) == own)
    }

    /// The bits that were both 0 and 1.
    pub fn moved(&self) -> u64 {
        self.values.iter().fold(0, |moved, (_, value)| moved | value ^ self.values[0].1)
    }
}

impl<'a> Columns<'a> {
    fn new(system: &'a TransitionSystem) -> Self {
        let (t, states) = (&system.terms, system.states.iter().map(|state| state.variable));
        let is_narrow = |term: &Term| t.node(*term).is_narrow();
        let signals = system.signals.values().chain(system.outputs.values()).copied().filter(is_narrow).collect_vec();
        // An asynchronous reset shows in what a register gives.
        let mut of_state: FxHashSet<Term> = states.clone().chain(system.inputs.get("reset").copied()).collect();
        of_state.retain(|&state| t.node(state).index_width == 0);
        let (mut registers, mut derived, mut ports) = (states.filter(is_narrow).collect_vec(), Vec::new(), Vec::new());
        for term in t.cone(signals.iter().copied().chain(system.states.iter().filter_map(State::update))) {
            let node = t.node(term);
            let is_of_state = node.operands().iter().all(|&own| of_state.contains(&own) || t.is_constant(own));
            match (node.op, node.operands()) {
                (Op::Read, &[_, address]) => ports.push(address),
                (Op::Apply(_), _) | (_, []) => {}
                _ if !is_of_state || !of_state.insert(term) || !node.is_narrow() => {}
                (Op::Extract { .. }, &[whole]) if t.is_variable(whole) && !is_narrow(&whole) => registers.push(term),
                _ => derived.push(term),
            }
        }
        ports.extend(system.states.iter().filter_map(|state| enable_of(system, state)));
        let watched = [&registers, &derived, &signals, &ports].into_iter().flatten().filter(|term| is_narrow(term));
        let values = watched.map(|&term| (term, Vec::new())).collect();
        Self { system, registers, derived, values }
    }

    fn record(&mut self, runner: &Runner) {
        self.values.iter_mut().for_each(|(&term, values)| values.push(runner.get(term)));
    }

    pub fn seen(&self, term: Term) -> Seen {
        Seen::new(self.system.terms.width(term), self.values[&term].iter().copied().enumerate())
    }
}

/// The condition under which a register loads, if it plainly holds otherwise.
pub fn enable_of(system: &TransitionSystem, state: &State) -> Option<Term> {
    let next = system.terms.node(state.next?);
    (next.op == Op::Ite && next.operands()[2] == state.variable).then(|| next.operands()[0])
}

impl<'a> Samples<'a> {
    /// `None` if a side cannot be run.
    pub fn new(Systems { specification, implementation }: Systems<'a>) -> Option<Self> {
        let read = implementation.terms.variables(implementation.live_values());
        let is_further = |(name, input): (&String, &Term)| {
            !name.starts_with('$') && !specification.inputs.contains_key(name) && read.contains(input)
        };
        let samples = Self {
            specification: Columns::new(specification),
            implementation: Columns::new(implementation),
            other_start: Columns::new(specification),
            do_outputs_differ: false,
            has_further_inputs: implementation.inputs.iter().any(is_further),
        };
        let runners =
            [Runner::new(specification, 0)?, Runner::new(implementation, 0)?, Runner::new(specification, u64::MAX)?];
        let systems = [specification, implementation, specification];
        let mut run = Run { systems, runners, random: Pcg64::seed_from_u64(0), samples };
        for state in specification.states.iter().filter(|state| state.initial.is_none()) {
            let node = specification.terms.node(state.variable);
            if node.is_narrow() {
                run.runners[2].put(state.variable, Bits::new(node.width, run.random.random::<u64>() | 1));
            }
        }
        match bus::settings(specification) {
            settings if settings.is_empty() => run.as_configured(),
            settings => (0..EPISODES).for_each(|episode| run.episode(episode, &settings)),
        }
        Some(run.samples)
    }

    /// The values of a term of the specification, where they mean something.
    pub fn defined(&self, term: Term) -> Seen {
        let both = self.specification.values[&term].iter().zip(&self.other_start.values[&term]).enumerate();
        let values = both.filter(|(_, (one, other))| one == other).map(|(sample, (&value, _))| (sample, value));
        Seen::new(self.specification.system.terms.width(term), values)
    }
}

struct Run<'a> {
    /// The specification, the implementation, and the specification from another start.
    systems: [&'a TransitionSystem; 3],
    runners: [Runner; 3],
    random: Pcg64,
    samples: Samples<'a>,
}

impl Run<'_> {
    fn set(&mut self, name: &str, value: u64) {
        for (system, runner) in self.systems.iter().zip(&mut self.runners) {
            system.inputs.get(name).into_iter().for_each(|&input| runner.set(input, value));
        }
    }

    fn settle(&mut self) {
        self.runners.iter_mut().for_each(Runner::settle);
    }

    fn clock(&mut self) {
        self.runners.iter_mut().for_each(Runner::clock);
    }

    fn drive_bus(&mut self, values: [u64; 5]) {
        CONTROLS.into_iter().zip(values).for_each(|(port, value)| self.set(port, value));
    }

    fn bus_cycle(&mut self, values: [u64; 5]) {
        self.drive_bus(values);
        self.settle();
        self.clock();
    }

    /// Small words now and then, so that comparisons go both ways.
    fn drive_data(&mut self) {
        let bits = if self.random.random_ratio(1, 4) { 3 } else { u64::MAX };
        for name in self.systems[0].inputs.keys().filter(|name| !CONTROLS.contains(&name.as_str())) {
            let value = self.random.random::<u64>() & bits;
            self.set(name, value);
        }
    }

    fn record(&mut self, age: usize) {
        let Samples { specification, implementation, other_start, do_outputs_differ, .. } = &mut self.samples;
        [specification, implementation, other_start]
            .into_iter()
            .zip(&self.runners)
            .for_each(|(side, own)| side.record(own));
        let differs = |name: &String| {
            let value = |side: usize| Some(self.runners[side].get(*self.systems[side].outputs.get(name)?));
            value(0) == value(2) && value(0) != value(1)
        };
        // A single bit may well be the same from both starts by chance.
        let model = self.systems[0];
        let mut words = model.outputs.iter().filter(|(_, output)| model.terms.width(**output) > 1);
        *do_outputs_differ |= age >= WARM_UP && words.any(|(name, _)| differs(name));
    }

    fn as_configured(&mut self) {
        let model = self.systems[0];
        let registers = self.samples.specification.registers.clone();
        // Its last value, the bits that have moved, and how often it has changed.
        let mut histories: FxHashMap<Term, (u64, u64, usize)> = FxHashMap::default();
        let (size, mut count) = (model.terms.cone(model.live_values()).len().max(1), 0);
        for cycle in 0..(MAX_WORK / size).clamp(MAX_SAMPLES, MAX_CYCLES) {
            self.drive_data();
            self.settle();
            let mut is_news = cycle < 4 * WARM_UP;
            for &register in &registers {
                let value = self.runners[0].get(register);
                let (last, moved, changes) = histories.entry(register).or_insert((value, 0, 0));
                if value != *last && value == self.runners[2].get(register) {
                    is_news |= *changes < CHANGES || (value ^ *last) & !*moved != 0;
                    (*moved, *changes) = (*moved | value ^ *last, *changes + 1);
                }
                *last = value;
            }
            if is_news && cycle >= WARM_UP {
                self.record(cycle);
                count += 1;
            }
            let is_known = |(_, moved, changes): &(u64, u64, usize)| *changes > 8 * CHANGES && *moved != 0;
            if count == MAX_SAMPLES || cycle > 4 * WARM_UP && histories.values().all(is_known) {
                break;
            }
            self.clock();
        }
    }

    /// The protocol: a reset, some writes, an idle cycle, and a run.
    fn episode(&mut self, episode: usize, settings: &[Setting]) {
        for (system, runner) in self.systems.iter().zip(&mut self.runners) {
            for state in system.states.iter().filter(|state| system.terms.node(state.variable).index_width == 0) {
                let initial = state.initial.and_then(|initial| system.terms.as_constant(initial));
                initial.into_iter().for_each(|value| runner.put(state.variable, value));
            }
        }
        if self.systems[0].inputs.contains_key("reset") {
            self.bus_cycle([1, 0, 0, 0, 0]);
        }
        let levels = settings.iter().filter_map(|setting| level_of(&setting.fields[0].0.name)).max().unwrap_or(0) + 1;
        for setting in settings {
            let data = self.data(setting, episode, levels);
            if data != 0 {
                self.bus_cycle([0, 0, 1, setting.address, data]);
            }
        }
        self.bus_cycle([0; 5]);
        self.drive_bus([0, 1, 0, 0, 0]);
        for cycle in 0..EPISODE_CYCLES {
            self.drive_data();
            self.settle();
            if cycle < 2 || cycle % 2 == 1 {
                self.record(cycle);
            }
            self.clock();
        }
    }

    /// Random words seldom select anything or let a loop advance. So most episodes have small numbers, and one loop of
    /// each controller that counts.
    fn data(&mut self, Setting { fields, .. }: &Setting, episode: usize, levels: usize) -> u64 {
        let (random, name) = (&mut self.random, &fields[0].0.name);
        let (word, width) = (random.random::<u64>() & mask(32), self.systems[0].terms.width(fields[0].0.variable));
        match level_of(name) {
            _ if episode.is_multiple_of(4) => word,
            Some(level) if level == episode / 4 % levels => random.random_range(3..9),
            Some(_) => u64::from(random.random_ratio(1, 12)),
            None if name.contains("cycle") => random.random_range(1..3) + word % 8 * u64::from(name.contains("first")),
            // Addresses are to recur, so that what is written is read.
            None if name.contains("value") => word & if episode % 4 == 1 { mask(32) } else { 1 },
            None if width > 16 || fields.len() > 1 && random.random_ratio(1, 4) => word,
            None if fields.len() > 1 => 0,
            // A selector, perhaps with a flag above it.
            None => word & (!0xff | mask(random.random_range(2..6).min(width))) & mask(width),
        }
    }
}

/// That of the loop whose last iteration the register `name` holds.
fn level_of(name: &str) -> Option<usize> {
    name.rsplit_once(".last_")?.1.parse().ok()
}
