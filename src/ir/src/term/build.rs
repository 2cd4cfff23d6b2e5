//! Constructors: sorts are checked and constants folded.

use super::operators::{apply_general, apply_narrow};
use super::{Bits, BlackBox, Op, Term, Terms, Value, mask};

macro_rules! binary_constructors {
    ($($name:ident $op:ident),*) => {$(
        pub fn $name(&self, left: Term, right: Term) -> Term {
            self.binary(Op::$op, left, right)
        }
    )*};
}

impl Terms {
    binary_constructors!(and And, or Or, xor Xor, add Add, sub Sub, mul Mul, shl Shl, lshr Lshr, ashr Ashr, eq Eq, ult Ult, slt Slt);

    /// Applies `op` to give a result of `width` bits.
    pub fn make(&self, op: Op, width: u32, operands: &[Term]) -> Term {
        self.check_sorts(op, width, operands);
        if let Some(folded) = self.fold(op, width, operands) {
            return folded;
        }
        let index_width = match op {
            Op::Write | Op::Ite => self.node(operands[usize::from(op == Op::Ite)]).index_width,
            _ => 0,
        };
        match *operands {
            [left, right] if op.commutes() && self.operand_rank(left) > self.operand_rank(right) => {
                self.intern(op, width, 0, &[right, left])
            }
            _ => self.intern(op, width, index_width, operands),
        }
    }

    /// `function` of `operands`, which is not folded even if they are constants. Any copy of it is.
    pub fn unfolded(&self, function: crate::float::Function, width: u32, operands: &[Term]) -> Term {
        self.intern(Op::Apply(BlackBox::Any(function)), width, 0, operands)
    }

    /// Commuting operands are ordered with a constant last.
    fn operand_rank(&self, term: Term) -> (bool, Term) {
        (self.is_constant(term), term)
    }

    fn check_sorts(&self, op: Op, width: u32, operands: &[Term]) {
        let of = |position: usize| self.width(operands[position]);
        let well_sorted = operands.len() == op.arity()
            && match op {
                Op::Const(_) | Op::WideConst(_) | Op::Var(_) => false,
                Op::Eq | Op::Ult | Op::Slt => width == 1 && of(0) == of(1) && self.node(operands[0]).index_width == 0,
                Op::Ite => of(0) == 1 && of(1) == width && of(2) == width,
                Op::Concat => of(0) + of(1) == width,
                Op::Extract { low } => width > 0 && low + width <= of(0),
                Op::Zext | Op::Sext => width >= of(0),
                Op::Lookup(_) | Op::Apply(BlackBox::Any(_) | BlackBox::Uninterpreted(_)) => true,
                Op::Read | Op::Write => of(0) == width && of(1) == u32::from(self.node(operands[0]).index_width),
                _ => operands.iter().all(|&operand| self.width(operand) == width),
            };
        assert!(well_sorted, "ill-sorted {op:?} of width {width}");
    }

    fn fold(&self, op: Op, width: u32, operands: &[Term]) -> Option<Term> {
        let first = self.node(operands[0]);
        // Configuration words select through these, and what they switch off must vanish.
        match (op, operands) {
            (Op::Ite, &[_, then, otherwise]) if then == otherwise => return Some(then),
            (Op::Ite, &[condition, then, otherwise]) => {
                return self.as_number(condition).map(|holds| if holds == 1 { then } else { otherwise });
            }
            (Op::Extract { .. } | Op::Zext | Op::Sext, &[whole]) if first.width == width => return Some(whole),
            (Op::And | Op::Or, &[left, right]) if width <= 64 => {
                let absorbing = if op == Op::And { 0 } else { mask(width) };
                for (constant, other) in [(left, right), (right, left)] {
                    match self.as_number(constant) {
                        Some(value) if value == absorbing => return Some(constant),
                        Some(value) if value == absorbing ^ mask(width) => return Some(other),
                        _ => {}
                    }
                }
            }
            (Op::Eq, &[left, right]) if left == right => return Some(self.truth(true)),
            _ => {}
        }
        if !op.is_computed() || !operands.iter().all(|&operand| self.is_constant(operand)) {
            return None;
        }
        let operand = |position: usize| operands.get(position).map_or(Some(0), |&term| self.as_number(term));
        Some(match (op, operand(0), operand(1)) {
            (Op::Lookup(table), Some(index), _) => self.number(width, self.table(table)[index as usize]),
            (_, Some(left), Some(right)) if width <= 64 => {
                self.number(width, apply_narrow(op, width, first.width, [left, right, operand(2)?]))
            }
            _ => {
                let values: Vec<_> =
                    operands.iter().filter_map(|&term| self.as_constant(term)).map(Value::Bits).collect();
                self.constant(apply_general(op, width, &values).bits())
            }
        })
    }

    pub fn binary(&self, op: Op, left: Term, right: Term) -> Term {
        let width = if op.is_comparison() { 1 } else { self.width(left) };
        self.make(op, width, &[left, right])
    }

    pub fn not(&self, value: Term) -> Term {
        self.make(Op::Not, self.width(value), &[value])
    }

    pub fn neg(&self, value: Term) -> Term {
        self.sub(self.number_like(value, 0), value)
    }

    pub fn ne(&self, left: Term, right: Term) -> Term {
        self.not(self.eq(left, right))
    }

    pub fn less(&self, signed: bool, left: Term, right: Term) -> Term {
        self.binary(if signed { Op::Slt } else { Op::Ult }, left, right)
    }

    pub fn at_most(&self, signed: bool, left: Term, right: Term) -> Term {
        self.not(self.less(signed, right, left))
    }

    pub fn ite(&self, condition: Term, then: Term, otherwise: Term) -> Term {
        self.make(Op::Ite, self.width(then), &[condition, then, otherwise])
    }

    pub fn concat(&self, high: Term, low: Term) -> Term {
        self.make(Op::Concat, self.width(high) + self.width(low), &[high, low])
    }

    /// `width` bits of `value`, from bit `low` up.
    pub fn slice(&self, value: Term, low: u32, width: u32) -> Term {
        self.make(Op::Extract { low }, width, &[value])
    }

    pub fn bit(&self, value: Term, position: u32) -> Term {
        self.slice(value, position, 1)
    }

    pub fn sign(&self, value: Term) -> Term {
        self.bit(value, self.width(value) - 1)
    }

    pub fn zext(&self, value: Term, width: u32) -> Term {
        self.make(Op::Zext, width, &[value])
    }

    pub fn sext(&self, value: Term, width: u32) -> Term {
        self.make(Op::Sext, width, &[value])
    }

    pub fn extend(&self, signed: bool, value: Term, width: u32) -> Term {
        self.make(if signed { Op::Sext } else { Op::Zext }, width, &[value])
    }

    /// Two's-complement absolute value: the most negative number stays as it is.
    pub fn abs(&self, value: Term) -> Term {
        self.ite(self.sign(value), self.neg(value), value)
    }

    pub fn read(&self, array: Term, index: Term) -> Term {
        self.make(Op::Read, self.width(array), &[array, index])
    }

    pub fn write(&self, array: Term, index: Term, value: Term) -> Term {
        assert_eq!(self.width(array), self.width(value));
        self.make(Op::Write, self.width(array), &[array, index, value])
    }

    pub fn apply(&self, function: BlackBox, operands: &[Term]) -> Term {
        self.make(Op::Apply(function), 16, operands)
    }

    /// A number as wide as `model`.
    pub fn number_like(&self, model: Term, value: u64) -> Term {
        self.number(self.width(model), value)
    }

    pub fn ones(&self, width: u32) -> Term {
        self.constant(&Bits::ones(width))
    }

    /// The most negative number.
    pub fn signed_min(&self, width: u32) -> Term {
        self.constant(&Bits::new(width, 0).with_field(width - 1, 1, 1))
    }

    pub fn equals(&self, value: Term, number: u64) -> Term {
        self.eq(value, self.number_like(value, number))
    }

    pub fn all(&self, conditions: impl IntoIterator<Item = Term>) -> Term {
        conditions.into_iter().fold(self.truth(true), |all, condition| self.and(all, condition))
    }

    pub fn any(&self, conditions: impl IntoIterator<Item = Term>) -> Term {
        conditions.into_iter().fold(self.truth(false), |any, condition| self.or(any, condition))
    }

    /// `arm(selector)`, with `arm` called only for the values that `selector` can take.
    pub fn switch<const N: usize>(&self, selector: Term, arm: impl Fn(u64) -> [Term; N]) -> [Term; N] {
        if let Some(value) = self.as_number(selector) {
            return arm(value);
        }
        let last = mask(self.width(selector));
        (0..last).rev().fold(arm(last), |otherwise, value| {
            let (selected, then) = (self.equals(selector, value), arm(value));
            std::array::from_fn(|position| self.ite(selected, then[position], otherwise[position]))
        })
    }
}
