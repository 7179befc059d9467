use super::*;

/// Twenty steps, with each block's gradient norm from its index and the step.
fn trained(norm: impl Fn(i32, i32) -> f64) -> Profile {
    let mut profile = even();
    for (block, layer) in (0..).zip(&mut profile.layers[1..]) {
        let at = |step| make!(NormAt { step: step as u64, l2_norm: Some(norm(block, step)) });
        layer.health = Some(make!(Health { gradient_norms: (1..=20).map(at).collect() }));
    }
    profile
}

pub fn with_non_finite(mut profile: Profile, is_nan: bool) -> Profile {
    profile.first_non_finite =
        Some(make!(NonFinite { path: "Net.blocks.3".into(), step: 7, is_nan: is_nan }));
    profile
}

#[test]
fn the_first_nan_is_critical_and_a_lone_infinity_may_be_a_mask() {
    let finding =
        planted(FindingRule::NonFinite, |nan| if nan { with_non_finite(even(), true) } else { even() });
    assert_eq!((finding.kind, finding.severity), (FindingKind::Numerics, Severity::Critical));
    assert_says(&finding, "the output of `Net.blocks.3`, in step 7");
    assert_eq!(analysed(with_non_finite(even(), false)).findings[0].severity, Severity::Medium);
}

#[test]
fn a_nan_in_a_layers_values_or_in_a_metric_is_found_too() {
    let in_values = planted(FindingRule::NonFinite, |nan| {
        let mut profile = even();
        profile.layers[2].health =
            Some(make!(Health { gradients: Some(make!(Values { nans: nan.into() })) }));
        profile
    });
    assert_eq!(in_values.path.as_deref(), Some("Net.blocks.1"));
    let in_metric = planted(FindingRule::NonFinite, |nan| {
        let mut profile = even();
        profile.metrics.push(make!(Metric { name: "loss".into(), non_finite: nan.into() }));
        profile
    });
    assert_says(&in_metric, "`loss`");
}

#[test]
fn gradients_that_fade_towards_the_input_vanish_but_converged_ones_do_not() {
    let run = |fades| trained(|block, _| if fades { 0.03_f64 } else { 0.5 }.powi(4 - block));
    let finding = planted(FindingRule::VanishingGradients, run);
    assert_eq!(finding.path.as_deref(), Some("Net.blocks.0"));
    assert_says(&finding, "8.100e-7, against 1 in `Net.blocks.4`");
    assert_eq!(rules(trained(|_, step| 0.3_f64.powi(step))), []);
}

#[test]
fn gradients_that_keep_growing_explode_but_one_spike_does_not() {
    let run = |grows| trained(|block, step| if grows && block == 1 { 1.5_f64.powi(step) } else { 1.0 });
    assert_eq!(planted(FindingRule::ExplodingGradients, run).path.as_deref(), Some("Net.blocks.1"));
    assert_eq!(rules(trained(|_, step| if step == 20 { 5e4 } else { 1.0 })), []);
}
