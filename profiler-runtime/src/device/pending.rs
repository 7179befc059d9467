//! Sums the devices' work by place until a drain takes it.

use super::Origin;
use crate::fork::PerProcess;
use crate::options;
use crate::tally::{Activity, Ledger, PlaceWork, QueueEvent};
use crate::tree::PlaceId;
use profiler_model::Device;
use profiler_model::config::Settings;
use profiler_model::hash::FastMap;
use profiler_model::profile::DeviceMethod;
use profiler_model::rules::{highest, sum, sum_known};
use profiler_model::sort::sort_by_key;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

/// Something that a device has done.
pub(crate) struct Work {
    /// `None` outside every call.
    pub origin: Option<Origin>,
    pub kind: Kind,
    pub device: Device,
    pub stream: Option<u32>,
    /// On the axis of `clock::now_ns`.
    pub start: u64,
    pub end: u64,
}

pub(crate) enum Kind {
    /// `is_after_gap`: nothing timed the device just before, so it need not have been idle.
    Window {
        is_after_gap: bool,
    },
    Kernel {
        name: Arc<str>,
    },
    Copy {
        name: Arc<str>,
        bytes: u64,
    },
}

#[derive(Default)]
struct Pending {
    places: FastMap<PlaceId, PlaceWork>,
    activity: Activity,
    /// When each device's latest work ended.
    busy_until: Vec<(Device, u64)>,
}

static PENDING: PerProcess<Mutex<Pending>> = PerProcess::new(|_| Mutex::default());

/// No origin may be dropped under it.
fn lock() -> MutexGuard<'static, Pending> {
    PENDING.get().lock().unwrap_or_else(PoisonError::into_inner)
}

/// A device's batches must come about in order, or idle time is overstated.
pub(crate) fn add(mut batch: Vec<Work>) {
    sort_by_key(&mut batch, |work| work.start);
    let options = options::now();
    let mut pending = lock();
    for work in &batch {
        pending.add(work, &options.settings);
    }
}

pub(crate) fn add_allocation(origin: &Origin, bytes: u64) {
    sum_known(&mut lock().places.entry(origin.place()).or_default().own.allocated_bytes, Some(bytes));
}

/// Counts work that will never be heard of. Without an origin it may have been any row's, so all are marked.
/// `cause` ends the sentence "Some device time is missing: …".
pub(crate) fn lose(origin: Option<&Origin>, count: u64, cause: &str) {
    let mut pending = lock();
    sum(&mut pending.activity.dropped, count);
    pending.activity.cause.get_or_insert_with(|| cause.into());
    match origin {
        Some(origin) => {
            origin.mark_loss();
            pending.places.entry(origin.place()).or_default().own.partial = true;
        }
        None => pending.activity.has_unplaced_loss = true,
    }
}

/// The devices have done work that is left out, so the gap before the next is no idle time.
pub(crate) fn forget_latest_work() {
    lock().busy_until.clear();
}

pub(crate) fn note_method(method: DeviceMethod) {
    highest(&mut lock().activity.method, Some(method));
}

/// `time` has the start of a call that was measured whole, and its time on the device.
pub(super) fn end_call(place: PlaceId, time: Option<(u64, u64)>) {
    let mut pending = lock();
    let work = pending.places.entry(place).or_default();
    if let Some((start, ns)) = time {
        work.times.add(start, ns);
    }
}

pub(super) fn hand_to(ledger: &mut Ledger, settings: &Settings) {
    if PENDING.existing().is_none() {
        return;
    }
    let mut pending = lock();
    pending.places.retain(|place, work| {
        let Some(sums) = ledger.rows.get_mut(place) else { return true };
        sums.rare_mut().device.get_or_insert_default().merge(work);
        false
    });
    ledger.activity.merge(&std::mem::take(&mut pending.activity), settings.max_trace_events);
    // The drain has waited for the devices, so the gap that follows is not the program's.
    pending.busy_until.clear();
}

impl Pending {
    fn add(&mut self, work: &Work, settings: &Settings) {
        let ns = work.end.saturating_sub(work.start);
        let idle_ns = self.occupy(work);
        let name = match &work.kind {
            Kind::Window { .. } => None,
            Kind::Kernel { name } | Kind::Copy { name, .. } => Some(name),
        };
        sum(&mut self.activity.total_ns, ns);
        if settings.trace {
            let event = QueueEvent {
                place: work.origin.as_ref().map(Origin::place),
                name: name.cloned(),
                queue: (work.device, work.stream),
                start: work.start,
                duration_ns: ns,
            };
            self.activity.add_events(&[event], settings.max_trace_events);
        }
        let Some(origin) = &work.origin else { return };
        origin.add_time(ns);
        let place = self.places.entry(origin.place()).or_default();
        place.add_time(ns, idle_ns, name.map(|name| &**name));
        match work.kind {
            Kind::Window { .. } => {}
            Kind::Kernel { .. } => sum_known(&mut place.own.launches, Some(1)),
            Kind::Copy { bytes, .. } => {
                sum_known(&mut place.own.copies, Some(1));
                sum_known(&mut place.own.copied_bytes, Some(bytes));
            }
        }
    }

    /// Adds to the busy time what no earlier work overlaps, and gives the idle time before it.
    fn occupy(&mut self, work: &Work) -> u64 {
        let known = self.busy_until.iter().position(|&(device, _)| device == work.device);
        let position = known.unwrap_or_else(|| {
            self.busy_until.push((work.device, work.start));
            self.busy_until.len() - 1
        });
        let until = &mut self.busy_until[position].1;
        let is_after_gap = matches!(work.kind, Kind::Window { is_after_gap: true });
        let idle_ns = if is_after_gap { 0 } else { work.start.saturating_sub(*until) };
        sum(&mut self.activity.busy_ns, work.end.saturating_sub(work.start.max(*until)));
        sum(&mut self.activity.idle_ns, idle_ns);
        highest(until, work.end);
        idle_ns
    }
}
