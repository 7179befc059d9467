//! The process's heap as a whole.

record! {
    /// What the counting allocator saw on all threads, and what the program supplied.
    pub struct Memory {
        /// Blocks allocated.
        pub allocations: Option<u64>,
        /// Blocks freed.
        pub frees: Option<u64>,
        /// Blocks that were live when the profile was taken.
        pub live_blocks: Option<u64>,
        /// Their bytes.
        pub live_bytes: Option<u64>,
        /// The allocations by size, from small to large.
        pub sizes: Vec<SizeClass>,
        /// The blocks of 16 KiB or more that were freed, by how long they lived. Empty unless the
        /// setting is on.
        pub lifetimes: Vec<LifetimeClass>,
        /// The highest level of the heap.
        pub peak: Option<HeapPeak>,
        /// The layers whose retained bytes kept growing from step to step, the fastest first.
        pub growth: Vec<Growth>,
        /// Levels that the program measured elsewhere and supplied, in order.
        pub snapshots: Vec<MemorySnapshot>,
        /// The memory pools of devices whose framework exposes them.
        pub pools: Vec<Pool>,
    }
}

record! {
    /// The allocations of one range of sizes.
    pub struct SizeClass {
        /// The smallest size in the range, which ends where the next power of two begins.
        pub from_bytes: u64,
        /// How many there were.
        pub count: u64,
    }
}

record! {
    /// The large blocks of one range of lifetimes.
    pub struct LifetimeClass {
        /// The shortest lifetime in the range, which ends where the next power of two begins.
        pub from_ns: u64,
        /// How many there were.
        pub count: u64,
        /// Their sizes together.
        pub bytes: u64,
    }
}

record! {
    /// A device's memory pool, as it was when the last outermost layer ended.
    pub struct Pool {
        /// The device, such as `cuda:0`.
        pub device: String,
        /// The blocks in use.
        pub blocks: u64,
        /// Their bytes, without padding.
        pub used_bytes: u64,
        /// Their padding.
        pub padding_bytes: u64,
        /// What the pool has taken from the device.
        pub reserved_bytes: u64,
        /// The most that was in use when an outermost layer ended, or any layer in a sample of passes.
        pub peak_used_bytes: u64,
        /// The most that was reserved then.
        pub peak_reserved_bytes: u64,
    }
}

record! {
    /// The moment at which the heap was highest.
    pub struct HeapPeak {
        /// The live heap then.
        pub bytes: u64,
        /// When, on the axis of `Run::started_ns`.
        pub at_ns: u64,
        /// The step that was under way, counted from 1. `None` in a program without steps.
        pub step: Option<u64>,
        /// The innermost open layer.
        pub layer: Option<String>,
        /// Whether that layer was in its backward pass.
        pub backward: bool,
        /// Who had allocated the bytes that were live, the largest first.
        pub holders: Vec<Holder>,
    }
}

record! {
    /// One layer's part in the heap's peak.
    pub struct Holder {
        /// `None` for bytes that no layer is known to have allocated, such as loaded weights.
        pub layer: Option<String>,
        /// Whether it allocated them in its backward pass.
        pub backward: bool,
        /// Its bytes that were live.
        pub bytes: u64,
        /// The part of them that other threads allocated while it was open, which need not be its work.
        pub other_thread_bytes: u64,
    }
}

record! {
    /// Bytes that stay live and keep growing.
    pub struct Growth {
        /// The layer that allocated them. `None` for code outside every layer.
        pub layer: Option<String>,
        /// The rise in each step.
        pub bytes_per_step: f64,
        /// The step since which they have been rising.
        pub since_step: u64,
        /// The rise since then.
        pub retained_bytes: u64,
        /// How well a straight line fits the rise, from 0 to 1.
        pub confidence: f64,
    }
}

record! {
    /// A level of memory that the program measured elsewhere.
    pub struct MemorySnapshot {
        /// What was measured, such as a device or a pool.
        pub name: String,
        /// When it was supplied, on the axis of `Run::started_ns`.
        pub at_ns: u64,
        /// The level.
        pub bytes: u64,
    }
}
