//! Differences that rounding does not explain.
//!
//! Where a specification does not fix the last bits of a result, as for `exp`, a regrouped sum or an op with fast-math flags,
//! a difference of that size is no counterexample. Each side is computed again with those results moved by a few units in the
//! last place, in several directions. The sides really differ if the two ranges of values are further apart than they are
//! wide. This only narrows what is called a counterexample, and has no part in a proof.

use cgra_tv_ir::float::{FastMath, Function};
use cgra_tv_ir::term::{BlackBox, Copier, Op, Term, Terms};
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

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

fn has_flag(t: &Terms, term: Term, flags: FastMath) -> bool {
    t.function_of(term).is_some_and(|function| function.room().has_any(flags))
}

fn is_arithmetic(t: &Terms, term: Term) -> bool {
    t.function_of(term).is_some_and(|function| ["add", "sub", "mul", "div", "fma", "sqrt"].contains(&function.name()))
}

/// Whether `term` is the result of a library's function, or of an op whose flags allow a rewrite. `rsqrt` is spelt as 1 over
/// a root.
pub fn is_library_result(t: &Terms, term: Term) -> bool {
    let Some(own) = t.function_of(term) else { return false };
    let is_reciprocal_root = || {
        let node = t.node(term);
        t.as_number(node.operands()[0]).is_some_and(|bits| Some(bits) == own.formats()[0].encode(1.0))
            && t.function_of(node.operands()[1]).is_some_and(|inner| inner.name() == "sqrt")
    };
    own.is_from_library() || own.room().has_any(FastMath::REWRITES) || own.name() == "div" && is_reciprocal_root()
}

/// An approximation, or a power that is multiplied out, may lose half of its digits.
fn room(function: Option<Function>, infinity: u64) -> u64 {
    let is_approximate = |function: Function| {
        let has_approximations = function.is_from_library() || ["div", "sqrt"].contains(&function.name());
        function.name() == "fpowi" || function.room().has(FastMath::AFN) && has_approximations
    };
    if function.is_some_and(is_approximate) { ROOM.max(1 << (infinity.trailing_zeros() / 2)) } else { ROOM }
}

impl Direction {
    /// Whether it leads away from zero.
    fn grows(self, t: &Terms, value: Term) -> Term {
        match self {
            Self::Up => t.not(t.sign(value)),
            Self::Down => t.sign(value),
            Self::Outwards => t.truth(true),
            Self::Inwards => t.truth(false),
        }
    }

    /// `value`, unless it is too close to zero or infinity to be moved.
    fn moved(self, t: &Terms, value: Term, infinity: u64, units: u64) -> Term {
        let (magnitude, room) = (t.slice(value, 0, t.width(value) - 1), t.number_like(value, units));
        let [least, greatest, infinity] =
            [units, infinity - units, infinity].map(|bits| t.number_like(magnitude, bits));
        let grown = t.ite(t.ult(magnitude, greatest), t.add(value, room), value);
        let shrunk = t.ite(t.and(t.ult(least, magnitude), t.ult(magnitude, infinity)), t.sub(value, room), value);
        t.ite(self.grows(t, value), grown, shrunk)
    }

    /// A result that states its own room, at one end of it.
    fn at_end(self, t: &Terms, function: Function, [value, room]: [Term; 2]) -> Option<Term> {
        let width = t.width(value);
        let falls = t.eq(self.grows(t, value), t.sign(value));
        t.float_function("add", function.formats(), width, &[value, t.concat(falls, t.slice(room, 0, width - 1))])
    }
}

/// One side of some claims, with its inexact results moved in each direction.
struct Side<'a> {
    t: &'a Terms,
    variants: Vec<Copier<'a>>,
}

impl<'a> Side<'a> {
    /// `inexact` is in the order of the terms.
    fn new(t: &'a Terms, inexact: &[Term]) -> Self {
        let variant = |direction: &dyn Fn(usize) -> Direction, most: u64| {
            let mut copier = Copier::new(t, t);
            for (position, &term) in inexact.iter().enumerate() {
                let (node, function, direction) = (t.node(term), t.function_of(term), direction(position));
                let Some(infinity) = infinity(node.op) else { continue };
                let stated = function.filter(|function| function.name() == "within").and_then(|function| {
                    direction.at_end(t, function, [0, 1].map(|position| copier.copy(node.operands()[position])))
                });
                let moved = stated.unwrap_or_else(|| {
                    let computed = t.rebuild_with(t, term, |operand| copier.copy(operand));
                    direction.moved(t, computed, infinity, room(function, infinity).min(most))
                });
                copier.bind(term, moved);
            }
            copier
        };
        let directions = [Direction::Up, Direction::Down, Direction::Outwards, Direction::Inwards];
        let mut variants = directions.map(|direction| variant(&|_| direction, u64::MAX)).into_iter().collect_vec();
        // A difference or a quotient moves most when its operands move apart. Any two of eight neighbours do in some variant.
        for (bit, flip) in (0..3).filter(|bit| inexact.len() > 1 << bit).cartesian_product(0..2) {
            variants.push(variant(&|position| directions[2 + (position >> bit & 1 ^ flip)], u64::MAX));
        }
        // A test for equality turns at one value, which a longer move would step over.
        if inexact.iter().any(|&term| has_flag(t, term, FastMath::REWRITES)) {
            variants.extend([Direction::Up, Direction::Down].map(|direction| variant(&|_| direction, 1)));
        }
        Self { t, variants }
    }

    /// The least and the greatest bit pattern. Where they have one sign, that is also the order of floats.
    fn range(&mut self, value: Term) -> [Term; 2] {
        let (t, values) = (self.t, self.variants.iter_mut().map(|copier| copier.copy(value)).collect_vec());
        [Op::Umin, Op::Umax].map(|op| values.iter().fold(value, |most, &other| t.binary(op, most, other)))
    }
}

/// The claims, asked only where the sides are further apart than the results for which `is_inexact` holds and the earlier
/// side's flags explain. A result that both sides share is the same in both. `None` if nothing is left out.
pub fn beyond_rounding(t: &Terms, claims: &[Claim], is_inexact: impl Fn(Term) -> bool) -> Option<Vec<Claim>> {
    let applications = |side: fn(&Claim) -> Term| -> FxHashSet<Term> {
        t.cone(claims.iter().map(side)).into_iter().filter(|&term| matches!(t.op(term), Op::Apply(_))).collect()
    };
    let (old, new) = (applications(|claim| claim.before), applications(|claim| claim.after));
    let has_open_zeros = old.iter().any(|&term| has_flag(t, term, FastMath::NSZ));
    // What a rewrite leaves need not have the flag that allowed it.
    let is_rewritten = old.difference(&new).any(|&term| has_flag(t, term, FastMath::REWRITES));
    let is_moved = |&term: &Term| is_inexact(term) || is_rewritten && is_arithmetic(t, term);
    let moved =
        [old.difference(&new), new.difference(&old)].map(|own| own.copied().filter(is_moved).sorted().collect_vec());
    let is_any_moved = moved.iter().any(|terms| !terms.is_empty());
    if !is_any_moved && !has_open_zeros {
        return None;
    }
    let mut claims = claims.to_vec();
    if is_any_moved {
        let [mut earlier, mut later] = moved.each_ref().map(|terms| Side::new(t, terms));
        for claim in &mut claims {
            claim.when = t.and(claim.when, are_apart(t, earlier.range(claim.before), later.range(claim.after)));
        }
    }
    for claim in claims.iter_mut().filter(|claim| has_open_zeros && t.width(claim.before) > 1) {
        let magnitudes = t.slice(t.or(claim.before, claim.after), 0, t.width(claim.before) - 1);
        claim.when = t.and(claim.when, t.not(t.equals(magnitudes, 0)));
    }
    if is_rewritten {
        let is_rewritable = |term: Term| {
            (is_arithmetic(t, term) || has_flag(t, term, FastMath::REWRITES))
                && moved.iter().any(|own| own.binary_search(&term).is_ok())
        };
        claims = in_range(t, &claims, is_rewritable);
        // `afn` bounds no error, so nothing is known of what stands in for a function that is gone.
        let kept: FxHashSet<&str> = new.iter().filter_map(|&term| Some(t.function_of(term)?.name())).collect();
        let is_gone =
            |own: Function| own.room().has(FastMath::AFN) && own.is_from_library() && !kept.contains(own.name());
        claims = where_all_hold(t, &claims, |term| t.truth(!t.function_of(term).is_some_and(is_gone)));
    }
    Some(claims)
}

fn are_apart(t: &Terms, old: [Term; 2], new: [Term; 2]) -> Term {
    let have_one_sign = t.all([old, new].map(|[low, high]| t.eq(t.sign(low), t.sign(high))));
    let spread = t.binary(Op::Umax, t.sub(old[1], old[0]), t.sub(new[1], new[0]));
    let is_below = |low: Term, high: Term| t.and(t.ult(low, high), t.ult(spread, t.sub(high, low)));
    t.and(have_one_sign, t.or(is_below(old[1], new[0]), is_below(new[1], old[0])))
}

/// Each claim, asked only where `condition` holds of every term that its sides depend on.
fn where_all_hold(t: &Terms, claims: &[Claim], condition: impl Fn(Term) -> Term) -> Vec<Claim> {
    let mut holds = FxHashMap::<Term, Term>::default();
    for term in t.cone(claims.iter().flat_map(|claim| [claim.before, claim.after])) {
        let of_operands = t.all(t.node(term).operands().iter().map(|operand| holds[operand]).dedup());
        holds.insert(term, t.and(of_operands, condition(term)));
    }
    let narrowed =
        |claim: &Claim| Claim { when: t.all([claim.when, holds[&claim.before], holds[&claim.after]]), ..*claim };
    claims.iter().map(narrowed).collect()
}

/// The claims, asked only where each operation for which `is_regrouped` holds is a sum with a zero operand, and a side is not
/// zero. No sum then has two terms other than 0, so all groupings agree.
pub(super) fn without_rounding(t: &Terms, claims: &[Claim], is_regrouped: impl Fn(Term) -> bool) -> Vec<Claim> {
    let is_zero = |value: Term| t.equals(t.slice(value, 0, (t.width(value) - 1).max(1)), 0);
    let exact = where_all_hold(t, claims, |term| match t.op(term) {
        _ if !is_regrouped(term) => t.truth(true),
        Op::Apply(function) if function.name().ends_with("add") => {
            t.any(t.node(term).operands().iter().map(|&operand| is_zero(operand)))
        }
        _ => t.truth(false),
    });
    let unless_zeros = |own: Claim| Claim { when: t.and(own.when, t.not(is_zero(t.or(own.before, own.after)))), ..own };
    exact.into_iter().map(unless_zeros).collect()
}

/// The claims, asked only where no float operation for which `is_wanted` holds overflows, or gives a NaN or a product too
/// small to be rounded well. Another grouping may avoid those.
pub(super) fn in_range(t: &Terms, claims: &[Claim], is_wanted: impl Fn(Term) -> bool) -> Vec<Claim> {
    let [strict, lenient] = [false, true].map(|may_hand_on| {
        let is_in_range = |term| is_wanted(term).then(|| is_in_range(t, term, may_hand_on)).flatten();
        where_all_hold(t, claims, |term| is_in_range(term).unwrap_or(t.truth(true)))
    });
    // No grouping keeps an infinity or a NaN that is given from making the later side poison.
    let pick = |(strict, lenient): (Claim, Claim)| if strict.before == t.truth(false) { lenient } else { strict };
    strict.into_iter().zip(lenient).map(pick).collect()
}

/// With `may_hand_on`, a result that is not finite passes if an operand is not either.
fn is_in_range(t: &Terms, term: Term, may_hand_on: bool) -> Option<Term> {
    let node = t.node(term);
    let (Op::Apply(function), infinity) = (node.op, infinity(node.op)?) else { return None };
    let is_below = |value: Term, bits: u64| {
        let magnitude = t.slice(value, 0, t.width(value) - 1);
        t.ult(magnitude, t.number_like(magnitude, bits))
    };
    let operands = || node.operands().iter().copied().filter(|&operand| t.width(operand) > 1);
    let can_underflow = ["mul", "div", "convert"].iter().any(|name| function.name().ends_with(name));
    let is_tiny = t.and(t.truth(can_underflow), is_below(term, 1 << infinity.trailing_zeros()));
    let underflows = t.and(is_tiny, t.not(t.any(operands().map(|operand| is_below(operand, 1)))));
    let alike = operands().filter(|&operand| may_hand_on && t.width(operand) == node.width);
    let hands_on = t.any(alike.map(|operand| t.not(is_below(operand, infinity))));
    Some(t.or(t.and(is_below(term, infinity), t.not(underflows)), hands_on))
}
