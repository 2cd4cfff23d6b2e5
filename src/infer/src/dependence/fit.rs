//! Guesses linear answers from a few points of a piece, and splits a piece on which they are not linear.

use cgra_tv_check::elements::{Choice, Guess, Oracle, Piece, Question, Split};
use cgra_tv_ir::affine::{self, Expr, Int};
use cgra_tv_ir::error::{Error, Place, Result};
use cgra_tv_solve::Prover;
use itertools::Itertools;

use super::sample;

/// So many steps of a run are tried one by one, before the steps grow.
const SINGLE_STEPS: Int = 8;

pub struct Fitter {
    prover: Prover,
}

impl Oracle for Fitter {
    /// The plane through the first element and its neighbour along each axis.
    fn guess(&self, piece: &Piece, question: Question) -> Result<Guess> {
        let origin = vec![0; piece.extents.len()];
        let first = sample(question, &origin, &self.prover)?;
        let mut indices: Vec<Expr> = first.iter().flat_map(|first| first.indices.iter().copied().map_into()).collect();
        for axis in 0..origin.len() {
            let mut point = origin.clone();
            point[axis] = 1;
            match (&first, sample(question, &point, &self.prover)?) {
                (None, None) => {}
                (Some(first), Some(next)) if first.which == next.which => {
                    for (index, from, to) in itertools::izip!(&mut indices, &first.indices, next.indices) {
                        *index = std::mem::take(index) + Expr::index(axis) * (to - from);
                    }
                }
                _ => {
                    let split = self.along(piece, question, axis, &point)?;
                    return split.map_or_else(|| around(piece, &point), Ok).map(Guess::Split);
                }
            }
        }
        // A plane that leaves every nest so far behind is wrong, and the checker would not look at it.
        let is_too_steep = || !indices.iter().all(|index| index.fits(&affine::spans(&piece.extents)));
        if matches!(question, Question::LastWrite { .. }) && is_too_steep() {
            return self.refine(piece, Some(question), &origin).map(Guess::Split);
        }
        Ok(Guess::Linear(first.map(|first| Choice { which: first.which, indices })))
    }

    fn refine(&self, piece: &Piece, question: Option<Question>, point: &[Int]) -> Result<Split> {
        let origin = vec![0; point.len()];
        for (question, through) in question.into_iter().cartesian_product([&origin[..], point]) {
            for axis in (0..point.len()).rev() {
                if let Some(split) = self.along(piece, question, axis, through)? {
                    return Ok(split);
                }
            }
        }
        around(piece, point)
    }
}

impl Fitter {
    pub fn new(prover: &Prover) -> Self {
        Self { prover: prover.unrecorded() }
    }

    /// The split that the line along `axis` asks for, if the answers are not linear on it.
    fn along(&self, piece: &Piece, question: Question, axis: usize, through: &[Int]) -> Result<Option<Split>> {
        let numbers = |index: Int| {
            let mut point = through.to_vec();
            point[axis] = index;
            let answer = sample(question, &point, &self.prover)?;
            Ok(answer.map_or(Vec::new(), |answer| [vec![answer.which as Int + 1], answer.indices].concat()))
        };
        let (extent, mut runs) = (piece.extents[axis], Vec::new());
        while runs.len() < 4 && runs.iter().sum::<Int>() < extent {
            runs.push(run(&numbers, runs.iter().sum(), extent)?);
        }
        let period = match runs[..] {
            [_] => return Ok(None),
            [_, _, third, fourth] if third == fourth => third,
            [_, second, third, ..] if second == third => second,
            [_, second, third, fourth] if second == fourth => second + third,
            _ => 0,
        };
        let repeats = (2..extent).contains(&period);
        Ok(Some(if repeats { Split::Factor { axis, period } } else { Split::Cut { axis, at: runs[0] } }))
    }
}

/// A split after which `point` is nearer to being alone.
fn around(piece: &Piece, point: &[Int]) -> Result<Split> {
    match point.iter().position(|&index| index > 0) {
        Some(axis) => Ok(Split::Cut { axis, at: point[axis] }),
        None if piece.is_point() => Err(Error::unmodelled(&Place::default(), "an element has no one last write")),
        None => Ok(Split::Cut { axis: 0, at: 1 }),
    }
}

/// About how many samples from `first` on, and before `end`, lie on a line.
fn run(sample: &dyn Fn(Int) -> Result<Vec<Int>>, first: Int, end: Int) -> Result<Int> {
    if end - first <= 2 {
        return Ok(end - first);
    }
    let (zeroth, next) = (sample(first)?, sample(first + 1)?);
    let is_on_line = |step: Int| {
        let own = sample(first + step)?;
        let at = |numbers: &[Int], index: usize| numbers.get(index).copied().unwrap_or(0);
        let fits = |index| at(&own, index) == at(&zeroth, index) + step * (at(&next, index) - at(&zeroth, index));
        Ok((0..own.len().max(next.len()).max(zeroth.len())).all(fits))
    };
    let (mut on, mut off) = (1, end - first);
    while on + 1 < off {
        let step = if on < SINGLE_STEPS { on + 1 } else { (2 * on).min((on + off) / 2) };
        if is_on_line(step)? { on = step } else { off = step }
    }
    Ok(off)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Gives how many pieces it took.
    fn split_until_linear(shape: &[Int], of_position: impl Fn(&Expr) -> Expr) -> usize {
        let fitter = Fitter::new(&Prover::default());
        let (mut pending, mut positions, mut count) = (vec![Piece::whole(shape)], Vec::new(), 0);
        while let Some(piece) = pending.pop() {
            let (expr, size) = (of_position(&piece.position), piece.extents.iter().product::<Int>());
            let (question, points) = (Question::Value(&expr), (0..size).map(|at| affine::unrank(&piece.extents, at)));
            let split = match fitter.guess(&piece, question).unwrap() {
                Guess::Split(split) => Some(split),
                Guess::Linear(guess) => {
                    let linear = &guess.unwrap().indices[0];
                    let wrong = points.clone().find(|point| linear.at(point) != expr.at(point));
                    wrong.map(|point| fitter.refine(&piece, Some(question), &point).unwrap())
                }
            };
            match split {
                Some(split) => pending.extend(piece.parts(split).unwrap()),
                None => {
                    count += 1;
                    positions.extend(points.map(|point| piece.position.at(&point)));
                }
            }
        }
        assert!(positions.into_iter().sorted().eq(0..shape.iter().product()));
        count
    }

    #[test]
    fn the_parts_are_linear_and_hold_each_element_once() {
        for (scale, offset, divisor) in itertools::iproduct!([1, 2, 3], [0, 1, 3], [2, 4, 7, 64]) {
            split_until_linear(&[5, 1, 31], |position| (position * scale + offset).floor_div(divisor));
        }
    }

    #[test]
    fn a_longer_frame_takes_no_more_pieces() {
        let pieces = |length| split_until_linear(&[length], |position| (position + 3).floor_div(4));
        assert_eq!(pieces(64), pieces(6400));
    }
}
