//! Two functions can be compared only if their callers pass and receive the same.

use cgra_tv_ir::error::{Error, Result};
use cgra_tv_ir::program::Sort;
use itertools::Itertools;

use crate::ir::{Op, Type};

/// Passes change calling conventions on purpose, and how the two relate is not known. So a change is no miscompilation.
pub fn require_same([earlier, later]: [&Op; 2]) -> Result<()> {
    for (kind, types) in [("arguments", Op::argument_types as fn(&Op) -> Vec<&Type>), ("results", Op::result_types)] {
        let sorts = |function: &Op| -> Result<Vec<Sort>> {
            types(function).into_iter().map(|given| given.sort(function.place())).collect()
        };
        let (old, new) = (sorts(earlier)?, sorts(later)?);
        // A vector of rank 0 has the sort of its element.
        let [old_vectors, new_vectors] = [earlier, later]
            .map(|function| types(function).iter().map(|given| matches!(given, Type::Vector(_))).collect_vec());
        if old_vectors != new_vectors || !old.iter().zip(&new).all(|(old, new)| old.holds_the_same(new)) {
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
