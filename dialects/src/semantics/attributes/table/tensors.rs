//! The attributes of `tensor`, `bufferization`, `shape` and `scf.forall`.

use super::Role::{self, Meaningless, Modelled};

const SLICES: &str = "tensor.extract_slice tensor.insert_slice tensor.parallel_insert_slice";

pub const OF_OPS: &[(&str, Role, &str)] = &[
    (SLICES, Modelled, "static_offsets static_sizes static_strides"),
    ("tensor.collapse_shape tensor.expand_shape", Modelled, "reassociation"),
    ("tensor.expand_shape", Modelled, "static_output_shape"),
    ("tensor.concat", Modelled, "dim"),
    ("tensor.pad", Modelled, "static_low static_high"),
    ("tensor.pad", Meaningless, "nofold"),
    ("tensor.gather", Modelled, "gather_dims unique"),
    ("tensor.scatter", Modelled, "scatter_dims unique"),
    ("shape.const_shape", Modelled, "shape"),
    ("scf.forall", Modelled, "staticLowerBound staticUpperBound staticStep"),
    ("scf.forall", Meaningless, "mapping"),
    ("bufferization.alloc_tensor", Meaningless, "memory_space bufferization.manual_deallocation"),
    ("bufferization.to_tensor bufferization.materialize_in_destination", Modelled, "restrict writable"),
    ("bufferization.to_buffer", Modelled, "read_only"),
    ("memref.realloc", Meaningless, "alignment"),
];
