//! Memory that is allocated and freed over and over.

use profiler_model::profile::{FindingKind, FindingRule, FragmentationMethod, Unit};

use super::advice::{KEEP_PAGES, REUSE_BUFFER};
use super::draft::Draft;
use super::facts::{Facts, own_ns};
use crate::rows::LayerRow;
use crate::slices::{heaviest, pick, total};
use crate::units::{amount, bytes, percent, rounded_time};

const MANY_BLOCKS_A_CALL: f64 = 1000.0;
/// With a block this often, allocating is a real part of the time.
const MOST_NS_A_BLOCK: f64 = 500.0;
/// A call allocates this many times what it ever holds, at this rate or more.
const TURNED_OVER: f64 = 100.0;
const LEAST_BYTES_A_NS: f64 = 0.25;
const KERNEL_HEAVY: f64 = 0.2;
/// Pages were faulted in this many times as often as the process ever had pages.
const REFAULTED: f64 = 5.0;
const SMALLEST_PAGE: f64 = 4096.0;
/// The share of its time that a layer which churns gains by keeping a buffer.
const SPENT_ALLOCATING: f64 = 0.6;

fn draft(message: String) -> Draft {
    Draft::new(FindingKind::Memory, FindingRule::AllocationChurn, "Allocation churn", message)
}

/// How a layer's own code churns, if it does.
enum Churn {
    Blocks { each_call: f64, ns_each: f64 },
    Bytes { each_call: f64, peak: f64 },
}

fn churn(facts: &Facts, node: &LayerRow) -> Option<Churn> {
    // A framework's operations allocate their results, whatever the layer does.
    if !facts.allocates_alone(node) || !node.calls.is_empty() || facts.is_candle && node.sums.flops > Some(0)
    {
        return None;
    }
    let calls = total(&node.passes, |row| row.pass.calls as f64).max(1.0);
    if let Some(blocks) = facts.own(node, |pass| Some(pass.allocations? as f64))
        && blocks >= (MANY_BLOCKS_A_CALL * calls).max(own_ns(node) / MOST_NS_A_BLOCK)
    {
        return Some(Churn::Blocks { each_call: blocks / calls, ns_each: own_ns(node) / blocks });
    }
    let size = facts.own_bytes(node)?;
    let peak = node.sums.peak_bytes.filter(|&peak| peak > 0)? as f64;
    (size >= (TURNED_OVER * peak * calls).max(LEAST_BYTES_A_NS * own_ns(node)))
        .then_some(Churn::Bytes { each_call: size / calls, peak })
}

pub(super) fn within_calls(facts: &Facts) -> Option<Draft> {
    let rows = pick(&facts.measured, |&node| Some((node, churn(facts, node)?)));
    let ns = total(&rows, |(node, _)| own_ns(node));
    let saving = facts.time_saving(SPENT_ALLOCATING * ns)?;
    let (worst, churn) = heaviest(&rows, |(node, _)| own_ns(node))?;
    let tell = |what: String| {
        let (name, time) = (&worst.layer.path, facts.describe(ns));
        draft(match rows.len() {
            1 => format!("`{name}` allocates {what}. It takes {time}."),
            layers => format!("`{name}` allocates {what}. {layers} such layers take {time}."),
        })
    };
    let draft = match *churn {
        Churn::Blocks { each_call, ns_each } => tell(format!(
            "{} blocks in each call, one every {}",
            amount(each_call.round()),
            rounded_time(ns_each)
        ))
        .evidence("blocks in each call", each_call, Unit::Number)
        .evidence("time between blocks", ns_each, Unit::Nanoseconds),
        Churn::Bytes { each_call, peak } => tell(format!(
            "{} in each call, but never holds more than {}",
            bytes(each_call.round()),
            bytes(peak)
        ))
        .evidence("allocated in each call", each_call, Unit::Bytes)
        .evidence("peak within a call", peak, Unit::Bytes),
    };
    Some(draft.at(worst.layer).share(facts.share(ns)).advise(&REUSE_BUFFER, Some(saving), facts))
}

pub(super) fn across_calls(facts: &Facts) -> Option<Draft> {
    let process = &facts.whole_usage()?.process;
    let (user_ns, kernel_ns) = (process.user_ns? as f64, process.system_ns? as f64);
    let (faults, resident) = (process.minor_faults.total? as f64, process.rss_bytes.peak?);
    let allocated = facts.profile.totals.allocated_bytes? as f64;
    let in_kernel = kernel_ns / (user_ns + kernel_ns);
    if !(in_kernel >= KERNEL_HEAVY && allocated.min(faults * SMALLEST_PAGE) >= REFAULTED * resident) {
        return None;
    }
    let saving = facts.time_saving(in_kernel * facts.whole_ns)?;
    // The faults are the whole process's, and `allocated` may be mostly a loader's.
    let own_bytes = |node: &&LayerRow| facts.own_bytes(node).unwrap_or(0.0);
    let is_from_layers = total(&facts.measured, own_bytes) > (REFAULTED * resident).max(allocated / 2.0);
    let hungriest = heaviest(&facts.measured, own_bytes).filter(|_| is_from_layers);
    let message = format!(
        "The run allocated {} but never held more than {}. It took {} page faults, and {} of its CPU time was \
         in the kernel.",
        bytes(allocated),
        bytes(resident),
        amount(faults),
        percent(in_kernel),
    );
    let draft = draft(message)
        .at(hungriest.map(|node| node.layer))
        .share(in_kernel)
        .evidence("allocated", allocated, Unit::Bytes)
        .evidence("page faults", faults, Unit::Number)
        .evidence("CPU time in the kernel", in_kernel, Unit::Share);
    let is_glibc = facts
        .profile
        .system
        .fragmentation
        .as_ref()
        .is_some_and(|of| of.method == FragmentationMethod::Mallinfo);
    Some(if is_glibc { draft.advise(&KEEP_PAGES, Some(saving), facts) } else { draft.loses(in_kernel) })
}
