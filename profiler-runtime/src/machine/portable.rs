//! What sysinfo knows on every system: the machine's name and memory, and without `/proc` the CPU,
//! resident memory and disk bytes too.

use once_cell::race::OnceBox;
use std::time::Instant;

use sysinfo::{CpuRefreshKind, MemoryRefreshKind, Process, ProcessRefreshKind, ProcessesToUpdate, System};

use super::cgroup;
use super::reading::{CoreTimes, Count, Reading};

/// What tells one machine from another.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Identity {
    /// The host name.
    pub host: Option<String>,
    /// The CPU's model name, on one line.
    pub cpu: Option<String>,
    /// 2 with hyperthreading.
    pub threads_a_core: Option<u32>,
}

/// This machine. The first call reads it, on the caller's thread.
pub fn identity() -> &'static Identity {
    // Nobody waits for it: a forked child would do so for ever, if its parent was reading it.
    static IDENTITY: OnceBox<Identity> = OnceBox::new();
    IDENTITY.get_or_init(|| {
        let one_line = |text: &str| text.split_whitespace().map(String::from).reduce(|a, b| a + " " + &b);
        let read = || {
            let mut system = System::new();
            system.refresh_cpu_list(CpuRefreshKind::nothing());
            let cpu = system.cpus().first().and_then(|cpu| one_line(cpu.brand()));
            let each = System::physical_core_count().and_then(|cores| system.cpus().len().checked_div(cores));
            let threads_a_core = each.map(|each| each.max(1) as u32);
            Identity { host: System::host_name().and_then(|name| one_line(&name)), cpu, threads_a_core }
        };
        Box::new(std::panic::catch_unwind(read).unwrap_or_default())
    })
}

/// How much memory the process could have.
#[derive(Debug, Clone, Copy, Default)]
pub struct MemorySize {
    pub total_bytes: Option<u64>,
    pub limit_bytes: Option<u64>,
}

pub struct Portable {
    system: System,
    /// Running sums of sysinfo's percentages, and when they were last added to.
    cores: Vec<CoreTimes>,
    cores_at: Option<Instant>,
}

impl Portable {
    pub fn new() -> Self {
        Self { system: System::new(), cores: Vec::new(), cores_at: None }
    }

    pub fn memory_size(&mut self) -> MemorySize {
        self.system.refresh_memory_specifics(MemoryRefreshKind::nothing().with_ram());
        let total = self.system.total_memory();
        MemorySize {
            total_bytes: (total > 0).then_some(total),
            limit_bytes: cgroup::memory_limit().filter(|&limit| limit < total),
        }
    }

    /// Adds what a reading lacks on a system without `/proc`.
    pub fn complete(&mut self, reading: &mut Reading) {
        let wanted = ProcessRefreshKind::nothing().with_cpu().with_memory().with_disk_usage();
        if let Some(process) = self.process(wanted) {
            let disk = process.disk_usage();
            reading.rss_bytes = Some(process.memory()).filter(|&bytes| bytes > 0);
            reading.counts[Count::ProcessReadBytes] = Some(disk.total_read_bytes);
            reading.counts[Count::ProcessWrittenBytes] = Some(disk.total_written_bytes);
            reading.counts[Count::CpuNs]
                .get_or_insert(process.accumulated_cpu_time().saturating_mul(1_000_000));
        }
        self.add_core_times(reading.at);
        reading.cores.clone_from(&self.cores);
    }

    /// Not for Linux, where sysinfo would raise the program's limit on open files.
    fn process(&mut self, wanted: ProcessRefreshKind) -> Option<&Process> {
        let pid = sysinfo::get_current_pid().ok()?;
        self.system.refresh_processes_specifics(
            ProcessesToUpdate::Some(&[pid]),
            false,
            wanted.without_tasks(),
        );
        self.system.process(pid)
    }

    fn add_core_times(&mut self, now: Instant) {
        let elapsed = self.cores_at.map(|then| now.duration_since(then));
        if elapsed.is_some_and(|elapsed| elapsed < sysinfo::MINIMUM_CPU_UPDATE_INTERVAL) {
            return;
        }
        self.cores_at = Some(now);
        self.system.refresh_cpu_usage();
        self.cores.resize(self.system.cpus().len(), CoreTimes::default());
        let elapsed_ms = elapsed.unwrap_or_default().as_millis() as u64;
        for ((core, cpu), id) in self.cores.iter_mut().zip(self.system.cpus()).zip(0..) {
            core.id = id;
            core.total_ms += elapsed_ms;
            core.busy_ms += (elapsed_ms as f32 * (cpu.cpu_usage() / 100.0).clamp(0.0, 1.0)).round() as u64;
        }
    }
}
