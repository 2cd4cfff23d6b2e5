//! The meaning of a function of upstream's dialects, with poison and undefined behaviour.
//!
//! Both arms of a branch are followed in turn, each under a guard. Memory and loops are left to a [`Machine`], which may
//! unroll a loop or note one iteration that stands for all.

mod affine;
mod aliasing;
pub(crate) mod attributes;
mod blocks;
mod chain;
mod choices;
mod combinations;
mod control;
mod convention;
mod coordinates;
pub(crate) mod effects;
mod finish;
mod floats;
mod globals;
mod interface;
mod library;
mod linalg;
mod lowered;
mod machine;
mod memref;
pub(crate) mod pointer;
mod radix;
mod reading;
mod recorder;
mod reduction;
mod scalar;
mod single;
mod slices;
mod tensor;
mod tosa;
mod transfer;
mod unroller;
mod vector;
mod views;

use std::rc::Rc;

use cgra_tv_ir::error::{Error, Result};
use cgra_tv_ir::program::{BufferId, Finish, Guard, Interface, Signal, Sort, Value, View};
use cgra_tv_ir::term::{Term, Terms, recurse};
use cgra_tv_solve::Regrouping;
use itertools::Itertools;
use rustc_hash::FxHashMap;

use crate::arith::unsupported;
use crate::ir::{self, Block, Op};

pub use crate::symbols::{is_private, reached, users_of};
pub(crate) use affine::{ceiling_quotient, floor_quotient, modulo};
pub(crate) use aliasing::stated_distinct;
pub use attributes::has_narrow_pointers;
pub use attributes::{Caveats, require_modelled, require_plain};
pub(crate) use choices::hides_payloads;
pub use choices::{Choosing, is_inexact, may_choose};
pub use control::Range;
pub use convention::{Convention, Passing, Signature, Source};
pub use effects::first_opaque;
pub use floats::fast_math_flags;
pub(crate) use floats::{Folding, Fusing, Latitude, Reciprocals, Rewrites, Site, fast_math};
pub use globals::{is_table, table_of};
pub use interface::{interface_of, shared_interface};
pub use library::Library;
pub use machine::Machine;
pub use reading::{Contraction, Occurrence, OpenPoint, Reading};
pub use reduction::Order;
pub use single::Formula;

struct Executor<'a> {
    t: &'a Terms,
    machine: &'a mut dyn Machine,
    interface: &'a Interface,
    /// The earlier and the later function.
    pair: [&'a Op; 2],
    library: &'a Library,
    scope: Option<&'a Op>,
    guard: Guard,
    values: FxHashMap<usize, Value>,
    /// By the address of a value of the IR.
    sorts: FxHashMap<*const ir::Value, Rc<Sort>>,
    /// By the address of a global of the IR.
    constants: FxHashMap<*const Op, Rc<View>>,
    tables: FxHashMap<BufferId, globals::Table>,
    callers: Vec<*const Op>,
    /// The names of the functions of the library that are running.
    meanings: Vec<String>,
    /// The number of the next buffer.
    buffers: BufferId,
    /// The buffers of `memref.alloca`.
    stack: Vec<BufferId>,
    effects: effects::State,
    floats: floats::State,
    memrefs: memref::State,
    slices: slices::Slices,
    tensors: tensor::State,
    pointers: pointer::State,
    choosing: Choosing,
    reading: &'a Reading,
    /// Whether some op of the program lets the bits of a NaN be seen.
    can_see_payloads: bool,
    /// Whether the op that is running has the `reassoc` flag.
    may_regroup: bool,
    /// The kinds of float operation that have run with that flag, and without.
    flagged: Regrouping,
    unflagged: Regrouping,
    finish: Finish,
}

/// With the usual choices.
pub fn run(
    t: &Terms,
    machine: &mut dyn Machine,
    function: &Op,
    interface: &Interface,
    library: &Library,
) -> Result<Finish> {
    Execution { function, pair: [function; 2], library, choosing: Choosing::Usual, reading: &Reading::default() }
        .run(t, machine, interface)
}

/// A function, with one meaning for all that MLIR leaves open.
pub struct Execution<'a> {
    pub function: &'a Op,
    /// The earlier and the later function, of which it is one.
    pub pair: [&'a Op; 2],
    pub library: &'a Library,
    pub choosing: Choosing,
    pub reading: &'a Reading,
}

impl Execution<'_> {
    pub fn run(&self, t: &Terms, machine: &mut dyn Machine, interface: &Interface) -> Result<Finish> {
        let Self { function, pair, library, choosing, reading } = *self;
        let (values, sorts, constants, tables, callers, flagged, unflagged) = Default::default();
        let end = function.children().filter(|op| op.name.ends_with(".return")).last().unwrap_or(function);
        let may_show_bits = |op| choices::shows_bits(op) || library.knows(op);
        let mut executor = Executor {
            t,
            machine,
            interface,
            pair,
            library,
            scope: function.scope.as_deref(),
            guard: Guard::always(t),
            values,
            sorts,
            constants,
            tables,
            callers,
            meanings: Vec::new(),
            buffers: interface
                .memrefs()
                .map(|(_, view)| view.buffer.number + 1)
                .max()
                .unwrap_or(BufferId::from(0usize)),
            stack: Vec::new(),
            effects: effects::State::new(pair, interface, library),
            memrefs: memref::State::new(function),
            slices: slices::Slices::default(),
            floats: floats::State::default(),
            tensors: tensor::State::new(function),
            pointers: pointer::State::new(function),
            choosing,
            reading,
            can_see_payloads: interface::may_pun_floats(interface) || function.all_ops().any(may_show_bits),
            may_regroup: false,
            flagged,
            unflagged,
            finish: Finish::new(t, end.place().clone()),
        };
        executor.begin_effects(function)?;
        executor.begin_freezing(function)?;
        executor.called_from_outside(function, end)?;
        executor.end_effects(function, end)?;
        let Executor { flagged, unflagged, finish, .. } = executor;
        Ok(Finish {
            may_regroup_sums: flagged.sums && !unflagged.sums,
            may_regroup_products: flagged.products && !unflagged.products,
            ..finish
        })
    }
}

impl Executor<'_> {
    fn sort(&mut self, value: &ir::Value, op: &Op) -> Result<Rc<Sort>> {
        if let Some(known) = self.sorts.get(&std::ptr::from_ref(value)) {
            return Ok(known.clone());
        }
        let sort = Rc::new(value.value_type.sort(op.place())?);
        self.sorts.insert(value, sort.clone());
        Ok(sort)
    }

    fn result_sort(&mut self, op: &Op) -> Result<Rc<Sort>> {
        self.sort(op.results.first().ok_or_else(|| unsupported(op))?, op)
    }

    fn operands(&self, op: &Op) -> Result<Vec<Value>> {
        op.operands
            .iter()
            .map(|operand| self.values.get(&operand.number).cloned().ok_or_else(|| unsupported(op)))
            .collect()
    }

    fn undefined(&mut self, condition: Term, subject: Term, op: &Op) {
        if self.t.as_number(condition) != Some(0) {
            let unstopped = self.unless_stopped(op);
            self.machine.undefined(unstopped.as_ref().unwrap_or(&self.guard), condition, subject, op);
        }
    }

    /// A value that steers control, where poison is undefined behaviour.
    fn steering(&mut self, signal: Signal, op: &Op) -> Term {
        self.undefined(signal.poison, signal.value, op);
        signal.value
    }

    fn under<T>(&mut self, guard: Guard, work: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let outer = std::mem::replace(&mut self.guard, guard);
        let result = work(self);
        self.guard = outer;
        result
    }

    /// All but the terminator, whose operands it gives. `None` if control does not get there.
    fn block(&mut self, block: &Block, arguments: Vec<Value>) -> Result<Option<Vec<Value>>> {
        let Some((terminator, ops)) = block.ops.split_last() else { return Ok(Some(Vec::new())) };
        if self.guard.is_never(self.t) {
            return Ok(None);
        }
        self.values.extend(block.arguments.iter().map(|(argument, _)| argument.number).zip(arguments));
        for op in ops {
            self.machine.step(op)?;
            let operands = self.operands(op)?;
            let mut results = self.op(op, &operands).map_err(|error| self.with_form(error, op))?;
            if results.len() < op.results.len() || results.contains(&Value::Absent) {
                return Ok(None);
            }
            self.apply_flags_of_call(op, &operands, &mut results)?;
            self.machine.computed(op, &operands, &mut results)?;
            for (result, value) in op.results.iter().zip(results) {
                value
                    .lanes()
                    .iter()
                    .filter(|_| self.callers.len() == 1)
                    .for_each(|lane| self.machine.name(result.number, lane.value));
                self.values.insert(result.number, value);
            }
        }
        self.machine.step(terminator)?;
        self.operands(terminator).map(Some)
    }

    /// The name alone would mislead for an op that has a meaning in other forms. For any other op it stays, since
    /// baselines hold that text.
    fn with_form(&self, error: Error, op: &Op) -> Error {
        if attributes::is_listed(&op.name) && error == unsupported(op) { self.refusal_of_form(op) } else { error }
    }

    /// Too few results say that control does not get past it.
    fn op(&mut self, op: &Op, operands: &[Value]) -> Result<Vec<Value>> {
        self.may_regroup = fast_math_flags(op).any(|flag| ["reassoc", "fast"].contains(&flag));
        if self.can_see_payloads
            && choices::shows_bits(op)
            && let Some((last, value)) = op.operands.last().zip(operands.last())
            && let Some(format) = self.sort(last, op)?.element.format()
        {
            self.show_payloads(format, value.lanes());
        }
        if let Some(results) = self.with_choices(op, operands)? {
            return Ok(results);
        } else if self.library.knows(op) {
            return self.defined_by_user(op, operands);
        }
        match op.name.split_once('.').unwrap_or_default() {
            ("func" | "llvm", "call") if let Some(results) = self.runtime_call(op, operands)? => Ok(results),
            ("memref" | "tensor", "cast") if let Some(result) = self.unranked_cast(op, operands) => Ok(vec![result?]),
            ("vector", "print") => self.print(op, operands).map(|()| Vec::new()),
            ("cf", "assert") => self.assertion(op, operands).map(|()| Vec::new()),
            ("llvm" | "builtin" | "memref", _) if let Some(results) = self.lowered(op, operands)? => Ok(results),
            ("llvm" | "func" | "arith" | "ub", _) if let Some(results) = self.with_pointers(op, operands)? => {
                Ok(results)
            }
            ("linalg", name) => recurse(|| self.linalg(name, op, operands)),
            ("tosa", name) => recurse(|| self.tosa(name, op, operands)),
            _ if let Some(results) = self.with_tensors(op, operands)? => Ok(results),
            ("func" | "llvm", "call") => self.call(op, operands),
            ("scf", name) => recurse(|| self.structured(name, op, operands)),
            ("memref", "alloca_scope") => recurse(|| self.in_frame(op, Vec::new())),
            ("memref", "distinct_objects") => Ok(self.distinct_objects(op, operands)),
            ("affine", name) => recurse(|| self.affine(name, op, operands)),
            ("memref", name) => self.memref(name, op, operands),
            ("vector", name) => self.vector(name, op, operands, None),
            (dialect, _) if !effects::is_modelled(dialect) => self.opaque(op, operands),
            _ => self.elementwise(op, operands),
        }
    }

    fn call(&mut self, op: &Op, operands: &[Value]) -> Result<Vec<Value>> {
        let name = op.string("callee").map_err(|_| unsupported(op))?;
        let types =
            |values: &mut dyn Iterator<Item = &ir::Value>| values.map(|value| value.value_type.clone()).collect_vec();
        let fits = |callee: &&Op| {
            let mut ends = callee.children().filter(|end| end.name.ends_with(".return"));
            callee.blocks.first().is_some_and(|entry| {
                types(&mut entry.arguments.iter().map(|(value, _)| value)) == types(&mut op.operands.iter())
            }) && ends.all(|end| types(&mut end.operands.iter()) == types(&mut op.results.iter()))
        };
        let callee = self.scope.and_then(|module| module.symbol(name));
        if let Some(declaration) = callee.filter(|callee| callee.blocks.is_empty()) {
            let arguments = self.promised(op, "arg_attrs", operands.into())?;
            let arguments = self.seen_from_outside(op, arguments)?;
            let results = self.external_call(op, declaration, &arguments)?;
            return self.promised(op, "res_attrs", results);
        }
        let callee = callee.filter(fits).ok_or_else(|| effects::without_body(op, name))?;
        let turns = self.callers.iter().filter(|&&caller| std::ptr::eq(caller, callee)).count();
        if turns > 0 && !self.machine.may_repeat(&self.guard, turns, op)? {
            return Ok(Vec::new());
        }
        let arguments = self.promised(op, "arg_attrs", operands.into())?;
        let results = self.enter(callee, arguments)?;
        self.promised(op, "res_attrs", results)
    }

    fn enter(&mut self, function: &Op, arguments: Vec<Value>) -> Result<Vec<Value>> {
        if !["func.func", "llvm.func"].contains(&&*function.name) {
            return Err(unsupported(function));
        }
        if self.callers.is_empty() {
            self.note_arguments(function, &arguments);
        }
        let arguments = self.promised(function, "arg_attrs", arguments)?;
        let outer = std::mem::take(&mut self.values);
        self.callers.push(function);
        let results = recurse(|| self.in_frame(function, arguments));
        self.callers.pop();
        self.values = outer;
        self.promised(function, "res_attrs", results?)
    }

    /// Runs a region at whose end its stack is freed.
    fn in_frame(&mut self, op: &Op, arguments: Vec<Value>) -> Result<Vec<Value>> {
        let outer = self.stack.len();
        let arguments = self.copy_arguments(op, arguments)?;
        let results = self.region(op, 0, arguments)?.unwrap_or_default();
        let own = self.stack.split_off(outer);
        self.forget_escaped(op, |buffer| own.contains(&buffer.number))?;
        let is_own = |view: &View| self.candidates(&view.buffer).iter().any(|(_, buffer)| own.contains(&buffer.number));
        match results.iter().any(|result| matches!(result, Value::View(view) if is_own(view))) {
            true => Err(Error::unmodelled(op.place(), "a buffer on the stack outlives its scope")),
            false => Ok(results),
        }
    }
}
