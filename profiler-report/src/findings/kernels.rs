//! The work that has no recorded parts, and the least time that it needs.

use profiler_model::profile::{
    Layer, Op, OpCategory, Pass, Peak, PeakOrigin, Profile, Signature, Source, TensorShape,
};

use crate::rows::{LayerRow, Sums, on_accelerator};
use crate::slices::{heaviest, pick, total};

/// What a call costs before it does anything.
const DISPATCH_NS: f64 = 1000.0;
/// Any core that runs a model does this much, so a run that is slow throughout can be judged too.
const LEAST_FLOPS_A_CORE: f64 = 20e9;
const LEAST_BANDWIDTH: f64 = 5e9;
/// A faster rate is that of a cache.
const MOST_BANDWIDTH: f64 = 25e9;
/// The best libraries reach about this share of a processor's peak.
const OF_THE_PEAK: f64 = 0.5;
/// A rate counts as the best only if it was kept up for this share of the time.
const SUSTAINED: f64 = 0.01;
/// A kernel that allocates this many times its result makes hidden copies.
pub(super) const MANY_TEMPORARIES: f64 = 3.0;
/// A tensor grows if it was seen at this many lengths.
const FEWEST_LENGTHS: usize = 8;

/// One pass of a framework's layer, or an operation on one line.
pub(super) struct Kernel<'a> {
    /// The layer's kind, or the operation's name.
    pub name: &'a str,
    /// `None` for a layer.
    pub op: Option<&'a Op>,
    /// The layer itself, or those in which the line ran.
    pub layers: Vec<&'a str>,
    pub source: Option<&'a Source>,
    pub pass: &'a Pass,
    /// The signature that took the most time.
    pub usual: &'a Signature,
    pub ns: f64,
    pub flops: f64,
    pub bytes: f64,
}

/// In FLOPs and bytes a nanosecond. `None` where nothing tells.
pub(super) struct Limits {
    flops: Option<f64>,
    bytes: Option<f64>,
}

pub(super) fn list<'a>(profile: &'a Profile, measured: &[&LayerRow<'a>]) -> Vec<Kernel<'a>> {
    let mut kernels = Vec::new();
    for row in measured.iter().filter(|row| row.children.is_empty()) {
        let Layer { path, kind, source, .. } = row.layer;
        for pass in row.layer.passes() {
            if row.calls.is_empty() || pass.signatures.iter().any(|signature| signature.flops.is_some()) {
                kernels.extend(Kernel::new(kind, None, vec![path], source.as_ref(), pass));
            }
        }
    }
    // A function under `#[profile_op]` includes the operations in it.
    for op in profile
        .ops
        .iter()
        .filter(|op| op.category != OpCategory::Other || op.pass.self_ns >= op.pass.total_ns)
    {
        for site in &op.sites {
            let layers = pick(&site.layers, |path| Some(&**path));
            kernels.extend(Kernel::new(&op.name, Some(op), layers, site.source.as_ref(), &site.pass));
        }
        if op.sites.is_empty() {
            let layers = pick(&op.callers, |caller| caller.layer.as_deref());
            let source = op.callers.first().and_then(|caller| caller.source.as_ref());
            kernels.extend(Kernel::new(&op.name, Some(op), layers, source, &op.pass));
        }
    }
    kernels
}

impl<'a> Kernel<'a> {
    /// `None` unless its time is that of work that was counted.
    fn new(
        name: &'a str,
        op: Option<&'a Op>,
        layers: Vec<&'a str>,
        source: Option<&'a Source>,
        pass: &'a Pass,
    ) -> Option<Self> {
        let sums = Sums::of(pass);
        sums.per_second(sums.all_flops())
            .filter(|_| !sums.flops_partial && pass.counted_ns >= pass.total_ns / 2)?;
        let usual = heaviest(&pass.signatures, |of| if of.other { -1.0 } else { of.total_ns as f64 })?;
        let (flops, bytes) = (pass.flops.unwrap_or(0) as f64, pass.bytes_moved.unwrap_or(0) as f64);
        Some(Self { name, op, layers, source, pass, usual, ns: pass.self_ns as f64, flops, bytes })
    }

    pub fn input(&self, position: usize) -> Option<&'a TensorShape> {
        self.usual.inputs.get(position)
    }

    pub fn setting(&self, name: &str) -> Option<i64> {
        self.usual.settings.iter().find(|setting| setting.name == name)?.values.first().copied()
    }

    pub fn calls(&self) -> f64 {
        self.pass.calls.max(1) as f64
    }

    pub fn is_on_cpu(&self) -> bool {
        on_accelerator(Some(self.pass)) != Some(true)
    }

    /// Whether its first input was one position longer each time, as a cache is in decoding.
    pub fn grows(&self) -> bool {
        let shapes = pick(&self.pass.signatures, |signature| Some(&signature.inputs.first()?.shape));
        let follows = |shorter: &[u64], longer: &[u64]| {
            let mut unequal = shorter.iter().zip(longer).filter(|(one, other)| one != other);
            unequal.next().is_some_and(|(&one, &other)| other.checked_sub(one) == Some(1))
                && unequal.next().is_none()
        };
        shapes.windows(2).filter(|pair| follows(pair[0], pair[1])).count() + 1 >= FEWEST_LENGTHS
    }

    /// What it allocates, against the size of its results.
    pub fn temporaries(&self) -> Option<f64> {
        let listed = pick(&self.pass.signatures, |of| (!of.other).then_some(of));
        let results = total(&listed, |of| of.calls as f64 * total(&of.outputs, |output| output.bytes as f64));
        let results = results * self.calls() / total(&listed, |of| of.calls as f64);
        Some(self.pass.allocated_bytes? as f64 / results).filter(|ratio| ratio.is_finite())
    }
}

impl Limits {
    /// The machine's, or else the best rates of these kernels.
    pub fn of(profile: &Profile, kernels: &[Kernel], whole_ns: f64, on_cpu: bool) -> Self {
        let best = |work: fn(&Kernel) -> f64| {
            let sustained =
                kernels.iter().filter(|of| of.ns >= SUSTAINED * whole_ns && of.is_on_cpu() == on_cpu);
            sustained.fold(0.0, |best, of| f64::max(best, 1e9 * work(of) / of.ns))
        };
        let peak = |peak: &Option<Peak>| {
            let is_usable = on_cpu || peak.as_ref()?.origin == PeakOrigin::Setting;
            Some(peak.as_ref()?.per_second)
                .filter(|&rate| is_usable && rate > 0.0 && !profile.run.debug_build)
        };
        let (flops, bytes) = (best(|of| of.flops), best(|of| of.bytes));
        let (least_flops, usual_bytes) = match on_cpu && !profile.run.debug_build {
            true => {
                let threads =
                    profile.run.pool_threads.into_iter().chain(profile.run.cores).min().unwrap_or(1);
                (LEAST_FLOPS_A_CORE * f64::from(threads.min(4)), bytes.clamp(LEAST_BANDWIDTH, MOST_BANDWIDTH))
            }
            false => (0.0, bytes),
        };
        let flops =
            flops.max(peak(&profile.system.peak_flops).map_or(least_flops, |peak| OF_THE_PEAK * peak));
        let bytes = peak(&profile.system.peak_bandwidth).unwrap_or(usual_bytes);
        let each_ns = |rate: f64| (rate > 0.0).then_some(rate / 1e9);
        Self { flops: each_ns(flops), bytes: each_ns(bytes) }
    }

    pub fn least_ns(&self, kernel: &Kernel) -> f64 {
        let computing = self.flops.map_or(0.0, |rate| kernel.flops / rate);
        let moving = self.bytes.map_or(0.0, |rate| kernel.bytes / rate);
        (computing.max(moving) + DISPATCH_NS * kernel.calls()).min(kernel.ns)
    }
}
