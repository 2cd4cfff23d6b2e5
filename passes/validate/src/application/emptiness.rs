//! Whether a proof held only because the earlier side asks nothing of the later.

use cgra_tv_fabric::frame::{Meaning, Program, Symbols};
use cgra_tv_ir::affine::{self, Int};
use cgra_tv_ir::error::{Error, Result};
use cgra_tv_ir::term::{Term, Terms};
use cgra_tv_solve::{Claim, Outcome, Prover};
use itertools::Itertools;

use super::replay::samples;

/// How many loads and stores are followed back from an element. Those beyond may be defined.
const HORIZON: usize = 200;

/// Why there is nothing to compare, if that is so.
pub fn reason(meaning: &Meaning, prover: &Prover) -> Result<Option<&'static str>> {
    let writes = match meaning {
        Meaning::Program(program) => written_elements(program).next().is_some(),
        Meaning::Flow(flow) => !flow.plan.exports.is_empty(),
        Meaning::Machine(machine) => machine.outputs().next().is_some(),
    };
    Ok(match meaning {
        _ if !writes => Some("it writes no output, so there is nothing to compare"),
        Meaning::Program(program) if is_always_undefined(program, prover)? => {
            Some("the source's behaviour is undefined for every input, so there is nothing to compare")
        }
        Meaning::Program(program) if !has_defined_element(meaning, program, prover)? => Some(
            "every element of the source's outputs that was tried is always poison, so there is nothing to compare",
        ),
        _ => None,
    })
}

/// Samples of what each store to an output writes, as the array and the position.
fn written_elements(program: &Program) -> impl Iterator<Item = (usize, Int)> {
    let stores = program.accesses.iter().filter(|access| access.is_store);
    let of_each_store = stores.filter_map(|store| {
        let (array, extents) = (program.memories[store.memory].last?, store.extents());
        Some(samples(&extents, &[]).into_iter().enumerate().map(move |(turn, rank)| {
            let element = affine::all_at(&store.index, &affine::unrank(&extents, rank));
            (turn, array, affine::rank_of(&program.arrays[array].shape, &element))
        }))
    });
    of_each_store.kmerge().map(|(_, array, position)| (array, position)).unique()
}

/// Every operation runs, since loops have constant bounds and there are no branches.
fn is_always_undefined(program: &Program, prover: &Prover) -> Result<bool> {
    is_always_set(&program.terms, program.terms.any(program.undefined.iter().copied()), prover)
}

fn has_defined_element(meaning: &Meaning, program: &Program, prover: &Prover) -> Result<bool> {
    if !may_make_poison(program) {
        return Ok(true);
    }
    for (array, position) in written_elements(program) {
        let terms = &Terms::default();
        let mut symbols = Symbols::new(terms, prover, program.word_bits);
        symbols.horizon = HORIZON;
        if !is_always_set(terms, meaning.element(&mut symbols, array, position)?.poison, prover)? {
            return Ok(true);
        }
    }
    Ok(false)
}

/// Whether some store always writes poison.
pub fn stores_poison(program: &Program) -> bool {
    program.accesses.iter().any(|access| access.is_store && program.terms.as_number(access.poison) == Some(1))
}

/// Whether a store may write poison though no load returns any, as far as constant folding tells.
fn may_make_poison(program: &Program) -> bool {
    let t = &program.terms;
    let mut copier = cgra_tv_ir::term::Copier::new(t, t);
    let (stores, loads): (Vec<_>, Vec<_>) = program.accesses.iter().partition(|access| access.is_store);
    loads.iter().for_each(|load| copier.bind(load.poison, t.truth(false)));
    stores.iter().any(|store| t.as_number(copier.copy(store.poison)) != Some(0))
}

fn is_always_set(terms: &Terms, bit: Term, prover: &Prover) -> Result<bool> {
    if let Some(value) = terms.as_number(bit) {
        return Ok(value == 1);
    }
    // A search for an example, which no verdict of the chosen back end should wait for or count.
    let search = Prover::new(cgra_tv_solve::Engine::Auto, prover.timeout());
    match search.prove(terms, &[Claim::always(terms, terms.truth(true), bit)]) {
        Outcome::Proved => Ok(true),
        Outcome::Refuted { .. } => Ok(false),
        Outcome::Unknown(reason) => {
            Err(Error::unmodelled(&Default::default(), format!("the source is not shown to be ever defined: {reason}")))
        }
    }
}
