//! Measures the most that this machine's CPU can compute and move, for the roofline.

mod bandwidth;
mod cache;
mod compute;
#[allow(unsafe_code)]
mod kernel;
mod machine;
mod round;

use std::path::{Path, PathBuf};
use std::{env, fmt, io};

use kernel::Kernel;
use machine::Machine;

/// The limits of the CPU, with all the cores that the program may use.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct CpuPeaks {
    /// Peak `f32` throughput, at 2 FLOPs for each multiply-add.
    pub flops_per_second: f64,
    /// Peak bytes read from and written to main memory.
    pub bytes_per_second: f64,
    /// Other work took cores away during the measurement, so the peaks may be low and were not cached.
    pub machine_was_busy: bool,
}

/// Why the peaks could not be measured.
#[derive(Debug)]
#[non_exhaustive]
pub enum CalibrationError {
    /// The CPU needs the portable kernel, which is far below the peak unless it is optimised.
    UnoptimisedBuild,
    /// There is no room for a buffer that is well beyond the CPU's caches.
    NotEnoughMemory {
        /// The size of that buffer.
        bytes: usize,
    },
    /// The system did not say how many cores there are, or refused a thread for one of them.
    Threads(io::Error),
}

impl fmt::Display for CalibrationError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::UnoptimisedBuild => f.write_str("this CPU can be calibrated only in a release build"),
            Self::NotEnoughMemory { bytes } => {
                write!(f, "there is not enough free memory for calibration's {} MiB buffer", bytes >> 20)
            }
            Self::Threads(cause) => write!(f, "calibration could not run a thread on each core: {cause}"),
        }
    }
}

impl std::error::Error for CalibrationError {}

/// The peaks that the file `cache` holds for this machine, or else a new measurement, which keeps
/// every core busy for about half a second.
///
/// A cache that cannot be read or written only means measuring again.
pub fn cpu_peaks(cache: Option<&Path>) -> Result<CpuPeaks, CalibrationError> {
    let machine = Machine::detect().map_err(CalibrationError::Threads)?;
    let kernel = Kernel::widest();
    // Debug assertions only hint at how a build was optimised, so a compiled kernel's figure is not kept.
    if !kernel.is_assembly && cfg!(debug_assertions) {
        return Err(CalibrationError::UnoptimisedBuild);
    }
    match cache.zip(cache_key(&machine, kernel)) {
        Some((path, key)) => cache::get_or_measure(path, &key, || measure(&machine, kernel)),
        None => measure(&machine, kernel),
    }
}

/// The peaks that an earlier run has left in the file `cache`.
pub(crate) fn cached_peaks(cache: &Path) -> Option<CpuPeaks> {
    cache.is_file().then(|| cache::get(cache, &cache_key(&Machine::detect().ok()?, Kernel::widest())?))?
}

fn cache_key(machine: &Machine, kernel: Kernel) -> Option<String> {
    let model = machine.model.as_ref().filter(|_| kernel.is_assembly)?;
    Some(format!("{} cores, {}, {model}", machine.cores, kernel.name))
}

fn measure(machine: &Machine, kernel: Kernel) -> Result<CpuPeaks, CalibrationError> {
    let bytes_per_second = bandwidth::peak(machine)?;
    let compute::Peak { flops_per_second, machine_was_busy } = compute::peak(machine.cores, kernel)?;
    Ok(CpuPeaks { flops_per_second, bytes_per_second, machine_was_busy })
}

/// `layer-profiler/calibration.txt` in the user's cache folder: `XDG_CACHE_HOME`, `.cache` in `HOME`,
/// or `LOCALAPPDATA`. `None` where none of them is an absolute path.
pub fn default_cache_path() -> Option<PathBuf> {
    cache_path(|name| env::var_os(name).map(PathBuf::from))
}

fn cache_path(variable: impl Fn(&str) -> Option<PathBuf>) -> Option<PathBuf> {
    let absolute = |name| variable(name).filter(|path| path.is_absolute());
    let folder = absolute("XDG_CACHE_HOME")
        .or_else(|| Some(absolute("HOME")?.join(".cache")))
        .or_else(|| absolute("LOCALAPPDATA"))?;
    Some(folder.join("layer-profiler").join("calibration.txt"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_cache_folder_follows_the_usual_variables() {
        let root = env::temp_dir();
        let with = |set: &[&str]| {
            cache_path(|name| Some(if set.contains(&name) { root.join(name) } else { PathBuf::new() }))
        };
        let file = |folder| Some(root.join(folder).join("layer-profiler/calibration.txt"));
        assert_eq!(with(&["XDG_CACHE_HOME", "HOME", "LOCALAPPDATA"]), file("XDG_CACHE_HOME"));
        assert_eq!(with(&["HOME", "LOCALAPPDATA"]), file("HOME/.cache"));
        assert_eq!(with(&["LOCALAPPDATA"]), file("LOCALAPPDATA"));
        assert_eq!(with(&[]), None);
    }

    #[test]
    fn this_machine_has_finite_peaks() {
        let result = cpu_peaks(None);
        if !Kernel::widest().is_assembly && cfg!(debug_assertions) {
            assert!(matches!(result, Err(CalibrationError::UnoptimisedBuild)));
        } else {
            let peaks = result.unwrap();
            assert!(is_rate(peaks.flops_per_second) && is_rate(peaks.bytes_per_second), "{peaks:?}");
        }
    }

    fn is_rate(rate: f64) -> bool {
        rate.is_finite() && rate > 0.0
    }
}
