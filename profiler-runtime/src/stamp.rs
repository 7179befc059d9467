//! The one word through which recording threads hear of any change.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

#[repr(align(128))]
struct OwnCacheLine(AtomicU64);

static STAMP: OwnCacheLine = OwnCacheLine(AtomicU64::new(Stamp::STEP));

/// Whether recording is paused, and a count of the changes and drains so far.
///
/// A call is warm only if its node bears the current stamp. One comparison thus covers every setting,
/// and makes each layer be described anew after a flush. The default is never current.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Stamp(u64);

impl Stamp {
    const PAUSED: u64 = 1;
    const STEP: u64 = 2;

    #[inline]
    pub fn now() -> Self {
        Self(STAMP.0.load(Relaxed))
    }

    #[inline]
    pub fn is_paused(self) -> bool {
        self.0 & Self::PAUSED != 0
    }

    /// Makes every node's next call a cold one.
    pub fn invalidate() {
        STAMP.0.fetch_add(Self::STEP, Relaxed);
    }

    /// The same, and pauses or resumes recording.
    pub fn advance(is_paused: bool) {
        let next = |stamp: u64| Some((stamp + Self::STEP) & !Self::PAUSED | u64::from(is_paused));
        let _ = STAMP.0.fetch_update(Relaxed, Relaxed, next);
    }
}
