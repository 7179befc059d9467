//! A training job with steps, phases, tensor health and a heap.

use profiler_model::histogram::{bucket_of, lowest_in};
use profiler_model::profile::*;

use crate::support::*;

pub const MS: u64 = 1_000_000;

/// The distribution of `count` times of `ns` each.
pub fn steady(ns: u64, count: u64) -> Option<Latency> {
    let histogram = vec![(lowest_in(bucket_of(ns)), count)];
    let mut latency = make!(Latency { mean_ns: ns as f64, min_ns: ns, max_ns: ns, histogram: histogram });
    latency.fill_percentiles();
    Some(latency)
}

/// A phase of 60 ms, entered twice, that holds the rows of `rows`.
pub fn phase(name: &str, rows: Profile) -> Phase {
    let pass = make!(Pass { calls: 2, total_ns: 60 * MS, latency: steady(30 * MS, 2) });
    make!(Phase {
        name: name.into(),
        pass: Some(pass),
        totals: rows.totals,
        layers: rows.layers,
        ops: rows.ops
    })
}

/// Half, a quarter and a fifth of the time go to forward, backward and `part`.
fn split(part: &str, ns: u64) -> StepSplit {
    let other = vec![make!(StepPart { name: part.into(), ns: ns / 5 })];
    make!(StepSplit { forward_ns: ns / 2, backward_ns: ns / 4, other: other, unattributed_ns: ns / 20 })
}

/// One warm-up step of 100 ms, then ten of 20 ms with 64 samples each.
pub fn steps(part: &str) -> Steps {
    let step = |number, count, ns| {
        make!(Step {
            number: number,
            count: count,
            warmup: number == 1,
            total_ns: ns,
            split: split(part, ns)
        })
    };
    make!(Steps {
        count: 10,
        warmup_count: 1,
        samples: 640,
        total_ns: 200 * MS,
        samples_per_second: Some(3200.0),
        latency: steady(20 * MS, 10),
        split: split(part, 200 * MS),
        history: vec![step(1, 1, 100 * MS), step(2, 10, 200 * MS)],
    })
}

/// 1,000 gradients, a quarter of them zero.
pub fn health(magnitude: f64) -> Option<Health> {
    let gradients = make!(Values {
        readings: 10,
        elements: 1000,
        mean_magnitude: Some(magnitude),
        std_dev: Some(2.0 * magnitude),
        min: Some(-4.0 * magnitude),
        max: Some(4.0 * magnitude),
        l2_norm: Some(8.0),
        zeros: 250,
        sparsity: Some(0.25),
    });
    let norms =
        [(1, 9.0), (2, 3.0), (3, 8.0)].map(|(step, norm)| make!(NormAt { step: step, l2_norm: Some(norm) }));
    Some(make!(Health { gradients: Some(gradients), gradient_norms: norms.into() }))
}

/// A peak of 8 MB, of which `path` holds 6.
pub fn heap(path: &str) -> Memory {
    let holders = [(Some(path.into()), true, 6_000_000), (None, false, 2_000_000)];
    let holder = |(layer, backward, bytes)| make!(Holder { layer: layer, backward: backward, bytes: bytes });
    let level = |bytes| make!(MemorySnapshot { name: "pool".into(), bytes: bytes });
    let class = |(from_bytes, count)| make!(SizeClass { from_bytes: from_bytes, count: count });
    make!(Memory {
        allocations: Some(1200),
        frees: Some(1100),
        live_blocks: Some(100),
        live_bytes: Some(3_000_000),
        sizes: [(64, 900), (4096, 300)].map(class).into(),
        peak: Some(make!(HeapPeak {
            bytes: 8_000_000,
            at_ns: 150 * MS,
            step: Some(4),
            layer: Some(path.into()),
            backward: true,
            holders: holders.map(holder).into(),
        })),
        growth: vec![make!(Growth { layer: Some(path.into()), bytes_per_step: 4000.0, since_step: 3 })],
        snapshots: [5_000, 9_000, 7_000].map(level).into(),
    })
}

/// Adds every record of a training job. The gradients of the layer at position `n` have a magnitude of
/// `n + 1`, and the last layer holds the heap's peak.
pub fn in_training(mut profile: Profile) -> Profile {
    let eval = crate::support::profile(&layer("Net", "Net", 1_000, [leaf("head", "Linear", 7_000)]));
    profile.phases = vec![phase("train", profile.clone()), phase("eval", eval)];
    profile.steps = Some(steps("optimizer"));
    for (position, layer) in profile.layers.iter_mut().enumerate() {
        layer.health = health(1.0 + position as f64);
        layer.gradient_bytes = layer.params.map(|params| 4 * params);
        (layer.param_bytes, layer.activation_bytes) = (layer.gradient_bytes, Some(2_000));
        layer.forward.iter_mut().for_each(|pass| pass.allocations = Some(30 * CALLS));
    }
    profile.memory = heap(&profile.layers.last().unwrap().path);
    let run = &mut profile.run;
    (run.model, run.mode, run.batch_size) = (Some("mlp".into()), Some("training".into()), Some(64));
    profile
}

pub fn first_nan(path: &str, step: u64) -> Option<NonFinite> {
    Some(make!(NonFinite { path: path.into(), step: step, tensor: TensorRole::Gradient, is_nan: true }))
}

/// Each hostile name in each record of a training job.
pub fn hostile_job() -> Profile {
    let mut profile = in_training(crate::names::hostile());
    for &name in crate::names::HOSTILE_NAMES {
        profile.phases.push(phase(name, crate::support::profile(&leaf(name, name, 900))));
        profile.steps.iter_mut().for_each(|all| all.split.other.extend(steps(name).split.other));
        profile.memory.snapshots.insert(0, make!(MemorySnapshot { name: name.into() }));
    }
    let all = crate::names::HOSTILE_NAMES.concat();
    (profile.first_non_finite, profile.memory.peak) = (first_nan(&all, 1), heap(&all).peak);
    (profile.run.model, profile.run.phase) = (Some(all), None);
    profile
}
