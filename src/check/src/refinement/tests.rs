//! The induction against witnesses that propose anything.

use std::rc::Rc;

use cgra_tv_ir::program::{
    Access, Argument, Buffer, Caller, Carried, Contents, Distinct, FUNCTION, Interface, MemoryId, Owner, Program,
    Scalar, Signal, Sort, Start, Value, View, defined,
};
use cgra_tv_ir::term::{Term, Terms};
use cgra_tv_solve::Prover;
use index_vec::index_vec;
use itertools::Itertools;

use super::loops::{Guide, Loads, Models, Pairing, State, Step};
use crate::Proof;

const A: usize = 0;
const B: usize = 1;
const C: usize = 2;

/// Three buffers of 100 bytes.
fn interface(t: &Terms) -> Interface {
    let argument = |number: usize| {
        let (name, element, sizes) = (format!("m{number}"), Scalar::Integer(8), vec![t.number(64, 100)]);
        let (number, contents) = (number.into(), Contents::Shared);
        let buffer = Buffer { number, name: name.clone(), element, sizes, contents, length: None, is_dense: true };
        let (sort, value) = (
            Sort { kind: cgra_tv_ir::program::Kind::MemRef, element, shape: Vec::new(), layout: None },
            Value::View(Rc::new(View::dense(t, buffer))),
        );
        Argument { name, sort, spelling: String::new(), value, start: t.number(64, 0) }
    };
    Interface {
        arguments: [A, B, C].map(argument).into(),
        globals: Default::default(),
        choices: Vec::new(),
        caller: Caller::default(),
        overlapping: Vec::new(),
        shows_every_overlap: false,
        has_dynamic_strides: false,
        is_replayable: t.truth(true),
        distinct: Distinct::default(),
        owners: index_vec![Owner::Argument(A), Owner::Argument(B), Owner::Argument(C)],
    }
}

/// `for i in 0..50 { target[i] = left[i + shift] - right[i] }`
#[derive(Clone, Copy)]
struct Difference {
    target: usize,
    left: usize,
    shift: u64,
    right: usize,
}

const PLAIN: Difference = Difference { target: C, left: A, shift: 0, right: B };

fn program(t: &Terms, interface: &Interface, loops: &[Difference]) -> Program {
    let mut program = Program::new(t, interface);
    for &Difference { target, left, shift, right } in loops {
        let (within, present) = (program.add_loop(FUNCTION, &[]), Signal::any(t, 64));
        let (index, guard) = (present.value, vec![t.slt(present.value, t.number(64, 50))]);
        let [first, next] = [t.number(64, 0), t.add(index, t.number(64, 1))].map(|value| defined(t, value));
        let own = &mut program.loops[within];
        own.carried = vec![Carried { first, present, next, memory: MemoryId::new(0) }];
        (own.continues, own.start) = (guard.clone(), Start::Certain);
        let mut access = |memory: usize, subscript: Term, signal, is_store| {
            let plain = Access::load(within, &guard, memory.into(), signal);
            program.accesses.push(Access { coordinates: vec![subscript], is_store, ..plain });
        };
        let (a, b) = (Signal::any(t, 8), Signal::any(t, 8));
        access(left, t.add(index, t.number(64, shift)), a, false);
        access(right, index, b, false);
        access(target, index, Signal { value: t.sub(a.value, b.value), poison: t.or(a.poison, b.poison) }, true);
    }
    program
}

/// It proposes all pairings of up to two pairs of positions below `leaves`, however ill formed, and always one step.
struct Anything {
    leaves: usize,
    step: Option<Step>,
}

impl Guide for Anything {
    fn pairings(&self, _: &Models, _: &State, _: &[Loads]) -> Vec<Pairing> {
        let pairs = (0..self.leaves).cartesian_product(0..self.leaves).map(<[usize; 2]>::from);
        (0..=2).flat_map(|count| pairs.clone().combinations_with_replacement(count)).collect()
    }

    fn step(&self, _: &Models, _: &State, _: &[Pairing]) -> Option<Step> {
        self.step
    }
}

fn is_proved(sides: [&[Difference]; 2], witness: &Anything) -> bool {
    let (t, proof) = (&Terms::default(), Proof::new(&Prover::default()));
    let interface = &interface(t);
    let models =
        Models::new(t, interface, sides.map(|loops| program(t, interface, loops)), t.truth(false), &proof).unwrap();
    models.prove(proof, witness, None).is_ok_and(|settled| settled.verdict.is_proved())
}

const EVERY_PAIRING: Anything = Anything { leaves: 5, step: None };

#[test]
fn one_right_pairing_among_wrong_ones_gives_a_proof() {
    assert!(is_proved([&[PLAIN]; 2], &EVERY_PAIRING));
}

#[test]
fn loads_of_other_buffers_or_cells_are_not_paired() {
    assert!(!is_proved([&[PLAIN], &[Difference { left: B, right: A, ..PLAIN }]], &EVERY_PAIRING));
    assert!(!is_proved([&[PLAIN], &[Difference { shift: 1, ..PLAIN }]], &EVERY_PAIRING));
}

#[test]
fn paired_loads_must_read_stores_that_write_the_same() {
    let second = Difference { left: C, ..PLAIN };
    assert!(is_proved([&[PLAIN, second]; 2], &EVERY_PAIRING));
    assert!(!is_proved([&[PLAIN, second], &[Difference { shift: 1, ..PLAIN }, second]], &EVERY_PAIRING));
}

#[test]
fn steps_alone_give_no_proof_and_come_to_an_end() {
    let loops = [PLAIN, Difference { left: C, ..PLAIN }];
    for at in 0..6 {
        for step in [Step::Open { leaf: at, is_guess: false }, Step::Split { index: at }] {
            assert!(!is_proved([&loops; 2], &Anything { leaves: 0, step: Some(step) }));
        }
    }
}
