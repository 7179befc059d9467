//! Where each tensor of a run first shows. A tensor is known by its sketch.

use std::collections::HashMap;

use profiler_model::profile::{SketchedCall, SketchedTensor};

use crate::runs::ports::model::Model;

pub(super) type Identity = (u64, Vec<u32>);

pub(super) fn identity(tensor: &SketchedTensor) -> Identity {
    (tensor.whole.count, tensor.whole.sums.iter().map(|sum| sum.to_bits()).collect())
}

#[derive(Clone, Copy)]
pub(super) struct Origin<'a> {
    /// On the counter of the calls.
    pub time: u64,
    /// The call of the layer whose own code made it. `None` where the program gave it to the model.
    pub maker: Option<(usize, &'a SketchedCall)>,
    /// The operation that gave it, if that was seen.
    pub operation: Option<&'a SketchedCall>,
}

pub(super) struct Origins<'a>(HashMap<Identity, Origin<'a>>);

impl<'a> Origins<'a> {
    pub fn of(model: &Model<'a>, first_pass: u32) -> Self {
        let calls = model.profile.sketched_calls.iter().filter(|call| call.pass >= first_pass);
        let mut events: Vec<_> =
            calls.flat_map(|call| [(call.began, false, call), (call.ended, true, call)]).collect();
        events.sort_by_key(|&(time, is_end, _)| (time, is_end));
        let (mut origins, mut open) = (HashMap::new(), Vec::<(usize, &SketchedCall)>::new());
        for (time, is_end, call) in events {
            open.retain(|(_, outer)| outer.ended >= time);
            let operation = (is_end && call.op.is_some()).then_some(call);
            let origin = Origin { time, maker: open.last().copied(), operation };
            for tensor in if is_end { &call.outputs } else { &call.inputs } {
                origins.entry(identity(tensor)).or_insert(origin);
            }
            if !is_end && call.op.is_none() {
                open.extend(model.by_path.get(call.layer.as_str()).map(|&node| (node, call)));
            }
        }
        Self(origins)
    }

    pub fn get(&self, tensor: &SketchedTensor) -> Origin<'a> {
        self.0.get(&identity(tensor)).copied().unwrap_or(Origin { time: 0, maker: None, operation: None })
    }
}
