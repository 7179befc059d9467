//! The operations of candle, burn and ndarray, by name. Views such as `transpose` and `narrow` do no
//! work and are not here.

/// An argument that may be a tensor. An empty name is one that is not read.
pub const TENSOR: &str = "_";

pub struct Op {
    /// A variant of the runtime's `Formula`, and its size. `None` is shown as not counted.
    pub formula: Option<(&'static str, usize)>,
    /// The arguments after the receiver: [`TENSOR`], or the name of a setting.
    pub arguments: &'static [&'static str],
    /// Only on an ndarray does it do any work.
    pub is_for_arrays: bool,
}

const fn op(formula: &'static str, size: usize, arguments: &'static [&'static str]) -> Op {
    Op { formula: Some((formula, size)), arguments, is_for_arrays: false }
}

pub const OPERATOR: Op = op("Elementwise", 1, &[]);

pub fn method(name: &str) -> Option<Op> {
    Some(match name {
        "matmul" | "broadcast_matmul" | "dot" | "mv" | "broadcast_mv" => op("Matmul", 0, &[TENSOR]),
        "conv1d" | "conv2d" | "conv1d_with_algo" | "conv2d_with_algo" => {
            op("Convolution", 0, &[TENSOR, "padding", "stride", "dilation", "groups"])
        }
        "conv_transpose1d" | "conv_transpose2d" => op(
            "TransposedConvolution",
            0,
            &[TENSOR, "padding", "output_padding", "stride", "dilation", "groups"],
        ),

        "add" | "sub" | "mul" | "div" | "pow" | "powf" | "powi" | "maximum" | "minimum" | "max_pair"
        | "min_pair" | "broadcast_add" | "broadcast_sub" | "broadcast_mul" | "broadcast_div"
        | "broadcast_pow" | "broadcast_maximum" | "broadcast_minimum" | "eq" | "ne" | "lt" | "le" | "gt"
        | "ge" | "broadcast_eq" | "broadcast_ne" | "broadcast_lt" | "broadcast_le" | "broadcast_gt"
        | "broadcast_ge" | "mask_fill" => op("Elementwise", 1, &[TENSOR]),
        "neg" | "recip" | "abs" | "sign" | "signum" | "sqr" | "square" | "pow2" | "sqrt" | "exp" | "log"
        | "ln" | "log1p" | "sin" | "cos" | "tanh" | "erf" | "floor" | "ceil" | "round" | "relu" | "gelu"
        | "gelu_erf" | "silu" | "elu" | "sigmoid" | "clamp_min" | "clamp_max" | "add_scalar"
        | "sub_scalar" | "mul_scalar" | "div_scalar" | "powf_scalar" | "powi_scalar" | "mapv"
        | "mapv_into" | "mapv_inplace" | "map_inplace" => op("Elementwise", 1, &[]),
        "affine" | "clamp" => op("Elementwise", 2, &[]),
        "scaled_add" => op("Elementwise", 2, &["", TENSOR]),
        "where_cond" | "mask_where" => op("Elementwise", 1, &[TENSOR, TENSOR]),

        "sum" | "sum_all" | "sum_keepdim" | "sum_axis" | "sum_dim" | "mean" | "mean_all" | "mean_keepdim"
        | "mean_axis" | "mean_dim" | "max" | "max_all" | "max_keepdim" | "max_dim" | "min" | "min_all"
        | "min_keepdim" | "min_dim" | "argmax" | "argmax_keepdim" | "argmin" | "argmin_keepdim" | "prod"
        | "prod_dim" | "product" => op("Reduction", 1, &["dim"]),
        "var" | "var_keepdim" | "var_axis" | "var_bias" | "var_mean" | "var_mean_bias" | "std_axis"
        | "log_sum_exp" => op("Reduction", 3, &["dim"]),
        "max_pool2d" | "avg_pool2d" | "max_pool2d_with_stride" | "avg_pool2d_with_stride" => {
            op("Reduction", 1, &["kernel", "stride"])
        }

        "contiguous" | "reshape" | "flatten" | "flatten_all" | "flatten_from" | "flatten_to" => {
            op("CopyIfStrided", 0, &[])
        }
        "force_contiguous"
        | "copy"
        | "repeat"
        | "repeat_dim"
        | "roll"
        | "flip"
        | "upsample_nearest1d"
        | "upsample_nearest2d"
        | "upsample_bilinear2d"
        | "interpolate1d"
        | "interpolate2d" => op("Copy", 0, &[]),
        "pad_with_zeros" | "pad_with_same" => op("Copy", 0, &["dim", "left", "right"]),
        "index_select" | "gather" | "select" | "embedding" => op("Copy", 0, &["dim", "dim"]),
        "clone" | "to_owned" => Op { is_for_arrays: true, ..op("Copy", 0, &[]) },
        "to_dtype" | "cast" => op("Cast", 0, &[]),
        "to_device" => op("Transfer", 0, &[]),

        "scatter" | "scatter_add" | "index_add" | "slice_assign" | "slice_scatter" | "slice_set"
        | "select_assign" | "assign" | "sort" | "argsort" | "topk" | "sort_last_dim"
        | "arg_sort_last_dim" | "to_scalar" | "to_vec0" | "to_vec1" | "to_vec2" | "to_vec3"
        | "into_scalar" | "into_data" | "to_data" => op("NoMatmul", 0, &[]),

        // The user's own code does the work, or, for `cumsum`, a matrix product whose size is hidden.
        "apply_op1" | "apply_op2" | "apply_op3" | "apply_op1_no_bwd" | "apply_op2_no_bwd"
        | "apply_op3_no_bwd" | "inplace_op1" | "inplace_op2" | "inplace_op3" | "zip_mut_with"
        | "map_axis" | "fold_axis" | "cumsum" => Op { formula: None, ..op("", 0, &[TENSOR, TENSOR]) },
        _ => return None,
    })
}

pub fn is_op_function(name: &str, arguments: usize) -> bool {
    function(None, name, arguments).is_some()
}

/// The most that candle's or burn's takes. With more it is the user's own, such as a `swiglu` with weights.
fn activation_arguments(name: &str) -> usize {
    match name {
        "selu" | "hard_sigmoid" => 3,
        "leaky_relu" | "softplus" => 2,
        _ => 1,
    }
}

/// `owner` is the module or the type before the name.
pub fn function(owner: Option<&str>, name: &str, arguments: usize) -> Option<Op> {
    Some(match (owner, name) {
        (Some("Tensor"), "cat" | "stack") => op("Copy", 0, &[TENSOR, "dim"]),
        (Some("Tensor" | "Self"), _) => return None,
        (None | Some("ndarray"), "concatenate" | "stack") => op("Copy", 0, &["", TENSOR]),
        (_, "general_mat_mul" | "general_mat_vec_mul") => op("Matmul", 0, &["", TENSOR, TENSOR]),
        (_, "sdpa") | (Some("module"), "attention") => op("Attention", 0, &[TENSOR; 3]),
        (_, "flash_attn" | "run_flash_attn_cpu" | "run_causal_attn_cpu") => {
            op("FlashAttention", 0, &[TENSOR; 3])
        }
        (Some("module"), "linear") => op("Matmul", 0, &[TENSOR; 2]),
        (None | Some("module"), "conv1d" | "conv2d" | "conv3d") => op("Convolution", 0, &[TENSOR; 2]),
        (None | Some("module"), "conv_transpose1d" | "conv_transpose2d" | "conv_transpose3d") => {
            op("TransposedConvolution", 0, &[TENSOR; 2])
        }
        (None | Some("module"), "deform_conv2d") => op("DeformableConvolution", 0, &[TENSOR; 3]),
        (_, "softmax" | "log_softmax" | "softmax_last_dim" | "quiet_softmax" | "softmin") => {
            op("Softmax", 0, &[TENSOR, "dim"])
        }
        (None | Some("ops"), "layer_norm" | "layer_norm_slow") => op("LayerNorm", 0, &[TENSOR; 3]),
        (None | Some("ops"), "rms_norm" | "rms_norm_slow") => op("RmsNorm", 0, &[TENSOR; 2]),
        (_, "rope" | "rope_i" | "rope_thd" | "rope_slow" | "rope_i_slow") => {
            op("Elementwise", 3, &[TENSOR; 3])
        }
        (
            _,
            "relu" | "leaky_relu" | "gelu" | "gelu_approximate" | "silu" | "selu" | "swiglu" | "sigmoid"
            | "hard_sigmoid" | "hard_swish" | "log_sigmoid" | "mish" | "softplus",
        )
        | (None | Some("activation"), "tanh")
            if arguments <= activation_arguments(name) =>
        {
            op("Elementwise", 1, &[TENSOR])
        }
        (
            _,
            "max_pool1d"
            | "max_pool2d"
            | "avg_pool1d"
            | "avg_pool2d"
            | "adaptive_avg_pool1d"
            | "adaptive_avg_pool2d",
        ) => op("Reduction", 1, &[TENSOR, "kernel", "stride"]),
        (_, "pixel_shuffle" | "pixel_unshuffle" | "replication_pad2d") => op("Copy", 0, &[TENSOR]),
        // Only the routing tells how many experts meet each token, and quantized weights are not read.
        (_, "moe_gemm" | "moe_gemm_gguf" | "gemv_fused_shared_lhs") => {
            Op { formula: None, ..op("", 0, &[TENSOR; 2]) }
        }
        // The lengths of the sequences are values, which are not read.
        (_, "flash_attn_varlen" | "flash_attn_varlen_cpu" | "flash_attn_varlen_unfused") => {
            Op { formula: None, ..op("", 0, &[TENSOR; 3]) }
        }
        (Some("ops"), "dropout") | (_, "repeat_kv") => op("NoMatmul", 0, &[TENSOR]),
        _ => return None,
    })
}
