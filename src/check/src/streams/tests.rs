//! Wrong witnesses. The tests of whole comparisons are with the validator of kernels.

use cgra_tv_ir::circuit::{Circuit, PortType, Timing};
use cgra_tv_ir::error::{ErrorKind, Place};
use cgra_tv_ir::term::Assignment;
use cgra_tv_solve::Prover;

use super::choices::{Advice, NoSearch, Nondeterminism, Resolution, Resolver};
use super::{Comparison, Failure, Witness};

const WORD: PortType = PortType::Integer(16);

/// Gives a - b and b - a, after `latency` cycles.
fn differences(inputs: [&str; 2], latency: u32, timing: Timing) -> Circuit {
    let (mut circuit, place) = (Circuit::new("k", &Place::default()), &Place::default());
    let [a, b] = inputs.map(|name| circuit.add_input(name, WORD, 0, place));
    for (name, value) in [("x", circuit.terms.sub(a, b)), ("y", circuit.terms.sub(b, a))] {
        let value = (0..latency).fold(value, |value, _| circuit.delayed(name, value));
        circuit.add_output(name, WORD, 0, place, value);
    }
    Circuit { has_named_ports: true, timing, ..circuit }
}

fn source() -> Circuit {
    differences(["a", "b"], 0, Timing::Stated)
}

fn witness(inputs: &[usize], outputs: &[usize], latencies: Option<&[u32]>) -> Witness {
    Witness { inputs: inputs.to_vec(), outputs: outputs.to_vec(), latencies: [None, latencies.map(<[u32]>::to_vec)] }
}

/// Always proposes one resolution.
struct Proposing(fn(&Nondeterminism) -> Resolution);

impl Resolver for Proposing {
    fn resolve(&self, problem: &Nondeterminism, _: usize, _: &Assignment) -> Advice {
        Advice::Try(vec![self.0(problem)])
    }
}

fn failure(before: Circuit, after: Circuit, witness: Witness, resolver: impl Resolver) -> Option<Failure> {
    Comparison::new(before, after, witness).unwrap().prove(&resolver, &Prover::default()).result.err()
}

fn refusal(after: Circuit, witness: Witness) -> String {
    let error = Comparison::new(source(), after, witness).err().unwrap();
    assert!(matches!(error.kind, ErrorKind::Unmodelled));
    error.message
}

#[test]
fn a_pairing_that_hides_swapped_ports_is_refused() {
    let swapped = || differences(["b", "a"], 0, Timing::Stated);
    assert_eq!(refusal(swapped(), witness(&[0, 1], &[0, 1], None)), "the witness does not pair the inputs");
    assert_eq!(refusal(swapped(), witness(&[1, 0], &[1, 0], None)), "the witness does not pair the outputs");
    let honest = failure(source(), swapped(), witness(&[1, 0], &[0, 1], None), NoSearch);
    assert!(matches!(honest, Some(Failure::Mismatch { .. })));
}

#[test]
fn an_ill_formed_pairing_is_refused() {
    for wrong in [&[][..], &[0], &[0, 0], &[0, 7], &[0, 1, 1]] {
        assert_eq!(refusal(source(), witness(wrong, &[0, 1], None)), "the witness does not pair the inputs");
        assert_eq!(refusal(source(), witness(&[0, 1], wrong, None)), "the witness does not pair the outputs");
    }
}

#[test]
fn latencies_are_taken_only_where_the_design_leaves_them_open() {
    let cases = [
        (Timing::Stated, Some(&[2, 2][..])),
        (Timing::Unstated, None),
        (Timing::Unstated, Some(&[2])),
        (Timing::Unstated, Some(&[2, u32::MAX])),
        (Timing::Aligned, Some(&[1, 2])),
    ];
    for (timing, latencies) in cases {
        let message = refusal(differences(["a", "b"], 2, timing), witness(&[0, 1], &[0, 1], latencies));
        assert_eq!(message, "the witness does not time the later design");
    }
}

#[test]
fn wrong_latencies_give_no_proof() {
    for (latencies, is_right) in [([2, 2], true), ([1, 1], false), ([2, 1], false)] {
        let (after, witness) =
            (differences(["a", "b"], 2, Timing::Unstated), witness(&[0, 1], &[0, 1], Some(&latencies)));
        assert_eq!(failure(source(), after, witness, NoSearch).is_none(), is_right);
    }
}

#[test]
fn only_a_right_resolution_gives_a_proof() {
    let check = |resolver: Proposing| {
        let [before, after] = [true, false].map(|is_earlier| {
            let (mut circuit, place) = (Circuit::new("k", &Place::default()), &Place::default());
            let x = circuit.add_input("x", WORD, 0, place);
            let (is_zero, seven) = (circuit.terms.equals(x, 0), circuit.terms.number(16, 7));
            let y = match is_earlier {
                true => circuit.unspecified_if(is_zero, "a quotient", x, Some(seven)),
                false => circuit.terms.ite(is_zero, seven, x),
            };
            circuit.add_output("y", WORD, 0, place, y);
            circuit
        });
        failure(before, after, witness(&[0], &[0], None), resolver)
    };
    assert!(check(Proposing(|problem| vec![problem.terms.truth(true)])).is_none());
    let wrong: [fn(&Nondeterminism) -> Resolution; 3] =
        [|problem| vec![problem.terms.truth(false)], |problem| vec![problem.terms.number(16, 1)], |_| Vec::new()];
    for resolution in wrong {
        assert!(matches!(check(Proposing(resolution)), Some(Failure::Undecided(_))));
    }
}
