//! The meaning of a plan with its kernels: each word of a buffer is a function of words that it reads.

use cgra_tv_ir::affine::{self, Expr, Int};
use cgra_tv_ir::error::{Error, Place, Result};
use cgra_tv_ir::term::{Tape, Term, mask, recurse};
use itertools::Itertools;

use super::{Array, Export, Kernels, Plan, Producer, Read, Symbols, Traced};

/// Its plan and its kernels fit each other.
pub struct Flow {
    pub arrays: Vec<Array>,
    pub plan: Plan,
    pub kernels: Kernels,
    pub word_bits: u32,
    pub place: Place,
}

/// What a variable of a kernel stands for.
#[derive(Clone, Copy)]
enum Operand<'a> {
    Read { read: &'a Read, port: &'a str, buffer: usize },
    Counter { value: &'a Expr, width: u32 },
    Open,
}

impl Flow {
    /// When an iteration's word is written, once that is scheduled.
    pub fn written(&self, buffer: usize) -> Option<Expr> {
        let own = &self.plan.buffers[buffer];
        let latency = if let Producer::Port { .. } = own.producer { self.kernels.outputs[&own.name].cycle } else { 0 };
        Some(self.plan.producer(buffer).schedule.as_ref()? + latency)
    }

    /// When an iteration's word leaves by `export`, once that is scheduled.
    pub fn exported(&self, export: &Export) -> Option<Expr> {
        Some(self.written(export.buffer)? + export.delay)
    }

    /// When an iteration takes the input `port`, once that is scheduled.
    pub fn taken(&self, statement: usize, port: &str) -> Option<Expr> {
        Some(self.plan.statements[statement].schedule.as_ref()? + self.kernels.inputs[port].cycle)
    }

    fn operand(&self, variable: Term) -> Operand<'_> {
        let Some((name, input)) = self.kernels.inputs.iter().find(|(_, port)| port.value == variable) else {
            return Operand::Open;
        };
        match self.plan.channels().find(|&(_, port, _)| port == name) {
            Some((read, port, buffer)) => Operand::Read { read, port, buffer },
            None => {
                let counter = self.plan.counters.iter().find(|counter| counter.port == *name);
                Operand::Counter { value: &counter.expect("a port has a role").value, width: input.width }
            }
        }
    }

    /// How many cycles a word has waited when it is read.
    pub fn age(&self, read: &Read, port: &str, buffer: usize) -> Option<Expr> {
        Some(self.taken(read.statement, port)? - self.written(buffer)?.of(&read.iteration))
    }

    fn host_position(&self, buffer: usize, array: usize, iteration: &[Int]) -> Int {
        affine::rank_of(&self.arrays[array].shape, &affine::all_at(&self.plan.buffers[buffer].element, iteration))
    }

    pub(super) fn element(&self, symbols: &mut Symbols, array: usize, position: Int) -> Result<Traced> {
        let element = affine::unrank(&self.arrays[array].shape, position).into_iter().map(Expr::from).collect_vec();
        for export in self.plan.exports.iter().rev().filter(|export| export.array == array) {
            if let Some((iteration, _)) = export.writer(&element, &[]).filter(|(_, unmet)| unmet.is_empty()) {
                let iteration = affine::all_at(&iteration, &[]);
                let word = self.word(symbols, export.buffer, &iteration)?;
                let value = symbols.terms.slice(word, 0, self.arrays[array].element.width());
                let cycle = self.exported(export).map(|cycle| cycle.at(&iteration));
                return Ok(Traced { cycle, ..symbols.plain(value) });
            }
        }
        let kept = symbols.first_contents(&self.arrays, array, position);
        Ok(symbols.plain(kept))
    }

    fn word(&self, symbols: &mut Symbols, buffer: usize, at: &[Int]) -> Result<Term> {
        let (own, terms) = (&self.plan.buffers[buffer], symbols.terms);
        if let Producer::Host { array } = own.producer {
            let position = self.host_position(buffer, array, at);
            return Ok(terms.zext(symbols.first_contents(&self.arrays, array, position), self.word_bits));
        }
        let traced =
            symbols.remembered((buffer, affine::rank_of(&self.plan.producer(buffer).extents, at)), |symbols| {
                let value =
                    terms.substitute(&self.kernels.terms, self.kernels.outputs[&own.name].value, |variable| match self
                        .operand(variable)
                    {
                        Operand::Counter { value, width } => Ok(terms.number(width, counted(value.at(at), width))),
                        Operand::Read { read, port, buffer } => {
                            if read.when.contains(at) && self.age(read, port, buffer).is_none_or(|age| age.at(at) >= 0)
                            {
                                return self.word(symbols, buffer, &affine::all_at(&read.iteration, at));
                            }
                            Ok(symbols.unknown(
                                format!("the port {port} in iteration {at:?}, when it has no element"),
                                self.word_bits,
                            ))
                        }
                        Operand::Open => Ok(terms.number(self.kernels.terms.width(variable), 0)),
                    });
                value.map(|value| symbols.plain(value))
            });
        Ok(traced?.value)
    }

    pub(super) fn run(&self, arrays: Vec<Vec<u64>>, progress: &dyn Fn(f64)) -> Result<Vec<Vec<u64>>> {
        let sizes = (0..self.plan.buffers.len()).map(|buffer| self.plan.producer(buffer).len()).collect_vec();
        super::require_runnable(&self.place, sizes.iter().sum(), 0)?;
        let kernel = |buffer: &super::Buffer| {
            let result =
                self.kernels.outputs.get(&buffer.name).filter(|_| matches!(buffer.producer, Producer::Port { .. }))?;
            let mut variables = self.kernels.terms.variables([result.value]);
            variables.retain(|&variable| !matches!(self.operand(variable), Operand::Open));
            let operands = variables.iter().map(|&variable| self.operand(variable)).map(|operand| match operand {
                Operand::Read { read, port, buffer } => (operand, self.age(read, port, buffer)),
                _ => (operand, None),
            });
            Some((operands.collect_vec(), Tape::new(&self.kernels.terms, &variables, &[result.value])))
        };
        let (operands, tapes): (Vec<_>, Vec<_>) = self.plan.buffers.iter().map(|buffer| kernel(buffer).unzip()).unzip();
        let words = sizes.iter().map(|&size| vec![0; size as usize]).collect();
        let visits = sizes.iter().map(|&size| vec![Visit::Pending; size as usize]).collect();
        let mut run = Run { flow: self, arrays: &arrays, operands: &operands, tapes, words, visits };
        // In order, so that a long reduction finds its last sum and does not recurse.
        for buffer in 0..sizes.len() {
            progress(buffer as f64 / sizes.len() as f64);
            let extents = &self.plan.producer(buffer).extents;
            let mut iteration = vec![0; extents.len()];
            while run.word(buffer, &iteration).map(|_| affine::advance(extents, &mut iteration))? {}
        }
        let mut results = arrays.clone();
        for export in &self.plan.exports {
            let array = &self.arrays[export.array];
            for iteration in export.iterations.iter().map(|span| span.low..=span.high).multi_cartesian_product() {
                let position = affine::rank_of(&array.shape, &affine::all_at(&export.element, &iteration));
                let word = run.word(export.buffer, &iteration)? & mask(array.element.width());
                results[export.array][position as usize] = word;
            }
        }
        Ok(results)
    }
}

fn counted(value: Int, width: u32) -> u64 {
    if width == 1 { (value >= 0).into() } else { value as u64 & mask(width) }
}

/// How far the evaluation of one word of a buffer has come.
#[derive(Clone, Copy)]
enum Visit {
    Pending,
    UnderWay,
    Done,
}

type Aged<'a> = (Operand<'a>, Option<Expr>);

struct Run<'a> {
    flow: &'a Flow,
    arrays: &'a [Vec<u64>],
    /// For each buffer that a kernel writes: what it reads, each with its age.
    operands: &'a [Option<Vec<Aged<'a>>>],
    tapes: Vec<Option<Tape>>,
    words: Vec<Vec<u64>>,
    visits: Vec<Vec<Visit>>,
}

impl Run<'_> {
    fn word(&mut self, buffer: usize, at: &[Int]) -> Result<u64> {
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
        let operands = self.operands[buffer].iter().flatten();
        let value = |(operand, age): &Aged| match *operand {
            Operand::Counter { value, width } => Ok(counted(value.at(at), width)),
            Operand::Read { read, buffer, .. } if read.when.contains(at) && age.iter().all(|age| age.at(at) >= 0) => {
                recurse(|| self.word(buffer, &affine::all_at(&read.iteration, at)))
            }
            _ => Ok(0),
        };
        let values: Vec<u64> = operands.map(value).try_collect()?;
        let tape = self.tapes[buffer].as_mut().expect("a kernel writes it");
        values.into_iter().enumerate().for_each(|(position, value)| tape.set(position, value));
        tape.run();
        (self.words[buffer][rank], self.visits[buffer][rank]) = (tape.get(0), Visit::Done);
        Ok(tape.get(0))
    }
}
