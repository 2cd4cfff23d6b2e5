//! Loads, stores and tables, and the arrays that a function's arguments and results are.

use cgra_tv_fabric::frame::{Access, Array, Memory};
use cgra_tv_ir::affine::{self, Expr, Int};
use cgra_tv_ir::error::{Error, Place, Result};

use super::{Bound, Walker};
use crate::arith::{self, Signal};
use crate::ir::{Op, Origin, Type, Value};

impl Walker {
    pub(super) fn memory(&mut self, name: &str, memory_type: &Type, place: &Place) -> Result<usize> {
        let ((shape, element), name) =
            (memory_type.array(self.program.word_bits, place)?, name.trim_start_matches('%').into());
        self.program.memories.push(Memory { name, shape, width: element.width(), first: None, last: None });
        Ok(self.program.memories.len() - 1)
    }

    fn array(&mut self, name: &str, array_type: &Type, place: &Place, is_output: bool) -> Result<usize> {
        let (shape, element) = array_type.array(self.program.word_bits, place)?;
        self.program.arrays.push(Array { name: name.into(), shape, element, is_output });
        Ok(self.program.arrays.len() - 1)
    }

    pub(super) fn argument(&mut self, argument: &Value, origin: &Origin) -> Result<()> {
        let name = origin.name.as_deref().unwrap_or_default();
        let memory = self.memory(name, &argument.value_type, &origin.place)?;
        self.program.memories[memory].first = Some(self.array(name, &argument.value_type, &origin.place, false)?);
        let is_scalar = !matches!(argument.value_type, Type::MemRef(..));
        let bound = if is_scalar { self.load(memory, Vec::new(), &origin.place) } else { Bound::Memory(memory) };
        self.bind([argument], [bound]);
        Ok(())
    }

    pub(super) fn results(&mut self, ending: &Op, results: Vec<Bound>) -> Result<()> {
        for (position, (result, Value { value_type, .. })) in results.iter().zip(&ending.operands).enumerate() {
            let name = arith::result_name(position, results.len());
            let memory = match *result {
                Bound::Memory(memory) => memory,
                _ => {
                    let memory = self.memory(&name, value_type, ending.place())?;
                    self.store(memory, Vec::new(), result, ending).map(|()| memory)?
                }
            };
            let array = self.array(&name, value_type, ending.place(), true)?;
            let memory = &mut self.program.memories[memory];
            if memory.last.replace(array).or(memory.first).is_some() {
                return Err(Error::unmodelled(
                    ending.place(),
                    "a returned memref must be allocated here, and returned once",
                ));
            }
        }
        Ok(())
    }

    /// `operands` are the memref, and then those of the index.
    fn subscripts(&self, op: &Op, operands: &[Bound]) -> Result<Vec<Bound>> {
        if op.name.starts_with("affine.") { self.mapped(op, &operands[1..]) } else { Ok(operands[1..].to_vec()) }
    }

    fn element(&self, op: &Op, operands: &[Bound]) -> Result<(usize, Vec<Expr>)> {
        let refuse = |problem: String| Error::unmodelled(op.place(), problem);
        let Bound::Memory(memory) = operands[0] else { return Err(refuse("a table cannot be written".into())) };
        let Memory { name, shape, .. } = &self.program.memories[memory];
        let inside = |(subscript, extent): (Bound, &Int)| match subscript {
            Bound::Index(expr) if expr.span(&self.spans()).is_inside(0, extent - 1) => Ok(expr),
            Bound::Index(_) => Err(refuse(format!("this access reaches outside {name}"))),
            _ => Err(refuse("only a constant table can have an index that is not affine in the loops".into())),
        };
        Ok((memory, self.subscripts(op, operands)?.into_iter().zip(shape).map(inside).collect::<Result<_>>()?))
    }

    pub(super) fn load_op(&mut self, op: &Op, operands: &[Bound]) -> Result<Bound> {
        if let Bound::Table(entries) = &operands[0] {
            return self.look_up(op, entries, &self.subscripts(op, operands)?);
        }
        let (memory, index) = self.element(op, operands)?;
        Ok(self.load(memory, index, op.place()))
    }

    pub(super) fn store_op(&mut self, op: &Op, operands: &[Bound]) -> Result<()> {
        let (memory, index) = self.element(op, &operands[1..])?;
        self.store(memory, index, &operands[0], op)
    }

    pub(super) fn load(&mut self, memory: usize, index: Vec<Expr>, place: &Place) -> Bound {
        let program = &mut self.program;
        let may_alias = |other: &Access| {
            index.iter().zip(&other.index).all(|(a, b)| matches!((a - b).as_constant(), None | Some(0)))
        };
        let mut stores =
            program.accesses[self.segment..].iter().filter(|other| other.is_store && other.memory == memory);
        if let Some(store) = stores.rfind(|store| may_alias(store)).filter(|store| store.index == index) {
            return Bound::Data(Signal { value: store.value, poison: store.poison });
        }
        let [value, poison] = [program.memories[memory].width, 1].map(|width| program.terms.variable(width));
        program.loads.extend([value, poison].map(|variable| (variable, program.accesses.len())));
        let (loops, place) = (self.loops.clone(), place.clone());
        program.accesses.push(Access { memory, index, loops, is_store: false, value, poison, place });
        Bound::Data(Signal { value, poison })
    }

    pub(super) fn store(&mut self, memory: usize, index: Vec<Expr>, stored: &Bound, op: &Op) -> Result<()> {
        let Signal { value, poison } = self.signal(stored, op)?;
        if let Some(array) = self.program.memories[memory].first {
            (self.program.memories[memory].last, self.program.arrays[array].is_output) = (Some(array), true);
        }
        let (loops, place) = (self.loops.clone(), op.place().clone());
        self.program.accesses.push(Access { memory, index, loops, is_store: true, value, poison, place });
        Ok(())
    }

    /// A subscript outside the table gives poison.
    fn look_up(&mut self, op: &Op, entries: &[u64], subscripts: &[Bound]) -> Result<Bound> {
        let word_bits = self.program.word_bits;
        let (shape, element) = op.operands[0].value_type.array(word_bits, op.place())?;
        let signals = subscripts.iter().map(|subscript| self.signal(subscript, op)).collect::<Result<Vec<_>>>()?;
        let (t, size) = (&self.program.terms, entries.len().next_power_of_two().max(2));
        let position_bits = word_bits.max(size.ilog2());
        let (mut position, mut poison) = (t.number(position_bits, 0), t.truth(false));
        for (axis, stride) in affine::row_major(&shape).into_iter().enumerate() {
            let signal = signals[axis];
            position =
                t.add(position, t.mul(t.slice(signal.value, 0, position_bits), t.number(position_bits, stride as u64)));
            if !matches!(&subscripts[axis], Bound::Index(expr) if expr.span(&self.spans()).is_inside(0, shape[axis] - 1))
            {
                poison = t.any([poison, signal.poison, t.ult(t.number(64, shape[axis] as u64 - 1), signal.value)]);
            }
        }
        let padded = entries.iter().copied().chain(std::iter::repeat(0)).take(size).collect();
        let word = t.lookup(padded, word_bits, t.slice(position, 0, size.ilog2()));
        Ok(Bound::Data(Signal { value: t.slice(word, 0, element.width()), poison }))
    }
}
