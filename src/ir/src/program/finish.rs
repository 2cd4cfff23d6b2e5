//! What is known of a function once it has run.

use std::rc::Rc;

use super::{Combinations, Scalar, Signal, View};
use crate::error::Place;
use crate::term::{Term, Terms};

/// A word that the function returns, or one that describes a memref which it returns.
#[derive(Clone)]
pub struct Returned {
    pub name: String,
    pub element: Scalar,
    pub signal: Signal,
    pub role: Role,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Value,
    /// Which buffer a memref is a view of: one of the caller's by its number, or a new one by its position.
    Buffer,
    Size,
    /// An offset or a stride.
    Layout,
}

#[derive(Clone)]
pub struct Finish {
    pub words: Vec<Returned>,
    /// The memrefs that it returns, by name.
    pub views: Vec<(String, Rc<View>)>,
    /// Those of them that are its own buffers.
    pub buffers: Vec<Rc<View>>,
    /// The bit that is 1 where the function is nondeterministic: it may also do something else than these terms say.
    pub nondeterministic: Term,
    /// Whether another way of choosing float results would give other terms.
    pub has_choices: bool,
    /// Whether it runs float additions, and every one may be reassociated.
    pub may_regroup_sums: bool,
    pub may_regroup_products: bool,
    /// The associative ops that it runs, unless it is unrolled.
    pub combinations: Combinations,
    /// Where it promises that buffers are distinct which may overlap.
    pub unproved_promise: Option<Place>,
    /// Of the return that is furthest down.
    pub place: Place,
}

impl Finish {
    /// Before anything has run.
    pub fn new(t: &Terms, place: Place) -> Self {
        Self {
            words: Vec::new(),
            views: Vec::new(),
            buffers: Vec::new(),
            nondeterministic: t.truth(false),
            has_choices: false,
            may_regroup_sums: false,
            may_regroup_products: false,
            combinations: Combinations::default(),
            unproved_promise: None,
            place,
        }
    }
}
