//! `vector.print` and the runtime functions that it is lowered to, as the numbers and the punctuation that they print.

use cgra_tv_ir::error::{Error, Result};
use cgra_tv_ir::float::Format;
use cgra_tv_ir::program::{Scalar, Signal, Value};

use super::trace::kind_of;
use crate::ir::{Attribute, Op, Type};
use crate::semantics::Executor;

const NUMBER: &str = "the number that is printed";

/// What one function of MLIR's runtime library prints.
#[derive(Clone, Copy)]
pub enum Token {
    Text(&'static str),
    Signed,
    Unsigned,
    Float(&'static str),
}

impl Token {
    pub fn of_function(name: &str) -> Option<Self> {
        Some(match name {
            "printI64" => Self::Signed,
            "printU64" => Self::Unsigned,
            "printBF16" => Self::Float("bf16"),
            "printF16" => Self::Float("f16"),
            "printF32" => Self::Float("f32"),
            "printF64" => Self::Float("f64"),
            "printOpen" => Self::Text("( "),
            "printClose" => Self::Text(" )"),
            "printComma" => Self::Text(", "),
            "printNewline" => Self::Text("\n"),
            _ => return None,
        })
    }

    /// Of its operand, if it has one.
    pub fn element(self) -> Option<Scalar> {
        match self {
            Self::Text(_) => None,
            Self::Signed | Self::Unsigned => Some(Scalar::Integer(64)),
            Self::Float(name) => Format::named(name).map(Scalar::Float),
        }
    }
}

impl Executor<'_> {
    pub(in crate::semantics) fn print(&mut self, op: &Op, operands: &[Value]) -> Result<()> {
        if let Some(Attribute::String(text)) = op.attribute("stringLiteral") {
            return self.print_text(op, text);
        }
        if let (Some(operand), Some(value)) = (op.operands.first(), operands.first()) {
            let sort = self.sort(operand, op)?;
            let is_vector_without_axes = matches!(operand.value_type, Type::Vector(_)) && sort.shape.is_empty();
            let shape = if is_vector_without_axes { &[1] } else { &sort.shape[..] };
            let element =
                if let Type::Vector(vector) = &operand.value_type { &vector.element } else { &operand.value_type };
            let spelling = element.printed().unwrap_or_default();
            if !matches!(value, Value::Data(_)) || spelling.starts_with('!') {
                return Err(Error::unmodelled(
                    op.place(),
                    format!("printing a {} is not supported", operand.value_type),
                ));
            }
            self.print_lanes(op, sort.element, spelling.starts_with("ui"), shape, value.lanes())?;
        }
        let punctuation = crate::arith::flags(op, "punctuation").next().unwrap_or("newline");
        let text = match punctuation {
            "no_punctuation" => "",
            "newline" => "\n",
            "comma" => ", ",
            "open" => "( ",
            "close" => " )",
            _ => return Err(Error::unmodelled(op.place(), format!("the punctuation {punctuation} is not supported"))),
        };
        self.print_text(op, text)
    }

    fn print_lanes(
        &mut self,
        op: &Op,
        element: Scalar,
        is_unsigned: bool,
        shape: &[usize],
        lanes: &[Signal],
    ) -> Result<()> {
        let Some((&extent, inner)) = shape.split_first() else {
            return self.print_scalar(op, element, is_unsigned, lanes[0]);
        };
        for (position, row) in lanes.chunks(lanes.len() / extent).enumerate() {
            self.print_text(op, if position == 0 { "( " } else { ", " })?;
            cgra_tv_ir::term::recurse(|| self.print_lanes(op, element, is_unsigned, inner, row))?;
        }
        self.print_text(op, " )")
    }

    fn print_scalar(&mut self, op: &Op, element: Scalar, is_unsigned: bool, signal: Signal) -> Result<()> {
        match element {
            Scalar::Index => self.print_token(op, Token::Unsigned, Some(signal)),
            Scalar::Integer(width @ ..=64) => {
                let value = self.t.extend(width > 1 && !is_unsigned, signal.value, 64);
                let token = if is_unsigned { Token::Unsigned } else { Token::Signed };
                self.print_token(op, token, Some(Signal { value, ..signal }))
            }
            _ => self.observe(op, kind_of(format!("print {element} {is_unsigned}")), NUMBER.into(), element, signal),
        }
    }

    /// `operand` has the width of the token's element.
    pub(super) fn print_token(&mut self, op: &Op, token: Token, operand: Option<Signal>) -> Result<()> {
        match (token, token.element().zip(operand)) {
            (Token::Text(text), _) => self.print_text(op, text),
            (Token::Float(_), Some((element, signal))) => self.print_scalar(op, element, false, signal),
            // The two spell a number alike unless its top bit is set.
            (_, Some((element, signal))) => {
                let value = self.t.extend(matches!(token, Token::Signed), signal.value, 65);
                let wider = Scalar::Integer(element.width() + 1);
                self.observe(op, kind_of("print an integer"), NUMBER.into(), wider, Signal { value, ..signal })
            }
            _ => Err(crate::arith::unsupported(op)),
        }
    }

    /// Letter by letter, so that it does not matter how a text is divided among ops.
    fn print_text(&mut self, op: &Op, text: &str) -> Result<()> {
        text.chars().try_for_each(|letter| {
            self.announce(op, kind_of(format!("print {letter:?}")), format!("printing {text:?}"))
        })
    }
}
