//! Where loops are neither matched nor short, a few outputs are followed back to the inputs on both sides.

use std::time::Instant;

use cgra_tv_check::Verdict;
use cgra_tv_check::refinement::loops::{Models, Source};
use cgra_tv_check::refinement::{Pair, Question, Subject};
use cgra_tv_ir::program::Side::{self, Earlier, Later};
use cgra_tv_ir::program::{AccessId, Address, BufferId, FirstContents, Interface, Signal, defined};
use cgra_tv_ir::term::{Copier, Term, recurse};
use cgra_tv_solve::presburger::isl::{Evaluator, Map, Set};
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

const MAX_ELEMENTS: usize = 64;
/// How many stores are followed for one element, round by round, so that a long history does not hide a short one.
const EFFORTS: [usize; 3] = [64, 4000, 200_000];

type Point = Vec<i64>;

/// A map of an access: to one of its sources or indices, by position, or on its domain.
#[derive(PartialEq, Eq, Hash)]
enum Lookup {
    Source(usize),
    Index(usize),
    Domain,
}

struct Sampler<'a> {
    models: &'a Models<'a>,
    interface: &'a Interface,
    first: FirstContents,
    written: FxHashMap<(Side, AccessId, Point), Signal>,
    evaluators: FxHashMap<(Side, AccessId, Lookup), Evaluator>,
    effort: usize,
    deadline: Instant,
}

fn set_of(point: &[i64]) -> Set {
    Set::parse(&format!("{{ [{}] }}", point.iter().format(", ")))
}

/// Of a set with one point.
fn point_of(set: &Set, count: usize) -> Option<Point> {
    (0..count).map(|axis| set.bounds(axis)?[0].try_into().ok()).collect()
}

/// One element of one output. They are ordered so that all outputs take turns.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Element {
    turn: usize,
    output: usize,
    point: Point,
}

/// `None` if not one element could be followed.
pub fn sample(models: &Models, pair: &Pair, interface: &Interface) -> Option<Verdict> {
    let (t, prover, finishes) = (models.t, &pair.query.prover, models.finishes.each_ref());
    let (first, written, deadline) =
        (FirstContents::default(), FxHashMap::default(), Instant::now() + prover.timeout() / 2);
    let mut sampler =
        Sampler { models, interface, first, written, evaluators: FxHashMap::default(), effort: 0, deadline };
    if !models.later_undefined.is_empty().ok()? {
        let mut question = Question::new(pair, t, interface, finishes, &sampler.first);
        question.require_defined(t.truth(true), vec![(t.truth(true), finishes[Later].place.clone())]);
        question.part = Some("the behaviour".into());
        return question.find_failure(prover);
    }
    let loads = |output: usize| models.sides.each_ref().map(|model| model.outputs[output]);
    let of_outputs = (0..models.sides[Earlier].outputs.len()).map(|output| {
        suspects(models, loads(output)).into_iter().enumerate().map(move |(turn, point)| Element {
            turn,
            output,
            point,
        })
    });
    let elements = of_outputs.kmerge().take(MAX_ELEMENTS).collect_vec();
    let (mut followed, mut compared) = (FxHashSet::default(), 0);
    for (effort, Element { turn, output, point }) in EFFORTS.into_iter().cartesian_product(&elements) {
        if followed.contains(&(turn, output)) || Instant::now() > deadline {
            continue;
        }
        sampler.effort = effort;
        let subscripts = point.iter().map(|&index| t.number(64, index as u64)).collect_vec();
        let [Some(old), Some(new)] = Side::BOTH.map(|side| sampler.load(side, loads(*output)[side], &[], &subscripts))
        else {
            continue;
        };
        followed.insert((turn, output));
        // Such as the sizes of a result, which are no elements.
        if old == new && t.is_constant(old.value) && point.is_empty() {
            continue;
        }
        let mut question = Question::new(pair, t, interface, finishes, &sampler.first);
        question.compare(sampler.subject(*output, &subscripts)?, [old, new]);
        question.part = Some("one element".into());
        match question.find_failure(&prover.within(prover.timeout() / 2)) {
            Some(verdict) if verdict.is_refuted() => return Some(verdict),
            failure => compared += usize::from(failure.is_none()),
        }
    }
    let reason = format!("the loops are too long to unroll, and {compared} elements of the outputs were compared");
    (compared > 0).then(|| Verdict::bounded(reason))
}

/// The ends of each part of an output that one pair of sources gives, and the elements next to them.
fn suspects(models: &Models, loads: [AccessId; 2]) -> Vec<Point> {
    let [old, new] = Side::BOTH.map(|side| &models.sides[side].loads[&loads[side]]);
    let parts = old
        .sources
        .iter()
        .cartesian_product(&new.sources)
        .map(|((_, a), (_, b))| a.domain().and(&b.domain()))
        .collect_vec();
    let ends = parts
        .iter()
        .flat_map(|part| [part.last(), part.first()])
        .filter_map(|end| point_of(&end, old.open.len()))
        .collect_vec();
    let between = [2, 3, 5, 7, 11].into_iter().cartesian_product(ends.iter().tuples().collect_vec());
    let between = between.map(|(share, (high, low))| {
        high.iter().zip(low).map(|(high, low)| low + (high - low) / share + (high - low).signum()).collect()
    });
    let is_inside = |point: &Point| parts.iter().any(|part| set_of(point).is_inside(part) == Ok(true));
    let near = ends.iter().skip(1).step_by(2).cartesian_product([1, 2, 33]).flat_map(|(first, distance)| {
        let moved = move |axes: std::ops::Range<usize>| {
            first
                .iter()
                .enumerate()
                .map(|(axis, index)| index + if axes.contains(&axis) { distance } else { 0 })
                .collect()
        };
        (0..first.len()).map(move |axis| moved(axis..axis + 1)).chain([moved(0..first.len())])
    });
    ends.iter().cloned().chain(near).chain(between).filter(is_inside).unique().collect()
}

impl Sampler<'_> {
    /// The returned words are the last outputs.
    fn subject(&self, output: usize, subscripts: &[Term]) -> Option<Subject> {
        let (model, words) = (&self.models.sides[Earlier], &self.models.finishes[Earlier].words);
        match &model.memories[model.loads[&model.outputs[output]].memory].buffer {
            Some(buffer) => Some(Subject::Cell(buffer.clone(), self.address(buffer.number, subscripts)?)),
            None => words
                .get((output + words.len()).checked_sub(model.outputs.len())?)
                .map(|word| Subject::Word(word.name.clone(), word.element)),
        }
    }

    fn address(&self, buffer: BufferId, subscripts: &[Term]) -> Option<Term> {
        let mut views = self.interface.memrefs().map(|(_, view)| view).chain(&self.models.finishes[Earlier].buffers);
        Some(views.find(|view| view.buffer.number == buffer)?.address(self.models.t, subscripts))
    }

    fn image(&mut self, key: (Side, AccessId, Lookup), map: &Map, point: &[i64]) -> Option<Option<Point>> {
        self.evaluators.entry(key).or_insert_with(|| Evaluator::new(map)).at(point)
    }

    /// `subscripts` are along its open axes.
    fn load(&mut self, side: Side, number: AccessId, iteration: &[i64], subscripts: &[Term]) -> Option<Signal> {
        let (t, model) = (self.models.t, &self.models.sides[side]);
        let load = &model.loads[&number];
        let elements = subscripts.iter().map(|&subscript| t.as_number(subscript).map(|number| number as i64));
        let instance: Point =
            iteration[..load.depth].iter().copied().map(Some).chain(elements).collect::<Option<_>>()?;
        let mut read = None;
        for (position, (source, map)) in load.sources.iter().enumerate() {
            if let Some(point) = self.image((side, number, Lookup::Source(position)), map, &instance)? {
                read = Some((*source, point));
                break;
            }
        }
        let unread = Signal { value: t.number_like(load.signal.value, 0), poison: t.truth(true) };
        // A load that does not run is not used. One that fails to be found must not pass for that.
        let Some((source, point)) = read else {
            let runs = self.image((side, number, Lookup::Domain), &load.domain.identity(), &iteration[..load.depth])?;
            return runs.is_none().then_some(unread);
        };
        match source {
            Source::Store(store) => recurse(|| self.store(side, store, point)),
            Source::First(memory) => {
                let Some(buffer) = model.memories[memory].shared() else { return Some(unread) };
                let address =
                    self.address(buffer.number, &point.iter().map(|&index| t.number(64, index as u64)).collect_vec())?;
                Some(defined(t, self.first.at(t, buffer, Address::of(t, address))))
            }
        }
    }

    fn store(&mut self, side: Side, number: AccessId, iteration: Point) -> Option<Signal> {
        let (t, model, key) = (self.models.t, &self.models.sides[side], (side, number, iteration));
        if let Some(&known) = self.written.get(&key) {
            return Some(known);
        }
        self.effort = self.effort.checked_sub(1)?;
        let (store, mut copier) =
            (model.stores.get(&number).filter(|_| Instant::now() < self.deadline)?, Copier::new(t, t));
        for (position, (stand_in, value)) in store.indices.iter().enumerate() {
            let value = *self.image((side, number, Lookup::Index(position)), value, &key.2)??.first()?;
            copier.bind(*stand_in, t.number_like(*stand_in, value as u64));
        }
        for (load, subscripts) in &store.loads {
            let signal = self.load(
                side,
                *load,
                &key.2,
                &subscripts.iter().map(|&subscript| copier.copy(subscript)).collect_vec(),
            )?;
            copier.bind(model.loads[load].signal.value, signal.value);
            copier.bind(model.loads[load].signal.poison, signal.poison);
        }
        let signal =
            Signal { value: copier.copy(store.effect.signal.value), poison: copier.copy(store.effect.signal.poison) };
        Some(*self.written.entry(key).or_insert(signal))
    }
}
