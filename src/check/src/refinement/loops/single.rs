//! Loops that run exactly once, as those over unit dimensions and over single tiles do. Each would cost isl a dimension.

use cgra_tv_ir::program::{Carried, Hazard, LoopId, Program, Start};
use cgra_tv_ir::term::{Copier, Term, Terms};
use itertools::Itertools;
use rustc_hash::FxHashSet;

/// Whether a loop has a dimension, which the function and a dissolved loop have not.
pub fn is_counted(program: &Program, within: LoopId) -> bool {
    program.loops[within].path.last() == Some(&within)
}

/// Moves all that such loops hold into the loops around them, and gives them.
pub fn dissolve(t: &Terms, program: &mut Program) -> FxHashSet<LoopId> {
    let (mut singles, mut constants) = (FxHashSet::default(), Vec::new());
    for within in program.loops.indices().skip(1).collect_vec() {
        let parent = program.loops[within].parent;
        let outer = program.loops[parent].path.clone();
        match runs_once(t, program, within, &constants).filter(|_| has_plain_header(program, within)) {
            Some(counters) => {
                constants.extend(counters);
                hoist(t, program, within);
                let own = &mut program.loops[within];
                (own.path, own.is_parallel, own.start) = (outer, false, Start::Never);
                singles.insert(within);
            }
            None => program.loops[within].path = [&outer[..], &[within]].concat(),
        }
    }
    singles
}

/// What it carries that starts at a constant, if those values alone let one iteration run and no second. `constants` are the
/// same of the loops before it.
fn runs_once(t: &Terms, program: &Program, within: LoopId, constants: &[(Term, Term)]) -> Option<Vec<(Term, Term)>> {
    let given = |bindings: &[(Term, Term)]| {
        let mut copier = Copier::new(t, t);
        constants.iter().chain(bindings).for_each(|&(variable, constant)| copier.bind(variable, constant));
        copier
    };
    let own = &program.loops[within];
    let values = |copier: &mut Copier, value: fn(&Carried) -> Term| {
        let values = own.carried.iter().map(|carried| (carried.present.value, copier.copy(value(carried))));
        values.filter(|&(_, value)| t.is_constant(value)).collect_vec()
    };
    let first = values(&mut given(&[]), |carried| carried.first.value);
    let second = values(&mut given(&first), |carried| carried.next.value);
    let continues = t.all(own.continues.iter().copied());
    (given(&first).copy(continues) == t.truth(true) && given(&second).copy(continues) == t.truth(false))
        .then_some(first)
}

/// Whether the iteration that leaves does no more than load what is carried.
fn has_plain_header(program: &Program, within: LoopId) -> bool {
    let own = &program.loops[within];
    let body = [&own.entry[..], &own.continues].concat();
    let mut accesses = program.accesses.iter().filter(|access| access.within == within);
    accesses.all(|access| {
        access.guard.starts_with(&body)
            || !access.is_store && own.carried.iter().any(|carried| carried.present == access.signal)
    }) && program.loops.iter().all(|inner| inner.parent != within || inner.entry.starts_with(&body))
}

fn hoist(t: &Terms, program: &mut Program, within: LoopId) {
    let own = &program.loops[within];
    let (parent, body, mut leaving) = (own.parent, [&own.entry[..], &own.continues].concat(), Copier::new(t, t));
    for Carried { present, next, .. } in &own.carried {
        leaving.bind(present.value, next.value);
        leaving.bind(present.poison, next.poison);
    }
    // A hazard of the header may also strike on the way out.
    for hazards in [&mut program.hazards.raw, &mut program.stores_outside] {
        let of_header = hazards.iter().filter(|hazard| hazard.within == within && !hazard.guard.starts_with(&body));
        let again = |hazard: &Hazard| Hazard {
            within,
            guard: hazard.guard.iter().map(|&literal| leaving.copy(literal)).collect(),
            condition: leaving.copy(hazard.condition),
            subject: leaving.copy(hazard.subject),
        };
        let added = of_header.map(again).collect_vec();
        hazards.extend(added);
    }
    let of_hazards = program.hazards.iter_mut().chain(&mut program.stores_outside).map(|hazard| &mut hazard.within);
    of_hazards
        .chain(program.accesses.iter_mut().map(|access| &mut access.within))
        .chain(program.memories.iter_mut().map(|memory| &mut memory.within))
        .chain(program.loops.iter_mut().map(|inner| &mut inner.parent))
        .filter(|home| **home == within)
        .for_each(|home| *home = parent);
}
