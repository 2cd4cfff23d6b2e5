//! Two functions can be compared only if their callers pass and receive the same.

use cgra_tv_dialects::ir::{Op, Type};
use cgra_tv_dialects::semantics::Sort;
use cgra_tv_ir::error::{Error, Result};
use itertools::Itertools;

pub fn argument_types(function: &Op) -> Vec<&Type> {
    function.blocks.iter().take(1).flat_map(|entry| &entry.arguments).map(|(value, _)| &value.value_type).collect()
}

pub fn result_types(function: &Op) -> Vec<&Type> {
    let end = function.children().find(|op| op.name.ends_with(".return"));
    end.into_iter().flat_map(|end| &end.operands).map(|result| &result.value_type).collect()
}

/// Passes change calling conventions on purpose, and how the two relate is not known. So a change is no miscompilation.
pub fn require_same([earlier, later]: [&Op; 2]) -> Result<()> {
    for (kind, types) in [("arguments", argument_types as fn(&Op) -> Vec<&Type>), ("results", result_types)] {
        let sorts = |function: &Op| -> Result<Vec<Sort>> {
            types(function).into_iter().map(|given| Sort::of(given, function.place())).collect()
        };
        let (old, new) = (sorts(earlier)?, sorts(later)?);
        if old.len() != new.len() || !old.iter().zip(&new).all(|(old, new)| old.holds_the_same(new)) {
            let [old, new] = [earlier, later].map(|function| types(function).iter().join(", "));
            let message = format!(
                "the types of the {kind} changed from ({old}) to ({new}), and how the two calling conventions relate is \
                 not known"
            );
            return Err(Error::unmodelled(later.place(), message));
        }
    }
    Ok(())
}
