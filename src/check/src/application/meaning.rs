//! What a stage of an application does by itself: whole arrays in, whole arrays out.

use cgra_tv_ir::array::Array;
use cgra_tv_ir::error::{Place, Result};
use cgra_tv_ir::netlist::ScheduledNetlist;
use cgra_tv_ir::program::affine::AffineProgram;
use cgra_tv_ir::program::flow::Flow;

/// It has kept the rules of its stage.
pub enum Meaning {
    /// Loads and stores in the order of the source.
    Program(AffineProgram),
    /// Kernels, and which result each of their inputs is.
    Flow(Flow),
    Netlist(ScheduledNetlist),
}

impl Meaning {
    pub fn arrays(&self) -> &[Array] {
        match self {
            Self::Program(program) => &program.arrays,
            Self::Flow(flow) => &flow.arrays,
            Self::Netlist(netlist) => &netlist.arrays,
        }
    }

    pub fn word_bits(&self) -> u32 {
        match self {
            Self::Program(program) => program.word_bits,
            Self::Flow(flow) => flow.word_bits,
            Self::Netlist(netlist) => netlist.word_bits,
        }
    }

    pub fn place(&self) -> &Place {
        match self {
            Self::Program(program) => &program.place,
            Self::Flow(flow) => &flow.place,
            Self::Netlist(netlist) => &netlist.place,
        }
    }

    /// The contents of all arrays at the end, given those at the start. What is left open is 0.
    /// `progress` is told the share that is done, now and then.
    pub fn run(&self, arrays: Vec<Vec<u64>>, progress: &dyn Fn(f64)) -> Result<Vec<Vec<u64>>> {
        match self {
            Self::Program(program) => program.run(arrays, progress),
            Self::Flow(flow) => flow.run(arrays, progress),
            Self::Netlist(netlist) => netlist.run(arrays, progress),
        }
    }
}
