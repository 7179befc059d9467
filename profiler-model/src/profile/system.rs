//! The machine that a profile was taken on.

use super::{GpuUsage, Moment, PhaseUsage, Usage};

record! {
    /// The machine, and what it was doing.
    pub struct System {
        /// The NVIDIA GPUs, in NVML's order. Empty without a driver.
        pub gpus: Vec<Gpu>,
        /// Peak FLOP/s. `None` without a setting or a calibration.
        pub peak_flops: Option<Peak>,
        /// Peak memory bandwidth in bytes a second. `None` without a setting or a calibration.
        pub peak_bandwidth: Option<Peak>,
        /// How the machine was sampled. `None` where it was not.
        pub sampling: Option<Sampling>,
        /// The machine's main memory.
        pub memory_total_bytes: Option<u64>,
        /// The memory limit of the process's control group, where it is below the machine's memory.
        pub memory_limit_bytes: Option<u64>,
        /// The clock rate that the CPU claims, where the real one cannot be sampled.
        pub nominal_frequency_mhz: Option<f64>,
        /// What the process and the machine did over the whole profile.
        pub usage: Usage,
        /// The same for each phase that a sample fell in, in the order in which they first did.
        pub phases: Vec<PhaseUsage>,
        /// The course of the run, in at most 512 stretches.
        pub timeline: Vec<Moment>,
        /// What the allocator held beyond live bytes when the profile was taken.
        pub fragmentation: Option<Fragmentation>,
        /// Why figures are `None`. Each GPU has a list of its own.
        pub unmeasured: Vec<Unmeasured>,
    }
}

record! {
    /// How the machine was sampled.
    pub struct Sampling {
        /// The interval that was set. Samples lie further apart where they are costly to take.
        pub interval_ns: u64,
        /// The CPU time of the sampling thread, which is part of the process's.
        pub cpu_ns: Option<u64>,
    }
}

record! {
    /// Why a figure of the machine is missing.
    pub struct Unmeasured {
        /// The figure in words, such as `I/O wait`.
        pub figure: String,
        /// The cause, as a clause.
        pub reason: String,
    }
}

record! {
    /// One GPU. Its figures cover every process that uses it, unless they say otherwise.
    pub struct Gpu {
        /// Its product name. Empty where the driver does not tell.
        pub name: String,
        /// NVML's index, as in `nvidia-smi`. CUDA may count in another order.
        pub index: u32,
        /// The `N` of `cuda:N` in this process. `None` where CUDA hides it, or its order is not certain.
        pub cuda_index: Option<u32>,
        /// The id that NVML and CUDA agree on.
        pub uuid: Option<String>,
        /// Its memory.
        pub memory_total_bytes: Option<u64>,
        /// The power at which the driver slows it down.
        pub power_limit_watts: Option<f64>,
        /// It stopped answering. Its figures cover the time before that.
        pub lost: bool,
        /// What it did over the whole profile.
        pub usage: GpuUsage,
        /// Joules for each item that `step` counted.
        pub energy_per_sample: Option<f64>,
        /// Why figures are `None`.
        pub unmeasured: Vec<Unmeasured>,
    }
}

record! {
    /// The memory that the allocator holds beyond what is live.
    pub struct Fragmentation {
        /// How the figures were taken.
        pub method: FragmentationMethod,
        /// What the allocator holds.
        pub held_bytes: u64,
        /// The part of that which is not live.
        pub unused_bytes: u64,
    }
}

names! {
    /// How [`Fragmentation`] was measured.
    pub enum FragmentationMethod {
        /// glibc's `mallinfo2`: the free bytes in its arenas. It covers C code's blocks too.
        Mallinfo,
        /// Resident anonymous memory less the live heap. Stacks and other mappings count as unused,
        /// and live pages that were never touched hide as many unused ones.
        ResidentLessLive,
        /// A method that this release does not know.
        #[default]
        #[cfg_attr(feature = "serde", serde(other))]
        Other,
    }
}

record! {
    /// The most that the machine can do of something.
    pub struct Peak {
        /// FLOPs or bytes a second.
        pub per_second: f64,
        /// Where the figure comes from.
        pub origin: PeakOrigin,
    }
}

names! {
    /// Where a [`Peak`] comes from.
    pub enum PeakOrigin {
        /// The user gave it.
        #[default]
        Setting,
        /// It was measured on this machine's CPU.
        Calibration,
    }
}
