//! Compares two runs whose layers may have other names, as a port's and its original's do.
//!
//! `pairing` finds the layers that are the same, and `times` and `values` compare them.

mod comparable;
mod kind;
mod map;
mod model;
mod pairing;
pub(super) mod plot;
mod precision;
mod records;
pub(super) mod sections;
mod times;
mod values;
mod weights;

use std::collections::{HashMap, HashSet};

use profiler_model::profile::Profile;
use serde::Serialize;

pub use self::map::LayerMap;
use self::model::Model;
use self::pairing::Pairing;
pub use self::records::{
    Cause, Divergence, Errors, Evidence, KindTime, LayerError, Operation, Pair, Unmatched,
};
use self::times::Times;
use self::values::Trace;
use super::halves::model_passes;
use crate::redact::Redactor;

/// Which layers of two runs are the same, and how their times and values compare.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Comparison {
    /// The runs are of two implementations of one model, and not of one program.
    pub is_port: bool,
    /// By falling loss of own time.
    pub pairs: Vec<Pair>,
    /// The base's layers with no counterpart, in the order in which they ran.
    pub unmatched_base: Vec<Unmatched>,
    /// The new run's layers with none.
    pub unmatched_new: Vec<Unmatched>,
    /// By falling loss. They add up to a forward pass.
    pub kinds: Vec<KindTime>,
    /// `None` unless both runs have values.
    pub errors: Option<Errors>,
    /// `None` where the values agree, or could not be compared.
    pub first_divergence: Option<Divergence>,
    #[serde(skip)]
    pub(super) passes: [f64; 2],
    #[serde(skip)]
    pub(super) warnings: Vec<String>,
    #[serde(skip)]
    pub(super) is_one_framework: bool,
    #[serde(skip)]
    has_values: [bool; 2],
}

impl Comparison {
    pub(super) fn of(profiles: [&Profile; 2], map: &LayerMap) -> Self {
        let models = profiles.map(Model::of);
        let pairing = Pairing::of(models.each_ref(), map);
        let is_port = !pairing.is_one_program && !pairing.links.is_empty();
        let passes = model_passes(&profiles);
        let times = Times::of(&pairing, (!is_port).then(|| [passes[0], passes[1]]));
        let trace = Trace::of(&pairing);

        let (mut outputs, mut largest) = (Vec::new(), vec![None::<f64>; pairing.links.len()]);
        for (link, output) in trace.iter().flat_map(Trace::errors) {
            largest[link] = Some(output.error.max(largest[link].unwrap_or(0.0)));
            outputs.push(output);
        }
        let mut pairs = Vec::new();
        for (link, &error) in largest.iter().enumerate() {
            pairs.extend(times.pairs(link).into_iter().map(|pair| Pair { error, ..pair }));
        }
        pairs.sort_by(|one, other| other.loss_ns().total_cmp(&one.loss_ns()));
        Self {
            is_port,
            pairs,
            unmatched_base: times.unmatched(0),
            unmatched_new: times.unmatched(1),
            kinds: times.kinds(),
            first_divergence: trace.as_ref().and_then(Trace::divergence),
            errors: trace.map(|trace| Errors {
                dtype: trace.precision.dtype,
                tolerance: trace.precision.tolerance,
                outputs,
            }),
            passes: times.passes,
            warnings: comparable::warnings(&pairing, is_port.then_some(times.passes)),
            is_one_framework: models[0].shares_framework_with(&models[1]),
            has_values: profiles.map(|profile| !profile.sketched_calls.is_empty()),
        }
    }

    /// The time of a forward pass on each side.
    pub(super) fn pass_ns(&self) -> [f64; 2] {
        [self.kinds.iter().map(|kind| kind.base_ns).sum(), self.kinds.iter().map(|kind| kind.new_ns).sum()]
    }

    /// The base with each paired layer under its path in the new run, so that the two compare by path.
    /// `None` where that changes nothing.
    pub(super) fn renamed(&self, base: &Profile) -> Option<Profile> {
        let renamed = self.pairs.iter().filter(|pair| !pair.fused && pair.base != pair.new);
        let mut names: HashMap<&str, String> = renamed.map(|pair| (&*pair.base, pair.new.clone())).collect();
        if names.is_empty() {
            return None;
        }
        // A layer with no pair must not be taken for one that only has its path.
        let taken: HashSet<_> = names.values().cloned().collect();
        for layer in base.layers.iter().filter(|layer| taken.contains(&layer.path)) {
            names.entry(&layer.path).or_insert_with(|| format!("{} (base)", layer.path));
        }
        let mut base = base.clone();
        let callers = base.ops.iter_mut().flat_map(|op| &mut op.callers);
        let callers = callers.chain(base.scopes.iter_mut().flat_map(|scope| &mut scope.callers));
        let in_layers =
            base.layers.iter_mut().flat_map(|layer| layer.parent.iter_mut().chain([&mut layer.path]));
        for path in in_layers.chain(callers.filter_map(|caller| caller.layer.as_mut())) {
            if let Some(name) = names.get(path.as_str()) {
                path.clone_from(name);
            }
        }
        Some(base)
    }

    pub(super) fn redact(&mut self, redactor: &mut Redactor) {
        let mut names: Vec<&mut String> = Vec::new();
        for pair in &mut self.pairs {
            names.extend([&mut pair.base, &mut pair.new]);
            names.extend(pair.base_parts.iter_mut().chain(&mut pair.new_parts).chain(&mut pair.parent));
            names.extend(pair.slowest_operation.as_mut().map(|operation| &mut operation.name));
        }
        for layer in self.unmatched_base.iter_mut().chain(&mut self.unmatched_new) {
            names.extend([&mut layer.path, &mut layer.kind].into_iter().chain(&mut layer.counted_in));
        }
        names.extend(self.kinds.iter_mut().map(|kind| &mut kind.kind));
        for output in self.errors.iter_mut().flat_map(|errors| &mut errors.outputs) {
            names.extend([&mut output.base, &mut output.new]);
        }
        names.into_iter().for_each(|name| redactor.name(name));
        if let Some(first) = &mut self.first_divergence {
            first.redact(redactor);
        }
    }
}

impl Divergence {
    pub(super) fn redact(&mut self, redactor: &mut Redactor) {
        for name in
            [&mut self.base, &mut self.new].into_iter().chain(&mut self.input_of).chain(&mut self.operation)
        {
            redactor.name(name);
        }
        for source in self.source.iter_mut().chain(&mut self.base_source) {
            redactor.source(source);
        }
        self.likely_causes.iter_mut().for_each(|cause| redactor.prose(cause));
    }
}
