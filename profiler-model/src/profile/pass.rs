//! The measurements of one row in one direction.

use super::{DeviceWork, NativeFunction};

/// The figures that add up call by call come from the table in `stats`. The rest follow from those.
macro_rules! declare_pass {
    (
        always { $($(#[$always_doc:meta])* $always:ident: $always_type:ty = $always_rule:ident,)* }
        optional { $($(#[$optional_doc:meta])* $optional:ident: $optional_type:ty = $optional_rule:ident,)* }
        rare { $($(#[$rare_doc:meta])* $rare:ident: $rare_type:ty = $rare_rule:ident,)* }
    ) => {
        record! {
            /// What all calls of a row added up to, in one direction.
            pub struct Pass {
                $($(#[$always_doc])* pub $always: $always_type,)*
                $($(#[$optional_doc])* pub $optional: Option<$optional_type>,)*
                $($(#[$rare_doc])* pub $rare: $rare_type,)*
                /// For an `async fn`, the part of `total_ns` spent inside polls.
                pub busy_ns: Option<u64>,
                /// The distribution of call times, without the recursive calls.
                pub latency: Option<Latency>,
                /// The time that devices spent on the work that the calls queued, with children included.
                /// `None` where no device timed it.
                pub device_ns: Option<u64>,
                /// The rest of what is known of that work. It is there whenever `device_ns` is.
                pub device: Option<Box<DeviceWork>>,
                /// The mean call is too short for the clock: its times are rough and it has no rates.
                pub too_short: bool,
                /// The input shapes of the most frequent signature.
                pub input_shapes: Vec<Vec<u64>>,
                /// The output shapes of the most frequent signature.
                pub output_shapes: Vec<Vec<u64>>,
                /// Calls and time for each distinct set of tensors, the most frequent first.
                pub signatures: Vec<Signature>,
                /// Matrix products and convolutions at 2 for each multiply-add, over all calls and with
                /// children included. `None` where nothing in the row has a known formula.
                #[cfg_attr(feature = "serde", serde(with = "super::wide_count"))]
                #[cfg_attr(feature = "schema", schemars(with = "Option<u128>"))]
                pub flops: Option<u128>,
                /// Whether `flops` has all the products of the calls and of their children.
                pub flops_complete: Option<bool>,
                /// An estimate for element-wise work, norms, softmax and reductions, apart from `flops`.
                #[cfg_attr(feature = "serde", serde(with = "super::wide_count"))]
                #[cfg_attr(feature = "schema", schemars(with = "Option<u128>"))]
                pub elementwise_flops: Option<u128>,
                /// The least that the counted work reads and writes: inputs, weights and outputs once each.
                #[cfg_attr(feature = "serde", serde(with = "super::wide_count"))]
                #[cfg_attr(feature = "schema", schemars(with = "Option<u128>"))]
                pub bytes_moved: Option<u128>,
                /// The part of `total_ns` spent in work whose FLOPs are known.
                pub counted_ns: u64,
                /// Work against time. `None` where no work was counted, or the row is too short or has
                /// only its launch time.
                pub rates: Option<Rates>,
                /// The numbers that were given to `metric` while this row was the innermost.
                pub metrics: Vec<Metric>,
                /// Where CPU time went while this row was the innermost, by falling time. Threads that had no
                /// call open count too. Empty unless CPU time was sampled.
                pub functions: Vec<NativeFunction>,
            }
        }
    };
}
crate::stats::figures!(declare_pass);

record! {
    /// The distribution of a row's call times.
    pub struct Latency {
        /// The earliest call, which often pays for warming up.
        pub first_ns: u64,
        /// The arithmetic mean.
        pub mean_ns: f64,
        /// The population standard deviation.
        pub std_dev_ns: f64,
        /// The shortest call.
        pub min_ns: u64,
        /// The longest call.
        pub max_ns: u64,
        /// The median, within 3.2%.
        pub p50_ns: u64,
        /// The 95th percentile, within 3.2%.
        pub p95_ns: u64,
        /// The 99th percentile, within 3.2%.
        pub p99_ns: u64,
        /// Each bucket that has calls, as its lowest time and its count. There are 16 buckets to a
        /// doubling.
        pub histogram: Vec<(u64, u64)>,
    }
}

record! {
    /// The calls of a row that had the same tensors and settings.
    pub struct Signature {
        /// The tensors among the arguments, in order.
        pub inputs: Vec<TensorShape>,
        /// The tensors in the result.
        pub outputs: Vec<TensorShape>,
        /// An operation's numeric arguments, such as its stride.
        pub settings: Vec<Setting>,
        /// The call had more tensors than a signature keeps.
        pub truncated: bool,
        /// This entry takes all the calls past the limit on signatures, and lists no tensors.
        pub other: bool,
        /// Calls with this signature, without the recursive ones.
        pub calls: u64,
        /// Their time, with children included.
        pub total_ns: u64,
        /// What the row's own formula counts for them, without children.
        #[cfg_attr(feature = "serde", serde(with = "super::wide_count"))]
        #[cfg_attr(feature = "schema", schemars(with = "Option<u128>"))]
        pub flops: Option<u128>,
    }
}

record! {
    /// What was seen of one tensor.
    #[derive(Eq, Hash)]
    pub struct TensorShape {
        /// The length of each dimension.
        pub shape: Vec<u64>,
        /// The element type, such as `f32`.
        pub dtype: String,
        /// Where it lives, such as `cpu` or `cuda:0`.
        pub device: String,
        /// The size of its elements together, whoever owns them.
        pub bytes: u64,
        /// Whether autograd tracks it. `None` where the framework has no autograd.
        pub requires_grad: Option<bool>,
        /// Whether its elements lie in row-major order. `None` where the framework does not say.
        pub contiguous: Option<bool>,
    }
}

record! {
    /// A numeric argument of an operation.
    #[derive(Eq, Hash)]
    pub struct Setting {
        /// The argument's name, such as `stride`.
        pub name: String,
        /// Its value, or one for each axis. A negative axis counts from the end.
        pub values: Vec<i64>,
    }
}

record! {
    /// The values that the program recorded under one name.
    pub struct Metric {
        /// The name given to `metric`.
        pub name: String,
        /// How many finite values there were.
        pub count: u64,
        /// How many values were NaN or infinite. They are left out of the other figures.
        pub non_finite: u64,
        /// The sum of the values. `None` if it overflowed.
        pub sum: Option<f64>,
        /// The lowest value.
        pub min: Option<f64>,
        /// The highest value.
        pub max: Option<f64>,
    }
}

record! {
    /// A row's work against its total time, and against the machine's limits where those are known.
    pub struct Rates {
        /// `flops` a second.
        pub flops_per_second: Option<f64>,
        /// `bytes_moved` a second.
        pub bytes_per_second: Option<f64>,
        /// Arithmetic intensity: `flops` for each byte moved.
        pub flops_per_byte: Option<f64>,
        /// The least time that the machine's peaks allow, as a share of the time taken.
        pub roofline_share: Option<f64>,
        /// Which of the two peaks sets that least time.
        pub bound: Option<Bound>,
        /// The row ran faster than the peak allows, so the peak is too low.
        pub above_peak: bool,
    }
}

names! {
    /// The limit of the machine that a row would meet first.
    pub enum Bound {
        /// Peak FLOP/s.
        #[default]
        Compute,
        /// Memory bandwidth.
        Memory,
    }
}
