//! Takes function applications out of terms, so that a solver's model can be replayed.
//!
//! Each becomes a variable, or the variable of an earlier application whose operands are equal. That is Ackermann's reduction.

use cgra_tv_ir::program::{BufferId, Side};
use cgra_tv_ir::term::{BlackBox, Node, Op, Term, Terms, Uninterpreted, recurse};
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::memory::{buffer_of, same};

/// A product or a quotient of no more bits costs a solver less than a function does.
const NARROW: u32 = 8;
/// After so many pairs of applications, the rest are unrelated variables. That can cost a proof, and never gives one.
const MAX_PAIRS: usize = 50_000;

/// The operands and the result of each application so far.
type Applications = Vec<(Vec<Term>, Term)>;

pub struct Reduction<'a> {
    t: &'a Terms,
    is_function: fn(&Terms, Node) -> bool,
    copies: FxHashMap<Term, Term>,
    /// By the operator, and the widths of the result and the operands.
    functions: FxHashMap<(Op, Vec<u32>), Applications>,
    /// For each variable that stands for the contents of memory, the application that it replaces.
    loads: FxHashMap<Term, Node>,
    /// How many pairs of applications were compared.
    pairs: usize,
}

/// `term`, but without a divider if it is a signed division by a power of two. Unrolling a loop makes those.
fn by_shifts(t: &Terms, term: Term) -> Term {
    let node = t.node(term);
    let (Op::Sdiv | Op::Srem, &[dividend, divisor]) = (node.op, node.operands()) else { return term };
    let power = t.as_number(divisor).filter(|number| number.is_power_of_two()).map(u64::ilog2);
    let Some(bits) = power.filter(|bits| (1..node.width - 1).contains(bits)) else { return term };
    let (low, high) = (t.slice(dividend, 0, bits), t.slice(dividend, bits, node.width - bits));
    let rounds_up = t.and(t.sign(dividend), t.not(t.equals(low, 0)));
    match node.op {
        Op::Sdiv => t.add(t.sext(high, node.width), t.zext(rounds_up, node.width)),
        _ => t.concat(t.sext(rounds_up, node.width - bits), low),
    }
}

impl<'a> Reduction<'a> {
    fn new(t: &'a Terms, is_function: fn(&Terms, Node) -> bool) -> Self {
        Self {
            t,
            is_function,
            copies: FxHashMap::default(),
            functions: FxHashMap::default(),
            loads: FxHashMap::default(),
            pairs: 0,
        }
    }

    /// Of the functions that have no meaning.
    pub fn exact(t: &'a Terms) -> Self {
        Self::new(t, |_, node| matches!(node.op, Op::Apply(BlackBox::Uninterpreted(_))))
    }

    /// Of the contents of memory.
    pub fn of_memory(t: &'a Terms) -> Self {
        let is_load = |_: &Terms, node: Node| {
            matches!(node.op, Op::Apply(BlackBox::Uninterpreted(Uninterpreted::Load | Uninterpreted::LoadIsPoison)))
        };
        Self::new(t, is_load)
    }

    /// Of floats, products and quotients. What is proved of the result holds whatever they compute.
    pub(super) fn of_arithmetic(t: &'a Terms) -> Self {
        Self::new(t, |t, node| match node.op {
            Op::Apply(_) => true,
            Op::Mul | Op::Udiv | Op::Urem | Op::Sdiv | Op::Srem => {
                node.width > NARROW && !t.is_constant(node.operands()[1])
            }
            _ => false,
        })
    }

    /// The buffer that a variable of this reduction is a word of, with its side unless it is the caller's.
    pub fn loaded_from(&self, variable: Term) -> Option<(Option<Side>, BufferId)> {
        buffer_of(self.t, *self.loads.get(&variable)?)
    }

    pub fn reduce(&mut self, term: Term) -> Term {
        let (t, node) = (self.t, self.t.node(term));
        if node.operands().is_empty() {
            return term;
        } else if let Some(&known) = self.copies.get(&term) {
            return known;
        }
        let copy = match (self.is_function)(t, node) {
            true => {
                let operands = node.operands().iter().map(|&operand| recurse(|| self.reduce(operand))).collect();
                self.application(node, operands)
            }
            false => by_shifts(t, t.rebuild_with(t, term, |operand| self.reduce(operand))),
        };
        self.copies.insert(term, copy);
        copy
    }

    fn application(&mut self, node: Node, operands: Vec<Term>) -> Term {
        let t = self.t;
        let widths = [node.width].into_iter().chain(operands.iter().map(|&operand| t.width(operand))).collect();
        let known = self.functions.entry((node.op, widths)).or_default();
        let swapped = (node.op.commutes() && operands.len() == 2).then(|| operands.iter().rev().copied().collect_vec());
        let variable = t.variable(node.width);
        let compared = if self.pairs < MAX_PAIRS { &known[..] } else { &[] };
        self.pairs += compared.len();
        let result = compared.iter().rev().fold(variable, |result, (others, other)| {
            let are_equal = |own: &Vec<Term>| t.all(own.iter().zip(others).map(|(&a, &b)| same(t, a, b)));
            t.ite(t.any([&operands].into_iter().chain(&swapped).map(are_equal)), *other, result)
        });
        known.push((operands, variable));
        self.loads.extend(buffer_of(t, node).map(|_| (variable, node)));
        result
    }
}

#[cfg(test)]
mod tests {
    use cgra_tv_ir::term::{Op, Terms};
    use cgra_tv_solve::{Claim, Prover};

    use super::by_shifts;

    #[test]
    fn shifts_divide_as_a_divider_does() {
        let t = &Terms::default();
        for (op, power) in itertools::iproduct!([Op::Sdiv, Op::Srem], 0..6) {
            let divided = t.binary(op, t.variable(6), t.number(6, 1 << power));
            assert!(Prover::default().prove_whole(t, &[Claim::always(t, divided, by_shifts(t, divided))]).is_proved());
        }
    }
}
