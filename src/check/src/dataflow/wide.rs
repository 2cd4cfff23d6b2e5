//! Helps the prover where the source compares or shifts a sum that the kernel has in several words. Otherwise it would
//! carry the whole sum through each case of what follows.

use cgra_tv_ir::error::Result;
use cgra_tv_ir::term::{Copier, Op, Term, Terms};
use cgra_tv_solve::{Claim, Simulation};
use itertools::Itertools;
use rustc_hash::FxHashMap;

/// A sum of fewer products is not worth a lemma.
const MIN_PRODUCTS: usize = 4;
/// A long sum is proved in steps of so many additions, since the cost of one step grows with its square.
const STEP: usize = 4;
const LANES: usize = 64;

/// The same value, in which each such sum, and each such product of more than two words, is the concatenation of its words, so that those can be paired with the kernel's.
pub fn with_words_shown(t: &Terms, value: Term, word_bits: u32) -> Term {
    let mut copies = FxHashMap::default();
    for term in t.cone([value]) {
        let reads_order =
            matches!(t.op(term), Op::Ult | Op::Slt | Op::Umin | Op::Umax | Op::Smin | Op::Smax | Op::Lshr | Op::Ashr);
        let operand = |operand: Term| match copies[&operand] {
            sum if reads_order
                && (is_wide_sum(t, sum, word_bits) || t.op(sum) == Op::Mul && t.width(sum) > 2 * word_bits) =>
            {
                joined(t, words_of(t, sum, word_bits))
            }
            other => other,
        };
        let copy = if t.node(term).operands().is_empty() { term } else { t.rebuild_with(t, term, operand) };
        copies.insert(term, copy);
    }
    copies[&value]
}

/// Claims that imply `claims`: each long sum that is proved to be some words of the kernel is replaced, on both sides, by
/// new variables. `None` if there is no such sum.
pub fn above_long_sums(
    t: &Terms,
    claims: &[Claim],
    word_bits: u32,
    mut is_proved: impl FnMut(&[Claim]) -> Result<bool>,
) -> Result<Option<Vec<Claim>>> {
    let is_long = |sum: Term| t.cone([sum]).into_iter().filter(|&term| t.op(term) == Op::Mul).count() >= MIN_PRODUCTS;
    let slices = t.cone(claims.iter().map(|claim| claim.before)).into_iter();
    let slices = slices.filter(|&term| matches!(t.op(term), Op::Extract { low: 1.. }));
    let sums = slices.map(|slice| t.node(slice).operands()[0]).unique();
    let sums = sums.filter(|&sum| is_wide_sum(t, sum, word_bits) && is_long(sum)).collect_vec();
    if sums.is_empty() {
        return Ok(None);
    }
    let roots = claims.iter().flat_map(|claim| [claim.before, claim.after]).collect_vec();
    let (mut simulation, later) = (Simulation::new(t, &roots, LANES), t.cone(claims.iter().map(|claim| claim.after)));
    let computed = later.into_iter().rev().filter(|&term| t.width(term) == word_bits && !t.is_constant(term));
    let by_values: FxHashMap<_, _> = computed.map(|term| (simulation.words(term).to_vec(), term)).collect();
    let (mut copier, mut variables) = (Copier::new(t, t), FxHashMap::default());
    let partial_sums = |sum: Term| {
        let before = |&sum: &Term| t.node(sum).operands().iter().copied().find(|&own| is_wide_sum(t, own, word_bits));
        std::iter::successors(Some(sum), before).step_by(STEP).filter(move |&own| own == sum || is_long(own))
    };
    for sum in sums.iter().flat_map(|&sum| partial_sums(sum)).sorted().dedup() {
        let alike = |word| by_values.get(simulation.words(word)).copied().filter(|_| t.width(word) == word_bits);
        let Some(words) = words_of(t, sum, word_bits).into_iter().map(alike).collect::<Option<Vec<_>>>() else {
            continue;
        };
        let whole = Claim::always(t, sum, joined(t, words.clone()));
        let step = Claim::always(t, copier.copy(whole.before), copier.copy(whole.after));
        // The kernel may rely on the range of what is summed so far, which its variables have lost.
        if is_proved(&[step])? || step != whole && sums.contains(&sum) && is_proved(&[whole])? {
            let mut variable = |word: Term| {
                let variable = *variables.entry(word).or_insert_with(|| t.variable(word_bits));
                copier.bind(word, variable);
                variable
            };
            let own = words.into_iter().map(&mut variable).collect();
            copier.bind(sum, joined(t, own));
        }
    }
    let general = |claim: &Claim| {
        let [before, after, when] = [claim.before, claim.after, claim.when].map(|term| copier.copy(term));
        Claim { before, after, when }
    };
    Ok((!variables.is_empty()).then(|| claims.iter().map(general).collect()))
}

fn is_wide_sum(t: &Terms, term: Term, word_bits: u32) -> bool {
    t.width(term) > word_bits && matches!(t.op(term), Op::Add | Op::Sub)
}

/// The lowest first.
fn words_of(t: &Terms, value: Term, word_bits: u32) -> Vec<Term> {
    let width = t.width(value);
    (0..width).step_by(word_bits as usize).map(|low| t.slice(value, low, word_bits.min(width - low))).collect()
}

fn joined(t: &Terms, words: Vec<Term>) -> Term {
    words.into_iter().reduce(|low, high| t.concat(high, low)).expect("a value has a word")
}
