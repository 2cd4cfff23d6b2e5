//! Functions of floats. Each is one node of a term, which the host evaluates and [`super::exact`] spells out on demand.

use std::hash::BuildHasher;
use std::sync::LazyLock;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::{FastMath, Format, Rounding, library};
use crate::term::{BlackBox, Op, Term, Terms, mask, to_signed};

/// The host computes those before `neg`, and those from `exp` on with its library. `fits` asks whether a float converts to
/// an integer of a given width. `same` is its operand, and `within` its first one, give or take the second.
const FUNCTIONS: &str = "add sub mul div rem fma sqrt convert sitofp uitofp fptosi fptoui fitssi fitsui floor ceil trunc \
    round roundeven same copysign exp exp2 exp10 expm1 log log2 log10 log1p sin cos tan asin acos atan sinh cosh tanh \
    asinh acosh atanh erf erfc cbrt pow fpowi atan2 within neg abs rsqrt less equal isnan isinf maximum minimum maxnum minnum";
static NAMES: LazyLock<Vec<&str>> = LazyLock::new(|| FUNCTIONS.split_whitespace().collect());

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Function {
    number: u8,
    arity: u8,
    /// Of the float operands, and of a float result.
    formats: [Format; 2],
    is_computed: bool,
    /// Only `convert` heeds it.
    rounding: Rounding,
    /// The flags that let the op have other results than IEEE 754's.
    room: FastMath,
    /// Whether it stands for any of those results, and not for IEEE 754's.
    is_open: bool,
}

fn position(name: &str) -> Option<usize> {
    static POSITIONS: LazyLock<FxHashMap<&str, usize>> =
        LazyLock::new(|| NAMES.iter().enumerate().map(|(position, &name)| (name, position)).collect());
    POSITIONS.get(name).copied()
}

impl Terms {
    /// `None` for a name that is no function of floats.
    pub fn float_function(&self, name: &str, formats: [Format; 2], width: u32, operands: &[Term]) -> Option<Term> {
        Some(Function::named(self, name, formats, width, operands)?.of(self, width, operands))
    }

    /// The function of floats that `term` applies.
    pub fn function_of(&self, term: Term) -> Option<Function> {
        if let Op::Apply(BlackBox::Any(function)) = self.op(term) { Some(function) } else { None }
    }
}

impl Function {
    pub fn named(t: &Terms, name: &str, formats: [Format; 2], width: u32, operands: &[Term]) -> Option<Self> {
        let (number, [from, to]) = (position(name)?, formats);
        let is_narrow = width <= 64 && operands.iter().all(|&operand| t.width(operand) <= 64);
        let are_known = match name {
            "convert" => from.encoding().and(to.target()).is_some(),
            _ => from.ieee().and(to.ieee()).is_some(),
        };
        Some(Self {
            number: number as u8,
            arity: operands.len() as u8,
            formats,
            is_computed: is_narrow && are_known && Some(number) < position("neg"),
            rounding: Rounding::NearestEven,
            room: FastMath::NONE,
            is_open: false,
        })
    }

    pub fn of(self, t: &Terms, width: u32, operands: &[Term]) -> Term {
        t.make(Op::Apply(BlackBox::Any(self)), width, operands)
    }

    #[must_use]
    pub fn with_rounding(self, rounding: Rounding) -> Self {
        Self { rounding, ..self }
    }

    /// Any function that the flags `room` allow in place of this one. Evaluation still gives IEEE 754's.
    #[must_use]
    pub fn with_room(self, room: FastMath) -> Self {
        Self { room, is_open: !room.is_empty(), ..self }
    }

    /// The same function, with a note for counterexamples that its op has the flags `room`.
    #[must_use]
    pub fn marked(self, room: FastMath) -> Self {
        Self { room, is_open: false, ..self }
    }

    pub fn name(self) -> &'static str {
        NAMES[usize::from(self.number)]
    }

    /// Its name, with all that tells it from another function of the same widths.
    pub fn full_name(self) -> String {
        let rounding = (self.rounding != Rounding::NearestEven).then(|| format!("_{:?}", self.rounding).to_lowercase());
        let parts = [self.name()].into_iter().chain(self.formats.map(Format::name));
        parts.chain(self.room.names().filter(|_| self.is_open)).join("_") + &rounding.unwrap_or_default()
    }

    /// Whether its last bits depend on the library that computes it.
    pub fn is_from_library(self) -> bool {
        self.is_computed && Some(self.number.into()) >= position("exp")
    }

    pub fn formats(self) -> [Format; 2] {
        self.formats
    }

    pub fn rounding(self) -> Rounding {
        self.rounding
    }

    pub fn room(self) -> FastMath {
        self.room
    }

    pub fn is_open(self) -> bool {
        self.is_open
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

    /// A double has more than twice the precision of any narrower format, so rounding twice does no harm to one operation.
    fn real(self, width: u32, first_width: u32, operands: [u64; 3]) -> Option<u64> {
        let ([from, to], name, [first, second, _]) = (self.formats, self.name(), operands);
        let (a, b) = (from.decode(first)?, from.decode(second)?);
        let fits = |width: u64| {
            let bound = 2f64.powi(width as i32);
            if name.ends_with("si") { -bound / 2.0..bound / 2.0 } else { 0.0..bound }.contains(&a.trunc())
        };
        to.encode(match name {
            "add" => a + b,
            "mul" => a * b,
            "sub" => a - b,
            "div" => a / b,
            "rem" => a % b,
            "fma" if to == Format::F64 => a.mul_add(b, from.decode(operands[2])?),
            "fma" => sum_rounded_to_odd(a * b, from.decode(operands[2])?),
            "sqrt" => a.sqrt(),
            "convert" if a.is_nan() => return widened_nan(self.formats, first).or(to.encode(a)),
            "convert" => return to.round(a, self.rounding),
            "same" | "within" => return Some(first),
            "copysign" => return Some(first & mask(width - 1) | second & !mask(width - 1)),
            "fptosi" | "fptoui" => return Some(if fits(width.into()) { a as i128 as u64 & mask(width) } else { 0 }),
            "fitssi" | "fitsui" => return Some(fits(second).into()),
            "uitofp" => return Some(to.target()?.round(false, first, 0, Rounding::NearestEven)),
            "sitofp" => {
                let integer = to_signed(first, first_width);
                return Some(to.target()?.round(integer < 0, integer.unsigned_abs(), 0, Rounding::NearestEven));
            }
            "floor" => a.floor(),
            "ceil" => a.ceil(),
            "trunc" => a.trunc(),
            "round" => a.round(),
            "roundeven" => a.round_ties_even(),
            // The exponent has 64 bits, and a double may lose its last one.
            "fpowi" => a.abs().powf(second as i64 as f64).copysign(if second & 1 == 1 { a } else { 1.0 }),
            _ => of_library(name, to == Format::F64, a, b)?,
        })
    }
}

/// A wider format takes over the sign and the payload of a NaN.
fn widened_nan([from, to]: [Format; 2], nan: u64) -> Option<u64> {
    let (narrow, wide) = (from.ieee()?, to.ieee()?);
    let payload = (nan & mask(narrow.mantissa)) << wide.mantissa.checked_sub(narrow.mantissa)?;
    Some(wide.beyond(nan >> (from.width() - 1) == 1) | payload)
}

/// The neighbour of the exact sum whose last bit is set, unless a double holds it. That can be rounded again.
fn sum_rounded_to_odd(a: f64, b: f64) -> f64 {
    let sum = a + b;
    let of_b = sum - a;
    let error = (a - (sum - of_b)) + (b - of_b);
    match sum.is_finite() && error != 0.0 && sum.to_bits() & 1 == 0 {
        true if error > 0.0 => sum.next_up(),
        true => sum.next_down(),
        false => sum,
    }
}

/// Upstream folds these with the host's function of the same precision.
fn of_library(name: &str, is_double: bool, a: f64, b: f64) -> Option<f64> {
    macro_rules! of_host {
        ($function:ident $(, $more:ident)*) => {
            if is_double { a.$function($($more),*) } else { (a as f32).$function($($more as f32),*).into() }
        };
    }
    macro_rules! of_c {
        ($double:ident, $single:ident) => {
            if is_double { library::$double(a) } else { library::$single(a as f32).into() }
        };
    }
    Some(match name {
        "exp" => of_host!(exp),
        "exp2" => of_host!(exp2),
        "exp10" => 10f64.powf(a),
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
        "asinh" => of_c!(asinh, asinhf),
        "acosh" => of_c!(acosh, acoshf),
        "atanh" => of_c!(atanh, atanhf),
        "erf" => of_c!(erf, erff),
        "erfc" => of_c!(erfc, erfcf),
        "cbrt" => of_host!(cbrt),
        "pow" => of_host!(powf, b),
        "atan2" => of_host!(atan2, b),
        _ => return None,
    })
}
