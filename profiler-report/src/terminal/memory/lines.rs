//! The heap as a whole, in sentences.

use profiler_model::profile::{Growth, HeapPeak, LifetimeClass, Memory, MemorySnapshot, Pool, SizeClass};

use crate::terminal::cells::{self, lead};
use crate::terminal::layout::Text;
use crate::terminal::{sum, units};

/// How many entries of a list a line names.
const NAMED: usize = 3;

pub(crate) fn lines(memory: &Memory) -> Vec<(&'static str, Text)> {
    cells::present([
        ("Peak", memory.peak.as_ref().map(peak)),
        ("Held by", memory.peak.as_ref().and_then(holders)),
        ("Growing", listed(memory.growth.iter().map(growth))),
        ("Blocks", blocks(memory)),
        ("Lifetimes", lifetimes(&memory.lifetimes)),
        ("Pools", listed(memory.pools.iter().map(pool))),
        ("Supplied", supplied(&memory.snapshots)),
    ])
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

fn listed(mut entries: impl Iterator<Item = String>) -> Option<Text> {
    let named: Vec<_> = entries.by_ref().take(NAMED).collect();
    let more = match entries.count() {
        0 => String::new(),
        more => format!(", and {} more", units::exact(more as u64)),
    };
    (!named.is_empty()).then(|| Text::plain(named.join(", ") + &more))
}

fn peak(peak: &HeapPeak) -> Text {
    let step = peak.step.map(|step| format!(", in step {}", units::exact(step))).unwrap_or_default();
    let under = owner(peak.layer.as_deref(), peak.backward);
    lead(bytes(peak.bytes), format!(" live at {}{step}, under {under}", units::time(peak.at_ns)))
}

fn holders(peak: &HeapPeak) -> Option<Text> {
    let holders = peak.holders.iter();
    listed(holders.map(|of| format!("{} {}", owner(of.layer.as_deref(), of.backward), bytes(of.bytes))))
}

fn growth(growth: &Growth) -> String {
    let (who, rate) = (owner(growth.layer.as_deref(), false), units::bytes(growth.bytes_per_step.round()));
    format!("{who} {rate} a step since step {}", units::exact(growth.since_step))
}

fn blocks(memory: &Memory) -> Option<Text> {
    let size = memory.live_bytes.map(|live| format!(" ({})", bytes(live))).unwrap_or_default();
    let commonest = memory.sizes.iter().max_by_key(|class| class.count);
    let parts = [
        memory.allocations.map(|count| format!("{} allocated", units::exact(count))),
        memory.frees.map(|count| format!("{} freed", units::exact(count))),
        memory.live_blocks.map(|count| format!("{} live{size}", units::exact(count))),
        commonest.map(|class| format!("most often {}", size_range(class))),
    ];
    parts.into_iter().flatten().reduce(|text, part| text + ", " + &part).map(Text::plain)
}

fn lifetimes(classes: &[LifetimeClass]) -> Option<Text> {
    let (all, mut so_far) = (sum(classes.iter().map(|class| class.count)), 0u64);
    let median = classes.iter().find(|class| {
        so_far = so_far.saturating_add(class.count);
        so_far >= all.div_ceil(2)
    });
    let end = |class: &LifetimeClass| units::time(lifetime_end(class));
    let (size, half, longest) =
        (bytes(sum(classes.iter().map(|class| class.bytes))), end(median?), end(classes.last()?));
    Some(Text::plain(format!(
        "large blocks freed: {} ({size}), half within {half}, all within {longest}",
        units::exact(all)
    )))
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

/// The latest and the highest level of each name, in the order in which the names first came.
pub(crate) fn levels(snapshots: &[MemorySnapshot]) -> Vec<(&str, u64, u64)> {
    let (mut levels, mut positions) = (Vec::new(), std::collections::HashMap::new());
    for MemorySnapshot { name, bytes, .. } in snapshots {
        let position = *positions.entry(name).or_insert_with(|| {
            levels.push((&**name, 0, 0));
            levels.len() - 1
        });
        let (_, latest, highest) = &mut levels[position];
        (*latest, *highest) = (*bytes, *bytes.max(highest));
    }
    levels
}

fn supplied(snapshots: &[MemorySnapshot]) -> Option<Text> {
    listed(levels(snapshots).into_iter().map(|(name, latest, highest)| {
        let peak = if highest > latest { format!(" (highest {})", bytes(highest)) } else { String::new() };
        format!("`{name}` {}{peak}", bytes(latest))
    }))
}
