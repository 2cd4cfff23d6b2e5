//! Applications: whole arrays in, whole arrays out. Each stage means one of three things.

mod flow;
mod function;
mod kernels;
mod machine;
mod outline;
mod plan;
mod program;
mod simulate;
mod symbols;
mod trace_back;

use std::fmt;

use cgra_tv_ir::affine::{self, Int};
use cgra_tv_ir::circuit::PortType;
use cgra_tv_ir::error::{Error, Place, Result};
use itertools::Itertools;
use serde::{Deserialize, Serialize};

pub use flow::Flow;
pub use function::{Function, table_index};
pub use kernels::{KernelPort, Kernels};
pub use machine::{Cell, Element, Link, Machine, Role, Stream, Transfer, Wiring};
pub use plan::{Buffer, Counter, Export, Plan, Producer, Read, Source, Statement};
pub use program::{Access, Digits, Loop, Memory, Program};
pub use symbols::{Symbols, Traced};
pub use trace_back::last_write;

/// What `run` may hold, in elements, and how many steps it may take.
const MAX_RUN_ELEMENTS: Int = 1 << 28;
const MAX_RUN_STEPS: Int = 1 << 32;

/// An argument or result of the application. A scalar has no axes.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Array {
    pub name: String,
    pub shape: Vec<Int>,
    #[serde(rename = "type")]
    pub element: PortType,
    /// An output has first contents too, and keeps them wherever it is not written.
    #[serde(rename = "output")]
    pub is_output: bool,
}

impl Array {
    pub fn len(&self) -> Int {
        self.shape.iter().product()
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The element at `position` in row-major order.
    pub fn show(&self, position: Int) -> String {
        show_element(&self.name, &affine::unrank(&self.shape, position))
    }
}

/// Its MLIR type.
impl fmt::Display for Array {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "memref<{}{}>", self.shape.iter().map(|extent| format!("{extent}x")).format(""), self.element)
    }
}

pub fn show_element(name: &str, index: &[Int]) -> String {
    if index.is_empty() { name.into() } else { format!("{name}{index:?}") }
}

pub enum Meaning {
    /// Loads and stores in the order of the source.
    Program(Program),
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
            Self::Program(program) => program.element(symbols, array, position),
            Self::Flow(flow) => flow.element(symbols, array, position),
            Self::Machine(machine) => machine.element(symbols, array, position),
        }
    }
}

/// Refuses to run what would take too much memory or time.
pub fn require_runnable(place: &Place, elements: Int, steps: Int) -> Result<()> {
    let refuse = |count: Int, limit: Int, what: &str| match count <= limit {
        true => Ok(()),
        false => Err(Error::bad_input(place, format!("running this takes {count} {what}; the limit is {limit}"))),
    };
    refuse(elements, MAX_RUN_ELEMENTS, "elements").and_then(|()| refuse(steps, MAX_RUN_STEPS, "steps"))
}
