//! When an access happens: in the lexicographic order of a program, or in a cycle.

use cgra_tv_ir::affine::{Expr, Int};

/// Two accesses are ordered by the indices of the loops that are around both, and then by their positions. Hardware is
/// the case of one loop around everything, which counts the cycles.
#[derive(Clone, Debug)]
pub struct Time {
    /// From the outermost.
    loops: Vec<Level>,
    position: usize,
}

#[derive(Clone, Debug)]
struct Level {
    id: usize,
    extent: Int,
    index: Expr,
}

impl Time {
    /// Of the access at `position` in a program's text. `loops` are around it, each as an id and an extent.
    pub fn in_loops(position: usize, loops: impl IntoIterator<Item = (usize, Int)>, iteration: &[Expr]) -> Self {
        let level = |((id, extent), index): ((usize, Int), &Expr)| Level { id, extent, index: index.clone() };
        Self { loops: loops.into_iter().zip(iteration).map(level).collect(), position }
    }

    /// Accesses with one cycle and one `position` are in no order.
    pub fn in_cycle(cycle: Expr, position: usize) -> Self {
        // The extent of an outermost loop has no bearing on the order.
        Self { loops: vec![Level { id: 0, extent: 1, index: cycle }], position }
    }

    /// After all else in `cycle`.
    pub fn after_cycle(cycle: Expr) -> Self {
        Self::in_cycle(cycle, usize::MAX)
    }

    /// After all else.
    pub fn end() -> Self {
        Self { loops: Vec::new(), position: usize::MAX }
    }

    /// Is at least 0 exactly where `self` comes strictly before `later`.
    pub fn precedes(&self, later: &Self) -> Expr {
        let distance = self
            .shared(later)
            .fold(Expr::default(), |distance, (early, late)| distance * early.extent + &late.index - &early.index);
        distance - Int::from(self.position >= later.position)
    }

    /// With `values[k]` in place of index k.
    pub fn of(&self, values: &[Expr]) -> Self {
        let loops = self.loops.iter().map(|level| Level { index: level.index.of(values), ..*level });
        Self { loops: loops.collect(), position: self.position }
    }

    /// The cycle, if that is all that it has.
    pub fn cycle(&self) -> Option<&Expr> {
        if let [level] = &self.loops[..] { Some(&level.index) } else { None }
    }

    /// The same position, in another cycle.
    pub(super) fn moved_to(&self, cycle: &Expr) -> Self {
        let loops = self.loops.iter().map(|level| Level { index: cycle.clone(), ..*level });
        Self { loops: loops.collect(), position: self.position }
    }

    /// The first indices of the iteration in which a nest with this time is in the same turns of its loops as `other`.
    pub(super) fn indices_beside(&self, other: &Self) -> Vec<Expr> {
        let counted = self.shared(other).enumerate().take_while(|(level, (own, _))| own.index == Expr::index(*level));
        counted.map(|(_, (_, other))| other.index.clone()).collect()
    }

    fn shared<'a>(&'a self, other: &'a Self) -> impl Iterator<Item = (&'a Level, &'a Level)> {
        self.loops.iter().zip(&other.loops).take_while(|(own, other)| own.id == other.id)
    }
}
