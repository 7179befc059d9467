//! Linux's counters, straight from `/proc` and `/sys`.
//!
//! sysinfo has no I/O wait or disk latency, gives core use only as a percentage since its last
//! refresh, and passes BogoMIPS off as a frequency. Raw counters let any two readings be subtracted.

use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};

use super::reading::{CoreTimes, Count, Reading};

pub const EXISTS: bool = cfg!(all(target_os = "linux", not(miri)));

/// The unit of `/proc/stat`.
const TICK_MS: u64 = 10;
/// The unit of `/proc/diskstats`, whatever the disk's own sector is.
const SECTOR_BYTES: u64 = 512;

pub fn read(reading: &mut Reading) {
    let status = text("/proc/self/status");
    let bytes = |name| field(&status, name)?.strip_suffix(" kB")?.parse::<u64>().ok()?.checked_mul(1024);
    reading.rss_bytes = bytes("VmRSS");
    reading.rss_record_bytes = bytes("VmHWM");
    reading.anonymous_rss_bytes = bytes("RssAnon");
    reading.threads = field(&status, "Threads").and_then(|count| count.parse().ok());
    // A kernel that keeps no such figures gives zeros.
    let times = numbers(text("/proc/self/schedstat").split_whitespace());
    reading.counts[Count::QueuedNs] = times.and_then(|[running, queued]| (running > 0).then_some(queued));
    reading.cores = cores(&text("/proc/stat"));

    let io = text("/proc/self/io");
    let count = |name| field(&io, name)?.parse().ok();
    reading.counts[Count::ReadCalls] = count("syscr");
    reading.counts[Count::ProcessReadBytes] = count("read_bytes");
    reading.counts[Count::ProcessWrittenBytes] = count("write_bytes");

    let disks = disks(&text("/proc/diskstats"), |name| is_hardware("/sys/block", name));
    let network = network(&text("/proc/net/dev"), |name| is_hardware("/sys/class/net", name));
    for (count, value) in disks.into_iter().chain(network) {
        reading.counts[count] = Some(value);
    }
}

/// Empty where the file cannot be read.
fn text(path: impl AsRef<Path>) -> String {
    // These files report no size, and would otherwise be read in many small pieces.
    let mut bytes = Vec::with_capacity(4096);
    match File::open(path).and_then(|mut file| file.read_to_end(&mut bytes)) {
        Ok(_) => {
            String::from_utf8(bytes).unwrap_or_else(|bad| String::from_utf8_lossy(bad.as_bytes()).into())
        }
        Err(_) => String::new(),
    }
}

fn field<'a>(text: &'a str, name: &str) -> Option<&'a str> {
    text.lines().find_map(|line| Some(line.strip_prefix(name)?.trim_start().strip_prefix(':')?.trim()))
}

fn numbers<'a, const N: usize>(mut words: impl Iterator<Item = &'a str>) -> Option<[u64; N]> {
    let mut numbers = [0; N];
    for number in &mut numbers {
        *number = words.next()?.parse().ok()?;
    }
    Some(numbers)
}

/// Partitions, RAID, loop devices, bonds and bridges count the same traffic a second time.
fn is_hardware(class: &str, name: &str) -> bool {
    fs::read_link(Path::new(class).join(name))
        .is_ok_and(|device| !device.iter().any(|part| part == "virtual"))
}

fn cores(stat: &str) -> Vec<CoreTimes> {
    let core = |line: &str| {
        let (id, times) = line.split_once(' ')?;
        // Guest time, which follows these, is already part of user time.
        let times = numbers(times.split_ascii_whitespace())?.map(|ticks| ticks.saturating_mul(TICK_MS));
        let [user, nice, system, _idle, io_wait, irq, soft_irq, steal] = times;
        Some(CoreTimes {
            id: id.parse().ok()?,
            total_ms: times.into_iter().fold(0, u64::saturating_add),
            busy_ms: [user, nice, system, irq, soft_irq].into_iter().fold(0, u64::saturating_add),
            io_wait_ms: Some(io_wait),
            steal_ms: Some(steal),
        })
    };
    stat.lines().map_while(|line| line.strip_prefix("cpu")).filter_map(core).collect()
}

fn disks(diskstats: &str, is_hardware: impl Fn(&str) -> bool) -> Vec<(Count, u64)> {
    let disk = |line: &str| {
        let mut words = line.split_ascii_whitespace().skip(2);
        let (name, columns) = (words.next()?, numbers::<8>(words)?);
        (columns != [0; 8] && is_hardware(name)).then_some(columns)
    };
    let columns = [
        (Count::DiskReads, 0, 1),
        (Count::DiskReadBytes, 2, SECTOR_BYTES),
        (Count::DiskReadNs, 3, 1_000_000),
        (Count::DiskWrites, 4, 1),
        (Count::DiskWrittenBytes, 6, SECTOR_BYTES),
        (Count::DiskWriteNs, 7, 1_000_000),
    ];
    sum_columns(diskstats.lines().filter_map(disk), &columns)
}

fn network(devices: &str, is_hardware: impl Fn(&str) -> bool) -> Vec<(Count, u64)> {
    let rows = devices.lines().filter_map(|line| line.rsplit_once(':'));
    let (hardware, others): (Vec<_>, Vec<_>) =
        rows.filter(|(name, _)| name.trim() != "lo").partition(|(name, _)| is_hardware(name.trim()));
    // A container sees only its virtual link.
    let links = if hardware.is_empty() { others } else { hardware };
    let columns = [
        (Count::ReceivedBytes, 0, 1),
        (Count::ReceivedPackets, 1, 1),
        (Count::SentBytes, 8, 1),
        (Count::SentPackets, 9, 1),
    ];
    sum_columns(links.iter().filter_map(|(_, row)| numbers::<10>(row.split_ascii_whitespace())), &columns)
}

/// Adds up each count's column, times its unit. Empty without rows.
fn sum_columns<const N: usize>(
    rows: impl Iterator<Item = [u64; N]>,
    columns: &[(Count, usize, u64)],
) -> Vec<(Count, u64)> {
    let sums = rows.reduce(|sums, row| std::array::from_fn(|column| sums[column].wrapping_add(row[column])));
    let Some(sums) = sums else { return Vec::new() };
    columns.iter().map(|&(count, column, unit)| (count, sums[column].wrapping_mul(unit))).collect()
}

/// The files that tell the cores' clock rates.
#[derive(Debug, Default)]
pub struct Frequencies(Vec<PathBuf>);

impl Frequencies {
    /// Each core costs a file to read, so a large machine is represented by this many.
    const MOST_CORES: usize = 16;

    pub fn find(cpus: &Path, cores: &[CoreTimes]) -> Self {
        let spread = cores.iter().step_by(cores.len().div_ceil(Self::MOST_CORES).max(1));
        let files = spread.map(|core| cpus.join(format!("cpu{}/cpufreq/scaling_cur_freq", core.id)));
        Self(files.filter(|file| file.exists()).collect())
    }

    pub fn mean_mhz(&self) -> Option<f64> {
        let rates = self.0.iter().filter_map(|file| text(file).trim().parse::<u32>().ok());
        let khz: Vec<f64> = rates.filter(|&khz| khz > 0).map(f64::from).collect();
        (!khz.is_empty()).then(|| khz.iter().sum::<f64>() / khz.len() as f64 / 1e3)
    }
}

pub fn nominal_frequency_mhz() -> Option<f64> {
    field(&text("/proc/cpuinfo"), "cpu MHz")?.parse().ok().filter(|mhz: &f64| mhz.is_normal())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn values(counts: Vec<(Count, u64)>) -> Vec<u64> {
        counts.into_iter().map(|(_, value)| value).collect()
    }

    #[test]
    fn a_core_keeps_its_number_and_counts_guest_time_once() {
        let stat = "cpu  9 9 9 9 9 9 9 9 9 9\ncpu0 1 2 3 40 5 6 7 8 1 1\ncpu1 cut\ncpu3 0 0 0 1 0 0 0 0 0 0\nintr 1\n";
        let cores = cores(stat);
        let first =
            CoreTimes { id: 0, total_ms: 720, busy_ms: 190, io_wait_ms: Some(50), steal_ms: Some(80) };
        assert_eq!((cores.len(), cores[0], cores[1].id), (2, first, 3));
    }

    #[test]
    fn only_whole_hardware_disks_are_summed() {
        let diskstats = "259 0 nvme0n1 10 1 80 3 20 2 160 7 0 9 9\n259 1 nvme0n1p1 10 1 80 3 20 2 160 7 0 9 9\n\
                         8 0 sda 1 0 8 1 0 0 0 0 0 1 1\n253 0 dm-0 11 0 88 4 20 0 160 7 0 9 9\n";
        let sums = values(disks(diskstats, |name| ["nvme0n1", "sda"].contains(&name)));
        assert_eq!(sums, [11, 45_056, 4_000_000, 20, 81_920, 7_000_000]);
        assert!(disks(diskstats, |_| false).is_empty());
    }

    #[test]
    fn virtual_links_count_only_where_there_is_no_other() {
        let devices = "Inter-| Receive | Transmit\n face |bytes packets|bytes packets\n\
                       lo: 9 9 0 0 0 0 0 0 9 9 0\n eth0:100 2 0 0 0 0 0 0 300 4 0\n br0: 50 1 0 0 0 0 0 0 70 1 0\n";
        assert_eq!(values(network(devices, |name| name == "eth0")), [100, 2, 300, 4]);
        assert_eq!(values(network(devices, |_| false)), [150, 3, 370, 5]);
        assert!(network("", |_| true).is_empty());
    }

    #[test]
    fn the_frequency_is_the_mean_of_the_cores_that_tell_theirs() {
        let cpus = tempfile::tempdir().unwrap();
        let cores = [0, 1, 2, 3].map(|id| CoreTimes { id, ..CoreTimes::default() });
        assert_eq!(Frequencies::find(cpus.path(), &cores).mean_mhz(), None);
        for (core, khz) in [(0, "1200000\n"), (1, "<unknown>\n"), (3, "3000000\n")] {
            let folder = cpus.path().join(format!("cpu{core}/cpufreq"));
            fs::create_dir_all(&folder).unwrap();
            fs::write(folder.join("scaling_cur_freq"), khz).unwrap();
        }
        assert_eq!(Frequencies::find(cpus.path(), &cores).mean_mhz(), Some(2100.0));
    }
}
