//! Solves bounds on differences, as longest paths.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

/// The lag `later` is at least the lag `earlier` plus `by`.
#[derive(Clone, Copy)]
pub struct Bound {
    pub later: usize,
    pub earlier: usize,
    pub by: i32,
}

/// The least lags that are not negative, if there are any.
pub fn solve(bounds: &[Bound], count: usize) -> Option<Vec<i32>> {
    let mut leaving = vec![Vec::new(); count];
    bounds.iter().for_each(|bound| leaving[bound.earlier].push(bound));
    let (mut lags, mut causes, mut is_pending) = (vec![0; count], vec![None; count], vec![true; count]);
    // Nodes are numbered from the inputs on, so each part settles before the rise moves downstream.
    let mut pending: BinaryHeap<_> = (0..count).map(Reverse).collect();
    let mut rises = 0;
    while let Some(Reverse(earlier)) = pending.pop() {
        is_pending[earlier] = false;
        for &&Bound { later, by, .. } in &leaving[earlier] {
            if lags[later] < lags[earlier] + by {
                (lags[later], causes[later], rises) = (lags[earlier] + by, Some(earlier), rises + 1);
                if !std::mem::replace(&mut is_pending[later], true) {
                    pending.push(Reverse(later));
                }
                if rises % count == 0 && has_cycle(&causes) {
                    return None;
                }
            }
        }
    }
    Some(lags)
}

/// A lag that has raised itself will rise for ever.
fn has_cycle(causes: &[Option<usize>]) -> bool {
    let mut reached_from = vec![None; causes.len()];
    (0..causes.len()).any(|start| {
        let mut path = std::iter::successors(Some(start), |&node| causes[node]);
        let known = path.find_map(|node| {
            let known = reached_from[node];
            reached_from[node] = known.or(Some(start));
            known
        });
        known == Some(start)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_zigzag_settles_and_a_rising_cycle_does_not() {
        let order: Vec<usize> = (0..500).flat_map(|low| [low, 999 - low]).collect();
        let mut bounds: Vec<_> =
            order.windows(2).map(|ends| Bound { earlier: ends[0], later: ends[1], by: 1 }).collect();
        bounds.push(Bound { earlier: 500, later: 0, by: -999 });
        assert_eq!(solve(&bounds, 1000).unwrap()[500], 999);
        bounds.push(Bound { earlier: 500, later: 0, by: -998 });
        assert_eq!(solve(&bounds, 1000), None);
    }
}
