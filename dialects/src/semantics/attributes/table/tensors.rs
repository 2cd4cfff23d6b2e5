//! The attributes of `tensor` and `bufferization`.

use super::Role;

pub const OF_OPS: &[(&str, Role, &str)] = &[];
