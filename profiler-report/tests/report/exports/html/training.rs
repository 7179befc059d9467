//! A training run with something for every section of the page. Its figures are made up.

use profiler_model::profile::*;

use crate::models::mlp_training;
use crate::support::{self, layer, leaf, make, peak};

const STEPS: u64 = 20;
const MS: u64 = 1_000_000;

pub fn profile() -> Profile {
    let mut profile = mlp_training();
    profile.run.program = Some("trainer".into());
    profile.run.threads = Some(4);
    profile.system = system();
    profiler_report::analyse(&mut profile);
    let eval = support::profile(&layer("Mlp", "Mlp", 1_000, [leaf("layers.0", "Linear", 99_000)]));
    profile.phases = vec![phase("train", &profile), phase("eval", &eval)];
    profile.steps = Some(steps());
    let weighted = profile.layers.iter_mut().filter(|layer| layer.params.is_some());
    for (layer, norm) in weighted.zip([1e-6, 1e-3, 1.0]) {
        layer.health = Some(health(norm));
    }
    let holder = |layer: Option<&str>, bytes| make!(Holder { layer: layer.map(Into::into), bytes: bytes });
    let holders = vec![holder(None, 6_000_000), holder(Some("Mlp.layers.0"), 3_000_000)];
    profile.memory.peak = Some(make!(HeapPeak { bytes: 9_000_000, at_ns: 150 * MS, holders: holders }));
    profile.memory.sizes = vec![make!(SizeClass { from_bytes: 64, count: 1_200 })];
    profile.first_non_finite = Some(make!(NonFinite { path: "Mlp.layers.1".into(), step: 7, is_nan: true }));
    profile.findings = findings();
    profile
}

pub fn phase(name: &str, rows: &Profile) -> Phase {
    let Profile { totals, layers, scopes, .. } = rows.clone();
    make!(Phase { name: name.into(), totals: totals, layers: layers, scopes: scopes })
}

fn split(steps: u64) -> StepSplit {
    make!(StepSplit {
        forward_ns: 3 * MS * steps,
        backward_ns: 6 * MS * steps,
        other: vec![make!(StepPart { name: "load batch".into(), ns: MS * steps })],
    })
}

/// Each step takes 10 ms. The last entry stands for two.
fn steps() -> Steps {
    let step = |number: u64| {
        let count = if number == STEPS - 1 { 2 } else { 1 };
        make!(Step {
            number: number,
            count: count,
            start_ns: 10 * MS * (number - 1),
            total_ns: 10 * MS * count,
            samples: 64 * count,
            split: split(count),
        })
    };
    let latency = make!(Latency { histogram: vec![(9_961_472, STEPS)], p50_ns: 10 * MS, p95_ns: 10 * MS });
    make!(Steps {
        count: STEPS,
        total_ns: 10 * MS * STEPS,
        samples_per_second: Some(6_400.0),
        latency: Some(latency),
        split: split(STEPS),
        history: (1..STEPS).map(step).collect(),
    })
}

/// The norm falls to `last` at the last step.
fn health(last: f64) -> Health {
    let norm = |step| make!(NormAt { step: step, l2_norm: Some(last * STEPS as f64 / step as f64) });
    make!(Health {
        gradients: Some(make!(Values { l2_norm: Some(last), mean_magnitude: Some(last / 100.0) })),
        gradient_norms: (1..=STEPS).map(norm).collect(),
    })
}

/// Ten samples. The heap and the GPU's use rise with each.
fn system() -> System {
    let level = |value: f64| make!(Level { average: Some(value), peak: Some(value) });
    let moment = |index: u64| {
        let rise = (index + 1) as f64;
        make!(Moment {
            start_ns: 20 * MS * index,
            end_ns: 20 * MS * (index + 1),
            phase: Some(if index < 8 { "train" } else { "eval" }.into()),
            cpu_cores: level(1.5),
            heap_bytes: level(8e5 * rise),
            rss_bytes: level(2e7),
            gpus: vec![make!(GpuMoment { utilization: level(0.09 * rise), memory_bytes: level(4e9) })],
        })
    };
    let gap = make!(Unmeasured { figure: "power".into(), reason: "no sensor".into() });
    make!(System {
        gpus: vec![make!(Gpu { name: "Card".into(), unmeasured: vec![gap] })],
        peak_flops: peak(1e11, PeakOrigin::Setting),
        peak_bandwidth: peak(1e10, PeakOrigin::Setting),
        timeline: (0..10).map(moment).collect(),
    })
}

/// One with advice, and six without.
fn findings() -> Vec<Finding> {
    let recommendation = make!(Recommendation {
        saving: Some(make!(Saving { amount: 20 * MS, unit: Unit::Nanoseconds, share: Some(0.1) })),
        advice: "Load ahead on a thread, through `sync_channel`.".into(),
        example: Some("prefetch(batches);\ntrain(model);".into()),
    });
    let advised = make!(Finding {
        kind: FindingKind::Io,
        severity: Severity::Medium,
        title: "Steps wait for data".into(),
        message: "`load batch` takes 10% of a step.".into(),
        source: Some(make!(Source { file: "src/main.rs".into(), line: 7 })),
        evidence: vec![make!(Evidence { label: "waiting".into(), value: 2e7, unit: Unit::Nanoseconds })],
        recommendation: Some(recommendation),
    });
    let slow = make!(Finding { title: "A slow layer".into(), path: Some("Mlp.layers.2".into()) });
    [vec![advised], vec![slow; 6]].concat()
}
