//! The heap as a whole, and the rows of checkpoints.

use super::Circumstances;
use crate::collect::Books;
use crate::heap::Totals;
use crate::heap::peak::Peak;
use crate::memory::{MemoryBooks, Passage};
use crate::place::Place;
use crate::steps;
use profiler_model::profile::{
    HeapPeak, Holder, LifetimeClass, Memory, Note, NoteKind, Pass, Profile, Scope, SizeClass,
};
use std::cmp::Reverse;

pub(super) fn add(profile: &mut Profile, books: &Books, circumstances: &Circumstances) {
    let memory = &books.memory;
    if circumstances.counts_heap() && memory.peak.is_some() {
        profile.memory = heap(memory);
    }
    profile.memory.snapshots = memory.snapshots.entries.clone();
    profile.memory.pools = memory.devices.pools.clone();
    if let Some(peak) = profile.memory.peak.as_ref().filter(|_| profile.system.sampling.is_some()) {
        let sampled = &mut profile.system.usage.process.heap_bytes.peak;
        *sampled = Some(sampled.unwrap_or(0.0).max(peak.bytes as f64));
    }
    let scopes = profile.scopes.len();
    for passage in &memory.checkpoints.in_order {
        let mut row = checkpoint(passage, circumstances);
        if profile.scopes[..scopes].iter().any(|scope| scope.name == row.name) {
            row.name += " (checkpoint)";
        }
        profile.scopes.push(row);
    }
    profile.notes.extend(notes(memory));
}

fn heap(books: &MemoryBooks) -> Memory {
    let (traffic, now) = (&books.traffic, Totals::now());
    let classes = traffic.sizes.iter().enumerate().filter(|&(_, &count)| count > 0);
    let lifetime =
        |(&from_ns, &(count, bytes))| record!(LifetimeClass { from_ns: from_ns, count: count, bytes: bytes });
    record!(Memory {
        allocations: Some(traffic.allocations()),
        frees: Some(traffic.frees),
        live_blocks: Some(now.net_blocks().max(0) as u64),
        live_bytes: Some(now.net_bytes().max(0) as u64),
        sizes: classes
            .map(|(power, &count)| record!(SizeClass { from_bytes: 1 << power, count: count }))
            .collect(),
        lifetimes: books.lifetimes.iter().map(lifetime).collect(),
        peak: books.peak.as_ref().map(|(peak, holders)| heap_peak(peak, holders)),
        growth: books.growth.growing.clone(),
    })
}

fn heap_peak<'a>(
    peak: &Peak,
    owned: impl IntoIterator<Item = (&'a (&'static str, bool), &'a u64)>,
) -> HeapPeak {
    let mut rest = peak.bytes;
    let holder = |(&(path, backward), &bytes): (&(&str, bool), &u64)| {
        // Other threads go on while the blocks are read, which can show a few too many.
        let bytes = bytes.min(rest);
        rest -= bytes;
        record!(Holder { layer: Some(path.into()), backward: backward, bytes: bytes })
    };
    let mut holders: Vec<_> = owned.into_iter().map(holder).collect();
    holders.push(record!(Holder { bytes: rest }));
    holders.retain(|holder| holder.bytes > 0);
    holders.sort_by_key(|holder| Reverse(holder.bytes));
    let layer = peak.place.and_then(Place::layer);
    record!(HeapPeak {
        bytes: peak.bytes,
        at_ns: peak.at_ns,
        step: (peak.step <= steps::ended()).then_some(peak.step),
        layer: layer.map(|layer| layer.row_name().into()),
        backward: layer.is_some_and(|layer| layer.label.backward),
        holders: holders,
    })
}

fn checkpoint(passage: &Passage, circumstances: &Circumstances) -> Scope {
    let (Passage { timing, heap, .. }, has_heap) = (passage, circumstances.counts_heap());
    let pass = record!(Pass {
        calls: timing.calls,
        total_ns: timing.total_ns,
        cpu_ns: passage.cpu_ns,
        launch_time: passage.is_launch,
        latency: timing.latency(),
        too_short: timing.total_ns / timing.calls.max(1) < circumstances.shortest_reliable_ns(),
        allocated_bytes: has_heap.then_some(heap.allocated),
        allocations: has_heap.then_some(heap.allocations),
        net_bytes: has_heap.then_some(heap.net),
        peak_bytes: has_heap.then_some(heap.peak),
    });
    record!(Scope { name: passage.name.clone(), checkpoint: true, pass: pass })
}

fn notes(books: &MemoryBooks) -> impl Iterator<Item = Note> {
    let unwaited =
        |reason| format!("A device was not waited for, so some rows have only launch time: {reason}.");
    let refused = |(name, value): &(String, f64)| {
        format!(
            "`record_memory` was given {value} for `{name}`, which is no number of bytes, and left it out."
        )
    };
    let thinned =
        "Only some memory snapshots are kept, among them the highest and the latest of each recent name.";
    let overflowed =
        "Too many blocks were live at once for the search for leaks to follow them all, so it may miss one.";
    [
        (NoteKind::DeviceWait, books.devices.failure.as_ref().map(unwaited)),
        (NoteKind::Other, books.snapshots.refused.as_ref().map(refused)),
        (NoteKind::LimitReached, books.snapshots.is_thinned.then(|| thinned.into())),
        (NoteKind::LimitReached, books.growth.has_overflowed.then(|| overflowed.into())),
    ]
    .into_iter()
    .filter_map(|(kind, message)| Some(Note::new(kind, message?)))
}
