//! Literals.

use num_bigint::BigUint;

use super::tree::Form;
use crate::verilog::mismatch::diagnostic::{Result, Span};
use crate::verilog::mismatch::value::{Bit, MAX_WIDTH, Value};

/// The standard promises an unsized number 32 bits or more, and tools differ in how many more.
const UNSIZED_WIDTH: u64 = 32;

fn too_large(span: Span) -> crate::verilog::mismatch::diagnostic::Diagnostic {
    span.diagnostic("tools differ on the width and sign of an unsized number that does not fit 32 bits")
}

fn bit(letter: char) -> Bit {
    match letter.to_ascii_lowercase() {
        '1' => Bit::One,
        'x' => Bit::X,
        'z' | '?' => Bit::Z,
        _ => Bit::Zero,
    }
}

/// `text` is such as `'1`.
pub fn fill(text: &str) -> Form {
    Form::Fill { bit: text.chars().last().map_or(Bit::Zero, bit), width: 1 }
}

pub fn decimal(span: Span, digits: &str) -> Result<Form> {
    let number: i32 = digits.replace('_', "").parse().map_err(|_| too_large(span))?;
    Ok(Form::Number { value: Value::of(number, UNSIZED_WIDTH), is_signed: true })
}

/// `text` is such as `'sh7f`.
pub fn based(span: Span, size: Option<&str>, text: &str) -> Result<Form> {
    let unlisted = || span.unlisted("this number");
    let text = text[1..].to_ascii_lowercase().replace(['_', ' ', '\t'], "");
    let is_signed = text.starts_with('s');
    let (base, digits) = text[usize::from(is_signed)..].split_at(1);
    let written = value_of(base, digits).ok_or_else(unlisted)?;
    let fill = if matches!(written.top(), Bit::X | Bit::Z) { written.top() } else { Bit::Zero };
    let width = match size {
        Some(size) => {
            size.replace('_', "").parse().ok().filter(|width| (1..=MAX_WIDTH).contains(width)).ok_or_else(unlisted)?
        }
        None if fill != Bit::Zero && written == Value::filled(fill, written.width) => {
            return Ok(Form::Fill { bit: fill, width: UNSIZED_WIDTH });
        }
        None if fill != Bit::Zero => return Err(span.unlisted("an unsized number that begins with x or z")),
        None if written.width > UNSIZED_WIDTH => return Err(too_large(span)),
        None if is_signed && written.top() == Bit::One && (base != "d" || written.width == UNSIZED_WIDTH) => {
            return Err(span.diagnostic("tools differ on the sign of an unsized signed number whose first bit is 1"));
        }
        None => UNSIZED_WIDTH,
    };
    Ok(Form::Number { value: written.resized(width, fill), is_signed })
}

/// As wide as its digits.
fn value_of(base: &str, digits: &str) -> Option<Value> {
    let digit_width = match base {
        _ if digits.is_empty() || digits.len() as u64 > MAX_WIDTH => return None,
        "d" if !digits.starts_with(['x', 'z', '?']) => {
            let number = BigUint::parse_bytes(digits.as_bytes(), 10)?;
            let width = number.bits().max(1);
            return Some(Value::of(number, width));
        }
        "b" | "d" => 1,
        "o" => 3,
        _ => 4,
    };
    let radix = 1 << digit_width;
    let plane = |of: Bit| {
        let digit = |letter: char| match letter.to_digit(radix) {
            Some(number) => Some(if of == Bit::One { number } else { 0 }),
            None if bit(letter) == Bit::Zero => None,
            None => Some(if bit(letter) == of { radix - 1 } else { 0 }),
        };
        let numbers = digits.chars().map(|letter| Some(digit(letter)? as u8)).collect::<Option<Vec<_>>>()?;
        BigUint::from_radix_be(&numbers, radix)
    };
    Some(Value {
        width: digit_width * digits.len() as u64,
        ones: plane(Bit::One)?,
        x: plane(Bit::X)?,
        z: plane(Bit::Z)?,
    })
}
