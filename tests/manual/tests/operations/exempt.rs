//! The public functions on tensors that are not operations, by reason. None of them computes a product.

use std::collections::BTreeSet;

/// A package and some of its names.
type List = &'static [(&'static str, &'static str)];

/// They do work, but no product, under a name that the standard library or an iterator has too. A guard at
/// each such call would slow every build. Their time is their caller's self time.
const SHARED_NAMES: List = &[
    ("burn-tensor", "all any take"),
    ("candle-core", "cmp set"),
    ("ndarray", "fill fold for_each map partition push to_vec"),
];

/// They run a layer, which has a row of its own.
const CHILD_CALLS: List = &[("candle-core", "apply apply_t")];

/// The work is done when a future or a handle is waited for, which is after the call.
const FUTURES: List = &[(
    "burn-tensor",
    "all_reduce argwhere_async into_data_async into_scalar_async mask_select_async nonzero_async
         register to_data_async try_into_scalar_async",
)];

/// They make a tensor or a layer, or hand its storage on.
const CONSTRUCTORS: List = &[
    ("burn-tensor", "empty_like full_like meshgrid meshgrid_stack ones_like random_like zeros_like"),
    ("candle-core", "empty_like from_arc from_qtensor from_tensor ones_like rand_like randn_like zeros_like"),
    (
        "candle-nn",
        "from_tensors new new_no_bias new_no_bias_with_momentum new_with_momentum
         warmup_routed_grouped_matmul",
    ),
    (
        "ndarray",
        "assume_init from_diag into_owned into_raw_vec into_raw_vec_and_offset into_shared move_into
         move_into_uninit new reserve reserve_columns reserve_rows to_shared try_into_owned_nocopy",
    ),
];

/// Files, comparisons for tests, and the public parts of operations that are in the table.
const OUTSIDE_A_PASS: List = &[
    (
        "burn-tensor",
        "check_closeness compute_range median median_with_indices prepare var var_bias var_with_mean
         var_with_mean_bias var_with_mean_n",
    ),
    (
        "candle-core",
        "assert_tensor_eq save save_safetensors to_vec0_round to_vec1_round to_vec2_round to_vec3_round
         write write_bytes write_npy",
    ),
    ("ndarray", "abs_diff_eq relative_eq"),
];

/// They read or set a property or one element, or keep the books of autograd.
const ACCESSORS: List = &[
    (
        "burn-tensor",
        "autodiff can_mut detach device dims dtype extract from_inner grad grad_remove grad_replace
         gradient_checkpointing_strategy inner inplace into_bridge into_dispatch is_autodiff is_distributed
         is_require_grad is_tracked rank require_grad set_distributed set_require_grad shape
         try_into_primitive with_gradient_checkpointing_strategy without_autodiff",
    ),
    (
        "candle-core",
        "data detach device device_ptr device_ptr_with_guard dim dims dtype elem_count id insert insert_id
         is_contiguous is_fortran_contiguous is_variable layout normalize_axis rank remove shape
         sorted_nodes storage_and_layout storage_size_in_bytes stride strided_blocks strided_index track_op",
    ),
    (
        "ndarray",
        "as_mut_ptr as_ptr axes dim first first_mut get get_mut get_mut_ptr get_ptr indices_of is_empty
         is_owned is_square is_standard_layout is_unique is_view last last_mut len len_of max_stride_axis
         ncols ndim nrows raw_dim shape stride_of strides swap uget uget_mut uswap",
    ),
];

/// They give the same elements in another arrangement, or an iterator over them.
const VIEWS: List = &[
    (
        "burn-tensor",
        "chunk expand iter_dim movedim narrow permute select_dim slice slice_dim split split_with_sizes
         squeeze squeeze_dim squeeze_dims swap_dims t transpose unfold unsqueeze unsqueeze_dim
         unsqueeze_dims",
    ),
    (
        "candle-core",
        "broadcast_as broadcast_left chunk expand get get_on_dim narrow permute squeeze t transpose unfold
         unsqueeze",
    ),
    (
        "ndarray",
        "as_layout_ref as_layout_ref_mut as_raw_ref as_raw_ref_mut as_slice as_slice_memory_order
         as_slice_memory_order_mut as_slice_mut axis_chunks_iter axis_chunks_iter_mut axis_iter
         axis_iter_mut axis_windows axis_windows_with_stride broadcast cell_view collapse_axis column
         column_mut columns columns_mut diag diag_mut exact_chunks exact_chunks_mut index_axis
         index_axis_inplace index_axis_move index_axis_mut indexed_iter indexed_iter_mut insert_axis
         insert_axis_inplace into_axis_chunks_iter into_axis_chunks_iter_mut into_axis_iter
         into_axis_iter_mut into_cell_view into_diag into_dimensionality into_dyn into_indexed_iter
         into_indexed_iter_mut into_outer_iter into_outer_iter_mut into_shape into_shape_with_order
         into_slice into_slice_memory_order invert_axis iter iter_mut lanes lanes_mut merge_axes
         multi_slice_move multi_slice_mut outer_iter outer_iter_mut permute_axes permuted_axes raw_view
         raw_view_mut reborrow remove_axis reverse_axes reversed_axes row row_mut rows rows_mut slice
         slice_axis slice_axis_inplace slice_axis_move slice_axis_mut slice_collapse slice_each_axis
         slice_each_axis_inplace slice_each_axis_mut slice_move slice_mut split_at split_complex squeeze
         swap_axes t to_slice to_slice_memory_order view view_mut windows windows_with_stride",
    ),
];

pub fn all() -> BTreeSet<(&'static str, &'static str)> {
    let lists = [SHARED_NAMES, CHILD_CALLS, FUTURES, CONSTRUCTORS, OUTSIDE_A_PASS, ACCESSORS, VIEWS].concat();
    lists
        .into_iter()
        .flat_map(|(package, names)| names.split_whitespace().map(move |name| (package, name)))
        .collect()
}
