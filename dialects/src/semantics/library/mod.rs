//! The meanings that a user gives to a dialect of their own: functions for its ops, and other names for its types and for
//! ops that upstream has too.

mod generic;
mod meanings;
mod synonyms;
mod types;

use cgra_tv_ir::term::recurse;
use std::sync::Arc;

use cgra_tv_ir::error::{Error, Result};
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::attributes;
use crate::ir::{Attribute, Block, Op, Type};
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
    types: types::Patterns,
    synonyms: synonyms::Synonyms,
    instances: generic::Instances,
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

/// The entries of a dictionary of strings, such as `tv.types`.
fn pairs_in<'a>(op: &'a Op, key: &str) -> Result<Vec<(&'a str, &'a str)>> {
    let pair = |(name, value): &'a (String, Attribute)| match value {
        Attribute::String(text) => Some((name.as_str(), text.as_str())),
        _ => None,
    };
    let pairs = match op.attribute(key) {
        Some(Attribute::Dictionary(entries)) => entries.iter().map(pair).collect(),
        Some(_) => None,
        None => Some(Vec::new()),
    };
    pairs.ok_or_else(|| op.malformed(key, "a dictionary of strings"))
}

/// A misspelt key would leave an op with another meaning than the user wrote.
fn require_known_keys(op: &Op, known: &[&str]) -> Result<()> {
    let mut keys = op.attributes.iter().map(|(key, _)| key.as_str());
    match keys.find(|key| key.starts_with("tv.") && !known.contains(key)) {
        Some(key) => Err(Error::bad_input(op.place(), format!("{key} means nothing here, only {}", known.join(", ")))),
        None => Ok(()),
    }
}

impl Library {
    pub fn new(mut module: Op) -> Result<Self> {
        require_known_keys(&module, &["tv.ignored", "tv.ops", "tv.types"])?;
        let ignored = names_in(&module, "tv.ignored").into_iter().map(String::from).collect_vec();
        let (types, synonyms) = (types::Patterns::new(&module)?, synonyms::Synonyms::new(&module)?);
        let mut library = Self { ignored, types, synonyms, ..Self::default() };
        library.respell(&mut module, &[]).map_err(|error| Error::bad_input(&error.place, error.message))?;
        let attributes = std::mem::take(&mut module.attributes).into_iter().zip(std::mem::take(&mut module.spellings));
        (module.attributes, module.spellings) = attributes.filter(|((key, _), _)| !key.starts_with("tv.")).unzip();
        let module = symbols::indexed(module, None);
        let functions = module.children().filter(|op| op.name == "func.func" && op_of(op).contains('.')).collect_vec();
        let name = |function: &Op| symbols::name_of(function).unwrap_or_default().to_string();
        let is_table = |op: &Op| module.symbol(op.string("name").unwrap_or_default()).is_some_and(super::is_table);
        if let Some(op) = module.walk().find(|op| op.name == "memref.get_global" && !is_table(op)) {
            return Err(Error::bad_input(op.place(), "the meaning of an op may use only constant globals"));
        } else if functions.is_empty() && library.ignored.is_empty() && !library.has_other_names() {
            return Err(Error::bad_input(module.place(), "no function here is named after an op, or has a tv.op"));
        }
        library.module = Some(module.clone());
        for function in &functions {
            require_known_keys(function, &["tv.op", "tv.attributes", "tv.when", "tv.widths"])?;
            meanings::conditions(function)?;
            generic::widths(function)?;
            if library.synonyms.has(op_of(function)) {
                return Err(Error::bad_input(function.place(), format!("{} is in tv.ops too", op_of(function))));
            }
            library.meanings.entry(op_of(function).into()).or_default().push(name(function));
        }
        let gap = |function: &Op| Some((name(function), library.require_exact(function, &module).err()?));
        library.gaps = functions.into_iter().filter_map(gap).collect();
        Ok(library)
    }

    fn has_other_names(&self) -> bool {
        !self.types.is_empty() || !self.synonyms.is_empty()
    }

    /// Whether the op called `name` stands for one of upstream's.
    pub fn renames(&self, name: &str) -> bool {
        self.synonyms.has(name)
    }

    /// Whether an op has a name or a type that stands for one of upstream's.
    pub(crate) fn has_other_name(&self, op: &Op) -> bool {
        self.has_other_names()
            && (self.synonyms.has(&op.name) || op.values().any(|value| self.types.covers(&value.value_type)))
    }

    /// Puts upstream's types and ops in the place of the user's. `region` has the types of the arguments of the blocks that
    /// `op` can branch to.
    pub(crate) fn respell(&self, op: &mut Op, region: &[Vec<Type>]) -> Result<()> {
        let place = op.place().clone();
        let arguments = op.blocks.iter_mut().flat_map(|block| &mut block.arguments).map(|(value, _)| value);
        for value in op.operands.iter_mut().chain(&mut op.results).chain(arguments) {
            value.value_type = self.types.meaning(&value.value_type, &place)?;
        }
        for blocks in op.blocks.chunk_by_mut(|a, b| a.region == b.region) {
            let types = |block: &Block| block.arguments.iter().map(|(value, _)| value.value_type.clone()).collect();
            let region = blocks.iter().map(types).collect_vec();
            let mut ops = blocks.iter_mut().flat_map(|block| &mut block.ops);
            ops.try_for_each(|inner| recurse(|| self.respell(inner, &region)))?;
        }
        self.synonyms.rename(op, region, &|name| self.ignores(name))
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
