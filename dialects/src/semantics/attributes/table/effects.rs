//! The attributes of the ops that have effects.

use super::Role::{self, Meaningless, Modelled};

pub const OF_OPS: &[(&str, Role, &str)] = &[
    ("vector.print", Modelled, "punctuation stringLiteral"),
    ("func.func", Modelled, "tv.when tv.widths"),
    ("cf.assert", Meaningless, "msg"),
];
