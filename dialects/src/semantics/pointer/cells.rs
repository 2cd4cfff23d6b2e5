//! A cell is a part of a small local object, with the values that were written to it and the guard of each.
//!
//! So a variable in an `alloca` is no memory to the checker, and a loop that counts in one is as affine as any other.

use cgra_tv_ir::error::Result;
use cgra_tv_ir::program::{Pointer, Signal, Value, defined};
use cgra_tv_ir::term::{Op as Operator, Term, Terms};
use itertools::Itertools;

use super::access::Spot;
use super::layout::Leaf;
use super::plan::{CellPlan, Holds};
use super::{null, refused};
use crate::ir::Op;
use crate::semantics::Executor;

#[derive(Clone)]
pub struct Held {
    pub value: Value,
    /// Whether its poison may stand for `undef`.
    pub may_be_unwritten: bool,
}

pub struct Cell {
    /// With the literals under which each was written, the latest last. The first has none.
    writes: Vec<(Vec<Term>, Held)>,
    /// Of the loop that carries it, or in which it was made. No deeper one may write it.
    pub depth: usize,
}

fn negation(t: &Terms, literal: Term) -> Term {
    let node = t.node(literal);
    if node.op == Operator::Not { node.operands()[0] } else { t.not(literal) }
}

impl Held {
    pub fn written(value: Value) -> Self {
        Self { value, may_be_unwritten: false }
    }

    pub fn unwritten(t: &Terms, plan: &CellPlan) -> Self {
        match plan.holds {
            Holds::Bits(width) => Self { value: poison(t, width).into(), may_be_unwritten: true },
            Holds::Pointer(_) => Self { value: Value::Pointer(Pointer::poison(t).into()), may_be_unwritten: true },
        }
    }

    fn either(t: &Terms, condition: Term, then: &Self, otherwise: Self) -> Self {
        let value = match t.op(condition) {
            Operator::Not => Value::either(t, negation(t, condition), &otherwise.value, &then.value),
            _ => Value::either(t, condition, &then.value, &otherwise.value),
        };
        let value = value.expect("a cell holds values of one kind");
        Self { value, may_be_unwritten: then.may_be_unwritten || otherwise.may_be_unwritten }
    }
}

pub fn poison(t: &Terms, width: u32) -> Signal {
    Signal { value: t.number(width, 0), poison: t.truth(true) }
}

impl Cell {
    pub fn new(held: Held, depth: usize) -> Self {
        Self { writes: vec![(Vec::new(), held)], depth }
    }

    /// What it holds where all of `guard` does.
    pub fn read(&self, t: &Terms, guard: &[Term]) -> Held {
        let (mut assumed, mut later) = (guard.to_vec(), Vec::new());
        let mut certain = &self.writes[0].1;
        for (literals, held) in self.writes.iter().rev() {
            let shared = literals.iter().zip(&assumed).take_while(|(a, b)| a == b).count();
            match (&literals[shared..], assumed.get(shared).copied()) {
                ([], _) => {
                    certain = held;
                    break;
                }
                ([own, ..], Some(other)) if negation(t, *own) == other || negation(t, other) == *own => {}
                (rest, next) => {
                    later.push((t.all(rest.iter().copied()), held));
                    // An older write matters only where this one did not run.
                    if let ([only], None) = (rest, next) {
                        assumed.push(negation(t, *only));
                    }
                }
            }
        }
        later.into_iter().rev().fold(certain.clone(), |older, (runs, newer)| Held::either(t, runs, newer, older))
    }

    pub fn write(&mut self, guard: &[Term], held: Held) {
        while self.writes.pop_if(|(literals, _)| literals.starts_with(guard)).is_some() {}
        self.writes.push((guard.into(), held));
    }

    pub fn values(&self) -> impl Iterator<Item = &Value> {
        self.writes.iter().map(|(_, held)| &held.value)
    }
}

/// The positions of the cells that make up `leaf` at `start`.
pub fn span(plans: &[CellPlan], start: u64, leaf: Leaf) -> Option<std::ops::Range<usize>> {
    let first = plans.binary_search_by_key(&start, |plan| plan.start).ok()?;
    let last = plans.binary_search_by_key(&(start + leaf.bytes()), |plan| plan.start + plan.bytes).ok()?;
    let width = |plan: &CellPlan| if let Holds::Bits(width) = plan.holds { Some(width) } else { None };
    let fits = match (leaf, &plans[first..=last]) {
        (Leaf::Pointer, [only]) => width(only).is_none(),
        (Leaf::Pointer, _) => false,
        (Leaf::Scalar(scalar), all) => all.iter().map(width).sum::<Option<u32>>() == Some(scalar.width()),
    };
    fits.then_some(first..last + 1)
}

impl Executor<'_> {
    /// `position` is among all the cells of the object, of which the first tells whether it is alive.
    pub(super) fn write_cell(&mut self, op: &Op, object: u64, position: usize, held: Held) -> Result<()> {
        let (depth, cells) = (self.pointers.depth, self.pointers.locals.get_mut(&object).map(|local| &mut local.cells));
        match cells.and_then(|cells| cells.get_mut(position)).filter(|cell| cell.depth == depth) {
            Some(cell) => {
                cell.write(&self.guard.literals, held);
                Ok(())
            }
            None => refused(op, "a write to a local variable from this kind of loop"),
        }
    }

    /// Loads, or else stores `stored`. Gives the bit that is 1 where that is outside the object.
    pub(super) fn access_cells(
        &mut self,
        op: &Op,
        spot: &Spot,
        leaf: Leaf,
        stored: Option<&Value>,
    ) -> Result<(Value, Term)> {
        let (t, object, whole) = (self.t, &spot.object, self.pointer_plan());
        let plans = self.pointers.sites.get(&object.number).and_then(|site| whole.0.cells.get(site));
        let (Some(plans), Some(size)) = (plans, t.as_number(object.length)) else {
            return refused(op, "this local object");
        };
        let last = size.checked_sub(leaf.bytes());
        let outside = last.map_or(t.truth(true), |last| t.ult(t.number(64, last), spot.offset));
        let starts =
            t.as_number(spot.offset).map_or_else(|| plans.iter().map(|plan| plan.start).collect(), |only| vec![only]);
        let mut places = starts.into_iter().filter_map(|start| Some((start, span(plans, start, leaf)?))).collect_vec();
        let mut value = stored.cloned().unwrap_or_else(|| super::access::poison_of(t, leaf));
        if places.is_empty() && t.as_number(outside) != Some(1) {
            return refused(op, "an access to a local variable that mixes pointers and numbers, or splits one");
        }
        places.reverse();
        for (count, (start, positions)) in places.into_iter().enumerate() {
            let is_here = t.equals(spot.offset, start);
            if let Some(stored) = stored {
                self.under(self.guard.and(t, is_here), |executor| {
                    executor.write_cells(op, object.number, plans, positions, stored)
                })?;
            } else {
                let own = self.read_cells(op, object.number, positions);
                value = if count == 0 { own } else { Value::either(t, is_here, &own, &value).unwrap_or(own) };
            }
        }
        Ok((value, outside))
    }

    fn read_cells(&mut self, op: &Op, object: u64, positions: std::ops::Range<usize>) -> Value {
        let (t, mut parts) = (self.t, Vec::new());
        for position in positions {
            let held = self.pointers.locals[&object].cells[position + 1].read(t, &self.guard.literals);
            let lanes = match &held.value {
                Value::Data(lanes) => lanes,
                Value::Pointer(pointer) if held.may_be_unwritten && pointer.targets.is_empty() => {
                    return Value::Pointer(self.undef_pointer(op).into());
                }
                _ => return held.value,
            };
            parts.push(if held.may_be_unwritten { self.perhaps_unwritten(op, lanes[0]) } else { lanes[0] });
        }
        super::access::joined(t, &parts).into()
    }

    fn write_cells(
        &mut self,
        op: &Op,
        object: u64,
        plans: &[CellPlan],
        positions: std::ops::Range<usize>,
        stored: &Value,
    ) -> Result<()> {
        let (t, mut low) = (self.t, 0);
        for position in positions {
            let value = match (&plans[position].holds, stored.lanes()) {
                (&Holds::Bits(width), [whole]) => {
                    low += width;
                    Signal { value: t.slice(whole.value, low - width, width), ..*whole }.into()
                }
                _ => stored.clone(),
            };
            self.write_cell(op, object, position + 1, Held::written(value))?;
        }
        Ok(())
    }

    /// The leaf of each cell in a range, with its offset from the start. `None` if that is not a range of whole cells.
    pub(super) fn cells_in(&mut self, spot: &Spot, bytes: u64) -> Option<Vec<(u64, Leaf)>> {
        let (start, whole) = (self.t.as_number(spot.offset)?, self.pointer_plan());
        let plans = whole.0.cells.get(self.pointers.sites.get(&spot.object.number)?)?;
        let inside =
            plans.iter().filter(|plan| plan.start.checked_sub(start).is_some_and(|at| at + plan.bytes <= bytes));
        let leaf = |plan: &CellPlan| match plan.holds {
            Holds::Bits(width) => (plan.start - start, Leaf::Scalar(cgra_tv_ir::program::Scalar::Integer(width))),
            Holds::Pointer(_) => (plan.start - start, Leaf::Pointer),
        };
        let leaves = inside.map(leaf).collect_vec();
        (leaves.iter().map(|(_, leaf)| leaf.bytes()).sum::<u64>() == bytes).then_some(leaves)
    }
}

/// A value of which each byte is `byte`. `None` if not every such pattern is one.
pub fn splat(t: &Terms, leaf: Leaf, byte: Signal) -> Option<Value> {
    let is_zero = byte == defined(t, t.number(8, 0));
    match leaf {
        Leaf::Pointer => is_zero.then(|| Value::Pointer(null(t).into())),
        Leaf::Scalar(scalar) if is_zero => Some(defined(t, t.number(scalar.width(), 0)).into()),
        Leaf::Scalar(scalar) if scalar.width().is_multiple_of(8) => {
            Some(super::access::joined(t, &vec![byte; leaf.bytes() as usize]).into())
        }
        Leaf::Scalar(_) => None,
    }
}
