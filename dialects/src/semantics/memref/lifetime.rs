//! The ops that make buffers, free them, and tell them apart.

use std::rc::Rc;

use cgra_tv_ir::error::Result;
use cgra_tv_ir::program::{Buffer, Contents, Guard, Layout, Side, Signal, Sort, Value, View, defined, scalars};
use cgra_tv_ir::term::{Copier, Op as Word, Term, Terms, Uninterpreted};
use itertools::Itertools;

use super::is_impossible_size;
use crate::arith::unsupported;
use crate::ir::Op;
use crate::semantics::aliasing::SelfOverlap;
use crate::semantics::effects::kind_of;
use crate::semantics::tensor::unsupported_form;
use crate::semantics::{Choosing, Executor};

/// Whether `bit` is 0 wherever `condition` holds, as far as putting the one into the other shows.
fn excludes(t: &Terms, condition: Term, bit: Term) -> bool {
    let (mut given, mut pending) = (Copier::new(t, t), vec![condition]);
    while let Some(literal) = pending.pop() {
        let node = t.node(literal);
        match node.op {
            Word::And => pending.extend(node.operands()),
            Word::Not => given.bind(node.operands()[0], t.truth(false)),
            _ => given.bind(literal, t.truth(true)),
        }
    }
    t.as_number(given.copy(bit)) == Some(0)
}

/// The strides, the offset and the length of a buffer whose layout is static, and gives each element its own address.
fn static_layout(layout: &Layout) -> Option<(Vec<i64>, i64, i64)> {
    let (strides, offset) = layout.strided.as_ref().filter(|_| SelfOverlap::of(layout) == SelfOverlap::Never)?;
    let strides: Vec<i64> = strides.iter().map(|stride| stride.filter(|&stride| stride >= 0)).collect::<Option<_>>()?;
    let offset = offset.filter(|&offset| offset >= 0)?;
    let mut last = offset;
    for (&stride, &size) in strides.iter().zip(&layout.sizes) {
        last = last.checked_add(stride.checked_mul(size.filter(|&size| size > 0)? - 1)?)?;
    }
    (last < 1 << 47).then(|| (strides, offset, last + 1))
}

impl Executor<'_> {
    pub(in crate::semantics) fn fresh(
        &mut self,
        name: String,
        sort: &Sort,
        sizes: Vec<Term>,
        contents: Contents,
    ) -> View {
        self.buffers += 1;
        let (number, element) = (self.buffers - 1, sort.element);
        View::dense(self.t, Buffer { number, name, element, sizes, contents, length: None, is_dense: true })
    }

    /// A buffer for the result of `op`. It is dense, if its type allows that.
    pub(in crate::semantics) fn new_buffer(&mut self, op: &Op, sizes: Vec<Term>) -> Result<View> {
        let (t, sort) = (self.t, self.result_sort(op)?);
        let layout =
            sort.layout.as_ref().filter(|layout| layout.sizes.len() == sizes.len()).ok_or_else(|| unsupported(op))?;
        let mut known = sizes.iter().filter_map(|&size| t.as_number(size));
        if known.try_fold(1 << 16, |length: i64, size| length.checked_mul(size as i64)).is_none() {
            return Err(unsupported_form(op, "of more elements than any memory has"));
        }
        let mut view = self.fresh(op.result_name.clone(), &sort, sizes, Contents::Local);
        let allows =
            |stated: &Option<i64>, dense: Term| stated.is_none_or(|stated| t.as_number(dense) == Some(stated as u64));
        if let Some((strides, offset)) = &layout.strided
            && !(allows(offset, view.offset)
                && strides.iter().zip(&view.strides).all(|(stated, &dense)| allows(stated, dense)))
        {
            let form = "with a layout that is dynamic, or puts two elements at one address,";
            let (strides, offset, length) = static_layout(layout).ok_or_else(|| unsupported_form(op, form))?;
            let number = |number: i64| t.number(64, number as u64);
            view.buffer = Buffer { length: Some(number(length)), is_dense: false, ..(*view.buffer).clone() }.into();
            (view.strides, view.offset) = (strides.into_iter().map(number).collect(), number(offset));
        }
        self.machine.allocate(&view.buffer);
        Ok(view)
    }

    /// The sizes in the result's type, with one of `dynamic` for each that is not static.
    fn allocated_sizes(&mut self, op: &Op, dynamic: &[Value]) -> Result<Vec<Term>> {
        let (t, sort, mut dynamic) = (self.t, self.result_sort(op)?, scalars(dynamic).into_iter());
        let size = |size: &Option<i64>| {
            let size = size.map(|size| defined(t, t.number(64, size as u64))).or_else(|| dynamic.next())?;
            self.undefined(is_impossible_size(t, size), size.value, op);
            Some(size.value)
        };
        let sizes = sort.layout.iter().flat_map(|layout| &layout.sizes).map(size).collect::<Option<_>>();
        sizes.filter(|_| dynamic.next().is_none()).ok_or_else(|| unsupported_form(op, "with symbols for its layout"))
    }

    pub(super) fn allocate(&mut self, op: &Op, operands: &[Value]) -> Result<View> {
        let sizes = self.allocated_sizes(op, operands)?;
        let view = self.new_buffer(op, sizes)?;
        self.stack.extend((op.name == "memref.alloca").then_some(view.buffer.number));
        Ok(view)
    }

    pub(super) fn reallocate(&mut self, op: &Op, old: &View, size: &[Value]) -> Result<View> {
        let (t, new) = (self.t, self.allocate(op, size)?);
        let kept = t.ite(t.slt(old.sizes[0], new.sizes[0]), old.sizes[0], new.sizes[0]);
        self.copy_elements(op, &[kept], old, &new)?;
        self.deallocate(op, old).map(|()| new)
    }

    /// `memref.view`, where nothing else uses the bytes. Its elements are then as good as a buffer of their own.
    pub(super) fn view_of_bytes(&mut self, op: &Op, bytes: &View, operands: &[Value]) -> Result<View> {
        let (t, (shift, dynamic)) = (self.t, operands.split_first().ok_or_else(|| unsupported(op))?);
        let (sizes, width) = (self.allocated_sizes(op, dynamic)?, self.result_sort(op)?.element.width());
        let shift = self.steering(shift.lanes()[0], op);
        let fits = || {
            let (size, shift) = (u64::from(width / 8), t.as_number(shift)?);
            let length = sizes.iter().try_fold(size, |length, &size| length.checked_mul(t.as_number(size)?))?;
            Some(shift.is_multiple_of(size) && length.checked_add(shift)? <= t.as_number(bytes.sizes[0])?)
        };
        let is_sole = self.memrefs.uses.sole_views.contains(&std::ptr::from_ref(op));
        if !is_sole || ![8, 16, 32, 64].contains(&width) || fits() != Some(true) {
            return Err(unsupported_form(op, "that is not static, or not the only use of a new buffer,"));
        }
        // The bytes must not be freed yet.
        if t.as_number(bytes.sizes[0]) != Some(0) {
            self.access(op, bytes, &[defined(t, t.number(64, 0))], None)?;
        }
        let view = self.new_buffer(op, sizes)?;
        self.memrefs.viewed.insert(bytes.buffer.number, view.buffer.clone());
        // Only freeing the bytes may free it.
        self.stack.push(view.buffer.number);
        Ok(view)
    }

    /// The guard for a use of `buffer`. A machine makes that undefined where the buffer is freed, and knows nothing of stops.
    pub(super) fn unless_stopped_if_freed(&mut self, op: &Op, buffer: &Buffer) -> Option<Guard> {
        if self.memrefs.freed.contains(&buffer.number) { self.unless_stopped(op) } else { None }
    }

    /// It is undefined if the buffer of `view` is freed by now, unless that has no elements.
    pub(in crate::semantics) fn require_unfreed(&mut self, op: &Op, view: &View) -> Result<()> {
        if !self.memrefs.freed.contains(&view.buffer.number) {
            return Ok(());
        }
        let (t, first) = (self.t, vec![defined(self.t, self.t.number(64, 0)); view.sizes.len()]);
        let has_elements = t.not(t.any(view.sizes.iter().map(|&size| t.equals(size, 0))));
        self.under(self.guard.and(t, has_elements), |executor| executor.access(op, view, &first, None)).map(drop)
    }

    /// Frees the buffer of `view`.
    pub(super) fn deallocate(&mut self, op: &Op, view: &View) -> Result<()> {
        let t = self.t;
        let candidates = self.candidates(&view.buffer);
        let is_on_heap = |executor: &Self, buffer: &Buffer| {
            buffer.contents == Contents::Local && !executor.stack.contains(&buffer.number)
        };
        if !view.is_whole && t.as_number(view.offset) != Some(0) {
            return Err(unsupported_form(op, "of a view that does not start where its buffer does"));
        }
        self.undefined(view.poison, view.offset, op);
        for (is_chosen, buffer) in candidates {
            if self.guard.is_never(t) || !t.is_constant(is_chosen) && excludes(t, is_chosen, self.guard.holds) {
                continue;
            }
            let guard = self.guard.and(t, is_chosen);
            if is_on_heap(self, &buffer) {
                let guard = self.unless_stopped_if_freed(op, &buffer).map_or(guard, |own| own.and(t, is_chosen));
                self.machine.free(&guard, &buffer, op)?;
                self.memrefs.freed.insert(buffer.number);
                if let Some(viewed) = self.memrefs.viewed.get(&buffer.number) {
                    self.machine.free(&guard, viewed, op)?;
                    self.memrefs.freed.insert(viewed.number);
                }
            } else if self.choosing == Choosing::Fabric {
                return Err(unsupported(op));
            } else if self.side() == Side::Later {
                self.undefined(is_chosen, is_chosen, op);
            } else {
                // It may be the function's to free, and then no difference on this run can be seen.
                self.finish.nondeterministic = t.or(self.finish.nondeterministic, guard.holds);
            }
        }
        Ok(())
    }

    /// Where the allocation of a buffer starts, good only for comparing. Two of the caller's may be parts of one.
    fn start_of(&self, buffer: &Buffer) -> Term {
        let t = self.t;
        let number = t.number(64, usize::from(buffer.number) as u64);
        if buffer.contents == Contents::Local {
            return number;
        }
        // Each side numbers its constants as it meets them.
        let number = if buffer.contents == Contents::Table { t.number(64, kind_of(&buffer.name)) } else { number };
        t.or(t.uninterpreted(Uninterpreted::Pair, 64, &[number, number]), t.signed_min(64))
    }

    pub(super) fn address(&self, op: &Op, view: &View) -> Result<Signal> {
        let (t, candidates) = (self.t, self.candidates(&view.buffer));
        let is_view =
            |(_, buffer): &(Term, Rc<Buffer>)| self.memrefs.viewed.values().any(|own| own.number == buffer.number);
        if !self.memrefs.uses.only_compares_addresses || candidates.iter().any(is_view) {
            return Err(unsupported_form(op, "for anything but a test whether two buffers are one"));
        }
        let starts = candidates.iter().map(|(is_chosen, buffer)| (*is_chosen, self.start_of(buffer)));
        let start = starts.reduce(|(_, other), (is_chosen, start)| (is_chosen, t.ite(is_chosen, start, other)));
        Ok(Signal { value: start.ok_or_else(|| unsupported(op))?.1, poison: view.poison })
    }

    fn have_one_allocation(&self, a: &View, b: &View) -> Term {
        let (t, pairs) = (self.t, self.candidates(&a.buffer).into_iter().cartesian_product(self.candidates(&b.buffer)));
        t.any(pairs.map(|((is_a, a), (is_b, b))| {
            match a.contents == Contents::Local || b.contents == Contents::Local {
                true => t.all([is_a, is_b, t.truth(a.number == b.number)]),
                false => t.all([is_a, is_b, t.eq(self.start_of(&a), self.start_of(&b))]),
            }
        }))
    }

    /// `bufferization.dealloc`. It gives for each memref that it retains whether one that it would free is of that buffer.
    pub(in crate::semantics) fn deallocate_unless_retained(
        &mut self,
        op: &Op,
        operands: &[Value],
    ) -> Result<Vec<Value>> {
        let (t, conditions) = (self.t, scalars(operands));
        let conditions = conditions.into_iter().map(|condition| self.steering(condition, op)).collect_vec();
        let views = operands
            .iter()
            .filter_map(|value| if let Value::View(view) = value { Some(view) } else { None })
            .collect_vec();
        if views.len() != conditions.len() + op.results.len() {
            return Err(unsupported(op));
        } else if !self.memrefs.viewed.is_empty() {
            return Err(unsupported_form(op, "beside a memref.view"));
        }
        let (listed, retained) = views.split_at(conditions.len());
        let is_owned = |executor: &Self, view: &View, count: usize| {
            let owners = listed.iter().zip(&conditions).take(count);
            t.any(owners.map(|(other, &condition)| t.and(condition, executor.have_one_allocation(view, other))))
        };
        for (position, (view, &condition)) in listed.iter().zip(&conditions).enumerate() {
            let is_retained = t.any(retained.iter().map(|other| self.have_one_allocation(view, other)));
            let frees = t.all([condition, t.not(is_retained), t.not(is_owned(self, view, position))]);
            self.under(self.guard.and(t, frees), |executor| executor.deallocate(op, view))?;
        }
        Ok(retained.iter().map(|view| defined(t, is_owned(self, view, listed.len())).into()).collect())
    }
}
