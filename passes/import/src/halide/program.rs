//! A pipeline as loops of constant extent over loads and stores.

use cgra_tv_ir::affine::{Expr, Int, Span};
use cgra_tv_ir::error::Error;
use cgra_tv_ir::text::Text;
use index_vec::IndexVec;

use crate::halide::graph::{Graph, NodeId};
use crate::halide::layout::Layout;
use crate::halide::syntax::Type;

index_vec::define_index_type! {
    pub struct MemoryId = u32;
}

pub struct Program<'a> {
    pub text: &'a Text,
    pub name: String,
    pub token: &'a str,
    pub graph: Graph<'a>,
    pub memories: IndexVec<MemoryId, Memory<'a>>,
    pub arguments: Vec<MemoryId>,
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
    Allocate(MemoryId),
    Load(NodeId),
    Store {
        memory: MemoryId,
        position: Expr,
        value: NodeId,
        token: &'a str,
    },
    /// A store whose subscripts depend on data.
    Scatter {
        memory: MemoryId,
        subscripts: Vec<NodeId>,
        value: NodeId,
        token: &'a str,
    },
    Loop {
        name: &'a str,
        extent: Int,
        body: Vec<Item<'a>>,
    },
}

impl Memory<'_> {
    /// How many positions it reaches over.
    pub fn size(&self) -> Int {
        self.axes.iter().map(|(extent, stride)| (extent - 1) * stride).sum::<Int>() + 1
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
