//! The devices that queue their work, as the tensors of one thread have shown them.

use super::Device;
use crate::profile::Pool;
use std::any::Any;
use std::ops::Range;
use std::time::Instant;

/// Far more than one thread drives. Past it, the oldest is let go.
const MAX_QUEUES: usize = 16;

/// A framework's handle of a device.
pub trait Queue: Any + Send {
    /// Returns once the device has done all that was queued.
    fn wait(&self) -> Result<(), String>;

    /// Whether its work is being captured as a graph, which a wait or a copy to the host would spoil.
    fn is_capturing(&self) -> bool {
        false
    }

    /// Sentences for the report: what else waiting costs, and how to do without.
    fn cost_of_waiting(&self) -> Option<&'static str> {
        None
    }

    /// The state of the device's memory pool, where the framework exposes one.
    fn pool(&self) -> Option<Pool> {
        None
    }

    /// Whether the device can time its own work, in windows.
    fn has_windows(&self) -> bool {
        false
    }

    /// Whether the framework holds work back, to fuse it with later work.
    fn fuses(&self) -> bool {
        false
    }

    /// Launches what is held back, and does not wait. It must be legal while a graph is captured.
    fn flush(&self) {}

    /// Opens a window where the queue now ends.
    fn begin_window(&self) -> Result<Box<dyn Window>, String> {
        Err("the device has no windows".into())
    }
}

/// An open stretch of a queue, which the device times.
pub trait Window: Send {
    /// Closes it where the queue now ends. `flushes`: what is held back goes into it.
    fn end(self: Box<Self>, flushes: bool) -> Result<Answer, String>;
}

/// Blocks until the device has passed a window, and says when that ran, by a clock of any origin. `None` if it
/// held no work.
pub type Answer = Box<dyn FnOnce() -> Result<Option<Range<Instant>>, String> + Send>;

/// The accelerators that a thread's tensors have been on.
#[derive(Default)]
pub struct Queues {
    known: Vec<(Device, Box<dyn Queue>)>,
    /// How many have been let go.
    forgotten: u64,
    /// A queue that has windows is not waited for.
    pub uses_windows: bool,
    /// Such a queue has been met that the recorder has yet to hear of.
    pub has_news: bool,
    /// The recorder does not wait at boundaries yet, so whoever meets a queue does, through this.
    pub wait_when_met: Option<fn(&dyn Queue) -> bool>,
    /// Whether that has happened, and without a failure.
    pub has_waited_when_met: bool,
}

impl Queues {
    /// Keeps a copy of `queue`, unless `is_same` finds one.
    #[cold]
    pub fn meet<Q: Queue + Clone>(&mut self, device: Device, queue: &Q, is_same: impl Fn(&Q, &Q) -> bool) {
        let is_known = |known: &dyn Any| known.downcast_ref().is_some_and(|known| is_same(known, queue));
        if !self.known.iter().any(|(_, known)| is_known(&**known)) {
            self.forgotten +=
                self.known.drain(..self.known.len().saturating_sub(MAX_QUEUES - 1)).len() as u64;
            self.has_news |= self.takes_windows(queue);
            self.known.push((device, Box::new(queue.clone())));
        }
        if let Some(wait) = self.wait_when_met.filter(|_| !self.takes_windows(queue)) {
            self.has_waited_when_met = wait(queue);
        }
    }

    /// Whether `queue` is timed in windows.
    pub fn takes_windows(&self, queue: &dyn Queue) -> bool {
        self.uses_windows && queue.has_windows()
    }

    /// Those that are, each with a number that no other queue of this thread has had.
    pub fn with_windows(&self) -> impl Iterator<Item = (u64, Device, &dyn Queue)> {
        let numbered =
            (self.forgotten..).zip(self.iter()).map(|(number, (device, queue))| (number, device, queue));
        numbered.filter(|&(.., queue)| self.takes_windows(queue))
    }

    /// Each queue, and the device that it is of.
    pub fn iter(&self) -> impl Iterator<Item = (Device, &dyn Queue)> {
        self.known.iter().map(|(device, queue)| (*device, &**queue))
    }
}

impl std::fmt::Debug for Queues {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_list().entries(self.iter().map(|(device, _)| device)).finish()
    }
}
