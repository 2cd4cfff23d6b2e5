use cgra_tv_ir::circuit::*;
use cgra_tv_ir::error::Place;
use cgra_tv_ir::term::{Bits, Term, Terms};
use cgra_tv_solve::Prover;

use super::Comparison;
use crate::{Status, Verdict};

/// A circuit from one word to one word, which leaves `latency` cycles later.
fn circuit(latency: u32, body: impl FnOnce(&mut Circuit, Term) -> Term) -> Circuit {
    let mut circuit = Circuit::new("k", &Place::default());
    let input = circuit.add_input("x", PortType::Integer(16), 0, &Place::default());
    let output = body(&mut circuit, input);
    circuit.add_output("y", PortType::Integer(16), latency, &Place::default(), output);
    circuit
}

fn check(before: Circuit, after: Circuit) -> Verdict {
    Comparison::new(before, after).unwrap().prove(&Prover::default())
}

fn plus_one() -> Circuit {
    circuit(0, |circuit, x| circuit.terms.add(x, circuit.terms.number(16, 1)))
}

/// Adds a 1 that comes through two registers, which start at `reset`.
fn plus_late_one(reset: Option<u64>) -> Circuit {
    circuit(1, |circuit, x| {
        let one = (0..2).fold(circuit.terms.number(16, 1), |value, _| {
            let register = circuit.register("r", 16, reset.map(|value| Bits::new(16, value)));
            circuit.set_next(register, value);
            register
        });
        let x = circuit.delayed("x", x);
        circuit.terms.add(x, one)
    })
}

fn accumulator(step: impl FnOnce(&Terms, Term, Term) -> Term) -> Circuit {
    circuit(0, |circuit, x| {
        let sum = circuit.register("sum", 16, Some(Bits::new(16, 0)));
        let next = step(&circuit.terms, sum, x);
        circuit.set_next(sum, next);
        next
    })
}

#[test]
fn the_stated_latency_is_checked() {
    let delayed = |latency| circuit(latency, |circuit, x| circuit.delayed("r", x));
    assert_eq!(check(circuit(0, |_, x| x), delayed(1)).status(), Status::Proved);
    for wrong in [0, 2] {
        assert_eq!(check(circuit(0, |_, x| x), delayed(wrong)).status(), Status::Refuted);
    }
    assert_eq!(delayed(1).run(&[vec![5, 6]], 2, |_| ()), [[5, 6]]);
}

#[test]
fn the_cycles_before_the_steady_state_are_checked() {
    assert_eq!(check(plus_one(), plus_late_one(None)).counterexample().unwrap().cycle, 1);
    assert_eq!(check(plus_one(), plus_late_one(Some(0))).status(), Status::Refuted);
    assert_eq!(check(plus_one(), plus_late_one(Some(1))).remarks().notes, ["relies on the reset value of a register"]);
}

#[test]
fn registers_of_one_name_start_with_different_contents() {
    let after = circuit(0, |circuit, x| {
        let zero = circuit.terms.number(16, 0);
        let (first, second) = (circuit.delayed("r", zero), circuit.delayed("r", zero));
        circuit.terms.add(x, circuit.terms.sub(first, second))
    });
    assert_eq!(check(circuit(0, |_, x| x), after).status(), Status::Refuted);
}

#[test]
fn an_open_signal_changes_from_cycle_to_cycle() {
    let after = circuit(1, |circuit, x| {
        let open = circuit.open("pin", 16);
        let sum = circuit.terms.add(x, open);
        let sum = circuit.delayed("r", sum);
        circuit.terms.sub(sum, open)
    });
    assert_eq!(check(circuit(0, |_, x| x), after).status(), Status::Refuted);
}

#[test]
fn feedback_is_proved_by_induction() {
    let respelt = accumulator(|terms, sum, x| terms.sub(sum, terms.neg(x)));
    assert_eq!(check(accumulator(Terms::add), respelt).status(), Status::Proved);
    assert_eq!(check(accumulator(Terms::add), accumulator(Terms::or)).status(), Status::Refuted);
}

#[test]
fn a_fault_beyond_the_bound_is_not_proved() {
    let time_bomb = circuit(0, |circuit, x| {
        let count = circuit.register("count", 16, Some(Bits::new(16, 0)));
        circuit.set_next(count, circuit.terms.add(count, circuit.terms.number(16, 1)));
        circuit.terms.ite(circuit.terms.equals(count, 1000), count, x)
    });
    assert_eq!(check(circuit(0, |_, x| x), time_bomb).status(), Status::Bounded);
}

#[test]
fn refinement_goes_one_way() {
    let partial = |limit| {
        circuit(0, |circuit, x| {
            circuit.undefined_if(circuit.terms.at_most(false, circuit.terms.number(16, limit), x), x)
        })
    };
    assert_eq!(check(partial(9), circuit(0, |_, x| x)).status(), Status::Proved);
    assert_eq!(check(partial(9), partial(9)).remarks().notes, [""; 0]);
    assert_eq!(check(circuit(0, |_, x| x), partial(9)).counterexample().unwrap().after, "undefined");
    let empty = check(partial(0), plus_one());
    assert_eq!(empty.status(), Status::Unknown);
    assert!(empty.reason().unwrap().starts_with("every output of the earlier design is always undefined"));
}

#[test]
fn latency_is_inferred_from_the_paths_that_matter() {
    let mut after = circuit(0, |circuit, x| {
        let once = circuit.delayed("r", x);
        let twice = circuit.delayed("s", once);
        circuit.terms.add(once, circuit.terms.sub(twice, twice))
    });
    after.timing = Timing::Unstated;
    let check = check(circuit(0, |_, x| x), after);
    assert_eq!((check.status(), check.remarks().inferred_latencies.clone().unwrap()["x"]), (Status::Proved, 1));
}
