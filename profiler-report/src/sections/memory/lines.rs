//! The heap as a whole, in sentences.

use profiler_model::profile::{Growth, HeapPeak, LifetimeClass, Memory, Pool, SizeClass};

use crate::document::phrases::OTHER_HOLDERS;
use crate::document::{Document, Text};
use crate::rows::heap::{self, Held};
use crate::rows::levels;
use crate::sections::cells::lead;
use crate::slices::sum;
use crate::units;

/// How many entries of a list a line names.
const NAMED: usize = 3;

pub(crate) fn fields(memory: &Memory) -> Document {
    let mut out = Document::default();
    if let Some(highest) = &memory.peak {
        out.field("Peak", peak(highest));
        out.field("Held by", holders(highest));
    }
    out.field("Growing", listed(&memory.growth, growth));
    out.field("Blocks", blocks(memory));
    out.field("Lifetimes", lifetimes(&memory.lifetimes));
    out.field("Pools", listed(&memory.pools, pool));
    out.field("Supplied", listed(&levels(&memory.snapshots), supplied));
    out
}

fn bytes(count: u64) -> String {
    units::bytes(count as f64)
}

fn owner(layer: Option<&str>, backward: bool) -> String {
    match layer {
        Some(path) => format!("`{path}`{}", if backward { " (backward)" } else { "" }),
        None => "no layer".into(),
    }
}

fn listed<T>(entries: &[T], write: fn(&T) -> String) -> String {
    let named = units::list(", ", &entries[..entries.len().min(NAMED)], write);
    match entries.len().saturating_sub(NAMED) {
        0 => named,
        more => format!("{named}, and {} more", units::exact(more as u64)),
    }
}

fn peak(peak: &HeapPeak) -> Text {
    let step = peak.step.map(|step| format!(", in step {}", units::exact(step))).unwrap_or_default();
    let under = owner(peak.layer.as_deref(), peak.backward);
    lead(bytes(peak.bytes), format!(" live at {}{step}, under {under}", units::time(peak.at_ns)))
}

fn holders(peak: &HeapPeak) -> String {
    let parts = heap::held(peak);
    let list = listed(&parts, holder);
    let names_others = parts.iter().take(NAMED).any(|part| part.by_other_threads);
    if names_others && heap::is_shared(peak) { format!("{list}. {OTHER_HOLDERS}") } else { list }
}

fn holder(part: &Held) -> String {
    let who = if part.by_other_threads { "other threads".into() } else { owner(part.layer, part.backward) };
    format!("{who} {}", bytes(part.bytes))
}

fn growth(growth: &Growth) -> String {
    let (who, rate) = (owner(growth.layer.as_deref(), false), units::bytes(growth.bytes_per_step.round()));
    format!("{who} {rate} a step since step {}", units::exact(growth.since_step))
}

fn blocks(memory: &Memory) -> Option<String> {
    let size = memory.live_bytes.map(|live| format!(" ({})", bytes(live))).unwrap_or_default();
    let commonest = memory.sizes.iter().max_by_key(|class| class.count);
    let parts = [
        memory.allocations.map(|count| format!("{} allocated", units::exact(count))),
        memory.frees.map(|count| format!("{} freed", units::exact(count))),
        memory.live_blocks.map(|count| format!("{} live{size}", units::exact(count))),
        commonest.map(|class| format!("most often {}", size_range(class))),
    ];
    units::joined(", ", &parts)
}

fn lifetimes(classes: &[LifetimeClass]) -> Option<String> {
    let all = sum(classes, |class| class.count);
    let mut so_far = 0_u64;
    let median = classes.iter().find(|class| {
        so_far = so_far.saturating_add(class.count);
        so_far >= all.div_ceil(2)
    })?;
    Some(format!(
        "large blocks freed: {} ({}), half within {}, all within {}",
        units::exact(all),
        bytes(sum(classes, |class| class.bytes)),
        units::time(lifetime_end(median)),
        units::time(lifetime_end(classes.last()?)),
    ))
}

pub(super) fn lifetime_end(class: &LifetimeClass) -> u64 {
    class.from_ns.saturating_mul(2).max(1)
}

fn pool(pool: &Pool) -> String {
    let (used, reserved, peak) =
        (bytes(pool.used_bytes), bytes(pool.reserved_bytes), bytes(pool.peak_reserved_bytes));
    let highest = if pool.peak_reserved_bytes > pool.reserved_bytes {
        format!(" (highest {peak})")
    } else {
        String::new()
    };
    format!("`{}` {used} in use of {reserved} reserved{highest}", pool.device)
}

pub(super) fn size_range(class: &SizeClass) -> String {
    let last = class.from_bytes.saturating_add(1).checked_next_power_of_two().map_or(u64::MAX, |end| end - 1);
    if last == class.from_bytes {
        bytes(last)
    } else {
        format!("{} to {}", bytes(class.from_bytes), bytes(last))
    }
}

fn supplied(&(name, latest, highest): &(&str, u64, u64)) -> String {
    let peak = if highest > latest { format!(" (highest {})", bytes(highest)) } else { String::new() };
    format!("`{name}` {}{peak}", bytes(latest))
}
