//! The closed list of ways in which a function's signature may stand for an earlier one.

use cgra_tv_ir::error::{Error, Result};
use cgra_tv_ir::program::{Kind, Sort};
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::buffers::{has_open_layout, require_any_layout};
use super::signature::Signature;
use super::wrapper::require_right_wrapper;
use crate::ir::{Op, Type};
use crate::semantics::lowered::{can_be_bare, is_lowered, unpacked};

/// How a function takes the arguments of an earlier one, and where it leaves its results.
pub struct Convention {
    pub arguments: Vec<Passing>,
    pub results: Vec<Source>,
    /// Whether it returns the members of one struct.
    pub is_packed: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Passing {
    Same,
    /// A tensor, as a memref.
    Buffer,
    /// As the fields of a descriptor, one after the other.
    Unpacked,
    /// As the aligned pointer alone.
    Bare,
    /// As one value of the `llvm` dialect.
    Lowered,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Source {
    /// What it returns at this position.
    Returned(usize),
    /// A new buffer, which is passed after the arguments.
    OutParameter,
    /// The earlier function returns its argument at this position, and the later one leaves that to the caller.
    Argument(usize),
}

impl Convention {
    /// Fails if the two are not known to be related.
    pub fn between(earlier: &Op, later: &Op) -> Result<Self> {
        let (old, taken, returned) = (Signature::of(earlier), later.argument_types(), later.result_types());
        let changed = |kind: &str, types: fn(&Op) -> Vec<&Type>| {
            let [old, new] = [earlier, later].map(|function| types(function).iter().join(", "));
            let message = format!(
                "the types of the {kind} changed from ({old}) to ({new}), and how the two calling conventions relate is \
                 not known"
            );
            Error::unmodelled(later.place(), message)
        };
        // No function has both descriptors and bare pointers.
        let passed = |is_bare: bool| {
            let mut further = &taken[..];
            let arguments = old.parameters.iter().map(|(_, given)| passing(given, &mut further, is_bare, later));
            Some((arguments.collect::<Option<Vec<_>>>()?, further))
        };
        let (arguments, further) =
            passed(false).or_else(|| passed(true)).ok_or_else(|| changed("arguments", Op::argument_types))?;
        let members =
            returned.iter().exactly_one().ok().and_then(|only| only.members()).filter(|_| old.results.len() > 1);
        let results = sources(earlier, &old.results, further, members.as_ref().unwrap_or(&returned));
        let results = results.ok_or_else(|| match further {
            [] => changed("results", Op::result_types),
            _ => changed("arguments", Op::argument_types),
        })?;
        let mut buffers = taken.iter().zip(&arguments).filter(|(_, passing)| **passing == Passing::Buffer);
        if buffers.any(|(given, _)| has_open_layout(given)) || further.iter().any(|given| has_open_layout(given)) {
            require_any_layout(later)?;
        }
        if arguments.contains(&Passing::Unpacked) {
            require_no_moved_promise(earlier, later)?;
        }
        require_right_wrapper(earlier, later, &old)?;
        Ok(Self { arguments, results, is_packed: members.is_some() })
    }
}

/// Promises are compared by the positions of their arguments, which unpacking changes.
fn require_no_moved_promise(earlier: &Op, later: &Op) -> Result<()> {
    let (types, is_promise) = (later.argument_types(), |name: &str| name.starts_with("llvm.") && name != "llvm.name");
    let has_moved = earlier.argument_types() != types;
    let pointers = types.iter().positions(|&given| *given == Type::Pointer);
    let mut names =
        pointers.flat_map(|position| later.parameter_attributes("arg_attrs", position)).map(|(name, _)| name);
    names.find(|&name| name == "llvm.noalias" || has_moved && is_promise(name)).map_or(Ok(()), |name| {
        Err(Error::unmodelled(later.place(), format!("{name} among the fields of descriptors is not modelled")))
    })
}

fn sorts(old: &Type, new: &Type, function: &Op) -> Option<[Sort; 2]> {
    Some([old.sort(function.place()).ok()?, new.sort(function.place()).ok()?])
}

fn is_same(old: &Type, new: &Type, function: &Op) -> bool {
    // A vector of rank 0 has the sort of its element.
    let is_vector = |given: &Type| matches!(given, Type::Vector(_));
    old == new
        || is_vector(old) == is_vector(new)
            && sorts(old, new, function).is_some_and(|[old, new]| old.holds_the_same(&new))
}

/// Whether both have elements of one type, and each size that `wide` states is stated by `narrow` too.
fn is_within(narrow: &Sort, wide: &Sort) -> bool {
    let (Some(inner), Some(outer)) = (&narrow.layout, &wide.layout) else { return false };
    narrow.element == wide.element
        && inner.sizes.len() == outer.sizes.len()
        && inner.sizes.iter().zip(&outer.sizes).all(|(inner, outer)| outer.is_none() || inner == outer)
}

/// Whether a dense buffer of any size that `old` allows is a memref of the sort `new`.
fn takes_dense(old: &Sort, new: &Sort) -> bool {
    let fits = |(strides, offset): &(Vec<Option<i64>>, Option<i64>)| {
        let dense = old.layout.iter().flat_map(|layout| layout.strides());
        offset.unwrap_or(0) == 0
            && strides.iter().zip(dense).all(|(stride, dense)| stride.is_none() || *stride == dense)
    };
    let is_dense = old.layout.as_ref().is_some_and(|layout| layout.strided.is_none() || old == new);
    let strided = new.layout.as_ref().and_then(|layout| layout.strided.as_ref());
    new.kind == Kind::MemRef && is_within(old, new) && is_dense && strided.is_none_or(fits)
}

/// Takes the types that stand for `old` off `taken`.
fn passing(old: &Type, taken: &mut &[&Type], is_bare: bool, later: &Op) -> Option<Passing> {
    let new = *taken.split_off_first()?;
    if is_same(old, new, later) {
        return Some(Passing::Same);
    } else if is_lowered(old, new) {
        return Some(Passing::Lowered);
    }
    let [old, new] = sorts(old, new, later)?;
    match (old.kind, new.kind) {
        (Kind::Tensor | Kind::MemRef, Kind::Pointer) if is_bare => can_be_bare(&old).then_some(Passing::Bare),
        (Kind::Tensor | Kind::MemRef, Kind::Pointer) => {
            let fields = unpacked(old.layout?.sizes.len());
            let rest = taken.split_off(..fields.len() - 1)?;
            rest.iter().copied().eq(&fields[1..]).then_some(Passing::Unpacked)
        }
        (Kind::Tensor, Kind::Tensor) => is_within(&old, &new).then_some(Passing::Same),
        (Kind::Tensor, Kind::MemRef) => takes_dense(&old, &new).then_some(Passing::Buffer),
        _ => None,
    }
}

/// Whether a result of the type `new` can be compared with one of `old`.
fn can_return(old: &Type, new: &Type, function: &Op) -> bool {
    let is_more_precise = |[old, new]: [Sort; 2]| match (old.kind, new.kind) {
        (Kind::Tensor, Kind::Tensor | Kind::MemRef) => is_within(&new, &old) || is_within(&old, &new),
        (Kind::MemRef, Kind::MemRef) => is_within(&new, &old),
        (Kind::Tensor | Kind::MemRef, Kind::Pointer) => can_be_bare(&old),
        _ => false,
    };
    is_same(old, new, function) || is_lowered(old, new) || sorts(old, new, function).is_some_and(is_more_precise)
}

/// `further` are the later function's arguments after those that the earlier one has.
fn sources(earlier: &Op, results: &[Type], further: &[&Type], returned: &[&Type]) -> Option<Vec<Source>> {
    let is_buffer = |given: &Type| given.is_memref() || given.is_tensor();
    let is_dropped = results.len() > returned.len() + further.len();
    let arguments = if is_dropped { returned_arguments(earlier) } else { Vec::new() };
    let drops_any_type = results.len() == returned.len() + further.len() + arguments.iter().flatten().count();
    let (mut further, mut returned) = (further.iter().peekable(), returned.iter().enumerate());
    let mut source = |(position, old): (usize, &Type)| {
        if let Some(&Some(argument)) = arguments.get(position).filter(|_| drops_any_type || old.is_memref()) {
            Some(Source::Argument(argument))
        } else if let Some(new) = further.next_if(|_| is_buffer(old)) {
            sorts(old, new, earlier).filter(|[old, new]| takes_dense(old, new)).map(|_| Source::OutParameter)
        } else {
            returned.next().filter(|(_, new)| can_return(old, new, earlier)).map(|(at, _)| Source::Returned(at))
        }
    };
    let sources = results.iter().enumerate().map(&mut source).collect::<Option<_>>()?;
    (further.next().is_none() && returned.next().is_none()).then_some(sources)
}

/// For each result, the argument that it is on every path, but for casts.
fn returned_arguments(function: &Op) -> Vec<Option<usize>> {
    let arguments = function.blocks.iter().take(1).flat_map(|entry| &entry.arguments);
    let mut known: FxHashMap<usize, usize> = arguments.map(|(value, _)| value.number).zip(0..).collect();
    for cast in function.children().filter(|op| op.name == "memref.cast") {
        known.extend(known.get(&cast.operands[0].number).map(|&argument| (cast.results[0].number, argument)));
    }
    let ends = function.children().filter(|op| op.name.ends_with(".return")).collect_vec();
    let argument = |position: usize| {
        let mut returned = ends.iter().map(|end| known.get(&end.operands.get(position)?.number).copied());
        returned.all_equal_value().ok()?
    };
    (0..function.result_types().len()).map(argument).collect()
}
