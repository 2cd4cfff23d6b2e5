//! Which operands belong to which lane, and which lanes differ only in a number, such as their position.

use cgra_tv_check::bridge::Miter;
use cgra_tv_check::bridge::lanes::{Generalisation, Instance, Lane, LoneClaim, copy_claim};
use cgra_tv_ir::term::{Copier, Node, Term, Terms};
use cgra_tv_solve::Claim;
use indexmap::IndexMap;
use itertools::Itertools;
use rustc_hash::FxHashSet;

/// A lane's own operands are those that the oracle reads for it.
pub fn find(miter: &Miter) -> Vec<Lane> {
    let t = &miter.terms;
    let lanes = miter.comparisons.iter_enumerated().filter(|(_, comparison)| comparison.is_lane).collect_vec();
    let operands = lanes.iter().map(|(_, lane)| t.variables([lane.expected])).collect_vec();
    let all: FxHashSet<Term> = operands.iter().flatten().copied().collect();
    let mut found = Vec::new();
    for ((comparison, lane), own) in lanes.into_iter().zip(operands) {
        let mut foreign = t.variables([lane.actual]);
        foreign.retain(|variable| all.contains(variable) && own.binary_search(variable).is_err());
        found.push(Lane { comparison, foreign });
    }
    found
}

/// Equal for claims that differ only in their numbers.
#[derive(PartialEq, Eq, Hash)]
struct Outline {
    claim: Claim,
    /// Each term of the cone, with its width, and its node unless it is a number.
    cone: Vec<(Term, u32, Option<Node>)>,
}

impl Outline {
    fn of(&LoneClaim { terms: ref t, claim }: &LoneClaim) -> Self {
        let cone = t.cone([claim.before, claim.after, claim.when]).into_iter();
        Self {
            claim,
            cone: cone.map(|term| (term, t.width(term), t.as_number(term).is_none().then(|| t.node(term)))).collect(),
        }
    }
}

/// One claim for each family of several with one outline.
pub fn generalise(claims: &[LoneClaim]) -> Vec<Generalisation> {
    let mut families = IndexMap::<Outline, Vec<usize>>::new();
    for (position, lone) in claims.iter().enumerate() {
        families.entry(Outline::of(lone)).or_default().push(position);
    }
    let several = families.iter().filter(|(_, family)| family.len() > 1);
    several.map(|(outline, family)| anti_unify(claims, outline, family)).collect()
}

/// The first claim of `family`, with a variable for each number in which they differ.
/// Numbers that are equal in every one of the claims share a variable.
fn anti_unify(claims: &[LoneClaim], outline: &Outline, family: &[usize]) -> Generalisation {
    let (t, general) = (&claims[family[0]].terms, Terms::default());
    let cone = || outline.cone.iter().map(|&(term, ..)| term);
    let values_of =
        |&term: &Term| family.iter().filter_map(|&position| claims[position].terms.as_number(term)).collect_vec();
    let numbers = cone().filter(|&term| t.as_number(term).is_some()).into_group_map_by(values_of);

    let (mut copier, mut parameters) = (Copier::new(t, &general), Vec::new());
    for (values, uses) in numbers.into_iter().filter(|(values, _)| !values.iter().all_equal()).sorted() {
        let variable = general.variable(uses.iter().map(|&term| t.width(term)).min().expect("a group has a member"));
        uses.iter().for_each(|&term| copier.bind(term, general.zext(variable, t.width(term))));
        parameters.push((variable, values));
    }
    let claim = copy_claim(&mut copier, outline.claim);

    // The claims of a family have their variables under the same handles.
    let operands = cone().filter(|&term| t.is_variable(term)).map(|term| (copier.copy(term), term)).collect_vec();
    let mut instances = Vec::new();
    for (member, &position) in family.iter().enumerate() {
        let own = &claims[position].terms;
        let numbers = parameters
            .iter()
            .map(|(variable, values)| (*variable, own.number(general.width(*variable), values[member])));
        instances.push(Instance { position, substitution: numbers.chain(operands.iter().copied()).collect() });
    }
    Generalisation { general: LoneClaim { terms: general, claim }, instances }
}
