//! How many cycles each loop takes for an iteration. Where a reader walks a buffer in the order in which it is
//! written, both keep one pace, so that words wait equally long and few wait at once.

use cgra_tv_ir::affine::{Expr, Int, MAX_MAGNITUDE, Span};
use cgra_tv_ir::program::plan::Plan;
use itertools::Itertools;

use crate::channel::Channel;

/// Over this many iterations, a quotient shows its slope exactly for every common divisor.
const BASELINE: Int = 720_720 << 12;

/// Two loops, each as its statement and level, whose strides are as `ratio`.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Pace {
    loops: [(usize, usize); 2],
    ratio: [Int; 2],
}

/// A statement with no more iterations may as well run ahead, since its words take little memory.
const FEW_WORDS: Int = 256;

pub struct Rates {
    counts: Vec<Vec<Int>>,
    least: Vec<Vec<Int>>,
    paces: Vec<Pace>,
}

impl Rates {
    pub fn new(plan: &Plan, channels: &[Channel], reach: &[Vec<Span>], keeps_every_pace: bool) -> Self {
        let counts = reach.iter().map(|spans| spans.iter().map(|span| span.count()).collect_vec()).collect_vec();
        let mut rates =
            Self { least: counts.iter().map(|counts| vec![1; counts.len()]).collect(), counts, paces: Vec::new() };
        let wanted = channels
            .iter()
            .filter(|channel| channel.producer != channel.reader)
            .flat_map(|channel| paces(plan, channel));
        // Paces that contradict each other have no solution. Those of outer loops save the most memory.
        let mut frame = rates.frame();
        for pace in wanted.unique().sorted_by_key(|pace| pace.loops[0].1) {
            rates.paces.push(pace);
            // That of an inner loop is not worth much time: a window with a stride would wait for what it skips.
            let is_small =
                pace.loops.iter().any(|&(statement, _)| rates.counts[statement].iter().product::<Int>() <= FEW_WORDS);
            let is_cheap = |longer: &Int| {
                let adds_at_most = |share: Int| frame.is_none_or(|frame| longer - frame <= frame / share);
                keeps_every_pace || adds_at_most(16) || pace.loops[0].1 == 0 && (!is_small || adds_at_most(1))
            };
            match rates.frame().filter(is_cheap) {
                Some(longer) => frame = Some(longer),
                None => _ = rates.paces.pop(),
            }
        }
        rates
    }

    /// The cycles that the longest statement takes.
    fn frame(&self) -> Option<Int> {
        let cycles = self
            .strides()?
            .into_iter()
            .zip(&self.counts)
            .filter_map(|(strides, counts)| Some(strides.first()? * counts[0]));
        Some(cycles.max().unwrap_or(1))
    }

    pub fn require(&mut self, statement: usize, level: usize, stride: Int) {
        self.least[statement][level] = stride;
    }

    /// The least that keep every pace.
    pub fn strides(&self) -> Option<Vec<Vec<Int>>> {
        let mut strides = self.least.clone();
        for _ in 0..4 * self.paces.len() + 16 {
            let before = strides.clone();
            for (strides, counts) in strides.iter_mut().zip(&self.counts) {
                for level in (1..strides.len()).rev() {
                    strides[level - 1] = strides[level - 1].max(strides[level] * counts[level]);
                }
            }
            for Pace { loops, ratio } in &self.paces {
                let unit = loops
                    .iter()
                    .zip(ratio)
                    .map(|(&(own, level), share)| (strides[own][level] + share - 1) / share)
                    .max()?;
                let unit = Some(unit).filter(|&unit| unit <= MAX_MAGNITUDE)?;
                loops.iter().zip(ratio).for_each(|(&(own, level), share)| strides[own][level] = unit * share);
            }
            if strides.iter().flatten().any(|&stride| stride > MAX_MAGNITUDE) {
                return None;
            } else if strides == before {
                return Some(strides);
            }
        }
        None
    }
}

/// For as long as the reader's loops, from the outermost, walk the producer's forwards.
fn paces(plan: &Plan, channel: &Channel) -> Vec<Pace> {
    let (reader, extents) = (channel.reader, &plan.statements[channel.reader].extents);
    let moving = channel.read.iteration.iter().enumerate().filter(|(_, index)| index.as_constant().is_none());
    let pace = |((written, index), level): ((usize, &Expr), usize)| {
        let mut far = vec![0; extents.len()];
        let near = index.at(&far);
        far[level] = BASELINE;
        let rise = index.at(&far) - near;
        let common = num_integer::gcd(rise, BASELINE);
        let ratio = [rise / common, BASELINE / common];
        (rise > 0 && ratio[1] <= extents[level])
            .then_some(Pace { loops: [(reader, level), (channel.producer, written)], ratio })
    };
    moving.zip((0..extents.len()).filter(|&level| extents[level] > 1)).map_while(pace).collect()
}
