//! Pointer arithmetic and comparison, and the way to integers and back.
//!
//! The caller chooses the addresses of its objects. Those of local objects are the allocator's choice, and have no meaning
//! but for what all its choices have in common.

use std::rc::Rc;

use cgra_tv_ir::error::Result;
use cgra_tv_ir::program::{Buffer, Object, Pointer, Reach, Scalar, Signal, Storage, Value, defined, either, plus};
use cgra_tv_ir::term::{Term, Terms};
use itertools::Itertools;

use super::access::Spot;
use super::layout::{self, Flags, Index};
use super::numbers::{in_units, magnitude, scaled, zeros};
use super::{from_integer, map_pointers, refused};
use crate::ir::{Op, Type};
use crate::semantics::{Executor, OpenPoint};

/// No object has so many bytes, and no step of fewer wraps.
const FAR_BITS: u32 = 62;

/// The highest bit that a loaded pointer to an object may have.
const PROVENANCE: u64 = 1 << 57;

/// An index of 64 bits, and the bytes that it is multiplied by.
type Step = (Term, u64);

/// A signal for each case, as one.
fn merged(t: &Terms, cases: Vec<(Term, Signal)>, width: u32) -> Signal {
    let all =
        cases.into_iter().rev().reduce(|(_, otherwise), (holds, then)| (holds, either(t, holds, then, otherwise)));
    all.map_or(super::cells::poison(t, width), |(_, signal)| signal)
}

fn address_at(t: &Terms, spot: &Spot) -> Option<Term> {
    let base = if spot.object.is_loaded() { spot.root } else { spot.object.address? };
    Some(plus(t, base, scaled(t, spot.offset, spot.object.unit)))
}

/// Whether it is known to exist, unlike what a pointer of the caller's leads to.
fn is_certain(object: &Object) -> bool {
    match object.storage {
        Storage::Null | Storage::Unusable(_) | Storage::Loaded(_) => false,
        _ => object.address.is_none() || object.view().is_some_and(|view| view.buffer.name.starts_with('@')),
    }
}

/// Whether a promise of `nusw` or of `nuw` is broken.
fn wraps(t: &Terms, address: Term, steps: &[Step], is_signed: bool) -> Term {
    let exceeds = |wide: Term, is_signed: bool| t.ne(wide, t.extend(is_signed, t.slice(wide, 0, 64), 128));
    let (mut sum, mut broken) = (t.number(128, 0), t.truth(false));
    for &(index, scale) in steps {
        let bytes = t.mul(t.extend(is_signed, index, 128), t.number(128, scale));
        sum = t.add(sum, bytes);
        let reached = t.add(t.zext(address, 128), sum);
        broken = t.any([broken, exceeds(bytes, is_signed), exceeds(sum, is_signed), exceeds(reached, false)]);
    }
    broken
}

impl Executor<'_> {
    /// An offset in bytes has as many bits as a pointer, so one in larger units has fewer.
    pub(super) fn wrapped(&self, object: &Object, offset: Term) -> Term {
        let (width, reach) =
            if self.interface.caller.has_narrow_pointers { (32, Reach::Near) } else { (64, Reach::Anywhere) };
        let (t, bits) = (self.t, width - object.unit.ilog2());
        match object.reach >= reach && magnitude(t, offset) >= bits - 1 {
            true => t.sext(t.slice(offset, 0, bits), 64),
            false => offset,
        }
    }

    /// Each object of `pointer`, with the bit that is 1 where it is in that one.
    pub(super) fn spots(&self, pointer: &Pointer) -> Vec<(Term, Spot)> {
        let spot = |object: Rc<Object>| Spot {
            offset: self.wrapped(&object, pointer.offset.value),
            object,
            root: pointer.root,
            fault: pointer.offset.poison,
        };
        pointer.cases(self.t).into_iter().map(|(holds, object)| (holds, spot(object))).collect()
    }

    pub(super) fn element_pointer(&mut self, op: &Op, base: &Pointer, operands: &[Value]) -> Result<Pointer> {
        let (t, mut poison) = (self.t, base.offset.poison);
        let step = |(index, scale): (Index, u64)| match index {
            Index::Constant(number) => Some((t.number(64, number as u64), scale)),
            Index::Operand(position) => {
                let index = operands[position].lanes().first().filter(|index| t.width(index.value) <= 64)?;
                poison = t.or(poison, index.poison);
                Some((t.sext(index.value, 64), scale))
            }
        };
        match layout::steps(op).and_then(|steps| steps.into_iter().map(step).collect::<Option<Vec<_>>>()) {
            Some(steps) => self.stepped(op, &base.at(Signal { poison, ..base.offset }), &steps, Flags::of(op)),
            None => refused(op, "getelementptr with a type that has no size here, or with an index of over 64 bits,"),
        }
    }

    /// A `getelementptr` without flags.
    pub(in crate::semantics) fn pointer_to_element(
        &mut self,
        op: &Op,
        base: &Pointer,
        element: Scalar,
        index: Signal,
    ) -> Result<Pointer> {
        let (t, step) = (self.t, (self.t.sext(index.value, 64), layout::bytes_of(element)));
        self.stepped(
            op,
            &base.at(Signal { poison: t.or(base.offset.poison, index.poison), ..base.offset }),
            &[step],
            Flags::default(),
        )
    }

    /// So many units further.
    pub(in crate::semantics) fn advanced(&self, pointer: &Pointer, units: Signal) -> Pointer {
        let (t, offset) = (self.t, pointer.offset);
        pointer.at(Signal { value: plus(t, offset.value, units.value), poison: t.or(offset.poison, units.poison) })
    }

    /// Its buffer, if it can have only one, and its offset in elements.
    pub(in crate::semantics) fn buffer_behind(&self, pointer: &Pointer) -> Option<(Rc<Buffer>, Signal)> {
        let object =
            pointer.object().filter(|object| self.t.as_number(object.origin) == Some(0) && !object.is_loaded())?;
        let view = self.view_of(&Op::default(), object).ok()?;
        Some((view.buffer.clone(), pointer.offset))
    }

    fn stepped(&mut self, op: &Op, base: &Pointer, steps: &[Step], flags: Flags) -> Result<Pointer> {
        let (t, mut cases) = (self.t, Vec::new());
        let steps = steps.iter().copied().filter(|&(index, _)| t.as_number(index) != Some(0)).collect_vec();
        if steps.is_empty() {
            return Ok(base.clone());
        }
        for (holds, spot) in self.spots(base) {
            let (unit, mut offsets) =
                (spot.object.unit, vec![if flags.inbounds { spot.offset } else { base.offset.value }]);
            for &(index, scale) in &steps {
                let units = if scale.is_multiple_of(unit) {
                    Some(scaled(t, index, scale / unit))
                } else {
                    in_units(t, scaled(t, index, scale), unit)
                };
                let Some(units) = units else { return refused(op, "an offset that splits an element") };
                offsets.push(plus(t, offsets[offsets.len() - 1], units));
            }
            let broken = match address_at(t, &spot) {
                _ if flags.inbounds => self.leaves_object(op, &spot, &steps, &offsets, flags.nuw)?,
                _ if spot.object.reach == Reach::Inside => return refused(op, "this getelementptr without inbounds"),
                Some(address) => {
                    let promised = [(flags.nusw, true), (flags.nuw, false)].into_iter().filter(|&(is_set, _)| is_set);
                    t.any(promised.map(|(_, is_signed)| wraps(t, address, &steps, is_signed)))
                }
                None if flags.nusw || flags.nuw => {
                    return refused(op, "nusw or nuw without inbounds, on an object of unknown address,");
                }
                None => t.truth(false),
            };
            cases.push((holds, Signal { value: offsets[steps.len()], poison: broken }));
        }
        let offset = merged(t, cases, 64);
        Ok(base.at(Signal { poison: t.or(base.offset.poison, offset.poison), ..offset }))
    }

    /// Whether `inbounds` is broken on the way through `offsets`.
    fn leaves_object(
        &mut self,
        op: &Op,
        spot: &Spot,
        steps: &[Step],
        offsets: &[Term],
        never_descends: bool,
    ) -> Result<Term> {
        let (t, object) = (self.t, &spot.object);
        if let Storage::Unusable(what) = object.storage {
            return refused(op, format!("the use of {what}"));
        }
        let [origin, length] = self.extent_of(op, spot)?;
        let is_outside = |&offset: &Term| t.ult(length, plus(t, origin, offset));
        let mut broken = t.any(offsets[1..].iter().map(is_outside));
        if object.reach != Reach::Inside && t.as_number(plus(t, origin, offsets[0])) != Some(0) {
            let stays = t.all(steps.iter().map(|&(index, _)| t.equals(index, 0)));
            broken = t.and(t.not(stays), t.or(is_outside(&offsets[0]), broken));
        }
        for &(index, scale) in steps.iter().filter(|&&(_, scale)| scale > 0) {
            // A product that wraps may seem to be inside again.
            if scale != object.unit && magnitude(t, index) + scale.next_power_of_two().ilog2() > FAR_BITS {
                let limit = (1 << FAR_BITS) / scale;
                broken = t.any([
                    broken,
                    t.slt(t.number(64, limit), index),
                    t.slt(index, t.number(64, limit.wrapping_neg())),
                ]);
            }
            // A step back from the start is outside anyway.
            let is_first = t.as_number(plus(t, origin, offsets[0])) == Some(0) && steps.len() == 1;
            if never_descends && !is_first {
                broken = t.or(broken, t.slt(index, t.number(64, 0)));
            }
        }
        Ok(broken)
    }

    /// An argument's own alignment is one that each access to it promises, so it holds only `for_access`.
    pub(super) fn is_misaligned(&self, op: &Op, spot: &Spot, alignment: u64, for_access: bool) -> Result<Term> {
        let (t, object) = (self.t, &spot.object);
        let known = if for_access || is_certain(object) { object.alignment } else { 1 };
        let (word, multiple) = match address_at(t, spot) {
            _ if !alignment.is_power_of_two() => return refused(op, format!("an alignment of {alignment}")),
            _ if alignment <= known => (spot.offset, (alignment / object.unit).max(1)),
            Some(address) if !is_certain(object) => (address, alignment),
            _ => {
                return refused(
                    op,
                    format!("a promise of {alignment} bytes of alignment, on an object that is aligned to {known},"),
                );
            }
        };
        Ok(match zeros(t, word) >= multiple.ilog2() {
            true => t.truth(false),
            false => t.not(t.equals(t.and(word, t.number(64, multiple - 1)), 0)),
        })
    }

    pub(super) fn address_of(&self, op: &Op, pointer: &Pointer) -> Result<Signal> {
        let t = self.t;
        let case =
            |(holds, spot): (Term, Spot)| Some((holds, Signal { value: address_at(t, &spot)?, poison: spot.fault }));
        match self.spots(pointer).into_iter().map(case).collect() {
            Some(cases) => Ok(merged(t, cases, 64)),
            None => refused(op, "a use of the address of a memref, a constant or local memory as a number"),
        }
    }

    /// `relate` gives a word for each pair of objects.
    fn related(
        &mut self,
        pointers: [&Pointer; 2],
        width: u32,
        relate: &mut dyn FnMut(&mut Self, &Spot, &Spot) -> Result<Term>,
    ) -> Result<Signal> {
        let (t, mut cases) = (self.t, Vec::new());
        for ((first, a), (second, b)) in self.spots(pointers[0]).into_iter().cartesian_product(self.spots(pointers[1]))
        {
            let holds = t.and(first, second);
            let value = self.under(self.guard.and(t, holds), |executor| relate(executor, &a, &b))?;
            cases.push((holds, Signal { value, poison: t.or(a.fault, b.fault) }));
        }
        Ok(merged(t, cases, width))
    }

    pub(super) fn are_equal(&mut self, op: &Op, pointers: [&Pointer; 2]) -> Result<Signal> {
        let t = self.t;
        self.related(pointers, 1, &mut |executor, a, b| {
            let is_null =
                |spot: &Spot| matches!(spot.object.storage, Storage::Null) && t.as_number(spot.offset) == Some(0);
            let (a, b) = if is_null(a) || !is_null(b) && !is_certain(&a.object) { (b, a) } else { (a, b) };
            let is_inside = |spot: &Spot| match t.as_number(spot.offset) {
                Some(0) => t.truth(true),
                _ if is_null(b) && spot.object.reach == Reach::Inside => t.truth(true),
                _ => t.ult(spot.offset, spot.object.length),
            };
            Ok(match [a, b].map(|spot| address_at(t, spot)) {
                _ if share_base(a, b) => t.eq(a.offset, b.offset),
                _ if let Storage::Unusable(what) = b.object.storage
                    && b.object.address.is_none() =>
                {
                    return refused(op, format!("the use of {what}"));
                }
                // A memref may overlap another.
                [None, _] | [_, None] if [a, b].iter().all(|spot| is_callers(&spot.object)) && !is_null(b) => {
                    return refused(op, "a comparison of pointers into two memrefs");
                }
                [Some(address), _] if is_null(b) && !is_certain(&a.object) => match a.object.reach {
                    Reach::Inside => t.all([t.equals(a.object.length, 0), t.equals(address, 0)]),
                    _ => t.equals(address, 0),
                },
                [Some(first), Some(second)] if !is_certain(&a.object) || !is_certain(&b.object) && !is_null(b) => {
                    t.eq(first, second)
                }
                _ if !is_certain(&a.object) => return refused(op, "a comparison of this pointer"),
                // Two objects have no byte in common, but one may begin where the other ends.
                _ => {
                    let mut differ = is_inside(a);
                    for spot in [a, b].into_iter().filter(|_| is_certain(&b.object)) {
                        differ = t.all([differ, is_inside(spot), t.not(t.equals(spot.object.length, 0))]);
                    }
                    // One may also take the place of another whose life is over.
                    if let [Some((first, _)), Some((second, _))] =
                        [executor.life_of(op, &a.object)?, executor.life_of(op, &b.object)?]
                    {
                        differ = t.all([differ, first, second]);
                    }
                    executor.either_of(t.not(differ), t.truth(false), [t.truth(false), t.truth(true)])
                }
            })
        })
    }

    fn is_below(&mut self, op: &Op, pointers: [&Pointer; 2], is_signed: bool) -> Result<Signal> {
        let t = self.t;
        self.related(pointers, 1, &mut |_, a, b| match (address_at(t, a), address_at(t, b)) {
            // An object may lie across the point where addresses turn negative.
            _ if share_base(a, b) && a.object.reach == Reach::Inside && !is_signed => Ok(t.slt(a.offset, b.offset)),
            (Some(first), Some(second)) => Ok(t.less(is_signed, first, second)),
            _ if share_base(a, b) && a.object.reach == Reach::Near && !is_signed => Ok(t.slt(a.offset, b.offset)),
            _ => refused(op, "an order of pointers that the allocator decides"),
        })
    }

    fn compared_pointers(&mut self, op: &Op, [a, b]: [&Pointer; 2]) -> Result<Signal> {
        // They are eq, ne, and then lt, le, gt and ge, first with a sign and then without.
        let predicate = op.integer("predicate", 0..=9)?;
        let (signal, is_negated) = match (predicate, (predicate + 2) % 4) {
            (..2, _) => (self.are_equal(op, [a, b])?, predicate == 1),
            (_, order @ (0 | 3)) => (self.is_below(op, [a, b], predicate < 6)?, order == 3),
            (_, order) => (self.is_below(op, [b, a], predicate < 6)?, order == 1),
        };
        Ok(Signal { value: if is_negated { self.t.not(signal.value) } else { signal.value }, ..signal })
    }

    fn distance(&mut self, op: &Op, pointers: [&Pointer; 2]) -> Result<Signal> {
        let t = self.t;
        self.related(pointers, 64, &mut |_, a, b| match address_at(t, a).zip(address_at(t, b)) {
            _ if share_base(a, b) && t.as_number(b.offset) == Some(0) => Ok(scaled(t, a.offset, a.object.unit)),
            _ if share_base(a, b) => Ok(scaled(t, t.sub(a.offset, b.offset), a.object.unit)),
            Some((first, second)) => Ok(t.sub(first, second)),
            None => refused(op, "a distance between pointers that the allocator decides"),
        })
    }

    /// Two loaded pointers with one address may lead to different objects. To show that, a bit of the word that was loaded is
    /// taken to be no part of the address.
    fn without_provenance(&self, op: &Op, operands: &[Value]) -> Vec<Value> {
        let t = self.t;
        let is_null = |operand: &Value| matches!(operand, Value::Pointer(own) if own.object().is_some_and(|object| matches!(object.storage, Storage::Null)));
        if !self.takes_alternative(OpenPoint::Provenance, t.truth(!operands.iter().any(is_null)), op) {
            return operands.into();
        }
        let mut masked = |pointer: &Pointer| {
            let mut own = pointer.clone();
            own.root = t.and(own.root, t.number(64, !PROVENANCE));
            own
        };
        operands.iter().map(|operand| map_pointers(operand, &mut masked)).collect()
    }

    /// The ops on addresses. An integer that is only compared, subtracted or aligned stays the pointer that it was made from.
    pub(super) fn with_addresses(&mut self, op: &Op, operands: &[Value]) -> Result<Option<Value>> {
        let (t, name) = (self.t, op.name.as_str());
        let has_pointer = operands.iter().any(|operand| matches!(operand, Value::Pointer(_)));
        let ([result], true) = (&op.results[..], has_pointer || name == "llvm.inttoptr") else { return Ok(None) };
        let plan = self.pointer_plan();
        let is_related = plan.0.relates_loaded && ["llvm.icmp", "llvm.ptrtoint", "llvm.ptrtoaddr"].contains(&name);
        let operands = &if is_related { self.without_provenance(op, operands) } else { operands.to_vec() }[..];
        Ok(Some(match (name, operands) {
            (_, [first, ..])
                if plan.0.aligning.contains_key(&result.number) || plan.0.related.contains(&result.number) =>
            {
                first.clone()
            }
            ("llvm.icmp", [Value::Pointer(a), Value::Pointer(b)]) => self.compared_pointers(op, [a, b])?.into(),
            ("llvm.sub", [Value::Pointer(a), Value::Pointer(b)]) => self.distance(op, [a, b])?.into(),
            ("llvm.icmp" | "llvm.sub", _) => {
                let number = |operand: &Value| match operand {
                    Value::Pointer(pointer) => self.address_of(op, pointer).map(Value::from),
                    _ => Ok(operand.clone()),
                };
                let numbers: Vec<_> = operands.iter().map(number).try_collect()?;
                return Ok(self.elementwise(op, &numbers)?.pop());
            }
            ("llvm.ptrtoint" | "llvm.ptrtoaddr", [Value::Pointer(pointer)]) => {
                let (address, width) = (self.address_of(op, pointer)?, self.result_sort(op)?.element.width());
                Signal { value: resized(t, address.value, width), ..address }.into()
            }
            ("llvm.inttoptr", [Value::Pointer(padded)]) => match padded.object().map(|object| &object.storage) {
                Some(Storage::Padded(aligned)) => Value::Pointer(Pointer::to(t, aligned.clone()).into()),
                _ => return refused(op, "rounding up this pointer"),
            },
            ("llvm.inttoptr", [Value::Data(address)]) if result.value_type == Type::Pointer => {
                let address = Signal { value: resized(t, address[0].value, 64), ..address[0] };
                let is_null = address == defined(t, t.number(64, 0));
                Value::Pointer(if is_null { super::null(t) } else { from_integer(t, address) }.into())
            }
            _ => return Ok(None),
        }))
    }
}

fn is_callers(object: &Object) -> bool {
    object.view().is_some_and(|view| view.buffer.contents == cgra_tv_ir::program::Contents::Shared)
}

/// Whether their offsets count from one address.
fn share_base(a: &Spot, b: &Spot) -> bool {
    let is_unknown = matches!(a.object.storage, Storage::Unusable(_)) && a.object.address.is_none();
    a.object == b.object && !is_unknown && (!a.object.is_loaded() || a.root == b.root)
}

fn resized(t: &Terms, word: Term, width: u32) -> Term {
    if width < t.width(word) { t.slice(word, 0, width) } else { t.zext(word, width) }
}
