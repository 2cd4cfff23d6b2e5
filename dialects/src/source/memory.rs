//! The arrays, memories and tables of an application.

use cgra_tv_ir::affine::{self, Int};
use cgra_tv_ir::array::Array;
use cgra_tv_ir::circuit::PortType;
use cgra_tv_ir::error::{Error, Place, Result};
use cgra_tv_ir::program::affine::Memory;
use cgra_tv_ir::program::{Buffer, BufferId, Cell, Contents, Finish, MemoryId, Role};
use cgra_tv_ir::term::{Term, mask, recurse};
use index_vec::IndexVec;
use rustc_hash::FxHashMap;

use super::accesses::Element;
use super::application::Recorder;
use crate::arith::{result_name, unsupported};
use crate::ir::{Elements, Op, Type};

const MAX_TABLE_ENTRIES: u64 = 1 << 16;

pub struct Memories {
    pub of_buffers: FxHashMap<BufferId, MemoryId>,
    pub formats: IndexVec<MemoryId, Format>,
    /// The hint for each allocation, by the address of its op.
    widths: FxHashMap<*const Op, Int>,
}

/// How a memory keeps an element of `bits`: as its low `kept` bits, of which it is the extension.
#[derive(Clone, Copy)]
pub struct Format {
    pub bits: u32,
    pub kept: u32,
    pub is_signed: bool,
    /// With more than one, the memory has a last axis for them.
    pub words: u32,
}

/// In the order of the text.
fn allocations(op: &Op) -> Vec<*const Op> {
    let own = op.name.starts_with("memref.alloc").then_some(std::ptr::from_ref(op));
    own.into_iter().chain(op.children().flat_map(|child| recurse(|| allocations(child)))).collect()
}

impl Memories {
    pub fn new(function: &Op, widths: &[Int]) -> Self {
        let widths = allocations(function).into_iter().zip(widths.iter().copied()).collect();
        Self { of_buffers: FxHashMap::default(), formats: IndexVec::new(), widths }
    }
}

impl Recorder<'_> {
    pub fn add_memory(&mut self, name: &str, given: &Type, place: &Place) -> Result<MemoryId> {
        let (shape, element) = given.array(self.program.word_bits, place)?;
        Ok(self.add_narrowed(name, shape, element.width(), 0))
    }

    /// `width` is a hint, as a plan has it.
    pub fn add_narrowed(&mut self, name: &str, shape: Vec<Int>, bits: u32, width: Int) -> MemoryId {
        let kept = if (1..bits.into()).contains(&width.abs()) { width.unsigned_abs() as u32 } else { bits };
        let array = Array::new(name.trim_start_matches('%'), shape, PortType::Integer(kept), false);
        let Array { name, shape, element, .. } = array.in_words(self.program.word_bits);
        self.memories.formats.push(Format { bits, kept, is_signed: width < 0, words: kept.div_ceil(element.width()) });
        self.program.memories.push(Memory { name, shape, width: element.width(), first: None, last: None })
    }

    fn add_array(&mut self, name: &str, given: &Type, place: &Place, is_output: bool) -> Result<usize> {
        let (shape, element) = given.array(self.program.word_bits, place)?;
        self.program.arrays.push(Array::new(name, shape, element, is_output).in_words(self.program.word_bits));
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
        let (shape, element) = op.results[0].value_type.array(self.program.word_bits, op.place())?;
        match &buffer.contents {
            Contents::Local => {
                let width = self.memories.widths.get(&std::ptr::from_ref(op)).copied().unwrap_or(0);
                let memory = self.add_narrowed(&op.result_name, shape, element.width(), width);
                self.memories.of_buffers.insert(buffer.number, memory);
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
                (Some((_, view)), _) => {
                    *self.memories.of_buffers.get(&view.buffer.number).ok_or_else(|| unsupported(end))?
                }
                (_, Some(word)) => {
                    let memory = self.add_memory(&name, &operand.value_type, end.place())?;
                    self.add_store(&Element::only(memory), word.signal, end.place());
                    memory
                }
                _ => return Err(unsupported(end)),
            };
            if self.memories.formats[memory].kept != self.memories.formats[memory].bits {
                return Err(Error::unmodelled(end.place(), "the plan narrows a memref that is returned"));
            }
            let array = self.add_array(&name, &operand.value_type, end.place(), true)?;
            let memory = &mut self.program.memories[memory];
            if memory.last.replace(array).or(memory.first).is_some() {
                let rule = "a returned memref must be allocated here, and returned once";
                return Err(Error::unmodelled(end.place(), rule));
            }
        }
        Ok(())
    }

    /// The entry of a table, as a ROM for each of its words that is padded with zeros. Outside the table the result is poison, so the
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
        let rom = |low: u32| {
            let words = (0..size).map(|position| entry(position) >> low & mask(word_bits));
            t.lookup(words.collect(), word_bits, t.slice(position, 0, size.ilog2()))
        };
        let words = (0..entries.width()).step_by(word_bits as usize).map(rom);
        Some(t.slice(words.reduce(|low, high| t.concat(high, low))?, 0, entries.width()))
    }
}
