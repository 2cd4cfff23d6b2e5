//! The hint that narrows an allocation: no store that a load can see loses bits, whether or not a buffer holds it.
//!
//! By induction over the stores, the narrowed program then does what the source does. Each load so far has returned a number
//! of the narrow type, and nothing else is assumed of it.

use std::convert::Infallible;

use cgra_tv_ir::affine::{self, Expr, Span};
use cgra_tv_ir::program::affine::{Access, AffineProgram, IndexPart};
use cgra_tv_ir::term::{Term, Terms};
use cgra_tv_solve::{Claim, Outcome};
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::is_poison_bit;
use crate::application::{OpenStep, Step};
use crate::{Obligation, Proof};

const FITS: &str = "what is stored to a narrowed allocation fits it";

pub fn prove(program: &AffineProgram, proof: &Proof) -> Step {
    let narrowed = program.accesses.iter().enumerate().filter(|&(position, access)| {
        program.terms.as_number(access.fits) != Some(1) && may_be_seen(&program.accesses.raw, position)
    });
    for (_, store) in narrowed.unique_by(|(_, store)| (store.fits, store.poison, store.extents())) {
        let t = &Terms::default();
        let reason = match proof.discharge(Obligation::equal(FITS, t, &[claim(t, program, store)])) {
            Outcome::Proved => continue,
            Outcome::Unknown(reason) => reason,
            Outcome::Refuted { .. } => {
                format!("{} is too narrow for what its store writes", program.memories[store.memory].name)
            }
        };
        return Err(OpenStep::new(&store.place, reason).into());
    }
    Ok(())
}

/// It cannot if its memory has no load, or if the same iteration overwrites it before any.
fn may_be_seen(accesses: &[Access], position: usize) -> bool {
    let store = &accesses[position];
    let of_memory = |access: &&Access| access.memory == store.memory;
    let overwrites =
        |later: &Access| (&later.loops, &later.index, &later.pieces) == (&store.loops, &store.index, &store.pieces);
    !accesses[position + 1..].iter().filter(of_memory).take_while(|later| later.is_store).any(overwrites)
        && accesses.iter().filter(of_memory).any(|access| !access.is_store)
}

fn claim(t: &Terms, program: &AffineProgram, store: &Access) -> Claim {
    let (spans, mut leaves, mut indices) =
        (affine::spans(&store.extents()), FxHashMap::default(), FxHashMap::<&Expr, Term>::default());
    let mut leaf = |variable: Term| match program.index_parts.get(&variable) {
        Some((_, IndexPart::Holds)) => t.variable(1),
        Some((expr, part)) => {
            let whole = *indices.entry(expr).or_insert_with(|| any_in(t, expr.span(&spans)));
            t.slice(whole, if *part == IndexPart::High { program.word_bits } else { 0 }, part.bits(program.word_bits))
        }
        // Poison in an operand only widens where a result is poison.
        None if is_poison_bit(program, variable) => t.truth(false),
        None => t.variable(program.terms.width(variable)),
    };
    let [fits, poison] = [store.fits, store.poison].map(|term| {
        let Ok(copy) =
            t.substitute::<Infallible>(&program.terms, term, |own| Ok(*leaves.entry(own).or_insert_with(|| leaf(own))));
        copy
    });
    Claim { before: t.truth(true), after: fits, when: t.not(poison) }
}

/// A term of 64 bits that can be each number of `span`.
fn any_in(t: &Terms, Span { low, high }: Span) -> Term {
    let (steps, bits) = ((high - low) as u64, (high - low).max(1).ilog2() + 1);
    let (variable, greatest) = (t.variable(bits), t.number(bits, steps));
    t.add(t.zext(t.ite(t.ult(variable, greatest), variable, greatest), u64::BITS), t.number(u64::BITS, low as u64))
}
