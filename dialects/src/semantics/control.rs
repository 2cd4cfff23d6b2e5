//! Loops and branches, and the ops of `scf`.

use cgra_tv_ir::error::{Error, Result};
use cgra_tv_ir::program::{Guard, Signal, Value, View, defined};
use cgra_tv_ir::term::Term;
use indexmap::IndexMap;
use itertools::Itertools;

use super::Executor;
use crate::arith::unsupported;
use crate::ir::Op;

/// Control on its way, with the values that it carries.
#[derive(Clone)]
pub struct Path {
    pub guard: Guard,
    pub values: Vec<Value>,
}

/// By where they lead.
pub type Paths = IndexMap<usize, Path>;

/// How one iteration ends.
#[derive(Default)]
pub struct Turn {
    pub next: Option<Path>,
    pub exits: Paths,
}

pub type Body<'a, E> = &'a mut dyn FnMut(&mut E, Vec<Value>) -> Result<Option<Vec<Value>>>;

/// The bounds and the step of a loop, none of them poison.
pub struct Range {
    pub low: Term,
    pub high: Term,
    pub step: Term,
    pub is_signed: bool,
}

/// Which parts of a value are words that a loop may change. The rest is its frame.
#[derive(Clone, Copy)]
struct Carrying {
    /// Whether the offset, the sizes and the strides of a memref are.
    views: bool,
}

impl Carrying {
    fn words(self, values: &[Value]) -> Vec<Signal> {
        let of = |value: &Value| match value {
            Value::View(view) if self.views => {
                let layout = [&view.offset].into_iter().chain(&view.sizes).chain(&view.strides);
                layout.map(|&value| Signal { value, poison: view.poison }).collect()
            }
            _ => value.words(),
        };
        values.iter().flat_map(of).collect()
    }

    /// `values` with the next of `words` in place of their own.
    fn refilled(self, values: &[Value], words: &mut dyn Iterator<Item = Signal>) -> Vec<Value> {
        let refill = |value: &Value| match value {
            Value::View(view)
                if self.views
                    && let Some(Signal { value: offset, poison }) = words.next() =>
            {
                let [sizes, strides] =
                    [(); 2].map(|()| (&mut *words).take(view.sizes.len()).map(|word| word.value).collect());
                let moved =
                    View { offset, sizes, strides, poison, is_whole: false, is_inside: false, ..(**view).clone() };
                Value::View(moved.into())
            }
            _ => value.with_words(words),
        };
        values.iter().map(refill).collect()
    }

    fn keeps_frames(self, first: &[Value], next: &[Value]) -> bool {
        first.iter().zip(next).all(|pair| match pair {
            (Value::View(first), Value::View(next)) if self.views => first.buffer == next.buffer,
            (first, next) => first.has_frame_of(next),
        })
    }
}

impl Executor<'_> {
    pub(super) fn join(&mut self, paths: &mut Paths, target: usize, path: Path, op: &Op) -> Result<()> {
        if path.guard.is_never(self.t) {
            return Ok(());
        }
        let Some(known) = paths.get_mut(&target) else {
            paths.insert(target, path);
            return Ok(());
        };
        let (guard, is_known) = known.guard.or(self.t, &path.guard);
        let values = known.values.iter().zip(&path.values).map(|(old, new)| self.either_value(is_known, old, new));
        let values = values
            .collect::<Option<_>>()
            .ok_or_else(|| Error::unmodelled(op.place(), "a choice between two buffers is not supported"))?;
        *known = Path { guard, values };
        Ok(())
    }

    /// Runs a loop from the present guard, and gives its exits.
    pub(super) fn repeat(
        &mut self,
        op: &Op,
        first: Vec<Value>,
        turn: &mut dyn FnMut(&mut Self, Vec<Value>) -> Result<Turn>,
    ) -> Result<Paths> {
        self.carrying_cells(op, first, turn)
    }

    /// For a loop in which each memref and tensor that is carried stays where it is.
    pub(super) fn repeat_in_place(
        &mut self,
        op: &Op,
        first: Vec<Value>,
        turn: &mut dyn FnMut(&mut Self, Vec<Value>) -> Result<Turn>,
    ) -> Result<Paths> {
        let carrying = Carrying { views: self.machine.carries_views() };
        let mut exits = match self.machine.enter(&self.guard, &carrying.words(&first), op) {
            Some(carried) => {
                let once = turn(self, carrying.refilled(&first, &mut carried.into_iter()))?;
                self.summarised(op, carrying, &first, once)?
            }
            None => self.unrolled(op, first, turn)?,
        };
        if exits.len() == 1 {
            exits[0].guard = self.guard.clone();
        }
        Ok(exits)
    }

    fn unrolled(
        &mut self,
        op: &Op,
        values: Vec<Value>,
        turn: &mut dyn FnMut(&mut Self, Vec<Value>) -> Result<Turn>,
    ) -> Result<Paths> {
        let (mut path, mut exits, mut undecided) = (Path { guard: self.guard.clone(), values }, Paths::new(), 0);
        loop {
            let known = path.guard.literals.len();
            let Turn { next, exits: left } = self.under(path.guard, |executor| turn(executor, path.values))?;
            left.into_iter().try_for_each(|(target, path)| self.join(&mut exits, target, path, op))?;
            let Some(next) = next.filter(|next| !next.guard.is_never(self.t)) else { return Ok(exits) };
            let is_undecided = next.guard.literals.len() > known;
            undecided += usize::from(is_undecided);
            if is_undecided && !self.machine.may_repeat(&next.guard, undecided, op)? {
                return Ok(exits);
            }
            path = next;
        }
    }

    /// The exits of the one iteration, as they are seen after the loop.
    fn summarised(&mut self, op: &Op, carrying: Carrying, first: &[Value], once: Turn) -> Result<Paths> {
        let (t, Turn { next, mut exits }) = (self.t, once);
        let is_new = |is_kind: fn(&Value) -> bool| {
            exits.values().flat_map(|exit| &exit.values).any(|value| is_kind(value) && !first.contains(value))
        };
        let is_regular = next.is_some() && exits.len() == 1 && !is_new(|value| matches!(value, Value::View(_)));
        let next = next.unwrap_or_else(|| Path { guard: self.guard.and(t, t.truth(false)), values: first.into() });
        if !carrying.keeps_frames(first, &next.values) {
            return Err(Error::unmodelled(
                op.place(),
                "this loop carries a memref or a pointer from one buffer to another",
            ));
        } else if is_new(|value| matches!(value, Value::Tensor(_))) {
            return Err(Error::unmodelled(op.place(), "this loop hands on a tensor that it does not carry"));
        } else if !is_regular && !self.machine.takes_any_loop() {
            return Err(Error::unmodelled(op.place(), "this loop has no exit or several, or hands on a new memref"));
        }
        // A bit for each exit but the last tells which was taken.
        let (outer, bits) = (self.guard.literals.len(), exits.len().saturating_sub(1));
        let is_taken = |exit: &Path| defined(t, t.all(exit.guard.literals.iter().skip(outer).copied()));
        let words = exits.values().flat_map(|exit| carrying.words(&exit.values));
        let leaving = exits.values().take(bits).map(is_taken).chain(words).collect_vec();
        let seen = self.machine.leave(&next.guard, &carrying.words(&next.values), &leaving);
        let (mut words, mut rest) = (seen[bits..].iter().copied(), self.guard.clone());
        for (position, exit) in exits.values_mut().enumerate() {
            let is_taken = if position < bits { seen[position].value } else { t.truth(true) };
            *exit = Path { guard: rest.and(t, is_taken), values: carrying.refilled(&exit.values, &mut words) };
            rest = rest.and(t, t.not(is_taken));
        }
        Ok(exits)
    }

    /// `body` takes the index and what is carried. A step that is not positive is undefined behaviour, and so is an
    /// index that overflows.
    pub(super) fn counted(&mut self, op: &Op, range: Range, first: &[Value], body: Body<Self>) -> Result<Vec<Value>> {
        self.machine.count(&range, op)?;
        if self.machine.leads_loops() {
            return self.led(op, first, body);
        }
        let (t, Range { low, high, step, is_signed }) = (self.t, range);
        let is_not_positive = t.at_most(is_signed, step, t.number_like(step, 0));
        self.undefined(is_not_positive, step, op);
        if t.as_number(is_not_positive) == Some(1) {
            return Ok(first.into());
        }
        let mut turn = |executor: &mut Self, mut values: Vec<Value>| {
            executor.machine.will_end();
            let index = values[0].lanes()[0].value;
            let (continues, next) = (t.less(is_signed, index, high), t.add(index, step));
            let (guard, mut turn) = (executor.guard.and(t, continues), Turn::default());
            let exit = Path { guard: executor.guard.and(t, t.not(continues)), values: values[1..].into() };
            executor.join(&mut turn.exits, 0, exit, op)?;
            values[0] = defined(t, index).into();
            let yielded = executor.under(guard.clone(), |executor| {
                if t.as_number(step) != Some(1) {
                    executor.undefined(t.less(is_signed, next, index), index, op);
                }
                if executor.guard.is_never(t) { Ok(None) } else { body(executor, values) }
            })?;
            turn.next =
                yielded.map(|yielded| Path { guard, values: [vec![defined(t, next).into()], yielded].concat() });
            Ok(turn)
        };
        let mut exits = self.repeat(op, [&[defined(t, low).into()], first].concat(), &mut turn)?;
        Ok(exits.pop().map(|(_, exit)| exit.values).unwrap_or_default())
    }

    /// A loop whose turns the machine chooses. One that does not run hands on what it was given.
    fn led(&mut self, op: &Op, first: &[Value], body: Body<Self>) -> Result<Vec<Value>> {
        let (t, carrying, mut values) = (self.t, Carrying { views: false }, first.to_vec());
        loop {
            self.machine.step(op)?;
            let mut words = carrying.words(&values);
            let turn = self.machine.next_turn(&mut words);
            values = carrying.refilled(&values, &mut words.into_iter());
            let Some([index, runs]) = turn else { return Ok(values) };
            let (guard, arguments) = (self.guard.and(t, runs), [&[defined(t, index).into()], &values[..]].concat());
            if guard.is_never(t) {
                continue;
            }
            let yielded = self.under(guard, |executor| body(executor, arguments))?.ok_or_else(|| unsupported(op))?;
            values = match t.as_number(runs) {
                Some(1) => yielded,
                _ => {
                    let chosen = yielded.iter().zip(&values).map(|(new, old)| self.either_value(runs, new, old));
                    chosen.collect::<Option<_>>().ok_or_else(|| unsupported(op))?
                }
            };
        }
    }

    /// Loops inside each other, the outermost first. `body` takes their indices.
    pub(super) fn nest(
        &mut self,
        op: &Op,
        ranges: &[[Term; 3]],
        indices: &[Value],
        body: Body<Self>,
    ) -> Result<Vec<Value>> {
        let Some((&[low, high, step], inner)) = ranges.split_first() else {
            return body(self, indices.into()).map(|_| Vec::new());
        };
        self.counted(op, Range { low, high, step, is_signed: true }, &[], &mut |executor, index| {
            executor.nest(op, inner, &[indices, &index].concat(), body).map(Some)
        })
    }

    /// Each region under its condition. They exclude each other, and one holds.
    pub(super) fn choose(&mut self, op: &Op, conditions: &[Term]) -> Result<Vec<Value>> {
        let mut ends = Paths::new();
        for (region, &condition) in conditions.iter().enumerate() {
            let guard = self.guard.and(self.t, condition);
            if let Some(values) = self.under(guard.clone(), |executor| executor.region(op, region, Vec::new()))? {
                self.join(&mut ends, 0, Path { guard, values }, op)?;
            }
        }
        Ok(ends.pop().map(|(_, end)| end.values).unwrap_or_default())
    }

    pub(super) fn structured(&mut self, name: &str, op: &Op, operands: &[Value]) -> Result<Vec<Value>> {
        let t = self.t;
        let mut steering =
            |count: usize| operands[..count].iter().map(|operand| self.steering(operand.lanes()[0], op)).collect_vec();
        match name {
            "execute_region" => self.choose(op, &[t.truth(true)]),
            "if" => {
                let condition = steering(1)[0];
                let condition = self.machine.branch(condition, op);
                self.choose(op, &[condition, t.not(condition)])
            }
            "index_switch" => {
                let index = steering(1)[0];
                let cases = op.integers("cases")?.into_iter().map(|case| t.equals(index, case as u64)).collect_vec();
                self.choose(op, &[vec![t.not(t.any(cases.iter().copied()))], cases].concat())
            }
            "for" => {
                let bounds = steering(3);
                let range = Range {
                    low: bounds[0],
                    high: bounds[1],
                    step: bounds[2],
                    is_signed: op.attribute("unsignedCmp").is_none(),
                };
                self.counted(op, range, &operands[3..], &mut |executor, values| executor.region(op, 0, values))
            }
            "parallel" if op.results.is_empty() => {
                let (bounds, rank) = (steering(operands.len()), operands.len() / 3);
                let ranges = (0..rank).map(|axis| [0, 1, 2].map(|part| bounds[part * rank + axis])).collect_vec();
                self.nest(op, &ranges, &[], &mut |executor, indices| executor.region(op, 0, indices))
            }
            "parallel" => self.scf_parallel_reduction(op, operands),
            "while" => {
                let mut exits =
                    self.repeat(op, operands.into(), &mut |executor, values| executor.while_turn(op, values))?;
                Ok(exits.pop().map(|(_, exit)| exit.values).unwrap_or_default())
            }
            _ => Err(unsupported(op)),
        }
    }

    fn while_turn(&mut self, op: &Op, values: Vec<Value>) -> Result<Turn> {
        let (t, mut turn) = (self.t, Turn::default());
        let Some(mut values) = self.region(op, 0, values)? else { return Ok(turn) };
        let continues = self.steering(values.remove(0).lanes()[0], op);
        self.join(&mut turn.exits, 0, Path { guard: self.guard.and(t, t.not(continues)), values: values.clone() }, op)?;
        let guard = self.guard.and(t, continues);
        turn.next =
            self.under(guard.clone(), |executor| executor.region(op, 1, values))?.map(|values| Path { guard, values });
        Ok(turn)
    }
}
