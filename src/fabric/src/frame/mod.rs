//! Applications: whole arrays in, whole arrays out. Each stage means one of three things.

mod function;
mod kernels;
mod machine;
mod outline;
mod simulate;
mod trace_back;

use cgra_tv_ir::affine::Int;
use cgra_tv_ir::error::Result;

pub use cgra_tv_check::application::cone::{Symbols, Traced};
pub use cgra_tv_ir::array::{Array, require_runnable, show_element};
pub use cgra_tv_ir::netlist::{Function, KernelPort, Kernels, Transfer, table_index};
use cgra_tv_ir::program::affine::AffineProgram;
pub use cgra_tv_ir::program::flow::Flow;
pub use cgra_tv_ir::program::plan::{Buffer, Counter, Export, Plan, Producer, Read, Source, Statement};
pub use machine::{Cell, Element, Link, Machine, Role, Stream, Wiring};
pub use trace_back::last_write;

pub enum Meaning {
    /// Loads and stores in the order of the source.
    Program(AffineProgram),
    /// Kernels, and which result each of their inputs is.
    Flow(Flow),
    /// Hardware.
    Machine(Machine),
}

impl Meaning {
    pub fn arrays(&self) -> &[Array] {
        match self {
            Self::Program(program) => &program.arrays,
            Self::Flow(flow) => &flow.arrays,
            Self::Machine(machine) => &machine.arrays,
        }
    }

    pub fn word_bits(&self) -> u32 {
        match self {
            Self::Program(program) => program.word_bits,
            Self::Flow(flow) => flow.word_bits,
            Self::Machine(machine) => machine.architecture.word_bits(),
        }
    }

    /// The contents of all arrays at the end, given those at the start. What is left open is 0.
    /// `progress` is told the share that is done, now and then.
    pub fn run(&self, arrays: Vec<Vec<u64>>, progress: &dyn Fn(f64)) -> Result<Vec<Vec<u64>>> {
        match self {
            Self::Program(program) => program.run(arrays, progress),
            Self::Flow(flow) => flow.run(arrays, progress),
            Self::Machine(machine) => machine.run(arrays, progress),
        }
    }

    /// What one element of an output holds at the end. Only its own cone is followed.
    pub fn element(&self, symbols: &mut Symbols, array: usize, position: Int) -> Result<Traced> {
        symbols.forget();
        match self {
            Self::Program(program) => symbols.element_of_program(program, array, position),
            Self::Flow(flow) => symbols.element_of_flow(flow, array, position),
            Self::Machine(machine) => machine.element(symbols, array, position),
        }
    }
}
