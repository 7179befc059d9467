//! Work against time, and against the machine's peaks.

use profiler_model::profile::{
    Bound, Layer, Note, NoteKind, Op, Pass, Peak, PeakOrigin, Phase, Profile, Rates, Scope, System,
};

use super::Sums;
use super::devices::{accelerated, any_accelerator, on_accelerator};
use crate::units::joined;

const NO_ACCELERATOR_PEAK: &str = "The calibration measured the CPU, so rows on another device have no \
    roofline. Give that device's limits in PROFILER_PEAK_FLOPS and PROFILER_PEAK_BANDWIDTH.";

pub(crate) fn fill(profile: &mut Profile) {
    // The notes that the phases would give repeat those of the whole.
    for phase in &mut profile.phases {
        fill_phase(phase, &profile.system);
    }
    let mut roofline = Roofline::new(&profile.system);
    roofline.fill(&mut profile.layers, &mut profile.ops, &mut profile.scopes);

    let notes = &mut profile.notes;
    notes.retain(|note| !matches!(note.kind, NoteKind::LowCalibration | NoteKind::NoDevicePeak));
    if let Some(note) = roofline.low_peak_note() {
        notes.push(note);
    }
    // The first release saved this note as one of no particular kind.
    let is_said = notes.iter().any(|note| note.message == NO_ACCELERATOR_PEAK);
    if (roofline.compute.withheld || roofline.memory.withheld) && !is_said {
        notes.push(Note::new(NoteKind::NoDevicePeak, NO_ACCELERATOR_PEAK));
    }
}

pub(super) fn fill_phase(phase: &mut Phase, system: &System) {
    Roofline::new(system).fill(&mut phase.layers, &mut phase.ops, &mut phase.scopes);
}

struct Roofline {
    compute: Limit,
    memory: Limit,
}

impl Roofline {
    fn new(system: &System) -> Self {
        Self {
            compute: Limit::new(system.peak_flops.as_ref()),
            memory: Limit::new(system.peak_bandwidth.as_ref()),
        }
    }

    fn fill(&mut self, layers: &mut [Layer], ops: &mut [Op], scopes: &mut [Scope]) {
        let accelerated = accelerated(layers);
        // A row that shows no tensors, such as a scope, is on the CPU only if the whole run is.
        let any_accelerator = any_accelerator(layers, ops);
        let mut fill = |name: &str, pass: &mut Pass, encloses_accelerated: bool| {
            let on_cpu = !encloses_accelerated && !on_accelerator(Some(pass)).unwrap_or(any_accelerator);
            pass.rates = self.rates(name, pass, on_cpu);
        };
        for (position, layer) in layers.iter_mut().enumerate() {
            for pass in [&mut layer.forward, &mut layer.backward] {
                let Some(pass) = pass else { continue };
                fill(&layer.path, pass, accelerated[position]);
            }
        }
        for op in ops {
            fill(&op.name, &mut op.pass, false);
        }
        for scope in scopes {
            fill(&scope.name, &mut scope.pass, false);
        }
    }

    fn rates(&mut self, name: &str, pass: &Pass, on_cpu: bool) -> Option<Rates> {
        let sums = Sums::of(pass);
        let all_flops_per_second = sums.per_second(sums.all_flops());
        let mut rates = Rates::default();
        rates.flops_per_second = sums.per_second(sums.flops);
        rates.bytes_per_second = sums.per_second(sums.bytes_moved);
        rates.flops_per_byte = sums.per_byte(sums.flops);
        all_flops_per_second.or(rates.bytes_per_second)?;

        let compute = all_flops_per_second.and_then(|rate| self.compute.share(name, rate, on_cpu));
        let memory = rates.bytes_per_second.and_then(|rate| self.memory.share(name, rate, on_cpu));
        rates.roofline_share =
            Some(compute.unwrap_or(0.0).max(memory.unwrap_or(0.0))).filter(|&share| share > 0.0);
        rates.above_peak = rates.roofline_share.is_some_and(|share| share > 1.0);
        // Uncounted work can only raise the share, but it could turn the bound either way.
        let mostly_counted = pass.counted_ns >= pass.total_ns.div_ceil(2);
        if mostly_counted && !sums.flops_partial && rates.roofline_share.is_some() {
            rates.bound = compute
                .zip(memory)
                .map(|(compute, memory)| if compute >= memory { Bound::Compute } else { Bound::Memory });
        }
        Some(rates)
    }

    fn low_peak_note(&self) -> Option<Note> {
        let compute = self.compute.fastest.as_ref().map(|(name, share)| {
            let fix = self.compute.fix("PROFILER_PEAK_FLOPS");
            format!("`{name}` computed at {share:.2}× the peak FLOP/s, so that peak is too low. To mend it, {fix}.")
        });
        let memory = self.memory.fastest.as_ref().map(|(name, share)| {
            let fix = self.memory.fix("PROFILER_PEAK_BANDWIDTH");
            format!(
                "`{name}` moved bytes at {share:.2}× the peak bandwidth. That peak is of main memory, which \
                 a row whose data fits in cache can beat. If its data is large, the peak is too low: {fix}."
            )
        });
        let message = joined(" ", &[compute, memory])?;
        Some(Note::new(NoteKind::LowCalibration, message))
    }
}

/// One of the machine's peaks, and what the rows did against it.
struct Limit {
    per_second: Option<f64>,
    calibrated: bool,
    /// The row furthest above the peak, with its share.
    fastest: Option<(String, f64)>,
    /// A row on another device went without a share.
    withheld: bool,
}

impl Limit {
    fn new(peak: Option<&Peak>) -> Self {
        Self {
            per_second: peak.and_then(|peak| finite(peak.per_second)).filter(|&peak| peak > 0.0),
            calibrated: peak.is_some_and(|peak| peak.origin == PeakOrigin::Calibration),
            fastest: None,
            withheld: false,
        }
    }

    fn share(&mut self, name: &str, rate: f64, on_cpu: bool) -> Option<f64> {
        let share = finite(rate / self.per_second?)?;
        if self.calibrated && !on_cpu {
            self.withheld = true;
            return None;
        }
        if share > self.fastest.as_ref().map_or(1.0, |&(_, highest)| highest) {
            self.fastest = Some((name.to_owned(), share));
        }
        Some(share)
    }

    fn fix(&self, setting: &str) -> String {
        if self.calibrated {
            format!("calibrate again on an idle machine (PROFILER_CALIBRATE=1) or set {setting}")
        } else {
            format!("raise {setting}, or unset it and measure the CPU with PROFILER_CALIBRATE=1")
        }
    }
}

fn finite(value: f64) -> Option<f64> {
    value.is_finite().then_some(value)
}
