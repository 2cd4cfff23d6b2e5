//! The attributes of the ops that have effects.

use super::Role;

pub const OF_OPS: &[(&str, Role, &str)] = &[];
