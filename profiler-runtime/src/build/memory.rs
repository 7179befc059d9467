//! The heap as a whole, and the rows of checkpoints.

use super::Circumstances;
use super::layout::Layout;
use crate::clock;
use crate::collect::{self, Gathered, HeapSums};
use crate::heap::Totals;
use profiler_model::hash::FastMap;
use profiler_model::profile::{HeapPeak, Holder, Memory, Note, NoteKind, Profile, Scope, SizeClass};
use profiler_model::sort::sort_by_key;
use std::cmp::Reverse;

pub(super) fn add(
    profile: &mut Profile,
    gathered: &Gathered<'_>,
    layout: &Layout,
    circumstances: &Circumstances,
) {
    let Gathered { recorded, consumer, growth } = gathered;
    if circumstances.counts_heap() && recorded.heap.peak.is_some() {
        profile.memory = heap(&recorded.heap, layout);
        profile.memory.growth = growth.growing.clone();
        for growth in &mut profile.memory.growth {
            growth.layer = growth.layer.as_deref().and_then(|path| shown(layout, path));
        }
    }
    let mut devices = recorded.warmup.devices.clone();
    devices.merge(&recorded.ledger.devices);
    profile.memory.snapshots = consumer.snapshots.entries.clone();
    profile.memory.pools = devices.pools;
    if let Some(peak) = profile.memory.peak.as_ref().filter(|_| profile.system.sampling.is_some()) {
        let sampled = &mut profile.system.usage.process.heap_bytes.peak;
        *sampled = Some(sampled.unwrap_or(0.0).max(peak.bytes as f64));
    }
    let scopes = profile.scopes.len();
    for (name, passage) in consumer.checkpoints.iter() {
        let is_taken = profile.scopes[..scopes].iter().any(|scope| scope.name == name);
        let name = if is_taken { format!("{name} (checkpoint)") } else { name.into() };
        let pass = circumstances.pass(passage.stats, &passage.times);
        profile.scopes.push(record!(Scope { name: name, checkpoint: true, pass: pass }));
    }
    profile.notes.extend(notes(gathered, devices.failure));
}

fn shown(layout: &Layout, recorded: &str) -> Option<String> {
    Some(layout.show(recorded).path.to_string()).filter(|path| !path.is_empty())
}

fn heap(sums: &HeapSums, layout: &Layout) -> Memory {
    let traffic = &sums.traffic;
    let now = Totals::now();
    let classes = traffic.sizes.iter().enumerate().filter(|&(_, &count)| count > 0);
    record!(Memory {
        allocations: Some(traffic.allocations()),
        frees: Some(traffic.frees),
        live_blocks: Some(now.net_blocks().max(0) as u64),
        live_bytes: Some(now.net_bytes().max(0) as u64),
        sizes: classes
            .map(|(power, &count)| record!(SizeClass { from_bytes: 1 << power, count: count }))
            .collect(),
        lifetimes: sums.lifetimes.clone(),
        peak: sums.peak.as_deref().map(|peak| heap_peak(peak, layout)),
    })
}

fn heap_peak(
    collect::HeapPeak { moment, layer, holders: recorded }: &collect::HeapPeak,
    layout: &Layout,
) -> HeapPeak {
    let (mut holders, mut positions) = (Vec::<Holder>::new(), FastMap::default());
    for (path, backward, held) in recorded {
        let Some(path) = shown(layout, path) else { continue };
        let position = *positions.entry((path, *backward)).or_insert_with_key(|(path, backward)| {
            holders.push(record!(Holder { layer: Some(path.clone()), backward: *backward }));
            holders.len() - 1
        });
        holders[position].bytes += held.bytes;
        holders[position].other_thread_bytes += if held.is_by_others { held.bytes } else { 0 };
    }
    let mut rest = moment.bytes;
    for holder in &mut holders {
        // Other threads go on while the blocks are read, which can show a few too many.
        holder.bytes = holder.bytes.min(rest);
        holder.other_thread_bytes = holder.other_thread_bytes.min(holder.bytes);
        rest -= holder.bytes;
    }
    holders.push(record!(Holder { bytes: rest }));
    holders.retain(|holder| holder.bytes > 0);
    let order = |holder: &Holder| {
        (Reverse(holder.bytes), holder.layer.is_none(), holder.layer.clone(), holder.backward)
    };
    sort_by_key(&mut holders, order);
    record!(HeapPeak {
        bytes: moment.bytes,
        at_ns: moment.at_ns,
        step: (moment.step <= clock::steps_ended()).then_some(moment.step),
        layer: layer.as_ref().and_then(|(path, _)| shown(layout, path)),
        backward: layer.as_ref().is_some_and(|&(_, backward)| backward),
        holders: holders,
    })
}

fn notes(
    Gathered { consumer, growth, .. }: &Gathered<'_>,
    failure: Option<String>,
) -> impl Iterator<Item = Note> + use<> {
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
        (NoteKind::DeviceWait, failure.map(unwaited)),
        (NoteKind::Other, consumer.snapshots.refused.as_ref().map(refused)),
        (NoteKind::LimitReached, consumer.snapshots.is_thinned.then(|| thinned.into())),
        (NoteKind::LimitReached, growth.has_overflowed.then(|| overflowed.into())),
    ]
    .into_iter()
    .filter_map(|(kind, message)| Some(Note::new(kind, message?)))
}
