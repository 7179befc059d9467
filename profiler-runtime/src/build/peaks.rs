//! The machine's limits, from the settings or from a calibration.

use crate::calibration::{self, CpuPeaks};
use once_cell::race::OnceBox;
use once_cell::sync::OnceCell;
use profiler_model::config::Settings;
use profiler_model::profile::{Note, NoteKind, Peak, PeakOrigin, Profile};

static CALIBRATED: OnceCell<Result<CpuPeaks, String>> = OnceCell::new();
/// Nobody waits for it: a forked child would do so for ever, if its parent was reading it.
static CACHED: OnceBox<Option<CpuPeaks>> = OnceBox::new();

fn read_cache() -> Box<Option<CpuPeaks>> {
    Box::new(calibration::default_cache_path().and_then(|path| calibration::cached_peaks(&path)))
}

fn is_wanted(settings: &Settings) -> bool {
    settings.calibrate && (settings.peak_flops.is_none() || settings.peak_bandwidth.is_none())
}

/// Adds the limits that are set, or else those that this run or an earlier one has measured.
pub fn add_peaks(profile: &mut Profile, settings: &Settings) {
    let calibrated = CALIBRATED.get().filter(|_| is_wanted(settings));
    // An injected clock's times are not this machine's.
    let cached = || CACHED.get_or_init(read_cache).as_ref().filter(|_| !crate::clock::is_injected());
    let measured = calibrated.and_then(|outcome| outcome.as_ref().ok()).or_else(cached);
    let peak = |set: Option<f64>, measured: Option<f64>| {
        let (per_second, origin) = set
            .map(|rate| (rate, PeakOrigin::Setting))
            .or(measured.map(|rate| (rate, PeakOrigin::Calibration)))?;
        Some(record!(Peak { per_second: per_second, origin: origin }))
    };
    profile.system.peak_flops = peak(settings.peak_flops, measured.map(|peaks| peaks.flops_per_second));
    profile.system.peak_bandwidth =
        peak(settings.peak_bandwidth, measured.map(|peaks| peaks.bytes_per_second));
    let problem = match calibrated {
        Some(Err(cause)) => format!("There is no roofline: {cause}."),
        Some(Ok(peaks)) if peaks.machine_was_busy => {
            "The machine was busy during calibration, so its peaks may be low.".into()
        }
        None if is_wanted(settings) => {
            "Calibration waits for a report that is taken while no call is open.".into()
        }
        _ => return,
    };
    profile.notes.push(Note::new(NoteKind::Other, problem));
}

/// Measures the limits, if the settings ask for that. It keeps every core busy, so it happens only
/// while no thread has a call open.
pub fn calibrate(settings: &Settings) {
    if is_wanted(settings) && !crate::record::registry::has_open_call() {
        let measure = || calibration::cpu_peaks(calibration::default_cache_path().as_deref());
        CALIBRATED.get_or_init(|| measure().map_err(|cause| cause.to_string()));
    }
}
