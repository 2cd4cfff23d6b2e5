//! Expressions with their widths and signs, by the rules of IEEE 1364-2005 5.4 and 5.5. Constants fold as they are built.

use std::ops::Range;
use std::rc::Rc;

use num_bigint::BigInt;

use crate::verilog::mismatch::diagnostic::{Name, Span};
use crate::verilog::mismatch::model::Id;
use crate::verilog::mismatch::syntax::tree::{Binary, Unary};
use crate::verilog::mismatch::value::{Bit, MAX_WIDTH, Value, mask};

#[derive(Clone, Debug, PartialEq)]
pub struct Term {
    pub span: Span,
    pub width: u64,
    pub is_signed: bool,
    pub node: Rc<Node>,
}

#[derive(Debug, PartialEq)]
pub enum Node {
    Constant(Value),
    /// A constant of one repeated bit, until its context gives it a width.
    Fill(Bit),
    /// A signal's bits from `offset` up. Arrays and structs are flat.
    Read {
        signal: Id,
        offset: u64,
    },
    Slice {
        base: Term,
        offset: u64,
    },
    Select(Select),
    /// The operand, cut or extended by its own sign. No context reaches it.
    Resize(Term),
    Unary(Unary, Term),
    Binary(Binary, Term, Term),
    Conditional(Term, Term, Term),
    Concatenation(Vec<Term>),
    Repeat(Term),
    Loaded(Load),
    /// The result of a system function such as `$time`. It does no harm in text that Yosys does not see.
    Simulated(Name),
}

/// What `$readmemh` or `$readmemb` finds in a file, for a whole memory.
#[derive(Debug, PartialEq)]
pub struct Load {
    pub path: String,
    pub digit_width: u32,
    pub word_width: u64,
    pub addresses: Range<i64>,
}

/// Elements at an index that is not constant, or is out of range.
#[derive(Debug, PartialEq)]
pub struct Select {
    pub base: Term,
    pub index: Term,
    /// The declared indices.
    pub bounds: Range<i64>,
    /// No rule reads it, but two selects differ if it does.
    pub is_ascending: bool,
    /// The indices that are selected, less `index`.
    pub extent: Range<i64>,
    pub layout: Layout,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Layout {
    /// Bits of a signal or constant of one packed dimension.
    Vector,
    /// Bits of a word of a memory.
    Word,
    /// Words of a memory of one dimension.
    Memory,
    /// One of several dimensions, or a member of a struct.
    Nested,
}

impl Binary {
    pub fn is_comparison(self) -> bool {
        use Binary::*;
        matches!(self, Less | LessOrEqual | Greater | GreaterOrEqual | Equal | Unequal | Identical)
    }

    pub fn is_logical(self) -> bool {
        matches!(self, Self::LogicalAnd | Self::LogicalOr)
    }

    /// Whether the context gives a width to the left operand alone.
    pub fn is_shift(self) -> bool {
        matches!(self, Self::ShiftLeft | Self::ShiftRight | Self::ArithmeticShiftRight | Self::Power)
    }
}

impl Term {
    pub fn new(span: Span, width: u64, is_signed: bool, node: Node) -> Self {
        Self { span, width, is_signed, node: Rc::new(node) }
    }

    pub fn of(span: Span, value: Value, is_signed: bool) -> Self {
        Self::new(span, value.width, is_signed, Node::Constant(value))
    }

    fn with(&self, node: Node) -> Self {
        Self::new(self.span, self.width, self.is_signed, node)
    }

    pub fn value(&self) -> Option<&Value> {
        match &*self.node {
            Node::Constant(value) => Some(value),
            _ => None,
        }
    }

    pub fn number(&self) -> Option<BigInt> {
        self.value()?.number(self.is_signed)
    }

    pub fn truth(&self) -> Option<bool> {
        Some(self.number()? != BigInt::ZERO)
    }

    /// The signal and its bits, if this only reads those.
    pub fn as_read(&self) -> Option<(Id, Range<u64>)> {
        match *self.node {
            Node::Read { signal, offset } => Some((signal, offset..offset + self.width)),
            _ => None,
        }
    }

    pub fn operands(&self) -> Vec<&Self> {
        match &*self.node {
            Node::Constant(_) | Node::Fill(_) | Node::Read { .. } | Node::Loaded(_) | Node::Simulated(_) => Vec::new(),
            Node::Slice { base: a, .. } | Node::Resize(a) | Node::Unary(_, a) | Node::Repeat(a) => vec![a],
            Node::Select(Select { base: a, index: b, .. }) | Node::Binary(_, a, b) => vec![a, b],
            Node::Conditional(a, b, c) => vec![a, b, c],
            Node::Concatenation(parts) => parts.iter().collect(),
        }
    }

    /// This term and all below it.
    pub fn subterms(&self) -> impl Iterator<Item = &Self> {
        let mut pending = vec![self];
        std::iter::from_fn(move || {
            let term = pending.pop()?;
            pending.extend(term.operands().into_iter().rev());
            Some(term)
        })
    }

    pub fn has_x_or_z(&self) -> bool {
        self.subterms().any(|term| term.value().is_some_and(|value| !value.is_two_valued()))
    }

    pub fn unary(span: Span, operator: Unary, operand: Self) -> Self {
        match operator {
            Unary::Plus | Unary::Minus | Unary::Not => {
                Self::new(span, operand.width, operand.is_signed, Node::Unary(operator, operand))
            }
            _ => Self::new(span, 1, false, Node::Unary(operator, operand.settled())).folded(),
        }
    }

    pub fn binary(operator: Binary, left: Self, right: Self) -> Self {
        let (span, width, is_signed) = (left.span, left.width.max(right.width), left.is_signed && right.is_signed);
        if operator.is_shift() {
            return Self::new(span, left.width, left.is_signed, Node::Binary(operator, left, right.settled()));
        }
        let [left, right] = match operator {
            _ if operator.is_comparison() => [left, right].map(|operand| operand.in_context(width, is_signed)),
            _ if operator.is_logical() => [left, right].map(|operand| operand.settled()),
            _ => return Self::new(span, width, is_signed, Node::Binary(operator, left, right)),
        };
        Self::new(span, 1, false, Node::Binary(operator, left, right)).folded()
    }

    /// The parts are settled, and the first is the highest.
    pub fn concatenation(span: Span, parts: Vec<Self>) -> Self {
        let width = parts.iter().fold(0_u64, |sum, part| sum.saturating_add(part.width));
        Self::new(span, width, false, Node::Concatenation(parts)).folded()
    }

    pub fn repeated(self, count: u64) -> Self {
        Self::new(self.span, self.width.saturating_mul(count), false, Node::Repeat(self)).folded()
    }

    /// Of a settled term.
    pub fn slice(&self, bits: Range<u64>) -> Self {
        let node = match &*self.node {
            Node::Constant(value) => Node::Constant(value.slice(bits.clone())),
            &Node::Read { signal, offset } => Node::Read { signal, offset: offset + bits.start },
            _ => Node::Slice { base: self.clone(), offset: bits.start },
        };
        Self::new(self.span, bits.end - bits.start, false, node)
    }

    /// Of a settled term.
    pub fn resized(&self, width: u64, is_signed: bool) -> Self {
        match &*self.node {
            Node::Read { .. } | Node::Constant(_) if width == self.width => Self { is_signed, ..self.clone() },
            _ => Self::new(self.span, width, is_signed, Node::Resize(self.clone())).folded(),
        }
    }

    /// As a self-determined expression.
    pub fn settled(&self) -> Self {
        self.in_context(self.width, self.is_signed)
    }

    /// As the right side of an assignment to that type.
    pub fn assigned(&self, width: u64, is_signed: bool) -> Self {
        self.in_context(self.width.max(width), self.is_signed).resized(width, is_signed)
    }

    /// With the context's width and sign carried down to the operands that they reach.
    pub fn in_context(&self, width: u64, is_signed: bool) -> Self {
        let inner = |operand: &Self| operand.in_context(width, is_signed);
        let node = match &*self.node {
            &Node::Fill(bit) if width <= MAX_WIDTH => Node::Constant(Value::filled(bit, width)),
            &Node::Unary(operator @ (Unary::Plus | Unary::Minus | Unary::Not), ref a) => {
                Node::Unary(operator, inner(a))
            }
            &Node::Binary(operator, ref a, ref b) if operator.is_shift() => Node::Binary(operator, inner(a), b.clone()),
            &Node::Binary(operator, ref a, ref b) if !operator.is_comparison() && !operator.is_logical() => {
                Node::Binary(operator, inner(a), inner(b))
            }
            Node::Conditional(condition, a, b) => match condition.truth() {
                Some(holds) => return inner(if holds { a } else { b }),
                None => Node::Conditional(condition.clone(), inner(a), inner(b)),
            },
            _ if width == self.width && is_signed == self.is_signed => return self.clone(),
            _ if is_signed == self.is_signed => return self.resized(width, is_signed),
            _ => return self.resized(self.width, is_signed).resized(width, is_signed),
        };
        Self::new(self.span, width, is_signed, node).folded()
    }

    /// Arithmetic on x and z is not folded.
    fn folded(self) -> Self {
        let value = match &*self.node {
            _ if self.width > MAX_WIDTH => None,
            Node::Resize(operand) => operand
                .value()
                .map(|value| value.resized(self.width, if operand.is_signed { value.top() } else { Bit::Zero })),
            Node::Concatenation(parts) => {
                parts.iter().try_fold(Value::default(), |high, part| Some(high.above(part.value()?)))
            }
            Node::Repeat(part) => part.value().map(|value| value.repeated(self.width / value.width.max(1))),
            Node::Unary(operator, operand) => unary_number(*operator, operand).map(|it| Value::of(it, self.width)),
            Node::Binary(operator, a, b) => binary_number(*operator, a, b).map(|it| Value::of(it, self.width)),
            _ => None,
        };
        value.map_or(self.clone(), |value| self.with(Node::Constant(value)))
    }
}

fn unary_number(operator: Unary, operand: &Term) -> Option<BigInt> {
    let (number, ones) = (operand.number()?, &operand.value()?.ones);
    Some(match operator {
        Unary::Plus => number,
        Unary::Minus => -number,
        Unary::Not => !number,
        Unary::LogicalNot => (number == BigInt::ZERO).into(),
        Unary::All => (*ones == mask(operand.width)).into(),
        Unary::Any => (number != BigInt::ZERO).into(),
        Unary::Parity => (ones.count_ones() % 2).into(),
    })
}

fn binary_number(operator: Binary, left: &Term, right: &Term) -> Option<BigInt> {
    let deciding = operator == Binary::LogicalOr;
    if operator.is_logical() && [left.truth(), right.truth()].contains(&Some(deciding)) {
        return Some(deciding.into());
    }
    let (a, b) = (left.number()?, right.number()?);
    let distance = u64::try_from(&right.value()?.ones).map_or(left.width, |distance| distance.min(left.width));
    Some(match operator {
        Binary::Add => a + b,
        Binary::Subtract => a - b,
        Binary::Multiply => a * b,
        Binary::Divide | Binary::Remainder if b == BigInt::ZERO => return None,
        Binary::Divide => a / b,
        Binary::Remainder => a % b,
        Binary::And => a & b,
        Binary::Or => a | b,
        Binary::Xor => a ^ b,
        Binary::Xnor => !(a ^ b),
        Binary::Power if b < BigInt::ZERO || b.bits() > 32 => return None,
        Binary::Power => a.modpow(&b, &(BigInt::from(1) << left.width)),
        Binary::ShiftLeft => a << distance,
        Binary::ShiftRight => left.value()?.number(false)? >> distance,
        Binary::ArithmeticShiftRight => a >> distance,
        Binary::Less => (a < b).into(),
        Binary::LessOrEqual => (a <= b).into(),
        Binary::Greater => (a > b).into(),
        Binary::GreaterOrEqual => (a >= b).into(),
        Binary::Equal | Binary::Identical => (a == b).into(),
        Binary::Unequal => (a != b).into(),
        Binary::LogicalAnd | Binary::LogicalOr => (!deciding).into(),
    })
}
