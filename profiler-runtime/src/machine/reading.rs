//! The raw figures of one moment.

use std::ops::{Index, IndexMut};
use std::sync::Arc;
use std::time::Instant;

use super::nvml::GpuReading;
use super::{os, procfs};

/// A counter of the kernel's.
#[derive(Debug, Clone, Copy)]
pub enum Count {
    CpuNs,
    UserNs,
    SystemNs,
    QueuedNs,
    VoluntarySwitches,
    InvoluntarySwitches,
    MinorFaults,
    MajorFaults,
    ReadCalls,
    ProcessReadBytes,
    ProcessWrittenBytes,
    DiskReads,
    DiskWrites,
    DiskReadBytes,
    DiskWrittenBytes,
    DiskReadNs,
    DiskWriteNs,
    ReceivedBytes,
    SentBytes,
    ReceivedPackets,
    SentPackets,
}

/// One `T` for each [`Count`].
#[derive(Debug, Clone, Default)]
pub struct PerCount<T>(pub [T; Count::SentPackets as usize + 1]);

impl<T> Index<Count> for PerCount<T> {
    type Output = T;

    fn index(&self, count: Count) -> &T {
        &self.0[count as usize]
    }
}

impl<T> IndexMut<Count> for PerCount<T> {
    fn index_mut(&mut self, count: Count) -> &mut T {
        &mut self.0[count as usize]
    }
}

/// How one core has spent its time so far.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct CoreTimes {
    pub id: u32,
    pub total_ms: u64,
    pub busy_ms: u64,
    pub io_wait_ms: Option<u64>,
    pub steal_ms: Option<u64>,
}

/// What any thread can read in a fraction of a millisecond, with no library that could hang.
#[derive(Debug, Clone)]
pub struct Reading {
    pub at: Instant,
    pub counts: PerCount<Option<u64>>,
    pub cores: Vec<CoreTimes>,
    pub rss_bytes: Option<u64>,
    /// The most that was ever resident, which catches spikes between two readings.
    pub rss_record_bytes: Option<u64>,
    pub anonymous_rss_bytes: Option<u64>,
    pub threads: Option<u64>,
}

impl Reading {
    pub fn empty(at: Instant) -> Self {
        Self {
            at,
            counts: PerCount::default(),
            cores: Vec::new(),
            rss_bytes: None,
            rss_record_bytes: None,
            anonymous_rss_bytes: None,
            threads: None,
        }
    }

    pub fn take() -> Self {
        let mut reading = Self::empty(Instant::now());
        os::read_resource_usage(&mut reading.counts);
        if procfs::EXISTS {
            procfs::read(&mut reading);
        }
        reading
    }
}

/// A reading, and what only the sampling thread adds to one.
#[derive(Debug, Clone)]
pub struct Sample {
    pub reading: Reading,
    /// The reading's time on the profile's axis.
    pub profile_ns: u64,
    pub phase: Option<Arc<str>>,
    pub heap_bytes: Option<u64>,
    pub frequency_mhz: Option<f64>,
    pub gpus: Vec<GpuReading>,
}
