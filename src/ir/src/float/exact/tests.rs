//! Each definition against the host's arithmetic, on seeded operands that favour the edges.

use std::hash::BuildHasher;

use super::Depth;
use crate::float::{FastMath, Format, Function, Rounding};
use crate::term::{Evaluator, Term, Terms, mask};

const LANES: usize = 1024;

/// Any bits, or a special value, a tie, a neighbour of either, or a number whose last bits are alike.
fn operand(format: Format, width: u32, position: usize, lane: usize) -> u64 {
    let noise = |salt: u8| {
        std::hash::BuildHasherDefault::<std::hash::DefaultHasher>::default().hash_one((position, lane, salt))
    };
    let edges =
        [0.0, 0.5, 1.0, 1.5, 2.5, 3.0, 127.5, 128.0, 256.0, 2f64.powi(63), 2f64.powi(64), f64::INFINITY, f64::NAN];
    let edge = format.encode(edges[noise(0) as usize % edges.len()]).unwrap_or(0) ^ (noise(1) & 1) << (width - 1);
    let low = mask(1 + noise(2) as u32 % width);
    let choices = [
        noise(3),
        edge,
        edge.wrapping_add(1),
        edge.wrapping_sub(1),
        noise(3) & !low,
        noise(3) | low,
        edge ^ noise(3) & low,
    ];
    choices[noise(4) as usize % choices.len()] & mask(width)
}

fn assert_defined(t: &Terms, function: Function, width: u32, operands: &[Term]) {
    for (depth, has_one_nan) in [(Depth::SpecialValues, false), (Depth::Exact, true)] {
        let definition = function.definition(t, width, operands, depth, has_one_nan).unwrap();
        let (applied, mut evaluator) = (function.of(t, width, operands), Evaluator::new(LANES));
        for (position, variable) in evaluator.include(t, [applied, definition]).into_iter().enumerate() {
            for (lane, word) in evaluator.words_mut(variable).iter_mut().enumerate() {
                *word = operand(function.formats()[0], t.width(variable), position, lane);
            }
        }
        evaluator.run();
        for lane in 0..LANES {
            let at = |term: Term| evaluator.words(term)[lane];
            let given = || operands.iter().map(|&operand| at(operand)).collect::<Vec<_>>();
            assert_eq!(at(definition), at(applied), "{} of {:x?} at {depth:?}", function.full_name(), given());
        }
    }
}

fn ieee_formats() -> impl Iterator<Item = Format> {
    Format::all().filter(|format| format.infinity().is_some())
}

#[test]
fn arithmetic_and_rounding_functions_are_the_hosts() {
    let unary = ["sqrt", "floor", "ceil", "trunc", "round", "roundeven"].map(|name| (name, 1));
    let others = [("add", 2), ("mul", 2), ("div", 2), ("rem", 2), ("copysign", 2), ("fma", 3)];
    for format in ieee_formats() {
        for (name, arity) in unary.into_iter().chain(others) {
            let (t, width) = (&Terms::default(), format.width());
            let operands: Vec<Term> = (0..arity).map(|_| t.variable(width)).collect();
            let function = Function::named(t, name, [format; 2], width, &operands).unwrap();
            assert_defined(t, function, width, &operands);
            if ["add", "mul", "fma"].contains(&name) {
                assert_defined(t, function.with_room(FastMath::ROOM), width, &operands);
            }
        }
    }
}

#[test]
fn conversions_between_formats_are_the_hosts() {
    for from in Format::all().filter(|format| format.encoding().is_some()) {
        for to in Format::all().filter(|format| format.target().is_some()) {
            let t = &Terms::default();
            let operands = [t.variable(from.width())];
            let function = Function::named(t, "convert", [from, to], to.width(), &operands).unwrap();
            for rounding in Rounding::ALL.into_iter().take(if from.width() > to.width() { 5 } else { 1 }) {
                assert_defined(t, function.with_rounding(rounding), to.width(), &operands);
            }
        }
    }
}

#[test]
fn conversions_with_integers_are_the_hosts() {
    for (format, bits) in ieee_formats().flat_map(|format| [1, 8, 32, 64].map(|bits| (format, bits))) {
        for sign in ["si", "ui"] {
            let t = &Terms::default();
            let (float, integer) = (t.variable(format.width()), t.variable(bits));
            let cases = [
                (format!("{sign}tofp"), format.width(), vec![integer]),
                (format!("fpto{sign}"), bits, vec![float]),
                (format!("fits{sign}"), 1, vec![float, t.number(32, bits.into())]),
            ];
            for (name, width, operands) in cases {
                assert_defined(t, Function::named(t, &name, [format; 2], width, &operands).unwrap(), width, &operands);
            }
        }
    }
}
