//! Ops of dialects that have no meaning here. One that both sides have is taken like a call of unknown code.

use cgra_tv_ir::error::Result;
use cgra_tv_ir::program::{Value, WORLD};
use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::calls::{Callee, Passing};
use super::trace::kind_of;
use crate::arith::unsupported;
use crate::identity::Hasher;
use crate::ir::Op;
use crate::semantics::{Executor, Library};

/// An op of these dialects that has no meaning is not opaque, since it may do what no call can, such as free a buffer.
const MODELLED: [&str; 19] = [
    "affine",
    "arith",
    "bufferization",
    "builtin",
    "cf",
    "func",
    "index",
    "linalg",
    "llvm",
    "math",
    "memref",
    "ptr",
    "scf",
    "shape",
    "sparse_tensor",
    "tensor",
    "tosa",
    "ub",
    "vector",
];

pub(crate) fn is_modelled(dialect: &str) -> bool {
    MODELLED.contains(&dialect)
}

pub(crate) fn is_opaque(op: &Op, library: &Library) -> bool {
    let dialect = op.name.split('.').next().unwrap_or_default();
    !is_modelled(dialect) && op.regions == 0 && op.successors.is_empty() && !library.knows(op)
}

/// The first opaque op in the text of `function`, or else of what it uses.
pub fn first_opaque<'a>(function: &'a Op, library: &'a Library) -> Option<&'a Op> {
    let ops = library.with_meanings(function).filter(|op| is_opaque(op, library));
    ops.min_by_key(|op| (op.place().line, op.place().column))
}

/// All that the op is, but for the values of its operands.
fn kind(op: &Op, library: &Library) -> u64 {
    let mut hasher = Hasher::default();
    hasher.part(&op.name);
    hasher.number(op.operands.len());
    hasher.part(op.values().map(|value| &value.value_type).join("\0"));
    for (name, spelling) in op.spelt().filter(|(name, _)| !library.ignores(name)) {
        hasher.part(name);
        hasher.part(spelling.digest);
    }
    kind_of(hasher.finish())
}

/// The kinds of the opaque ops, if both functions have the same. Otherwise the step has rewritten some.
fn shared_kinds(pair: [&Op; 2], library: &Library) -> FxHashSet<u64> {
    let [old, new] = pair.map(|function| {
        let ops = library.with_meanings(function).filter(|op| is_opaque(op, library));
        ops.map(|op| kind(op, library)).collect::<FxHashSet<_>>()
    });
    if old == new { old } else { FxHashSet::default() }
}

impl Executor<'_> {
    pub(in crate::semantics) fn opaque(&mut self, op: &Op, operands: &[Value]) -> Result<Vec<Value>> {
        let (library, kind) = (self.library, kind(op, self.library));
        // What a symbol holds would be a part of the op's meaning.
        let is_symbol =
            |name: &String| crate::symbols::enclosing(self.scope).any(|module| module.symbol(name).is_some());
        if !self.interface.globals.contains_key(WORLD)
            || !is_opaque(op, library)
            || !self.effects.shared_ops.get_or_init(|| shared_kinds(self.pair, library)).contains(&kind)
            || op.mentions().iter().any(is_symbol)
        {
            return Err(unsupported(op));
        }
        let passing = op.operands.iter().map(|operand| Passing::of_type(&operand.value_type)).collect();
        let by_value = op.results.iter().map(|result| result.value_type.is_tensor()).collect();
        let callee = Callee { kind, name: op.name.clone(), passing, by_value, may_exit: true, never_returns: false };
        let results = self.run_unknown_code(op, &callee, operands)?;
        // The pass may know what it computes or leaves alone. One with neither results nor memory is there for its effect.
        if !results.is_empty() || !self.effects.escaped.is_empty() {
            self.finish.nondeterministic = self.t.or(self.finish.nondeterministic, self.guard.holds);
        }
        Ok(results)
    }
}
