//! Runs the function that stands for an op.

use cgra_tv_ir::error::{Error, Result};
use cgra_tv_ir::program::{Value, defined};
use cgra_tv_ir::term::{Term, Terms};
use itertools::Itertools;

use super::generic::fits;
use super::{Library, names_in};
use crate::ir::{Attribute, Op, Type};
use crate::semantics::Executor;
use crate::symbols;

/// `tv.when`: the attributes that an op must have, with these values.
pub fn conditions(function: &Op) -> Result<&[(String, Attribute)]> {
    match function.attribute("tv.when") {
        Some(Attribute::Dictionary(entries)) => Ok(entries),
        Some(_) => Err(function.malformed("tv.when", "a dictionary")),
        None => Ok(&[]),
    }
}

/// An attribute as an argument of this type, if that can hold it.
fn constant(t: &Terms, attribute: &Attribute, wanted: &Type) -> Option<Term> {
    match (attribute, wanted) {
        (&Attribute::Integer(value), &Type::Integer(width)) if fits(value.into(), width) => {
            Some(t.sext(t.number(width.min(64), value as u64), width))
        }
        (&Attribute::Integer(value), Type::Index) => Some(t.number(64, value as u64)),
        (Attribute::Bits(bits, own), _) if own == wanted && wanted.printed().is_none() => Some(t.constant(bits)),
        _ => None,
    }
}

impl Library {
    /// Whether `function` accounts for each attribute of `op`. One that it does not take might change the meaning unseen.
    fn takes_attributes(&self, function: &Op, op: &Op) -> bool {
        let (names, conditions) = (names_in(function, "tv.attributes"), conditions(function).unwrap_or_default());
        let is_taken = |name: &str| names.contains(&name) || conditions.iter().any(|(key, _)| key == name);
        conditions.iter().all(|(name, value)| op.attribute(name) == Some(value))
            && op.attributes.iter().all(|(name, _)| is_taken(name) || self.ignores(name))
            && names.iter().all_unique()
            && op.regions == 0
    }
}

/// The operands, and then the attributes that `function` lists. `None` unless the types fit.
fn arguments(t: &Terms, function: &Op, op: &Op, operands: &[Value]) -> Option<Vec<Value>> {
    let (names, wanted) = (names_in(function, "tv.attributes"), function.argument_types());
    let (own, further) = wanted.split_at_checked(operands.len())?;
    let are = |values: &[crate::ir::Value], types: &[&Type]| {
        values.iter().map(|value| &value.value_type).eq(types.iter().copied())
    };
    let has_types =
        are(&op.operands, own) && are(&op.results, &function.result_types()) && further.len() == names.len();
    let attribute =
        |(name, wanted): (&&str, &&Type)| Some(defined(t, constant(t, op.attribute(name)?, wanted)?).into());
    let all = operands.iter().cloned().map(Some).chain(names.iter().zip(further).map(attribute));
    all.collect::<Option<_>>().filter(|_| has_types && !function.blocks.is_empty())
}

impl Executor<'_> {
    pub(in crate::semantics) fn defined_by_user(&mut self, op: &Op, operands: &[Value]) -> Result<Vec<Value>> {
        let (library, mut failure) = (self.library, None);
        for written in library.meanings(op).filter(|function| library.takes_attributes(function, op)) {
            let instance = match library.instances.of(written, op).transpose() {
                Ok(instance) => instance,
                Err(error) => {
                    failure.get_or_insert(error);
                    continue;
                }
            };
            let function = instance.as_deref().unwrap_or(written);
            if let Some(arguments) = arguments(self.t, function, op, operands) {
                return self.run_meaning(op, function, arguments);
            }
        }
        let types = |values: &[crate::ir::Value]| values.iter().map(|value| &value.value_type).join(", ");
        let mut form = format!("({}) -> ({})", types(&op.operands), types(&op.results));
        for (name, _) in op.attributes.iter().filter(|(name, _)| !library.ignores(name)) {
            form += &op.string(name).map_or(format!(", {name}"), |text| format!(", {name} = {text:?}"));
        }
        let reason = format!("no meaning of {} takes these types and attributes: {form}", op.name);
        Err(failure.unwrap_or_else(|| Error::unmodelled(op.place(), reason)))
    }

    fn run_meaning(&mut self, op: &Op, function: &Op, arguments: Vec<Value>) -> Result<Vec<Value>> {
        let library = self.library;
        let is_running = self.meanings.iter().any(|name| Some(name.as_str()) == symbols::name_of(function));
        if let Some(gap) = symbols::name_of(function).and_then(|name| library.gaps.get(name)) {
            return Err(gap.clone());
        } else if is_running {
            return Err(Error::unmodelled(op.place(), format!("the meaning of {} uses that op", op.name)));
        }
        let outer = std::mem::replace(&mut self.scope, library.module.as_deref());
        self.meanings.push(symbols::name_of(function).unwrap_or_default().into());
        let results = self.enter(function, arguments);
        self.meanings.pop();
        self.scope = outer;
        results
    }
}
