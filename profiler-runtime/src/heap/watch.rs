//! Follows every block for a while, to tell which layer's bytes stay live.
//!
//! A block counts for the call that allocated it until it is freed, wherever that happens. Freeing a
//! block from before the watch counts against the call that does it, so that a cache which replaces
//! its entries stays level. A thread with no open call may work for a layer or for itself, and nothing
//! tells which, so its blocks belong to no layer.

use super::mode::Mode;
use super::{NO_OWNER, Owner, spread};
use std::sync::atomic::{AtomicBool, AtomicI64, AtomicU64, Ordering::Relaxed};

const BLOCK_BITS: u32 = 18;
const ACCOUNT_BITS: u32 = 15;
const ACCOUNT_MASK: u64 = (1 << ACCOUNT_BITS) - 1;
const PROBES: usize = 16;
/// The account of what no call allocated.
const UNOWNED: usize = 0;

struct Account {
    owner: AtomicU64,
    bytes: AtomicI64,
}

/// 0, or a block's tag and the position of its account.
static BLOCKS: [AtomicU64; 1 << BLOCK_BITS] = [const { AtomicU64::new(0) }; 1 << BLOCK_BITS];
static ACCOUNTS: [Account; 1 << ACCOUNT_BITS] =
    [const { Account { owner: AtomicU64::new(NO_OWNER), bytes: AtomicI64::new(0) } }; 1 << ACCOUNT_BITS];
static OVERFLOWED: AtomicBool = AtomicBool::new(false);

/// The positions that a table of `1 << bits` entries may keep `key` at.
fn positions(key: u64, bits: u32) -> impl Iterator<Item = usize> {
    let first = (spread(key) >> (u64::BITS - bits)) as usize;
    (first..first + PROBES).map(move |position| position & ((1 << bits) - 1))
}

fn entries(address: usize) -> impl Iterator<Item = &'static AtomicU64> {
    positions(address as u64, BLOCK_BITS).filter_map(|position| BLOCKS.get(position))
}

/// No address that a program is given needs the bits that this drops, but for a hardware tag.
fn tag(address: usize) -> u64 {
    (address as u64) << ACCOUNT_BITS
}

fn account_of(owner: Owner) -> usize {
    let claim = |account: &Account| {
        let known =
            account.owner.fetch_update(Relaxed, Relaxed, |known| (known == NO_OWNER).then_some(owner));
        known.is_ok() || known == Err(owner)
    };
    let is_own = |&position: &usize| position != UNOWNED && ACCOUNTS.get(position).is_some_and(claim);
    if owner == NO_OWNER {
        return UNOWNED;
    }
    positions(owner, ACCOUNT_BITS).find(is_own).unwrap_or_else(|| {
        OVERFLOWED.store(true, Relaxed);
        UNOWNED
    })
}

fn add(account: usize, bytes: i64) {
    if let Some(account) = ACCOUNTS.get(account) {
        account.bytes.fetch_add(bytes, Relaxed);
    }
}

#[inline(never)]
pub(super) fn insert(address: usize, bytes: u64, owner: Owner) {
    let account = account_of(owner);
    let word = tag(address) | account as u64;
    let take = |entry: &AtomicU64| {
        entry.load(Relaxed) == 0 && entry.compare_exchange(0, word, Relaxed, Relaxed).is_ok()
    };
    if entries(address).any(take) {
        add(account, bytes as i64);
    } else {
        OVERFLOWED.store(true, Relaxed);
    }
}

#[inline(never)]
pub(super) fn remove(address: usize, bytes: u64, owner: Owner) {
    let entry = entries(address).find(|entry| entry.load(Relaxed) & !ACCOUNT_MASK == tag(address));
    let account =
        entry.map_or_else(|| account_of(owner), |entry| (entry.swap(0, Relaxed) & ACCOUNT_MASK) as usize);
    add(account, (bytes as i64).wrapping_neg());
}

/// The one watch of the process. Dropping it ends it.
pub(crate) struct Watch(());

impl Watch {
    pub fn start() -> Self {
        // Only what was used is written, so that the rest stays out of resident memory.
        BLOCKS.iter().filter(|entry| entry.load(Relaxed) != 0).for_each(|entry| entry.store(0, Relaxed));
        let used = ACCOUNTS.iter().filter(|account| account.owner.load(Relaxed) != NO_OWNER);
        for account in used.chain(ACCOUNTS.get(UNOWNED)) {
            account.owner.store(NO_OWNER, Relaxed);
            account.bytes.store(0, Relaxed);
        }
        OVERFLOWED.store(false, Relaxed);
        Mode::switch(Mode::WATCH, true);
        Self(())
    }

    /// Each owner's bytes so far, where they are not 0.
    pub fn read(&self) -> impl Iterator<Item = (Owner, i64)> + use<> {
        // A thread that was in the middle of an event may have missed the start.
        Mode::switch(Mode::WATCH, true);
        let used = ACCOUNTS.iter().filter(|account| account.bytes.load(Relaxed) != 0);
        used.map(|account| (account.owner.load(Relaxed), account.bytes.load(Relaxed)))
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
