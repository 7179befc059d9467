//! What analysis concludes from the measurements. Shares run from 0 to 1.

use super::Source;

record! {
    /// A problem that analysis found.
    pub struct Finding {
        /// What it costs or threatens.
        pub kind: FindingKind,
        /// The rule that found it.
        pub rule: FindingRule,
        /// The layer that it concerns most. `None` where that is the run as a whole.
        pub path: Option<String>,
        /// All the layers that it concerns, that one first.
        pub layers: Vec<String>,
        /// The line to look at.
        pub source: Option<Source>,
        /// How much it matters.
        pub severity: Severity,
        /// The problem in a few words.
        pub title: String,
        /// The problem and its evidence. Names stand between backticks.
        pub message: String,
        /// The measured share of the time that it concerns. `None` where it is not about time.
        pub share: Option<f64>,
        /// The figures behind the message.
        pub evidence: Vec<Evidence>,
        /// What to do. `None` where no change is known to help.
        pub recommendation: Option<Recommendation>,
    }
}

record! {
    /// What to do about a [`Finding`].
    pub struct Recommendation {
        /// How soon to act, from the severity and the effort.
        pub priority: Priority,
        /// How much work the advice is.
        pub effort: Effort,
        /// About what it saves. `None` where the fault is not one of time or memory.
        pub saving: Option<Saving>,
        /// What to change. Code stands between backticks.
        pub advice: String,
        /// A few lines of code or of a shell that show the change.
        pub example: Option<String>,
    }
}

record! {
    /// An estimate of what a change saves, from what was measured.
    #[derive(Copy)]
    pub struct Saving {
        /// In nanoseconds over the whole profile, or in bytes.
        pub amount: u64,
        /// Which of the two.
        pub unit: Unit,
        /// Its share of the whole time, or of the heap's peak. `None` where the whole was not measured.
        pub share: Option<f64>,
    }
}

record! {
    /// One figure behind a [`Finding`].
    pub struct Evidence {
        /// What it is, in words.
        pub label: String,
        /// The figure.
        pub value: f64,
        /// What it counts.
        pub unit: Unit,
    }
}

names! {
    /// What a figure of a [`Finding`] counts.
    pub enum Unit {
        /// Time.
        Nanoseconds,
        /// Memory.
        Bytes,
        /// A part of a whole, from 0 to 1.
        Share,
        /// A multiple.
        Ratio,
        /// A rate of computing.
        FlopsPerSecond,
        /// A plain number.
        #[default]
        #[cfg_attr(feature = "serde", serde(other))]
        Number,
    }
}

names! {
    /// What a [`Finding`] costs or threatens.
    pub enum FindingKind {
        /// Time spent computing.
        Compute,
        /// The size of memory, or time spent allocating and moving it.
        Memory,
        /// Memory that keeps growing.
        Leak,
        /// Time spent on storage and on loading data.
        Io,
        /// Time spent moving data between devices or processes.
        Transfer,
        /// Time spent waiting, and cores left idle.
        Synchronization,
        /// Values that spoil the result.
        Numerics,
        /// None of these, or a kind that this release does not know.
        #[default]
        #[cfg_attr(feature = "serde", serde(other))]
        Other,
    }
}

names! {
    /// The rule behind a [`Finding`].
    pub enum FindingRule {
        /// One layer, or an operation or a scope outside every layer, stands out in time.
        SlowLayer,
        /// One layer stands out in bytes allocated.
        HungryLayer,
        /// The build is not optimised.
        DebugBuild,
        /// Copies and casts take much of the time.
        CopiesAndCasts,
        /// Attention takes much of the time. Only saved profiles have it.
        Attention,
        /// Matrix products run far below the roofline.
        SlowMatmul,
        /// Layers spend their time reading large weights.
        LargeWeights,
        /// Layers multiply by weights that are mostly zero. Only saved profiles have it.
        SparseWeights,
        /// Element-wise operations and norms run far below the bandwidth.
        ElementwiseChain,
        /// Cores were idle.
        IdleCores,
        /// A GPU was idle.
        IdleGpu,
        /// Attention is computed again over a growing prefix.
        GrowingPrefix,
        /// The allocator holds much more than is live. Only saved profiles have it.
        Fragmentation,
        /// Calls are so small that their fixed cost dominates.
        SmallBatches,
        /// Activations kept for the backward pass set the peak.
        ActivationPeak,
        /// The process came close to its memory limit, or a GPU to its size.
        MemoryPressure,
        /// Steps wait for their data.
        DataLoading,
        /// The process waits for storage.
        DiskWait,
        /// Tensors move between devices.
        Transfers,
        /// Processes exchange data.
        Communication,
        /// Threads wait for each other or for a device.
        Waiting,
        /// Most of a step is in no recorded call.
        UnattributedTime,
        /// One rank holds the others up.
        Straggler,
        /// Memory is allocated and freed over and over.
        AllocationChurn,
        /// The first call is much slower than the rest.
        SlowFirstCall,
        /// A few calls are much slower than the rest.
        LatencyTail,
        /// The process waited for cores that others had.
        BusyMachine,
        /// Retained bytes keep growing.
        Leak,
        /// A tensor held NaN or an infinity.
        NonFinite,
        /// Gradients are too small to learn from.
        VanishingGradients,
        /// Gradients are huge or growing fast.
        ExplodingGradients,
        /// A GPU was slowed down.
        GpuThrottling,
        /// A convolution runs once for each of its groups.
        GroupedConvolution,
        /// A product runs once for each batch entry, since its input is strided.
        StridedInput,
        /// A cache is copied whole for each token.
        CacheCopy,
        /// Keys and values are copied for each head that shares them.
        RepeatedHeads,
        /// The CPU multiplies this element type slowly.
        ElementType,
        /// A function is computed one element at a time, on one thread.
        ScalarFunction,
        /// A softmax is made of several operations.
        UnfusedSoftmax,
        /// A batch norm could be part of the convolution before it.
        UnfoldedNorm,
        /// Work on a large tensor is repeated, though the tensor may not change.
        RepeatedWork,
        /// candle counts the cores again for each product.
        CoreCount,
        /// Kept tensors hold their autograd graphs.
        KeptGraph,
        /// The process has far more busy threads than cores.
        Oversubscribed,
        /// A rule that this release does not know.
        #[default]
        #[cfg_attr(feature = "serde", serde(other))]
        Other,
    }
}

names! {
    /// How much a [`Finding`] matters.
    pub enum Severity {
        /// It concerns under 10% of the time or the memory.
        #[default]
        Low,
        /// It concerns 10% to 30%.
        Medium,
        /// It concerns 30% or more, or will stop a long run.
        High,
        /// The results are wrong.
        Critical,
    }
}

names! {
    /// How soon to act on a [`Recommendation`].
    pub enum Priority {
        /// When the others are done.
        #[default]
        Low,
        /// Worth doing.
        Medium,
        /// First.
        High,
    }
}

names! {
    /// How much work a [`Recommendation`] is.
    pub enum Effort {
        /// A flag, a setting or a line.
        #[default]
        Low,
        /// A change to a layer or to the loop.
        Medium,
        /// A new kernel, or a change to the model that needs training.
        High,
    }
}
