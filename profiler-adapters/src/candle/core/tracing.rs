//! What the hooks call that `layer-profiler run` puts into candle: each tensor's origin, and the products
//! that no annotated body can see. It exists only inside the patched copy.

use super::candle_core::quantized::QTensor;
use super::candle_core::{Result, Tensor};
use super::{number_of, quantized, tensors, values};
use layer_profiler_shim::__private::{
    self as runtime, Call, FunctionInfo, FunctionRole, FunctionSite, Loops,
};
use layer_profiler_shim::__private::{Formula, OpCall, OpSite, Operand, Work};
use profiler_adapters::describe;
use profiler_model::profile::SketchedTensor;
use profiler_model::sketch::Usage;
use profiler_model::tensor::Parameter;
use std::cell::Cell;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

pub use layer_profiler_shim::__private::Origin;
pub use profiler_model::tensor::Making;

runtime::before_main! {{ runtime::begin_tracing(); }}

/// Runs a function's body, and then its hook.
#[inline(always)]
pub fn around<R>(hook: impl FnOnce(&R), body: impl FnOnce() -> R) -> R {
    let result = body();
    hook(&result);
    result
}

/// A tensor that has been given an [`Origin`].
pub trait Traced {
    fn origin(&self) -> &Origin;

    /// `None` where it has none that lasts.
    fn number(&self) -> Option<u64>;

    fn parameter(&self) -> Option<Parameter>;

    /// `None` for a variable, whose values may yet be set.
    fn sketch(&self) -> Option<SketchedTensor>;
}

impl Traced for Tensor {
    #[inline]
    fn origin(&self) -> &Origin {
        &self.op.1
    }

    /// A variable's values change, so a copy of them is another weight.
    fn number(&self) -> Option<u64> {
        (!self.is_variable()).then(|| number_of(self.id()))
    }

    fn parameter(&self) -> Option<Parameter> {
        tensors::parameter(self)
    }

    fn sketch(&self) -> Option<SketchedTensor> {
        self.number().and_then(|_| values::sketch(self, Usage::Weight))
    }
}

impl Traced for QTensor {
    fn origin(&self) -> &Origin {
        &self.__profiler
    }

    fn number(&self) -> Option<u64> {
        None
    }

    fn parameter(&self) -> Option<Parameter> {
        Some(quantized::parameter(self))
    }

    fn sketch(&self) -> Option<SketchedTensor> {
        quantized::sketch(self, Usage::Weight)
    }
}

#[inline]
pub fn made(result: &Result<Tensor>, making: Making) {
    if let Ok(tensor) = result {
        tensor.origin().made(if tensor.is_variable() { Making::Trainable } else { making });
    }
}

#[inline]
pub fn computed(origin: &Origin, operands: &[impl AsRef<Tensor>]) {
    origin.computed(
        operands.iter().map(|operand| (operand.as_ref().origin(), operand.as_ref().dtype().is_int())),
    );
}

#[inline]
pub fn copied<'a, T: Traced + 'a>(copy: impl IntoIterator<Item = &'a T>, original: &impl Traced) {
    copy.into_iter().for_each(|copy| copy.origin().copied(original.origin(), original.number()));
}

/// `loader` tells one checkpoint from another.
pub fn loaded<'a, T: Traced + 'a>(tensor: impl IntoIterator<Item = &'a T>, loader: u64, name: &str) {
    for tensor in tensor {
        if let Some(parameter) = tensor.parameter() {
            tensor.origin().loaded(loader, name, &parameter, &|| tensor.sketch());
        }
    }
}

/// Stands for one `VarBuilder` and its clones. An address would not, since the next one may get it.
pub struct Loader(pub u64);

impl Default for Loader {
    fn default() -> Self {
        static LOADERS: AtomicU64 = AtomicU64::new(0);
        Self(LOADERS.fetch_add(1, Relaxed))
    }
}

thread_local! {
    static IS_IN_BACKWARD: Cell<bool> = const { Cell::new(false) };
}

/// Lives while autograd runs, whose products are no part of the forward pass around it.
pub struct Backward(bool);

impl Backward {
    pub fn begin() -> Self {
        Self(IS_IN_BACKWARD.replace(true))
    }
}

impl Drop for Backward {
    fn drop(&mut self) {
        IS_IN_BACKWARD.set(self.0);
    }
}

static CANDLE: FunctionSite = FunctionSite::new(FunctionInfo {
    function: "candle",
    owner: "",
    module: "candle_core",
    file: "",
    line: 0,
    is_op: true,
    backward: false,
    is_async: false,
    name: None,
    kind: None,
    role: FunctionRole::Framework,
    loops: Loops::None,
    only_forwards: false,
    is_shallow: true,
});

macro_rules! products {
    ($($site:ident: $name:literal $formula:ident,)*) => {$(
        pub static $site: OpSite =
            OpSite { caller: &CANDLE, line: 0, name: $name, work: Some(Work::new(Formula::$formula)), settings: &[] };
    )*};
}

products! {
    MATMUL: "matmul" Matmul,
    CONV1D: "conv1d" Convolution,
    CONV2D: "conv2d" Convolution,
    CONV_TRANSPOSE1D: "conv_transpose1d" TransposedConvolution,
    CONV_TRANSPOSE2D: "conv_transpose2d" TransposedConvolution,
}

/// Begins a product, and gives the hook that ends it.
#[inline]
pub fn product(site: &'static OpSite, left: &Tensor, right: &Tensor) -> impl FnOnce(&Result<Tensor>) {
    let begin = || OpCall::unless_counted(site, |tensors| describe(&(left, right), tensors));
    let call = (!IS_IN_BACKWARD.get()).then(begin);
    |result| call.into_iter().for_each(|mut call| call.end(result, Operand::new(None, Some(describe))))
}
