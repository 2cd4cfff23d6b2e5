//! A function of loop nests over memrefs, as an affine program.
//!
//! The semantics runs the body of each loop once, with a variable for its index, and this machine records the loads and
//! stores. Both arms of a branch are recorded: a store in one writes a choice between its value and the element's old one.
//! An access that is sure to leave its memref is refused. Any other undefined behaviour only poisons what its op gives or
//! writes, and an affine index is never poison. Both make the program more defined than its source, which asks more of the
//! later side and never less.

use std::rc::Rc;

use cgra_tv_ir::affine::Int;
use cgra_tv_ir::circuit::Label;
use cgra_tv_ir::error::{Error, Result};
use cgra_tv_ir::program::affine::AffineProgram;
use cgra_tv_ir::program::plan::Reading;
use cgra_tv_ir::program::{Buffer, Cell, Contents, Guard, Signal, Value, View, defined};
use cgra_tv_ir::term::{Op as Word, Term, Terms};

use super::accesses::{Element, Written};
use super::indices::Indices;
use super::loops::Loops;
use super::memory::Memories;
use super::scans::Gathered;
use super::{body, place_of, require_arithmetic, run};
use crate::arith::unsupported;
use crate::ir::{Elements, Op, Type};
use crate::semantics::{Machine, Range, interface_of};

/// How many operations a function may have once its loops are unrolled.
const MAX_OPERATIONS: usize = 200_000;

/// What an application may hold besides arithmetic and the structured ops of `linalg`.
const STRUCTURE: &str = "func.return affine.for affine.parallel affine.if affine.yield affine.apply affine.min affine.max \
    affine.load affine.store scf.for scf.parallel scf.if scf.yield scf.reduce scf.reduce.return linalg.index linalg.yield \
    memref.load memref.store memref.alloc memref.alloca memref.dealloc memref.get_global";

pub(super) const NOT_AFFINE: &str = "an index must be affine in the loops, and below 2^40";

/// `reading` is a hint, as a plan has it. It decides which loops are unrolled or split, and how wide the allocations are.
pub fn application(function: &Op, reading: &Reading, word_bits: u32) -> Result<AffineProgram> {
    let (body, terms) = (body(function)?, Terms::default());
    let mut recorder = Recorder {
        t: &terms,
        program: AffineProgram { word_bits, place: function.place().clone(), ..AffineProgram::default() },
        indices: Indices::new(&terms, word_bits),
        loops: Loops::new(function, &reading.loop_factors),
        memories: Memories::new(function, &reading.widths),
        written: Vec::new(),
        gathered: Vec::new(),
        scan_lanes: reading.scan_lanes,
        has_scanned: false,
        undefined_here: Vec::new(),
        undefined_branches: Vec::new(),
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
            Value::View(view) => _ = recorder.memories.of_buffers.insert(view.buffer.number, memory),
            _ => argument.value = recorder.add_load(&Element::only(memory), place_of(origin, function)).into(),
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
    pub memories: Memories,
    /// The stores since a loop was last entered or left.
    pub written: Vec<Written>,
    /// The loads at subscripts that depend on data, as long as their memory and their loops stay as they are.
    pub gathered: Vec<Gathered>,
    /// A hint, as a plan has it.
    pub scan_lanes: Int,
    /// Whether the running op is the last of the program's scans.
    pub has_scanned: bool,
    /// The conditions under which the behaviour of the running op is undefined.
    undefined_here: Vec<Term>,
    /// The same for each `if` around it, whose condition may be poison.
    pub undefined_branches: Vec<Term>,
    operations: usize,
}

impl Recorder<'_> {
    pub fn as_data(&mut self, Signal { value, poison }: Signal) -> Signal {
        Signal { value: self.indices.as_data(value), poison: self.indices.as_data(poison) }
    }

    /// The bit that is 1 where the behaviour of the running op is undefined, which is noted in the program.
    fn note_undefined(&mut self) -> Term {
        let undefined = self.indices.as_data(self.t.any(self.undefined_here.iter().copied()));
        self.program.undefined.push(undefined);
        undefined
    }

    /// Turns `results` into data, which is poison where `undefined` is 1.
    fn poison_where(&mut self, undefined: Term, results: &mut [Value]) {
        for result in results {
            let Signal { value, poison } = self.as_data(result.lanes()[0]);
            *result = Signal { value, poison: self.t.or(poison, undefined) }.into();
        }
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
        subscripts.flat_map(Value::lanes).any(|subscript| self.indices.is_set_at_an_end(subscript.poison))
    }

    /// Whether the behaviour of the running op is plainly undefined in some iteration, whatever the data.
    fn is_surely_undefined(&self) -> bool {
        self.undefined_here.iter().any(|&bit| self.indices.is_set_at_an_end(bit))
    }

    /// After an access whose subscripts depend on data. They may be poison, or outside the memref.
    fn end_scan(&mut self, results: &mut [Value]) {
        let (t, undefined) = (self.t, self.note_undefined());
        self.poison_where(undefined, results);
        let scan = self.program.scans.last_mut().expect("the running op's");
        let Some(plain) = &mut scan.store else { return };
        plain.is_undefined = t.or(plain.is_undefined, undefined);
        for store in self.program.accesses[scan.accesses.clone()].iter_mut().filter(|access| access.is_store) {
            store.poison = t.or(store.poison, undefined);
        }
    }

    fn add_arithmetic(&mut self, op: &Op, operands: &[Value], results: &mut [Value]) -> Result<()> {
        if let Some(index) = self.as_index(op, operands, results) {
            results[0] = index.into();
            return Ok(());
        } else if op.name.starts_with("affine.") {
            let (value, extremum) =
                (results[0].lanes()[0].value, if op.name == "affine.min" { Word::Smin } else { Word::Smax });
            let is_affine = op.name != "affine.apply" && self.indices.extremes(value, extremum, true).is_some();
            if !is_affine || self.is_surely_undefined() {
                return Err(Error::unmodelled(op.place(), NOT_AFFINE));
            }
            results[0] = defined(self.t, value).into();
            self.undefined_here.clear();
        }
        let undefined = self.note_undefined();
        self.poison_where(undefined, results);
        let label = Label { text: op.result_name.clone(), place: op.place().clone(), tile: None };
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
        let is_listed = STRUCTURE.split_whitespace().any(|name| name == op.name);
        if !is_listed && op.definition.is_none() {
            return require_arithmetic(op);
        }
        if op.values().any(|value| matches!(value.value_type, Type::Tensor(_))) {
            return Err(Error::unmodelled(
                op.place(),
                format!("{} is on tensors; bufferize the function first", op.name),
            ));
        } else if op.name.ends_with(".if") && op.results.iter().any(|result| result.value_type.is_memref()) {
            return Err(Error::unmodelled(op.place(), "a branch cannot give a memref"));
        }
        Ok(())
    }

    fn undefined(&mut self, guard: &Guard, condition: Term, _: Term, _: &Op) {
        self.undefined_here.push(self.t.and(guard.holds, condition));
    }

    fn computed(&mut self, op: &Op, operands: &[Value], results: &mut [Value]) -> Result<()> {
        if op.name.ends_with(".if") {
            let undefined = self.undefined_branches.pop().filter(|&bit| bit != self.t.truth(false));
            undefined.into_iter().for_each(|undefined| self.poison_where(undefined, results));
            return Ok(());
        } else if !op.blocks.is_empty() {
            return Ok(());
        } else if let Some(view) = results.iter().find_map(as_view) {
            return self.add_buffer(op, &view.buffer);
        }
        match operands.iter().find_map(as_view).map(|view| &view.buffer.contents) {
            None => return self.add_arithmetic(op, operands, results),
            Some(Contents::Table) if results.is_empty() => {
                return Err(Error::unmodelled(op.place(), "a table cannot be written"));
            }
            Some(Contents::Table) => {
                let undefined = self.note_undefined();
                self.poison_where(undefined, results);
            }
            Some(_) if self.has_poison_subscript(operands) => {
                return Err(Error::unmodelled(op.place(), "a subscript may be poison"));
            }
            Some(_) if std::mem::take(&mut self.has_scanned) => self.end_scan(results),
            Some(_) => {}
        }
        Ok(())
    }

    fn branch(&mut self, condition: Term, op: &Op) -> Term {
        // Only an overflow could make an affine condition poison.
        let undefined = if op.name == "affine.if" { self.t.truth(false) } else { self.note_undefined() };
        self.undefined_branches.push(undefined);
        self.indices.as_data(condition)
    }

    /// A freed buffer keeps its contents, which makes a later use more defined.
    fn free(&mut self, _: &Guard, _: &Buffer, _: &Op) -> Result<()> {
        Ok(())
    }

    fn load(&mut self, guard: &Guard, cell: &Cell, op: &Op) -> Result<Signal> {
        self.load_cell(guard, cell, op)
    }

    fn store(&mut self, guard: &Guard, cell: &Cell, signal: Signal, op: &Op) -> Result<()> {
        self.store_cell(guard, cell, signal, op)
    }

    fn look_up(&mut self, entries: &Elements, cell: &Cell) -> Option<Term> {
        self.read_rom(entries, cell)
    }

    fn count(&mut self, range: &Range, op: &Op) -> Result<()> {
        if self.is_surely_undefined() {
            return Err(Error::unmodelled(op.place(), "a bound of this loop may be poison"));
        }
        self.begin_loop(range, op)
    }

    fn leads_loops(&self) -> bool {
        true
    }

    fn next_turn(&mut self, carried: &mut Vec<Signal>) -> Option<[Term; 2]> {
        self.take_turn(carried)
    }
}
