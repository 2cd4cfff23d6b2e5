//! The meanings that a user gives to pure ops, each as a function.

use cgra_tv_core::error::{Error, Result};
use itertools::Itertools;

use super::value::defined;
use super::{Executor, Value};
use crate::ir::{Attribute, Op, Type};

#[derive(Default)]
pub struct Library {
    module: Option<Op>,
}

/// The op that a function stands for: its `tv.op`, or else its own name.
fn op_of(function: &Op) -> &str {
    function.string("tv.op").or(function.string("sym_name")).unwrap_or_default()
}

/// The op's attributes that it takes as its last arguments.
fn attributes_of(function: &Op) -> Vec<&str> {
    let names = if let Some(Attribute::List(names)) = function.attribute("tv.attributes") { &names[..] } else { &[] };
    names.iter().filter_map(|name| if let Attribute::String(name) = name { Some(&**name) } else { None }).collect()
}

impl Library {
    pub fn new(module: Op) -> Result<Self> {
        if let Some(op) = module.walk().find(|op| {
            op.name == "memref.get_global"
                && !module.symbol(op.string("name").unwrap_or_default()).is_some_and(super::is_table)
        }) {
            return Err(Error::bad_input(op.place(), "the meaning of an op may use only constant globals"));
        } else if !module.children().any(|function| op_of(function).contains('.')) {
            return Err(Error::bad_input(module.place(), "no function here is named after an op, or has a tv.op"));
        }
        Ok(Self { module: Some(module) })
    }

    fn meanings<'a>(&'a self, op: &'a Op) -> impl Iterator<Item = &'a Op> {
        self.module
            .iter()
            .flat_map(Op::children)
            .filter(|function| function.name == "func.func" && op_of(function) == op.name)
    }

    pub(super) fn knows(&self, op: &Op) -> bool {
        self.meanings(op).next().is_some()
    }
}

impl Executor<'_> {
    pub(super) fn defined_by_user(&mut self, op: &Op, operands: &[Value]) -> Result<Vec<Value>> {
        let (t, library) = (self.t, self.library);
        let types = |values: &[crate::ir::Value]| values.iter().map(|value| value.value_type.clone()).collect_vec();
        // An attribute that the function does not take might change the meaning unseen.
        let arguments = |function: &Op| {
            let (names, entry) = (attributes_of(function), function.blocks.first()?);
            let end = function.children().find(|end| end.name == "func.return")?;
            let (own, further) = entry.arguments.split_at_checked(operands.len())?;
            let fits = own.iter().map(|(value, _)| &value.value_type).eq(&types(&op.operands))
                && types(&end.operands) == types(&op.results)
                && [further.len(), op.attributes.len()] == [names.len(); 2]
                && names.iter().all_unique()
                && op.blocks.is_empty();
            let constant = |(name, (argument, _)): (&&str, &(crate::ir::Value, _))| {
                let width = super::Sort::of(&argument.value_type, op.place())
                    .ok()
                    .filter(|sort| sort.layout.is_none() && sort.shape.is_empty())?
                    .element
                    .width();
                let value = match (op.attribute(name)?, &argument.value_type) {
                    (&Attribute::Integer(value), Type::Integer(..=64) | Type::Index) => t.number(width, value as u64),
                    (Attribute::Bits(bits, own), wanted) if own == wanted => t.constant(bits),
                    _ => return None,
                };
                Some(defined(t, value).into())
            };
            operands
                .iter()
                .cloned()
                .map(Some)
                .chain(names.iter().zip(further).map(constant))
                .collect::<Option<Vec<_>>>()
                .filter(|_| fits)
        };
        let Some((function, arguments)) =
            library.meanings(op).find_map(|function| Some((function, arguments(function)?)))
        else {
            return Err(Error::unmodelled(
                op.place(),
                format!("no meaning of {} takes these types and attributes", op.name),
            ));
        };
        if self.callers.contains(&std::ptr::from_ref(function)) {
            return Err(Error::unmodelled(op.place(), format!("the meaning of {} uses that op", op.name)));
        }
        let outer = std::mem::replace(&mut self.scope, library.module.as_ref());
        let results = self.enter(function, arguments);
        self.scope = outer;
        results
    }
}
