//! Brings a program into the form that dataflow analysis takes: its outputs are loads, and its guards and subscripts are affine.

use std::collections::BTreeMap;
use std::convert::Infallible;
use std::rc::Rc;

use cgra_tv_ir::error::Result;
use cgra_tv_ir::program::{
    Access, Address, Carried, FUNCTION, Hazard, Loop, Memory, MemoryId, Program, Role, Scalar, Signal, Start, View,
    defined, either,
};
use cgra_tv_ir::term::{Copier, Term, Terms, to_signed};
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::indices::{Counter, Indices};
use super::{single, unmatched};

/// Ends both programs with a load of each result and of all of each buffer that is written. Gives the variables of those loads,
/// which correspond by position.
pub fn read_outputs(t: &Terms, programs: &mut [Program; 2]) -> Result<[Vec<Term>; 2]> {
    let outline = |Program { finish, .. }: &Program| {
        let shape = |view: &Rc<View>| (view.buffer.sizes.len(), view.buffer.element.width());
        (finish.words.len(), finish.buffers.iter().map(shape).collect_vec())
    };
    if !programs.iter().map(outline).all_equal() {
        return unmatched("they return different buffers");
    }
    // Elements are compared where both sides have one, so sizes that are other terms are outputs too.
    let sizes = |Program { finish, .. }: &Program| {
        finish.buffers.iter().flat_map(|view| view.buffer.sizes.clone()).collect_vec()
    };
    let doubtful = sizes(&programs[0]).into_iter().zip(sizes(&programs[1])).filter(|(old, new)| old != new);
    let (old_sizes, new_sizes): (Vec<Term>, Vec<Term>) = doubtful.unique().unzip();
    let is_written = |&memory: &MemoryId| programs.iter().any(|program| program.stores_to(memory).next().is_some());
    let shared = programs[0].memories.iter_enumerated().filter(|(_, memory)| memory.shared().is_some());
    let shared = shared.map(|(number, _)| number).filter(is_written).collect_vec();
    let [old, new] = programs;
    Ok([add_outputs(t, old, shared.clone(), &old_sizes)?, add_outputs(t, new, shared, &new_sizes)?])
}

/// `buffers` are the caller's that either program writes.
fn add_outputs(t: &Terms, program: &mut Program, mut buffers: Vec<MemoryId>, sizes: &[Term]) -> Result<Vec<Term>> {
    for view in &program.finish.buffers {
        buffers.push(program.memory_of(&view.buffer)?);
    }
    program.visible.extend(buffers.iter().filter(|&&memory| !program.memories[memory].is_state()));
    let width = |memory: MemoryId| program.memories[memory].buffer.as_ref().expect("it is a buffer").element.width();
    let mut outputs = buffers.into_iter().map(|memory| (memory, width(memory))).collect_vec();
    let sizes = sizes.iter().map(|&size| (Role::Size, Scalar::Index, defined(t, size)));
    let words = program.finish.words.iter().map(|word| (word.role, word.element, word.signal));
    for (role, element, signal) in sizes.chain(words).collect_vec() {
        let memory = program.memories.push(Memory::WORD);
        program.visible.extend((role == Role::Value).then_some(memory));
        program.store_word(FUNCTION, &[], memory, signal);
        outputs.push((memory, element.width()));
    }
    let load = |(memory, width): (MemoryId, u32)| {
        let coordinates = program.memories[memory].sizes().iter().map(|_| t.variable(64)).collect();
        let signal = Signal::any(t, width);
        program.accesses.push(Access { coordinates, ..Access::load(FUNCTION, &[], memory, signal) });
        signal.value
    };
    Ok(outputs.into_iter().map(load).collect())
}

/// Finds the counters and the parameters, and leaves only affine guards and subscripts.
pub fn make_affine(program: &mut Program, indices: &mut Indices) -> Result<()> {
    let singles = single::dissolve(indices.t, program);
    for (number, own) in program.loops.iter_mut_enumerated().skip(1) {
        add_counters(own, indices, singles.contains(&number));
        if singles.contains(&number) {
            (own.entry, own.continues) = Default::default();
            continue;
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
    let mut current = FxHashMap::<MemoryId, Vec<Access>>::default();
    for access in std::mem::take(&mut program.accesses) {
        let loads = current.entry(access.memory).or_default();
        let is_updated = |load: &Access| {
            (load.within, &load.coordinates) == (access.within, &access.coordinates)
                && access.guard.starts_with(&load.guard)
        };
        let updated = match access.is_store {
            true => loads.drain(..).filter(is_updated).map(|load| load.signal).collect(),
            false => {
                loads.push(access.clone());
                Vec::new()
            }
        };
        add_affine(program, indices, access, &updated);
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

/// A counter starts at an affine value and grows by a constant. One that is narrower than an index must also steer its loop.
fn add_counters(own: &Loop, indices: &mut Indices, runs_once: bool) {
    let (t, steering) = (indices.t, indices.t.variables(own.continues.iter().copied()));
    for Carried { first, present, next, .. } in own.carried.iter().filter(|carried| t.width(carried.next.value) <= 64) {
        let (Address { base, offset }, width) = (Address::of(t, next.value), t.width(next.value));
        let is_wanted = width == 64 || width > 1 && steering.contains(&present.value);
        let steps = base == Some(present.value) && offset != 0;
        if steps && is_wanted && indices.is_affine(first.value) && indices.is_affine(first.poison) {
            let counter = match runs_once {
                true => Counter::Stays(first.value),
                false => Counter::Steps { level: own.depth() - 1, first: first.value, step: to_signed(offset, width) },
            };
            indices.add_counter(present.value, counter);
            indices.add_counter(present.poison, Counter::Stays(first.poison));
            indices.discover(first.value);
            indices.discover(first.poison);
        }
    }
}

/// A store that depends on data writes every cell that it might, with the old word where it does not. `updated` are
/// the loads that gave the word which it replaces.
fn add_affine(program: &mut Program, indices: &mut Indices, mut access: Access, updated: &[Signal]) {
    let t = indices.t;
    let mut tests = access.guard.extract_if(.., |&mut literal| !indices.is_affine(literal)).collect_vec();
    access.is_conditional = !tests.is_empty();
    let open = spread(program, indices, &mut access);
    tests.extend(open.iter().map(|&(axis, subscript)| t.eq(access.coordinates[axis], subscript)));
    if !access.is_store {
        access.open = open;
    } else if !tests.is_empty() && program.memories[access.memory].buffer.is_some() {
        let old = Signal::any(t, t.width(access.signal.value));
        program.accesses.push(Access { signal: old, is_store: false, ..access.clone() });
        access.signal = either(t, t.all(tests), in_terms_of(t, program, access.signal, updated, old), old);
    }
    program.accesses.push(access);
}

/// `signal` with `old` in place of each of `loads`. An update at a subscript that depends on data is then a reduction of
/// each cell.
fn in_terms_of(t: &Terms, program: &mut Program, signal: Signal, loads: &[Signal], old: Signal) -> Signal {
    if loads.is_empty() {
        return signal;
    }
    let mut copier = Copier::new(t, t);
    for load in loads {
        copier.bind(load.value, old.value);
        copier.bind(load.poison, old.poison);
    }
    let changed = t.cone([signal.value]).into_iter().map(|term| (term, copier.copy(term)));
    let changed: BTreeMap<Term, Term> = changed.filter(|(term, copy)| term != copy).collect();
    for (&term, &copy) in &changed {
        if let Some(combination) = program.finish.combinations.get(term) {
            let Ok(combination) = combination.try_map::<Infallible>(|part| Ok(copier.copy(part)));
            program.finish.combinations.note(t, copy, combination);
        }
    }
    let follow = |hazard: &Hazard| {
        Some(Hazard { subject: *changed.get(&hazard.subject)?, guard: hazard.guard.clone(), ..*hazard })
    };
    let followers = program.hazards.iter().filter_map(follow).collect_vec();
    program.hazards.extend(followers);
    Signal { value: copier.copy(signal.value), poison: copier.copy(signal.poison) }
}

/// Puts `access` in a loop over each axis whose subscript is not affine. Gives those axes and subscripts.
fn spread(program: &mut Program, indices: &mut Indices, access: &mut Access) -> Vec<(usize, Term)> {
    let (t, subscripts) = (indices.t, access.coordinates.iter().copied().enumerate());
    let open = subscripts.filter(|&(_, subscript)| !indices.is_affine(subscript)).collect_vec();
    for &(axis, _) in &open {
        let (index, zero, size) = (t.variable(64), t.number(64, 0), program.memories[access.memory].sizes()[axis]);
        let [first, present, next] = [zero, index, t.add(index, t.number(64, 1))].map(|value| defined(t, value));
        access.within = program.add_loop(access.within, &access.guard);
        let own = &mut program.loops[access.within];
        // No access goes through the counter's memory, so any will do.
        own.carried = vec![Carried { first, present, next, memory: access.memory }];
        own.continues = vec![t.slt(index, size)];
        indices.add_counter(index, Counter::Steps { level: own.depth() - 1, first: zero, step: 1 });
        access.guard.extend(&own.continues);
        access.coordinates[axis] = index;
    }
    open
}
