//! What the recorder and an adapter tell each other in order to time a backward pass by layer.

#[cfg(feature = "candle")]
pub use crate::adapters::candle::{attach, next_tensor_id};
use crate::signature::Packed;
use crate::tensor::TensorInfo;
use std::any::Any;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

/// Shows each tensor in a function's result to a visitor, which may replace it.
pub type Outputs<'a> = dyn FnMut(&mut dyn FnMut(&mut dyn Any)) + 'a;

/// A moment of the backward pass through one forward call's graph.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Event {
    /// The gradient of an output has arrived. Until the next event, only the taps are at work.
    Began,
    /// A node that this call made is next.
    Reached(usize),
    /// Nodes that were made elsewhere are next.
    Left,
    /// No node of the graph is left.
    Finished,
}

/// The recorder's side of the taps on one graph.
pub trait Listener: Send + Sync {
    /// The call that made a tensor. `None` for one that is older than the forward call.
    fn call_of(&self, tensor: u64) -> Option<usize>;

    /// Runs on the thread of the backward pass. `wait` returns once the device has done its work.
    fn hear(&self, event: Event, wait: &dyn Fn());
}

/// Why an output got no taps.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Refusal {
    /// The result holds no candle tensor that can be replaced.
    NoTensor,
    /// No output leads back to a variable.
    Untracked,
    /// The output's strides cannot be given to a copy.
    Strides,
    /// candle gave this error.
    Failed(String),
}

/// No other framework numbers its tensors.
#[cfg(not(feature = "candle"))]
pub fn next_tensor_id() -> u64 {
    0
}

/// No other framework can be tapped.
#[cfg(not(feature = "candle"))]
pub fn attach(_: &mut Outputs<'_>, _: &std::sync::Arc<dyn Listener>) -> Option<Refusal> {
    Some(Refusal::NoTensor)
}

pub(crate) static SAW_BURN_AUTODIFF: AtomicBool = AtomicBool::new(false);

/// Whether a tensor that burn's autodiff tracks has been seen.
pub fn saw_burn_autodiff() -> bool {
    SAW_BURN_AUTODIFF.load(Relaxed)
}

impl Packed<'_> {
    /// Whether autograd tracks some argument.
    pub fn has_tracked_input(self) -> bool {
        self.inputs().any(|tensor| tensor.requires_grad == Some(true))
    }

    /// Whether the call gives floats, none of which autograd tracks.
    pub fn has_untracked_result(self) -> bool {
        let is_untracked = |tensor: TensorInfo<'_>| tensor.requires_grad == Some(false);
        let mut floats = self.outputs().filter(|tensor| tensor.dtype.is_float()).peekable();
        floats.peek().is_some() && floats.all(is_untracked)
    }
}
