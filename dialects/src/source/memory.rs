//! The arrays, memories and tables of an application, and the accesses to them.

use cgra_tv_ir::affine::{self, Expr, Int};
use cgra_tv_ir::array::Array;
use cgra_tv_ir::error::{Error, Place, Result};
use cgra_tv_ir::program::affine::{Access, Memory};
use cgra_tv_ir::program::{Buffer, Cell, Contents, Finish, MemoryId, Role, Signal};
use cgra_tv_ir::term::Term;
use itertools::Itertools;

use super::application::{NOT_AFFINE, Recorder};
use crate::arith::{result_name, unsupported};
use crate::ir::{Elements, Op, Type};

const MAX_TABLE_ENTRIES: u64 = 1 << 16;

impl Recorder<'_> {
    pub fn add_memory(&mut self, name: &str, given: &Type, place: &Place) -> Result<MemoryId> {
        let (shape, element) = given.array(self.program.word_bits, place)?;
        let name = name.trim_start_matches('%').into();
        Ok(self.program.memories.push(Memory { name, shape, width: element.width(), first: None, last: None }))
    }

    fn add_array(&mut self, name: &str, given: &Type, place: &Place, is_output: bool) -> Result<usize> {
        let (shape, element) = given.array(self.program.word_bits, place)?;
        self.program.arrays.push(Array { name: name.into(), shape, element, is_output });
        Ok(self.program.arrays.len() - 1)
    }

    /// Gives the memory that holds it. A scalar has a memory of one element.
    pub fn add_argument(&mut self, name: &str, given: &Type, place: &Place) -> Result<MemoryId> {
        let memory = self.add_memory(name, given, place)?;
        self.program.memories[memory].first = Some(self.add_array(name, given, place, false)?);
        Ok(memory)
    }

    /// For the allocation or the global that `op` gives.
    pub fn add_buffer(&mut self, op: &Op, buffer: &Buffer) -> Result<()> {
        let given = &op.results[0].value_type;
        let (shape, _) = given.array(self.program.word_bits, op.place())?;
        match &buffer.contents {
            Contents::Local => {
                let memory = self.add_memory(&op.result_name, given, op.place())?;
                self.memories.insert(buffer.number, memory);
                Ok(())
            }
            Contents::Table if shape.iter().product::<Int>() <= MAX_TABLE_ENTRIES.into() => Ok(()),
            _ => {
                let rule = format!("a global must be constant, with up to {MAX_TABLE_ENTRIES} known elements");
                Err(Error::unmodelled(op.place(), rule))
            }
        }
    }

    /// Makes an output array of each operand of `end`.
    pub fn add_results(&mut self, end: &Op, finish: &Finish) -> Result<()> {
        for (position, operand) in end.operands.iter().enumerate() {
            let name = result_name(position, end.operands.len());
            let view = finish.views.iter().find(|(own, _)| *own == name);
            let word = finish.words.iter().find(|word| word.role == Role::Value && word.name == name);
            let memory = match (view, word) {
                (Some((_, view)), _) => *self.memories.get(&view.buffer.number).ok_or_else(|| unsupported(end))?,
                (_, Some(word)) => {
                    let memory = self.add_memory(&name, &operand.value_type, end.place())?;
                    self.add_store(memory, Vec::new(), word.signal, end.place());
                    memory
                }
                _ => return Err(unsupported(end)),
            };
            let array = self.add_array(&name, &operand.value_type, end.place(), true)?;
            let memory = &mut self.program.memories[memory];
            if memory.last.replace(array).or(memory.first).is_some() {
                let rule = "a returned memref must be allocated here, and returned once";
                return Err(Error::unmodelled(end.place(), rule));
            }
        }
        Ok(())
    }

    /// The memory and the subscripts of `cell`, which are inside it in every iteration.
    pub fn element(&mut self, cell: &Cell, op: &Op) -> Result<(MemoryId, Vec<Expr>)> {
        let refuse = |problem: &str| Err(Error::unmodelled(op.place(), problem));
        let (Some(&memory), Some(subscripts)) = (self.memories.get(&cell.buffer.number), cell.subscripts) else {
            return Err(unsupported(op));
        };
        let Memory { name, shape, .. } = &self.program.memories[memory];
        let mut index = Vec::new();
        for (&subscript, extent) in subscripts.iter().zip_eq(shape) {
            match self.indices.affine(subscript) {
                Some(expr) if expr.span(&self.indices.spans).is_inside(0, extent - 1) => index.push(expr),
                Some(_) => return refuse(&format!("this access reaches outside {name}")),
                None if op.name.starts_with("affine.") => return refuse(NOT_AFFINE),
                None => return refuse("only a constant table can have an index that is not affine in the loops"),
            }
        }
        Ok((memory, index))
    }

    pub fn add_load(&mut self, memory: MemoryId, index: Vec<Expr>, place: &Place) -> Signal {
        if let Some(stored) = self.forwarded(memory, &index) {
            return stored;
        }
        let program = &mut self.program;
        let (value, poison) = (self.t.variable(program.memories[memory].width), self.t.variable(1));
        program.loads.extend([value, poison].map(|variable| (variable, program.accesses.next_idx())));
        let (loops, place) = (self.loops.around.clone(), place.clone());
        program.accesses.push(Access { memory, index, loops, is_store: false, value, poison, place });
        Signal { value, poison }
    }

    /// Store-to-load forwarding in straight code: what a store with the same subscripts wrote, if each later store is
    /// a constant distance away. An unrolled reduction through memory is then one term, and needs no reads in a plan.
    fn forwarded(&self, memory: MemoryId, index: &[Expr]) -> Option<Signal> {
        let may_alias = |store: &&Access| {
            index.iter().zip(&store.index).all(|(own, other)| matches!((own - other).as_constant(), None | Some(0)))
        };
        let straight = self.program.accesses.raw[self.loops.straight_since..].iter();
        let nearest = straight.filter(|access| access.is_store && access.memory == memory).rfind(may_alias)?;
        (nearest.index == index).then_some(Signal { value: nearest.value, poison: nearest.poison })
    }

    pub fn add_store(&mut self, memory: MemoryId, index: Vec<Expr>, stored: Signal, place: &Place) {
        let Signal { value, poison } = self.as_data(stored);
        if let Some(array) = self.program.memories[memory].first {
            self.program.memories[memory].last = Some(array);
            self.program.arrays[array].is_output = true;
        }
        let (loops, place) = (self.loops.around.clone(), place.clone());
        self.program.accesses.push(Access { memory, index, loops, is_store: true, value, poison, place });
    }

    /// The entry of a table, as a ROM of words that is padded with zeros. Outside the table the result is poison, so the
    /// padding is arbitrary; this one spares the prover a comparison of two tables.
    pub fn read_rom(&mut self, entries: &Elements, cell: &Cell) -> Option<Term> {
        let (t, word_bits) = (self.t, self.program.word_bits);
        let size = Some(entries.count()).filter(|&count| count <= MAX_TABLE_ENTRIES)?.next_power_of_two().max(2);
        let position_bits = word_bits.max(size.ilog2());
        let shape = cell.buffer.sizes.iter().map(|&size| t.as_number(size).map(Int::from));
        let mut position = t.number(position_bits, 0);
        for (&subscript, stride) in cell.subscripts?.iter().zip(affine::row_major(&shape.collect::<Option<Vec<_>>>()?))
        {
            let subscript = t.slice(self.indices.as_data(subscript), 0, position_bits);
            position = t.add(position, t.mul(subscript, t.number(position_bits, stride as u64)));
        }
        let entry = |position| if position < entries.count() { entries.word(position, 0) } else { 0 };
        let word = t.lookup((0..size).map(entry).collect(), word_bits, t.slice(position, 0, size.ilog2()));
        Some(t.slice(word, 0, entries.width()))
    }
}
