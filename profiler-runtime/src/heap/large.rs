//! Who allocated each large block that is live, and which of them were live at the peak.
//!
//! Nothing is added up while the program runs. A block bears the number of the latest peak at its
//! birth, so one that is older than the present peak was live at it. If such a block is freed, it
//! moves to a list that the next peak empties.
//!
//! The table is written with plain stores. A block that finds its bucket full, or loses its entry to
//! another thread in the same instant, has no owner.

use super::{Owner, spread};
use crate::place::Place;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};

const WAYS: usize = 8;
const BUCKET_BITS: u32 = 12;
const BUCKETS: usize = 1 << BUCKET_BITS;
/// The low bits of [`STATE`], which count the released blocks.
const RELEASED_BITS: u32 = 24;
/// The birth of a block that is kept only for its lifetime.
const NEVER_HELD: u64 = u64::MAX;

#[repr(align(64))]
struct Addresses([AtomicUsize; WAYS]);

#[repr(align(32))]
struct Block {
    held: Held,
    birth: AtomicU64,
    /// 1 more than the time of its birth, or 0.
    born_ns: AtomicU64,
}

struct Held {
    /// `None` until some span adopts the block.
    owner: Owner,
    bytes: AtomicU64,
}

impl Held {
    const fn new() -> Self {
        Self { owner: Owner::none(), bytes: AtomicU64::new(0) }
    }
}

static ADDRESSES: [Addresses; BUCKETS] =
    [const { Addresses([const { AtomicUsize::new(0) }; WAYS]) }; BUCKETS];
static BLOCKS: [Block; BUCKETS * WAYS] =
    [const { Block { held: Held::new(), birth: AtomicU64::new(0), born_ns: AtomicU64::new(0) } };
        BUCKETS * WAYS];
static RELEASED: [Held; BUCKETS * WAYS] = [const { Held::new() }; BUCKETS * WAYS];

#[repr(align(128))]
struct State(AtomicU64);

/// The number of the peak, and the length of [`RELEASED`].
static STATE: State = State(AtomicU64::new(0));

#[inline(always)]
fn peak_number() -> u64 {
    STATE.0.load(Relaxed) >> RELEASED_BITS
}

pub(super) fn on_peak() {
    STATE.0.store((peak_number() + 1) << RELEASED_BITS, Relaxed);
}

#[inline(always)]
fn find(address: usize, accepts: impl Fn(usize) -> bool) -> Option<(&'static AtomicUsize, &'static Block)> {
    let bucket = (spread(address) >> (u64::BITS - BUCKET_BITS)) as usize;
    let entries = &ADDRESSES[bucket].0;
    let way = entries.iter().position(|entry| accepts(entry.load(Relaxed)))?;
    // Way by way, so that a few blocks touch few pages.
    Some((&entries[way], &BLOCKS[way * BUCKETS + bucket]))
}

/// `is_held`: the block has an owner, or may be adopted.
#[inline(always)]
pub(super) fn insert(
    address: usize,
    bytes: u64,
    owner: Option<&'static Place>,
    is_held: bool,
    now_ns: Option<u64>,
) {
    // The address is still there if the profiler itself freed the last block that had it.
    if let Some((entry, block)) = find(address, |known| known == 0 || known == address) {
        entry.store(address, Relaxed);
        block.held.owner.set(owner);
        block.held.bytes.store(bytes, Relaxed);
        block.birth.store(if is_held { peak_number() } else { NEVER_HELD }, Relaxed);
        block.born_ns.store(now_ns.map_or(0, |ns| ns.saturating_add(1)), Relaxed);
    }
}

/// Gives the time of the block's birth, if that was taken.
#[inline(always)]
pub(super) fn remove(address: usize) -> Option<u64> {
    let (entry, block) = find(address, |known| known == address)?;
    if block.birth.load(Relaxed) < peak_number() {
        release(&block.held);
    }
    let born_ns = block.born_ns.load(Relaxed).checked_sub(1);
    entry.store(0, std::sync::atomic::Ordering::Release);
    born_ns
}

#[cold]
fn release(held: &Held) {
    if let Some(released) = RELEASED.get(released_in(STATE.0.fetch_add(1, Relaxed))) {
        released.owner.set(held.owner.get());
        released.bytes.store(held.bytes.load(Relaxed), Relaxed);
    }
}

fn released_in(state: u64) -> usize {
    (state & ((1 << RELEASED_BITS) - 1)) as usize
}

pub(super) fn adopt(address: usize, place: &'static Place) {
    find(address, |known| known == address).map(|(_, block)| block.held.owner.claim(place));
}

fn live() -> impl Iterator<Item = (&'static AtomicUsize, &'static Block)> {
    // A bucket fills from its first way, but any way may have been emptied since.
    let ways = |(bucket, entries): (usize, &'static Addresses)| {
        let taken = entries.0.iter().enumerate().filter(|(_, entry)| entry.load(Relaxed) != 0);
        taken.map(move |(way, entry)| (entry, &BLOCKS[way * BUCKETS + bucket]))
    };
    ADDRESSES.iter().enumerate().flat_map(ways)
}

pub(super) fn forget_all() {
    live().for_each(|(entry, _)| entry.store(0, Relaxed));
}

/// A block that was freed before any span could adopt it lived within the call that saw the peak.
pub(super) fn live_at_peak(at: Option<&'static Place>) -> impl Iterator<Item = (&'static Place, u64)> {
    let (released, peak) = (RELEASED.iter().take(released_in(STATE.0.load(Relaxed))), peak_number());
    let still_live = live().filter(move |(_, block)| block.birth.load(Relaxed) < peak);
    released
        .map(move |held| (held, held.owner.get().or(at)))
        .chain(still_live.map(|(_, block)| (&block.held, block.held.owner.get())))
        .filter_map(|(held, owner)| Some((owner?, held.bytes.load(Relaxed))))
}
