//! How the two sides use the room that their fast-math flags leave, in one attempt at a proof.
//!
//! An op with such room is an uninterpreted function, another for each set of flags. The later side always has all the room
//! of its flags, or more. The earlier may do whatever its own allow: use less of the room, or be rewritten. So any latitude is
//! sound, and a good one makes the two sides alike.

use cgra_tv_ir::float::FastMath;
use cgra_tv_ir::program::Side;
use cgra_tv_solve::Regrouping;
use rustc_hash::FxHashMap;

/// An operation that a side runs.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Site {
    /// The name of its function.
    pub kind: String,
    /// Of the first result of its op.
    pub number: usize,
    pub room: FastMath,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Fusing {
    #[default]
    Keep,
    /// A sum takes in a product. If both operands are one, it is the one at this position.
    Fuse(usize),
    /// A multiply-add that need not be fused is taken apart.
    Split,
}

/// Which divisions become a product with a reciprocal.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Reciprocals {
    #[default]
    None,
    OfConstants,
    All,
}

/// Which identities are used.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Folding {
    #[default]
    None,
    /// Those such as `x - x = 0`. An `x + 0` is as the later side would have it: `x`, with either zero.
    Some,
    All,
}

/// What is done to the earlier side, wherever its flags allow it.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Rewrites {
    pub folding: Folding,
    pub fusing: Fusing,
    pub reciprocals: Reciprocals,
}

#[derive(Clone, Default, PartialEq, Eq)]
pub struct Latitude {
    /// What the prover regroups by itself.
    pub regrouping: Regrouping,
    /// The flags that no earlier op uses.
    pub unused: FastMath,
    /// By kind, the room that every later op is given, and that no earlier one exceeds.
    pub levels: FxHashMap<String, FastMath>,
    /// By kind and number, the room that an earlier op does not exceed.
    pub limits: FxHashMap<String, FxHashMap<usize, FastMath>>,
    pub rewrites: Rewrites,
}

impl Latitude {
    /// `room` without what is left to the prover.
    pub fn beside_regrouping(&self, kind: &str, room: FastMath) -> FastMath {
        let is_regrouped = kind == "add" && self.regrouping.sums || kind == "mul" && self.regrouping.products;
        if is_regrouped { room - FastMath::REASSOC } else { room }
    }

    /// The room that an operation uses, if its flags leave `own`.
    pub fn room(&self, side: Side, kind: &str, number: usize, own: FastMath) -> FastMath {
        let level = self.levels.get(kind).copied();
        let limit = || self.limits.get(kind).and_then(|limits| limits.get(&number)).copied();
        let room = match side {
            Side::Later => own | level.unwrap_or_default(),
            Side::Earlier => (own - self.unused) & level.or_else(limit).unwrap_or(own),
        };
        self.beside_regrouping(kind, room)
    }
}
