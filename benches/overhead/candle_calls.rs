//! The calls that models really make, on candle's tensors. Each gives its input back, and the time that this
//! takes unrecorded is taken off.

use crate::calls::passes;
use crate::harness::Burst;
use candle_core::{DType, Device, Module, Result, Tensor};
use candle_nn::ops::Identity;
use profiler::profile_layer;
use std::hint::black_box;

const CALLS: usize = 10;

macro_rules! models {
    ($($(#[$attribute:meta])? $model:ident,)*) => {$(
        struct $model(Vec<(Identity, u8)>);

        $(#[$attribute])?
        impl $model {
            #[inline(never)]
            fn forward_layers(&self, x: &Tensor) -> Result<()> {
                for layer in &self.0 {
                    black_box(layer.0.forward(black_box(x))?);
                }
                Ok(())
            }

            #[inline(never)]
            fn forward_operations(&self, x: &Tensor) -> Result<()> {
                for _ in &self.0 {
                    black_box(black_box(x).contiguous()?);
                }
                Ok(())
            }
        }
    )*};
}

models!(
    Plain,
    #[profile_layer]
    Recorded,
);

fn difference(
    plain: fn(&Plain, &Tensor) -> Result<()>,
    recorded: fn(&Recorded, &Tensor) -> Result<()>,
) -> Burst<'static> {
    let x = || Tensor::zeros((2, 16, 64), DType::F32, &Device::Cpu).expect("a tensor");
    let layers = || vec![(Identity::new(), 0); CALLS];
    let (model, input) = (Plain(layers()), x());
    let mut plain = passes(CALLS, move || plain(&model, &input).expect("a pass"));
    let (model, input) = (Recorded(layers()), x());
    let mut recorded = passes(CALLS, move || recorded(&model, &input).expect("a pass"));
    Box::new(move || recorded() - plain())
}

pub fn layers() -> Burst<'static> {
    difference(Plain::forward_layers, Recorded::forward_layers)
}

pub fn operations() -> Burst<'static> {
    difference(Plain::forward_operations, Recorded::forward_operations)
}
