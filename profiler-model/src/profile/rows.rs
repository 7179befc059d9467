//! The three kinds of row: layers, operations and scopes.

use super::{Health, NativeFunction, Pass};

record! {
    /// One layer instance.
    pub struct Layer {
        /// The root's type, then field names and indexes: `Net.blocks.3.query`. Unique in a profile.
        pub path: String,
        /// The path of the layer that called this one. A collection has no row, so the parent of
        /// `Net.blocks.3` is `Net`.
        pub parent: Option<String>,
        /// The type's name without module or generics, or the function's where there is no type.
        pub kind: String,
        /// The layer's own parameters, without those of its child rows. `None` where it does not
        /// expose them.
        pub params: Option<u64>,
        /// The size of those parameters.
        pub param_bytes: Option<u64>,
        /// The parameters of this layer and all below it, with a shared tensor counted once.
        pub total_params: Option<u64>,
        /// Whether `total_params` has all the weights of this layer and of those below it.
        pub params_complete: Option<bool>,
        /// What the names of its weights, and of those below it, begin with in the checkpoint:
        /// `model.layers.3.mlp`. `None` where their loading was not seen, or they have nothing in common.
        pub checkpoint_name: Option<String>,
        /// The size of the tensors that one forward call gives, at its largest.
        pub activation_bytes: Option<u64>,
        /// The size of the gradients of its own parameters.
        pub gradient_bytes: Option<u64>,
        /// The values of its tensors. `None` unless they were read.
        pub health: Option<Health>,
        /// The layer's annotated function, or else the line that calls it.
        pub source: Option<Source>,
        /// `None` where no forward call has finished.
        pub forward: Option<Pass>,
        /// `None` where no backward call has finished.
        pub backward: Option<Pass>,
    }
}

impl Layer {
    /// The forward and backward passes that ran.
    pub fn passes(&self) -> impl Iterator<Item = &Pass> {
        self.forward.iter().chain(&self.backward)
    }

    /// Forward and backward time together, with children included.
    pub fn total_ns(&self) -> u64 {
        self.passes().fold(0, |sum, pass| sum.saturating_add(pass.total_ns))
    }

    /// Forward and backward time together, less child layers, operations and scopes.
    pub fn self_ns(&self) -> u64 {
        self.passes().fold(0, |sum, pass| sum.saturating_add(pass.self_ns))
    }
}

record! {
    /// All calls of the operations of one name.
    pub struct Op {
        /// The method's or function's name; `add`, `sub`, `mul` or `div` for an operator.
        pub name: String,
        /// What sort of work it is.
        pub category: OpCategory,
        /// Its measurements.
        #[cfg_attr(feature = "serde", serde(flatten))]
        pub pass: Pass,
        /// The layers that call it, by falling time.
        pub callers: Vec<Caller>,
        /// The lines that call it, by falling time.
        pub sites: Vec<Site>,
    }
}

record! {
    /// The calls of an operation from one line, in all layers.
    pub struct Site {
        /// `None` for calls inside a framework, and for a function under `#[profile_op]`.
        pub source: Option<Source>,
        /// The layers in which the line ran, by falling time.
        pub layers: Vec<String>,
        /// Its measurements, with its 16 most frequent signatures and no `latency` or `rates`.
        #[cfg_attr(feature = "serde", serde(flatten))]
        pub pass: Pass,
    }
}

names! {
    /// What sort of work an operation does.
    pub enum OpCategory {
        /// A matrix product, fused attention included.
        Matmul,
        /// A convolution, transposed or not.
        Convolution,
        /// Arithmetic, an activation or another function of single elements.
        Elementwise,
        /// Softmax or a norm.
        Normalization,
        /// A sum, mean, extreme or pooling.
        Reduction,
        /// It moves elements and computes nothing.
        Copy,
        /// It changes the element type.
        Cast,
        /// It moves a tensor between devices.
        Transfer,
        /// A function under `#[profile_op]`, or an operation that fits nowhere else.
        #[default]
        #[cfg_attr(feature = "serde", serde(other))]
        Other,
    }
}

record! {
    /// All passes through the scopes of one name.
    pub struct Scope {
        /// The name given to `scope` or to `start_checkpoint`.
        pub name: String,
        /// It ran from a start to an end checkpoint. Such a row overlaps the others: it has no self
        /// time and no callers, is part of no total, and its heap figures are the whole process's.
        pub checkpoint: bool,
        /// Its measurements.
        #[cfg_attr(feature = "serde", serde(flatten))]
        pub pass: Pass,
        /// The layers that open it, by falling time.
        pub callers: Vec<Caller>,
    }
}

record! {
    /// One layer's part in an operation or a scope.
    pub struct Caller {
        /// The innermost open layer. `None` for calls outside every layer.
        pub layer: Option<String>,
        /// Whether that layer was in its backward pass.
        pub backward: bool,
        /// The line of the slowest of these calls' sites.
        pub source: Option<Source>,
        /// Calls from there.
        pub calls: u64,
        /// Their time, with children included.
        pub total_ns: u64,
        /// Their time, less children.
        pub self_ns: u64,
        /// Their part of the row's `device_ns`.
        pub device_ns: Option<u64>,
        /// That time, less children.
        pub device_self_ns: Option<u64>,
        /// Their part of the row's `functions`.
        pub functions: Vec<NativeFunction>,
    }
}

record! {
    /// An annotated function.
    #[derive(Eq, PartialOrd, Ord)]
    pub struct Function {
        /// Where it is defined.
        pub source: Source,
        /// Its module, its type where the attribute could see that, and its name.
        pub name: String,
    }
}

record! {
    /// A line of the program.
    #[derive(Eq, Hash, PartialOrd, Ord)]
    pub struct Source {
        /// The file, as the compiler names it.
        pub file: String,
        /// The line, counted from 1.
        pub line: u32,
    }
}
