//! What a function does to the world outside it: printing, failing an assertion, and running code that has no meaning here.
//!
//! Each effect adds words to a trace, which both sides must share. Whatever the world answers is an unknown function of the
//! trace so far, so the two sides get the same answers for as long as their traces agree.

mod calls;
mod escape;
mod opaque;
mod print;
mod reachable;
mod stop;
mod trace;
mod unranked;

use std::cell::OnceCell;
use std::rc::Rc;

use cgra_tv_ir::error::Result;
use cgra_tv_ir::program::{
    Argument, Buffer, Contents, Interface, Kind, Layout, LoopId, Owner, Scalar, Sort, TRACE, Value, View, WORLD,
};
use cgra_tv_ir::term::Terms;
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Executor, Library};
use crate::ir::Op;

pub(super) use calls::without_body;
pub use opaque::first_opaque;
pub(crate) use opaque::{is_modelled, is_opaque};
pub(super) use trace::kind_of;

/// The most that the effects of some functions do. Each level includes those before it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Reach {
    None,
    Prints,
    /// The run may end without returning.
    Stops,
    /// Unknown code runs, which may read and write memory.
    Memory,
}

fn reach_of(op: &Op, library: &Library) -> Reach {
    match op.name.as_str() {
        "vector.print" => Reach::Prints,
        "cf.assert" => Reach::Stops,
        "func.func" | "llvm.func" if op.blocks.is_empty() => calls::reach(op),
        _ if is_opaque(op, library) => Reach::Memory,
        _ => Reach::None,
    }
}

fn reach(functions: [&Op; 2], library: &Library) -> Reach {
    let with_meanings = |function| library.with_meanings(function);
    functions.into_iter().flat_map(with_meanings).map(|op| reach_of(op, library)).max().unwrap_or(Reach::None)
}

/// Adds the words that stand for the trace, and for the memory of other functions, which an argument may be a part of.
pub(crate) fn add_outside(t: &Terms, interface: &mut Interface, functions: [&Op; 2], library: &Library) {
    let reach = reach(functions, library);
    if reach >= Reach::Prints {
        add_word(t, interface, TRACE, "the trace", Owner::Constant);
    }
    if reach >= Reach::Memory {
        add_word(t, interface, WORLD, "the memory of other functions", Owner::Global);
        let more = interface.owners.indices().filter(|&number| interface.may_overlap_another(number));
        interface.overlapping = more.chain(interface.overlapping.iter().copied()).sorted().dedup().collect();
        interface.shows_every_overlap = false;
    }
}

fn add_word(t: &Terms, interface: &mut Interface, key: &str, name: &str, owner: Owner) {
    let (number, element, contents) = (interface.owners.push(owner), Scalar::Integer(64), Contents::Shared);
    let buffer =
        Buffer { number, name: name.into(), element, sizes: Vec::new(), contents, length: None, is_dense: true };
    let layout = Some(Layout { sizes: Vec::new(), strided: None });
    let word = Argument {
        name: name.into(),
        sort: Sort { kind: Kind::MemRef, element, shape: Vec::new(), layout },
        spelling: String::new(),
        value: Value::View(View::dense(t, buffer).into()),
        start: t.number(64, 0),
    };
    interface.globals.insert(key.into(), word);
}

pub struct State {
    may_stop: bool,
    running: stop::Running,
    escaped: Vec<reachable::Escaped>,
    /// How many of them were given a label of their own.
    labels: u64,
    /// The outermost loop in which unknown code ran last.
    last_loop: Option<LoopId>,
    /// By the address of a call: what it may do, and whether more is promised than is modelled.
    callees: FxHashMap<*const Op, Rc<(calls::Callee, bool)>>,
    /// The kinds of opaque op that both functions have.
    shared_ops: OnceCell<FxHashSet<u64>>,
}

impl State {
    pub fn new(pair: [&Op; 2], interface: &Interface, library: &Library) -> Self {
        let may_stop = interface.has_effects() && reach(pair, library) >= Reach::Stops;
        let (running, escaped, labels, last_loop, callees, shared_ops) = Default::default();
        Self { may_stop, running, escaped, labels, last_loop, callees, shared_ops }
    }
}

impl Executor<'_> {
    pub(super) fn begin_effects(&mut self, function: &Op) -> Result<()> {
        if self.effects.may_stop {
            self.begin_running(function)?;
        }
        self.expose_globals();
        Ok(())
    }

    pub(super) fn end_effects(&mut self, function: &Op, end: &Op) -> Result<()> {
        // The first caller tells which side this is.
        self.callers.push(function);
        self.observe_leaked(end)?;
        self.callers.pop();
        self.forget_escaped(end, |_| true)
    }
}
