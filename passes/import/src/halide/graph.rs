//! Values as exact integers. Nothing wraps unless a node says so, so that each can later be computed in few bits.

use cgra_tv_ir::affine::{Expr, Int, Span};

use crate::halide::ranges;
use crate::halide::syntax::Type;

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Id(pub usize);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Operator {
    Add,
    Sub,
    Mul,
    /// The divisor is positive, as that of `Remainder` is. It rounds down.
    Quotient,
    Remainder,
    Min,
    Max,
    And,
    Or,
    Xor,
    /// The distance is from 0 to 64, as that of `ShiftRight` is.
    ShiftLeft,
    ShiftRight,
    Less,
    Equal,
}

#[derive(Clone)]
pub enum Kind {
    /// Affine in the loops around it, each of which counts from 0.
    Index(Expr),
    /// The position is in the order of the storage.
    Load {
        memory: usize,
        position: Expr,
    },
    Lookup {
        table: usize,
        position: Id,
    },
    Binary(Operator, Id, Id),
    Abs(Id),
    Select(Id, Id, Id),
    Wrap(Type, Id),
}

pub struct Node<'a> {
    pub kind: Kind,
    /// Whatever the memories hold.
    pub span: Span,
    pub token: &'a str,
}

pub struct Graph<'a> {
    /// Operands come first.
    pub nodes: Vec<Node<'a>>,
    /// Of the loops around the nodes that are being added.
    pub loops: Vec<Span>,
    /// Where those are written.
    pub token: &'a str,
}

impl<'a> std::ops::Index<Id> for Graph<'a> {
    type Output = Node<'a>;

    fn index(&self, id: Id) -> &Node<'a> {
        &self.nodes[id.0]
    }
}

impl Graph<'_> {
    pub fn add(&mut self, kind: Kind, span: Span) -> Id {
        let kind = if span.low == span.high { Kind::Index(span.low.into()) } else { kind };
        self.nodes.push(Node { kind, span, token: self.token });
        Id(self.nodes.len() - 1)
    }

    fn derived(&mut self, kind: Kind) -> Id {
        let span = ranges::of_operation(&kind, |operand| self[operand].span);
        self.add(kind, span)
    }

    pub fn constant(&mut self, number: Int) -> Id {
        self.add(Kind::Index(number.into()), Span { low: number, high: number })
    }

    pub fn index(&mut self, expr: &Expr) -> Id {
        let expr = expr.within(&self.loops);
        let span = expr.span(&self.loops);
        self.add(Kind::Index(expr), span)
    }

    pub fn as_constant(&self, id: Id) -> Option<Int> {
        Some(self[id].span.low).filter(|&low| low == self[id].span.high)
    }

    pub fn as_index(&self, id: Id) -> Option<&Expr> {
        if let Kind::Index(expr) = &self[id].kind { Some(expr).filter(|expr| expr.is_moderate()) } else { None }
    }

    /// The operands are within the limits of an index, and so is the result.
    pub fn affine(&self, operator: Operator, a: &Expr, b: &Expr) -> Option<Expr> {
        let result = match (operator, b.as_constant()) {
            (Operator::Add, _) => a + b,
            (Operator::Sub, _) => a - b,
            (Operator::Mul, Some(factor)) => a * factor,
            (Operator::Mul, None) => b * a.as_constant()?,
            (Operator::Quotient, Some(divisor @ 1..)) => a.floor_div(divisor),
            (Operator::Remainder, Some(divisor @ 1..)) => a.modulo(divisor),
            _ => return None,
        };
        result.fits(&self.loops).then(|| result.within(&self.loops))
    }

    pub fn binary(&mut self, operator: Operator, a: Id, b: Id) -> Id {
        use Operator::*;
        if let Some(expr) = self.as_index(a).zip(self.as_index(b)).and_then(|(a, b)| self.affine(operator, a, b)) {
            return self.index(&expr);
        }
        let (first, second) = (self[a].span, self[b].span);
        match (operator, self.as_constant(b)) {
            (Add | Sub | Or | Xor | ShiftLeft | ShiftRight, Some(0)) | (Mul | Quotient, Some(1)) => a,
            (ShiftLeft, Some(distance)) => self.with(Mul, a, 1 << distance),
            (ShiftRight, Some(distance)) => self.with(Quotient, a, 1 << distance),
            (And, Some(mask @ 0..)) if mask < Int::MAX && mask & (mask + 1) == 0 => self.with(Remainder, a, mask + 1),
            (Remainder, _) if first.is_inside(0, second.low - 1) => a,
            (Min, _) if first.high <= second.low => a,
            (Min, _) if second.high <= first.low => b,
            (Max, _) if first.high <= second.low => b,
            (Max, _) if second.high <= first.low => a,
            (Add | Mul | And | Or | Xor, None) if self.as_constant(a).is_some() => self.binary(operator, b, a),
            _ => self.derived(Kind::Binary(operator, a, b)),
        }
    }

    pub fn with(&mut self, operator: Operator, a: Id, number: Int) -> Id {
        let b = self.constant(number);
        self.binary(operator, a, b)
    }

    pub fn not(&mut self, condition: Id) -> Id {
        self.with(Operator::Xor, condition, 1)
    }

    pub fn negated(&mut self, value: Id) -> Id {
        let zero = self.constant(0);
        self.binary(Operator::Sub, zero, value)
    }

    pub fn abs(&mut self, value: Id) -> Id {
        if self[value].span.low >= 0 { value } else { self.derived(Kind::Abs(value)) }
    }

    pub fn select(&mut self, condition: Id, if_set: Id, if_clear: Id) -> Id {
        match self.as_constant(condition) {
            Some(0) => if_clear,
            Some(_) => if_set,
            None => self.derived(Kind::Select(condition, if_set, if_clear)),
        }
    }

    pub fn wrap(&mut self, value: Id, to: Type) -> Id {
        if to.holds(self[value].span) { value } else { self.derived(Kind::Wrap(to, value)) }
    }

    pub fn clamp(&mut self, value: Id, Span { low, high }: Span) -> Id {
        let lowered = self.with(Operator::Min, value, high);
        self.with(Operator::Max, lowered, low)
    }
}
