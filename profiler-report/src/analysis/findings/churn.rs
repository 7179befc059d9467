//! Memory that is allocated and freed over and over.

use profiler_model::profile::{Effort, FindingKind, FindingRule, Unit};

use super::draft::{Advice, Draft};
use super::facts::{Facts, Node, and_more, heaviest, time};
use crate::terminal::units::{amount, bytes, percent};

const MANY_BLOCKS_A_CALL: f64 = 1000.0;
/// With a block this often, allocating is a real part of the time.
const MOST_NS_A_BLOCK: f64 = 500.0;
const KERNEL_HEAVY: f64 = 0.2;
/// Pages were faulted in this many times as often as the process ever had pages.
const REFAULTED: f64 = 5.0;
const SMALLEST_PAGE: f64 = 4096.0;

const REUSE_BUFFERS: Advice = Advice {
    effort: Effort::Medium,
    text: "Move allocations out of the inner loop: keep a scratch buffer in the layer, reserve capacity, and \
        use one flat `Vec` in place of a `Vec` of `Vec`s.",
    example: Some(
        "self.scratch.clear(); // keeps its capacity\nself.scratch.extend(row.iter().map(|x| x * scale));",
    ),
};
const KEEP_PAGES: Advice = Advice {
    effort: Effort::Low,
    text: "The allocator gives large blocks back to the system, which must then clear new pages for the next \
        ones. Reuse large buffers, use an allocator that keeps them (mimalloc, jemalloc), or tell glibc to.",
    example: Some("MALLOC_TRIM_THRESHOLD_=1000000000 MALLOC_MMAP_THRESHOLD_=33554432 ./program"),
};

pub(super) fn allocation_churn(facts: &Facts) -> Option<Draft> {
    small_blocks(facts).or_else(|| large_blocks(facts))
}

fn draft(message: String) -> Draft {
    Draft::new(FindingKind::Memory, FindingRule::AllocationChurn, "Allocation churn", message)
}

fn small_blocks(facts: &Facts) -> Option<Draft> {
    let calls = |node: &Node| node.layer.passes().map(|pass| pass.calls as f64).sum::<f64>().max(1.0);
    let churning = facts.measured().filter_map(|node| {
        let blocks = facts.own(node, |pass| Some(pass.allocations? as f64))?;
        (blocks >= MANY_BLOCKS_A_CALL * calls(node) && node.own_ns <= MOST_NS_A_BLOCK * blocks)
            .then_some((node, blocks))
    });
    let rows: Vec<(&Node, f64)> = churning.collect();
    let ns = rows.iter().map(|(node, _)| node.own_ns).sum();
    let (saving, &(worst, blocks)) = (facts.time_saving(ns)?, heaviest(&rows, |(node, _)| node.own_ns)?);
    let message = format!(
        "`{}` allocates {} blocks in each call, one every {}. Such code takes {}, in {}.",
        worst.layer.path,
        amount((blocks / calls(worst)).round()),
        time(worst.own_ns / blocks),
        facts.describe(ns),
        if rows.len() > 1 {
            and_more(&worst.layer.path, rows.len(), "layer")
        } else {
            "that layer alone".into()
        },
    );
    let draft = draft(message)
        .at(worst.layer)
        .share(facts.share(ns))
        .evidence("blocks in each call", blocks / calls(worst), Unit::Number)
        .evidence("time between blocks", worst.own_ns / blocks, Unit::Nanoseconds);
    Some(draft.advise(&REUSE_BUFFERS, saving))
}

fn large_blocks(facts: &Facts) -> Option<Draft> {
    let process = &facts.usage()?.process;
    let (user_ns, kernel_ns) = (process.user_ns? as f64, process.system_ns? as f64);
    let (faults, resident) = (process.minor_faults.total? as f64, process.rss_bytes.peak?);
    let allocated = facts.profile.totals.allocated_bytes? as f64;
    let in_kernel = kernel_ns / (user_ns + kernel_ns);
    if !(in_kernel >= KERNEL_HEAVY && allocated.min(faults * SMALLEST_PAGE) >= REFAULTED * resident) {
        return None;
    }
    let saving = facts.time_saving(in_kernel * facts.whole_ns)?;
    let own_bytes = |node: &&Node| facts.own(node, |pass| Some(pass.allocated_bytes? as f64)).unwrap_or(0.0);
    let sizes = facts.measured().map(|node| (node, own_bytes(&node)));
    let message = format!(
        "The run allocated {} but never held more than {}. It took {} page faults, and {} of its CPU time was \
         in the kernel.",
        bytes(allocated),
        bytes(resident),
        amount(faults),
        percent(in_kernel),
    );
    let draft = draft(message)
        .at(heaviest(sizes, |&(_, size)| size).map(|(node, _)| node.layer))
        .share(in_kernel)
        .evidence("allocated", allocated, Unit::Bytes)
        .evidence("page faults", faults, Unit::Number)
        .evidence("CPU time in the kernel", in_kernel, Unit::Share);
    Some(draft.advise(&KEEP_PAGES, saving))
}
