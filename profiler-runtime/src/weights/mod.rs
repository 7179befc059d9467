//! Tells weights from other tensors, and one weight from another.
//!
//! Under `layer-profiler run` candle's tensors are traced from their making, and so a weight is what a
//! checkpoint gave. Where nothing is loaded, or nothing is traced, a field's name must tell.

pub(crate) mod loaded;
mod names;
mod storages;

pub(crate) use names::{is_buffer_field, is_buffer_in_checkpoint};
pub(crate) use storages::find_originals;

use profiler_model::tensor::{Making, Parameter};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

static IS_TRACED: AtomicBool = AtomicBool::new(false);

/// The framework tells of its tensors' making, and of every product wherever it is called.
pub fn begin_tracing() {
    IS_TRACED.store(true, Relaxed);
}

pub(crate) fn is_traced() -> bool {
    IS_TRACED.load(Relaxed)
}

/// Leaves out of what a layer lists the tensors that are no weights. Beside a checkpoint, a norm without a scale
/// is often given ones, a product without a bias zeros, and an embedding of positions a table of sines.
pub(crate) fn keep_weights(listed: &mut Vec<Parameter>) {
    let is_by_hand = listed.iter().any(|tensor| tensor.making == Some(Making::Constant) && !tensor.is_vector);
    listed.retain(|tensor| match tensor.making {
        _ if !tensor.sources.is_empty() => tensor.loaded_weights().next().is_some(),
        Some(Making::Constant) => is_by_hand || !loaded::has_any(),
        Some(Making::Computed) => !loaded::has_any(),
        _ => true,
    });
}

/// Whether all that the field `name` holds are weights, whatever the fields inside it are called.
pub(crate) fn is_all_weights(name: &str) -> bool {
    names::is_weight_field(name) && !loaded::has_any()
}

/// Whether the tensor in the field `name` is a weight. `None` where that cannot be told.
pub(crate) fn is_weight_in_field(tensor: &Parameter, name: &str) -> Option<bool> {
    if !tensor.sources.is_empty() {
        return Some(tensor.loaded_weights().next().is_some());
    }
    if tensor.is_integer || tensor.count == 0 || is_buffer_field(name) {
        return Some(false);
    }
    match tensor.making {
        Some(Making::Trainable) => Some(true),
        Some(Making::Constant | Making::Given)
            if loaded::has_any() && tensor.count > 1 && names::is_weight_field(name) =>
        {
            None
        }
        _ if loaded::has_any() => Some(false),
        Some(Making::InCall | Making::Computed) => Some(names::is_weight_field(name)),
        Some(Making::Constant | Making::Given) => Some(tensor.count > 1 || names::is_weight_field(name)),
        None => names::is_weight_field(name).then_some(true),
    }
}
