//! What a layer or an operation does, whatever its framework calls it.

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Linear,
    Convolution,
    Embedding,
    BatchNorm,
    /// A layer norm, an RMS norm or a group norm.
    Norm,
    /// With its usual name, or `activation` where only that much is known.
    Activation(&'static str),
    Pooling,
    Dropout,
    Rotary,
    Attention,
    Other,
}

/// Parts of names in lower case, each before those that it contains.
const ACTIVATIONS: [(&str, &str); 10] = [
    ("gelu", "GELU"),
    ("silu", "SiLU"),
    ("hardswish", "hard swish"),
    ("swish", "SiLU"),
    ("relu", "ReLU"),
    ("mish", "Mish"),
    ("sigmoid", "sigmoid"),
    ("tanh", "tanh"),
    ("softplus", "softplus"),
    ("activation", UNKNOWN_ACTIVATION),
];
pub(super) const UNKNOWN_ACTIVATION: &str = "activation";

impl Kind {
    /// Goes by the name of the type. A layer that only holds others is no `Linear`, even if it is named like one.
    pub(super) fn of_layer(name: &str, is_innermost: bool, has_weights: bool) -> Self {
        let lower = plain(name);
        let has = |parts: &[&str]| parts.iter().any(|part| lower.contains(part));
        match () {
            _ if has(&["attention", "attn"]) => Self::Attention,
            _ if has(&["rotary", "rope"]) => Self::Rotary,
            _ if !is_innermost => Self::Other,
            _ if has(&["batchnorm"]) => Self::BatchNorm,
            _ if has(&["norm"]) => Self::Norm,
            // GPT-2's `Conv1D` is a linear layer with a transposed weight.
            _ if name == "Conv1D" || has(&["linear", "dense", "matmul"]) => Self::Linear,
            _ if has(&["conv"]) => Self::Convolution,
            _ if lower.ends_with("embedding") => Self::Embedding,
            _ if has_weights => Self::Other,
            _ if has(&["pool"]) => Self::Pooling,
            _ if has(&["dropout"]) => Self::Dropout,
            _ => activation(name).map_or(Self::Other, Self::Activation),
        }
    }

    /// Whether nothing but a coincidence could pair the two.
    pub(super) fn conflicts_with(self, other: Self) -> bool {
        use Kind::*;
        match (self, other) {
            (Other, _) | (_, Other) | (Activation(_), Activation(_)) => false,
            // One is often ported as the other: a 1×1 convolution, or a frozen batch norm.
            (Linear, Convolution) | (Convolution, Linear) | (Norm, BatchNorm) | (BatchNorm, Norm) => false,
            _ => self != other,
        }
    }

    /// Whether one side may have a layer for it where the other has an operation.
    pub(super) fn may_be_operation(self) -> bool {
        matches!(self, Self::Activation(_) | Self::Pooling)
    }

    /// The kind of layer that does the same as an operation of this name.
    pub(super) fn of_operation(name: &str) -> Option<Self> {
        activation(name).map(Self::Activation).or(name.contains("pool").then_some(Self::Pooling))
    }

    /// The name under which its time is summed.
    pub(super) fn label(self) -> Option<&'static str> {
        Some(match self {
            Self::Linear => "linear layers",
            Self::Convolution => "convolutions",
            Self::Embedding => "embeddings",
            Self::BatchNorm => "batch norms",
            Self::Norm => "norms",
            Self::Activation(name) => name,
            Self::Pooling => "pooling",
            Self::Dropout => "dropout",
            Self::Rotary => "rotary embeddings",
            Self::Attention => "attention",
            Self::Other => return None,
        })
    }
}

/// The activation that a type or an operation of this name computes.
pub(super) fn activation(name: &str) -> Option<&'static str> {
    let name = plain(name);
    ACTIVATIONS.iter().find(|(part, _)| name.contains(part)).map(|&(_, usual)| usual)
}

/// The part that a projection plays, where the name of its field says so. Such siblings have one shape, and
/// ports call them in any order.
pub(super) fn role(field: &str) -> Option<&'static str> {
    let field = field.rsplit('.').next().unwrap_or(field).to_lowercase();
    field.split('_').find_map(|word| match word {
        "q" | "wq" | "query" => Some("query"),
        "k" | "wk" | "key" => Some("key"),
        "v" | "wv" | "value" => Some("value"),
        "o" | "wo" | "out" | "output" | "down" => Some("output"),
        "gate" => Some("gate"),
        "up" => Some("up"),
        _ => None,
    })
}

/// A name without its case and underscores, so that `layer_norm` is `LayerNorm`.
pub(super) fn plain(name: &str) -> String {
    name.replace('_', "").to_lowercase()
}
