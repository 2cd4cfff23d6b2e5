//! Linear equations modulo 2^width.

use cgra_tv_ir::term::{mask, to_signed};

/// A combination of the columns.
struct Row {
    values: Vec<u64>,
    factors: Vec<u64>,
}

/// Of an odd number, by Newton's method.
fn inverse(odd: u64) -> u64 {
    (0..5).fold(odd, |guess, _| guess.wrapping_mul(2_u64.wrapping_sub(odd.wrapping_mul(guess))))
}

impl Row {
    /// Clears the value at `pivot` by a multiple of `other`, if there is one that does.
    fn reduce(&mut self, other: &Self, pivot: usize, width: u32) {
        let (own, shift) = (self.values[pivot], other.values[pivot].trailing_zeros());
        if own == 0 || own.trailing_zeros() < shift {
            return;
        }
        let quotient = (own >> shift).wrapping_mul(inverse(other.values[pivot] >> shift));
        let times = to_signed(quotient & mask(width - shift), width - shift) as u64;
        let own = self.values.iter_mut().chain(&mut self.factors);
        for (word, &taken) in own.zip(other.values.iter().chain(&other.factors)) {
            *word = word.wrapping_sub(times.wrapping_mul(taken)) & mask(width);
        }
    }
}

/// A factor for each column, so that they add up to `target`. It uses the first columns that will do.
pub fn combination(columns: &[Vec<u64>], target: &[u64], width: u32) -> Option<Vec<u64>> {
    let mut basis: Vec<(usize, Row)> = Vec::new();
    let reduced = |values: &[u64], own: Option<usize>, basis: &[(usize, Row)]| {
        let factors = (0..columns.len()).map(|column| u64::from(Some(column) == own)).collect();
        let mut row = Row { values: values.into(), factors };
        basis.iter().for_each(|(pivot, other)| row.reduce(other, *pivot, width));
        row
    };
    for (position, column) in columns.iter().enumerate() {
        let row = reduced(column, Some(position), &basis);
        let pivots = (0..row.values.len()).filter(|&at| row.values[at] != 0);
        if let Some(pivot) = pivots.min_by_key(|&at| row.values[at].trailing_zeros()) {
            basis.push((pivot, row));
        }
    }
    let rest = reduced(target, None, &basis);
    let factors = rest.factors.iter().map(|factor| factor.wrapping_neg() & mask(width));
    rest.values.iter().all(|&value| value == 0).then(|| factors.collect())
}

#[cfg(test)]
mod tests {
    use super::combination;

    #[test]
    fn finds_a_count_down_and_refuses_a_square() {
        let (index, length) = (vec![0, 1, 2, 5, 3], vec![9, 9, 4, 7, 200]);
        let columns = [vec![1; 5], index.clone(), length.clone()];
        let left = index.iter().zip(&length).map(|(i, n): (&u64, &u64)| n.wrapping_sub(4 * i + 1) & 0xff);
        assert_eq!(combination(&columns, &left.collect::<Vec<_>>(), 8), Some(vec![0xff, 0xfc, 1]));
        assert_eq!(combination(&columns, &[0, 1, 4, 25, 9], 8), None);
    }
}
