//! The checker against wrong witnesses.

use std::rc::Rc;

use cgra_tv_ir::error::Place;
use cgra_tv_ir::program::Side::{Earlier, Later};
use cgra_tv_ir::program::automaton::{Action, Automaton, ENTRY, EXIT, Edge, Effect, Point, PointId};
use cgra_tv_ir::program::{
    Buffer, BufferId, Caller, Contents, Distinct, Finish, Interface, Owner, Returned, Role, Scalar, Signal, defined,
};
use cgra_tv_ir::term::{Term, Terms};
use cgra_tv_solve::Prover;
use index_vec::index_vec;

use super::memory::unknown;
use super::{CutPair, Definition, Lasso, Meaning, Memory, Move, Owed, PairId, Product, Relation, Run, START, Witness};

const TOP: PointId = PointId::from_raw_unchecked(2);
const IN_LOOP: PairId = PairId::from_raw_unchecked(1);
const OUT: BufferId = BufferId::from_raw_unchecked(0);
/// The edges from `TOP`.
const AGAIN: usize = 0;
const LEAVE: usize = 1;

const MALFORMED: &str = "it is not shown that the witness is well formed";
const NOT_AT_FIRST: &str = "it is not shown that the relation holds at the first pair of cut points";
const NOT_KEPT: &str = "it is not shown that each move keeps the relation";
const NOT_COVERED: &str = "it is not shown that some move fits every run";
const OTHER_MEMORY: &str = "it is not shown that the caller's memory agrees at each pair of cut points";
const STANDS_STILL: &str = "it is not shown that neither side stands still for ever";

/// `for (i = 0; i != n; i += step) out[i] = i + stored; return i + returned`, on bytes.
#[derive(Clone, Copy)]
struct Fill {
    step: u64,
    stored: Option<u64>,
    returned: u64,
    /// The value of `i` at which it is undefined.
    hazard: Option<u64>,
}

const PLAIN: Fill = Fill { step: 1, stored: Some(0), returned: 0, hazard: None };

fn automaton(t: &Terms, n: Term, fill: Fill) -> Automaton {
    let (i, result, always) = (Signal::any(t, 8), Signal::any(t, 8), t.truth(true));
    let plus = |number| Signal { value: t.add(i.value, t.number(8, number)), ..i };
    let more = t.ne(i.value, n);
    let store = |number| Effect::Store { buffer: OUT, address: t.zext(i.value, 64), signal: plus(number) };
    let hazard = fill.hazard.map(|at| Action { guard: t.equals(i.value, at), effect: Effect::Undefined });
    let top = Point {
        state: vec![i],
        actions: fill
            .stored
            .map(|number| Action { guard: more, effect: store(number) })
            .into_iter()
            .chain(hazard)
            .collect(),
        edges: vec![
            Edge { guard: more, target: TOP, next: vec![plus(fill.step)] },
            Edge { guard: t.not(more), target: EXIT, next: vec![plus(fill.returned)] },
        ],
        ..Point::default()
    };
    let start = Edge { guard: always, target: TOP, next: vec![defined(t, t.number(8, 0))] };
    let (entry, exit) =
        (Point { edges: vec![start], ..Point::default() }, Point { state: vec![result], ..Point::default() });
    let (element, sizes, contents) = (Scalar::Integer(8), vec![t.number(64, 256)], Contents::Shared);
    let out = Buffer { number: OUT, name: "out".into(), element, sizes, contents, length: None, is_dense: true };
    let words = vec![Returned { name: "result".into(), element, signal: result, role: Role::Value }];
    Automaton {
        points: index_vec![entry, exit, top],
        buffers: [(OUT, Rc::new(out))].into(),
        finish: Finish { words, ..Finish::new(t, Place::default()) },
        has_parallel_loop: false,
    }
}

fn step(paths: [&[usize]; 2], target: Option<PairId>) -> Move {
    Move { paths: paths.map(Vec::from), target }
}

/// What is left of the proof, if `change` is made to the witness that is right for two loops that are the same.
fn outcome(fills: [Fill; 2], change: impl FnOnce(&Product, &mut Witness)) -> Result<(), String> {
    outcome_with(true, fills, change)
}

fn outcome_with(overlaps: bool, fills: [Fill; 2], change: impl FnOnce(&Product, &mut Witness)) -> Result<(), String> {
    let (t, prover) = (&Terms::default(), &Prover::default());
    let interface = Interface {
        arguments: Vec::new(),
        globals: Default::default(),
        choices: Vec::new(),
        caller: Caller::default(),
        overlapping: Vec::new(),
        shows_every_overlap: false,
        has_dynamic_strides: false,
        is_replayable: t.truth(true),
        distinct: Distinct::default(),
        owners: index_vec![Owner::Argument(0)],
    };
    let n = t.variable(8);
    let sides = fills.map(|fill| automaton(t, n, fill));
    let product = Product::new(t, &interface, &sides, t.truth(false), overlaps, prover).unwrap();
    let definitions = vec![
        Definition { side: Later, position: 0, meaning: Meaning::Defined },
        Definition { side: Earlier, position: 0, meaning: Meaning::Is(sides[Later].points[TOP].state[0]) },
    ];
    let mut witness = Witness::default();
    witness.pairs.push(CutPair::new([TOP; 2], Relation { definitions, ..Relation::default() }));
    witness.pairs[START].moves = vec![step([&[0], &[0]], Some(IN_LOOP))];
    witness.pairs[IN_LOOP].moves = vec![step([&[AGAIN], &[AGAIN]], Some(IN_LOOP)), step([&[LEAVE], &[LEAVE]], None)];
    change(&product, &mut witness);
    product.prove(&witness, prover).map(drop).map_err(|error| error.message)
}

fn failure(later: Fill, change: impl FnOnce(&Product, &mut Witness)) -> String {
    outcome([PLAIN, later], change).unwrap_err()
}

fn index(product: &Product) -> Signal {
    product.sides[Later].points[TOP].state[0]
}

#[test]
fn the_right_witness_gives_a_proof() {
    assert_eq!(outcome([PLAIN; 2], |_, _| {}), Ok(()));
    assert_eq!(outcome([Fill { hazard: Some(200), ..PLAIN }, PLAIN], |_, _| {}), Ok(()));
}

#[test]
fn each_difference_leaves_its_obligation_open() {
    assert_eq!(failure(Fill { step: 2, ..PLAIN }, |_, _| {}), NOT_KEPT);
    assert_eq!(failure(Fill { stored: Some(1), ..PLAIN }, |_, _| {}), OTHER_MEMORY);
    assert_eq!(failure(Fill { stored: None, ..PLAIN }, |_, _| {}), OTHER_MEMORY);
    assert!(failure(Fill { returned: 1, ..PLAIN }, |_, _| {}).ends_with("the results agree"));
    assert!(failure(Fill { hazard: Some(200), ..PLAIN }, |_, _| {}).ends_with("no new undefined behaviour"));
    let only_later = outcome([Fill { stored: None, ..PLAIN }, PLAIN], |_, _| {});
    assert!(only_later.unwrap_err().ends_with("arguments that the earlier one writes"));
}

#[test]
fn a_fact_must_hold_at_first_and_be_kept() {
    let wrong = Fill { hazard: Some(200), ..PLAIN };
    let with = |fact: fn(&Terms, Term) -> Term| {
        failure(wrong, |product, witness| {
            witness.pairs[IN_LOOP].relation.facts.push(fact(product.t, index(product).value))
        })
    };
    assert_eq!(with(|t, _| t.truth(false)), NOT_AT_FIRST);
    assert_eq!(with(|t, i| t.ult(i, t.number(8, 100))), NOT_KEPT);
}

#[test]
fn the_first_pair_assumes_nothing() {
    let wrong = Fill { returned: 1, ..PLAIN };
    assert_eq!(
        failure(wrong, |product, witness| witness.pairs[START].relation.facts.push(product.t.truth(false))),
        MALFORMED
    );
    assert_eq!(failure(wrong, |_, witness| witness.pairs[START].points = [TOP; 2]), MALFORMED);
    assert_eq!(failure(wrong, |_, witness| witness.pairs.clear()), MALFORMED);
}

#[test]
fn no_run_may_be_left_out() {
    let wrong = Fill { returned: 1, ..PLAIN };
    assert_eq!(failure(wrong, |_, witness| witness.pairs[IN_LOOP].moves.truncate(1)), NOT_COVERED);
    assert_eq!(failure(wrong, |_, witness| witness.pairs[START].moves.clear()), NOT_COVERED);
    // A move fits nothing unless it leads to the points of its target.
    assert_eq!(failure(wrong, |_, witness| witness.pairs[IN_LOOP].moves[1].target = Some(IN_LOOP)), NOT_COVERED);
    assert_eq!(failure(wrong, |_, witness| witness.pairs[IN_LOOP].moves[1].paths[Later] = vec![2]), MALFORMED);
}

#[test]
fn a_side_may_not_stand_still_for_ever() {
    let paths: [[&[usize]; 2]; 3] = [[&[], &[]], [&[AGAIN], &[]], [&[], &[AGAIN]]];
    for paths in paths {
        let first = step(paths, Some(IN_LOOP));
        assert_eq!(failure(PLAIN, |_, witness| witness.pairs[IN_LOOP].moves.insert(0, first)), STANDS_STILL);
    }
}

#[test]
fn a_definition_may_not_go_in_a_circle() {
    let reason = failure(PLAIN, |product, witness| {
        let earlier = product.sides[Earlier].points[TOP].state[0];
        witness.pairs[IN_LOOP].relation.definitions[0].meaning = Meaning::Is(earlier);
    });
    assert_eq!(reason, MALFORMED);
}

#[test]
fn a_relation_may_name_neither_the_probe_nor_memory() {
    let wrong = Fill { stored: Some(1), ..PLAIN };
    let hidden = failure(wrong, |product, witness| {
        witness.pairs[IN_LOOP].relation.owed.push(Owed { buffer: OUT, address: product.probe, signal: index(product) });
    });
    assert_eq!(hidden, MALFORMED);
    let stale = failure(wrong, |product, witness| {
        let word = unknown(product.t, None, OUT, 8, product.t.number(64, 0));
        witness.pairs[IN_LOOP].relation.facts.push(product.t.equals(word.value, 0));
    });
    assert_eq!(stale, MALFORMED);
}

#[test]
fn a_lasso_holds_only_where_the_loop_is_endless() {
    let is_endless = |n: u64, kept: u32, forgets_memory: bool| {
        let t = &Terms::default();
        let automaton = automaton(t, t.number(8, n), Fill { step: 2, ..PLAIN });
        let memory = Memory::apart(t, |_, _| defined(t, t.number(8, 0)));
        let mut run = Run::new(t, &automaton, memory, ENTRY, Vec::new());
        Lasso { stem: 3, period: 1, kept: vec![kept], forgets_memory }.is_endless(
            t,
            &automaton,
            &mut run,
            &Prover::default(),
        )
    };
    assert!(is_endless(101, 1, true));
    assert!(!is_endless(100, 1, true));
    assert!(!is_endless(100, 8, true));
    assert!(!is_endless(101, 0, true));
    assert!(!is_endless(101, 1, false));
}

#[test]
fn a_store_that_is_claimed_to_be_ahead_must_have_been_made() {
    let claim = |product: &Product, witness: &mut Witness| {
        let (signal, relation) = (index(product), &mut witness.pairs[IN_LOOP].relation);
        relation.owed.push(Owed { buffer: OUT, address: product.t.zext(signal.value, 64), signal });
        relation.is_later_ahead = true;
    };
    assert_eq!(outcome_with(false, [PLAIN; 2], claim).unwrap_err(), OTHER_MEMORY);
    // With arrays that may overlap, no store may be ahead.
    assert_eq!(failure(PLAIN, claim), MALFORMED);
}
