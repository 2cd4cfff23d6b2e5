//! Both functions unrolled on one input, and the claims that make the later a refinement.

use std::rc::Rc;
use std::time::Instant;

use cgra_tv_dialects::arith::Signal;
use cgra_tv_dialects::semantics::{Buffer, Contents, Finish, Guard, Interface, Role, View};
use cgra_tv_ir::error::{Error, Result};
use cgra_tv_ir::term::{Term, Terms};
use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::Pair;
use super::memory::{Address, FirstContents};
use super::question::{Question, Subject};
use super::sequence::Sequence;
use super::unroll::Unroller;

/// How far to unroll.
#[derive(Clone, Copy)]
pub struct Effort {
    /// The iterations of a loop whose length depends on the input.
    pub bound: usize,
    pub max_steps: usize,
    pub deadline: Instant,
}

pub struct Runs<'a> {
    t: &'a Terms,
    interface: &'a Interface,
    pub sides: [Unroller<'a>; 2],
    pub finishes: [Finish; 2],
    pub first: FirstContents,
    /// Where the earlier function's behaviour is undefined.
    pub undefined: Term,
    /// Where either run was cut short.
    pub exceeds: Term,
    /// The words that both leave in memory.
    cells: Vec<(Subject, [Signal; 2])>,
    /// For each value that the earlier function writes or returns, the bit that is 1 where it is poison.
    pub poisons: Vec<Term>,
}

impl<'a> Runs<'a> {
    /// `Err` inside if they are too long.
    pub fn new(
        pair: &Pair,
        t: &'a Terms,
        interface: &'a Interface,
        effort: Effort,
    ) -> Result<std::result::Result<Self, Error>> {
        let (mut sides, mut finishes, mut first) = (Vec::new(), Vec::new(), FirstContents::default());
        for side in 0..2 {
            let mut run = Unroller::new(t, first, effort);
            if pair.compares_order {
                run.sequence = Sequence::of(&interface.overlapping);
            }
            let finish = match pair.run(side, t, &mut run, interface) {
                Err(error) if run.is_exhausted => return Ok(Err(error)),
                finish => finish?,
            };
            finish.buffers.iter().for_each(|view| run.touch(&Guard::always(t), &view.buffer, pair.functions[side]));
            first = std::mem::take(&mut run.first);
            sides.push(run);
            finishes.push(finish);
        }
        let (sides, finishes): ([Unroller; 2], [Finish; 2]) =
            sides.into_iter().collect_array().zip(finishes.into_iter().collect_array()).expect("two sides");
        let undefined = t.any(sides[0].hazards.iter().map(|&(hazard, _)| hazard).unique());
        let exceeds = t.or(sides[0].exceeds, sides[1].exceeds);
        let values = finishes[0].words.iter().filter(|word| word.role == Role::Value);
        // What is not written of a new buffer is poison.
        let unwritten = finishes[0].buffers.first().map(|_| t.truth(true));
        let poisons = values.map(|word| word.signal.poison).chain(unwritten).collect();
        let mut runs = Self { t, interface, sides, finishes, first, undefined, exceeds, cells: Vec::new(), poisons };
        Ok(runs.read_memories(pair.functions[1]).map(|()| runs))
    }

    fn read(&mut self, side: usize, buffer: &Buffer, address: Address) -> Signal {
        let run = &mut self.sides[side];
        std::mem::swap(&mut run.first, &mut self.first);
        let signal = run.read(buffer, address);
        std::mem::swap(&mut run.first, &mut self.first);
        signal
    }

    /// The first result that is a view of another buffer than before, with the two in words.
    pub fn moved_result(&self) -> Option<(&str, [&str; 2])> {
        let identities = |side: usize| self.finishes[side].words.iter().filter(|word| word.role == Role::Buffer);
        let position = identities(0).zip(identities(1)).position(|(old, new)| old.signal.value != new.signal.value)?;
        let [old, new] = self.finishes.each_ref().map(|finish| &finish.views[position]);
        let owners = [&old.1.buffer, &new.1.buffer].map(|buffer| match buffer.contents {
            Contents::Local => "a new buffer",
            _ => buffer.name.as_str(),
        });
        Some((&old.0, owners))
    }

    /// Each argument that the later function writes, with the bit that is 1 where the earlier one does not.
    pub fn new_writes(&self) -> impl Iterator<Item = (&str, Term)> {
        let (t, [earlier, later]) = (self.t, &self.sides);
        let arguments = self.interface.memrefs().filter(|(_, view)| self.interface.is_argument(&view.buffer));
        arguments.filter_map(move |(argument, view)| {
            let (old, &new) = (earlier.writes.get(&view.buffer.number), later.writes.get(&view.buffer.number)?);
            (old != Some(&new)).then(|| (&*argument.name, old.map_or(new, |&old| t.and(new, t.not(old)))))
        })
    }

    /// The bit that is 1 where the earlier function gives its caller nothing, though on other runs it writes.
    pub fn is_idle(&self) -> Term {
        let (t, writes) = (self.t, &self.sides[0].writes);
        t.and(t.truth(self.finishes[0].words.is_empty() && !writes.is_empty()), t.not(t.any(writes.values().copied())))
    }

    fn read_memories(&mut self, function: &cgra_tv_dialects::ir::Op) -> Result<()> {
        let shared = self.interface.memrefs().map(|(_, view)| &view.buffer).unique_by(|buffer| buffer.number);
        let mut pairs = shared.map(|buffer| [buffer.clone(), buffer.clone()]).collect_vec();
        if self.moved_result().is_some() {
            let views = self.finishes[0].views.iter().zip(&self.finishes[1].views);
            for views in views.map(|(old, new)| [old.1.clone(), new.1.clone()]).collect_vec() {
                self.read_any_element(views);
            }
        } else {
            let own = self.finishes[0].buffers.iter().zip(&self.finishes[1].buffers);
            pairs.extend(own.map(|(old, new)| [old.buffer.clone(), new.buffer.clone()]));
        }
        for buffers in pairs {
            let written = |side: usize| self.sides[side].stores.get(&buffers[side].number).map(|stores| &stores.latest);
            let by_earlier = written(0).map_or(0, |addresses| addresses.len());
            let addresses = [0, 1].into_iter().filter_map(written).flat_map(|addresses| addresses.keys().copied());
            for (position, address) in addresses.unique().collect_vec().into_iter().enumerate() {
                let signals = [0, 1].map(|side| self.read(side, &buffers[side], address));
                self.sides[1].look_at_clock(function)?;
                self.poisons.extend((position < by_earlier).then_some(signals[0].poison));
                self.cells.push((Subject::Cell(buffers[0].clone(), address.term(self.t)), signals));
            }
        }
        Ok(())
    }

    /// One element of a returned memref, which stands for all. Outside the memref, anything will do.
    fn read_any_element(&mut self, views: [Rc<View>; 2]) {
        let t = self.t;
        let subscripts = views[0].sizes.iter().map(|_| t.variable(64)).collect_vec();
        let is_inside = t.all(subscripts.iter().zip(&views[0].sizes).map(|(&index, &size)| t.ult(index, size)));
        let [old, new] = [0, 1]
            .map(|side| self.read(side, &views[side].buffer, Address::of(t, views[side].address(t, &subscripts))));
        let old = Signal { poison: t.any([old.poison, views[0].poison, t.not(is_inside)]), ..old };
        let (contents, sizes) = (Contents::Local, views[0].sizes.clone());
        let result = View::dense(t, Buffer { contents, sizes, is_dense: true, ..(*views[0].buffer).clone() });
        self.cells.push((Subject::Cell(result.buffer.clone(), result.address(t, &subscripts)), [old, new]));
    }

    pub fn question<'b>(&'b self, pair: &'b Pair) -> Question<'b> {
        let (t, [earlier, later]) = (self.t, &self.sides);
        let counts = t.not(t.or(self.undefined, self.exceeds));
        let mut question = Question::new(pair, t, self.interface, counts, self.finishes.each_ref());
        let old: FxHashSet<Term> = earlier.hazards.iter().map(|&(hazard, _)| hazard).collect();
        let added = later.hazards.iter().filter(|(hazard, _)| !old.contains(hazard)).cloned().collect();
        question.require_defined(t.not(t.or(self.undefined, earlier.exceeds)), added);
        let is_moved = self.moved_result().is_some();
        question.compare_results(|role| !is_moved || [Role::Value, Role::Size].contains(&role));
        self.cells.iter().for_each(|(subject, signals)| question.compare(subject.clone(), *signals));
        earlier.sequence.compare(&later.sequence, t, &mut question);
        question.words = [&earlier.words, &later.words];
        question
    }
}
