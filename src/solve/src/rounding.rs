//! Differences that rounding does not explain.
//!
//! Where a specification does not fix the last bits of a result, as for `exp` or a regrouped sum, a difference of that
//! size is no counterexample. Each side is computed again with those results moved by a few units in the last place, in
//! several directions. The sides really differ if the two ranges of values are further apart than they are wide. This only narrows what is
//! called a counterexample, and has no part in a proof.

use cgra_tv_ir::term::{BlackBox, Copier, Op, Term, Terms};
use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::Claim;

/// How far a result is moved, in units in the last place.
const ROOM: u64 = 2;

#[derive(Clone, Copy)]
enum Direction {
    Up,
    Down,
    Outwards,
    Inwards,
}

/// The bits of infinity in the format of a float operation's result.
fn infinity(op: Op) -> Option<u64> {
    match op {
        Op::Apply(BlackBox::Any(function)) => function.formats()[1].infinity(),
        Op::Apply(BlackBox::Uninterpreted(_)) => None,
        Op::Apply(_) => Some(cgra_tv_ir::float::INFINITY),
        _ => None,
    }
}

/// Whether `term` is the result of a library's function. `rsqrt` is spelt as 1 over a root.
pub fn is_library_result(t: &Terms, term: Term) -> bool {
    let function = |term: Term| if let Op::Apply(BlackBox::Any(function)) = t.op(term) { Some(function) } else { None };
    let Some(own) = function(term) else { return false };
    let is_reciprocal_root = || {
        let node = t.node(term);
        t.as_number(node.operands()[0]).is_some_and(|bits| Some(bits) == own.formats()[0].encode(1.0))
            && function(node.operands()[1]).is_some_and(|inner| inner.name() == "sqrt")
    };
    own.is_from_library() || own.name() == "div" && is_reciprocal_root()
}

/// `value`, unless it is too close to zero or infinity to be moved.
fn moved(t: &Terms, value: Term, infinity: u64, direction: Direction) -> Term {
    let grows = match direction {
        Direction::Up => t.not(t.sign(value)),
        Direction::Down => t.sign(value),
        Direction::Outwards => t.truth(true),
        Direction::Inwards => t.truth(false),
    };
    let (magnitude, room) = (t.slice(value, 0, t.width(value) - 1), t.number_like(value, ROOM));
    let can_grow = t.ult(magnitude, t.number_like(magnitude, infinity - ROOM));
    let can_shrink =
        t.and(t.ult(t.number_like(magnitude, ROOM), magnitude), t.ult(magnitude, t.number_like(magnitude, infinity)));
    t.ite(grows, t.ite(can_grow, t.add(value, room), value), t.ite(can_shrink, t.sub(value, room), value))
}

/// One side of some claims, with its inexact results moved in each direction.
struct Side<'a> {
    t: &'a Terms,
    variants: Vec<Copier<'a>>,
}

impl<'a> Side<'a> {
    /// `inexact` is in the order of the terms.
    fn new(t: &'a Terms, inexact: &[Term]) -> Self {
        let variant = |direction: &dyn Fn(usize) -> Direction| {
            let mut copier = Copier::new(t, t);
            for (position, &term) in inexact.iter().enumerate() {
                let Some(infinity) = infinity(t.op(term)) else { continue };
                let computed = t.rebuild_with(t, term, |operand| copier.copy(operand));
                copier.bind(term, moved(t, computed, infinity, direction(position)));
            }
            copier
        };
        let directions = [Direction::Up, Direction::Down, Direction::Outwards, Direction::Inwards];
        let mut variants = directions.map(|direction| variant(&|_| direction)).into_iter().collect_vec();
        // A difference or a quotient moves most when its operands move apart. Any two of eight neighbours do in some variant.
        for (bit, flip) in (0..3).filter(|bit| inexact.len() > 1 << bit).cartesian_product(0..2) {
            variants.push(variant(&|position| directions[2 + (position >> bit & 1 ^ flip)]));
        }
        Self { t, variants }
    }

    /// The least and the greatest bit pattern. Where they have one sign, that is also the order of floats.
    fn range(&mut self, value: Term) -> [Term; 2] {
        let (t, values) = (self.t, self.variants.iter_mut().map(|copier| copier.copy(value)).collect_vec());
        [Op::Umin, Op::Umax].map(|op| values.iter().fold(value, |most, &other| t.binary(op, most, other)))
    }
}

/// The claims, asked only where the sides are further apart than the results for which `is_inexact` holds explain.
/// A result that both sides share is the same in both. `None` if there is no other.
pub fn beyond_rounding(t: &Terms, claims: &[Claim], is_inexact: impl Fn(Term) -> bool) -> Option<Vec<Claim>> {
    let inexact = |side: fn(&Claim) -> Term| -> FxHashSet<Term> {
        t.cone(claims.iter().map(side)).into_iter().filter(|&term| is_inexact(term)).collect()
    };
    let (old, new) = (inexact(|claim| claim.before), inexact(|claim| claim.after));
    if old == new {
        return None;
    }
    let [mut earlier, mut later] =
        [old.difference(&new), new.difference(&old)].map(|own| Side::new(t, &own.copied().sorted().collect_vec()));
    let narrowed = |claim: &Claim| {
        let (old, new) = (earlier.range(claim.before), later.range(claim.after));
        let have_one_sign = t.all([old, new].map(|[low, high]| t.eq(t.sign(low), t.sign(high))));
        let spread = t.binary(Op::Umax, t.sub(old[1], old[0]), t.sub(new[1], new[0]));
        let is_below = |low: Term, high: Term| t.and(t.ult(low, high), t.ult(spread, t.sub(high, low)));
        let are_apart = t.or(is_below(old[1], new[0]), is_below(new[1], old[0]));
        Claim { when: t.all([claim.when, have_one_sign, are_apart]), ..*claim }
    };
    Some(claims.iter().map(narrowed).collect())
}

/// The bit that is 1 where no float operation for which `is_wanted` holds overflows, or gives a NaN or a product too
/// small to be rounded well. Another grouping may avoid those.
pub(super) fn stays_in_range(t: &Terms, claims: &[Claim], is_wanted: impl Fn(Op) -> bool) -> Term {
    let in_range = |term: Term| {
        let (op, infinity) = (t.op(term), infinity(t.op(term))?);
        let magnitude = t.slice(term, 0, t.width(term) - 1);
        let is_product = matches!(op, Op::Apply(function) if function.name().ends_with("mul"));
        let least = if is_product { 1 << infinity.trailing_zeros() } else { 0 };
        let [least, infinity] = [least, infinity].map(|bits| t.number_like(magnitude, bits));
        Some(t.and(t.at_most(false, least, magnitude), t.ult(magnitude, infinity)))
    };
    let cone = t.cone(claims.iter().flat_map(|claim| [claim.before, claim.after]));
    t.all(cone.into_iter().filter(|&term| is_wanted(t.op(term))).filter_map(in_range))
}
