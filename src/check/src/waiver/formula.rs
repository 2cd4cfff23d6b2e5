//! Formulas over the user's names, and how they are spelt.

use std::fmt;

use cgra_tv_ir::affine::Int;
use itertools::Itertools;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Formula {
    Truth(bool),
    Name(String),
    Number(Int),
    /// A number that is shown in hexadecimal.
    Pattern(u64),
    Not(Box<Formula>),
    Binary(Operator, Box<[Formula; 2]>),
    Call(Function, Vec<Formula>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operator {
    Or,
    And,
    Equal,
    Unequal,
    Less,
    AtLeast,
    Greater,
    AtMost,
    BitOr,
    BitXor,
    BitAnd,
    Plus,
    Minus,
    Times,
    Modulo,
}

/// Each with its spelling and how tightly it binds, in the order of the enum.
pub const OPERATORS: [(Operator, &str, u8); 15] = [
    (Operator::Or, "||", 1),
    (Operator::And, "&&", 2),
    (Operator::Equal, "==", COMPARISON),
    (Operator::Unequal, "!=", COMPARISON),
    (Operator::Less, "<", COMPARISON),
    (Operator::AtLeast, ">=", COMPARISON),
    (Operator::Greater, ">", COMPARISON),
    (Operator::AtMost, "<=", COMPARISON),
    (Operator::BitOr, "|", 4),
    (Operator::BitXor, "^", 5),
    (Operator::BitAnd, "&", 6),
    (Operator::Plus, "+", 7),
    (Operator::Minus, "-", 7),
    (Operator::Times, "*", 8),
    (Operator::Modulo, "mod", 8),
];
pub const COMPARISON: u8 = 3;
pub const TIGHTEST: u8 = 9;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Function {
    Sign,
    Bit,
    Unsigned,
    Carry,
    Overflows,
    IsNan,
}

/// Each with its spelling and its number of arguments, in the order of the enum.
pub const FUNCTIONS: [(Function, &str, usize); 6] = [
    (Function::Sign, "sign", 1),
    (Function::Bit, "bit", 2),
    (Function::Unsigned, "unsigned", 1),
    (Function::Carry, "carry", 2),
    (Function::Overflows, "overflows", 1),
    (Function::IsNan, "isnan", 1),
];
pub const KEYWORDS: [&str; 6] = ["true", "false", "mod", "and", "or", "not"];

impl Operator {
    pub fn of(self, left: Formula, right: Formula) -> Formula {
        Formula::Binary(self, Box::new([left, right]))
    }

    pub fn binding(self) -> u8 {
        OPERATORS[self as usize].2
    }

    /// Of a comparison.
    pub fn opposite(self) -> Self {
        OPERATORS[self as usize ^ 1].0
    }
}

impl Function {
    pub fn of<const N: usize>(self, arguments: [Formula; N]) -> Formula {
        Formula::Call(self, arguments.into())
    }
}

impl Formula {
    pub fn all(parts: impl IntoIterator<Item = Self>) -> Self {
        parts.into_iter().reduce(|left, right| Operator::And.of(left, right)).unwrap_or(Self::Truth(true))
    }

    pub fn any(parts: impl IntoIterator<Item = Self>) -> Self {
        parts.into_iter().reduce(|left, right| Operator::Or.of(left, right)).unwrap_or(Self::Truth(false))
    }

    pub fn conjuncts(&self) -> Vec<Self> {
        match self {
            Self::Binary(Operator::And, sides) => sides.iter().flat_map(Self::conjuncts).collect(),
            Self::Truth(true) => Vec::new(),
            only => vec![only.clone()],
        }
    }

    pub fn negated(self) -> Self {
        match self {
            Self::Truth(holds) => Self::Truth(!holds),
            Self::Not(inner) => *inner,
            Self::Binary(operator, sides) if operator.binding() == COMPARISON => {
                Self::Binary(operator.opposite(), sides)
            }
            other => Self::Not(other.into()),
        }
    }

    pub fn names(&self) -> Vec<&str> {
        match self {
            Self::Name(name) => vec![name],
            Self::Not(inner) => inner.names(),
            Self::Binary(_, sides) => sides.iter().flat_map(Self::names).collect(),
            Self::Call(_, arguments) => arguments.iter().flat_map(Self::names).collect(),
            Self::Truth(_) | Self::Number(_) | Self::Pattern(_) => Vec::new(),
        }
    }

    /// As an operand of something that binds so tightly.
    fn spelt(&self, outer: u8) -> String {
        match self {
            Self::Truth(holds) => holds.to_string(),
            Self::Name(name) if super::parse::is_bare(name) => name.clone(),
            Self::Name(name) => {
                let escape = |letter: char| match letter {
                    '`' => "\\`".into(),
                    '\\' | '\n' | '\r' | '\t' => letter.escape_debug().to_string(),
                    _ => letter.to_string(),
                };
                format!("`{}`", name.chars().map(escape).join(""))
            }
            Self::Number(value) => value.to_string(),
            Self::Pattern(bits) => format!("{bits:#x}"),
            Self::Not(inner) => format!("!{}", inner.spelt(TIGHTEST)),
            Self::Call(function, arguments) => {
                format!("{}({})", FUNCTIONS[*function as usize].1, arguments.iter().format(", "))
            }
            Self::Binary(operator, sides) => {
                let (_, spelling, own) = OPERATORS[*operator as usize];
                let text = format!(
                    "{} {spelling} {}",
                    sides[0].spelt(own + u8::from(own == COMPARISON)),
                    sides[1].spelt(own + 1)
                );
                if own < outer { format!("({text})") } else { text }
            }
        }
    }
}

impl fmt::Display for Formula {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(&self.spelt(0))
    }
}
