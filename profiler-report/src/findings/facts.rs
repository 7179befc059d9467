//! What several rules need, worked out once. Sums are floats, so that no file can overflow them.

use profiler_model::profile::{Layer, OTHER, OpCategory, Pass, Profile, Saving, Thresholds, Unit, Usage};

use super::draft::saving;
use crate::rows::{Call, Callee, LayerRow, Row, Rows, any_accelerator};
use crate::slices::{pick, total};
use crate::units;

const DEFAULT_MIN_SAVING: f64 = 0.1;
/// Less than this is noise, whatever its share.
pub(super) const LEAST_NS: f64 = 1e6;
/// An average over fewer samples of the machine says little.
const FEWEST_SAMPLES: u64 = 5;

pub(super) struct Facts<'a> {
    pub profile: &'a Profile,
    pub rows: &'a Rows<'a>,
    pub thresholds: Thresholds,
    /// The layers that have a finished call and stand for one instance.
    pub measured: Vec<&'a LayerRow<'a>>,
    pub roots: Vec<&'a LayerRow<'a>>,
    /// Work with no recorded parts: an operation, or a layer such as a framework's `Linear`.
    pub kernels: Vec<&'a Row<'a>>,
    /// The recorded time, or that of the steps where it is longer.
    pub whole_ns: f64,
    pub any_accelerator: bool,
}

impl<'a> Facts<'a> {
    pub fn new(profile: &'a Profile, rows: &'a Rows<'a>, thresholds: Thresholds) -> Self {
        let measured =
            pick(&rows.layers, |row| (row.sums.finished && !row.layer.path.ends_with(OTHER)).then_some(row));
        let mut kernels = Vec::new();
        for layer in &measured {
            if layer.children.is_empty() && layer.calls.iter().all(|call| category(call).is_none()) {
                kernels.append(&mut pick(&layer.passes, Some));
            }
        }
        for row in rows.ops() {
            // A function under `#[profile_op]` includes the operations in it.
            if row.op().is_some_and(|op| op.category != OpCategory::Other)
                || row.pass.self_ns >= row.pass.total_ns
            {
                kernels.push(row);
            }
        }
        let steps_ns = profile.steps.as_ref().map_or(0, |steps| steps.total_ns);
        Self {
            profile,
            rows,
            thresholds,
            measured,
            roots: pick(&rows.layers, |row| row.parent.is_none().then_some(row)),
            kernels,
            whole_ns: rows.whole_ns.max(steps_ns).max(1) as f64,
            any_accelerator: any_accelerator(&profile.layers, &profile.ops),
        }
    }

    pub fn layer(&self, path: Option<&str>) -> Option<&'a Layer> {
        Some(self.rows.layer(path)?.layer)
    }

    /// The layer itself, or the slowest caller of an operation or a scope.
    pub fn layer_of(&self, row: &Row<'a>) -> Option<&'a Layer> {
        row.layer().or_else(|| self.layer(row.callers().first()?.layer.as_deref()))
    }

    /// A figure that includes children, less theirs.
    #[inline(never)]
    pub fn own(&self, row: &LayerRow, figure: fn(&Pass) -> Option<f64>) -> Option<f64> {
        let of = |row: &LayerRow| {
            let mut sum = None;
            for row in &row.passes {
                sum = figure(row.pass).map(|value| value + sum.unwrap_or(0.0)).or(sum);
            }
            sum
        };
        let below = total(&row.children, |&child| of(&self.rows.layers[child]).unwrap_or(0.0));
        Some((of(row)? - below).max(0.0))
    }

    /// Without what other threads allocated meanwhile, which may be a loader's or a cache's.
    pub fn own_bytes(&self, row: &LayerRow) -> Option<f64> {
        self.own(row, |pass| {
            Some(pass.allocated_bytes?.saturating_sub(pass.other_thread_bytes.unwrap_or(0)) as f64)
        })
    }

    /// Whether the row's peak and its count of blocks are free of those.
    pub fn allocates_alone(&self, row: &LayerRow) -> bool {
        row.passes.iter().all(|row| row.pass.other_thread_bytes.unwrap_or(0) == 0)
    }

    pub fn share(&self, ns: f64) -> f64 {
        (ns / self.whole_ns).min(1.0)
    }

    /// Such as `12.0ms (31% of the time)`.
    #[inline(never)]
    pub fn describe(&self, ns: f64) -> String {
        let is_of_steps =
            self.profile.steps.as_ref().is_some_and(|steps| steps.total_ns > self.rows.whole_ns);
        let whole = if is_of_steps { "step time" } else { "time" };
        format!("{} ({} of the {whole})", units::rounded_time(ns), units::percent(self.share(ns)))
    }

    /// `None` where that is too little to recommend anything.
    #[inline(never)]
    pub fn time_saving(&self, ns: f64) -> Option<Saving> {
        self.if_worthwhile(self.any_time_saving(ns)).filter(|_| ns >= LEAST_NS)
    }

    pub fn any_time_saving(&self, ns: f64) -> Saving {
        saving(ns.min(self.whole_ns), Unit::Nanoseconds, Some(self.whole_ns))
    }

    pub fn memory_saving(&self, bytes: f64, of_bytes: f64) -> Option<Saving> {
        self.if_worthwhile(saving(bytes, Unit::Bytes, Some(of_bytes)))
    }

    fn if_worthwhile(&self, saving: Saving) -> Option<Saving> {
        let least = self.thresholds.min_saving.unwrap_or(DEFAULT_MIN_SAVING);
        (saving.amount > 0 && saving.share? >= least).then_some(saving)
    }

    /// The machine's averages, if they describe the recorded time and not mostly something else.
    pub fn usage(&self) -> Option<&'a Usage> {
        let usage = &self.profile.system.usage;
        (usage.samples >= FEWEST_SAMPLES && self.whole_ns >= 0.7 * usage.duration_ns as f64).then_some(usage)
    }
}

/// `None` for a scope.
pub(super) fn category(call: &Call) -> Option<OpCategory> {
    if let Callee::Op(op) = call.callee { Some(op.category) } else { None }
}

pub(super) fn own_ns(row: &LayerRow) -> f64 {
    row.sums.own_ns as f64
}

pub(super) fn total_ns(row: &Row) -> f64 {
    row.pass.total_ns as f64
}

pub(super) fn flops_per_call(row: &Row) -> Option<f64> {
    Some(row.pass.flops? as f64 / row.pass.calls.max(1) as f64)
}

/// Such as `` `Net.a` and 5 more layers ``.
#[inline(never)]
pub(super) fn and_more(name: &str, count: usize, noun: &str) -> String {
    match count {
        ..=1 => format!("`{name}`"),
        _ => format!("`{name}` and {}", units::counted(count - 1, &format!("more {noun}"))),
    }
}
