//! The iterations that `step` marks, and the phases that split a run.

use super::{Latency, Layer, Op, Pass, Scope, Totals};

/// The name of the phase that holds the rows of the warm-up steps.
pub const WARM_UP: &str = "(warm-up)";

record! {
    /// The rows of one phase. A call belongs to the innermost phase around it.
    pub struct Phase {
        /// The name given to `phase`, or [`WARM_UP`].
        pub name: String,
        /// The program did not mark it: it is the `prefill` or the `decode` of the profile's `generation`.
        pub recognised: bool,
        /// How often the phase was entered, and its time and memory. `None` while it is still open.
        pub pass: Option<Pass>,
        /// As in the profile, for this phase alone.
        pub totals: Totals,
        /// As in the profile, for this phase alone.
        pub layers: Vec<Layer>,
        /// As in the profile, for this phase alone.
        pub ops: Vec<Op>,
        /// As in the profile, for this phase alone.
        pub scopes: Vec<Scope>,
    }
}

record! {
    /// The steps of a profile. Only `warmup_count` and `history` cover warm-up steps.
    pub struct Steps {
        /// How many steps ended.
        pub count: u64,
        /// Those of them that have no time, since their thread had recorded nothing when they ended.
        /// Only a thread's first step can be one.
        pub untimed_count: u64,
        /// How many warm-up steps ended.
        pub warmup_count: u64,
        /// The items that the steps handled.
        pub samples: u64,
        /// The steps' times together.
        pub total_ns: u64,
        /// `samples` over the time in which some step was under way.
        pub samples_per_second: Option<f64>,
        /// The distribution of step times.
        pub latency: Option<Latency>,
        /// Where `total_ns` went.
        pub split: StepSplit,
        /// The steps in order. Past the limit on its length, neighbours are joined.
        pub history: Vec<Step>,
    }
}

impl Steps {
    /// The steps that `total_ns`, `latency` and `split` cover.
    pub fn timed_count(&self) -> u64 {
        self.count.saturating_sub(self.untimed_count)
    }
}

record! {
    /// Where the time of a step went, on the thread that called `step`. The parts sum to that time.
    pub struct StepSplit {
        /// In the forward passes of layers.
        pub forward_ns: u64,
        /// In backward passes.
        pub backward_ns: u64,
        /// In scopes and operations outside every layer, such as data loading and the optimizer.
        pub other: Vec<StepPart>,
        /// In no recorded call.
        pub unattributed_ns: u64,
    }
}

record! {
    /// The time that a step spent in one scope or operation outside every layer.
    pub struct StepPart {
        /// The scope's or the operation's name.
        pub name: String,
        /// Its time, less the layers and scopes in it.
        pub ns: u64,
    }
}

record! {
    /// One step, or several in a row whose figures are summed.
    pub struct Step {
        /// The number of the first, counted from 1 since the program started.
        pub number: u64,
        /// How many steps this entry stands for.
        pub count: u64,
        /// They are warm-up steps.
        pub warmup: bool,
        /// When the first began, on the axis of `Run::started_ns`.
        pub start_ns: u64,
        /// When the last ended.
        pub end_ns: u64,
        /// Their times together, without the profiler's own work.
        pub total_ns: u64,
        /// The items that they handled.
        pub samples: u64,
        /// Where their time went.
        pub split: StepSplit,
        /// The live heap when the last ended.
        pub live_heap_bytes: Option<u64>,
    }
}
