//! Unfolds division by a variable into long division, whose steps a divider's signals can be matched to.
//!
//! No solver compares a 16-bit divider with `bvudiv` in one piece.

use cgra_tv_ir::term::{Copier, Op, Term, Terms};

use super::Claim;

/// Whether the earlier sides divide and the later ones do not, as where a division has been built from other operations.
pub fn is_only_before(terms: &Terms, claims: &[Claim]) -> bool {
    let divides = |side: fn(&Claim) -> Term| {
        let cone = terms.cone(claims.iter().map(side));
        cone.into_iter().any(|term| matches!(terms.op(term), Op::Udiv | Op::Urem | Op::Sdiv | Op::Srem))
    };
    divides(|claim| claim.before) && !divides(|claim| claim.after)
}

/// `None` if the claims have no such division. One by a constant is left alone unless `all` is set.
pub fn unfold(terms: &Terms, claims: &[Claim], all: bool) -> Option<Vec<Claim>> {
    let mut copier = Copier::new(terms, terms);
    let mut any = false;
    for term in terms.cone(claims.iter().flat_map(|claim| claim.parts())) {
        let node = terms.node(term);
        let divides = matches!(node.op, Op::Udiv | Op::Urem | Op::Sdiv | Op::Srem) && node.is_narrow();
        if divides && (all || !terms.is_constant(node.operands()[1])) {
            let [dividend, divisor] = [0, 1].map(|position| copier.copy(node.operands()[position]));
            copier.bind(term, unfolded(terms, node.op, dividend, divisor));
            any = true;
        }
    }
    any.then(|| claims.iter().map(|claim| claim.map(|term| copier.copy(term))).collect())
}

fn unfolded(terms: &Terms, op: Op, dividend: Term, divisor: Term) -> Term {
    let negated_if = |condition, value| terms.ite(condition, terms.neg(value), value);
    let magnitudes = || long_division(terms, terms.abs(dividend), terms.abs(divisor));
    match op {
        Op::Udiv => long_division(terms, dividend, divisor).0,
        Op::Urem => long_division(terms, dividend, divisor).1,
        Op::Sdiv => negated_if(terms.xor(terms.sign(dividend), terms.sign(divisor)), magnitudes().0),
        _ => negated_if(terms.sign(dividend), magnitudes().1),
    }
}

/// Quotient and remainder.
fn long_division(terms: &Terms, dividend: Term, divisor: Term) -> (Term, Term) {
    let start = (terms.number_like(dividend, 0), dividend);
    (0..terms.width(dividend)).rev().fold(start, |state, position| step(terms, state, divisor, position))
}

fn step(terms: &Terms, (quotient, remainder): (Term, Term), divisor: Term, position: u32) -> (Term, Term) {
    let distance = terms.number_like(divisor, position.into());
    let fits = terms.at_most(false, divisor, terms.lshr(remainder, distance));
    let quotient = terms.add(terms.add(quotient, quotient), terms.zext(fits, terms.width(quotient)));
    (quotient, terms.ite(fits, terms.sub(remainder, terms.shl(divisor, distance)), remainder))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::tests::smt_proves;

    #[test]
    fn unfolding_keeps_the_meaning() {
        for width in 1..=6 {
            for op in [Op::Udiv, Op::Urem, Op::Sdiv, Op::Srem] {
                let terms = Terms::default();
                let (a, b) = (terms.variable(width), terms.variable(width));
                assert!(
                    smt_proves(&terms, terms.binary(op, a, b), unfolded(&terms, op, a, b)),
                    "{op:?} on {width} bits"
                );
            }
        }
    }

    /// Each step takes exactly `bit * divisor * 2^position` off a remainder below twice that, without
    /// wrapping, and leaves less than `divisor * 2^position`. Summed, that is the definition of division.
    #[test]
    fn every_step_on_words_keeps_the_invariant() {
        let terms = Terms::default();
        let (before, divisor) = (terms.variable(16), terms.variable(16));
        let wide = |value| terms.zext(value, 33);
        let scaled = |position: u32| terms.shl(wide(divisor), terms.number(33, position.into()));
        for position in 0..16 {
            let (bit, after) = step(&terms, (terms.number(16, 0), before), divisor, position);
            let taken = terms.ite(terms.equals(bit, 1), scaled(position), terms.number(33, 0));
            let kept = terms
                .and(terms.eq(terms.add(wide(after), taken), wide(before)), terms.ult(wide(after), scaled(position)));
            let assumed = terms.ult(wide(before), scaled(position + 1));
            assert!(smt_proves(&terms, terms.and(assumed, kept), assumed), "step {position}");
        }
    }
}
