//! One row's measurements, from those of its places.

use super::Circumstances;
use super::device_time::Total;
use super::layout::Part;
use super::samples;
use super::view::Item;
use super::work::Share;
use crate::tally::{MetricTally, Named, Sums};
use profiler_model::distribution::Distribution;
use profiler_model::hash::FastMap;
use profiler_model::profile::{Metric, NativeFunction, Pass, Signature};
use profiler_model::rules::sum_known;
use profiler_model::signature::Packed;
use profiler_model::stats::{Missing, Stats};

#[derive(Default)]
pub(super) struct RowSums<'a> {
    /// The calls of each child that the row holds and did not call.
    held_calls: FastMap<&'a str, u64>,
    stats: Stats,
    times: Distribution,
    idle_ns: Option<u64>,
    work: Share,
    device: Total,
    signatures: Vec<Signature>,
    metrics: Named<MetricTally>,
    functions: Vec<NativeFunction>,
}

impl<'a> RowSums<'a> {
    /// `is_nested`: a finished call of the same row is around the item, and has its time already.
    pub fn add(&mut self, item: &Item<'a>, is_nested: bool) {
        if let Some(sums) = item.sums.filter(|_| item.part == Part::Leaf) {
            self.add_dissolved(sums);
            return self.add_signatures(item, sums);
        }
        if let Some(held) = item.held.filter(|_| !is_nested) {
            *self.held_calls.entry(held.place.row_name()).or_default() += held.stats.timed_calls();
            let Stats { missing, total_ns, cpu_ns, launch_time, .. } = held.stats;
            self.stats.merge(&Stats { missing, total_ns, cpu_ns, launch_time, ..held.stats.only_heap() });
        }
        self.stats.interleaved |= item.is_interleaved;
        if !is_nested {
            self.work.merge(item.work.total);
            self.device.add(&item.device);
            self.stats.merge(&item.carried);
        }
        let Some(sums) = item.sums else { return };
        self.add_beside_calls(sums);
        if is_nested {
            return self.stats.merge(&sums.stats.as_recursive());
        }
        self.stats.merge(&sums.stats);
        self.times.merge(&sums.times);
        self.device.add_times(sums);
        sum_known(&mut self.idle_ns, sums.rare().idle_ns);
        if item.part != Part::Wrapper {
            self.add_signatures(item, sums);
        }
    }

    fn add_signatures(&mut self, item: &Item<'_>, sums: &Sums) {
        let setting_names = item.label().op.map_or(&[][..], |site| site.settings);
        for seen in sums.signatures.iter().filter(|_| item.role().is_call()) {
            let words = seen.words();
            let mut signature =
                words.map_or_else(|| record!(Signature { other: true }), |words| words.unpack(setting_names));
            let counts = words.filter(|_| !item.work.replaces_body).and_then(Packed::count);
            signature.calls = seen.calls;
            signature.total_ns = seen.total_ns;
            signature.flops = counts.and_then(|counts| counts.flops.times(seen.calls).get());
            self.signatures.push(signature);
        }
    }

    /// Adds what is a phase's or a helper's own, which has no row.
    pub fn add_dissolved(&mut self, sums: &Sums) {
        self.stats.merge(&sums.stats.only_self());
        self.add_beside_calls(sums);
    }

    fn add_beside_calls(&mut self, sums: &Sums) {
        self.stats.merge(&sums.rare().carried.only_self());
        add_metrics(&mut self.metrics, sums);
        self.device.add_self(sums);
        self.functions.extend_from_slice(&sums.rare().functions);
    }

    /// `None` where no call has finished.
    pub fn into_pass(self, circumstances: &Circumstances) -> Option<Pass> {
        let Self { mut stats, mut work, .. } = self;
        if stats.calls == 0 {
            stats.calls = self.held_calls.values().copied().max().unwrap_or(0);
        }
        if stats.calls == 0 {
            return None;
        }
        // A phase that has ended in a call that is still open has no total to be part of yet.
        if stats.recursive_calls == 0 {
            stats.self_ns = stats.self_ns.min(stats.total_ns);
        }
        if stats.interleaved {
            stats = Stats { missing: Missing::HEAP.and(Missing::CPU), self_ns: 0, ..stats };
            work = Share::default();
        }
        let mut pass = circumstances.pass(stats, &self.times);
        // Its time is not that of single calls.
        pass.latency = pass.latency.filter(|_| self.held_calls.is_empty());
        pass.busy_ns = self.idle_ns.map(|idle| stats.total_ns.saturating_sub(idle));
        pass.set_signatures(self.signatures, circumstances.settings().max_signatures);
        pass.flops = work.flops();
        pass.flops_complete = work.is_complete();
        pass.elementwise_flops = work.elementwise_flops();
        pass.bytes_moved = work.counts.bytes.get();
        pass.counted_ns = work.counted_ns.min(stats.total_ns);
        pass.metrics = to_records(&self.metrics);
        if !stats.interleaved {
            pass.functions = samples::listed(self.functions);
            (pass.device_ns, pass.device) = self.device.into_records(stats.launch_time);
        }
        Some(pass)
    }
}

impl Circumstances {
    /// A row with the figures that add up, and those that follow from them alone.
    pub(super) fn pass(&self, mut stats: Stats, times: &Distribution) -> Pass {
        if !self.counts_heap() || stats.supplied_calls == stats.calls {
            stats.missing = stats.missing.and(Missing::HEAP);
        }
        if stats.timed_calls() == 0 {
            stats = stats.with_cpu(None);
        }
        stats.launch_time |= self.hidden_gpu_api.is_some();
        let mean_ns = stats.total_ns.checked_div(stats.timed_calls()).unwrap_or(0);
        let mut pass =
            record!(Pass { latency: times.latency(), too_short: mean_ns < self.shortest_reliable_ns() });
        stats.write_to(&mut pass);
        pass
    }
}

pub(super) fn add_metrics(metrics: &mut Named<MetricTally>, sums: &Sums) {
    for (name, tally) in sums.rare().metrics.iter() {
        metrics.entry_within(name, usize::MAX).merge(*tally);
    }
}

pub(super) fn to_records(metrics: &Named<MetricTally>) -> Vec<Metric> {
    let metric = |(name, tally): (&str, &MetricTally)| {
        let finite = |value: f64| Some(value).filter(|value| value.is_finite() && tally.count > 0);
        record!(Metric {
            name: name.into(),
            count: tally.count,
            non_finite: tally.non_finite,
            sum: finite(tally.sum),
            min: finite(tally.min),
            max: finite(tally.max),
        })
    };
    metrics.iter().map(metric).collect()
}
