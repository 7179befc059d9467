//! What several rules need, worked out once. Sums are floats, so that no file can overflow them.

use profiler_model::profile::{
    Layer, OTHER, OpCategory, Pass, Profile, Saving, TensorShape, Thresholds, Unit, Usage,
};

use super::draft::saving;
use super::kernels::{self, Kernel, Limits};
use crate::rows::{Call, Callee, Crowding, LayerRow, Pace, Row, Rows, any_accelerator, without_indexes};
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
    pub kernels: Vec<Kernel<'a>>,
    /// Of an accelerator, and of the CPU.
    limits: [Limits; 2],
    /// The recorded time, or that of the steps where it is longer.
    pub whole_ns: f64,
    pub any_accelerator: bool,
    /// Only candle's tensors tell both whether they are tracked and whether they are contiguous.
    pub is_candle: bool,
    /// A backward pass was recorded.
    pub trains: bool,
    /// It was, or one may follow unseen.
    pub tracks_gradients: bool,
    pub crowding: Option<Crowding>,
    pub pace: Option<Pace>,
    pub is_queued: bool,
}

impl<'a> Facts<'a> {
    pub fn new(profile: &'a Profile, rows: &'a Rows<'a>, thresholds: Thresholds) -> Self {
        let measured =
            pick(&rows.layers, |row| (row.sums.finished && !row.layer.path.ends_with(OTHER)).then_some(row));
        let kernels = kernels::list(profile, &measured);
        let steps_ns = profile.steps.as_ref().map_or(0, |steps| steps.total_ns);
        // A faster kernel gains nothing of the time in which the device waits.
        let pace = Pace::of(profile, rows);
        let whole_ns = rows.whole_ns.max(steps_ns).max(pace.as_ref().map_or(1, |pace| pace.span_ns)) as f64;
        let trains =
            profile.totals.backward_ns > 0 || profile.layers.iter().any(|layer| layer.backward.is_some());
        let is_candles = |tensor: &TensorShape| tensor.requires_grad.is_some() && tensor.contiguous.is_some();
        let has_candles = |row: &Row| row.pass.signatures.iter().any(|of| of.outputs.iter().any(is_candles));
        Self {
            profile,
            rows,
            thresholds,
            measured,
            roots: pick(&rows.layers, |row| row.parent.is_none().then_some(row)),
            limits: [false, true].map(|on_cpu| Limits::of(profile, &kernels, whole_ns, on_cpu)),
            kernels,
            whole_ns,
            is_candle: rows.all.iter().any(has_candles),
            trains,
            tracks_gradients: trains || rows.all.iter().any(|row| is_tracked(row.pass)),
            crowding: Crowding::of(profile),
            pace,
            is_queued: rows.is_queued(),
            any_accelerator: any_accelerator(&profile.layers, &profile.ops),
        }
    }

    /// The least time that the kernel's FLOPs and bytes allow.
    pub fn least_ns(&self, kernel: &Kernel) -> f64 {
        self.limits[usize::from(kernel.is_on_cpu())].least_ns(kernel)
    }

    pub fn all_flops(&self) -> f64 {
        let totals = &self.profile.totals;
        totals.flops.unwrap_or(0) as f64 + totals.backward_flops.unwrap_or(0) as f64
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
        let (saving, least) =
            (self.any_time_saving(ns), self.thresholds.min_saving.unwrap_or(DEFAULT_MIN_SAVING));
        (ns >= LEAST_NS && saving.share? >= least).then_some(saving)
    }

    /// The share of so much time, unless that is too little to speak of.
    pub fn notable(&self, ns: f64) -> Option<f64> {
        self.time_saving(ns)?.share
    }

    pub fn any_time_saving(&self, ns: f64) -> Saving {
        saving(ns.min(self.whole_ns), Unit::Nanoseconds, Some(self.whole_ns))
    }

    /// The machine's totals, if they describe the recorded time and not mostly something else.
    pub fn whole_usage(&self) -> Option<&'a Usage> {
        let usage = &self.profile.system.usage;
        (self.whole_ns >= 0.7 * usage.duration_ns as f64).then_some(usage)
    }

    /// The same, if there are samples enough for its averages.
    pub fn usage(&self) -> Option<&'a Usage> {
        self.whole_usage().filter(|usage| usage.samples >= FEWEST_SAMPLES)
    }
}

/// `None` for a scope.
pub(super) fn category(call: &Call) -> Option<OpCategory> {
    if let Callee::Op(op) = call.callee { Some(op.category) } else { None }
}

pub(super) fn own_ns(row: &LayerRow) -> f64 {
    row.sums.own_ns as f64
}

pub(super) fn is_tracked(pass: &Pass) -> bool {
    pass.signatures.iter().any(|of| of.outputs.iter().any(|output| output.requires_grad == Some(true)))
}

/// Such as `` `Net.blocks.*.conv` (6 layers) ``, or `` `Net.blocks.*.up` and 7 more layers ``.
#[inline(never)]
pub(super) fn name_layers(paths: &[&str]) -> String {
    let Some(&first) = paths.first() else { return String::new() };
    let pattern = without_indexes(first);
    match paths.iter().filter(|path| without_indexes(path) == pattern).count() {
        1 => and_more(first, paths.len(), "layer"),
        twins if twins == paths.len() => format!("`{pattern}` ({twins} layers)"),
        twins => and_more(&pattern, paths.len() - twins + 1, "layer"),
    }
}

/// Such as `` `Net.a` and 5 more layers ``.
#[inline(never)]
pub(super) fn and_more(name: &str, count: usize, noun: &str) -> String {
    match count {
        ..=1 => format!("`{name}`"),
        _ => format!("`{name}` and {}", units::counted(count - 1, &format!("more {noun}"))),
    }
}
