//! The end of a call.

use super::frame::{Flags, Token, Used};
use super::generation::Ended;
use super::nodes::NodeId;
use super::rows::Call;
use super::stack::Popped;
use super::{List, Recorder, health, timeline};
use crate::heap::HeapUse;
use crate::inside::shielded;
use crate::options::{self, pauses};
use crate::stamp::Stamp;
use crate::tally::Event;
use crate::tree::Version;
use profiler_model::FinishedCall;
use profiler_model::rules::sum_known;
use profiler_model::stats::{Missing, Stats};

/// How a call has ended.
#[derive(Clone, Copy)]
pub(super) struct End {
    pub at: u64,
    pub cpu_ns: Option<u64>,
    /// It may have left work queued on a device.
    pub is_launch: bool,
}

/// The figures of one call that took `ns`, of which its children used `children`.
#[inline(always)]
pub(super) fn stats_of(ns: u64, heap: HeapUse, children: Used) -> Stats {
    let own = Used { ns, allocated: heap.allocated }.less(children);
    let missing = Missing::CPU;
    Stats {
        missing,
        calls: 1,
        total_ns: ns,
        self_ns: own.ns,
        self_allocated_bytes: own.allocated,
        ..heap.stats()
    }
}

impl Recorder {
    /// Whether the call that ended last was this one.
    #[inline]
    pub fn has_closed(&self, token: Token) -> bool {
        self.stack.last_closed == token || token == Token::NONE
    }

    /// Ends a call, and whatever it left open. `outputs` lists its result, if there is one to read.
    #[inline(always)]
    pub fn close(&mut self, token: Token, outputs: Option<List<'_>>) {
        let top = self.stack.top();
        let has_outputs = top.flags.any(Flags::HAS_OUTPUTS);
        let may_have_failed = outputs.is_none() && std::thread::panicking();
        if top.token != token || top.flags.any(Flags::UNUSUAL_END) || may_have_failed {
            return self.close_unusual(token, outputs);
        }
        let stack = &mut self.stack;
        stack.tensors.words.truncate(stack.top().words_end as usize);
        if let Some(outputs) = outputs.filter(|_| !has_outputs) {
            stack.list_outputs(outputs);
        }
        // After the result, whose device may have been waited for.
        let end = stack.clock.now();
        match stack.top().heap.end_if_used() {
            Some(heap) => self.record_top(end, heap),
            // A copy of its own, from which the heap's figures fold away.
            None => self.record_top(end, HeapUse::default()),
        }
    }

    #[inline(always)]
    fn record_top(&mut self, end: u64, heap: HeapUse) {
        let stack = &mut self.stack;
        let top = stack.top();
        let ns = end.saturating_sub(top.start);
        let stats = stats_of(ns, heap, top.children);
        let call = Call { node: top.node, words_start: top.words_start as usize, start: top.start, stats };
        stack.drop_top(Used { ns, allocated: heap.allocated });
        if stack.record(&call, Some(timeline::event(call.start, ns, &stats)), |_, _| {}) {
            self.notice(
                &Ended { node: call.node, words_start: call.words_start, start: call.start, end },
                true,
            );
        }
        self.stack.tensors.words.truncate(call.words_start);
    }

    /// The same for a call that has no result.
    pub fn close_cold(&mut self, token: Token) {
        self.close_unusual(token, None);
    }

    #[inline(never)]
    fn close_unusual(&mut self, token: Token, outputs: Option<List<'_>>) {
        let top = self.stack.top();
        if top.token == token && top.flags.any(Flags::TRANSPARENT) && !top.flags.any(Flags::EXTRA) {
            return self.stack.drop_transparent();
        }
        if let Some(outputs) = outputs {
            self.keep_outputs(token, outputs);
        }
        if let Some(position) = self.stack.position_of(token) {
            self.close_from(position);
        }
    }

    /// Reads the result of a call that stays open.
    pub fn keep_outputs(&mut self, token: Token, outputs: List<'_>) {
        let Some(position) = self.stack.position_of(token) else { return };
        let frame = self.stack.frames[position];
        if frame.flags.any(Flags::HAS_OUTPUTS.and(Flags::TRANSPARENT)) {
            return;
        }
        if health::is_on(&self.stack) {
            self.health.read_outputs(&mut self.stack, &mut self.devices, frame.node, outputs);
        }
        self.sketches.read_outputs(&mut self.stack, &mut self.devices, token, outputs);
        let start = self.stack.list_outputs(outputs);
        // After a `return` among a call's operands, that call's words are in the way.
        let words = &mut self.stack.tensors.words;
        let count = words.end() as u32 - start;
        words.move_down(count as usize, frame.words_end as usize);
        let [own, above @ ..] = &mut self.stack.frames[position..] else { return };
        own.flags.set(Flags::HAS_OUTPUTS);
        own.words_end += count;
        for frame in above {
            frame.words_start += count;
            frame.words_end += count;
        }
    }

    pub(super) fn close_from(&mut self, position: usize) {
        while self.stack.frames.len() > position.max(1) || self.stack.top().flags.any(Flags::STOLEN) {
            self.close_top();
        }
    }

    fn close_top(&mut self) {
        let stack = &mut self.stack;
        let top = *stack.top();
        if top.flags.any(Flags::BARRIER) {
            return stack.close_barrier();
        }
        // A region leaves the words alone: it may have been opened among a call's operands.
        let is_region = top.flags.any(Flags::REGION);
        let words_start = if is_region { stack.tensors.words.end() } else { top.words_start as usize };
        if !is_region {
            stack.tensors.words.truncate(top.words_end as usize);
            if std::thread::panicking() && !top.flags.any(Flags::HAS_OUTPUTS) {
                stack.tensors.words.push_outputs();
                stack.tensors.words.push_failure();
            }
        }
        let end = self.devices.end(stack, words_start);
        let popped = stack.pop();
        stack.pass_down(popped.extra.discounted_ns);
        if top.flags.any(Flags::TRANSPARENT) {
            stack.top_mut().children.add(top.children);
        } else {
            self.record(&popped, words_start, end);
        }
        self.stack.tensors.words.truncate(words_start);
    }

    pub(super) fn record(&mut self, Popped { frame, extra, heap }: &Popped, words_start: usize, end: End) {
        let elapsed = end.at.saturating_sub(frame.start);
        let mut ns = extra.own_ns(frame.start, end.at);
        if let Some(region) = &extra.region {
            let paused_ns = pauses::since(region.pauses, end.at);
            if paused_ns >= elapsed && frame.children.ns == 0 && Stamp::now().is_paused() {
                return;
            }
            // A layer that was open during the pause keeps its time.
            ns = ns.saturating_sub(paused_ns).max(frame.children.ns.min(ns));
        }
        let whole =
            Stats { launch_time: end.is_launch, ..stats_of(ns, *heap, frame.children).with_cpu(end.cpu_ns) };
        let mut used = Used { ns, allocated: heap.allocated }.less(extra.credited);
        let stats = if frame.flags.any(Flags::INTERLEAVED) {
            used = frame.children;
            let missing = Missing::HEAP.and(Missing::CPU);
            Stats { missing, calls: 1, total_ns: ns, interleaved: true, ..Stats::default() }
        } else if frame.flags.any(Flags::RECURSIVE) {
            whole.as_recursive()
        } else {
            whole
        };
        if !extra.is_detached {
            self.stack.top_mut().children.add(used);
        }
        let idle_ns = extra.idle_ns.filter(|_| stats.recursive_calls == 0).map(|idle| idle.min(ns));
        let is_detached = stats.interleaved || extra.idle_ns.is_some_and(|idle| idle > 0);
        let event = Event { is_detached, ..timeline::event(frame.start, elapsed, &whole) };
        let call = Call { node: frame.node, words_start, start: frame.start, stats };
        let is_new = self.stack.record_cold(&call, Some(event), &|buffer, row| {
            if idle_ns.is_some() || !extra.given.is_empty() {
                let rare = buffer.rare(row);
                rare.given.merge(extra.given);
                sum_known(&mut rare.idle_ns, idle_ns);
            }
        });
        if is_new || frame.flags.any(Flags::OBSERVED) {
            self.notice(&Ended { node: frame.node, words_start, start: frame.start, end: end.at }, is_new);
        }
        if frame.flags.any(Flags::OBSERVED) {
            self.backward.leave(&self.stack, frame, extra.given.flops, words_start);
            self.sketches.leave(&mut self.stack, frame);
            self.call_back(frame.node, &whole);
        }
    }

    /// Tells the parts that a new signature can wake.
    #[inline(never)]
    fn notice(&mut self, call: &Ended, is_new: bool) {
        let has_met_device = is_new && self.devices.notice(&mut self.stack, call.node, call.words_start);
        self.generation.leave(&mut self.stack, call);
        if self.generation.has_changed_its_mind() || has_met_device || self.stack.tensors.queues.has_news {
            self.choose_observers();
        }
    }

    pub(super) fn call_back(&mut self, node: NodeId, stats: &Stats) {
        // The callback may have been removed since the call began.
        let latest = (self.stack.stamp != Stamp::now()).then(options::try_now).flatten();
        let options = latest.as_ref().map_or(&self.stack.options, |(options, _)| options);
        let Some(callback) = options.callback.clone() else { return };
        let Some(kind) = self.stack.nodes.label(node).role.row_kind() else { return };
        self.stack.discount(|stack| {
            let place = stack.nodes.place(node);
            let name = Version::unmark(place.row_name());
            let layer = place.layer_path().map(|path| Version::unmark(path));
            let call = record!(FinishedCall {
                row_kind: kind,
                name: &*name,
                layer: layer.as_deref(),
                backward: place.is_backward(),
                total_ns: stats.total_ns,
                self_ns: stats.self_ns,
            });
            shielded(move || callback(&call));
        });
    }
}
