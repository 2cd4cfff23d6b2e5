//! Floats of any type. Arithmetic is a black box in proofs, and real where the host can compute it.

use std::hash::BuildHasher;
use std::sync::LazyLock;

use half::{bf16, f16};
use rustc_hash::FxHashMap;

use crate::term::{BlackBox, Op, Term, Terms, mask, to_signed};

/// Each with its width. The first four are known bit by bit, and have this many bits of mantissa.
const FORMATS: [(&str, u32); 18] = [
    ("bf16", 16),
    ("f16", 16),
    ("f32", 32),
    ("f64", 64),
    ("tf32", 19),
    ("f80", 80),
    ("f128", 128),
    ("f8E5M2", 8),
    ("f8E4M3", 8),
    ("f8E4M3FN", 8),
    ("f8E5M2FNUZ", 8),
    ("f8E4M3FNUZ", 8),
    ("f8E4M3B11FNUZ", 8),
    ("f8E3M4", 8),
    ("f8E8M0FNU", 8),
    ("f6E2M3FN", 6),
    ("f6E3M2FN", 6),
    ("f4E2M1FN", 4),
];
const MANTISSAS: [u32; 4] = [7, 10, 23, 52];

/// The host computes those up to `erf`, and those from `exp` on with its library. `fits` asks whether a float converts to an integer of a given width.
const FUNCTIONS: &str = "add sub mul div rem fma sqrt convert sitofp uitofp fptosi fptoui fitssi fitsui floor ceil trunc \
    round roundeven exp exp2 expm1 log log2 log10 log1p sin cos tan asin acos atan sinh cosh tanh cbrt pow atan2 \
    within \
    erf rsqrt erfc asinh acosh atanh fpowi neg abs copysign less equal isnan maximum minimum maxnum minnum";
static NAMES: LazyLock<Vec<&str>> = LazyLock::new(|| FUNCTIONS.split_whitespace().collect());

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Format(u8);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Function {
    number: u8,
    arity: u8,
    /// Of the float operands, and of a float result.
    formats: [Format; 2],
    is_computed: bool,
}

impl Format {
    pub fn named(name: &str) -> Option<Self> {
        FORMATS.iter().position(|(known, _)| *known == name).map(|number| Self(number as u8))
    }

    pub fn name(self) -> &'static str {
        FORMATS[usize::from(self.0)].0
    }

    pub fn width(self) -> u32 {
        FORMATS[usize::from(self.0)].1
    }

    fn mantissa(self) -> Option<u32> {
        MANTISSAS.get(usize::from(self.0)).copied()
    }

    /// `None` for a format that is not known bit by bit.
    pub fn infinity(self) -> Option<u64> {
        self.mantissa().map(|mantissa| mask(self.width() - 1) & !mask(mantissa))
    }

    /// The one NaN that arithmetic gives.
    pub fn nan(self) -> Option<u64> {
        Some(self.infinity()? | 1 << (self.mantissa()? - 1))
    }

    pub fn decode(self, bits: u64) -> Option<f64> {
        let values = [
            bf16::from_bits(bits as u16).into(),
            f16::from_bits(bits as u16).into(),
            f32::from_bits(bits as u32).into(),
        ];
        values.into_iter().chain([f64::from_bits(bits)]).nth(self.0.into())
    }

    /// Rounds to nearest, ties to even.
    pub fn encode(self, value: f64) -> Option<u64> {
        // `half` drops the low bits of a double before it rounds, so it is given a number that is exact.
        let exact = |least: i32, mantissa: i32| {
            let unit = 2f64.powi((((value.to_bits() >> 52 & 0x7ff) as i32) - 1023).clamp(least, 128) - mantissa);
            ((value / unit).round_ties_even() * unit) as f32
        };
        match self.0 {
            _ if value.is_nan() => self.nan(),
            0 => Some(bf16::from_f32(exact(-126, 7)).to_bits().into()),
            1 => Some(f16::from_f32(exact(-14, 10)).to_bits().into()),
            2 => Some((value as f32).to_bits().into()),
            3 => Some(value.to_bits()),
            _ => None,
        }
    }
}

fn position(name: &str) -> Option<usize> {
    static POSITIONS: LazyLock<FxHashMap<&str, usize>> =
        LazyLock::new(|| NAMES.iter().enumerate().map(|(position, &name)| (name, position)).collect());
    POSITIONS.get(name).copied()
}

impl Terms {
    /// `None` for a name that is no function of floats.
    pub fn float_function(&self, name: &str, formats: [Format; 2], width: u32, operands: &[Term]) -> Option<Term> {
        let function = Function::named(self, name, formats, width, operands)?;
        Some(self.make(Op::Apply(BlackBox::Any(function)), width, operands))
    }
}

impl Function {
    pub fn named(t: &Terms, name: &str, formats: [Format; 2], width: u32, operands: &[Term]) -> Option<Self> {
        let is_narrow = width <= 64 && operands.iter().all(|&operand| t.width(operand) <= 64);
        let is_computed =
            is_narrow && position(name) < position("erf") && formats.iter().all(|format| format.mantissa().is_some());
        Some(Self { number: position(name)? as u8, arity: operands.len() as u8, formats, is_computed })
    }

    pub fn name(self) -> &'static str {
        NAMES[usize::from(self.number)]
    }

    /// Whether its last bits depend on the library that computes it.
    pub fn is_from_library(self) -> bool {
        self.is_computed && Some(self.number.into()) >= position("exp")
    }

    pub fn formats(self) -> [Format; 2] {
        self.formats
    }

    pub fn arity(self) -> usize {
        self.arity.into()
    }

    pub fn commutes(self) -> bool {
        self.number == 0 || self.number == 2
    }

    /// Whether [`Self::evaluate`] is real arithmetic. Otherwise it is some function, which confirms nothing.
    pub fn is_computed(self) -> bool {
        self.is_computed
    }

    pub fn evaluate(self, width: u32, first_width: u32, operands: [u64; 3]) -> u64 {
        let some_function = || {
            let mut given = operands[..self.arity()].to_vec();
            given.sort_unstable_by_key(|&operand| if self.commutes() { operand } else { 0 });
            rustc_hash::FxBuildHasher.hash_one((self, given))
        };
        self.is_computed.then(|| self.real(width, first_width, operands)).flatten().unwrap_or_else(some_function)
    }

    fn real(self, width: u32, first_width: u32, operands: [u64; 3]) -> Option<u64> {
        let ([from, to], name) = (self.formats, self.name());
        let (a, b, c) = (from.decode(operands[0])?, from.decode(operands[1])?, from.decode(operands[2])?);
        let (is_double, bound) = (to.width() == 64, || 2f64.powi(operands[1] as i32));
        // Upstream folds these with the host's function of the same precision.
        macro_rules! of_host {
            ($function:ident $(, $more:ident)*) => {
                if is_double { a.$function($($more),*) } else { (a as f32).$function($($more as f32),*).into() }
            };
        }
        to.encode(match name {
            "fptosi" => return Some(a as i64 as u64 & mask(width)),
            "fptoui" => return Some(a as u64 & mask(width)),
            "fitssi" => return Some((-bound() / 2.0..bound() / 2.0).contains(&a.trunc()).into()),
            "fitsui" => return Some((0.0..bound()).contains(&a.trunc()).into()),
            "sitofp" if to.width() == 32 => (to_signed(operands[0], first_width) as f32).into(),
            "uitofp" if to.width() == 32 => (operands[0] as f32).into(),
            "sitofp" => to_signed(operands[0], first_width) as f64,
            "uitofp" => operands[0] as f64,
            "add" => a + b,
            "sub" => a - b,
            "mul" => a * b,
            "div" => a / b,
            "rem" => a % b,
            "fma" if to.width() == 16 => a.mul_add(b, c),
            "fma" => of_host!(mul_add, b, c),
            "sqrt" => a.sqrt(),
            "convert" | "within" => a,
            "floor" => a.floor(),
            "ceil" => a.ceil(),
            "trunc" => a.trunc(),
            "round" => a.round(),
            "roundeven" => a.round_ties_even(),
            "exp" => of_host!(exp),
            "exp2" => of_host!(exp2),
            "expm1" => of_host!(exp_m1),
            "log" => of_host!(ln),
            "log2" => of_host!(log2),
            "log10" => of_host!(log10),
            "log1p" => of_host!(ln_1p),
            "sin" => of_host!(sin),
            "cos" => of_host!(cos),
            "tan" => of_host!(tan),
            "asin" => of_host!(asin),
            "acos" => of_host!(acos),
            "atan" => of_host!(atan),
            "sinh" => of_host!(sinh),
            "cosh" => of_host!(cosh),
            "tanh" => of_host!(tanh),
            "cbrt" => of_host!(cbrt),
            "pow" => of_host!(powf, b),
            "atan2" => of_host!(atan2, b),
            _ => return None,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::Format;

    #[test]
    fn a_double_is_rounded_once() {
        let [half, brain] = ["f16", "bf16"].map(|name| Format::named(name).unwrap());
        let tie = 1.0 + 2f64.powi(-11);
        assert_eq!(
            [tie, tie + 1e-15, 65520.0, -0.0, 2f64.powi(-24)].map(|value| half.encode(value).unwrap()),
            [0x3c00, 0x3c01, 0x7c00, 0x8000, 1]
        );
        assert_eq!(
            [1e300, f64::NEG_INFINITY, f64::NAN].map(|value| brain.encode(value).unwrap()),
            [0x7f80, 0xff80, 0x7fc0]
        );
    }
}
