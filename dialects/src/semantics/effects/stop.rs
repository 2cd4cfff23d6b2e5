//! Runs that never return, since an assertion fails or a callee ends the program.
//!
//! The run is followed to its end all the same, but nothing in the rest of it is undefined. A machine that keeps the trace as a
//! list sees to that itself. For any other, each hazard is guarded by the bit that says that the program is still running.

use std::rc::Rc;

use cgra_tv_ir::error::{Error, Result};
use cgra_tv_ir::program::{Guard, Value, View, defined};
use cgra_tv_ir::term::{Term, recurse};
use petgraph::graphmap::DiGraphMap;
use rustc_hash::FxHashSet;

use super::Reach;
use super::trace::{BIT, kind_of};
use crate::ir::Op;
use crate::semantics::{Executor, Library};

#[derive(Clone, Default)]
pub enum Running {
    #[default]
    Always,
    /// Where no loop can stop the program. An assertion about the arguments then leaves the hazards affine.
    Term(Term),
    InMemory(Rc<View>),
}

/// Whether the text suggests that an op inside a loop of `function` may stop the program.
fn may_stop_in_loop(function: &Op, library: &Library) -> bool {
    let may_stop = |op: &Op| {
        let callee = op.string("callee").ok().and_then(|name| function.scope.as_ref()?.symbol(name));
        super::reach_of(callee.unwrap_or(op), library) >= Reach::Stops
    };
    let branches = function.blocks.iter().enumerate().flat_map(|(from, block)| {
        block.ops.last().into_iter().flat_map(|end| &end.successors).map(move |&to| (from, to))
    });
    let graph: DiGraphMap<usize, ()> = branches.collect();
    let is_cycle = |blocks: &Vec<usize>| blocks.len() > 1 || graph.contains_edge(blocks[0], blocks[0]);
    let in_cycles: FxHashSet<usize> =
        petgraph::algo::kosaraju_scc(&graph).into_iter().filter(is_cycle).flatten().collect();
    function.blocks.iter().enumerate().any(|(number, block)| {
        block
            .ops
            .iter()
            .any(|op| if in_cycles.contains(&number) { op.walk().any(may_stop) } else { is_in_loop(op, &may_stop) })
    })
}

/// Whether a wanted op lies in a loop inside `op`.
fn is_in_loop(op: &Op, is_wanted: &dyn Fn(&Op) -> bool) -> bool {
    match op.name.as_str() {
        "scf.if" | "affine.if" => op.children().any(|inner| recurse(|| is_in_loop(inner, is_wanted))),
        _ => op.children().flat_map(Op::walk).any(is_wanted),
    }
}

impl Executor<'_> {
    pub(super) fn begin_running(&mut self, function: &Op) -> Result<()> {
        let has_callee_with_body = function.with_symbols().skip(1).any(|symbol| !symbol.blocks.is_empty());
        let has_meaning = function.walk().any(|op| self.library.knows(op));
        if self.machine.trace().is_some() {
            return Ok(());
        } else if !has_callee_with_body && !has_meaning && !may_stop_in_loop(function, self.library) {
            self.effects.running = Running::Term(self.t.truth(true));
            return Ok(());
        }
        let word = self.draft(function, BIT, &[])?;
        self.store_word(function, &word, defined(self.t, self.t.truth(true)))?;
        self.effects.running = Running::InMemory(word.into());
        Ok(())
    }

    /// `cf.assert`. Its message is not compared.
    pub(in crate::semantics) fn assertion(&mut self, op: &Op, operands: &[Value]) -> Result<()> {
        let holds = self.steering(operands[0].lanes()[0], op);
        let fails = self.guard.and(self.t, self.t.not(holds));
        if fails.is_never(self.t) { Ok(()) } else { self.under(fails, |executor| executor.abort(op)) }
    }

    pub(super) fn abort(&mut self, op: &Op) -> Result<()> {
        self.announce(op, kind_of("abort"), "an abort".into())?;
        self.stop(op, self.t.truth(true))
    }

    /// The program ends here where the bit `stops` is 1.
    pub(super) fn stop(&mut self, op: &Op, stops: Term) -> Result<()> {
        let (t, stops_here) = (self.t, self.t.and(self.guard.holds, stops));
        if let Some(trace) = self.machine.trace() {
            trace.stops = t.or(trace.stops, stops_here);
            return Ok(());
        }
        match self.effects.running.clone() {
            Running::Term(so_far) if self.machine.outermost_loop().is_none() => {
                self.effects.running = Running::Term(t.and(so_far, t.not(stops_here)));
                Ok(())
            }
            Running::InMemory(word) => {
                let so_far = self.load_word(op, &word)?.value;
                self.store_word(op, &word, defined(t, t.and(so_far, t.not(stops))))
            }
            _ => Err(Error::unmodelled(op.place(), format!("{} may end the program inside a loop", op.name))),
        }
    }

    /// The present guard where the program is still running. `None` where that need not be said.
    pub(in crate::semantics) fn unless_stopped(&mut self, op: &Op) -> Option<Guard> {
        let is_running = match self.effects.running.clone() {
            Running::Always => return None,
            Running::Term(bit) => bit,
            Running::InMemory(word) => self.load_word(op, &word).expect("nothing frees it").value,
        };
        Some(self.guard.and(self.t, is_running))
    }
}
