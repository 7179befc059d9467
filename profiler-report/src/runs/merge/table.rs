//! The rule for each field of a profile. A test fails until a new field has its line here.

use profiler_model::profile::*;

use super::declare::merge_table;
use super::rules::*;
use super::special::*;
use super::training::earliest;
use super::{generation, params, spread};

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
        generation: generation::of_one_model,
        memory: nested,
        first_non_finite: earliest,
        metrics: by_key,
        cpu_samples: nested_known,
        device_time: nested_known,
        never_ran: in_all,
        notes: distinct_notes,
        findings: dropped,
        thresholds: if_same,
        critical_path: dropped,
        system: nested,
        merged: nested_known,
        trace: dropped,
        weights: first_filled,
        sketched_calls: first_filled,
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
        cores: if_same,
        pool_threads: if_same,
        framework: if_same,
        framework_version: if_same,
        device: if_same,
        avx2_unused: any,
        unedited: any,
        job: if_same,
        rank: if_same,
        world_size: if_same,
    }
    Overhead {
        per_call_ns: highest,
        total_ns: sum,
        wait_ns: sum,
        shortest_reliable_ns: highest,
    }
    Totals before(weigh_totals) {
        params: computed,
        param_bytes: computed,
        params_complete: all,
        loaded_params: computed,
        flops: sum_known,
        flops_complete: all,
        backward_flops: sum_known,
        elementwise_flops: sum_known,
        flop_coverage: computed,
        calls: sum,
        total_ns: sum,
        forward_ns: sum,
        backward_ns: sum,
        device_ns: sum_known,
        device: boxed_known,
        allocated_bytes: sum_if_all,
        other_thread_bytes: sum_if_all,
        net_bytes: sum_if_all,
        peak_bytes: highest_if_all,
        functions: add_functions,
    }
    DeviceTime {
        method: if_same,
        busy_ns: sum,
        span_ns: sum,
        outside_ns: sum_if_all,
        dropped: sum,
    }
    DeviceWork before(pool_device_calls) {
        self_ns: sum,
        partial: any,
        latency: nested_known,
        idle_ns: sum,
        self_idle_ns: sum,
        launches: sum_if_all,
        copies: sum_if_all,
        copied_bytes: sum_if_all,
        allocated_bytes: sum_if_all,
        kernels: by_key,
        host: dropped,
    }
    Kernel key(name: String) {
        name: first,
        launches: sum,
        total_ns: sum,
    }
    CpuSamples {
        count: sum,
        ambiguous: add_functions,
        outside: add_functions,
    }
    Layer key(path: String) {
        path: first,
        parent: first,
        kind: first,
        // Ranks hold replicas of a layer.
        params: highest,
        param_bytes: highest,
        total_params: computed,
        params_complete: all,
        checkpoint_name: first_known,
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
        sites: by_key,
    }
    Site key(source: Option<Source>) {
        source: first,
        layers: in_any,
        pass: nested,
    }
    Scope key(name: String) {
        name: first,
        checkpoint: any,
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
        device_ns: sum_known,
        device_self_ns: sum_known,
        functions: add_functions,
    }
    Pass before(add_calls) beside(Stats::FIGURES) {
        busy_ns: sum_known,
        latency: nested_if_all,
        device_ns: sum_known,
        device: boxed_known,
        too_short: any,
        input_shapes: computed,
        output_shapes: computed,
        signatures: computed,
        flops: sum_known,
        flops_complete: all,
        elementwise_flops: sum_known,
        bytes_moved: sum_known,
        counted_ns: sum,
        rates: computed,
        metrics: by_key,
        functions: add_functions,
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
    Metric key(name: String) before(add_metric_sums) {
        name: first,
        count: sum,
        non_finite: sum,
        sum: computed,
        min: lowest_known,
        max: highest,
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
        cuda_index: if_same,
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
