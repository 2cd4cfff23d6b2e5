//! The attributes of `tosa`.

use super::Role::{self, Modelled};

const CONVOLUTIONS: &str = "tosa.conv2d tosa.conv3d tosa.depthwise_conv2d";

pub const OF_OPS: &[(&str, Role, &str)] = &[
    ("tosa.const tosa.const_shape", Modelled, "values"),
    ("tosa.argmax tosa.concat tosa.reverse tosa.reduce_all tosa.reduce_any", Modelled, "axis"),
    ("tosa.reduce_max tosa.reduce_min tosa.reduce_product tosa.reduce_sum", Modelled, "axis"),
    ("tosa.argmax tosa.clamp tosa.maximum tosa.minimum", Modelled, "nan_mode"),
    ("tosa.max_pool2d tosa.reduce_max tosa.reduce_min", Modelled, "nan_mode"),
    ("tosa.clamp", Modelled, "min_val max_val"),
    ("tosa.arithmetic_right_shift", Modelled, "round"),
    ("tosa.transpose", Modelled, "perms"),
    ("tosa.resize", Modelled, "mode"),
    ("tosa.apply_scale tosa.rescale", Modelled, "rounding_mode"),
    ("tosa.rescale", Modelled, "scale32 per_channel input_unsigned output_unsigned"),
    (CONVOLUTIONS, Modelled, "pad stride dilation acc_type local_bound"),
    ("tosa.transpose_conv2d", Modelled, "out_pad stride acc_type local_bound"),
    ("tosa.avg_pool2d tosa.max_pool2d", Modelled, "kernel stride pad"),
    ("tosa.avg_pool2d", Modelled, "acc_type"),
];
