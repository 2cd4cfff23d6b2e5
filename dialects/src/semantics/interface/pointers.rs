//! The objects that the caller's pointers lead to. Nothing is known of their extents, so a function may touch only what the
//! earlier one shows to exist.

use std::collections::BTreeMap;
use std::rc::Rc;

use cgra_tv_ir::error::{Error, Result};
use cgra_tv_ir::program::{
    Argument, Buffer, Contents, Interface, Kind, Layout, Object, Owner, Placement, Pointer, Reach, Scalar, Sort,
    Storage, Value, View, plus, times,
};
use cgra_tv_ir::term::Term;
use indexmap::IndexMap;
use itertools::Itertools;

use super::{ADDRESS_BITS, ALIGNED_BITS, Builder};
use crate::ir::{Attribute, Op};
use crate::semantics::attributes::limits_overlap;
use crate::semantics::pointer::flow::{Site, has_pointers};
use crate::semantics::pointer::plan::{flows_of, settled};
use crate::semantics::pointer::usage::Usage;
use crate::semantics::pointer::{
    LOADED, alignment_of_global, bytes_of, is_known_constant, layout, number_of, object_in,
};

/// In a counterexample, each buffer begins at a multiple of 2 to this, but for its lowest bits.
const SPACING_BITS: u32 = 48;
const PAGE_BITS: u32 = 12;
/// That multiple is the count of choices up to its address, and for a pool this plus its number.
const FIRST_POOL: u64 = 1 << 14;
/// The pointers of a program have no more bits.
const POINTER_BITS: u32 = 58;

/// What two functions do with the caller's objects.
#[derive(Default)]
pub struct Uses(BTreeMap<Site, Usage>);

impl Uses {
    pub fn of(functions: [&Op; 2]) -> Self {
        if !functions.iter().any(|function| function.all_ops().any(has_pointers)) {
            return Self::default();
        }
        let [earlier, _] = settled(&flows_of(functions));
        let mut sites = earlier.sites;
        // The later function may then have them at other positions.
        if !functions.iter().map(|function| function.argument_types().len()).all_equal() {
            for position in 0..functions[0].argument_types().len() {
                let usage = sites.entry(Site::Argument(position)).or_default();
                (usage.reach, usage.descends, usage.alignment, usage.is_compared) =
                    (Reach::Anywhere, true, Some(1), true);
            }
        }
        Self(sites)
    }

    pub fn of_argument(&self, function: &Op, name: &str) -> Usage {
        let arguments = function.blocks.iter().take(1).flat_map(|entry| &entry.arguments);
        let position = arguments.into_iter().position(|(_, origin)| origin.name.as_deref() == Some(name));
        position.and_then(|position| self.0.get(&Site::Argument(position))).cloned().unwrap_or_default()
    }
}

fn object_of(argument: &Argument) -> Option<&Rc<Object>> {
    if let Value::Pointer(pointer) = &argument.value { pointer.object() } else { None }
}

impl Builder<'_> {
    fn buffer(&mut self, name: &str, element: Scalar, length: Term, owner: Owner) -> Rc<Buffer> {
        let (number, name, contents) = (self.owners.push(owner), name.into(), Contents::Shared);
        Buffer { number, name, element, sizes: vec![length], contents, length: Some(length), is_dense: true }.into()
    }

    fn pointing_to(&self, name: &str, object: Object) -> Argument {
        let element = object.view().map_or(Scalar::Integer(8), |view| view.buffer.element);
        Argument {
            name: name.into(),
            sort: Sort { kind: Kind::Pointer, element, shape: Vec::new(), layout: None },
            spelling: "!llvm.ptr".into(),
            value: Value::Pointer(Pointer::to(self.t, object.into()).into()),
            start: self.t.number(64, 0),
        }
    }

    fn address(&mut self, name: &str, usage: &Usage) -> Term {
        let address = self.lane(format!("address({name})"), Scalar::Integer(64));
        self.addresses.insert(self.owners.next_idx() - 1, (self.choices.len() as u64, usage.is_compared));
        address
    }

    /// If every `getelementptr` is `inbounds`, a pointer outside its object is as good as one to an empty object. If none
    /// steps back, what lies before it does not matter.
    pub(super) fn pointer(&mut self, name: &str, usage: &Usage, owner: Owner) -> Argument {
        let (t, name_of) = (self.t, |part: &str| format!("{part}({})", name.replace('#', "")));
        let mut choose = |part: &str, is_signed: bool| self.extents(&name_of(part), &[None], is_signed)[0];
        let (origin, length) = if usage.reach == Reach::Inside {
            let before = if usage.descends { choose("before", false) } else { t.number(64, 0) };
            (before, plus(t, before, choose("after", false)))
        } else {
            (choose("offset", true), choose("extent", false))
        };
        let (buffer, address) =
            (self.buffer(name, usage.grain.element(), length, owner), Some(self.address(name, usage)));
        // A run that accesses it is undefined on both sides unless it is so aligned.
        let alignment = usage.alignment.unwrap_or(u64::MAX).min(bytes_of(buffer.element));
        self.pointing_to(
            name,
            Object { origin, address, alignment, reach: usage.reach, ..object_in(t, &buffer, length) },
        )
    }

    /// Adds each `llvm.mlir.global` whose contents are not known, and the memory that loaded pointers lead to.
    pub(super) fn add_pointed_to(
        &mut self,
        functions: [&Op; 2],
        uses: &Uses,
        globals: &mut IndexMap<String, Argument>,
    ) -> Result<()> {
        let t = self.t;
        for (site, usage) in &uses.0 {
            let Site::Global(name) = site else { continue };
            let both = functions.into_iter().filter_map(|function| function.scope.as_ref()?.symbol(name));
            let own =
                both.filter(|global| global.name == "llvm.mlir.global" && !is_known_constant(global)).collect_vec();
            let Some(first) = own.first().filter(|_| !globals.contains_key(&**name)) else { continue };
            let described = |global: &&Op| match global.attribute("global_type") {
                // One that is weak and only declared may be null, and one of no bytes stands for an array of any length.
                Some(Attribute::Type(held)) if crate::symbols::linkage(global) != "extern_weak" => {
                    layout::size_of(held)
                        .map(|size| size.bytes)
                        .filter(|&bytes| bytes > 0)
                        .zip(alignment_of_global(global))
                }
                _ => None,
            };
            let Ok(Some((bytes, alignment))) = own.iter().map(described).all_equal_value() else {
                return Err(Error::unmodelled(
                    first.place(),
                    format!("the size and the alignment of @{name} are not known, or changed"),
                ));
            };
            let owner = if own.iter().all(|global| global.attribute("constant").is_some()) {
                Owner::Constant
            } else {
                Owner::Global
            };
            let (spelt, element) = (format!("@{name}"), usage.grain.element());
            let length = t.number(64, bytes / bytes_of(element));
            let (buffer, address) = (self.buffer(&spelt, element, length, owner), Some(self.address(&spelt, usage)));
            let object = Object { address, alignment, reach: usage.reach, ..object_in(t, &buffer, length) };
            globals.insert(name.to_string(), self.pointing_to(&spelt, object));
        }
        if let Some(usage) = uses.0.get(&Site::Loaded).filter(|usage| usage.escapes || !usage.accesses.is_empty()) {
            let (length, [memory, tables @ ..]) = (t.number(64, 1 << POINTER_BITS), LOADED);
            let whole =
                object_in(t, &self.buffer(memory, usage.grain.element(), length, Owner::Argument(usize::MAX)), length);
            let storage = whole.view().cloned().map_or(Storage::Null, Storage::Loaded);
            let object = Object {
                storage,
                address: Some(t.number(64, 0)),
                alignment: 1,
                reach: usage.reach.max(Reach::Near),
                ..whole
            };
            globals.insert(memory.into(), self.pointing_to(memory, object));
            for (name, bits) in tables.into_iter().zip([ADDRESS_BITS + 1, ADDRESS_BITS]) {
                let (element, layout) =
                    (Scalar::Integer(bits), Some(Layout { sizes: vec![Some(1 << POINTER_BITS)], strided: None }));
                let value =
                    Value::View(View::dense(t, (*self.buffer(name, element, length, Owner::Constant)).clone()).into());
                let sort = Sort { kind: Kind::MemRef, element, shape: Vec::new(), layout };
                globals.insert(
                    name.into(),
                    Argument { name: name.into(), sort, spelling: String::new(), value, start: t.number(64, 0) },
                );
            }
        }
        Ok(())
    }

    /// A proof is for any addresses, but those of a counterexample must agree with where its buffers lie.
    pub(super) fn limit_addresses(&mut self, functions: [&Op; 2], interface: &mut Interface) {
        let (t, is_pooled) = (self.t, self.caller.placement == Placement::Pooled);
        let objects = interface
            .memrefs()
            .filter_map(|(argument, view)| Some((object_of(argument)?.clone(), view.clone())))
            .collect_vec();
        for (object, view) in &objects {
            let own = self.addresses.iter().find(|&(&buffer, _)| number_of(buffer) == object.number);
            let (Some(address), Some((_, &(region, is_compared)))) = (object.address, own) else { continue };
            let base = t.sub(address, times(t, plus(t, view.offset, object.origin), t.number(64, object.unit)));
            let (word, mask, wanted) = match (is_compared, view.is_whole) {
                (false, _) => (address, object.alignment - 1, 0),
                (true, true) => (base, !(1_u64 << PAGE_BITS).saturating_sub(object.alignment), region),
                (true, false) => (base, u64::MAX, FIRST_POOL + usize::from(view.buffer.number) as u64),
            };
            let is_placed = t.equals(t.and(word, t.number(64, mask)), wanted << SPACING_BITS);
            self.limits.push(t.or(t.equals(object.length, 0), is_placed));
        }
        let is_whole_in_pool =
            |object: &Object| !object.is_loaded() && object.alignment >= object.unit.min((ALIGNED_BITS / 8).into());
        interface.shows_every_overlap &= objects.iter().all(|(object, _)| is_whole_in_pool(object));
        if is_pooled && !objects.is_empty() && limits_overlap(functions[0]) {
            self.limits.push(t.truth(false));
        }
    }

    /// An argument whose memory has moved to `view`.
    pub(super) fn moved(&self, argument: &Argument, view: View) -> Value {
        match object_of(argument) {
            Some(object) => {
                let object = Object { storage: Storage::Buffer(view.into()), ..(**object).clone() };
                Value::Pointer(Pointer::to(self.t, object.into()).into())
            }
            None => Value::View(view.into()),
        }
    }
}

/// It has an address for each word, so no pool has a place for it.
pub fn is_loaded(argument: &Argument) -> bool {
    object_of(argument).is_some_and(|object| object.is_loaded())
}
