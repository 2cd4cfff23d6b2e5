//! The ops of `vector` that move lanes and make masks.

use cgra_tv_ir::error::{Error, Result};
use cgra_tv_ir::program::{Signal, Sort, Value, defined, either, lane_at, positions, scalars};
use cgra_tv_ir::term::{Term, Terms};
use itertools::{Itertools, izip};

use super::Executor;
use super::memref::mixed;
use crate::arith::{Operation, unsupported};
use crate::ir::{Attribute, Op};

/// So many lanes are about as much work as one op with its bookkeeping, and count as one step.
const LANES_PER_STEP: usize = 64;
/// Longer concatenations are balanced, since each partial result costs its width.
const MAX_CHAINED: usize = 64;

pub(super) fn numbers(op: &Op, name: &str) -> Result<Vec<usize>> {
    match op.attribute(name) {
        Some(Attribute::List(items)) => {
            items.iter().map(|item| item.bits().map(|number| number as usize).ok_or_else(|| unsupported(op))).collect()
        }
        _ => Ok(op.integers(name)?.into_iter().map(|number| number as usize).collect()),
    }
}

/// `then` where the mask is set. A lane of the mask that is poison gives poison.
pub(super) fn selected(t: &Terms, mask: Signal, then: Signal, otherwise: Signal) -> Signal {
    let chosen = either(t, mask.value, then, otherwise);
    Signal { poison: t.or(mask.poison, chosen.poison), ..chosen }
}

/// The position of `extract` or `insert`.
struct Position {
    /// Each part of the vector that it may be, with the condition that it is.
    parts: Vec<(usize, Term)>,
    is_outside: Term,
}

impl Position {
    fn of(t: &Terms, op: &Op, shape: &[usize], mut dynamic: &[Value]) -> Result<Self> {
        let indices = mixed(t, op, "static_position", &mut dynamic)?;
        let mut parts = vec![(0, t.truth(true))];
        for (index, &extent) in indices.iter().zip(shape) {
            let candidates = match t.as_number(index.value) {
                Some(known) => (known as usize).min(extent)..(known as usize).saturating_add(1).min(extent),
                None => 0..extent,
            };
            parts = parts
                .into_iter()
                .cartesian_product(candidates)
                .map(|((outer, hit), at)| (outer * extent + at, t.and(hit, t.equals(index.value, at as u64))))
                .collect();
        }
        let is_missed = t.not(t.any(parts.iter().map(|&(_, hit)| hit)));
        Ok(Self { parts, is_outside: t.any(indices.iter().map(|index| index.poison).chain([is_missed])) })
    }

    fn extract(&self, t: &Terms, whole: &[Signal], count: usize) -> Vec<Signal> {
        let mut lanes = whole[..count].to_vec();
        for &(part, hit) in &self.parts {
            for (lane, &found) in lanes.iter_mut().zip(&whole[part * count..]) {
                *lane = either(t, hit, found, *lane);
            }
        }
        self.poisoned_if_outside(t, lanes)
    }

    fn insert(&self, t: &Terms, new: &[Signal], whole: &[Signal]) -> Vec<Signal> {
        let mut lanes = whole.to_vec();
        for &(part, hit) in &self.parts {
            for (lane, &new) in lanes[part * new.len()..].iter_mut().zip(new) {
                *lane = either(t, hit, new, *lane);
            }
        }
        self.poisoned_if_outside(t, lanes)
    }

    fn poisoned_if_outside(&self, t: &Terms, mut lanes: Vec<Signal>) -> Vec<Signal> {
        if t.as_number(self.is_outside) != Some(0) {
            lanes.iter_mut().for_each(|lane| lane.poison = t.or(lane.poison, self.is_outside));
        }
        lanes
    }
}

impl Executor<'_> {
    /// Lets the machine look at the clock, in proportion to the work on `lanes` lanes.
    pub(super) fn charge(&mut self, op: &Op, lanes: usize) -> Result<()> {
        (0..lanes / LANES_PER_STEP).try_for_each(|_| self.machine.step(op))
    }

    /// `mask` is that of a `vector.mask` around it.
    pub(super) fn vector(
        &mut self,
        name: &str,
        op: &Op,
        operands: &[Value],
        mask: Option<&[Signal]>,
    ) -> Result<Vec<Value>> {
        if name == "mask" {
            return self.masked(op, operands);
        } else if name == "type_cast" {
            return Err(Error::unmodelled(
                op.place(),
                "vector.type_cast gives a memref of vectors, which is not supported",
            ));
        } else if operands.iter().any(|operand| matches!(operand, Value::View(_) | Value::Tensor(_))) {
            return self.transfer(name, op, operands, mask);
        }
        let (t, sort) = (self.t, self.result_sort(op)?);
        let source = op.operands.first().map_or(Ok(sort.clone()), |operand| self.sort(operand, op))?;
        self.charge(op, sort.coordinates())?;
        let lanes = match name {
            "reduction" | "multi_reduction" => self.reduced(op, operands, &source, mask)?,
            "contract" => self.contracted(op, operands, mask)?,
            "outerproduct" => self.outer_product(op, operands, mask)?,
            _ if mask.is_some() => return Err(unsupported(op)),
            "scan" => return self.scanned(op, operands, &source),
            "deinterleave" => {
                let half = |first| Value::Data(operands[0].lanes().iter().skip(first).step_by(2).copied().collect());
                return Ok(vec![half(0), half(1)]);
            }
            "to_elements" => return Ok(scalars(operands).into_iter().map(Value::from).collect()),
            "extract" => {
                let position = Position::of(t, op, &source.shape, &operands[1..])?;
                self.charge(op, position.parts.len() * sort.lanes())?;
                position.extract(t, operands[0].lanes(), sort.lanes())
            }
            "insert" => {
                Position::of(t, op, &sort.shape, &operands[2..])?.insert(t, operands[0].lanes(), operands[1].lanes())
            }
            "create_mask" => leading_lanes(t, &sort, &scalars(operands)),
            "constant_mask" => leading_lanes(t, &sort, &mixed(t, op, "mask_dim_sizes", &mut &[][..])?),
            "step" => (0..sort.lanes() as u64).map(|lane| defined(t, t.number(64, lane))).collect(),
            "bitcast" => self.bitcast(op, operands[0].lanes(), &source, &sort)?,
            "fma" => return self.lane_by_lane(op, &Operation { name: "fma", ..Operation::default() }, operands),
            _ => rearranged(t, name, op, operands, &source, &sort)?,
        };
        Ok(vec![Value::Data(lanes.into())])
    }

    /// The bits of `lanes`, cut anew. The first lane is the least significant.
    pub(super) fn bitcast(&mut self, op: &Op, lanes: &[Signal], source: &Sort, result: &Sort) -> Result<Vec<Signal>> {
        let (t, from, to) = (self.t, source.element.width() as usize, result.element.width() as usize);
        if from * lanes.len() != to * result.lanes() {
            return Err(unsupported(op));
        }
        let mut results = Vec::with_capacity(result.lanes());
        for low in (0..result.lanes()).map(|lane| lane * to) {
            let parts = &lanes[low / from..=(low + to - 1) / from];
            self.charge(op, parts.len() * from.div_ceil(64))?;
            results.push(Signal {
                value: t.slice(joined(t, parts), (low % from) as u32, to as u32),
                poison: t.any(parts.iter().map(|part| part.poison)),
            });
        }
        Ok(results)
    }

    fn masked(&mut self, op: &Op, operands: &[Value]) -> Result<Vec<Value>> {
        let (t, mask) = (self.t, operands[0].lanes());
        let inner = op.children().next().ok_or_else(|| unsupported(op))?;
        let results = match inner.name.strip_prefix("vector.").ok_or_else(|| unsupported(inner))? {
            "yield" => self.operands(inner)?,
            name => self.vector(name, inner, &self.operands(inner)?, Some(mask))?,
        };
        let Some(passed) = operands.get(1) else { return Ok(results) };
        // A mask is laid out like the memref, and lanes that pass through like the result.
        let is_permuted = inner.attribute("permutation_map").is_some() && !super::transfer::keeps_order(inner)?;
        let is_alike = self.sort(&op.operands[0], op)?.shape == self.result_sort(op)?.shape;
        match &results[..] {
            [Value::Data(lanes)] if is_alike && !is_permuted => {
                let lanes = izip!(mask, lanes.iter(), passed.lanes());
                Ok(vec![Value::Data(lanes.map(|(&on, &lane, &passed)| selected(t, on, lane, passed)).collect())])
            }
            _ => Err(unsupported(op)),
        }
    }
}

/// The values of `parts` as one word, the first at its low end.
fn joined(t: &Terms, parts: &[Signal]) -> Term {
    if parts.len() > MAX_CHAINED {
        let (low, high) = parts.split_at(parts.len() / 2);
        return t.concat(joined(t, high), joined(t, low));
    }
    parts[1..].iter().fold(parts[0].value, |low, part| t.concat(part.value, low))
}

/// The mask of the lanes that lie before `ends` along every axis.
fn leading_lanes(t: &Terms, sort: &Sort, ends: &[Signal]) -> Vec<Signal> {
    let poison = t.any(ends.iter().map(|end| end.poison));
    let lane = |at: Vec<usize>| {
        // A mask without axes has one end.
        let indices = at.into_iter().chain([0]).map(|index| t.number(64, index as u64));
        Signal { value: t.all(ends.iter().zip(indices).map(|(end, index)| t.slt(index, end.value))), poison }
    };
    positions(&sort.shape).map(lane).collect()
}

/// The ops each of whose lanes is a lane of an operand, whatever the input is.
fn rearranged(t: &Terms, name: &str, op: &Op, operands: &[Value], source: &Sort, result: &Sort) -> Result<Vec<Signal>> {
    let gather = |origin: &dyn Fn(Vec<usize>) -> Vec<usize>| {
        positions(&result.shape).map(|at| operands[0].lanes()[lane_at(&source.shape, origin(at))]).collect_vec()
    };
    Ok(match name {
        "shape_cast" | "from_elements" => scalars(operands),
        "interleave" => operands[0].lanes().iter().interleave(operands[1].lanes()).copied().collect(),
        "broadcast" => {
            let added = result.shape.len() - source.shape.len();
            gather(&|at| at[added..].iter().zip(&source.shape).map(|(index, extent)| index % extent).collect())
        }
        "transpose" => {
            let order = numbers(op, "permutation")?;
            gather(&|at| order.iter().zip(at).sorted().map(|(_, index)| index).collect())
        }
        "extract_strided_slice" => {
            let offsets = numbers(op, "offsets")?;
            gather(&|at| at.iter().enumerate().map(|(axis, index)| index + offsets.get(axis).unwrap_or(&0)).collect())
        }
        "insert_strided_slice" => {
            let (offsets, mut lanes) = (numbers(op, "offsets")?, operands[1].lanes().to_vec());
            for (at, &lane) in positions(&source.shape).zip(operands[0].lanes()) {
                let padded = std::iter::repeat_n(0, offsets.len() - at.len()).chain(at);
                lanes[lane_at(&result.shape, padded.zip(&offsets).map(|(index, offset)| index + offset))] = lane;
            }
            lanes
        }
        "shuffle" => {
            let (all, row) = (scalars(operands), result.lanes() / result.shape[0]);
            // The index -1 chooses poison.
            let poison = vec![Signal { value: t.number(result.element.width(), 0), poison: t.truth(true) }; row];
            numbers(op, "mask")?
                .into_iter()
                .flat_map(|at| all.chunks(row).nth(at).unwrap_or(&poison))
                .copied()
                .collect()
        }
        _ => return Err(unsupported(op)),
    })
}
