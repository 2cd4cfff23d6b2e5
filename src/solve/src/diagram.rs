//! Reduced, ordered binary decision diagrams.

use std::hash::Hash;

use cgra_tv_ir::term::recurse;
use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap};

/// 0 and 1 are the constants.
pub type Function = usize;

pub struct Diagram<Bit> {
    /// A bit, with the functions for when it is clear and set. Later bits lie nearer the root.
    nodes: IndexSet<(Bit, Function, Function), FxBuildHasher>,
    choices: FxHashMap<[Function; 3], Function>,
    budget: usize,
}

impl<Bit: Copy + Ord + Hash> Diagram<Bit> {
    /// `budget` is in steps.
    pub fn new(budget: usize) -> Self {
        Self { nodes: IndexSet::default(), choices: FxHashMap::default(), budget }
    }

    pub fn node(&mut self, bit: Bit, clear: Function, set: Function) -> Function {
        if clear == set { clear } else { self.nodes.insert_full((bit, clear, set)).0 + 2 }
    }

    pub fn parts(&self, function: Function) -> Option<(Bit, Function, Function)> {
        Some(self.nodes[function.checked_sub(2)?])
    }

    /// `None` once the budget is spent.
    pub fn choose(&mut self, operands: [Function; 3]) -> Option<Function> {
        match operands {
            [1, result, _] | [0, _, result] | [result, 1, 0] => return Some(result),
            [_, then, otherwise] if then == otherwise => return Some(then),
            _ if self.choices.contains_key(&operands) => return Some(self.choices[&operands]),
            _ => self.budget = self.budget.checked_sub(1)?,
        }
        let parts = operands.map(|function| self.parts(function));
        let top = parts.iter().flatten().map(|&(bit, ..)| bit).max()?;
        let mut given = |is_set: bool| {
            let cofactors = std::array::from_fn(|position| match parts[position] {
                Some((bit, clear, set)) if bit == top => [clear, set][usize::from(is_set)],
                _ => operands[position],
            });
            recurse(|| self.choose(cofactors))
        };
        let (clear, set) = (given(false)?, given(true)?);
        let result = self.node(top, clear, set);
        self.choices.insert(operands, result);
        Some(result)
    }
}
