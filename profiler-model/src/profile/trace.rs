//! The timeline of single calls.

use super::DeviceEvent;

record! {
    /// The first calls that finished, up to a fixed number.
    pub struct Trace {
        /// The most events that it keeps.
        pub capacity: u64,
        /// The calls that finished after it was full.
        pub dropped: u64,
        /// The name of each thread, or a number where it has none.
        pub threads: Vec<String>,
        /// What the events are calls of.
        pub subjects: Vec<TraceSubject>,
        /// The calls, by their start.
        pub events: Vec<TraceEvent>,
        /// The queues of devices, such as `cuda:0 stream 7`.
        pub queues: Vec<String>,
        /// The names of kernels and copies.
        pub kernels: Vec<String>,
        /// The devices' work, by its start. It has a `capacity` of its own.
        pub device_events: Vec<DeviceEvent>,
        /// The devices' work that came after that was full.
        pub dropped_device_events: u64,
    }
}

record! {
    /// A row with one set of shapes.
    pub struct TraceSubject {
        /// A layer's path, or the name of anything else.
        pub name: String,
        /// What sort of row it is.
        pub kind: SubjectKind,
        /// Whether it is, or is in, a backward pass.
        pub backward: bool,
        /// `None` for a region, a recursive call, and a call past the limit on signatures.
        pub input_shapes: Option<Vec<Vec<u64>>>,
        /// As `input_shapes`.
        pub output_shapes: Option<Vec<Vec<u64>>>,
    }
}

names! {
    /// What sort of row a [`TraceSubject`] is.
    pub enum SubjectKind {
        /// A layer.
        #[default]
        Layer,
        /// An operation.
        Op,
        /// A scope.
        Scope,
        /// A phase.
        Phase,
    }
}

record! {
    /// One call.
    pub struct TraceEvent {
        /// Its position in `subjects`.
        pub subject: u32,
        /// The position in `threads` of the thread on which it finished.
        pub thread: u32,
        /// When it began, on the axis of `Run::started_ns`.
        pub start_ns: u64,
        /// The time from its start to its end.
        pub duration_ns: u64,
        /// Heap bytes allocated in it.
        pub allocated_bytes: Option<u64>,
        /// Those bytes less the ones freed.
        pub net_bytes: Option<i64>,
        /// It was suspended between polls, or measured elsewhere, so other calls may overlap it.
        pub detached: bool,
    }
}
