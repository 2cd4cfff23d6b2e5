//! The trace-back of a source: what a piece of an output holds, through the loads and stores before it.

use cgra_tv_ir::affine::{self, Expr, Int};
use cgra_tv_ir::program::affine::{AffineProgram, IndexPart};
use cgra_tv_ir::program::{AccessId, MemoryId};
use cgra_tv_ir::term::{Term, Terms, mask, recurse};
use index_vec::IndexVec;
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::scope::{Attempt, Scope};
use super::{Leaves, Undefined};
use crate::dependence::{Memory, Time};

#[derive(Clone, Copy)]
pub(super) struct Value {
    pub word: Term,
    pub poison: Term,
}

/// A program, with the stores to each of its memories.
pub(super) struct Source<'a> {
    program: &'a AffineProgram,
    stores: IndexVec<MemoryId, Memory>,
}

struct TraceBack<'a, 's> {
    source: &'s Source<'a>,
    scope: &'s Scope<'s>,
    terms: &'s Terms,
    leaves: &'s mut dyn Leaves<'a>,
    /// The upper bits of indices that vary over the piece.
    index_parts: FxHashMap<(Expr, IndexPart), Term>,
    /// By access and iteration.
    values: FxHashMap<(AccessId, Vec<Expr>), Value>,
    count: usize,
}

impl<'a> Source<'a> {
    pub fn new(program: &'a AffineProgram) -> Self {
        Self { program, stores: program.memories.indices().map(|memory| Memory::of_program(program, memory)).collect() }
    }

    pub fn output(&self, scope: &Scope, terms: &Terms, leaves: &mut dyn Leaves<'a>, array: usize) -> Attempt<Value> {
        let irregular = self.program.accesses.iter().find(|access| access.pieces.is_some()).map(|access| &access.place);
        let is_wide = self.program.arrays.iter().any(|array| array.split_from.is_some());
        if let Some(place) = irregular.or(is_wide.then_some(&self.program.place)) {
            let reason = "against this design, arrays must fit a word, and accesses be affine in every iteration";
            return Err(cgra_tv_ir::error::Error::unmodelled(place, reason).into());
        }
        let (shape, position) = (&self.program.arrays[array].shape, &scope.piece.position);
        let digit = |(stride, &extent): (Int, &Int)| scope.linear(&position.floor_div(stride).modulo(extent));
        let element: Vec<Expr> = affine::row_major(shape).into_iter().zip(shape).map(digit).try_collect()?;
        let (index_parts, values, count) = Default::default();
        let mut trace = TraceBack { source: self, scope, terms, leaves, index_parts, values, count };
        trace.contents(self.program.memory_of(array).expect("an output is a memory"), &element, Time::end())
    }
}

impl TraceBack<'_, '_> {
    fn contents(&mut self, memory: MemoryId, element: &[Expr], time: Time) -> Attempt<Value> {
        let program = self.source.program;
        let own = &program.memories[memory];
        let word = match (self.scope.last_write(&self.source.stores[memory], element, time, None)?, own.first) {
            (Some(last), _) => {
                let (store, _) = program.stores_to(memory).nth(last.which).expect("the write is proved to happen");
                return self.accessed(store, &last.indices);
            }
            (None, Some(array)) => self.leaves.element(array, Expr::rank(&own.shape, element)),
            (None, None) => {
                self.leaves.undefined(Undefined::NeverStored { memory: &own.name, place: &program.place }, own.width)
            }
        };
        Ok(Value { word, poison: self.terms.truth(false) })
    }

    /// What a store writes, or a load returns.
    fn accessed(&mut self, position: AccessId, iteration: &[Expr]) -> Attempt<Value> {
        let key = (position, iteration.to_vec());
        if let Some(&known) = self.values.get(&key) {
            return Ok(known);
        }
        self.scope.admit(&mut self.count)?;
        let (program, scope, terms) = (self.source.program, self.scope, self.terms);
        let access = &program.accesses[position];
        let value = recurse(|| {
            if access.is_store {
                let mut copy = |term| terms.substitute(&program.terms, term, |leaf| self.operand(leaf, iteration));
                return Ok(Value { word: copy(access.value)?, poison: copy(access.poison)? });
            }
            let element: Vec<Expr> =
                access.index.iter().map(|index| scope.linear(&index.of(iteration))).try_collect()?;
            self.contents(access.memory, &element, Time::of_access(program, position, iteration))
        })?;
        self.values.insert(key, value);
        Ok(value)
    }

    fn operand(&mut self, variable: Term, iteration: &[Expr]) -> Attempt<Term> {
        let (program, scope, t) = (self.source.program, self.scope, self.terms);
        let Some(&(ref expr, part)) = program.index_parts.get(&variable) else {
            let position = program.loads[&variable];
            let load = &program.accesses[position];
            let loaded = self.accessed(position, &iteration[..load.loops.len()])?;
            return Ok(if variable == load.value { loaded.word } else { loaded.poison });
        };
        let (expr, width) = (scope.linear(&expr.of(iteration))?, part.bits(program.word_bits));
        let fits_word = expr.span(&scope.domain.spans).is_inside(0, mask(program.word_bits).into());
        Ok(match expr.as_constant() {
            Some(value) => t.number(width, part.extract(value, program.word_bits)),
            None if part == IndexPart::Word => self.leaves.number(&expr, width),
            None if part == IndexPart::Holds => t.truth(scope.holds(&expr)?),
            None if part == IndexPart::High && fits_word => t.number(width, 0),
            None => *self.index_parts.entry((expr, part)).or_insert_with(|| t.variable(width)),
        })
    }
}
