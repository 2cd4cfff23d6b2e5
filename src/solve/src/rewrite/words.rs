//! Rules that depend on the value of a constant.

use cgra_tv_ir::term::{Node, Op, Term, mask};

use super::Rewriter;

impl Rewriter<'_> {
    pub(super) fn by_constant(&mut self, node: Node) -> Option<Term> {
        let terms = self.terms;
        if node.op == Op::Ite {
            return self.clamp_by_neighbour(node);
        } else if let Some(distributed) = self.on_constant_arms(node) {
            return Some(distributed);
        }
        let (&[value, second], width) = (node.operands(), node.width) else { return None };
        let number = terms.as_number(second)?;
        let distance = number.min(width.into()) as u32;
        Some(match node.op {
            Op::Shl | Op::Lshr if distance == width => terms.number(width, 0),
            Op::Shl => self.binary(Op::Mul, value, terms.number(width, 1 << distance)),
            Op::Lshr => self.extended_slice(Op::Zext, value, distance, width - distance),
            Op::Ashr => self.extended_slice(Op::Sext, value, distance.min(width - 1), (width - distance).max(1)),
            Op::And if number & number.wrapping_add(1) == 0 => {
                self.extended_slice(Op::Zext, value, 0, number.count_ones())
            }
            Op::Udiv if number.is_power_of_two() => {
                self.binary(Op::Lshr, value, terms.number(width, number.ilog2().into()))
            }
            Op::Urem if number.is_power_of_two() => self.binary(Op::And, value, terms.number(width, number - 1)),
            _ => return None,
        })
    }

    fn extended_slice(&mut self, extension: Op, value: Term, low: u32, width: u32) -> Term {
        let slice = self.slice(value, low, width);
        self.make(extension, self.terms.width(value), &[slice])
    }

    /// Compares a choice between two constants with a third.
    fn on_constant_arms(&mut self, node: Node) -> Option<Term> {
        let terms = self.terms;
        let position = node.operands().iter().position(|&operand| !terms.is_constant(operand))?;
        let choice = terms.node(node.operands()[position]);
        if !node.op.is_comparison() || choice.op != Op::Ite {
            return None;
        }
        let other = node.operands()[1 - position];
        if ![other, choice.operands()[1], choice.operands()[2]].iter().all(|&term| terms.is_constant(term)) {
            return None;
        }
        let [then, otherwise] = [1, 2].map(|arm| {
            let mut operands = [other; 2];
            operands[position] = choice.operands()[arm];
            terms.make(node.op, 1, &operands)
        });
        Some(self.make(Op::Ite, 1, &[choice.operands()[0], then, otherwise]))
    }

    /// `x < k + 1 ? x : k` is a minimum, and so on.
    fn clamp_by_neighbour(&mut self, choice: Node) -> Option<Term> {
        let terms = self.terms;
        let test = terms.node(choice.operands()[0]);
        let (min, max) = match test.op {
            Op::Ult => (Op::Umin, Op::Umax),
            Op::Slt => (Op::Smin, Op::Smax),
            _ => return None,
        };
        let (&[left, right], arms) = (test.operands(), &choice.operands()[1..]) else { return None };
        if terms.width(left) != choice.width {
            return None;
        }
        let bias = if test.op == Op::Slt { 1 << (terms.width(left) - 1) } else { 0 };
        let moved = |constant: Term, step: i64| {
            let ordinal = (terms.as_number(constant)? ^ bias).checked_add_signed(step)?;
            (ordinal <= mask(terms.width(left))).then(|| terms.number_like(left, ordinal ^ bias))
        };
        // Now the test is `left <= right`.
        let (left, right) = moved(right, -1).map(|below| (left, below)).or_else(|| Some((moved(left, 1)?, right)))?;
        let op = [(min, [left, right]), (max, [right, left])].into_iter().find(|(_, wanted)| wanted == arms)?.0;
        Some(self.binary(op, left, right))
    }
}
