//! Two `case` statements with their arms in different orders take a solver long, and are one term for each value of the selector.

use cgra_tv_ir::term::{Copier, Op, Term, Terms};
use itertools::Itertools;

const MAX_SELECTOR_BITS: u32 = 8;
/// A solver is quick on fewer arms.
const MIN_TESTS: usize = 16;
const MAX_TERMS: usize = 4000;

/// Whether `formula` folds to 0 for each value of the narrow word that it compares with the most constants.
pub fn rules_out(terms: &Terms, formula: Term) -> bool {
    let cone = terms.cone([formula]);
    let tested = cone.iter().filter_map(|&term| match (terms.op(term), terms.node(term).operands()) {
        (Op::Eq, &[word, value]) if terms.is_constant(value) && terms.width(word) <= MAX_SELECTOR_BITS => Some(word),
        _ => None,
    });
    let most = tested.counts().into_iter().max_by_key(|&(word, count)| (count, word));
    let Some((selector, _)) = most.filter(|&(_, count)| count >= MIN_TESTS && cone.len() <= MAX_TERMS) else {
        return false;
    };
    let width = terms.width(selector);
    (0..1 << width).all(|value| {
        let folded = &Terms::default();
        let mut copier = Copier::new(terms, folded);
        copier.bind(selector, folded.number(width, value));
        folded.as_number(copier.copy(formula)) == Some(0)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_value_of_the_selector_counts() {
        let t = &Terms::default();
        let (selector, words) = (t.variable(5), (0..32).map(|_| t.variable(16)).collect_vec());
        let case = |values: Vec<usize>| {
            let arm = |otherwise, value: usize| t.ite(t.equals(selector, value as u64), words[value], otherwise);
            values.into_iter().fold(t.number(16, 0), arm)
        };
        let differs_without =
            |missing| t.ne(case((0..32).collect()), case((0..32).rev().filter(|&own| own != missing).collect()));
        assert!(rules_out(t, differs_without(32)));
        assert!((0..32).all(|missing| !rules_out(t, differs_without(missing))));
    }
}
