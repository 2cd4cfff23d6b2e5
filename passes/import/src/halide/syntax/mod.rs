//! A lowered statement as it is written. Every `&str` is a slice of the file, and so has a place.

mod expressions;
mod statements;
mod tokens;

use cgra_tv_ir::affine::{Int, Span};

pub use statements::parse;

/// Of an integer. A boolean is unsigned, and has one bit.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Type {
    pub is_signed: bool,
    pub bits: u32,
    /// Only `bfloat16` is. Its values are their bits, as an unsigned number.
    pub is_float: bool,
}

pub struct Module<'a> {
    pub tables: Vec<Table<'a>>,
    /// The tasks of parallel loops.
    pub tasks: Vec<Function<'a>>,
    pub main: Function<'a>,
    /// If the text tells it.
    pub loop_form: Option<LoopForm>,
}

/// What the last number of `for (x, 0, 3)` is.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum LoopForm {
    /// Up to Halide 21.
    Extent,
    /// After it.
    Max,
}

impl LoopForm {
    /// The line with which a user states it.
    pub fn comment(self) -> &'static str {
        match self {
            Self::Extent => "// loops: min, extent",
            Self::Max => "// loops: min, max",
        }
    }
}

pub struct Loop<'a> {
    pub name: &'a str,
    pub min: Expression<'a>,
    /// By the module's [`LoopForm`].
    pub bound: Expression<'a>,
    /// Whether its iterations may run at once.
    pub is_parallel: bool,
    pub body: Vec<Statement<'a>>,
}

pub struct Table<'a> {
    pub name: &'a str,
    /// Halide itself leaves them out.
    pub entries: Option<Vec<Int>>,
}

pub struct Function<'a> {
    /// A conceptual statement has neither a name nor a list of parameters.
    pub name: Option<&'a str>,
    pub parameters: Vec<&'a str>,
    pub body: Vec<Statement<'a>>,
}

pub enum Statement<'a> {
    Let(&'a str, Expression<'a>),
    Assert { condition: Expression<'a>, error: Expression<'a> },
    Allocate { name: &'a str, element: &'a str, extents: Vec<Expression<'a>> },
    Produce(&'a str, Vec<Statement<'a>>),
    Block(Vec<Statement<'a>>),
    Free(&'a str),
    For(Loop<'a>),
    If { condition: Expression<'a>, branches: [Vec<Statement<'a>>; 2] },
    Store { name: &'a str, index: Expression<'a>, value: Expression<'a>, predicate: Option<Expression<'a>> },
    Evaluate(Expression<'a>),
}

pub struct Expression<'a> {
    /// The number, the name or the operator.
    pub token: &'a str,
    /// What stands in brackets before it, or in angle brackets after it.
    pub stated_type: Option<&'a str>,
    pub form: Form,
    pub operands: Vec<Expression<'a>>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Form {
    Integer(Int),
    /// Its token is the digits.
    Float {
        is_negative: bool,
    },
    String,
    Variable,
    /// Of an index, and perhaps a predicate.
    Load,
    /// Also a cast, and an operator.
    Call,
    /// Of a value and a body.
    Let,
}

impl Type {
    pub const BOOL: Self = Self::integer(false, 1);
    pub const INT32: Self = Self::integer(true, 32);
    pub const BFLOAT16: Self = Self { is_signed: false, bits: 16, is_float: true };

    pub const fn integer(is_signed: bool, bits: u32) -> Self {
        Self { is_signed, bits, is_float: false }
    }

    /// Whatever its lanes.
    pub fn named(name: &str) -> Option<Self> {
        if name.split('x').next() == Some("bfloat16") {
            return Some(Self::BFLOAT16);
        }
        let (is_signed, size) = (!name.starts_with('u'), name.strip_prefix('u').unwrap_or(name).strip_prefix("int")?);
        let (bits, lanes) = size.split_once('x').unwrap_or((size, "1"));
        lanes.parse::<u16>().ok()?;
        Self::new(is_signed, bits.parse().ok()?)
    }

    /// Of a literal as Halide prints it after version 21: the suffix of `255_u8`, or `true` or `false`.
    pub fn of_literal(spelling: &str) -> Option<Self> {
        match spelling.split_at_checked(2)? {
            _ if ["true", "false"].contains(&spelling) => Some(Self::BOOL),
            (sign @ ("_u" | "_i"), bits) => Self::new(sign == "_i", bits.parse().ok()?),
            _ => None,
        }
    }

    pub fn new(is_signed: bool, bits: u32) -> Option<Self> {
        matches!((is_signed, bits), (false, 1) | (_, 8 | 16 | 32 | 64)).then_some(Self::integer(is_signed, bits))
    }

    pub fn span(self) -> Span {
        let low = if self.is_signed { -(1 << (self.bits - 1)) } else { 0 };
        Span { low, high: low + (1 << self.bits) - 1 }
    }

    pub fn holds(self, span: Span) -> bool {
        span.is_inside(self.span().low, self.span().high)
    }

    pub fn wrapped(self, number: Int) -> Int {
        (number.wrapping_sub(self.span().low) & ((1 << self.bits) - 1)) + self.span().low
    }
}

impl std::fmt::Display for Type {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        let family = match self {
            Self { is_float: true, .. } => "bfloat",
            Self { is_signed: true, .. } => "int",
            _ => "uint",
        };
        write!(out, "{family}{}", self.bits)
    }
}
