//! Rules about slices and extensions: every operation is done at the least width that gives its result.

use cgra_tv_ir::term::{Node, Op, Term, mask, recurse, to_signed};

use super::Rewriter;

impl Rewriter<'_> {
    pub(super) fn by_width(&mut self, node: Node) -> Option<Term> {
        let first = node.operands()[0];
        match node.op {
            Op::Extract { low } => self.slice_of(first, low, node.width),
            Op::Zext | Op::Sext => self.extension_of(node.op, first, node.width),
            Op::Concat => self.joined(first, node.operands()[1]),
            Op::Eq => self.on_narrow_operands(node, Op::Zext).or_else(|| self.on_narrow_operands(node, Op::Sext)),
            Op::Ult | Op::Umin | Op::Umax => self.on_narrow_operands(node, Op::Zext),
            Op::Slt | Op::Smin | Op::Smax => self.on_narrow_operands(node, Op::Sext),
            _ => None,
        }
    }

    /// At any width, since instructions are wide.
    pub(super) fn slice_of_part(&mut self, slice: Node) -> Option<Term> {
        let Op::Extract { low } = slice.op else { return None };
        let whole = self.terms.node(slice.operands()[0]);
        let (Op::Concat, &[upper, lower]) = (whole.op, whole.operands()) else { return None };
        let boundary = self.terms.width(lower);
        match low.checked_sub(boundary) {
            Some(low) => Some(recurse(|| self.slice(upper, low, slice.width))),
            None => (low + slice.width <= boundary).then(|| recurse(|| self.slice(lower, low, slice.width))),
        }
    }

    fn slice_of(&mut self, whole: Term, low: u32, width: u32) -> Option<Term> {
        let terms = self.terms;
        let node = terms.node(whole);
        let (end, &first) = (low + width, node.operands().first().unwrap_or(&whole));
        if !terms.node(first).is_narrow() {
            return None;
        }
        let first_width = terms.width(first);
        let factor = node.operands().get(1).and_then(|&second| terms.as_number(second)).filter(|_| node.op == Op::Mul);
        Some(match node.op {
            Op::Extract { low: inner } => self.slice(first, inner + low, width),
            Op::Zext if low >= first_width => terms.number(width, 0),
            Op::Zext | Op::Sext => {
                let low = low.min(first_width - 1);
                let kept = self.slice(first, low, end.min(first_width) - low);
                self.make(node.op, width, &[kept])
            }
            Op::Mul if low > 0 && factor.is_some_and(|factor| factor.trailing_zeros() >= low) => {
                let kept = self.slice(first, 0, width);
                self.binary(Op::Mul, kept, terms.number(width, factor? >> low))
            }
            Op::Not => self.on_slices(node, low, width),
            Op::And | Op::Or | Op::Xor | Op::Ite | Op::Add | Op::Sub | Op::Mul if low == 0 => {
                self.on_slices(node, low, width)
            }
            Op::Add | Op::Sub | Op::Mul if end < node.width => {
                let below_end = self.slice(whole, 0, end);
                self.slice(below_end, low, width)
            }
            Op::Shl | Op::Lshr | Op::Ashr | Op::Udiv | Op::Urem | Op::Sdiv | Op::Srem if low == 0 => {
                return self.low_bits_of_extended(node, width);
            }
            _ if width == 1 && end == node.width => {
                self.top_bit_of_sum(whole).unwrap_or_else(|| self.binary(Op::Slt, whole, terms.number_like(whole, 0)))
            }
            _ => return None,
        })
    }

    /// The operator of `node` on the same slice of each word operand.
    fn on_slices(&mut self, node: Node, low: u32, width: u32) -> Term {
        let mut operands = node.operands().to_vec();
        for operand in &mut operands[usize::from(node.op == Op::Ite)..] {
            *operand = self.slice(*operand, low, width);
        }
        self.make(node.op, width, &operands)
    }

    /// Whether `value` is the extension of its low `width` bits.
    fn fits(&self, value: Term, extension: Op, width: u32) -> bool {
        let node = self.terms.node(value);
        match node.op {
            Op::Const(number) if extension == Op::Zext => number <= mask(width),
            Op::Const(number) => to_signed(number, node.width) == to_signed(number, width),
            Op::Zext => self.terms.width(node.operands()[0]) + u32::from(extension == Op::Sext) <= width,
            Op::Sext => extension == Op::Sext && self.terms.width(node.operands()[0]) <= width,
            _ => false,
        }
    }

    fn low_bits_of_extended(&mut self, node: Node, width: u32) -> Option<Term> {
        let fits = |position: usize, extension| self.fits(node.operands()[position], extension, width);
        let narrows = match node.op {
            Op::Shl => fits(1, Op::Zext),
            Op::Lshr | Op::Udiv | Op::Urem => fits(0, Op::Zext) && fits(1, Op::Zext),
            Op::Ashr => fits(0, Op::Sext) && fits(1, Op::Zext),
            _ => fits(0, Op::Sext) && fits(1, Op::Sext),
        };
        narrows.then(|| self.on_slices(node, 0, width))
    }

    /// Compares extended operands at the width that they came from.
    fn on_narrow_operands(&mut self, node: Node, extension: Op) -> Option<Term> {
        let terms = self.terms;
        let extended = node.operands().iter().filter(|&&operand| terms.op(operand) == extension);
        let width = extended.map(|&operand| terms.width(terms.node(operand).operands()[0])).max()?;
        if !node.operands().iter().all(|&operand| self.fits(operand, extension, width)) {
            return None;
        }
        let [left, right] = [0, 1].map(|position| self.slice(node.operands()[position], 0, width));
        let narrow = self.binary(node.op, left, right);
        Some(self.make(extension, node.width, &[narrow]))
    }

    fn extension_of(&mut self, op: Op, value: Term, width: u32) -> Option<Term> {
        let terms = self.terms;
        let node = terms.node(value);
        if node.width == 1 {
            let set = if op == Op::Zext { terms.number(width, 1) } else { terms.ones(width) };
            return Some(self.make(Op::Ite, width, &[value, set, terms.number(width, 0)]));
        }
        (node.op == Op::Zext || node.op == op).then(|| self.make(node.op, width, node.operands()))
    }

    fn joined(&mut self, high: Term, low: Term) -> Option<Term> {
        let (upper, lower) = (self.terms.node(high), self.terms.node(low));
        let width = upper.width + lower.width;
        match (upper.op, lower.op) {
            (Op::Const(0), _) => Some(self.make(Op::Zext, width, &[low])),
            (Op::Extract { low: above }, Op::Extract { low: start })
                if upper.operands() == lower.operands() && above == start + lower.width =>
            {
                Some(self.slice(upper.operands()[0], start, width))
            }
            _ => None,
        }
    }

    /// The carry out of an adder, or the true sign of its sum, as the comparison that it is.
    fn top_bit_of_sum(&mut self, sum: Term) -> Option<Term> {
        let terms = self.terms;
        let width = terms.width(sum) - 1;
        let addends = |term: Term| {
            let node = terms.node(term);
            (node.op == Op::Add).then(|| (node.operands()[0], node.operands()[1]))
        };
        let unextended = |term: Term| {
            let node = terms.node(term);
            let is_extension = matches!(node.op, Op::Zext | Op::Sext) && terms.width(node.operands()[0]) <= width;
            is_extension.then_some(node.op)
        };
        let (left, right) = addends(sum)?;
        let (left, right, carry) = match (addends(left), terms.as_number(right)) {
            (Some((left, right)), Some(1)) => (left, right, true),
            // A constant operand has absorbed the carry, if there was one.
            (None, Some(number)) => (left, terms.number_like(sum, number.wrapping_sub(1)), true),
            _ => (left, right, false),
        };
        let is_extended = |&extension: &Op| [left, right].iter().all(|&addend| self.fits(addend, extension, width));
        let extension = [unextended(left)?, Op::Zext, Op::Sext].into_iter().find(is_extended)?;
        let [mut left, mut right] = [left, right].map(|addend| self.slice(addend, 0, width));
        if terms.op(left) == Op::Not && terms.op(right) != Op::Not {
            (left, right) = (right, left);
        }
        // left + right + carry is left - subtrahend - 1 + carry.
        let subtrahend = self.not(right);
        let less = if extension == Op::Zext { Op::Ult } else { Op::Slt };
        let compared = if carry { self.binary(less, left, subtrahend) } else { self.binary(less, subtrahend, left) };
        Some(if carry == (extension == Op::Zext) { self.not(compared) } else { compared })
    }
}
