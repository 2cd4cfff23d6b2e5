//! Calls of functions that have no body: what their declarations say, and the few that are known by name.

use cgra_tv_ir::error::{Error, Result};
use cgra_tv_ir::program::{Value, WORLD};
use itertools::Itertools;

use super::Reach;
use super::print::Token;
use super::trace::kind_of;
use crate::ir::{Attribute, Op, Type};
use crate::semantics::Executor;
use crate::symbols::name_of;

/// Functions of the C library and of MLIR's runtime that manage memory. They have no effect, and are modelled with pointers.
const OF_MEMORY: [&str; 9] =
    ["malloc", "calloc", "aligned_alloc", "free", "strlen", "memcpy", "memmove", "memset", "memrefCopy"];
/// Functions of the C library, without the `f` of `float`, that an op of `math` has the name of.
const OF_MATH: &str = "acos acosh asin asinh atan atan2 atanh cbrt ceil cos cosh erf erfc exp exp2 expm1 floor fma log log10 \
    log1p log2 round roundeven sin sinh sqrt tan tanh trunc";
/// The functions of MLIR's runtime whose names begin so keep no buffer.
const PRINTS_MEMREF: &str = "printMemref";
/// Of a declaration, these say nothing of what the function does.
const OF_LINKING: [&str; 8] =
    ["sym_name", "sym_visibility", "function_type", "linkage", "visibility_", "unnamed_addr", "dso_local", "CConv"];
/// With one of these, a callee may be unable to do what a counterexample has it do.
const LIMITS: [&str; 8] = [
    "memory_effects",
    "llvm.readnone",
    "llvm.writeonly",
    "llvm.range",
    "llvm.returned",
    "llvm.nonnull",
    "llvm.initializes",
    "speculatable",
];

/// What unknown code may do with a memref, a tensor or a pointer.
#[derive(Clone, Copy)]
pub struct Passing {
    /// Whether it sees only the elements, and only during the call. Otherwise it has the whole buffer, and may keep it.
    pub is_by_value: bool,
    pub may_write: bool,
    pub may_keep: bool,
}

impl Passing {
    pub fn of_type(given: &Type) -> Self {
        Self { is_by_value: given.is_tensor(), may_write: true, may_keep: true }
    }
}

pub struct Callee {
    pub kind: u64,
    pub name: String,
    /// For each operand.
    pub passing: Vec<Passing>,
    /// For each result, whether it is a tensor on some side.
    pub by_value: Vec<bool>,
    pub may_exit: bool,
    pub never_returns: bool,
}

pub(in crate::semantics) fn without_body(call: &Op, name: &str) -> Error {
    Error::unmodelled(call.place(), format!("@{name} has no body here"))
}

/// The op of `math` that a declaration stands for. It must promise to leave memory alone, or it might set `errno`.
fn math_op(declaration: &Op) -> Option<String> {
    let is_pure = |effects: &&Attribute| matches!(effects, Attribute::Other(text) if !text.contains("read") && !text.contains("write"));
    declaration.attribute("llvm.readnone").or(declaration.attribute("memory_effects").filter(is_pure))?;
    let own = name_of(declaration)?;
    let found = [Some(own), own.strip_suffix('f')].into_iter().flatten().find_map(|name| match name {
        "pow" => Some("powf"),
        "fabs" => Some("absf"),
        _ => OF_MATH.split_whitespace().find(|&known| known == name),
    });
    found.map(|name| format!("math.{name}"))
}

pub(super) fn reach(declaration: &Op) -> Reach {
    match name_of(declaration).unwrap_or_default() {
        name if OF_MEMORY.contains(&name) || math_op(declaration).is_some() => Reach::None,
        name if Token::of_function(name).is_some() => Reach::Prints,
        "abort" => Reach::Stops,
        _ => Reach::Memory,
    }
}

/// All that a declaration promises or asks for, as text.
fn statements(declaration: &Op) -> Vec<String> {
    let mut all = Vec::new();
    for (name, value) in declaration.attributes.iter().filter(|(name, _)| !OF_LINKING.contains(&name.as_str())) {
        if !["arg_attrs", "res_attrs"].contains(&name.as_str()) {
            all.push(format!("{name} = {value:?}"));
            continue;
        }
        for position in 0..value.items().map_or(0, |items| items.len()) {
            let own = declaration.parameter_attributes(name, position).iter();
            let own = own.filter(|(key, _)| !key.starts_with("bufferization."));
            all.extend(own.map(|(key, value)| format!("{name} {position} {key} = {value:?}")));
        }
    }
    all.extend(crate::arith::flags(declaration, "CConv").filter(|&name| name != "ccc").map(String::from));
    all.into_iter().sorted().collect()
}

/// The types of the operands and of the results of some call of `name` in `function`.
fn call_in<'a>(function: &'a Op, name: &str) -> Option<&'a Op> {
    function.all_ops().find(|op| op.name.ends_with(".call") && op.string("callee").is_ok_and(|callee| callee == name))
}

/// Whether a value of one type can be given for one of the other.
fn corresponds(own: &Type, other: &Type) -> bool {
    let is_array = |given: &Type| given.is_memref() || given.is_tensor();
    let is_word = |given: &Type| matches!(given, Type::Index | Type::Integer(64));
    own == other || is_word(own) && is_word(other) || is_array(own) && is_array(other)
}

impl Executor<'_> {
    /// A call of a function without a body that is known by its name. `None` for any other call.
    pub(in crate::semantics) fn runtime_call(&mut self, op: &Op, operands: &[Value]) -> Result<Option<Vec<Value>>> {
        let callee = op.string("callee").ok().and_then(|name| Some((name, self.scope?.symbol(name)?)));
        let Some((name, declaration)) = callee.filter(|(_, callee)| callee.blocks.is_empty()) else { return Ok(None) };
        let widths =
            operands.iter().map(|operand| operand.lanes().iter().map(|lane| self.t.width(lane.value)).collect_vec());
        let takes = |wanted: Option<u32>| op.results.is_empty() && widths.clone().eq(wanted.map(|width| vec![width]));
        if let Some(token) =
            Token::of_function(name).filter(|token| takes(token.element().map(|element| element.width())))
        {
            self.print_token(op, token, operands.first().map(|operand| operand.lanes()[0]))?;
        } else if name == "abort" && takes(None) {
            self.abort(op)?;
        } else if name == "puts" && self.is_message_of_assertion(op) {
            self.outside(cgra_tv_ir::program::TRACE, op)?;
        } else if let Some(math) = math_op(declaration) {
            let arity =
                [("math.fma", 3), ("math.atan2", 2), ("math.powf", 2)].into_iter().find(|(name, _)| *name == math);
            let format = if name.ends_with('f') && name != "erf" { "f32" } else { "f64" };
            let is_float = |value: &crate::ir::Value| value.value_type.to_string() == format;
            if (operands.len(), op.results.len()) != (arity.map_or(1, |(_, count)| count), 1)
                || !op.values().all(is_float)
            {
                return Err(without_body(op, name));
            }
            let operation = crate::arith::Operation::of(op, &math["math.".len()..]);
            return self.lane_by_lane(op, &operation, operands).map(Some);
        } else {
            return Ok(None);
        }
        Ok(Some(Vec::new()))
    }

    /// `cf.assert` is lowered to `puts` and `abort`. The earlier function's own `puts` is an effect like any other.
    fn is_message_of_assertion(&self, call: &Op) -> bool {
        let [earlier, later] = self.pair;
        let precedes_abort = |block: &crate::ir::Block| {
            let is_abort = |op: &Op| op.string("callee").is_ok_and(|name| name == "abort");
            block.ops.windows(2).any(|ops| std::ptr::eq(&ops[0], call) && is_abort(&ops[1]))
        };
        call.results.is_empty()
            && call_in(earlier, "puts").is_none()
            && later.all_ops().flat_map(|op| &op.blocks).any(precedes_abort)
    }

    pub(in crate::semantics) fn external_call(
        &mut self,
        op: &Op,
        declaration: &Op,
        operands: &[Value],
    ) -> Result<Vec<Value>> {
        let name = name_of(declaration).unwrap_or_default();
        if reach(declaration) != Reach::Memory || !self.interface.globals.contains_key(WORLD) {
            return Err(without_body(op, name));
        }
        let key = std::ptr::from_ref(op);
        let known = match self.effects.callees.get(&key) {
            Some(known) => known.clone(),
            None => self.callee(op, declaration, name)?.into(),
        };
        self.effects.callees.insert(key, known.clone());
        if known.1 {
            self.finish.nondeterministic = self.t.or(self.finish.nondeterministic, self.guard.holds);
        }
        self.run_unknown_code(op, &known.0, operands)
    }

    /// With whether its declaration limits it in a way that is not modelled.
    fn callee(&self, op: &Op, declaration: &Op, name: &str) -> Result<(Callee, bool)> {
        let refuse = |reason: String| Err(Error::unmodelled(op.place(), reason));
        let [old, new] = self.pair.map(|function| function.scope.as_ref().and_then(|module| module.symbol(name)));
        let (Some(old), stated) = (old, statements(declaration)) else {
            return refuse(format!("@{name} has no body here, and only the later program has it"));
        };
        if [old].into_iter().chain(new).any(|other| !other.blocks.is_empty() || statements(other) != stated) {
            return refuse(format!("@{name} has no body here, and its declaration changed"));
        }
        // The arguments of a variadic function differ from call to call, and are compared with the rest of the trace.
        let is_variadic = op.attribute("var_callee_type").is_some();
        let calls = self.pair.into_iter().filter_map(|function| call_in(function, name));
        let calls = calls.filter(|_| !is_variadic).chain([op]).collect_vec();
        let agrees = |other: &&Op| {
            (other.operands.len(), other.results.len()) == (op.operands.len(), op.results.len())
                && op.values().zip(other.values()).all(|(own, other)| corresponds(&own.value_type, &other.value_type))
        };
        if !calls.iter().all(agrees) {
            return refuse(format!("@{name} has no body here, and its type changed"));
        }
        let states = |word: &str| stated.iter().any(|statement| statement.contains(word));
        let passing = |position: usize| {
            let has = |key: &str| old.parameter_attribute("arg_attrs", position, key);
            let only_reads =
                matches!(has("bufferization.access"), Some(Attribute::String(how)) if how == "read" || how == "none");
            let is_by_value = calls.iter().any(|call| call.operands[position].value_type.is_tensor());
            let may_write = has("llvm.readonly").is_none() && !(is_by_value && only_reads);
            let may_keep = has("llvm.nocapture").is_none() && !name.starts_with(PRINTS_MEMREF);
            Passing { is_by_value, may_write, may_keep }
        };
        let is_tensor = |position: usize| calls.iter().any(|call| call.results[position].value_type.is_tensor());
        let callee = Callee {
            kind: kind_of(format!("call {name}")),
            name: format!("@{name}"),
            passing: (0..op.operands.len()).map(passing).collect(),
            by_value: (0..op.results.len()).map(is_tensor).collect(),
            may_exit: old.attribute("will_return").is_none(),
            never_returns: states("\"noreturn\"") || old.attribute("noreturn").is_some(),
        };
        // A pass that deletes a declaration may have known the function, and put ops in the place of its calls.
        let is_known_to_passes = new.is_none()
            && [name, name.trim_end_matches('f')].iter().any(|own| OF_MATH.split_whitespace().contains(own));
        let is_unread = |position: usize| {
            let access = old.parameter_attribute("arg_attrs", position, "bufferization.access");
            matches!(access, Some(Attribute::String(how)) if how == "write" || how == "none")
        };
        Ok((callee, is_known_to_passes || (0..op.operands.len()).any(is_unread) || LIMITS.into_iter().any(states)))
    }
}
