//! Adding to the trace, and asking the world.
//!
//! A machine that unrolls keeps the trace as a list. For one that does not, the trace is one word of memory, of which each
//! effect makes an uninterpreted function. Two such words are equal for every function only if the traces are.

use std::rc::Rc;

use cgra_tv_ir::error::Result;
use cgra_tv_ir::program::{Cell, Observation, Response, Scalar, Signal, TRACE, Value, View, defined};
use cgra_tv_ir::term::{Term, Uninterpreted};

use crate::arith::unsupported;
use crate::identity::Hasher;
use crate::ir::Op;
use crate::semantics::Executor;

pub const BIT: Scalar = Scalar::Integer(1);
/// The kind of every word of an effect but the first.
pub const CONTINUATION: u64 = 0;

pub fn kind_of(description: impl AsRef<[u8]>) -> u64 {
    let mut hasher = Hasher::default();
    hasher.part(description);
    hasher.finish().into_iter().take(8).fold(0, |kind, byte| kind << 8 | u64::from(byte)) | 1
}

/// Which of the answers to one effect is meant.
#[derive(Clone, Copy)]
pub enum Answer {
    Exit,
    /// With the position of a result.
    Result(usize),
    Size(usize),
    /// With the position of a buffer among those that the callee can reach.
    Writes(usize),
    Written(usize),
}

impl Answer {
    fn key(self) -> usize {
        match self {
            Self::Exit => 0,
            Self::Result(position) => 1 + 4 * position,
            Self::Size(position) => 2 + 4 * position,
            Self::Writes(position) => 3 + 4 * position,
            Self::Written(position) => 4 + 4 * position,
        }
    }
}

impl Executor<'_> {
    /// One of the interface's words for the outside. A function that is taken by itself has none.
    pub(super) fn outside(&self, key: &str, op: &Op) -> Result<Rc<View>> {
        match self.interface.globals.get(key).map(|word| &word.value) {
            Some(Value::View(word)) => Ok(word.clone()),
            _ => Err(unsupported(op)),
        }
    }

    pub(in crate::semantics) fn load_word(&mut self, op: &Op, word: &View) -> Result<Signal> {
        self.machine.load(&self.guard, &Cell { buffer: &word.buffer, address: word.offset, subscripts: Some(&[]) }, op)
    }

    pub(in crate::semantics) fn store_word(&mut self, op: &Op, word: &View, signal: Signal) -> Result<()> {
        let cell = Cell { buffer: &word.buffer, address: word.offset, subscripts: Some(&[]) };
        self.machine.store(&self.guard, &cell, signal, op)
    }

    /// An effect that has no value, or the first word of one that has.
    pub(super) fn announce(&mut self, op: &Op, kind: u64, name: String) -> Result<()> {
        self.observe(op, kind, name, BIT, defined(self.t, self.t.truth(false)))
    }

    pub(super) fn observe(
        &mut self,
        op: &Op,
        kind: u64,
        name: String,
        element: Scalar,
        mut signal: Signal,
    ) -> Result<()> {
        let (t, state) = (self.t, self.outside(TRACE, op)?);
        self.machine.step(op)?;
        if let Some(trace) = self.machine.trace() {
            trace.push(t, &self.guard, Observation { kind, name, element, signal, place: op.place().clone() });
            return Ok(());
        }
        if !t.is_constant(signal.value) || !t.is_constant(signal.poison) || element != BIT {
            // Of a word that passes through memory, the checker asks only that it be refined.
            let word = self.draft(op, element, &[])?;
            self.store_word(op, &word, signal)?;
            signal = self.load_word(op, &word)?;
        }
        let (value, width) = (t.ite(signal.poison, t.number_like(signal.value, 0), signal.value), element.width());
        let parts = (0..width).step_by(64).map(|low| t.slice(value, low, (width - low).min(64)));
        let words = [t.number(64, kind), signal.poison].into_iter().chain(parts);
        let first = self.load_word(op, &state)?.value;
        let next = words.fold(first, |state, word| t.uninterpreted(Uninterpreted::Event, 64, &[state, word]));
        self.store_word(op, &state, defined(t, next))
    }

    /// Any word, which depends only on the trace so far, on `answer` and on `index`, of 64 bits.
    pub(super) fn ask(&mut self, op: &Op, answer: Answer, index: Term, element: Scalar, name: String) -> Result<Term> {
        let t = self.t;
        if let Some(value) = self.machine.response(answer.key(), index, element) {
            if let Some(trace) = self.machine.trace() {
                let is_taken = t.and(self.guard.holds, t.not(trace.stops));
                trace.responses.push(Response { name, element, value, is_taken });
            }
            return Ok(value);
        }
        let (state, width) = (self.outside(TRACE, op)?, element.width());
        let state = self.load_word(op, &state)?.value;
        let part = |low: u32| {
            let key = t.number(64, (answer.key() as u64) << 32 | u64::from(low));
            let place = t.uninterpreted(Uninterpreted::Pair, 64, &[key, index]);
            t.uninterpreted(Uninterpreted::Response, (width - low).min(64), &[state, place])
        };
        Ok((64..width).step_by(64).fold(part(0), |lower, low| t.concat(part(low), lower)))
    }
}
