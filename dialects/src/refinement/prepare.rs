//! Spells two functions as the semantics take them.
//!
//! The user's types and ops get upstream's names, and a variable that nothing can write becomes the constant that it is.

use cgra_tv_ir::error::Result;
use itertools::Itertools;

use crate::ir::{Attribute, Block, Op};
use crate::semantics::Library;
use crate::symbols;

/// Whether `global` keeps its initial value: no other module sees it, and its own only reads it.
fn is_never_written(global: &Op, module: &Op) -> bool {
    let Some(name) = symbols::name_of(global) else { return false };
    let only_fetches = |user: &&Op| {
        user.walk().all(|op| op.name == "memref.get_global" || !op.mentions().iter().any(|own| own == name))
    };
    global.name == "memref.global"
        && global.attribute("constant").is_none()
        && matches!(global.attribute("initial_value"), Some(Attribute::Elements(_)))
        && symbols::is_private(global)
        && !symbols::may_be_written(name, module)
        && symbols::users_of(global, module).iter().all(only_fetches)
}

/// The names of the variables that the functions use, and that are never written on any side that has them.
fn constants(functions: [&Op; 2]) -> Vec<&str> {
    let stays = |name: &&str| {
        let mut modules = functions.iter().filter_map(|function| function.scope.as_deref());
        modules.all(|module| module.symbol(name).is_none_or(|global| is_never_written(global, module)))
    };
    let used = functions.into_iter().flat_map(Op::with_symbols).filter(|symbol| symbol.name == "memref.global");
    used.filter_map(symbols::name_of).unique().filter(stays).collect()
}

/// `module` with only these ops in it.
fn with_only(module: &Op, ops: Vec<Op>) -> Op {
    Op {
        name: module.name.clone(),
        attributes: module.attributes.clone(),
        spellings: module.spellings.clone(),
        regions: module.regions,
        blocks: vec![Block { arguments: Vec::new(), ops, region: 0 }],
        origin: module.origin.clone(),
        ..Op::default()
    }
}

/// A copy of `function`, in a module that holds what it uses, and the namesakes of what `other` uses.
fn respelt(function: &Op, other: &Op, constants: &[&str], library: &Library) -> Result<Op> {
    let copy = |symbol: &Op| {
        let mut copy = symbol.clone();
        library.respell(&mut copy, &[])?;
        if symbols::name_of(symbol).is_some_and(|name| constants.contains(&name)) {
            copy.attributes.push(("constant".into(), Attribute::Other("unit".into())));
        }
        Ok(copy)
    };
    let Some(module) = function.scope.as_deref() else { return copy(function) };
    let names = function.with_symbols().chain(other.with_symbols()).filter_map(symbols::name_of);
    let wrapper = symbols::name_of(function).map(|name| format!("_mlir_ciface_{name}"));
    let names = names.chain(wrapper.as_deref()).unique();
    let mut used: Vec<Op> = names.filter_map(|name| module.symbol(name)).map(copy).collect::<Result<_>>()?;
    used.extend(module.children().filter(|op| op.name == "llvm.module_flags").cloned());
    let scope = symbols::indexed(with_only(module, used), module.scope.as_ref());
    Ok(Op { scope: Some(scope), ..copy(function)? })
}

/// `None` if they are fine as they are.
pub fn prepared(functions @ [earlier, later]: [&Op; 2], library: &Library) -> Result<Option<[Op; 2]>> {
    let constants = constants(functions);
    if constants.is_empty() && !functions.into_iter().flat_map(Op::all_ops).any(|op| library.has_other_name(op)) {
        return Ok(None);
    }
    Ok(Some([respelt(earlier, later, &constants, library)?, respelt(later, earlier, &constants, library)?]))
}
