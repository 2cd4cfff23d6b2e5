//! Pointers as arguments and results.

use cgra_tv_ir::error::Result;
use cgra_tv_ir::program::{
    Contents, Object, Pointer, Returned, Role, Scalar, Signal, Storage, Value, View, defined, plus,
};
use cgra_tv_ir::term::Term;

use super::allocation::Request;
use super::flow::{Site, by_value, has_pointers};
use super::numbers::scaled;
use super::routines::Routine;
use super::{layout, map_pointers, null, refused};
use crate::ir::{Attribute, Op};
use crate::semantics::Executor;

impl Executor<'_> {
    /// Before the function that is checked runs.
    pub(in crate::semantics) fn note_arguments(&mut self, function: &Op, arguments: &[Value]) {
        for (position, argument) in arguments.iter().enumerate() {
            map_pointers(argument, &mut |pointer| {
                self.pointers
                    .sites
                    .extend(pointer.targets.iter().map(|object| (object.number, Site::Argument(position))));
                pointer.clone()
            });
        }
        // The plan tells whether the bits of a float are seen, which the first op may need to know.
        if function.all_ops().any(has_pointers) {
            self.pointer_plan();
        }
    }

    /// `pointer` under the attributes of a parameter. `nonnull` and `align` give poison.
    pub(in crate::semantics) fn promised_pointer(
        &mut self,
        op: &Op,
        list: &str,
        position: usize,
        pointer: &Pointer,
    ) -> Result<Pointer> {
        let (t, mut poison) = (self.t, pointer.offset.poison);
        let attribute = |name: &str| op.parameter_attribute(list, position, name);
        let number = |name: &str| attribute(name).and_then(Attribute::bits);
        let is_copied = attribute("llvm.byval").is_some();
        // A routine's alignment is that of its accesses, and a copy's is its own.
        if let Some(alignment) = number("llvm.align")
            .filter(|_| !is_copied && (list != "arg_attrs" || Routine::of(op, self.scope).is_none()))
        {
            for (holds, spot) in self.spots(pointer) {
                poison = t.or(poison, t.and(holds, self.is_misaligned(op, &spot, alignment, false)?));
            }
        }
        let may_be_null = number("llvm.dereferenceable_or_null");
        let is_null = match attribute("llvm.nonnull").is_some() || may_be_null.is_some() {
            true => self.are_equal(op, [pointer, &null(t)])?.value,
            false => t.truth(false),
        };
        if attribute("llvm.nonnull").is_some() {
            poison = t.or(poison, is_null);
        }
        for (bytes, is_excused) in [(number("llvm.dereferenceable"), t.truth(false)), (may_be_null, is_null)] {
            let Some(bytes) = bytes.filter(|&bytes| bytes > 0) else { continue };
            let lacks = self.lacks_bytes(op, pointer, bytes)?;
            self.undefined(t.or(poison, t.and(t.not(is_excused), lacks)), pointer.offset.value, op);
        }
        Ok(pointer.at(Signal { poison, ..pointer.offset }))
    }

    fn lacks_bytes(&mut self, op: &Op, pointer: &Pointer, bytes: u64) -> Result<Term> {
        let (t, mut lacks) = (self.t, self.t.truth(false));
        for (holds, spot) in self.spots(pointer) {
            if let Storage::Unusable(what) = spot.object.storage {
                return refused(op, format!("the use of {what}"));
            }
            let ([origin, length], units) =
                (self.extent_of(op, &spot)?, t.number(64, bytes.div_ceil(spot.object.unit)));
            let (start, life) = (plus(t, origin, spot.offset), self.life_of(op, &spot.object)?);
            let is_freed = life.filter(|&(_, is_on_stack)| !is_on_stack).map(|(is_alive, _)| t.not(is_alive));
            let reasons = [t.ult(length, start), t.ult(t.sub(length, start), units)].into_iter().chain(is_freed);
            lacks = t.or(lacks, t.and(holds, t.any(reasons)));
        }
        Ok(lacks)
    }

    /// In the frame of `function`, which gets a copy of what each `byval` argument points to.
    pub(in crate::semantics) fn copy_arguments(
        &mut self,
        function: &Op,
        mut arguments: Vec<Value>,
    ) -> Result<Vec<Value>> {
        for (position, argument) in arguments.iter_mut().enumerate() {
            let (Some(copied), Value::Pointer(given)) = (by_value(function, position), &*argument) else { continue };
            let Some(size) = layout::size_of(copied) else {
                return refused(function, format!("passing a {copied} by value"));
            };
            let (value, origin) = &function.blocks[0].arguments[position];
            let stated = function.parameter_attribute("arg_attrs", position, "llvm.align").and_then(Attribute::bits);
            let (site, name, bytes) =
                (Site::Local(value.number), origin.name.clone().unwrap_or_default(), self.t.number(64, size.bytes));
            let copy = self.new_object(
                function,
                Request { site, name, bytes, alignment: stated.unwrap_or(size.alignment), is_on_stack: true },
            )?;
            self.copy_range(function, [&copy, given], [1, 1], bytes, true)?;
            *argument = Value::Pointer(copy.into());
        }
        Ok(arguments)
    }

    /// The arguments of a function without a body, with each pointer as a view of one element of its object.
    pub(in crate::semantics) fn seen_from_outside(&mut self, op: &Op, arguments: Vec<Value>) -> Result<Vec<Value>> {
        let t = self.t;
        let seen = |argument: Value| {
            let Value::Pointer(pointer) = &argument else { return Ok(argument) };
            let plan = self.pointer_plan();
            let may_end = |object: &Object| {
                let site = self.pointers.sites.get(&object.number).filter(|site| matches!(site, Site::Local(_)));
                site.and_then(|site| plan.0.sites.get(site)).is_some_and(|usage| usage.is_freed || usage.starts_dead)
            };
            // What a memref was lowered to is not known to the callee as a pointer.
            let is_lowered = |object: &Object| object.address.is_none() && !self.pair[0].all_ops().any(has_pointers);
            match pointer
                .object()
                .filter(|object| !may_end(object) && !is_lowered(object))
                .map(|object| (object, &object.storage))
            {
                Some((_, Storage::Null)) => Ok(pointer.offset.into()),
                Some((object, Storage::Buffer(whole))) if whole.is_whole => {
                    let (sizes, strides, poison) = (Vec::new(), Vec::new(), pointer.offset.poison);
                    let offset = plus(t, object.origin, self.wrapped(object, pointer.offset.value));
                    Ok(Value::View(
                        View { offset, sizes, strides, poison, is_whole: false, ..(**whole).clone() }.into(),
                    ))
                }
                _ => refused(
                    op,
                    "giving unknown code a pointer that was loaded or chosen, or one to memory that holds pointers or has a lifetime,",
                ),
            }
        };
        arguments.into_iter().map(seen).collect()
    }

    /// A result is an object and an offset in bytes. One that is null or was loaded has the object 0, and its address.
    pub(in crate::semantics) fn add_pointer(&mut self, end: &Op, name: &str, pointer: &Pointer) -> Result<()> {
        let (t, zero, plan) = (self.t, self.t.number(64, 0), self.pointer_plan());
        let (mut words, mut new) = ([zero; 4], None);
        for (holds, spot) in self.spots(pointer) {
            let (object, bytes) = (&spot.object, scaled(t, spot.offset, spot.object.unit));
            let whole = if let Storage::Padded(aligned) = &object.storage { aligned } else { object };
            let own = match (&object.storage, object.address) {
                (Storage::Loaded(_), _) => [zero, plus(t, spot.root, bytes), zero, zero],
                (Storage::Null | Storage::Unusable(_), Some(_)) => [zero, bytes, zero, zero],
                (Storage::Buffer(view), Some(address)) if view.buffer.contents == Contents::Shared => {
                    let is_null = t.and(t.equals(object.length, 0), t.equals(address, 0));
                    [t.ite(is_null, zero, t.number(64, object.number)), bytes, zero, zero]
                }
                _ if let Some(view) = whole.view()
                    && new.is_none()
                    && matches!(self.life_of(end, whole), Ok(Some((_, false)))) =>
                {
                    let known =
                        self.finish.buffers.iter().take_while(|other| other.buffer.number != view.buffer.number);
                    let position = known.count();
                    new = Some((position, View::dense(t, (*view.buffer).clone())));
                    // Allocations are paired by their position, and only if their elements are as wide.
                    let kind = u64::from(view.buffer.element.width()) << 1 | u64::from(whole != object);
                    let usage = self.pointers.sites.get(&whole.number).and_then(|site| plan.0.sites.get(site));
                    let alignment = whole.alignment.min(usage.map_or(0, |usage| usage.owed_alignment));
                    let size = scaled(t, whole.length, whole.unit);
                    [t.number(64, !(kind << 32 | position as u64)), bytes, size, t.number(64, alignment)]
                }
                _ => {
                    return refused(
                        end,
                        "returning a pointer to a constant, to the stack or to one of several allocations",
                    );
                }
            };
            words = std::array::from_fn(|at| t.ite(holds, own[at], words[at]));
        }
        let is_allocated = t.zext(self.is_allocated(pointer), 64);
        let parts = ["object", "offset", "bytes", "alignment", "is_allocated"]
            .into_iter()
            .zip(words.into_iter().chain([is_allocated]));
        for (part, value) in parts {
            let signal = Signal { poison: pointer.offset.poison, ..defined(t, value) };
            self.finish.words.push(Returned {
                name: format!("{part}({name})"),
                element: Scalar::Index,
                signal,
                role: Role::Value,
            });
        }
        if let Some((_, view)) = new.filter(|&(position, _)| position == self.finish.buffers.len()) {
            self.finish.buffers.push(view.into());
        }
        Ok(())
    }
}
