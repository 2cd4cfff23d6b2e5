//! A mapping as a table of PEs by slots. It is only shown, and no verdict rests on it.

use std::ops::Range;

use cgra_tv_ir::tile::Tile;

use super::Slot;

#[derive(Clone)]
pub struct Schedule {
    pub tiles: Vec<Tile>,
    pub slots: usize,
    pub cells: Vec<Cell>,
    /// Of its innermost loop, if it has one.
    pub interval: Option<Interval>,
}

#[derive(Clone)]
pub struct Cell {
    pub slot: Slot,
    pub text: String,
    pub is_move: bool,
}

/// The initiation interval (II) is the length of the kernel. No mapping of the same operations has one below either bound.
#[derive(Clone)]
pub struct Interval {
    pub kernel: Range<usize>,
    pub resource_bound: usize,
    pub recurrence_bound: usize,
}

impl Interval {
    /// `takes_cycle` is for each operation. An edge is a producer, a consumer, and how many iterations lie between them.
    pub fn new(
        kernel: Range<usize>,
        resource_bound: usize,
        takes_cycle: &[bool],
        edges: &[(usize, usize, usize)],
    ) -> Self {
        // An interval is enough if no cycle of dependences then pushes its operations ever later.
        let is_enough = |&interval: &usize| {
            let mut starts = vec![0_usize; takes_cycle.len()];
            let mut has_settled = || {
                let before = starts.clone();
                for &(producer, consumer, distance) in edges {
                    let ready =
                        (starts[producer] + usize::from(takes_cycle[producer])).saturating_sub(distance * interval);
                    starts[consumer] = starts[consumer].max(ready);
                }
                before == starts
            };
            (0..=takes_cycle.len()).any(|_| has_settled())
        };
        let recurrence_bound = (1..kernel.len()).find(is_enough).unwrap_or(kernel.len());
        Self { kernel, resource_bound: resource_bound.max(1), recurrence_bound }
    }
}

#[cfg(test)]
mod tests {
    use super::Interval;

    #[test]
    fn a_recurrence_is_shared_among_the_iterations_that_it_spans() {
        let bound = |distance| {
            Interval::new(0..9, 1, &[true, true, false, true], &[(0, 1, 0), (1, 2, 0), (2, 3, 0), (3, 0, distance)])
        };
        assert_eq!([1, 2, 3].map(|distance| bound(distance).recurrence_bound), [3, 2, 1]);
    }
}
