//! What a compiled design takes of the array, and how fast it is.

use std::fmt;

use cgra_tv_dialects::Stage;
use cgra_tv_dialects::design::{Design, Kind};
use cgra_tv_fabric::{Architecture, Bank};
use serde::Serialize;

#[derive(Default, Serialize)]
pub struct Usage {
    pes: usize,
    /// Memory tiles, those that are ROMs included.
    memories: usize,
    register_files: usize,
    global_buffer_banks: usize,
    generators: usize,
    tracks: usize,
    track_registers: usize,
    /// The cycle of the last output's first sample.
    latency: i128,
    /// Of a whole frame.
    #[serde(skip_serializing_if = "Option::is_none")]
    cycles: Option<i128>,
    routed_clock_ps: u64,
    retimed_clock_ps: u64,
    /// Only an application has one.
    #[serde(skip_serializing_if = "Option::is_none")]
    speed: Option<Speed>,
}

/// Why a frame takes the cycles that it does.
#[derive(Clone, Serialize)]
struct Speed {
    ideal_cycles: i128,
    pe_operations: i128,
    limit: String,
    place: String,
}

impl Usage {
    /// `self` is that of the stage before.
    pub fn after(&self, design: &Design, architecture: &Architecture) -> Self {
        let clock = if design.stage.is_placed() { cgra_tv_lower::clock_period(design, architecture) } else { 0 };
        let routed_clock_ps = if design.stage == Stage::Routed { clock } else { self.routed_clock_ps };
        let speed = cgra_tv_lower::speed(design).map(|own| Speed {
            ideal_cycles: own.ideal_cycles,
            pe_operations: own.operations,
            limit: own.limit,
            place: own.place.to_string(),
        });
        let speed = speed.or_else(|| self.speed.clone());
        let mut usage = Self { routed_clock_ps, retimed_clock_ps: clock, speed, ..Self::default() };
        for node in &design.nodes {
            match &node.kind {
                Kind::Pe { .. } => usage.pes += 1,
                Kind::Rom(_) | Kind::Lookup(_) => usage.memories += 1,
                Kind::Generator(_) => usage.generators += 1,
                Kind::Storage(storage) => match storage.bank {
                    Bank::RegisterFile => usage.register_files += 1,
                    Bank::MemoryTile => usage.memories += 1,
                    Bank::GlobalBuffer => usage.global_buffer_banks += 1,
                },
                Kind::Track { registered, .. } => {
                    usage.tracks += 1;
                    usage.track_registers += usize::from(*registered);
                }
                Kind::Output(port) => {
                    let cycles =
                        port.transfer.as_ref().map(|transfer| transfer.sequence.delayed(port.cycle.into()).cycles());
                    usage.latency = usage.latency.max(cycles.map_or(port.cycle.into(), |cycles| cycles.low));
                    usage.cycles = usage.cycles.max(cycles.map(|cycles| cycles.high + 1));
                }
                _ => {}
            }
        }
        usage
    }

    /// The cycles beside the ideal, the share of their time for which the PEs work, and the limit.
    pub fn speed(&self) -> Option<String> {
        let (Speed { ideal_cycles, pe_operations, limit, place }, cycles) = (self.speed.as_ref()?, self.cycles?);
        let share = (100 * pe_operations).checked_div(self.pes as i128 * cycles);
        let busy = share.map(|percent| format!(", PEs {percent}% busy")).unwrap_or_default();
        Some(format!("{cycles} cycles for an ideal of {ideal_cycles}{busy}; limit: {limit} ({place})"))
    }

    /// Each a value and what it is. What a design does not have is left out.
    pub fn figures(&self) -> Vec<(String, &'static str)> {
        let counts = [
            (self.pes, "PEs"),
            (self.memories, "memories"),
            (self.register_files, "register files"),
            (self.global_buffer_banks, "global buffer banks"),
            (self.generators, "generators"),
            (self.tracks, "tracks"),
            (self.track_registers, "track registers"),
        ];
        let times = [(self.latency, "cycles of latency"), (self.cycles.unwrap_or(0), "cycles a frame")];
        let clocks = [(self.routed_clock_ps, "clock as routed"), (self.retimed_clock_ps, "clock at the end")];
        let counts = counts.map(|(count, what)| (count as i128, what)).into_iter().chain(times);
        let clocks = clocks.into_iter().filter(|own| own.0 > 0).map(|(period, what)| (format!("{period} ps"), what));
        counts.filter(|own| own.0 > 0).map(|(count, what)| (count.to_string(), what)).chain(clocks).collect()
    }
}

impl fmt::Display for Usage {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "PEs {}, memories {}", self.pes, self.memories)?;
        let others = [
            ("register files", self.register_files),
            ("global buffer banks", self.global_buffer_banks),
            ("generators", self.generators),
        ];
        others.iter().filter(|(_, count)| *count > 0).try_for_each(|(name, count)| write!(out, ", {name} {count}"))?;
        write!(out, ", tracks {}, latency {}", self.tracks, self.latency)?;
        self.cycles.iter().try_for_each(|cycles| write!(out, ", cycles {cycles}"))?;
        write!(out, "; clock {} ps, retimed {} ps", self.routed_clock_ps, self.retimed_clock_ps)
    }
}
