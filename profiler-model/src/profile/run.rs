//! The parts of a profile that describe the run as a whole.

use super::{DeviceWork, NativeFunction};

record! {
    /// When, where and how a profile was taken.
    pub struct Run {
        /// The executable's file name.
        pub program: Option<String>,
        /// When the profile was taken, in milliseconds since 1970 in UTC.
        pub ended_unix_ms: Option<u64>,
        /// The time since the previous flush, or since the first recorded call.
        pub wall_ns: u64,
        /// When that time began, in nanoseconds since the program's first recorded call. Steps and
        /// other moments are on this axis.
        pub started_ns: u64,
        /// The program was built with debug assertions, and so most likely without optimisation.
        pub debug_build: bool,
        /// What recording cost. `None` where nothing was recorded.
        pub overhead: Option<Overhead>,
        /// The name that the program gave this run.
        pub name: Option<String>,
        /// The model that a session names.
        pub model: Option<String>,
        /// The mode that a session names, such as `training`.
        pub mode: Option<String>,
        /// The batch size that a session names.
        pub batch_size: Option<u64>,
        /// The phase to which the profile was narrowed.
        pub phase: Option<String>,
        /// This is a periodic save of a job that was still running.
        pub in_progress: bool,
        /// The machine's name.
        pub host: Option<String>,
        /// The processor's model name.
        pub cpu: Option<String>,
        /// How many threads the process could run at once.
        pub threads: Option<u32>,
        /// How many physical cores those threads have.
        pub cores: Option<u32>,
        /// The size that `RAYON_NUM_THREADS` gave the frameworks' pools, or that of PyTorch's pool.
        pub pool_threads: Option<u32>,
        /// What the model ran on: `torch`, `candle`, `burn` or `ndarray`. `None` unless values were read.
        pub framework: Option<String>,
        /// Its version, where that is known.
        pub framework_version: Option<String>,
        /// Where the layers' tensors were, such as `cpu` or `cuda:0`. `None` unless values were read.
        pub device: Option<String>,
        /// The processor has AVX2, and the program was not built for it.
        pub avx2_unused: bool,
        /// `layer-profiler run` built the program.
        pub unedited: bool,
        /// An id that the ranks of one distributed job share.
        pub job: Option<String>,
        /// This process's place in its job, counted from 0.
        pub rank: Option<u32>,
        /// How many ranks the job has.
        pub world_size: Option<u32>,
    }
}

record! {
    /// The profiler's own cost, from timing its work on a sample of this profile's calls.
    pub struct Overhead {
        /// The cost of recording one call.
        pub per_call_ns: f64,
        /// That cost times the calls in the profile.
        pub total_ns: u64,
        /// How long the profiler held the program's threads for devices: in waits, and to begin and end
        /// windows. It is no part of `total_ns`. The devices work meanwhile, so the program loses at most this.
        pub wait_ns: u64,
        /// A row whose mean call is below this is marked as too short for the clock.
        pub shortest_reliable_ns: u64,
    }
}

record! {
    /// Sums over a whole profile.
    pub struct Totals {
        /// The parameters of the layers that ran and expose their weights, without buffers and with
        /// a shared tensor counted once.
        pub params: Option<u64>,
        /// The size of those parameters.
        pub param_bytes: Option<u64>,
        /// Whether `params` has all the weights of the layers that ran. If not, a note names the rows.
        pub params_complete: Option<bool>,
        /// The parameters that the models hold, those of layers that did not run included. `None` where
        /// only the layers that ran can be seen.
        pub loaded_params: Option<u64>,
        /// Matrix products and convolutions outside backward passes.
        #[cfg_attr(feature = "serde", serde(with = "super::wide_count"))]
        #[cfg_attr(feature = "schema", schemars(with = "Option<u128>"))]
        pub flops: Option<u128>,
        /// Whether `flops` has all the products of the calls. If not, a note names the rows.
        pub flops_complete: Option<bool>,
        /// Matrix products and convolutions in backward passes.
        #[cfg_attr(feature = "serde", serde(with = "super::wide_count"))]
        #[cfg_attr(feature = "schema", schemars(with = "Option<u128>"))]
        pub backward_flops: Option<u128>,
        /// The estimate for element-wise work, norms, softmax and reductions, in both directions.
        #[cfg_attr(feature = "serde", serde(with = "super::wide_count"))]
        #[cfg_attr(feature = "schema", schemars(with = "Option<u128>"))]
        pub elementwise_flops: Option<u128>,
        /// The share, from 0 to 1, of the time in layers and operations whose FLOPs are known.
        pub flop_coverage: Option<f64>,
        /// Finished calls of layers, operations and scopes.
        pub calls: u64,
        /// The time of the outermost finished calls, summed over threads.
        pub total_ns: u64,
        /// The time of the outermost forward calls of layers.
        pub forward_ns: u64,
        /// The time of the outermost backward calls of layers.
        pub backward_ns: u64,
        /// The device time of the outermost calls.
        pub device_ns: Option<u64>,
        /// The rest of what is known of that work. It has no `latency`, and its self figures are those of all rows.
        pub device: Option<Box<DeviceWork>>,
        /// Heap bytes allocated in the outermost calls.
        pub allocated_bytes: Option<u64>,
        /// The part of them that threads with no open call allocated meanwhile.
        pub other_thread_bytes: Option<u64>,
        /// The bytes allocated less the ones freed in those calls. It is not the heap's growth, since
        /// what is freed between calls is not in it.
        pub net_bytes: Option<i64>,
        /// The highest rise of the heap within one call.
        pub peak_bytes: Option<u64>,
        /// The `functions` of all rows together.
        pub functions: Vec<NativeFunction>,
    }
}

record! {
    /// Why a figure is missing or limited.
    pub struct Note {
        /// The cause.
        pub kind: NoteKind,
        /// The cause and its fix, in a sentence or two.
        pub message: String,
    }
}

impl Note {
    #[doc(hidden)]
    pub fn new(kind: NoteKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into() }
    }
}

names! {
    /// The cause of a [`Note`].
    pub enum NoteKind {
        /// The program was built without the `enabled` feature.
        ProfilingOff,
        /// Recording is paused.
        Paused,
        /// The counting allocator is not installed.
        NoAllocator,
        /// Other threads allocated while several threads had spans open.
        SharedMemory,
        /// A framework's tensors were seen, but its adapter feature is off.
        MissingAdapter,
        /// The program uses another version of a framework than the adapter was built for.
        FrameworkVersion,
        /// Records were folded into an "other" entry.
        LimitReached,
        /// A row ran faster than the machine's peak allows.
        LowCalibration,
        /// The peaks were measured on the CPU, so rows on another device have no roofline.
        NoDevicePeak,
        /// Backward time could not be split among the layers, in whole or in part.
        Autograd,
        /// Steps were left out, or a setting has turned some figures off.
        Settings,
        /// The runs of a merged profile do not look like one whole job.
        Merging,
        /// The thread that samples the machine failed or is stuck.
        Sampler,
        /// A GPU was lost, or its driver could not be used.
        Gpu,
        /// A device that queues its work could not be waited for, or waiting has changed the run.
        DeviceWait,
        /// Device time is missing in whole or in part, or its method blurs the rows.
        DeviceTime,
        /// Tasks that took turns on one thread held the guards of phases or scopes.
        Interleaved,
        /// Some layers may hold weights that were not counted.
        UnseenParams,
        /// Some calls may compute products that were not counted.
        UnseenFlops,
        /// CPU time could not be sampled, or some samples have no row or no function's name.
        CpuSamples,
        /// A cause that this release does not know.
        #[default]
        #[cfg_attr(feature = "serde", serde(other))]
        Other,
    }
}
