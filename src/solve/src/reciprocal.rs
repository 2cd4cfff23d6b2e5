//! Finds the signals that divide by a constant in some other way, as a product with a reciprocal does.
//!
//! This comes before any rewriting, which narrows such a circuit until its dividend is no longer a signal.

use std::time::Instant;

use cgra_tv_ir::term::{Copier, Op, Term, Terms};
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::question::Decision;
use super::{Claim, Prover, Simulation, cut};

const LANES: usize = 128;
/// How many signals that look like a quotient, and how many that look like its dividend, are tried.
const MAX_CANDIDATES: usize = 3;

/// The claims with a division in the place of each such signal, or `None` if there is none.
pub fn recognise(prover: &Prover, terms: &Terms, claims: &[Claim], deadline: Instant) -> Option<Vec<Claim>> {
    let roots = claims.iter().flat_map(|claim| claim.parts()).collect_vec();
    let mut cone = terms.cone(roots.iter().copied());
    cone.retain(|&term| terms.node(term).is_narrow() && !terms.is_constant(term));
    let divides = |term: Term| matches!(terms.op(term), Op::Udiv | Op::Urem | Op::Sdiv | Op::Srem);
    let is_by_constant = |&term: &Term| divides(term) && terms.is_constant(terms.node(term).operands()[1]);
    let divisions = Some(cone.iter().copied().filter(is_by_constant).collect_vec()).filter(|all| !all.is_empty())?;

    let mut simulation = Simulation::new(terms, &roots, LANES);
    let mut class_of = |term: Term| (terms.width(term), simulation.signature(term));
    let classes = cone.iter().copied().into_group_map_by(|&term| class_of(term));
    let mut found = FxHashMap::<Term, (Op, Term, Term)>::default();
    for division in divisions {
        let node = terms.node(division);
        let [signals, dividends] = [division, node.operands()[0]]
            .map(|term| classes.get(&class_of(term)).into_iter().flatten().copied().rev());
        let signals = signals.filter(|&signal| !divides(signal)).take(MAX_CANDIDATES);
        for (signal, dividend) in signals.cartesian_product(dividends.take(MAX_CANDIDATES)) {
            if signal <= dividend || found.contains_key(&signal) || Instant::now() >= deadline {
                continue;
            }
            let divided = terms.binary(node.op, dividend, node.operands()[1]);
            let (store, claim) = cut::question(terms, [divided, signal], &[dividend]);
            let is_local = store.variables(claim.parts()).len() == 1;
            if is_local && matches!(prover.decide(&store, claim, deadline), Decision::Holds) {
                found.insert(signal, (node.op, dividend, node.operands()[1]));
            }
        }
    }

    let mut copier = Copier::new(terms, terms);
    for (&signal, &(op, dividend, divisor)) in found.iter().sorted_by_key(|&(&signal, _)| signal) {
        let dividend = copier.copy(dividend);
        copier.bind(signal, terms.binary(op, dividend, divisor));
    }
    (!found.is_empty()).then(|| claims.iter().map(|claim| claim.map(|term| copier.copy(term))).collect())
}
