//! A part of an output on which every cycle, address and subscript of the cone is linear.

use cgra_tv_ir::affine::{Expr, Int};
use itertools::Itertools;

#[derive(Clone, Debug)]
pub struct Piece {
    /// Each is at least 2, so linear expressions are equal here only if they are spelt alike.
    pub extents: Vec<Int>,
    /// The position in the output, or else a cycle.
    pub position: Expr,
}

/// How a piece is divided. This affects only the time that a proof takes: the parts always make up the whole.
#[derive(Clone, Copy, Debug)]
pub enum Split {
    /// Into the indices below `at`, and the others.
    Cut { axis: usize, at: Int },
    /// Into whole periods, which get an axis of their own, and what is left over.
    Factor { axis: usize, period: Int },
}

impl Piece {
    pub fn whole(shape: &[Int]) -> Self {
        Self::new(shape.to_vec(), &Expr::rank(shape, &Expr::indices(shape.len())))
    }

    pub fn point(position: Int) -> Self {
        Self { extents: Vec::new(), position: position.into() }
    }

    pub(super) fn new(mut extents: Vec<Int>, position: &Expr) -> Self {
        let mut kept = (0..).map(Expr::index);
        let indices = extents.iter().map(|&extent| if extent > 1 { kept.next().expect("endless") } else { 0.into() });
        let position = position.of(&indices.collect_vec());
        extents.retain(|&extent| extent > 1);
        Self { extents, position }
    }

    pub fn is_point(&self) -> bool {
        self.extents.is_empty()
    }

    /// The first and the last element.
    pub(super) fn ends(&self) -> [Self; 2] {
        let last = self.extents.iter().map(|extent| extent - 1).collect_vec();
        [self.position.offset(), self.position.at(&last)].map(Self::point)
    }

    /// `None` for a point.
    pub(super) fn halves(&self) -> Option<Split> {
        self.extents.iter().position_max().map(|axis| Split::Cut { axis, at: self.extents[axis] / 2 })
    }

    /// `None` unless `split` divides it.
    pub fn parts(&self, split: Split) -> Option<Vec<Self>> {
        let (first, axis, covered) = match split {
            Split::Cut { axis, at } if (1..*self.extents.get(axis)?).contains(&at) => {
                (self.part(axis, at, 1, Expr::index(axis)), axis, at)
            }
            Split::Factor { axis, period } if (2..*self.extents.get(axis)?).contains(&period) => {
                let (count, inner) = (self.extents[axis] / period, Expr::index(self.extents.len()));
                (self.part(axis, count, period, Expr::index(axis) * period + inner), axis, count * period)
            }
            _ => return None,
        };
        let left = self.extents[axis] - covered;
        let rest = (left > 0).then(|| self.part(axis, left, 1, Expr::index(axis) + covered));
        Some([first].into_iter().chain(rest).collect())
    }

    /// With `index` in place of that of `axis`, which gets `extent`, and one more axis of `inner`.
    fn part(&self, axis: usize, extent: Int, inner: Int, index: Expr) -> Self {
        let (mut extents, mut indices) = (self.extents.clone(), Expr::indices(self.extents.len()));
        (extents[axis], indices[axis]) = (extent, index);
        extents.push(inner);
        Self::new(extents, &self.position.of(&indices))
    }
}
