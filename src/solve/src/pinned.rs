//! Variables that the condition of a claim pins to one value, as the bounds of a unit axis do its subscript.

use cgra_tv_ir::term::{Copier, Op, Term, Terms};
use rustc_hash::FxHashMap;

use crate::Claim;
use crate::normal::Normaliser;

/// It puts 0 for each variable that is below 1 wherever `when` is 1. `None` if there is none.
fn pinning(t: &Terms, when: Term) -> Option<Copier<'_>> {
    let mut copier = None;
    for (bit, holds) in t.literals(when) {
        let node = t.node(bit);
        if let (true, Op::Ult, &[variable, limit]) = (holds, node.op, node.operands())
            && t.is_variable(variable)
            && t.as_number(limit) == Some(1)
        {
            copier.get_or_insert_with(|| Copier::new(t, t)).bind(variable, t.number_like(variable, 0));
        }
    }
    copier
}

fn settled(t: &Terms, normaliser: &mut Normaliser, term: Term) -> Term {
    // No term is a new variable, so the claim is never evident before it is normal.
    normaliser.settle(Claim::always(t, term, t.variable(t.width(term)))).before
}

/// The claims but those that are evident with such variables and with the literals of their conditions put in.
pub fn without_evident(t: &Terms, normaliser: &mut Normaliser, mut claims: Vec<Claim>) -> Vec<Claim> {
    let (mut pinnings, mut assumptions) = (FxHashMap::default(), FxHashMap::default());
    claims.retain(|claim| {
        let Some(pinning) = pinnings.entry(claim.when).or_insert_with(|| pinning(t, claim.when)) else { return true };
        // No normal form covers the wide products that test for overflow.
        for product in t
            .cone_until(claim.parts(), |term| pinning.copied(term).is_some())
            .into_iter()
            .filter(|&term| t.op(term) == Op::Mul)
        {
            let zero = t.number_like(product, 0);
            if t.node(product).operands().iter().any(|&factor| pinning.copy(factor) == zero) {
                pinning.bind(product, zero);
            }
        }
        let pinned = claim.map(|term| pinning.copy(term));
        // Each literal by itself, since the normal form of the whole condition may not show it.
        let assuming = assumptions.entry(pinned.when).or_insert_with(|| {
            let mut copier = Copier::new(t, t);
            for (bit, holds) in t.literals(pinned.when) {
                let normal = settled(t, normaliser, if holds { bit } else { t.not(bit) });
                t.literals(normal).into_iter().for_each(|(bit, holds)| copier.bind(bit, t.truth(holds)));
            }
            copier
        });
        let [before, after] = [pinned.before, pinned.after].map(|term| assuming.copy(settled(t, normaliser, term)));
        !normaliser.settle(Claim::always(t, before, after)).is_evident(t)
    });
    claims
}

#[cfg(test)]
mod tests {
    use super::{Claim, Normaliser, Terms, without_evident};

    #[test]
    fn only_a_variable_below_one_is_zero() {
        let t = &Terms::default();
        let [offset, index, step] = [(); 3].map(|()| t.variable(64));
        let left = |limit: u64| {
            let (after, when) = (t.add(offset, t.mul(index, step)), t.ult(index, t.number(64, limit)));
            without_evident(t, &mut Normaliser::new(t), vec![Claim { before: offset, after, when }]).len()
        };
        assert_eq!([left(1), left(2)], [0, 1]);
    }
}
