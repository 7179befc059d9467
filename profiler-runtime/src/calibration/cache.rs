//! Keeps peaks between runs in a text file. It has a line for each machine, since a cluster's nodes
//! often share one home folder.

use std::fs::{self, File};
use std::hash::{BuildHasher, RandomState};
use std::io::{self, Read, Write};
use std::path::Path;

use super::{CalibrationError, CpuPeaks};

/// Raise the version when the method changes, so that old figures are measured again.
const HEADER: &str = "layer-profiler calibration 1: FLOP/s, bytes/s, machine\n";
const MAX_MACHINES: usize = 64;
const MAX_FILE_BYTES: u64 = 64 << 10;

struct Entry {
    machine: String,
    peaks: CpuPeaks,
}

pub fn get(path: &Path, machine: &str) -> Option<CpuPeaks> {
    Some(read(path)?.iter().find(|entry| entry.machine == machine)?.peaks)
}

pub fn get_or_measure(
    path: &Path,
    machine: &str,
    measure: impl FnOnce() -> Result<CpuPeaks, CalibrationError>,
) -> Result<CpuPeaks, CalibrationError> {
    // Opening a pipe would block, and a device such as /dev/null must not be replaced.
    if fs::metadata(path).is_ok_and(|found| !found.is_file()) {
        return measure();
    }
    if let Some(peaks) = get(path, machine) {
        return Ok(peaks);
    }
    let peaks = measure()?;
    if !peaks.machine_was_busy {
        let mut entries = read(path).unwrap_or_default();
        entries.insert(0, Entry { machine: machine.to_owned(), peaks });
        entries.truncate(MAX_MACHINES);
        // The peaks are good without a cache; the next run only has to measure again.
        let _ = write(path, &entries);
    }
    Ok(peaks)
}

fn read(path: &Path) -> Option<Vec<Entry>> {
    let text = io::read_to_string(File::open(path).ok()?.take(MAX_FILE_BYTES)).ok()?;
    Some(text.strip_prefix(HEADER)?.split_inclusive('\n').filter_map(parse).collect())
}

fn parse(line: &str) -> Option<Entry> {
    let mut fields = line.strip_suffix('\n')?.splitn(3, '\t');
    let mut rate = || fields.next()?.parse().ok().filter(|rate: &f64| rate.is_finite() && *rate >= 1.0);
    let peaks = CpuPeaks { flops_per_second: rate()?, bytes_per_second: rate()?, machine_was_busy: false };
    Some(Entry { machine: fields.next()?.to_owned(), peaks })
}

/// Renames a finished file into place, so that no reader sees half of one.
fn write(path: &Path, entries: &[Entry]) -> io::Result<()> {
    let mut text = HEADER.to_owned();
    for Entry { machine, peaks } in entries {
        text += &format!("{}\t{}\t{machine}\n", peaks.flops_per_second, peaks.bytes_per_second);
    }
    if let Some(folder) = path.parent() {
        fs::create_dir_all(folder)?;
    }
    // Containers that share the folder also share process ids, so the name is random.
    let draft = path.with_added_extension(format!("{:016x}", RandomState::new().hash_one(path)));
    let written = File::create_new(&draft)?.write_all(text.as_bytes());
    written.and_then(|()| fs::rename(&draft, path)).inspect_err(|_| drop(fs::remove_file(&draft)))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn peaks(scale: f64) -> CpuPeaks {
        CpuPeaks {
            flops_per_second: scale * 1e11 / 3.0,
            bytes_per_second: scale * 1e10,
            machine_was_busy: false,
        }
    }

    /// The peaks for `machine`, where measuring would give `measured`.
    fn get(path: &Path, machine: &str, measured: CpuPeaks) -> CpuPeaks {
        get_or_measure(path, machine, || Ok(measured)).unwrap()
    }

    #[test]
    fn each_machine_is_measured_once() {
        let home = tempfile::tempdir().unwrap();
        let path = home.path().join("new/calibration.txt");
        assert_eq!(get(&path, "2 cores", peaks(1.0)), peaks(1.0));
        assert_eq!(get(&path, "4 cores", peaks(2.0)), peaks(2.0));
        assert_eq!(get(&path, "2 cores", peaks(3.0)), peaks(1.0));
        assert_eq!(get(&path, "4 cores", peaks(3.0)), peaks(2.0));
        assert_eq!(fs::read_dir(home.path().join("new")).unwrap().count(), 1);
    }

    #[test]
    fn a_damaged_file_is_measured_again_and_mended() {
        let home = tempfile::tempdir().unwrap();
        let path = home.path().join("calibration.txt");
        let lines =
            ["NaN\t5\tcpu\n", "5\tinf\tcpu\n", "0\t5\tcpu\n", "5\t-5\tcpu\n", "5\tcpu\n", "5\t5\tcpu"];
        let files = [b"".to_vec(), b"\xff\xfe".to_vec(), b"another format\n5\t5\tcpu\n".to_vec()];
        for content in lines.map(|line| format!("{HEADER}{line}").into_bytes()).into_iter().chain(files) {
            fs::write(&path, &content).unwrap();
            assert_eq!(get(&path, "cpu", peaks(1.0)), peaks(1.0), "{}", content.escape_ascii());
            assert_eq!(get(&path, "cpu", peaks(2.0)), peaks(1.0), "{}", content.escape_ascii());
        }
    }

    #[test]
    fn a_cache_that_cannot_be_written_is_no_error() {
        let home = tempfile::tempdir().unwrap();
        let file = home.path().join("file");
        fs::write(&file, "kept").unwrap();
        assert_eq!(get(&file.join("calibration.txt"), "cpu", peaks(1.0)), peaks(1.0));
        assert_eq!(get(home.path(), "cpu", peaks(1.0)), peaks(1.0));
        assert_eq!(fs::read_to_string(file).unwrap(), "kept");
    }

    #[test]
    fn a_failed_or_disturbed_measurement_is_not_kept() {
        let home = tempfile::tempdir().unwrap();
        let path = home.path().join("calibration.txt");
        assert!(get_or_measure(&path, "cpu", || Err(CalibrationError::UnoptimisedBuild)).is_err());
        let disturbed = CpuPeaks { machine_was_busy: true, ..peaks(0.5) };
        assert_eq!(get(&path, "cpu", disturbed), disturbed);
        assert_eq!(get(&path, "cpu", peaks(1.0)), peaks(1.0));
    }
}
