//! Both arms of a branch are computed. Its results, and what is stored inside it, become choices.

use cgra_tv_dialects::ir::{Op, Origin, Type};
use cgra_tv_ir::affine::Expr;
use cgra_tv_ir::error::Result;
use cgra_tv_ir::term::recurse;
use itertools::izip;

use super::{Walker, origin_of};
use crate::nest::model::Item;
use crate::nest::values::constant_word;

impl Walker<'_> {
    pub(super) fn branch(&mut self, op: &Op, mut operands: &[Item]) -> Result<Vec<Item>> {
        let origin = origin_of(op);
        let condition = if op.name == "scf.if" {
            operands[0].clone()
        } else {
            let bounds: Vec<Expr> =
                self.mapped(op, "condition", &mut operands)?.iter().filter_map(Item::as_index).collect();
            self.all_hold(&bounds, &origin)
        };
        let arm = |walker: &mut Self, holds: bool| {
            let block = op.blocks.iter().find(|block| block.region == usize::from(!holds));
            block.map_or(Ok(Vec::new()), |block| walker.block(block, Vec::new()))
        };
        if let Some(holds) = self.truth(&condition) {
            return arm(self, holds);
        }
        let if_set = self.under(&condition, true, |walker| arm(walker, true))?;
        let if_clear = self.under(&condition, false, |walker| arm(walker, false))?;
        let results = izip!(&op.results, if_set, if_clear);
        Ok(results.map(|(result, a, b)| self.choice(&condition, a, b, &result.value_type, &origin)).collect())
    }

    pub(super) fn under<T>(&mut self, condition: &Item, holds: bool, walk: impl FnOnce(&mut Self) -> T) -> T {
        self.guard.push((condition.clone(), holds));
        let result = walk(self);
        self.guard.pop();
        result
    }

    pub(super) fn choice(
        &mut self,
        condition: &Item,
        if_set: Item,
        if_clear: Item,
        of: &Type,
        origin: &Origin,
    ) -> Item {
        if if_set == if_clear {
            if_set
        } else {
            self.nests.made("select", of, vec![condition.clone(), if_set, if_clear], origin)
        }
    }

    /// The bit that is 1 where each of `bounds` is at least 0.
    pub(super) fn all_hold(&mut self, bounds: &[Expr], origin: &Origin) -> Item {
        let spans = self.spans();
        let tests = bounds.iter().map(|bound| Item::test(bound, &spans)).filter(|test| *test != Item::truth(true));
        tests.reduce(|a, b| self.nests.made("andi", &Type::Integer(1), vec![a, b], origin)).unwrap_or(Item::truth(true))
    }

    /// The value of `bit`, if that is plainly the same in all iterations.
    pub(super) fn truth(&self, bit: &Item) -> Option<bool> {
        self.truth_within(bit, 8)
    }

    fn truth_within(&self, bit: &Item, depth: usize) -> Option<bool> {
        if self.nests.is_constant(bit) {
            return constant_word(&self.nests, bit).map(|word| word != 0);
        }
        let (_, name @ ("andi" | "ori" | "xori"), [a, b]) = self.nests.op_of(bit).filter(|_| depth > 0)? else {
            return None;
        };
        match (name, [a, b].map(|operand| self.truth_within(operand, depth - 1))) {
            ("xori", [a, b]) => Some(a? != b?),
            (_, both) if both.contains(&Some(name == "ori")) => Some(name == "ori"),
            (_, [a, b]) => a.and(b),
        }
    }

    /// `new` where all of `guard` holds, and else `old`. If both arms of a branch store, nothing of the first value is left.
    pub(super) fn guarded(&mut self, guard: &[(Item, bool)], new: Item, old: Item, of: &Type, origin: &Origin) -> Item {
        let Some(((condition, holds), inner)) = guard.split_first() else { return new };
        let mut arms = match self.nests.op_of(&old) {
            Some((_, "select", [own, if_set, if_clear])) if own == condition => [if_set.clone(), if_clear.clone()],
            _ => [old.clone(), old],
        };
        let taken = &mut arms[usize::from(!holds)];
        *taken = recurse(|| self.guarded(inner, new, taken.clone(), of, origin));
        let [if_set, if_clear] = arms;
        self.choice(condition, if_set, if_clear, of, origin)
    }
}
