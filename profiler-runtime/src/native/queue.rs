//! A bounded queue that signal handlers on any thread write, and one thread at a time reads.

#![deny(clippy::indexing_slicing, clippy::unwrap_used, clippy::expect_used, clippy::panic)]

use crate::tree::PlaceId;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU64, AtomicUsize};

/// What 256 busy cores take between two readings, at 1,000 ticks a second.
const CAPACITY: usize = 1 << 15;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct Sample {
    pub address: usize,
    pub cpu_ns: u64,
    pub open: Open,
}

/// The places that a sample may belong to. There is room for two, since one may prove to be only a phase.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct Open(pub PlaceId, pub PlaceId);

impl Open {
    // No place has such a low number.
    pub const NONE: Self = Self(0, 0);
    pub const MANY: Self = Self(1, 1);
    /// The thread was doing the profiler's own work.
    pub const PROFILER: Self = Self(2, 2);

    pub fn and(self, place: PlaceId) -> Self {
        match self {
            Self(0, _) => Self(place, 0),
            Self(first, second) if first == place || second == place => self,
            Self(first, 0) => Self(first, place),
            _ => Self::MANY,
        }
    }
}

pub(super) struct Queue {
    slots: Box<[Slot]>,
    claimed: AtomicUsize,
    read: AtomicUsize,
}

#[derive(Default)]
struct Slot {
    /// 0 until the rest has been written.
    cpu_ns: AtomicU64,
    address: AtomicUsize,
    open: [AtomicU64; 2],
}

impl Queue {
    pub fn new() -> Self {
        let slots = (0..CAPACITY).map(|_| Slot::default()).collect();
        Self { slots, claimed: AtomicUsize::new(0), read: AtomicUsize::new(0) }
    }

    /// A full queue drops the sample.
    pub fn push(&self, sample: Sample) {
        let claim = |claimed: usize| (claimed < self.read.load(Acquire) + CAPACITY).then_some(claimed + 1);
        if let Ok(number) = self.claimed.fetch_update(Relaxed, Relaxed, claim)
            && let Some(Slot { cpu_ns, address, open: [first, second] }) = self.slots.get(number % CAPACITY)
        {
            address.store(sample.address, Relaxed);
            first.store(sample.open.0, Relaxed);
            second.store(sample.open.1, Relaxed);
            cpu_ns.store(sample.cpu_ns.max(1), Release);
        }
    }

    /// `None` also while the oldest sample is being written.
    pub fn pop(&self) -> Option<Sample> {
        let number = self.read.load(Relaxed);
        let Slot { cpu_ns, address, open: [first, second] } = self.slots.get(number % CAPACITY)?;
        let sample = Sample {
            cpu_ns: Some(cpu_ns.swap(0, Acquire)).filter(|&ns| ns > 0)?,
            address: address.load(Relaxed),
            open: Open(first.load(Relaxed), second.load(Relaxed)),
        };
        self.read.store(number + 1, Release);
        Some(sample)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sample(number: usize) -> Sample {
        Sample { address: number, cpu_ns: number as u64 + 1, open: Open(number as u64, !number as u64) }
    }

    #[test]
    fn a_full_queue_keeps_its_oldest_samples_and_has_room_again_once_read() {
        let queue = Queue::new();
        for _ in 0..2 {
            (0..CAPACITY + 5).for_each(|number| queue.push(sample(number)));
            assert!(std::iter::from_fn(|| queue.pop()).eq((0..CAPACITY).map(sample)));
        }
    }

    #[test]
    fn samples_of_several_threads_arrive_whole_and_once() {
        let queue = &Queue::new();
        let mut read = Vec::new();
        std::thread::scope(|threads| {
            for first in [0, 1000, 2000] {
                threads.spawn(move || (first..first + 1000).for_each(|number| queue.push(sample(number))));
            }
            while read.len() < 3000 {
                read.extend(queue.pop());
            }
        });
        read.sort_by_key(|sample| sample.address);
        assert!(read.into_iter().eq((0..3000).map(sample)));
    }
}
