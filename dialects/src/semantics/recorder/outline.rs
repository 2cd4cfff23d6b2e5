//! Runs a function with one iteration for each loop, whatever steers it, and keeps what it does in the order of the text.
//!
//! `registers` and `steps` make an [`Automaton`] of that.

use std::rc::Rc;
use std::time::Instant;

use cgra_tv_ir::error::{Error, Place, Result};
use cgra_tv_ir::program::automaton::{Automaton, Effect};
use cgra_tv_ir::program::{Buffer, BufferId, Cell, Finish, Guard, Interface, LoopId, Signal};
use cgra_tv_ir::term::{Op as Operator, Term, Terms};
use cgra_tv_solve::OUT_OF_TIME;
use indexmap::IndexMap;
use rustc_hash::FxHashMap;

use super::{MAX_STEPS, registers, steps};
use crate::ir::Op;
use crate::semantics::{Execution, Machine};

#[derive(Default)]
pub struct Outline {
    pub items: Vec<Item>,
    pub loops: Vec<Loop>,
    pub buffers: IndexMap<BufferId, Rc<Buffer>>,
    /// The variables of each word that is loaded, carried or handed on. Each keeps its value until its place is passed again.
    pub words: Vec<Signal>,
    pub has_parallel_loop: bool,
}

pub enum Item {
    /// With the literals under which it happens.
    Does(Vec<Term>, Effect),
    Frees(Vec<Term>, BufferId),
    Enters(usize),
    /// The end of the iteration.
    Leaves(usize),
}

#[derive(Default)]
pub struct Loop {
    pub entry: Vec<Term>,
    /// All the literals under which it goes round again.
    pub continues: Vec<Term>,
    pub carried: Vec<Carried>,
    /// The variables that stand for a word after the loop, and that word in the last iteration.
    pub handed_on: Vec<[Signal; 2]>,
    pub ends: bool,
}

#[derive(Clone, Copy)]
pub struct Carried {
    pub first: Signal,
    pub present: Signal,
    pub next: Signal,
}

impl Outline {
    pub fn new_word(&mut self, t: &Terms, width: u32) -> Signal {
        let word = Signal::any(t, width);
        self.words.push(word);
        word
    }
}

impl Execution<'_> {
    pub fn automaton(&self, t: &Terms, interface: &Interface, deadline: Instant) -> Result<Automaton> {
        // A memref that stays where it is keeps what is known of it.
        let (outline, mut finish) =
            self.outline(t, interface, false, deadline).or_else(|_| self.outline(t, interface, true, deadline))?;
        let outline = registers::promoted(t, outline, &mut finish);
        steps::automaton(t, &outline, finish, deadline)
    }

    fn outline(
        &self,
        t: &Terms,
        interface: &Interface,
        carries_views: bool,
        deadline: Instant,
    ) -> Result<(Outline, Finish)> {
        let (outline, open, lives, has_stray_variable, steps) = Default::default();
        let has_effects = interface.has_effects();
        let mut outliner =
            Outliner { t, has_effects, outline, open, lives, has_stray_variable, carries_views, steps, deadline };
        let finish = self.run(t, &mut outliner, interface)?;
        if outliner.has_stray_variable {
            return Err(Error::unmodelled(&Place::default(), "a loop has a value that each iteration may choose anew"));
        }
        for view in &finish.buffers {
            let number = outliner.note(&view.buffer);
            if has_effects && outliner.lives.get(&number).is_some_and(|life| life.is_freed != Some(false)) {
                return Err(Error::unmodelled(&finish.place, "a buffer that is returned may be freed"));
            }
        }
        Ok((outliner.outline, finish))
    }
}

struct Outliner<'a> {
    t: &'a Terms,
    /// Whether the run may have stopped. A use of a freed buffer is then not undefined, which only the guard of an access after
    /// the free in the text says.
    has_effects: bool,
    outline: Outline,
    /// The loops around this place, the outermost first.
    open: Vec<Open>,
    lives: FxHashMap<BufferId, Life>,
    /// Whether an op in a loop made a variable, which an automaton would take for the same in all iterations.
    has_stray_variable: bool,
    carries_views: bool,
    steps: usize,
    deadline: Instant,
}

/// What the text so far says of a local buffer.
struct Life {
    /// The innermost loop around its allocation.
    home: Option<usize>,
    /// `None` if that depends on the run.
    is_freed: Option<bool>,
}

struct Open {
    number: usize,
    /// The variables that are made in the loop come after this one.
    start: Term,
    /// How many words there were before it.
    words: usize,
}

impl Outliner<'_> {
    fn note(&mut self, buffer: &Rc<Buffer>) -> BufferId {
        self.outline.buffers.entry(buffer.number).or_insert_with(|| buffer.clone());
        buffer.number
    }

    fn add(&mut self, guard: &Guard, effect: Effect) {
        self.outline.items.push(Item::Does(guard.literals.clone(), effect));
    }

    /// Counts the variables since the start of an outermost loop. Each word has two, and each loop has its `start`.
    fn has_made_stray_variable(&self, outermost: &Open) -> bool {
        let number = |variable| match self.t.op(variable) {
            Operator::Var(number) => number as usize,
            _ => 0,
        };
        let own = 2 * (self.outline.words.len() - outermost.words) + self.outline.loops.len() - outermost.number;
        number(self.t.variable(1)) - number(outermost.start) != own
    }
}

impl Machine for Outliner<'_> {
    fn unrolls(&self) -> bool {
        false
    }

    fn takes_any_loop(&self) -> bool {
        true
    }

    fn carries_views(&self) -> bool {
        self.carries_views
    }

    fn will_end(&mut self) {
        if let Some(open) = self.open.last() {
            self.outline.loops[open.number].ends = true;
        }
    }

    /// No guard is needed, since nothing can name the buffer's last contents once its place is reached again.
    fn allocate(&mut self, buffer: &Rc<Buffer>) {
        let (buffer, home) = (self.note(buffer), self.open.last().map(|open| open.number));
        self.lives.insert(buffer, Life { home, is_freed: Some(false) });
        if let Some(home) = home {
            self.outline.items.push(Item::Does(self.outline.loops[home].entry.clone(), Effect::Clear(buffer)));
        }
    }

    fn is_live(&self, buffer: &Buffer) -> Option<Term> {
        let is_current = |life: &&Life| life.home.is_none_or(|home| self.open.iter().any(|open| open.number == home));
        let life = self.lives.get(&buffer.number).filter(is_current)?;
        life.is_freed.map(|is_freed| self.t.truth(!is_freed))
    }

    fn outermost_loop(&self) -> Option<LoopId> {
        self.open.first().map(|open| open.number.into())
    }

    fn free(&mut self, guard: &Guard, buffer: &Buffer, op: &Op) -> Result<()> {
        if let Some(life) = self.lives.get_mut(&buffer.number) {
            let is_at_home = life.home == self.open.last().map(|open| open.number);
            if self.has_effects && !is_at_home {
                return Err(Error::unmodelled(op.place(), "a loop frees an older buffer, in a function with effects"));
            }
            life.is_freed = (is_at_home && guard.literals.is_empty()).then_some(true);
        }
        self.outline.items.push(Item::Frees(guard.literals.clone(), buffer.number));
        Ok(())
    }

    fn load(&mut self, guard: &Guard, cell: &Cell, _: &Op) -> Result<Signal> {
        let (buffer, signal) = (self.note(cell.buffer), self.outline.new_word(self.t, cell.buffer.element.width()));
        self.add(guard, Effect::Load { buffer, address: cell.address, signal });
        Ok(signal)
    }

    fn store(&mut self, guard: &Guard, cell: &Cell, signal: Signal, _: &Op) -> Result<()> {
        let buffer = self.note(cell.buffer);
        self.add(guard, Effect::Store { buffer, address: cell.address, signal });
        Ok(())
    }

    fn undefined(&mut self, guard: &Guard, condition: Term, _: Term, _: &Op) {
        self.add(&guard.and(self.t, condition), Effect::Undefined);
    }

    fn stored_outside(&mut self, guard: &Guard, _: &Buffer, condition: Term) {
        self.add(&guard.and(self.t, condition), Effect::Unmodelled);
    }

    fn copy_may_overlap(&mut self, guard: &Guard) {
        self.add(guard, Effect::Copy);
    }

    fn step(&mut self, op: &Op) -> Result<()> {
        self.steps += 1;
        if self.steps > MAX_STEPS {
            Err(Error::unmodelled(op.place(), format!("there are more than {MAX_STEPS} ops")))
        } else if Instant::now() > self.deadline {
            Err(Error::unmodelled(op.place(), OUT_OF_TIME))
        } else {
            Ok(())
        }
    }

    fn may_repeat(&mut self, _: &Guard, _: usize, op: &Op) -> Result<bool> {
        Err(Error::unmodelled(op.place(), "a function calls itself"))
    }

    fn enter(&mut self, guard: &Guard, first: &[Signal], op: &Op) -> Option<Vec<Signal>> {
        let (t, outline) = (self.t, &mut self.outline);
        let number = outline.loops.len();
        self.open.push(Open { number, start: t.variable(1), words: outline.words.len() });
        let present: Vec<Signal> = first.iter().map(|first| outline.new_word(t, t.width(first.value))).collect();
        let carried = first.iter().zip(&present).map(|(&first, &present)| Carried { first, present, next: present });
        outline.loops.push(Loop { entry: guard.literals.clone(), carried: carried.collect(), ..Loop::default() });
        outline.items.push(Item::Enters(number));
        outline.has_parallel_loop |= op.is_parallel_loop();
        Some(present)
    }

    fn leave(&mut self, continues: &Guard, next: &[Signal], leaving: &[Signal]) -> Vec<Signal> {
        let (t, Some(open)) = (self.t, self.open.pop()) else { return leaving.into() };
        let (mut handed_on, mut known) = (Vec::new(), FxHashMap::default());
        let mut seen = |&signal: &Signal| {
            // Terms are numbered in the order in which they are made.
            let own = t.cone_until([signal.value, signal.poison], |term| term < open.start);
            if !own.iter().any(|&term| t.is_variable(term)) {
                return signal;
            }
            *known.entry([signal.value, signal.poison]).or_insert_with(|| {
                let word = self.outline.new_word(t, t.width(signal.value));
                handed_on.push([word, signal]);
                word
            })
        };
        let seen = leaving.iter().map(&mut seen).collect();
        let own = &mut self.outline.loops[open.number];
        own.carried.iter_mut().zip(next).for_each(|(carried, &next)| carried.next = next);
        (own.continues, own.handed_on) = (continues.literals.clone(), handed_on);
        self.outline.items.push(Item::Leaves(open.number));
        self.has_stray_variable |= self.open.is_empty() && self.has_made_stray_variable(&open);
        seen
    }
}
