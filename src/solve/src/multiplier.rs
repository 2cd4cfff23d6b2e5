//! Division by a constant as a product with a multiplier, on words too wide to try every dividend.
//!
//! Each signal that depends only on a dividend x is tracked, where possible, as the natural number ⌊m·x / 2^k⌋, and only
//! while that cannot wrap. With e = m·d - 2^k, it equals ⌊x / d⌋ for all x up to n if 0 ≤ e and e·n < 2^k (Granlund and
//! Montgomery): it is then the floor of x / d plus less than 1 / d. Such a signal is replaced by the division.
//!
//! Simulation only suggests dividends. A product that is spelt with signed or masked operations is not recognised.

use std::time::Instant;

use cgra_tv_ir::term::{Copier, Op, Term, Terms, mask};
use itertools::Itertools;
use num_bigint::BigUint;
use rustc_hash::FxHashMap;

use super::question::Decision;
use super::{Claim, Prover, Simulation, cut};

/// Up to this width, [`super::reciprocal`] tries every dividend.
const ENUMERABLE_BITS: u32 = 16;
const LANES: usize = 128;
/// How many signals that look like a dividend are tried.
const MAX_CANDIDATES: usize = 6;

/// ⌊`multiplier` · x / 2^`shift`⌋.
#[derive(Clone, PartialEq, Eq)]
struct Scaled {
    multiplier: BigUint,
    shift: u32,
}

/// The unsigned value of a signal. A multiplier of more bits than a word takes the mean of two signals, which is spelt
/// `(upper - lower) / 2 + lower` so that it cannot overflow.
#[derive(Clone)]
enum Form {
    Scaled(Scaled),
    /// `upper` is a whole multiple of x, and never below `lower`.
    Gap {
        upper: BigUint,
        lower: Scaled,
        is_halved: bool,
    },
}

impl Scaled {
    fn at(&self, dividend: u64) -> BigUint {
        (&self.multiplier * dividend) >> self.shift
    }

    fn shifted(&self, distance: u32) -> Self {
        Self { multiplier: self.multiplier.clone(), shift: self.shift + distance }
    }

    /// Whether it is the quotient for each dividend up to `greatest`.
    fn divides(&self, divisor: u64, greatest: u64) -> bool {
        let (product, scale) = (&self.multiplier * divisor, BigUint::from(1u8) << self.shift);
        product >= scale && (product - &scale) * greatest < scale
    }
}

/// The claims with a division in the place of each such signal, or `None` if there is none.
pub fn recognise(prover: &Prover, terms: &Terms, claims: &[Claim], deadline: Instant) -> Option<Vec<Claim>> {
    recognise_above(ENUMERABLE_BITS, prover, terms, claims, deadline)
}

/// Only in words of more than `bits`.
fn recognise_above(
    bits: u32,
    prover: &Prover,
    terms: &Terms,
    claims: &[Claim],
    deadline: Instant,
) -> Option<Vec<Claim>> {
    let claims = with_unsigned_quotients(terms, claims, bits)?;
    let roots = claims.iter().flat_map(|claim| claim.parts()).collect_vec();
    let (cone, mut simulation) = (terms.cone(roots.iter().copied()), Simulation::new(terms, &roots, LANES));
    let is_wide = |term: &Term| terms.node(*term).is_narrow() && terms.width(*term) > bits;
    let mut class_of = |term: Term| (terms.width(term), simulation.signature(term));
    let classes = cone.iter().copied().filter(is_wide).into_group_map_by(|&term| class_of(term));
    let mut found = FxHashMap::<Term, (Term, u64)>::default();
    for (dividend, divisor) in cone.iter().filter_map(|&term| wide_division(terms, term, bits)) {
        let width = terms.width(dividend);
        for &candidate in
            classes[&class_of(dividend)].iter().take(MAX_CANDIDATES).take_while(|_| Instant::now() < deadline)
        {
            let base = unextended(terms, candidate);
            // A signed division's dividend is a magnitude, for which a smaller multiplier is exact.
            let (any, magnitude) = (mask(terms.width(base)), 1 << (width - 1));
            let is_later_word = |&(signal, _): &(Term, Scaled)| signal > candidate && terms.width(signal) == width;
            for (signal, scaled) in scaled_signals(terms, &cone, base).filter(is_later_word) {
                if scaled.divides(divisor, any)
                    || scaled.divides(divisor, magnitude) && is_at_most(prover, terms, candidate, magnitude, deadline)
                {
                    found.insert(signal, (candidate, divisor));
                }
            }
        }
    }
    let mut copier = Copier::new(terms, terms);
    for (&signal, &(dividend, divisor)) in found.iter().sorted() {
        let quotient = terms.binary(Op::Udiv, copier.copy(dividend), terms.number_like(dividend, divisor));
        copier.bind(signal, quotient);
    }
    (!found.is_empty()).then(|| claims.iter().map(|claim| claim.map(|term| copier.copy(term))).collect())
}

/// The dividend and the divisor of any kind of division of a wide word by a constant that needs a multiplier.
fn wide_division(terms: &Terms, term: Term, bits: u32) -> Option<(Term, u64)> {
    let node = terms.node(term);
    let divides = matches!(node.op, Op::Udiv | Op::Urem | Op::Sdiv | Op::Srem);
    let operands = Some(node.operands()).filter(|_| divides && node.is_narrow() && node.width > bits)?;
    Some((operands[0], terms.as_number(operands[1]).filter(|divisor| divisor.count_ones() > 1)?))
}

/// Spells remainders and signed quotients with unsigned ones. `None` if the claims have no wide division.
fn with_unsigned_quotients(t: &Terms, claims: &[Claim], bits: u32) -> Option<Vec<Claim>> {
    let cone = t.cone(claims.iter().flat_map(|claim| claim.parts()));
    let divisions = cone.into_iter().filter(|&term| wide_division(t, term, bits).is_some()).collect_vec();
    let mut copier = Copier::new(t, t);
    for &division in &divisions {
        let node = t.node(division);
        let (dividend, divisor) = (copier.copy(node.operands()[0]), node.operands()[1]);
        copier.bind(division, by_unsigned_quotient(t, node.op, dividend, divisor));
    }
    (!divisions.is_empty()).then(|| claims.iter().map(|claim| claim.map(|term| copier.copy(term))).collect())
}

fn by_unsigned_quotient(t: &Terms, op: Op, dividend: Term, divisor: Term) -> Term {
    let negated_if = |condition, value| t.ite(condition, t.neg(value), value);
    let of_magnitudes = |op| by_unsigned_quotient(t, op, t.abs(dividend), t.abs(divisor));
    match op {
        Op::Udiv => t.binary(op, dividend, divisor),
        Op::Urem => t.sub(dividend, t.mul(t.binary(Op::Udiv, dividend, divisor), divisor)),
        Op::Sdiv => negated_if(t.xor(t.sign(dividend), t.sign(divisor)), of_magnitudes(Op::Udiv)),
        _ => negated_if(t.sign(dividend), of_magnitudes(Op::Urem)),
    }
}

fn unextended(terms: &Terms, term: Term) -> Term {
    if terms.op(term) == Op::Zext { unextended(terms, terms.node(term).operands()[0]) } else { term }
}

/// The terms of `cone` that are scaled copies of `base`, whatever its value.
fn scaled_signals(terms: &Terms, cone: &[Term], base: Term) -> impl Iterator<Item = (Term, Scaled)> {
    let mut forms = FxHashMap::from_iter([(base, Form::Scaled(Scaled { multiplier: 1u8.into(), shift: 0 }))]);
    for &term in cone.iter().filter(|&&term| term > base) {
        let cannot_wrap = |form: &Form| match form {
            Form::Scaled(scaled) => scaled.at(mask(terms.width(base))).bits() <= terms.width(term).into(),
            Form::Gap { .. } => true,
        };
        forms.extend(form_of(terms, term, &forms).filter(cannot_wrap).map(|form| (term, form)));
    }
    forms.into_iter().filter_map(|(term, form)| if let Form::Scaled(own) = form { Some((term, own)) } else { None })
}

/// The value of `term` if it had enough bits.
fn form_of(terms: &Terms, term: Term, forms: &FxHashMap<Term, Form>) -> Option<Form> {
    let node = terms.node(term);
    let (&left, &right) = node.operands().first().zip(node.operands().last())?;
    let (number, own) = (terms.as_number(right), forms.get(&left));
    let scaled = match (node.op, own, forms.get(&right)) {
        (Op::Zext, ..) => return own.cloned(),
        (Op::Add, ..) if number == Some(0) => return own.cloned(),
        (Op::Concat, _, low) if terms.as_number(left) == Some(0) => return low.cloned(),
        (Op::Extract { low }, Some(Form::Scaled(whole)), _) => whole.shifted(low),
        (Op::Lshr, Some(Form::Scaled(whole)), _) => whole.shifted(number.filter(|&by| by < node.width.into())? as u32),
        (Op::Mul, Some(Form::Scaled(Scaled { multiplier, shift: 0 })), _) => {
            Scaled { multiplier: multiplier * terms.as_constant(right)?.to_big(), shift: 0 }
        }
        (Op::Sub, Some(Form::Scaled(Scaled { multiplier: upper, shift: 0 })), Some(Form::Scaled(lower)))
            if upper << lower.shift >= lower.multiplier =>
        {
            return Some(Form::Gap { upper: upper.clone(), lower: lower.clone(), is_halved: false });
        }
        (Op::Lshr, Some(Form::Gap { upper, lower, is_halved: false }), _) if number == Some(1) => {
            return Some(Form::Gap { upper: upper.clone(), lower: lower.clone(), is_halved: true });
        }
        (Op::Add, Some(Form::Gap { upper, lower, is_halved: true }), Some(Form::Scaled(addend)))
        | (Op::Add, Some(Form::Scaled(addend)), Some(Form::Gap { upper, lower, is_halved: true }))
            if addend == lower =>
        {
            Scaled { multiplier: (upper << lower.shift) + &lower.multiplier, shift: lower.shift + 1 }
        }
        _ => return None,
    };
    Some(Form::Scaled(scaled))
}

fn is_at_most(prover: &Prover, terms: &Terms, signal: Term, bound: u64, deadline: Instant) -> bool {
    let sides = [terms.at_most(false, signal, terms.number_like(signal, bound)), terms.truth(true)];
    let cuts = cut::WIDENING.into_iter().filter_map(|reach| cut::leaves(terms, sides, reach));
    cuts.dedup().any(|leaves| {
        let (store, claim) = cut::question(terms, sides, &leaves);
        matches!(prover.decide(&store, claim, deadline), Decision::Holds)
    })
}

#[cfg(test)]
mod tests {
    use cgra_tv_ir::term::Tape;
    use itertools::iproduct;
    use rand::{RngExt, SeedableRng};

    use super::*;
    use crate::tests::smt_proves;

    #[test]
    fn the_bound_admits_only_true_quotients() {
        let mut admitted = 0;
        for (multiplier, shift, divisor, greatest) in iproduct!(0..70u64, 0..9, 1..12, [16, 31]) {
            if (Scaled { multiplier: multiplier.into(), shift }).divides(divisor, greatest) {
                assert!((0..=greatest).all(|x| (multiplier * x) >> shift == x / divisor));
                admitted += 1;
            }
        }
        assert!(admitted > 50);
    }

    #[test]
    fn each_form_is_the_value_of_its_signal() {
        let (t, random) = (&Terms::default(), &mut rand_pcg::Pcg64::seed_from_u64(0));
        let (base, mut signals) = (t.variable(5), Vec::new());
        for _ in 0..400 {
            let mut number = |width, end: u64| t.number(width, random.random_range(0..end));
            let product = t.mul(t.zext(base, 10), number(10, 80));
            let [lower, other] = [5, 4].map(|low| t.slice(product, low, 5));
            let half_gap = t.lshr(t.sub(base, lower), number(5, 3));
            signals.extend([lower, other].map(|addend| t.lshr(t.add(half_gap, addend), number(5, 7))));
        }
        let known = scaled_signals(t, &t.cone(signals), base).collect_vec();
        assert!(known.iter().any(|(signal, _)| t.op(*signal) == Op::Add));
        let mut tape = Tape::new(t, &[base], &known.iter().map(|(signal, _)| *signal).collect_vec());
        for x in 0..32 {
            tape.set(0, x);
            tape.run();
            known.iter().enumerate().for_each(|(at, (_, scaled))| assert_eq!(scaled.at(x), tape.get(at).into()));
        }
    }

    #[test]
    fn each_division_keeps_its_meaning_with_an_unsigned_quotient() {
        for op in [Op::Urem, Op::Sdiv, Op::Srem] {
            let t = &Terms::default();
            let (a, b) = (t.variable(5), t.variable(5));
            assert!(smt_proves(t, t.binary(op, a, b), by_unsigned_quotient(t, op, a, b)), "{op:?}");
        }
    }

    /// With the right multiplier and shift and those beside them, on a word and on its magnitude.
    #[test]
    fn no_replacement_changes_a_value() {
        let (prover, mut replaced) = (Prover::default(), 0);
        let ops = [Op::Udiv, Op::Urem, Op::Sdiv, Op::Srem];
        for (op, divisor, shift, error) in iproduct!(ops, [3, 7, 11, 21, 29], 0..5, [-1, 0, 1]) {
            let t = &Terms::default();
            let x = t.variable(5);
            let multiplier = (32u64 << shift).div_ceil(divisor).wrapping_add_signed(error);
            let quotients = [x, t.abs(x)].map(|dividend| {
                let high = t.slice(t.mul(t.zext(dividend, 10), t.number(10, multiplier % 32)), 5, 5);
                let mean = t.add(t.lshr(t.sub(dividend, high), t.number(5, 1)), high);
                [high, mean].map(|value| t.lshr(value, t.number(5, shift - u64::from(value == mean && shift > 0))))
            });
            let division = t.binary(op, x, t.number(5, divisor));
            let old = quotients.concat().into_iter().map(|own| Claim::always(t, division, own)).collect_vec();
            let deadline = Instant::now() + Prover::DEFAULT_TIMEOUT;
            let Some(new) = recognise_above(0, &prover, t, &old, deadline) else { continue };
            let sides = old.iter().chain(&new).flat_map(|claim| [claim.before, claim.after]).collect_vec();
            let (mut tape, half) = (Tape::new(t, &[x], &sides), sides.len() / 2);
            for value in 0..32 {
                tape.set(0, value);
                tape.run();
                assert!((0..half).all(|side| tape.get(side) == tape.get(half + side)), "{op:?} {divisor} at {value}");
            }
            replaced += 1;
        }
        assert!(replaced > 20);
    }

    /// This multiplier divides by 7 up to 2^31, and not up to 2^32.
    #[test]
    fn a_multiplier_for_magnitudes_is_taken_only_for_them() {
        let t = &Terms::default();
        let is_recognised = |x: Term| {
            let product = t.slice(t.mul(t.zext(x, 64), t.number(64, 0x9249_2493)), 32, 32);
            let claim = Claim::always(t, t.binary(Op::Udiv, x, t.number(32, 7)), t.lshr(product, t.number(32, 2)));
            recognise(&Prover::default(), t, &[claim], Instant::now() + Prover::DEFAULT_TIMEOUT).is_some()
        };
        assert!(is_recognised(t.abs(t.variable(32))));
        assert!(!is_recognised(t.variable(32)));
    }
}
