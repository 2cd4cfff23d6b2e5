//! Proves a vector a lane at a time.
//!
//! A lane of the implementation is the logic that its bits of the result depend on. Where that reaches operands of other
//! lanes, as through a shared adder, it is first proved that the lane gives the same with those at 0. The lane is then
//! compared with them at 0. Both claims together are the one that was asked, so nothing is assumed.
//!
//! Claims that are the same up to the names of their variables are asked once. So is a more general claim, if each of
//! several is seen to be an instance of it.

use cgra_tv_ir::term::{Copier, Term, Terms};
use cgra_tv_solve::Claim;
use itertools::Itertools;
use rayon::prelude::*;
use rustc_hash::FxHashSet;

use super::obligations::lemma;
use super::{ComparisonId, Miter, Witness, are_comparable, is_word};
use crate::{Obligation, Proof};

const LANE_AGREES: &str = "each lane is independent of the others, and is the oracle's";

pub struct Lane {
    pub comparison: ComparisonId,
    /// The variables of other lanes that its logic reaches.
    pub foreign: Vec<Term>,
}

/// A lane's claim, split in two at its value with the foreign variables at 0.
pub struct IsolatedLane {
    pub comparison: ComparisonId,
    pub foreign: Vec<Term>,
    pub is_independent: Claim,
    agrees: Claim,
}

/// A claim in a store of its own.
pub struct LoneClaim {
    pub terms: Terms,
    pub claim: Claim,
}

pub struct Generalisation {
    pub general: LoneClaim,
    pub instances: Vec<Instance>,
}

pub struct Instance {
    /// Among the claims that the witness was given.
    pub position: usize,
    /// Each variable of the general claim, with the term that stands for it in this one.
    pub substitution: Vec<(Term, Term)>,
}

impl Lane {
    /// `None` if it is ill formed.
    pub(super) fn isolated(self, miter: &Miter) -> Option<IsolatedLane> {
        let (t, Self { comparison, foreign }) = (&miter.terms, self);
        let (claim, mut copier) = (miter.comparisons.get(comparison)?.agrees(), Copier::new(t, t));
        for &variable in &foreign {
            is_variable(t, variable).then(|| copier.bind(variable, t.number_like(variable, 0)))?;
        }
        let alone = if foreign.is_empty() { claim.after } else { copier.copy(claim.after) };
        let (is_independent, agrees) = (Claim { before: alone, ..claim }, Claim { after: alone, ..claim });
        Some(IsolatedLane { comparison, foreign, is_independent, agrees })
    }
}

fn is_variable(t: &Terms, term: Term) -> bool {
    t.contains(term) && t.is_variable(term) && t.node(term).index_width == 0
}

pub fn copy_claim(copier: &mut Copier, claim: Claim) -> Claim {
    let [before, after, when] = [claim.before, claim.after, claim.when].map(|term| copier.copy(term));
    Claim { before, after, when }
}

impl LoneClaim {
    fn new(t: &Terms, claim: Claim) -> Self {
        let terms = Terms::default();
        let claim = copy_claim(&mut Copier::new(t, &terms), claim);
        Self { terms, claim }
    }

    /// Whether `substitution` turns this claim into `other`. Terms are hash-consed, so equal handles are equal terms.
    fn has_instance(&self, other: &Self, substitution: &[(Term, Term)]) -> bool {
        let (t, mut copier) = (&self.terms, Copier::new(&self.terms, &other.terms));
        for &(variable, value) in substitution {
            if !is_variable(t, variable) || !is_word(&other.terms, value, t.width(variable)) {
                return false;
            }
            copier.bind(variable, value);
        }
        copy_claim(&mut copier, self.claim) == other.claim
    }
}

impl Generalisation {
    fn is_valid(&self, claims: &[LoneClaim]) -> bool {
        let LoneClaim { terms: t, claim } = &self.general;
        let holds = |Instance { position, substitution }: &Instance| {
            claims.get(*position).is_some_and(|other| self.general.has_instance(other, substitution))
        };
        are_comparable(t, claim.before, claim.after) && is_word(t, claim.when, 1) && self.instances.iter().all(holds)
    }
}

/// Proves the lanes in order, and gives the position of the first that it cannot.
pub(super) fn prove(proof: &Proof, t: &Terms, lanes: &[IsolatedLane], witness: &dyn Witness) -> Option<usize> {
    // Each claim of a new shape, and the position of the first lane that makes it.
    let (mut shapes, mut claims, mut owners) = (FxHashSet::default(), Vec::new(), Vec::new());
    for (position, lane) in lanes.iter().enumerate() {
        for claim in [lane.is_independent, lane.agrees].into_iter().filter(|claim| claim.before != claim.after) {
            let lone = LoneClaim::new(t, claim);
            if shapes.insert((lone.terms.shape(), lone.claim)) {
                claims.push(lone);
                owners.push(position);
            }
        }
    }
    let is_proved = |prover, LoneClaim { terms, claim }| {
        lemma(prover, Obligation::equal(LANE_AGREES, &terms, &[claim])).map(|lemma| proof.include(&lemma)).is_ok()
    };

    // The general claim may be false, or much harder, where each instance is true.
    let brief = proof.prover().within(proof.prover().timeout() / 16);
    let valid = witness.generalisations(&claims).into_iter().filter(|general| general.is_valid(&claims)).collect_vec();
    let instances = valid.into_par_iter().filter_map(|own| is_proved(&brief, own.general).then_some(own.instances));
    let covered: FxHashSet<usize> = instances.flatten_iter().map(|instance| instance.position).collect();

    let open = claims.into_iter().enumerate().filter(|(position, _)| !covered.contains(position)).collect_vec();
    open.into_par_iter().find_map_first(|(position, lone)| (!is_proved(proof.prover(), lone)).then(|| owners[position]))
}

pub(super) fn note(lanes: &[IsolatedLane]) -> Option<String> {
    let how = match lanes.iter().filter(|lane| !lane.foreign.is_empty()).count() {
        0 => "the logic of none reaches another's operands".into(),
        shared => format!("the logic of {shared} reaches others' operands, and is proved independent of them"),
    };
    (!lanes.is_empty()).then(|| format!("{} lanes, each checked alone; {how}", lanes.len()))
}
