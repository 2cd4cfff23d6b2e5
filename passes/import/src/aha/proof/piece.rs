//! A part of an output on which every cycle, address and subscript of the cone is linear.
//!
//! What depends on the position is guessed from a few points, and then proved for all. Where that fails the piece is
//! split. How it is split only affects the time: the parts always make up the whole.

use cgra_tv_ir::affine::{self, Expr, Int, Span, System};
use cgra_tv_ir::error::{Error, Place, Result};
use cgra_tv_solve::Prover;
use itertools::Itertools;

/// So many steps of a run are tried one by one, before the steps grow.
const SINGLE_STEPS: Int = 8;

#[derive(Clone, Debug)]
pub struct Piece {
    /// Each is at least 2, so linear expressions are equal here only if they are spelt alike.
    pub extents: Vec<Int>,
    /// The position in the output.
    pub position: Expr,
}

pub enum Stop {
    Split(Vec<Piece>),
    Error(Error),
}

pub type Step<T> = std::result::Result<T, Stop>;

impl From<Error> for Stop {
    fn from(error: Error) -> Self {
        Self::Error(error)
    }
}

/// One of several controllers or stores, and one of its iterations.
pub type Choice<T> = Option<(usize, Vec<T>)>;
/// A point of the piece at which something is not shown.
pub type Doubt = Result<Option<Vec<Int>>>;
type Oracle<'a> = &'a dyn Fn(&[Int]) -> Result<Choice<Int>>;

impl Piece {
    pub fn whole(shape: &[Int]) -> Self {
        Self::new(shape.to_vec(), &Expr::rank(shape, &Expr::indices(shape.len())))
    }

    fn new(mut extents: Vec<Int>, position: &Expr) -> Self {
        let mut kept = (0..).map(Expr::index);
        let indices = extents.iter().map(|&extent| if extent > 1 { kept.next().expect("endless") } else { 0.into() });
        let position = position.of(&indices.collect_vec());
        extents.retain(|&extent| extent > 1);
        Self { extents, position }
    }

    pub fn is_point(&self) -> bool {
        self.extents.is_empty()
    }

    pub fn origin(&self) -> Vec<Int> {
        vec![0; self.extents.len()]
    }

    /// The first and the last element.
    pub fn ends(&self) -> [Self; 2] {
        let last = self.extents.iter().map(|extent| extent - 1).collect_vec();
        [self.origin(), last].map(|point| Self::new(Vec::new(), &self.position.at(&point).into()))
    }

    pub fn span(&self, expr: &Expr) -> Span {
        expr.span(&affine::spans(&self.extents))
    }

    /// With `index` in place of that of `axis`, which gets `extent`, and one more axis of `inner`.
    fn part(&self, axis: usize, extent: Int, inner: Int, index: Expr) -> Self {
        let (mut extents, mut indices) = (self.extents.clone(), Expr::indices(self.extents.len()));
        (extents[axis], indices[axis]) = (extent, index);
        extents.push(inner);
        Self::new(extents, &self.position.of(&indices))
    }

    fn from(&self, axis: usize, first: Int) -> Option<Self> {
        (first < self.extents[axis]).then(|| self.part(axis, self.extents[axis] - first, 1, Expr::index(axis) + first))
    }

    fn cut(&self, axis: usize, at: Int) -> Vec<Self> {
        [self.part(axis, at, 1, Expr::index(axis))].into_iter().chain(self.from(axis, at)).collect()
    }

    /// Whole periods, and what is left over.
    fn factor(&self, axis: usize, period: Int) -> Vec<Self> {
        let (count, index) =
            (self.extents[axis] / period, Expr::index(axis) * period + Expr::index(self.extents.len()));
        [self.part(axis, count, period, index)].into_iter().chain(self.from(axis, count * period)).collect()
    }

    /// It is no point.
    pub fn halves(&self) -> Vec<Self> {
        let axis = self.extents.iter().position_max().expect("an axis");
        self.cut(axis, self.extents[axis] / 2)
    }

    /// Parts in which `point` is nearer to being alone.
    pub fn around(&self, point: &[Int]) -> Stop {
        match point[..self.extents.len()].iter().position(|&index| index > 0) {
            Some(axis) => Stop::Split(self.cut(axis, point[axis])),
            None if self.is_point() => Error::unmodelled(&Place::default(), "an element has no one last write").into(),
            None => Stop::Split(self.cut(0, 1)),
        }
    }

    /// A point at which one of these linear expressions is negative.
    pub fn negative(&self, bounds: impl IntoIterator<Item = Expr>) -> Option<Vec<Int>> {
        bounds.into_iter().find_map(|bound| {
            let lowest = |(axis, extent): (usize, &Int)| if bound.coefficient(axis) < 0 { extent - 1 } else { 0 };
            Some(self.extents.iter().enumerate().map(lowest).collect_vec()).filter(|corner| bound.at(corner) < 0)
        })
    }

    /// A point at which `iteration` is outside a nest, or one of `zeros` is not 0.
    pub fn astray(
        &self,
        iteration: &[Expr],
        extents: &[Int],
        zeros: impl IntoIterator<Item = Expr>,
    ) -> Option<Vec<Int>> {
        let inside =
            iteration.iter().zip_eq(extents).flat_map(|(index, extent)| [index.clone(), -index + (extent - 1)]);
        self.negative(inside.chain(zeros.into_iter().flat_map(|zero| [-&zero, zero])))
    }

    /// The piece with every iteration of a nest, and those iterations. They are counted from `near`, if it is given:
    /// the search then finds at once that distant ones do not matter.
    pub fn beside(&self, extents: &[Int], near: Option<&[Expr]>) -> (System, Vec<Expr>) {
        let (mut system, own) = System::over(&self.extents).with_nest(extents);
        let Some(near) = near else { return (system, own) };
        for ((span, index), extent) in system.spans[self.extents.len()..].iter_mut().zip(near).zip(extents) {
            let Span { low, high } = self.span(index);
            *span = Span { low: -high, high: extent - 1 - low };
        }
        let iteration = near.iter().zip(own).map(|(index, distance)| index + distance).collect_vec();
        let inside = iteration.iter().zip(extents).flat_map(|(index, extent)| [index.clone(), -index + (extent - 1)]);
        (system.and(inside), iteration)
    }

    /// What `oracle` gives at each point, in linear form. `doubt` must prove the guess.
    pub fn fit(&self, oracle: Oracle, doubt: impl FnOnce(&Choice<Expr>) -> Doubt) -> Step<Choice<Expr>> {
        let first = oracle(&self.origin())?;
        let mut guess = first.clone().map(|(who, at)| (who, at.into_iter().map(Expr::from).collect_vec()));
        for axis in 0..self.extents.len() {
            let mut point = self.origin();
            point[axis] = 1;
            match (&mut guess, &first, oracle(&point)?) {
                (None, _, None) => {}
                (Some((_, exprs)), Some((who, at)), Some((next, then))) if *who == next => {
                    for (expr, (from, to)) in exprs.iter_mut().zip(at.iter().zip(then)) {
                        *expr = std::mem::take(expr) + Expr::index(axis) * (to - from);
                    }
                }
                _ => return Err(self.along(axis, &point, oracle)?.map_or_else(|| self.around(&point), Stop::Split)),
            }
        }
        let Some(point) = doubt(&guess)? else { return Ok(guess) };
        for through in [&self.origin(), &point[..self.extents.len()]] {
            for axis in (0..self.extents.len()).rev() {
                self.along(axis, through, oracle)?.map_or(Ok(()), |parts| Err(Stop::Split(parts)))?;
            }
        }
        Err(self.around(&point))
    }

    /// `expr` without its quotients.
    pub fn linear(&self, expr: &Expr, prover: &Prover) -> Step<Expr> {
        let expr = if expr.is_linear() { expr.clone() } else { expr.within(&affine::spans(&self.extents)) };
        if expr.is_linear() {
            return Ok(expr);
        }
        let differs = |guess: &Choice<Expr>| {
            let excess = &expr - &guess.as_ref().expect("a value").1[0];
            let sides = [&excess - 1, excess.opposite()].into_iter();
            sides.map(|side| prover.point(&System::over(&self.extents).and([side]))).flatten_ok().next().transpose()
        };
        Ok(self.fit(&|point| Ok(Some((0, vec![expr.at(point)]))), differs)?.expect("a value").1.remove(0))
    }

    /// Whether a linear `expr` is at least 0, which is the same all over the piece.
    pub fn holds(&self, expr: &Expr) -> Step<bool> {
        let (Span { low, high }, holds) = (self.span(expr), expr.offset() >= 0);
        if low >= 0 || high < 0 {
            return Ok(holds);
        }
        let oracle = |point: &[Int]| Ok((expr.at(point) >= 0).then(|| (0, Vec::new())));
        self.fit(&oracle, |_| Ok(self.negative([if holds { expr.clone() } else { expr.opposite() }]))).map(|_| holds)
    }

    /// The parts that the line along `axis` asks for, if `oracle` is not linear on it.
    fn along(&self, axis: usize, through: &[Int], oracle: Oracle) -> Result<Option<Vec<Self>>> {
        let sample = |index: Int| {
            let mut point = through.to_vec();
            point[axis] = index;
            Ok(oracle(&point)?.map_or(Vec::new(), |(who, at)| [vec![who as Int + 1], at].concat()))
        };
        let (extent, mut runs) = (self.extents[axis], Vec::new());
        while runs.len() < 4 && runs.iter().sum::<Int>() < extent {
            runs.push(run(&sample, runs.iter().sum(), extent)?);
        }
        let period = match runs[..] {
            [_] => return Ok(None),
            [_, _, third, fourth] if third == fourth => third,
            [_, second, third, ..] if second == third => second,
            [_, second, third, fourth] if second == fourth => second + third,
            _ => 0,
        };
        Ok(Some(if (2..extent).contains(&period) { self.factor(axis, period) } else { self.cut(axis, runs[0]) }))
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
        let (mut pending, mut positions, mut count) = (vec![Piece::whole(shape)], Vec::new(), 0);
        while let Some(piece) = pending.pop() {
            let expr = of_position(&piece.position);
            match piece.linear(&expr, &Prover::default()) {
                Err(Stop::Split(parts)) => pending.extend(parts),
                Err(Stop::Error(error)) => panic!("{error}"),
                Ok(linear) => {
                    count += 1;
                    let mut point = piece.origin();
                    loop {
                        assert_eq!(linear.at(&point), expr.at(&point));
                        positions.push(piece.position.at(&point));
                        if !affine::advance(&piece.extents, &mut point) {
                            break;
                        }
                    }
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
