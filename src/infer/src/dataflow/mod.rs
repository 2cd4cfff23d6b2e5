//! Finds the reads of a plan that stand for each load of its source.
//!
//! The right reads have the load's element in every iteration, so a few iterations rule out nearly all others. The prover
//! is asked only where several groups of reads are left, as when a statement loads one element at two times.

use cgra_tv_check::dataflow::{Pair, Witness};
use cgra_tv_ir::affine::{self, Int};
use cgra_tv_ir::error::Result;
use cgra_tv_ir::program::plan::{Producer, Read, Source, StatementId};
use cgra_tv_ir::program::{AccessId, MemoryId};
use cgra_tv_solve::Prover;
use itertools::Itertools;

/// A memory of the source, and an element of it.
type Element = (MemoryId, Vec<Int>);

/// The reads with one `load` number.
struct Group {
    number: usize,
    /// What they read in each sample iteration, if anything.
    elements: Vec<Option<Element>>,
}

pub fn witness(pair: &Pair, prover: &Prover) -> Result<Witness> {
    let (mut witness, prover) = (Witness::default(), &prover.unrecorded());
    for statement in pair.flow.plan.statements.indices() {
        let samples = sample_iterations(&pair.flow.plan.statements[statement].extents);
        let groups = groups(pair, statement, &samples);
        let (mut taken, mut unmatched) = (Vec::new(), Vec::new());
        for load in loads(pair, statement) {
            let access = &pair.program.accesses[load];
            let elements = samples.iter().map(|at| Some((access.memory, affine::all_at(&access.index, at))));
            let elements = elements.collect_vec();
            let candidates = groups.iter().filter(|group| group.elements == elements).map(|group| group.number);
            match choose(&candidates.collect_vec(), |group| pair.accepts(prover, statement, load, group))? {
                Some(group) => {
                    witness.groups.insert((statement, load), group);
                    taken.push(group);
                }
                None => unmatched.push((load, elements)),
            }
        }
        // The checker refuses these, at an iteration that leads the search for a wrong element.
        for (load, elements) in unmatched {
            let differences = |group: &&Group| group.elements.iter().zip(&elements).filter(|(a, b)| a != b).count();
            let nearest = groups.iter().filter(|group| !taken.contains(&group.number)).min_by_key(differences);
            witness.groups.extend(nearest.map(|group| ((statement, load), group.number)));
        }
    }
    Ok(witness)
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

/// The first, the last, and two whose indices differ from loop to loop.
fn sample_iterations(extents: &[Int]) -> Vec<Vec<Int>> {
    let count: Int = extents.iter().product();
    let ranks = [0, count - 1, count * 382 / 1000, count * 707 / 1000];
    ranks.into_iter().unique().map(|rank| affine::unrank(extents, rank)).collect()
}

/// The loads that the stores of `statement` use.
fn loads(pair: &Pair, statement: StatementId) -> Vec<AccessId> {
    let buffers = pair.flow.plan.buffers.iter().filter(|buffer| buffer.statement == statement);
    let stores = buffers.filter_map(|buffer| pair.store_of(buffer));
    let variables = pair.program.terms.variables(stores.flat_map(|store| [store.access.value, store.access.poison]));
    variables.iter().filter_map(|variable| pair.program.loads.get(variable).copied()).unique().collect()
}

fn groups(pair: &Pair, statement: StatementId, samples: &[Vec<Int>]) -> Vec<Group> {
    let reads = pair.flow.plan.reads.iter().filter(|read| read.statement == statement);
    let group = |(number, cases): (usize, Vec<&Read>)| {
        let element = |at: &Vec<Int>| element_read(pair, cases.iter().find(|case| case.when.contains(at))?, at);
        Group { number, elements: samples.iter().map(element).collect() }
    };
    reads.into_group_map_by(|read| read.load).into_iter().sorted_by_key(|&(number, _)| number).map(group).collect()
}

/// The element whose word `read` takes in the iteration `at`, if the plan's hints are right.
fn element_read(pair: &Pair, read: &Read, at: &[Int]) -> Option<Element> {
    let iteration = affine::all_at(&read.iteration, at);
    let store = match read.source {
        Source::Known { store } => pair.store(store).filter(|store| store.access.loops.len() == iteration.len())?,
        Source::Buffer { buffer, .. } => {
            let buffer = &pair.flow.plan.buffers[buffer];
            if let Producer::Host { array } = buffer.producer {
                let memory = pair.program.memories.position(|memory| memory.first == Some(array))?;
                return Some((memory, affine::all_at(&buffer.element, &iteration)));
            }
            pair.store_of(buffer)?
        }
    };
    Some((store.access.memory, affine::all_at(&store.access.index, &iteration)))
}
