//! Sets of bit positions, as runs, so that a memory costs no more than a wire.

use std::collections::BTreeMap;
use std::ops::Range;

/// Each run's start and end. No two touch.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Bits(BTreeMap<u64, u64>);

pub fn overlap(a: &Range<u64>, b: &Range<u64>) -> bool {
    a.start < b.end && b.start < a.end
}

impl Bits {
    pub fn insert(&mut self, mut run: Range<u64>) {
        while let Some((&start, &end)) = self.0.range(..=run.end).next_back().filter(|&(_, &end)| end >= run.start) {
            self.0.remove(&start);
            run = run.start.min(start)..run.end.max(end);
        }
        self.0.insert(run.start, run.end);
    }

    /// The parts of `run` that are in the set, from the highest down.
    fn within(&self, run: Range<u64>) -> impl Iterator<Item = Range<u64>> {
        let touching = self.0.range(..run.end).rev().take_while(move |&(_, &end)| end > run.start);
        touching.map(move |(&start, &end)| start.max(run.start)..end.min(run.end))
    }

    /// The parts of `run` that are not in the set.
    pub fn missing(&self, run: &Range<u64>) -> Vec<Range<u64>> {
        let (mut gaps, mut end) = (Vec::new(), run.end);
        for part in self.within(run.clone()) {
            gaps.push(part.end..end);
            end = part.start;
        }
        gaps.push(run.start..end);
        gaps.retain(|gap| !gap.is_empty());
        gaps
    }

    pub fn covers(&self, run: &Range<u64>) -> bool {
        self.within(run.clone()).next().as_ref() == Some(run)
    }

    pub fn overlaps(&self, run: &Range<u64>) -> bool {
        self.within(run.clone()).next().is_some()
    }

    pub fn intersection(&self, other: &Self) -> Self {
        let parts = self.0.iter().flat_map(|(&start, &end)| other.within(start..end));
        Self(parts.map(|part| (part.start, part.end)).collect())
    }
}

#[cfg(test)]
mod tests {
    use super::Bits;

    #[test]
    fn runs_that_touch_are_joined() {
        let mut bits = Bits::default();
        [0..2, 8..10, 4..6, 2..4].into_iter().for_each(|run| bits.insert(run));
        assert!(bits.covers(&(0..6)) && !bits.covers(&(0..7)));
        assert!(bits.overlaps(&(7..9)) && !bits.overlaps(&(6..8)));
        assert_eq!(bits.missing(&(5..12)), [10..12, 6..8]);
    }
}
