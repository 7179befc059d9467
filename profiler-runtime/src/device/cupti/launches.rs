//! Matches the records of CUPTI with the calls in which their work was launched.

use super::names::Names;
use super::records::{Ran, Record, What};
use super::replays::{Graphs, Replay};
use crate::device::{self, Kind, Origin, Work};
use profiler_model::Device;
use std::collections::BTreeMap;

/// Far more than a device can have queued, so the oldest one's record is lost.
const MOST_LAUNCHES: usize = 1 << 18;
/// The records of one launch may come in several buffers, so it is kept for this many after its latest.
const LINGERING_BUFFERS: u64 = 4;

/// The sorts of the driver's functions that are followed.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Function {
    /// It gives one record.
    Kernel,
    /// It gives one for each node.
    Graph,
    /// A copy or a fill. It gives none if it is empty, and may give several.
    Transfer,
    Allocation,
    BeginCapture,
    EndCapture,
}

impl Function {
    /// By name, since each release adds variants of them.
    pub fn named(name: &[u8]) -> Option<Self> {
        const PREFIXES: [(&str, Option<Function>); 10] = [
            ("cuLaunchHostFunc", None),
            ("cuLaunch", Some(Function::Kernel)),
            ("cuMemAllocHost", None),
            ("cuMemAlloc", Some(Function::Allocation)),
            ("cuMemcpy", Some(Function::Transfer)),
            ("cuMemset", Some(Function::Transfer)),
            ("cuGraphLaunch", Some(Function::Graph)),
            ("cuStreamBeginCapture", Some(Function::BeginCapture)),
            ("cuStreamEndCapture", Some(Function::EndCapture)),
            ("cuMemCreate", Some(Function::Allocation)),
        ];
        PREFIXES.iter().find(|(prefix, _)| name.starts_with(prefix.as_bytes()))?.1
    }
}

/// What a thread of the program tells. A `correlation` is the number of its call to the driver.
pub(super) enum Event {
    /// `is_wanted` is false during a pause, and for the profiler's own work.
    Launched {
        correlation: u32,
        function: Function,
        origin: Option<Origin>,
        is_wanted: bool,
    },
    Failed {
        correlation: u32,
    },
    /// The launch has become a node of a graph, and does not run now.
    Captured {
        correlation: u32,
        node: u64,
    },
    Cloned {
        original: u64,
        node: u64,
    },
}

struct Launch {
    /// Rises with each launch. A correlation wraps.
    number: u64,
    function: Function,
    origin: Option<Origin>,
    is_wanted: bool,
    /// The buffer of its latest record.
    heard_in: Option<u64>,
    replay: Replay,
}

impl Launch {
    fn is_owed(&self) -> bool {
        self.is_wanted
            && self.heard_in.is_none()
            && matches!(self.function, Function::Kernel | Function::Graph)
    }
}

#[derive(Default)]
pub(super) struct Launches {
    open: BTreeMap<u32, Launch>,
    pub launched: u64,
    buffers: u64,
    /// The records that CUPTI has dropped, less the launches that have been given up since.
    unplaced_drops: u64,
    batch: Vec<Work>,
    names: Names,
    pub graphs: Graphs,
}

impl Launches {
    pub fn follow(&mut self, event: Event) {
        match event {
            Event::Launched { correlation, function, origin, is_wanted } => {
                let number = self.launched;
                let launch =
                    Launch { number, function, origin, is_wanted, heard_in: None, replay: Replay::default() };
                self.open.insert(correlation, launch);
                self.launched += 1;
            }
            Event::Failed { correlation } => _ = self.open.remove(&correlation),
            Event::Captured { correlation, node } => {
                let origin = self.open.remove(&correlation).and_then(|launch| launch.origin);
                self.graphs.add_node(node, origin.as_ref().and_then(Origin::captured).cloned());
            }
            Event::Cloned { original, node } => self.graphs.clone_node(original, node),
        }
    }

    /// `offset` leads from CUPTI's clock to the profile's.
    pub fn add(&mut self, record: Record<'_>, offset: i64) {
        let (Record::Ran(Ran { correlation, .. }) | Record::Allocated { correlation, .. }) = record;
        let mut origin = None;
        if let Some(launch) = self.open.get_mut(&correlation) {
            launch.heard_in = Some(self.buffers);
            let is_wanted = launch.is_wanted;
            origin = match &record {
                Record::Ran(ran) if is_wanted && ran.node != 0 => {
                    self.graphs.origin_of(ran.node, launch.origin.as_ref(), &mut launch.replay)
                }
                _ => launch.origin.clone(),
            };
            if matches!(launch.function, Function::Kernel | Function::Allocation) {
                self.open.remove(&correlation);
            }
            if !is_wanted {
                return self.skip(&record);
            }
        }
        match (record, origin) {
            (Record::Ran(ran), origin) if ran.start == 0 || ran.end < ran.start => {
                device::lose(
                    origin.as_ref(),
                    1,
                    "CUPTI could not time some kernels, as when the device's memory is full",
                );
            }
            (Record::Ran(ran), origin) => self.batch.push(Work {
                origin,
                kind: match ran.what {
                    What::Kernel { symbol } => Kind::Kernel { name: self.names.of(symbol) },
                    What::Copy { direction, bytes } => {
                        Kind::Copy { name: self.names.of(direction.as_bytes()), bytes }
                    }
                },
                device: Device::Cuda(u8::try_from(ran.device).unwrap_or(u8::MAX)),
                stream: Some(ran.stream),
                start: ran.start.saturating_add_signed(offset),
                end: ran.start.saturating_add_signed(offset).saturating_add(ran.end - ran.start),
            }),
            (Record::Allocated { bytes, .. }, Some(origin)) => device::add_allocation(&origin, bytes),
            (Record::Allocated { .. }, None) => {}
        }
    }

    /// The device was not idle while it did work that is left out.
    fn skip(&mut self, record: &Record<'_>) {
        if matches!(record, Record::Ran(_)) {
            device::add(std::mem::take(&mut self.batch));
            device::forget_latest_work();
        }
    }

    pub fn add_drops(&mut self, count: u64) {
        if count > 0 {
            self.unplaced_drops += count;
            device::lose(None, count, "CUPTI dropped records, which came faster than they could be stored");
        }
    }

    pub fn end_buffer(&mut self) {
        device::add(std::mem::take(&mut self.batch));
        self.buffers += 1;
        let buffers = self.buffers;
        self.open
            .retain(|_, launch| launch.heard_in.is_none_or(|latest| buffers - latest <= LINGERING_BUFFERS));
        if self.open.len() > MOST_LAUNCHES {
            self.close(self.launched.saturating_sub(MOST_LAUNCHES as u64 / 2), NO_RECORD);
        }
    }

    /// Whether a launch before the `number`th has yet to give a record that was not dropped.
    pub fn are_owed(&self, number: u64) -> bool {
        self.before(number).filter(|launch| launch.is_owed()).count() as u64 > self.unplaced_drops
    }

    /// Whether one of them may give more.
    pub fn may_continue(&self, number: u64) -> bool {
        self.before(number).any(|launch| launch.is_wanted && launch.function != Function::Allocation)
    }

    fn before(&self, number: u64) -> impl Iterator<Item = &Launch> {
        self.open.values().filter(move |launch| launch.number < number)
    }

    /// Lets go of the launches before the `number`th. Those that gave no record are lost, for this `cause`.
    pub fn close(&mut self, number: u64, cause: &str) {
        self.open.retain(|_, launch| {
            if launch.number < number && launch.is_owed() {
                device::lose(launch.origin.as_ref(), u64::from(self.unplaced_drops == 0), cause);
                self.unplaced_drops = self.unplaced_drops.saturating_sub(1);
            }
            launch.number >= number
        });
        self.unplaced_drops = self.unplaced_drops.min(self.open.len() as u64);
    }
}

pub(super) const NO_RECORD: &str = "CUPTI gave no record of some launches";
