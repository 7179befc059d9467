//! The calls that decide how long a step takes.

record! {
    /// The stages of a step, which run one after another, each followed down the call graph by its
    /// slowest callee. Without steps, the stages are the outermost calls.
    pub struct CriticalPath {
        /// The steps that the times cover. `None` where the program did not call `step`.
        pub steps: Option<u64>,
        /// The time of all stages together.
        pub total_ns: u64,
        /// The stages, the slowest first.
        pub stages: Vec<Stage>,
    }
}

record! {
    /// One part of a step.
    pub struct Stage {
        /// `forward`, `backward`, the name of a scope or an operation outside every layer, or
        /// `unattributed`.
        pub name: String,
        /// Its time.
        pub total_ns: u64,
        /// That time as a share of the path's.
        pub share: f64,
        /// The slowest outermost layer, then its slowest callee, and so on. Empty outside layers.
        pub chain: Vec<Link>,
        /// These layers also ran outside the steps, or on other threads. The times of `chain` are then
        /// those of all calls, scaled down to the stage.
        pub estimated: bool,
    }
}

record! {
    /// One call in the chain of a [`Stage`].
    pub struct Link {
        /// A layer's path, or the name of an operation or a scope.
        pub name: String,
        /// Which of the three it is.
        pub row: LinkRow,
        /// The time of its calls from the link before, with children included. It is at most that link's.
        pub total_ns: u64,
        /// That time as a share of all recorded time.
        pub share: f64,
    }
}

names! {
    /// The sort of row that a [`Link`] names.
    pub enum LinkRow {
        /// A layer.
        #[default]
        Layer,
        /// An operation.
        Op,
        /// A scope.
        Scope,
    }
}
