//! Float sums and products whose grouping does not matter, as `--assume reassociation` or the `reassoc` flag grants.
//!
//! A tree of float additions becomes `total(summand(a) + summand(b) + ...)`, with integer additions between two
//! uninterpreted functions. Two such terms are equal for all those functions only if they have the same leaves, each as
//! often, and the normal form of integer sums finds that out. Products are treated in the same way. The constants of a tree
//! are folded into one, which is a regrouping too.

use std::hash::BuildHasher;

use cgra_tv_ir::program::Combiner;
use cgra_tv_ir::term::{BlackBox, Copier, Op, Term, Terms, Uninterpreted};
use itertools::Itertools;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::{Claim, Prover, Simulation, any_violation, simulate};

/// The integer sum counts modulo 2^64, so a tree with more leaves than this is kept as one leaf.
const MAX_LEAVES: u64 = 1 << 32;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Regrouping {
    pub sums: bool,
    pub products: bool,
}

/// The operation that a tree is made of. Differences belong to sums.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Family {
    is_product: bool,
    /// `None` for the fabric's units.
    format: Option<cgra_tv_ir::float::Format>,
}

#[derive(Clone, Copy)]
struct Tree {
    family: Family,
    /// Of the leaves that are not constant.
    sum: Term,
    constant: Option<Term>,
    leaves: u64,
}

impl Family {
    fn apply(self, t: &Terms, left: Term, right: Term) -> Term {
        let (name, unit) = if self.is_product { ("mul", BlackBox::Mul) } else { ("add", BlackBox::Add) };
        let of_format = |format| t.float_function(name, [format; 2], t.width(left), &[left, right]);
        self.format.and_then(of_format).unwrap_or_else(|| t.apply(unit, &[left, right]))
    }
}

fn summand(t: &Terms, leaf: Term) -> Term {
    t.uninterpreted(Uninterpreted::Summand, 64, &[leaf])
}

impl Tree {
    fn leaf(t: &Terms, family: Family, leaf: Term) -> Self {
        match t.is_constant(leaf) {
            true => Self { family, sum: t.number(64, 0), constant: Some(leaf), leaves: 1 },
            false => Self { family, sum: summand(t, leaf), constant: None, leaves: 1 },
        }
    }

    fn joined(self, t: &Terms, other: Self) -> Self {
        let constant = self.constant.into_iter().chain(other.constant).reduce(|a, b| self.family.apply(t, a, b));
        Self { sum: t.add(self.sum, other.sum), constant, leaves: self.leaves + other.leaves, ..self }
    }

    fn total(self, t: &Terms, width: u32) -> Term {
        let sum = self.constant.map_or(self.sum, |constant| t.add(self.sum, summand(t, constant)));
        t.uninterpreted(Uninterpreted::Total, width, &[sum, t.number(64, FxBuildHasher.hash_one(self.family))])
    }
}

/// Whether the later side seems to group one sum in two ways. Those are two values, which the flattened claims would take
/// for one, and which one sum of the earlier side does not allow.
pub(super) fn has_two_groupings(t: &Terms, flattened: &[Claim]) -> bool {
    let mut totals = t.cone(flattened.iter().map(|claim| claim.after));
    totals.retain(|&term| t.op(term) == Op::Apply(BlackBox::Uninterpreted(Uninterpreted::Total)));
    let mut simulation = Simulation::new(t, &totals, 16);
    !totals.iter().map(|&total| simulation.signature(total)).all_unique()
}

/// With whether it subtracts its second operand.
fn family(op: Op) -> Option<(Family, bool)> {
    let (name, format) = match op {
        Op::Apply(BlackBox::Add) => ("add", None),
        Op::Apply(BlackBox::Mul) => ("mul", None),
        Op::Apply(BlackBox::Any(function)) if function.is_computed() => (function.name(), Some(function.formats()[0])),
        _ => return None,
    };
    ["add", "sub", "mul"].contains(&name).then(|| (Family { is_product: name == "mul", format }, name == "sub"))
}

impl Prover {
    /// A quick test for a search that has no use for counterexamples. `false` says that simulation rules out a proof.
    pub fn may_prove(&self, t: &Terms, claims: &[Claim]) -> bool {
        let fails = |claims: &[Claim]| {
            let violation = any_violation(t, claims);
            Simulation::new(t, &[violation], 32).words(violation).contains(&1)
                || simulate::find_float_violation(t, violation, 64, self.deadline()).is_some()
        };
        claims.is_empty() || !fails(claims) || self.regrouping.flatten(t, claims).is_some_and(|flat| !fails(&flat))
    }

    /// Whether the operands of a tree of such ops may change their order.
    pub fn may_regroup(&self, combiner: Combiner) -> bool {
        match combiner {
            Combiner::Sum(_) => self.regrouping.sums,
            Combiner::Product(_) => self.regrouping.products,
            _ => true,
        }
    }
}

impl Regrouping {
    pub const ALL: Self = Self { sums: true, products: true };

    fn allows(self, family: Family) -> bool {
        if family.is_product { self.products } else { self.sums }
    }

    /// Whether an application of `op` may be regrouped with its neighbours.
    pub(super) fn covers(self, op: Op) -> bool {
        family(op).is_some_and(|(family, _)| self.allows(family))
    }

    /// The claims with their trees flattened, or `None` if no tree has more than one operation.
    pub(super) fn flatten(self, t: &Terms, claims: &[Claim]) -> Option<Vec<Claim>> {
        if self == Self::default() {
            return None;
        }
        let (mut copier, mut trees) = (Copier::new(t, t), FxHashMap::<Term, Tree>::default());
        for term in t.cone(claims.iter().flat_map(|claim| claim.parts())) {
            let node = t.node(term);
            let Some((family, subtracts)) = family(node.op).filter(|&(family, _)| self.allows(family)) else {
                continue;
            };
            let mut part = |operand: Term, is_negated: bool| match trees.get(&operand) {
                Some(&tree) if tree.family == family && tree.leaves < MAX_LEAVES && !is_negated => tree,
                _ => {
                    let leaf = copier.copy(operand);
                    let leaf = if is_negated { t.xor(leaf, t.signed_min(node.width)) } else { leaf };
                    Tree::leaf(t, family, leaf)
                }
            };
            let (left, right) = (part(node.operands()[0], false), part(node.operands()[1], subtracts));
            let tree = left.joined(t, right);
            copier.bind(term, tree.total(t, node.width));
            trees.insert(term, tree);
        }
        let is_nested = trees.values().any(|tree| tree.leaves > 2);
        is_nested.then(|| claims.iter().map(|claim| claim.map(|term| copier.copy(term))).collect())
    }
}
