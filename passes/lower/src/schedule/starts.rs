//! The cycle in which each statement starts, as longest paths.

use cgra_tv_ir::affine::Int;
use itertools::Itertools;

/// The statement `later` starts at least `gap` cycles after `earlier`.
#[derive(Clone, Copy)]
pub struct Wait {
    pub earlier: usize,
    pub later: usize,
    pub gap: Int,
    /// Whether `later` reads the words of `earlier`, which are stored for as long as they wait.
    pub is_read: bool,
}

/// Each producer starts as late as its readers allow. Fails with the positions of the waits on a cycle that is too tight.
pub fn starts(waits: &[Wait], earliest: &[Int]) -> Result<Vec<Int>, Vec<usize>> {
    let mut starts = earliest.to_vec();
    let mut causes: Vec<Option<usize>> = vec![None; starts.len()];
    let mut moved = None;
    for _ in 0..=starts.len() {
        moved = None;
        for (number, &Wait { earlier, later, gap, .. }) in waits.iter().enumerate() {
            if starts[later] < starts[earlier] + gap {
                (starts[later], causes[later], moved) = (starts[earlier] + gap, Some(number), Some(later));
            }
        }
    }
    if let Some(statement) = moved {
        let back = std::iter::successors(causes[statement], |&wait| causes[waits[wait].earlier]).skip(starts.len());
        return Err(back.take(starts.len()).unique_by(|&wait| waits[wait].later).collect());
    }
    for statement in (0..starts.len()).rev() {
        let followers = waits.iter().filter(|wait| wait.earlier == statement && wait.later != statement);
        if followers.clone().any(|wait| wait.is_read) {
            starts[statement] = followers.map(|wait| starts[wait.later] - wait.gap).min().unwrap_or(starts[statement]);
        }
    }
    Ok(starts)
}
