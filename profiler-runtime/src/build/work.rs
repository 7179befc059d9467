//! Counts each node's FLOPs and traffic, with its children's.
//!
//! A node's own work is the first that it has of: its `flops` option, its formula, and the work of
//! the operations in its body. Child layers add to that.

use super::view::{Item, View};
use crate::tally::{SignatureSums, Sums};
use crate::tree::Role;
use profiler_model::signature::Packed;
use profiler_model::work::{Count, Counts};

#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Work {
    pub total: Share,
    /// What its option or its formula counts.
    pub direct: Counts,
    /// Its option stands for the operations in its body.
    pub replaces_body: bool,
}

/// The work of some nodes.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Share {
    pub counts: Counts,
    pub counted_ns: u64,
    /// A call with nothing below it has no known formula.
    pub has_gap: bool,
}

impl Share {
    pub fn merge(&mut self, other: Self) {
        self.counts.merge(other.counts);
        self.counted_ns = self.counted_ns.saturating_add(other.counted_ns);
        self.has_gap |= other.has_gap;
    }

    /// A sum of 0 would claim that what was not counted does no work.
    pub fn flops(&self) -> Option<u128> {
        self.counts.flops.get().filter(|&flops| flops > 0 || !self.has_gap)
    }

    pub fn elementwise_flops(&self) -> Option<u128> {
        self.counts.elementwise_flops.get().filter(|&flops| flops > 0 || !self.has_gap)
    }
}

#[derive(Clone, Copy, Default)]
struct Below {
    body: Share,
    layers: Share,
    layers_ns: u64,
    has_rows: bool,
}

pub(super) fn count(view: &mut View<'_>) {
    let mut below = vec![Below::default(); view.items.len()];
    for position in (0..view.items.len()).rev() {
        let (item, under) = (&mut view.items[position], below[position]);
        let own = own_work(item, &under);
        item.work.total = own;
        item.work.total.merge(under.layers);

        let Some(parent) = item.parent.map(|parent| &mut below[parent]) else { continue };
        parent.has_rows |= under.has_rows || item.role().is_call();
        if item.role() == Role::Layer {
            parent.layers.merge(item.work.total);
            parent.layers_ns = parent.layers_ns.saturating_add(item.total_ns());
        } else {
            parent.body.merge(own);
            parent.layers.merge(under.layers);
            parent.layers_ns = parent.layers_ns.saturating_add(under.layers_ns);
        }
    }
}

fn own_work(item: &mut Item<'_>, below: &Below) -> Share {
    let Some(sums) = item.sums else { return below.body };
    let (given, by_formula) = (sums.rare().given, by_formula(sums));
    let is_counted_below =
        below.body.counts.flops != Count::Empty || below.layers.counts.flops != Count::Empty;
    let mut own = match given.flops {
        Count::Known(_) => {
            let counts = Counts { bytes: tensor_traffic(item, sums), ..given };
            (item.work.direct, item.work.replaces_body) = (counts, true);
            Share { counts, counted_ns: item.total_ns().saturating_sub(below.layers_ns), has_gap: false }
        }
        Count::Unknown => {
            item.work.replaces_body = true;
            Share { has_gap: true, ..Share::default() }
        }
        Count::Empty if by_formula.counts.flops != Count::Empty && !is_counted_below => {
            item.work.direct = by_formula.counts;
            by_formula
        }
        Count::Empty => {
            let is_bare_call = !below.has_rows && item.calls() > 0 && item.role().is_call();
            Share { has_gap: below.body.has_gap || is_bare_call, ..below.body }
        }
    };
    own.counts.bytes = given.bytes.or(own.counts.bytes);
    own
}

fn by_formula(sums: &Sums) -> Share {
    let mut share =
        Share { counts: sums.rare().unsigned, counted_ns: sums.rare().unsigned_ns, has_gap: false };
    for seen in &sums.signatures {
        if let Some(counts) = seen.words().and_then(Packed::count) {
            share.merge(Share {
                counts: counts.times(seen.calls),
                counted_ns: seen.total_ns,
                has_gap: false,
            });
        }
    }
    share
}

/// The arguments, the results and the weights, once for each call.
fn tensor_traffic(item: &Item<'_>, sums: &Sums) -> Count {
    let parameters = item.description.and_then(|known| known.parameters.as_ref());
    let weights: u128 =
        parameters.into_iter().flatten().filter_map(|parameter| parameter.bytes).map(u128::from).sum();
    let each =
        |seen: &SignatureSums| (seen.words()?.tensor_bytes()? + weights).checked_mul(seen.calls.into());
    let total = sums.signatures.iter().map(each).try_fold(0u128, |sum, bytes| sum.checked_add(bytes?));
    total.filter(|&bytes| bytes > 0).map_or(Count::Empty, Count::Known)
}
