//! Clockwork's description of a controller, as one of our sequences.

use serde::Deserialize;
use serde_json::Value;

use super::{Design, Fault};
use cgra_tv_core::affine::Int;
use cgra_tv_core::circuit::Label;
use cgra_tv_core::error::{Error, Result};
use cgra_tv_core::fabric::{Linear, Sequence};

/// Lake counts cycles modulo this, so a controller cannot wait longer.
const CYCLE_PERIOD: Int = 1 << 16;
const LAKE_LEVELS: usize = 6;
/// The further settings of a controller, which its memory reads.
const OF_MEMORY: [&str; 4] = ["mode", "agg_read_padding", "delay", "tb_share"];

/// Loops are listed from the innermost.
#[derive(Deserialize)]
struct Described {
    dimensionality: usize,
    extent: Vec<u32>,
    cycle_starting_addr: [u32; 1],
    cycle_stride: Vec<i32>,
    read_data_starting_addr: Option<[i32; 1]>,
    read_data_stride: Option<Vec<i32>>,
    write_data_starting_addr: Option<[i32; 1]>,
    write_data_stride: Option<Vec<i32>>,
    #[serde(flatten)]
    others: serde_json::Map<String, Value>,
}

#[derive(Clone, Copy)]
pub enum Address {
    None,
    Read,
    Write,
}

/// When the controllers of a tile begin to count.
#[derive(Clone)]
pub enum Start {
    At(Int),
    /// In the cycle after each of these, anew.
    Flushed(Sequence),
}

fn described(name: &str, settings: &Value, address: Address, at: &Label) -> Result<Sequence> {
    let malformed =
        |problem: &dyn std::fmt::Display| Error::bad_input(&at.place, format!("{name} of {}: {problem}", at.text));
    let given = Described::deserialize(settings).map_err(|error| malformed(&error))?;
    if let Some(key) = given.others.keys().find(|key| !OF_MEMORY.contains(&key.as_str())) {
        return Err(Error::unmodelled(&at.place, format!("{key} in {name} of {} is not modelled", at.text)));
    }
    let levels = given.dimensionality;
    let outermost_first = |numbers: Vec<Int>| match numbers.get(..levels) {
        Some(used) => Ok(used.iter().rev().copied().collect::<Vec<_>>()),
        None => Err(malformed(&format!("a list has fewer than the {levels} entries of its dimensionality"))),
    };
    let linear = |first: Int, strides: Vec<i32>| {
        Ok(Linear { first, strides: outermost_first(strides.into_iter().map(Int::from).collect())? })
    };
    let extents = outermost_first(given.extent.into_iter().map(Int::from).collect())?;
    let addresses = match address {
        Address::None => Some(([0], vec![0; levels])),
        Address::Read => given.read_data_starting_addr.zip(given.read_data_stride),
        Address::Write => given.write_data_starting_addr.zip(given.write_data_stride),
    };
    let ([first], strides) = addresses.ok_or_else(|| malformed(&"its addresses are missing"))?;
    let cycle = linear(given.cycle_starting_addr[0].into(), given.cycle_stride)?;
    let sequence = Sequence { extents, cycle, value: linear(first.into(), strides)? };
    match levels > 0 && sequence.is_well_formed() {
        true => Ok(sequence),
        false => Err(malformed(&"it needs from 1 to 16 loops, none of them empty, and at most 2^32 iterations")),
    }
}

/// The least and the greatest number of cycles from one firing to the next.
fn gaps(sequence: &Sequence) -> Option<(Int, Int)> {
    let (mut inner, mut gaps) = (0, Vec::new());
    for (&extent, &stride) in
        sequence.extents.iter().zip(&sequence.cycle.strides).rev().filter(|(extent, _)| **extent > 1)
    {
        gaps.push(stride - inner);
        inner += stride * (extent - 1);
    }
    gaps.iter().copied().min().zip(gaps.iter().copied().max())
}

impl Design {
    /// A controller that misses its next cycle does not fire again in time, so its sequence ends there.
    pub(crate) fn schedule(&mut self, name: &str, settings: &Value, address: Address, at: &Label) -> Result<Sequence> {
        let mut sequence = described(name, settings, address, at)?;
        if let Some([before, after]) = sequence.collision() {
            let [fired, due] = [&before, &after].map(|iteration| sequence.cycle.at(iteration));
            let rule =
                format!("{name} of {} stalls: it fires in cycle {fired}, and is next due in cycle {due}", at.text);
            if self.faults.iter().all(|fault| fault.rule != rule) {
                self.faults.push(Fault { rule, at: at.clone(), element: None });
            }
            let level = after.iter().position(|&index| index == 1).expect("a loop advances");
            sequence.extents[..=level].fill(1);
        }
        Ok(sequence)
    }

    /// The same for a controller of Lake, in the cycles of the whole design.
    pub(crate) fn controller(
        &mut self,
        name: &str,
        settings: &Value,
        address: Address,
        start: &Start,
        at: &Label,
    ) -> Result<Sequence> {
        let own = self.schedule(name, settings, address, at)?;
        let refuse = |problem: &str| Err(Error::unmodelled(&at.place, format!("{name} of {} {problem}", at.text)));
        if own.extents.len() > LAKE_LEVELS {
            return refuse("has more than the six loops of Lake's controllers");
        } else if own.cycle.first >= CYCLE_PERIOD || gaps(&own).is_some_and(|(_, longest)| longest > CYCLE_PERIOD) {
            return refuse("waits longer than Lake's 16-bit cycle counter can count");
        }
        let flushes = match start {
            Start::At(cycle) => return Ok(own.delayed(*cycle)),
            Start::Flushed(flushes) => flushes,
        };
        let around = |outer: &[Int], inner: &[Int]| [outer, inner].concat();
        let nested = Sequence {
            extents: around(&flushes.extents, &own.extents),
            cycle: Linear {
                first: flushes.cycle.first + 1 + own.cycle.first,
                strides: around(&flushes.cycle.strides, &own.cycle.strides),
            },
            value: Linear {
                first: own.value.first,
                strides: around(&vec![0; flushes.extents.len()], &own.value.strides),
            },
        };
        if gaps(flushes).is_some_and(|(shortest, _)| own.cycles().high >= shortest) || !nested.is_well_formed() {
            return refuse("is flushed before it has finished, which is not modelled");
        }
        Ok(nested)
    }
}

/// The cycle and the value of each iteration, in order.
pub fn firings(sequence: &Sequence) -> impl Iterator<Item = (Int, Int)> + '_ {
    let mut iteration = Some(vec![0; sequence.extents.len()]);
    std::iter::from_fn(move || {
        let present = iteration.as_mut()?;
        let firing = (sequence.cycle.at(present), sequence.value.at(present));
        if !cgra_tv_core::affine::advance(&sequence.extents, present) {
            iteration = None;
        }
        Some(firing)
    })
}
