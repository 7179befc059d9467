//! What only some programs need at both ends of a call: timing the devices that queue their work or else
//! waiting for them, and the process's CPU time.

use super::closing::End;
use super::device_time::{Boundary, Follower, is_timed};
use super::frame::{Flags, Token};
use super::nodes::NodeId;
use super::nvtx::Ranges;
use super::stack::Stack;
use crate::device::{self, Origin};
use crate::inside::{hosted, shielded};
use crate::tree::Role;
use profiler_model::Device;
use profiler_model::stats::Stats;
use profiler_model::tensor::Queue;
use std::sync::atomic::Ordering::Relaxed;

#[derive(Default)]
pub(super) struct Devices {
    /// The accelerators that this thread's tensors have been on.
    seen: Vec<Device>,
    /// The latest call that had a tensor on one. Tokens rise, so the calls around it have lower ones.
    last_on_device: Token,
    follower: Follower,
    ranges: Ranges,
    /// The outermost layers that have ended on a device.
    passes: u64,
}

impl Devices {
    fn has_queue(&self, stack: &Stack) -> bool {
        stack.options.device_wait.is_some() || !self.seen.is_empty() || self.follower.is_on()
    }

    fn bounds_calls(&self, stack: &Stack) -> bool {
        self.has_queue(stack) || self.ranges.are_on() || stack.settings().cpu_time
    }

    /// Follows a change of the settings, or of the devices in use. Says whether it must hear of calls.
    pub fn prepare(&mut self, stack: &mut Stack) -> bool {
        self.follower.prepare(stack);
        self.ranges.prepare(stack);
        let waits_when_met = stack.settings().device_wait && !self.has_queue(stack);
        stack.tensors.queues.wait_when_met = waits_when_met.then_some(wait_when_met);
        self.bounds_calls(stack)
    }

    /// Waits for what the caller has queued. The top frame's clock is to start after that.
    pub fn begin(&mut self, stack: &mut Stack) {
        if stack.tensors.queues.has_news {
            self.prepare(stack);
        }
        if self.bounds_calls(stack) {
            stack.top_mut().flags.set(Flags::BOUNDED);
            if waits_around(stack, stack.top().node) {
                self.wait(stack, Among::Untimed);
            }
            self.cross(stack, Boundary::Start);
            stack.top_extra().cpu_start = stack.cpu_now();
        }
    }

    /// Waits for what the top frame has queued, whose signature is the words from `words` on.
    pub fn end(&mut self, stack: &mut Stack, words: usize) -> End {
        let top = *stack.top();
        if !top.flags.any(Flags::BOUNDED) {
            return End { at: stack.clock.now(), cpu_ns: None, is_launch: false };
        }
        let is_on_device = self.note(stack, words);
        self.cross(stack, Boundary::End);
        let has_waited = waits_around(stack, top.node) && self.wait(stack, Among::Untimed);
        let at = stack.clock.now();
        let cpu_start = stack.top_extra().cpu_start;
        let cpu_ns = stack.cpu_since(cpu_start);
        if is_on_device {
            self.last_on_device = stack.last_token;
        }
        // Only a call that shows its tensors, all on the CPU and with none elsewhere below it, has not.
        let may_have_queued = stack.options.device_wait.is_some()
            || self.last_on_device.0 >= top.token.0
            || stack.tensors.words.since(words).devices().next().is_none();
        let is_timed = self.follower.is_on();
        if (has_waited || is_timed) && top.flags.any(Flags::LAYER) && stack.settings().memory {
            let is_outermost = stack.place().is_outermost_layer();
            // Activations are freed within a pass, and passes are much alike.
            if is_outermost || (is_timed && (self.passes + 1).is_power_of_two()) {
                held(stack, read_pools);
            }
            self.passes += u64::from(is_outermost);
        }
        End { at, cpu_ns, is_launch: self.has_queue(stack) && may_have_queued && !has_waited }
    }

    /// Looks at a new signature for the first tensor on an accelerator, and says if it has found that.
    pub fn notice(&mut self, stack: &mut Stack, node: NodeId, words: usize) -> bool {
        if self.has_queue(stack) || !self.note(stack, words) {
            return false;
        }
        if !(stack.tensors.queues.has_waited_when_met && waits_around(stack, node)) {
            stack.write_row(node, |buffer, row| {
                buffer.amend(row, &Stats { launch_time: true, ..Stats::default() })
            });
        }
        if stack.tensors.queues.has_news && stack.nodes.label(node).role == Role::Layer {
            let origin = Origin::new(stack.nodes.place(node).id, None, 0);
            device::lose(Some(&origin), 1, "a layer's first call showed the device only in its result");
        }
        self.last_on_device = stack.last_token;
        for frame in stack.frames.iter_mut().skip(1).filter(|frame| !frame.flags.any(Flags::UNTIMED)) {
            frame.flags.set(Flags::BOUNDED.and(Flags::OBSERVED));
        }
        true
    }

    /// Remembers the accelerators among the words from `start` on, and says if there are some.
    fn note(&mut self, stack: &Stack, start: usize) -> bool {
        let mut has_some = false;
        for device in stack.tensors.words.since(start).devices().filter(|&device| device != Device::Cpu) {
            has_some = true;
            if !self.seen.contains(&device) {
                self.seen.push(device);
            }
        }
        has_some
    }

    /// A boundary that is no call's, such as a step's. Says whether work may still be queued.
    pub fn drain(&self, stack: &mut Stack) -> bool {
        self.has_queue(stack) && !(stack.settings().device_wait && self.wait(stack, Among::Untimed))
    }

    /// A wait that the program has asked for, which is no overhead.
    pub fn finish(&self, stack: &mut Stack) {
        stack.apart_ns = stack.apart_ns.wrapping_add(1);
        self.wait_among(stack, Among::All);
    }

    /// Runs `read`, which fetches values. Neither its time nor its work on a device belongs to a row.
    pub fn read_values<T: Default>(&mut self, stack: &mut Stack, read: impl FnOnce(&mut Stack) -> T) -> T {
        if is_capturing(stack) { T::default() } else { self.paused(stack, |stack| stack.discount(read)) }
    }

    /// Runs `read` with the queues empty and no window open.
    pub fn paused<T>(&mut self, stack: &mut Stack, read: impl FnOnce(&mut Stack) -> T) -> T {
        self.cross(stack, Boundary::Pause);
        // Reading would wait for the layer's work, on time that belongs to no row.
        if self.has_queue(stack) && stack.settings().device_wait {
            self.wait(stack, Among::All);
        }
        let result = device::sparing_others(|| read(stack));
        self.follow(stack);
        result
    }

    /// Catches up after frames have come or gone other than by a call's start or end.
    #[inline]
    pub fn follow(&mut self, stack: &mut Stack) {
        self.cross(stack, Boundary::Change);
    }

    /// The same after a stretch of a backward pass has begun or ended, whose layer has no frame.
    pub fn follow_stretch(&mut self, stack: &mut Stack) {
        self.follow(stack);
        let owner = stack.entry.open.load(Relaxed);
        if !stack.top().flags.any(Flags::TRANSPARENT) || owner == stack.place().id {
            return;
        }
        if self.follower.is_on() {
            Origin::set_current(Some(Origin::new(owner, Origin::current(), 0)));
        }
        if let Some(layer) = self.ranges.are_on().then(|| stack.node_with(owner)).flatten() {
            self.ranges.follow_stretch(stack, layer);
        }
    }

    #[inline]
    fn cross(&mut self, stack: &mut Stack, boundary: Boundary) {
        if self.follower.is_on() {
            held(stack, |stack| self.follower.cross(stack, boundary));
        }
        if self.ranges.are_on() {
            self.ranges.follow(stack, stack.frames.len() - usize::from(boundary == Boundary::End));
        }
    }

    /// Says whether every device in use is now idle.
    fn wait(&self, stack: &mut Stack, among: Among) -> bool {
        let mut is_idle = true;
        if self.has_queue(stack) {
            held(stack, |stack| {
                let waits = self.wait_among(stack, among);
                is_idle = waits.is_idle;
                waits.has_waited
            });
        }
        is_idle
    }

    fn wait_among(&self, stack: &Stack, among: Among) -> Waits {
        let hook = &stack.options.device_wait;
        let queues = &stack.tensors.queues;
        let fail = |reason: std::fmt::Arguments<'_>| {
            stack.write(|buffer| _ = buffer.devices.failure.get_or_insert_with(|| reason.to_string()));
            false
        };
        let is_waited_for = |device, queue| among == Among::All || !is_timed(stack, device, Some(queue));
        if (hook.is_some() || queues.iter().any(|(device, queue)| is_waited_for(device, queue)))
            && is_capturing(stack)
        {
            let is_idle = fail(format_args!("a graph was being captured, which a wait would spoil"));
            return Waits { has_waited: false, is_idle };
        }
        // Waiting may run the queued work, whose allocations and frees are the program's.
        let wait = |wait: &dyn Fn() -> Result<(), String>| match device::sparing_others(|| {
            hosted(|| shielded(wait))
        }) {
            Some(Ok(())) => true,
            Some(Err(cause)) => {
                fail(format_args!("waiting for it failed: {cause}"));
                hosted(|| drop(cause));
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
        // CUPTI follows work that no tensor has shown.
        is_idle &= hook.is_some() || queues.iter().next().is_some() || !device::follows_all_calls();
        let mut has_waited = hook.is_some();
        for (device, queue) in queues.iter() {
            let waits = is_waited_for(device, queue);
            if let Some(cost) = queue.cost_of_waiting().filter(|_| waits && among == Among::Untimed) {
                stack.write(|buffer| _ = buffer.devices.cost_of_waiting.get_or_insert((device, cost)));
            }
            has_waited |= waits;
            is_idle &= waits && wait(&|| queue.wait());
        }
        let is_out_of_reach =
            |&&device: &&Device| hook.is_none() && queues.iter().all(|(known, _)| known != device);
        for &device in self.seen.iter().filter(is_out_of_reach) {
            is_idle = !is_timed(stack, device, None)
                && fail(format_args!("no adapter knows {device}; see `profiler::set_device_wait`"));
        }
        Waits { has_waited, is_idle }
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Among {
    All,
    /// The devices that do not time their own work.
    Untimed,
}

struct Waits {
    has_waited: bool,
    is_idle: bool,
}

/// Adds the time of `work` to the overhead's waits, if it says that it has called on a device.
fn held(stack: &mut Stack, work: impl FnOnce(&mut Stack) -> bool) {
    let start = stack.clock.now();
    if work(stack) {
        let ns = stack.clock.now().saturating_sub(start);
        stack.apart_ns = stack.apart_ns.wrapping_add(1);
        stack.write(|buffer| buffer.devices.wait_ns = buffer.devices.wait_ns.saturating_add(ns));
    }
}

/// Whether this thread's work goes into a graph, so that nothing may wait for a device or read from one.
pub(super) fn is_capturing(stack: &Stack) -> bool {
    let captures = |(_, queue): (_, &dyn Queue)| hosted(|| shielded(|| queue.is_capturing())) != Some(false);
    device::capture::is_on_this_thread() || stack.tensors.queues.iter().any(captures)
}

fn wait_when_met(queue: &dyn Queue) -> bool {
    !queue.is_capturing() && device::sparing_others(|| shielded(|| queue.wait().is_ok())) == Some(true)
}

fn waits_around(stack: &Stack, node: NodeId) -> bool {
    let settings = stack.settings();
    settings.device_wait && (settings.device_wait_ops || stack.nodes.label(node).role != Role::Op)
}

/// Says whether there was one.
fn read_pools(stack: &mut Stack) -> bool {
    let mut has_some = false;
    for (device, queue) in stack.tensors.queues.iter() {
        if let Some(mut pool) = hosted(|| shielded(|| queue.pool())).flatten() {
            pool.device = device.to_string();
            pool.peak_used_bytes = pool.used_bytes;
            pool.peak_reserved_bytes = pool.reserved_bytes;
            stack.write(|buffer| buffer.devices.add_pool(pool));
            has_some = true;
        }
    }
    has_some
}
