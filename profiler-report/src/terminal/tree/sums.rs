//! The figures of one row of the tree, over all the layers that it stands for.

use profiler_model::profile::{Layer, Pass};

use super::super::cells::is_partly_counted;
use super::super::sum;

pub(super) struct Sums<'a> {
    /// Whether any call has finished.
    pub(super) finished: bool,
    pub(super) calls: u64,
    pub(super) total_ns: u64,
    pub(super) self_ns: u64,
    pub(super) backward_ns: Option<u64>,
    pub(super) too_short: bool,
    /// `None` where the layers differ.
    pub(super) outputs: Option<&'a [Vec<u64>]>,
    pub(super) params: Option<u64>,
    pub(super) allocated_bytes: Option<u64>,
    pub(super) peak_bytes: Option<u64>,
    pub(super) flops: Option<u128>,
    pub(super) partly_counted: bool,
}

impl<'a> Sums<'a> {
    /// Every figure of `wrapped` but its self time is part of those of `members` already.
    pub(super) fn of(all: &'a [Layer], members: &[usize], wrapped: &[usize]) -> Self {
        let layers = || members.iter().map(|&layer| &all[layer]);
        let passes = || layers().flat_map(Layer::passes);
        let known = |pick: fn(&Pass) -> Option<u64>| passes().filter_map(pick);
        let mut outputs =
            layers().filter_map(|layer| layer.forward.as_ref()).map(|pass| &pass.output_shapes[..]);
        let first_outputs = outputs.next().unwrap_or_default();
        let total_ns = sum(layers().map(Layer::total_ns));
        Self {
            finished: passes().next().is_some(),
            calls: sum(layers().map(super::calls)),
            total_ns,
            self_ns: sum(members.iter().chain(wrapped).map(|&layer| all[layer].self_ns())),
            backward_ns: layers()
                .filter_map(|layer| Some(layer.backward.as_ref()?.total_ns))
                .reduce(u64::saturating_add),
            too_short: sum(passes().filter(|pass| !pass.too_short).map(|pass| pass.total_ns)) <= total_ns / 2
                && passes().any(|pass| pass.too_short),
            outputs: outputs.all(|shapes| shapes == first_outputs).then_some(first_outputs),
            params: layers()
                .filter_map(|layer| layer.total_params.or(layer.params))
                .reduce(u64::saturating_add),
            allocated_bytes: known(|pass| pass.allocated_bytes).reduce(u64::saturating_add),
            peak_bytes: known(|pass| pass.peak_bytes).max(),
            flops: passes().filter_map(|pass| pass.flops).reduce(u128::saturating_add),
            partly_counted: is_partly_counted(sum(passes().map(|pass| pass.counted_ns)), total_ns),
        }
    }

    pub(super) fn flops_per_second(&self) -> Option<f64> {
        let flops = self.flops.filter(|&flops| flops > 0 && self.total_ns > 0 && !self.too_short)?;
        Some(flops as f64 * 1e9 / self.total_ns as f64)
    }
}
