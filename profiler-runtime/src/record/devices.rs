//! What only some programs need at both ends of a call: waiting for devices that queue their work, and
//! the process's CPU time.

use super::closing::End;
use super::frame::{Flags, Token};
use super::nodes::NodeId;
use super::stack::Stack;
use crate::inside::{hosted, shielded};
use crate::tree::Role;
use profiler_model::Device;
use profiler_model::stats::Stats;

#[derive(Default)]
pub(super) struct Devices {
    /// The accelerators that this thread's tensors have been on.
    seen: Vec<Device>,
    /// The latest call that had a tensor on one. Tokens rise, so the calls around it have lower ones.
    last_on_device: Token,
}

impl Devices {
    fn has_queue(&self, stack: &Stack) -> bool {
        stack.options.device_wait.is_some() || !self.seen.is_empty()
    }

    fn bounds_calls(&self, stack: &Stack) -> bool {
        self.has_queue(stack) || stack.settings().cpu_time
    }

    /// Follows a change of the settings, or of the devices in use. Says whether it must hear of calls.
    pub fn prepare(&self, stack: &mut Stack) -> bool {
        stack.tensors.queues.waits_when_met = stack.settings().device_wait && !self.has_queue(stack);
        self.bounds_calls(stack)
    }

    /// Waits for what the caller has queued. The top frame's clock is to start after that.
    pub fn begin(&self, stack: &mut Stack) {
        if self.bounds_calls(stack) {
            stack.top_mut().flags.set(Flags::BOUNDED);
            if waits_around(stack, stack.top().node) {
                self.wait(stack);
            }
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
        let has_waited = waits_around(stack, top.node) && self.wait(stack);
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
        if has_waited && stack.place().is_outermost_layer() && stack.settings().memory {
            read_pools(stack);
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
        self.has_queue(stack) && !(stack.settings().device_wait && self.wait(stack))
    }

    /// Says whether every device in use is now idle.
    fn wait(&self, stack: &mut Stack) -> bool {
        stack.apart_ns = stack.apart_ns.wrapping_add(1);
        let hook = &stack.options.device_wait;
        let queues = &stack.tensors.queues;
        let fail = |reason: std::fmt::Arguments<'_>| {
            stack.write(|buffer| _ = buffer.devices.failure.get_or_insert_with(|| reason.to_string()));
            false
        };
        // Waiting may run the queued work, whose allocations and frees are the program's.
        let wait = |wait: &dyn Fn() -> Result<(), String>| match hosted(|| shielded(wait)) {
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
        for (_, queue) in queues.iter() {
            is_idle &= wait(&|| queue.wait());
        }
        let is_out_of_reach =
            |&&device: &&Device| hook.is_none() && queues.iter().all(|(known, _)| known != device);
        match self.seen.iter().find(is_out_of_reach) {
            Some(device) => fail(format_args!("no adapter knows {device}; see `profiler::set_device_wait`")),
            None => is_idle,
        }
    }
}

fn waits_around(stack: &Stack, node: NodeId) -> bool {
    let settings = stack.settings();
    settings.device_wait && (settings.device_wait_ops || stack.nodes.label(node).role != Role::Op)
}

fn read_pools(stack: &Stack) {
    for (device, queue) in stack.tensors.queues.iter() {
        if let Some(mut pool) = hosted(|| shielded(|| queue.pool())).flatten() {
            pool.device = device.to_string();
            pool.peak_used_bytes = pool.used_bytes;
            pool.peak_reserved_bytes = pool.reserved_bytes;
            stack.write(|buffer| buffer.devices.add_pool(pool));
        }
    }
}
