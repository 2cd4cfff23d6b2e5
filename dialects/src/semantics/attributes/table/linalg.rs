//! The attributes of `linalg`.

use super::Role::{self, Meaningless, Modelled};

pub const OF_OPS: &[(&str, Role, &str)] = &[
    // A structured op's definition turns these into indexing maps and a body.
    ("linalg.*", Modelled, "indexing_maps linalg.memoized_indexing_maps strides dilations cast"),
    ("linalg.elementwise", Modelled, "kind"),
    ("linalg.reduce linalg.broadcast", Modelled, "dimensions"),
    ("linalg.transpose", Modelled, "permutation"),
    ("linalg.generic", Modelled, "iterator_types"),
    ("linalg.generic", Meaningless, "doc library_call"),
    ("linalg.*", Meaningless, "__internal_linalg_transform__"),
    ("linalg.index", Modelled, "dim"),
    ("linalg.softmax", Modelled, "dimension"),
    ("linalg.pack linalg.unpack", Modelled, "outer_dims_perm inner_dims_pos static_inner_tiles"),
];
