//! The step of the induction: whether two stores write the same if the loads that the witness pairs read the same.
//!
//! Where the later leaf of a pair only refines the earlier, the later store still refines the earlier, since no op gives more
//! poison or undefined behaviour for less poison.

use cgra_tv_ir::program::Side::{Earlier, Later};
use cgra_tv_ir::term::{Copier, Op, Term, Terms};
use cgra_tv_solve::{Claim, Prover};
use itertools::Itertools;

use super::{Leaf, Models, State};
use crate::{Obligation, Proof, Proved};

/// Pairs of positions among the leaves: the earlier program's, and the later one's.
pub type Pairing = Vec<[usize; 2]>;

/// Whether goals about the sources of two leaves would show that they read the same. Those of one class read the same cells,
/// so first contents of the caller's need no goal. Any others must each read one word that some store writes.
fn can_pair(models: &Models, old: &Leaf, new: &Leaf) -> bool {
    let is_initialised = |leaf: &Leaf| models.is_shared(leaf) || !leaf.is_first();
    let are_alike = old.class().is_some() && old.class() == new.class() && is_initialised(old) && is_initialised(new);
    (old.side, new.side) == (Earlier, Later)
        && models.t.width(old.signal.value) == models.t.width(new.signal.value)
        && (are_alike || old.can_open() && new.can_open())
}

/// In order.
pub(super) fn disjuncts(t: &Terms, bit: Term) -> Vec<Term> {
    let ors = t.cone_until([bit], |term| t.op(term) != Op::Or);
    let operands = ors.into_iter().flat_map(|or| t.node(or).operands().to_vec());
    operands.chain([bit]).filter(|&term| t.op(term) != Op::Or).sorted().dedup().collect()
}

impl State {
    /// `None` also for a pairing that is ill formed.
    pub(super) fn prove_under(
        &self,
        pairing: &Pairing,
        models: &Models,
        may_load_poison: bool,
        prover: &Prover,
    ) -> Option<Proved> {
        let is_pair = |pair: &[usize; 2]| matches!(pair.map(|at| self.leaves.get(at)), [Some(old), Some(new)] if can_pair(models, old, new));
        if !pairing.iter().all(is_pair) || !pairing.as_flattened().iter().all_unique() {
            return None;
        }
        let (t, claims) = (models.t, self.claims(pairing, models, may_load_poison));
        if !prover.may_prove(t, &claims) {
            return None;
        }
        let proof = Proof::new(prover);
        proof.discharge(Obligation::equal("two stores write the same if their loads read the same", t, &claims));
        proof.conclude().ok()
    }

    fn claims(&self, pairing: &Pairing, models: &Models, may_load_poison: bool) -> Vec<Claim> {
        let (t, leaves, mut copier) = (models.t, &self.leaves, Copier::new(models.t, models.t));
        for leaf in leaves {
            if leaf.is_first() {
                copier.bind(leaf.signal.poison, t.truth(!models.is_shared(leaf)));
            } else if leaf.side == Earlier && !may_load_poison {
                copier.bind(leaf.signal.poison, t.truth(false));
            }
        }
        for [old, new] in pairing.iter().map(|pair| pair.map(|at| leaves[at].signal)) {
            let poison = copier.copy(old.poison);
            copier.bind(new.value, old.value);
            copier.bind(new.poison, poison);
        }
        let when = t.and(self.bind_indices(t, &mut copier), t.not(models.waived));
        let [[before, poison, hazard], [after, later_poison, later_hazard]] = self
            .effects
            .map(|effect| [effect.signal.value, effect.signal.poison, effect.hazard].map(|term| copier.copy(term)));
        let (never, is_defined) = (t.truth(false), t.and(when, t.not(hazard)));
        let has_value = t.and(is_defined, t.not(poison));
        let added = |old: Term, new: Term| {
            let (known, all) = (disjuncts(t, old), disjuncts(t, new));
            if all.iter().all(|bit| known.binary_search(bit).is_ok()) { never } else { new }
        };
        let mut claims = vec![
            Claim { before, after, when: has_value },
            Claim { before: never, after: added(poison, later_poison), when: has_value },
            Claim { before: never, after: added(hazard, later_hazard), when: is_defined },
        ];
        for (&old, &new) in
            pairing.iter().flat_map(|&[old, new]| leaves[old].subscripts.iter().zip(&leaves[new].subscripts))
        {
            claims.push(Claim { before: copier.copy(old), after: copier.copy(new), when: is_defined });
        }
        claims.retain(|claim| claim.before != claim.after);
        claims
    }

    /// Replaces each bounded index by its least value plus a few free bits, which keeps simulation inside its range. Gives the
    /// bit that is 1 where none is past its greatest value.
    fn bind_indices(&self, t: &Terms, copier: &mut Copier) -> Term {
        let mut are_inside = t.truth(true);
        for index in self.indices.iter().filter(|index| t.width(index.stand_in) > 1 && !index.is_invariant) {
            let Some([low, high]) = index.bounds.flatten() else { continue };
            let (width, bits) = (t.width(index.stand_in), (high - low).ilog2() + 1);
            let above = t.variable(bits.min(width));
            are_inside = t.and(are_inside, t.at_most(false, above, t.number_like(above, (high - low) as u64)));
            copier.bind(index.stand_in, t.add(t.zext(above, width), t.number(width, low as u64)));
        }
        are_inside
    }
}
