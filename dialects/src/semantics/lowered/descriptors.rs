//! Values as the `llvm` dialect holds them, and back: a memref as a descriptor, and a vector as arrays of its rows.

use std::rc::Rc;

use cgra_tv_ir::error::{Error, Result};
use cgra_tv_ir::program::{Buffer, Contents, Layout, Pointer, Signal, Sort, Storage, Value, View, defined, plus};
use cgra_tv_ir::term::Term;
use itertools::Itertools;

use crate::arith::unsupported;
use crate::ir::{Op, Type};
use crate::semantics::coordinates::are_equal;
use crate::semantics::{Executor, pointer};

const ALLOCATED: &str = "the pointer at which a memref was allocated";

/// The fields of a descriptor.
pub struct Descriptor {
    /// Only for `free`.
    pub allocated: Rc<Pointer>,
    pub aligned: Rc<Pointer>,
    pub offset: Signal,
    pub sizes: Vec<Signal>,
    pub strides: Vec<Signal>,
}

impl Descriptor {
    pub fn of(value: &Value) -> Option<Self> {
        let Value::Aggregate(members) = value else { return None };
        let [Value::Pointer(allocated), Value::Pointer(aligned), offset, arrays @ ..] = &members[..] else {
            return None;
        };
        let [sizes, strides] = [0, 1].map(|position| arrays.get(position).map_or(Vec::new(), Value::words));
        let offset = *offset.lanes().first()?;
        Some(Self { allocated: allocated.clone(), aligned: aligned.clone(), offset, sizes, strides })
    }

    pub fn unpacked(self) -> Vec<Value> {
        let words = [self.offset].into_iter().chain(self.sizes).chain(self.strides).map(Value::from);
        [self.allocated, self.aligned].map(Value::Pointer).into_iter().chain(words).collect()
    }

    fn packed(self) -> Value {
        let (rank, mut fields) = (self.sizes.len(), self.unpacked());
        let words = fields.split_off(3);
        fields.extend(words.chunks(rank.max(1)).map(|array| Value::Aggregate(array.into())));
        Value::Aggregate(fields.into())
    }
}

/// `lanes` in the arrays that `given` has.
pub fn in_rows(lanes: &[Signal], given: &Type) -> Value {
    match given.members().filter(|rows| !rows.is_empty() && lanes.len() >= rows.len()) {
        Some(rows) => {
            Value::Aggregate(lanes.chunks(lanes.len() / rows.len()).map(|row| in_rows(row, rows[0])).collect())
        }
        None => Value::Data(lanes.into()),
    }
}

fn stated_offset(layout: &Layout) -> Option<i64> {
    layout.strided.as_ref().map_or(Some(0), |&(_, offset)| offset)
}

impl Executor<'_> {
    /// `value`, of the sort `old`, as a value of the type `new` that it is lowered to.
    pub(in crate::semantics) fn lowered_to(&mut self, value: &Value, old: &Sort, new: &Type) -> Value {
        match value {
            Value::View(view) if *new == Type::Pointer => Value::Pointer(self.descriptor(view, old).aligned),
            Value::View(view) => self.descriptor(view, old).packed(),
            Value::Data(lanes) => in_rows(lanes, new),
            _ => value.clone(),
        }
    }

    /// The reverse. A descriptor that contradicts its type is poison.
    pub(in crate::semantics) fn raised_to(&mut self, op: &Op, value: &Value, sort: &Sort) -> Result<Value> {
        let t = self.t;
        let Some(layout) = &sort.layout else { return Ok(Value::Data(value.words().into())) };
        let descriptor = match value {
            Value::Pointer(bare) => {
                let stated = |number: Option<i64>| Some(defined(t, t.number(64, number? as u64)));
                let all = |numbers: Vec<Option<i64>>| numbers.into_iter().map(stated).collect::<Option<Vec<_>>>();
                let words = stated(stated_offset(layout)).zip(all(layout.sizes.clone()).zip(all(layout.strides())));
                words.map(|(offset, (sizes, strides))| Descriptor {
                    allocated: bare.clone(),
                    aligned: bare.clone(),
                    offset,
                    sizes,
                    strides,
                })
            }
            _ => Descriptor::of(value),
        };
        let descriptor = descriptor.ok_or_else(|| unsupported(op))?;
        let view = self.described(op, &descriptor)?;
        let element = Sort { element: view.buffer.element, ..sort.clone() };
        if !element.holds_the_same(sort) {
            let reason = format!("a descriptor of {} points to {}", sort.element, element.element);
            return Err(Error::unmodelled(op.place(), reason));
        } else if !self.is_allocation_of(&descriptor, &view.buffer) {
            let reason =
                "the first pointer of this descriptor is not shown to be the one that its buffer was allocated at";
            return Err(Error::unmodelled(op.place(), reason));
        }
        // Code that knows the offset from the type does not look at the field.
        let is_misplaced = stated_offset(layout).map(|offset| t.not(t.equals(descriptor.offset.value, offset as u64)));
        let view = View { poison: t.any([view.poison].into_iter().chain(is_misplaced)), ..view };
        Ok(Value::View(self.as_declared(view, sort, op)?.into()))
    }

    /// It need not be the aligned pointer, so nothing may be accessed through it. Its offset tells whose it is.
    fn allocated_pointer(&self, buffer: &Buffer) -> Pointer {
        let t = self.t;
        pointer::unusable(t, ALLOCATED).at(defined(t, t.number(64, usize::from(buffer.number) as u64)))
    }

    fn is_allocation_of(&self, Descriptor { allocated, aligned, .. }: &Descriptor, buffer: &Buffer) -> bool {
        match allocated.object().map(|object| &object.storage) {
            Some(Storage::Unusable(ALLOCATED)) => allocated.offset == self.allocated_pointer(buffer).offset,
            _ if buffer.contents == Contents::Local => pointer::frees(allocated, aligned),
            // Nothing frees a global.
            _ => !self.interface.is_argument(buffer) || allocated == aligned && self.has_bare_pointers(),
        }
    }

    pub(in crate::semantics) fn descriptor(&mut self, view: &View, sort: &Sort) -> Descriptor {
        let t = self.t;
        let word = |value: Term| Signal { value, poison: view.poison };
        let stated = sort.layout.as_ref().and_then(stated_offset).map(|offset| t.number(64, offset as u64));
        let offset = stated.unwrap_or(view.offset);
        Descriptor {
            allocated: self.allocated_pointer(&view.buffer).into(),
            aligned: self.advanced(&pointer::into_buffer(t, &view.buffer), word(t.number(64, 0))).into(),
            offset: word(offset),
            sizes: view.sizes.iter().copied().map(word).collect(),
            strides: view.strides.iter().copied().map(word).collect(),
        }
    }

    /// The view that `descriptor` gives of the buffer behind its aligned pointer.
    fn described(&mut self, op: &Op, descriptor: &Descriptor) -> Result<View> {
        let (t, Descriptor { aligned, offset, sizes, strides, .. }) = (self.t, descriptor);
        let (buffer, start) = self.buffer_behind(aligned).ok_or_else(|| {
            Error::unmodelled(op.place(), "the aligned pointer of this memref is not shown to lead into one buffer")
        })?;
        let fields = [&start, offset].into_iter().chain(sizes).chain(strides);
        let poison = t.any(fields.map(|field| field.poison).unique());
        let [sizes, strides] = [sizes, strides].map(|signals| signals.iter().map(|signal| signal.value).collect_vec());
        let offset = plus(t, start.value, offset.value);
        let words = |view: &View| [&[view.offset][..], &view.sizes, &view.strides].concat();
        let given = self.interface.memrefs().map(|(_, view)| (**view).clone()).filter(|view| view.buffer == buffer);
        let dense = View::dense(t, (*buffer).clone());
        let mut known = given.chain((dense.buffer == buffer && buffer.is_dense).then_some(dense.clone()));
        let part = View { buffer: buffer.clone(), offset, sizes, strides, is_whole: false, is_inside: false, ..dense };
        let is_same = |whole: &View| {
            whole.sizes.len() == part.sizes.len()
                && words(whole).into_iter().zip(words(&part)).all(|(a, b)| are_equal(t, a, b))
        };
        Ok(View { poison, ..known.find(is_same).unwrap_or(part) })
    }
}
