//! How long large blocks lived.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// Blocks and their bytes, by the number of bits in their lifetime.
static CLASSES: [[AtomicU64; 2]; 65] = [const { [const { AtomicU64::new(0) }; 2] }; 65];

#[cold]
pub(super) fn add(lifetime_ns: u64, bytes: u64) {
    if let Some([count, total]) = CLASSES.get((u64::BITS - lifetime_ns.leading_zeros()) as usize) {
        count.fetch_add(1, Relaxed);
        total.fetch_add(bytes, Relaxed);
    }
}

/// Takes away each class that has blocks, as its shortest lifetime, its count and its bytes.
pub(crate) fn take() -> impl Iterator<Item = (u64, u64, u64)> {
    let used = CLASSES.iter().enumerate().filter(|(_, [count, _])| count.load(Relaxed) > 0);
    used.map(|(bits, [count, total])| {
        (bits.checked_sub(1).map_or(0, |power| 1 << power), count.swap(0, Relaxed), total.swap(0, Relaxed))
    })
}
