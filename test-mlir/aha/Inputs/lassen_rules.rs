//! The PE's model against rewrite rules that were synthesised from lassen's own.

use std::path::Path;

use cgra_tv_check::Status;
use cgra_tv_fabric::pe::{Pe, Pin, Wiring};
use cgra_tv_ir::circuit::{Circuit, PortType};
use cgra_tv_ir::error::Place;
use cgra_tv_ir::float::Float;
use cgra_tv_ir::term::{BlackBox, Op, Term, Terms};
use cgra_tv_solve::Prover;
use cgra_tv_validate::kernel::{Rules, compare};
use serde_json::Value;

/// The fields after unit and opcode, from bit 7 up. They are spelt out here so as not to rely on the model's.
const FIELDS: [(&str, u32); 15] = [
    ("signed", 1),
    ("lut", 8),
    ("cond", 5),
    ("rega", 2),
    ("data0", 16),
    ("regb", 2),
    ("data1", 16),
    ("regc", 2),
    ("data2", 16),
    ("regd", 2),
    ("bit0", 1),
    ("rege", 2),
    ("bit1", 1),
    ("regf", 2),
    ("bit2", 1),
];

/// What a rule's name promises. `None` for the float helpers, whose only definition is the PE's.
fn promised(t: &Terms, name: &str, [x, y, z, select]: [Term; 4]) -> Option<Term> {
    let (signed, unsigned_name, float) = (name.starts_with('s'), &name[1..], Float(t));
    let [min, max, shift] = if signed { [Op::Smin, Op::Smax, Op::Ashr] } else { [Op::Umin, Op::Umax, Op::Lshr] };
    Some(match (name, unsigned_name) {
        ("const" | "bit_const", _) => x,
        ("add", _) => t.add(x, y),
        ("sub", _) => t.sub(y, x),
        ("mul", _) => t.mul(x, y),
        ("and_" | "bit_and", _) => t.and(x, y),
        ("or_" | "bit_or", _) => t.or(x, y),
        ("bit_xor", _) => t.xor(x, y),
        ("bit_not", _) => t.not(x),
        ("abs", _) => t.abs(x),
        ("eq", _) => t.eq(x, y),
        ("neq", _) => t.ne(x, y),
        ("shl", _) => t.shl(y, x),
        ("lshr", _) => t.lshr(y, x),
        ("ashr", _) => t.ashr(y, x),
        ("mux" | "fp_mux", _) => t.ite(select, x, y),
        ("mult_middle", _) => t.slice(t.mul(t.sext(x, 32), t.sext(y, 32)), 8, 16),
        ("mac" | "muladd_s0", _) => t.add(t.mul(x, y), z),
        ("muladd_s1", _) => t.add(y, t.mul(z, x)),
        ("mulsub_s0", _) => t.sub(t.mul(x, y), z),
        ("tadd", _) | (_, "taa_s0" | "taa_s1") => t.add(t.add(x, y), z),
        (_, "tas_s0") => t.sub(t.add(x, y), z),
        (_, "tsa_s0") => t.add(t.sub(x, y), z),
        (_, "tss_s0") => t.sub(t.sub(x, y), z),
        (_, "min") => t.binary(min, x, y),
        (_, "max") => t.binary(max, x, y),
        (_, "crop") => t.binary(max, t.binary(min, x, y), z),
        (_, "mulshr_s0") => t.binary(shift, t.mul(x, y), z),
        (_, "lt") => t.less(signed, y, x),
        (_, "le") => t.at_most(signed, y, x),
        (_, "gt") => t.less(signed, x, y),
        (_, "ge") => t.at_most(signed, x, y),
        ("fp_add", _) => t.apply(BlackBox::Add, &[x, y]),
        ("fp_mul", _) => t.apply(BlackBox::Mul, &[x, y]),
        ("fp_sub", _) => float.sub(x, y),
        ("fp_max", _) => float.max(x, y),
        _ => {
            assert!(name.starts_with("fp_"), "the integer rule {name} has no promise");
            return None;
        }
    })
}

fn with_operands(name: &str) -> (Circuit, [Term; 4]) {
    let (mut circuit, width) = (Circuit::new(name, &Place::default()), if name.starts_with("bit_") { 1 } else { 16 });
    let ports = [("in0", width), ("in1", width), ("in2", width), ("sel", 1)];
    let operands = ports.map(|(port, width)| circuit.add_input(port, PortType::Integer(width), 0, &Place::default()));
    (circuit, operands)
}

fn with_result(mut circuit: Circuit, result: Term) -> Circuit {
    circuit.add_output("out", PortType::Integer(circuit.terms.width(result)), 0, &Place::default(), result);
    circuit
}

fn configured(name: &str, rule: &Value) -> Circuit {
    let (mut circuit, _) = with_operands(name);
    let source = |path: &[&str]| {
        let bindings = rule["ibinding"].as_array().unwrap().iter();
        bindings.filter(|binding| binding[1] == serde_json::json!(path)).map(|binding| &binding[0]).next()
    };
    let mut bound = |path: &[&str], width: u32| match source(path).unwrap() {
        Value::Array(operand) => circuit.inputs.iter().find(|port| operand[0] == port.name).unwrap().value,
        Value::Object(constant) => {
            circuit.terms.number(width, constant["value"].as_u64().unwrap_or((constant["value"] == true).into()))
        }
        _ => circuit.open("an unbound input", width),
    };
    let (unit, unit_name) = ["alu", "fp_custom", "fpu"]
        .into_iter()
        .enumerate()
        .find(|(_, unit)| source(&["inst", "op", unit]).is_some())
        .unwrap();
    let mut fields = vec![bound(&["inst", "op", unit_name], 5)];
    fields.extend(FIELDS.map(|(field, width)| bound(&["inst", field], width)));
    let (pins, clock_enable) =
        (Pin::ALL.map(|pin| bound(&[pin.name()], Pe::Lassen84.width(pin.network()))), bound(&["clk_en"], 1));
    let instruction =
        fields.into_iter().fold(circuit.terms.number(2, unit as u64), |low, high| circuit.terms.concat(high, low));
    let wiring = Wiring { instruction, pins, clock_enable, reset: circuit.terms.truth(false), starts_from_reset: true };
    let results = Pe::Lassen84.instantiate(&mut circuit, "the PE", wiring).results;
    let result = rule["obinding"].as_array().unwrap().iter().find(|binding| binding[0].is_array()).unwrap();
    with_result(circuit, results[usize::from(result[1][0] == "res_p")])
}

fn main() {
    let files = Path::new(&std::env::args().nth(1).expect("the folder of the rules")).read_dir().unwrap();
    let mut proved = 0;
    for path in files.map(|file| file.unwrap().path()) {
        let (name, rule) = (
            path.file_stem().unwrap().to_str().unwrap(),
            serde_json::from_slice(&std::fs::read(&path).unwrap()).unwrap(),
        );
        let (specification, operands) = with_operands(name);
        let Some(result) = promised(&specification.terms, name, operands) else { continue };
        let wrong = specification.terms.not(result);
        for (result, verdict) in [(result, Status::Proved), (wrong, Status::Refuted)] {
            let (before, after) = (with_result(specification.clone(), result), configured(name, &rule));
            let check = compare(before, after, Rules::default(), &Prover::default()).unwrap();
            assert_eq!(check.status(), verdict, "{name}: {:?}", check.reason());
        }
        proved += 1;
    }
    assert!(proved >= 55, "only {proved} rules");
    println!("{proved} rules are proved");
}
