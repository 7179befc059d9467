//! What only some programs need at both ends of a call: the process's CPU time, and waiting for devices
//! that queue their work. Such a program's calls all take the slow path, so others pay nothing.

use super::frame::{Flags, Token};
use super::nodes::NodeId;
use super::{Recorder, shielded};
use crate::control::Stamp;
use crate::devices::{self, DeviceWait};
use crate::place::Role;
use crate::tally::BoundaryTally;
use crate::{machine, thread};
use profiler_model::Device;
use profiler_model::signature::Packed;

#[derive(Default)]
pub(super) struct Boundaries {
    pub hook: Option<DeviceWait>,
    /// The accelerators that this thread's tensors have been on.
    devices: Vec<Device>,
    /// The latest call that had a tensor on one. Tokens rise, so the calls around it have lower ones.
    last_on_device: Token,
}

impl Boundaries {
    fn has_queue(&self) -> bool {
        self.hook.is_some() || !self.devices.is_empty()
    }
}

impl Recorder {
    /// Follows a change of the settings, or of the devices in use.
    pub(super) fn prepare_boundaries(&mut self) {
        let has_queue = self.boundaries.has_queue();
        self.tensors.queues.waits_when_met = self.settings.device_wait && !has_queue;
        if has_queue || self.settings.cpu_time {
            self.common_flags.set(Flags::BOUNDED.and(Flags::OBSERVED));
        }
    }

    /// Waits for what the caller has queued, on the caller's time, and then starts the top frame anew.
    #[cold]
    pub(super) fn begin_bounded(&mut self) {
        if self.waits_around(self.top().node) {
            self.wait_for_devices();
        }
        let cpu_start = self.cpu_now();
        self.extra_mut(self.frames.len() - 1).cpu_start = cpu_start;
        self.restart_clock();
    }

    /// Waits for what the top frame has queued, and gives the time at which it has ended.
    #[cold]
    pub(super) fn end_bounded(&mut self) -> u64 {
        let (top, position) = (*self.top(), self.frames.len() - 1);
        let words =
            if top.flags.any(Flags::REGION) { self.tensors.words.end() } else { top.words_start as usize };
        self.note_devices(words);
        let has_waited = self.waits_around(top.node) && self.wait_for_devices();
        let end = self.clock.now();
        let cpu_ns = self.cpu_since(self.extra(position).cpu_start);
        let is_launch = self.may_have_queued(top.token, words) && !has_waited;
        self.extra_mut(position).boundary = BoundaryTally::of(cpu_ns, is_launch);
        if has_waited && self.is_outermost_layer(top.node) {
            self.read_pools();
        }
        end
    }

    /// Called with each new signature, which is how the first tensor on an accelerator is noticed.
    pub(super) fn notice_devices(&mut self, node: NodeId, words: usize) {
        if self.boundaries.has_queue() || !self.note_devices(words) {
            return;
        }
        if !(self.tensors.queues.has_waited_when_met && self.waits_around(node)) {
            self.change_rare(node, |rare| rare.boundary.is_launch = true);
        }
        self.prepare_boundaries();
        self.boundaries.last_on_device = self.last_token;
        let is_timed = |flags: Flags| !flags.any(Flags::TRANSPARENT.and(Flags::CARRIED));
        for frame in self.frames.iter_mut().skip(1).filter(|frame| is_timed(frame.flags)) {
            frame.flags.set(Flags::BOUNDED.and(Flags::OBSERVED));
        }
        Stamp::invalidate();
    }

    /// Remembers the accelerators among the words from `start` on, and says if there are some.
    fn note_devices(&mut self, start: usize) -> bool {
        let mut has_some = false;
        for device in
            Packed(self.tensors.words.since(start)).devices().filter(|&device| device != Device::Cpu)
        {
            has_some = true;
            if !self.boundaries.devices.contains(&device) {
                self.boundaries.devices.push(device);
            }
        }
        has_some
    }

    /// Only a call that shows its tensors, all on the CPU and with none elsewhere below it, has not.
    fn may_have_queued(&mut self, token: Token, words: usize) -> bool {
        let devices = || Packed(self.tensors.words.since(words)).devices();
        let boundaries = &mut self.boundaries;
        if devices().any(|device| device != Device::Cpu) {
            boundaries.last_on_device = self.last_token;
        }
        let is_on_device = boundaries.last_on_device.0 >= token.0;
        boundaries.has_queue() && (boundaries.hook.is_some() || is_on_device || devices().next().is_none())
    }

    fn waits_around(&self, node: NodeId) -> bool {
        self.settings.device_wait && (self.settings.device_wait_ops || self.role(node) != Some(Role::Op))
    }

    /// A boundary that is no call's, such as a step's. Says whether work may still be queued.
    pub fn settle_devices(&mut self) -> bool {
        self.boundaries.has_queue() && !(self.settings.device_wait && self.wait_for_devices())
    }

    /// Says whether every device in use is now idle.
    fn wait_for_devices(&mut self) -> bool {
        let (Boundaries { hook, devices, .. }, queues) = (&self.boundaries, &self.tensors.queues);
        // Waiting may run the queued work, whose allocations and frees are the program's.
        let wait = |wait: &dyn Fn() -> Result<(), String>| match thread::host(|| shielded(wait)) {
            Some(Ok(())) => true,
            Some(Err(cause)) => {
                fail(format_args!("waiting for it failed: {cause}"));
                thread::host(|| drop(cause));
                false
            }
            None => fail(format_args!("waiting for it panicked")),
        };
        let mut is_idle = hook.as_ref().is_none_or(|hook| {
            wait(&|| {
                hook();
                Ok(())
            })
        });
        queues.iter().for_each(|(_, queue)| is_idle &= wait(&|| queue.wait()));
        let is_out_of_reach =
            |&&device: &&Device| hook.is_none() && queues.iter().all(|(known, _)| known != device);
        match devices.iter().find(is_out_of_reach) {
            Some(device) => fail(format_args!("no adapter knows {device}; see `profiler::set_device_wait`")),
            None => is_idle,
        }
    }

    fn is_outermost_layer(&self, node: NodeId) -> bool {
        let place = self.place(node).filter(|place| place.label.role == Role::Layer);
        place.is_some_and(|place| place.parent.and_then(|parent| parent.layer()).is_none())
    }

    fn read_pools(&mut self) {
        for (device, queue) in self.tensors.queues.iter().filter(|_| self.settings.memory) {
            if let Some(mut pool) = thread::host(|| shielded(|| queue.pool())).flatten() {
                pool.device = device.to_string();
                (pool.peak_used_bytes, pool.peak_reserved_bytes) = (pool.used_bytes, pool.reserved_bytes);
                devices::with_news(|news| news.add_pool(pool));
            }
        }
    }

    pub(super) fn cpu_since(&self, start: Option<u64>) -> Option<u64> {
        start.and_then(|start| Some(self.cpu_now()?.saturating_sub(start)))
    }

    pub(super) fn cpu_now(&self) -> Option<u64> {
        self.settings.cpu_time.then(machine::process_cpu_ns).flatten()
    }

    /// Runs work whose CPU time belongs to no open call.
    pub(super) fn discount_cpu<R>(&mut self, work: impl FnOnce(&mut Self) -> R) -> R {
        let start = self.cpu_now().filter(|_| self.has_open_call());
        let result = work(self);
        if let Some(ns) = self.cpu_since(start) {
            self.extras
                .iter_mut()
                .filter_map(|extra| extra.cpu_start.as_mut())
                .for_each(|start| *start += ns);
        }
        result
    }
}

/// Keeps the reason for the report, and gives `false`.
fn fail(reason: std::fmt::Arguments<'_>) -> bool {
    devices::with_news(|news| _ = news.failure.get_or_insert_with(|| reason.to_string()));
    false
}
