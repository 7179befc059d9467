//! What the process, the machine and its GPUs did over a stretch of time. Shares run from 0 to 1.

record! {
    /// A figure that goes up and down.
    #[derive(Copy)]
    pub struct Level {
        /// Its mean.
        pub average: Option<f64>,
        /// The highest value seen.
        pub peak: Option<f64>,
    }
}

record! {
    /// A count that only grows.
    #[derive(Copy)]
    pub struct Flow {
        /// How much it grew.
        pub total: Option<u64>,
        /// How fast it grew. The peak is that of the busiest interval between two samples.
        pub per_second: Level,
    }
}

record! {
    /// What the process and the machine did.
    pub struct Usage {
        /// The samples that were taken. 0 in a run too short to sample.
        pub samples: u64,
        /// The time that the totals cover.
        pub duration_ns: u64,
        /// This process alone.
        pub process: ProcessUsage,
        /// Every process on the machine.
        pub machine: MachineUsage,
    }
}

record! {
    /// What this process did, on all its threads.
    pub struct ProcessUsage {
        /// CPU time over wall time: the cores kept busy.
        pub cpu_cores: Level,
        /// CPU time outside the kernel.
        pub user_ns: Option<u64>,
        /// CPU time in the kernel.
        pub system_ns: Option<u64>,
        /// Context switches because a thread had to wait.
        pub voluntary_switches: Flow,
        /// Context switches because a thread was pushed off its core.
        pub involuntary_switches: Flow,
        /// Page faults served from memory.
        pub minor_faults: Flow,
        /// Page faults that had to read a disk.
        pub major_faults: Flow,
        /// Bytes fetched from storage. Reads that the page cache served are not in it.
        pub disk_read_bytes: Flow,
        /// System calls that read, from any file or device.
        pub read_calls: Flow,
        /// Bytes written towards storage.
        pub disk_written_bytes: Flow,
        /// Resident memory.
        pub rss_bytes: Level,
        /// The part of it that no file backs, and that the system therefore cannot drop.
        pub anonymous_bytes: Level,
        /// Its threads, running or not.
        pub threads: Level,
        /// The time in which its main thread was ready to run, and waited for a core.
        pub queued_ns: Option<u64>,
        /// The live heap, as the counting allocator saw it at each sample.
        pub heap_bytes: Level,
    }
}

record! {
    /// What the whole machine did, other processes included.
    pub struct MachineUsage {
        /// The share of time that the cores were busy.
        pub cpu_busy: Level,
        /// The same for each core.
        pub cores: Vec<CoreUsage>,
        /// The mean clock rate of the cores.
        pub frequency_mhz: Level,
        /// The share of time that the cores were idle while a task waited for I/O.
        pub io_wait: Level,
        /// The share of time that a hypervisor gave to other machines.
        pub steal: Level,
        /// Reads that the disks completed.
        pub disk_reads: Flow,
        /// Writes that the disks completed.
        pub disk_writes: Flow,
        /// The bytes of those reads.
        pub disk_read_bytes: Flow,
        /// The bytes of those writes.
        pub disk_written_bytes: Flow,
        /// The mean time of a read, queueing included. The peak is the mean of the worst interval.
        pub disk_read_latency_ns: Level,
        /// The same for a write.
        pub disk_write_latency_ns: Level,
        /// Bytes received, without loopback.
        pub network_received_bytes: Flow,
        /// Bytes sent, without loopback.
        pub network_sent_bytes: Flow,
        /// Packets received, without loopback.
        pub network_received_packets: Flow,
        /// Packets sent, without loopback.
        pub network_sent_packets: Flow,
    }
}

record! {
    /// What one logical core did.
    pub struct CoreUsage {
        /// The operating system's number for it.
        pub id: u32,
        /// The share of time that it was busy.
        pub busy: Level,
    }
}

record! {
    /// What one GPU did.
    pub struct GpuUsage {
        /// The share of time in which a kernel ran.
        pub utilization: Level,
        /// The share of time in which its memory was read or written. This is not how full it is.
        pub memory_busy: Level,
        /// The memory in use.
        pub memory_bytes: Level,
        /// The memory that this process uses.
        pub process_memory_bytes: Level,
        /// The temperature of the chip.
        pub temperature_celsius: Level,
        /// The power that the board draws.
        pub power_watts: Level,
        /// The clock rate of its multiprocessors.
        pub clock_mhz: Level,
        /// The energy that its own counter shows for `energy_ns`.
        pub energy_joules: Option<f64>,
        /// The time that `energy_joules` covers.
        pub energy_ns: Option<u64>,
        /// The share of samples in which it was slowed down. Idling and set clocks do not count.
        pub throttled: Option<f64>,
        /// What slowed it down.
        pub throttling: Vec<Throttling>,
    }
}

record! {
    /// One cause for which a GPU was slowed down.
    pub struct Throttling {
        /// The cause.
        pub cause: ThrottleCause,
        /// The share of samples in which it applied.
        pub share: f64,
    }
}

names! {
    /// Why a GPU was slowed down.
    pub enum ThrottleCause {
        /// It reached its power limit.
        PowerCap,
        /// It was too hot.
        Thermal,
        /// The power supply told it to slow down.
        PowerBrake,
        /// The hardware cut the clock, for heat or for power.
        HardwareSlowdown,
        /// It kept pace with a slower GPU of its group.
        SyncBoost,
        /// A cause that this release does not know.
        #[default]
        #[cfg_attr(feature = "serde", serde(other))]
        Other,
    }
}

record! {
    /// What went on during one phase. Levels come from the samples that fell in the phase, and
    /// counts from the intervals that both began and ended in it.
    pub struct PhaseUsage {
        /// The phase.
        pub name: String,
        /// The process and the machine.
        pub usage: Usage,
        /// Each GPU, in the order of `System::gpus`.
        pub gpus: Vec<GpuUsage>,
    }
}

record! {
    /// One stretch of the timeline: a single sample at first, more as a run grows long.
    pub struct Moment {
        /// When it began, counted from the first recorded call.
        pub start_ns: u64,
        /// When its last sample was taken.
        pub end_ns: u64,
        /// The samples in it.
        pub samples: u64,
        /// The phase, where all of them fell in the same one.
        pub phase: Option<String>,
        /// The cores that the process kept busy.
        pub cpu_cores: Level,
        /// The live heap.
        pub heap_bytes: Level,
        /// Resident memory.
        pub rss_bytes: Level,
        /// Each GPU, in the order of `System::gpus`.
        pub gpus: Vec<GpuMoment>,
    }
}

record! {
    /// One GPU in one stretch of the timeline.
    pub struct GpuMoment {
        /// The share of time in which a kernel ran.
        pub utilization: Level,
        /// The memory in use.
        pub memory_bytes: Level,
        /// The power that the board draws.
        pub power_watts: Level,
    }
}
