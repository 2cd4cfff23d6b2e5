//! Clockwork's description of a controller, as one of our sequences.

use cgra_tv_ir::affine::Int;
use cgra_tv_ir::circuit::Label;
use cgra_tv_ir::error::{Error, Result};
use cgra_tv_ir::netlist::{Fault, Linear, Sequence};
use serde::Deserialize;
use serde_json::Value;

use super::Draft;

/// Controllers count cycles modulo this, so they cannot wait longer.
pub const CYCLE_PERIOD: Int = 1 << 16;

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

/// These name the buffers of Clockwork's own model.
const BUFFER_NAMES: &[&str] = &["read", "write", "mux_write"];

/// The keys that the controller `name` may have besides its loops and its cycles.
fn further_keys(name: &str) -> Vec<&'static str> {
    const READ: &[&str] = &["read_data_starting_addr", "read_data_stride"];
    const WRITE: &[&str] = &["write_data_starting_addr", "write_data_stride"];
    match name.split('_').next() {
        Some("agg2sram") => [READ, WRITE, &["mode", "agg_read_padding", "delay"]].concat(),
        Some("tb2out") => [READ, &["tb_share"]].concat(),
        // `stencil_valid` ignores the addresses that Clockwork sometimes gives it.
        Some("stencil") => [READ, WRITE].concat(),
        // Since each port has its own, nothing reads the address that chose a transpose buffer.
        Some("sram2tb") => [READ, WRITE, &["mux_write_data_starting_addr", "mux_write_data_stride"]].concat(),
        Some("regfile2out" | "glb2out") => READ.to_vec(),
        _ => WRITE.to_vec(),
    }
}

/// Loops are listed from the innermost.
#[derive(Deserialize)]
struct Described {
    dimensionality: usize,
    extent: Vec<u32>,
    cycle_starting_addr: [i32; 1],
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
#[derive(Clone, PartialEq)]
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
        [&["dimensionality", "extent", "cycle_starting_addr", "cycle_stride"], BUFFER_NAMES, &further_keys(name)[..]]
            .concat();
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
    }
    Ok(sequence)
}

/// Whether a loop has the extent 1. A register holds the extent less 2, so such a loop does not end after one turn.
pub fn has_endless_loop(settings: &Value) -> bool {
    let levels = settings["dimensionality"].as_u64().unwrap_or(0) as usize;
    settings["extent"].as_array().is_some_and(|extents| extents.iter().take(levels).any(|extent| extent == 1))
}

pub const ENDLESS: &str = "has an extent of 1, which becomes the range -1, so that loop does not end after one turn";

/// As a controller whose registers hold the first cycle, and each wait, modulo its cycle counter's period.
fn as_counted(sequence: &Sequence) -> Sequence {
    let (mut counted, mut described_span, mut span) = (sequence.clone(), 0, 0);
    counted.cycle.first = sequence.cycle.first.rem_euclid(CYCLE_PERIOD);
    let loops = counted.cycle.strides.iter_mut().zip(&sequence.extents).rev();
    for (stride, extent) in loops.filter(|(_, extent)| **extent > 1) {
        let wait = (*stride - described_span - 1).rem_euclid(CYCLE_PERIOD) + 1;
        described_span += *stride * (extent - 1);
        *stride = span + wait;
        span += *stride * (extent - 1);
    }
    counted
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
    (as_counted(sequence) != *sequence).then(|| "waits longer than a 16-bit cycle counter can count".into())
}

impl Draft {
    /// A controller that misses its next cycle does not fire again in time, so its sequence ends there.
    pub(crate) fn until_stall(&mut self, name: &str, mut sequence: Sequence, at: &Label) -> Sequence {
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
        sequence
    }

    /// That of an IO tile.
    pub(crate) fn schedule(&mut self, name: &str, settings: &Value, address: Address, at: &Label) -> Result<Sequence> {
        let sequence = described(name, settings, address, at)?;
        if has_endless_loop(settings) {
            return Err(Error::unmodelled(&at.place, format!("{name} of {} {ENDLESS}", at.text)));
        }
        Ok(self.until_stall(name, sequence, at))
    }

    /// That of a controller of Lake. Its cycles count from the start of its tile.
    pub(crate) fn controller(
        &mut self,
        name: &str,
        settings: &Value,
        address: Address,
        at: &Label,
    ) -> Result<Sequence> {
        let unmodelled = |problem: &str| Error::unmodelled(&at.place, format!("{name} of {} {problem}", at.text));
        let sequence = described(name, settings, address, at)?;
        if has_endless_loop(settings) {
            // An outermost loop without a stride takes its next turn only when the cycle counter has come round.
            let level = sequence.extents.iter().rposition(|&extent| extent == 1).expect("it has one");
            if sequence.extents[..level].iter().any(|&extent| extent > 1) || sequence.cycle.strides[level] != 0 {
                return Err(unmodelled(ENDLESS));
            }
            self.repeats_from(CYCLE_PERIOD, at);
        }
        let sequence = self.until_stall(name, sequence, at);
        if let Some(problem) = Registers::WIDEST.excess(&sequence) {
            return Err(unmodelled(&problem));
        }
        let counted = as_counted(&sequence);
        if counted != sequence {
            let how = match (counted.cycle.first, sequence.cycle.first) {
                (first, described) if first != described => format!("begins in cycle {first}, and not {described}"),
                _ => "cuts its longest wait short".into(),
            };
            self.caution(format!("{name} of {} counts cycles in 16 bits, so it {how}", at.text));
        }
        Ok(counted)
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
