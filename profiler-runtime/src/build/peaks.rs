//! The machine's limits, from the settings or from a calibration.

use super::Circumstances;
use crate::calibration::{self, CpuPeaks};
use once_cell::sync::OnceCell;
use profiler_model::config::Settings;
use profiler_model::profile::{Note, NoteKind, Peak, PeakOrigin, Profile};

static CALIBRATED: OnceCell<Result<CpuPeaks, String>> = OnceCell::new();

fn is_wanted(settings: &Settings) -> bool {
    settings.calibrate && (settings.peak_flops.is_none() || settings.peak_bandwidth.is_none())
}

pub(super) fn fill(profile: &mut Profile, circumstances: &Circumstances) {
    let settings = &circumstances.settings;
    let calibrated = CALIBRATED.get().filter(|_| is_wanted(settings));
    let measured = calibrated.and_then(|outcome| outcome.as_ref().ok());
    let peak = |set: Option<f64>, measured: Option<f64>| {
        let (per_second, origin) = set.map(|rate| (rate, PeakOrigin::Setting)).or(measured.map(|rate| (rate, PeakOrigin::Calibration)))?;
        Some(record!(Peak { per_second: per_second, origin: origin }))
    };
    profile.system.peak_flops = peak(settings.peak_flops, measured.map(|peaks| peaks.flops_per_second));
    profile.system.peak_bandwidth = peak(settings.peak_bandwidth, measured.map(|peaks| peaks.bytes_per_second));
    let problem = match calibrated {
        Some(Err(cause)) => format!("There is no roofline: {cause}."),
        Some(Ok(peaks)) if peaks.machine_was_busy => "The machine was busy during calibration, so its peaks may be low.".into(),
        None if is_wanted(settings) => "Calibration waits for a report that is taken while no call is open.".into(),
        _ => return,
    };
    profile.notes.push(Note::new(NoteKind::Other, problem));
}

/// Adds the machine's measured limits to a profile that has just been taken, if the settings ask for
/// them. The measurement keeps every core busy, so it is made only while no thread has a call open.
pub fn calibrate(profile: &mut Profile) {
    crate::thread::aside(|| {
        let circumstances = Circumstances::now(None);
        if is_wanted(&circumstances.settings) && CALIBRATED.get().is_none() && !crate::registry::has_open_call() {
            let cache = calibration::default_cache_path();
            CALIBRATED.get_or_init(|| calibration::cpu_peaks(cache.as_deref()).map_err(|cause| cause.to_string()));
        }
        fill(profile, &circumstances);
    });
}
