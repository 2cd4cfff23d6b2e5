//! The stages of our compiler.

use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stage {
    Source,
    Dataflow,
    Mapped,
    Pipelined,
    Scheduled,
    Memory,
    Routed,
    Retimed,
    Bitstream,
}

impl Stage {
    pub const LOWERED: [Self; 8] = [
        Self::Dataflow,
        Self::Mapped,
        Self::Pipelined,
        Self::Scheduled,
        Self::Memory,
        Self::Routed,
        Self::Retimed,
        Self::Bitstream,
    ];

    /// Whether a bare kernel has no such stage.
    pub fn needs_loops(self) -> bool {
        matches!(self, Self::Scheduled | Self::Memory)
    }

    pub fn is_placed(self) -> bool {
        self >= Self::Routed
    }

    /// Whether the passes from this stage to `later` may move a port in time. Only the pipeliner and the retimer do.
    pub fn may_move_ports_on_way_to(self, later: Self) -> bool {
        self < Self::Pipelined && Self::Pipelined <= later || self < Self::Retimed && later == Self::Retimed
    }

    /// The pass that produces this stage.
    pub fn pass(self) -> &'static str {
        [
            "the pass",
            "cgra-dataflow",
            "cgra-map",
            "cgra-pipeline",
            "cgra-schedule",
            "cgra-memory",
            "cgra-route",
            "cgra-retime",
            "cgra-bitstream",
        ][self as usize]
    }
}

impl fmt::Display for Stage {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(&format!("{self:?}").to_lowercase())
    }
}
