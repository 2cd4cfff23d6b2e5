//! The wrapper that `llvm.emit_c_interface` asks for: it takes each descriptor by pointer, and returns a struct through one.

use cgra_tv_ir::error::{Error, Result};
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::signature::Signature;
use crate::arith::flags;
use crate::ir::{Attribute, Op, Type};
use crate::semantics::floats::fast_math_flags;
use crate::semantics::lowered::{descriptor_rank, sort_of};
use crate::symbols::linkage;

const OF_PLAIN_CALL: [&str; 6] =
    ["callee", "CConv", "TailCallKind", "fastmathFlags", "op_bundle_sizes", "operandSegmentSizes"];

/// Where a value of a wrapper comes from.
#[derive(Clone, PartialEq)]
enum Origin {
    Argument(usize),
    /// A part of the descriptor of this rank that the argument points to.
    Field {
        argument: usize,
        rank: usize,
        position: Vec<i128>,
    },
    Result,
}

/// The step that gives a function its wrapper answers for that too.
pub fn require_right_wrapper(earlier: &Op, later: &Op, old: &Signature) -> Result<()> {
    if earlier.name == later.name || later.name != "llvm.func" || earlier.attribute("llvm.emit_c_interface").is_none() {
        return Ok(());
    }
    let name = format!("_mlir_ciface_{}", later.string("sym_name")?);
    let wrapper = later.scope.as_ref().and_then(|module| module.symbol(&name));
    match wrapper.and_then(|wrapper| wraps(wrapper, earlier, later, old)) {
        Some(()) => Ok(()),
        None => {
            let reason = format!("@{name} is not shown to call the function as its C interface says");
            Err(Error::unmodelled(wrapper.unwrap_or(later).place(), reason))
        }
    }
}

/// `Some` if `wrapper` only loads the descriptors, calls `function`, and hands its result on.
fn wraps(wrapper: &Op, earlier: &Op, function: &Op, old: &Signature) -> Option<()> {
    let [entry] = &wrapper.blocks[..] else { return None };
    let result = function.result_types().first().copied();
    let is_indirect =
        result.is_some_and(|result| result.printed().is_some_and(|text| text.starts_with("!llvm.struct")));
    let arguments = entry.arguments.iter().enumerate();
    let mut origins: FxHashMap<_, _> = arguments.map(|(at, (value, _))| (value.number, Origin::Argument(at))).collect();
    let mut steps = Vec::new();
    for op in &entry.ops {
        let operands: Vec<Origin> =
            op.operands.iter().map(|own| origins.get(&own.number).cloned()).collect::<Option<_>>()?;
        let origin = match (op.name.as_str(), &operands[..]) {
            ("llvm.load", &[Origin::Argument(argument)]) if steps.is_empty() && is_plain(op) => {
                Origin::Field { argument, rank: descriptor_rank(&op.results[0].value_type)?, position: Vec::new() }
            }
            ("llvm.extractvalue", &[Origin::Field { argument, rank, ref position }]) => {
                Origin::Field { argument, rank, position: [&position[..], &op.integers("position").ok()?].concat() }
            }
            (name, _) => {
                let is_right = match name {
                    "llvm.call" => {
                        op.string("callee").ok()? == function.string("sym_name").ok()?
                            && op.attribute("CConv") == function.attribute("CConv")
                            && op.attributes.iter().all(|(name, _)| OF_PLAIN_CALL.contains(&name.as_str()))
                            && fast_math_flags(op).all(|flag| flag == "none")
                    }
                    _ => is_plain(op),
                };
                steps.push(is_right.then_some((name, operands))?);
                Origin::Result
            }
        };
        origins.extend(op.results.first().map(|result| (result.number, origin)));
    }
    let passed = old.parameters.iter().zip(usize::from(is_indirect)..).flat_map(|((_, given), at)| fields(given, at));
    let mut expected = vec![("llvm.call", passed.collect_vec())];
    expected.extend(is_indirect.then(|| ("llvm.store", vec![Origin::Result, Origin::Argument(0)])));
    expected.push(("llvm.return", result.filter(|_| !is_indirect).map(|_| Origin::Result).into_iter().collect()));
    (steps == expected
        && promises_no_more(wrapper, earlier, usize::from(is_indirect))
        && entry.arguments.len() == old.parameters.len() + usize::from(is_indirect))
    .then_some(())
}

/// Whether C can call `wrapper`, and it has only attributes of `earlier`, whose arguments are `shift` further on.
fn promises_no_more(wrapper: &Op, earlier: &Op, shift: usize) -> bool {
    let is_inherited = |list: &str, position: usize, from: Option<usize>| {
        let mut own = wrapper.parameter_attributes(list, position).iter();
        own.all(|(name, value)| from.and_then(|from| earlier.parameter_attribute(list, from, name)) == Some(value))
    };
    let is_usual = |(name, value): &(String, Attribute)| match name.as_str() {
        "sym_name" | "function_type" => true,
        "CConv" => flags(wrapper, name).eq(["ccc"]),
        "linkage" => linkage(wrapper) == "external",
        "visibility_" | "unnamed_addr" => value.bits() == Some(0),
        "arg_attrs" => (0..wrapper.argument_types().len()).all(|at| is_inherited(name, at, at.checked_sub(shift))),
        "res_attrs" => is_inherited(name, 0, Some(0)),
        _ => earlier.attribute(name) == Some(value),
    };
    wrapper.attributes.iter().all(is_usual)
}

/// Whether it is neither atomic nor volatile, and promises nothing.
fn is_plain(op: &Op) -> bool {
    op.attributes.iter().all(|(name, value)| name == "ordering" && *value == Attribute::Integer(0))
}

/// What the function is given for a parameter of this type.
fn fields(given: &Type, argument: usize) -> Vec<Origin> {
    let Some(layout) = sort_of(given).and_then(|sort| sort.layout) else { return vec![Origin::Argument(argument)] };
    let rank = layout.sizes.len();
    let arrays = [3, 4].into_iter().cartesian_product(0..rank as i128).map(|(array, axis)| vec![array, axis]);
    (0..3).map(|field| vec![field]).chain(arrays).map(|position| Origin::Field { argument, rank, position }).collect()
}
