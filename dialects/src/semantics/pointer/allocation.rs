//! Local objects, from their allocation to their end. Allocation succeeds.

use std::rc::Rc;

use cgra_tv_ir::error::Result;
use cgra_tv_ir::program::{Buffer, BufferId, Contents, Object, Pointer, Reach, Scalar, Storage, Value, View, defined};
use cgra_tv_ir::term::{Op as Operator, Term};
use itertools::Itertools;

use super::cells::{Cell, Held};
use super::flow::Site;
use super::numbers::{divided, factor, magnitude, scaled};
use super::routines::Routine;
use super::{UNUSABLE, bytes_of, empty_object, layout, number_of, object_in, refused, unusable};
use crate::ir::{Attribute, Op};
use crate::semantics::Executor;
use crate::semantics::coordinates::is_product;

/// No allocation of so many bytes or elements succeeds.
const IMPOSSIBLE_SIZE: u64 = 1 << 60;
/// What `malloc` gives on the targets whose pointers have 64 bits.
pub const MALLOC_ALIGNMENT: u64 = 16;
const SAVED_STACK: &str = "what stacksave gives";

pub struct Local {
    /// Its number on the stack, unless it is on the heap.
    frame: Option<BufferId>,
    /// The first is the bit that is 1 while it is alive. The others are its contents, unless a buffer has those.
    pub cells: Vec<Cell>,
    /// Each `lifetime.start` gives it a new buffer. This is the latest, with the literals under which it started.
    pub current: Option<(Vec<Term>, Rc<View>)>,
    is_padded: bool,
}

/// What is asked for.
pub struct Request {
    pub site: Site,
    pub name: String,
    /// Of 64 bits. It may have wrapped.
    pub bytes: Term,
    pub alignment: u64,
    pub is_on_stack: bool,
}

impl Executor<'_> {
    pub(super) fn allocated(&mut self, op: &Op, routine: Routine, operands: &[Value]) -> Result<Pointer> {
        let t = self.t;
        let words = operands.iter().flat_map(Value::lanes).map(|&lane| self.steering(lane, op)).collect_vec();
        let counted = if let Some(Attribute::Type(counted)) = op.attribute("elem_type") {
            layout::size_of(counted)
        } else {
            None
        };
        let is_on_stack = routine == Routine::Alloca;
        let (bytes, alignment) = match (routine, &words[..], counted) {
            (Routine::Alloca, &[count], Some(one))
                if t.width(count) <= 64 && op.results[0].value_type.pointers() == 1 =>
            {
                let (count, stated) = (t.zext(count, 64), op.attribute("alignment").and_then(Attribute::bits));
                self.undefined(t.ult(t.number(64, IMPOSSIBLE_SIZE / one.bytes.max(1)), count), count, op);
                (scaled(t, count, one.bytes), stated.filter(|&stated| stated > 0).unwrap_or(one.alignment))
            }
            (Routine::Malloc, &[bytes], _) => (bytes, MALLOC_ALIGNMENT),
            (Routine::Calloc, &[a, b], _) => {
                if magnitude(t, a) + magnitude(t, b) >= IMPOSSIBLE_SIZE.ilog2()
                    || !t.is_constant(a)
                    || !t.is_constant(b)
                {
                    let product = t.mul(t.zext(a, 128), t.zext(b, 128));
                    self.undefined(t.ult(t.number(128, IMPOSSIBLE_SIZE), product), a, op);
                }
                (cgra_tv_ir::program::times(t, a, b), MALLOC_ALIGNMENT)
            }
            (Routine::AlignedAlloc, &[alignment, bytes], _)
                if let Some(known) = t.as_number(alignment).filter(|known| known.is_power_of_two()) =>
            {
                (bytes, known)
            }
            _ => return refused(op, "an allocation with this type, address space or alignment"),
        };
        let (site, name) = (Site::Local(op.results[0].number), op.result_name.clone());
        let pointer = self.new_object(op, Request { site, name, bytes, alignment, is_on_stack })?;
        if routine == Routine::Calloc {
            self.set_range(op, &pointer, defined(t, t.number(8, 0)), bytes)?;
        }
        Ok(pointer)
    }

    pub(super) fn new_object(&mut self, op: &Op, request: Request) -> Result<Pointer> {
        let (t, whole, depth) = (self.t, self.pointer_plan(), self.pointers.depth);
        let Request { site, alignment, is_on_stack, .. } = &request;
        let Some(usage) = whole.0.sites.get(site) else { return refused(op, "an allocation in the meaning of an op") };
        let mut cells = vec![Cell::new(Held::written(defined(t, t.truth(!usage.starts_dead)).into()), depth)];
        let (id, alignment) = (self.buffers, usage.padding.unwrap_or(*alignment));
        let object = if let Some((plans, size)) =
            whole.0.cells.get(site).zip(t.as_number(request.bytes).filter(|&size| usage.size == Some(size)))
        {
            self.buffers += 1;
            cells.extend(plans.iter().map(|plan| Cell::new(Held::unwritten(t, plan), depth)));
            Object { length: t.number(64, size), ..empty_object(t, number_of(id), Storage::Cells, None) }
        } else {
            let sizes = self.sizes_to_allocate(op, request.bytes, usage.padding, bytes_of(usage.grain.element()));
            self.buffer_object(request.name.clone(), usage.grain.element(), sizes)
        };
        let object = Rc::new(Object { alignment, reach: usage.reach, ..object });
        let (stack, state) = (&mut self.stack, &mut self.pointers);
        let instances = state.instances.entry(site.clone()).or_default();
        if *is_on_stack {
            let is_in_scope = |number: &u64| {
                state
                    .locals
                    .get(number)
                    .and_then(|local| local.frame)
                    .is_some_and(|own| stack.binary_search(&own).is_ok())
            };
            while instances.pop_if(|number| !is_in_scope(number)).is_some() {}
            stack.push(id);
        }
        instances.push(object.number);
        state.sites.insert(object.number, site.clone());
        let current = object.view().filter(|_| !usage.starts_dead).map(|view| (Vec::new(), view.clone()));
        state.locals.insert(
            object.number,
            Local { frame: is_on_stack.then_some(id), cells, current, is_padded: usage.padding.is_some() },
        );
        if usage.padding.is_none() {
            return Ok(Pointer::to(t, object));
        }
        self.buffers += 1;
        let padded = empty_object(t, number_of(self.buffers - 1), Storage::Padded(object), None);
        self.pointers.sites.insert(padded.number, site.clone());
        Ok(Pointer::to(t, Object { length: request.bytes, alignment: MALLOC_ALIGNMENT, ..padded }.into()))
    }

    /// Those of the memref that it is for, or else one. Rounding up to `padding` may take one byte less than that.
    fn sizes_to_allocate(&mut self, op: &Op, mut bytes: Term, padding: Option<u64>, unit: u64) -> Vec<Term> {
        let (t, whole) = (self.t, self.pointer_plan());
        let node = t.node(bytes);
        let exact = match (node.op, node.operands(), padding) {
            (Operator::Add, &[rest, added], Some(_)) if t.as_number(added) == padding => rest,
            (_, _, Some(padding)) => t.sub(bytes, t.number(64, padding)),
            _ => bytes,
        };
        let fits = |sizes: &Vec<Term>| factor(t, exact, unit).is_some_and(|count| is_product(t, count, sizes));
        if let Some(sizes) = self.shape_of_allocation(&whole.1, op).filter(fits) {
            sizes.iter().for_each(|&size| self.undefined(t.not(t.ult(size, t.number(64, IMPOSSIBLE_SIZE))), size, op));
            return sizes;
        }
        self.undefined(t.not(t.ult(bytes, t.number(64, IMPOSSIBLE_SIZE))), bytes, op);
        if let Some(lost) = padding.map(|padding| t.number(64, padding - 1)) {
            bytes = t.ite(t.ult(bytes, lost), t.number(64, 0), t.sub(bytes, lost));
        }
        vec![divided(t, bytes, unit)]
    }

    fn buffer_object(&mut self, name: String, element: Scalar, sizes: Vec<Term>) -> Object {
        self.buffers += 1;
        let (t, number, contents) = (self.t, self.buffers - 1, Contents::Local);
        let length = cgra_tv_ir::program::dense_strides(t, &sizes).1;
        let buffer = Rc::new(Buffer { number, name, element, sizes, contents, length: Some(length), is_dense: true });
        self.machine.allocate(&buffer);
        object_in(t, &buffer, length)
    }

    /// The buffer that has the contents of `object` at present.
    pub(super) fn view_of(&self, op: &Op, object: &Object) -> Result<Rc<View>> {
        let view = match self.pointers.locals.get(&object.number).map(|local| &local.current) {
            Some(current) => {
                current.as_ref().filter(|(start, _)| self.guard.literals.starts_with(start)).map(|(_, view)| view)
            }
            None => object.view(),
        };
        view.cloned()
            .map_or_else(|| refused(op, "an access to a local array that no lifetime.start is seen to precede"), Ok)
    }

    /// Of a local object: the bit that is 1 where it is alive, and whether it is on the stack.
    pub(super) fn life_of(&self, op: &Op, object: &Object) -> Result<Option<(Term, bool)>> {
        let Some(local) = self.pointers.locals.get(&object.number) else { return Ok(None) };
        if local.frame.is_some_and(|own| self.stack.binary_search(&own).is_err()) {
            return refused(op, "the use of an alloca after its function has returned");
        }
        Ok(Some((local.cells[0].read(self.t, &self.guard.literals).value.lanes()[0].value, local.frame.is_some())))
    }

    /// The bit that is 1 unless its object is freed, or is on the stack.
    pub(in crate::semantics) fn is_allocated(&self, pointer: &Pointer) -> Term {
        let t = self.t;
        let is_gone = |(holds, object): (Term, Rc<Object>)| {
            let own = if let Storage::Padded(own) = &object.storage { own } else { &object };
            match self.life_of(&Op::default(), own) {
                Ok(None) => t.truth(false),
                Ok(Some((is_alive, false))) => t.and(holds, t.not(is_alive)),
                _ => holds,
            }
        };
        t.not(t.any(pointer.cases(t).into_iter().map(is_gone)))
    }

    fn set_life(&mut self, op: &Op, object: u64, is_alive: bool) -> Result<()> {
        self.write_cell(op, object, 0, Held::written(defined(self.t, self.t.truth(is_alive)).into()))
    }

    pub(super) fn free_object(&mut self, op: &Op, pointer: &Pointer) -> Result<()> {
        let t = self.t;
        self.undefined(pointer.offset.poison, pointer.offset.value, op);
        for (holds, spot) in self.spots(pointer) {
            self.under(self.guard.and(t, holds), |executor| {
                executor.undefined(t.not(t.equals(spot.offset, 0)), spot.offset, op);
                let (own, is_padded) =
                    if let Storage::Padded(own) = &spot.object.storage { (own, true) } else { (&spot.object, false) };
                match (executor.life_of(op, own)?, &own.storage) {
                    (Some((is_alive, false)), _) if executor.pointers.locals[&own.number].is_padded == is_padded => {
                        executor.undefined(t.not(is_alive), is_alive, op);
                        executor.set_life(op, own.number, false)
                    }
                    (Some((_, true)), _) => {
                        executor.undefined(t.truth(true), spot.offset, op);
                        Ok(())
                    }
                    (None, Storage::Null) => Ok(()),
                    _ => refused(op, "freeing what the function did not get from malloc, calloc or aligned_alloc"),
                }
            })?;
        }
        Ok(())
    }

    /// A start makes the contents `undef`, even of an object that is alive.
    pub(super) fn mark_lifetime(&mut self, op: &Op, pointer: &Pointer) -> Result<()> {
        let (t, whole, starts) = (self.t, self.pointer_plan(), op.name.ends_with("start"));
        let object = match pointer.object().filter(|_| pointer.offset == defined(t, t.number(64, 0))) {
            Some(object) if matches!(self.life_of(op, object)?, Some((_, true))) => object,
            _ if pointer.targets.is_empty() => return Ok(()),
            _ => return refused(op, "a lifetime marker on anything but an alloca"),
        };
        self.set_life(op, object.number, starts)?;
        let plans = self.pointers.sites.get(&object.number).and_then(|site| whole.0.cells.get(site));
        for (position, plan) in plans.into_iter().flatten().enumerate().filter(|_| starts) {
            self.write_cell(op, object.number, position + 1, Held::unwritten(t, plan))?;
        }
        if let Some(old) = object.view().map(|view| &view.buffer).filter(|_| starts) {
            let new = self.buffer_object(old.name.clone(), old.element, old.sizes.clone());
            let current = new.view().map(|view| (self.guard.literals.clone(), view.clone()));
            self.pointers.locals.entry(object.number).and_modify(|local| local.current = current);
        }
        Ok(())
    }

    /// Its offset is the number of the next object.
    pub(super) fn saved_stack(&self) -> Pointer {
        unusable(self.t, SAVED_STACK).at(defined(self.t, self.t.number(64, number_of(self.buffers))))
    }

    pub(super) fn restore_stack(&mut self, op: &Op, saved: &Pointer) -> Result<()> {
        let is_saved =
            |object: &Rc<Object>| object.number == UNUSABLE && matches!(object.storage, Storage::Unusable(SAVED_STACK));
        let first = self.t.as_number(saved.offset.value).filter(|_| saved.object().is_some_and(is_saved));
        let Some(first) = first.filter(|_| saved.offset.poison == self.t.truth(false)) else {
            return refused(op, "a stackrestore that does not plainly belong to one stacksave");
        };
        let above = self.pointers.locals.range(first..).filter(|(_, local)| local.frame.is_some());
        above
            .map(|(&number, _)| number)
            .collect_vec()
            .into_iter()
            .try_for_each(|number| self.set_life(op, number, false))
    }
}

/// Of the objects that a loop's one iteration makes, which nothing after it can use.
pub fn lost(t: &cgra_tv_ir::term::Terms) -> Rc<Object> {
    let storage = Storage::Unusable("memory after the iteration that allocated it");
    Rc::new(Object { reach: Reach::Anywhere, ..empty_object(t, UNUSABLE, storage, None) })
}
