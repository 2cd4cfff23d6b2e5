//! The conjunction that maximises failing samples covered - w x benign samples covered - the cost of its predicates.
//!
//! It is a beam search on bit sets, in which nothing is kept that can no longer beat the best.

use itertools::Itertools;

const MAX_PREDICATES: usize = 10;
/// For each of the weights below.
const BEAM: usize = 5;
/// Shares of w. A conjunction that is still short is not judged by its benign samples alone.
const OUTLOOKS: [f64; 3] = [1.0, 0.1, 0.002];

/// The samples of which something holds.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Coverage {
    pub failing: Vec<u64>,
    pub benign: Vec<u64>,
}

pub fn packed(bits: impl Iterator<Item = bool>) -> Vec<u64> {
    let mut words = Vec::new();
    for (position, bit) in bits.enumerate() {
        words.resize(position / 64 + 1, 0);
        words[position / 64] |= u64::from(bit) << (position % 64);
    }
    words
}

fn common(first: &[u64], second: &[u64]) -> f64 {
    first.iter().zip(second).map(|(a, b)| (a & b).count_ones()).sum::<u32>().into()
}

impl Coverage {
    fn and(&self, other: &Self) -> Self {
        let both = |first: &[u64], second: &[u64]| first.iter().zip(second).map(|(a, b)| a & b).collect();
        Self { failing: both(&self.failing, &other.failing), benign: both(&self.benign, &other.benign) }
    }
}

#[derive(Clone)]
struct Conjunction {
    members: Vec<usize>,
    coverage: Coverage,
    cost: f64,
}

/// A conjunction of the beam, with one more predicate.
struct Extension {
    parent: usize,
    predicate: usize,
    /// Failing samples, less the cost. No further predicate raises it.
    ceiling: f64,
    benign: f64,
}

/// Positions among `predicates`, each of which has its cost.
pub fn best(all: &Coverage, predicates: &[(Coverage, f64)], benign_weight: f64) -> Vec<usize> {
    let mut best = (common(&all.failing, &all.failing) - benign_weight * common(&all.benign, &all.benign), Vec::new());
    let mut beam = vec![Conjunction { members: Vec::new(), coverage: all.clone(), cost: 0.0 }];
    for _ in 0..MAX_PREDICATES {
        let mut extensions = Vec::new();
        for (parent, Conjunction { members, coverage, cost }) in beam.iter().enumerate() {
            let present = common(&coverage.benign, &coverage.benign);
            for (predicate, (own, price)) in predicates.iter().enumerate() {
                let ceiling = common(&coverage.failing, &own.failing) - cost - price;
                let benign = if ceiling > best.0 { common(&coverage.benign, &own.benign) } else { continue };
                if ceiling - benign_weight * benign > best.0 {
                    best = (ceiling - benign_weight * benign, members.iter().copied().chain([predicate]).collect());
                }
                extensions.extend((0.0 < benign && benign < present).then_some(Extension {
                    parent,
                    predicate,
                    ceiling,
                    benign,
                }));
            }
        }
        extensions.retain(|extension| extension.ceiling > best.0);
        let grown = |&Extension { parent, predicate, .. }: &Extension| Conjunction {
            members: beam[parent].members.iter().copied().chain([predicate]).collect(),
            coverage: beam[parent].coverage.and(&predicates[predicate].0),
            cost: beam[parent].cost + predicates[predicate].1,
        };
        let leaders = OUTLOOKS.into_iter().flat_map(|share| {
            let score = |extension: &Extension| extension.ceiling - share * benign_weight * extension.benign;
            let ranked = extensions.iter().k_smallest_by(4 * BEAM, |a, b| score(b).total_cmp(&score(a)));
            ranked.map(grown).unique_by(|own| own.coverage.clone()).take(BEAM).collect_vec()
        });
        beam = leaders.unique_by(|own| own.coverage.clone()).collect();
    }
    // A predicate that came early may have been made needless by later ones.
    let mut members = best.1;
    for member in members.clone().into_iter().sorted_by(|&a, &b| predicates[b].1.total_cmp(&predicates[a].1)) {
        let others = members.iter().filter(|&&other| other != member);
        let rest = others.fold(all.clone(), |rest, &other| rest.and(&predicates[other].0));
        if common(&rest.benign, &predicates[member].0.benign) == common(&rest.benign, &rest.benign) {
            members.retain(|&other| other != member);
        }
    }
    members.sort_unstable();
    members
}
