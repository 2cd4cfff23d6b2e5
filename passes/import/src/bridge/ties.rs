//! A netlist with the signals that a bridge ties, drives and starts.

use cgra_tv_ir::error::{Error, Result};
use indexmap::IndexSet;
use rustc_hash::FxHashSet;

use super::expression::Declared;
use super::file::Tie;
use super::operands::{Operands, some_of};
use crate::verilog::{Bit, Clock, Netlist, Source, Ties};

/// Some bits of a signal, and their value.
pub struct Target<'a> {
    pub name: String,
    bits: &'a [Bit],
    pub tie: &'a Tie,
}

pub struct TiedNetlist<'a> {
    pub netlist: &'a Netlist,
    /// One for each of `ties`, in their order.
    pub targets: Vec<Target<'a>>,
    pub ties: Ties,
    /// Or why it is not known, which matters only if a register does.
    pub clock: Result<Clock>,
    /// The inner signals that are driven, and so cut from their logic.
    pub cuts: IndexSet<String>,
}

impl<'a> Target<'a> {
    fn new(operands: &Operands, netlist: &'a Netlist, tie: &'a Tie) -> Result<Self> {
        let declared =
            |name: &str| Some(Declared { width: netlist.width(name)?, lowest: netlist.signals[name].lowest });
        let missing = |name: &str| {
            format!("{} has no signal {name}; its ports are {}", netlist.top.name, some_of(netlist.ports.iter()))
        };
        let (name, low, width) = operands.scope().target(&tie.target, &declared, &missing)?;
        Ok(Self { bits: &netlist.signals[&name].bits[low as usize..][..width as usize], name, tie })
    }

    fn error(&self, problem: &str) -> Error {
        Error::bad_input(&self.tie.value.place, format!("{} {problem}", self.name))
    }

    fn is_part_of(&self, port: &str) -> bool {
        self.name == port || self.name.split(['.', '[']).next() == Some(port)
    }
}

impl<'a> TiedNetlist<'a> {
    pub fn new(operands: &Operands<'a>, netlist: &'a Netlist) -> Result<Self> {
        let (instruction, target) = (operands.instruction, |tie| Target::new(operands, netlist, tie));
        let drives = instruction.drive.values().map(target).collect::<Result<Vec<_>>>()?;
        let starts = instruction.start.values().map(target).collect::<Result<Vec<_>>>()?;
        let stated = instruction.clock.as_ref().map(|own| netlist.stated_clock(&own.text, &own.place)).transpose()?;
        let data: FxHashSet<&Bit> = drives.iter().flat_map(|target| target.bits).collect();
        let clock = stated.map_or_else(|| netlist.inferred_clock(|bit| data.contains(bit)), Ok);

        let mut tied = Self { netlist, targets: Vec::new(), ties: Ties::default(), clock, cuts: IndexSet::new() };
        drives.into_iter().try_for_each(|target| tied.add(target, false))?;
        starts.into_iter().try_for_each(|target| tied.add(target, true))?;
        stated.map_or(Ok(()), |clock| tied.require_undriven(clock))?;
        Ok(tied)
    }

    fn add(&mut self, target: Target<'a>, is_start: bool) -> Result<()> {
        let number = self.netlist.sources.len() + self.targets.len();
        for (&bit, offset) in target.bits.iter().zip(0..) {
            match self.netlist.source_of(bit) {
                None => return Err(target.error("has a bit that is constant in the RTL")),
                Some(Source::Register(_) | Source::Word { .. }) if is_start => {}
                _ if is_start => return Err(target.error("is no register, so it has no value to start from")),
                Some(Source::Input { name, .. }) if target.is_part_of(name) => {}
                _ => _ = self.cuts.insert(target.name.clone()),
            }
            let Ties { driven, started, .. } = &mut self.ties;
            if driven.contains_key(&bit) || started.contains_key(&bit) {
                return Err(target.error("has a bit that is given a value twice"));
            }
            if is_start { started } else { driven }.insert(bit, Bit::Of { source: number, offset });
        }
        self.ties.widths.push(target.bits.len() as u32);
        self.targets.push(target);
        Ok(())
    }

    pub fn require_undriven(&self, clock: Clock) -> Result<()> {
        let Some(&Bit::Of { source, .. }) = self.ties.driven.get(&clock.bit) else { return Ok(()) };
        let target = &self.targets[source - self.netlist.sources.len()];
        Err(target.error("is the clock, which is not driven: a cycle is one of its edges"))
    }

    /// Whether it is a signal that shows more than what the bridge put there. `has_run` says if a cycle has passed.
    pub fn computes(&self, name: &str, has_run: bool) -> bool {
        let Self { netlist, targets, ties: Ties { driven, started, .. }, .. } = self;
        // Wires alone can make a unit, such as one that swaps bytes.
        let is_passed_on =
            netlist.outputs.iter().any(|output| output == name) && targets.iter().all(|target| target.name != name);
        let is_computed = |bit: &Bit| match netlist.source_of(*bit) {
            Some(Source::Input { .. }) => is_passed_on,
            Some(_) => !driven.contains_key(bit) && (has_run || !started.contains_key(bit)),
            None => true,
        };
        netlist.signals.get(name).is_some_and(|signal| signal.bits.iter().any(is_computed))
    }
}
