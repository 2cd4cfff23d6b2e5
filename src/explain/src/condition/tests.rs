use std::time::{Duration, Instant};

use cgra_tv_check::evidence::Certainty;
use cgra_tv_check::problem::{Column, Goal, Origin, Problem, Signal};
use cgra_tv_check::waiver::formula::Formula;
use cgra_tv_check::waiver::meaning::Scope;
use cgra_tv_check::waiver::parse::Parser;
use cgra_tv_check::waiver::{Kind, Word};
use cgra_tv_ir::circuit::{Label, PortType};
use cgra_tv_ir::term::{Bits, Op, Term, Terms, Value};
use cgra_tv_ir::text::Text;
use cgra_tv_solve::{Claim, Engine, Prover, any_violation};
use itertools::Itertools;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;

use super::samples::Space;
use super::*;

const WIDTH: u32 = 4;

fn parse(line: &str) -> cgra_tv_ir::error::Result<Formula> {
    let text = Text::new("f", line.into());
    Parser::new(&text, text.contents()).formula()
}

#[test]
fn formulas_read_back_as_they_are_spelt() {
    for line in ["a - (b - c) == 1 || !(x && y)", "(a || b) && A[3, -4] mod 8 < -2", "bit(a & 15, 3) != sign(%b.c[-1])"]
    {
        assert_eq!(parse(line).unwrap().to_string(), line);
    }
    for name in ["mod", "1st", "a b", "`", "a\nb", "\\n", "\u{7}'\"", "#", "a[x]", ""] {
        assert_eq!(parse(&Formula::Name(name.into()).to_string()).unwrap(), Formula::Name(name.into()));
    }
    assert_eq!(parse("not a = 0x10 and b  # why").unwrap().to_string(), "!(a == 16) && b");
    assert_eq!(parse("a < b < c").unwrap_err().to_string(), "f:1:7: comparisons do not chain; join them with &&");
    assert!(parse(&"(".repeat(100_000)).unwrap_err().to_string().contains("at most"));
}

/// The value of each bit for every input.
fn tables(t: &Terms, inputs: &[Term], bits: &[Term]) -> Vec<Vec<u64>> {
    let values = inputs.iter().map(|_| (0..1 << WIDTH).map(|value| Value::Bits(Bits::new(WIDTH, value))));
    Space::new(t, inputs, None).evaluate(bits, &values.multi_cartesian_product().collect_vec())
}

#[test]
fn formulas_mean_what_integers_do() {
    type Model = fn(i8, i8) -> bool;
    let models: [(&str, Model); 11] = [
        ("unsigned(a) == b", |a, b| a & 15 == b),
        ("carry(a, sign(b))", |a, b| a == -1 && b < 0),
        ("overflows(a + 7)", |a, _| a > 0),
        ("a < b", |a, b| a < b),
        ("unsigned(a) < b", |a, b| a & 15 < b),
        ("a == 15 || b <= -3", |a, b| a == -1 || b <= -3),
        ("a mod 3 == 2", |a, _| a.rem_euclid(3) == 2),
        ("sign(a) != bit(b, 1)", |a, b| (a < 0) != (b & 2 != 0)),
        ("carry(a, b)", |a, b| (a & 15) + (b & 15) > 15),
        ("overflows(a * b)", |a, b| !(-8..8).contains(&(a * b))),
        ("a - b == 1", |a, b| (a - b) & 15 == 1),
    ];
    let t = &Terms::default();
    let inputs = [t.variable(WIDTH), t.variable(WIDTH)];
    let look_up = |name: &str| Some(Word { term: inputs[usize::from(name == "b")], kind: Kind::Signed });
    let values = || (0..8).chain(-8..0);
    for (line, model) in models {
        let bit = Scope { t, look_up: &look_up }.bit(&parse(line).unwrap()).unwrap();
        let expected = values().cartesian_product(values()).map(|(a, b)| u64::from(model(a, b))).collect_vec();
        assert_eq!(tables(t, &inputs, &[bit])[0], expected, "{line}");
    }
    for line in ["a < 8", "overflows(a + 12)"] {
        assert!(Scope { t, look_up: &look_up }.bit(&parse(line).unwrap()).unwrap_err().contains("does not fit"));
    }
}

/// Two random programs that differ in a few operations, and their inputs.
fn random_problem(random: &mut Pcg64) -> (Problem, Vec<Term>) {
    const OPS: [Op; 8] = [Op::Add, Op::Sub, Op::Mul, Op::And, Op::Or, Op::Xor, Op::Slt, Op::Ult];
    let (t, word) = (Terms::default(), |term| Word { term, kind: Kind::Signed });
    let inputs = (0..3).map(|_| t.variable(WIDTH)).collect_vec();
    let named = || ["a", "b", "c"].into_iter().map(String::from).zip(inputs.clone());
    let mut signals = named().map(|(name, term)| Signal::new(name, word(term), Origin::Input)).collect_vec();
    let port_type = PortType::Integer(WIDTH);
    let columns = named().map(|(name, term)| Column { name, port_type, variables: vec![term] }).collect();
    let mut sides = [inputs.clone(), inputs.clone()];
    for step in 0..6 {
        let (mut op, other) = (*OPS.choose(random).unwrap(), random.random_range(0..sides[0].len()));
        for (values, (prefix, origin)) in sides.iter_mut().zip([("", Origin::Earlier), ("after.", Origin::Later)]) {
            let (a, b) = (values[values.len() - 1], values[other]);
            values.push(if op.is_comparison() { t.ite(t.binary(op, a, b), a, b) } else { t.binary(op, a, b) });
            let label = Label { text: format!("%v{step}"), ..Default::default() };
            signals.push(Signal { name: format!("{prefix}%v{step}"), word: word(values[step + 3]), origin, label });
            op = if random.random_bool(0.3) { *OPS.choose(random).unwrap() } else { op };
        }
    }
    let goal =
        |at: usize| Goal { name: format!("out{at}"), claims: vec![Claim::always(&t, sides[0][at], sides[1][at])] };
    (Problem { goals: vec![goal(6), goal(8)], terms: t, signals, columns, ..Default::default() }, inputs)
}

/// Whether the formula covers no benign input, and whether it covers every failing one.
fn judged(problem: &Problem, inputs: &[Term], formula: &str) -> [bool; 2] {
    let t = &problem.terms;
    let look_up = |name: &str| problem.signals.iter().find(|signal| signal.name == name).map(|signal| signal.word);
    let bit = Scope { t, look_up: &look_up }.bit(&parse(formula).unwrap()).unwrap();
    let both = tables(t, inputs, &[bit, any_violation(t, &problem.claims())]);
    [(1, 0), (0, 1)].map(|wrong| !both[0].iter().copied().zip(both[1].iter().copied()).contains(&wrong))
}

#[test]
fn labels_agree_with_trying_every_input() {
    let (random, mut labels) = (&mut Pcg64::seed_from_u64(1), Vec::new());
    for _ in 0..24 {
        let (problem, inputs) = random_problem(random);
        let Some(found) = super::explain(&problem, &Options::default()) else {
            assert_eq!(judged(&problem, &inputs, "false"), [true; 2]);
            continue;
        };
        let [is_sufficient, is_necessary] = judged(&problem, &inputs, &found.formula);
        assert!(is_sufficient || found.label == Certainty::Likely, "{found}");
        assert!(is_necessary || found.label != Certainty::Exact && !found.necessary, "{found}");
        labels.push(found.label);
    }
    assert!(labels.contains(&Certainty::Exact) && labels.contains(&Certainty::Sufficient));
}

#[test]
fn an_exhausted_triage_has_a_class_for_every_failing_input() {
    let (random, mut counts) = (&mut Pcg64::seed_from_u64(2), Vec::new());
    let cases = (0..3).map(|_| 0..1 << WIDTH).multi_cartesian_product().collect_vec();
    let (options, prover) = (&Options::default(), &Prover::new(Engine::Auto, Duration::from_secs(60)));
    for _ in 0..24 {
        let (problem, inputs) = random_problem(random);
        let fails = tables(&problem.terms, &inputs, &[any_violation(&problem.terms, &problem.claims())]).remove(0);
        let deadline = Instant::now() + Duration::from_secs(600);
        let found = Triage { options, prover, deadline, cases: &cases }.run(problem);
        let sorted = found.classes.iter().flat_map(|class| class.cases.clone()).sorted().collect_vec();
        assert_eq!((found.incomplete, sorted), (None, fails.iter().positions(|&bit| bit == 1).collect()));
        counts.push(found.classes.len());
    }
    assert!(counts.iter().any(|&count| count > 1));
}
