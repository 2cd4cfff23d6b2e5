//! The attributes of `tosa`.

use super::Role;

pub const OF_OPS: &[(&str, Role, &str)] = &[];
