//! Finds the reads of a plan that stand for each load of its source.
//!
//! The right reads have the load's element in every iteration, so a few iterations rule out nearly all others. The prover
//! is asked only where several groups of reads are left, as when a statement loads one element at two times.

use cgra_tv_check::dataflow::{Pair, View, Witness};
use cgra_tv_ir::affine::{self, Expr, Int, System};
use cgra_tv_ir::error::Result;
use cgra_tv_ir::program::plan::{Contents, Producer, Read, Source};
use cgra_tv_ir::program::{AccessId, MemoryId};
use cgra_tv_solve::Prover;
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

/// How many copies are looked through.
const MAX_COPIES: usize = 8;

/// What some reads take in one iteration, if the plan's hints are right.
#[derive(Clone, PartialEq)]
enum Taken {
    Element(MemoryId, Vec<Int>),
    /// A constant, which may stand for any element that was never written.
    Constant,
    Nothing,
}

/// The groups of reads of one view.
struct Groups<'a> {
    pair: &'a Pair<'a>,
    view: &'a View<'a>,
    numbers: Vec<usize>,
    /// For each, whether it has ports that the view's kernels do not use, as that of another lane does.
    is_spare: Vec<bool>,
    /// By iteration, what each group takes.
    taken: FxHashMap<Vec<Int>, Vec<Taken>>,
}

pub fn witness(pair: &Pair, prover: &Prover) -> Result<Witness> {
    let (mut witness, prover) = (Witness::default(), &prover.unrecorded());
    for (position, view) in pair.views().iter().enumerate() {
        let reads = pair.flow.plan.reads.iter().filter(|read| read.statement == view.statement);
        let numbers = reads.map(|read| read.load).sorted().dedup().collect_vec();
        let is_spare = spare_groups(pair, view, &numbers);
        let mut groups = Groups { pair, view, numbers, is_spare, taken: FxHashMap::default() };
        let (mut used, mut unmatched) = (Vec::new(), Vec::new());
        for load in loads(pair, view) {
            let ranked = groups.ranked(load)?;
            let candidates = ranked.iter().take_while(|&&(misses, _)| misses == 0).map(|&(_, group)| group);
            match choose(&candidates.collect_vec(), |group| pair.accepts(prover, view, load, group))? {
                Some(group) => {
                    witness.groups.insert((position, load), group);
                    used.push(group);
                }
                None => unmatched.push((load, ranked)),
            }
        }
        // The checker refuses these, at an iteration that leads the search for a wrong element.
        for (load, ranked) in unmatched {
            let nearest = ranked.into_iter().map(|(_, group)| group).find(|group| !used.contains(group));
            witness.groups.extend(nearest.map(|group| ((position, load), group)));
        }
    }
    Ok(witness)
}

fn spare_groups(pair: &Pair, view: &View, numbers: &[usize]) -> Vec<bool> {
    let kernels = &pair.flow.kernels;
    let outputs = view.stores.iter().map(|(buffer, _)| kernels.outputs[&buffer.name].value);
    let used: FxHashSet<_> = kernels.terms.variables(outputs).into_iter().collect();
    let is_unused = |read: &&Read| matches!(&read.source, Source::Buffer { port, .. } if !used.contains(&kernels.inputs[port].value));
    numbers.iter().map(|&group| pair.cases(view.statement, group).iter().all(is_unused)).collect()
}

/// The only candidate, or else the first that is accepted.
fn choose(candidates: &[usize], accepts: impl Fn(usize) -> Result<bool>) -> Result<Option<usize>> {
    for &group in candidates {
        if candidates.len() == 1 || accepts(group)? {
            return Ok(Some(group));
        }
    }
    Ok(None)
}

/// Of the first, the last, and two whose indices differ from loop to loop, those that are in `domain`.
fn sample_iterations(domain: &System) -> Vec<Vec<Int>> {
    let Some(domain) = domain.tightened() else { return Vec::new() };
    let extents = domain.spans.iter().map(|span| span.count()).collect_vec();
    let count: Int = extents.iter().product();
    let point = |rank| {
        affine::unrank(&extents, rank).iter().zip(&domain.spans).map(|(index, span)| index + span.low).collect_vec()
    };
    let ranks = [0, count - 1, count * 382 / 1000, count * 707 / 1000];
    ranks.into_iter().unique().map(point).filter(|point| domain.contains(point)).collect()
}

/// The loads that the stores of `view` use.
fn loads(pair: &Pair, view: &View) -> Vec<AccessId> {
    let roots = view.stores.iter().flat_map(|(_, store)| [store.access.value, store.access.poison]);
    let variables = pair.program.terms.variables(roots);
    variables.iter().filter_map(|variable| pair.program.loads.get(variable).copied()).unique().collect()
}

impl Groups<'_> {
    /// Each group, with the number of samples in which it has not the element of `load`. The likeliest come first: of those
    /// that have it in all, the ones that the kernels use, and then those that keep to the load's subscripts where it does not matter.
    fn ranked(&mut self, load: AccessId) -> Result<Vec<(usize, usize)>> {
        let (pair, view, memory) = (self.pair, self.view, self.pair.program.accesses[load].memory);
        let (mut misses, mut strays) = (vec![0; self.numbers.len()], vec![0; self.numbers.len()]);
        let pieces = pair.pieces(view, load)?;
        for piece in &pieces {
            self.count_misses(&view.domain.and(&piece.when), memory, &piece.index, &mut misses);
        }
        if let Some(piece) = pieces.first().filter(|piece| !piece.when.is_empty()) {
            self.count_misses(&view.domain, memory, &piece.index, &mut strays);
        }
        let ranked = itertools::izip!(misses, &self.is_spare, strays, &self.numbers).sorted();
        Ok(ranked.map(|(misses, .., &group)| (misses, group)).collect())
    }

    fn count_misses(&mut self, domain: &System, memory: MemoryId, index: &[Expr], misses: &mut [usize]) {
        let Self { pair, view, numbers, taken, .. } = self;
        for at in sample_iterations(domain) {
            let wanted = Taken::Element(memory, affine::all_at(index, &at));
            let of_group =
                |&group: &usize| taken_by(pair, pair.cases(view.statement, group), &at, 0).unwrap_or(Taken::Nothing);
            let all = taken.entry(at.clone()).or_insert_with(|| numbers.iter().map(of_group).collect());
            let may_be_unwritten = pair.program.memories[memory].first.is_none();
            for (count, own) in misses.iter_mut().zip(all) {
                *count += usize::from(*own != wanted && !(may_be_unwritten && *own == Taken::Constant));
            }
        }
    }
}

/// For the iteration `at` of the statement of `cases`, which lies `depth` copies back.
fn taken_by(pair: &Pair, cases: &[&Read], at: &[Int], depth: usize) -> Option<Taken> {
    let read = cases.iter().find(|case| case.when.contains(at)).filter(|_| depth <= MAX_COPIES)?;
    let iteration = affine::all_at(&read.iteration, at);
    let (store, iteration) = match read.source {
        Source::Constant(_) => return Some(Taken::Constant),
        Source::Known { store } => {
            (pair.store(store).filter(|store| store.access.loops.len() == iteration.len())?, iteration)
        }
        Source::Buffer { buffer, .. } => {
            let own = &pair.flow.plan.buffers[buffer];
            match own.producer {
                Producer::Host { array } => {
                    let memory = pair.program.memories.position(|memory| memory.first == Some(array))?;
                    return Some(Taken::Element(memory, affine::all_at(&own.element, &iteration)));
                }
                Producer::Port(Contents::Copy { load }) => {
                    return taken_by(pair, pair.cases(own.statement, load), &iteration, depth + 1);
                }
                Producer::Port(Contents::Stores(_)) => {
                    let held = pair.held[buffer]
                        .iter()
                        .find(|held| held.conditions.iter().all(|bound| bound.at(&iteration) >= 0))?;
                    (held.store, affine::all_at(held.iteration, &iteration))
                }
            }
        }
    };
    Some(Taken::Element(store.access.memory, affine::all_at(&store.access.index, &iteration)))
}
