//! Who allocated each large block that is live, and which of them were live at the peak.
//!
//! Nothing is added up while the program runs. A block bears the number of the latest peak at its
//! birth, so one that is older than the present peak was live at it. If such a block is freed, it
//! moves to a list that the next peak empties.
//!
//! The table is written with plain stores. A block that finds its bucket full, or loses its entry to
//! another thread in the same instant, has no owner.

use super::{FIRST_OWNER, NO_OWNER, Owner, others, spread};
use std::sync::atomic::Ordering::{Relaxed, Release};
use std::sync::atomic::{AtomicU64, AtomicUsize};

const WAYS: usize = 8;
const BUCKET_BITS: u32 = 12;
const BUCKETS: usize = 1 << BUCKET_BITS;
/// The low bits of [`STATE`], which count the released blocks.
const RELEASED_BITS: u32 = 24;
/// The bit of a block's size which says that a thread with no open call allocated it. Such a block has
/// the count of publications at its birth in place of an owner, until a call adopts it.
const BY_OTHERS: u64 = 1 << 63;

#[repr(align(64))]
struct Addresses([AtomicUsize; WAYS]);

#[repr(align(32))]
struct Block {
    holding: Holding,
    birth: AtomicU64,
    /// 1 more than the time of its birth, or 0.
    born_ns: AtomicU64,
}

struct Holding {
    owner: AtomicU64,
    bytes: AtomicU64,
}

/// A block that was live at the peak.
pub(crate) struct Held {
    pub owner: Owner,
    pub bytes: u64,
    /// Another thread allocated it while the owner was open.
    pub is_by_others: bool,
}

impl Holding {
    const fn new() -> Self {
        Self { owner: AtomicU64::new(NO_OWNER), bytes: AtomicU64::new(0) }
    }

    /// When the block was published, if it has no owner.
    fn waits_since(&self) -> Option<u64> {
        Some(self.owner.load(Relaxed)).filter(|&word| word < FIRST_OWNER)
    }
}

static ADDRESSES: [Addresses; BUCKETS] =
    [const { Addresses([const { AtomicUsize::new(0) }; WAYS]) }; BUCKETS];
static BLOCKS: [Block; BUCKETS * WAYS] =
    [const { Block { holding: Holding::new(), birth: AtomicU64::new(0), born_ns: AtomicU64::new(0) } };
        BUCKETS * WAYS];
static RELEASED: [Holding; BUCKETS * WAYS] = [const { Holding::new() }; BUCKETS * WAYS];

#[repr(align(128))]
struct State(AtomicU64);

/// The number of the peak, and the length of [`RELEASED`].
static STATE: State = State(AtomicU64::new(0));

#[inline]
fn peak_number() -> u64 {
    STATE.0.load(Relaxed) >> RELEASED_BITS
}

pub(super) fn on_peak() {
    STATE.0.store((peak_number() + 1) << RELEASED_BITS, Relaxed);
}

/// Way by way, so that a few blocks touch few pages.
#[inline]
fn ways(bucket: usize) -> impl Iterator<Item = (&'static AtomicUsize, &'static Block)> {
    let entries = ADDRESSES.get(bucket).map_or(&[][..], |entries| &entries.0).iter().enumerate();
    entries.filter_map(move |(way, entry)| Some((entry, BLOCKS.get(way * BUCKETS + bucket)?)))
}

#[inline]
fn bucket_of(address: usize) -> impl Iterator<Item = (&'static AtomicUsize, &'static Block)> {
    ways((spread(address as u64) >> (u64::BITS - BUCKET_BITS)) as usize)
}

#[inline]
fn find(address: usize) -> Option<(&'static AtomicUsize, &'static Block)> {
    bucket_of(address).find(|(entry, _)| entry.load(Relaxed) == address)
}

#[inline]
pub(super) fn insert(address: usize, bytes: u64, owner: Owner, now_ns: Option<u64>) {
    // The address is still there if the profiler itself freed the last block that had it.
    let free = bucket_of(address).find(|(entry, _)| [0, address].contains(&entry.load(Relaxed)));
    // A data set that was loaded outside every call must not crowd the layers' blocks out.
    let unowned = || bucket_of(address).find(|(_, block)| block.holding.waits_since().is_some());
    if let Some((entry, block)) = free.or_else(unowned) {
        entry.store(address, Relaxed);
        let (owner, bytes) =
            if owner == NO_OWNER { (others::changes(), bytes | BY_OTHERS) } else { (owner, bytes) };
        block.holding.owner.store(owner, Relaxed);
        block.holding.bytes.store(bytes, Relaxed);
        block.birth.store(peak_number(), Relaxed);
        block.born_ns.store(now_ns.map_or(0, |ns| ns.saturating_add(1)), Relaxed);
    }
}

/// Gives the time of the block's birth, if that was taken.
#[inline]
pub(super) fn remove(address: usize) -> Option<u64> {
    let (entry, block) = find(address)?;
    if block.birth.load(Relaxed) < peak_number() {
        release(&block.holding);
    }
    let born_ns = block.born_ns.load(Relaxed).checked_sub(1);
    entry.store(0, Release);
    born_ns
}

#[cold]
fn release(holding: &Holding) {
    if let Some(released) = RELEASED.get(released_in(STATE.0.fetch_add(1, Relaxed))) {
        released.owner.store(holding.owner.load(Relaxed), Relaxed);
        released.bytes.store(holding.bytes.load(Relaxed), Relaxed);
    }
}

fn released_in(state: u64) -> usize {
    (state & ((1 << RELEASED_BITS) - 1)) as usize
}

/// Gives an owner to a block that has none.
pub(super) fn adopt(address: usize, owner: Owner) {
    if let Some((_, block)) = find(address).filter(|_| address != 0)
        && let Some(since) = block.holding.waits_since()
    {
        let _ = block.holding.owner.compare_exchange(since, owner, Relaxed, Relaxed);
    }
}

fn live() -> impl Iterator<Item = (&'static AtomicUsize, &'static Block)> {
    (0..BUCKETS).flat_map(ways).filter(|(entry, _)| entry.load(Relaxed) != 0)
}

pub(super) fn forget_all() {
    live().for_each(|(entry, _)| entry.store(0, Relaxed));
}

/// A block that was freed before it could be adopted goes to `adopter`, the call that saw the peak, if it
/// was published while that call was open.
pub(super) fn live_at_peak(adopter: Owner, open_since: u64) -> impl Iterator<Item = Held> {
    let released = RELEASED.iter().take(released_in(STATE.0.load(Relaxed)));
    let peak = peak_number();
    let still_live = live().filter(move |(_, block)| block.birth.load(Relaxed) < peak);
    let held = move |holding: &Holding| {
        let owner = match holding.waits_since() {
            Some(since) => (since >= open_since).then_some(adopter)?,
            None => holding.owner.load(Relaxed),
        };
        let bytes = holding.bytes.load(Relaxed);
        Some(Held { owner, bytes: bytes & !BY_OTHERS, is_by_others: bytes >= BY_OTHERS })
    };
    released.chain(still_live.map(|(_, block)| &block.holding)).filter_map(held)
}
