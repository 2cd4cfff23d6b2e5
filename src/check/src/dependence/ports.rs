//! The ports of a netlist, as the writes of a memory.

use cgra_tv_ir::affine::Int;
use cgra_tv_ir::netlist::{Bank, Sequence};

use super::{Memory, Time, Write};

impl Write {
    /// `sequence` has no collision. `position` orders the ports within a cycle.
    fn of_port(sequence: &Sequence, latency: Int, position: usize) -> Self {
        let time = Time::in_cycle(sequence.cycle.expr() + latency, position);
        Self { extents: sequence.extents.clone(), address: vec![sequence.value.expr()], time }
    }
}

impl Memory {
    /// The rows of `bank`, whose write ports follow `sequences`. A write's time is the first cycle that can read it.
    pub fn of_bank<'a>(bank: &Bank, sequences: impl IntoIterator<Item = &'a Sequence>) -> Self {
        let writes = sequences.into_iter().enumerate().map(|(port, own)| Write::of_port(own, bank.latency, port));
        Self { writes: writes.collect(), wraps_at: Some(bank.rows) }
    }

    /// The host's buffer for an output. It serves the ports of one cycle in no known order.
    pub fn of_host<'a>(ports: impl IntoIterator<Item = &'a Sequence>) -> Self {
        Self { writes: ports.into_iter().map(|sequence| Write::of_port(sequence, 0, 0)).collect(), wraps_at: None }
    }
}
