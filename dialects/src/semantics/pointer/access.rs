//! Loads and stores. One through poison, outside its object, after its end or against its alignment is undefined.

use std::hash::BuildHasher;
use std::rc::Rc;

use cgra_tv_ir::error::Result;
use cgra_tv_ir::program::{Contents, Object, Pointer, Scalar, Side, Signal, Storage, Value, View, defined, plus};
use cgra_tv_ir::term::{Term, Terms, Uninterpreted};
use itertools::Itertools;

use super::cells::poison;
use super::flow::{Flow, Site};
use super::layout::{self, Leaf};
use super::moves::Moves;
use super::{LOADED, from_integer, null, refused};
use crate::ir::{Op, Type};
use crate::semantics::{Choosing, Executor, OpenPoint};

/// Each byte of an `undef` in a counterexample. A proof is for any byte.
const UNDEF: u64 = 0xA5;

/// A place in one object.
#[derive(Clone)]
pub struct Spot {
    pub object: Rc<Object>,
    pub root: Term,
    pub offset: Term,
    /// The bit that is 1 where any access from here is undefined.
    pub fault: Term,
}

impl Spot {
    /// So many units further.
    #[must_use]
    pub fn plus(&self, t: &Terms, units: Term) -> Self {
        Self { offset: plus(t, self.offset, units), ..self.clone() }
    }
}

pub fn poison_of(t: &Terms, leaf: Leaf) -> Value {
    match leaf {
        Leaf::Scalar(scalar) => poison(t, scalar.width()).into(),
        Leaf::Pointer => Value::Pointer(Pointer::poison(t).into()),
    }
}

/// The lowest comes first.
pub fn joined(t: &Terms, parts: &[Signal]) -> Signal {
    let values = parts.iter().map(|part| part.value).collect_vec();
    let value = if let [only] = values[..] { only } else { cgra_tv_ir::term::wiring::join(t, &values) };
    Signal { value, poison: t.any(parts.iter().map(|part| part.poison).unique()) }
}

/// `value`, which is also poison where `bit` is 1.
pub fn poisoned(t: &Terms, value: &Value, bit: Term) -> Value {
    value.with_words(&mut value.words().into_iter().map(|word| Signal { poison: t.or(word.poison, bit), ..word }))
}

impl Executor<'_> {
    /// For a word whose poison may stand for `undef`.
    pub(super) fn perhaps_unwritten(&mut self, op: &Op, signal: Signal) -> Signal {
        let (t, width) = (self.t, self.t.width(signal.value));
        if !self.takes_alternative(OpenPoint::Undef, signal.poison, op) {
            return signal;
        }
        // Each use may see another value. To give all one byte is a choice that a proof may make for the earlier side, and
        // for the later only where both just move an `undef` to the same place.
        let (is_computed_with, is_later) = (self.computes_with(op), self.side() == Side::Later);
        if is_computed_with && (is_later && self.choosing == Choosing::Open || self.only_freezes(op)) {
            self.finish.has_choices = true;
            return signal;
        }
        let key = [t.truth(is_computed_with), t.truth(false)];
        let byte = defined(t, self.any_word(t.truth(true), t.number(8, UNDEF), key));
        let pattern = joined(t, &vec![byte; width.div_ceil(8) as usize]).value;
        defined(t, t.ite(signal.poison, t.slice(pattern, 0, width), signal.value))
    }

    /// Whether more may be done with what `op` gives or writes than to move it.
    fn computes_with(&mut self, op: &Op) -> bool {
        let function = self.pair[usize::from(!std::ptr::eq(self.pointers.function, self.pair[0]))];
        let find = || Moves::of(&Flow::of(function, function.scope.as_deref())).computed_with();
        self.pointers.computed_with.get_or_insert_with(find).contains(&std::ptr::from_ref(op))
    }

    /// `freeze` makes the same of `undef` as of poison.
    fn only_freezes(&self, op: &Op) -> bool {
        let uses = |user: &&Op| user.operands.iter().any(|operand| operand.number == op.results[0].number);
        op.name == "llvm.mlir.undef"
            && self.pair[self.side()].all_ops().filter(uses).all(|user| user.name == "llvm.freeze")
    }

    /// It leads to no object.
    pub(super) fn undef_pointer(&mut self, op: &Op) -> Pointer {
        let (t, address) = (self.t, self.perhaps_unwritten(op, poison(self.t, 64)));
        if address.poison == t.truth(true) { Pointer::poison(t) } else { null(t).at(address) }
    }

    /// Does `work` for each object of `pointer`, where it points into that one. Gives its results with their conditions.
    pub(super) fn at_each_spot<T>(
        &mut self,
        op: &Op,
        pointer: &Pointer,
        alignment: u64,
        work: &mut dyn FnMut(&mut Self, &Spot) -> Result<T>,
    ) -> Result<Vec<(Term, T)>> {
        let (t, mut results) = (self.t, Vec::new());
        for (holds, object) in pointer.cases(t) {
            let offset = self.wrapped(&object, pointer.offset.value);
            let spot = Spot { object, root: pointer.root, offset, fault: pointer.offset.poison };
            let result = self.under(self.guard.and(t, holds), |executor| {
                let fault = match spot.object.storage {
                    Storage::Null => t.truth(true),
                    Storage::Unusable(what) => return refused(op, format!("the use of {what}")),
                    Storage::Padded(_) => return refused(op, "an access through a pointer that is also rounded up"),
                    _ => t.or(spot.fault, executor.is_misaligned(op, &spot, alignment, true)?),
                };
                work(executor, &Spot { fault, ..spot })
            })?;
            results.push((holds, result));
        }
        Ok(results)
    }

    pub(super) fn load_aligned(&mut self, op: &Op, pointer: &Pointer, given: &Type, alignment: u64) -> Result<Value> {
        let t = self.t;
        let Some(leaves) = layout::leaves(given) else { return refused(op, format!("loading a {given}")) };
        self.charge(op, leaves.len())?;
        let padding = layout::padding(given, &leaves);
        let cases = self.at_each_spot(op, pointer, alignment, &mut |executor, spot| {
            // The padding at its end must exist too.
            if let Some(&(at, leaf)) = padding.last().filter(|gap| leaves.last().is_some_and(|own| own.0 < gap.0)) {
                executor.access_leaf(op, spot, at, leaf, None)?;
            }
            leaves.iter().map(|&(at, leaf)| executor.access_leaf(op, spot, at, leaf, None)).collect::<Result<Vec<_>>>()
        })?;
        let merged = cases.into_iter().rev().reduce(|(_, otherwise), (holds, then)| {
            let either = |(then, otherwise): (&Value, &Value)| Value::either(t, holds, then, otherwise);
            (holds, then.iter().zip(&otherwise).filter_map(either).collect())
        });
        let values = merged.map(|(_, values)| values).unwrap_or_else(|| {
            self.undefined(t.truth(true), pointer.offset.value, op);
            leaves.iter().map(|&(_, leaf)| poison_of(t, leaf)).collect()
        });
        layout::assembled(given, &mut values.into_iter()).map_or_else(|| refused(op, format!("loading a {given}")), Ok)
    }

    pub(super) fn store_aligned(
        &mut self,
        op: &Op,
        pointer: &Pointer,
        given: &Type,
        value: &Value,
        alignment: u64,
    ) -> Result<()> {
        let Some(mut leaves) = layout::leaves(given) else { return refused(op, format!("storing a {given}")) };
        self.charge(op, leaves.len())?;
        let mut parts = layout::taken_apart(value);
        // Padding is filled with `undef`.
        for (at, leaf) in layout::padding(given, &leaves) {
            leaves.push((at, leaf));
            parts.push(self.perhaps_unwritten(op, poison(self.t, 8 * leaf.bytes() as u32)).into());
        }
        self.undefined(self.t.truth(pointer.targets.is_empty()), pointer.offset.value, op);
        self.at_each_spot(op, pointer, alignment, &mut |executor, spot| {
            let mut all = leaves.iter().zip(&parts);
            all.try_for_each(|(&(at, leaf), part)| executor.access_leaf(op, spot, at, leaf, Some(part)).map(drop))
        })
        .map(drop)
    }

    /// With no promise of alignment.
    pub(in crate::semantics) fn load_from(&mut self, op: &Op, pointer: &Pointer, given: &Type) -> Result<Value> {
        self.load_aligned(op, pointer, given, 1)
    }

    /// Loads, or else stores `stored`, with no promise of alignment.
    pub(in crate::semantics) fn access_through(
        &mut self,
        op: &Op,
        pointer: &Pointer,
        element: Scalar,
        stored: Option<Signal>,
    ) -> Result<Signal> {
        let given = element.format().map_or(Type::Integer(element.width()), Type::Float);
        match stored {
            Some(signal) => self.store_aligned(op, pointer, &given, &signal.into(), 1).map(|()| signal),
            None => Ok(self.load_aligned(op, pointer, &given, 1)?.lanes()[0]),
        }
    }

    /// Loads, or else stores `stored`, so many bytes after `spot`.
    pub(super) fn access_leaf(
        &mut self,
        op: &Op,
        spot: &Spot,
        at: u64,
        leaf: Leaf,
        stored: Option<&Value>,
    ) -> Result<Value> {
        let (t, object) = (self.t, &spot.object);
        if !at.is_multiple_of(object.unit) {
            return refused(op, "an access that splits an element");
        }
        let (mut spot, mut lost) = (spot.plus(t, t.number(64, at / object.unit)), t.truth(false));
        match self.life_of(op, object)? {
            Some((is_alive, true)) if stored.is_none() => lost = t.not(is_alive),
            Some((is_alive, _)) => spot.fault = t.or(spot.fault, t.not(is_alive)),
            None if stored.is_some() && self.pointers.read_only.contains(&object.number) => spot.fault = t.truth(true),
            None => {}
        }
        if let (Leaf::Scalar(Scalar::Float(format)), Some(value)) = (leaf, stored)
            && self.element_in(object).is_none_or(|element| element.format() != Some(format))
        {
            self.show_payloads(format, value.lanes());
        }
        let (value, outside) = match (&object.storage, leaf) {
            _ if t.as_number(spot.fault) == Some(1) => (poison_of(t, leaf), t.truth(true)),
            (Storage::Cells, _) => self.access_cells(op, &spot, leaf, stored)?,
            (_, Leaf::Pointer) => return self.access_pointer(op, &spot, stored),
            (_, Leaf::Scalar(scalar)) => {
                let signal = self.access_words(op, &spot, scalar.width(), stored.map(|value| value.lanes()[0]))?;
                return Ok(Signal { poison: t.or(signal.poison, lost), ..signal }.into());
            }
        };
        let subject = value.words().first().map_or(spot.offset, |word| word.value);
        self.undefined(t.or(spot.fault, outside), subject, op);
        Ok(poisoned(t, &value, lost))
    }

    /// What its words are, as far as they are all alike.
    pub(super) fn element_in(&mut self, object: &Object) -> Option<Scalar> {
        object.view().map(|view| view.buffer.element).or_else(|| {
            let plan = self.pointer_plan();
            Some(plan.0.sites.get(self.pointers.sites.get(&object.number)?)?.grain.element())
        })
    }

    /// The caller's memory holds a pointer as its address.
    fn access_pointer(&mut self, op: &Op, spot: &Spot, stored: Option<&Value>) -> Result<Value> {
        let (t, loaded) = (self.t, self.interface.globals.get(LOADED[0]).map(|memory| &memory.value));
        if spot.object.view().is_none_or(|view| view.buffer.contents != Contents::Shared) {
            return refused(
                op,
                "a pointer in a constant, or in local memory that is large, returned or of a dynamic size,",
            );
        }
        let Some(value @ Value::Pointer(pointer)) = stored else {
            let address = self.access_words(op, spot, 64, None)?;
            if self.pointer_plan().0.reads_pointers_as_numbers && loaded.is_some() {
                return refused(op, "following a pointer of the caller's memory that is also read as a number");
            }
            // Noted here, since it may be only the other function that compares it.
            let is_related = t.truth(self.pointer_plan().0.relates_loaded);
            self.takes_alternative(OpenPoint::Provenance, is_related, op);
            let Some(Value::Pointer(any)) = loaded else { return Ok(Value::Pointer(from_integer(t, address).into())) };
            let mut pointer = any.at(Signal { value: t.number(64, 0), ..address });
            pointer.root = address.value;
            return Ok(Value::Pointer(pointer.into()));
        };
        let is_at_root = t.as_number(pointer.offset.value) == Some(0);
        for target in pointer.targets.iter().filter(|_| loaded.is_some()) {
            match target.storage {
                Storage::Null | Storage::Loaded(_) if is_at_root => {}
                // Its extent is no longer tied to that of its root, so a difference may rest on two that cannot be.
                Storage::Loaded(_) | Storage::Null => {
                    self.finish.nondeterministic = t.or(self.finish.nondeterministic, self.guard.holds)
                }
                _ => {
                    return refused(
                        op,
                        "storing a pointer to an argument, a global or local memory where the function also loads pointers",
                    );
                }
            }
        }
        // If it is loaded again, it has its address and no longer its object.
        if loaded.is_none() && self.pointer_plan().0.sites.contains_key(&Site::Loaded) {
            self.finish.nondeterministic = t.or(self.finish.nondeterministic, self.guard.holds);
        }
        let mut address = self.address_of(op, pointer)?;
        let object = self.callers_object(pointer);
        if self.takes_alternative(OpenPoint::Provenance, t.not(t.equals(object, 0)), op) {
            address.value = t.add(address.value, object);
        }
        self.access_words(op, spot, 64, Some(address)).map(|_| value.clone())
    }

    /// The number of the argument's or the global's object that it leads to, or else 0.
    fn callers_object(&self, pointer: &Pointer) -> Term {
        let (t, none) = (self.t, self.t.number(64, 0));
        pointer.cases(t).into_iter().fold(none, |other, (holds, object)| match (&object.storage, object.address) {
            (Storage::Buffer(_), Some(address)) => {
                let is_null = t.and(t.equals(object.length, 0), t.equals(address, 0));
                t.ite(t.and(holds, t.not(is_null)), t.number(64, object.number), other)
            }
            _ => other,
        })
    }

    fn access_words(&mut self, op: &Op, spot: &Spot, width: u32, stored: Option<Signal>) -> Result<Signal> {
        let (t, view) = (self.t, self.view_of(op, &spot.object)?);
        let word = view.buffer.element.width();
        if width != word && (!width.is_multiple_of(word) || u64::from(word) != 8 * spot.object.unit) {
            return refused(op, format!("an access of {width} bits to elements of {word} bits"));
        }
        let mut parts = Vec::new();
        for position in 0..width / word {
            let part = stored.map(|whole| Signal { value: t.slice(whole.value, position * word, word), ..whole });
            parts.push(self.access_word(op, &view, &spot.plus(t, t.number(64, position.into())), part)?);
        }
        Ok(stored.unwrap_or_else(|| joined(t, &parts)))
    }

    fn access_word(&mut self, op: &Op, view: &View, spot: &Spot, stored: Option<Signal>) -> Result<Signal> {
        let (t, object) = (self.t, &spot.object);
        let [origin, length] = self.extent_of(op, spot)?;
        let mut subscript = plus(t, origin, spot.offset);
        let mut fault = t.or(spot.fault, t.not(t.ult(subscript, length)));
        if object.is_loaded() {
            subscript = plus(t, t.lshr(spot.root, t.number(64, object.unit.ilog2().into())), spot.offset);
            fault = t.or(fault, t.not(t.ult(subscript, object.length)));
        }
        // The earlier function shows that a word may be accessed with a tag only by doing so.
        if let Some(tag) = op.attribute("tbaa").filter(|_| object.address.is_some())
            && self.takes_alternative(OpenPoint::TypeTag, t.truth(true), op)
        {
            let tag = rustc_hash::FxBuildHasher.hash_one(format!("{tag:?}"));
            let place = if object.is_loaded() { subscript } else { spot.offset };
            let key = [t.number(64, tag), t.number(64, object.number), place];
            fault = t.or(fault, t.uninterpreted(Uninterpreted::Choice, 1, &key));
        }
        let mut signal = self.access_unchecked(op, view, &[defined(t, subscript)], stored)?;
        let plan = self.pointer_plan();
        let is_initialised =
            self.pointers.sites.get(&object.number).is_some_and(|site| plan.0.initialised.contains(site));
        if stored.is_none() && self.pointers.locals.contains_key(&object.number) && !is_initialised {
            signal = self.perhaps_unwritten(op, signal);
        }
        match object.address {
            Some(_) => self.undefined(fault, signal.value, op),
            None => self.undefined_at(&view.buffer, subscript, fault, signal.value, op),
        }
        Ok(signal)
    }

    /// The position of the offset 0 among the units that may be accessed from `spot`, and their number.
    pub(super) fn extent_of(&mut self, op: &Op, spot: &Spot) -> Result<[Term; 2]> {
        let (t, interface, object) = (self.t, self.interface, &spot.object);
        let views = [1, 2].map(|part| interface.globals.get(LOADED[part]).and_then(|table| table.view()));
        let ([Some(origins), Some(lengths)], true) = (views, object.is_loaded()) else {
            return Ok([object.origin, object.length]);
        };
        if interface.globals.contains_key(cgra_tv_ir::program::WORLD) {
            return refused(op, "following a loaded pointer in a function that also runs unknown code");
        }
        let is_address = t.and(t.not(t.equals(spot.root, 0)), t.ult(spot.root, lengths.sizes[0]));
        let root = [defined(t, t.ite(is_address, spot.root, t.number(64, 0)))];
        let (origin, length) =
            (self.access_unchecked(op, origins, &root, None)?, self.access_unchecked(op, lengths, &root, None)?);
        Ok([t.sext(origin.value, 64), t.ite(is_address, t.zext(length.value, 64), t.number(64, 0))])
    }
}
