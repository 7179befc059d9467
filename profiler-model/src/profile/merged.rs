//! What a merged profile keeps of the runs that it was made from.

record! {
    /// The runs of a merged profile, and how they differed.
    pub struct Merged {
        /// The runs, in the order in which they were given.
        pub members: Vec<Member>,
        /// One entry for each layer and direction that ran.
        pub spreads: Vec<Spread>,
        /// The run that holds the others up. `None` where none stands out.
        pub straggler: Option<Straggler>,
    }
}

record! {
    /// One of the runs of a merged profile.
    pub struct Member {
        /// The name of its folder or file.
        pub name: String,
        /// Its rank in its job.
        pub rank: Option<u32>,
        /// Its machine.
        pub host: Option<String>,
        /// Its time in layers, for each pass through the model. `None` where no layer ran.
        pub pass_ns: Option<f64>,
    }
}

record! {
    /// How one layer's own time for a call differs between runs. That is its time less that of its
    /// child layers, and each run counts once.
    pub struct Spread {
        /// The layer.
        pub path: String,
        /// Whether this is its backward pass.
        pub backward: bool,
        /// In how many runs it ran.
        pub runs: u64,
        /// The mean over those runs.
        pub mean_ns: f64,
        /// The population standard deviation over those runs.
        pub std_dev_ns: f64,
        /// The time in the fastest run.
        pub min_ns: f64,
        /// The time in the slowest run.
        pub max_ns: f64,
        /// The position of the fastest run in `members`.
        pub fastest: usize,
        /// The position of the slowest run in `members`.
        pub slowest: usize,
    }
}

record! {
    /// A run that is clearly slower than the others.
    pub struct Straggler {
        /// Its position in `members`.
        pub member: usize,
        /// Its time for a pass, as a multiple of the others' median.
        pub ratio: f64,
        /// The layer in which it lost the most time.
        pub layer: Option<String>,
    }
}
