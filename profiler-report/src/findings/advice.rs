//! All that findings recommend. `benches/advice` shows each to work, with the very example that is printed.

use profiler_model::profile::{Effort, Source};

use super::facts::Facts;
use crate::redact::paths::in_download;

pub(super) struct Advice {
    pub effort: Effort,
    needs: Needs,
    text: &'static str,
    example: Example,
}

/// The runs that some advice is for.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Needs {
    Nothing,
    Candle,
    /// The change would stop gradients, or change what is trained.
    Inference,
    CandleInference,
    CandleCpu,
    CandleCpuInference,
}

#[derive(Clone, Copy)]
enum Example {
    None,
    /// Plain Rust, or a line for a shell.
    Any(&'static str),
    Candle(&'static str),
}

macro_rules! example {
    ($framework:ident $name:literal) => {
        Example::$framework(include_str!(concat!("examples/", $name, ".rs")))
    };
}

impl Advice {
    const fn new(effort: Effort, needs: Needs, example: Example, text: &'static str) -> Self {
        Self { effort, needs, text, example }
    }

    pub fn fits(&self, facts: &Facts) -> bool {
        let (candle, infers, on_cpu) = (facts.is_candle, !facts.tracks_gradients, !facts.any_accelerator);
        match self.needs {
            Needs::Nothing => true,
            Needs::Candle => candle,
            Needs::Inference => infers,
            Needs::CandleInference => candle && infers,
            Needs::CandleCpu => candle && on_cpu,
            Needs::CandleCpuInference => candle && on_cpu && infers,
        }
    }

    /// `source` is the line to change.
    pub fn text(&self, source: Option<&Source>) -> String {
        let is_code = matches!(self.example, Example::Candle(_));
        match source.and_then(|source| in_download(&source.file)).filter(|_| is_code) {
            Some(_) => {
                format!("{} That code is a dependency's: copy its file into your project first.", self.text)
            }
            None => self.text.into(),
        }
    }

    pub fn example(&self, facts: &Facts) -> Option<String> {
        match self.example {
            Example::Any(code) => Some(code.trim_end().into()),
            Example::Candle(code) if facts.is_candle => Some(code.trim_end().into()),
            _ => None,
        }
    }
}

pub(super) const DEPTHWISE_1D: Advice = Advice::new(
    Effort::Medium,
    Needs::Candle,
    example!(Candle "depthwise_1d"),
    "Write it as a sum of shifted element-wise products over all channels at once, which has the same gradients.",
);
pub(super) const DEPTHWISE_2D: Advice = Advice::new(
    Effort::Medium,
    Needs::CandleCpuInference,
    example!(Candle "depthwise_2d"),
    "Write it as a plain loop with the channels last, which the compiler vectorizes. That passes no gradient, so \
     it is for inference only.",
);
pub(super) const CONTIGUOUS: Advice = Advice::new(
    Effort::Low,
    Needs::Candle,
    example!(Candle "contiguous"),
    "Call `contiguous()` on that input first. It is small, and one product then serves the whole batch.",
);
pub(super) const VIEW: Advice = Advice::new(
    Effort::Low,
    Needs::Candle,
    example!(Candle "view"),
    "Leave the copy out: `matmul` takes a transposed view of a weight as it is.",
);
pub(super) const CAST_ONCE: Advice = Advice::new(
    Effort::Low,
    Needs::CandleInference,
    example!(Candle "cast_once"),
    "Convert the weight once, when you build the layer, if there is memory for that form.",
);
pub(super) const PREPARE_ONCE: Advice = Advice::new(
    Effort::Medium,
    Needs::CandleInference,
    example!(Candle "prepare_once"),
    "If that tensor is the same in each call, do this once and keep the result in its place.",
);
pub(super) const RESERVED_CACHE: Advice = Advice::new(
    Effort::Medium,
    Needs::CandleInference,
    example!(Candle "kv_cache"),
    "Reserve the cache ahead with `KvCache`, which copies only the new keys and values. Multiply by its views \
     without `contiguous()`.",
);
pub(super) const GROUP_QUERIES: Advice = Advice::new(
    Effort::Medium,
    Needs::Candle,
    example!(Candle "grouped_queries"),
    "Do not repeat the keys and values. Reshape the queries so that the heads that share them are rows of one \
     product.",
);
pub(super) const KV_CACHE: Advice = Advice::new(
    Effort::Medium,
    Needs::Inference,
    example!(Candle "kv_cache"),
    "Keep each attention layer's keys and values in a cache, and pass only the new token to the model.",
);
pub(super) const QUANTIZE: Advice = Advice::new(
    Effort::Medium,
    Needs::CandleCpuInference,
    example!(Candle "quantize"),
    "Quantize them to 8 bits, or load a GGUF file, and check the accuracy. The inputs must be `f32`.",
);
pub(super) const SINGLE_PRECISION: Advice = Advice::new(
    Effort::Low,
    Needs::CandleCpu,
    example!(Candle "cast_once"),
    "Load the weights as `f32` and compute in that, if there is memory for them at twice the size.",
);
pub(super) const FUSED_SOFTMAX: Advice = Advice::new(
    Effort::Low,
    Needs::CandleInference,
    example!(Candle "fused_softmax"),
    "Use `softmax_last_dim`, which is one pass on all cores. It passes no gradient, so it is for inference only.",
);
pub(super) const FOLD_NORM: Advice = Advice::new(
    Effort::Low,
    Needs::CandleInference,
    example!(Candle "fold_norm"),
    "In inference it is a fixed scale and shift. Fold it into the convolution before it, with `absorb_bn`.",
);
pub(super) const BATCH: Advice = Advice::new(
    Effort::Medium,
    Needs::Nothing,
    example!(Candle "batch"),
    "If the inputs do not depend on each other's results, join them and run them as one batch.",
);
pub(super) const POOL_OF_CORES: Advice = Advice::new(
    Effort::Low,
    Needs::Nothing,
    Example::None,
    "Set `RAYON_NUM_THREADS` to the number of physical cores.",
);
pub(super) const KEEP_PAGES: Advice = Advice::new(
    Effort::Low,
    Needs::Nothing,
    Example::Any("export MALLOC_TRIM_THRESHOLD_=1000000000 MALLOC_MMAP_THRESHOLD_=1000000000"),
    "glibc gives large blocks back to the system, which must clear new pages for the next ones. Set \
     `MALLOC_TRIM_THRESHOLD_` and `MALLOC_MMAP_THRESHOLD_` to 1000000000, so that it keeps them.",
);
pub(super) const REUSE_BUFFER: Advice = Advice::new(
    Effort::Medium,
    Needs::Nothing,
    example!(Any "scratch"),
    "Move the allocation out of the inner loop, and keep one buffer for it.",
);
pub(super) const PREFETCH: Advice = Advice::new(
    Effort::Medium,
    Needs::Nothing,
    example!(Any "prefetch"),
    "Prepare the next batches on another thread while the model runs.",
);
pub(super) const PLAIN_WEIGHTS: Advice = Advice::new(
    Effort::Low,
    Needs::Nothing,
    example!(Candle "plain_weights"),
    "For inference, load the weights as plain tensors and not as variables, or `detach` them once.",
);
pub(super) const DETACH: Advice = Advice::new(
    Effort::Low,
    Needs::Nothing,
    example!(Candle "detach"),
    "`detach` whatever outlives its step, such as a running sum of the loss, or keep a plain number. If nothing is \
     trained, load the weights as plain tensors and not as variables.",
);
pub(super) const BOUND: Advice = Advice::new(
    Effort::Low,
    Needs::Nothing,
    example!(Any "bounded"),
    "Look for a list or a map that is added to in each step and never cleared, and give it a limit.",
);
pub(super) const FIND_THE_NAN: Advice = Advice::new(
    Effort::Medium,
    Needs::Nothing,
    example!(Candle "log_softmax"),
    "Check the inputs, then look for the logarithm or the root of 0 or less, a division by 0, or an `exp` that \
     overflows, as it soon does in `f16`.",
);
