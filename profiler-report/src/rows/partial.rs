//! Which counts are lower bounds. The profile says so, and nothing here judges by time.

use profiler_model::profile::{Layer, Totals};

/// Whether a `flops_complete` or a `params_complete` says that something is missing.
pub(crate) fn is_partial(complete: Option<bool>) -> bool {
    complete == Some(false)
}

/// The same for `totals.backward_flops`, which only the layers' backward passes speak for.
pub(crate) fn backward_is_partial(totals: &Totals, layers: &[Layer]) -> bool {
    let has_gap = |layer: &Layer| layer.backward.as_ref().is_some_and(|pass| is_partial(pass.flops_complete));
    totals.backward_flops.is_some() && layers.iter().any(has_gap)
}
