//! Cut points: the neighbourhood of two signals, with everything beyond it replaced by free variables.
//!
//! Signals that are equal for all values of those variables are equal. The converse does not hold.

use std::collections::BTreeMap;

use cgra_tv_ir::term::{Copier, Term, Terms};

use super::Claim;

#[derive(Clone, Copy)]
pub struct Reach {
    /// How many operators deep the cut lies.
    pub depth: u32,
    /// How many of those may be terms that both signals use.
    pub shared: u32,
}

pub const WIDENING: [Reach; 7] = [
    Reach { depth: 2, shared: 0 },
    Reach { depth: 4, shared: 0 },
    Reach { depth: 8, shared: 0 },
    Reach { depth: 64, shared: 0 },
    Reach { depth: 4, shared: 1 },
    Reach { depth: 8, shared: 2 },
    Reach { depth: 64, shared: 4 },
];

/// For signals that are likely to be two spellings of one small function.
pub const LOCAL: [Reach; 3] =
    [Reach { depth: 4, shared: 0 }, Reach { depth: 10, shared: 0 }, Reach { depth: 10, shared: 1 }];

const MAX_INNER_TERMS: usize = 300;

const FIRST: u8 = 1;
const SECOND: u8 = 2;

/// How a term is reached from the two signals, along the shortest path.
struct Path {
    /// Which of them use it: `FIRST`, `SECOND` or both.
    sides: u8,
    depth: u32,
    shared: u32,
}

/// The terms at the cut, or `None` if too much lies above it.
pub fn leaves(terms: &Terms, signals: [Term; 2], reach: Reach) -> Option<Vec<Term>> {
    // Users have larger handles, so taking the largest first sees all uses of a term before the term.
    let start = |sides| Path { sides, depth: 0, shared: 0 };
    let mut pending = BTreeMap::from([(signals[0], start(FIRST)), (signals[1], start(SECOND))]);
    let (mut leaves, mut inner) = (Vec::new(), 0);
    while let Some((term, Path { sides, depth, shared })) = pending.pop_last() {
        let shared = shared + u32::from(sides == FIRST | SECOND);
        if terms.is_constant(term) {
            continue;
        } else if terms.is_variable(term) || depth >= reach.depth || shared > reach.shared {
            leaves.push(term);
            continue;
        }
        inner += 1;
        if inner > MAX_INNER_TERMS {
            return None;
        }
        for &operand in terms.node(term).operands() {
            let known = pending.entry(operand).or_insert(Path { sides, depth: depth + 1, shared });
            known.sides |= sides;
            known.depth = known.depth.min(depth + 1);
            known.shared = known.shared.min(shared);
        }
    }
    Some(leaves)
}

/// The claim that the signals are equal above `leaves`, in a store of its own.
pub fn question(terms: &Terms, signals: [Term; 2], leaves: &[Term]) -> (Terms, Claim) {
    let store = Terms::default();
    let mut copier = Copier::new(terms, &store);
    for &leaf in leaves {
        copier.bind(leaf, store.variable_like(terms.node(leaf)));
    }
    let claim = Claim::always(&store, copier.copy(signals[0]), copier.copy(signals[1]));
    (store, claim)
}
