//! Finds the instances whose operands make up the result of a reduction.

use std::collections::{BTreeMap, BTreeSet};

use cgra_tv_check::refinement::loops::{Edge, Model, Source, Store, Tree, is_read_once, projection};
use cgra_tv_ir::error::Result;
use cgra_tv_ir::program::{AccessId, Combiner};
use cgra_tv_solve::presburger::isl::Map;
use itertools::Itertools;
use rustc_hash::FxHashSet;

fn edges(model: &Model, node: AccessId, combiner: Combiner) -> Vec<Edge> {
    let operands = model.fold(node, combiner).into_iter().flat_map(|fold| &fold.operands).enumerate();
    let links = operands.filter_map(|(position, operand)| Some((position, &model.loads[&operand.link?])));
    links
        .flat_map(|(operand, load)| {
            load.sources.iter().filter_map(move |(source, _)| Some(Edge { node, operand, source: source.store()? }))
        })
        .collect()
}

/// The stores that apply `combiner`, and the copies of what they write.
fn combining(model: &Model, combiner: Combiner) -> FxHashSet<AccessId> {
    let all = model.folds.keys().flat_map(|&node| edges(model, node, combiner));
    let readers = all.map(|edge| (edge.source, edge.node)).into_group_map();
    let applying = model.folds.iter().filter(|(_, fold)| fold.combiner == Some(combiner));
    let (mut pending, mut found) = (applying.map(|(&store, _)| store).collect_vec(), FxHashSet::default());
    while let Some(store) = pending.pop() {
        if found.insert(store) {
            pending.extend(readers.get(&store).into_iter().flatten());
        }
    }
    found
}

/// The instances that keep every equation that all of `instances` keep, with those about their cells.
fn widened(instances: &Map, store: &Store) -> Map {
    let (cells, both) = (store.cells.on(&store.domain), store.depth + store.cells.dimensions()[1]);
    let hull = instances.then(&projection(store.depth, 0..store.depth).beside(&cells)).affine_hull();
    hull.on(&instances.domain()).onto(&cells.pairs()).then(&projection(both, 0..store.depth))
}

/// `at` leads from a pair to its instance of `root`.
pub fn tree(model: &Model, root: AccessId, at: Map, combiner: Combiner) -> Result<Tree> {
    let mut tree = Tree { nodes: BTreeMap::from([(root, at)]), edges: BTreeSet::new() };
    let (combining, mut pending) = (combining(model, combiner), BTreeSet::from([root]));
    while let Some(node) = pending.pop_last() {
        for edge in edges(model, node, combiner).into_iter().filter(|edge| combining.contains(&edge.source)) {
            let Some(link) = model.link(edge, combiner) else { continue };
            let read = tree.nodes[&node].then(&link);
            // A partial result that several others read is a term of each, and a reduction by itself.
            let is_part = || -> Result<bool> {
                match combiner.is_exact() {
                    true => Ok(combiner.is_idempotent() || is_read_once(&tree.nodes[&node], &link)?),
                    false => link.reversed().is_function(),
                }
            };
            if read.wrapped().is_empty()? || !is_part()? {
                continue;
            }
            tree.edges.insert(edge);
            let grown = match tree.nodes.get(&edge.source) {
                None => read,
                Some(known) if read.wrapped().is_inside(&known.wrapped())? => continue,
                Some(known) if model.is_recurrent(Source::Store(edge.source)) => {
                    widened(&known.or(&read), &model.stores[&edge.source])
                }
                Some(known) => known.or(&read),
            };
            tree.nodes.insert(edge.source, grown.simplified());
            pending.insert(edge.source);
        }
    }
    Ok(tree)
}
