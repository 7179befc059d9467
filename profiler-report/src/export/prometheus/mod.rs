//! The Prometheus text format. A report starts again from nothing at each flush, so its figures are
//! gauges and not counters. What was not measured has no sample.

mod gauges;

use std::io::{self, Write};

use profiler_model::profile::{Layer, Profile};

use self::gauges::*;
use crate::redact::Redacted;
use crate::rows::{Row, Rows, levels, readings};

#[inline]
pub(super) fn write(profile: &Redacted, out: &mut dyn Write) -> io::Result<()> {
    // These keep the series of several processes on one machine apart.
    let run = Labels::default()
        .with("program", profile.run.program.as_deref())
        .with("rank", profile.run.rank.map(|rank| rank.to_string()).as_deref())
        .with("phase", profile.run.phase.as_deref());
    write_gauges(out, "", TOTALS, &[(run.clone(), profile)])?;

    let rows = Rows::of(profile).all;
    for sort in ["layer", "op", "scope", "checkpoint"] {
        let of_sort = rows.iter().filter(|row| row.type_name() == sort);
        let passes: Vec<_> = of_sort.map(|row| (run.clone().of_row(row), row.pass)).collect();
        write_gauges(out, &format!("{sort}_"), OF_A_PASS, &passes)?;
    }
    write_layers(&profile.layers, &run, out)?;
    write_course(profile, &run, out)?;

    let outside_rows = profile.metrics.iter().map(|metric| (run.clone(), metric));
    let in_rows =
        rows.iter().flat_map(|row| row.pass.metrics.iter().map(|metric| (run.clone().of_row(row), metric)));
    let metrics = outside_rows
        .chain(in_rows)
        .map(|(labels, metric)| (labels.with("metric", Some(&metric.name)), metric));
    write_gauges(out, "metric_", OF_A_METRIC, &metrics.collect::<Vec<_>>())
}

#[inline]
fn write_layers(layers: &[Layer], run: &Labels, out: &mut dyn Write) -> io::Result<()> {
    let labels = |layer: &Layer| run.clone().with("layer", Some(&layer.path)).with("kind", Some(&layer.kind));
    let series: Vec<_> = layers.iter().map(|layer| (labels(layer), layer)).collect();
    write_gauges(out, "layer_", OF_A_LAYER, &series)?;
    let values = series.iter().flat_map(|(labels, layer)| {
        let readings = layer.health.iter().flat_map(readings);
        readings.map(|(tensors, values)| (labels.clone().with("tensors", Some(tensors)), values))
    });
    write_gauges(out, "tensor_", OF_VALUES, &values.collect::<Vec<_>>())
}

/// Phases, steps and the heap.
#[inline]
fn write_course(profile: &Profile, run: &Labels, out: &mut dyn Write) -> io::Result<()> {
    let with = |name, value: Option<&str>| run.clone().with(name, value);
    let phases = profile.phases.iter();
    let phases = phases.filter_map(|phase| Some((with("phase", Some(&phase.name)), phase.pass.as_ref()?)));
    write_gauges(out, "phase_", OF_A_PASS, &phases.collect::<Vec<_>>())?;
    write_gauges(
        out,
        "steps_",
        OF_STEPS,
        &Vec::from_iter(profile.steps.iter().map(|steps| (run.clone(), steps))),
    )?;

    write_gauges(out, "heap_", OF_THE_HEAP, &[(run.clone(), &profile.memory)])?;
    let growth = profile.memory.growth.iter().map(|growth| (with("layer", growth.layer.as_deref()), growth));
    write_gauges(out, "heap_", OF_GROWTH, &growth.collect::<Vec<_>>())?;
    let levels = levels(&profile.memory.snapshots);
    let levels = levels.iter().map(|(name, latest, _)| (with("of", Some(name)), latest));
    write_gauges(out, "supplied_", OF_A_LEVEL, &levels.collect::<Vec<_>>())
}

#[inline]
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

/// Each label with a comma before it.
#[derive(Clone, Default)]
struct Labels(String);

impl Labels {
    #[inline]
    fn with(mut self, name: &str, value: Option<&str>) -> Self {
        if let Some(value) = value {
            let value = value.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n");
            self.0 += &format!(",{name}=\"{value}\"");
        }
        self
    }

    #[inline]
    fn of_row(self, row: &Row) -> Self {
        self.with(row.type_name(), Some(row.name())).with("kind", row.kind()).with("pass", row.direction())
    }
}
