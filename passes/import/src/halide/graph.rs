//! Values as exact integers. Nothing wraps unless a node says so, so that each can later be computed in few bits.

use cgra_tv_ir::affine::{Expr, Int, Span};
use index_vec::IndexVec;

use crate::halide::intervals;
use crate::halide::program::MemoryId;
use crate::halide::syntax::Type;

index_vec::define_index_type! {
    pub struct NodeId = u32;
}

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
pub enum Operation {
    /// Affine in the loops around it, each of which counts from 0.
    Index(Expr),
    /// The position is in the order of the storage.
    Load {
        memory: MemoryId,
        position: Expr,
    },
    Lookup {
        table: MemoryId,
        position: NodeId,
    },
    /// A load whose subscripts depend on data.
    Gather {
        memory: MemoryId,
        subscripts: Vec<NodeId>,
    },
    Binary(Operator, NodeId, NodeId),
    /// An operation of `arith` on two floats.
    Float(&'static str, NodeId, NodeId),
    ToFloat(NodeId),
    /// It rounds towards 0, and has no result outside the type.
    ToInteger(Type, NodeId),
    Abs(NodeId),
    Select(NodeId, NodeId, NodeId),
    Wrap(Type, NodeId),
}

pub struct Node<'a> {
    pub operation: Operation,
    /// Holds its value, whatever the memories hold.
    pub span: Span,
    pub token: &'a str,
}

pub struct Graph<'a> {
    /// Operands come first.
    pub nodes: IndexVec<NodeId, Node<'a>>,
    /// Of the loops around the nodes that are being added.
    pub loops: Vec<Span>,
    /// Where those are written.
    pub token: &'a str,
    /// The width that values are narrowed to, where they can be.
    pub word_bits: u32,
}

impl<'a> std::ops::Index<NodeId> for Graph<'a> {
    type Output = Node<'a>;

    fn index(&self, id: NodeId) -> &Node<'a> {
        &self.nodes[id]
    }
}

impl Graph<'_> {
    pub fn add(&mut self, operation: Operation, span: Span) -> NodeId {
        let operation = if span.low == span.high { Operation::Index(span.low.into()) } else { operation };
        self.nodes.push(Node { operation, span, token: self.token })
    }

    pub fn derived(&mut self, operation: Operation) -> NodeId {
        let span = intervals::of_operation(&operation, |operand| self[operand].span);
        self.add(operation, span)
    }

    pub fn constant(&mut self, number: Int) -> NodeId {
        self.add(Operation::Index(number.into()), Span { low: number, high: number })
    }

    pub fn index(&mut self, expr: &Expr) -> NodeId {
        let expr = expr.within(&self.loops);
        let span = expr.span(&self.loops);
        self.add(Operation::Index(expr), span)
    }

    pub fn as_constant(&self, id: NodeId) -> Option<Int> {
        Some(self[id].span.low).filter(|&low| low == self[id].span.high)
    }

    pub fn as_index(&self, id: NodeId) -> Option<&Expr> {
        if let Operation::Index(expr) = &self[id].operation {
            Some(expr).filter(|expr| expr.is_moderate())
        } else {
            None
        }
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

    pub fn binary(&mut self, operator: Operator, a: NodeId, b: NodeId) -> NodeId {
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
            _ => self.derived(Operation::Binary(operator, a, b)),
        }
    }

    pub fn with(&mut self, operator: Operator, a: NodeId, number: Int) -> NodeId {
        let b = self.constant(number);
        self.binary(operator, a, b)
    }

    pub fn not(&mut self, condition: NodeId) -> NodeId {
        self.with(Operator::Xor, condition, 1)
    }

    pub fn negated(&mut self, value: NodeId) -> NodeId {
        let zero = self.constant(0);
        self.binary(Operator::Sub, zero, value)
    }

    pub fn abs(&mut self, value: NodeId) -> NodeId {
        if self[value].span.low >= 0 { value } else { self.derived(Operation::Abs(value)) }
    }

    pub fn select(&mut self, condition: NodeId, if_set: NodeId, if_clear: NodeId) -> NodeId {
        match self.as_constant(condition) {
            Some(0) => if_clear,
            Some(_) => if_set,
            None => self.derived(Operation::Select(condition, if_set, if_clear)),
        }
    }

    pub fn wrap(&mut self, value: NodeId, to: Type) -> NodeId {
        if to.holds(self[value].span) { value } else { self.derived(Operation::Wrap(to, value)) }
    }

    pub fn clamp(&mut self, value: NodeId, Span { low, high }: Span) -> NodeId {
        let lowered = self.with(Operator::Min, value, high);
        self.with(Operator::Max, lowered, low)
    }
}
