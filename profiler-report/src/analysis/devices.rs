//! Which rows ran on the CPU, the only device that a calibration measures.

use profiler_model::profile::{Pass, Profile, TensorShape};

use crate::rows::parents;

pub(super) struct Devices {
    pub(super) any_accelerator: bool,
    /// For each layer, whether it or one below it touched an accelerator.
    accelerated_layers: Vec<bool>,
}

impl Devices {
    pub(super) fn of(profile: &Profile) -> Self {
        let mut accelerated_layers: Vec<bool> =
            profile.layers.iter().map(|layer| layer.passes().any(touches_accelerator)).collect();
        for (position, parent) in parents(&profile.layers).into_iter().enumerate().rev() {
            if let Some(parent) = parent {
                accelerated_layers[parent] |= accelerated_layers[position];
            }
        }
        let any_accelerator =
            accelerated_layers.contains(&true) || profile.ops.iter().any(|op| touches_accelerator(&op.pass));
        Self { any_accelerator, accelerated_layers }
    }

    /// A row that shows no tensors, such as a scope, is on the CPU only if the whole run is.
    pub(super) fn on_cpu(&self, pass: &Pass) -> bool {
        !self.any_accelerator || (tensors(pass).next().is_some() && !touches_accelerator(pass))
    }

    pub(super) fn layer_on_cpu(&self, position: usize, pass: &Pass) -> bool {
        !self.accelerated_layers[position] && self.on_cpu(pass)
    }
}

fn tensors(pass: &Pass) -> impl Iterator<Item = &TensorShape> {
    pass.signatures.iter().flat_map(|signature| signature.inputs.iter().chain(&signature.outputs))
}

fn touches_accelerator(pass: &Pass) -> bool {
    tensors(pass).any(|tensor| !tensor.device.is_empty() && !tensor.device.eq_ignore_ascii_case("cpu"))
}
