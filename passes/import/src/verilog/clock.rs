//! Registers, and the one clock whose edge is a cycle.

use cgra_tv_ir::error::{Error, Place, Result};
use cgra_tv_ir::term::Term;
use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::system::Builder;
use super::{Bit, Netlist, Source};

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Clock {
    pub bit: Bit,
    pub is_rising: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Control {
    pub bit: Bit,
    /// Whether it is active when it is 1.
    pub is_high: bool,
}

pub struct Register {
    pub clock: Clock,
    pub(super) data: Vec<Bit>,
    pub(super) enable: Option<Control>,
    /// An asynchronous reset, with its value.
    pub(super) reset: Option<(Control, Vec<Bit>)>,
    /// What an `initial` block gives each bit.
    pub(super) initial: Vec<Option<bool>>,
    pub place: Place,
}

impl Control {
    pub(super) fn is_active(self, wires: &Builder) -> Term {
        let bit = wires.word(&[self.bit]);
        if self.is_high { bit } else { wires.t.not(bit) }
    }

    /// `active` where it is active, and `otherwise` elsewhere.
    fn select(self, wires: &Builder, active: &[Bit], otherwise: Term) -> Term {
        let active = wires.word(active);
        wires.t.ite(self.is_active(wires), active, otherwise)
    }
}

impl Register {
    /// What it shows while it stores `stored`. An asynchronous reset shows at once.
    pub(super) fn shown(&self, wires: &Builder, stored: Term) -> Term {
        self.reset.as_ref().map_or(stored, |(reset, value)| reset.select(wires, value, stored))
    }

    /// What it stores after the clock's edge, where it stores `stored` before it.
    pub(super) fn next(&self, wires: &Builder, stored: Term) -> Term {
        let loaded =
            self.enable.map_or_else(|| wires.word(&self.data), |enable| enable.select(wires, &self.data, stored));
        self.shown(wires, wires.t.ite(wires.is_clocked(self.clock, stored), loaded, stored))
    }

    /// A reset that follows a register can pulse between two edges of the clock. Nothing is followed past a cut.
    pub fn require_steady_reset(&self, netlist: &Netlist, is_cut: impl Fn(&Bit) -> bool) -> Result<()> {
        match self.reset.as_ref().and_then(|(reset, _)| netlist.storage_before(&[reset.bit], is_cut)) {
            Some(_) => {
                Err(Error::unmodelled(&self.place, "an asynchronous reset that comes from a register has no model"))
            }
            None => Ok(()),
        }
    }
}

/// Whether a name says of itself that it is some clock.
fn suggests_clock(name: &str) -> bool {
    let name = name.to_lowercase();
    let qualifies = |word: &str| ["en", "ena", "enable", "sel", "select", "div"].iter().any(|end| word.ends_with(end));
    ["clk", "clock"].iter().any(|word| name.contains(word)) && !name.split('_').any(qualifies)
}

/// Whether a name says that it is *the* clock, such as `clk` or `clock_i`.
fn is_plain_clock(name: &str) -> bool {
    let name = name.to_lowercase();
    let words = name.split('_').filter(|word| !["i", "in", ""].contains(word)).collect_vec();
    matches!(words[..], ["clk" | "clock"])
}

impl Netlist {
    /// The clock that a user's file states, such as `clk`, `negedge clk` or `clocks[1]`.
    pub fn stated_clock(&self, statement: &str, place: &Place) -> Result<Clock> {
        let (is_rising, signal) = match statement.split_whitespace().collect_vec()[..] {
            [signal] | ["posedge", signal] => (true, signal),
            ["negedge", signal] => (false, signal),
            _ => (true, ""),
        };
        let indexed = || {
            let (name, index) = signal.strip_suffix(']')?.rsplit_once('[')?;
            let vector = self.signals.get(name).filter(|_| self.ports.iter().any(|port| port == name))?;
            vector.bits.get(usize::try_from(index.parse::<i128>().ok()?.checked_sub(vector.lowest?)?).ok()?).copied()
        };
        let whole =
            self.signals.get(signal).filter(|own| own.bits.len() == 1 && self.ports.iter().any(|port| port == signal));
        match whole.map(|own| own.bits[0]).or_else(indexed) {
            Some(bit) if matches!(self.source_of(bit), Some(Source::Input { .. })) => Ok(Clock { bit, is_rising }),
            _ => Err(Error::bad_input(
                place,
                format!("the clock must be one bit of an input of {}, perhaps after `negedge`", self.top.name),
            )),
        }
    }

    /// The rising edge of the one input that can be the clock, among those for which `is_data` does not hold.
    ///
    /// That an input clocks the registers is not enough, since the mistake may be just that. So no other input may
    /// clock any or be named like a clock. Nor may another be unused, unless this one is plainly called the clock.
    pub fn inferred_clock(&self, is_data: impl Fn(&Bit) -> bool) -> Result<Clock> {
        let (clocks, read) = (self.clocking_bits(), self.data_bits());
        let inputs = self.sources.iter().enumerate().filter_map(|(source, own)| match own {
            Source::Input { name, width: 1 } => Some((name, Bit::Of { source, offset: 0 })),
            _ => None,
        });
        let free = inputs.filter(|(_, bit)| !is_data(bit)).collect_vec();
        let is_plain = free.iter().any(|(name, bit)| clocks.contains(bit) && is_plain_clock(name));
        let is_candidate = |(name, bit): &&(&String, Bit)| {
            clocks.contains(bit) || suggests_clock(name) || !is_plain && !read.contains(bit)
        };
        let problem = match free.iter().filter(is_candidate).collect_vec()[..] {
            // Without a register, an input may be data whatever its name.
            _ if clocks.is_empty() => "nothing is clocked".into(),
            [&(_, bit)] => return Ok(Clock { bit, is_rising: true }),
            [] => "no input is left to be the clock".into(),
            ref several => format!("the clock may be {}", several.iter().map(|(name, _)| name).format(" or ")),
        };
        Err(Error::unmodelled(&self.top.place, format!("{problem}; the key `clock` states it")))
    }

    /// If no input clocks anything directly, also the inputs that do so through gates.
    pub fn clocking_bits(&self) -> FxHashSet<Bit> {
        let of_registers = self.sources.iter().filter_map(|source| match source {
            Source::Register(register) => Some(register.clock),
            _ => None,
        });
        let of_ports = self.memories.iter().flat_map(|memory| &memory.writes).map(|port| port.clock);
        let clocks = of_registers.chain(of_ports).collect_vec();
        let is_direct = clocks.iter().any(|clock| matches!(self.source_of(clock.bit), Some(Source::Input { .. })));
        let roots = clocks.iter().filter(|_| !is_direct).flat_map(|&clock| self.roots(clock));
        clocks.iter().map(|clock| clock.bit).chain(roots).collect()
    }

    /// Those that something reads, other than as its clock.
    fn data_bits(&self) -> FxHashSet<Bit> {
        let mut read: FxHashSet<Bit> = self.outputs.iter().flat_map(|name| self.signals[name].bits.clone()).collect();
        for source in &self.sources {
            match source {
                Source::Cell(cell) => read.extend(cell.input_bits()),
                Source::Latch(latch) => read.extend(&latch.data),
                Source::Instance(instance) => read.extend(instance.inputs.values().flatten()),
                Source::Register(Register { data, enable, reset, .. }) => {
                    read.extend(data);
                    read.extend(
                        enable.iter().chain(reset.iter().map(|(control, _)| control)).map(|control| control.bit),
                    );
                }
                _ => {}
            }
        }
        for port in self.memories.iter().flat_map(|memory| &memory.writes) {
            read.extend([&port.address, &port.data, &port.enable].into_iter().flatten());
        }
        read
    }

    fn describe(&self, Clock { bit, is_rising }: Clock) -> String {
        let signal = match (bit, self.source_of(bit)) {
            (_, Some(Source::Input { name, width: 1 })) => name.clone(),
            (Bit::Of { offset, .. }, Some(Source::Input { name, .. })) => format!("bit {offset} of {name}"),
            (Bit::Fixed(_), _) => "a constant".into(),
            _ => "a gated or derived clock".into(),
        };
        format!("the {} edge of {signal}", if is_rising { "rising" } else { "falling" })
    }

    /// Fails as *unknown* unless the register or write port at `place`, which has the clock `own`, has the right one.
    pub fn require_clock(&self, wanted: &Result<Clock>, own: Clock, place: &Place) -> Result<()> {
        let problem = match wanted {
            Ok(wanted) if *wanted == own => return Ok(()),
            Ok(wanted) => format!("a cycle is {}", self.describe(*wanted)),
            Err(error) => error.message.clone(),
        };
        Err(Error::unmodelled(
            place,
            format!("a result depends on a register on {}, but {problem}", self.describe(own)),
        ))
    }

    /// The *unknown* of a result that depends on the level of the clock, which changes within a cycle.
    pub fn clock_as_data(&self, name: &str) -> Error {
        Error::unmodelled(&self.top.place, format!("a result depends on the clock {name} as data, which has no model"))
    }
}
