//! Whether a source asks nothing of the later side, so that a proof against it would be vacuous.

use cgra_tv_ir::affine::{self, Int};
use cgra_tv_ir::error::{Error, Place, Result};
use cgra_tv_ir::program::affine::AffineProgram;
use cgra_tv_ir::program::plan::{Plan, Source};
use cgra_tv_ir::term::{Copier, Term, Terms};
use cgra_tv_solve::{Claim, Engine, Outcome, Prover};
use itertools::Itertools;

use crate::application::cone::{Symbols, samples};

/// How many loads and stores are followed back from an element. Those beyond may be defined.
const HORIZON: usize = 200;

pub const NO_OUTPUT: &str = "it writes no output, so there is nothing to compare";

/// Why there is nothing to compare, if that is so. `plan` is that of the later side.
pub fn reason(program: &AffineProgram, plan: Option<&Plan>, prover: &Prover) -> Result<Option<&'static str>> {
    // Each of these bits includes the guard of its operation.
    let is_undefined = program.terms.any(program.undefined.iter().copied());
    // A plan can stand for a load of what was never written only by a constant.
    let may_read_unwritten =
        plan.is_none_or(|own| own.reads.iter().any(|read| matches!(read.source, Source::Constant(_))));
    Ok(if written_elements(program).next().is_none() {
        Some(NO_OUTPUT)
    } else if is_always_set(&program.terms, is_undefined, prover)? {
        Some("the source's behaviour is undefined for every input, so there is nothing to compare")
    } else if may_make_poison(program, may_read_unwritten) && !has_defined_element(program, prover)? {
        Some("every element of the source's outputs that was tried is always poison, so there is nothing to compare")
    } else {
        None
    })
}

/// Whether some store always writes poison.
pub fn stores_poison(program: &AffineProgram) -> bool {
    program.accesses.iter().any(|access| access.is_store && program.terms.as_number(access.poison) == Some(1))
}

/// Samples of what the stores to outputs write, as the array and the position. The stores take turns.
fn written_elements(program: &AffineProgram) -> impl Iterator<Item = (usize, Int)> {
    let stores = program.accesses.iter().filter(|access| access.is_store);
    let of_each_store = stores.filter_map(|store| {
        let (array, extents) = (program.memories[store.memory].last?, store.extents());
        Some(samples(&extents, &[]).into_iter().enumerate().filter_map(move |(turn, rank)| {
            let element = store.element_at(&affine::unrank(&extents, rank))?;
            Some((turn, array, affine::rank_of(&program.arrays[array].shape, &element)))
        }))
    });
    of_each_store.kmerge().map(|(_, array, position)| (array, position)).unique()
}

fn has_defined_element(program: &AffineProgram, prover: &Prover) -> Result<bool> {
    for (array, position) in written_elements(program) {
        let terms = &Terms::default();
        let mut symbols = Symbols::new(terms, prover, program.word_bits);
        symbols.horizon = HORIZON;
        if !is_always_set(terms, symbols.element_of_program(program, array, position)?.poison, prover)? {
            return Ok(true);
        }
    }
    Ok(false)
}

/// Whether a store may write poison though no input has any, as far as constant folding tells. An allocation begins as poison.
fn may_make_poison(program: &AffineProgram, may_read_unwritten: bool) -> bool {
    let t = &program.terms;
    let mut copier = Copier::new(t, t);
    let (stores, loads): (Vec<_>, Vec<_>) = program.accesses.iter().partition(|access| access.is_store);
    let defined = loads.iter().filter(|load| !may_read_unwritten || program.memories[load.memory].first.is_some());
    defined.for_each(|load| copier.bind(load.poison, t.truth(false)));
    stores.iter().any(|store| t.as_number(copier.copy(store.poison)) != Some(0))
}

fn is_always_set(terms: &Terms, bit: Term, prover: &Prover) -> Result<bool> {
    if let Some(value) = terms.as_number(bit) {
        return Ok(value == 1);
    }
    // A search for an example, which no verdict of the chosen back end should wait for or count.
    let search = Prover::new(Engine::Auto, prover.timeout());
    match search.prove(terms, &[Claim::always(terms, terms.truth(true), bit)]) {
        Outcome::Proved => Ok(true),
        Outcome::Refuted { .. } => Ok(false),
        Outcome::Unknown(reason) => {
            Err(Error::unmodelled(&Place::default(), format!("the source is not shown to be ever defined: {reason}")))
        }
    }
}
