//! Which loops are unrolled into their kernel, and which are split so that their stores become linear.

use cgra_tv_dialects::ir::{Attribute, Op};
use cgra_tv_dialects::source;
use cgra_tv_ir::affine::{Atom, Expr, Int};
use cgra_tv_ir::error::{Error, Result};
use cgra_tv_ir::term::recurse;
use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::walk::Nests;

/// The longest loops that are unrolled: the taps of a reduction, and the channels of a pixel.
const MAX_TAPS: Int = 7;
const MAX_CHANNELS: Int = 4;
/// What one unrolled nest may hold.
const MAX_COPIES: Int = 49;
const MAX_LOADS: Int = 100;
const MAX_ARITHMETIC: Int = 250;

/// The nests, and the factor of each loop.
pub fn walk_with_chosen(function: &Op, word_bits: u32) -> Result<(Nests<'_>, Vec<Int>)> {
    let mut factors = Vec::new();
    choose(function, 0, &mut factors)?;
    // A source that no validator could read is refused here. Nothing that the reader finds is used.
    let walk = |factors: &[Int]| {
        source::application(function, factors, word_bits).and_then(|_| Nests::walk(function, factors, word_bits))
    };
    let (nests, unsplit) = (walk(&factors)?, factors.clone());
    for store in nests.accesses.iter().filter(|access| access.stored.is_some()) {
        for (dividend, divisor) in store.index.iter().filter_map(|index| index.innermost_quotient()) {
            if let &[(Atom::Index(level), _)] = dividend.terms()
                && store.loops[level].extent % divisor == 0
            {
                factors[store.loops[level].source] = divisor;
            }
        }
    }
    Ok((if factors == unsplit { nests } else { walk(&factors)? }, factors))
}

/// The loops of `op`, in the order of the text.
pub fn loops(op: &Op) -> Vec<&Op> {
    let own = (op.name == "affine.for").then_some(op);
    own.into_iter().chain(op.children().flat_map(|child| recurse(|| loops(child)))).collect()
}

/// The first index, the step and the number of iterations of an `affine.for`.
pub fn bounds(op: &Op) -> Result<[Int; 3]> {
    let constant = |name: &str| match op.attribute(name) {
        Some(Attribute::Map(map)) => map.results.iter().exactly_one().ok().and_then(Expr::as_constant),
        _ => None,
    };
    let (low, high) = constant("lowerBoundMap")
        .zip(constant("upperBoundMap"))
        .ok_or_else(|| Error::unmodelled(op.place(), "the bounds of a loop must be constants"))?;
    let step = Int::from(op.integer("step", 1..=1 << 32)?);
    Ok([low, step, ((high - low).max(0) + step - 1) / step])
}

#[derive(Clone, Copy, Default)]
struct Size {
    copies: Int,
    loads: Int,
    arithmetic: Int,
}

/// The size of `op` as straight code, or `None` if a loop in it is kept.
fn choose(op: &Op, depth: usize, factors: &mut Vec<Int>) -> Result<Option<Size>> {
    let (is_loop, position) = (op.name == "affine.for", factors.len());
    factors.extend(is_loop.then_some(1));
    let is_arithmetic = op.name.starts_with("arith.") && !op.operands.is_empty();
    let mut size = Some(Size { copies: 1, loads: op.name.ends_with(".load").into(), arithmetic: is_arithmetic.into() });
    for child in op.children() {
        size = size.zip(recurse(|| choose(child, depth + usize::from(is_loop), factors))?).map(|(sum, part)| Size {
            copies: sum.copies.max(part.copies),
            loads: sum.loads + part.loads,
            arithmetic: sum.arithmetic + part.arithmetic,
        });
    }
    if !is_loop {
        return Ok(size);
    }
    let [_, _, count] = bounds(op)?;
    let size = size.map(|size| Size {
        copies: size.copies * count,
        loads: size.loads * count,
        arithmetic: size.arithmetic * count,
    });
    let is_small = size
        .is_some_and(|size| size.copies <= MAX_COPIES && size.loads <= MAX_LOADS && size.arithmetic <= MAX_ARITHMETIC);
    let is_short = || count <= MAX_CHANNELS && depth >= 2 || count <= MAX_TAPS && is_reduction(op);
    let is_unrolled = count <= 1 || is_small && is_short();
    factors[position] = (!is_unrolled).into();
    Ok(size.filter(|_| is_unrolled))
}

/// Whether no store inside has a subscript that depends on the loop's index.
fn is_reduction(op: &Op) -> bool {
    fn stores_at(op: &Op, derived: &mut FxHashSet<usize>) -> bool {
        let is_store = op.name.ends_with(".store");
        let uses = op.operands.iter().skip(is_store.into()).any(|operand| derived.contains(&operand.number));
        derived.extend(op.results.iter().filter(|_| uses).map(|result| result.number));
        is_store && uses || op.children().any(|child| recurse(|| stores_at(child, derived)))
    }
    !stores_at(op, &mut [op.blocks[0].arguments[0].0.number].into_iter().collect())
}
