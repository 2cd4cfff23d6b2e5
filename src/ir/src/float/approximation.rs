//! Table approximations of divide, exp and sqrt. Each is a specification: when the user asks for them,
//! they replace the black boxes, and everything later is proved against them.

use std::sync::LazyLock;

use super::{INFINITY, evaluate, round, to_f64};
use crate::term::{BlackBox, Copier, Evaluator, Op, Term, Terms};

pub const APPROXIMATED: [BlackBox; 3] = [BlackBox::Div, BlackBox::Exp, BlackBox::Sqrt];

/// Below the first magnitude exp rounds to 1, and above the last to 0 or infinity. There are 2^11 of them.
const EXP_MAGNITUDES: std::ops::RangeInclusive<u64> = 118 << 7..=(134 << 7) - 1;
const ONE: u16 = 0x3f80;

/// `function` of `operands`, as the product of two table entries. Other black boxes stay as they are.
pub fn term(t: &Terms, function: BlackBox, operands: &[Term]) -> Term {
    let number = |value| t.number(16, value);
    let table = |bits: u32, index: Term, entry: &dyn Fn(u16) -> f64| {
        let entries = (0..1 << bits).map(|index| round(entry(index) as f32).into()).collect();
        t.lookup(entries, 16, t.slice(index, 0, bits))
    };
    let times = |a, b| t.apply(BlackBox::Mul, &[a, b]);
    let x = operands[operands.len() - 1];
    let (magnitude, sign_and_exponent) = (t.and(x, number(0x7fff)), t.lshr(x, number(7)));
    let keeping_nan = |value| t.ite(t.ult(number(INFINITY), magnitude), x, value);
    match function {
        BlackBox::Div => {
            let of_mantissa = table(7, x, &|mantissa| 1.0 / to_f64(ONE | mantissa));
            let of_exponent = table(9, sign_and_exponent, &|high| 1.0 / to_f64(high << 7));
            times(operands[0], keeping_nan(times(of_mantissa, of_exponent)))
        }
        BlackBox::Sqrt => {
            // The lowest exponent bit goes with the mantissa, which leaves an even power of two.
            let odd_part = |low: u16| to_f64(if low & 0x80 != 0 { ONE | low } else { 0x4000 | low });
            let of_exponent =
                table(9, sign_and_exponent, &|high| (to_f64(high << 7) / odd_part(high << 7 & 0x80)).sqrt());
            keeping_nan(times(table(8, x, &|low| odd_part(low).sqrt()), of_exponent))
        }
        BlackBox::Exp => {
            let (least, greatest) = EXP_MAGNITUDES.into_inner();
            let clamped = t.binary(Op::Umax, t.binary(Op::Umin, magnitude, number(greatest)), number(least));
            let code = t.or(t.and(clamped, number(0x7ff)), t.and(t.lshr(x, number(4)), number(0x800)));
            let decoded =
                |code: u16| to_f64(code >> 11 << 15 | (least as u16 + (code.wrapping_sub(least as u16) & 0x7ff)));
            // x is split after its fourth mantissa bit, and exp(high + low) is exp(high) * exp(low).
            let of_high = table(9, t.lshr(code, number(3)), &|high| decoded(high << 3).exp());
            let low_code = t.or(t.and(t.lshr(code, number(4)), number(0xf8)), t.and(code, number(7)));
            let of_low = table(8, low_code, &|low| (decoded(low >> 3 << 7 | low & 7) - decoded(low >> 3 << 7)).exp());
            keeping_nan(times(of_high, of_low))
        }
        BlackBox::Add | BlackBox::Mul | BlackBox::Any(_) | BlackBox::Uninterpreted(_) => t.apply(function, operands),
    }
}

fn is_normal(value: f64) -> bool {
    (to_f64(0x0080)..=to_f64(0x7f7f)).contains(&value.abs())
}

/// The approximation at every value of its last operand. The dividend is 1.
fn on_all_inputs(function: BlackBox) -> Vec<u16> {
    const LANES: usize = 1024;
    let terms = Terms::default();
    let operands = [terms.number(16, ONE.into()), terms.variable(16)];
    let result = term(&terms, function, &operands[2 - function.arity()..]);
    let mut evaluator = Evaluator::new(LANES);
    evaluator.include(&terms, [result]);
    let mut results = Vec::new();
    for first in (0..1 << 16).step_by(LANES) {
        evaluator.words_mut(operands[1]).iter_mut().zip(first..).for_each(|(word, input)| *word = input);
        evaluator.run();
        results.extend(evaluator.words(result).iter().map(|&word| word as u16));
    }
    results
}

/// The largest relative error against the exact result, wherever operands and results are normal.
fn measure(function: BlackBox) -> f64 {
    let error =
        |approximate: u16, exact: f64| if is_normal(exact) { (to_f64(approximate) / exact - 1.0).abs() } else { 0.0 };
    let cases = (0..=u16::MAX).map(to_f64).zip(on_all_inputs(function)).filter(|&(x, _)| is_normal(x));
    let errors = cases.map(|(x, result)| match function {
        BlackBox::Exp => error(result, x.exp()),
        BlackBox::Sqrt => error(result, x.sqrt()),
        _ if !is_normal(1.0 / x) => 0.0,
        // The dividend's sign and exponent only scale the quotient.
        _ => (ONE..ONE + 0x80).map(|a| error(evaluate(BlackBox::Mul, a, result), to_f64(a) / x)).fold(0.0, f64::max),
    });
    errors.max_by(f64::total_cmp).unwrap_or(f64::NAN)
}

/// What a report says about a design that approximates `function`.
pub fn statement(function: BlackBox) -> String {
    static BOUNDS: [LazyLock<f64>; 3] = [
        LazyLock::new(|| measure(BlackBox::Div)),
        LazyLock::new(|| measure(BlackBox::Exp)),
        LazyLock::new(|| measure(BlackBox::Sqrt)),
    ];
    let (name, bound, domain, cases) = match function {
        BlackBox::Div => {
            ("divide", &BOUNDS[0], "the operands, the divisor's reciprocal", "divisors with all 128 dividend mantissas")
        }
        BlackBox::Exp => ("exp", &BOUNDS[1], "the operand", "inputs"),
        _ => ("sqrt", &BOUNDS[2], "the operand", "inputs"),
    };
    format!(
        "float {name} is a table approximation, with a relative error bound of {:.3}% where {domain} and the exact \
         result are normal numbers (checked exhaustively, on all 65536 {cases}); this and all later stages are \
         proved against the approximation",
        (**bound * 1e5).ceil() / 1e3
    )
}

/// A copier that puts the tables in place of the exact operations under `roots`, and the statement of each that it met.
pub fn replace_in(terms: &Terms, roots: impl IntoIterator<Item = Term>) -> (Copier<'_>, Vec<String>) {
    let (mut copier, mut replaced) = (Copier::new(terms, terms), std::collections::BTreeSet::new());
    for exact in terms.cone(roots) {
        let node = terms.node(exact);
        if let Op::Apply(function) = node.op
            && APPROXIMATED.contains(&function)
        {
            let operands: Vec<Term> = node.operands().iter().map(|&operand| copier.copy(operand)).collect();
            copier.bind(exact, term(terms, function, &operands));
            replaced.insert(function);
        }
    }
    (copier, replaced.into_iter().map(statement).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_error_is_within_the_roundings_made() {
        for (function, roundings) in [(BlackBox::Sqrt, 1.0), (BlackBox::Div, 2.0), (BlackBox::Exp, 3.0)] {
            assert!((1e-3..roundings / 256.0).contains(&measure(function)), "{}", statement(function));
        }
    }

    #[test]
    fn special_values_give_what_ieee_754_does() {
        for function in APPROXIMATED {
            let results = on_all_inputs(function);
            for x in [0, 0x8000, 0x7f80, 0xff80, 0x7fc0, ONE, 0xbf80] {
                let exact =
                    if function == BlackBox::Div { evaluate(function, ONE, x) } else { evaluate(function, x, 0) };
                assert_eq!(results[usize::from(x)], exact, "{function:?} of {x:#x}");
            }
        }
    }
}
