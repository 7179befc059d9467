//! What the operating system says about the CPU and the memory.

use std::path::Path;
use std::{fs, io, thread};

/// The machine, with `None` for what the system does not tell.
pub struct Machine {
    /// The CPU's model, on one line.
    pub model: Option<String>,
    /// The cores that this program may use.
    pub cores: usize,
    /// The most that the last-level caches of that many cores hold.
    pub cache_bytes: Option<usize>,
    /// The memory that is free, and at most the container's limit.
    pub free_bytes: Option<usize>,
}

impl Machine {
    pub fn detect() -> io::Result<Self> {
        let cores = thread::available_parallelism()?.get();
        let model = model().map(|model| model.split_whitespace().collect::<Vec<_>>().join(" "));
        Ok(Self {
            model: model.filter(|model| !model.is_empty()),
            cores,
            cache_bytes: cache_bytes(Path::new("/sys/devices/system/cpu"), cores),
            free_bytes: free_bytes(),
        })
    }
}

fn model() -> Option<String> {
    let cpuinfo = fs::read_to_string("/proc/cpuinfo").ok();
    cpuinfo.map(|cpuinfo| model_in(&cpuinfo)).or_else(|| crate::machine::identity().cpu.clone())
}

/// Virtual machines often share a vague name and Arm CPUs have none, so the numbers go in too.
fn model_in(cpuinfo: &str) -> String {
    let fields = ["model name", "cpu family", "model", "CPU implementer", "CPU part"];
    fields.iter().filter_map(|name| field(cpuinfo, name)).collect::<Vec<_>>().join(" / ")
}

fn field<'a>(text: &'a str, name: &str) -> Option<&'a str> {
    let mut fields = text.lines().filter_map(|line| line.split_once(':'));
    fields.find(|(key, _)| key.trim() == name).map(|(_, value)| value.trim())
}

/// A large CPU has several last-level caches, each shared by some of its cores.
fn cache_bytes(cpus: &Path, cores: usize) -> Option<usize> {
    let largest_cache = |cpu: fs::DirEntry| {
        let describe = |cache: fs::DirEntry| {
            let read = |name| fs::read_to_string(cache.path().join(name)).ok();
            Some((kibibytes(&read("size")?, "K")?, read("shared_cpu_list")?))
        };
        fs::read_dir(cpu.path().join("cache")).ok()?.flatten().filter_map(describe).max()
    };
    let mut caches = Vec::new();
    for cache in fs::read_dir(cpus).ok()?.flatten().filter_map(largest_cache) {
        if let Err(position) = caches.binary_search(&cache) {
            caches.insert(position, cache);
        }
    }
    caches.into_iter().rev().take(cores).map(|(bytes, _)| bytes).reduce(usize::saturating_add)
}

fn free_bytes() -> Option<usize> {
    let read = |path| fs::read_to_string(path).ok();
    let available = read("/proc/meminfo").and_then(|text| kibibytes(field(&text, "MemAvailable")?, "kB"));
    let limit = crate::machine::memory_limit().and_then(|bytes| bytes.try_into().ok());
    limit.into_iter().chain(available).min()
}

fn kibibytes(text: &str, unit: &str) -> Option<usize> {
    text.trim().strip_suffix(unit)?.trim().parse::<usize>().ok()?.checked_mul(1024)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_model_is_read_on_x86_and_arm() {
        let x86 =
            "processor\t: 0\ncpu family\t: 6\nmodel\t\t: 106\nmodel name\t: Xeon\ncpu MHz\t\t: 2593.9\n";
        assert_eq!(model_in(x86), "Xeon / 6 / 106");
        assert_eq!(model_in("processor\t: 0\nCPU implementer\t: 0x41\nCPU part\t: 0xd0c\n"), "0x41 / 0xd0c");
        assert_eq!(model_in("processor\t: 0\n"), "");
    }

    #[test]
    fn a_shared_cache_counts_once() {
        let cpus = tempfile::tempdir().unwrap();
        assert_eq!(cache_bytes(cpus.path(), 4), None);
        for (cpu, neighbours) in [("0", "0-1"), ("1", "0-1"), ("2", "2-3"), ("3", "2-3")] {
            for (index, size, shared) in [(2, "1024K\n", cpu), (3, "32768K\n", neighbours)] {
                let cache = cpus.path().join(format!("cpu{cpu}/cache/index{index}"));
                fs::create_dir_all(&cache).unwrap();
                fs::write(cache.join("size"), size).unwrap();
                fs::write(cache.join("shared_cpu_list"), shared).unwrap();
            }
        }
        assert_eq!(cache_bytes(cpus.path(), 4), Some(64 << 20));
        assert_eq!(cache_bytes(cpus.path(), 1), Some(32 << 20));
    }
}
