//! A function of loop nests over memrefs, as an affine program.
//!
//! The semantics runs the body of each loop once, with a variable for its index, and this machine records the loads and
//! stores. Every access must be affine and inside its memref, so none is undefined. Any other undefined behaviour only
//! poisons the result of its op, and an affine index is never poison. Both make the program more defined than its
//! source, which asks more of the later side and never less.

use std::rc::Rc;

use cgra_tv_ir::affine::Int;
use cgra_tv_ir::circuit::Label;
use cgra_tv_ir::error::{Error, Result};
use cgra_tv_ir::program::affine::AffineProgram;
use cgra_tv_ir::program::{Buffer, BufferId, Cell, Contents, Guard, MemoryId, Signal, Value, View, defined};
use cgra_tv_ir::term::{Term, Terms};
use rustc_hash::FxHashMap;

use super::indices::Indices;
use super::loops::Loops;
use super::{body, place_of, require_arithmetic, run};
use crate::arith::unsupported;
use crate::ir::{Elements, Op, Type};
use crate::semantics::{Machine, Range, interface_of};

/// How many operations a function may have once its loops are unrolled.
const MAX_OPERATIONS: usize = 200_000;

/// What an application may hold besides arithmetic. None of these branches, so every guard is that of its loops.
const STRUCTURE: [&str; 12] = [
    "func.return",
    "affine.for",
    "affine.yield",
    "affine.apply",
    "affine.load",
    "affine.store",
    "memref.load",
    "memref.store",
    "memref.alloc",
    "memref.alloca",
    "memref.dealloc",
    "memref.get_global",
];

pub(super) const NOT_AFFINE: &str = "an index must be affine in the loops, and below 2^40";

/// `loop_factors` is a hint, as a plan has it. It decides which loops are unrolled or split, and never what is computed.
pub fn application(function: &Op, loop_factors: &[Int], word_bits: u32) -> Result<AffineProgram> {
    let (body, terms) = (body(function)?, Terms::default());
    let mut recorder = Recorder {
        t: &terms,
        program: AffineProgram { word_bits, place: function.place().clone(), ..AffineProgram::default() },
        indices: Indices::new(&terms, word_bits),
        loops: Loops::new(function, loop_factors),
        memories: FxHashMap::default(),
        undefined_here: Vec::new(),
        operations: 0,
    };
    let mut memories = Vec::new();
    for (argument, origin) in &body.arguments {
        let name = origin.name.as_deref().unwrap_or_default();
        memories.push(recorder.add_argument(name, &argument.value_type, place_of(origin, function))?);
    }
    let mut interface = interface_of(&terms, function)?;
    for (argument, memory, (_, origin)) in itertools::izip!(&mut interface.arguments, memories, &body.arguments) {
        match &argument.value {
            Value::View(view) => _ = recorder.memories.insert(view.buffer.number, memory),
            _ => argument.value = recorder.add_load(memory, Vec::new(), place_of(origin, function)).into(),
        }
    }
    let finish = run(&terms, &mut recorder, function, &interface)?;
    recorder.add_results(body.ops.last().ok_or_else(|| unsupported(function))?, &finish)?;
    let (program, index_parts) = (recorder.program, recorder.indices.parts);
    Ok(AffineProgram { terms, index_parts, ..program })
}

pub(super) struct Recorder<'a> {
    pub t: &'a Terms,
    /// Without its terms and its index parts.
    pub program: AffineProgram,
    pub indices: Indices<'a>,
    pub loops: Loops,
    pub memories: FxHashMap<BufferId, MemoryId>,
    /// The conditions under which the behaviour of the running op is undefined.
    undefined_here: Vec<Term>,
    operations: usize,
}

impl Recorder<'_> {
    pub fn as_data(&mut self, Signal { value, poison }: Signal) -> Signal {
        Signal { value: self.indices.as_data(value), poison: self.indices.as_data(poison) }
    }

    /// Turns the results of the running op into data, which is poison where its behaviour is undefined. Gives that bit.
    fn poison_where_undefined(&mut self, results: &mut [Value]) -> Term {
        let undefined = self.indices.as_data(self.t.any(self.undefined_here.iter().copied()));
        for result in results {
            let Signal { value, poison } = self.as_data(result.lanes()[0]);
            *result = Signal { value, poison: self.t.or(poison, undefined) }.into();
        }
        undefined
    }

    /// The result of `op` as an index, if it is affine in the loops and comes from no poison.
    fn as_index(&mut self, op: &Op, operands: &[Value], results: &[Value]) -> Option<Signal> {
        let (t, [result]) = (self.t, results) else { return None };
        let Signal { value, poison } = result.lanes()[0];
        let are_defined = operands.iter().flat_map(Value::lanes).all(|operand| operand.poison == t.truth(false));
        if op.results[0].value_type != Type::Index || !are_defined || poison == t.truth(true) {
            return None;
        }
        // An index that breaks its overflow flag is poison, and no subscript.
        if !op.name.starts_with("affine.") && self.indices.is_set_at_an_end(poison) {
            return None;
        }
        let expr = self.indices.affine(value)?;
        self.undefined_here.is_empty().then(|| defined(t, self.indices.term(expr)))
    }

    /// The subscripts of an access are the operands after its memref.
    fn has_poison_subscript(&self, operands: &[Value]) -> bool {
        let subscripts = operands.iter().skip_while(|operand| as_view(operand).is_none()).skip(1);
        subscripts.flat_map(Value::lanes).any(|subscript| subscript.poison != self.t.truth(false))
    }

    fn add_arithmetic(&mut self, op: &Op, operands: &[Value], results: &mut [Value]) -> Result<()> {
        if let Some(index) = self.as_index(op, operands, results) {
            results[0] = index.into();
            return Ok(());
        } else if op.name.starts_with("affine.") {
            return Err(Error::unmodelled(op.place(), NOT_AFFINE));
        }
        let undefined = self.poison_where_undefined(results);
        let label = Label { text: op.result_name.clone(), place: op.place().clone(), tile: None };
        self.program.undefined.push(undefined);
        self.program.signals.push((results[0].lanes()[0].value, label));
        Ok(())
    }
}

fn as_view(value: &Value) -> Option<&Rc<View>> {
    if let Value::View(view) = value { Some(view) } else { None }
}

impl Machine for Recorder<'_> {
    fn step(&mut self, op: &Op) -> Result<()> {
        self.operations += 1;
        self.undefined_here.clear();
        if self.operations > MAX_OPERATIONS {
            return Err(Error::unmodelled(op.place(), format!("more than {MAX_OPERATIONS} operations")));
        }
        if STRUCTURE.contains(&op.name.as_str()) { Ok(()) } else { require_arithmetic(op) }
    }

    fn undefined(&mut self, _: &Guard, condition: Term, _: Term, _: &Op) {
        self.undefined_here.push(condition);
    }

    fn computed(&mut self, op: &Op, operands: &[Value], results: &mut [Value]) -> Result<()> {
        if !op.blocks.is_empty() {
            return Ok(());
        } else if let Some(view) = results.iter().find_map(as_view) {
            return self.add_buffer(op, &view.buffer);
        }
        match operands.iter().find_map(as_view).map(|view| &view.buffer.contents) {
            None => self.add_arithmetic(op, operands, results),
            Some(Contents::Table) if results.is_empty() => {
                Err(Error::unmodelled(op.place(), "a table cannot be written"))
            }
            Some(Contents::Table) => {
                let undefined = self.poison_where_undefined(results);
                self.program.undefined.push(undefined);
                Ok(())
            }
            Some(_) if self.has_poison_subscript(operands) => {
                Err(Error::unmodelled(op.place(), "a subscript may be poison"))
            }
            Some(_) => Ok(()),
        }
    }

    /// A freed buffer keeps its contents, which makes a later use more defined.
    fn free(&mut self, _: &Guard, _: &Buffer, _: &Op) -> Result<()> {
        Ok(())
    }

    fn load(&mut self, _: &Guard, cell: &Cell, op: &Op) -> Result<Signal> {
        let (memory, index) = self.element(cell, op)?;
        Ok(self.add_load(memory, index, op.place()))
    }

    fn store(&mut self, _: &Guard, cell: &Cell, signal: Signal, op: &Op) -> Result<()> {
        let (memory, index) = self.element(cell, op)?;
        self.add_store(memory, index, signal, op.place());
        Ok(())
    }

    fn look_up(&mut self, entries: &Elements, cell: &Cell) -> Option<Term> {
        self.read_rom(entries, cell)
    }

    fn count(&mut self, range: &Range, op: &Op) -> Result<()> {
        self.plan_loop(range, op)?;
        if self.undefined_here.is_empty() {
            Ok(())
        } else {
            Err(Error::unmodelled(op.place(), "a bound of this loop may be poison"))
        }
    }

    fn enter(&mut self, _: &Guard, first: &[Signal], _: &Op) -> Option<Vec<Signal>> {
        self.enter_loop(&first[1..])
    }

    fn leave(&mut self, _: &Guard, next: &[Signal], _: &[Signal]) -> Vec<Signal> {
        self.leave_loop(&next[1..])
    }
}
