//! Bodies for the functions that have none. Each prints its arguments, and returns what it does in the counterexample.

use cgra_tv_dialects::arith::result_name;
use cgra_tv_dialects::ir::Op;
use cgra_tv_explain::function::Input;
use cgra_tv_ir::program::{Kind, Scalar, Side};
use itertools::Itertools;

use super::ENTRY;
use super::writer::{Writer, quoted};

/// The text of a symbol. `None` for a function without a body that takes or returns more than scalars.
pub fn definition(symbol: &Op, function: &Op, side: Side, input: &Input) -> Option<String> {
    let name = symbol.string("sym_name").ok()?;
    // The runner finds those of the C library and of MLIR's runtime itself.
    if symbol.name != "func.func"
        || !symbol.blocks.is_empty()
        || name.starts_with("print")
        || symbol.attribute("llvm.readnone").is_some()
    {
        return Some(symbol.printed.as_deref().unwrap_or_default().into());
    }
    let is_call = |op: &&Op| op.string("callee").is_ok_and(|callee| callee == name);
    let call = function.all_ops().find(is_call)?;
    let element = |value: &cgra_tv_dialects::ir::Value| {
        let sort = value.value_type.sort(call.place()).ok()?;
        (sort.kind == Kind::Data && value.value_type.to_string() == sort.element.to_string()).then_some(sort.element)
    };
    let [parameters, results] =
        [&call.operands, &call.results].map(|values| values.iter().map(element).collect::<Option<Vec<_>>>());
    let (parameters, results, mut body) = (parameters?, results?, Writer::default());
    for (position, element) in parameters.iter().enumerate() {
        body.line(format!("vector.print %arg{position} : {element}"));
    }
    let (counter, one) = (quoted(&format!("{ENTRY}_calls_of_{name}")), body.index(1));
    let cell = body.value(format!("memref.get_global {counter} : memref<index>"));
    let count = body.value(format!("memref.load {cell}[] : memref<index>"));
    let next = body.value(format!("arith.addi {count}, {one} : index"));
    body.line(format!("memref.store {next}, {cell}[] : memref<index>"));
    let mut returned = |(position, &element): (usize, &Scalar)| {
        let answers = input.answers(side, &format!("{} of @{name}", result_name(position, results.len())));
        let zero = body.constant(if element.format().is_some() { "0.0" } else { "0" }, element);
        (0..).zip(answers).fold(zero, |other, (number, shown)| {
            let (number, answer) = (body.index(number), body.constant(&shown, element));
            let is_now = body.value(format!("arith.cmpi eq, {count}, {number} : index"));
            body.value(format!("arith.select {is_now}, {answer}, {other} : {element}"))
        })
    };
    let values = results.iter().enumerate().map(&mut returned).join(", ");
    let types = results.iter().join(", ");
    body.line(if results.is_empty() { "return".into() } else { format!("return {values} : {types}") });
    let parameters =
        parameters.iter().enumerate().map(|(position, element)| format!("%arg{position}: {element}")).join(", ");
    Some(format!(
        "memref.global \"private\" {counter} : memref<index> = dense<0>\nfunc.func private {}({parameters}) -> ({types}) {{\n{body}}}",
        quoted(name)
    ))
}
