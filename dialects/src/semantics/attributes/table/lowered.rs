//! The attributes of the vector ops and intrinsics of `llvm`.

use super::Role;

pub const OF_OPS: &[(&str, Role, &str)] = &[];
