use cgra_tv_check::streams::{Comparison, Witness};
use cgra_tv_check::{Status, Verdict};
use cgra_tv_ir::circuit::{Circuit, PortType, Timing};
use cgra_tv_ir::error::Place;
use cgra_tv_ir::system::Runner;
use cgra_tv_ir::term::{Bits, Term, Terms};
use cgra_tv_ir::text::Text;
use cgra_tv_solve::Prover;

use super::{Rules, compare};

/// A circuit from one word to one word, which leaves `latency` cycles later.
fn circuit(latency: u32, body: impl FnOnce(&mut Circuit, Term) -> Term) -> Circuit {
    let mut circuit = Circuit::new("k", &Place::default());
    let input = circuit.add_input("x", PortType::Integer(16), 0, &Place::default());
    let output = body(&mut circuit, input);
    circuit.add_output("y", PortType::Integer(16), latency, &Place::default(), output);
    circuit
}

fn check(before: Circuit, after: Circuit) -> Verdict {
    compare(before, after, Rules::default(), &Prover::default()).unwrap()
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

#[test]
fn the_emitted_system_turns_bad_only_on_a_wrong_sample() {
    let first_bad_cycle = |before: Circuit, after: Circuit| {
        let witness = Witness::in_order(&before);
        let text = cgra_tv_explain::streams::whole_miter(&Comparison::new(before, after, witness).unwrap()).btor2;
        let mut system = cgra_tv_import::btor2::read(&Text::new("miter", text.unwrap())).unwrap();
        let bad = system.properties[0].1[0];
        system.outputs.insert("bad".into(), bad);
        let mut runner = Runner::new(&system, 0x55).unwrap();
        (0..12).find(|&cycle| {
            runner.set(system.inputs[0], cycle);
            runner.settle();
            let is_bad = runner.get(bad) == 1;
            runner.clock();
            is_bad
        })
    };
    assert_eq!(first_bad_cycle(plus_one(), plus_late_one(Some(1))), None);
    assert_eq!(first_bad_cycle(plus_one(), plus_late_one(Some(0))), Some(1));
    let poison_at_five = |latency| {
        circuit(latency, |circuit, x| {
            let guarded = circuit.undefined_if(circuit.terms.equals(x, 5), x);
            (0..latency).fold(guarded, |value, _| circuit.delayed("r", value))
        })
    };
    assert_eq!(first_bad_cycle(circuit(0, |_, x| x), poison_at_five(2)), Some(7));
    assert_eq!(first_bad_cycle(poison_at_five(0), poison_at_five(2)), None);
}

#[test]
fn a_system_survives_being_written() {
    let ring = "1 sort bitvec 1, 2 sort bitvec 8, 3 sort array 1 2, 4 input 2 word, 5 zero 1, 6 ones 2, \
        7 state 1 turn, 8 init 1 7 5, 9 next 1 7 -7, 10 state 3 cells, 11 init 3 10 6, 12 write 3 10 7 4, \
        13 next 3 10 12, 14 read 2 10 7, 15 output 14 late, 16 bad 7, 17 justice 2 7 -7";
    let read = |text: String| cgra_tv_import::btor2::read(&Text::new("ring", text)).unwrap();
    let system = read(cgra_tv_explain::btor2::write(&read(ring.replace(", ", "\n"))));
    let mut runner = Runner::new(&system, 0).unwrap();
    for (word, late) in [(1, 255), (2, 255), (3, 1), (4, 2)] {
        runner.set(system.inputs["word"], word);
        runner.settle();
        assert_eq!(runner.get(system.outputs["late"]), late);
        runner.clock();
    }
    assert_eq!(system.properties.iter().map(|(_, conditions)| conditions.len()).collect::<Vec<_>>(), [1, 2]);
    assert!(system.state("cells").is_some());
}
