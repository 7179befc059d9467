//! Sums over a whole view.

use super::device_time::Total;
use super::params::Whole;
use super::rows::Rows;
use super::samples;
use super::view::{Item, View};
use super::work::Share;
use crate::tree::Role;
use profiler_model::profile::Totals;
use profiler_model::stats::Stats;

/// What an item's children inherit.
#[derive(Clone, Copy, Default)]
struct Around {
    /// A finished call of any row is around it.
    in_row: bool,
    /// A finished call of a layer or an operation is.
    in_work: bool,
    /// The direction of the innermost layer with a finished call.
    backward: Option<bool>,
    /// An option stands for the operations here.
    is_replaced: bool,
}

#[derive(Default)]
struct Sum {
    calls: u64,
    total_ns: u64,
    heap: Stats,
    device: Total,
    is_launch: bool,
    /// Forward, then backward.
    layer_ns: [i128; 2],
    work: [Share; 2],
    work_ns: u64,
    counted_ns: u64,
}

pub(super) fn of(view: &View<'_>, rows: &Rows<'_>, weights: &Whole<'_>) -> Totals {
    let params = weights.sizes.with_children;
    let (mut sum, mut inherited) = (Sum::default(), Vec::<Around>::with_capacity(view.items.len()));
    for item in &view.items {
        let around = item.parent.map(|parent| inherited[parent]).unwrap_or_default();
        inherited.push(sum.add(item, around, item.place.is_backward()));
    }
    let [forward, backward] = sum.work;
    let mut both = forward;
    both.merge(backward);
    let [forward_ns, backward_ns] = sum.layer_ns.map(|ns| ns.clamp(0, u64::MAX.into()) as u64);
    let has_heap = rows.circumstances.counts_heap() && sum.calls > 0;
    let (device_ns, device) = sum.device.into_records(sum.is_launch);
    record!(Totals {
        params: params.map(|size| size.count),
        param_bytes: params.and_then(|size| size.bytes),
        params_complete: weights.sizes.is_complete(),
        loaded_params: weights.loaded,
        flops: forward.flops(),
        flops_complete: forward.is_complete(),
        backward_flops: backward.flops(),
        elementwise_flops: both.elementwise_flops(),
        flop_coverage: (sum.work_ns > 0).then(|| sum.counted_ns as f64 / sum.work_ns as f64),
        calls: sum.calls,
        total_ns: sum.total_ns,
        forward_ns: forward_ns,
        backward_ns: backward_ns,
        device_ns: device_ns,
        device: device,
        allocated_bytes: has_heap.then_some(sum.heap.allocated_bytes),
        other_thread_bytes: has_heap.then_some(sum.heap.other_thread_bytes),
        net_bytes: has_heap.then_some(sum.heap.net_bytes),
        peak_bytes: has_heap.then_some(sum.heap.peak_bytes),
        functions: samples::in_rows(view),
    })
}

impl Sum {
    fn add(&mut self, item: &Item<'_>, around: Around, backward: bool) -> Around {
        let (role, total_ns) = (item.role(), item.total_ns());
        let is_row = role != Role::Phase && item.calls() > 0 && !item.is_interleaved && item.part.has_row();
        let is_work = is_row && role != Role::Scope;
        let is_layer = is_row && role == Role::Layer;
        if role != Role::Phase {
            self.calls += item.stats().calls;
        }
        if is_row && !around.in_row {
            self.total_ns = self.total_ns.saturating_add(total_ns);
            self.heap.merge(&item.heap());
            self.device.add(&item.device);
            self.is_launch |= item.stats().launch_time;
        }
        if let Some(sums) = item.sums.filter(|_| is_row || around.in_row) {
            self.device.add_self(sums);
        }
        if is_work && !around.in_work {
            self.work_ns = self.work_ns.saturating_add(total_ns);
            self.counted_ns = self.counted_ns.saturating_add(item.work.total.counted_ns.min(total_ns));
        }
        if is_layer && around.backward != Some(backward) {
            self.layer_ns[usize::from(backward)] += i128::from(total_ns);
            if let Some(outer) = around.backward {
                self.layer_ns[usize::from(outer)] -= i128::from(total_ns);
            }
        }
        let is_replaced = around.is_replaced && item.is_in_body();
        if !is_replaced {
            let has_gap = item.work.gap.is_some();
            self.work[usize::from(backward)].merge(Share {
                counts: item.work.direct,
                counted_ns: 0,
                has_gap,
            });
        }
        Around {
            in_row: around.in_row || is_row,
            in_work: around.in_work || is_work,
            backward: if is_layer { Some(backward) } else { around.backward },
            is_replaced: is_replaced || item.work.replaces_body,
        }
    }
}
