//! The Prometheus text format. A report starts again from nothing at each flush, so its figures are
//! gauges and not counters. What was not measured has no sample.

use std::io::{self, Write};

use profiler_model::profile::{Metric, Pass, Profile};

use super::rows::{self, Row};

/// A metric's name less its prefix, its help, and how to read it from a `T`.
type Gauge<T> = (&'static str, &'static str, fn(&T) -> Option<f64>);

const TOTALS: &[Gauge<Profile>] = &[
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
    ("forward_flops", "FLOPs outside backward passes.", |run| Some(run.totals.flops? as f64)),
    ("backward_flops", "FLOPs in backward passes.", |run| Some(run.totals.backward_flops? as f64)),
    ("flop_coverage_ratio", "The share of the time whose FLOPs are known.", |run| run.totals.flop_coverage),
    ("allocated_bytes", "Heap bytes allocated in calls.", |run| Some(run.totals.allocated_bytes? as f64)),
    ("net_bytes", "Heap bytes allocated less those freed.", |run| Some(run.totals.net_bytes? as f64)),
    ("peak_bytes", "The highest rise of the heap within a call.", |run| Some(run.totals.peak_bytes? as f64)),
];

const OF_A_PASS: &[Gauge<Pass>] = &[
    ("calls", "Finished calls.", |pass| Some(pass.calls as f64)),
    ("time_seconds", "Time with children included.", |pass| seconds(pass.total_ns)),
    ("self_seconds", "Time less child layers, operations and scopes.", |pass| seconds(pass.self_ns)),
    ("p50_seconds", "The median call.", |pass| seconds(pass.latency.as_ref()?.p50_ns)),
    ("p95_seconds", "The 95th percentile of calls.", |pass| seconds(pass.latency.as_ref()?.p95_ns)),
    ("p99_seconds", "The 99th percentile of calls.", |pass| seconds(pass.latency.as_ref()?.p99_ns)),
    ("max_seconds", "The longest call.", |pass| seconds(pass.latency.as_ref()?.max_ns)),
    ("flops", "FLOPs of matrix products and convolutions.", |pass| Some(pass.flops? as f64)),
    ("moved_bytes", "The least that the counted work reads and writes.", |pass| {
        Some(pass.bytes_moved? as f64)
    }),
    ("roofline_ratio", "The share of the machine's limit.", |pass| pass.rates.as_ref()?.roofline_share),
    ("allocated_bytes", "Heap bytes allocated.", |pass| Some(pass.allocated_bytes? as f64)),
    ("net_bytes", "Heap bytes allocated less those freed.", |pass| Some(pass.net_bytes? as f64)),
    ("peak_bytes", "The highest rise of the heap within a call.", |pass| Some(pass.peak_bytes? as f64)),
];

const OF_A_METRIC: &[Gauge<Metric>] = &[
    ("values", "Finite values that the program recorded.", |metric| Some(metric.count as f64)),
    ("non_finite_values", "Values that were NaN or infinite.", |metric| Some(metric.non_finite as f64)),
    ("mean", "The mean of the finite values.", |metric| Some(metric.sum? / metric.count as f64)),
    ("min", "The lowest finite value.", |metric| metric.min),
    ("max", "The highest finite value.", |metric| metric.max),
];

const OF_A_LAYER: &[Gauge<Option<u64>>] =
    &[("parameters", "The layer's own parameters.", |params| params.map(|params| params as f64))];

pub(super) fn write(profile: &Profile, out: &mut dyn Write) -> io::Result<()> {
    // These keep the series of several processes on one machine apart.
    let run = Labels::default()
        .with("program", profile.run.program.as_deref())
        .with("rank", profile.run.rank.map(|rank| rank.to_string()).as_deref());
    write_gauges(out, "", TOTALS, &[(run.clone(), profile)])?;

    let rows = rows::all(profile);
    for sort in ["layer", "op", "scope"] {
        let of_sort = rows.iter().filter(|row| row.sort() == sort);
        let passes: Vec<_> = of_sort.map(|row| (run.clone().of_row(row), row.pass)).collect();
        write_gauges(out, &format!("{sort}_"), OF_A_PASS, &passes)?;
    }
    let params = profile.layers.iter().map(|layer| {
        (run.clone().with("layer", Some(&layer.path)).with("kind", Some(&layer.kind)), &layer.params)
    });
    write_gauges(out, "layer_", OF_A_LAYER, &params.collect::<Vec<_>>())?;

    let outside_rows = profile.metrics.iter().map(|metric| (run.clone(), metric));
    let in_rows =
        rows.iter().flat_map(|row| row.pass.metrics.iter().map(|metric| (run.clone().of_row(row), metric)));
    let metrics = outside_rows
        .chain(in_rows)
        .map(|(labels, metric)| (labels.with("metric", Some(&metric.name)), metric));
    write_gauges(out, "metric_", OF_A_METRIC, &metrics.collect::<Vec<_>>())
}

fn write_gauges<T>(
    out: &mut dyn Write,
    prefix: &str,
    gauges: &[Gauge<T>],
    series: &[(Labels, &T)],
) -> io::Result<()> {
    for (name, help, read) in gauges {
        let name = format!("profiler_{prefix}{name}");
        let finite = |subject| read(subject).filter(|value| value.is_finite());
        let mut samples =
            series.iter().filter_map(|(labels, subject)| Some((labels, finite(subject)?))).peekable();
        if samples.peek().is_some() {
            writeln!(out, "# HELP {name} {help}\n# TYPE {name} gauge")?;
        }
        for (Labels(labels), value) in samples {
            match labels.strip_prefix(',') {
                Some(labels) => writeln!(out, "{name}{{{labels}}} {value}")?,
                None => writeln!(out, "{name} {value}")?,
            }
        }
    }
    Ok(())
}

fn seconds(ns: u64) -> Option<f64> {
    Some(ns as f64 / 1e9)
}

/// Each label with a comma before it.
#[derive(Clone, Default)]
struct Labels(String);

impl Labels {
    fn with(mut self, name: &str, value: Option<&str>) -> Self {
        if let Some(value) = value {
            let value = value.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n");
            self.0 += &format!(",{name}=\"{value}\"");
        }
        self
    }

    fn of_row(self, row: &Row) -> Self {
        self.with(row.sort(), Some(row.of.name()))
            .with("kind", row.kind().as_deref())
            .with("pass", row.direction())
    }
}
