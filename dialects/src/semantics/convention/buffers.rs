//! What the text of a bufferized function shows of its arguments.

use cgra_tv_ir::error::{Error, Result};
use cgra_tv_ir::program::Layout;
use itertools::Itertools;
use rustc_hash::FxHashSet;

use crate::ir::{Attribute, Op, Type};

const VIEWS: [&str; 7] = [
    "memref.subview",
    "memref.cast",
    "memref.reinterpret_cast",
    "memref.extract_strided_metadata",
    "memref.transpose",
    "memref.expand_shape",
    "memref.collapse_shape",
];
/// They only read their first operand.
const READERS: &str = "memref.dim memref.rank memref.load memref.copy affine.load affine.vector_load vector.load \
    vector.maskedload vector.transfer_read vector.gather bufferization.clone func.return";
/// They give the same however the elements of a memref are laid out, as do the ops of `linalg`, `scf` and `cf`.
const BY_SUBSCRIPTS: &str = "memref.dim memref.rank memref.load memref.store memref.copy memref.subview memref.transpose \
    memref.expand_shape memref.dealloc affine.load affine.store affine.for affine.if affine.yield vector.transfer_read \
    vector.transfer_write arith.select bufferization.clone bufferization.to_tensor func.call func.return";

fn lists(names: &str, op: &Op) -> bool {
    names.split_whitespace().any(|name| name == op.name)
}

/// Whether the function's callers allow it to write to the buffer of this tensor argument.
pub fn is_writable(function: &Op, position: usize) -> bool {
    let stated = |name: &str| function.parameter_attribute("arg_attrs", position, name);
    stated("bufferization.writable") != Some(&Attribute::Integer(0))
        && !matches!(stated("bufferization.access"), Some(Attribute::String(how)) if how == "read" || how == "none")
}

/// Whether the function is seen only to read the memref that is its argument at `position`.
pub fn only_reads(function: &Op, position: usize) -> bool {
    let Some((argument, _)) = function.blocks.first().and_then(|entry| entry.arguments.get(position)) else {
        return false;
    };
    let (mut views, mut known) = (FxHashSet::from_iter([argument.number]), 0);
    while views.len() > known {
        known = views.len();
        for op in function.walk().flat_map(Op::children).filter(|op| VIEWS.contains(&&*op.name)) {
            if op.operands.first().is_some_and(|source| views.contains(&source.number)) {
                views.extend(op.results.first().map(|view| view.number));
            }
        }
    }
    let read_operands = |op: &Op| match op.integers("operandSegmentSizes").as_deref() {
        Ok(&[inputs, _]) if op.name.starts_with("linalg.") => inputs as usize,
        _ if op.name == "func.return" => op.operands.len(),
        _ if op.name.starts_with("linalg.") => op.operands.len().min(2).saturating_sub(1),
        _ => usize::from(lists(READERS, op) || VIEWS.contains(&&*op.name)),
    };
    function.walk().all(|op| {
        let last = op.operands.iter().rposition(|operand| views.contains(&operand.number));
        last.is_none_or(|last| last < read_operands(op))
    })
}

fn layout(given: &Type) -> Option<&Layout> {
    if let Type::MemRef(memref) = given { memref.layout.as_ref() } else { None }
}

/// Whether the type leaves a stride or the offset to the caller.
pub fn has_open_layout(given: &Type) -> bool {
    let strided = layout(given).and_then(|layout| layout.strided.as_ref());
    strided.is_some_and(|(strides, offset)| offset.is_none() || strides.contains(&None))
}

/// Whether what `op` gives is the same for any layout that the type of its memrefs allows.
fn goes_by_subscripts(op: &Op) -> bool {
    let layouts = op.operands.first().zip(op.results.first());
    let layouts = layouts.and_then(|(from, to)| layout(&from.value_type).zip(layout(&to.value_type)));
    let strided = layouts.and_then(|(from, to)| from.strided.as_ref().zip(to.strided.as_ref()));
    match (op.name.as_str(), layouts, strided) {
        ("memref.cast", _, Some(((old, old_offset), (new, new_offset)))) => {
            old.iter().zip(new).chain([(old_offset, new_offset)]).all(|(old, new)| old.is_some() || new.is_none())
        }
        ("memref.collapse_shape", Some((from, to)), Some(((strides, _), _))) => {
            let long_axes = |layout: &Layout| layout.sizes.iter().filter(|&&size| size != Some(1)).count();
            long_axes(from) == long_axes(to) || !strides.iter().chain(&from.sizes).contains(&None)
        }
        (name, ..) => lists(BY_SUBSCRIPTS, op) || ["linalg.", "scf.", "cf."].iter().any(|own| name.starts_with(own)),
    }
}

/// A tensor is passed in a dense buffer. That stands for every layout only if no op can tell one from another.
pub fn require_any_layout(function: &Op) -> Result<()> {
    let is_telling =
        |op: &&Op| op.operands.iter().any(|operand| has_open_layout(&operand.value_type)) && !goes_by_subscripts(op);
    function.all_ops().find(is_telling).map_or(Ok(()), |op| {
        let reason = format!(
            "{} may depend on the layout of an argument that was a tensor; check the bufferization by itself, or with \
             identity layouts",
            op.name
        );
        Err(Error::unmodelled(op.place(), reason))
    })
}
