//! One row's measurements, from those of its nodes.

use super::Circumstances;
use super::view::Item;
use super::work::Share;
use crate::collect::{Sums, Tree};
use crate::heap::HeapUse;
use crate::tally::{MetricTally, RareTally};
use crate::timing::Timing;
use profiler_model::profile::{Metric, Pass, Signature, TensorShape};
use profiler_model::signature::Packed;
use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};

pub(super) struct Gathered<'a> {
    tree: &'a Tree,
    timing: Timing,
    recursive_calls: u64,
    self_ns: u64,
    heap: HeapUse,
    self_allocated: u64,
    rare: RareTally,
    work: Share,
    /// `None` for a region, which has no tensors.
    signatures: Option<Vec<Signature>>,
    with_metrics: Vec<&'a Sums>,
}

impl<'a> Gathered<'a> {
    pub fn new(tree: &'a Tree, has_signatures: bool) -> Self {
        let (timing, heap, rare, work, with_metrics) = Default::default();
        let signatures = has_signatures.then(Vec::new);
        Self {
            tree,
            timing,
            recursive_calls: 0,
            self_ns: 0,
            heap,
            self_allocated: 0,
            rare,
            work,
            signatures,
            with_metrics,
        }
    }

    pub fn add(&mut self, item: &Item<'a>, is_nested: bool) {
        if !is_nested {
            self.work.merge(item.work.total);
            self.heap.merge(item.heap());
        }
        let Some(sums) = item.sums else { return };
        self.add_self(sums);
        self.recursive_calls += sums.rare.recursive_calls;
        if is_nested {
            self.recursive_calls += sums.timing.calls;
            return;
        }
        self.timing.merge(&sums.timing);
        self.rare.merge(&sums.rare);
        let setting_names = item.label().op.map_or(&[][..], |site| site.settings);
        let unpack = |(&id, tally): (&u32, &crate::tally::SignatureTally)| {
            let words = self.tree.signatures.get(id).as_deref().map(Packed);
            let mut signature =
                words.map_or_else(|| record!(Signature { other: true }), |words| words.unpack(setting_names));
            (signature.calls, signature.total_ns) = (tally.calls, tally.total_ns);
            let counted = words.filter(|_| !item.work.replaces_body).and_then(Packed::count);
            signature.flops = counted.and_then(|counted| counted.flops.checked_mul(tally.calls.into()));
            signature
        };
        if let Some(signatures) = &mut self.signatures {
            signatures.extend(sums.signatures.iter().map(unpack));
        }
    }

    pub fn add_self(&mut self, sums: &'a Sums) {
        self.self_ns = self.self_ns.saturating_add(sums.self_ns);
        self.self_allocated = self
            .self_allocated
            .saturating_add(sums.self_allocated)
            .saturating_add(sums.rare.carried_self_allocated);
        if !sums.metrics.is_empty() {
            self.with_metrics.push(sums);
        }
    }

    pub fn into_pass(self, circumstances: &Circumstances) -> Option<Pass> {
        let Self { timing, heap, rare, work, .. } = self;
        let calls = Some(timing.calls + self.recursive_calls).filter(|&calls| calls > 0)?;
        let signatures =
            join_equal(self.signatures.unwrap_or_default(), circumstances.settings.max_signatures);
        let usual = signatures.iter().find(|signature| !signature.other);
        let shapes = |tensors: &Vec<TensorShape>| tensors.iter().map(|tensor| tensor.shape.clone()).collect();
        let has_heap = circumstances.counts_heap() && rare.supplied_calls < calls;
        let counted = |bytes| has_heap.then_some(bytes);
        Some(record!(Pass {
            calls: calls,
            recursive_calls: self.recursive_calls,
            total_ns: timing.total_ns,
            // A phase that has ended in a call that is still open has no total to be part of yet.
            self_ns: if self.recursive_calls == 0 { self.self_ns.min(timing.total_ns) } else { self.self_ns },
            busy_ns: rare.idle_ns.map(|idle| timing.total_ns.saturating_sub(idle)),
            cpu_ns: (rare.boundary.cpu_calls == timing.calls && timing.calls > 0)
                .then_some(rare.boundary.cpu_ns),
            launch_time: rare.boundary.is_launch,
            supplied_calls: rare.supplied_calls,
            latency: timing.latency(),
            too_short: timing.total_ns.checked_div(timing.calls).unwrap_or(0)
                < circumstances.shortest_reliable_ns(),
            input_shapes: usual.map(|signature| shapes(&signature.inputs)).unwrap_or_default(),
            output_shapes: usual.map(|signature| shapes(&signature.outputs)).unwrap_or_default(),
            signatures: signatures,
            flops: work.flops(),
            elementwise_flops: work.elementwise_flops(),
            bytes_moved: work.tally.bytes.get(),
            counted_ns: work.counted_ns.min(timing.total_ns),
            allocated_bytes: counted(heap.allocated),
            allocations: counted(heap.allocations),
            self_allocated_bytes: counted(self.self_allocated),
            other_thread_bytes: counted(rare.other_thread_bytes),
            net_bytes: has_heap.then_some(heap.net),
            peak_bytes: counted(heap.peak),
            metrics: metrics(self.tree, self.with_metrics),
        }))
    }
}

/// One entry for each distinct signature, the most frequent first, and the "other" entry last.
fn join_equal(all: Vec<Signature>, limit: usize) -> Vec<Signature> {
    if all.len() <= 1 {
        return all;
    }
    let mut positions = HashMap::new();
    let position_of = |signature| {
        let &Signature { ref inputs, ref outputs, ref settings, truncated, other, .. } = signature;
        let next = positions.len();
        *positions.entry((inputs, outputs, settings, truncated, other)).or_insert(next)
    };
    let positions: Vec<usize> = all.iter().map(position_of).collect();
    let mut joined: Vec<Signature> = Vec::new();
    for (signature, position) in all.into_iter().zip(positions) {
        match joined.get_mut(position) {
            Some(equal) => absorb(equal, &signature),
            None => joined.push(signature),
        }
    }
    joined.sort_by_key(|signature| (signature.other, Reverse(signature.calls)));
    let kept = joined.iter().take(limit).take_while(|signature| !signature.other).count();
    if kept < joined.len() {
        let mut other = record!(Signature { other: true });
        joined.drain(kept..).for_each(|signature| absorb(&mut other, &signature));
        joined.push(other);
    }
    joined
}

fn absorb(sum: &mut Signature, signature: &Signature) {
    sum.calls = sum.calls.saturating_add(signature.calls);
    sum.total_ns = sum.total_ns.saturating_add(signature.total_ns);
    sum.flops = sum.flops.zip(signature.flops).and_then(|(one, other)| one.checked_add(other));
}

pub(super) fn metrics<'a>(tree: &Tree, sums: impl IntoIterator<Item = &'a Sums>) -> Vec<Metric> {
    let mut tallies: BTreeMap<u32, MetricTally> = BTreeMap::new();
    for (&name, &tally) in sums.into_iter().flat_map(|sums| &sums.metrics) {
        tallies.entry(name).or_default().merge(tally);
    }
    let metric = |(name, tally): (u32, MetricTally)| {
        let finite = |value: f64| Some(value).filter(|value| value.is_finite() && tally.count > 0);
        record!(Metric {
            name: tree.metric_names.get(name).to_string(),
            count: tally.count,
            non_finite: tally.non_finite,
            sum: finite(tally.sum),
            min: finite(tally.min),
            max: finite(tally.max),
        })
    };
    tallies.into_iter().map(metric).collect()
}
