//! The attributes of `linalg`.

use super::Role;

pub const OF_OPS: &[(&str, Role, &str)] = &[];
