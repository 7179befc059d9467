//! What events do, which the settings and the search for leaks decide.

use super::slots::{self, Slot};
use super::{allocator, large};
use profiler_model::config::Settings;
use std::sync::atomic::AtomicU8;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};

static MODE: AtomicU8 = AtomicU8::new(0);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct Mode(u8);

impl Mode {
    /// There are no events. Blocks are still counted, so that the level is right if this ends.
    pub const OFF: Self = Self(1);
    /// Every block is an event.
    pub const WATCH: Self = Self(1 << 1);
    pub const LIFETIMES: Self = Self(1 << 2);

    #[inline]
    pub fn now() -> Self {
        Self(MODE.load(Relaxed))
    }

    #[inline]
    pub fn has(self, flag: Self) -> bool {
        self.0 & flag.0 != 0
    }

    /// Sets or clears a flag, makes every thread's next block an event, and says if the flag changed.
    pub fn switch(flag: Self, is_set: bool) -> bool {
        let before = if is_set { MODE.fetch_or(flag.0, SeqCst) } else { MODE.fetch_and(!flag.0, SeqCst) };
        slots::all().iter().for_each(|slot| set_limits(slot, 0));
        Self(before).has(flag) != is_set
    }
}

fn set_limits(slot: &Slot, limit: u64) {
    slot.allocated_limit.store(limit, SeqCst);
    slot.freed_limit.store(limit, SeqCst);
}

/// Spares a thread all further events, until the mode changes.
#[cold]
pub(super) fn silence(slot: &Slot) {
    if !slot.is_shared() {
        slot.ceiling.store(i64::MAX, Relaxed);
        set_limits(slot, u64::MAX);
        if !Mode(MODE.load(SeqCst)).has(Mode::OFF) {
            set_limits(slot, 0);
        }
    }
}

pub(crate) fn configure(settings: &Settings) {
    Mode::switch(Mode::LIFETIMES, settings.block_lifetimes);
    if Mode::switch(Mode::OFF, !settings.memory || !allocator::is_counted()) && !is_on() {
        // Their frees will go unseen.
        large::forget_all();
    }
}

/// Whether the heap is being followed.
pub(crate) fn is_on() -> bool {
    !Mode::now().has(Mode::OFF)
}
