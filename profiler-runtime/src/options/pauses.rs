//! How long recording has been paused, so that a region around a pause can leave it out.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// Twice the paused time so far. During a pause it is less the pause's start, and odd.
static STATE: AtomicU64 = AtomicU64::new(0);

/// The paused time up to `now_ns`. It wraps, so only [`since`] can use it.
pub(crate) fn until(now_ns: u64) -> u64 {
    let state = STATE.load(Relaxed);
    (state & !1).wrapping_add(if state & 1 == 1 { now_ns << 1 } else { 0 })
}

/// The paused time between an earlier reading and `now_ns`.
pub(crate) fn since(earlier: u64, now_ns: u64) -> u64 {
    (until(now_ns).wrapping_sub(earlier) as i64 / 2).max(0) as u64
}

/// Only the holder of the options' lock calls it.
pub(crate) fn set(is_paused: bool, now_ns: impl FnOnce() -> u64) {
    if is_paused != (STATE.load(Relaxed) & 1 == 1) {
        let now_ns = now_ns();
        STATE.store(
            if is_paused { until(now_ns).wrapping_sub(now_ns << 1) | 1 } else { until(now_ns) },
            Relaxed,
        );
    }
}
