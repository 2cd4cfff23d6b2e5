//! A program with one iteration for each loop. What a loop carries goes through a memory of one word.

use std::rc::Rc;

use cgra_tv_dialects::arith::Signal;
use cgra_tv_dialects::semantics::{Buffer, Contents, Finish, Role, defined, either};
use cgra_tv_ir::error::{Error, Result};
use cgra_tv_ir::term::{Copier, Term, Terms};
use itertools::Itertools;

use super::indices::{Counter, Indices};
use super::order::STATE;
use super::unmatched;
use crate::functions::memory::Address;

pub struct Carried {
    pub first: Signal,
    pub present: Signal,
    pub next: Signal,
    pub memory: usize,
}

/// The first loop is the function, which runs once.
#[derive(Default)]
pub struct Loop {
    /// From the outermost to itself, without the function.
    pub path: Vec<usize>,
    pub parent: usize,
    pub entry: Vec<Term>,
    /// The literals, after those of the entry, with which it goes round again.
    pub continues: Vec<Term>,
    pub carried: Vec<Carried>,
    pub is_parallel: bool,
    pub start: Start,
}

/// Whether a loop runs wherever the affine literals of its entry hold.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Start {
    Certain,
    ByData,
    /// It is no loop of the program, and stands for a subscript that is not affine.
    #[default]
    Never,
}

pub struct Memory {
    /// `None` for one word that the program does not know of.
    pub buffer: Option<Rc<Buffer>>,
    /// Each iteration of this loop has its own.
    pub within: usize,
}

#[derive(Clone)]
pub struct Access {
    pub within: usize,
    pub guard: Vec<Term>,
    pub memory: usize,
    pub coordinates: Vec<Term>,
    /// A load that may be of any element along some axes has an innermost loop over each: the axis, and the subscript.
    pub open: Vec<(usize, Term)>,
    pub signal: Signal,
    pub is_store: bool,
    /// For a store whose guard has lost the literals that depend on data.
    pub is_conditional: bool,
}

pub struct Hazard {
    pub within: usize,
    pub guard: Vec<Term>,
    pub condition: Term,
    pub subject: Term,
}

#[derive(Default)]
pub struct Program {
    pub loops: Vec<Loop>,
    pub memories: Vec<Memory>,
    pub accesses: Vec<Access>,
    pub hazards: Vec<Hazard>,
    /// Where a store misses the elements of its memory, which are all that is compared.
    pub stores_outside: Vec<Hazard>,
    pub freed: Vec<usize>,
    /// The memories whose last load is of a result.
    pub visible: Vec<usize>,
    /// What it stores to the buffers that a chain stands for.
    pub stored: Vec<Signal>,
    /// Whether `Order::forwards` made a difference.
    pub looks_past_stores: bool,
    pub has_overlapping_copy: bool,
}

pub struct Trace {
    pub program: Program,
    pub finish: Finish,
}

pub fn any_signal(t: &Terms, width: u32) -> Signal {
    Signal { value: t.variable(width), poison: t.variable(1) }
}

impl Program {
    pub fn memory_of(&self, buffer: &Buffer) -> Result<usize> {
        let found = self
            .memories
            .iter()
            .position(|memory| memory.buffer.as_ref().is_some_and(|own| own.number == buffer.number));
        found
            .filter(|memory| !self.freed.contains(memory))
            .map_or_else(|| unmatched("a buffer may be used after it is freed"), Ok)
    }

    pub fn word_memory(&mut self) -> usize {
        self.memories.push(Memory { buffer: None, within: 0 });
        self.memories.len() - 1
    }

    pub fn pass(&mut self, within: usize, guard: &[Term], memory: usize, signal: Signal, is_store: bool) -> Signal {
        self.accesses.push(Access {
            within,
            guard: guard.into(),
            memory,
            coordinates: Vec::new(),
            open: Vec::new(),
            signal,
            is_store,
            is_conditional: false,
        });
        signal
    }

    pub fn inner_loop(&mut self, parent: usize, entry: &[Term]) -> usize {
        let path = [&self.loops[parent].path[..], &[self.loops.len()]].concat();
        self.loops.push(Loop { path, parent, entry: entry.into(), ..Loop::default() });
        self.loops.len() - 1
    }

    /// Puts `access` in a loop over each axis whose subscript is not affine. Gives those axes and subscripts.
    fn spread(&mut self, t: &Terms, indices: &mut Indices, access: &mut Access) -> Vec<(usize, Term)> {
        let open = access
            .coordinates
            .iter()
            .copied()
            .enumerate()
            .filter(|&(_, subscript)| !indices.is_affine(subscript))
            .collect_vec();
        for &(axis, _) in &open {
            let (present, size) = (
                defined(t, t.variable(64)),
                self.memories[access.memory].buffer.as_ref().expect("it has axes").sizes[axis],
            );
            let carried = Carried {
                first: defined(t, t.number(64, 0)),
                present,
                next: defined(t, t.add(present.value, t.number(64, 1))),
                memory: 0,
            };
            access.within = self.inner_loop(access.within, &access.guard);
            let own = &mut self.loops[access.within];
            (own.carried, own.continues) = (vec![carried], vec![t.slt(present.value, size)]);
            indices.add_counter(
                present.value,
                Counter::Steps { level: own.path.len() - 1, first: t.number(64, 0), step: 1 },
            );
            access.guard.extend(&own.continues);
            access.coordinates[axis] = present.value;
        }
        open
    }
}

/// Ends both programs with a load of each result and of all of each buffer that is written. Gives their variables.
pub fn read_outputs(t: &Terms, traces: &mut [Trace; 2]) -> Result<Vec<[Term; 2]>> {
    let sizes = |trace: &Trace| {
        (trace.finish.words.len(), trace.finish.buffers.iter().map(|view| view.sizes.clone()).collect_vec())
    };
    if sizes(&traces[0]) != sizes(&traces[1]) {
        return unmatched("they return different buffers");
    }
    let is_written = |memory: &usize| {
        traces
            .iter()
            .flat_map(|trace| &trace.program.accesses)
            .any(|access| access.is_store && access.memory == *memory)
    };
    let is_shared = |memory: &Memory| memory.buffer.as_ref().is_some_and(|buffer| buffer.contents == Contents::Shared);
    let shared = traces[0].program.memories.iter().positions(is_shared).filter(is_written).collect_vec();
    let [old, new] = traces.each_mut().map(|Trace { program, finish }| {
        let mut memories: Vec<usize> = shared
            .iter()
            .map(|&memory| Ok(memory))
            .chain(finish.buffers.iter().map(|view| program.memory_of(&view.buffer)))
            .try_collect()?;
        let mut widths = memories
            .iter()
            .filter_map(|&memory| Some(program.memories[memory].buffer.as_ref()?.element.width()))
            .collect_vec();
        let is_state = |memory: usize| program.memories[memory].buffer.as_ref().is_some_and(|own| own.number == STATE);
        let buffers = memories.iter().copied().filter(|&memory| !is_state(memory)).collect_vec();
        program.visible.extend(buffers);
        for word in &finish.words {
            memories.push(program.word_memory());
            program.visible.extend(memories.last().filter(|_| word.role == Role::Value));
            widths.push(word.element.width());
            program.pass(0, &[], memories[memories.len() - 1], word.signal, true);
        }
        let load = |(memory, width): (usize, u32)| {
            let coordinates = program.memories[memory]
                .buffer
                .iter()
                .flat_map(|buffer| &buffer.sizes)
                .map(|_| t.variable(64))
                .collect();
            let signal = any_signal(t, width);
            program.accesses.push(Access {
                within: 0,
                guard: Vec::new(),
                memory,
                coordinates,
                open: Vec::new(),
                signal,
                is_store: false,
                is_conditional: false,
            });
            signal.value
        };
        Ok::<_, Error>(memories.into_iter().zip(widths).map(load).collect_vec())
    });
    Ok(old?.into_iter().zip(new?).map(Into::into).collect())
}

impl Trace {
    pub fn has_loops(&self) -> bool {
        self.program.loops.len() > 1
    }

    pub fn writes_to_caller(&self) -> bool {
        let buffers = self.program.accesses.iter().filter(|access| access.is_store);
        let mut buffers = buffers.filter_map(|store| self.program.memories[store.memory].buffer.as_ref());
        buffers.any(|buffer| buffer.contents == Contents::Shared)
    }

    /// Whether it may store poison to a chain, though it loads none from the caller's buffers.
    pub fn may_store_poison(&self, t: &Terms) -> bool {
        let program = &self.program;
        let is_local =
            |memory: &Memory| memory.buffer.as_ref().is_some_and(|buffer| buffer.contents == Contents::Local);
        let mut without = Copier::new(t, t);
        let (stores, loads): (Vec<&Access>, Vec<&Access>) = program.accesses.iter().partition(|access| access.is_store);
        loads.iter().for_each(|load| without.bind(load.signal.poison, t.truth(false)));
        let returned = self.finish.words.iter().map(|word| &word.signal);
        let mut written = stores.iter().map(|store| &store.signal).chain(&program.stored).chain(returned);
        program.memories.iter().any(is_local) || written.any(|signal| without.copy(signal.poison) != t.truth(false))
    }

    /// Finds the counters, and leaves only affine guards and subscripts. A store that depends on data writes every cell
    /// that it might, with the old word where it does not.
    pub(super) fn make_affine(&mut self, t: &Terms, indices: &mut Indices) -> Result<()> {
        let program = &mut self.program;
        for own in &mut program.loops[1..] {
            let steering = t.variables(own.continues.iter().copied());
            for Carried { first, present, next, .. } in
                own.carried.iter().filter(|carried| t.width(carried.next.value) <= 64)
            {
                let (Address { base, offset }, width) = (Address::of(t, next.value), t.width(next.value));
                let is_wanted = width == 64 || width > 1 && steering.contains(&present.value);
                if base == Some(present.value)
                    && offset != 0
                    && is_wanted
                    && indices.is_affine(first.value)
                    && indices.is_affine(first.poison)
                {
                    let step = cgra_tv_ir::term::to_signed(offset, width);
                    indices.add_counter(
                        present.value,
                        Counter::Steps { level: own.path.len() - 1, first: first.value, step },
                    );
                    indices.add_counter(present.poison, Counter::Stays(first.poison));
                    [first.value, first.poison].into_iter().for_each(|term| indices.discover(term));
                }
            }
            if own.entry.extract_if(.., |&mut literal| !indices.is_affine(literal)).count() > 0 {
                own.start = Start::ByData;
            }
            if !own.continues.iter().all(|&literal| indices.is_affine(literal))
                || !own.carried.iter().any(|carried| indices.is_counter(carried.present.value))
            {
                return unmatched("the length of a loop is not affine");
            }
        }
        for mut access in std::mem::take(&mut program.accesses) {
            let mut tests = access.guard.extract_if(.., |&mut literal| !indices.is_affine(literal)).collect_vec();
            access.is_conditional = !tests.is_empty();
            let open = program.spread(t, indices, &mut access);
            tests.extend(open.iter().map(|&(axis, subscript)| t.eq(access.coordinates[axis], subscript)));
            if !access.is_store {
                access.open = open;
            } else if !tests.is_empty() && program.memories[access.memory].buffer.is_some() {
                let old = any_signal(t, t.width(access.signal.value));
                program.accesses.push(Access { signal: old, is_store: false, ..access.clone() });
                access.signal = either(t, t.all(tests), access.signal, old);
            }
            program.accesses.push(access);
        }
        let of_loops = program.loops.iter().flat_map(|own| own.entry.iter().chain(&own.continues));
        if !of_loops.clone().all(|&literal| indices.is_affine(literal)) {
            return unmatched("the size of a buffer is not affine");
        }
        let of_accesses = program.accesses.iter().flat_map(|access| access.guard.iter().chain(&access.coordinates));
        let hazards = program.hazards.iter().chain(&program.stores_outside);
        let of_hazards = hazards.flat_map(|hazard| hazard.guard.iter().chain([&hazard.condition]));
        of_loops.chain(of_accesses).chain(of_hazards).for_each(|&term| indices.discover(term));
        Ok(())
    }
}
