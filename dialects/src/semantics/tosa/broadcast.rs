//! An operand's axis of size 1 is repeated to fit the others. That goes for a dynamic size that turns out to be 1, too.

use cgra_tv_ir::error::Result;
use cgra_tv_ir::program::Tensor;
use cgra_tv_ir::term::{Op as Word, Term, Terms};
use itertools::{Itertools, izip};

use super::{index, unmodelled};
use crate::ir::Op;
use crate::semantics::Executor;

/// The cases of an affine form multiply with each axis along which either of two operands may be repeated.
const MAX_AMBIGUOUS_AXES: usize = 2;

pub struct Broadcast {
    pub sizes: Vec<Term>,
    /// Otherwise sizes and subscripts are spelt with masks, so that matching compares them as values and not case by case.
    is_affine: bool,
}

impl Broadcast {
    /// Where `input` is read for this point of the result.
    pub fn source(&self, t: &Terms, input: &Tensor, point: &[Term]) -> Vec<Term> {
        let subscript = |(&own, &size, &at): (&Term, &Term, &Term)| match t.equals(own, 1) {
            _ if own == size => at,
            is_repeated if self.is_affine => t.ite(is_repeated, index(t, 0), at),
            is_repeated => t.and(at, t.sext(t.not(is_repeated), 64)),
        };
        izip!(input.sizes(), &self.sizes, point).map(subscript).collect()
    }
}

impl Executor<'_> {
    pub(super) fn broadcast_of(&mut self, op: &Op, inputs: &[&Tensor]) -> Result<Broadcast> {
        let (t, one) = (self.t, index(self.t, 1));
        let Ok(rank) = inputs.iter().map(|input| input.sizes().len()).all_equal_value() else {
            return Err(unmodelled(op, "on operands of different ranks"));
        };
        let along = |axis: usize| inputs.iter().map(move |input| input.sizes()[axis]).filter(move |&size| size != one);
        let axes = (0..rank).map(|axis| along(axis).unique().collect_vec()).collect_vec();
        let is_affine =
            axes.iter().filter(|own| own.len() > 1).count() <= MAX_AMBIGUOUS_AXES || self.is_lowered_later();
        let mut sizes = Vec::new();
        for own in axes {
            // No tensor of TOSA is empty, so the greater of two sizes is the one that is not 1.
            let greater = |a, b| match is_affine {
                true => t.binary(Word::Umax, a, b),
                false => t.add(t.or(t.sub(a, one), t.sub(b, one)), one),
            };
            let known = own.iter().copied().find(|&size| t.is_constant(size));
            let size = known.or_else(|| own.iter().copied().reduce(greater)).unwrap_or(one);
            for other in own.into_iter().filter(|&other| other != size) {
                let misfits = match is_affine {
                    true => t.and(t.ne(other, one), t.ne(other, size)),
                    false => t.not(t.equals(t.and(t.xor(other, size), t.sext(t.ne(other, one), 64)), 0)),
                };
                self.error_if(op, misfits, other);
            }
            sizes.push(size);
        }
        Ok(Broadcast { sizes: self.declared(op, &sizes)?, is_affine })
    }
}
