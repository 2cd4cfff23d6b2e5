//! Both functions unrolled on one input, and the claims that make the later a refinement.

use std::rc::Rc;
use std::time::Instant;

use cgra_tv_ir::error::Error;
use cgra_tv_ir::program::Side::{self, Earlier, Later};
use cgra_tv_ir::program::{
    Address, Buffer, Contents, FirstContents, Interface, Role, Scalar, Signal, Stop, StoreOrder, UnrollLimits,
    Unrolled, View, defined,
};
use cgra_tv_ir::term::{Term, Terms};
use cgra_tv_solve::OUT_OF_TIME;
use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::Pair;
use super::question::{Question, Subject};
use super::traces::can_be_compared;

pub struct Runs<'a> {
    pub t: &'a Terms,
    interface: &'a Interface,
    pub sides: [Unrolled; 2],
    first: FirstContents,
    /// The bit that is 1 where the earlier function's behaviour is undefined.
    pub undefined: Term,
    /// The bit that is 1 where either run was cut short.
    pub exceeds: Term,
    /// The words that both leave in memory.
    cells: Vec<(Subject, [Signal; 2])>,
    /// For each value that the earlier function writes or returns, the bit that is 1 where it is poison.
    pub poisons: Vec<Term>,
}

impl<'a> Runs<'a> {
    pub fn new(pair: &Pair, t: &'a Terms, interface: &'a Interface, limits: UnrollLimits) -> Result<Self, Stop> {
        let buffers = if pair.compares_order { interface.overlapping.clone() } else { Vec::new() };
        let (order, mut first) = (StoreOrder { buffers, ..StoreOrder::default() }, FirstContents::default());
        let mut unroll = |side| {
            let run = pair.functions.unroll(side, t, interface, &order, &mut first, limits)?;
            pair.require_kept_promises(side, &run.finish)?;
            Ok::<_, Stop>(run)
        };
        let (earlier, later) = (unroll(Earlier)?, unroll(Later)?);
        let undefined = t.any(earlier.hazards.iter().map(|&(hazard, _)| hazard).unique());
        let exceeds = t.or(earlier.exceeds, later.exceeds);
        let values = earlier.finish.words.iter().filter(|word| word.role == Role::Value);
        // What is not written of a new buffer is poison.
        let unwritten = earlier.finish.buffers.first().map(|_| t.truth(true));
        let observed = earlier.trace.words.iter().map(|word| word.observation.signal.poison);
        let poisons = values.map(|word| word.signal.poison).chain(unwritten).chain(observed).collect();
        if !can_be_compared(&earlier.trace, &later.trace) {
            let reason = "too many effects depend on the input to line them up";
            return Err(Stop::Exhausted(Error::unmodelled(pair.functions.place(Later), reason)));
        }
        let mut runs =
            Self { t, interface, sides: [earlier, later], first, undefined, exceeds, cells: Vec::new(), poisons };
        let out_of_time = || Stop::Exhausted(Error::unmodelled(pair.functions.place(Later), OUT_OF_TIME));
        runs.read_memories(limits.deadline).ok_or_else(out_of_time)?;
        Ok(runs)
    }

    /// The first result that is a view of another buffer than before, with the names of the two buffers.
    pub fn moved_result(&self) -> Option<(&str, [&str; 2])> {
        let identities = |side: Side| self.sides[side].finish.words.iter().filter(|word| word.role == Role::Buffer);
        let position =
            identities(Earlier).zip(identities(Later)).position(|(old, new)| old.signal.value != new.signal.value)?;
        let [(name, old), (_, new)] = self.sides.each_ref().map(|run| &run.finish.views[position]);
        let owners = [&old.buffer, &new.buffer].map(|buffer| match buffer.contents {
            Contents::Local => "a new buffer",
            _ => buffer.name.as_str(),
        });
        Some((name, owners))
    }

    /// Each argument that the later function writes, with the bit that is 1 where the earlier one does not.
    pub fn new_writes(&self) -> impl Iterator<Item = (&str, Term)> {
        let (t, [earlier, later]) = (self.t, &self.sides);
        let arguments = self.interface.memrefs().filter(|(_, view)| self.interface.is_argument(&view.buffer));
        arguments.filter_map(move |(argument, view)| {
            let (old, &new) = (earlier.writes.get(&view.buffer.number), later.writes.get(&view.buffer.number)?);
            let is_new = || t.all([new, t.not(earlier.trace.stops)].into_iter().chain(old.map(|&old| t.not(old))));
            (old != Some(&new)).then(|| (&*argument.name, is_new()))
        })
    }

    /// Adds a cell for each address that either side writes in a buffer that the caller sees. `None` if the time is up.
    fn read_memories(&mut self, deadline: Instant) -> Option<()> {
        let (t, [earlier, later]) = (self.t, self.sides.each_ref().map(|run| &run.finish));
        let shared = self.interface.memrefs().map(|(_, view)| &view.buffer).unique_by(|buffer| buffer.number);
        let mut pairs = shared.map(|buffer| [buffer.clone(), buffer.clone()]).collect_vec();
        if self.moved_result().is_some() {
            let views = earlier.views.iter().zip(&later.views).map(|((_, old), (_, new))| [old.clone(), new.clone()]);
            for views in views.collect_vec() {
                self.read_any_element(views);
            }
        } else {
            pairs.extend(
                earlier.buffers.iter().zip(&later.buffers).map(|(old, new)| [old.buffer.clone(), new.buffer.clone()]),
            );
        }
        // Results with elements of different widths already differ in a word.
        pairs.retain(|[old, new]| old.element.width() == new.element.width());
        for buffers in pairs {
            let written = |side: Side| self.sides[side].stores.get(&buffers[side].number).map(|stores| &stores.latest);
            let by_earlier = written(Earlier).map_or(0, |addresses| addresses.len());
            let addresses = Side::BOTH.into_iter().filter_map(written).flat_map(|addresses| addresses.keys().copied());
            for (position, address) in addresses.unique().enumerate() {
                let [(old, _), (new, effort)] =
                    Side::BOTH.map(|side| self.sides[side].read(t, &mut self.first, &buffers[side], address));
                if effort > 0 && Instant::now() > deadline {
                    return None;
                }
                self.poisons.extend((position < by_earlier).then_some(old.poison));
                self.cells.push((Subject::Cell(buffers[Earlier].clone(), address.term(t)), [old, new]));
            }
        }
        Some(())
    }

    /// Adds one element of a returned memref, which stands for all. Outside the memref, anything will do.
    fn read_any_element(&mut self, views: [Rc<View>; 2]) {
        let (t, earlier) = (self.t, &views[Earlier]);
        let subscripts = earlier.sizes.iter().map(|_| t.variable(64)).collect_vec();
        let is_inside = t.all(subscripts.iter().zip(&earlier.sizes).map(|(&index, &size)| t.ult(index, size)));
        let [(old, _), (new, _)] = Side::BOTH.map(|side| {
            let address = Address::of(t, views[side].address(t, &subscripts));
            self.sides[side].read(t, &mut self.first, &views[side].buffer, address)
        });
        let old = Signal { poison: t.any([old.poison, earlier.poison, t.not(is_inside)]), ..old };
        let (contents, sizes) = (Contents::Local, earlier.sizes.clone());
        let result = View::dense(t, Buffer { contents, sizes, is_dense: true, ..(*earlier.buffer).clone() });
        self.cells.push((Subject::Cell(result.buffer.clone(), result.address(t, &subscripts)), [old, new]));
    }

    pub fn question<'b>(&'b self, pair: &'b Pair) -> Question<'b> {
        let (t, [earlier, later]) = (self.t, &self.sides);
        let mut question = Question::new(pair, t, self.interface, [&earlier.finish, &later.finish], &self.first);
        question.when = t.not(t.or(self.undefined, self.exceeds));
        question.names.words = [&earlier.words, &later.words];
        let old: FxHashSet<Term> = earlier.hazards.iter().map(|&(hazard, _)| hazard).collect();
        let added = later.hazards.iter().filter(|(hazard, _)| !old.contains(hazard)).cloned().collect();
        question.require_defined(t.not(t.or(self.undefined, earlier.exceeds)), added);
        question.responses = [&earlier.trace.responses, &later.trace.responses];
        question.compare_traces(&earlier.trace, &later.trace);
        // A run that stops returns nothing, and nobody sees its memory.
        question.when = t.and(question.when, t.not(earlier.trace.stops));
        let is_moved = self.moved_result().is_some();
        // A function that returns nothing on the runs that count has undefined behaviour there.
        for (old, new) in earlier.finish.words.iter().zip(&later.finish.words) {
            if !is_moved || [Role::Value, Role::Size].contains(&old.role) {
                question.compare(Subject::Word(old.name.clone(), old.element), [old.signal, new.signal]);
            }
        }
        self.cells.iter().for_each(|(subject, signals)| question.compare(subject.clone(), *signals));
        self.compare_in_order(&mut question);
        question
    }

    /// Asks that both sides make the same stores to the buffers that may overlap.
    ///
    /// A load sees memory as the stores so far left it, which is unknown, but the same for both sides if they made the same
    /// stores. So by induction over the positions, the later memory refines the earlier however the buffers overlap. Stores are
    /// compared as bits, since another buffer may read them as such.
    fn compare_in_order(&self, question: &mut Question) {
        let (t, [earlier, later]) = (self.t, &self.sides);
        let mut compare = |signals: [Signal; 2]| {
            question
                .compare(Subject::Word("a store".into(), Scalar::Integer(t.width(signals[Earlier].value))), signals);
        };
        let buffers = |run: &Unrolled| run.ordered.iter().map(|store| store.buffer).collect_vec();
        if buffers(earlier) != buffers(later) || !later.copies.is_empty() && later.copies != earlier.copies {
            return compare([false, true].map(|bit| defined(t, t.truth(bit))));
        }
        for (old, new) in earlier.ordered.iter().zip(&later.ordered) {
            // Poison stands for "anything will do".
            let where_it_runs = |signal: Signal| Signal { poison: t.or(signal.poison, t.not(old.runs)), ..signal };
            compare([old.runs, new.runs].map(|runs| defined(t, runs)));
            compare([old.address, new.address].map(|address| where_it_runs(defined(t, address))));
            compare([old.signal, new.signal].map(where_it_runs));
        }
    }
}
