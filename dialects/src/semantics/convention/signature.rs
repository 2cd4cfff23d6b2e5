//! What a function's callers pass and receive.
//!
//! After `convert-func-to-llvm` alone, a function takes the fields of descriptors, and its casts state which memrefs they
//! describe. Its signature is then the one with those memrefs.

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::ir::{Op, Type, Value};
use crate::semantics::lowered::{can_be_bare, is_lowered, sort_of};

const CAST: &str = "builtin.unrealized_conversion_cast";

pub struct Signature {
    /// With their names.
    pub parameters: Vec<(String, Type)>,
    pub results: Vec<Type>,
}

impl Signature {
    pub fn of(function: &Op) -> Self {
        Self { parameters: parameters(function), results: results(function) }
    }
}

/// The op that defines each value, in a function of the `llvm` dialect that has casts.
struct Definitions<'a>(FxHashMap<usize, &'a Op>);

impl<'a> Definitions<'a> {
    fn of(function: &'a Op) -> Option<Self> {
        let all = function.children().flat_map(|op| op.results.iter().map(move |result| (result.number, op)));
        (function.name == "llvm.func" && function.children().any(|op| op.name == CAST)).then(|| Self(all.collect()))
    }

    /// What was last inserted at `position` of the aggregate `whole`.
    fn field(&self, mut whole: &'a Value, position: &[i128]) -> Option<&'a Value> {
        loop {
            let insertion = self.0.get(&whole.number).filter(|op| op.name == "llvm.insertvalue")?;
            if insertion.integers("position").ok()? == position {
                return insertion.operands.get(1);
            }
            whole = insertion.operands.first()?;
        }
    }

    /// The type of the memref that `descriptor` was cast from, or else of the first that it is cast to.
    fn source(&self, descriptor: &Value) -> Option<&'a Type> {
        let is_use = |op: &&Op| op.name == CAST && matches!(&op.operands[..], [own] if own.number == descriptor.number);
        let memref = match self.0.get(&descriptor.number).filter(|op| op.name == CAST) {
            Some(cast) => cast.operands.first()?,
            None => self.0.values().copied().filter(is_use).flat_map(|op| &op.results).min_by_key(|own| own.number)?,
        };
        Some(&memref.value_type).filter(|source| source.is_memref() && is_lowered(source, &descriptor.value_type))
    }

    /// If `cast` makes a memref of arguments that follow each other: the number of the first, and how many they are.
    fn fields_of(&self, cast: &'a Op, positions: &FxHashMap<usize, usize>) -> Option<(usize, usize)> {
        let ([descriptor], [memref]) = (&cast.operands[..], &cast.results[..]) else { return None };
        let is_descriptor = memref.value_type.is_memref() && is_lowered(&memref.value_type, &descriptor.value_type);
        let sort = sort_of(&memref.value_type).filter(|_| is_descriptor)?;
        let rank = sort.layout.as_ref()?.sizes.len() as i128;
        let arrays = [3, 4].into_iter().cartesian_product(0..rank).map(|(array, axis)| vec![array, axis]);
        let argument = |place: Vec<i128>| positions.get(&self.field(descriptor, &place)?.number).copied();
        if let Some(bare) = argument(vec![0]).filter(|&first| argument(vec![1]) == Some(first)) {
            return can_be_bare(&sort).then_some((bare, 1));
        }
        let found: Vec<usize> = (0..3).map(|field| vec![field]).chain(arrays).map(argument).collect::<Option<_>>()?;
        found.iter().copied().eq(found[0]..found[0] + found.len()).then(|| (found[0], found.len()))
    }
}

/// The values that an access, a branch or a result depends on. A cast that gives none of them says nothing of the caller.
fn used_values(function: &Op, definitions: &Definitions) -> FxHashSet<usize> {
    let is_needed = |op: &&Op| {
        op.results.is_empty() || !op.blocks.is_empty() || op.name.ends_with("load") || op.name.ends_with(".call")
    };
    let ops = function.children().filter(is_needed).flat_map(Op::walk);
    let (mut pending, mut used) = (ops.flat_map(|op| &op.operands).collect_vec(), FxHashSet::default());
    while let Some(value) = pending.pop() {
        if used.insert(value.number) {
            pending.extend(definitions.0.get(&value.number).into_iter().flat_map(|op| &op.operands));
        }
    }
    used
}

pub fn parameters(function: &Op) -> Vec<(String, Type)> {
    let Some(entry) = function.blocks.first() else { return Vec::new() };
    // What is stated of an argument goes by its position.
    let is_alone = |position| function.parameter_attribute("arg_attrs", position, "llvm.noalias").is_some();
    let mut memrefs = FxHashMap::default();
    if let Some(definitions) = Definitions::of(function).filter(|_| !(0..entry.arguments.len()).any(is_alone)) {
        let positions = entry.arguments.iter().map(|(value, _)| value.number).zip(0..).collect();
        let used = used_values(function, &definitions);
        for cast in
            entry.ops.iter().filter(|op| op.name == CAST && op.results.iter().any(|own| used.contains(&own.number)))
        {
            if let Some((first, count)) = definitions.fields_of(cast, &positions) {
                memrefs.entry(first).or_insert((count, &cast.results[0].value_type));
            }
        }
    }
    let (mut parameters, mut position) = (Vec::new(), 0);
    while let Some((value, origin)) = entry.arguments.get(position) {
        let (count, given) = memrefs.get(&position).copied().unwrap_or((1, &value.value_type));
        parameters.push((origin.name.clone().unwrap_or_default(), given.clone()));
        position += count;
    }
    parameters
}

fn results(function: &Op) -> Vec<Type> {
    let raised = || {
        let definitions = Definitions::of(function)?;
        let [returned] = &function.children().find(|op| op.name == "llvm.return")?.operands[..] else { return None };
        if let Some(memref) = definitions.source(returned) {
            return Some(vec![memref.clone()]);
        }
        let members = returned.value_type.members().filter(|members| members.len() > 1)?;
        let member = |(position, &own): (i128, &&Type)| {
            definitions.field(returned, &[position]).and_then(|field| definitions.source(field)).unwrap_or(own).clone()
        };
        Some((0..).zip(&members).map(member).collect_vec()).filter(|types| types.iter().any(Type::is_memref))
    };
    raised().unwrap_or_else(|| function.result_types().into_iter().cloned().collect())
}
