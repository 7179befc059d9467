//! The machine that a profile was taken on.

record! {
    /// The machine.
    pub struct System {
        /// The GPUs that were sampled.
        pub gpus: Vec<Gpu>,
        /// Peak FLOP/s. `None` without a setting or a calibration.
        pub peak_flops: Option<Peak>,
        /// Peak memory bandwidth in bytes a second. `None` without a setting or a calibration.
        pub peak_bandwidth: Option<Peak>,
    }
}

record! {
    /// One GPU.
    pub struct Gpu {
        /// Its product name.
        pub name: String,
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
