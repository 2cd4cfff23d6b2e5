//! The attributes of the vector ops and intrinsics of `llvm`.

use super::Role::{self, Meaningless, Modelled};

const MASKED: &str = "llvm.intr.masked.load llvm.intr.masked.store llvm.intr.masked.gather llvm.intr.masked.scatter";

pub const OF_OPS: &[(&str, Role, &str)] = &[
    ("llvm.shufflevector", Modelled, "mask"),
    ("llvm.intr.vector.insert llvm.intr.vector.extract", Modelled, "pos"),
    ("llvm.intr.matrix.transpose", Modelled, "rows columns"),
    ("llvm.intr.matrix.multiply", Modelled, "lhs_rows lhs_columns rhs_columns"),
    (MASKED, Modelled, "alignment"),
    ("llvm.intr.is.fpclass", Modelled, "bit"),
    ("llvm.intr.masked.load", Meaningless, "nontemporal"),
];
