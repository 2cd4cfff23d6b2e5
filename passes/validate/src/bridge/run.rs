//! A netlist cycle by cycle, as terms.
//!
//! Only the bits that are asked for are built. A lane's cone then holds only its own logic, any inner signal can be
//! driven, and what has no model matters only where a result depends on it.

use std::cell::RefCell;
use std::rc::Rc;
use std::time::Instant;

use cgra_tv_import::verilog::{Bit, Clock, Lazy, Netlist, Register, Source, Wires, Write, runs};
use cgra_tv_ir::error::{Error, Result};
use cgra_tv_ir::system::{Origin, Undefined};
use cgra_tv_ir::term::{Term, Terms, recurse};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::bridge::file::Tie;
use crate::bridge::operands::Operands;
use crate::bridge::words::{self, part};

const MAX_PARTS: usize = 1 << 23;
/// How many parts are built between two looks at the clock.
const PARTS_PER_LOOK: usize = 1 << 12;

pub trait Driver {
    fn value(&self, tie: &Tie, cycle: u32, width: u32) -> Result<Term>;
    /// A new value that may be anything.
    fn open(&self, name: String, width: u32, cycle: u32) -> Term;
}

/// Some bits of a signal, and their value.
pub struct Target<'a> {
    pub name: String,
    pub low: u32,
    pub width: u32,
    pub tie: &'a Tie,
}

/// A source's number, its lowest bit and width, and the cycle.
type Key = (usize, u32, u32, u32);

/// What the ports of one memory do in one cycle.
type Writes = Rc<[Write]>;

/// All that was built so far.
pub struct Unrolling<'a> {
    t: &'a Terms,
    pub netlist: &'a Netlist,
    /// They are numbered as sources, after the netlist's own.
    targets: Vec<Target<'a>>,
    /// What stands for a bit in every cycle, and what a register's bit holds in cycle 0.
    driven: FxHashMap<Bit, Bit>,
    started: FxHashMap<Bit, Bit>,
    /// `None` while it is being built.
    parts: RefCell<FxHashMap<Key, Option<Term>>>,
    first_values: RefCell<FxHashMap<usize, Term>>,
    /// By memory and cycle.
    writes: RefCell<FxHashMap<(usize, u32), Writes>>,
    /// Or why it is not known, which matters only if a register does.
    clock: Result<Clock>,
    deadline: Instant,
    pub undefined: RefCell<Undefined>,
    /// The inner signals that are driven, and so cut from their logic.
    pub cuts: Vec<String>,
}

/// An unrolling, with what gives it values. Those may in turn depend on its signals.
pub struct Run<'a> {
    pub state: &'a Unrolling<'a>,
    pub driver: &'a dyn Driver,
}

/// A run in one cycle.
struct Cycle<'a> {
    run: &'a Run<'a>,
    number: u32,
}

impl<'a> Unrolling<'a> {
    pub fn new(
        operands: &Operands<'a>,
        netlist: &'a Netlist,
        drives: Vec<Target<'a>>,
        starts: Vec<Target<'a>>,
    ) -> Result<Self> {
        let Operands { t, instruction, deadline, .. } = *operands;
        let stated =
            instruction.clock.as_ref().map(|clock| netlist.stated_clock(&clock.text, &clock.place)).transpose()?;
        let tied =
            drives.iter().flat_map(|own| &netlist.signals[&own.name].bits[own.low as usize..][..own.width as usize]);
        let data: FxHashSet<&Bit> = tied.collect();
        let clock = stated.map_or_else(|| netlist.inferred_clock(|bit| data.contains(bit)), Ok);
        let (targets, driven, started, parts, first_values, writes, undefined, cuts) = Default::default();
        let mut run = Self {
            t,
            netlist,
            targets,
            driven,
            started,
            parts,
            first_values,
            writes,
            clock,
            deadline,
            undefined,
            cuts,
        };
        drives.into_iter().try_for_each(|target| run.add(target, false))?;
        starts.into_iter().try_for_each(|target| run.add(target, true))?;
        stated.map_or(Ok(()), |clock| run.require_undriven(clock))?;
        Ok(run)
    }

    fn add(&mut self, target: Target<'a>, is_start: bool) -> Result<()> {
        let (netlist, number) = (self.netlist, self.netlist.sources.len() + self.targets.len());
        let refuse = |why: &str| Err(Error::bad_input(&target.tie.value.place, format!("{} {why}", target.name)));
        for (&bit, offset) in netlist.signals[&target.name].bits[target.low as usize..].iter().zip(0..target.width) {
            let Bit::Of { source, .. } = bit else { return refuse("has a bit that is constant in the RTL") };
            match &netlist.sources[source] {
                Source::Register(_) | Source::Word { .. } if is_start => {}
                _ if is_start => return refuse("is no register, so it has no value to start from"),
                Source::Input { name: port, .. }
                    if target.name.split(['.', '[']).next() == Some(port) || target.name == *port => {}
                _ if self.cuts.contains(&target.name) => {}
                _ => self.cuts.push(target.name.clone()),
            }
            let is_driven = self.driven.contains_key(&bit);
            if (if is_start { &mut self.started } else { &mut self.driven })
                .insert(bit, Bit::Of { source: number, offset })
                .is_some()
                || is_driven
            {
                return refuse("has a bit that is given a value twice");
            }
        }
        self.targets.push(target);
        Ok(())
    }

    /// Whether it is a signal that shows more than what the bridge put there, in the cycles that were built so far.
    pub fn computes(&self, name: &str) -> bool {
        let has_run = || self.parts.borrow().keys().any(|&(.., cycle)| cycle > 0);
        // Wires alone can make a unit, such as one that swaps bytes.
        let is_passed_on = self.netlist.outputs.iter().any(|output| output == name)
            && self.targets.iter().all(|target| target.name != name);
        let is_computed = |bit: &Bit| match *bit {
            Bit::Of { source, .. } if matches!(self.netlist.sources[source], Source::Input { .. }) => is_passed_on,
            Bit::Of { .. } => !self.driven.contains_key(bit) && (!self.started.contains_key(bit) || has_run()),
            Bit::Fixed(_) => true,
        };
        self.netlist.signals.get(name).is_some_and(|signal| signal.bits.iter().any(is_computed))
    }

    fn require_undriven(&self, clock: Clock) -> Result<()> {
        let Some(&Bit::Of { source, .. }) = self.driven.get(&clock.bit) else { return Ok(()) };
        let Target { name, tie, .. } = &self.targets[source - self.netlist.sources.len()];
        Err(Error::bad_input(
            &tie.value.place,
            format!("{name} is the clock, which is not driven: a cycle is one of its edges"),
        ))
    }

    /// For a register or a word of a memory.
    fn require_clock(&self, source: &Source) -> Result<()> {
        match source {
            Source::Register(register) => {
                if self.clock.is_err() {
                    self.require_undriven(register.clock)?;
                }
                self.netlist.require_clock(&self.clock, register.clock, &register.place)
            }
            Source::Word { memory, .. } => self.netlist.memories[*memory].require_clock(self.netlist, &self.clock),
            _ => Ok(()),
        }
    }

    fn require_room(&self) -> Result<()> {
        let count = self.parts.borrow().len();
        if count > MAX_PARTS {
            return Err(self.netlist.top.error(format!("the limit is {MAX_PARTS} cells, over all cycles")));
        } else if count % PARTS_PER_LOOK == PARTS_PER_LOOK - 1 && Instant::now() > self.deadline {
            return Err(Error::unmodelled(&self.netlist.top.place, "unrolling the design ran out of time"));
        }
        Ok(())
    }
}

impl<'a> Run<'a> {
    /// A mistake is reported even if no result depends on it.
    pub fn require_values(&self) -> Result<()> {
        let first = self.state.netlist.sources.len();
        (first..first + self.state.targets.len()).try_for_each(|number| self.part(number, 0, 1, 0).map(drop))
    }

    pub fn signal(&self, name: &str, cycle: u32) -> Result<Option<Term>> {
        self.state.netlist.signals.get(name).map(|signal| self.word(&signal.bits, cycle)).transpose()
    }

    /// The named signals that were built whole, each with its cycle.
    pub fn built(&self) -> Vec<(&'a str, u32, Term)> {
        let parts = self.state.parts.borrow().keys().copied().collect::<FxHashSet<Key>>();
        let last = parts.iter().map(|key| key.3).max().unwrap_or(0);
        let mut built = Vec::new();
        for (name, signal) in self.state.netlist.signals.iter().filter(|(_, signal)| {
            signal.bits.len() <= 64 && signal.bits.iter().any(|bit| matches!(bit, Bit::Of { .. }))
        }) {
            let runs = runs(signal.bits.iter().map(|bit| *self.state.driven.get(bit).unwrap_or(bit)));
            let is_built = |cycle: u32| {
                runs.iter().all(|&(bit, width)| match bit {
                    Bit::Of { source, offset } => parts.contains(&(source, offset, width, cycle)),
                    Bit::Fixed(_) => true,
                })
            };
            let words =
                (0..=last).filter(|&cycle| is_built(cycle)).map(|cycle| (cycle, self.word(&signal.bits, cycle)));
            built.extend(words.filter_map(|(cycle, word)| Some((name.as_str(), cycle, word.ok()?))));
        }
        built
    }

    fn word(&self, bits: &[Bit], cycle: u32) -> Result<Term> {
        self.joined(bits.iter().map(|bit| *self.state.driven.get(bit).unwrap_or(bit)), &|source, low, width| {
            self.part(source, low, width, cycle)
        })
    }

    fn joined(&self, bits: impl Iterator<Item = Bit>, part: &dyn Fn(usize, u32, u32) -> Result<Term>) -> Result<Term> {
        let t = self.state.t;
        let parts = runs(bits).into_iter().map(|(first, width)| match first {
            Bit::Fixed(true) => Ok(t.ones(width)),
            Bit::Fixed(false) => Ok(t.number(width, 0)),
            Bit::Of { source, offset } => part(source, offset, width),
        });
        Ok(words::join(t, &parts.collect::<Result<Vec<_>>>()?))
    }

    fn part(&self, number: usize, low: u32, width: u32, cycle: u32) -> Result<Term> {
        let key = (number, low, width, cycle);
        let known = self.state.parts.borrow().get(&key).copied();
        match known {
            Some(Some(term)) => return Ok(term),
            Some(None) => return Err(self.circularity(number)),
            None => self.state.require_room()?,
        }
        self.state.parts.borrow_mut().insert(key, None);
        let term = recurse(|| self.build(key));
        match &term {
            Ok(term) => self.state.parts.borrow_mut().insert(key, Some(*term)),
            Err(_) => self.state.parts.borrow_mut().remove(&key),
        };
        term
    }

    fn target(&self, number: usize) -> &Target<'a> {
        &self.state.targets[number - self.state.netlist.sources.len()]
    }

    fn circularity(&self, number: usize) -> Error {
        let place = match self.state.netlist.sources.get(number) {
            None => {
                return self.target(number).tie.value.error(format!("{} depends on itself", self.target(number).name));
            }
            Some(Source::Cell(cell)) => &cell.place,
            Some(_) => &self.state.netlist.top.place,
        };
        Error::unmodelled(place, "a result depends on a combinational loop")
    }

    fn build(&self, (number, low, width, cycle): Key) -> Result<Term> {
        let (state, source) = (self.state, self.state.netlist.sources.get(number));
        let whole = match source {
            None => self.target(number).width,
            Some(Source::Register(_)) => width,
            Some(Source::Cell(cell)) if cell.is_divisible() => width,
            Some(_) => state.netlist.width_of(number),
        };
        if whole != width {
            return Ok(part(state.t, self.part(number, 0, whole, cycle)?, low, width));
        }
        let Some(source) = source else { return self.driver.value(self.target(number).tie, cycle, width) };
        match source {
            Source::Input { name, .. } => match state.clock {
                Ok(Clock { bit: Bit::Of { source, .. }, .. }) if source == number => {
                    Err(state.netlist.clock_as_data(name))
                }
                _ => Ok(self.driver.open(name.clone(), width, cycle)),
            },
            Source::Undefined { name, origin, .. } => {
                Ok(state.undefined.borrow_mut().add_x(self.driver.open(name.clone(), width, cycle), origin.clone()))
            }
            Source::Cell(cell) => cell.value(&Cycle { run: self, number: cycle }, low, width),
            Source::Register(register) => self.register(register, (number, low, width, cycle)),
            Source::Word { .. } if cycle == 0 => self.first_value(number, low, width),
            Source::Word { memory, index } => {
                state.require_clock(source)?;
                self.written(number, *memory, *index, cycle - 1)
            }
            Source::Instance(instance) => Err(instance.as_black_box().unmodelled()),
            Source::Unmodelled { origin, .. } => Err(origin.unmodelled()),
        }
    }

    fn register(&self, register: &Register, (number, low, width, cycle): Key) -> Result<Term> {
        let state = self.state;
        let advised = |error: Error| Error { message: error.message + "; tie that signal", ..error };
        register.require_steady_reset(state.netlist, |bit| state.driven.contains_key(bit)).map_err(advised)?;
        let stored = || {
            let Some(earlier) = cycle.checked_sub(1) else { return self.first_value(number, low, width) };
            state.require_clock(&state.netlist.sources[number])?;
            register.next(&Cycle { run: self, number: earlier }, low, width, &|| self.part(number, low, width, earlier))
        };
        register.shown(&Cycle { run: self, number: cycle }, low, width, &stored)
    }

    /// A word of a memory after the writes of `cycle`.
    fn written(&self, number: usize, memory: usize, index: u64, cycle: u32) -> Result<Term> {
        let (t, known) = (self.state.t, self.state.writes.borrow().get(&(memory, cycle)).cloned());
        let own = &self.state.netlist.memories[memory];
        let writes = known.map_or_else(|| own.writes(&Cycle { run: self, number: cycle }).map(Rc::from), Ok)?;
        self.state.writes.borrow_mut().insert((memory, cycle), writes.clone());
        writes.iter().try_fold(self.part(number, 0, own.width, cycle)?, |word, write| {
            Ok(t.ite(t.and(write.happens, t.equals(write.index, index)), write.over(t, || Ok(word))?, word))
        })
    }

    /// What `start` gives these bits, or else anything. Cycle 0 need not be power-on, so `initial` blocks do not count.
    fn first_value(&self, number: usize, low: u32, width: u32) -> Result<Term> {
        let (state, own) = (self.state, (low..low + width).map(|offset| Bit::Of { source: number, offset }));
        if own.clone().any(|bit| state.started.contains_key(&bit)) {
            state.require_clock(&state.netlist.sources[number])?;
        }
        let open = || {
            let name = state.netlist.name_of(number).unwrap_or("a register".into());
            self.driver.open(name, state.netlist.width_of(number), 0)
        };
        self.joined(own.map(|bit| *state.started.get(&bit).unwrap_or(&bit)), &|source, low, width| {
            if source != number {
                return self.part(source, low, width, 0);
            }
            Ok(part(state.t, *state.first_values.borrow_mut().entry(number).or_insert_with(open), low, width))
        })
    }
}

impl Cycle<'_> {
    /// Among the words from `first` on, the one that the low `bits` of `index` choose.
    fn chosen(&self, memory: usize, index: Term, first: u64, bits: u32) -> Result<Term> {
        let own = &self.netlist().memories[memory];
        let Some(top) = bits.checked_sub(1) else {
            let source = own.first_word.expect("a memory with a model has its words") + first as usize;
            return self.word(&(0..own.width).map(|offset| Bit::Of { source, offset }).collect::<Vec<_>>());
        };
        let (middle, lower) = (first + (1 << top), || self.chosen(memory, index, first, top));
        if middle >= own.size {
            return lower();
        }
        self.either(&|| Ok(self.slice(index, top, 1)), &|| self.chosen(memory, index, middle, top), &lower)
    }
}

impl Wires for Cycle<'_> {
    fn terms(&self) -> &Terms {
        self.run.state.t
    }

    fn netlist(&self) -> &Netlist {
        self.run.state.netlist
    }

    fn word(&self, bits: &[Bit]) -> Result<Term> {
        self.run.word(bits, self.number)
    }

    fn undefined(&self, width: u32, origin: Origin) -> Term {
        self.run.state.undefined.borrow_mut().add_x(self.run.driver.open("x".into(), width, self.number), origin)
    }

    fn may_be_x(&self, word: Term) -> bool {
        self.run.state.undefined.borrow().occurs_in(self.terms(), word)
    }

    fn stored(&self, memory: usize, index: Term) -> Result<Term> {
        self.chosen(memory, index, 0, self.terms().width(index))
    }

    /// An arm that a constant condition rules out is never built.
    fn either(&self, condition: Lazy, then: Lazy, otherwise: Lazy) -> Result<Term> {
        let (t, condition) = (self.terms(), condition()?);
        match t.as_number(condition) {
            Some(1) => then(),
            Some(_) => otherwise(),
            None => Ok(t.ite(condition, then()?, otherwise()?)),
        }
    }

    fn slice(&self, word: Term, low: u32, width: u32) -> Term {
        part(self.terms(), word, low, width)
    }

    fn extend(&self, is_signed: bool, word: Term, width: u32) -> Term {
        words::extend(self.terms(), is_signed, word, width)
    }

    fn join(&self, lowest_first: &[Term]) -> Term {
        words::join(self.terms(), lowest_first)
    }
}
