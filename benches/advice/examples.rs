//! The examples that findings print, each in a module of its name. The twins call these very functions.

mod imports {
    pub use candle_core::quantized::{GgmlDType, QMatMul, QTensor};
    pub use candle_core::{D, DType, Module, Result, Tensor};
    pub use candle_nn::kv_cache::KvCache;
    pub use candle_nn::{BatchNorm, Conv2d, Linear};
}

macro_rules! examples {
    ($($name:ident)*) => {$(
        pub mod $name {
            #[allow(unused_imports, reason = "some examples are plain Rust")]
            use super::imports::*;
            include!(concat!("../../profiler-report/src/findings/examples/", stringify!($name), ".rs"));
        }
    )*};
}

examples! {
    batch bounded cast_once contiguous depthwise_1d depthwise_2d detach fold_norm fused_softmax grouped_queries
    kv_cache log_softmax plain_weights prefetch prepare_once quantize scratch view
}
