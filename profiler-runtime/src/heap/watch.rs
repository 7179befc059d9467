//! Follows every block for a while, to tell which layer's bytes stay live.
//!
//! A block counts for the layer that allocated it until it is freed, wherever that happens. Freeing a
//! block from before the watch counts against the layer that does it, so that a cache which replaces
//! its entries stays level.

use super::mode::Mode;
use super::{Owner, spread};
use crate::place::Place;
use std::sync::atomic::{AtomicBool, AtomicI64, AtomicU64, Ordering::Relaxed};

const BLOCK_BITS: u32 = 18;
const ACCOUNT_BITS: u32 = 13;
const ACCOUNT_MASK: u64 = (1 << ACCOUNT_BITS) - 1;
const PROBES: usize = 16;
/// The account of what no layer allocated.
const NO_LAYER: usize = 0;

struct Account {
    layer: Owner,
    bytes: AtomicI64,
}

/// 0, or a block's tag and the position of its account.
static BLOCKS: [AtomicU64; 1 << BLOCK_BITS] = [const { AtomicU64::new(0) }; 1 << BLOCK_BITS];
static ACCOUNTS: [Account; 1 << ACCOUNT_BITS] =
    [const { Account { layer: Owner::none(), bytes: AtomicI64::new(0) } }; 1 << ACCOUNT_BITS];
static OVERFLOWED: AtomicBool = AtomicBool::new(false);

/// The positions that a table of `1 << bits` entries may keep `key` at.
fn positions(key: usize, bits: u32) -> impl Iterator<Item = usize> {
    let first = (spread(key) >> (u64::BITS - bits)) as usize;
    (first..first + PROBES).map(move |position| position & ((1 << bits) - 1))
}

fn entries(address: usize) -> impl Iterator<Item = &'static AtomicU64> {
    positions(address, BLOCK_BITS).map(|position| &BLOCKS[position])
}

/// No address that a program is given needs the bits that this drops, but for a hardware tag.
fn tag(address: usize) -> u64 {
    (address as u64) << ACCOUNT_BITS
}

fn account_of(place: Option<&'static Place>) -> usize {
    let Some(layer) = place.and_then(Place::layer) else { return NO_LAYER };
    let is_own = |&position: &usize| position != NO_LAYER && ACCOUNTS[position].layer.claim(layer);
    positions(std::ptr::from_ref(layer).addr(), ACCOUNT_BITS).find(is_own).unwrap_or_else(|| {
        OVERFLOWED.store(true, Relaxed);
        NO_LAYER
    })
}

#[inline(never)]
pub(super) fn insert(address: usize, bytes: u64, place: Option<&'static Place>) {
    let account = account_of(place);
    let word = tag(address) | account as u64;
    let take = |entry: &AtomicU64| {
        entry.load(Relaxed) == 0 && entry.compare_exchange(0, word, Relaxed, Relaxed).is_ok()
    };
    if entries(address).any(take) {
        ACCOUNTS[account].bytes.fetch_add(bytes as i64, Relaxed);
    } else {
        OVERFLOWED.store(true, Relaxed);
    }
}

#[inline(never)]
pub(super) fn remove(address: usize, bytes: u64, place: Option<&'static Place>) {
    let entry = entries(address).find(|entry| entry.load(Relaxed) & !ACCOUNT_MASK == tag(address));
    let account =
        entry.map_or_else(|| account_of(place), |entry| (entry.swap(0, Relaxed) & ACCOUNT_MASK) as usize);
    ACCOUNTS[account].bytes.fetch_sub(bytes as i64, Relaxed);
}

/// Moves a block that belongs to no layer.
pub(super) fn adopt(address: usize, bytes: u64, place: &'static Place) {
    let orphan = tag(address) | NO_LAYER as u64;
    let Some(entry) = entries(address).find(|entry| entry.load(Relaxed) == orphan) else { return };
    let account = account_of(Some(place));
    if entry.compare_exchange(orphan, tag(address) | account as u64, Relaxed, Relaxed).is_ok() {
        ACCOUNTS[NO_LAYER].bytes.fetch_sub(bytes as i64, Relaxed);
        ACCOUNTS[account].bytes.fetch_add(bytes as i64, Relaxed);
    }
}

/// The one watch of the process. Dropping it ends it.
pub(crate) struct Watch(());

impl Watch {
    pub fn start() -> Self {
        // Only what was used is written, so that the rest stays out of resident memory.
        BLOCKS.iter().filter(|entry| entry.load(Relaxed) != 0).for_each(|entry| entry.store(0, Relaxed));
        for account in
            ACCOUNTS.iter().filter(|account| account.layer.get().is_some()).chain([&ACCOUNTS[NO_LAYER]])
        {
            account.layer.set(None);
            account.bytes.store(0, Relaxed);
        }
        OVERFLOWED.store(false, Relaxed);
        Mode::switch(Mode::WATCH, true);
        Self(())
    }

    /// Each layer's bytes so far, where they are not 0. A layer has an entry for each of its threads.
    pub fn read(&self) -> impl Iterator<Item = (Option<&'static Place>, i64)> + use<> {
        // A thread that was in the middle of an event may have missed the start.
        Mode::switch(Mode::WATCH, true);
        let used = ACCOUNTS.iter().filter(|account| account.bytes.load(Relaxed) != 0);
        used.map(|account| (account.layer.get(), account.bytes.load(Relaxed)))
    }

    /// Whether some block or layer has found no room.
    pub fn has_overflowed(&self) -> bool {
        OVERFLOWED.load(Relaxed)
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        Mode::switch(Mode::WATCH, false);
    }
}
