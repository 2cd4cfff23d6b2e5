//! What the meaning of a function leaves to whoever runs it: memory and loops.

use std::rc::Rc;

use cgra_tv_ir::error::Result;
use cgra_tv_ir::program::{Buffer, Cell, Guard, LoopId, Scalar, Signal, Trace, Value};
use cgra_tv_ir::term::Term;

use super::Range;
use crate::arith::unsupported;
use crate::ir::{Elements, Op};

/// What keeps the memory and follows the loops. By default it has no memory, and unrolls loops of constant length.
pub trait Machine {
    fn allocate(&mut self, _buffer: &Rc<Buffer>) {}
    fn free(&mut self, _guard: &Guard, _buffer: &Buffer, op: &Op) -> Result<()> {
        Err(unsupported(op))
    }
    fn load(&mut self, _guard: &Guard, _cell: &Cell, op: &Op) -> Result<Signal> {
        Err(unsupported(op))
    }
    fn store(&mut self, _guard: &Guard, _cell: &Cell, _signal: Signal, op: &Op) -> Result<()> {
        Err(unsupported(op))
    }
    /// Another term for the entry of a constant table at `cell`. Outside the table it may be anything.
    fn look_up(&mut self, _entries: &Elements, _cell: &Cell) -> Option<Term> {
        None
    }
    /// Behaviour is undefined where the guard and `condition` hold. `subject` is the value that `op` handles.
    fn undefined(&mut self, guard: &Guard, condition: Term, subject: Term, op: &Op);
    /// Where the guard and `condition` hold, the last store to `buffer` was to none of its elements, and yet is defined.
    fn stored_outside(&mut self, _guard: &Guard, _buffer: &Buffer, _condition: Term) {}
    /// A word that the value of this number has, in the function itself.
    fn name(&mut self, _number: usize, _word: Term) {}
    /// Before and after a copy between buffers that may overlap. What it then does is not defined by the order of its accesses.
    fn copy_may_overlap(&mut self, _guard: &Guard) {}
    /// Whether it follows each iteration of a loop, and not one that stands for all.
    fn unrolls(&self) -> bool {
        true
    }
    /// Whether its one iteration may be that of a loop with no exit or with several, or of one that never goes round again.
    fn takes_any_loop(&self) -> bool {
        false
    }
    /// Whether the offsets, sizes and strides of memrefs are among the words that a loop carries.
    fn carries_views(&self) -> bool {
        false
    }
    /// In the iteration of a loop that counts, and so ends on every run that is defined.
    fn will_end(&mut self) {}
    /// The bit that is 1 where a buffer is not yet freed. `None` if that is not known, or if the buffer is of an iteration
    /// that is over.
    fn is_live(&self, _buffer: &Buffer) -> Option<Term> {
        None
    }
    /// Of the loops whose one iteration is running.
    fn outermost_loop(&self) -> Option<LoopId> {
        None
    }
    /// The list of effects, if it keeps one. Otherwise the trace is a state in memory.
    fn trace(&mut self) -> Option<&mut Trace> {
        None
    }
    /// For a machine that keeps a list: a word that both sides share if their traces are equally long, and `key` and `index`
    /// are the same.
    fn response(&mut self, _key: usize, _index: Term, _element: Scalar) -> Option<Term> {
        None
    }
    /// Before each op. It may give up.
    fn step(&mut self, op: &Op) -> Result<()>;
    /// After each op. It may put results in place of the op's that refine them.
    fn computed(&mut self, _op: &Op, _operands: &[Value], _results: &mut [Value]) -> Result<()> {
        Ok(())
    }
    /// Before `enter`, for a loop that counts. Its index is the first value that it carries.
    fn count(&mut self, _range: &Range, _op: &Op) -> Result<()> {
        Ok(())
    }
    /// Whether it chooses the turns of each loop that counts. It is then asked for [`Self::next_turn`], and never to `enter`.
    fn leads_loops(&self) -> bool {
        false
    }
    /// The index of the innermost loop's next turn, and the bit that is 1 where that runs. `None` once the loop is over.
    /// Either way it may replace what is `carried`.
    fn next_turn(&mut self, _carried: &mut Vec<Signal>) -> Option<[Term; 2]> {
        None
    }
    /// Before the regions of an `if`. It may give another term for the condition.
    fn branch(&mut self, condition: Term, _op: &Op) -> Term {
        condition
    }
    /// Whether to follow a loop or a recursion that has `turns` behind it whose running is not certain.
    fn may_repeat(&mut self, _guard: &Guard, _turns: usize, op: &Op) -> Result<bool> {
        Err(unsupported(op))
    }
    /// What the loop carries into any iteration, or `None` if it is to be unrolled.
    fn enter(&mut self, _guard: &Guard, _first: &[Signal], _op: &Op) -> Option<Vec<Signal>> {
        None
    }
    /// After the one iteration. Gives `leaving` as it is seen after the loop.
    fn leave(&mut self, _continues: &Guard, _next: &[Signal], _leaving: &[Signal]) -> Vec<Signal> {
        unreachable!("every loop is unrolled")
    }
}
