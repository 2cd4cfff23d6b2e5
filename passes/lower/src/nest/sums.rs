//! Regroups a reduction so that what it carries joins last. Its recurrence then passes one operation, however many terms
//! an iteration adds.

use cgra_tv_dialects::ir::Op;
use cgra_tv_ir::term::recurse;
use rustc_hash::FxHashMap;

use super::model::{Item, Nests, Operation};

/// The ops of integers that are associative and commutative.
const REGROUPED: [&str; 9] = ["addi", "muli", "andi", "ori", "xori", "minsi", "maxsi", "minui", "maxui"];

/// An item as what is carried, combined with the rest.
#[derive(Clone)]
struct Split {
    carried: Item,
    /// The combining op's name, and the rest. `None` if there is only what is carried.
    rest: Option<(String, Item)>,
    /// The operations that what is carried passes.
    depth: usize,
}

struct Regrouper<'a> {
    nests: &'a mut Nests,
    /// The loads that see the store's own earlier iterations.
    loads: &'a [usize],
    splits: FxHashMap<Item, Option<Split>>,
}

/// `loads` see the earlier iterations of `store`. Gives whether it is such a reduction. The other words of its element follow.
pub fn regroup(nests: &mut Nests, store: usize, loads: &[usize]) -> bool {
    let whole = whole_value(nests, store).clone();
    let split = Regrouper { nests, loads, splits: FxHashMap::default() }.split(&whole);
    let Some(Split { carried, rest: Some((name, rest)), depth }) = split else { return false };
    if depth > 1 {
        let op = nests.op_of(&whole).expect("an op was split").0.clone();
        let regrouped = made_like(nests, &op, &name, vec![carried, rest]);
        for store in nests.live_stores(nests.accesses[store].memory) {
            let value = nests.store(store).value.clone();
            if value == whole {
                nests.store_mut(store).value = regrouped.clone();
            } else if let (Item::Data(word, _), true) = (value, *whole_value(nests, store) == whole) {
                nests.store_mut(store).value =
                    nests.define(nests.definitions[word].operation.clone(), vec![regrouped.clone()]);
            }
        }
    }
    true
}

/// The element that `store` writes, or writes a word of.
fn whole_value(nests: &Nests, store: usize) -> &Item {
    match &nests.store(store).value {
        Item::Data(own, _) if matches!(nests.definitions[*own].operation, Operation::Word(..)) => {
            &nests.definitions[*own].operands[0]
        }
        whole => whole,
    }
}

/// With the type and the origin of `op`.
fn made_like(nests: &mut Nests, op: &Op, name: &str, operands: Vec<Item>) -> Item {
    let origin = cgra_tv_dialects::ir::Origin { name: Some(op.result_name.clone()), place: op.place().clone() };
    nests.made(name, &op.results[0].value_type, operands, &origin)
}

impl Regrouper<'_> {
    fn is_carried(&self, item: &Item) -> bool {
        let &Item::Data(definition, _) = item else { return false };
        let own = &self.nests.definitions[definition];
        match own.operation {
            Operation::Load(load) => self.loads.contains(&load),
            Operation::Join(_) => own.operands.iter().any(|word| self.is_carried(word)),
            _ => false,
        }
    }

    fn split(&mut self, item: &Item) -> Option<Split> {
        if self.is_carried(item) {
            return Some(Split { carried: item.clone(), rest: None, depth: 0 });
        } else if let Some(known) = self.splits.get(item) {
            return known.clone();
        }
        let split = recurse(|| self.split_op(item));
        self.splits.entry(item.clone()).or_insert(split).clone()
    }

    fn split_op(&mut self, item: &Item) -> Option<Split> {
        let (op, name, operands) =
            self.nests.op_of(item).map(|(op, name, operands)| (op.clone(), name.to_string(), operands.to_vec()))?;
        let family =
            if ["subi", "select"].contains(&&*name) { "addi" } else { *REGROUPED.iter().find(|&&own| own == name)? };
        // A sum of nothing is 0.
        let addend = |nests: &mut Nests, split: &Split| match &split.rest {
            Some((_, rest)) => rest.clone(),
            None => nests.constant(&op.results[0].value_type, 0, &op.origin),
        };
        let mut of_family = |operand: &Item| {
            self.split(operand).filter(|split| split.rest.as_ref().is_none_or(|(own, _)| own == family))
        };
        let (split, rest) = match (&*name, &operands[..]) {
            ("select", [condition, a, b]) => {
                let (a, b) = of_family(a).zip(of_family(b)).filter(|(a, b)| a.carried == b.carried)?;
                let operands = vec![condition.clone(), addend(self.nests, &a), addend(self.nests, &b)];
                (Split { depth: a.depth.max(b.depth), ..a }, made_like(self.nests, &op, "select", operands))
            }
            ("subi", [a, b]) => {
                let split = of_family(a)?;
                let operands = vec![addend(self.nests, &split), b.clone()];
                (split, made_like(self.nests, &op, "subi", operands))
            }
            (_, [a, b]) => {
                let (split, other) = of_family(a).map(|split| (split, b)).or_else(|| Some((of_family(b)?, a)))?;
                let rest =
                    split.rest.clone().map(|(_, rest)| made_like(self.nests, &op, &name, vec![rest, other.clone()]));
                (split, rest.unwrap_or_else(|| other.clone()))
            }
            _ => return None,
        };
        Some(Split { rest: Some((family.into(), rest)), depth: split.depth + 1, ..split })
    }
}
