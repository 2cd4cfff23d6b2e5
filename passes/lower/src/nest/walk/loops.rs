//! Loops of every kind, as nests of constant extent. One whose bounds vary runs its longest, under a condition.

use cgra_tv_dialects::arith::unsupported;
use cgra_tv_dialects::ir::{Attribute, Op, Origin, Type};
use cgra_tv_ir::affine::{self, Expr, Int, Span};
use cgra_tv_ir::error::{Error, Result};
use cgra_tv_ir::term::{mask, recurse};
use itertools::{Itertools, izip};

use super::{Walker, origin_of};
use crate::nest::factors::{extents_of, indexing_maps};
use crate::nest::model::{Item, Loop, LoopKind};

/// Takes the index and what is carried, and gives what is carried on.
type Body<'a, 'w> = &'a mut dyn FnMut(&mut Walker<'w>, Item, Vec<Item>) -> Result<Vec<Item>>;
/// The same, with the indices of all the loops of an op.
type NestBody<'a, 'w> = &'a mut dyn FnMut(&mut Walker<'w>, Vec<Item>, Vec<Item>) -> Result<Vec<Item>>;

/// The first index, the one past the last, and the step.
type Bounds = [Item; 3];

/// The iterations of a loop.
struct Run {
    first: Expr,
    step: Int,
    count: Int,
    /// An iteration takes effect if its index is at least each of `lows`, and below each of `highs`.
    lows: Vec<Expr>,
    highs: Vec<Expr>,
}

fn index(value: Int) -> Item {
    Item::Index(value.into())
}

/// A bound is known only up to a multiple of its type's range. This is the number that the loop `op` takes it for.
fn as_compared(op: &Op, bound: Expr, spans: &[Span]) -> Expr {
    let Some(bits) = op.operands.first().filter(|_| op.name == "scf.for").and_then(|own| own.value_type.scalar())
    else {
        return bound;
    };
    let range = Int::pow(2, bits.width());
    let least = if op.attribute("unsignedCmp").is_some() { 0 } else { -range / 2 };
    let Span { low, high } = bound.span(spans);
    &bound - (low.midpoint(high) - least).div_euclid(range) * range
}

impl<'w> Walker<'w> {
    /// `affine.for` and `scf.for`.
    pub(super) fn sequential(&mut self, op: &Op, mut operands: &[Item]) -> Result<Vec<Item>> {
        let (origin, carried) = (origin_of(op), operands[operands.len() - op.results.len()..].to_vec());
        let bounds = if op.name == "scf.for" {
            [0, 1, 2].map(|position| operands[position].clone())
        } else {
            let (lows, highs) =
                (self.mapped(op, "lowerBoundMap", &mut operands)?, self.mapped(op, "upperBoundMap", &mut operands)?);
            [
                self.extremum(true, lows, &origin),
                self.extremum(false, highs, &origin),
                index(op.integer("step", 1..=1 << 40)?.into()),
            ]
        };
        let of = &op.blocks[0].arguments[0].0.value_type;
        self.repeat(op, 0, &bounds, carried, &mut |walker, index, carried| {
            let index =
                if *of == Type::Index { index } else { walker.nests.made("index_cast", of, vec![index], &origin) };
            walker.block(&op.blocks[0], [vec![index], carried].concat())
        })
    }

    /// `affine.parallel` and `scf.parallel`, in the order of their iterations.
    pub(super) fn parallel(&mut self, op: &Op, mut operands: &[Item]) -> Result<Vec<Item>> {
        let (body, origin) = (&op.blocks[0], origin_of(op));
        if op.name == "scf.parallel" {
            let rank = body.arguments.len();
            let bounds =
                (0..rank).map(|level| [0, 1, 2].map(|part| operands[part * rank + level].clone())).collect_vec();
            let combiners = &body.ops.last().expect("a terminator").blocks;
            return self.nest(
                op,
                &bounds,
                Vec::new(),
                operands[3 * rank..].to_vec(),
                &mut |walker, indices, totals| {
                    let parts = izip!(combiners, totals, walker.block(body, indices)?);
                    parts.map(|(combiner, total, own)| walker.block(combiner, vec![total, own])).flatten_ok().collect()
                },
            );
        }
        let numbers = |name: &str| -> Result<Vec<u64>> {
            let items = op.attribute(name).and_then(Attribute::items).ok_or_else(|| unsupported(op))?;
            items.iter().map(|item| item.bits().ok_or_else(|| unsupported(op))).collect()
        };
        let mut ends = Vec::new();
        for end in ["lower", "upper"] {
            let mut all = self.mapped(op, &format!("{end}BoundsMap"), &mut operands)?.into_iter();
            let group =
                |count: u64| self.extremum(end == "lower", all.by_ref().take(count as usize).collect(), &origin);
            ends.push(numbers(&format!("{end}BoundsGroups"))?.into_iter().map(group).collect_vec());
        }
        let bounds = izip!(&ends[0], &ends[1], numbers("steps")?);
        let bounds = bounds.map(|(low, high, step)| [low.clone(), high.clone(), index(step.into())]).collect_vec();
        let kinds =
            izip!(numbers("reductions")?, &op.results).map(|(kind, result)| reduction(op, kind, &result.value_type));
        let kinds: Vec<_> = kinds.try_collect()?;
        let neutral = izip!(&kinds, &op.results)
            .map(|(&(_, start), result)| self.nests.constant(&result.value_type, start, &origin));
        let neutral = neutral.collect_vec();
        self.nest(op, &bounds, Vec::new(), neutral, &mut |walker, indices, totals| {
            let parts = izip!(&kinds, &op.results, totals, walker.block(body, indices)?);
            Ok(parts
                .map(|((name, _), result, total, own)| {
                    walker.nests.made(name, &result.value_type, vec![total, own], &origin)
                })
                .collect())
        })
    }

    /// A structured op of `linalg`, in row-major order.
    pub(super) fn structured(&mut self, op: &Op, operands: &[Item]) -> Result<()> {
        let (maps, extents) = indexing_maps(op).zip(extents_of(op)).ok_or_else(|| unsupported(op))?;
        let (bounds, origin) =
            (extents.into_iter().map(|extent| [0, extent, 1].map(index)).collect_vec(), origin_of(op));
        let mut body = |walker: &mut Self, point: Vec<Item>, _| {
            let (indices, spans) = (point.iter().filter_map(Item::as_index).collect_vec(), walker.spans());
            let element = |map: &[Expr]| {
                affine::all_of(map, &indices).iter().map(|own| Item::Index(own.within(&spans))).collect_vec()
            };
            let argument = |(operand, map): (&Item, &&[Expr])| match operand {
                Item::Memory(memory) => Ok(walker.load(*memory, &element(map), &origin)),
                Item::Table(_) => {
                    Err(Error::unmodelled(op.place(), format!("{} cannot take a constant memref", op.name)))
                }
                scalar => Ok(scalar.clone()),
            };
            let arguments = operands.iter().zip(&maps).map(argument).try_collect()?;
            let outer = std::mem::replace(&mut walker.point, point);
            let yielded = walker.block(&op.blocks[0], arguments)?;
            walker.point = outer;
            for (value, (operand, map)) in
                izip!(&yielded, operands.iter().zip(&maps).skip(operands.len() - yielded.len()))
            {
                let Item::Memory(memory) = operand else { return Err(unsupported(op)) };
                walker.store(*memory, &element(map), value.clone(), &origin);
            }
            Ok(Vec::new())
        };
        self.nest(op, &bounds, Vec::new(), Vec::new(), &mut body).map(drop)
    }

    /// The loops of `op` inside those whose indices are `outer`.
    fn nest(
        &mut self,
        op: &Op,
        bounds: &[Bounds],
        outer: Vec<Item>,
        carried: Vec<Item>,
        body: NestBody<'_, 'w>,
    ) -> Result<Vec<Item>> {
        let Some(own) = bounds.get(outer.len()) else { return body(self, outer, carried) };
        self.repeat(op, outer.len(), own, carried, &mut |walker, index, carried| {
            recurse(|| walker.nest(op, bounds, [&outer[..], &[index]].concat(), carried, body))
        })
    }

    /// The indices of which `bound` is the greatest or the least, by the op `name`.
    fn extremes(&self, bound: &Item, name: &str) -> Option<Vec<Expr>> {
        if let Some(only) = self.as_affine(bound) {
            return Some(vec![only]);
        }
        let (_, _, operands) = self.nests.op_of(bound).filter(|(_, own, _)| own.starts_with(name))?;
        let operands: Vec<_> =
            operands.iter().map(|operand| recurse(|| self.extremes(operand, name))).collect::<Option<_>>()?;
        Some(operands.into_iter().flatten().unique().collect())
    }

    /// It begins at a constant unless one of its lower bounds makes it shorter, as in a tile.
    fn run(&self, op: &Op, [low, high, step]: &Bounds) -> Option<Run> {
        let spans = self.spans();
        let all = |bounds: Vec<Expr>| bounds.into_iter().map(|bound| as_compared(op, bound, &spans)).collect_vec();
        let (lows, highs) = (all(self.extremes(low, "max")?), all(self.extremes(high, "min")?));
        let step = as_compared(op, self.as_affine(step)?, &spans).as_constant().filter(|&step| step > 0)?;
        let mut firsts = lows.iter().sorted().cloned().collect_vec();
        if step == 1 {
            firsts.insert(0, lows.iter().map(|low| low.span(&spans).low).max()?.into());
        }
        let length = |first: &Expr| highs.iter().map(|high| (high - first).span(&spans).high).fold(Int::MAX, Int::min);
        let counted = firsts.into_iter().map(|first| (num_integer::div_ceil(length(&first).max(0), step), first));
        let (count, first) = counted.min_by_key(|&(count, _)| count)?;
        Some(Run { first, step, count, lows, highs })
    }

    fn repeat(
        &mut self,
        op: &Op,
        level: usize,
        bounds: &Bounds,
        carried: Vec<Item>,
        body: Body<'_, 'w>,
    ) -> Result<Vec<Item>> {
        let run =
            self.run(op, bounds).ok_or_else(|| Error::unmodelled(op.place(), "the bounds of a loop must be affine"))?;
        let (position, count) = (self.loop_positions[&std::ptr::from_ref(op)] + level, run.count);
        let (extents, copies) = match self.reading.loop_factors[position] {
            factor if factor == 0 || count == 0 => {
                return self.turns(op, &run, (Expr::default(), count), carried, body);
            }
            factor @ 2.. if count % factor == 0 => (vec![count / factor, factor], 1),
            factor @ ..=-2 if count % factor == 0 => (vec![count / -factor], -factor),
            _ => (vec![count], 1),
        };
        let (block, is_whole) = (&op.blocks[0], extents == [count] && run.step == 1 && op.definition.is_none());
        let name = block.arguments.get(level).and_then(|(_, origin)| origin.name.clone()).filter(|_| is_whole);
        self.nests.indices.extend(name.zip(run.first.as_constant()).map(|named| (LoopKind::Source(position), named)));
        let mut cells = Vec::new();
        for (number, result) in op.results.iter().enumerate() {
            let argument = block.arguments.get(1 + number).filter(|_| op.name.ends_with(".for"));
            let name = argument.map_or(Some(op.result_name.clone()), |(_, origin)| origin.name.clone());
            cells.push(self.memory(&result.value_type, 0, &Origin { name, place: op.place().clone() })?);
        }
        let hand_over = |walker: &mut Self, values: Vec<Item>, from: &Op, loops: Vec<Loop>| {
            cells.iter().zip(values).for_each(|(&cell, value)| walker.store_cell(cell, value, &from.origin));
            walker.move_to(loops);
            cells.iter().map(|&cell| walker.load_cell(cell, &op.origin)).collect_vec()
        };
        let (outer, kinds) = (self.loops.clone(), [LoopKind::Source(position), LoopKind::SplitOff(position)]);
        let own = izip!(kinds, &extents).map(|(kind, &extent)| self.nests.new_loop(kind, extent));
        let inner = outer.iter().copied().chain(own).collect_vec();
        let turn = Expr::rank(&extents, &Expr::indices(inner.len())[outer.len()..]) * copies;
        let carried = hand_over(self, carried, op, inner);
        let yielded = self.turns(op, &run, (turn, copies), carried, body)?;
        Ok(hand_over(self, yielded, block.ops.last().unwrap_or(op), outer))
    }

    /// So many `copies` of the body, from the iteration `turn` of `run` on.
    fn turns(
        &mut self,
        op: &Op,
        run: &Run,
        (turn, copies): (Expr, Int),
        mut carried: Vec<Item>,
        body: Body<'_, 'w>,
    ) -> Result<Vec<Item>> {
        let origin = origin_of(op);
        for copy in 0..copies {
            let index = (&turn + copy) * run.step + &run.first;
            let bounds = run.lows.iter().map(|low| &index - low).chain(run.highs.iter().map(|high| high - &index - 1));
            let (runs, index) = (self.all_hold(&bounds.collect_vec(), &origin), Item::Index(index));
            carried = match self.truth(&runs) {
                Some(true) => body(self, index, carried)?,
                Some(false) => carried,
                None => {
                    let yielded = self.under(&runs, true, |walker| body(walker, index, carried.clone()))?;
                    let values = izip!(&op.results, yielded, carried);
                    values.map(|(result, new, old)| self.choice(&runs, new, old, &result.value_type, &origin)).collect()
                }
            };
        }
        Ok(carried)
    }

    /// Begins a segment inside `loops`.
    pub(super) fn move_to(&mut self, loops: Vec<Loop>) {
        (self.loops, self.segment) = (loops, self.nests.new_segment());
        self.written.clear();
    }
}

/// The op of `arith` for an `AtomicRMWKind`, and the value that it begins with.
fn reduction(op: &Op, kind: u64, of: &Type) -> Result<(&'static str, i64)> {
    let greatest = mask(of.scalar().map_or(u64::BITS, |scalar| scalar.width())) as i64;
    let signed_greatest = (greatest as u64 >> 1) as i64;
    Ok(match kind {
        0 => ("addf", 0),
        1 => ("addi", 0),
        2 => ("andi", greatest),
        6 => ("maxsi", !signed_greatest),
        7 => ("maxui", 0),
        10 => ("minsi", signed_greatest),
        11 => ("minui", greatest),
        13 => ("muli", 1),
        14 => ("ori", 0),
        15 => ("xori", 0),
        _ => {
            return Err(Error::unmodelled(
                op.place(),
                "of the reductions of floats in affine.parallel, only addf is supported",
            ));
        }
    })
}
