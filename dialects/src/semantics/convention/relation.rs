//! The closed list of ways in which a function's signature may stand for an earlier one.

use cgra_tv_ir::error::{Error, Result};
use cgra_tv_ir::program::{Kind, Sort};
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::buffers::{has_open_layout, require_any_layout};
use super::signature::Signature;
use crate::ir::{Op, Type};

/// How a function takes the arguments of an earlier one, and where it leaves its results.
pub struct Convention {
    pub arguments: Vec<Passing>,
    pub results: Vec<Source>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Passing {
    Same,
    /// A tensor, as a memref.
    Buffer,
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
        let mut further = &taken[..];
        let arguments = old.parameters.iter().map(|(_, given)| passing(given, &mut further, later));
        let arguments: Option<Vec<_>> = arguments.collect();
        let arguments = arguments.ok_or_else(|| changed("arguments", Op::argument_types))?;
        let results = sources(earlier, &old.results, further, &returned).ok_or_else(|| match further {
            [] => changed("results", Op::result_types),
            _ => changed("arguments", Op::argument_types),
        })?;
        let mut buffers = taken.iter().zip(&arguments).filter(|(_, passing)| **passing == Passing::Buffer);
        if buffers.any(|(given, _)| has_open_layout(given)) || further.iter().any(|given| has_open_layout(given)) {
            require_any_layout(later)?;
        }
        Ok(Self { arguments, results })
    }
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
fn passing(old: &Type, taken: &mut &[&Type], later: &Op) -> Option<Passing> {
    let new = *taken.split_off_first()?;
    if is_same(old, new, later) {
        return Some(Passing::Same);
    }
    let [old, new] = sorts(old, new, later)?;
    match (old.kind, new.kind) {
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
        _ => false,
    };
    is_same(old, new, function) || sorts(old, new, function).is_some_and(is_more_precise)
}

/// `further` are the later function's arguments after those that the earlier one has.
fn sources(earlier: &Op, results: &[Type], further: &[&Type], returned: &[&Type]) -> Option<Vec<Source>> {
    let is_buffer = |given: &Type| given.is_memref() || given.is_tensor();
    let is_dropped = results.len() > returned.len() + further.len();
    let arguments = if is_dropped { returned_arguments(earlier) } else { Vec::new() };
    let (mut further, mut returned) = (further.iter().peekable(), returned.iter().enumerate());
    let mut source = |(position, old): (usize, &Type)| {
        if let Some(&Some(argument)) = arguments.get(position).filter(|_| old.is_memref()) {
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
