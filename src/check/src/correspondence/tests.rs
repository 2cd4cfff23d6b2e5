use cgra_tv_ir::system::{State, TransitionSystem};
use cgra_tv_ir::term::{Term, Terms};
use cgra_tv_solve::Prover;

use super::{Broken, Doubt, Effort, Failure, Invariant, Pair, Search, Systems, View, Witness, prove, prove_by};

/// One register, with the input `in` and the output `out`. `logic` gives the next value and the output.
fn machine(width: u32, initial: Option<u64>, logic: impl Fn(&Terms, Term, Term) -> [Term; 2]) -> TransitionSystem {
    let mut system = TransitionSystem::default();
    let t = &system.terms;
    let (input, variable) = (t.variable(8), t.variable(width));
    let ([next, output], initial) = (logic(t, variable, input), initial.map(|value| t.number(width, value)));
    system.states.push(State { name: "r".into(), variable, initial, next: Some(next) });
    system.inputs.insert("in".into(), input);
    system.outputs.insert("out".into(), output);
    system
}

fn accumulator(initial: Option<u64>) -> TransitionSystem {
    machine(8, initial, |t, sum, input| [t.add(sum, input), sum])
}

/// Counts from 0 to 5 and starts again.
fn counter(width: u32) -> TransitionSystem {
    machine(width, Some(0), |t, count, _| {
        let next = t.ite(t.equals(count, 5), t.number(width, 0), t.add(count, t.number(width, 1)));
        [next, t.zext(count, 8)]
    })
}

fn register(system: &TransitionSystem) -> Term {
    system.states[0].variable
}

fn paired(specification: &TransitionSystem, implementation: Term) -> Witness {
    Witness { registers: vec![Pair { specification: register(specification), implementation }], ..Witness::default() }
}

fn broken(specification: &TransitionSystem, implementation: &TransitionSystem, witness: &Witness) -> Option<Broken> {
    prove(Systems { specification, implementation }, witness, &Prover::default()).err().map(|failure| failure.broken)
}

#[test]
fn a_register_may_be_encoded_otherwise() {
    let (plain, inverted) = (accumulator(Some(0)), machine(8, Some(0xff), |t, r, input| [t.sub(r, input), t.not(r)]));
    assert_eq!(broken(&plain, &inverted, &paired(&plain, inverted.terms.not(register(&inverted)))), None);
    let wrong = paired(&plain, register(&inverted));
    assert_eq!(broken(&plain, &inverted, &wrong), Some(Broken::Register(wrong.registers[0])));
    assert_eq!(broken(&plain, &inverted, &Witness::default()), Some(Broken::Output("out".into())));
}

#[test]
fn only_the_specification_may_leave_its_start_open() {
    let (open, zero, one) = (accumulator(None), accumulator(Some(0)), accumulator(Some(1)));
    assert_eq!(broken(&open, &one, &paired(&open, register(&one))), None);
    for implementation in [&open, &one] {
        let witness = paired(&zero, register(implementation));
        assert_eq!(broken(&zero, implementation, &witness), Some(Broken::Register(witness.registers[0])));
    }
}

#[test]
fn a_narrow_register_needs_an_invariant_that_is_true() {
    let (wide, narrow) = (counter(8), counter(3));
    let at_most = |bound| Invariant::Specification(wide.terms.ult(register(&wide), wide.terms.number(8, bound)));
    let under = |invariant| Witness { invariants: vec![invariant], ..paired(&wide, register(&narrow)) };
    assert!(broken(&wide, &narrow, &paired(&wide, register(&narrow))).is_some());
    assert_eq!(broken(&wide, &narrow, &under(at_most(6))), None);
    // The first is not inductive. The others are, but are false at the start.
    for invariant in [at_most(3), at_most(0), Invariant::Implementation(narrow.terms.truth(false))] {
        assert_eq!(broken(&wide, &narrow, &under(invariant)), Some(Broken::Invariant(invariant)));
    }
}

#[test]
fn an_invariant_cannot_constrain_an_input() {
    let (sum, constant) = (accumulator(Some(0)), machine(8, Some(0), |_, r, _| [r, r]));
    let is_idle = Invariant::Specification(sum.terms.equals(sum.inputs["in"], 0));
    let witness = Witness { invariants: vec![is_idle], ..paired(&sum, register(&constant)) };
    assert_eq!(broken(&sum, &constant, &witness), Some(Broken::Invariant(is_idle)));
}

#[test]
fn an_equality_between_the_sides_must_hold_at_the_start_and_be_kept() {
    let counting = |initial, step| machine(8, initial, move |t, r, _| [t.add(r, t.number(8, step)), r]);
    let doubling = |initial| machine(8, initial, |t, r, _| [t.add(r, t.number(8, 1)), t.add(r, r)]);
    for (specification, implementation, holds) in [
        (doubling(Some(3)), counting(Some(6), 2), true),
        (doubling(Some(3)), counting(Some(4), 2), false),
        (doubling(Some(3)), counting(Some(6), 1), false),
        (doubling(None), counting(None, 2), false),
    ] {
        let pair = Pair { specification: specification.outputs["out"], implementation: register(&implementation) };
        let witness = Witness { invariants: vec![Invariant::Equal(pair)], ..Witness::default() };
        assert_eq!(broken(&specification, &implementation, &witness).is_none(), holds);
    }
}

/// Stores `encode` of its input, and shows `decode` of another word.
fn memory(encode: fn(&Terms, Term) -> Term, decode: fn(&Terms, Term) -> Term) -> TransitionSystem {
    let mut system = TransitionSystem::default();
    let t = &system.terms;
    let (input, variable) = (t.variable(8), t.array_variable(2, 8));
    let next = Some(t.write(variable, t.slice(input, 0, 2), encode(t, input)));
    system.outputs.insert("out".into(), decode(t, t.read(variable, t.slice(input, 2, 2))));
    system.states.push(State { name: "m".into(), variable, initial: None, next });
    system.inputs.insert("in".into(), input);
    system
}

#[test]
fn a_view_must_follow_both_writes_and_reads() {
    type Code = fn(&Terms, Term) -> Term;
    let (same, inverted): (Code, Code) = (|_, word| word, Terms::not);
    let plain = memory(same, same);
    for (encode, decode, holds) in [(inverted, inverted, true), (same, inverted, false), (inverted, same, false)] {
        let other = memory(encode, decode);
        let (t, address) = (&other.terms, other.terms.variable(2));
        let view = View { memory: register(&plain), address, word: t.not(t.read(register(&other), address)) };
        assert_eq!(broken(&plain, &other, &Witness { views: vec![view], ..Witness::default() }).is_none(), holds);
    }
}

#[test]
fn wires_that_differ_are_no_cut_point() {
    let (sum, difference) = (accumulator(None), machine(8, None, |t, r, input| [t.sub(r, input), r]));
    let [specification, implementation] = [&sum, &difference].map(|system| system.states[0].next.unwrap());
    let witness =
        Witness { wires: vec![Pair { specification, implementation }], ..paired(&sum, register(&difference)) };
    let systems = Systems { specification: &sum, implementation: &difference };
    assert_eq!(prove(systems, &witness, &Prover::default()).unwrap_err().differing, witness.wires);
}

#[test]
fn an_ill_formed_witness_is_refused() {
    let (one, other, larger) = (accumulator(None), accumulator(None), accumulator(None));
    let right = paired(&one, register(&other));
    let memory = other.terms.array_variable(2, 8);
    let foreign = (0..9).map(|_| larger.terms.variable(8)).last().unwrap();
    let input = Pair { specification: one.inputs["in"], implementation: register(&other) };
    for witness in [
        paired(&one, foreign),
        paired(&one, memory),
        Witness { registers: vec![input], ..Witness::default() },
        Witness { registers: right.registers.repeat(2), ..Witness::default() },
        Witness { invariants: vec![Invariant::Specification(register(&one))], ..right.clone() },
        Witness { wires: vec![Pair { specification: foreign, implementation: foreign }], ..right.clone() },
    ] {
        assert_eq!(broken(&one, &other, &witness), Some(Broken::IllFormed));
    }
}

#[test]
fn a_search_cannot_claim_a_success_of_its_own() {
    struct Boastful;
    impl Search for Boastful {
        fn run(
            &self,
            _: Systems,
            _: Effort,
            check: &mut dyn FnMut(&Witness) -> Result<(), Failure>,
        ) -> Result<(), Doubt> {
            assert!(check(&Witness::default()).is_err());
            Ok(())
        }
    }
    let systems = Systems { specification: &accumulator(Some(0)), implementation: &accumulator(Some(1)) };
    assert!(prove_by(&Boastful, Effort::General, systems, &Prover::default()).is_err());
}
