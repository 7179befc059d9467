//! The rule for each field of a profile. A test fails until a new field has its line here.

use profiler_model::profile::*;

use super::rules::*;
use super::special::*;
use super::training::*;
use super::{params, spread};

/// Implements `Merge` for each record, and `Keyed` for one with a `key`. A `before` function sees both
/// records whole, for the fields that depend on others.
macro_rules! merge_table {
    ($($record:ident $(key($($key:ident: $key_type:ty),+))? $(before($before:path))? {
        $($field:ident: $rule:path,)*
    })*) => {
        $(
            impl Merge for $record {
                fn merge(&mut self, other: Self) {
                    $(let mut other = other; $before(self, &mut other);)?
                    $($rule(&mut self.$field, other.$field);)*
                }
            }

            $(impl Keyed for $record {
                type Key<'a> = ($(&'a $key_type,)+);

                fn key(&self) -> Self::Key<'_> {
                    ($(&self.$key,)+)
                }
            })?
        )*

        /// Each record as `Debug` prints it, with the fields that have a rule.
        #[cfg(test)]
        fn ruled() -> Vec<(String, Vec<&'static str>)> {
            vec![$((format!("{:#?}", $record::default()), vec![$(stringify!($field)),*])),*]
        }
    };
}

merge_table! {
    Profile before(params::of_profiles) {
        format_version: highest,
        run: nested,
        totals: nested,
        layers: by_key,
        ops: by_key,
        scopes: by_key,
        phases: by_key,
        steps: nested_known,
        memory: nested,
        first_non_finite: earliest,
        metrics: by_key,
        never_ran: in_all,
        notes: distinct_notes,
        findings: dropped,
        thresholds: if_same,
        critical_path: dropped,
        system: nested,
        merged: nested_known,
    }
    Run {
        program: if_same,
        ended_unix_ms: highest,
        // Ranks run side by side.
        wall_ns: highest,
        started_ns: lowest,
        debug_build: any,
        overhead: nested_known,
        name: if_same,
        model: if_same,
        mode: if_same,
        batch_size: if_same,
        phase: if_same,
        in_progress: computed,
        host: if_same,
        cpu: if_same,
        threads: if_same,
        job: if_same,
        rank: if_same,
        world_size: if_same,
    }
    Overhead {
        per_call_ns: highest,
        total_ns: sum,
        shortest_reliable_ns: highest,
    }
    Totals before(weigh_totals) {
        params: computed,
        param_bytes: computed,
        flops: sum_known,
        backward_flops: sum_known,
        elementwise_flops: sum_known,
        flop_coverage: computed,
        calls: sum,
        total_ns: sum,
        forward_ns: sum,
        backward_ns: sum,
        allocated_bytes: sum_if_all,
        net_bytes: sum_if_all,
        peak_bytes: highest_if_all,
    }
    Layer key(path: String) {
        path: first,
        parent: first,
        kind: first,
        // Ranks hold replicas of a layer.
        params: highest,
        param_bytes: highest,
        total_params: computed,
        activation_bytes: highest,
        gradient_bytes: highest,
        health: nested_known,
        source: first_known,
        forward: nested_known,
        backward: nested_known,
    }
    Op key(name: String) {
        name: first,
        category: first,
        pass: nested,
        callers: by_key,
    }
    Scope key(name: String) {
        name: first,
        pass: nested,
        callers: by_key,
    }
    Caller key(layer: Option<String>, backward: bool) before(slowest_site) {
        layer: first,
        backward: first,
        source: computed,
        calls: sum,
        total_ns: sum,
        self_ns: sum,
    }
    Pass before(pool_latencies) {
        calls: sum,
        recursive_calls: sum,
        total_ns: sum,
        self_ns: sum,
        busy_ns: sum_known,
        cpu_ns: sum_if_all,
        supplied_calls: sum,
        launch_time: any,
        latency: nested_if_all,
        too_short: any,
        input_shapes: computed,
        output_shapes: computed,
        signatures: bounded_signatures,
        flops: sum_known,
        elementwise_flops: sum_known,
        bytes_moved: sum_known,
        counted_ns: sum,
        rates: computed,
        allocated_bytes: sum_if_all,
        allocations: sum_if_all,
        self_allocated_bytes: sum_if_all,
        other_thread_bytes: sum_if_all,
        net_bytes: sum_if_all,
        peak_bytes: highest_if_all,
        metrics: by_key,
    }
    Latency {
        // A job starts when its slowest rank has warmed up.
        first_ns: highest,
        mean_ns: computed,
        std_dev_ns: computed,
        min_ns: lowest,
        max_ns: highest,
        p50_ns: computed,
        p95_ns: computed,
        p99_ns: computed,
        histogram: add_buckets,
    }
    Signature key(
        inputs: Vec<TensorShape>, outputs: Vec<TensorShape>, settings: Vec<Setting>, truncated: bool, other: bool
    ) {
        inputs: first,
        outputs: first,
        settings: first,
        truncated: first,
        other: first,
        calls: sum,
        total_ns: sum,
        flops: sum_known,
    }
    Metric key(name: String) before(add_metric_sums) {
        name: first,
        count: sum,
        non_finite: sum,
        sum: computed,
        min: lowest_known,
        max: highest,
    }
    Phase key(name: String) before(params::of_phases) {
        name: first,
        pass: nested_known,
        totals: nested,
        layers: by_key,
        ops: by_key,
        scopes: by_key,
    }
    Steps before(pool_steps) {
        count: sum,
        warmup_count: sum,
        samples: sum,
        total_ns: sum,
        // Ranks run side by side.
        samples_per_second: sum_known,
        latency: nested_if_all,
        split: nested,
        history: dropped,
    }
    StepSplit {
        forward_ns: sum,
        backward_ns: sum,
        other: by_key,
        unattributed_ns: sum,
    }
    StepPart key(name: String) {
        name: first,
        ns: sum,
    }
    Health {
        gradients: nested_known,
        activations: nested_known,
        parameters: nested_known,
        gradient_norms: dropped,
    }
    Values before(weigh_values) {
        readings: sum,
        elements: sum,
        mean_magnitude: computed,
        // Pooling needs the signed means, which are not kept.
        std_dev: dropped,
        min: lowest_known,
        max: highest,
        l2_norm: highest,
        zeros: sum,
        nans: sum,
        infinities: sum,
        sparsity: computed,
    }
    Memory {
        allocations: sum_if_all,
        frees: sum_if_all,
        live_blocks: sum_if_all,
        live_bytes: sum_if_all,
        sizes: rising_sizes,
        peak: highest_peak,
        growth: fastest_growth,
        snapshots: highest_levels,
    }
    SizeClass key(from_bytes: u64) {
        from_bytes: first,
        count: sum,
    }
    // Samples of machines do not add up: ranks may share one, and their clocks differ.
    System before(say_samples_are_dropped) {
        gpus: by_key,
        peak_flops: nested_if_all,
        peak_bandwidth: nested_if_all,
        sampling: dropped,
        memory_total_bytes: if_same,
        memory_limit_bytes: if_same,
        nominal_frequency_mhz: if_same,
        usage: dropped,
        phases: dropped,
        timeline: dropped,
        fragmentation: dropped,
        unmeasured: computed,
    }
    // One entry for each product, however many of it the job had.
    Gpu key(name: String) {
        name: first,
        index: first,
        uuid: if_same,
        memory_total_bytes: if_same,
        power_limit_watts: if_same,
        lost: any,
        usage: computed,
        energy_per_sample: computed,
        unmeasured: computed,
    }
    Peak {
        // No rank can beat the fastest machine.
        per_second: highest,
        origin: highest,
    }
    Merged before(spread::renumber) {
        members: append,
        spreads: by_key,
        straggler: computed,
    }
    Spread key(path: String, backward: bool) before(spread::pool) {
        path: first,
        backward: first,
        runs: sum,
        mean_ns: computed,
        std_dev_ns: computed,
        min_ns: lowest,
        max_ns: highest,
        fastest: computed,
        slowest: computed,
    }
}

#[test]
fn every_field_of_the_profile_has_a_rule() {
    let mut unruled = Vec::new();
    for (printed, ruled) in ruled() {
        let record = printed.split(' ').next().unwrap();
        let fields = printed.lines().filter_map(|line| Some(line.strip_prefix("    ")?.split_once(':')?.0));
        let fields: Vec<_> = fields.filter(|field| !field.starts_with(' ')).collect();
        assert!(fields.len() >= ruled.len(), "the fields of {record} were not all found in {printed}");
        unruled.extend(
            fields.iter().filter(|field| !ruled.contains(field)).map(|field| format!("{record}.{field}")),
        );
    }
    assert!(unruled.is_empty(), "give {unruled:?} a rule in {}, if only `dropped`", file!());
}
