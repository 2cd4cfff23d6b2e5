//! A plan with its kernels: each word of a buffer is a function of the words that its iteration reads.

mod run;

use super::affine::IndexPart;
use super::plan::{BufferId, Export, Plan, Producer, Read, StatementId};
use crate::affine::{self, Expr, Int};
use crate::array::Array;
use crate::error::Place;
use crate::netlist::Kernels;
use crate::term::Term;

/// Its methods require that it is well formed: the plan gives each port of the kernels one role.
pub struct Flow {
    /// [In words](Array::in_words).
    pub arrays: Vec<Array>,
    pub plan: Plan,
    pub kernels: Kernels,
    pub word_bits: u32,
    pub place: Place,
}

/// What a variable of a kernel stands for.
pub enum Operand<'a> {
    Channel(Channel<'a>),
    Index(&'a Expr, IndexPart),
    /// A pin that nothing drives.
    Open,
}

/// A read that has a port.
pub struct Channel<'a> {
    pub read: &'a Read,
    pub port: &'a str,
    pub buffer: BufferId,
    age: Option<Expr>,
}

impl Channel<'_> {
    /// The producer's iteration whose word the port carries. `None` outside the read's region, and before that word is written.
    pub fn source(&self, iteration: &[Int]) -> Option<Vec<Int>> {
        let is_written = || self.age.as_ref().is_none_or(|age| age.at(iteration) >= 0);
        (self.read.when.contains(iteration) && is_written()).then(|| affine::all_at(&self.read.iteration, iteration))
    }
}

impl Flow {
    /// When an iteration's word is written, once that is scheduled.
    pub fn written(&self, buffer: BufferId) -> Option<Expr> {
        let own = &self.plan.buffers[buffer];
        let latency = if let Producer::Port(_) = own.producer { self.kernels.outputs[&own.name].cycle } else { 0 };
        Some(self.plan.producer(buffer).schedule.as_ref()? + latency)
    }

    /// When an iteration's word leaves by `export`, once that is scheduled.
    pub fn exported(&self, export: &Export) -> Option<Expr> {
        Some(self.written(export.buffer)? + export.delay)
    }

    /// When an iteration takes the input `port`, once that is scheduled.
    pub fn taken(&self, statement: StatementId, port: &str) -> Option<Expr> {
        Some(self.plan.statements[statement].schedule.as_ref()? + self.kernels.inputs[port].cycle)
    }

    /// How many cycles a word has waited when it is read.
    pub fn age(&self, read: &Read, port: &str, buffer: BufferId) -> Option<Expr> {
        Some(self.taken(read.statement, port)? - self.written(buffer)?.of(&read.iteration))
    }

    pub fn operand(&self, variable: Term) -> Operand<'_> {
        let Some((name, input)) = self.kernels.inputs.iter().find(|(_, port)| port.value == variable) else {
            return Operand::Open;
        };
        if let Some((read, port, buffer)) = self.plan.channels().find(|&(_, port, _)| port == name) {
            return Operand::Channel(Channel { read, port, buffer, age: self.age(read, port, buffer) });
        }
        let counter = self.plan.counters.iter().find(|counter| counter.port == *name).expect("a port has a role");
        Operand::Index(&counter.value, if input.width == 1 { IndexPart::Holds } else { IndexPart::Word })
    }

    /// Where in `array`, in row-major order, the host takes the word of one iteration of `buffer`.
    pub fn host_position(&self, buffer: BufferId, array: usize, iteration: &[Int]) -> Int {
        affine::rank_of(&self.arrays[array].shape, &affine::all_at(&self.plan.buffers[buffer].element, iteration))
    }
}
