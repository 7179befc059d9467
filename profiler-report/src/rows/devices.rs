//! Which rows ran on the CPU, the only device that a calibration measures.

use profiler_model::profile::{Layer, Op, Pass};

use super::parents;

/// Whether a row's tensors are on an accelerator. `None` where it shows none.
pub(crate) fn on_accelerator(pass: Option<&Pass>) -> Option<bool> {
    let mut found = None;
    for signature in &pass?.signatures {
        for tensors in [&signature.inputs, &signature.outputs] {
            for tensor in tensors {
                let is_cpu = tensor.device.is_empty() || tensor.device.eq_ignore_ascii_case("cpu");
                found = found.max(Some(!is_cpu));
            }
        }
    }
    found
}

/// For each layer, whether it or one below it touched an accelerator.
pub(super) fn accelerated(layers: &[Layer]) -> Vec<bool> {
    let parents = parents(layers);
    let mut accelerated = vec![false; layers.len()];
    for position in (0..layers.len()).rev() {
        let Layer { forward, backward, .. } = &layers[position];
        accelerated[position] |=
            on_accelerator(forward.as_ref()).max(on_accelerator(backward.as_ref())) == Some(true);
        if let Some(parent) = parents[position] {
            accelerated[parent] |= accelerated[position];
        }
    }
    accelerated
}

pub(crate) fn any_accelerator(layers: &[Layer], ops: &[Op]) -> bool {
    accelerated(layers).contains(&true) || ops.iter().any(|op| on_accelerator(Some(&op.pass)) == Some(true))
}
