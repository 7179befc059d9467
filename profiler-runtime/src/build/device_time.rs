//! Sums the devices' work up the tree, and says what is known of it as a whole.

use super::view::{Item, View};
use crate::tally::{Activity, PlaceWork, Sums};
use profiler_model::distribution::Distribution;
use profiler_model::profile::{DeviceMethod, DeviceTime, DeviceWork, Kernel, Note, NoteKind, Profile};
use profiler_model::rules::sum;

/// The work at and below an item, or of a row. The default is that of calls that no source followed.
#[derive(Default)]
pub(super) struct Total(Option<Box<Sum>>);

#[derive(Default)]
struct Sum {
    ns: u64,
    work: DeviceWork,
    times: Distribution,
}

fn own(sums: &Sums) -> Option<&PlaceWork> {
    sums.rare().device.as_deref()
}

impl Total {
    /// Of an item without its children.
    pub fn of(sums: &Sums, activity: &Activity) -> Self {
        Self(own(sums).map(|PlaceWork { own, .. }| {
            let mut work = own.clone();
            work.partial |= activity.has_unplaced_loss;
            if activity.method == Some(DeviceMethod::Cupti) {
                for count in
                    [&mut work.launches, &mut work.copies, &mut work.copied_bytes, &mut work.allocated_bytes]
                {
                    count.get_or_insert(0);
                }
            }
            Box::new(Sum { ns: own.self_ns, work, times: Distribution::default() })
        }))
    }

    /// Takes in the figures that include children.
    pub fn add(&mut self, other: &Self) {
        if let Some(other) = &other.0 {
            let ours = self.0.get_or_insert_default();
            sum(&mut ours.ns, other.ns);
            ours.work.add_totals(&other.work);
        }
    }

    pub fn add_self(&mut self, sums: &Sums) {
        if let Some(place) = own(sums) {
            self.0.get_or_insert_default().work.add_self(&place.own);
        }
    }

    pub fn add_times(&mut self, sums: &Sums) {
        if let Some(place) = own(sums) {
            self.0.get_or_insert_default().times.merge(&place.times);
        }
    }

    /// Calls that had nothing to do with a device have no time on one. `is_launch` says that these had.
    pub fn into_records(self, is_launch: bool) -> (Option<u64>, Option<Box<DeviceWork>>) {
        let record = |sum: Box<Sum>| {
            let Sum { ns, mut work, times } = *sum;
            work.self_ns = work.self_ns.min(ns);
            work.latency = times.latency();
            Kernel::rank(&mut work.kernels, Kernel::MOST_LISTED);
            (ns, Box::new(work))
        };
        self.0.filter(|sum| is_launch || sum.ns > 0).map(record).unzip()
    }
}

/// An item's time with and without its children.
pub(super) fn times_of(item: &Item<'_>) -> Option<(u64, u64)> {
    let sum = item.device.0.as_ref().filter(|sum| item.stats().launch_time || sum.ns > 0)?;
    Some((sum.ns, item.sums.and_then(own).map_or(0, |place| place.own.self_ns)))
        .filter(|_| !item.is_interleaved)
}

pub(super) fn add(profile: &mut Profile, view: &View<'_>) {
    let activity = &view.basis.ledger.activity;
    let mut note = |kind, message: String| profile.notes.push(Note::new(kind, message));
    if let Some(cause) = &activity.cause {
        let message =
            format!("Some device time is missing: {cause}. The rows that may lack it are marked as partial.");
        note(NoteKind::DeviceTime, message);
    }
    if activity.method == Some(DeviceMethod::FusedWindows) {
        let blurred = "burn fuses across layers, so a layer's work is often launched, and timed, in a later \
            one, and a layer can show no time. The outermost layers are exact, and operations have no device time. PROFILER_DEVICE_EXACT=1 times \
            every row exactly, at the price of fusing nothing across rows.";
        note(NoteKind::DeviceTime, blurred.into());
    }
    if activity.dropped_events > 0 {
        let dropped = activity.dropped_events;
        let message = format!(
            "The trace dropped {dropped} events of devices. PROFILER_MAX_TRACE_EVENTS raises the limit."
        );
        note(NoteKind::LimitReached, message);
    }
    let in_rows = profile.totals.device_ns.unwrap_or(0);
    profile.device_time = activity.method.map(|method| {
        record!(DeviceTime {
            method: Some(method),
            busy_ns: activity.busy_ns,
            span_ns: activity.busy_ns.saturating_add(activity.idle_ns),
            outside_ns: (method == DeviceMethod::Cupti).then(|| activity.total_ns.saturating_sub(in_rows)),
            dropped: activity.dropped,
        })
    });
}
