//! Builds the [`Interface`] of two functions from their types and the globals that they use.

mod pointers;

use std::rc::Rc;

use cgra_tv_ir::error::{Error, Result};
use cgra_tv_ir::program::{
    Argument, Buffer, BufferId, Caller, Choice, Contents, Interface, Kind, Layout, Owner, Placement, Scalar, Sort,
    Value, View, defined, plus, positions, times,
};
use cgra_tv_ir::term::{Term, Terms};
use index_vec::IndexVec;
use indexmap::IndexMap;
use itertools::Itertools;

use super::aliasing::{SelfOverlap, stated_distinct};
use super::convention::parameters;
use super::pointer::layout;
use crate::arith::unsupported;
use crate::ir::{Attribute, Op, Type};
use pointers::Uses;

/// No address space has 2 to this many bytes for a program, so no size, stride or offset is as large.
const ADDRESS_BITS: u32 = 56;
/// What `--assume small-indices` grants, with the sign.
const SMALL_BITS: u32 = 32;
/// A counterexample has no buffer with more than 2 to this many elements.
const REPLAYABLE_BITS: u32 = 40;
/// An element up to this wide is aligned to its size on every target, so two either coincide or do not meet.
const ALIGNED_BITS: u32 = 32;
/// Each has a name, and all are made anew for every attempt at a proof.
const MAX_CHOICES: usize = 1 << 18;

struct Builder<'a> {
    t: &'a Terms,
    caller: Caller,
    given: &'a dyn Fn(usize) -> Option<u64>,
    choices: Vec<Choice>,
    owners: IndexVec<BufferId, Owner>,
    /// What a counterexample must keep to.
    limits: Vec<Term>,
    /// For the object of each pointer: how many choices there are up to its address, and whether that is compared.
    addresses: IndexMap<BufferId, (u64, bool)>,
}

/// For one function by itself.
pub fn interface_of(t: &Terms, function: &Op) -> Result<Interface> {
    shared_interface(t, [function; 2], Caller::default(), &|_| None)
}

/// `given` may fix a choice, by its position.
pub fn shared_interface(
    t: &Terms,
    functions: [&Op; 2],
    caller: Caller,
    given: &dyn Fn(usize) -> Option<u64>,
) -> Result<Interface> {
    let (choices, owners, limits, addresses) = Default::default();
    let mut builder = Builder { t, caller, given, choices, owners, limits, addresses };
    functions[0].blocks.first().ok_or_else(|| unsupported(functions[0]))?;
    let (uses, mut arguments) = (Uses::of(functions), Vec::new());
    for (position, (name, given)) in parameters(functions[0]).iter().enumerate() {
        arguments.push(match given {
            Type::Pointer => builder.pointer(name, &uses.of_argument(functions[0], name), Owner::Argument(position)),
            Type::Aggregate(_) => builder.aggregate(name, given, functions[0])?,
            _ => builder.argument(name, given, functions[0], Owner::Argument(position))?,
        });
    }
    let mut globals = builder.globals(functions)?;
    builder.add_pointed_to(functions, &uses, &mut globals)?;
    let may_overlap_itself =
        |argument: &Argument| argument.sort.layout.as_ref().map(SelfOverlap::of) == Some(SelfOverlap::Possible);
    let mut interface = Interface {
        has_dynamic_strides: arguments.iter().any(may_overlap_itself),
        arguments,
        globals,
        choices: Vec::new(),
        caller,
        overlapping: Vec::new(),
        shows_every_overlap: false,
        is_replayable: t.truth(true),
        distinct: stated_distinct(functions[0]),
        owners: builder.owners.clone(),
    };
    let overlapping = interface.memrefs().filter(|(argument, view)| {
        !caller.never_overlaps && may_overlap_itself(argument) || interface.may_overlap_another(view.buffer.number)
    });
    interface.overlapping = overlapping.map(|(_, view)| view.buffer.number).collect();
    if caller.placement == Placement::Pooled {
        builder.pool_by_width(&mut interface);
    }
    builder.limit_addresses(functions, &mut interface);
    Ok(Interface { choices: builder.choices, is_replayable: t.all(builder.limits), ..interface })
}

/// Whether a float that is stored may be loaded as something else.
pub(super) fn may_pun_floats(interface: &Interface) -> bool {
    let views = interface.memrefs().filter(|(_, view)| interface.overlapping.contains(&view.buffer.number));
    let elements = views.map(|(argument, _)| argument.sort.element).collect_vec();
    !elements.iter().all_equal() && elements.iter().any(|element| element.format().is_some())
}

impl Builder<'_> {
    /// Moves the buffers that may overlap into pools.
    fn pool_by_width(&mut self, interface: &mut Interface) {
        let sharing =
            interface.overlapping.iter().copied().filter(|&number| interface.may_overlap_another(number)).collect_vec();
        let members = interface.arguments.iter_mut().chain(interface.globals.values_mut());
        let members = members.filter(|own| {
            !pointers::is_loaded(own) && own.view().is_some_and(|view| sharing.contains(&view.buffer.number))
        });
        let mut pools = IndexMap::<u32, Vec<&mut Argument>>::new();
        for member in members {
            pools.entry(member.sort.element.width()).or_default().push(member);
        }
        interface.shows_every_overlap = pools.len() <= 1 && pools.keys().all(|&width| width <= ALIGNED_BITS);
        for mut members in pools.into_values().filter(|members| members.len() > 1) {
            self.pool(&mut members);
        }
    }

    /// A word of 64 bits that is chosen among fewer.
    fn narrow_choice(&mut self, name: String, bits: u32, is_signed: bool, is_layout: bool) -> Term {
        let t = self.t;
        let free = || t.extend(is_signed, t.variable(bits - u32::from(!is_signed)), 64);
        let value = (self.given)(self.choices.len()).map_or_else(free, |value| t.number(64, value));
        let limit = 1 << (bits - 1);
        self.choices.push(Choice {
            name,
            value,
            element: Scalar::Index,
            is_layout,
            range: Some(if is_signed { -limit } else { 0 }..limit),
        });
        value
    }

    fn lane(&mut self, name: String, element: Scalar) -> Term {
        if element == Scalar::Index && self.caller.has_small_indices {
            return self.narrow_choice(name, SMALL_BITS, true, false);
        }
        let (t, width) = (self.t, element.width());
        let value = (self.given)(self.choices.len()).map_or_else(|| t.variable(width), |value| t.number(width, value));
        self.choices.push(Choice { name, value, element, is_layout: false, range: None });
        value
    }

    /// The `#` in `name` becomes the axis.
    fn extents(&mut self, name: &str, extents: &[Option<i64>], is_signed: bool) -> Vec<Term> {
        let (t, dynamic) = (self.t, extents.iter().filter(|extent| extent.is_none()).count() as u32);
        let bits = if self.caller.has_small_indices { SMALL_BITS } else { ADDRESS_BITS + 1 };
        let extent = |(axis, extent): (usize, &Option<i64>)| match extent {
            Some(known) => t.number(64, *known as u64),
            None => {
                let value = self.narrow_choice(name.replace('#', &axis.to_string()), bits, is_signed, true);
                self.limits.push(t.at_most(false, value, t.number(64, 1 << (REPLAYABLE_BITS / dynamic))));
                value
            }
        };
        extents.iter().enumerate().map(extent).collect()
    }

    fn globals(&mut self, functions: [&Op; 2]) -> Result<IndexMap<String, Argument>> {
        let mut globals = IndexMap::<String, Argument>::new();
        let used =
            functions.into_iter().filter_map(|function| Some(super::reached(function, function.scope.as_ref()?)));
        for (name, global) in used.flatten().filter(|(_, op)| op.name == "memref.global" && !super::is_table(op)) {
            let Some(Attribute::Type(memref)) = global.attribute("type") else {
                return Err(global.malformed("type", "a type"));
            };
            if !globals.contains_key(name) {
                let owner = if global.attribute("constant").is_some() { Owner::Constant } else { Owner::Global };
                globals.insert(name.into(), self.argument(&format!("@{name}"), memref, global, owner)?);
            } else if globals[name].spelling != memref.to_string() {
                return Err(Error::unmodelled(global.place(), format!("the type of @{name} changed")));
            }
        }
        Ok(globals)
    }

    fn argument(&mut self, name: &str, given: &Type, op: &Op, owner: Owner) -> Result<Argument> {
        let (t, sort) = (self.t, given.sort(op.place())?);
        let value = if let Some(layout) = &sort.layout {
            let view = self.view(name, sort.element, layout);
            self.owners.push(if given.is_tensor() { Owner::Constant } else { owner });
            Value::View(view.into())
        } else if self.choices.len() + sort.lanes() > MAX_CHOICES {
            return Err(Error::unmodelled(
                op.place(),
                format!("the arguments have more than {MAX_CHOICES} lanes in all"),
            ));
        } else {
            let lane = |position: Vec<usize>| {
                let name = if position.is_empty() { name.into() } else { format!("{name}{position:?}") };
                defined(t, self.lane(name, sort.element))
            };
            Value::Data(positions(&sort.shape).map(lane).collect())
        };
        Ok(Argument { name: name.into(), spelling: given.to_string(), sort, value, start: t.number(64, 0) })
    }

    /// A struct or an array of numbers. It has no sort of its own, and passes for its bytes.
    fn aggregate(&mut self, name: &str, given: &Type, op: &Op) -> Result<Argument> {
        let Some(members) = given.members().filter(|_| given.pointers() == 0 && layout::is_small(given)) else {
            return Err(Error::unmodelled(op.place(), format!("an argument of the type {given} is not supported")));
        };
        let member = |(position, member): (usize, &Type)| {
            let name = format!("{name}[{position}]");
            match member {
                Type::Aggregate(_) => self.aggregate(&name, member, op),
                _ => self.argument(&name, member, op, Owner::Constant),
            }
            .map(|own| own.value)
        };
        let value = Value::Aggregate(members.into_iter().enumerate().map(member).try_collect()?);
        let sort = Sort { kind: Kind::Data, element: Scalar::Integer(8), shape: Vec::new(), layout: None };
        Ok(Argument { name: name.into(), spelling: given.to_string(), sort, value, start: self.t.number(64, 0) })
    }

    fn view(&mut self, name: &str, element: Scalar, layout: &Layout) -> View {
        let (t, number) = (self.t, self.owners.next_idx());
        let sizes = self.extents(&format!("dim({name}, #)"), &layout.sizes, false);
        let (contents, length) = (Contents::Shared, None);
        let buffer = Buffer { number, name: name.into(), element, sizes, contents, length, is_dense: true };
        let dense = View::dense(t, buffer.clone());
        let Some((strides, offset)) = &layout.strided else { return dense };
        let strides = self.extents(&format!("stride({name}, #)"), strides, true);
        let offset = self.extents(&format!("offset({name})"), &[*offset], false)[0];
        // The buffer reaches at least to the last element.
        let reach = |(&size, &stride): (&Term, &Term)| {
            t.ite(t.sign(stride), t.number(64, 0), times(t, t.sub(size, t.number(64, 1)), stride))
        };
        let length = buffer.sizes.iter().zip(&strides).map(reach).fold(offset, |end, reach| plus(t, end, reach));
        let overlap = SelfOverlap::of(layout);
        let is_supposed_apart = self.caller.placement == Placement::Apart || self.caller.never_overlaps;
        if overlap == SelfOverlap::Possible && is_supposed_apart {
            let axes = buffer.sizes.iter().copied().zip(strides.iter().copied()).collect_vec();
            self.limits.push(t.or(are_nested(t, axes.iter()), are_nested(t, axes.iter().rev())));
        }
        let is_empty = t.any(buffer.sizes.iter().map(|&size| t.equals(size, 0)));
        let length = t.ite(is_empty, t.number(64, 0), t.add(length, t.number(64, 1)));
        let buffer = Buffer { is_dense: false, length: Some(length), ..buffer }.into();
        let is_whole = overlap == SelfOverlap::Never || overlap == SelfOverlap::Possible && is_supposed_apart;
        View { strides, offset, buffer, is_whole, ..dense }
    }

    /// Gives each member a start in one buffer. Globals lie one after another, and arguments anywhere.
    fn pool(&mut self, members: &mut [&mut Argument]) {
        let t = self.t;
        // Where floats and integers share it, not every NaN in it is as good as another.
        let element = members.iter().map(|member| member.sort.element).all_equal_value();
        let element = element.unwrap_or(Scalar::Integer(members[0].sort.element.width()));
        let (mut pool, mut free) = (None::<Rc<Buffer>>, t.number(64, 0));
        let (mut of_arguments, mut of_globals) = (Vec::new(), Vec::new());
        for member in members {
            let Some(view) = member.view().cloned() else { continue };
            let length = view.buffer.length.expect("the caller's buffers have one");
            if self.owners[view.buffer.number] == Owner::Global {
                (member.start, free) = (free, t.add(free, length));
                of_globals.push([member.start, free]);
            } else {
                member.start = self.extents(&format!("address of {}", member.name.replace('#', "")), &[None], false)[0];
                of_arguments.push([member.start, t.add(member.start, length)]);
            }
            let shared = || Rc::new(Buffer { element, length: None, is_dense: false, ..(*view.buffer).clone() });
            let (buffer, offset) = (pool.get_or_insert_with(shared).clone(), t.add(member.start, view.offset));
            member.value = self.moved(member, View { buffer, offset, is_whole: false, ..(*view).clone() });
        }
        // A real argument lies inside a global or outside it.
        for (&[start, end], &[low, high]) in of_arguments.iter().cartesian_product(&of_globals) {
            let is_inside = t.and(t.at_most(false, low, start), t.at_most(false, end, high));
            self.limits.push(t.any([is_inside, t.at_most(false, end, low), t.at_most(false, high, start)]));
        }
    }
}

/// Whether each stride steps over all the axes before it. An axis is a size and a stride.
fn are_nested<'a>(t: &Terms, axes: impl Iterator<Item = &'a (Term, Term)>) -> Term {
    let (mut reach, mut holds) = (t.number(64, 1), t.truth(true));
    for &(size, stride) in axes {
        holds = t.and(holds, t.at_most(true, reach, stride));
        reach = times(t, size, stride);
    }
    holds
}
