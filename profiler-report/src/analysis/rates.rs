//! Work against time, and against the machine's peaks.

use std::mem::take;

use profiler_model::profile::{Bound, Note, NoteKind, Pass, Peak, PeakOrigin, Phase, Profile, Rates};

use super::devices::Devices;

const NO_ACCELERATOR_PEAK: &str = "The calibration measured the CPU, so rows on another device have no \
    roofline. Give that device's limits in PROFILER_PEAK_FLOPS and PROFILER_PEAK_BANDWIDTH.";

pub(super) fn fill(profile: &mut Profile) {
    let devices = Devices::of(profile);
    let mut roofline = Roofline {
        compute: Limit::new(profile.system.peak_flops.as_ref()),
        memory: Limit::new(profile.system.peak_bandwidth.as_ref()),
    };
    for (position, layer) in profile.layers.iter_mut().enumerate() {
        for pass in layer.forward.iter_mut().chain(&mut layer.backward) {
            pass.rates = roofline.rates(&layer.path, pass, devices.layer_on_cpu(position, pass));
        }
    }
    let ops = profile.ops.iter_mut().map(|op| (&op.name, &mut op.pass));
    let scopes = profile.scopes.iter_mut().map(|scope| (&scope.name, &mut scope.pass));
    for (name, pass) in ops.chain(scopes) {
        pass.rates = roofline.rates(name, pass, devices.on_cpu(pass));
    }

    profile.notes.retain(|note| note.kind != NoteKind::LowCalibration && note.message != NO_ACCELERATOR_PEAK);
    profile.notes.extend(roofline.low_peak_note());
    if roofline.compute.withheld || roofline.memory.withheld {
        profile.notes.push(Note::new(NoteKind::Other, NO_ACCELERATOR_PEAK));
    }
}

/// The notes that the phases would give repeat those of the whole.
pub(super) fn fill_phases(profile: &mut Profile) {
    let mut part = Profile::default();
    part.system.peak_flops = profile.system.peak_flops.clone();
    part.system.peak_bandwidth = profile.system.peak_bandwidth.clone();
    for Phase { layers, ops, scopes, .. } in &mut profile.phases {
        (part.layers, part.ops, part.scopes) = (take(layers), take(ops), take(scopes));
        fill(&mut part);
        (*layers, *ops, *scopes) = (take(&mut part.layers), take(&mut part.ops), take(&mut part.scopes));
    }
}

struct Roofline {
    compute: Limit,
    memory: Limit,
}

impl Roofline {
    fn rates(&mut self, name: &str, pass: &Pass, on_cpu: bool) -> Option<Rates> {
        let flops = pass.flops.map(|count| count as f64);
        let elementwise = pass.elementwise_flops.map(|count| count as f64);
        let all_flops = flops.into_iter().chain(elementwise).reduce(|a, b| a + b);
        let bytes = pass.bytes_moved.map(|count| count as f64);
        let is_timed = !pass.too_short && !pass.launch_time && pass.total_ns > 0;
        if !is_timed || (all_flops.is_none() && bytes.is_none()) {
            return None;
        }
        let per_second = |count: f64| count * 1e9 / pass.total_ns as f64;

        let mut rates = Rates::default();
        rates.flops_per_second = flops.map(per_second);
        rates.bytes_per_second = bytes.map(per_second);
        rates.flops_per_byte = flops.zip(bytes).and_then(|(flops, bytes)| finite(flops / bytes));

        let compute = all_flops.and_then(|flops| self.compute.share(name, per_second(flops), on_cpu));
        let memory = rates.bytes_per_second.and_then(|rate| self.memory.share(name, rate, on_cpu));
        rates.roofline_share =
            compute.into_iter().chain(memory).reduce(f64::max).filter(|&share| share > 0.0);
        rates.above_peak = rates.roofline_share.is_some_and(|share| share > 1.0);
        // Uncounted work can only raise the share, but it could turn the bound either way.
        let mostly_counted = pass.counted_ns >= pass.total_ns.div_ceil(2);
        if mostly_counted && rates.roofline_share.is_some() {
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
        let message = compute.into_iter().chain(memory).reduce(|first, second| first + " " + &second)?;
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
