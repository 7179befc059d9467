//! The calls that the `values` setting has sketched.

use crate::tree::Place;
use profiler_model::Device;
use profiler_model::hash::FastMap;
use profiler_model::profile::SketchedTensor;
use profiler_model::tensor::Library;
use std::sync::Arc;

/// One call of an outermost layer.
#[derive(Clone)]
pub(crate) struct PassId {
    pub root: Arc<Place>,
    /// Equal for the passes of one layer.
    pub key: u64,
    /// The count of passes begins anew in each round, for a new report.
    pub round: u64,
    pub number: u32,
    /// When it began.
    pub serial: u64,
}

pub(crate) struct Sketched {
    pub place: Arc<Place>,
    pub pass: PassId,
    pub began: u64,
    pub ended: u64,
    pub inputs: Vec<SketchedTensor>,
    pub outputs: Vec<SketchedTensor>,
}

#[derive(Default)]
pub(crate) struct SketchedCalls {
    pub calls: Vec<Arc<Sketched>>,
    /// For each layer's passes, the one round that is kept.
    rounds: FastMap<u64, u64>,
    pub library: Option<Library>,
    pub accelerator: Option<Device>,
}

impl SketchedCalls {
    pub fn add(&mut self, call: Sketched, library: Option<Library>, accelerator: Option<Device>) {
        self.calls.push(Arc::new(call));
        self.meet(library, accelerator);
    }

    pub fn merge(&mut self, later: &Self) {
        for call in &later.calls {
            if *self.rounds.entry(call.pass.key).or_insert(call.pass.round) == call.pass.round {
                self.calls.push(call.clone());
            }
        }
        self.meet(later.library, later.accelerator);
    }

    fn meet(&mut self, library: Option<Library>, accelerator: Option<Device>) {
        self.library = self.library.or(library);
        self.accelerator = self.accelerator.or(accelerator);
    }
}
