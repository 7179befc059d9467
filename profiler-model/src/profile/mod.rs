//! What a run measured, as plain data. `profile.json` is a [`Profile`], field for field.
//!
//! A figure that was not measured is `None`, never 0. Times are nanoseconds.

/// Declares a record of the profile. Missing fields take their default, so that a file from an
/// earlier release still opens after a record has grown.
macro_rules! record {
    ($(#[$meta:meta])* pub struct $name:ident $fields:tt) => {
        $(#[$meta])*
        #[derive(Debug, Clone, Default, PartialEq)]
        #[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize), serde(default))]
        #[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
        #[non_exhaustive]
        pub struct $name $fields
    };
}

/// Declares a closed set of names of the profile, written in snake case.
macro_rules! names {
    ($(#[$meta:meta])* pub enum $name:ident $variants:tt) => {
        $(#[$meta])*
        #[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
        #[cfg_attr(
            feature = "serde",
            derive(serde::Serialize, serde::Deserialize),
            serde(rename_all = "snake_case")
        )]
        #[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
        #[non_exhaustive]
        pub enum $name $variants
    };
}

mod critical_path;
mod device;
mod findings;
mod generation;
mod health;
mod memory;
mod merged;
mod native;
mod pass;
mod rows;
mod run;
mod signatures;
mod sketches;
mod steps;
mod system;
mod thresholds;
mod trace;
mod usage;
#[cfg(feature = "serde")]
mod wide_count;

pub use critical_path::{CriticalPath, Link, LinkRow, Stage};
pub use device::{DeviceEvent, DeviceMethod, DeviceTime, DeviceWork, HostSide, Kernel};
pub use findings::{
    Effort, Evidence, Finding, FindingKind, FindingRule, Priority, Recommendation, Saving, Severity, Unit,
};
pub use generation::{ContextTime, DECODE, Generation, PREFILL, TokenSplit};
pub use health::{Health, NonFinite, NormAt, TensorRole, Values};
pub use memory::{Growth, HeapPeak, Holder, LifetimeClass, Memory, MemorySnapshot, Pool, SizeClass};
pub use merged::{Member, Merged, Spread, Straggler};
pub use native::{CpuSamples, NativeFunction};
pub use pass::{Bound, Latency, Metric, Pass, Rates, Setting, Signature, TensorShape};
pub use rows::{Caller, Function, Layer, Op, OpCategory, Scope, Site, Source};
pub use run::{Note, NoteKind, Overhead, Run, Totals};
pub use sketches::{Sketch, SketchedCall, SketchedTensor, Weight};
pub use steps::{Phase, Step, StepPart, StepSplit, Steps, WARM_UP};
pub use system::{Fragmentation, FragmentationMethod, Gpu, Peak, PeakOrigin, Sampling, System, Unmeasured};
pub use thresholds::Thresholds;
pub use trace::{SubjectKind, Trace, TraceEvent, TraceSubject};
pub use usage::{
    CoreUsage, Flow, GpuMoment, GpuUsage, Level, MachineUsage, Moment, PhaseUsage, ProcessUsage,
    ThrottleCause, Throttling, Usage,
};

/// The version of the saved format that this release writes.
pub const FORMAT_VERSION: u32 = 1;

/// The name of the entry that takes the records past a limit.
pub const OTHER: &str = "(other)";

record! {
    /// Everything that was recorded between two flushes.
    pub struct Profile {
        /// The version of the format; see [`FORMAT_VERSION`].
        pub format_version: u32,
        /// When, where and how the profile was taken.
        pub run: Run,
        /// Sums over the whole profile.
        pub totals: Totals,
        /// One row for each layer instance: a parent before its children, siblings in the order in
        /// which they first ran.
        pub layers: Vec<Layer>,
        /// One row for each operation name, by falling self time.
        pub ops: Vec<Op>,
        /// One row for each scope name, in the order in which they first ran.
        pub scopes: Vec<Scope>,
        /// The same rows again for each phase, in the order in which the phases first began.
        pub phases: Vec<Phase>,
        /// `None` where the program did not call `step`.
        pub steps: Option<Steps>,
        /// `None` where no model generated tokens. Of several, it is the one that took longest.
        pub generation: Option<Generation>,
        /// The heap as a whole.
        pub memory: Memory,
        /// The first NaN or infinity. `None` where there was none, or no values were read.
        pub first_non_finite: Option<NonFinite>,
        /// The numbers that were given to `metric` outside every row.
        pub metrics: Vec<Metric>,
        /// `None` unless CPU time was sampled.
        pub cpu_samples: Option<CpuSamples>,
        /// `None` unless a device timed its own work.
        pub device_time: Option<DeviceTime>,
        /// Annotated functions that have not run since the program started.
        pub never_ran: Vec<Function>,
        /// Why figures are missing, and what to do about it.
        pub notes: Vec<Note>,
        /// Problems that analysis found: faults first, then by what could be saved, then bottlenecks.
        pub findings: Vec<Finding>,
        /// The thresholds behind `findings`. `None` where the profile was not analysed.
        pub thresholds: Option<Thresholds>,
        /// Where the time of a step goes. `None` where no call has finished.
        pub critical_path: Option<CriticalPath>,
        /// The machine.
        pub system: System,
        /// The runs that were merged into this profile. `None` for a single run.
        pub merged: Option<Merged>,
        /// Single calls. `None` unless the `trace` setting was on.
        pub trace: Option<Trace>,
        /// The layers' weights, in the order of their first calls. Empty unless the `values` setting was on.
        pub weights: Vec<Weight>,
        /// What went into and came out of the first calls, by `began`. Empty unless that setting was on.
        pub sketched_calls: Vec<SketchedCall>,
    }
}
