//! Every gauge, by the record that it is read from.

use profiler_model::profile::{Growth, Layer, Memory, Metric, Pass, Profile, Steps, Values};

/// A metric's name less its prefix, its help, and how to read it from a `T`.
pub(super) type Gauge<T> = (&'static str, &'static str, fn(&T) -> Option<f64>);

pub(super) const TOTALS: &[Gauge<Profile>] = &[
    ("ended_timestamp_seconds", "When the report was taken.", |run| {
        Some(run.run.ended_unix_ms? as f64 / 1e3)
    }),
    ("wall_seconds", "The time that the report covers.", |run| seconds(run.run.wall_ns)),
    ("recorded_seconds", "Time in the outermost calls, summed over threads.", |run| {
        seconds(run.totals.total_ns)
    }),
    ("calls", "Finished calls of layers, operations and scopes.", |run| Some(run.totals.calls as f64)),
    ("parameters", "Parameters of the layers that ran and expose them.", |run| {
        Some(run.totals.params? as f64)
    }),
    ("parameters_complete", "0 where the parameters are a lower bound, else 1.", |run| {
        run.totals.params_complete.map(f64::from)
    }),
    ("loaded_parameters", "Parameters that the models hold, idle layers included.", |run| {
        Some(run.totals.loaded_params? as f64)
    }),
    ("forward_flops", "FLOPs outside backward passes.", |run| Some(run.totals.flops? as f64)),
    ("forward_flops_complete", "0 where those FLOPs are a lower bound, else 1.", |run| {
        run.totals.flops_complete.map(f64::from)
    }),
    ("backward_flops", "FLOPs in backward passes.", |run| Some(run.totals.backward_flops? as f64)),
    ("flop_coverage_ratio", "The share of the time whose FLOPs are known.", |run| run.totals.flop_coverage),
    ("allocated_bytes", "Heap bytes allocated in calls.", |run| Some(run.totals.allocated_bytes? as f64)),
    ("net_bytes", "Heap bytes allocated less freed, in calls.", |run| Some(run.totals.net_bytes? as f64)),
    ("peak_bytes", "The highest rise of the heap within a call.", |run| Some(run.totals.peak_bytes? as f64)),
];

pub(super) const OF_A_PASS: &[Gauge<Pass>] = &[
    ("calls", "Finished calls.", |pass| Some(pass.calls as f64)),
    ("time_seconds", "Time with children included.", |pass| seconds(pass.total_ns)),
    ("self_seconds", "Time less child layers, operations and scopes.", |pass| {
        seconds(pass.self_ns).filter(|_| !pass.interleaved)
    }),
    ("p50_seconds", "The median call.", |pass| seconds(pass.latency.as_ref()?.p50_ns)),
    ("p95_seconds", "The 95th percentile of calls.", |pass| seconds(pass.latency.as_ref()?.p95_ns)),
    ("p99_seconds", "The 99th percentile of calls.", |pass| seconds(pass.latency.as_ref()?.p99_ns)),
    ("max_seconds", "The longest call.", |pass| seconds(pass.latency.as_ref()?.max_ns)),
    ("cpu_seconds", "The CPU time of the process during the calls.", |pass| seconds(pass.cpu_ns?)),
    ("supplied_calls", "Calls that the program measured elsewhere.", |pass| {
        (pass.supplied_calls > 0).then_some(pass.supplied_calls as f64)
    }),
    ("launch_only", "1 where the times cover only the launch of device work.", |pass| {
        pass.launch_time.then_some(1.0)
    }),
    ("device_seconds", "Time on a device, with children included.", |pass| seconds(pass.device_ns?)),
    ("device_self_seconds", "That time less children.", |pass| seconds(pass.device.as_ref()?.self_ns)),
    ("device_complete", "0 where the device's times are a lower bound, else 1.", |pass| {
        Some(f64::from(!pass.device.as_ref()?.partial))
    }),
    ("flops", "FLOPs of matrix products and convolutions.", |pass| Some(pass.flops? as f64)),
    ("flops_complete", "0 where the FLOPs are a lower bound, else 1.", |pass| {
        pass.flops_complete.map(f64::from)
    }),
    ("moved_bytes", "The least that the counted work reads and writes.", |pass| {
        Some(pass.bytes_moved? as f64)
    }),
    ("roofline_ratio", "The share of the machine's limit.", |pass| pass.rates.as_ref()?.roofline_share),
    ("allocated_bytes", "Heap bytes allocated.", |pass| Some(pass.allocated_bytes? as f64)),
    ("allocations", "Heap blocks allocated.", |pass| Some(pass.allocations? as f64)),
    ("net_bytes", "Heap bytes allocated less those freed.", |pass| Some(pass.net_bytes? as f64)),
    ("peak_bytes", "The highest rise of the heap within a call.", |pass| Some(pass.peak_bytes? as f64)),
];

pub(super) const OF_A_METRIC: &[Gauge<Metric>] = &[
    ("values", "Finite values that the program recorded.", |metric| Some(metric.count as f64)),
    ("non_finite_values", "Values that were NaN or infinite.", |metric| Some(metric.non_finite as f64)),
    ("mean", "The mean of the finite values.", |metric| Some(metric.sum? / metric.count as f64)),
    ("min", "The lowest finite value.", |metric| metric.min),
    ("max", "The highest finite value.", |metric| metric.max),
];

pub(super) const OF_A_LAYER: &[Gauge<Layer>] = &[
    ("parameters", "The layer's own parameters.", |layer| Some(layer.params? as f64)),
    ("parameters_complete", "0 where weights in or below the layer are not counted, else 1.", |layer| {
        layer.params_complete.map(f64::from)
    }),
    ("parameter_bytes", "The size of its own parameters.", |layer| Some(layer.param_bytes? as f64)),
    ("activation_bytes", "The size of what a forward call gives.", |layer| {
        Some(layer.activation_bytes? as f64)
    }),
    ("gradient_bytes", "The size of its own gradients.", |layer| Some(layer.gradient_bytes? as f64)),
];

pub(super) const OF_VALUES: &[Gauge<Values>] = &[
    ("mean_magnitude", "The mean of the absolute values.", |values| values.mean_magnitude),
    ("l2_norm", "The L2 norm at the latest reading.", |values| values.l2_norm),
    ("sparsity_ratio", "The share of elements that are zero.", |values| values.sparsity),
    ("nans", "Elements that were NaN.", |values| Some(values.nans as f64)),
    ("infinities", "Elements that were infinite.", |values| Some(values.infinities as f64)),
];

pub(super) const OF_STEPS: &[Gauge<Steps>] = &[
    ("finished", "Steps that ended, without warm-up.", |steps| Some(steps.count as f64)),
    ("samples", "The items that they handled.", |steps| Some(steps.samples as f64)),
    ("samples_per_second", "The rate at which they did.", |steps| steps.samples_per_second),
    ("time_seconds", "Their times together.", |steps| seconds(steps.total_ns)),
    ("forward_seconds", "The part in forward passes.", |steps| seconds(steps.split.forward_ns)),
    ("backward_seconds", "The part in backward passes.", |steps| seconds(steps.split.backward_ns)),
    ("unattributed_seconds", "The part in no recorded call.", |steps| seconds(steps.split.unattributed_ns)),
    ("p50_seconds", "The median step.", |steps| seconds(steps.latency.as_ref()?.p50_ns)),
    ("p95_seconds", "The 95th percentile of steps.", |steps| seconds(steps.latency.as_ref()?.p95_ns)),
    ("p99_seconds", "The 99th percentile of steps.", |steps| seconds(steps.latency.as_ref()?.p99_ns)),
    ("max_seconds", "The longest step.", |steps| seconds(steps.latency.as_ref()?.max_ns)),
];

pub(super) const OF_THE_HEAP: &[Gauge<Memory>] = &[
    ("peak_bytes", "The highest level of the heap.", |heap| Some(heap.peak.as_ref()?.bytes as f64)),
    ("live_bytes", "Its level when the report was taken.", |heap| Some(heap.live_bytes? as f64)),
    ("live_blocks", "The blocks that were live then.", |heap| Some(heap.live_blocks? as f64)),
    ("allocations", "Blocks allocated.", |heap| Some(heap.allocations? as f64)),
    ("frees", "Blocks freed.", |heap| Some(heap.frees? as f64)),
];

pub(super) const OF_GROWTH: &[Gauge<Growth>] =
    &[("growth_bytes", "The rise of retained bytes in each step.", |growth| Some(growth.bytes_per_step))];

pub(super) const OF_A_LEVEL: &[Gauge<u64>] =
    &[("memory_bytes", "The latest level that the program supplied.", |&bytes| Some(bytes as f64))];

#[inline]
fn seconds(ns: u64) -> Option<f64> {
    Some(ns as f64 / 1e9)
}
