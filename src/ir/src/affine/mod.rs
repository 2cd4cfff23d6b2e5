//! Quasi-affine arithmetic over loop indices. It is exact: nothing here wraps.

mod invert;
mod ranges;
mod region;

use std::fmt;
use std::ops::{Add, Mul, Neg, Sub};
use std::sync::Arc;

use num_integer::Integer;

pub use invert::{Inverse, invert};
pub use ranges::{Span, spans};
pub use region::{Region, System};

pub type Int = i128;

/// No coefficient or value of an expression in a user's file is larger, so that products of three still fit.
pub const MAX_MAGNITUDE: Int = 1 << 40;
const MAX_ATOMS: usize = 200;

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Atom {
    /// Counted from the outermost loop.
    Index(usize),
    /// Rounded down. The divisor is at least 2.
    Quotient(Arc<Expr>, Int),
}

/// A sum of multiples of atoms. A remainder is written with a quotient, so that the digits of a number add up again.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Expr {
    /// Sorted, and without a coefficient of 0.
    terms: Vec<(Atom, Int)>,
    constant: Int,
}

impl From<Int> for Expr {
    fn from(constant: Int) -> Self {
        Self { terms: Vec::new(), constant }
    }
}

impl From<Atom> for Expr {
    fn from(atom: Atom) -> Self {
        Self { terms: vec![(atom, 1)], constant: 0 }
    }
}

impl From<&Expr> for Expr {
    fn from(expr: &Expr) -> Self {
        expr.clone()
    }
}

impl Expr {
    pub fn index(level: usize) -> Self {
        Atom::Index(level).into()
    }

    /// The first `count` indices.
    pub fn indices(count: usize) -> Vec<Self> {
        (0..count).map(Self::index).collect()
    }

    pub fn weighted(weights: &[Int], items: &[Self]) -> Self {
        weights.iter().zip(items).fold(Self::default(), |sum, (&weight, item)| sum + item * weight)
    }

    /// The position of `point` in row-major order.
    pub fn rank(extents: &[Int], point: &[Self]) -> Self {
        Self::weighted(&row_major(extents), point)
    }

    pub fn terms(&self) -> &[(Atom, Int)] {
        &self.terms
    }

    pub fn offset(&self) -> Int {
        self.constant
    }

    pub fn as_constant(&self) -> Option<Int> {
        self.terms.is_empty().then_some(self.constant)
    }

    /// Of the index by itself, outside any quotient.
    pub fn coefficient(&self, level: usize) -> Int {
        self.terms.iter().find(|(atom, _)| *atom == Atom::Index(level)).map_or(0, |&(_, factor)| factor)
    }

    pub fn uses(&self, level: usize) -> bool {
        self.terms.iter().any(|(atom, _)| match atom {
            Atom::Index(own) => *own == level,
            Atom::Quotient(dividend, _) => dividend.uses(level),
        })
    }

    /// A quotient whose dividend has none, or `None` if the expression is linear.
    pub fn innermost_quotient(&self) -> Option<(&Self, Int)> {
        self.terms.iter().find_map(|(atom, _)| match atom {
            Atom::Index(_) => None,
            Atom::Quotient(dividend, divisor) => dividend.innermost_quotient().or(Some((dividend, *divisor))),
        })
    }

    pub fn is_linear(&self) -> bool {
        self.innermost_quotient().is_none()
    }

    /// Whether its numbers and its size are within the limits.
    pub fn is_moderate(&self) -> bool {
        fn count(expr: &Expr, left: &mut usize) -> Option<()> {
            (expr.constant.abs() <= MAX_MAGNITUDE).then_some(())?;
            expr.terms.iter().try_for_each(|(atom, factor)| {
                *left = left.checked_sub(1).filter(|_| factor.abs() <= MAX_MAGNITUDE)?;
                match atom {
                    Atom::Index(_) => Some(()),
                    Atom::Quotient(dividend, divisor) => count(dividend, left).filter(|()| *divisor <= MAX_MAGNITUDE),
                }
            })
        }
        count(self, &mut { MAX_ATOMS }).is_some()
    }

    pub fn at(&self, point: &[Int]) -> Int {
        let value = |atom: &Atom| match atom {
            Atom::Index(level) => point[*level],
            Atom::Quotient(dividend, divisor) => dividend.at(point).div_euclid(*divisor),
        };
        self.terms.iter().fold(self.constant, |sum, (atom, factor)| sum + factor * value(atom))
    }

    pub fn map_atoms(&self, mut replace: impl FnMut(&Atom) -> Self) -> Self {
        self.terms.iter().fold(self.constant.into(), |sum: Self, (atom, factor)| sum + replace(atom) * *factor)
    }

    /// With `values[k]` in place of index k.
    pub fn of(&self, values: &[Self]) -> Self {
        self.map_atoms(|atom| match atom {
            Atom::Index(level) => values[*level].clone(),
            Atom::Quotient(dividend, divisor) => dividend.of(values).floor_div(*divisor),
        })
    }

    /// `whole` and `rest` with `self` = `divisor` x `whole` + `rest`, and the coefficients of `rest` below `divisor`.
    pub fn split(&self, divisor: Int) -> (Self, Self) {
        let part = |of: fn(Int, Int) -> Int, constant| Self {
            terms: (self.terms.iter().map(|(atom, factor)| (atom.clone(), of(*factor, divisor))))
                .filter(|&(_, factor)| factor != 0)
                .collect(),
            constant,
        };
        (part(|a, b| a / b, self.constant.div_euclid(divisor)), part(|a, b| a % b, self.constant.rem_euclid(divisor)))
    }

    /// Of its coefficients. It is 0 for a constant.
    pub fn common_factor(&self) -> Int {
        self.terms.iter().fold(0, |common: Int, (_, factor)| common.gcd(factor))
    }

    /// `divisor` is positive.
    pub fn floor_div(&self, divisor: Int) -> Self {
        let (whole, rest) = self.split(divisor);
        let common = rest.common_factor().gcd(&divisor);
        match &rest.terms[..] {
            [] => whole,
            _ if common > 1 => whole + rest.split(common).0.floor_div(divisor / common),
            [(Atom::Quotient(dividend, inner), 1)] if inner * divisor <= MAX_MAGNITUDE => {
                whole + (&**dividend + rest.constant * inner).floor_div(inner * divisor)
            }
            _ => whole + Atom::Quotient(Arc::new(rest), divisor),
        }
    }

    pub fn modulo(&self, divisor: Int) -> Self {
        self - self.floor_div(divisor) * divisor
    }

    /// Is at least 0 exactly where `self` is not.
    pub fn opposite(&self) -> Self {
        -self - 1
    }

    /// Is at least 0 exactly where `self` is, and its coefficients have no common factor.
    pub fn reduced(&self) -> Self {
        let has_unit = self.terms.iter().any(|(_, factor)| factor.abs() == 1);
        if has_unit { self.clone() } else { self.split(self.common_factor().max(1)).0 }
    }

    /// One spelling for "`self` is at least 0" and its opposite, and whether this is the opposite.
    pub fn as_test(&self) -> (Self, bool) {
        match self.terms.first() {
            Some((_, ..0)) => (self.opposite().reduced(), true),
            _ => (self.reduced(), false),
        }
    }
}

/// The strides of a dense array.
pub fn row_major(extents: &[Int]) -> Vec<Int> {
    (0..extents.len()).map(|level| extents[level + 1..].iter().product()).collect()
}

/// The point at `rank` in row-major order.
pub fn unrank(extents: &[Int], rank: Int) -> Vec<Int> {
    row_major(extents).iter().zip(extents).map(|(stride, extent)| rank / stride % extent).collect()
}

pub fn rank_of(extents: &[Int], point: &[Int]) -> Int {
    extents.iter().zip(point).fold(0, |rank, (extent, index)| rank * extent + index)
}

/// Moves to the next point in row-major order. After the last, it is back at the first and gives `false`.
pub fn advance(extents: &[Int], point: &mut [Int]) -> bool {
    point.iter_mut().zip(extents).rev().any(|(index, &extent)| {
        *index = if *index + 1 == extent { 0 } else { *index + 1 };
        *index != 0
    })
}

pub fn all_at(exprs: &[Expr], point: &[Int]) -> Vec<Int> {
    exprs.iter().map(|expr| expr.at(point)).collect()
}

pub fn all_of(exprs: &[Expr], values: &[Expr]) -> Vec<Expr> {
    exprs.iter().map(|expr| expr.of(values)).collect()
}

impl<T: Into<Expr>> Add<T> for Expr {
    type Output = Self;

    fn add(mut self, other: T) -> Self {
        let other = other.into();
        self.constant += other.constant;
        for (atom, factor) in other.terms {
            match self.terms.binary_search_by(|(known, _)| known.cmp(&atom)) {
                Ok(at) if self.terms[at].1 == -factor => drop(self.terms.remove(at)),
                Ok(at) => self.terms[at].1 += factor,
                Err(at) => self.terms.insert(at, (atom, factor)),
            }
        }
        self
    }
}

impl Mul<Int> for Expr {
    type Output = Self;

    fn mul(mut self, scale: Int) -> Self {
        self.constant *= scale;
        self.terms.retain_mut(|(_, factor)| {
            *factor *= scale;
            scale != 0
        });
        self
    }
}

impl<T: Into<Expr>> Sub<T> for Expr {
    type Output = Self;

    fn sub(self, other: T) -> Self {
        self + other.into() * -1
    }
}

impl<T: Into<Expr>> Add<T> for &Expr {
    type Output = Expr;

    fn add(self, other: T) -> Expr {
        self.clone() + other
    }
}

impl<T: Into<Expr>> Sub<T> for &Expr {
    type Output = Expr;

    fn sub(self, other: T) -> Expr {
        self.clone() - other
    }
}

impl Mul<Int> for &Expr {
    type Output = Expr;

    fn mul(self, scale: Int) -> Expr {
        self.clone() * scale
    }
}

impl Neg for &Expr {
    type Output = Expr;

    fn neg(self) -> Expr {
        self * -1
    }
}

/// In MLIR's syntax.
impl fmt::Display for Expr {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        for (position, (atom, factor)) in self.terms.iter().enumerate() {
            out.write_str([["", "-"], [" + ", " - "]][usize::from(position > 0)][usize::from(*factor < 0)])?;
            match atom {
                Atom::Index(level) => write!(out, "d{level}")?,
                Atom::Quotient(dividend, divisor) => write!(out, "(({dividend}) floordiv {divisor})")?,
            }
            if factor.abs() != 1 {
                write!(out, " * {}", factor.abs())?;
            }
        }
        match self.constant {
            constant if self.terms.is_empty() => write!(out, "{constant}"),
            0 => Ok(()),
            constant => write!(out, " {} {}", if constant < 0 { '-' } else { '+' }, constant.abs()),
        }
    }
}
