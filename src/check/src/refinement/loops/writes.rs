//! The later program may write to an argument only on a run in which the earlier does, since the caller may pass a constant.
//!
//! Comparing the final contents does not show that, if the later program stores what the argument held. For that it must
//! load from the argument, so only an argument that it both loads and stores is watched.

use std::rc::Rc;

use cgra_tv_ir::error::Result;
use cgra_tv_ir::program::Side::{Earlier, Later};
use cgra_tv_ir::program::{Access, Buffer, FUNCTION, Interface, Memory, MemoryId, Program, Scalar, defined};
use cgra_tv_ir::term::{Term, Terms};
use cgra_tv_solve::presburger::isl::Set;
use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::nests::Nests;

/// Where the numbers of the shadows of buffers begin.
const FIRST_SHADOW: usize = 1 << 32;

/// Whether the program has stores to `memory`, and a loaded word decides about each.
fn is_written_by_data(t: &Terms, program: &Program, memory: MemoryId) -> bool {
    let loads = program.accesses.iter().filter(|load| !load.is_store && program.memories[load.memory].buffer.is_some());
    let loaded: FxHashSet<Term> = loads.map(|load| load.signal.value).collect();
    let is_guarded = |store: &Access| t.variables(store.guard.iter().copied()).iter().any(|word| loaded.contains(word));
    program.stores_to(memory).next().is_some() && program.stores_to(memory).all(is_guarded)
}

/// Gives the memories for [`Written`]. Where data decides, it adds a shadow to both programs instead: an output in which
/// each store sets its element's bit, so that both must write the same elements.
pub fn watch(t: &Terms, interface: &Interface, programs: &mut [Program; 2]) -> Vec<MemoryId> {
    let mut watched = Vec::new();
    for (memory, (_, view)) in (0..).map(MemoryId::new).zip(interface.memrefs()) {
        let accesses = programs[Later].accesses.iter().filter(|access| access.memory == memory);
        if !interface.is_argument(&view.buffer) || accesses.map(|access| access.is_store).all_equal() {
            continue;
        } else if is_written_by_data(t, &programs[Earlier], memory) {
            add_shadow(t, programs, memory, &view.buffer);
        } else {
            watched.push(memory);
        }
    }
    watched
}

fn add_shadow(t: &Terms, programs: &mut [Program; 2], memory: MemoryId, buffer: &Buffer) {
    let bits = Rc::new(Buffer { number: buffer.number + FIRST_SHADOW, element: Scalar::Integer(1), ..buffer.clone() });
    // Outputs are paired by the numbers of their memories.
    let count = programs.iter().map(|program| program.memories.len()).max().unwrap_or(0);
    for program in programs {
        program.memories.resize(count, Memory::WORD);
        let shadow = program.memories.push(Memory { buffer: Some(bits.clone()), within: FUNCTION });
        for access in std::mem::take(&mut program.accesses) {
            let is_shadowed = access.is_store && access.memory == memory;
            let set =
                is_shadowed.then(|| Access { memory: shadow, signal: defined(t, t.truth(true)), ..access.clone() });
            program.accesses.extend([access].into_iter().chain(set));
        }
    }
}

/// The parameters for which one of the wanted stores to `memory` runs.
fn written(nests: &mut Nests, memory: MemoryId, is_wanted: impl Fn(&Access) -> bool) -> Result<Set> {
    let mut found = nests.context.without(&nests.context);
    for store in nests.program.stores_to(memory).filter(|store| is_wanted(store)) {
        found = found.or(&nests.scope(store.within, &store.guard)?.domain.parameters()).simplified();
    }
    Ok(found)
}

/// The parameters for which the earlier program must write to an argument, and those for which the later one may.
#[derive(Clone)]
pub struct Written {
    pub argument: String,
    pub by_earlier: Set,
    pub by_later: Set,
}

impl Written {
    pub fn of(memory: MemoryId, earlier: &mut Nests, later: &mut Nests) -> Result<Self> {
        let argument = later.program.memories[memory].buffer.as_ref().expect("it is an argument").name.clone();
        let by_later = written(later, memory, |_| true)?;
        Ok(Self { argument, by_earlier: written(earlier, memory, |store| !store.is_conditional)?, by_later })
    }
}
