//! How the iterations of a segment are shared out: to lanes, which are copies of its kernel, and to the loops of a statement.

use cgra_tv_ir::affine::{self, Expr, Int, Span};
use itertools::{Itertools, izip};

/// Of one loop. Its index is (outer x `inner` + an inner index) x `lanes` + the lane.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Split {
    pub lanes: Int,
    /// So many iterations take turns in an innermost loop, which gives a recurrence inside time to come round.
    pub inner: Int,
}

/// A loop of the statement.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Digit {
    pub level: usize,
    pub is_inner: bool,
}

pub struct Layout {
    source_extents: Vec<Int>,
    pub splits: Vec<Split>,
    /// From the outermost.
    pub digits: Vec<Digit>,
}

/// One copy of a kernel.
pub struct Lane {
    /// The segment's iteration, over the loops of the statement.
    pub iteration: Vec<Expr>,
    /// All are at least 0 where the segment has that iteration. A split that does not divide its loop runs beyond it.
    pub tail: Vec<Expr>,
}

impl Split {
    pub const WHOLE: Self = Self { lanes: 1, inner: 1 };
}

impl Layout {
    pub fn new(source_extents: Vec<Int>, splits: Vec<Split>) -> Self {
        let mut layout = Self { source_extents, splits, digits: Vec::new() };
        let all = [false, true]
            .into_iter()
            .cartesian_product(0..layout.splits.len())
            .map(|(is_inner, level)| Digit { level, is_inner });
        let is_kept =
            |digit: &Digit| layout.extent(*digit) > 1 || !digit.is_inner && layout.splits[digit.level] == Split::WHOLE;
        layout.digits = all.filter(is_kept).collect();
        layout
    }

    /// Whether the statement has the loops of the source.
    pub fn is_plain(&self) -> bool {
        self.splits.iter().all(|split| *split == Split::WHOLE) && self.digits.is_sorted_by_key(|digit| digit.level)
    }

    fn extent(&self, Digit { level, is_inner }: Digit) -> Int {
        let Split { lanes, inner } = self.splits[level];
        if is_inner { inner } else { num_integer::div_ceil(self.source_extents[level], lanes * inner) }
    }

    /// Of the statement.
    pub fn extents(&self) -> Vec<Int> {
        self.digits.iter().map(|&digit| self.extent(digit)).collect()
    }

    /// The lanes of each loop.
    pub fn lane_counts(&self) -> Vec<Int> {
        self.splits.iter().map(|split| split.lanes).collect()
    }

    /// In row-major order of [`Self::lane_counts`].
    pub fn lanes(&self) -> Vec<Lane> {
        let (counts, spans) = (self.lane_counts(), affine::spans(&self.extents()));
        let index = |level, is_inner| {
            self.digits.iter().position(|&own| own == Digit { level, is_inner }).map(Expr::index).unwrap_or_default()
        };
        let lane = |number: Int| {
            let of_loop = |(level, split, lane): (usize, &Split, Int)| {
                (index(level, false) * split.inner + index(level, true)) * split.lanes + lane
            };
            let iteration = izip!(0.., &self.splits, affine::unrank(&counts, number)).map(of_loop).collect_vec();
            let bounds =
                iteration.iter().zip(&self.source_extents).map(|(index, extent)| (-index + (extent - 1)).reduced());
            Lane { tail: bounds.filter(|bound| bound.span(&spans).low < 0).collect(), iteration }
        };
        (0..counts.iter().product()).map(lane).collect()
    }

    /// The statement's iteration that has the segment's `iteration`, which ranges over `spans`.
    pub fn place(&self, iteration: &[Expr], spans: &[Span]) -> Vec<Expr> {
        let digit = |&Digit { level, is_inner }: &Digit| {
            let Split { lanes, inner } = self.splits[level];
            let turn = iteration[level].floor_div(lanes).within(spans);
            if is_inner { turn.modulo(inner) } else { turn.floor_div(inner) }.within(spans)
        };
        self.digits.iter().map(digit).collect()
    }
}
