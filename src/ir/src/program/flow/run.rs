//! Runs a flow on concrete arrays. Each word is computed once, when it is first needed.

use index_vec::IndexVec;
use itertools::Itertools;

use super::{Flow, Operand};
use crate::affine::{self, Int};
use crate::array::require_runnable;
use crate::error::{Error, Result};
use crate::program::plan::{Buffer, BufferId, Producer};
use crate::term::{Tape, mask, recurse};

/// How far the evaluation of one word of a buffer has come.
#[derive(Clone, Copy)]
enum Visit {
    Pending,
    UnderWay,
    Done,
}

struct Run<'a> {
    flow: &'a Flow,
    arrays: &'a [Vec<u64>],
    /// What the kernel of each buffer takes.
    operands: &'a IndexVec<BufferId, Vec<Operand<'a>>>,
    /// `None` for a buffer that the host fills.
    tapes: IndexVec<BufferId, Option<Tape>>,
    words: IndexVec<BufferId, Vec<u64>>,
    visits: IndexVec<BufferId, Vec<Visit>>,
}

impl Flow {
    /// The contents of all arrays at the end, given those at the start. What is left open is 0.
    pub fn run(&self, arrays: Vec<Vec<u64>>, progress: &dyn Fn(f64)) -> Result<Vec<Vec<u64>>> {
        let sizes = self.plan.buffers.indices().map(|buffer| self.plan.producer(buffer).len()).collect_vec();
        require_runnable(&self.place, sizes.iter().sum(), 0)?;
        let (operands, tapes): (IndexVec<_, _>, IndexVec<_, _>) =
            self.plan.buffers.iter().map(|buffer| self.compile(buffer)).unzip();
        let words = sizes.iter().map(|&size| vec![0; size as usize]).collect();
        let visits = sizes.iter().map(|&size| vec![Visit::Pending; size as usize]).collect();
        let mut run = Run { flow: self, arrays: &arrays, operands: &operands, tapes, words, visits };
        // In order, so that a long reduction finds its last sum and does not recurse.
        for buffer in self.plan.buffers.indices() {
            progress(buffer.index() as f64 / sizes.len() as f64);
            let extents = &self.plan.producer(buffer).extents;
            let mut iteration = vec![0; extents.len()];
            while run.word(buffer, &iteration).map(|_| affine::advance(extents, &mut iteration))? {}
        }
        let mut results = arrays.clone();
        for export in &self.plan.exports {
            let array = &self.arrays[export.array];
            for iteration in export.iterations.iter().map(|span| span.low..=span.high).multi_cartesian_product() {
                let position = affine::rank_of(&array.shape, &affine::all_at(&export.element, &iteration));
                let word = run.word(export.buffer, &iteration)?;
                results[export.array][position as usize] = word & mask(array.element.width());
            }
        }
        Ok(results)
    }

    fn compile(&self, buffer: &Buffer) -> (Vec<Operand<'_>>, Option<Tape>) {
        let Producer::Port(_) = buffer.producer else { return (Vec::new(), None) };
        let (terms, result) = (&self.kernels.terms, self.kernels.outputs[&buffer.name].value);
        let variables = terms.variables([result]);
        let operands = variables.iter().map(|&variable| self.operand(variable)).collect();
        (operands, Some(Tape::new(terms, &variables, &[result])))
    }
}

impl Run<'_> {
    fn word(&mut self, buffer: BufferId, at: &[Int]) -> Result<u64> {
        let own = &self.flow.plan.buffers[buffer];
        if let Producer::Host { array } = own.producer {
            return Ok(self.arrays[array][self.flow.host_position(buffer, array, at) as usize]);
        }
        let rank = affine::rank_of(&self.flow.plan.producer(buffer).extents, at) as usize;
        match self.visits[buffer][rank] {
            Visit::Pending => self.visits[buffer][rank] = Visit::UnderWay,
            Visit::UnderWay => return Err(Error::bad_input(&own.place, format!("{} depends on itself", own.show(at)))),
            Visit::Done => return Ok(self.words[buffer][rank]),
        }
        let values: Vec<u64> = self.operands[buffer].iter().map(|operand| self.value(operand, at)).try_collect()?;
        let tape = self.tapes[buffer].as_mut().expect("a kernel writes it");
        values.into_iter().enumerate().for_each(|(slot, value)| tape.set(slot, value));
        tape.run();
        (self.words[buffer][rank], self.visits[buffer][rank]) = (tape.get(0), Visit::Done);
        Ok(tape.get(0))
    }

    fn value(&mut self, operand: &Operand, at: &[Int]) -> Result<u64> {
        match operand {
            Operand::Index(expr, part) => Ok(part.extract(expr.at(at), self.flow.word_bits)),
            Operand::Channel(channel) if let Some(source) = channel.source(at) => {
                recurse(|| self.word(channel.buffer, &source))
            }
            Operand::Channel(_) | Operand::Open => Ok(0),
        }
    }
}
