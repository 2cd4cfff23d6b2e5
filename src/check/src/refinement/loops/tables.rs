//! Indices as tables. Two constants may hold the same elements in another order, which no distance between subscripts tells.

use cgra_tv_ir::term::{Terms, mask};

use super::State;

/// The most values that indices may have together.
const MAX_POINTS: usize = 1 << 17;

impl State {
    /// With each wide index as a table of one new variable, which numbers the values that they have together.
    pub(super) fn tabulated(&self, t: &Terms) -> Option<Self> {
        let mut state = self.clone();
        let wide: Vec<_> =
            state.indices.extract_if(.., |index| t.width(index.stand_in) > 1 && !index.is_invariant).collect();
        let values = wide.iter().map(|index| index.value.clone()).reduce(|all, own| all.beside(&own))?;
        let points = self.pairs.apply(&values).points(MAX_POINTS)?;
        let (last, bits) = (points.len().checked_sub(1)?, points.len().next_power_of_two().ilog2().max(1));
        let number = t.variable(bits);
        let tables = wide.iter().enumerate().map(|(axis, index)| {
            let width = t.width(index.stand_in);
            let entries = (0..1_usize << bits).map(|at| points[at.min(last)][axis] as u64 & mask(width));
            (index.stand_in, t.lookup(entries.collect(), width, number))
        });
        state.substitute(t, tables);
        Some(state)
    }
}
