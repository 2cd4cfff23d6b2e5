//! A netlist as a transition system whose inputs, inner signals and first values can be tied from outside, as by a bridge.
//!
//! It is built before the ties have values. So whatever depends on them is left to whoever unrolls it, through a
//! [`Leaf`]: a tie may break a combinational loop, and may keep a result from what has no model.

use cgra_tv_ir::error::Result;
use cgra_tv_ir::system::{State, TransitionSystem};
use cgra_tv_ir::term::{Term, Terms, wiring};
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::memory::Write;
use super::netlist::runs;
use super::system::{Builder, Storage};
use super::{Bit, Clock, Instance, Netlist, Source};

/// Values that come from outside. They are numbered as sources, after the netlist's own.
#[derive(Clone, Default, PartialEq)]
pub struct Ties {
    pub widths: Vec<u32>,
    /// What stands for a bit in every cycle, which cuts it from its logic.
    pub driven: FxHashMap<Bit, Bit>,
    /// What a bit of a register or a memory holds in cycle 0.
    pub started: FxHashMap<Bit, Bit>,
}

/// What a variable stands for. One that has none is in [`TransitionSystem::undefined`].
#[derive(Clone, Copy)]
pub enum Leaf {
    /// The tie with this number.
    Tie(usize),
    /// Any value of this source: an input, an `x`, or a register or a word in cycle 0.
    Free(usize),
    /// Cycle 0 need not be power-on, so `initial` blocks do not count.
    State { initial: Term, next: Term },
    /// `value` in the same cycle, where it is used by the logic that gives it. That is the logic of `source`.
    Feedback { value: Term, source: usize },
    /// It has no model, since it needs an edge of this clock and a cycle is none.
    Unclocked(Clock),
}

#[derive(Clone)]
pub struct OpenSystem {
    pub system: TransitionSystem,
    /// The variable of each tie.
    pub ties: Vec<Term>,
    pub leaves: FxHashMap<Term, Leaf>,
}

impl Netlist {
    /// After [`Netlist::expose_words`]. Each word of a memory is a state, and each instance a black box.
    pub fn open_system(&self, clock: &Result<Clock>, ties: &Ties) -> OpenSystem {
        let terms = Terms::default();
        let black_box = |instance: &Instance| Err(instance.as_black_box().unmodelled());
        let mut builder = Builder::new(self, &terms, clock, &black_box);
        builder.ties = Some(ties);
        builder.inputs.extend((self.sources.len()..).zip(ties.widths.iter().map(|&width| terms.variable(width))));
        let mut open = Opening { builder, ties, leaves: Default::default(), writes: Default::default() }.finish();
        open.system.terms = terms;
        open
    }
}

impl Builder<'_> {
    pub(super) fn tied_word(&self, bits: &[Bit], ties: &Ties) -> Term {
        self.joined(bits.iter().map(|bit| *ties.driven.get(bit).unwrap_or(bit)), |source| self.whole(source))
    }

    fn joined(&self, bits: impl Iterator<Item = Bit>, mut whole: impl FnMut(usize) -> Term) -> Term {
        let parts = runs(bits).into_iter().map(|(first, width)| match first {
            Bit::Fixed(true) => self.t.ones(width),
            Bit::Fixed(false) => self.t.number(width, 0),
            Bit::Of { source, offset } => wiring::part(self.t, whole(source), offset, width),
        });
        wiring::join(self.t, &parts.collect_vec())
    }

    fn whole(&self, source: usize) -> Term {
        if source >= self.netlist.sources.len() {
            return self.inputs[&source];
        }
        let width = self.netlist.width_of(source);
        match self.is_being_built((source, 0, width)) {
            true => *self.feedback.borrow_mut().entry(source).or_insert_with(|| self.t.variable(width)),
            false => self.built((source, 0, width)),
        }
    }

    /// Among the words of a memory from `first` on, the one that the low `bits` of `index` choose.
    pub(super) fn chosen_word(&self, memory: usize, index: Term, first: u64, bits: u32) -> Term {
        let own = &self.netlist.memories[memory];
        let Some(top) = bits.checked_sub(1) else {
            let source = own.first_word.expect("a memory with a model has its words") + first as usize;
            return self.word(&(0..own.width).map(|offset| Bit::Of { source, offset }).collect_vec());
        };
        let (middle, lower) = (first + (1 << top), self.chosen_word(memory, index, first, top));
        if middle >= own.size {
            return lower;
        }
        self.t.ite(self.slice(index, top, 1), self.chosen_word(memory, index, middle, top), lower)
    }
}

struct Opening<'a> {
    builder: Builder<'a>,
    ties: &'a Ties,
    leaves: FxHashMap<Term, Leaf>,
    /// By memory.
    writes: FxHashMap<usize, Result<Vec<Write>>>,
}

impl Opening<'_> {
    /// Without its terms.
    fn finish(mut self) -> OpenSystem {
        let (netlist, mut system) = (self.builder.netlist, TransitionSystem::default());
        for (name, signal) in &netlist.signals {
            system.signals.insert(name.clone(), self.builder.tied_word(&signal.bits, self.ties));
        }
        // A next value may reach further states.
        while let Some((storage, variable)) = self.builder.reached_state(system.states.len()) {
            let Storage::Source(source) = storage else { unreachable!("memories are taken word by word") };
            system.states.push(self.state(source, variable));
        }

        let Self { builder, mut leaves, .. } = self;
        for (&source, &variable) in &builder.inputs {
            leaves.insert(variable, source.checked_sub(netlist.sources.len()).map_or(Leaf::Free(source), Leaf::Tie));
        }
        for (source, own) in netlist.sources.iter().enumerate() {
            match own {
                Source::Input { name, .. } => _ = system.inputs.insert(name.clone(), builder.inputs[&source]),
                Source::Undefined { .. } => _ = leaves.insert(builder.whole(source), Leaf::Free(source)),
                _ => {}
            }
        }
        for (source, variable) in builder.feedback.take() {
            leaves.insert(variable, Leaf::Feedback { value: builder.whole(source), source });
        }
        system.undefined = builder.undefined.take();
        let ties = (0..self.ties.widths.len()).map(|number| builder.inputs[&(netlist.sources.len() + number)]);
        OpenSystem { system, ties: ties.collect(), leaves }
    }

    /// A register on another clock may hold anything in cycle 0. Nothing more is known of it.
    fn state(&mut self, source: usize, variable: Term) -> State {
        let (t, width) = (self.builder.t, self.builder.t.width(variable));
        let unclocked = self.unclocked(source, width);
        let free = t.variable(width);
        let bits = (0..width).map(|offset| Bit::Of { source, offset });
        let bits = bits.map(|bit| *self.ties.started.get(&bit).unwrap_or(&bit));
        let started = self.builder.joined(bits, |own| if own == source { free } else { self.builder.inputs[&own] });
        let initial = unclocked.filter(|_| started != free).unwrap_or(started);
        let next = unclocked.map_or_else(|| self.next(source, variable), Ok);
        let next = next.unwrap_or_else(|error| self.builder.unmodelled(width, error));
        self.leaves.extend([(free, Leaf::Free(source)), (variable, Leaf::State { initial, next })]);
        State { name: format!("$state{source}"), variable, initial: Some(initial), next: Some(next) }
    }

    /// A variable without a model, unless a cycle is an edge of the clock of `source`.
    fn unclocked(&mut self, source: usize, width: u32) -> Option<Term> {
        let Builder { netlist, clock, .. } = self.builder;
        match &netlist.sources[source] {
            Source::Register(register) => {
                let error = netlist.require_clock(clock, register.clock, &register.place).err()?;
                let variable = self.builder.unmodelled(width, error);
                self.leaves.insert(variable, Leaf::Unclocked(register.clock));
                Some(variable)
            }
            Source::Word { memory, .. } => {
                Some(self.builder.unmodelled(width, netlist.memories[*memory].require_clock(&self.builder).err()?))
            }
            _ => unreachable!("only registers and words are states"),
        }
    }

    fn next(&mut self, source: usize, variable: Term) -> Result<Term> {
        let (builder, t) = (&self.builder, self.builder.t);
        match builder.netlist.sources[source] {
            Source::Register(ref register) => Ok(register.next(builder, variable)),
            Source::Word { memory, index } => {
                let writes = self
                    .writes
                    .entry(memory)
                    .or_insert_with(|| builder.netlist.memories[memory].writes(builder, variable));
                Ok(writes.as_ref().map_err(Clone::clone)?.iter().fold(variable, |word, write| {
                    t.ite(t.and(write.happens, t.equals(write.index, index)), write.over(t, || word), word)
                }))
            }
            _ => unreachable!("only registers and words are states"),
        }
    }
}
