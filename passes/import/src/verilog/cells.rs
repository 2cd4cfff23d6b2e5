//! What Yosys's combinational cells compute. Where one gives `x`, it gives a new undefined value.
//!
//! An architecture's hash covers the terms of its PE, so a change to their shape makes users' stored designs bad input.

use cgra_tv_ir::error::{Place, Result};
use cgra_tv_ir::system::Origin;
use cgra_tv_ir::term::wiring::{any_bit, equal_unless_x, several};
use cgra_tv_ir::term::{Op, Term, Terms};
use itertools::Itertools;

use super::Bit;
use super::system::Builder;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Operator {
    Pos,
    Not,
    Bitwise(Op),
    Xnor,
    Mux,
    /// One select for each arm.
    Pmux,
    /// The selects are the number of the arm.
    Bmux,
    /// One select for each bit.
    Bwmux,
    Demux,
    Neg,
    Arithmetic(Op),
    Pow,
    Div,
    Mod,
    ReduceAnd,
    ReduceOr,
    ReduceXor,
    ReduceXnor,
    LogicNot,
    Logic(Op),
    Eq,
    Ne,
    /// `===`
    Eqx,
    Nex,
    Lt,
    Le,
    Gt,
    Ge,
    Shl,
    Sshl,
    Shr,
    Sshr,
    /// To the right, or to the left for a negative distance.
    Shift,
    /// A part-select: the same, with `x` for the bits outside.
    Shiftx,
    /// Of this memory.
    Read(usize),
}

impl Operator {
    pub fn named(kind: &str) -> Option<Self> {
        Some(match kind {
            "$pos" => Self::Pos,
            "$not" => Self::Not,
            "$and" => Self::Bitwise(Op::And),
            "$or" => Self::Bitwise(Op::Or),
            "$xor" => Self::Bitwise(Op::Xor),
            "$xnor" => Self::Xnor,
            "$mux" => Self::Mux,
            "$pmux" => Self::Pmux,
            "$bmux" => Self::Bmux,
            "$bwmux" => Self::Bwmux,
            "$demux" => Self::Demux,
            "$neg" => Self::Neg,
            "$add" => Self::Arithmetic(Op::Add),
            "$sub" => Self::Arithmetic(Op::Sub),
            "$mul" => Self::Arithmetic(Op::Mul),
            "$pow" => Self::Pow,
            "$div" => Self::Div,
            "$mod" => Self::Mod,
            "$reduce_and" => Self::ReduceAnd,
            "$reduce_or" | "$reduce_bool" => Self::ReduceOr,
            "$reduce_xor" => Self::ReduceXor,
            "$reduce_xnor" => Self::ReduceXnor,
            "$logic_not" => Self::LogicNot,
            "$logic_and" => Self::Logic(Op::And),
            "$logic_or" => Self::Logic(Op::Or),
            "$eq" => Self::Eq,
            "$ne" => Self::Ne,
            "$eqx" => Self::Eqx,
            "$nex" => Self::Nex,
            "$lt" => Self::Lt,
            "$le" => Self::Le,
            "$gt" => Self::Gt,
            "$ge" => Self::Ge,
            "$shl" => Self::Shl,
            "$sshl" => Self::Sshl,
            "$shr" => Self::Shr,
            "$sshr" => Self::Sshr,
            "$shift" => Self::Shift,
            "$shiftx" => Self::Shiftx,
            _ => return None,
        })
    }
}

pub struct Cell {
    pub(super) operator: Operator,
    pub width: u32,
    /// Yosys's ports `A`, `B` and `S`.
    pub(super) a: Vec<Bit>,
    pub(super) b: Vec<Bit>,
    pub(super) selects: Vec<Bit>,
    is_a_signed: bool,
    is_b_signed: bool,
    /// Whether at most one of its selects is 1 at a time.
    pub(super) has_exclusive_arms: bool,
    /// The selects of later arms of its case, which are promised to be 0 where one of its own is 1.
    pub(super) rivals: Vec<Bit>,
    pub place: Place,
}

impl Cell {
    pub(super) fn new(operator: Operator, width: u32, inputs: [Vec<Bit>; 3], signs: [bool; 2], place: &Place) -> Self {
        let ([a, b, selects], [is_a_signed, is_b_signed]) = (inputs, signs);
        Self {
            operator,
            width,
            a,
            b,
            selects,
            is_a_signed,
            is_b_signed,
            has_exclusive_arms: false,
            rivals: Vec::new(),
            place: place.clone(),
        }
    }

    pub(super) fn read(memory: usize, width: u32, address: Vec<Bit>, place: &Place) -> Self {
        Self::new(Operator::Read(memory), width, [address, Vec::new(), Vec::new()], [false; 2], place)
    }

    pub(super) fn memory(&self) -> Option<usize> {
        if let Operator::Read(memory) = self.operator { Some(memory) } else { None }
    }

    pub(super) fn input_bits(&self) -> impl Iterator<Item = Bit> {
        [&self.a, &self.b, &self.selects, &self.rivals].into_iter().flatten().copied()
    }

    /// Whether some of its bits can be had without the others.
    pub(super) fn is_divisible(&self) -> bool {
        use Operator::{Bitwise, Bmux, Bwmux, Mux, Not, Pmux, Pos, Xnor};
        matches!(self.operator, Pos | Not | Bitwise(_) | Xnor | Mux | Pmux | Bmux | Bwmux)
    }

    /// `width` of its bits from `low` up, which are all of them unless it is divisible.
    pub(super) fn value(&self, wires: &Builder, low: u32, width: u32) -> Result<Term> {
        let reading = Reading { cell: self, wires, t: wires.t };
        if self.is_divisible() {
            return Ok(reading.part(low, width));
        }
        let (t, value) = (wires.t, reading.whole()?);
        Ok(wires.slice(t.zext(value, t.width(value).max(self.width)), 0, self.width))
    }

    pub(super) fn is_signed(&self) -> bool {
        self.is_a_signed && (self.is_b_signed || self.b.is_empty())
    }

    /// Whether a part-select can reach outside, to judge by the bits of its distance that are constant.
    fn may_select_outside(&self) -> bool {
        let doubled = |sum: usize, bit: &Bit| sum.saturating_mul(2).saturating_add((*bit != Bit::Fixed(false)).into());
        let furthest = self.b.iter().rev().fold(0, doubled);
        furthest.saturating_add(self.width as usize) > self.a.len()
            || self.is_b_signed && self.b.last() != Some(&Bit::Fixed(false))
    }
}

struct Reading<'a> {
    cell: &'a Cell,
    wires: &'a Builder<'a>,
    t: &'a Terms,
}

impl Reading<'_> {
    /// Bits of an operand that is extended without end.
    fn extended(&self, bits: &[Bit], is_signed: bool, low: u32, width: u32) -> Term {
        let count = bits.len() as u32;
        if count == 0 || low >= count && !is_signed {
            return self.t.number(width, 0);
        }
        let own = &bits[low.min(count - 1) as usize..(low + width).min(count) as usize];
        self.wires.extend(is_signed, self.wires.word(own), width)
    }

    fn own(&self, bits: &[Bit]) -> Term {
        self.extended(bits, false, 0, bits.len().max(1) as u32)
    }

    /// `combine` of the same bits of both operands.
    fn binary(&self, low: u32, width: u32, combine: impl FnOnce(Term, Term) -> Term) -> Term {
        let (Cell { a, b, .. }, is_signed) = (self.cell, self.cell.is_signed());
        combine(self.extended(a, is_signed, low, width), self.extended(b, is_signed, low, width))
    }

    fn undefined(&self, width: u32, what: &str) -> Term {
        self.wires.undefined(width, Origin { place: self.cell.place.clone(), what: what.into() })
    }

    fn part(&self, low: u32, width: u32) -> Term {
        let Self { cell, wires, t } = *self;
        let arm = |bits: &[Bit], number: usize| self.extended(bits, false, number as u32 * cell.width + low, width);
        match cell.operator {
            Operator::Pos => self.extended(&cell.a, cell.is_signed(), low, width),
            Operator::Not => t.not(self.extended(&cell.a, cell.is_signed(), low, width)),
            Operator::Bitwise(op) => self.binary(low, width, |a, b| t.binary(op, a, b)),
            Operator::Xnor => self.binary(low, width, |a, b| t.not(t.xor(a, b))),
            Operator::Bmux => tree(wires, &cell.selects, 0, &|number| arm(&cell.a, number)),
            Operator::Bwmux => {
                let (mut parts, mut next) = (Vec::new(), low);
                for run in cell.selects[low as usize..][..width as usize].chunk_by(Bit::eq) {
                    let side = |bits: &[Bit]| self.extended(bits, false, next, run.len() as u32);
                    let (otherwise, then) = (side(&cell.a), side(&cell.b));
                    parts.push(t.ite(wires.word(&run[..1]), then, otherwise));
                    next += run.len() as u32;
                }
                wires.join(&parts)
            }
            _ => {
                // The last arm whose select is 1, or else the default.
                let mut chosen = arm(&cell.a, 0);
                for (number, &select) in cell.selects.iter().enumerate() {
                    let then = arm(&cell.b, number);
                    chosen = t.ite(wires.word(&[select]), then, chosen);
                }
                self.unless_arms_overlap(chosen)
            }
        }
    }

    /// A simulator takes the first arm that matches, and synthesis may take anything. So an `x` makes the choice.
    fn unless_arms_overlap(&self, chosen: Term) -> Term {
        let Self { cell, wires, t } = *self;
        if cell.has_exclusive_arms && cell.rivals.is_empty() || cell.selects.len() + cell.rivals.len() < 2 {
            return chosen;
        }
        let values = |bits: &[Bit]| bits.iter().map(|&bit| wires.word(&[bit])).collect_vec();
        let selects = values(&cell.selects);
        let among_own = if cell.has_exclusive_arms { t.truth(false) } else { several(t, &selects) };
        let overlaps = t.or(among_own, t.and(t.any(selects), t.any(values(&cell.rivals))));
        if t.as_number(overlaps) == Some(0) {
            return chosen;
        }
        let what = "the x of a parallel case whose arms overlap";
        t.ite(t.and(overlaps, self.undefined(1, what)), self.undefined(t.width(chosen), what), chosen)
    }

    fn whole(&self) -> Result<Term> {
        let Self { cell, wires, t } = *self;
        let compared = cell.a.len().max(cell.b.len()).max(1) as u32;
        let (widest, is_signed) = (compared.max(cell.width), cell.is_signed());
        let is_set = |bits: &[Bit]| any_bit(t, self.own(bits));
        let parity = |word: Term| {
            (1..t.width(word)).fold(wires.slice(word, 0, 1), |sum, at| t.xor(sum, wires.slice(word, at, 1)))
        };
        let eq = |a, b| if a == b && wires.may_be_x(a) { equal_unless_x(t, a, b) } else { t.eq(a, b) };
        let equal = || self.binary(0, compared, eq);
        Ok(match cell.operator {
            Operator::Neg => t.neg(self.extended(&cell.a, is_signed, 0, widest)),
            Operator::Arithmetic(op) => self.binary(0, widest, |a, b| t.binary(op, a, b)),
            Operator::Pow => self.power()?,
            Operator::Div => self.divided(if is_signed { Op::Sdiv } else { Op::Udiv }, widest),
            Operator::Mod => self.divided(if is_signed { Op::Srem } else { Op::Urem }, widest),
            Operator::ReduceAnd if cell.a.is_empty() => t.truth(true),
            Operator::ReduceAnd => t.eq(self.own(&cell.a), t.ones(cell.a.len() as u32)),
            Operator::ReduceOr => is_set(&cell.a),
            Operator::ReduceXor => parity(self.own(&cell.a)),
            Operator::ReduceXnor => t.not(parity(self.own(&cell.a))),
            Operator::LogicNot => t.not(is_set(&cell.a)),
            Operator::Logic(op) => t.binary(op, is_set(&cell.a), is_set(&cell.b)),
            Operator::Eq => equal(),
            Operator::Ne => t.not(equal()),
            // These do not pass an x on. They decide on it, as an `if` does.
            Operator::Eqx => t.ite(equal(), t.truth(true), t.truth(false)),
            Operator::Nex => t.ite(equal(), t.truth(false), t.truth(true)),
            Operator::Lt => self.binary(0, compared, |a, b| t.less(is_signed, a, b)),
            Operator::Gt => self.binary(0, compared, |a, b| t.less(is_signed, b, a)),
            Operator::Le => self.binary(0, compared, |a, b| t.at_most(is_signed, a, b)),
            Operator::Ge => self.binary(0, compared, |a, b| t.at_most(is_signed, b, a)),
            Operator::Demux => {
                let (a, select) = (self.own(&cell.a), self.own(&cell.selects));
                let part = |number: u32| t.ite(t.equals(select, number.into()), a, t.number_like(a, 0));
                wires.join(&(0..cell.width / t.width(a)).map(part).collect_vec())
            }
            Operator::Read(memory) => wires.netlist.memories[memory].read(memory, wires, &cell.a, &cell.place)?,
            _ => self.shifted(widest),
        })
    }

    /// By squaring. A negative exponent has rules of its own, and no model.
    fn power(&self) -> Result<Term> {
        let Self { cell, wires, t } = *self;
        if cell.is_b_signed && cell.b.last() != Some(&Bit::Fixed(false)) {
            return Err(Origin { place: cell.place.clone(), what: "a power whose exponent may be negative".into() }
                .unmodelled());
        }
        let mut square = self.extended(&cell.a, cell.is_a_signed, 0, cell.width);
        let mut power = kept_apart(wires, square, t.number(cell.width, 1));
        let needed = cell.b.iter().rposition(|&bit| bit != Bit::Fixed(false)).map_or(0, |top| top + 1);
        for &bit in &cell.b[..needed] {
            let product = if t.as_number(power) == Some(1) { square } else { t.mul(power, square) };
            (power, square) = (t.ite(wires.word(&[bit]), product, power), t.mul(square, square));
        }
        Ok(power)
    }

    fn divided(&self, op: Op, width: u32) -> Term {
        self.binary(0, width, |a, b| {
            let (t, by_zero) = (self.t, self.t.equals(b, 0));
            if self.cell.b.contains(&Bit::Fixed(true)) || t.as_number(by_zero) == Some(0) {
                return t.binary(op, a, b);
            }
            t.ite(by_zero, self.undefined(width, "the x of a division by 0"), t.binary(op, a, b))
        })
    }

    /// The operand is extended to the width of the result. Beyond that, only an arithmetic shift brings in its sign.
    fn shifted(&self, width: u32) -> Term {
        let Self { cell, wires, t } = *self;
        let is_arithmetic = cell.is_a_signed && matches!(cell.operator, Operator::Sshl | Operator::Sshr);
        let signed_width = if cell.is_a_signed && !is_arithmetic { cell.width.max(cell.a.len() as u32) } else { width };
        let a = wires.extend(false, self.extended(&cell.a, cell.is_a_signed, 0, signed_width), width);
        let goes_both_ways = cell.is_b_signed && matches!(cell.operator, Operator::Shift | Operator::Shiftx);
        let distance = self.extended(&cell.b, goes_both_ways, 0, width);
        let moved = |word: Term| match cell.operator {
            Operator::Shl | Operator::Sshl => t.shl(word, distance),
            Operator::Sshr if is_arithmetic => t.ashr(word, distance),
            _ if goes_both_ways => {
                t.ite(t.slt(distance, t.number(width, 0)), t.shl(word, t.neg(distance)), t.lshr(word, distance))
            }
            _ => t.lshr(word, distance),
        };
        if cell.operator != Operator::Shiftx || !cell.may_select_outside() {
            return moved(a);
        }
        let inside = wires.slice(moved(t.zext(t.ones(cell.a.len().max(1) as u32), width)), 0, cell.width);
        let selected = wires.slice(moved(a), 0, cell.width);
        if inside == t.ones(cell.width) {
            return selected;
        }
        let outside = t.and(t.not(inside), self.undefined(cell.width, "the x of a select outside its vector"));
        t.or(t.and(selected, inside), outside)
    }
}

/// The arm whose number, counted from `first`, is spelt by `selects`.
fn tree(wires: &Builder, selects: &[Bit], first: usize, arm: &dyn Fn(usize) -> Term) -> Term {
    let Some((&top, lower)) = selects.split_last() else { return arm(first) };
    let select = wires.word(&[top]);
    let [low, high] = [first, first + (1 << lower.len())].map(|first| tree(wires, lower, first, arm));
    kept_apart(wires, select, wires.t.ite(select, high, low))
}

/// `value`, in a form that is `x` wherever `operand` is. The store drops an operand that makes no difference, such as
/// an index that chooses between equal words, but a simulator does not.
pub(super) fn kept_apart(wires: &Builder, operand: Term, value: Term) -> Term {
    let t = wires.t;
    // Once ties have values, two arms may turn out to be one.
    let is_kept =
        !wires.is_open() && !wires.is_part && t.op(value) == Op::Ite && t.node(value).operands()[0] == operand;
    if is_kept || t.is_constant(operand) || !wires.may_be_x(operand) {
        return value;
    }
    t.ite(t.equals(t.xor(operand, operand), 0), value, t.not(value))
}
