//! The loops of an application. Each is recorded whole, split in two, recorded with several copies of its body, or unrolled.
//!
//! A loop whose bounds depend on the loops around it gets the most iterations that it ever has, and its body runs under a
//! guard. What a recorded loop carries lives in memories of one element. It is stored before the loop and at the end of each
//! iteration, and loaded at the start of each iteration and after the loop.

use cgra_tv_ir::affine::{self, Expr, Int};
use cgra_tv_ir::error::{Error, Place, Result};
use cgra_tv_ir::netlist::is_nest;
use cgra_tv_ir::program::affine::Loop;
use cgra_tv_ir::program::{LoopId, MemoryId, Signal};
use cgra_tv_ir::term::{Op as Word, Term, recurse};
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::accesses::Element;
use super::application::{NOT_AFFINE, Recorder};
use crate::ir::{Attribute, Op};
use crate::semantics::Range;

const IRREGULAR_BOUNDS: &str = "a loop needs a constant step above 0, and bounds that are affine in the loops around it; \
    the upper may be a minimum of such, and with a step of 1 the lower a maximum";

#[derive(Default)]
pub struct Loops {
    /// The hint for each loop, by the address of its op and its level in that op.
    factors: FxHashMap<(*const Op, usize), Int>,
    /// The recorded ones around the op that is running, from the outermost.
    pub around: Vec<Loop>,
    /// All of the source's around it.
    running: Vec<Running>,
    next_id: usize,
}

/// One loop of the source.
struct Running {
    op: *const Op,
    /// Of the recorded loops: none if it is unrolled, and two if it is split.
    extents: Vec<Int>,
    /// How often its body is run inside those, and how often that has been done.
    copies: Int,
    turn: Int,
    /// Its induction variable in the first copy, which has `index_bits`.
    index: Expr,
    index_bits: u32,
    step: Int,
    /// The body runs where the index is at least each of `lows`, and below each of `highs`.
    lows: Vec<Expr>,
    highs: Vec<Expr>,
    /// One for each value that a recorded loop carries.
    memories: Vec<MemoryId>,
    place: Place,
    end_of_body: Place,
}

/// How many loops `op` is.
fn levels(op: &Op) -> usize {
    match (op.name.as_str(), op.definition.as_ref().and_then(|definition| definition.attribute("maps"))) {
        ("affine.for" | "scf.for", _) => 1,
        ("affine.parallel" | "scf.parallel", _) => op.blocks[0].arguments.len(),
        (_, Some(Attribute::List(maps))) if let Some(Attribute::Map(map)) = maps.first() => map.inputs,
        _ => 0,
    }
}

/// The loops that a hint has factors for, in the order of the text.
fn hinted_loops(op: &Op) -> Vec<(*const Op, usize)> {
    let own = (0..levels(op)).map(|level| (std::ptr::from_ref(op), level));
    own.chain(op.children().flat_map(|child| recurse(|| hinted_loops(child)))).collect()
}

impl Loops {
    pub fn new(function: &Op, factors: &[Int]) -> Self {
        Self { factors: hinted_loops(function).into_iter().zip(factors.iter().copied()).collect(), ..Self::default() }
    }

    fn extents(&self) -> Vec<Int> {
        self.around.iter().map(|own| own.extent).collect()
    }

    /// The extents of the recorded loops, and the copies of the body, for the next loop of `op`.
    fn shape(&self, op: &Op, count: Int) -> (Vec<Int>, Int) {
        let level = self.running.iter().filter(|own| std::ptr::eq(own.op, op)).count();
        match self.factors.get(&(std::ptr::from_ref(op), level)).copied().unwrap_or(1) {
            factor if factor == 0 || count == 0 => (Vec::new(), count),
            factor @ 2.. if count % factor == 0 => (vec![count / factor, factor], 1),
            factor @ ..=-2 if count % factor == 0 => (vec![count / -factor], -factor),
            _ => (vec![count], 1),
        }
    }
}

impl Recorder<'_> {
    pub fn begin_loop(&mut self, range: &Range, op: &Op) -> Result<()> {
        let refusal = |message: &str| Error::unmodelled(op.place(), message);
        let [max, min] = if range.is_signed { [Word::Smax, Word::Smin] } else { [Word::Umax, Word::Umin] };
        let [lows, highs, steps] = [(range.low, max), (range.high, min), (range.step, min)]
            .map(|(bound, extremum)| self.indices.extremes(bound, extremum, range.is_signed));
        let step = steps.and_then(|steps| steps.iter().exactly_one().ok()?.as_constant());
        let (Some(lows), Some(highs), Some(step @ 1..)) = (lows, highs, step) else {
            return Err(refusal(IRREGULAR_BOUNDS));
        };
        let (count, first) = self.shortest_run(&lows, &highs, step).ok_or_else(|| refusal(IRREGULAR_BOUNDS))?;
        let ((extents, copies), depth) = (self.loops.shape(op, count), self.loops.around.len());
        let nest = self.nest_with(&extents, op.place())?;
        if count > 0 && !(first.fits(&self.indices.spans) && step * (count - 1) <= affine::MAX_MAGNITUDE) {
            return Err(refusal(NOT_AFFINE));
        }
        let index = Expr::rank(&extents, &Expr::indices(nest.len())[depth..]) * (copies * step) + first;
        let memories = if extents.is_empty() { Vec::new() } else { self.add_carried(op)? };
        let (place, end_of_body) = (op.place().clone(), op.blocks[0].ops.last().unwrap_or(op).place().clone());
        let (op, index_bits) = (std::ptr::from_ref(op), self.t.width(range.low));
        let own = Running {
            op,
            extents,
            copies,
            turn: 0,
            index,
            index_bits,
            step,
            lows,
            highs,
            memories,
            place,
            end_of_body,
        };
        self.loops.running.push(own);
        Ok(())
    }

    /// The fewest iterations that pass every index of a loop, and the index that they begin at. A constant is preferred.
    fn shortest_run(&self, lows: &[Expr], highs: &[Expr], step: Int) -> Option<(Int, Expr)> {
        let spans = &self.indices.spans;
        let least = lows.iter().map(|low| low.span(spans).low).max().filter(|_| step == 1).map(Expr::from);
        let count =
            |first: &Expr| highs.iter().map(|high| ((high - first).span(spans).high.max(0) + step - 1) / step).min();
        let firsts = least.into_iter().chain(lows.iter().filter(|_| step == 1 || lows.len() == 1).sorted().cloned());
        firsts.filter_map(|first| Some((count(&first)?, first))).min_by_key(|&(count, _)| count)
    }

    /// The extents of the loops around this op, and then `more`.
    pub fn nest_with(&self, more: &[Int], place: &Place) -> Result<Vec<Int>> {
        let nest = Some([&self.loops.extents(), more].concat()).filter(|nest| is_nest(nest));
        nest.ok_or_else(|| Error::unmodelled(place, "the nest has more than 16 loops or 2^32 iterations"))
    }

    fn add_carried(&mut self, op: &Op) -> Result<Vec<MemoryId>> {
        let arguments = op.blocks[0].arguments.iter().skip(levels(op)).map(|(_, origin)| origin.name.as_deref());
        let mut memories = Vec::new();
        for (carried, name) in op.results.iter().zip(arguments.chain(std::iter::repeat(None))) {
            if carried.value_type.is_memref() {
                return Err(Error::unmodelled(op.place(), "a loop cannot carry a memref"));
            }
            memories.push(self.add_memory(name.unwrap_or(&op.result_name), &carried.value_type, op.place())?);
        }
        Ok(memories)
    }

    /// See [`Machine::next_turn`](crate::semantics::Machine::next_turn).
    pub fn take_turn(&mut self, carried: &mut Vec<Signal>) -> Option<[Term; 2]> {
        let mut own = self.loops.running.pop().expect("a loop that was begun");
        let (is_recorded, is_over) = (!own.extents.is_empty(), own.turn == own.copies);
        if is_recorded && (own.turn == 0 || is_over) {
            let place = if is_over { &own.end_of_body } else { &own.place };
            for (&memory, &signal) in own.memories.iter().zip_eq(&*carried) {
                self.add_store(&Element::only(memory), signal, place);
            }
            if is_over {
                self.leave_loops(own.extents.len())
            } else {
                _ = self.enter_loops(&own.extents)
            }
            *carried = own.memories.iter().map(|&memory| self.add_load(&Element::only(memory), &own.place)).collect();
        }
        if is_over {
            return None;
        }
        let index = &own.index + own.turn * own.step;
        let bounds = own.lows.iter().map(|low| &index - low).chain(own.highs.iter().map(|high| high - &index - 1));
        let tests = bounds.map(|bound| self.indices.test(&bound)).collect_vec();
        let index = self.t.slice(self.indices.term(index), 0, own.index_bits);
        own.turn += 1;
        self.loops.running.push(own);
        Some([index, self.t.all(tests)])
    }

    /// Gives their indices.
    pub fn enter_loops(&mut self, extents: &[Int]) -> Vec<Expr> {
        let depth = self.loops.around.len();
        for &extent in extents {
            self.loops.around.push(Loop { id: LoopId::from_usize(self.loops.next_id), extent });
            self.loops.next_id += 1;
        }
        self.begin_straight_code();
        (depth..depth + extents.len()).map(Expr::index).collect()
    }

    pub fn leave_loops(&mut self, count: usize) {
        self.loops.around.truncate(self.loops.around.len() - count);
        self.begin_straight_code();
    }

    fn begin_straight_code(&mut self) {
        self.indices.spans = affine::spans(&self.loops.extents());
        self.written.clear();
    }
}
