//! What a module offers to other files besides its functions: public globals, and ops such as LLVM's constructors.
//!
//! Another file may use these, so a pass must keep them even if no function here does.

use cgra_tv_ir::error::{Error, Place};
use cgra_tv_ir::term::recurse;
use itertools::Itertools;
use rustc_hash::FxHashMap;

use crate::identity::{Digest, Hasher};
use crate::ir::{Attribute, Op};
use crate::semantics::pointer::initial_elements;
use crate::symbols::{self, name_of};

/// An export that a pass did not keep.
pub struct Loss {
    pub name: String,
    pub error: Error,
}

type Symbols<'a> = FxHashMap<&'a str, &'a Op>;

/// `after` is `None` if nothing is known to be left of the module.
pub fn losses(before: &Op, after: Option<&Op>) -> Vec<Loss> {
    let mut losses = Vec::new();
    compare(&[before], after.as_slice(), "", &mut losses);
    losses
}

/// Modules without a name have no path to tell them apart, so those at one level count as one.
fn compare(before: &[&Op], after: &[&Op], path: &str, losses: &mut Vec<Loss>) {
    let ops = [before, after].map(|modules| modules.iter().flat_map(|module| module.children()).collect_vec());
    let [old, new]: [Symbols; 2] =
        ops.each_ref().map(|ops| ops.iter().filter_map(|&op| Some((name_of(op)?, op))).collect());
    for &op in &ops[0] {
        let Some(name) = name_of(op).filter(|_| symbols::visibility(op) == "public") else { continue };
        let later = new.get(name).copied();
        if op.name == "builtin.module" {
            recurse(|| compare(&[op], later.as_slice(), &format!("{path}{name}::"), losses));
        } else if is_export(op) {
            let error = loss_of(op, later).or_else(|| changed_use(op, [&old, &new]));
            losses.extend(error.map(|error| Loss { name: format!("{path}{name}"), error }));
        }
    }
    let unnamed = ops.each_ref().map(|ops| ops.iter().copied().filter(|op| name_of(op).is_none()));
    let modules = unnamed.clone().map(|ops| ops.filter(|op| op.name == "builtin.module").collect_vec());
    if !modules[0].is_empty() {
        recurse(|| compare(&modules[0], &modules[1], path, losses));
    }
    let has_effect = |op: &&Op| op.blocks.is_empty() && op.results.is_empty();
    for pair in unnamed[0].clone().filter(has_effect).zip_longest(unnamed[1].clone().filter(has_effect)) {
        let op = pair.reduce(|_, later| later);
        let error = match pair.both() {
            Some((earlier, later)) if earlier.digest() == later.digest() => changed_use(earlier, [&old, &new]),
            _ => Some(Error::unmodelled(op.place(), "this op of the module was changed, added or removed")),
        };
        losses.extend(error.map(|error| Loss { name: format!("{path}{}", op.name), error }));
    }
}

/// An op with a body is checked like a function, and a declaration offers nothing.
fn is_export(symbol: &Op) -> bool {
    let is_declaration = match symbol.name.as_str() {
        "func.func" | "llvm.func" => true,
        "memref.global" => symbol.attribute("initial_value").is_none(),
        "llvm.mlir.global" => symbol.attribute("value").is_none() && symbols::linkage(symbol).starts_with("extern"),
        _ => false,
    };
    symbol.blocks.is_empty() && !is_declaration && !symbols::is_private(symbol)
}

fn loss_of(before: &Op, after: Option<&Op>) -> Option<Error> {
    let Some(after) = after else {
        return (!symbols::may_vanish(before)).then(|| Error::unmodelled(before.place(), "it is missing afterwards"));
    };
    if symbols::is_hidden(after) {
        Some(Error::unmodelled(after.place(), "it is no longer public"))
    } else if [before, after].iter().all(|op| ["memref.global", "llvm.mlir.global"].contains(&op.name.as_str())) {
        let alignment = |global: &Op| global.attribute("alignment").and_then(Attribute::bits);
        let is_looser = alignment(after) < alignment(before);
        change_of_global(before, after).or(is_looser.then(|| changed(after.place(), "alignment")))
    } else {
        (before.digest() != after.digest()).then(|| changed(after.place(), "definition"))
    }
}

fn changed(place: &Place, what: &str) -> Error {
    Error::unmodelled(place, format!("the {what} of this global changed"))
}

/// Of two globals. Another initial value breaks a rule, and any other change may have a purpose.
pub fn change_of_global(before: &Op, after: &Op) -> Option<Error> {
    // Of a global that is lowered, only this is spelt as it was. Its elements tell its type.
    let is_compared = |name: &str| match before.name == after.name {
        true => !["initial_value", "value", "alignment", "sym_visibility"].contains(&name),
        false => name == "constant",
    };
    let [old, new] = [before, after].map(|global| {
        let rest = global.spelt().filter(|(name, _)| is_compared(name));
        rest.map(|(name, spelling)| (name, spelling.digest)).collect_vec()
    });
    if let Some(&(name, _)) = old.iter().chain(&new).find(|entry| !old.contains(entry) || !new.contains(entry)) {
        return Some(changed(after.place(), &format!("attribute {name}")));
    }
    let spelling = |global: &Op| {
        let stated = global.spelt().find(|(name, _)| ["initial_value", "value"].contains(name));
        stated.map(|(_, value)| value.digest).or_else(|| (!global.blocks.is_empty()).then(|| initialiser(global)))
    };
    let elements = |global: &Op| match global.attribute("initial_value") {
        Some(Attribute::Elements(elements)) => Some(elements.clone()),
        _ => initial_elements(global),
    };
    match (elements(before), elements(after)) {
        _ if before.name == after.name && spelling(before) == spelling(after) => None,
        _ if spelling(before).is_none() && spelling(after).is_none() => None,
        _ if before.attribute("initial_value").is_some_and(Attribute::is_unit) && spelling(after).is_some() => None,
        (Some(old), Some(new)) if (old.width(), old.count()) == (new.width(), new.count()) => {
            old.first_difference(&new).map(|position| {
                let (was, is) = (old.get(position), new.get(position));
                let rule = format!("element {position} of this global changed from 0x{was:x} to 0x{is:x}");
                Error::broken_rule(after.place(), rule)
            })
        }
        _ => Some(Error::unmodelled(after.place(), "the initial value of this global is not known to be the same")),
    }
}

/// A digest of what the region of an `llvm.mlir.global` computes, in whichever order and however often. Its ops are pure.
fn initialiser(global: &Op) -> Digest {
    let (mut values, mut last) = (FxHashMap::<usize, Digest>::default(), Digest::default());
    if global.blocks.len() > 1 || global.children().any(|op| !op.blocks.is_empty() || op.results.len() > 1) {
        return global.digest();
    }
    for op in global.children() {
        let mut hasher = Hasher::default();
        hasher.part(&op.name);
        op.results.iter().for_each(|result| hasher.part(result.value_type.to_string()));
        for (name, spelling) in op.spelt() {
            hasher.part(name);
            hasher.part(spelling.digest);
        }
        op.operands.iter().for_each(|operand| hasher.part(values.get(&operand.number).copied().unwrap_or_default()));
        last = hasher.finish();
        values.extend(op.results.iter().map(|result| (result.number, last)));
    }
    last
}

/// Whether two `llvm.mlir.global` differ only in how their regions are written, and so do the globals that they refer to.
pub fn is_same_global(before: &Op, after: &Op) -> bool {
    let described = |global: &Op| {
        let one = |op: &Op| match op.name.as_str() {
            "llvm.mlir.global" => {
                (op.spelt().map(|(name, value)| (name.to_owned(), value.digest)).collect_vec(), initialiser(op))
            }
            // A function whose address is taken is checked by itself.
            "llvm.func" => (vec![(name_of(op).unwrap_or_default().to_owned(), Digest::default())], Digest::default()),
            _ => (Vec::new(), op.digest()),
        };
        let surroundings = symbols::context(&Op { scope: global.scope.clone(), ..Op::default() });
        (global.with_symbols().map(one).sorted().dedup().collect_vec(), surroundings)
    };
    [before, after].iter().all(|global| global.name == "llvm.mlir.global") && described(before) == described(after)
}

/// A symbol that an export refers to must stay as it is. A function may change, since it is then checked by itself.
fn changed_use(export: &Op, [old, new]: [&Symbols; 2]) -> Option<Error> {
    let is_function = |op: &Op| ["func.func", "llvm.func"].contains(&&*op.name) && !op.blocks.is_empty();
    let data = symbols::reached_from(vec![export], |name| old.get(name).copied().filter(|op| !is_function(op)));
    let mut names = data.into_values().chain([export]).flat_map(Op::walk).flat_map(Op::mentions);
    let is_kept = |name: &str| match (old.get(name), new.get(name)) {
        (Some(before), Some(after)) => is_function(before) && is_function(after) || before.digest() == after.digest(),
        (before, after) => before.is_none() && after.is_none(),
    };
    let name = names.find(|name| !is_kept(name))?;
    Some(Error::unmodelled(export.place(), format!("it refers to @{name}, which changed")))
}
