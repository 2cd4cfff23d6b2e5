//! Each wrong witness comes with a wrong implementation that it would hide, if the checker believed it.

use cgra_tv_ir::error::ErrorKind;

use super::lanes::Instance;
use super::*;
use crate::waiver::Waivers;

#[derive(Default)]
struct Guesses {
    cut_points: Option<Vec<CutPoint>>,
    /// What it says of every case.
    occurs: bool,
    /// For each lane, its comparison's number and its foreign variables.
    lanes: Vec<(usize, Vec<Term>)>,
    generalise: Option<fn(&[LoneClaim]) -> Generalisation>,
}

impl Witness for Guesses {
    fn cut_points(&self, _: &Miter) -> Option<Vec<CutPoint>> {
        self.cut_points.clone()
    }

    fn occurring(&self, _: &Terms, _: Claim, cases: &[Term]) -> Vec<bool> {
        vec![self.occurs; cases.len()]
    }

    /// The claims hold among no inputs, which is no proof.
    fn suspects(&self, t: &Terms, _: Term, _: &Assignment) -> Term {
        t.truth(false)
    }

    fn lanes(&self, _: &Miter) -> Vec<Lane> {
        let lane =
            |(number, foreign): &(usize, Vec<Term>)| Lane { comparison: (*number).into(), foreign: foreign.clone() };
        self.lanes.iter().map(lane).collect()
    }

    fn generalisations(&self, claims: &[LoneClaim]) -> Vec<Generalisation> {
        self.generalise.iter().map(|generalise| generalise(claims)).collect()
    }
}

/// With a comparison for each pair of an expected and an actual value.
fn miter(t: &Terms, pairs: &[(Term, Term)]) -> Miter {
    let (always, never) = (t.truth(true), t.truth(false));
    let comparison = |&(expected, actual): &(Term, Term)| Comparison {
        result: "out".into(),
        low: 0,
        is_lane: true,
        expected,
        actual,
        when: always,
        poison: never,
        name: "out".into(),
        cycle: 0,
        place: Default::default(),
    };
    Miter {
        name: "test".into(),
        place: Default::default(),
        terms: t.clone(),
        comparisons: pairs.iter().map(comparison).collect(),
        domain: always,
        assumptions: Vec::new(),
        is_covered: always,
        undefined: Default::default(),
        unchecked: None,
        signals: Vec::new(),
        registers: Vec::new(),
        is_against_rival: false,
        is_program: false,
        notes: Vec::new(),
    }
}

fn check(miter: Miter, witness: &Guesses) -> Result<Proved, Failure> {
    let prover = Prover::default();
    Question::new(miter, &Waivers::default(), &prover).unwrap().check(&prover, witness)
}

fn is_refuted(miter: Miter, witness: &Guesses) -> bool {
    matches!(check(miter, witness), Err(Failure { cause: Cause::Differs { .. }, .. }))
}

/// A handle that means nothing in a small store.
fn foreign_handle() -> Term {
    let other = Terms::default();
    (0..10_000).map(|_| other.variable(8)).max().unwrap()
}

#[test]
fn a_cut_point_is_used_only_once_it_is_proved() {
    let t = &Terms::default();
    let [a, b] = [(); 2].map(|()| t.variable(8));
    let (value, right, wrong) = (t.add(a, a), t.shl(a, t.number(8, 1)), t.mul(a, a));
    let at = |signal| Guesses { cut_points: Some(vec![CutPoint { value, signal }]), ..Guesses::default() };
    let proved = check(miter(t, &[(t.xor(value, b), t.xor(right, b))]), &at(right)).ok().unwrap();
    assert!(proved.obligations().contains(&"each cut point holds the oracle's value"));
    for signal in [wrong, t.variable(3), t.array_variable(2, 8), foreign_handle()] {
        assert!(is_refuted(miter(t, &[(t.xor(value, b), t.xor(wrong, b))]), &at(signal)));
    }
}

#[test]
fn the_difference_is_that_of_a_plain_comparison_whatever_is_guessed() {
    let (t, prover) = (&Terms::default(), &Prover::default());
    let ([a, b, c], [first, second]) = ([(); 3].map(|()| t.variable(8)), [(); 2].map(|()| t.variable(1)));
    let (inner, is_rare) = (t.ite(second, b, c), t.equals(t.variable(32), 0x1234_5678));
    let (before, points) = (t.ite(first, a, inner), [CutPoint { value: inner, signal: inner }]);
    for after in [t.ite(second, b, t.ite(first, a, c)), t.ite(is_rare, inner, before), t.add(a, before), before] {
        for (when, count, occurs) in itertools::iproduct!([t.truth(true), first], [0, 1], [false, true]) {
            let witness = Guesses { occurs, ..Guesses::default() };
            let (bit, _) = cut_points::difference(prover, t, Claim { before, after, when }, &points[..count], &witness);
            assert!(prover.prove_whole(t, &[Claim { before: t.ne(before, after), after: bit, when }]).is_proved());
        }
    }
}

#[test]
fn a_leak_between_lanes_is_found_however_they_are_given() {
    let t = &Terms::default();
    let [a, b] = [(); 2].map(|()| t.variable(8));
    let pairs = [(a, a), (b, t.add(b, a))];
    for lanes in [
        vec![(0, vec![]), (1, vec![a])],
        vec![(1, vec![a, b])],
        vec![(0, vec![]), (0, vec![])],
        vec![(7, vec![])],
        vec![(1, vec![pairs[1].1])],
        vec![(1, vec![foreign_handle()])],
    ] {
        assert!(is_refuted(miter(t, &pairs), &Guesses { lanes, ..Guesses::default() }));
    }
}

/// The true claim `x == x`, with one instance. `substitution` is given the variable.
fn reflexivity(position: usize, substitution: impl Fn(Term) -> Vec<(Term, Term)>) -> Generalisation {
    let terms = Terms::default();
    let x = terms.variable(8);
    let claim = Claim::always(&terms, x, x);
    Generalisation {
        general: LoneClaim { terms, claim },
        instances: vec![Instance { position, substitution: substitution(x) }],
    }
}

#[test]
fn a_general_claim_must_be_true_and_cover_its_instances() {
    let t = &Terms::default();
    let a = t.variable(8);
    let attempts: [fn(&[LoneClaim]) -> Generalisation; 6] = [
        |claims| reflexivity(0, |x| vec![(x, claims[0].claim.before)]),
        |claims| reflexivity(0, |x| vec![(x, claims[0].claim.when)]),
        |_| reflexivity(0, |x| vec![(x, foreign_handle()), (foreign_handle(), x)]),
        |_| reflexivity(9, |_| Vec::new()),
        // It covers the claim, but is as false.
        |claims| {
            let LoneClaim { terms, claim } = &claims[0];
            let substitution = terms.variables([claim.after]).into_iter().map(|own| (own, own)).collect();
            let general = LoneClaim { terms: terms.clone(), claim: *claim };
            Generalisation { general, instances: vec![Instance { position: 0, substitution }] }
        },
        // It is true, and would be the claim if any term could be replaced.
        |claims| {
            let (terms, wrong) = (Terms::default(), claims[0].claim);
            let x = terms.variable(8);
            let claim = Claim::always(&terms, x, terms.not(terms.not(x)));
            let substitution = vec![(x, wrong.before), (claim.after, wrong.after)];
            Generalisation {
                general: LoneClaim { terms, claim },
                instances: vec![Instance { position: 0, substitution }],
            }
        },
    ];
    for generalise in attempts {
        let witness = Guesses { lanes: vec![(0, Vec::new())], generalise: Some(generalise), ..Guesses::default() };
        assert!(is_refuted(miter(t, &[(a, t.mul(a, a))]), &witness));
    }
}

#[test]
fn assumptions_that_never_hold_are_refused() {
    let t = &Terms::default();
    let a = t.variable(8);
    let assumed = |holds| Assumed { holds, text: "it".into(), place: Default::default() };
    let assumptions = vec![assumed(t.equals(a, 1)), assumed(t.equals(a, 2))];
    let question =
        Question::new(Miter { assumptions, ..miter(t, &[(a, t.not(a))]) }, &Waivers::default(), &Prover::default());
    assert_eq!(question.err().unwrap().kind, ErrorKind::BadInput);
}
