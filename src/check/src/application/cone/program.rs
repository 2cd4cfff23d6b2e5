//! The cone of an element of an affine program.

use cgra_tv_ir::affine::{self, Expr, Int};
use cgra_tv_ir::array::show_element;
use cgra_tv_ir::error::Result;
use cgra_tv_ir::program::affine::AffineProgram;
use cgra_tv_ir::program::{AccessId, MemoryId};
use cgra_tv_ir::term::Term;
use index_vec::IndexVec;
use itertools::Itertools;

use super::{Symbols, Traced};
use crate::dependence::{Memory, Time};

/// How many values are named for one explanation.
const MAX_SIGNALS: usize = 2000;

struct Tracer<'a> {
    program: &'a AffineProgram,
    memories: IndexVec<MemoryId, Memory>,
}

impl Symbols<'_> {
    /// What an element of an output holds at the end.
    pub fn element_of_program(&mut self, program: &AffineProgram, array: usize, position: Int) -> Result<Traced> {
        let memory = program.memory_of(array).expect("an output is a memory");
        let memories = program.memories.indices().map(|memory| Memory::of_program(program, memory)).collect();
        let element = affine::unrank(&program.arrays[array].shape, position);
        Tracer { program, memories }.contents(self, memory, &element, &Time::end())
    }
}

fn constants(point: &[Int]) -> Vec<Expr> {
    point.iter().map(|&index| index.into()).collect()
}

impl Tracer<'_> {
    /// What an element holds just before `time`.
    fn contents(&self, symbols: &mut Symbols, memory: MemoryId, element: &[Int], time: &Time) -> Result<Traced> {
        let (program, own) = (self.program, &self.program.memories[memory]);
        let last = self.memories[memory].last_write(symbols.prover, &constants(element), time)?;
        let value = match (last, own.first) {
            (Some((write, at)), _) => {
                let (store, _) = program.stores_to(memory).nth(write.index()).expect("each write is a store");
                return self.stored(symbols, store, &at);
            }
            (None, Some(array)) => symbols.first_contents(&program.arrays, array, affine::rank_of(&own.shape, element)),
            (None, None) => {
                let value = symbols.unknown(format!("the unwritten {}", show_element(&own.name, element)), own.width);
                return Ok(Traced { poison: symbols.terms.truth(true), ..symbols.plain(value) });
            }
        };
        Ok(symbols.plain(value))
    }

    fn stored(&self, symbols: &mut Symbols, store: AccessId, at: &[Int]) -> Result<Traced> {
        let (access, terms) = (&self.program.accesses[store], symbols.terms);
        symbols.remembered((store.index(), affine::rank_of(&access.extents(), at)), |symbols| {
            if symbols.known.len() > symbols.horizon {
                let value = terms.variable(self.program.terms.width(access.value));
                return Ok(Traced { poison: terms.variable(1), ..symbols.plain(value) });
            }
            let wants_signals = symbols.signals.as_ref().is_some_and(|signals| signals.len() < MAX_SIGNALS);
            let value = self.term(symbols, access.value, at)?;
            // What a wrong hint has cut off is not the source's value, and must refute nothing.
            let poison =
                terms.or(self.term(symbols, access.poison, at)?, terms.not(self.term(symbols, access.fits, at)?));
            if wants_signals {
                self.name_signals(symbols, access.value, at)?;
            }
            Ok(Traced { poison, ..symbols.plain(value) })
        })
    }

    /// A term of the program, in one iteration.
    fn term(&self, symbols: &mut Symbols, term: Term, at: &[Int]) -> Result<Term> {
        let terms = symbols.terms;
        terms.substitute(&self.program.terms, term, |variable| self.variable(symbols, variable, at))
    }

    fn variable(&self, symbols: &mut Symbols, variable: Term, at: &[Int]) -> Result<Term> {
        let (program, word_bits) = (self.program, self.program.word_bits);
        if let Some((expr, part)) = program.index_parts.get(&variable) {
            return Ok(symbols.terms.number(part.bits(word_bits), part.extract(expr.at(at), word_bits)));
        }
        let id = program.loads[&variable];
        let load = &program.accesses[id];
        let loaded = symbols.remembered((id.index(), affine::rank_of(&load.extents(), at)), |symbols| {
            let Some(element) = load.element_at(at) else {
                let outside = symbols.unknown("a word outside its memref".into(), program.terms.width(load.value));
                return Ok(symbols.plain(outside));
            };
            self.contents(symbols, load.memory, &element, &Time::of_access(program, id, &constants(at)))
        })?;
        Ok(if variable == load.value { loaded.value } else { loaded.poison })
    }

    /// Notes the results of the operations that `root` is computed through.
    fn name_signals(&self, symbols: &mut Symbols, root: Term, at: &[Int]) -> Result<()> {
        let cone = self.program.terms.cone([root]);
        let signals = self.program.signals.iter().filter(|(term, _)| cone.binary_search(term).is_ok());
        let named =
            signals.map(|(term, label)| self.term(symbols, *term, at).map(|own| (own, at.into(), label.clone())));
        let named: Vec<_> = named.try_collect()?;
        symbols.signals.get_or_insert_default().extend(named);
        Ok(())
    }
}
