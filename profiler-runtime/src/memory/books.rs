//! What one consumer has gathered of the process's memory.

use super::checkpoints::Passages;
use super::leaks::Verdict;
use super::snapshots::Snapshots;
use crate::devices::DeviceNews;
use crate::heap::Totals;
use crate::heap::peak::{self, Peak};
use crate::place::Place;
use std::cell::OnceCell;
use std::collections::BTreeMap;

/// Bytes by a layer's path and by whether it allocated them in its backward pass.
pub(crate) type Holders = BTreeMap<(&'static str, bool), u64>;

/// What has happened since the last turn.
pub(super) struct Turn {
    pub traffic: Totals,
    pub peak: Peak,
    /// Worked out only if some books have no higher peak.
    pub holders: OnceCell<Holders>,
    /// Each class's shortest lifetime, count and bytes.
    pub lifetimes: Vec<(u64, u64, u64)>,
    pub devices: DeviceNews,
}

#[derive(Clone, Default)]
pub(crate) struct MemoryBooks {
    pub traffic: Totals,
    pub peak: Option<(Peak, Holders)>,
    /// Count and bytes, by the shortest lifetime of their class.
    pub lifetimes: BTreeMap<u64, (u64, u64)>,
    pub growth: Verdict,
    pub devices: DeviceNews,
    pub snapshots: Snapshots,
    pub checkpoints: Passages,
}

impl MemoryBooks {
    pub(super) fn add(&mut self, turn: &Turn) {
        self.traffic = self.traffic.plus(&turn.traffic);
        if self.peak.as_ref().is_none_or(|(known, _)| known.bytes < turn.peak.bytes) {
            self.peak = Some((turn.peak, turn.holders.get_or_init(holders).clone()));
        }
        for &(from_ns, count, bytes) in &turn.lifetimes {
            let class = self.lifetimes.entry(from_ns).or_default();
            *class = (class.0.saturating_add(count), class.1.saturating_add(bytes));
        }
        self.devices.merge(&turn.devices);
    }

    /// Whether the program has added nothing by hand.
    pub fn is_empty(&self) -> bool {
        self.snapshots.entries.is_empty() && self.checkpoints.in_order.is_empty()
    }
}

fn holders() -> Holders {
    let mut holders = Holders::new();
    for (place, bytes) in peak::blocks() {
        if let Some(layer) = Place::layer(place) {
            *holders.entry((layer.row_name(), layer.label.backward)).or_default() += bytes;
        }
    }
    holders
}
