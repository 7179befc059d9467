//! Profiles from the times of single calls, and a machine that disturbs them.

use std::collections::BTreeMap;

use profiler_model::histogram::{bucket_of, lowest_in};
use profiler_model::profile::*;
use profiler_report::Report;
use proptest::test_runner::{RngAlgorithm, TestRng};

use crate::support::make;

pub const MS: f64 = 1e6;

/// Seeded numbers.
pub struct Dice(TestRng);

impl Dice {
    pub fn new(seed: u8) -> Self {
        Self(TestRng::from_seed(RngAlgorithm::ChaCha, &[seed; 32]))
    }

    /// From 0 up to 1.
    pub fn unit(&mut self) -> f64 {
        f64::from(proptest::prelude::Rng::next_u32(&mut self.0)) / 2_f64.powi(32)
    }

    pub fn below(&mut self, end: usize) -> usize {
        (self.unit() * end as f64) as usize
    }
}

pub fn pass_of(times: &[u64], self_ns: u64) -> Pass {
    let (calls, total_ns) = (times.len() as u64, times.iter().sum::<u64>());
    let mean = total_ns as f64 / calls as f64;
    let mut buckets = BTreeMap::new();
    times.iter().for_each(|&ns| *buckets.entry(lowest_in(bucket_of(ns))).or_insert(0) += 1);
    let mut latency = make!(Latency {
        first_ns: times[0],
        mean_ns: mean,
        std_dev_ns: (times.iter().map(|&ns| (ns as f64 - mean).powi(2)).sum::<f64>() / calls as f64).sqrt(),
        min_ns: *times.iter().min().unwrap(),
        max_ns: *times.iter().max().unwrap(),
        histogram: buckets.into_iter().collect(),
    });
    latency.fill_percentiles();
    make!(Pass { calls: calls, total_ns: total_ns, self_ns: self_ns, latency: Some(latency) })
}

/// Runs a tree of layers, each once a pass. `own_ns` gives the own time of a layer in a pass. A layer's
/// parent is its path less the last part.
pub fn record(
    paths: &[impl AsRef<str>],
    passes: usize,
    mut own_ns: impl FnMut(&str, usize) -> f64,
) -> Profile {
    let paths: Vec<&str> = paths.iter().map(AsRef::as_ref).collect();
    let own: Vec<Vec<u64>> =
        paths.iter().map(|path| (0..passes).map(|pass| own_ns(path, pass) as u64).collect()).collect();
    let mut profile = make!(Profile { format_version: FORMAT_VERSION });
    for (path, its_own) in paths.iter().zip(&own) {
        let prefix = format!("{path}.");
        let within: Vec<_> = paths
            .iter()
            .zip(&own)
            .filter(|(other, _)| *other == path || other.starts_with(&prefix))
            .collect();
        let times: Vec<u64> = (0..passes).map(|pass| within.iter().map(|(_, own)| own[pass]).sum()).collect();
        profile.layers.push(make!(Layer {
            path: (*path).into(),
            parent: path.rsplit_once('.').map(|(parent, _)| parent.into()),
            forward: Some(pass_of(&times, its_own.iter().sum())),
        }));
    }
    let total_ns = own.iter().flatten().sum();
    profile.totals =
        make!(Totals { calls: (paths.len() * passes) as u64, total_ns: total_ns, forward_ns: total_ns });
    profile
}

/// `Net`, with six blocks of three layers each.
pub fn net() -> Vec<String> {
    let block = |index| ["", ".attention", ".mlp", ".norm"].map(|part| format!("Net.block{index}{part}"));
    ["Net".into()].into_iter().chain((0..6).flat_map(block)).collect()
}

pub fn usual_ns(path: &str) -> f64 {
    match path.rsplit('.').next().unwrap() {
        "attention" => 2.0 * MS,
        "mlp" => 3.0 * MS,
        "norm" => 0.1 * MS,
        _ => 0.05 * MS,
    }
}

/// [`net`] with no noise at all. `factor` scales a layer's own time.
pub fn exact(passes: usize, factor: impl Fn(&str) -> f64) -> Report {
    Report::new(record(&net(), passes, |path, _| usual_ns(path) * factor(path)))
}

/// [`net`] with a slow first pass, 10% of jitter, layers that differ by 3% from run to run, and one
/// call in ten interrupted for 4 ms.
pub fn noisy(dice: &mut Dice, factor: impl Fn(&str) -> f64) -> Report {
    let mut luck = 1.0;
    Report::new(record(&net(), 30, |path, pass| {
        if pass == 0 {
            luck = 1.0 + 0.03 * dice.unit();
        }
        let ns = usual_ns(path) * factor(path) * luck * if pass == 0 { 3.0 } else { 1.0 + 0.1 * dice.unit() };
        ns + if dice.unit() < ns / (25.0 * MS) { 4.0 * MS } else { 0.0 }
    }))
}

/// Scales one layer.
pub fn only(slow: &str, factor: f64) -> impl Fn(&str) -> f64 {
    move |path| if path == slow { factor } else { 1.0 }
}

pub fn edited(report: &Report, edit: impl FnOnce(&mut Profile)) -> Report {
    let mut profile = report.profile().clone();
    edit(&mut profile);
    Report::new(profile)
}

pub fn forward<'a>(profile: &'a mut Profile, path: &str) -> &'a mut Pass {
    profile.layers.iter_mut().find(|layer| layer.path == path).unwrap().forward.as_mut().unwrap()
}
