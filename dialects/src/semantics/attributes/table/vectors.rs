//! The attributes of `vector`.

use super::Role::{self, Modelled};

pub const OF_OPS: &[(&str, Role, &str)] = &[
    ("vector.constant_mask", Modelled, "mask_dim_sizes"),
    ("vector.extract vector.insert", Modelled, "static_position"),
    ("vector.extract_strided_slice", Modelled, "offsets sizes strides"),
    ("vector.insert_strided_slice", Modelled, "offsets strides"),
    ("vector.reduction vector.multi_reduction vector.contract vector.outerproduct vector.scan", Modelled, "kind"),
    ("vector.contract", Modelled, "indexing_maps iterator_types"),
    ("vector.scan", Modelled, "reduction_dim inclusive"),
    ("vector.multi_reduction", Modelled, "reduction_dims"),
    ("vector.shuffle", Modelled, "mask"),
    ("vector.transfer_read vector.transfer_write", Modelled, "permutation_map in_bounds"),
];
