//! Both kernels, unrolled over common unknowns.

use std::cell::RefCell;

use cgra_tv_ir::term::{Term, Terms};
use cgra_tv_solve::Claim;
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::side::Unknowns;
use super::{Comparison, Mode, Side, Unknown};

pub struct Miter<'a> {
    pub comparison: &'a Comparison<'a>,
    /// The earlier and the later.
    pub sides: [Side<'a>; 2],
    /// The formulas of the waivers that apply to the points so far.
    pub waivers: Vec<String>,
    /// By stream: a variable for an input that only a waiver uses.
    pub unused_inputs: RefCell<FxHashMap<usize, Term>>,
    unknowns: Unknowns<'a>,
}

/// What one output carries at one time.
#[derive(Clone, Copy)]
pub struct Sample {
    pub value: Term,
    pub is_poison: Term,
}

/// One output of one sample, on both sides.
#[derive(Clone, Copy)]
pub struct Point {
    /// Its position in the earlier kernel.
    pub output: usize,
    pub sample: u32,
    pub sides: [Sample; 2],
    /// The bit that is 1 where a waiver asks nothing of it.
    pub is_waived: Term,
}

impl<'a> Miter<'a> {
    pub fn new(comparison: &'a Comparison<'a>, [earlier, later]: [Mode; 2]) -> Self {
        let (Comparison { before, after, witness, .. }, unknowns) = (comparison, Unknowns::default());
        let sides = [
            Side::new(before, (0..before.inputs.len()).collect(), earlier, &unknowns),
            Side::new(after, witness.inputs.clone(), later, &unknowns),
        ];
        Self { comparison, sides, waivers: Vec::new(), unused_inputs: RefCell::default(), unknowns }
    }

    pub fn terms(&self) -> &Terms {
        &self.unknowns.terms
    }

    /// Each with its variable, in the order of first use.
    pub fn unknowns(&self) -> Vec<(Unknown<'a>, Term)> {
        self.unknowns.variables.borrow().iter().map(|(key, &variable)| (key.unknown, variable)).collect()
    }

    /// Those that `roots` depend on.
    pub fn unknowns_under(&self, roots: impl IntoIterator<Item = Term>) -> Vec<(Unknown<'a>, Term)> {
        let (mut unknowns, used) = (self.unknowns(), self.terms().variables(roots));
        unknowns.retain(|(_, variable)| used.binary_search(variable).is_ok());
        unknowns
    }

    /// Every output of each of these samples.
    pub fn points(&mut self, samples: impl IntoIterator<Item = u32>) -> Vec<Point> {
        let all = samples.into_iter().cartesian_product(0..self.comparison.before.outputs.len());
        let mut points = all.map(|(sample, output)| self.point(sample, output)).collect_vec();
        if let Some(waivers) = self.comparison.waivers {
            for sample in points.chunk_by_mut(|a, b| a.sample == b.sample) {
                let waived = self.waived(sample, waivers);
                sample.iter_mut().for_each(|point| point.is_waived = waived.when);
                self.waivers = self.waivers.drain(..).chain(waived.formulas).unique().collect();
            }
        }
        points
    }

    fn point(&self, sample: u32, output: usize) -> Point {
        let (ports, is_waived) = (self.comparison.outputs(output), self.terms().truth(false));
        let sides = [0, 1].map(|side| {
            let (side, term, cycle) = (&self.sides[side], ports[side].value, sample + ports[side].cycle);
            Sample { value: side.at(term, cycle), is_poison: side.unrolling.poison(term, cycle) }
        });
        Point { output, sample, sides, is_waived }
    }

    /// Two for each point: where the earlier side is no poison, the values agree, and the later side is no poison.
    pub fn claims(&self, points: &[Point]) -> Vec<Claim> {
        let t = self.terms();
        let claims = |&Point { sides: [before, after], is_waived, .. }: &Point| {
            let when = t.not(t.or(before.is_poison, is_waived));
            let either = match before.is_poison == after.is_poison {
                true => after.is_poison,
                false => t.or(before.is_poison, after.is_poison),
            };
            let adds_no_poison = Claim { before: before.is_poison, after: either, when: t.not(is_waived) };
            [Claim { before: before.value, after: after.value, when }, adds_no_poison]
        };
        points.iter().flat_map(claims).collect()
    }
}
