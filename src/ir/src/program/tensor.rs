//! A tensor is a value, kept in a buffer that nothing writes while the tensor is in use.

use std::rc::Rc;

use super::{Scalar, View};
use crate::term::{Term, Terms};

#[derive(Clone, PartialEq)]
pub struct Tensor {
    pub view: Rc<View>,
}

impl Tensor {
    pub fn sizes(&self) -> &[Term] {
        &self.view.sizes
    }

    pub fn element(&self) -> Scalar {
        self.view.buffer.element
    }

    /// `None` if the choice cannot be expressed.
    pub(super) fn either(_: &Terms, _condition: Term, then: &Self, otherwise: &Self) -> Option<Self> {
        (then == otherwise).then(|| then.clone())
    }
}
