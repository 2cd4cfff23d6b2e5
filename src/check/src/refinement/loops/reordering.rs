//! Two stores write the same if they write reductions of the same terms, in whatever order.
//!
//! From each store, the root, a tree of instances leads back through the operands that are loads. Each instance in it is read
//! by exactly one other, which runs later, so the root writes the combination of all the other operands of all the instances:
//! its contributions. The witness gives both trees and a bijection between their contributions. That each pair of those is
//! equal is a goal of the induction. For an idempotent op, "at least one" does in place of "exactly one".
//!
//! Constants that may be repeated, such as the zero with which each lane of a vector starts, are not counted.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use cgra_tv_ir::error::Result;
use cgra_tv_ir::program::Side::{Earlier, Later};
use cgra_tv_ir::program::{AccessId, Combiner, Side};
use cgra_tv_ir::term::Term;
use cgra_tv_solve::Prover;
use cgra_tv_solve::presburger::isl::{Map, Set};
use itertools::Itertools;

use super::folds::{Fold, Operand};
use super::model::{Model, Source};
use super::state::Writer;
use super::{Models, projection, selection, unmatched};
use crate::{Obligation, Proof, Proved};

/// All its maps are from the pairs of instances of the two roots.
pub struct Reordering {
    pub combiner: Combiner,
    pub trees: [Tree; 2],
    pub constants: [Vec<Constant>; 2],
    pub matches: Vec<Match>,
}

pub struct Tree {
    /// The instances of each store that are in it.
    pub nodes: BTreeMap<AccessId, Map>,
    pub edges: BTreeSet<Edge>,
}

/// Where this operand of `node` reads what `source` wrote, it is no contribution, and that instance is in the tree.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Edge {
    pub node: AccessId,
    pub operand: usize,
    pub source: AccessId,
}

pub struct Contribution {
    pub store: AccessId,
    pub instances: Map,
}

/// Instances of the contribution at a position, which have one value.
pub struct Constant {
    pub contribution: usize,
    pub instances: Map,
    pub value: Term,
}

pub struct Match {
    /// By their positions.
    pub contributions: [usize; 2],
    /// An instance of the earlier one, followed by one of the later.
    pub instances: Map,
}

/// What is left to show of a reordering that is well formed.
pub(super) struct Reordered {
    pub lemma: Proved,
    pub goals: Vec<([Writer; 2], Set)>,
}

/// Whether a point and the dimensions `given` of its image determine the rest of that image.
pub fn determines(images: &Map, given: Range<usize>) -> Result<bool> {
    let [outer, inner] = images.dimensions();
    let is_known = |dimension: &usize| *dimension < outer || given.contains(&(dimension - outer));
    let (known, rest): (Vec<usize>, Vec<usize>) = (0..outer + inner).partition(is_known);
    selection(outer + inner, known).on(&images.pairs()).reversed().then(&selection(outer + inner, rest)).is_function()
}

impl Model {
    pub fn fold(&self, store: AccessId, combiner: Combiner) -> Option<&Fold> {
        self.folds.get(&store).filter(|fold| fold.combiner.is_none_or(|own| own == combiner))
    }

    /// A store that is no fold is its own operand.
    pub fn operands(&self, store: AccessId, combiner: Combiner) -> Vec<Operand> {
        let itself = || vec![Operand { store, domain: self.stores[&store].domain.clone(), link: None }];
        self.fold(store, combiner).map_or_else(itself, |fold| fold.operands.clone())
    }

    /// From the instances of an edge's node to those of its source.
    pub fn link(&self, edge: Edge, combiner: Combiner) -> Option<Map> {
        let operand = self.fold(edge.node, combiner)?.operands.get(edge.operand)?;
        let load = &self.loads[&operand.link?];
        let (_, read) = load.sources.iter().find(|(source, _)| *source == Source::Store(edge.source))?;
        Some(projection(self.stores[&edge.node].depth, 0..load.depth).on(&operand.domain).then(read))
    }
}

/// Whether no two of the `instances` of one pair have one image under `link`.
pub fn is_read_once(instances: &Map, link: &Map) -> Result<bool> {
    let [readers, read] = link.dimensions();
    Ok(link.reversed().is_function()?
        || determines(&instances.then(&projection(readers, 0..readers).beside(link)), readers..readers + read)?)
}

impl Tree {
    pub fn contributions(&self, model: &Model, combiner: Combiner) -> Result<Vec<Contribution>> {
        let mut all = Vec::new();
        for (&node, instances) in &self.nodes {
            for (position, operand) in model.operands(node, combiner).into_iter().enumerate() {
                let edges = self.edges.iter().filter(|edge| (edge.node, edge.operand) == (node, position));
                let links = edges.filter_map(|&edge| model.link(edge, combiner));
                let instances = instances.onto(&links.fold(operand.domain, |rest, link| rest.without(&link.domain())));
                if !instances.wrapped().is_empty()? {
                    all.push(Contribution { store: operand.store, instances: instances.simplified() });
                }
            }
        }
        Ok(all)
    }
}

/// The instances that one side has not yet accounted for.
struct Account {
    all: Map,
    rest: Map,
}

struct Verifier<'a> {
    models: &'a Models<'a>,
    combiner: Combiner,
    proof: Proof,
}

impl Verifier<'_> {
    fn require_inside(&self, name: &'static str, set: &Set, outer: &Set) -> Result<()> {
        if self.proof.discharge(Obligation::subset(name, set, outer))? { Ok(()) } else { unmatched(name) }
    }

    fn require(&self, name: &'static str, holds: bool) -> Result<()> {
        if self.proof.discharge(Obligation::structural(name, holds)) { Ok(()) } else { unmatched(name) }
    }

    fn account(instances: &Map) -> Account {
        Account { all: instances.clone(), rest: instances.clone() }
    }

    fn book(&self, account: Option<&mut Account>, part: &Map) -> Result<()> {
        let Some(Account { all, rest }) = account else { return unmatched("a reduction has no such part") };
        let available = if self.combiner.is_idempotent() { &*all } else { &*rest };
        self.require_inside("no term of a reduction counts twice", &part.wrapped(), &available.wrapped())?;
        *rest = rest.without(part);
        Ok(())
    }

    fn close<'a>(&self, accounts: impl IntoIterator<Item = &'a Account>) -> Result<()> {
        let name = "each term of a reduction counts";
        for account in accounts {
            if !self.proof.discharge(Obligation::empty_set(name, &account.rest.wrapped()))? {
                return unmatched(name);
            }
        }
        Ok(())
    }

    fn require_tree(&self, model: &Model, tree: &Tree, root: AccessId, at: &Map) -> Result<()> {
        self.require("a reduction is made of stores", tree.nodes.keys().all(|node| model.stores.contains_key(node)))?;
        let mut accounts: BTreeMap<_, _> = tree.nodes.iter().map(|(&node, all)| (node, Self::account(all))).collect();
        self.book(accounts.get_mut(&root), at)?;
        for &edge in &tree.edges {
            let Some((instances, link)) = tree.nodes.get(&edge.node).zip(model.link(edge, self.combiner)) else {
                return unmatched("a reduction has no such edge");
            };
            let is_read_once = self.combiner.is_idempotent() || is_read_once(instances, &link)?;
            self.require("a partial result is read once", is_read_once)?;
            self.book(accounts.get_mut(&edge.source), &instances.then(&link))?;
        }
        let folds = tree.nodes.keys().filter_map(|&node| model.fold(node, self.combiner));
        folds.for_each(|fold| self.proof.include(&fold.lemma));
        self.close(accounts.values())
    }

    /// The later reduction may have the fast-math flags that every op of the earlier has, where the earlier has an op.
    /// Gives whether it has any.
    fn require_flags(&self, trees: &[Tree; 2], pairs: &Set) -> Result<bool> {
        let [old, new] = Side::BOTH.map(|side| {
            let fold = |(&node, instances): (&AccessId, &Map)| {
                Some((self.models.sides[side].fold(node, self.combiner)?, instances.domain()))
            };
            trees[side].nodes.iter().filter_map(fold).collect_vec()
        });
        let stated = old.iter().fold(u8::MAX, |all, (fold, _)| all & fold.flags_of_all);
        let combining = old.iter().filter(|(fold, _)| fold.always_combines);
        let combining = combining.fold(pairs.without(pairs), |all, (_, own)| all.or(own));
        let (name, flagged) =
            ("the later reduction has no new flag", new.iter().filter(|(fold, _)| fold.flags_of_some != 0));
        for (fold, own) in flagged.clone() {
            self.require(name, fold.flags_of_some & !stated == 0)?;
            self.require_inside(name, own, &combining)?;
        }
        Ok(flagged.count() > 0)
    }

    /// A constant that is not counted must be neutral, or be absorbed by one of either side.
    fn require_absorbed(&self, constants: &[Vec<Constant>; 2], has_flags: bool) -> Result<()> {
        let (t, combiner) = (self.models.t, self.combiner);
        for (side, Constant { instances, value, .. }) in
            Side::BOTH.into_iter().flat_map(|side| constants[side].iter().map(move |own| (side, own)))
        {
            // A flag may turn any other into poison.
            let is_harmless = !has_flags || combiner.is_finite(t, *value);
            if !combiner.absorbs(t, *value, *value)
                || is_harmless && combiner.neutral(t, t.width(*value)) == Some(*value)
            {
                continue;
            }
            let mut absorbed = instances.domain().without(&instances.domain());
            for other_side in Side::BOTH {
                let absorbs = |other: &&Constant| match other.value == *value {
                    true => other_side != side,
                    false => is_harmless && combiner.absorbs(t, other.value, *value),
                };
                absorbed = constants[other_side]
                    .iter()
                    .filter(absorbs)
                    .fold(absorbed, |all, other| all.or(&other.instances.domain()));
            }
            self.require_inside("both reductions start from the same constants", &instances.domain(), &absorbed)?;
        }
        Ok(())
    }
}

impl Reordering {
    /// An error says what is wrong with it.
    pub(super) fn verify(
        &self,
        models: &Models,
        roots: [AccessId; 2],
        pairs: &Set,
        prover: &Prover,
    ) -> Result<Reordered> {
        let (t, combiner) = (models.t, self.combiner);
        let verifier = Verifier { models, combiner, proof: Proof::new(prover) };
        // Otherwise the roots might be their own contributions, and the induction would go in a circle.
        let combines =
            |side: Side| models.sides[side].folds.get(&roots[side]).is_some_and(|fold| fold.combiner == Some(combiner));
        verifier.require("a root of a reduction combines its operands", Side::BOTH.into_iter().any(combines))?;
        let [old, new] = Side::BOTH.map(|side| &models.sides[side].stores[&roots[side]]);
        let (width, both) = (t.width(old.effect.signal.value), old.depth + new.depth);
        let (mut contributions, mut accounts, mut goals) =
            ([Vec::new(), Vec::new()], [Vec::new(), Vec::new()], Vec::new());
        for (side, own) in [(Earlier, 0..old.depth), (Later, old.depth..both)] {
            verifier.require_tree(
                &models.sides[side],
                &self.trees[side],
                roots[side],
                &projection(both, own).on(pairs),
            )?;
            contributions[side] = self.trees[side].contributions(&models.sides[side], combiner)?;
            accounts[side] = contributions[side].iter().map(|own| Verifier::account(&own.instances)).collect_vec();
            for Constant { contribution, instances, value } in &self.constants[side] {
                let own = contributions[side]
                    .get(*contribution)
                    .filter(|_| t.is_constant(*value) && t.width(*value) == width);
                let Some(own) = own else { return unmatched("a reduction has no such constant") };
                verifier.require_inside(
                    "a constant is a term of its reduction",
                    &instances.wrapped(),
                    &own.instances.wrapped(),
                )?;
                if combiner.absorbs(t, *value, *value) {
                    verifier.book(accounts[side].get_mut(*contribution), instances)?;
                }
                let mut writers = [Writer::Constant(*value); 2];
                writers[side] = Writer::Source(Source::Store(own.store));
                goals.push((writers, instances.range()));
            }
        }
        let has_flags = verifier.require_flags(&self.trees, pairs)?;
        verifier.require_absorbed(&self.constants, has_flags)?;
        for Match { contributions: positions, instances } in &self.matches {
            let [Some(old), Some(new)] = Side::BOTH.map(|side| contributions[side].get(positions[side])) else {
                return unmatched("a reduction has no such term");
            };
            let [first, second] = [old, new].map(|own| own.instances.dimensions()[1]);
            for (side, own) in [(Earlier, 0..first), (Later, first..first + second)] {
                let is_unique = combiner.is_idempotent() || determines(instances, own.clone())?;
                verifier.require("a term of a reduction has one counterpart", is_unique)?;
                verifier
                    .book(accounts[side].get_mut(positions[side]), &instances.then(&projection(first + second, own)))?;
            }
            goals.push(([old, new].map(|own| Writer::Source(Source::Store(own.store))), instances.range()));
        }
        verifier.close(accounts.iter().flatten())?;
        Ok(Reordered { lemma: verifier.proof.conclude()?, goals })
    }
}
