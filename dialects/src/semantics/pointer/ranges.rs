//! `memset`, `memcpy`, `memmove` and `strlen`. With a length of 0 they do nothing, whatever their pointers are.

use cgra_tv_ir::error::Result;
use cgra_tv_ir::program::{Pointer, Scalar, Signal, Storage, Value, View, defined, plus};
use cgra_tv_ir::term::Term;
use itertools::Itertools;

use super::access::Spot;
use super::cells::splat;
use super::layout::Leaf;
use super::numbers::{factor, in_units, scaled};
use super::refused;
use super::usage::alignment_of;
use crate::ir::{Attribute, Op};
use crate::semantics::Executor;
use crate::semantics::control::{Path, Turn};
use crate::semantics::coordinates::is_product;

/// A longer range of a buffer is a loop.
const FEW_WORDS: u64 = 32;
/// No object has so many elements.
const TOO_MANY: u64 = 1 << 60;

/// What a range is made of.
enum Pieces {
    /// With their offsets in bytes.
    Listed(Vec<(u64, Leaf)>),
    /// So many of one element, along each axis.
    Counted(Scalar, Vec<Term>),
}

impl Executor<'_> {
    /// `rest` has the length, unless an attribute does.
    pub(super) fn length_in_bytes(&mut self, op: &Op, rest: &[Value]) -> Result<Term> {
        match (rest.first().map(Value::lanes), op.attribute("len").and_then(Attribute::bits)) {
            (Some(&[length]), _) if self.t.width(length.value) <= 64 => Ok(self.t.zext(self.steering(length, op), 64)),
            (None, Some(length)) => Ok(self.t.number(64, length)),
            _ => refused(op, "a length of over 64 bits"),
        }
    }

    /// Of a range that begins at each of `spots`.
    fn pieces(&mut self, op: &Op, spots: &[&Spot], bytes: Term) -> Result<Pieces> {
        let (t, known) = (self.t, self.t.as_number(bytes));
        if let Some(spot) = spots.iter().find(|spot| matches!(spot.object.storage, Storage::Cells)) {
            let is_outside =
                t.or(t.ult(spot.object.length, bytes), t.ult(t.sub(spot.object.length, bytes), spot.offset));
            self.undefined(is_outside, bytes, op);
            return match known.and_then(|bytes| self.cells_in(spot, bytes)) {
                _ if t.as_number(is_outside) == Some(1) => Ok(Pieces::Listed(Vec::new())),
                Some(leaves) => Ok(Pieces::Listed(leaves)),
                None => refused(op, "a range that splits a local variable"),
            };
        }
        let views: Option<Vec<_>> = spots.iter().map(|spot| spot.object.view()).collect();
        let Some(views) = views else {
            self.undefined(t.not(t.equals(bytes, 0)), bytes, op);
            return Ok(Pieces::Listed(Vec::new()));
        };
        let (element, unit, shape) = (views[0].buffer.element, spots[0].object.unit, &views[0].buffer.sizes);
        if !views.iter().map(|view| view.buffer.element.width()).all_equal() {
            return refused(op, "a copy between elements of different widths");
        }
        // All of a memref is taken axis by axis, so that its subscripts are affine whatever its sizes are.
        let is_whole = |spot: &&Spot| {
            t.as_number(plus(t, spot.object.origin, spot.offset)) == Some(0) && spot.object.address.is_none()
        };
        let is_all = |sizes: &[Term]| factor(t, bytes, unit).is_some_and(|count| is_product(t, count, sizes));
        let shaped = spots
            .iter()
            .zip(&views)
            .find(|(spot, view)| is_whole(spot) && view.buffer.is_dense && is_all(&view.buffer.sizes));
        if let Some((_, view)) =
            shaped.filter(|_| known.is_none_or(|bytes| bytes / unit > FEW_WORDS) || shape.len() > 1)
        {
            return Ok(Pieces::Counted(element, view.buffer.sizes.clone()));
        }
        let Some(count) = in_units(t, bytes, unit) else { return refused(op, "a range that splits an element") };
        self.undefined(t.not(t.ult(count, t.number(64, TOO_MANY))), count, op);
        Ok(match t.as_number(count) {
            Some(few @ ..=FEW_WORDS) => Pieces::Listed((0..few).map(|at| (at * unit, Leaf::Scalar(element))).collect()),
            Some(TOO_MANY..) => Pieces::Listed(Vec::new()),
            _ => Pieces::Counted(element, vec![count]),
        })
    }

    /// `work` takes the position of each element in row-major order.
    fn for_each_word(
        &mut self,
        op: &Op,
        sizes: &[Term],
        work: &mut dyn FnMut(&mut Self, Term) -> Result<()>,
    ) -> Result<()> {
        let (t, strides) = (self.t, cgra_tv_ir::program::dense_strides(self.t, sizes).0);
        let ranges = sizes.iter().map(|&size| [t.number(64, 0), size, t.number(64, 1)]).collect_vec();
        self.nest(op, &ranges, &[], &mut |executor, indices| {
            executor.machine.step(op)?;
            let terms = indices
                .iter()
                .zip(&strides)
                .map(|(index, &stride)| cgra_tv_ir::program::times(t, index.lanes()[0].value, stride));
            work(executor, terms.fold(t.number(64, 0), |sum, term| plus(t, sum, term))).map(|()| Some(Vec::new()))
        })
        .map(drop)
    }

    /// Whether there is anything to do. A pointer that is nothing but poison is then undefined.
    fn has_bytes(&mut self, op: &Op, pointers: &[&Pointer], bytes: Term) -> bool {
        let (t, is_poison) = (self.t, pointers.iter().any(|pointer| pointer.targets.is_empty()));
        self.undefined(t.and(t.truth(is_poison), t.not(t.equals(bytes, 0))), bytes, op);
        t.as_number(bytes) != Some(0)
    }

    pub(super) fn set_range(&mut self, op: &Op, to: &Pointer, byte: Signal, bytes: Term) -> Result<()> {
        let t = self.t;
        if !self.has_bytes(op, &[to], bytes) {
            return Ok(());
        }
        let set = |executor: &mut Self, spot: &Spot, at: u64, leaf: Leaf| match splat(t, leaf, byte) {
            Some(value) => executor.access_leaf(op, spot, at, leaf, Some(&value)).map(drop),
            None => refused(op, "setting pointers, or integers that are not whole bytes, to anything but 0"),
        };
        self.at_each_spot(op, to, alignment_of(op, 0), &mut |executor, spot| match executor.pieces(
            op,
            &[spot],
            bytes,
        )? {
            Pieces::Listed(leaves) => leaves.into_iter().try_for_each(|(at, leaf)| set(executor, spot, at, leaf)),
            Pieces::Counted(element, sizes) => executor.for_each_word(op, &sizes, &mut |executor, position| {
                set(executor, &spot.plus(t, position), 0, Leaf::Scalar(element))
            }),
        })
        .map(drop)
    }

    /// From the second to the first. Unless they `may_overlap`, they must be the same range or have no byte in common.
    pub(super) fn copy_range(
        &mut self,
        op: &Op,
        ends: [&Pointer; 2],
        alignments: [u64; 2],
        bytes: Term,
        may_overlap: bool,
    ) -> Result<()> {
        if !self.has_bytes(op, &ends, bytes) {
            return Ok(());
        }
        self.at_each_spot(op, ends[0], alignments[0], &mut |executor, to| {
            executor.at_each_spot(op, ends[1], alignments[1], &mut |executor, from| {
                executor.copy_between(op, [to, from], bytes, may_overlap)
            })
        })
        .map(drop)
    }

    fn copy_between(&mut self, op: &Op, [to, from]: [&Spot; 2], bytes: Term, may_overlap: bool) -> Result<()> {
        let t = self.t;
        let pieces = self.pieces(op, &[to, from], bytes)?;
        let buffers = to.object.view().zip(from.object.view()).map(|(to, from)| [&to.buffer, &from.buffer]);
        let is_one = to.object == from.object || buffers.is_some_and(|[to, from]| to.number == from.number);
        let may_share = is_one || buffers.is_some_and(|[to, from]| self.interface.may_share(to, from));
        if is_one && !may_overlap {
            let position = |spot: &Spot| {
                let start = spot.object.view().map_or(t.number(64, 0), |view| view.offset);
                let own = scaled(t, plus(t, plus(t, start, spot.object.origin), spot.offset), spot.object.unit);
                if spot.object.is_loaded() { plus(t, spot.root, own) } else { own }
            };
            let [a, b] = [to, from].map(position);
            self.undefined(t.and(t.ne(a, b), t.or(t.ult(t.sub(a, b), bytes), t.ult(t.sub(b, a), bytes))), bytes, op);
        }
        let is_marked = may_share && !is_one && !may_overlap;
        if is_marked {
            self.machine.copy_may_overlap(&self.guard);
        }
        match pieces {
            Pieces::Listed(leaves) => {
                let values: Vec<_> =
                    leaves.iter().map(|&(at, leaf)| self.access_leaf(op, from, at, leaf, None)).try_collect()?;
                for (&(at, leaf), value) in leaves.iter().zip(&values) {
                    self.access_leaf(op, to, at, leaf, Some(value))?;
                }
            }
            Pieces::Counted(element, sizes) if may_share && may_overlap => {
                let count = cgra_tv_ir::program::dense_strides(t, &sizes).1;
                let between: View = self.draft(op, element, &[count])?;
                let spot = Spot {
                    object: super::object_in(t, &between.buffer, count).into(),
                    root: to.root,
                    offset: t.number(64, 0),
                    fault: t.truth(false),
                };
                self.copy_words(op, [&spot, from], element, &[count])?;
                self.copy_words(op, [to, &spot], element, &[count])?;
            }
            Pieces::Counted(element, sizes) => self.copy_words(op, [to, from], element, &sizes)?,
        }
        if is_marked {
            self.machine.copy_may_overlap(&self.guard);
        }
        Ok(())
    }

    fn copy_words(&mut self, op: &Op, [to, from]: [&Spot; 2], element: Scalar, sizes: &[Term]) -> Result<()> {
        let (t, leaf) = (self.t, Leaf::Scalar(element));
        self.for_each_word(op, sizes, &mut |executor, position| {
            let value = executor.access_leaf(op, &from.plus(t, position), 0, leaf, None)?;
            executor.access_leaf(op, &to.plus(t, position), 0, leaf, Some(&value)).map(drop)
        })
    }

    pub(super) fn string_length(&mut self, op: &Op, text: &Pointer) -> Result<Vec<Value>> {
        let t = self.t;
        let mut exits = self.repeat(op, vec![defined(t, t.number(64, 0)).into()], &mut |executor, values| {
            executor.machine.step(op)?;
            let (length, mut turn) = (defined(t, values[0].lanes()[0].value), Turn::default());
            let letter = executor.access_through(op, &executor.advanced(text, length), Scalar::Integer(8), None)?;
            let ends = t.equals(executor.steering(letter, op), 0);
            executor.join(
                &mut turn.exits,
                0,
                Path { guard: executor.guard.and(t, ends), values: vec![length.into()] },
                op,
            )?;
            let next = defined(t, t.add(length.value, t.number(64, 1)));
            turn.next = Some(Path { guard: executor.guard.and(t, t.not(ends)), values: vec![next.into()] });
            Ok(turn)
        })?;
        Ok(exits.pop().map(|(_, exit)| exit.values).unwrap_or_default())
    }
}
