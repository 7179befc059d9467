//! Hears of each node of candle's backward pass, which has no hooks.
//!
//! A marker in the gradient's way would regroup its sums. So each node gets a tap at its side, which
//! passes no gradient on, and the taps are joined to the output. candle walks the graph depth first
//! and runs it in reverse. Taps that are listed in the order of that walk thus leave the nodes' order
//! as it was, and each fires just before its node.

use super::candle_core::backend::{BackendDevice, BackendStorage};
use super::candle_core::{CpuStorage, CudaStorage, CustomOp1, DType, Device, Layout, MetalStorage};
use super::candle_core::{Error, Result, Shape, Tensor, TensorId, Var};
use super::join::{self, Strides};
use super::tensors::number_of;
use profiler_model::autograd::{Event, Listener, Outputs, Refusal};
use std::collections::HashMap;
use std::sync::{Arc, OnceLock};

/// A number above that of every tensor so far, and below that of every later one.
pub(super) fn next_tensor_id() -> u64 {
    static TRACKED: OnceLock<Option<Var>> = OnceLock::new();
    // Detaching a variable is the cheapest way to a new id.
    let tracked = TRACKED.get_or_init(|| Var::zeros((), DType::F32, &Device::Cpu).ok());
    tracked.as_ref().map_or(0, |tracked| number_of(tracked.detach().id()))
}

/// Replaces each tracked output by an equal tensor whose backward pass `listener` hears.
pub(super) fn attach(outputs: &mut Outputs<'_>, listener: &Arc<dyn Listener>) -> Option<Refusal> {
    let mut tensors = Vec::new();
    outputs(&mut |output| tensors.extend(output.downcast_ref::<Tensor>().cloned()));
    let graphs: HashMap<_, _> = tensors.iter().map(|output| (output.id(), output.sorted_nodes())).collect();
    if graphs.values().all(Vec::is_empty) {
        return Some(if graphs.is_empty() { Refusal::NoTensor } else { Refusal::Untracked });
    }

    // Replacing an output that feeds another would part its gradient's terms into two sums.
    let mut last: HashMap<_, _> = graphs.iter().collect();
    for node in graphs.values().flat_map(|nodes| nodes.iter().skip(1)) {
        last.remove(&node.id());
    }
    let (mut taps, mut refusal) = (Taps { listener, of_nodes: HashMap::new(), end: None }, None);
    let mut joined = HashMap::new();
    for (id, nodes) in last {
        match taps.join(nodes) {
            Ok(output) => joined.extend(output.map(|output| (id, output))),
            Err(cause) => refusal = Some(cause),
        }
    }
    outputs(&mut |output| {
        let Some(output) = output.downcast_mut::<Tensor>() else { return };
        if let Some(equal) = joined.get(&output.id()) {
            *output = equal.clone();
        }
    });
    refusal
}

/// Several outputs share their taps, so that each still fires once.
struct Taps<'a> {
    listener: &'a Arc<dyn Listener>,
    of_nodes: HashMap<TensorId, Tensor>,
    end: Option<Tensor>,
}

impl Taps<'_> {
    /// The stand-in for the first of `nodes`. `None` where the forward call did not compute it.
    fn join(&mut self, nodes: &[&Tensor]) -> std::result::Result<Option<Tensor>, Refusal> {
        let is_own = |node: &&&Tensor| !node.is_variable() && self.call_of(node).is_some();
        let Some(output) = nodes.first().filter(is_own) else { return Ok(None) };
        let strides = Strides::of(output.layout()).ok_or(Refusal::Strides)?;
        let taps = self.list(nodes, output.device());
        let joined = taps.and_then(|taps| join::join(&taps, output, strides, self.listener.clone()));
        // A backtrace may follow the first line.
        let failed = |error: Error| error.to_string().lines().take(1).collect();
        joined.map(Some).map_err(|error| Refusal::Failed(failed(error)))
    }

    fn list(&mut self, nodes: &[&Tensor], device: &Device) -> Result<Tensor> {
        let mut taps = Vec::new();
        let mut older = OlderNodes::default();
        for &node in nodes.iter().filter(|node| !node.is_variable()) {
            let event = self.call_of(node).map_or(Event::Left, Event::Reached);
            if event != Event::Left {
                older = OlderNodes::default();
            } else if older.keeps_its_place(node) {
                continue;
            }
            let tap = self.of_nodes.get(&node.id()).cloned().map_or_else(|| self.tap(node, event), Ok)?;
            self.of_nodes.insert(node.id(), tap.clone());
            taps.push(tap);
        }
        // candle visits only what leads to a variable. This one never gets a gradient.
        let anchor = Var::zeros((), DType::F32, device)?;
        let end = self.end.take().map_or_else(|| self.tap(&anchor, Event::Finished), Ok)?;
        taps.extend([self.tap(&anchor, Event::Left)?, self.end.insert(end).clone()]);
        taps.reverse();
        Tensor::cat(&taps, 0)
    }

    fn call_of(&self, node: &Tensor) -> Option<usize> {
        self.listener.call_of(number_of(node.id()))
    }

    fn tap(&self, node: &Tensor, event: Event) -> Result<Tensor> {
        node.apply_op1(Tap { listener: self.listener.clone(), event })
    }
}

/// A run of nodes from before the forward call. A tap on each would double the graph at every step
/// of a recurrence, so only those get one that the latest tap's own walk would misplace.
#[derive(Default)]
struct OlderNodes<'a> {
    tapped: Option<&'a Tensor>,
    walk: Option<std::vec::IntoIter<&'a Tensor>>,
}

impl<'a> OlderNodes<'a> {
    fn keeps_its_place(&mut self, node: &'a Tensor) -> bool {
        let is_walked = self.tapped.is_some_and(|tapped| {
            let walk = self.walk.get_or_insert_with(|| tapped.sorted_nodes().into_iter());
            walk.any(|walked| walked.id() == node.id())
        });
        if !is_walked {
            *self = Self { tapped: Some(node), walk: None };
        }
        is_walked
    }
}

struct Tap {
    listener: Arc<dyn Listener>,
    event: Event,
}

fn one_zero<S: BackendStorage<Device: BackendDevice<Storage = S>>>(beside: &S) -> Result<(S, Shape)> {
    let shape = Shape::from(1);
    Ok((beside.device().zeros_impl(&shape, DType::F32)?, shape))
}

impl CustomOp1 for Tap {
    fn name(&self) -> &'static str {
        "layer-profiler-tap"
    }

    fn cpu_fwd(&self, node: &CpuStorage, _: &Layout) -> Result<(CpuStorage, Shape)> {
        one_zero(node)
    }

    fn cuda_fwd(&self, node: &CudaStorage, _: &Layout) -> Result<(CudaStorage, Shape)> {
        one_zero(node)
    }

    fn metal_fwd(&self, node: &MetalStorage, _: &Layout) -> Result<(MetalStorage, Shape)> {
        one_zero(node)
    }

    fn bwd(&self, node: &Tensor, _: &Tensor, _: &Tensor) -> Result<Option<Tensor>> {
        self.listener.hear(self.event, &|| drop(node.device().synchronize()));
        Ok(None)
    }
}
