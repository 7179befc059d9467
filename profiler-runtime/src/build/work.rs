//! Counts each node's FLOPs and traffic, with its children's.
//!
//! A node's own work is the first that it has of: its `flops` option, its formula, and the work of
//! the operations and the free helpers in its body. Child layers add to that.

use super::layout::Part;
use super::unseen::Gap;
use super::view::{Basis, Item, View};
use crate::site::{ClueKind, Loops};
use crate::tally::{SignatureSums, Sums};
use crate::tree::Role;
use crate::weights::is_traced;
use profiler_model::profile::OpCategory;
use profiler_model::signature::Packed;
use profiler_model::work::{Count, Counts};

#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Work {
    pub total: Share,
    /// What its option or its formula counts.
    pub direct: Counts,
    /// Its option stands for the operations in its body.
    pub replaces_body: bool,
    /// Why it may compute products of its own that are not counted.
    pub gap: Option<Gap>,
}

/// The work of some nodes.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Share {
    pub counts: Counts,
    pub counted_ns: u64,
    /// Some of them have a [`Gap`].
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

    /// `None` where there is nothing to count.
    pub fn is_complete(&self) -> Option<bool> {
        (self.has_gap || self.counts.flops != Count::Empty).then(|| self.flops().is_some() && !self.has_gap)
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
        if item.part == Part::Loading {
            continue;
        }
        let own = own_work(item, &under, view.basis);
        item.work.total = own;
        item.work.total.merge(under.layers);

        let Some(parent) = item.parent.map(|parent| &mut below[parent]) else { continue };
        parent.has_rows |= under.has_rows || (item.role().is_call() && item.part != Part::Dissolved);
        if !item.is_in_body() {
            parent.layers.merge(item.work.total);
            parent.layers_ns = parent.layers_ns.saturating_add(item.total_ns());
        } else {
            parent.body.merge(own);
            parent.layers.merge(under.layers);
            parent.layers_ns = parent.layers_ns.saturating_add(under.layers_ns);
        }
    }
}

fn own_work(item: &mut Item<'_>, below: &Below, basis: Basis<'_>) -> Share {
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
            item.work.gap = Some(Gap::FailedOption);
            Share::default()
        }
        Count::Empty if by_formula.counts.flops != Count::Empty && !is_counted_below => {
            item.work.direct = by_formula.counts;
            item.work.gap = item.signatures().any(|words| is_uncounted(item, words)).then_some(Gap::Formula);
            by_formula
        }
        Count::Empty => {
            let is_called = item.calls() > 0 && item.role().is_call();
            item.work.gap = gap_in(item, below.has_rows, basis).filter(|_| is_called);
            if is_called
                && item.role() == Role::Layer
                && item.work.gap.is_none()
                && !is_counted_below
                && !below.layers.has_gap
            {
                item.work.direct.flops = Count::Known(0);
            }
            let mut own = below.body;
            own.counts.flops.merge(item.work.direct.flops);
            own
        }
    };
    own.has_gap |= item.work.gap.is_some();
    own.counts.bytes = given.bytes.or(own.counts.bytes);
    own
}

/// Whether a call may have computed a product that its formula could not count.
fn is_uncounted(item: &Item<'_>, words: Packed<'_>) -> bool {
    let category = item.label().op.and_then(|site| site.work).map(|work| work.formula.category());
    let may_multiply =
        category.is_none_or(|category| matches!(category, OpCategory::Matmul | OpCategory::Convolution));
    may_multiply && words.count().is_none() && !words.failed()
}

/// For a call that has no count of its own.
fn gap_in(item: &Item<'_>, has_rows: bool, Basis { clues, settings, .. }: Basis<'_>) -> Option<Gap> {
    if !settings.shapes || !settings.ops {
        return Some(Gap::Settings);
    }
    if item.label().op.is_some_and(|site| site.work.is_some()) {
        return item.signatures().any(|words| is_uncounted(item, words)).then_some(Gap::Formula);
    }
    if item.role() == Role::Op {
        return (!has_rows || !is_traced()).then_some(Gap::Operation);
    }
    let functions = item.description.map_or(&[][..], |known| &known.functions);
    let loops = |loops| functions.iter().any(|function| function.info.loops == loops);
    let has_opaque_tensors = item.signatures().any(Packed::has_opaque_tensor);
    // A traced framework records its products wherever they are called.
    let sees_all = is_traced() && has_opaque_tensors;
    if functions.is_empty() {
        let is_seen_through = sees_all
            || item.label().name.is_empty()
            || item.description.is_some_and(|known| known.is_closure);
        (!has_rows || !is_seen_through).then_some(Gap::Opaque)
    } else if loops(Loops::Product) {
        Some(Gap::Loops)
    } else if sees_all {
        None
    } else if functions.iter().any(|function| function.info.is_shallow) {
        Some(Gap::Shallow)
    } else if let Some(function) = clues.of(functions).find(|clue| clue.kind != ClueKind::Field) {
        Some(Gap::Function(function.name))
    } else {
        let is_plain_helper = functions.iter().all(|function| function.is_helper()) && !loops(Loops::Plain);
        (!has_rows && !has_opaque_tensors && !is_plain_helper).then_some(Gap::Loops)
    }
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
