//! Upstream's way from tensors to loops on memrefs. Nothing vouches for its result: a validator must compare that with the
//! source.

use cgra_tv_ir::error::{Error, Result};
use cgra_tv_ir::text::Text;
use itertools::Itertools;
use melior::ir::attribute::TypeAttribute;
use melior::ir::operation::{OperationLike, OperationPrintingFlags};
use melior::ir::r#type::FunctionType;
use melior::ir::{Attribute, AttributeLike, BlockLike, Module, TypeLike};
use melior::pass::PassManager;

use super::{borrowed, context, parse_in, snapshot, with_first_error};
use crate::ir::Op;

const TO_BUFFERS: &str = "builtin.module(convert-elementwise-to-linalg,linalg-fuse-elementwise-ops,\
    one-shot-bufferize{bufferize-function-boundaries function-boundary-type-conversion=identity-layout-map})";
const TO_LOOPS: &str =
    "builtin.module(convert-linalg-to-loops,fold-memref-alias-ops,affine-expand-index-ops-as-affine,canonicalize)";

/// The top module of `text` without its tensors. Its places and names are still those of `text`.
pub fn bufferized(text: &Text) -> Result<Op> {
    let mut module = parse_in(context(), text, false)?;
    protect_arguments(&module);
    run(TO_BUFFERS, &mut module, text)?;
    let flags = OperationPrintingFlags::new().enable_debug_info(true, false).use_local_scope();
    let printed =
        module.as_operation().to_string_with_flags(flags).map_err(|error| Error::bad_input(&text.whole(), error))?;
    let mut allocated = Vec::new();
    let respelt = printed.lines().map(str::trim_start).map(|line| {
        if line.starts_with("func.func ") {
            allocated.clear();
        }
        allocated.extend(line.split_once(" = memref.alloc(").map(|(name, _)| name));
        as_linalg_copy(line).or_else(|| with_new_results(line, &mut allocated)).unwrap_or_else(|| line.into())
    });
    let respelt = respelt.format("\n").to_string();
    let mut module = parse_in(context(), &Text::new(text.name(), respelt), false)?;
    run(TO_LOOPS, &mut module, text)?;
    Ok(snapshot::take(module.as_operation(), text))
}

/// So that each tensor argument becomes an input, and each result a new array.
fn protect_arguments(module: &Module) {
    let no = Attribute::parse(context(), "false").expect("an attribute");
    let ops = std::iter::successors(module.body().first_operation(), OperationLike::next_in_block);
    for function in ops.filter(|op| op.name().as_string_ref().as_str() == Ok("func.func")) {
        let declared = function.attribute("function_type").and_then(TypeAttribute::try_from);
        let Ok(signature) = declared.and_then(|own| FunctionType::try_from(own.value())) else { continue };
        for position in (0..signature.input_count()).filter(|&at| signature.input(at).is_ok_and(|own| own.is_tensor()))
        {
            // SAFETY: the function is live, and has this argument.
            unsafe {
                mlir_sys::mlirFuncSetArgAttr(
                    function.to_raw(),
                    position as isize,
                    borrowed("bufferization.writable"),
                    no.to_raw(),
                )
            };
        }
    }
}

/// No pass makes loops of a `memref.copy`.
fn as_linalg_copy(line: &str) -> Option<String> {
    let (operands, rest) = line.strip_prefix("memref.copy ")?.split_once(" : ")?;
    let ((from, to), (types, location)) = (operands.split_once(", ")?, rest.split_once(" loc(")?);
    let (from_type, to_type) = types.split_once(" to ")?;
    Some(format!("linalg.copy ins({from} : {from_type}) outs({to} : {to_type}) loc({location}"))
}

/// A `return` of which each memref is one of `allocated`, once. A view or an argument is copied to a new one.
fn with_new_results(line: &str, allocated: &mut Vec<&str>) -> Option<String> {
    let (operands, rest) = line.strip_prefix("return ")?.split_once(" : ")?;
    let (types, location) = rest.split_once(" loc(")?;
    let (mut copies, mut results) = (String::new(), Vec::new());
    for (position, (operand, of)) in operands.split(", ").zip(types.split(", ")).enumerate() {
        if allocated.extract_if(.., |name| *name == operand).count() == 1 || !of.starts_with("memref<") {
            results.push(operand.to_string());
            continue;
        }
        let new = format!("%result{position}");
        copies += &format!("{new} = memref.alloc() : {of} loc({location}\n");
        copies += &format!("linalg.copy ins({operand} : {of}) outs({new} : {of}) loc({location}\n");
        results.push(new);
    }
    Some(format!("{copies}return {} : {rest}", results.join(", ")))
}

fn run(pipeline: &str, module: &mut Module, text: &Text) -> Result<()> {
    melior::utility::register_all_passes();
    let manager = PassManager::new(context());
    melior::utility::parse_pass_pipeline(manager.as_operation_pass_manager(), pipeline).expect("upstream's passes");
    with_first_error(context(), text, "its tensors cannot be bufferized", || manager.run(module).ok())
}
