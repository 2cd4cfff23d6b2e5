//! The meanings that a user gives to pure ops, each as a function.

use std::sync::Arc;

use cgra_tv_ir::error::{Error, Result};
use cgra_tv_ir::program::{Value, defined};
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::{Executor, attributes};
use crate::ir::{Attribute, Op, Type};
use crate::symbols;

#[derive(Default)]
pub struct Library {
    module: Option<Arc<Op>>,
    /// For each op, the names of the functions that stand for it.
    meanings: FxHashMap<String, Vec<String>>,
    /// For each of those that holds something without a meaning, what that is.
    gaps: FxHashMap<String, Error>,
    /// The attributes that the user declares to have no meaning.
    ignored: Vec<String>,
}

/// The op that a function stands for: its `tv.op`, or else its own name.
fn op_of(function: &Op) -> &str {
    function.string("tv.op").or(function.string("sym_name")).unwrap_or_default()
}

/// The strings of a list such as `tv.attributes`.
fn names_in<'a>(op: &'a Op, key: &str) -> Vec<&'a str> {
    let names = if let Some(Attribute::List(names)) = op.attribute(key) { &names[..] } else { &[] };
    names.iter().filter_map(|name| if let Attribute::String(name) = name { Some(&**name) } else { None }).collect()
}

impl Library {
    pub fn new(module: Op) -> Result<Self> {
        let module = symbols::indexed(module, None);
        let functions = module.children().filter(|op| op.name == "func.func" && op_of(op).contains('.')).collect_vec();
        let name = |function: &Op| symbols::name_of(function).unwrap_or_default().to_string();
        let ignored = names_in(&module, "tv.ignored").into_iter().map(String::from).collect_vec();
        let is_table = |op: &Op| module.symbol(op.string("name").unwrap_or_default()).is_some_and(super::is_table);
        if let Some(op) = module.walk().find(|op| op.name == "memref.get_global" && !is_table(op)) {
            return Err(Error::bad_input(op.place(), "the meaning of an op may use only constant globals"));
        } else if functions.is_empty() && ignored.is_empty() {
            return Err(Error::bad_input(module.place(), "no function here is named after an op, or has a tv.op"));
        }
        let mut library = Self { module: Some(module.clone()), ignored, ..Self::default() };
        for function in &functions {
            library.meanings.entry(op_of(function).into()).or_default().push(name(function));
        }
        let gap = |function: &Op| Some((name(function), library.require_exact(function, &module).err()?));
        library.gaps = functions.into_iter().filter_map(gap).collect();
        Ok(library)
    }

    /// Either side may use a meaning, so no promise in it can be passed over.
    fn require_exact(&self, function: &Op, module: &Op) -> Result<()> {
        let mut all = symbols::reached(function, module).into_values().chain([function]);
        match all.find_map(crate::arith::fast_math_op) {
            Some(op) => Err(Error::unmodelled(op.place(), "fast-math flags in the meaning of an op are not modelled")),
            None => attributes::require_exact(function, Some(module), self),
        }
    }

    fn meanings(&self, op: &Op) -> impl Iterator<Item = &Op> {
        self.meanings.get(&op.name).into_iter().flatten().filter_map(|name| self.module.as_ref()?.symbol(name))
    }

    /// The ops of a function and of all that it uses, and those of the meanings if it has an op with one.
    pub(super) fn with_meanings<'a>(&'a self, function: &'a Op) -> impl Iterator<Item = &'a Op> {
        let used = self.module.as_deref().filter(|_| function.all_ops().any(|op| self.knows(op)));
        function.all_ops().chain(used.into_iter().flat_map(Op::children).flat_map(Op::walk))
    }

    pub(super) fn knows(&self, op: &Op) -> bool {
        self.meanings.contains_key(&op.name)
    }

    pub(super) fn ignores(&self, attribute: &str) -> bool {
        self.ignored.iter().any(|name| name == attribute)
    }
}

impl Executor<'_> {
    pub(super) fn defined_by_user(&mut self, op: &Op, operands: &[Value]) -> Result<Vec<Value>> {
        let (t, library) = (self.t, self.library);
        let types = |values: &[crate::ir::Value]| values.iter().map(|value| value.value_type.clone()).collect_vec();
        // An attribute that the function does not take might change the meaning unseen.
        let arguments = |function: &Op| {
            let (names, entry) = (names_in(function, "tv.attributes"), function.blocks.first()?);
            let end = function.children().find(|end| end.name == "func.return")?;
            let (own, further) = entry.arguments.split_at_checked(operands.len())?;
            let fits = own.iter().map(|(value, _)| &value.value_type).eq(&types(&op.operands))
                && types(&end.operands) == types(&op.results)
                && [further.len(), op.attributes.iter().filter(|(name, _)| !library.ignores(name)).count()]
                    == [names.len(); 2]
                && names.iter().all_unique()
                && op.blocks.is_empty();
            let constant = |(name, (argument, _)): (&&str, &(crate::ir::Value, _))| {
                let width = argument
                    .value_type
                    .sort(op.place())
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
        if let Some(gap) = symbols::name_of(function).and_then(|name| library.gaps.get(name)) {
            return Err(gap.clone());
        } else if self.callers.contains(&std::ptr::from_ref(function)) {
            return Err(Error::unmodelled(op.place(), format!("the meaning of {} uses that op", op.name)));
        }
        let outer = std::mem::replace(&mut self.scope, library.module.as_deref());
        let results = self.enter(function, arguments);
        self.scope = outer;
        results
    }
}
