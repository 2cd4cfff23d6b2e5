//! Which of Halide's coordinates an array's elements stand for. The MLIR does not keep this.

use cgra_tv_core::affine::Int;
use itertools::Itertools;

#[derive(Clone, Default)]
pub struct Layout {
    pub(crate) name: String,
    /// By Halide's dimension.
    pub(crate) first: Vec<Int>,
    /// The dimensions of more than one element, from the least stride.
    pub(crate) order: Vec<Int>,
}

impl Layout {
    fn origin(&self) -> String {
        format!("{}({})", self.name, self.first.iter().format(", "))
    }

    /// What a proof about the array assumes, unless it begins at 0.
    pub fn note(&self) -> Option<String> {
        self.first.iter().any(|&first| first != 0).then(|| format!("the array begins at Halide's {}", self.origin()))
    }

    /// Why the same element of the two arrays is not the same pixel.
    pub fn difference(&self, later: &Self) -> Option<String> {
        if self.first.len() != later.first.len() {
            // Their types differ too.
            None
        } else if self.first != later.first {
            Some(format!("an array must keep its region, but {} became {}", self.origin(), later.origin()))
        } else {
            (self.order != later.order).then(|| format!("{} must keep the order of its strides", later.name))
        }
    }
}
