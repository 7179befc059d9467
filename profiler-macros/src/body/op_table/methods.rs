//! The operations that are methods.

use super::{not_counted, op, Op, Subject, TENSOR};

const CACHE: Subject = Subject::OfType("candle_nn::kv_cache::");
const QUANTIZED: Subject = Subject::OfType("candle_core::quantized::");

/// `arguments` counts those after the receiver.
pub fn method(name: &str, arguments: usize) -> Option<Op> {
    product(name)
        .or_else(|| elementwise(name, arguments))
        .or_else(|| reduction(name, arguments))
        .or_else(|| movement(name, arguments))
}

fn product(name: &str) -> Option<Op> {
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
        "indexed_moe_forward" | "indexed_gemv" => op("MatmulByOutput", 0, &[TENSOR; 2]).on(QUANTIZED),
        // The user's own kernel does the work.
        "apply_op1" | "apply_op2" | "apply_op3" | "apply_op1_arc" | "apply_op2_arc" | "apply_op3_arc"
        | "apply_op1_no_bwd" | "apply_op2_no_bwd" | "apply_op3_no_bwd" | "inplace_op1" | "inplace_op2"
        | "inplace_op3" => not_counted(&[TENSOR; 2]),
        "cov" => not_counted(&[]),
        _ => return None,
    })
}

fn elementwise(name: &str, arguments: usize) -> Option<Op> {
    Some(match name {
        "add"
        | "sub"
        | "mul"
        | "div"
        | "pow"
        | "powf"
        | "powi"
        | "maximum"
        | "minimum"
        | "max_pair"
        | "min_pair"
        | "broadcast_add"
        | "broadcast_sub"
        | "broadcast_mul"
        | "broadcast_div"
        | "broadcast_pow"
        | "broadcast_maximum"
        | "broadcast_minimum"
        | "eq"
        | "ne"
        | "lt"
        | "le"
        | "gt"
        | "ge"
        | "broadcast_eq"
        | "broadcast_ne"
        | "broadcast_lt"
        | "broadcast_le"
        | "broadcast_gt"
        | "broadcast_ge"
        | "mask_fill"
        | "equal"
        | "not_equal"
        | "greater"
        | "greater_equal"
        | "lower"
        | "lower_equal"
        | "is_close"
        | "remainder"
        | "fmod"
        | "hypot"
        | "atan2"
        | "bool_and"
        | "bool_or"
        | "bool_xor"
        | "bitwise_and"
        | "bitwise_or"
        | "bitwise_xor"
        | "bitwise_left_shift"
        | "bitwise_right_shift"
        | "zip_mut_with" => op("Elementwise", 1, &[TENSOR]),
        "neg" | "recip" | "abs" | "abs_sub" | "sign" | "signum" | "sqr" | "square" | "pow2" | "sqrt"
        | "cbrt" | "exp" | "exp2" | "exp_m1" | "log" | "ln" | "log1p" | "ln_1p" | "log2" | "log10"
        | "sin" | "cos" | "tan" | "asin" | "acos" | "atan" | "sinh" | "cosh" | "tanh" | "asinh" | "acosh"
        | "atanh" | "deg2rad" | "rad2deg" | "to_degrees" | "to_radians" | "erf" | "floor" | "ceil"
        | "round" | "round_to" | "trunc" | "fract" | "relu" | "gelu" | "gelu_erf" | "silu" | "elu"
        | "sigmoid" | "clamp_min" | "clamp_max" | "is_nan" | "is_inf" | "is_infinite" | "is_finite"
        | "bool_not" | "bitwise_not" | "mapv" | "mapv_into" | "mapv_into_any" | "mapv_inplace"
        | "map_inplace" | "map_mut" | "par_mapv_inplace" | "par_map_inplace" | "triu" | "tril" => {
            op("Elementwise", 1, &[])
        }
        // burn's forms of the operations above that take a number.
        _ if name
            .strip_suffix("_scalar")
            .or(name.strip_suffix("_elem"))
            .and_then(|base| elementwise(base, arguments))
            .is_some() =>
        {
            op("Elementwise", 1, &[])
        }
        "affine" | "clamp" => op("Elementwise", 2, &[]),
        "scaled_add" => op("Elementwise", 2, &["", TENSOR]),
        "cross" if arguments == 2 => op("Elementwise", 3, &[TENSOR]),
        "diff" if arguments == 2 => op("Elementwise", 1, &[]),
        "where_cond" | "mask_where" => op("Elementwise", 1, &[TENSOR, TENSOR]),
        _ => return None,
    })
}

fn reduction(name: &str, arguments: usize) -> Option<Op> {
    Some(match name {
        "sum"
        | "sum_all"
        | "sum_keepdim"
        | "sum_axis"
        | "sum_dim"
        | "sum_dims"
        | "sum_dims_squeeze"
        | "mean"
        | "mean_all"
        | "mean_keepdim"
        | "mean_axis"
        | "mean_dim"
        | "mean_dims"
        | "max"
        | "max_all"
        | "max_keepdim"
        | "max_dim"
        | "max_dims"
        | "max_dim_with_indices"
        | "max_abs"
        | "max_abs_dim"
        | "max_abs_dims"
        | "min"
        | "min_all"
        | "min_keepdim"
        | "min_dim"
        | "min_dims"
        | "min_dim_with_indices"
        | "argmax"
        | "argmax_keepdim"
        | "argmin"
        | "argmin_keepdim"
        | "prod"
        | "prod_dim"
        | "prod_dims"
        | "product"
        | "product_axis"
        | "any_dim"
        | "all_dim"
        | "all_close"
        | "contains_nan"
        | "is_any_nan"
        | "is_all_nan"
        | "is_any_infinite"
        | "is_all_infinite"
        | "map_axis"
        | "map_axis_mut"
        | "fold_axis" => op("Reduction", 1, &["dim"]),
        // candle's `cumsum` multiplies by a triangle of ones. PyTorch counts a running sum, and so does this.
        "cumsum" | "cumprod" | "cummin" | "cummax" | "accumulate_axis_inplace" => {
            op("Reduction", 1, &["dim"])
        }
        "var" | "var_keepdim" | "var_axis" | "var_bias" | "var_mean" | "var_mean_bias" | "std_axis"
        | "log_sum_exp" => op("Reduction", 3, &["dim"]),
        "norm" if arguments == 0 => op("Reduction", 2, &[]),
        "std" if arguments == 1 => op("Reduction", 3, &[]),
        "max_pool2d" | "avg_pool2d" | "max_pool2d_with_stride" | "avg_pool2d_with_stride" => {
            op("Reduction", 1, &["kernel", "stride"])
        }
        _ => return None,
    })
}

fn movement(name: &str, arguments: usize) -> Option<Op> {
    Some(match name {
        "contiguous" | "reshape" | "flatten" | "flatten_all" | "flatten_from" | "flatten_to"
        | "as_standard_layout" | "to_shape" | "into_shape_clone" | "flatten_with_order" | "into_flat" => {
            op("CopyIfStrided", 0, &[])
        }
        "force_contiguous"
        | "copy"
        | "repeat"
        | "repeat_dim"
        | "roll"
        | "roll_dim"
        | "flip"
        | "upsample_nearest1d"
        | "upsample_nearest2d"
        | "upsample_bilinear2d"
        | "upsample_bilinear2d_with_scale"
        | "interpolate1d"
        | "interpolate2d"
        | "grid_sample_2d"
        | "gather_nd"
        | "mask_select"
        | "one_hot"
        | "one_hot_fill" => op("Copy", 0, &[]),
        "pad" if arguments == 2 => op("Copy", 0, &[]),
        "pad_with_zeros" | "pad_with_same" => op("Copy", 0, &["dim", "left", "right"]),
        "index_select" | "gather" | "select" => op("Copy", 0, &["dim", "dim"]),
        // Of a quantized table too.
        "embedding" => op("Copy", 0, &[TENSOR]).on(Subject::OfType("candle_core::")),
        "clone" | "to_owned" => op("Copy", 0, &[]).on(Subject::Array),
        "append" | "write_kv" | "write_kv_batch" => op("Append", 0, &[TENSOR; 2]).on(CACHE),
        "push_row" | "push_column" => op("NoMatmul", 0, &[TENSOR]),

        "to_dtype" | "cast" => op("Cast", 0, &[]),
        "int" | "float" | "bool" if arguments == 0 => op("Cast", 0, &[]),
        // burn's takes no device, and is a tensor's.
        "dequantize" if arguments == 0 => op("Quantization", 0, &[]),
        "dequantize" | "dequantize_f16" => op("Quantization", 0, &[]).on(QUANTIZED),
        "quantize" | "quantize_dynamic" => op("Quantization", 0, &[]),
        "to_device" => op("Transfer", 0, &[]),

        // What these write tells a cache's growth.
        "slice_set" | "slice_scatter" | "slice_scatter0" => op("NoMatmul", 0, &[TENSOR]),
        "slice_assign" | "scatter_set" => op("NoMatmul", 0, &["", TENSOR]),
        "scatter" | "scatter_add" | "scatter_add_set" | "scatter_nd" | "index_add" | "slice_fill"
        | "select_assign" | "assign" | "assign_to" | "const_set" | "zero_set" | "one_set"
        | "remove_index" => op("NoMatmul", 0, &[]),
        "sort"
        | "sort_descending"
        | "sort_with_indices"
        | "sort_descending_with_indices"
        | "argsort"
        | "argsort_descending"
        | "sort_last_dim"
        | "arg_sort_last_dim"
        | "topk"
        | "topk_with_indices"
        | "argtopk"
        | "median"
        | "median_with_indices"
        | "nonzero"
        | "argwhere"
        | "categorical" => op("NoMatmul", 0, &[]),
        "to_scalar"
        | "to_vec0"
        | "to_vec1"
        | "to_vec2"
        | "to_vec3"
        | "into_scalar"
        | "into_data"
        | "to_data"
        | "try_into_scalar"
        | "try_into_data"
        | "try_to_data"
        | "to_data_as"
        | "try_to_data_as"
        | "try_to_vec_as"
        | "to_data_dtype"
        | "try_to_data_dtype"
        | "into_data_as"
        | "try_into_data_as"
        | "try_into_vec_as"
        | "into_data_dtype"
        | "try_into_data_dtype" => op("NoMatmul", 0, &[]),
        _ => return None,
    })
}
