//! Which vertices of a graph are drawn, and where.

use std::collections::VecDeque;

use cgra_tv_check::graph::Vertex;
use itertools::Itertools;

const MAX_SHOWN: usize = 30;
/// A longer row goes on in the next one.
const MAX_COLUMNS: usize = 4;

/// In order: the result, and the vertices nearest to `focus`, those that diverge before the others.
pub fn choose(vertices: &[Vertex], focus: Option<usize>) -> Vec<usize> {
    let result = vertices.len() - 1;
    let edges = vertices.iter().enumerate().flat_map(|(user, own)| own.operands.iter().map(move |&at| (at, user)));
    let users = edges.into_group_map();
    let earliest = focus.or(vertices.iter().position(|vertex| vertex.diverges));
    let (mut chosen, mut pending) = (vec![result], VecDeque::from_iter(earliest.into_iter().chain([result])));
    let mut is_seen = vec![false; vertices.len()];
    while let Some(at) = pending.pop_front().filter(|_| chosen.len() < MAX_SHOWN) {
        if !std::mem::replace(&mut is_seen[at], true) {
            chosen.extend((at != result).then_some(at));
            let neighbours = vertices[at].operands.iter().chain(users.get(&at).into_iter().flatten());
            pending.extend(neighbours.sorted_by_key(|&&own| !vertices[own].diverges));
        }
    }
    chosen.sort_unstable();
    chosen
}

/// Rows from the inputs down to the result. `operands` are by position, and come before their users.
pub fn rows(operands: &[Vec<usize>]) -> Vec<Vec<usize>> {
    let mut users = vec![Vec::new(); operands.len()];
    for (user, own) in operands.iter().enumerate() {
        own.iter().for_each(|&operand| users[operand].push(user));
    }
    let (mut rows, mut heights) = (Vec::<Vec<usize>>::new(), vec![0; operands.len()]);
    for at in (0..operands.len()).rev() {
        let lowest = users[at].iter().map(|&user| heights[user] + 1).max().unwrap_or(usize::from(!rows.is_empty()));
        heights[at] = (lowest..).find(|&row| rows.get(row).is_none_or(|row| row.len() < MAX_COLUMNS)).unwrap_or(lowest);
        rows.resize(rows.len().max(heights[at] + 1), Vec::new());
        rows[heights[at]].insert(0, at);
    }
    // Each vertex goes above the middle of its users.
    let mut offsets = vec![0.0; operands.len()];
    for row in &mut rows {
        let middle =
            |at: usize| users[at].iter().map(|&user| offsets[user]).sum::<f64>() / users[at].len().max(1) as f64;
        row.sort_by(|&a, &b| middle(a).total_cmp(&middle(b)));
        row.iter().enumerate().for_each(|(column, &at)| offsets[at] = column as f64 - row.len() as f64 / 2.0);
    }
    rows.reverse();
    rows
}
