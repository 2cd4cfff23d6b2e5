//! One value of an input, and the bits that a port gets for it.

use cgra_tv_ir::circuit::PortType;
use cgra_tv_ir::float;
use cgra_tv_ir::term::mask;

#[derive(Clone, Copy)]
pub enum Number {
    Integer(i128),
    Float(f64),
    /// The same bits on any port: hexadecimal in a list, or a word of a `.raw` file.
    Pattern(i128),
}

impl Number {
    pub fn parse(text: &str) -> Option<Self> {
        if let Some(digits) = text.strip_prefix("0x").or(text.strip_prefix("0X")) {
            return i128::from_str_radix(digits, 16).ok().map(Self::Pattern);
        }
        match (text.parse(), text.parse::<f64>().ok()?) {
            (Ok(0), zero) if zero.is_sign_negative() => Some(Self::Float(zero)),
            (Ok(integer), _) => Some(Self::Integer(integer)),
            // Digits stand for a finite number, however large.
            (_, value) if value.is_infinite() && text.contains(|letter: char| letter.is_ascii_digit()) => {
                Some(Self::Float(f64::MAX.copysign(value)))
            }
            (_, value) => Some(Self::Float(value)),
        }
    }

    /// Where integers are to be bit patterns on a float port too.
    pub fn as_pattern(self) -> Self {
        if let Self::Integer(value) = self { Self::Pattern(value) } else { self }
    }

    /// An integer port takes its values signed or not. A float port takes the nearest bfloat16.
    pub fn bits(self, port_type: PortType) -> Result<u64, String> {
        let width = port_type.width();
        match (self, port_type) {
            (Self::Integer(value), PortType::Bfloat) => bfloat(value as f64),
            (Self::Float(value), PortType::Bfloat) => bfloat(value),
            (Self::Integer(value) | Self::Pattern(value), _) => {
                match (-(1 << (width - 1))..1 << width).contains(&value) {
                    true => Ok(value as u64 & mask(width)),
                    false => Err(format!("{value} does not fit {width} bits")),
                }
            }
            // This is how `-0` is read.
            (Self::Float(value), _) if value == 0.0 && value.is_sign_negative() => Ok(0),
            (Self::Float(value), _) => Err(format!(
                "{value:?} is a float, but the port is {port_type}; give integers, or bit patterns such as 0x3f80"
            )),
        }
    }
}

fn bfloat(value: f64) -> Result<u64, String> {
    // Rounding twice can miss the nearest value. It does not if the first step, where it is inexact, takes the odd neighbour.
    let mut single = value as f32;
    if single.is_finite() && f64::from(single) != value && single.to_bits() & 1 == 0 {
        single = if f64::from(single) < value { single.next_up() } else { single.next_down() };
    }
    match float::round(single) {
        bits if value.is_finite() && float::to_f64(bits).is_infinite() => {
            Err("it is too large for bf16; write inf for an infinity".into())
        }
        bits => Ok(bits.into()),
    }
}

#[cfg(test)]
mod tests {
    use super::{Number, PortType};

    #[test]
    fn a_float_port_gets_the_nearest_value() {
        let bits = |text: &str| Number::parse(text).unwrap().bits(PortType::Bfloat).ok();
        assert_eq!(["1", "-1", "-0", "0x1", "inf"].map(bits), [0x3f80, 0xbf80, 0x8000, 1, 0x7f80].map(Some));
        // 1 + 2^-8 is a tie, and binary32 cannot tell the second from it.
        assert_eq!(["1.00390625", "1.003906250001"].map(bits), [Some(0x3f80), Some(0x3f81)]);
        assert_eq!(["1e39", "-1e999"].map(bits), [None, None]);
    }
}
