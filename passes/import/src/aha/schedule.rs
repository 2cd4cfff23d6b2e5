//! Clockwork's description of a controller, as one of our sequences.

use cgra_tv_ir::affine::Int;
use cgra_tv_ir::circuit::Label;
use cgra_tv_ir::error::{Error, Result};
use cgra_tv_ir::netlist::{Fault, Linear, Sequence};
use serde::Deserialize;
use serde_json::Value;

use super::Draft;

/// Controllers count cycles modulo this, so they cannot wait longer.
const CYCLE_PERIOD: Int = 1 << 16;

/// What a controller's configuration registers hold. Lake and the host's driver drop what does not fit, in silence.
///
/// Addresses and their strides are as wide as the bank that they are for, so they wrap as the bank does.
#[derive(Clone, Copy)]
pub struct Registers {
    pub of: &'static str,
    pub levels: usize,
    /// A range is an extent less 2.
    pub range_bits: u32,
}

impl Registers {
    /// No revision of a memory tile or a Pond has more.
    pub const WIDEST: Self = Self { of: "Lake's controllers", levels: 6, range_bits: 16 };

    /// Why the loops of `sequence` do not fit, if they do not.
    pub fn excess(self, sequence: &Sequence) -> Option<String> {
        let (Self { of, levels, range_bits }, longest) = (self, sequence.extents.iter().max()?);
        if sequence.extents.len() > levels {
            return Some(format!("has more than the {levels} loops of {of}"));
        }
        (longest - 2 >= 1 << range_bits)
            .then(|| format!("has an extent of {longest}, which does not fit the {range_bits}-bit ranges of {of}"))
    }
}

/// The keys that the controller `name` may have besides its loops and its cycles.
fn further_keys(name: &str) -> Vec<&'static str> {
    const READ: &[&str] = &["read_data_starting_addr", "read_data_stride"];
    const WRITE: &[&str] = &["write_data_starting_addr", "write_data_stride"];
    match name.split('_').next() {
        Some("agg2sram") => [READ, WRITE, &["mode", "agg_read_padding", "delay"]].concat(),
        Some("tb2out") => [READ, &["tb_share"]].concat(),
        // `stencil_valid` ignores the addresses that Clockwork sometimes gives it.
        Some("sram2tb" | "stencil") => [READ, WRITE].concat(),
        Some("regfile2out" | "glb2out") => READ.to_vec(),
        _ => WRITE.to_vec(),
    }
}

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
    let known =
        [&["dimensionality", "extent", "cycle_starting_addr", "cycle_stride"], &further_keys(name)[..]].concat();
    let keys = settings.as_object().ok_or_else(|| malformed(&"it must be an object"))?.keys();
    if let Some(key) = { keys }.find(|key| !known.contains(&key.as_str())) {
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
    let mut sequence = Sequence { extents, cycle, value: linear(first.into(), strides)? };
    if levels == 0 {
        // Without loops it fires once.
        (sequence.extents, sequence.cycle.strides, sequence.value.strides) = (vec![1], vec![0], vec![0]);
    }
    if !sequence.is_well_formed() {
        return Err(malformed(&"it may have 16 loops, none of them empty, and at most 2^32 iterations"));
    } else if levels > 0 && sequence.extents.contains(&1) {
        let problem = "has an extent of 1, which becomes the range -1, so that loop does not end after one turn";
        return Err(Error::unmodelled(&at.place, format!("{name} of {} {problem}", at.text)));
    }
    Ok(sequence)
}

/// The least and the greatest number of cycles from one firing to the next.
pub fn gaps(sequence: &Sequence) -> Option<(Int, Int)> {
    let (mut inner, mut gaps) = (0, Vec::new());
    for (&extent, &stride) in
        sequence.extents.iter().zip(&sequence.cycle.strides).rev().filter(|(extent, _)| **extent > 1)
    {
        gaps.push(stride - inner);
        inner += stride * (extent - 1);
    }
    gaps.iter().copied().min().zip(gaps.iter().copied().max())
}

/// Why a counter of 16 bits cannot time `sequence`, if it cannot.
pub fn long_wait(sequence: &Sequence) -> Option<String> {
    (sequence.cycle.first >= CYCLE_PERIOD || gaps(sequence).is_some_and(|(_, longest)| longest > CYCLE_PERIOD))
        .then(|| "waits longer than a 16-bit cycle counter can count".into())
}

impl Draft {
    /// A controller that misses its next cycle does not fire again in time, so its sequence ends there.
    pub(crate) fn schedule(&mut self, name: &str, settings: &Value, address: Address, at: &Label) -> Result<Sequence> {
        let mut sequence = described(name, settings, address, at)?;
        if let Some([before, after]) = sequence.collision() {
            let [fired, due] = [&before, &after].map(|iteration| sequence.cycle.at(iteration));
            let rule =
                format!("{name} of {} stalls: it fires in cycle {fired}, and is next due in cycle {due}", at.text);
            if self.netlist.faults.iter().all(|fault| fault.rule != rule) {
                self.netlist.faults.push(Fault { rule, at: at.clone(), element: None });
            }
            let level = after.iter().position(|&index| index == 1).expect("a loop advances");
            sequence.extents[..=level].fill(1);
        }
        Ok(sequence)
    }

    /// The same for a controller of Lake. Its cycles count from the start of its tile.
    pub(crate) fn controller(
        &mut self,
        name: &str,
        settings: &Value,
        address: Address,
        at: &Label,
    ) -> Result<Sequence> {
        let sequence = self.schedule(name, settings, address, at)?;
        match Registers::WIDEST.excess(&sequence).or_else(|| long_wait(&sequence)) {
            Some(problem) => Err(Error::unmodelled(&at.place, format!("{name} of {} {problem}", at.text))),
            None => Ok(sequence),
        }
    }
}

impl Start {
    /// `own`, of the controller `name`, in the cycles of the whole design.
    pub fn applied(&self, own: &Sequence, name: &str, at: &Label) -> Result<Sequence> {
        let flushes = match self {
            Self::At(cycle) => return Ok(own.delayed(*cycle)),
            Self::Flushed(flushes) => flushes,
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
            let problem = "is flushed before it has finished, which is not modelled";
            return Err(Error::unmodelled(&at.place, format!("{name} of {} {problem}", at.text)));
        }
        Ok(nested)
    }
}
