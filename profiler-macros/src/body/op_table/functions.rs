//! The operations that are functions.

use super::{not_counted, op, Op, Subject, BURN, EINSUM, TENSOR};

/// `owner` is the module or the type before the name.
pub fn function(owner: Option<&str>, name: &str, arguments: usize) -> Option<Op> {
    match (owner, name) {
        (Some("Tensor"), "cat" | "stack") => Some(op("Copy", 0, &[TENSOR, "dim"])),
        (Some("Tensor"), "einsum") => Some(EINSUM),
        (Some("Tensor" | "Self"), _) => None,
        _ => distinctive(owner, name, arguments).or_else(|| flash_attention(name)).or_else(|| {
            let op = burn(name, arguments)?;
            match owner {
                Some("module" | "activation" | "linalg" | "loss" | "grid") => Some(op),
                None => Some(op.on(BURN)),
                Some(_) => None,
            }
        }),
    }
}

/// The most that candle's or burn's takes. With more it is the user's own, such as a `swiglu` with weights.
fn activation_arguments(name: &str) -> usize {
    match name {
        "selu" | "hard_sigmoid" => 3,
        "leaky_relu" | "softplus" => 2,
        _ => 1,
    }
}

/// The names that mean the same work on any tensor.
fn distinctive(owner: Option<&str>, name: &str, arguments: usize) -> Option<Op> {
    Some(match (owner, name) {
        (_, "general_mat_mul" | "general_mat_vec_mul") => op("Matmul", 0, &["", TENSOR, TENSOR]),
        (_, "sdpa") => op("Attention", 0, &[TENSOR; 3]),
        (_, "run_flash_attn_cpu" | "run_causal_attn_cpu") => op("FlashAttention", 0, &[TENSOR; 3]),
        (_, "causal_decode_f32_interleaved") => {
            op("DecodeAttention", 5, &[TENSOR, TENSOR, "heads", "kv_heads", "head_size", "keys"])
                .on(Subject::Name)
        }
        (_, "moe_gemm" | "moe_gemm_gguf" | "routed_grouped_matmul") => op("MatmulByOutput", 0, &[TENSOR; 2]),
        (_, "gemv_fused_shared_lhs") => op("MatmulByOutput", 0, &["", TENSOR]),
        (None | Some("module"), "conv1d" | "conv2d" | "conv3d") => op("Convolution", 0, &[TENSOR; 2]),
        (None | Some("module"), "conv_transpose1d" | "conv_transpose2d" | "conv_transpose3d") => {
            op("TransposedConvolution", 0, &[TENSOR; 2])
        }
        (None | Some("module"), "deform_conv2d") => op("DeformableConvolution", 0, &[TENSOR; 3]),

        (_, "softmax" | "log_softmax" | "softmax_last_dim" | "quiet_softmax" | "softmin") => {
            op("Softmax", 0, &[TENSOR, "dim"])
        }
        (None | Some("ops" | "module"), "layer_norm" | "layer_norm_slow") => op("LayerNorm", 0, &[TENSOR; 3]),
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
        (_, "rope_i_inplace") => op("Elementwise", 3, &[TENSOR; 3]).on(Subject::Name),
        (None | Some("linalg"), "kron") => op("Elementwise", 1, &[TENSOR; 2]),
        (
            _,
            "max_pool1d"
            | "max_pool2d"
            | "avg_pool1d"
            | "avg_pool2d"
            | "adaptive_avg_pool1d"
            | "adaptive_avg_pool2d",
        ) => op("Reduction", 1, &[TENSOR, "kernel", "stride"]),

        // A loss's size is its steps for each element of the prediction.
        (None | Some("loss"), "mse") if arguments == 2 => op("Reduction", 3, &[TENSOR; 2]),
        (None | Some("loss"), "cross_entropy") if arguments == 2 => op("Reduction", 5, &[TENSOR; 2]),
        (None | Some("loss"), "huber") if arguments == 3 => op("Reduction", 7, &[TENSOR; 2]),
        (None | Some("loss"), "binary_cross_entropy_with_logit") => op("Reduction", 9, &[TENSOR; 2]),
        (None | Some("loss"), "nll") if arguments == 2 => op("NoMatmul", 0, &[TENSOR; 2]),

        (None | Some("ndarray"), "concatenate" | "stack") => op("Copy", 0, &["", TENSOR]),
        (_, "pixel_shuffle" | "pixel_unshuffle" | "replication_pad2d")
        | (None | Some("encoding"), "one_hot") => op("Copy", 0, &[TENSOR]),
        (_, "repeat_kv") => op("CopyIfLarger", 0, &[TENSOR]),
        (Some("QTensor"), "quantize" | "quantize_onto" | "quantize_imatrix" | "quantize_imatrix_onto") => {
            op("Quantization", 0, &[TENSOR])
        }
        (Some("ops"), "dropout") | (None | Some("sampling"), "gumbel_softmax") => {
            op("NoMatmul", 0, &[TENSOR])
        }
        _ => return None,
    })
}

/// `flash_attn` and its variants in candle-nn and candle-flash-attn, such as `flash_attn_alibi_windowed`.
fn flash_attention(name: &str) -> Option<Op> {
    const OPTIONS: [&str; 7] = ["alibi", "windowed", "softcap", "varlen", "paged", "cpu", "unfused"];
    let options: Vec<&str> = name.strip_prefix("flash_attn")?.split('_').skip(1).collect();
    if !options.iter().all(|option| OPTIONS.contains(option)) || (options.is_empty() && name != "flash_attn")
    {
        return None;
    }
    let has = |option| options.contains(&option);
    const WITH_SLOPES: &[&str] = &[TENSOR, TENSOR, TENSOR, "", TENSOR];
    Some(if has("paged") {
        // Only the table of blocks tells how many keys there are.
        not_counted(&[TENSOR; 3])
    } else if !has("varlen") {
        op("FlashAttention", 0, &[TENSOR; 3])
    } else if has("cpu") || has("unfused") {
        op("PackedAttention", 1, WITH_SLOPES)
    } else {
        // These take offsets, of which one sequence has two.
        op("PackedAttention", 2, if has("alibi") { WITH_SLOPES } else { &[TENSOR; 4] })
    })
}

/// burn's functions. Users give most of these names to functions of their own.
fn burn(name: &str, arguments: usize) -> Option<Op> {
    Some(match name {
        "linear" if arguments == 3 => op("Matmul", 0, &[TENSOR; 2]),
        "matvec" => op("MatmulByOutput", 0, &[TENSOR; 2]),
        "attention" | "attention_fallback" if arguments == 6 => op("Attention", 0, &[TENSOR; 3]),
        "conv2d_weight_backward" => op("KernelGradient", 0, &[TENSOR; 3]),
        "det" | "lu" | "qr" | "svd" | "affine_grid_2d" => not_counted(&[TENSOR]),

        "batch_norm" => op("BatchNorm", 0, &[TENSOR; 5]),
        "batch_norm_train" => op("LayerNorm", 0, &[TENSOR; 3]),
        "relu6"
        | "prelu"
        | "elu"
        | "celu"
        | "glu"
        | "hardtanh"
        | "softsign"
        | "softplus_with_threshold"
        | "threshold"
        | "thresholded_relu"
        | "tanhshrink"
        | "hard_shrink"
        | "soft_shrink"
        | "shrink" => op("Elementwise", 1, &[TENSOR]),
        "outer" | "outer_dim" => op("Elementwise", 1, &[TENSOR; 2]),
        "max_pool1d_with_indices"
        | "max_pool2d_with_indices"
        | "adaptive_avg_pool3d"
        | "avg_pool2d_backward"
        | "max_pool2d_with_indices_backward" => op("Reduction", 1, &[TENSOR]),
        "vector_norm" | "vector_norm_dims" | "vector_normalize" | "lp_norm" | "lp_norm_dims" | "l0_norm"
        | "l0_norm_dims" | "l1_norm" | "l1_norm_dims" | "l2_norm" | "l2_norm_dims" | "max_abs_norm"
        | "max_abs_norm_dims" | "min_abs_norm" | "min_abs_norm_dims" => op("Reduction", 2, &[TENSOR]),
        "cosine_similarity" | "cross_entropy_with_logits" => op("Reduction", 6, &[TENSOR; 2]),

        "embedding" | "interpolate" | "unfold4d" | "diag" => op("Copy", 0, &[TENSOR]),
        "fold4d" | "trace" | "ctc_loss" => op("NoMatmul", 0, &[TENSOR]),
        _ => return None,
    })
}
