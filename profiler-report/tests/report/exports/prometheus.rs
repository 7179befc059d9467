use super::*;
use crate::job::{hostile_job, in_training};
use crate::models::{bert, mlp_training};

#[test]
fn samples_are_in_base_units_and_only_for_what_was_measured() {
    let mut profile = small();
    profile.run.rank = Some(3);
    let text = text(&profile, Format::Prometheus);
    for sample in [
        r#"profiler_recorded_seconds{rank="3"} 0.000063"#,
        r#"profiler_layer_time_seconds{rank="3",layer="Net.blocks.0",kind="Block",pass="backward"} 0.000016"#,
        r#"profiler_layer_parameters{rank="3",layer="Net.blocks.0",kind="Block"} 12"#,
        r#"profiler_op_flops{rank="3",op="matmul",kind="matmul"} 480"#,
        r#"profiler_scope_calls{rank="3",scope="load"} 1"#,
    ] {
        assert!(text.lines().any(|line| line == sample), "{sample} in\n{text}");
    }
    assert!(!text.contains("profiler_scope_flops") && !text.contains("profiler_backward_flops"), "{text}");
}

#[test]
fn a_users_metric_keeps_its_row() {
    let text = text(&mlp_training(), Format::Prometheus);
    assert!(text.contains("\nprofiler_metric_mean{scope=\"load batch\",metric=\"samples\"} 64\n"), "{text}");
}

#[test]
fn no_series_repeats() {
    for profile in [bert(), mlp_training(), hostile(), hostile_job()] {
        let text = text(&profile, Format::Prometheus);
        let mut seen = std::collections::HashSet::new();
        for sample in text.lines().filter(|line| !line.starts_with('#')) {
            assert!(
                sample.starts_with("profiler_") && seen.insert(sample.rsplit_once(' ').unwrap().0),
                "{sample}"
            );
        }
    }
}

#[test]
fn promtool_finds_no_fault() {
    for profile in [bert(), mlp_training(), hostile(), hostile_job(), Profile::default()] {
        let complaints = run_tool("promtool", &["check", "metrics"], &bytes(&profile, Format::Prometheus));
        assert_eq!(complaints.unwrap_or_default(), "");
    }
}

#[test]
fn steps_phases_tensors_and_the_heap_have_gauges() {
    let text = text(&in_training(small()), Format::Prometheus);
    for sample in [
        "profiler_steps_samples_per_second 3200",
        "profiler_steps_backward_seconds 0.05",
        r#"profiler_phase_time_seconds{phase="eval"} 0.06"#,
        r#"profiler_tensor_sparsity_ratio{layer="Net",kind="Net",tensors="gradients"} 0.25"#,
        r#"profiler_layer_gradient_bytes{layer="Net.blocks.0",kind="Block"} 48"#,
        "profiler_heap_peak_bytes 8000000",
        r#"profiler_supplied_memory_bytes{of="pool"} 7000"#,
    ] {
        assert!(text.lines().any(|line| line == sample), "{sample} in\n{text}");
    }
}

#[test]
fn a_checkpoint_has_series_of_its_own() {
    let mut profile = small();
    profile.scopes[0].checkpoint = true;
    let text = text(&profile, Format::Prometheus);
    assert!(text.contains("\nprofiler_checkpoint_calls{checkpoint=\"load\"} 1\n"), "{text}");
    assert!(!text.contains("profiler_scope_"), "{text}");
}
