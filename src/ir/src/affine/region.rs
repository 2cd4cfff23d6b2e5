//! Sets of iterations.

use super::{Atom, Expr, Int, Span};

/// The points inside `spans` at which every constraint is at least 0.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct System {
    pub spans: Vec<Span>,
    pub constraints: Vec<Expr>,
}

impl System {
    /// All iterations of a nest.
    pub fn over(extents: &[Int]) -> Self {
        Self { spans: super::spans(extents), constraints: Vec::new() }
    }

    pub fn and<T: Into<Expr>>(&self, more: impl IntoIterator<Item = T>) -> Self {
        let constraints = self.constraints.iter().cloned().chain(more.into_iter().map(T::into)).collect();
        Self { spans: self.spans.clone(), constraints }
    }

    pub fn and_equal(&self, left: &[Expr], right: &[Expr]) -> Self {
        self.and(left.iter().zip(right).flat_map(|(left, right)| [left - right, right - left]))
    }

    /// With the indices of one more nest, which are also returned.
    pub fn with_nest(&self, extents: &[Int]) -> (Self, Vec<Expr>) {
        let spans = [self.spans.clone(), super::spans(extents)].concat();
        let indices = (self.spans.len()..spans.len()).map(Expr::index).collect();
        (Self { spans, constraints: self.constraints.clone() }, indices)
    }

    /// The same points, with the constraints on a single index moved into its span. `None` if the spans show that there
    /// is no point.
    pub fn tightened(&self) -> Option<Self> {
        let Self { mut spans, mut constraints } = self.clone();
        loop {
            let count = constraints.len();
            for constraint in std::mem::take(&mut constraints) {
                let constraint = constraint.within(&spans).reduced();
                match (constraint.span(&spans), constraint.terms()) {
                    (Span { high: ..0, .. }, _) => return None,
                    (Span { low: 0.., .. }, _) => {}
                    (_, &[(Atom::Index(level), 1)]) => spans[level].low = -constraint.offset(),
                    (_, &[(Atom::Index(level), -1)]) => spans[level].high = constraint.offset(),
                    _ => constraints.push(constraint),
                }
            }
            if constraints.len() == count {
                return Some(Self { spans, constraints });
            }
        }
    }

    pub fn contains(&self, point: &[Int]) -> bool {
        point.len() == self.spans.len()
            && self.spans.iter().zip(point).all(|(span, index)| (span.low..=span.high).contains(index))
            && self.constraints.iter().all(|constraint| constraint.at(point) >= 0)
    }
}

/// A union of parts. A part holds where all its expressions are at least 0.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Region(pub Vec<Vec<Expr>>);

impl Region {
    /// Whether it has a part without any condition.
    pub fn is_everywhere(&self) -> bool {
        self.0.iter().any(Vec::is_empty)
    }

    pub fn contains(&self, point: &[Int]) -> bool {
        self.0.iter().any(|part| part.iter().all(|constraint| constraint.at(point) >= 0))
    }

    /// The parts, each inside `domain`.
    pub fn parts(&self, domain: &System) -> Vec<System> {
        self.0.iter().map(|part| domain.and(part)).collect()
    }
}
