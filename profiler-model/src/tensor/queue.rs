//! The devices that queue their work, as the tensors of one thread have shown them.

use super::Device;
use crate::profile::Pool;
use std::any::Any;

/// Far more than one thread drives. Past it, the oldest is let go.
const MAX_QUEUES: usize = 16;

/// A framework's handle of a device.
pub trait Queue: Any + Send {
    /// Returns once the device has done all that was queued.
    fn wait(&self) -> Result<(), String>;

    /// The state of the device's memory pool, where the framework exposes one.
    fn pool(&self) -> Option<Pool> {
        None
    }
}

/// The accelerators that a thread's tensors have been on.
#[derive(Default)]
pub struct Queues {
    known: Vec<(Device, Box<dyn Queue>)>,
    /// The recorder does not wait at boundaries yet, so whoever meets a queue does.
    pub waits_when_met: bool,
    /// Whether that has happened, and without a failure.
    pub has_waited_when_met: bool,
}

impl Queues {
    /// Keeps a copy of `queue`, unless `is_same` finds one.
    #[cold]
    pub fn meet<Q: Queue + Clone>(&mut self, device: Device, queue: &Q, is_same: impl Fn(&Q, &Q) -> bool) {
        let is_known = |known: &dyn Any| known.downcast_ref().is_some_and(|known| is_same(known, queue));
        if !self.known.iter().any(|(_, known)| is_known(&**known)) {
            self.known.drain(..self.known.len().saturating_sub(MAX_QUEUES - 1));
            self.known.push((device, Box::new(queue.clone())));
        }
        if self.waits_when_met {
            self.has_waited_when_met = queue.wait().is_ok();
        }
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
