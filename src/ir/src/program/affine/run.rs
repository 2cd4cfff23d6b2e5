//! Runs an affine program on concrete arrays.

use std::ops::Range;

use index_vec::{IndexVec, index_vec};

use super::{Access, AffineProgram, IndexPart, Memory, Piece};
use crate::affine::{Expr, Int};
use crate::array::require_runnable;
use crate::error::Result;
use crate::program::{AccessId, MemoryId};
use crate::term::{Tape, Term};

const STEPS_BETWEEN_REPORTS: u64 = 1 << 16;

enum Operand<'a> {
    Index(&'a Expr, IndexPart),
    Load(AccessId),
}

struct Compiled<'a> {
    /// For each piece, its conditions and the element's position in row-major order.
    positions: Vec<(Vec<Expr>, Expr)>,
    operands: Vec<Operand<'a>>,
    /// Gives the value of a store.
    tape: Tape,
}

struct Run<'a> {
    program: &'a AffineProgram,
    memories: IndexVec<MemoryId, Vec<u64>>,
    compiled: IndexVec<AccessId, Compiled<'a>>,
    /// What each load returned when it last ran.
    loaded: IndexVec<AccessId, u64>,
    steps: u64,
    progress: &'a dyn Fn(u64),
}

impl AffineProgram {
    /// The contents of all arrays at the end, given those at the start. An allocation begins with zeros.
    pub fn run(&self, mut arrays: Vec<Vec<u64>>, progress: &dyn Fn(f64)) -> Result<Vec<Vec<u64>>> {
        let size = |memory: &Memory| memory.shape.iter().product::<Int>();
        let steps: Int = self.accesses.iter().map(|access| access.extents().iter().product::<Int>()).sum();
        require_runnable(&self.place, self.memories.iter().map(size).sum(), steps)?;
        let first_contents = |memory: &Memory| match memory.first {
            Some(array) => arrays[array].clone(),
            None => vec![0; size(memory) as usize],
        };
        let mut run = Run {
            program: self,
            memories: self.memories.iter().map(first_contents).collect(),
            compiled: self.accesses.iter().map(|access| self.compile(access)).collect(),
            loaded: index_vec![0; self.accesses.len()],
            steps: 0,
            progress: &|done| progress(done as f64 / steps as f64),
        };
        run.block(0..self.accesses.len(), &mut Vec::new());
        for (memory, contents) in self.memories.iter().zip(run.memories) {
            if let Some(array) = memory.last {
                arrays[array] = contents;
            }
        }
        Ok(arrays)
    }

    fn compile(&self, access: &Access) -> Compiled<'_> {
        let variables = self.terms.variables([access.value]);
        let operand = |variable: &Term| match self.index_parts.get(variable) {
            Some((expr, part)) => Operand::Index(expr, *part),
            None => Operand::Load(self.loads[variable]),
        };
        let position =
            |piece: &Piece| (piece.when.clone(), Expr::rank(&self.memories[access.memory].shape, &piece.index));
        Compiled {
            positions: access.all_pieces().iter().map(position).collect(),
            operands: variables.iter().map(operand).collect(),
            tape: Tape::new(&self.terms, &variables, &[access.value]),
        }
    }
}

impl Run<'_> {
    /// `accesses` lie inside the loops whose indices are `point`.
    fn block(&mut self, mut accesses: Range<usize>, point: &mut Vec<Int>) {
        let (all, depth) = (&self.program.accesses.raw, point.len());
        while let Some(first) = accesses.next() {
            let Some(inner) = all[first].loops.get(depth) else {
                self.access(AccessId::from_usize(first), point);
                continue;
            };
            accesses.start += all[accesses.clone()].partition_point(|other| other.loops.get(depth) == Some(inner));
            for index in 0..inner.extent {
                point.push(index);
                self.block(first..accesses.start, point);
                point.pop();
            }
        }
    }

    fn access(&mut self, id: AccessId, point: &[Int]) {
        let (access, Compiled { positions, operands, tape }) = (&self.program.accesses[id], &mut self.compiled[id]);
        let position = positions.iter().find(|(when, _)| when.iter().all(|bound| bound.at(point) >= 0));
        let Some((_, position)) = position else { return };
        let element = &mut self.memories[access.memory][position.at(point) as usize];
        if access.is_store {
            for (slot, operand) in operands.iter().enumerate() {
                let value = match *operand {
                    Operand::Index(expr, part) => part.extract(expr.at(point), self.program.word_bits),
                    Operand::Load(load) => self.loaded[load],
                };
                tape.set(slot, value);
            }
            tape.run();
            *element = tape.get(0);
        }
        self.loaded[id] = *element;
        self.steps += 1;
        if self.steps.is_multiple_of(STEPS_BETWEEN_REPORTS) {
            (self.progress)(self.steps);
        }
    }
}
