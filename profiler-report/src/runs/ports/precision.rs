//! How far rounding alone moves values, by element type.

use profiler_model::profile::{Profile, SketchedTensor};

/// The start of a type's name, and the relative error up to which one layer's result counts as rounding.
/// `docs/ports.md` has the errors that real models show.
const TOLERANCES: [(&str, f64); 13] = [
    ("f64", 1e-6),
    ("f32", 1e-5),
    ("tf32", 5e-3),
    ("flex32", 5e-3),
    ("f16", 5e-3),
    ("bf16", 4e-2),
    ("q8", 5e-2),
    ("q6", 0.1),
    ("f8", 0.2),
    ("q5", 0.2),
    ("q4", 0.35),
    ("f4", 0.6),
    ("q", 0.6),
];

/// The coarsest element type of two runs.
#[derive(Clone)]
pub(super) struct Precision {
    pub dtype: String,
    pub tolerance: f64,
}

impl Precision {
    /// A port may dequantise a weight as it loads it, so one tensor's type does not tell what it went through.
    pub fn of(profiles: [&Profile; 2]) -> Self {
        let mut coarsest = Self { dtype: "f64".into(), tolerance: TOLERANCES[0].1 };
        let mut see = |dtype: &str| {
            if let Some(tolerance) = tolerance(dtype).filter(|&tolerance| tolerance > coarsest.tolerance) {
                coarsest = Self { dtype: dtype.into(), tolerance };
            }
        };
        for profile in profiles {
            profile.weights.iter().for_each(|weight| see(&weight.tensor.dtype));
            profile
                .sketched_calls
                .iter()
                .flat_map(|call| &call.outputs)
                .for_each(|tensor| see(&tensor.dtype));
            // PyTorch lets cuDNN round the operands of a convolution, unless it is told not to.
            let is_cuda = profile.run.device.as_ref().is_some_and(|device| device.starts_with("cuda"));
            if is_cuda && profile.weights.iter().any(|weight| weight.tensor.shape.len() > 2) {
                see("tf32");
            }
        }
        coarsest
    }

    /// Nothing has fewer bits than `f32`.
    pub fn is_full(&self) -> bool {
        self.tolerance <= TOLERANCES[1].1
    }
}

/// `None` for integers and booleans.
fn tolerance(dtype: &str) -> Option<f64> {
    TOLERANCES.iter().find(|(start, _)| dtype.starts_with(start)).map(|&(_, tolerance)| tolerance)
}

pub(super) fn is_float(tensor: &SketchedTensor) -> bool {
    tolerance(&tensor.dtype).is_some()
}
