//! PyTorch's figures for a model, and the comparison of a report with them.

use serde::Deserialize;

#[derive(Deserialize)]
#[cfg_attr(
    not(feature = "profile"),
    expect(dead_code, reason = "without a report only outputs are compared")
)]
pub struct Reference<Case> {
    pub case: Case,
    total_params: u64,
    total_flops: u128,
    layers: Vec<Layer>,
}

#[derive(Deserialize)]
#[cfg_attr(
    not(feature = "profile"),
    expect(dead_code, reason = "without a report only outputs are compared")
)]
struct Layer {
    path: String,
    kind: String,
    input_shapes: Vec<Vec<u64>>,
    output_shapes: Vec<Vec<u64>>,
    params: u64,
    flops: u128,
}

#[cfg(feature = "profile")]
impl<Case> Reference<Case> {
    /// Checks the report of one forward pass. `renames` turns PyTorch's paths into those below `root`.
    pub fn assert_matches(&self, report: &profiler::Report, root: &str, renames: &[(&str, &str)]) {
        for expected in &self.layers {
            let rename = |path: String, &(from, to): &(&str, &str)| path.replace(from, to);
            let path = format!("{root}.{}", renames.iter().fold(expected.path.clone(), rename));
            let layer = report.layer(&path).unwrap_or_else(|| panic!("the report has no {path}"));
            let forward = layer.forward.as_ref().unwrap();
            assert_eq!(
                layer.kind,
                expected.kind.replace("BatchNorm2d", "BatchNorm").replace("Conv1D", "Linear"),
                "{path}"
            );
            assert_eq!(layer.params, Some(expected.params), "{path}");
            assert_eq!(forward.calls, 1, "{path}");
            assert_eq!(forward.input_shapes, expected.input_shapes, "{path}");
            assert_eq!(forward.output_shapes, expected.output_shapes, "{path}");
            assert_eq!(forward.flops, Some(expected.flops), "{path}");
        }
        let with_params = report.layers().iter().filter(|layer| layer.params.is_some_and(|count| count > 0));
        assert_eq!(with_params.count(), self.layers.len());
        assert_eq!(report.totals().params, Some(self.total_params));
        assert_eq!(report.totals().flops, Some(self.total_flops));
        assert_eq!(report.layer(root).unwrap().forward.as_ref().unwrap().flops, Some(self.total_flops));
    }
}

/// Two frameworks sum in different orders, so their `f32` results differ in the last digits.
#[track_caller]
pub fn assert_close(actual: &[f32], expected: &[f32]) {
    let close = actual.iter().zip(expected).all(|(actual, expected)| (actual - expected).abs() < 1e-4);
    assert!(close && actual.len() == expected.len(), "{actual:?} is not {expected:?}");
}
