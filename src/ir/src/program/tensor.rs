//! A tensor is a value. Its elements lie in a buffer that nothing writes while it is in use, or follow from other tensors.

use std::rc::Rc;

use itertools::Itertools;

use super::{BufferId, Scalar, Signal, View, defined};
use crate::term::{Term, Terms};

/// How many choices between tensors may rest on each other.
const MAX_DEPTH: usize = 256;

#[derive(Clone, PartialEq)]
pub struct Tensor {
    sizes: Vec<Term>,
    element: Scalar,
    form: TensorForm,
    /// Those that its elements are read from.
    buffers: Vec<BufferId>,
    depth: usize,
}

/// With this, two `Rc`s of one tensor are compared by their address.
impl Eq for Tensor {}

#[derive(Clone, PartialEq)]
pub enum TensorForm {
    Stored(Rc<View>),
    Splat(Signal),
    /// In row-major order.
    Listed(Rc<[Signal]>),
    /// With an entry for each axis of the source.
    Sliced(Rc<Tensor>, Vec<SlicedAxis>),
    /// The elements of the source in the same row-major order. Each pair counts leading axes, of this tensor and of the
    /// source, that span as many elements. The first pair is of none, and the last of all.
    Reshaped(Rc<Tensor>, Vec<[usize; 2]>),
    /// The first where the bit is 1.
    Chosen(Signal, [Rc<Tensor>; 2]),
}

#[derive(Clone, Copy, PartialEq)]
pub struct SlicedAxis {
    pub offset: Term,
    pub step: Term,
    /// Whether the slice has this axis too.
    pub is_kept: bool,
}

impl Tensor {
    pub fn new(element: Scalar, sizes: Vec<Term>, form: TensorForm) -> Self {
        let sources = match &form {
            TensorForm::Sliced(source, _) | TensorForm::Reshaped(source, _) => std::slice::from_ref(source),
            TensorForm::Chosen(_, arms) => arms,
            _ => &[],
        };
        let own = if let TensorForm::Stored(view) = &form { Some(view.buffer.number) } else { None };
        let buffers = sources.iter().flat_map(|source| &source.buffers).copied().chain(own).unique().collect();
        let depth = sources.iter().map(|source| source.depth + 1).max().unwrap_or(0);
        Self { sizes, element, form, buffers, depth }
    }

    pub fn stored(view: Rc<View>) -> Self {
        Self::new(view.buffer.element, view.sizes.clone(), TensorForm::Stored(view))
    }

    /// `None` if their ranks differ, or too many choices lie behind them.
    pub fn chosen(t: &Terms, condition: Signal, then: &Self, otherwise: &Self) -> Option<Self> {
        let sizes = then.sizes.iter().zip(&otherwise.sizes).map(|(&a, &b)| t.ite(condition.value, a, b)).collect();
        let form = TensorForm::Chosen(condition, [then.clone().into(), otherwise.clone().into()]);
        let chosen = Self::new(then.element, sizes, form);
        (then.sizes.len() == otherwise.sizes.len() && chosen.depth <= MAX_DEPTH).then_some(chosen)
    }

    /// With other terms for the same sizes.
    #[must_use]
    pub fn with_sizes(&self, sizes: Vec<Term>) -> Self {
        Self { sizes, ..self.clone() }
    }

    pub fn sizes(&self) -> &[Term] {
        &self.sizes
    }

    pub fn element(&self) -> Scalar {
        self.element
    }

    pub fn form(&self) -> &TensorForm {
        &self.form
    }

    /// How many tensors a read passes through on its way to a buffer.
    pub fn depth(&self) -> usize {
        self.depth
    }

    pub fn buffers(&self) -> &[BufferId] {
        &self.buffers
    }

    /// The buffer whose subscripts are this tensor's, if there is one.
    pub fn whole_view(&self) -> Option<&Rc<View>> {
        match &self.form {
            TensorForm::Stored(view) if view.is_whole => Some(view),
            _ => None,
        }
    }

    pub(super) fn either(t: &Terms, condition: Term, then: &Self, otherwise: &Self) -> Option<Self> {
        if then == otherwise { Some(then.clone()) } else { Self::chosen(t, defined(t, condition), then, otherwise) }
    }
}
