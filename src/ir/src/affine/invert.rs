//! Which iteration of a nest gives some values: linear expressions, read as numbers in a mixed radix.

use itertools::Itertools;

use super::{Expr, Int, Span};

/// The iteration, over the indices that the wanted values are written in.
pub struct Inverse {
    /// `None` for a loop that the expressions do not depend on.
    pub iteration: Vec<Option<Expr>>,
    /// All are at least 0 exactly where the values are reached.
    pub conditions: Vec<Expr>,
}

/// Solves `exprs` = `wanted` for an iteration inside `ranges`, some of whose indices are `given`.
/// `wanted` and `given` range over `outer`. `None` if an expression is not linear, or its loops overlap.
pub fn invert(
    exprs: &[Expr],
    ranges: &[Span],
    wanted: &[Expr],
    mut given: Vec<Option<Expr>>,
    outer: &[Span],
) -> Option<Inverse> {
    let mut conditions = Vec::new();
    for (expr, wanted) in exprs.iter().zip(wanted) {
        let expr = Some(expr.within(ranges)).filter(Expr::is_linear)?;
        let (mut rest, mut open) = (wanted - expr.offset(), Vec::new());
        for level in (0..ranges.len()).filter(|&level| expr.uses(level)) {
            let factor = expr.coefficient(level);
            match &given[level] {
                Some(index) => rest = rest - index * factor,
                None => {
                    rest = rest - ranges[level].scaled(factor).low;
                    open.push((factor.abs(), level));
                }
            }
        }
        let open = open.into_iter().sorted().rev().collect_vec();
        for (position, &(weight, level)) in open.iter().enumerate() {
            let reach = |&(weight, level): &(Int, usize)| weight * (ranges[level].count() - 1);
            if open[position + 1..].iter().map(reach).sum::<Int>() >= weight {
                return None;
            }
            let digit = rest.within(outer).floor_div(weight).within(outer);
            rest = rest - &digit * weight;
            conditions.push(-&digit + (ranges[level].count() - 1));
            conditions.push(digit.clone());
            let Span { low, high } = ranges[level];
            given[level] = Some(if expr.coefficient(level) > 0 { digit + low } else { -&digit + high });
        }
        conditions.extend([-&rest, rest]);
    }
    for (index, range) in given.iter_mut().zip(ranges).filter(|(_, range)| range.count() == 1) {
        index.get_or_insert(range.low.into());
    }
    let conditions = conditions.iter().map(|condition| condition.within(outer).reduced());
    Some(Inverse {
        iteration: given,
        conditions: conditions.filter(|condition| condition.span(outer).low < 0).unique().collect(),
    })
}
