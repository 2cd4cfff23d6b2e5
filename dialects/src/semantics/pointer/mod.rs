//! Pointers, structs and arrays of the `llvm` dialect, and the memory that they lead to.
//!
//! A pointer is an offset in the object that it was derived from. An object is kept in a buffer of the [`Machine`], like
//! a memref, or in cells, which are values that loops carry. `plan` decides which from what `flow` and `usage` find in the
//! text. An access that does not fit the plan has no meaning.
//!
//! [`Machine`]: super::Machine

mod access;
mod address;
mod aggregates;
mod allocation;
mod cells;
pub(super) mod flow;
mod globals;
mod idioms;
pub(super) mod layout;
pub(super) mod loops;
mod moves;
mod numbers;
mod passing;
pub(super) mod plan;
mod ranges;
pub(super) mod routines;
pub(super) mod usage;

use std::collections::BTreeMap;
use std::rc::Rc;

use cgra_tv_ir::error::{Error, Result};
use cgra_tv_ir::program::{Buffer, BufferId, Object, Pointer, Reach, Signal, Storage, Value, View};
use cgra_tv_ir::term::{Term, Terms};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Executor;
use super::lowered::Shapes;
use crate::ir::{Op, Type};
use allocation::Local;
use flow::Site;
use plan::Plan;
use routines::Routine;

pub(super) use globals::alignment_of_global;
pub(crate) use globals::{initial_elements, is_known_constant};
pub use layout::bytes_of;

/// The numbers of the objects that no run makes. Each other has that of a buffer, after these.
const NULL: u64 = 0;
const UNUSABLE: u64 = 1;
const INTEGER: u64 = 2;
const FIRST_BUFFER: u64 = 3;

/// Among the globals of an interface: the memory that loaded pointers lead to, and the place and the extent of each.
pub(super) const LOADED: [&str; 3] = ["other memory", "offset of the pointer", "extent of the pointer"];

pub struct State {
    /// Only compared, to tell the sides apart.
    function: *const Op,
    /// Made when the first pointer is met.
    plan: Option<Rc<(Plan, Shapes)>>,
    /// By the numbers of their objects.
    locals: BTreeMap<u64, Local>,
    /// Those that may still be alive.
    instances: FxHashMap<Site, Vec<u64>>,
    sites: FxHashMap<u64, Site>,
    globals: FxHashMap<String, Rc<Object>>,
    read_only: FxHashSet<u64>,
    /// The ops whose `undef` is more than moved. Found when the first is given a value.
    computed_with: Option<FxHashSet<*const Op>>,
    /// How many loops are running whose one iteration stands for all.
    depth: usize,
}

impl State {
    pub fn new(function: &Op) -> Self {
        let (plan, locals, instances, sites, globals, read_only) = Default::default();
        Self { function, plan, locals, instances, sites, globals, read_only, computed_with: None, depth: 0 }
    }
}

pub(super) fn number_of(buffer: BufferId) -> u64 {
    usize::from(buffer) as u64 + FIRST_BUFFER
}

/// One of no bytes.
fn empty_object(t: &Terms, number: u64, storage: Storage, address: Option<Term>) -> Object {
    let zero = t.number(64, 0);
    Object { number, storage, unit: 1, origin: zero, length: zero, address, alignment: 1, reach: Reach::Anywhere }
}

pub fn null(t: &Terms) -> Pointer {
    Pointer::to(t, empty_object(t, NULL, Storage::Null, Some(t.number(64, 0))).into())
}

/// It may be passed around. `what` completes "the use of".
pub fn unusable(t: &Terms, what: &'static str) -> Pointer {
    Pointer::to(t, empty_object(t, UNUSABLE, Storage::Unusable(what), None).into())
}

/// It has an address, and the object there is not known.
fn from_integer(t: &Terms, address: Signal) -> Pointer {
    let storage = Storage::Unusable("a pointer that was made from an integer");
    Pointer::to(t, empty_object(t, INTEGER, storage, Some(t.number(64, 0))).into()).at(address)
}

/// All of a buffer, which must have a length.
pub(super) fn object_in(t: &Terms, buffer: &Rc<Buffer>, length: Term) -> Object {
    let (zero, unit) = (t.number(64, 0), bytes_of(buffer.element));
    let view = View {
        buffer: buffer.clone(),
        offset: zero,
        sizes: vec![length],
        strides: vec![t.number(64, 1)],
        poison: t.truth(false),
        is_whole: buffer.is_dense && buffer.sizes.len() == 1,
        is_inside: true,
    };
    let (number, storage) = (number_of(buffer.number), Storage::Buffer(view.into()));
    Object { number, storage, unit, origin: zero, length, address: None, alignment: unit, reach: Reach::Near }
}

/// To its first element.
pub fn into_buffer(t: &Terms, buffer: &Rc<Buffer>) -> Pointer {
    match buffer.length {
        Some(length) => Pointer::to(t, object_in(t, buffer, length).into()),
        None => unusable(t, "a pointer into memrefs that overlap"),
    }
}

/// Whether `free` takes `allocated` to free the object of `aligned`.
pub fn frees(allocated: &Pointer, aligned: &Pointer) -> bool {
    allocated.object().zip(aligned.object()).is_some_and(|(outer, inner)| match &outer.storage {
        Storage::Padded(own) => own == inner,
        _ => outer == inner,
    })
}

fn refused<T>(op: &Op, what: impl std::fmt::Display) -> Result<T> {
    Err(Error::unmodelled(op.place(), format!("{what} is not supported")))
}

/// `value`, with each pointer in it changed.
fn map_pointers(value: &Value, change: &mut dyn FnMut(&Pointer) -> Pointer) -> Value {
    match value {
        Value::Pointer(pointer) => Value::Pointer(change(pointer).into()),
        Value::Aggregate(members) => {
            Value::Aggregate(members.iter().map(|member| map_pointers(member, change)).collect())
        }
        _ => value.clone(),
    }
}

impl Executor<'_> {
    fn pointer_plan(&mut self) -> Rc<(Plan, Shapes)> {
        let (pair, side) = (self.pair, usize::from(!std::ptr::eq(self.pointers.function, self.pair[0])));
        if let Some(known) = &self.pointers.plan {
            return known.clone();
        }
        let plan = Plan::new(pair, side);
        self.can_see_payloads |= plan.sites.values().any(|usage| usage.grain.puns_floats());
        self.pointers.plan.insert(Rc::new((plan, Shapes::of(pair[side])))).clone()
    }

    /// `None` for an op that is not of this kind.
    pub(super) fn with_pointers(&mut self, op: &Op, operands: &[Value]) -> Result<Option<Vec<Value>>> {
        let (t, one) = (self.t, |value: Value| vec![value]);
        let pointer = |pointer: Pointer| vec![Value::Pointer(pointer.into())];
        if let Some(routine) = Routine::of(op, self.scope) {
            let mut arguments = self.promised(op, "arg_attrs", operands.into())?;
            let declaration = op.string("callee").ok().and_then(|name| self.scope?.symbol(name));
            if let Some(declaration) = declaration {
                arguments = self.promised(declaration, "arg_attrs", arguments)?;
            }
            let mut results = self.routine(op, routine, &arguments)?;
            if let Some(declaration) = declaration {
                results = self.promised(declaration, "res_attrs", results)?;
            }
            return self.promised(op, "res_attrs", results).map(Some);
        }
        Ok(Some(match (op.name.as_str(), operands) {
            ("llvm.load" | "llvm.store", _) if op.attribute("volatile_").is_some() => {
                return refused(op, "a volatile access");
            }
            ("llvm.load" | "llvm.store", _) if crate::arith::is_set(op, "ordering") => {
                return refused(op, "an atomic access");
            }
            ("llvm.load", [Value::Pointer(address)]) => {
                one(self.load_aligned(op, address, &op.results[0].value_type, usage::alignment_of(op, 0))?)
            }
            ("llvm.store", [value, Value::Pointer(address)]) => {
                self.store_aligned(op, address, &op.operands[0].value_type, value, usage::alignment_of(op, 1))?;
                Vec::new()
            }
            ("llvm.getelementptr", [Value::Pointer(base), ..]) if op.results[0].value_type == Type::Pointer => {
                pointer(self.element_pointer(op, base, operands)?)
            }
            ("llvm.mlir.addressof", []) if op.results[0].value_type == Type::Pointer => {
                pointer(self.address_of_global(op, op.string("global_name")?)?)
            }
            ("llvm.intr.lifetime.start" | "llvm.intr.lifetime.end", [Value::Pointer(address)]) => {
                self.mark_lifetime(op, address).map(|()| Vec::new())?
            }
            ("llvm.intr.stacksave", []) => pointer(self.saved_stack()),
            ("llvm.intr.stackrestore", [Value::Pointer(saved)]) => {
                self.restore_stack(op, saved).map(|()| Vec::new())?
            }
            ("llvm.intr.assume", [Value::Data(holds)]) => {
                self.undefined(t.or(holds[0].poison, t.not(holds[0].value)), holds[0].value, op);
                Vec::new()
            }
            ("llvm.intr.expect" | "llvm.intr.expect.with.probability", [value, _]) => one(value.clone()),
            ("llvm.intr.dbg.value" | "llvm.intr.dbg.declare" | "llvm.intr.dbg.label" | "llvm.intr.prefetch", _)
            | ("llvm.intr.experimental.noalias.scope.decl", _) => Vec::new(),
            _ if let Some(value) = self.with_addresses(op, operands)? => one(value),
            _ if let Some(value) = self.with_aggregates(op, operands)? => one(value),
            _ => return Ok(None),
        }))
    }

    fn routine(&mut self, op: &Op, routine: Routine, operands: &[Value]) -> Result<Vec<Value>> {
        let first = || operands.iter().take(op.results.len()).cloned().collect();
        match (routine, operands) {
            _ if crate::arith::is_set(op, "isVolatile") => refused(op, "a volatile access"),
            _ if routine.allocates() => Ok(vec![Value::Pointer(self.allocated(op, routine, operands)?.into())]),
            (Routine::Free, [Value::Pointer(freed)]) => self.free_object(op, freed).map(|()| Vec::new()),
            (Routine::Set, [Value::Pointer(to), Value::Data(byte), rest @ ..]) => {
                let bytes = self.length_in_bytes(op, rest)?;
                self.set_range(op, to, Signal { value: self.t.slice(byte[0].value, 0, 8), ..byte[0] }, bytes)
                    .map(|()| first())
            }
            (Routine::Copy | Routine::Move, [Value::Pointer(to), Value::Pointer(from), rest @ ..]) => {
                let (bytes, alignments) =
                    (self.length_in_bytes(op, rest)?, [0, 1].map(|at| usage::alignment_of(op, at)));
                self.copy_range(op, [to, from], alignments, bytes, routine == Routine::Move).map(|()| first())
            }
            (Routine::StringLength, [Value::Pointer(text)]) => self.string_length(op, text),
            _ => refused(op, format!("{} in another address space", op.name)),
        }
    }
}
