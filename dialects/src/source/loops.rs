//! The loops of an application. Each is recorded whole, split in two, or left to the semantics to unroll.
//!
//! What a recorded loop carries lives in memories of one element. It is stored before the loop and at the end of each
//! iteration, and loaded at the start of each iteration and after the loop.

use cgra_tv_ir::affine::{self, Expr, Int};
use cgra_tv_ir::error::{Error, Place, Result};
use cgra_tv_ir::netlist::is_nest;
use cgra_tv_ir::program::affine::Loop;
use cgra_tv_ir::program::{LoopId, MemoryId, Signal, defined};
use cgra_tv_ir::term::{Term, recurse, to_signed};
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::application::{NOT_AFFINE, Recorder};
use crate::ir::{Op, Type};
use crate::semantics::Range;

#[derive(Default)]
pub struct Loops {
    /// The hint for each loop, by the address of its op.
    factors: FxHashMap<*const Op, Int>,
    /// Those around the op that is running, from the outermost.
    pub around: Vec<Loop>,
    /// The first access since a loop was last entered or left.
    pub straight_since: usize,
    /// The loop that is about to be entered, unless that is unrolled.
    planned: Option<Planned>,
    entered: Vec<Planned>,
    next_id: usize,
}

/// One loop of the source.
struct Planned {
    /// Two if it is split.
    extents: Vec<Int>,
    /// The value of its induction variable.
    index: Expr,
    /// One for each value that it carries.
    memories: Vec<MemoryId>,
    place: Place,
    end_of_body: Place,
}

/// The loops that a hint has factors for, in the order of the text.
fn hinted_loops(op: &Op) -> Vec<*const Op> {
    let own = (op.name == "affine.for").then_some(std::ptr::from_ref(op));
    own.into_iter().chain(op.children().flat_map(|child| recurse(|| hinted_loops(child)))).collect()
}

impl Loops {
    pub fn new(function: &Op, factors: &[Int]) -> Self {
        Self { factors: hinted_loops(function).into_iter().zip(factors.iter().copied()).collect(), ..Self::default() }
    }

    fn extents(&self) -> Vec<Int> {
        self.around.iter().map(|own| own.extent).collect()
    }
}

impl Recorder<'_> {
    pub fn plan_loop(&mut self, range: &Range, op: &Op) -> Result<()> {
        let refusal = |message: &str| Error::unmodelled(op.place(), message);
        let t = self.t;
        let constant = |term: Term| Some(Int::from(to_signed(t.as_number(term)?, t.width(term))));
        let (true, [Some(low), Some(high), Some(step @ 1..)]) =
            (range.is_signed, [range.low, range.high, range.step].map(constant))
        else {
            return Err(refusal("the bounds of a loop must be constants"));
        };
        let count = ((high - low).max(0) + step - 1) / step;
        let extents = match self.loops.factors.get(&std::ptr::from_ref(op)) {
            Some(&factor @ 2..) if count > 0 && count % factor == 0 => vec![count / factor, factor],
            None | Some(1..) if count > 0 => vec![count],
            _ => return Ok(()),
        };
        let (body, mut memories) = (&op.blocks[0], Vec::new());
        for (carried, origin) in &body.arguments[1..] {
            if let Type::MemRef(..) = carried.value_type {
                return Err(refusal("a loop cannot carry a memref"));
            }
            let name = origin.name.as_deref().unwrap_or_default();
            memories.push(self.add_memory(name, &carried.value_type, op.place())?);
        }
        let nest = [self.loops.extents(), extents.clone()].concat();
        if !is_nest(&nest) {
            return Err(refusal("the nest has more than 16 loops or 2^32 iterations"));
        }
        let index = Expr::rank(&extents, &Expr::indices(nest.len())[self.loops.around.len()..]) * step + low;
        if !index.fits(&affine::spans(&nest)) {
            return Err(refusal(NOT_AFFINE));
        }
        let (place, end_of_body) = (op.place().clone(), body.ops.last().unwrap_or(op).place().clone());
        self.loops.planned = Some(Planned { extents, index, memories, place, end_of_body });
        Ok(())
    }

    /// Gives the index and what is carried, as any iteration sees them. `None` for a loop that is unrolled.
    pub fn enter_loop(&mut self, first: &[Signal]) -> Option<Vec<Signal>> {
        let planned = self.loops.planned.take()?;
        self.store_carried(&planned.memories, first, &planned.place);
        for &extent in &planned.extents {
            self.loops.around.push(Loop { id: LoopId::from_usize(self.loops.next_id), extent });
            self.loops.next_id += 1;
        }
        let carried = self.cross_boundary(&planned);
        let index = defined(self.t, self.indices.term(planned.index.clone()));
        self.loops.entered.push(planned);
        Some([index].into_iter().chain(carried).collect())
    }

    /// Gives the results of the loop.
    pub fn leave_loop(&mut self, next: &[Signal]) -> Vec<Signal> {
        let planned = self.loops.entered.pop().expect("only a loop that was entered is left");
        self.store_carried(&planned.memories, next, &planned.end_of_body);
        self.loops.around.truncate(self.loops.around.len() - planned.extents.len());
        self.cross_boundary(&planned)
    }

    fn store_carried(&mut self, memories: &[MemoryId], signals: &[Signal], place: &Place) {
        for (&memory, &signal) in memories.iter().zip_eq(signals) {
            self.add_store(memory, Vec::new(), signal, place);
        }
    }

    /// Begins straight code in the loops that are around it, and loads what `planned` carries.
    fn cross_boundary(&mut self, planned: &Planned) -> Vec<Signal> {
        self.indices.spans = affine::spans(&self.loops.extents());
        self.loops.straight_since = self.program.accesses.len();
        planned.memories.iter().map(|&memory| self.add_load(memory, Vec::new(), &planned.place)).collect()
    }
}
