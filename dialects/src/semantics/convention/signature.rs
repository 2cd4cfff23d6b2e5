//! What a function's callers pass and receive.

use crate::ir::{Op, Type};

pub struct Signature {
    /// With their names.
    pub parameters: Vec<(String, Type)>,
    pub results: Vec<Type>,
}

impl Signature {
    pub fn of(function: &Op) -> Self {
        Self { parameters: parameters(function), results: function.result_types().into_iter().cloned().collect() }
    }
}

pub fn parameters(function: &Op) -> Vec<(String, Type)> {
    let arguments = function.blocks.iter().take(1).flat_map(|entry| &entry.arguments);
    arguments.map(|(value, origin)| (origin.name.clone().unwrap_or_default(), value.value_type.clone())).collect()
}
