//! Failures that depend on where and when, and not on data: formulas over loop indices and cycles.

use std::cell::RefCell;

use cgra_tv_check::evidence::Explanation;
use cgra_tv_check::waiver::formula::{Formula, Operator};
use cgra_tv_check::waiver::meaning::{Kind, Word};
use cgra_tv_ir::affine::{self, Expr, Int, System};
use cgra_tv_ir::term::{Bits, Term, Terms, Value};
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::learn::{Found, Judge, Learner};
use super::predicates::{Named, Vocabulary};
use super::samples::{Point, Space};
use super::{Effort, Options};

/// With no more iterations than this, trying each is a proof that is worth waiting for.
const FEW: Int = 1 << 16;

/// Proves that no iteration of a system fails, or that none is benign. Otherwise it gives one that may be.
pub type Search<'a> = &'a dyn Fn(bool, &System) -> cgra_tv_ir::error::Result<Option<Vec<Int>>>;

pub struct Iterations<'a> {
    /// What goes wrong in an iteration that fails.
    pub failure: String,
    pub extents: &'a [Int],
    /// Each is linear in the indices.
    pub signals: Vec<(String, Expr)>,
    /// `None` for an iteration that does not count.
    pub fails: &'a dyn Fn(&[Int]) -> Option<bool>,
    /// Without one, `fails` is only an observation, and nothing is proved.
    pub search: Option<Search<'a>>,
    /// How many samples of each label `fails` is quick enough for.
    pub population: usize,
}

struct Bench<'a> {
    iterations: &'a Iterations<'a>,
    effort: Effort,
    known: RefCell<FxHashMap<Vec<Int>, Option<bool>>>,
}

fn point(iteration: &[Int]) -> Point {
    iteration.iter().map(|&index| Value::Bits(Bits::new(64, index as u64))).collect()
}

impl Iterations<'_> {
    /// `seed` fails. Also tells whether the formula sets failing iterations well apart from others.
    pub fn explain(&self, seed: &[Int], options: &Options) -> (Explanation, bool) {
        let (t, effort) = (&Terms::default(), options.effort());
        let indices = self.extents.iter().map(|_| t.variable(64)).collect_vec();
        let named = |(name, expr): &(String, Expr)| {
            let products = indices.iter().enumerate().map(|(level, &index)| (index, expr.coefficient(level)));
            let products = products
                .filter(|own| own.1 != 0)
                .map(|(index, factor)| if factor == 1 { index } else { t.mul(index, t.number(64, factor as u64)) });
            let offset = (expr.offset() != 0).then(|| t.number(64, expr.offset() as u64));
            let term = products.chain(offset).reduce(|sum, part| t.add(sum, part))?;
            let cost = if expr.terms().len() == 1 { 1.0 } else { 1.3 };
            (!t.is_constant(term)).then(|| Named { name: name.clone(), word: Word { term, kind: Kind::Index }, cost })
        };
        let signals = self.signals.iter().filter_map(named).unique_by(|signal| signal.word.term).collect_vec();
        let bench = Bench { iterations: self, effort, known: RefCell::default() };
        let space = Space::new(t, &indices, Some(self.extents.into()));
        let mut learner =
            Learner::new(space, Vocabulary::new(t, signals, t.truth(true)), &bench, effort, self.population);
        let mut learnt = learner.explain(&point(seed));
        let is_telling = learnt.formula != Formula::Truth(true) && learner.separation(&learnt.formula) > 0.9;
        if learnt.formula == Formula::Truth(true) {
            learnt.formula = self.ranges(&learner.vocabulary);
        }
        (Explanation { failure: Some(self.failure.clone()), ..learner.explanation(&learnt, &[]) }, is_telling)
    }

    /// What holds in every iteration.
    fn ranges(&self, vocabulary: &Vocabulary) -> Formula {
        let indices =
            self.signals.iter().take(self.extents.len()).filter(|(name, _)| vocabulary.look_up(name).is_some());
        Formula::all(indices.flat_map(|(name, expr)| {
            let span = expr.span(&affine::spans(self.extents));
            [(Operator::AtLeast, span.low), (Operator::AtMost, span.high)]
                .map(|(operator, bound)| operator.of(Formula::Name(name.clone()), Formula::Number(bound)))
        }))
    }

    fn expr(&self, formula: &Formula) -> Expr {
        match formula {
            Formula::Number(value) => (*value).into(),
            Formula::Name(name) => self.signals.iter().find(|own| own.0 == *name).expect("a signal").1.clone(),
            Formula::Binary(Operator::Modulo, sides) => self.expr(&sides[0]).modulo(self.expr(&sides[1]).offset()),
            _ => unreachable!("predicates over indices are quasi-affine"),
        }
    }

    /// Where `formula` has the value `holds`, as a union of conjunctions.
    fn parts(&self, formula: &Formula, holds: bool) -> Vec<Vec<Expr>> {
        match formula {
            Formula::Truth(value) => vec![Vec::new(); usize::from(*value == holds)],
            Formula::Not(inner) => self.parts(inner, !holds),
            Formula::Binary(operator @ (Operator::And | Operator::Or), sides) => {
                let [left, right] = [0, 1].map(|side| self.parts(&sides[side], holds));
                match (*operator == Operator::And) == holds {
                    true => left.into_iter().cartesian_product(right).map(|(a, b)| [a, b].concat()).collect(),
                    false => [left, right].concat(),
                }
            }
            Formula::Binary(operator, sides) => {
                let gap = self.expr(&sides[0]) - self.expr(&sides[1]);
                match if holds { *operator } else { operator.opposite() } {
                    Operator::Equal => vec![vec![-&gap, gap]],
                    Operator::Unequal => vec![vec![gap.opposite()], vec![gap - 1]],
                    Operator::Less => vec![vec![gap.opposite()]],
                    Operator::AtMost => vec![vec![-&gap]],
                    Operator::Greater => vec![vec![gap - 1]],
                    _ => vec![vec![gap]],
                }
            }
            _ => unreachable!("predicates over indices are comparisons"),
        }
    }
}

impl Bench<'_> {
    fn label(&self, iteration: &[Int]) -> Option<bool> {
        if let Some(&known) = self.known.borrow().get(iteration) {
            return known;
        }
        let label = (self.iterations.fails)(iteration);
        *self.known.borrow_mut().entry(iteration.into()).or_insert(label)
    }

    fn find_in(&self, search: Search, fails: bool, part: &System) -> Found {
        let extents = self.iterations.extents;
        let count: Int = extents.iter().product();
        match search(fails, part) {
            Ok(None) => return Found::Nothing,
            Ok(Some(suspect)) if self.label(&suspect[..extents.len()]) == Some(fails) => {
                return Found::Point(point(&suspect[..extents.len()]));
            }
            _ if count > FEW => return Found::Unknown,
            _ => {}
        }
        for iteration in
            (0..count).map(|rank| affine::unrank(extents, rank)).filter(|iteration| part.contains(iteration))
        {
            if self.effort.is_spent() {
                return Found::Unknown;
            } else if self.label(&iteration) == Some(fails) {
                return Found::Point(point(&iteration));
            }
        }
        Found::Nothing
    }
}

impl Judge for Bench<'_> {
    fn labels(&self, _: &Space, points: &[Point]) -> Vec<Option<bool>> {
        let iteration = |point: &Point| point.iter().map(|index| index.bits().low_u64().into()).collect_vec();
        points.iter().map(|point| if self.effort.is_spent() { None } else { self.label(&iteration(point)) }).collect()
    }

    fn find(&self, _: &Space, fails: bool, formula: &Formula, _: Term) -> Found {
        let Some(search) = self.iterations.search else { return Found::Unknown };
        let (domain, parts) = (System::over(self.iterations.extents), self.iterations.parts(formula, true));
        let answer = |part: Vec<Expr>| {
            if self.effort.is_spent() { Found::Unknown } else { self.find_in(search, fails, &domain.and(part)) }
        };
        parts.into_iter().map(answer).find(|answer| !matches!(answer, Found::Nothing)).unwrap_or(Found::Nothing)
    }
}
