//! A netlist cycle by cycle, as terms. Only what is asked for is built.

use std::cell::{Cell as Slot, RefCell};

use cgra_tv_core::error::{Error, Result};
use cgra_tv_core::term::{Term, Terms, recurse};
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::cells::either;
use super::netlist::{Bit, Cell, Netlist, Source};
use crate::file::Tie;
use crate::words::{self, part};

const MAX_PARTS: usize = 1 << 23;
/// The multiplexers of further ports stay apart, which is only slower.
const WRITE_PORTS: u32 = 8;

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

/// All that was built so far.
pub struct Unrolling<'a> {
    pub(super) t: &'a Terms,
    pub netlist: &'a Netlist,
    /// They are numbered as sources, after the netlist's own.
    targets: Vec<Target<'a>>,
    /// What stands for a bit in every cycle, and what a register's bit holds in cycle 0.
    driven: FxHashMap<Bit, Bit>,
    started: FxHashMap<Bit, Bit>,
    /// `None` while it is being built.
    parts: RefCell<FxHashMap<Key, Option<Term>>>,
    first_values: RefCell<FxHashMap<usize, Term>>,
    /// With its edge.
    clock: Slot<Option<(Bit, bool)>>,
    /// The inner signals that are driven, and so cut from their logic.
    pub cuts: Vec<String>,
}

/// An unrolling, with what gives it values. Those may in turn depend on its signals.
pub struct Run<'a> {
    pub state: &'a Unrolling<'a>,
    pub driver: &'a dyn Driver,
}

impl<'a> Unrolling<'a> {
    pub fn new(t: &'a Terms, netlist: &'a Netlist, drives: Vec<Target<'a>>, starts: Vec<Target<'a>>) -> Result<Self> {
        let (targets, driven, started, parts, first_values, clock, cuts) = Default::default();
        let mut run = Self { t, netlist, targets, driven, started, parts, first_values, clock, cuts };
        drives.into_iter().try_for_each(|target| run.add(target, false))?;
        starts.into_iter().try_for_each(|target| run.add(target, true))?;
        Ok(run)
    }

    fn add(&mut self, target: Target<'a>, is_start: bool) -> Result<()> {
        let (netlist, number) = (self.netlist, self.netlist.sources.len() + self.targets.len());
        let refuse = |why: &str| Err(Error::bad_input(&target.tie.value.place, format!("{} {why}", target.name)));
        for (&bit, offset) in netlist.signals[&target.name].bits[target.low as usize..].iter().zip(0..target.width) {
            let Bit::Of { source, .. } = bit else { return refuse("has a bit that is constant in the RTL") };
            match &netlist.sources[source] {
                Source::Cell(cell) if is_start && cell.is_register() => {}
                _ if is_start => return refuse("is no register, so it has no value to start from"),
                Source::Input(port, _)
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
            Bit::Of { source, .. } if matches!(self.netlist.sources[source], Source::Input(..)) => is_passed_on,
            Bit::Of { .. } => !self.driven.contains_key(bit) && (!self.started.contains_key(bit) || has_run()),
            Bit::Fixed(_) => true,
        };
        self.netlist.signals.get(name).is_some_and(|signal| signal.bits.iter().any(is_computed))
    }

    /// Whether `bits` can change because a register does, and so pulse within a cycle.
    fn follows_register(&self, bits: &[Bit]) -> bool {
        let (mut pending, mut seen) = (bits.to_vec(), FxHashSet::default());
        while let Some(bit) = pending.pop() {
            if let Bit::Of { source, .. } = bit
                && let Source::Cell(cell) = &self.netlist.sources[source]
                && !self.driven.contains_key(&bit)
                && seen.insert(source)
            {
                if cell.is_register() {
                    return true;
                }
                pending.extend(cell.input_bits());
            }
        }
        false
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

    pub(super) fn open(&self, name: &str, width: u32, cycle: u32) -> Term {
        self.driver.open(name.into(), width, cycle)
    }

    pub(super) fn word(&self, bits: &[Bit], cycle: u32) -> Result<Term> {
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
        let (key, source) = ((number, low, width, cycle), self.state.netlist.sources.get(number));
        let known = self.state.parts.borrow().get(&key).copied();
        match (known, source) {
            (Some(Some(known)), _) => return Ok(known),
            (Some(None), Some(Source::Cell(cell))) => {
                return Err(Error::unmodelled(
                    &self.state.netlist.place_of(cell),
                    "a result depends on a combinational loop",
                ));
            }
            (Some(None), None) => {
                let target = &self.state.targets[number - self.state.netlist.sources.len()];
                return Err(target.tie.value.error(format!("{} depends on itself", target.name)));
            }
            _ if self.state.parts.borrow().len() > MAX_PARTS => {
                return Err(self.state.netlist.top.error(format!("the limit is {MAX_PARTS} cells, over all cycles")));
            }
            _ => self.state.parts.borrow_mut().insert(key, None),
        };
        let target = || &self.state.targets[number - self.state.netlist.sources.len()];
        let whole = match source {
            Some(Source::Input(_, whole) | Source::Open(_, whole)) => *whole,
            Some(Source::Cell(cell)) if !cell.is_divisible() => cell.width,
            None => target().width,
            _ => width,
        };
        let term = recurse(|| match source {
            _ if whole != width => Ok(part(self.state.t, self.part(number, 0, whole, cycle)?, low, width)),
            None => self.driver.value(target().tie, cycle, width),
            Some(Source::Input(name, _) | Source::Open(name, _)) => Ok(self.open(name, width, cycle)),
            Some(Source::Unmodelled(why)) => Err(Error::unmodelled(&self.state.netlist.top.place, why)),
            Some(Source::Cell(cell)) if cell.is_register() => {
                self.unless_reset(cell, low, width, cycle, || self.held(number, cell, low, width, cycle))
            }
            Some(Source::Cell(cell)) if cell.is_divisible() => self.divided(cell, low, width, cycle),
            Some(Source::Cell(cell)) => self.whole(cell, cycle),
        });
        match &term {
            Ok(term) => self.state.parts.borrow_mut().insert(key, Some(*term)),
            Err(_) => self.state.parts.borrow_mut().remove(&key),
        };
        term
    }

    /// Whether the control input `port` is active, or `absent` if there is none.
    fn is_active(&self, cell: &Cell, port: &str, cycle: u32, absent: bool) -> Result<Term> {
        Ok(match cell.port(port) {
            [] => self.state.t.truth(absent),
            bits if cell.has(&format!("{port}_POLARITY")) => self.word(bits, cycle)?,
            bits => self.state.t.not(self.word(bits, cycle)?),
        })
    }

    /// An asynchronous reset shows at once, and also outlasts the clock's edge.
    fn unless_reset(
        &self,
        cell: &Cell,
        low: u32,
        width: u32,
        cycle: u32,
        otherwise: impl FnOnce() -> Result<Term>,
    ) -> Result<Term> {
        let [control, value] = if cell.kind.starts_with("$aldff") { ["ALOAD", "AD"] } else { ["ARST", "ARST_VALUE"] };
        if self.state.follows_register(cell.port(control)) {
            return Err(Error::unmodelled(
                &self.state.netlist.place_of(cell),
                "an asynchronous reset that comes from a register has no model; tie that signal",
            ));
        }
        let reset = || self.word(&cell.port(value)[low as usize..][..width as usize], cycle);
        either(self.state.t, self.is_active(cell, control, cycle, false)?, reset, otherwise)
    }

    fn held(&self, number: usize, cell: &Cell, low: u32, width: u32, cycle: u32) -> Result<Term> {
        let Some(earlier) = cycle.checked_sub(1) else {
            let own = (low..low + width).map(|offset| Bit::Of { source: number, offset });
            if own.clone().any(|bit| self.state.started.contains_key(&bit)) {
                self.require_one_clock(cell)?;
            }
            return self.joined(own.map(|bit| *self.state.started.get(&bit).unwrap_or(&bit)), &|source, low, width| {
                match source == number {
                    true => Ok(part(self.state.t, self.first_value(number, cell), low, width)),
                    false => self.part(source, low, width, 0),
                }
            });
        };
        self.require_one_clock(cell)?;
        self.unless_reset(cell, low, width, earlier, || {
            let loaded = || self.written(&cell.port("D")[low as usize..][..width as usize], earlier, WRITE_PORTS);
            either(self.state.t, self.is_active(cell, "EN", earlier, true)?, loaded, || {
                self.part(number, low, width, earlier)
            })
        })
    }

    /// The same as `word`. Yosys gives each bit of a memory a multiplexer for each write port, and this joins them again.
    fn written(&self, bits: &[Bit], cycle: u32, ports: u32) -> Result<Term> {
        let multiplexer = |bit: &Bit| match *bit {
            Bit::Of { source, .. } if let Source::Cell(cell) = &self.state.netlist.sources[source] => {
                (&*cell.kind == "$mux" && cell.width == 1 && !self.state.driven.contains_key(bit)).then_some(cell)
            }
            _ => None,
        };
        let Some(cells) =
            bits.iter().map(multiplexer).collect::<Option<Vec<_>>>().filter(|_| ports > 0 && bits.len() > 1)
        else {
            return self.word(bits, cycle);
        };
        let cells: Vec<_> =
            cells.into_iter().map(|cell| Ok((self.word(cell.port("S"), cycle)?, cell))).collect::<Result<_>>()?;
        let parts = cells.chunk_by(|one, next| one.0 == next.0).map(|run| {
            let side = |port: &str| run.iter().map(|(_, cell)| cell.port(port)[0]).collect_vec();
            either(
                self.state.t,
                run[0].0,
                || self.word(&side("B"), cycle),
                || self.written(&side("A"), cycle, ports - 1),
            )
        });
        Ok(words::join(self.state.t, &parts.collect::<Result<Vec<_>>>()?))
    }

    /// Whatever an `initial` block says.
    fn first_value(&self, number: usize, cell: &Cell) -> Term {
        *self.state.first_values.borrow_mut().entry(number).or_insert_with(|| {
            let first = Bit::Of { source: number, offset: 0 };
            let holders = self.state.netlist.signals.iter().filter_map(|(name, signal)| {
                let position = signal.bits.iter().position(|&bit| bit == first)?;
                let is_whole = signal.bits.len() as u32 == cell.width;
                Some((
                    !is_whole,
                    if is_whole {
                        name.clone()
                    } else {
                        format!("{name}[{}:{position}]", position as u32 + cell.width - 1)
                    },
                ))
            });
            let name =
                holders.min_by_key(|(is_part, name)| (*is_part, name.len())).map_or("a register".into(), |own| own.1);
            self.open(&name, cell.width, 0)
        })
    }

    fn require_one_clock(&self, cell: &Cell) -> Result<()> {
        let own = (cell.port("CLK")[0], cell.has("CLK_POLARITY"));
        let is_input =
            matches!(own.0, Bit::Of { source, .. } if matches!(self.state.netlist.sources[source], Source::Input(..)));
        if let Some(&Bit::Of { source, .. }) = self.state.driven.get(&own.0) {
            let target = &self.state.targets[source - self.state.netlist.sources.len()];
            Err(Error::bad_input(
                &target.tie.value.place,
                format!("{} is the clock, which is not driven: a cycle is one of its edges", target.name),
            ))
        } else if !is_input || self.state.clock.replace(Some(own)).is_some_and(|clock| clock != own) {
            Err(Error::unmodelled(
                &self.state.netlist.place_of(cell),
                "registers have a model only if one edge of one input clocks them all",
            ))
        } else {
            Ok(())
        }
    }
}

/// The first bit and the length of each stretch of one constant, or of consecutive bits of one source.
fn runs(bits: impl Iterator<Item = Bit>) -> Vec<(Bit, u32)> {
    let joined = |(first, length): (Bit, u32), (next, one): (Bit, u32)| {
        let expected = match first {
            Bit::Of { source, offset } => Bit::Of { source, offset: offset + length },
            fixed => fixed,
        };
        if next == expected { Ok((first, length + 1)) } else { Err(((first, length), (next, one))) }
    };
    bits.map(|bit| (bit, 1)).coalesce(joined).collect()
}
