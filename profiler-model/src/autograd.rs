//! What the recorder and an adapter tell each other in order to time a backward pass by layer.

use crate::adapters::Adapter;
use crate::signature::Packed;
use crate::tensor::TensorInfo;
use std::any::Any;
use std::sync::Arc;

/// How a framework's backward pass can be timed.
#[derive(Debug)]
pub enum Backward {
    /// It has no autograd.
    ByHand,
    /// By layer, through taps on the graph.
    Tapped(Taps),
    /// Only as a whole, since it interleaves the layers.
    Interleaved {
        /// Whether a tensor that its autograd tracks has been seen.
        is_in_use: fn() -> bool,
    },
}

/// An adapter's side of the taps.
#[derive(Debug)]
pub struct Taps {
    /// A number above that of every tensor so far, and below that of every later one.
    pub next_tensor_id: fn() -> u64,
    /// Replaces each tracked output by an equal tensor whose backward pass the listener hears.
    pub attach: fn(&mut Outputs<'_>, &Arc<dyn Listener>) -> Option<Refusal>,
    /// Names the framework's operations that have no backward pass, and what to use instead.
    pub untracked_advice: &'static str,
}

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
    /// The result holds no tensor that can be replaced.
    NoTensor,
    /// No output leads back to a variable.
    Untracked,
    /// The output's strides cannot be given to a copy.
    Strides,
    /// The framework gave this error.
    Failed(String),
}

/// The name and the taps of the framework that can be tapped, if its adapter is on.
pub fn tapped_framework() -> Option<(&'static str, &'static Taps)> {
    Adapter::all().find_map(|adapter| match &adapter.backward {
        Backward::Tapped(taps) => Some((adapter.framework?.name, taps)),
        _ => None,
    })
}

/// The name of a framework whose autograd is in use and can be timed only as a whole.
pub fn interleaved_framework() -> Option<&'static str> {
    Adapter::all().find_map(|adapter| match adapter.backward {
        Backward::Interleaved { is_in_use } if is_in_use() => Some(adapter.framework?.name),
        _ => None,
    })
}

/// See [`Taps::next_tensor_id`].
pub fn next_tensor_id() -> u64 {
    tapped_framework().map_or(0, |(_, taps)| (taps.next_tensor_id)())
}

/// See [`Taps::attach`].
pub fn attach(outputs: &mut Outputs<'_>, listener: &Arc<dyn Listener>) -> Option<Refusal> {
    tapped_framework().map_or(Some(Refusal::NoTensor), |(_, taps)| (taps.attach)(outputs, listener))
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
