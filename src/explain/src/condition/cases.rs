//! A fuzzer's inputs, as points of a problem.

use cgra_tv_check::problem::Problem;
use cgra_tv_ir::term::{Assignment, Bits, Term, Value};
use itertools::Itertools;

use super::samples::{Point, Space};

pub struct Cases<'a> {
    space: Space<'a>,
    /// Sorted, so that nothing depends on the order of the rows.
    points: Vec<Point>,
    /// For each point, its row.
    pub rows: Vec<usize>,
}

impl<'a> Cases<'a> {
    /// A row has the bits of each column. What else the failure depends on is 0.
    pub fn new(problem: &'a Problem, given: &[Vec<u64>]) -> Self {
        let t = &problem.terms;
        let variables = problem.columns.iter().flat_map(|column| &column.variables).copied().collect_vec();
        let space = Space::new(t, &variables, None);
        let column = |variable: &Term| problem.columns.iter().position(|column| column.variables.contains(variable));
        let columns =
            space.variables.iter().filter_map(|variable| Some((column(variable)?, t.width(*variable)))).collect_vec();
        let rows = (0..given.len()).sorted_by_key(|&row| &given[row]).collect_vec();
        let point = |&row: &usize| {
            columns.iter().map(|&(column, width)| Value::Bits(Bits::new(width, given[row][column]))).collect()
        };
        Self { points: rows.iter().map(point).collect(), rows, space }
    }

    /// For each bit, whether it is 1 at each point.
    pub fn evaluate(&self, bits: &[Term]) -> Vec<Vec<bool>> {
        self.space
            .evaluate(bits, &self.points)
            .into_iter()
            .map(|column| column.into_iter().map(|bit| bit == 1).collect())
            .collect()
    }

    /// The first case at which `bit` is 1.
    pub fn find(&self, bit: Term) -> Option<Assignment> {
        let position = self.evaluate(&[bit])[0].iter().position(|&holds| holds)?;
        Some(self.space.variables.iter().copied().zip(self.points[position].iter().cloned()).collect())
    }
}
