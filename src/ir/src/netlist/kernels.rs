//! A feed-forward netlist with its time taken out.

use indexmap::IndexMap;

use crate::affine::Int;
use crate::error::Place;
use crate::term::{Term, Terms};

#[derive(Clone)]
pub struct KernelPort {
    pub value: Term,
    pub width: u32,
    pub cycle: Int,
    pub place: Place,
}

/// Each output as a function of the same sample of the inputs.
#[derive(Default)]
pub struct Kernels {
    pub terms: Terms,
    pub inputs: IndexMap<String, KernelPort>,
    pub outputs: IndexMap<String, KernelPort>,
}
