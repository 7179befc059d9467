//! What devices have said of their own work.

use crate::tree::PlaceId;
use profiler_model::Device;
use profiler_model::distribution::Distribution;
use profiler_model::profile::{DeviceMethod, DeviceWork, Kernel};
use profiler_model::rules::{any, highest, sum};
use std::sync::Arc;

/// More than a profile lists, so that a kernel can still rise into the list.
const MOST_KERNELS: usize = 4 * Kernel::MOST_LISTED;

/// The work that was launched while one place was the innermost.
#[derive(Debug, Clone, Default)]
pub(crate) struct PlaceWork {
    /// As if it had no children.
    pub own: DeviceWork,
    /// Of its calls, with their children.
    pub times: Distribution,
}

impl PlaceWork {
    pub fn add_time(&mut self, ns: u64, idle_ns: u64, kernel: Option<&str>) {
        sum(&mut self.own.self_ns, ns);
        sum(&mut self.own.idle_ns, idle_ns);
        sum(&mut self.own.self_idle_ns, idle_ns);
        if let Some(name) = kernel {
            Kernel::add(&mut self.own.kernels, name, 1, ns);
            self.bound();
        }
    }

    pub fn merge(&mut self, other: &Self) {
        self.own.add_self(&other.own);
        self.own.add_totals(&other.own);
        self.times.merge(&other.times);
        self.bound();
    }

    fn bound(&mut self) {
        if self.own.kernels.len() > 2 * MOST_KERNELS {
            Kernel::rank(&mut self.own.kernels, MOST_KERNELS);
        }
    }
}

/// The devices as a whole.
#[derive(Debug, Default)]
pub(crate) struct Activity {
    /// `None` where no source was on.
    pub method: Option<DeviceMethod>,
    /// The sum over all work, in rows or not.
    pub total_ns: u64,
    pub busy_ns: u64,
    pub idle_ns: u64,
    pub dropped: u64,
    /// Of the first loss.
    pub cause: Option<String>,
    pub has_unplaced_loss: bool,
    pub events: Vec<QueueEvent>,
    pub dropped_events: u64,
}

#[derive(Debug, Clone)]
pub(crate) struct QueueEvent {
    pub place: Option<PlaceId>,
    pub name: Option<Arc<str>>,
    /// The device, and the stream where that is known.
    pub queue: (Device, Option<u32>),
    pub start: u64,
    pub duration_ns: u64,
}

impl Activity {
    pub fn merge(&mut self, later: &Self, most_events: usize) {
        highest(&mut self.method, later.method);
        sum(&mut self.total_ns, later.total_ns);
        sum(&mut self.busy_ns, later.busy_ns);
        sum(&mut self.idle_ns, later.idle_ns);
        sum(&mut self.dropped, later.dropped);
        self.cause = self.cause.take().or_else(|| later.cause.clone());
        any(&mut self.has_unplaced_loss, later.has_unplaced_loss);
        self.add_events(&later.events, most_events);
        sum(&mut self.dropped_events, later.dropped_events);
    }

    /// Those past `most` are only counted.
    pub fn add_events(&mut self, events: &[QueueEvent], most: usize) {
        let (fitting, rest) = events.split_at(events.len().min(most.saturating_sub(self.events.len())));
        self.events.extend_from_slice(fitting);
        sum(&mut self.dropped_events, rest.len() as u64);
    }
}
