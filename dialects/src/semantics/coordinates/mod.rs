//! From an address back to subscripts, which is what dataflow analysis works on.
//!
//! The address is divided, as a polynomial, by the buffer's strides. That gives subscripts whose weighted sum is the address
//! modulo 2^64. If each also lies within its size, they name the element, since a buffer is smaller than the address space.
//! So the division is only a guess, and its ranges are left to the proof.

mod bounds;
mod polynomial;

use std::cmp::Reverse;

use cgra_tv_ir::error::{Error, Place, Result};
use cgra_tv_ir::program::{Buffer, Cell, Interface, dense_strides, plus};
use cgra_tv_ir::term::{Op as Operator, Term, Terms};
use itertools::Itertools;

use polynomial::Polynomial;

/// No buffer has more than 2 to this many elements.
const ADDRESS_BITS: u32 = 56;

pub struct Coordinates {
    pub subscripts: Vec<Term>,
    /// They name the cell unless one of these bits is 1, which a proof must show that none is.
    pub unless: Vec<Term>,
}

/// The subscripts of a cell in its whole buffer.
pub fn coordinates(t: &Terms, interface: &Interface, cell: &Cell) -> Result<Coordinates> {
    let (buffer, exactly) = (cell.buffer, |subscripts| Ok(Coordinates { subscripts, unless: Vec::new() }));
    let is_fixed = |&size: &Term| t.as_number(size).is_some_and(|size| size > 0);
    let has_fixed_rows = buffer.is_dense && buffer.sizes.iter().skip(1).all(is_fixed);
    if let Some(subscripts) = cell.subscripts {
        return exactly(subscripts.into());
    } else if has_fixed_rows && (buffer.sizes.len() <= 1 || t.is_constant(cell.address)) {
        return exactly(digits(t, cell.address, &buffer.sizes));
    }
    let axes = Axes::of(t, interface, buffer).filter(|axes| axes.has_distinct_elements);
    let guess = axes.as_ref().and_then(|axes| {
        let subscripts = axes.subscripts(&polynomial_of_address(t, cell.address)?.plus(&axes.offset, -1))?;
        Some((axes.are_inside(&subscripts), subscripts))
    });
    match guess {
        // Division by constants is affine too, and always right, but much slower to analyse.
        _ if has_fixed_rows => {
            let divided = digits(t, cell.address, &buffer.sizes);
            let Some((inside, guessed)) = guess.filter(|(_, guessed)| *guessed != divided) else {
                return exactly(divided);
            };
            let holds = t.all(inside);
            exactly(guessed.into_iter().zip(divided).map(|(guessed, divided)| t.ite(holds, guessed, divided)).collect())
        }
        Some((inside, subscripts)) => {
            let unless = inside.into_iter().map(|holds| t.not(holds)).filter(|&bit| bit != t.truth(false)).collect();
            Ok(Coordinates { subscripts, unless })
        }
        None => {
            Err(Error::unmodelled(&Place::default(), format!("an address in {} has no affine subscripts", buffer.name)))
        }
    }
}

/// Whether two words of 64 bits are one polynomial.
pub fn are_equal(t: &Terms, a: Term, b: Term) -> bool {
    a == b || Polynomial::of(t, a).is_some_and(|a| Some(a) == Polynomial::of(t, b))
}

/// Whether `count` is the product of `sizes`, whatever their values.
pub fn is_product(t: &Terms, count: Term, sizes: &[Term]) -> bool {
    are_equal(t, count, dense_strides(t, sizes).1)
}

/// The word of which `address` keeps only so many low bits, though enough for any element of a buffer.
fn before_wrapping(t: &Terms, address: Term) -> Option<(Term, u32)> {
    let outer = Some(t.node(address)).filter(|outer| outer.op == Operator::Sext && outer.width == 64)?;
    let low = Some(t.node(outer.operands()[0])).filter(|low| low.op == Operator::Extract { low: 0 })?;
    let whole = low.operands()[0];
    (t.width(whole) == 64 && low.width > ADDRESS_BITS).then_some((whole, low.width))
}

/// It is the address wherever it is that of an element.
fn polynomial_of_address(t: &Terms, address: Term) -> Option<Polynomial> {
    Polynomial::of(t, before_wrapping(t, address).map_or(address, |(whole, _)| whole))
}

fn digits(t: &Terms, address: Term, sizes: &[Term]) -> Vec<Term> {
    let (mut rest, mut digits) = (address, Vec::new());
    for &size in sizes.iter().skip(1).rev() {
        digits.push(t.binary(Operator::Urem, rest, size));
        rest = t.binary(Operator::Udiv, rest, size);
    }
    digits.extend(sizes.first().map(|_| rest));
    digits.reverse();
    digits
}

/// Where the elements of a buffer lie.
struct Axes<'a> {
    t: &'a Terms,
    buffer: &'a Buffer,
    strides: Vec<Polynomial>,
    offset: Polynomial,
    has_distinct_elements: bool,
}

impl<'a> Axes<'a> {
    fn of(t: &'a Terms, interface: &Interface, buffer: &'a Buffer) -> Option<Self> {
        let (strides, offset, has_distinct_elements) = if buffer.is_dense {
            (dense_strides(t, &buffer.sizes).0, t.number(64, 0), true)
        } else {
            // A pool has no length, and its members no axes in common.
            let (_, view) = interface.memrefs().find(|(_, view)| *view.buffer == *buffer && buffer.length.is_some())?;
            (view.strides.clone(), view.offset, view.is_whole)
        };
        let strides = strides.into_iter().map(|stride| Polynomial::of(t, stride)).collect::<Option<_>>()?;
        Some(Self { t, buffer, strides, offset: Polynomial::of(t, offset)?, has_distinct_elements })
    }

    /// One for each stride, whose products with them add up to `distance`.
    fn quotients(&self, distance: &Polynomial) -> Option<Vec<Polynomial>> {
        let (mut quotients, mut rest) = (vec![Polynomial::default(); self.strides.len()], distance.clone());
        let is_unit = |axis: usize| self.t.as_number(self.buffer.sizes[axis]) == Some(1);
        let order = |&axis: &usize| (Reverse(self.strides[axis].magnitude()), is_unit(axis));
        for axis in (0..self.strides.len()).sorted_by_key(order) {
            (quotients[axis], rest) = rest.divided_by(&self.strides[axis]);
        }
        rest.is_zero().then_some(quotients)
    }

    /// A guess at the element that lies `distance` past the first.
    fn subscripts(&self, distance: &Polynomial) -> Option<Vec<Term>> {
        let (t, sizes, quotients) = (self.t, &self.buffer.sizes, self.quotients(distance)?);
        let mut subscripts = quotients.iter().map(|quotient| quotient.term(t)).collect_vec();
        // `48 i + j + 47` may be in row `i + 1`, and `n i + n - 1 - j` in row `i`.
        let may_carry = quotients.iter().any(|quotient| quotient.constant() != 0 || quotient.subtracts());
        let [zero, one] = [0, 1].map(|number| t.number(64, number));
        for axis in (1..sizes.len()).rev().filter(|_| self.buffer.is_dense) {
            let (own, size) = (subscripts[axis], sizes[axis]);
            let may_be_merged = quotients[axis - 1].is_constant() && sizes[axis - 1] != one;
            let (kept, carry) = if may_be_merged && t.as_number(size).is_some_and(|size| size > 0) {
                (t.binary(Operator::Urem, own, size), t.binary(Operator::Udiv, own, size))
            } else if may_carry {
                let choice = |[low, high, inside]: [Term; 3]| {
                    t.ite(t.slt(own, zero), low, t.ite(t.slt(own, size), inside, high))
                };
                (choice([t.add(own, size), t.sub(own, size), own]), choice([t.ones(64), one, zero]))
            } else {
                continue;
            };
            (subscripts[axis], subscripts[axis - 1]) = (kept, plus(t, subscripts[axis - 1], carry));
        }
        Some(subscripts)
    }

    /// The bit that is 1 where `subscript` lies within `axis`.
    fn is_inside(&self, axis: usize, subscript: Term) -> Term {
        let t = self.t;
        t.and(t.not(t.slt(subscript, t.number(64, 0))), t.slt(subscript, self.buffer.sizes[axis]))
    }

    fn are_inside(&self, subscripts: &[Term]) -> Vec<Term> {
        subscripts.iter().enumerate().map(|(axis, &subscript)| self.is_inside(axis, subscript)).collect()
    }
}
