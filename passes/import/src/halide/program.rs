//! A pipeline as loops of constant extent over loads and stores.

use cgra_tv_ir::affine::{Expr, Int, Span};
use cgra_tv_ir::error::Error;
use cgra_tv_ir::text::Text;

use crate::halide::graph::{Graph, Id};
use crate::halide::layout::Layout;
use crate::halide::syntax::Type;

/// The fabric's words. Of a wider element that is not an argument's, only so many low bits are kept.
pub const WORD: u32 = 16;

pub struct Program<'a> {
    pub text: &'a Text,
    pub name: String,
    pub token: &'a str,
    pub graph: Graph<'a>,
    pub memories: Vec<Memory<'a>>,
    pub arguments: Vec<usize>,
    /// Of each argument.
    pub layouts: Vec<Layout>,
    /// Where Halide may stop or define no result, and this program has one all the same.
    pub undefined: Option<Error>,
    pub body: Vec<Item<'a>>,
}

pub struct Memory<'a> {
    pub name: &'a str,
    pub element: Type,
    /// The extent and the stride of each axis, from the outermost.
    pub axes: Vec<(Int, Int)>,
    pub role: Role,
}

#[derive(PartialEq)]
pub enum Role {
    Input,
    Output,
    Scalar,
    /// Inside so many loops.
    Allocation {
        depth: usize,
    },
    /// With its entries in the order of the storage.
    Table(Vec<Int>),
}

pub enum Item<'a> {
    Allocate(usize),
    Load(Id),
    Store { memory: usize, position: Expr, value: Id, token: &'a str },
    Loop { name: &'a str, extent: Int, body: Vec<Item<'a>> },
}

impl Memory<'_> {
    /// How many positions it reaches over.
    pub fn size(&self) -> Int {
        self.axes.iter().map(|(extent, stride)| (extent - 1) * stride).sum::<Int>() + 1
    }

    pub fn kept_bits(&self) -> u32 {
        match self.role {
            Role::Allocation { .. } | Role::Table(_) => self.element.bits.min(WORD),
            _ => self.element.bits,
        }
    }

    /// An access outside the memory gets a subscript that is outside its axis.
    pub fn subscripts(&self, position: &Expr, loops: &[Span]) -> Vec<Expr> {
        let mut rest = position.clone();
        let subscript = |&(_, stride): &(Int, Int)| {
            let subscript = rest.floor_div(stride).within(loops);
            rest = &rest - &subscript * stride;
            subscript
        };
        self.axes.iter().map(subscript).collect()
    }
}
