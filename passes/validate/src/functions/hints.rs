//! What the text of a function suggests is worth trying.

use cgra_tv_dialects::ir::{Attribute, Op, Type, Value};
use cgra_tv_dialects::symbols::users_of;
use cgra_tv_ir::assume::Assumption;
use cgra_tv_ir::program::{Interface, Scalar};
use itertools::Itertools;
use rustc_hash::FxHashMap;

/// The ops that may do so with floats, without their dialects.
const MAY_ADD_OR_MULTIPLY: &str = "addf subf mulf fadd fsub fmul reduction multi_reduction contract outerproduct scan \
    softmax parallel reduce_sum reduce_product matmul conv2d conv3d depthwise_conv2d transpose_conv2d avg_pool2d";

/// Whether granting `assumption` may give a proof that fails without.
pub fn may_help(assumption: Assumption, function: &Op) -> bool {
    let mut sorts = function.argument_types().into_iter().filter_map(|given| given.sort(function.place()).ok());
    let is_float_arithmetic = |op: &Op| {
        let name = op.name.rsplit('.').next().unwrap_or_default();
        MAY_ADD_OR_MULTIPLY.split_whitespace().contains(&name)
    };
    match assumption {
        Assumption::SmallIndices => sorts.any(|sort| match sort.layout {
            Some(layout) => layout.sizes.contains(&None) || layout.strided.is_some(),
            None => sort.element == Scalar::Index,
        }),
        Assumption::Reassociation => function.all_ops().any(is_float_arithmetic),
        Assumption::FiniteExtrema => function.all_ops().any(is_search_among_floats),
        Assumption::NoAlias | Assumption::Synthesis => false,
    }
}

/// Whether a search among floats was lowered, which upstream does right only under `finite-extrema`.
pub fn has_lowered_search([earlier, later]: [&Op; 2]) -> bool {
    let count = |function: &Op| function.all_ops().filter(|op| is_search_among_floats(op)).count();
    count(later) < count(earlier)
}

fn is_search_among_floats(op: &Op) -> bool {
    let holds_floats =
        |value: &Value| matches!(&value.value_type, Type::Tensor(tensor) if matches!(tensor.element, Type::Float(_)));
    ["tosa.max_pool2d", "tosa.reduce_max", "tosa.reduce_min", "tosa.argmax"].contains(&&*op.name)
        && op.operands.iter().any(holds_floats)
}

/// Whether a function of its module gives it two views of one buffer, or a global that it uses.
pub fn is_called_with_overlap(function: &Op, interface: &Interface) -> bool {
    let globals = interface.globals.keys().map(String::as_str).collect_vec();
    let mut callers = function.scope.iter().flat_map(|module| users_of(function, module));
    let name = function.string("sym_name").unwrap_or_default();
    callers.any(|caller| passes_one_buffer_twice(caller, name, &globals))
}

/// What a memref is a view of, within one function.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Root<'a> {
    Value(usize),
    Global(&'a str),
}

/// Whether some call in `caller` gives `callee` two views of one buffer, or one of `globals`.
fn passes_one_buffer_twice(caller: &Op, callee: &str, globals: &[&str]) -> bool {
    let is_call = |op: &&Op| matches!(op.attribute("callee"), Some(Attribute::String(name)) if name == callee);
    let definitions: FxHashMap<usize, &Op> =
        caller.walk().flat_map(|op| op.results.iter().map(move |result| (result.number, op))).collect();
    let root = |value: &Value| {
        let mut number = value.number;
        while let Some(op) = definitions.get(&number).filter(|op| op.name.starts_with("memref.")) {
            match op.operands.first().filter(|source| source.value_type.is_memref()) {
                Some(source) if op.name != "memref.distinct_objects" => number = source.number,
                _ if op.name == "memref.get_global" => return Root::Global(op.string("name").unwrap_or_default()),
                _ => break,
            }
        }
        Root::Value(number)
    };
    caller.walk().filter(is_call).any(|call| {
        let roots = call.operands.iter().filter(|operand| operand.value_type.is_memref()).map(root);
        !roots.chain(globals.iter().map(|&name| Root::Global(name))).all_unique()
    })
}
