//! Proves a vector a lane at a time.
//!
//! A lane of the implementation is the logic that its bits of the result depend on. Where that reaches operands of other
//! lanes, as through a shared adder, it is first proved that the lane gives the same with those at 0. The lane is then
//! compared with them at 0. Both claims together are the one that was asked, so nothing is assumed.

use cgra_tv_ir::term::{Copier, Node, Term, Terms};
use cgra_tv_solve::{Claim, Prover};
use indexmap::IndexMap;
use itertools::Itertools;
use rayon::prelude::*;
use rustc_hash::FxHashSet;

use crate::bridge::binding::Piece;

pub struct Lane<'a> {
    pub piece: &'a Piece,
    /// The variables of other lanes that its logic reaches.
    pub foreign: Vec<Term>,
    pub is_independent: Claim,
    is_right: Claim,
}

pub fn find<'a>(t: &Terms, pieces: &[&'a Piece]) -> Vec<Lane<'a>> {
    let own = pieces.iter().map(|piece| t.variables([piece.wanted])).collect_vec();
    let all: FxHashSet<Term> = own.iter().flatten().copied().collect();
    let lane = |(&piece, own): (&&'a Piece, Vec<Term>)| {
        let mut foreign = t.variables([piece.given]);
        foreign.retain(|variable| all.contains(variable) && own.binary_search(variable).is_err());
        let mut copier = Copier::new(t, t);
        foreign.iter().for_each(|&variable| copier.bind(variable, t.number_like(variable, 0)));
        let (alone, when) = (if foreign.is_empty() { piece.given } else { copier.copy(piece.given) }, piece.when);
        Lane {
            piece,
            foreign,
            is_independent: Claim { before: alone, after: piece.given, when },
            is_right: Claim { before: piece.wanted, after: alone, when },
        }
    };
    pieces.iter().zip(own).map(lane).collect()
}

/// A claim in a store of its own.
struct Lone {
    /// Of the first lane that makes it.
    position: usize,
    store: Terms,
    claim: Claim,
    cone: Vec<Term>,
}

impl Lone {
    fn new(position: usize, t: &Terms, claim: Claim) -> Self {
        let store = Terms::default();
        let claim = copied(&mut Copier::new(t, &store), claim);
        Self { position, cone: store.cone([claim.before, claim.after, claim.when]), store, claim }
    }

    /// Equal for claims that differ only in their numbers.
    fn outline(&self) -> (Claim, Vec<(Term, u32, Option<Node>)>) {
        let t = &self.store;
        let outline = |&term: &Term| (term, t.width(term), t.as_number(term).is_none().then(|| t.node(term)));
        (self.claim, self.cone.iter().map(outline).collect())
    }
}

fn copied(copier: &mut Copier, claim: Claim) -> Claim {
    let [before, after, when] = [claim.before, claim.after, claim.when].map(|term| copier.copy(term));
    Claim { before, after, when }
}

/// A claim of which each of `alike` is a case: a number in which they differ, such as the lane's own, is a variable.
/// `None` if they may differ in more, as in a table or a wide constant, which a node only refers to.
fn generalised(alike: &[Lone]) -> Option<(Terms, Claim)> {
    let (first, general) = (&alike[0], Terms::default());
    let (t, mut copier) = (&first.store, Copier::new(&first.store, &general));
    let numbers = first.cone.iter().copied().filter(|&term| t.as_number(term).is_some());
    let columns = numbers.into_group_map_by(|&term| alike.iter().map(|own| own.store.as_number(term)).collect_vec());
    let columns = columns.into_iter().filter(|(values, _)| !values.iter().all_equal()).sorted().collect_vec();
    for (_, places) in &columns {
        let variable = general.variable(places.iter().map(|&term| t.width(term)).min()?);
        places.iter().for_each(|&term| copier.bind(term, general.zext(variable, t.width(term))));
    }
    let claim = copied(&mut copier, first.claim);
    let without_numbers = |own: &Lone| {
        let store = Terms::default();
        let mut copier = Copier::new(&own.store, &store);
        for &term in columns.iter().flat_map(|column| &column.1) {
            copier.bind(term, store.variable(own.store.width(term)));
        }
        (copied(&mut copier, own.claim), store.shape())
    };
    alike.iter().map(without_numbers).all_equal().then_some((general, claim))
}

/// The first lane that is not proved. Claims of one shape are asked once, and so is a claim that covers several.
pub fn first_unproved(t: &Terms, lanes: &[Lane], prover: &Prover) -> Option<usize> {
    let claims = lanes.iter().enumerate().flat_map(|(position, lane)| {
        let open = [lane.is_independent, lane.is_right].into_iter().filter(|claim| claim.before != claim.after);
        open.map(move |claim| Lone::new(position, t, claim))
    });
    let (mut shapes, mut families) = (FxHashSet::default(), IndexMap::<_, Vec<Lone>>::new());
    for lone in claims.filter(|lone| shapes.insert((lone.store.shape(), lone.claim))) {
        families.entry(lone.outline()).or_default().push(lone);
    }
    // The general claim may be false, or much harder, where each case is true.
    let brief = prover.within(prover.timeout() / 16);
    let is_open = |alike: &[Lone]| {
        let general = (alike.len() > 1).then(|| generalised(alike)).flatten();
        general.is_none_or(|(store, claim)| !brief.prove(&store, &[claim]).is_proved())
    };
    let families = families.into_values().collect_vec().into_par_iter();
    let mut open: Vec<Lone> = families.filter(|alike| is_open(alike)).flatten_iter().collect();
    open.sort_by_key(|lone| lone.position);
    let unproved = |lone: Lone| (!prover.prove(&lone.store, &[lone.claim]).is_proved()).then_some(lone.position);
    open.into_par_iter().find_map_first(unproved)
}

pub fn note(lanes: &[Lane]) -> Option<String> {
    let how = match lanes.iter().filter(|lane| !lane.foreign.is_empty()).count() {
        0 => "the logic of none reaches another's operands".into(),
        shared => format!("the logic of {shared} reaches others' operands, and is proved independent of them"),
    };
    (!lanes.is_empty()).then(|| format!("{} lanes, each checked alone; {how}", lanes.len()))
}
