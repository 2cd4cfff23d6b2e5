//! Which loops are unrolled into their kernel, and which are split so that their stores become linear.

use cgra_tv_dialects::ir::{Attribute, Op};
use cgra_tv_ir::affine::{Atom, Expr, Int};
use cgra_tv_ir::term::recurse;
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::model::{LoopKind, Nests};

/// The longest loops that are unrolled: the taps of a reduction, and the channels of a pixel.
const MAX_TAPS: Int = 7;
const MAX_CHANNELS: Int = 4;
/// What one unrolled nest may hold.
const MAX_COPIES: Int = 49;
const MAX_LOADS: Int = 100;
const MAX_ARITHMETIC: Int = 250;

/// `op` and all inside it, in the order of the text.
pub fn in_order(op: &Op) -> Vec<&Op> {
    [op].into_iter().chain(op.children().flat_map(|child| recurse(|| in_order(child)))).collect()
}

/// Each as its op and its level in that, in the order of the text.
pub fn loops(function: &Op) -> Vec<(&Op, usize)> {
    in_order(function).into_iter().flat_map(|op| (0..levels(op)).map(move |level| (op, level))).collect()
}

fn levels(op: &Op) -> usize {
    match op.name.as_str() {
        "affine.for" | "scf.for" => 1,
        "affine.parallel" | "scf.parallel" => op.blocks[0].arguments.len(),
        _ => extents_of(op).map_or(0, |extents| extents.len()),
    }
}

/// The subscripts of each operand of a structured op of `linalg`.
pub fn indexing_maps(op: &Op) -> Option<Vec<&[Expr]>> {
    let Attribute::List(maps) = op.definition.as_ref()?.attribute("maps")? else { return None };
    maps.iter().map(|map| if let Attribute::Map(map) = map { Some(&map.results[..]) } else { None }).collect()
}

/// The extents of its loops.
pub fn extents_of(op: &Op) -> Option<Vec<Int>> {
    let shape = |operand: &cgra_tv_dialects::ir::Value| {
        operand.value_type.array(u64::BITS, op.place()).map(|own| own.0).unwrap_or_default()
    };
    let axes = indexing_maps(op)?
        .into_iter()
        .zip(&op.operands)
        .flat_map(|(map, operand)| map.iter().zip(shape(operand)))
        .collect_vec();
    let extent =
        |level: usize| axes.iter().find(|(subscript, _)| **subscript == Expr::index(level)).map(|&(_, extent)| extent);
    Some((0..).map_while(extent).collect())
}

#[derive(Clone, Copy, Default)]
struct Size {
    copies: Int,
    loads: Int,
    arithmetic: Int,
}

struct Chooser {
    /// By the number of a value.
    constants: FxHashMap<usize, Int>,
    factors: Vec<Int>,
}

/// For each loop: 0 if it is unrolled, and else 1.
pub fn unrolling(function: &Op) -> Vec<Int> {
    let constant = |op: &Op| {
        let value = op.attribute("value").filter(|_| op.name == "arith.constant")?.bits()?;
        Some((op.results[0].number, Int::from(value as i64)))
    };
    let mut chooser = Chooser { constants: function.walk().filter_map(constant).collect(), factors: Vec::new() };
    chooser.choose(function, 0);
    chooser.factors
}

/// Splits each loop whose index a store divides by a factor of its extent.
pub fn split_for_stores(nests: &Nests, factors: &mut [Int]) {
    for store in nests.accesses.iter().filter(|access| access.as_store().is_some()) {
        for (dividend, divisor) in store.index.iter().filter_map(|index| index.innermost_quotient()) {
            if let &[(Atom::Index(level), _)] = dividend.terms()
                && let LoopKind::Source(position) = store.loops[level].kind
                && store.loops[level].extent % divisor == 0
            {
                factors[position] = divisor;
            }
        }
    }
}

impl Chooser {
    /// The size of `op` as straight code, or `None` if a loop in it is kept.
    fn choose(&mut self, op: &Op, depth: usize) -> Option<Size> {
        let (levels, position) = (levels(op), self.factors.len());
        self.factors.resize(position + levels, 1);
        let is_arithmetic = op.name.starts_with("arith.") && !op.operands.is_empty();
        let loads = if op.definition.is_some() { op.operands.len() as Int } else { op.name.ends_with(".load").into() };
        let mut size = Some(Size { copies: 1, loads, arithmetic: is_arithmetic.into() });
        for child in op.children() {
            size = size.zip(recurse(|| self.choose(child, depth + levels))).map(|(sum, part)| Size {
                copies: sum.copies.max(part.copies),
                loads: sum.loads + part.loads,
                arithmetic: sum.arithmetic + part.arithmetic,
            });
        }
        for level in (0..levels).rev() {
            let count = self.count(op, level)?;
            size = size.map(|size| Size {
                copies: size.copies * count,
                loads: size.loads * count,
                arithmetic: size.arithmetic * count,
            });
            let is_small = size.is_some_and(|size| {
                size.copies <= MAX_COPIES && size.loads <= MAX_LOADS && size.arithmetic <= MAX_ARITHMETIC
            });
            let is_short =
                || count <= MAX_CHANNELS && depth + level >= 2 || count <= MAX_TAPS && is_reduction(op, level);
            let is_unrolled = count <= 1 || is_small && is_short();
            self.factors[position + level] = (!is_unrolled).into();
            size = size.filter(|_| is_unrolled);
        }
        size
    }

    /// The number of iterations, if the bounds are constants.
    fn count(&self, op: &Op, level: usize) -> Option<Int> {
        let result = |name: &str| match op.attribute(name)? {
            Attribute::Map(map) if map.results.len() == levels(op) => map.results[level].as_constant(),
            _ => None,
        };
        let operand = |part: usize| self.constants.get(&op.operands[part * levels(op) + level].number).copied();
        let [low, high, step] = match op.name.as_str() {
            "affine.for" => [result("lowerBoundMap")?, result("upperBoundMap")?, op.attribute("step")?.bits()?.into()],
            "affine.parallel" => [
                result("lowerBoundsMap")?,
                result("upperBoundsMap")?,
                op.attribute("steps")?.items()?.get(level)?.bits()?.into(),
            ],
            "scf.for" | "scf.parallel" => [operand(0)?, operand(1)?, operand(2)?],
            _ => return Some(extents_of(op)?[level]),
        };
        let is_in_order = op.attribute("unsignedCmp").is_none() || low.min(high) >= 0;
        (step > 0 && is_in_order)
            .then(|| num_integer::div_ceil((high - low).max(0), step))
            .filter(|&count| count < 1 << 40)
    }
}

/// Whether no store inside has a subscript that depends on the loop's index.
fn is_reduction(op: &Op, level: usize) -> bool {
    fn stores_at(op: &Op, derived: &mut FxHashSet<usize>) -> bool {
        let is_store = op.name.ends_with(".store");
        let uses = op.operands.iter().skip(is_store.into()).any(|operand| derived.contains(&operand.number));
        derived.extend(op.results.iter().filter(|_| uses).map(|result| result.number));
        is_store && uses || op.children().any(|child| recurse(|| stores_at(child, derived)))
    }
    match indexing_maps(op) {
        Some(maps) => maps.last().is_some_and(|output| !output.iter().any(|subscript| subscript.uses(level))),
        None => !stores_at(op, &mut [op.blocks[0].arguments[level].0.number].into_iter().collect()),
    }
}
