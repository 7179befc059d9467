//! The layers of candle-nn.

use super::candle_core::Tensor;
use super::candle_nn::ops::Identity;
use super::candle_nn::{
    Activation, BatchNorm, Dropout, Embedding, GroupNorm, LayerNorm, Linear, PReLU, RmsNorm,
};
use super::candle_nn::{Conv1d, Conv2d, ConvTranspose1d, ConvTranspose2d, GRU, LSTM};
#[allow(unused_imports, reason = "a version that has the accessors needs no stand-ins")]
use super::older::{LayerNormAccessors, RmsNormAccessors};
use super::{bytes, number_of};
use profiler_adapters::{LayerLike, Tensors};
use profiler_model::work::{Formula, Work};

fn reading(work: Work, weight: &Tensor, bias: Option<&Tensor>) -> Option<Work> {
    Some(Work { weight_id: number_of(weight.id()), ..work.reading(bytes(weight) + bias.map_or(0, bytes)) })
}

/// Layers whose weight is `[channels, rest..]`: each element of that channel meets all the rest.
macro_rules! weighted {
    ($($layer:ty => $formula:ident in $groups:expr,)*) => {$(
        impl LayerLike for $layer {
            fn parameters(&self, params: &mut Tensors) {
                params.add(&(self.weight(), self.bias()));
            }

            fn work(&self) -> Option<Work> {
                let each = self.weight().dims().get(1..)?.iter().product();
                let sizes = [each, ($groups)(self)];
                reading(Work { sizes, ..Work::new(Formula::$formula) }, self.weight(), self.bias())
            }
        }
    )*};
}

weighted! {
    Conv1d => PerOutput in |layer: &Self| layer.config().groups,
    Conv2d => PerOutput in |layer: &Self| layer.config().groups,
    ConvTranspose1d => PerInput in |layer: &Self| layer.config().groups,
    ConvTranspose2d => PerInput in |_| 1,
}

impl LayerLike for Linear {
    fn parameters(&self, params: &mut Tensors) {
        params.add(&(self.weight(), self.bias()));
    }

    fn work(&self) -> Option<Work> {
        reading(Work::sized(Formula::PerOutput, *self.weight().dims().last()?), self.weight(), self.bias())
    }
}

impl LayerLike for Embedding {
    fn parameters(&self, params: &mut Tensors) {
        params.add(self.embeddings());
    }

    fn work(&self) -> Option<Work> {
        Some(Work { weight_id: number_of(self.embeddings().id()), ..Work::new(Formula::Copy) })
    }
}

impl LayerLike for LayerNorm {
    fn parameters(&self, params: &mut Tensors) {
        params.add(&(self.weight(), self.bias()));
    }

    fn work(&self) -> Option<Work> {
        let formula = if self.remove_mean() { Formula::LayerNorm } else { Formula::RmsNorm };
        reading(Work::new(formula), self.weight(), self.bias())
    }
}

#[allow(clippy::needless_borrow, reason = "the stand-in for `weight` gives no reference")]
impl LayerLike for RmsNorm {
    fn parameters(&self, params: &mut Tensors) {
        params.add::<Tensor>(&self.weight());
    }

    fn work(&self) -> Option<Work> {
        reading(Work::new(Formula::RmsNorm), &self.weight(), None)
    }
}

impl LayerLike for BatchNorm {
    fn parameters(&self, params: &mut Tensors) {
        params.add(&self.weight_and_bias());
        params.add_buffers(&(self.running_mean(), self.running_var()));
    }

    fn work(&self) -> Option<Work> {
        let vectors = if self.weight_and_bias().is_some() { 4 } else { 2 };
        Some(Work::new(Formula::BatchNorm).reading(vectors * bytes(self.running_mean())))
    }
}

impl LayerLike for PReLU {
    fn parameters(&self, params: &mut Tensors) {
        params.add(self.weight());
    }

    fn work(&self) -> Option<Work> {
        reading(Work::sized(Formula::Elementwise, 1), self.weight(), None)
    }
}

/// Layers whose weights, if they have any, are private fields. Only the patches of `layer-profiler run` expose those.
macro_rules! without_accessors {
    ($($layer:ty => $work:expr, [$($field:ident),*];)*) => {$(
        impl LayerLike for $layer {
            fn parameters(&self, _params: &mut Tensors) {
                $(
                    #[cfg(layer_profiler_patched)]
                    _params.add(&self.$field);
                )*
            }

            fn exposes_parameters(&self) -> bool {
                cfg!(layer_profiler_patched) || stringify!($($field)*).is_empty()
            }

            fn work(&self) -> Option<Work> {
                Some($work)
            }
        }
    )*};
}

without_accessors! {
    Activation => Work::sized(Formula::Elementwise, 1), [];
    Dropout => Work::new(Formula::NoMatmul), [];
    Identity => Work::new(Formula::NoMatmul), [];
    GroupNorm => Work::new(Formula::LayerNorm), [weight, bias];
    LSTM => Work::sized(Formula::Recurrent, 4), [w_ih, w_hh, b_ih, b_hh];
    GRU => Work::sized(Formula::Recurrent, 3), [w_ih, w_hh, b_ih, b_hh];
}
