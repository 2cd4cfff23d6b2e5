//! Loops and branches, and the ops of `scf`.

use cgra_tv_ir::error::{Error, Result};
use cgra_tv_ir::program::{Guard, Signal, Value, defined};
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

fn words(values: &[Value]) -> Vec<Signal> {
    values.iter().flat_map(Value::words).collect()
}

/// `values` with these words in place of their own.
fn refilled(values: &[Value], words: Vec<Signal>) -> Vec<Value> {
    let mut words = words.into_iter();
    values.iter().map(|value| value.with_words(&mut words)).collect()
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
        self.carrying_tensors(op, first, turn)
    }

    /// For a loop in which each memref and tensor that is carried stays where it is.
    pub(super) fn repeat_in_place(
        &mut self,
        op: &Op,
        first: Vec<Value>,
        turn: &mut dyn FnMut(&mut Self, Vec<Value>) -> Result<Turn>,
    ) -> Result<Paths> {
        let mut exits = match self.machine.enter(&self.guard, &words(&first), op) {
            Some(carried) => {
                let once = turn(self, refilled(&first, carried))?;
                self.summarised(op, &first, once)?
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

    fn summarised(&mut self, op: &Op, first: &[Value], Turn { next, mut exits }: Turn) -> Result<Paths> {
        let keeps_views = |next: &Path| first.iter().zip(&next.values).all(|(first, next)| first.has_frame_of(next));
        let is_view = |value: &&Value| matches!(value, Value::View(_) | Value::Tensor(_));
        let leaves_views =
            exits.values().flat_map(|exit| &exit.values).filter(is_view).all(|view| first.contains(view));
        let Some(next) = next.filter(|next| keeps_views(next) && leaves_views && exits.len() == 1) else {
            return Err(Error::unmodelled(op.place(), "this loop has several exits, or carries a memref"));
        };
        let seen = self.machine.leave(&next.guard, &words(&next.values), &words(&exits[0].values));
        exits[0].values = refilled(&exits[0].values, seen);
        Ok(exits)
    }

    /// `body` takes the index and what is carried. A step that is not positive is undefined behaviour, and so is an
    /// index that overflows.
    pub(super) fn counted(&mut self, op: &Op, range: Range, first: &[Value], body: Body<Self>) -> Result<Vec<Value>> {
        self.machine.count(&range, op)?;
        let (t, Range { low, high, step, is_signed }) = (self.t, range);
        let is_not_positive = t.at_most(is_signed, step, t.number_like(step, 0));
        self.undefined(is_not_positive, step, op);
        if t.as_number(is_not_positive) == Some(1) {
            return Ok(first.into());
        }
        let mut turn = |executor: &mut Self, mut values: Vec<Value>| {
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
