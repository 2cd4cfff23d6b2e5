//! Guesses a formula from labelled samples, asks the judge about it, and learns from the judge's counterexamples.

use cgra_tv_check::evidence::{Certainty, Explanation};
use cgra_tv_check::waiver::formula::Formula;
use cgra_tv_check::waiver::meaning::Scope;
use cgra_tv_ir::term::{Term, smtlib};
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::Effort;
use super::optimise::{self, Coverage, packed};
use super::predicates::{Seen, Vocabulary};
use super::samples::{Point, Space};

const GENERATIONS: usize = 4;
/// In separation. A predicate that is not proved, and gains less than this, only fits the samples.
const LEAST_GAIN: f64 = 0.05;

pub enum Found {
    /// It is proved that there is none.
    Nothing,
    Point(Point),
    Unknown,
}

/// Knows which points fail.
pub trait Judge {
    /// `None` for a point that does not count, or that cannot be judged.
    fn labels(&self, space: &Space, points: &[Point]) -> Vec<Option<bool>>;
    /// A point with this label at which `formula`, whose meaning is `term`, holds.
    fn find(&self, space: &Space, fails: bool, formula: &Formula, term: Term) -> Found;
}

/// A formula, and what is proved of it.
#[derive(Clone)]
pub struct Learnt {
    pub formula: Formula,
    pub is_sufficient: bool,
    pub is_necessary: bool,
}

impl Learnt {
    pub fn is_exact(&self) -> bool {
        self.is_sufficient && self.is_necessary
    }
}

pub struct Learner<'a> {
    pub space: Space<'a>,
    pub vocabulary: Vocabulary,
    judge: &'a dyn Judge,
    effort: Effort,
    /// How many samples of each label are wanted.
    population: usize,
    /// The benign ones, and the failing ones.
    samples: [Vec<Point>; 2],
    borders: Vec<Point>,
}

impl<'a> Learner<'a> {
    pub fn new(
        space: Space<'a>,
        vocabulary: Vocabulary,
        judge: &'a dyn Judge,
        effort: Effort,
        population: usize,
    ) -> Self {
        Self { space, vocabulary, judge, effort, population, samples: Default::default(), borders: Vec::new() }
    }

    pub fn term(&self, formula: &Formula) -> Term {
        let scope = Scope { t: self.space.t, look_up: &|name| self.vocabulary.look_up(name) };
        scope.bit(formula).expect("predicates fit their signals")
    }

    fn holds(&self, formula: &Formula, points: &[Point]) -> impl Iterator<Item = bool> + use<> {
        self.space.evaluate(&[self.term(formula)], points).remove(0).into_iter().map(|bit| bit == 1)
    }

    /// The share of the failing samples that `formula` covers, less that of the benign ones.
    pub fn separation(&self, formula: &Formula) -> f64 {
        let share = |points: &[Point]| {
            self.holds(formula, points).filter(|&holds| holds).count() as f64 / points.len().max(1) as f64
        };
        share(&self.samples[1]) - share(&self.samples[0])
    }

    /// Mutants of the failing mutants of `seed`, which fails.
    fn explore(&mut self, seed: &Point) {
        let mut found = [Vec::new(), vec![seed.clone()]];
        for generation in 0..GENERATIONS {
            if generation > 0 && self.effort.is_spent() {
                break;
            }
            let parents = found[1].iter().rev().take(self.population).collect_vec();
            let mutants = (0..self.population).map(|_| self.space.mutant(&parents)).collect_vec();
            for (label, point) in self.judge.labels(&self.space, &mutants).into_iter().zip(mutants) {
                label.into_iter().for_each(|fails| found[usize::from(fails)].push(point.clone()));
            }
        }
        // The later generations are the more varied.
        for (samples, found) in self.samples.iter_mut().zip(found) {
            samples.extend(found.into_iter().rev().take(self.population));
        }
        self.samples[1].push(seed.clone());
    }

    /// Each round gives a counterexample more weight, until the optimum can no longer ignore it.
    fn feed_back(&mut self, point: Point, fails: bool, round: usize) {
        let mutants = (0..self.population / 8).map(|_| self.space.mutant(&[&point])).collect_vec();
        for (label, mutant) in self.judge.labels(&self.space, &mutants).into_iter().zip(mutants) {
            label.into_iter().for_each(|fails| self.samples[usize::from(fails)].push(mutant.clone()));
        }
        self.samples[usize::from(fails)].extend(std::iter::repeat_n(point.clone(), 8 << round.min(3)));
        self.borders.push(point);
    }

    /// The best conjunction that holds of `seed`, for the failing samples that `known` leaves.
    fn guess(&self, seed: &Point, known: &Formula, must_cover: bool) -> Formula {
        let t = self.space.t;
        let open = self.samples[1].iter().zip(self.holds(known, &self.samples[1])).filter(|&(_, is_known)| !is_known);
        let mut points = [seed].into_iter().chain(open.map(|(point, _)| point)).cloned().collect_vec();
        let (failing, benign) = (0..points.len(), points.len()..points.len() + self.samples[0].len());
        points.extend(self.samples[0].iter().chain(self.borders.iter().rev().take(8)).cloned());

        let signals = self.vocabulary.signals.iter().map(|signal| signal.word.term).collect_vec();
        let columns = self.space.evaluate(&signals, &points);
        let seen = |column: &Vec<u64>| Seen {
            value: column[0],
            failing: column[failing.clone()].into(),
            borders: column[benign.end..].into(),
        };
        let mut predicates = self.vocabulary.predicates(t, &columns.iter().map(seen).collect_vec());
        let terms = predicates.iter().map(|(formula, _)| self.term(formula)).collect_vec();
        let coverages = super::samples::truths(t, &signals, &columns, &terms, [failing.clone(), benign.clone()]);

        let all = Coverage { failing: packed(failing.map(|_| true)), benign: packed(benign.map(|_| true)) };
        let mut cheapest = FxHashMap::<Coverage, usize>::default();
        for (position, [mut failing, mut benign]) in coverages.into_iter().enumerate() {
            if failing[0] & 1 == 0 {
                let pairs = failing.iter_mut().zip(&all.failing).chain(benign.iter_mut().zip(&all.benign));
                pairs.for_each(|(word, all)| *word ^= all);
                predicates[position].0 = predicates[position].0.clone().negated();
            }
            if benign != all.benign && (!must_cover || failing == all.failing) {
                let known = cheapest.entry(Coverage { failing, benign }).or_insert(position);
                *known = if predicates[position].1 < predicates[*known].1 { position } else { *known };
            }
        }
        let priced = |(coverage, position): (Coverage, usize)| {
            (position, (coverage, predicates[position].1 * self.effort.predicate_cost))
        };
        let (positions, priced): (Vec<_>, Vec<_>) = cheapest.into_iter().map(priced).sorted_by_key(|own| own.0).unzip();
        let members = optimise::best(&all, &priced, self.effort.benign_weight);
        Formula::all(members.into_iter().map(|member| predicates[positions[member]].0.clone()))
    }

    /// A sample will do where there is one.
    fn find(&self, fails: bool, formula: &Formula) -> Found {
        let samples = &self.samples[usize::from(fails)];
        match self.holds(formula, samples).position(|holds| holds) {
            Some(position) => Found::Point(samples[position].clone()),
            None => self.judge.find(&self.space, fails, formula, self.term(formula)),
        }
    }

    /// One conjunction to add to `known`, and a failing point that both leave, if one was found.
    fn conjunction(&mut self, seed: &Point, known: &Formula) -> (Learnt, Option<Point>) {
        let (mut sufficient, mut likely) = (None::<(Learnt, Option<Point>)>, None::<Formula>);
        for round in 0..self.effort.rounds {
            let formula = self.guess(seed, known, false);
            if sufficient.as_ref().is_some_and(|(learnt, _)| learnt.formula == formula) {
                break;
            }
            if likely.as_ref().is_none_or(|likely| self.separation(&formula) > self.separation(likely) + 0.02) {
                likely = Some(formula.clone());
            }
            match self.find(false, &formula) {
                Found::Point(benign) => self.feed_back(benign, false, round),
                answer => {
                    let is_sufficient = matches!(answer, Found::Nothing);
                    let rest = self.find(true, &Formula::any([known.clone(), formula.clone()]).negated());
                    let learnt = Learnt { formula, is_sufficient, is_necessary: matches!(rest, Found::Nothing) };
                    let Found::Point(missed) = rest else {
                        return sufficient.filter(|_| !is_sufficient).unwrap_or((learnt, None));
                    };
                    self.feed_back(missed.clone(), true, round);
                    sufficient = is_sufficient.then_some((learnt, Some(missed))).or(sufficient);
                }
            }
            if self.effort.is_spent() {
                break;
            }
        }
        let formula = self.without_noise(&likely.expect("there is a round"));
        sufficient.unwrap_or((Learnt { formula, is_sufficient: false, is_necessary: false }, None))
    }

    fn without_noise(&self, formula: &Formula) -> Formula {
        let mut kept = formula.conjuncts();
        for position in (0..kept.len()).rev() {
            let (with, predicate) = (self.separation(&Formula::all(kept.clone())), kept.remove(position));
            if with - self.separation(&Formula::all(kept.clone())) >= LEAST_GAIN {
                kept.insert(position, predicate);
            }
        }
        Formula::all(kept)
    }

    /// `conjunctions` cover every failure, and a later one may have made an earlier one needless.
    fn without_redundancy(&self, mut conjunctions: Vec<Formula>) -> Formula {
        for position in (0..conjunctions.len() - 1).rev() {
            let conjunction = conjunctions.remove(position);
            if !self.is_necessary(&Formula::any(conjunctions.clone())) {
                conjunctions.insert(position, conjunction);
            }
        }
        Formula::any(conjunctions)
    }

    fn is_necessary(&self, formula: &Formula) -> bool {
        matches!(self.find(true, &formula.clone().negated()), Found::Nothing)
    }

    /// Sufficient conjunctions until they are exact. If they never are, the first says most for its length.
    pub fn explain(&mut self, seed: &Point) -> Learnt {
        self.explore(seed);
        let (first, mut missed) = self.conjunction(seed, &Formula::Truth(false));
        let mut known = vec![first.formula.clone()];
        for _ in 1..self.effort.conjunctions {
            let Some(seed) = missed.filter(|_| !self.effort.is_spent()) else { break };
            self.explore(&seed);
            let next;
            (next, missed) = self.conjunction(&seed, &Formula::any(known.clone()));
            known.push(next.formula.clone());
            if next.is_exact() {
                return Learnt { formula: self.without_redundancy(known), ..next };
            }
        }
        first
    }

    /// One conjunction that every failing point is proved to satisfy, and as few benign ones as may be.
    pub fn cover(&mut self, seed: &Point) -> Option<Learnt> {
        let mut proved = None::<Learnt>;
        for round in 0..2 * self.effort.rounds {
            let formula = self.guess(seed, &Formula::Truth(false), true);
            if proved.as_ref().is_some_and(|proved| proved.formula == formula) || round > 0 && self.effort.is_spent() {
                break;
            }
            match self.find(true, &formula.clone().negated()) {
                Found::Unknown => {
                    let easy = formula.conjuncts().into_iter().filter(|predicate| self.is_necessary(predicate));
                    let part = || Learnt { formula: Formula::all(easy), is_sufficient: false, is_necessary: true };
                    return proved.or_else(|| Some(part()));
                }
                Found::Point(missed) => self.feed_back(missed, true, round),
                Found::Nothing => {
                    let answer = self.find(false, &formula);
                    proved =
                        Some(Learnt { formula, is_sufficient: matches!(answer, Found::Nothing), is_necessary: true });
                    let Found::Point(benign) = answer else { break };
                    self.feed_back(benign, false, round);
                }
            }
        }
        proved
    }

    /// `inputs` name the variables.
    pub fn explanation(&self, learnt: &Learnt, inputs: &[(&str, Term)]) -> Explanation {
        let label = match learnt {
            Learnt { is_sufficient: false, .. } => Certainty::Likely,
            Learnt { is_necessary: false, .. } => Certainty::Sufficient,
            _ => Certainty::Exact,
        };
        let names = learnt.formula.names();
        let used = names.iter().filter_map(|&name| Some((name, self.vocabulary.look_up(name)?.term)));
        Explanation {
            label,
            formula: learnt.formula.to_string(),
            smtlib: smtlib::named_script(self.space.t, self.term(&learnt.formula), inputs.iter().copied().chain(used)),
            necessary: learnt.is_necessary,
            failure: None,
            exact_for: None,
            start: None,
        }
    }
}
