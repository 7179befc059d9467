//! What the opt-in reading of tensors' values found.

record! {
    /// The values of one layer's tensors.
    pub struct Health {
        /// The gradients of its own parameters.
        pub gradients: Option<Values>,
        /// Its forward outputs.
        pub activations: Option<Values>,
        /// Its own parameters, when they were last read.
        pub parameters: Option<Values>,
        /// The L2 norm of its gradients over the run. A long run keeps evenly spaced ones.
        pub gradient_norms: Vec<NormAt>,
    }
}

record! {
    /// Statistics over all readings of some tensors. NaN and infinities are only counted.
    pub struct Values {
        /// How often the tensors were read.
        pub readings: u64,
        /// Their elements, over all readings.
        pub elements: u64,
        /// The mean of the absolute values.
        pub mean_magnitude: Option<f64>,
        /// The population standard deviation.
        pub std_dev: Option<f64>,
        /// The lowest value.
        pub min: Option<f64>,
        /// The highest value.
        pub max: Option<f64>,
        /// The L2 norm at the latest reading.
        pub l2_norm: Option<f64>,
        /// Elements that are exactly zero.
        pub zeros: u64,
        /// Elements that are NaN.
        pub nans: u64,
        /// Elements that are infinite.
        pub infinities: u64,
        /// `zeros` as a share of `elements`.
        pub sparsity: Option<f64>,
    }
}

record! {
    /// A gradient's norm in one step.
    pub struct NormAt {
        /// The step that was under way, counted from 1.
        pub step: u64,
        /// `None` where an element was NaN or infinite.
        pub l2_norm: Option<f64>,
    }
}

record! {
    /// Where a NaN or an infinity was first seen.
    pub struct NonFinite {
        /// The layer.
        pub path: String,
        /// The step that was under way, counted from 1.
        pub step: u64,
        /// Which of the layer's tensors held it.
        pub tensor: TensorRole,
        /// It was a NaN, and not only an infinity.
        pub is_nan: bool,
    }
}

names! {
    /// What a tensor is to its layer.
    pub enum TensorRole {
        /// A forward output.
        #[default]
        Activation,
        /// The gradient of a parameter.
        Gradient,
        /// A parameter.
        Parameter,
    }
}
