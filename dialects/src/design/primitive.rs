//! The operations of the `dataflow` dialect, and their meaning.

use cgra_tv_fabric::Network;
use cgra_tv_ir::float::Float;
use cgra_tv_ir::term::{BlackBox, Op, Term, Terms};

macro_rules! primitives {
    ($($variant:ident $name:literal),*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Primitive { $($variant),* }

        impl Primitive {
            pub fn name(self) -> &'static str {
                match self { $(Self::$variant => $name),* }
            }

            pub fn named(name: &str) -> Option<Self> {
                match name { $($name => Some(Self::$variant),)* _ => None }
            }
        }
    };
}

primitives! {
    Select "select", And "and", Or "or", Xor "xor", Add "add", Sub "sub", Mul "mul", Abs "abs",
    UmulMiddle "umul_middle", SmulMiddle "smul_middle", UmulHigh "umul_high", SmulHigh "smul_high",
    Udiv "udiv", Urem "urem", Sdiv "sdiv", Srem "srem", Shl "shl", Lshr "lshr", Ashr "ashr",
    Umin "umin", Umax "umax", Smin "smin", Smax "smax", Eq "eq", Ne "ne", Ult "ult", Ule "ule", Slt "slt", Sle "sle",
    Fadd "fadd", Fsub "fsub", Fmul "fmul", Fmin "fmin", Fmax "fmax", Feq "feq", Flt "flt"
}

impl Primitive {
    /// The network of the result, given that of the last operand.
    pub fn network(self, last_operand: Network) -> Network {
        use Primitive::*;
        if matches!(self, Eq | Ne | Ult | Ule | Slt | Sle | Feq | Flt) { Network::Bit } else { last_operand }
    }

    /// These are on bfloat16, so only an array with words of that width has them.
    pub fn is_float(self) -> bool {
        use Primitive::*;
        matches!(self, Fadd | Fsub | Fmul | Fmin | Fmax | Feq | Flt)
    }

    pub fn term(self, t: &Terms, operands: &[Term]) -> Term {
        let (a, b, float) = (operands[0], operands[operands.len() - 1], Float(t));
        let width = t.width(b);
        let doubled = |signed, operand| t.extend(signed, operand, 2 * width);
        let product = |signed, low| t.slice(t.mul(doubled(signed, a), doubled(signed, b)), low, width);
        match self {
            Self::Select => t.ite(a, operands[1], b),
            Self::And => t.and(a, b),
            Self::Or => t.or(a, b),
            Self::Xor => t.xor(a, b),
            Self::Add => t.add(a, b),
            Self::Sub => t.sub(a, b),
            Self::Mul => t.mul(a, b),
            Self::Abs => t.abs(a),
            Self::UmulMiddle => product(false, width / 2),
            Self::SmulMiddle => product(true, width / 2),
            Self::UmulHigh => product(false, width),
            Self::SmulHigh => product(true, width),
            Self::Udiv => t.binary(Op::Udiv, a, b),
            Self::Urem => t.binary(Op::Urem, a, b),
            Self::Sdiv => t.binary(Op::Sdiv, a, b),
            Self::Srem => t.binary(Op::Srem, a, b),
            Self::Shl => t.shl(a, b),
            Self::Lshr => t.lshr(a, b),
            Self::Ashr => t.ashr(a, b),
            Self::Umin => t.binary(Op::Umin, a, b),
            Self::Umax => t.binary(Op::Umax, a, b),
            Self::Smin => t.binary(Op::Smin, a, b),
            Self::Smax => t.binary(Op::Smax, a, b),
            Self::Eq => t.eq(a, b),
            Self::Ne => t.ne(a, b),
            Self::Ult => t.ult(a, b),
            Self::Ule => t.at_most(false, a, b),
            Self::Slt => t.slt(a, b),
            Self::Sle => t.at_most(true, a, b),
            Self::Fadd => t.apply(BlackBox::Add, &[a, b]),
            Self::Fsub => float.sub(a, b),
            Self::Fmul => t.apply(BlackBox::Mul, &[a, b]),
            Self::Fmin => float.min(a, b),
            Self::Fmax => float.max(a, b),
            Self::Feq => float.equal(a, b),
            Self::Flt => float.less(a, b),
        }
    }
}
