//! The later program may write to an argument only on a run in which the earlier does, since the caller may pass a constant.
//!
//! Comparing the final contents does not show that, if the later program stores what the argument held. For that it must
//! load from the argument, so only an argument that it both loads and stores is watched.

use std::rc::Rc;

use cgra_tv_dialects::mlir::isl::Set;
use cgra_tv_dialects::semantics::{Buffer, Interface, Scalar, defined};
use cgra_tv_ir::error::Result;
use cgra_tv_ir::term::{Term, Terms};
use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::nests::Nests;
use super::trace::{Access, Memory, Program, Trace};

/// Where the numbers of the shadows of buffers begin.
const FIRST_SHADOW: usize = 1 << 32;

fn stores(program: &Program, memory: usize) -> impl Iterator<Item = &Access> {
    program.accesses.iter().filter(move |access| access.is_store && access.memory == memory)
}

/// Whether the program has stores to `memory`, and a loaded word decides about each.
fn is_written_by_data(t: &Terms, program: &Program, memory: usize) -> bool {
    let loads = program.accesses.iter().filter(|load| !load.is_store && program.memories[load.memory].buffer.is_some());
    let loaded: FxHashSet<Term> = loads.map(|load| load.signal.value).collect();
    let is_guarded = |store: &Access| t.variables(store.guard.iter().copied()).iter().any(|word| loaded.contains(word));
    stores(program, memory).next().is_some() && stores(program, memory).all(is_guarded)
}

/// Gives the memories for [`first_new`]. Where data decides, it adds a shadow to both programs instead: an output in which
/// each store sets its element's bit, so that both must write the same elements.
pub fn watch(t: &Terms, interface: &Interface, traces: &mut [Trace; 2]) -> Vec<usize> {
    let mut watched = Vec::new();
    for (memory, (_, view)) in
        interface.memrefs().enumerate().filter(|(_, (_, view))| interface.is_argument(&view.buffer))
    {
        let accesses = traces[1].program.accesses.iter().filter(|access| access.memory == memory);
        if accesses.map(|access| access.is_store).all_equal() {
            continue;
        } else if !is_written_by_data(t, &traces[0].program, memory) {
            watched.push(memory);
            continue;
        }
        let (number, element) = (FIRST_SHADOW + view.buffer.number, Scalar::Integer(1));
        let shadow = Rc::new(Buffer { number, element, ..(*view.buffer).clone() });
        // Outputs are paired by the numbers of their memories.
        let position = traces.iter().map(|trace| trace.program.memories.len()).max().unwrap_or(0);
        for program in traces.iter_mut().map(|trace| &mut trace.program) {
            program.memories.resize_with(position, || Memory { buffer: None, within: 0 });
            program.memories.push(Memory { buffer: Some(shadow.clone()), within: 0 });
            let with_shadow = |access: Access| {
                let set = Access { memory: position, signal: defined(t, t.truth(true)), ..access.clone() };
                let is_shadowed = access.is_store && access.memory == memory;
                [access].into_iter().chain(is_shadowed.then_some(set))
            };
            program.accesses = std::mem::take(&mut program.accesses).into_iter().flat_map(with_shadow).collect();
        }
    }
    watched
}

/// The parameters for which one of the wanted stores to `memory` runs.
fn written(nests: &mut Nests, memory: usize, is_wanted: impl Fn(&Access) -> bool) -> Result<Set> {
    let mut found = nests.context.without(&nests.context);
    for store in stores(nests.program, memory).filter(|store| is_wanted(store)) {
        found = found.or(&nests.scope(store.within, &store.guard)?.domain.parameters()).simplified();
    }
    Ok(found)
}

/// The name of an argument that the later program may write, for parameters for which the earlier need not.
pub fn first_new(watched: &[usize], [earlier, later]: [&mut Nests<'_>; 2]) -> Result<Option<String>> {
    for &memory in watched {
        if !written(later, memory, |_| true)?.is_inside(&written(earlier, memory, |store| !store.is_conditional)?)? {
            return Ok(later.program.memories[memory].buffer.as_ref().map(|buffer| buffer.name.clone()));
        }
    }
    Ok(None)
}
