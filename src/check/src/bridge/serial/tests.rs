//! Z3 proves each lemma at small widths. Each wrong move comes with a wrong unit that it would hide, if it were made.

use cgra_tv_solve::Engine;
use itertools::iproduct;

use super::*;

fn assert_hold<'t>(t: &'t Terms, lemmas: impl IntoIterator<Item = Lemma<'t>>) {
    let claims = lemmas.into_iter().map(|lemma| Claim::always(t, lemma.left, lemma.right)).collect_vec();
    let outcome = Prover::new(Engine::Smt, Prover::DEFAULT_TIMEOUT).prove(t, &claims);
    assert!(outcome.is_proved(), "{outcome:?}");
}

#[test]
fn the_lemmas_of_division_hold() {
    for (width, op) in iproduct!(1..=5, [Op::Udiv, Op::Srem]) {
        let t = Terms::default();
        let division = Division::of(&t, t.binary(op, t.variable(width), t.variable(width))).unwrap();
        let steps = (0..width).flat_map(|position| division.step(position));
        let facts = (0..=width).map(|at| division.bound(at)).chain((0..width).map(|at| division.skip(at)));
        assert_hold(&t, steps.chain(facts).chain(division.results()).chain([division.trivial_divisors()]));
    }
}

#[test]
fn the_lemmas_of_products_hold() {
    for widths in [[1, 2], [3, 3], [2, 4]] {
        let t = Terms::default();
        let [a, b] = widths.map(|width| t.variable(width));
        let readings = |word| {
            let signed = Factor { word, is_signed: true };
            [Factor { word, is_signed: false }, signed, signed.magnitude(&t)]
        };
        let goals = iproduct!([widths[1], widths[1] + 1, 9], [false, true], [false, true]);
        let goals = goals.map(|(width, x, y)| t.mul(t.extend(x, a, width), t.extend(y, b, width))).collect_vec();
        let mut lemmas = Vec::new();
        for (x, y, order) in iproduct!(readings(a), readings(b), [Order::LowFirst, Order::HighFirst]) {
            for (multiplicand, multiplier) in [(x, y), (y, x)] {
                let product = Product { multiplicand, multiplier, order };
                lemmas.extend((0..product.steps(&t)).map(|count| product.step(&t, count)));

                lemmas.extend((0..=product.steps(&t)).map(|count| product.early_end(&t, count)));
                lemmas.extend(goals.iter().filter_map(|&goal| product.result(&t, goal)));
            }
        }
        assert_hold(&t, lemmas);
    }
}

/// Whether `lead` gets a proof that a word is 7, which is so only where the bit that it is given is 1.
fn proves_too_much(lead: impl FnOnce(&Terms, &mut Session, Term, Term)) -> bool {
    let t = Terms::default();
    let (bit, seven) = (t.variable(1), t.number(8, 7));
    let word = t.ite(bit, seven, t.variable(8));
    let claims = [Claim::always(&t, seven, word)];
    let mut session = Session::new(&Prover::default(), &t, &claims, t.truth(true));
    lead(&t, &mut session, bit, word);
    session.conclude().is_some()
}

fn given(bit: Term) -> Reasons<'static> {
    Reasons { given: vec![bit], ..Reasons::default() }
}

#[test]
fn every_case_must_be_closed() {
    assert!(!proves_too_much(|_, _, _, _| {}));
    assert!(!proves_too_much(|t, session, bit, _| {
        session.split(bit);
        assert!(session.close(&given(bit)).is_ok());
        assert!(session.close(&given(bit)).is_err());
        assert!(session.dismiss(&given(t.not(bit))).is_err());
    }));
}

#[test]
fn a_rewriting_stays_in_its_case() {
    assert!(!proves_too_much(|t, session, bit, word| {
        session.split(bit);
        assert!(session.rewrite(&[word], &[[bit, t.truth(true)]], &Reasons::default()).is_ok());
        assert!(session.close(&Reasons::default()).is_ok());
        assert!(session.close(&Reasons::default()).is_err());
    }));
}

#[test]
fn what_is_not_proved_is_not_used() {
    assert!(!proves_too_much(|t, session, bit, word| {
        assert!(session.establish(&[bit], &given(bit)).is_err());
        assert!(session.rewrite(&[word], &[[word, t.number(8, 7)]], &given(bit)).is_err());
        assert!(session.rewrite(&[word], &[[word, bit]], &Reasons::default()).is_err());
        assert!(session.close(&Reasons { opaque: [word].into_iter().collect(), ..given(bit) }).is_err());
    }));
}

#[test]
fn a_lemma_of_another_store_is_refused() {
    assert!(!proves_too_much(|t, session, bit, _| {
        let other = t.clone();
        let forged = Lemma::equal(&other, bit, t.truth(true));
        assert!(session.close(&Reasons { definitions: vec![forged], ..Reasons::default() }).is_err());
    }));
}

#[test]
fn a_wrong_step_is_refused() {
    let t = Terms::default();
    let division = Division::of(&t, t.binary(Op::Urem, t.variable(8), t.variable(8))).unwrap();
    let (trial, divisor, opaque) = (division.trial(3), division.divisor(), division.atoms().collect());
    let reasons = Reasons { definitions: division.step(3).into(), opaque, ..Reasons::default() };
    let mut session = Session::new(&Prover::default(), &t, &[], t.truth(true));
    let mut is_step = |keeps: Term, position| {
        let next = t.ite(keeps, trial, t.sub(trial, divisor));
        session.rewrite(&[next], &[[next, division.remainder(position)]], &reasons).is_ok()
    };
    assert!(!is_step(t.at_most(false, trial, divisor), 3));
    assert!(!is_step(t.ult(trial, divisor), 2));
    assert!(is_step(t.ult(trial, divisor), 3));
}
