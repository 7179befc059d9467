//! The end of a call.

use super::frame::{Extra, Flags, Frame, Token, Used};
use super::nodes::NodeId;
use super::{Recorder, shielded};
use crate::bank::{Sample, Tallies};
use crate::control::Stamp;
use crate::heap::HeapUse;
use crate::pauses;
use crate::place::Key;
use crate::tally::RareTally;
use crate::trace::Event;
use profiler_model::FinishedCall;

impl Recorder {
    /// Ends a call whose result is described by the words from `outputs` on.
    #[inline(never)]
    pub fn finish(&mut self, token: Token, outputs: usize) {
        let top = self.top();
        if top.token == token && !top.flags.any(Flags::UNUSUAL_END.and(Flags::HAS_OUTPUTS)) {
            self.close_plain();
        } else {
            self.finish_unusual(token, outputs);
        }
    }

    #[inline(never)]
    fn finish_unusual(&mut self, token: Token, outputs: usize) {
        self.keep_outputs(token, outputs);
        self.close(token);
    }

    /// Takes the words from `outputs` on as the result of a call that stays open.
    pub fn keep_outputs(&mut self, token: Token, outputs: usize) {
        let wanted = |frame: &Frame| !frame.flags.any(Flags::HAS_OUTPUTS.and(Flags::TRANSPARENT));
        let Some(position) = self.position_of(token).filter(|&position| wanted(&self.frames[position]))
        else {
            return self.tensors.words.truncate(outputs);
        };
        self.frames[position].flags.set(Flags::HAS_OUTPUTS);
        // A `return` among a call's operands leaves that call's words in the way.
        let in_the_way = self.frames[position + 1..].iter().position(|frame| !frame.flags.any(Flags::REGION));
        if let Some(offset) = in_the_way {
            let mut kept = std::mem::take(&mut self.scratch_words);
            kept.extend(self.tensors.words.since(outputs));
            self.tensors.words.truncate(outputs);
            self.close_from(position + 1 + offset);
            self.tensors.words.extend(&kept);
            kept.clear();
            self.scratch_words = kept;
        }
    }

    /// Ends a call, and whatever it left open.
    #[inline(never)]
    pub fn close(&mut self, token: Token) {
        let top = self.top();
        if top.token == token && !top.flags.any(Flags::UNUSUAL_END) && !std::thread::panicking() {
            self.close_plain();
        } else if let Some(position) = self.position_of(token) {
            self.close_from(position);
        }
    }

    pub(super) fn close_from(&mut self, position: usize) {
        while self.frames.len() > position.max(1) {
            if std::thread::panicking() && !self.top().flags.any(Flags::REGION.and(Flags::HAS_OUTPUTS)) {
                self.tensors.words.push_outputs();
                self.tensors.words.push_failure();
            }
            let end =
                if self.top().flags.any(Flags::BOUNDED) { self.end_bounded() } else { self.clock.now() };
            self.keep_up_with_other_threads();
            self.close_unusual(end);
        }
    }

    #[inline(always)]
    fn close_plain(&mut self) {
        let end = self.clock.now();
        if self.is_behind_other_threads() {
            self.absorb_unowned();
            return self.close_unusual(end);
        }
        let [.., below, frame] = &mut self.frames[..] else { return };
        let heap = frame.heap.end();
        let total = Used::of(end.saturating_sub(frame.start), heap);
        below.children.add(total);
        let (node, start, own) = (frame.node, frame.start, total.less(frame.children));
        let words_start = frame.words_start as usize;
        let function = Key { site: frame.function, detail: frame.identity.type_key };
        self.last_closed = frame.token;
        self.frames.pop();
        let sample = self.sample(node, words_start, start, total.ns, own, heap);
        self.add_plain(sample);
        self.expect_again(node, function, sample.signature);
        self.tensors.words.truncate(words_start);
    }

    #[inline(always)]
    pub(super) fn add_plain(&mut self, sample: Sample) {
        let (size, tracer) = (&self.size, &mut self.tracer);
        self.bank.write(
            #[inline(always)]
            |bank| {
                bank.add(sample, size);
                if tracer.is_on() {
                    let event = Event::new(
                        sample.node,
                        Some(sample.signature),
                        sample.start,
                        sample.total_ns,
                        sample.heap,
                    );
                    tracer.write(event, &mut bank.events);
                }
            },
        );
    }

    pub(super) fn trace(&mut self, event: Event) {
        if self.tracer.is_on() {
            self.bank.write(|bank| self.tracer.write(event, &mut bank.events));
        }
    }

    #[inline(always)]
    pub(super) fn sample(
        &mut self,
        node: NodeId,
        words: usize,
        start: u64,
        total_ns: u64,
        own: Used,
        heap: HeapUse,
    ) -> Sample {
        self.step.add(self.nodes[node as usize].part, own.ns);
        let signature = self.signature(node, words, total_ns);
        Sample::new(Tallies { node, signature }, start, total_ns, own, heap)
    }

    #[inline(never)]
    fn close_unusual(&mut self, end: u64) {
        let (frame, extra) = (*self.top(), self.extra(self.frames.len() - 1));
        self.frames.pop();
        self.last_closed = frame.token;
        self.forget_mentions_of(frame.token);
        // A region leaves the words alone: a `return` inside it may have put its function's result there.
        let is_region = frame.flags.any(Flags::REGION);
        let words_start = if is_region { self.tensors.words.end() } else { frame.words_start as usize };
        self.hand_down(&extra);
        if frame.flags.any(Flags::TRANSPARENT) {
            self.credit_top(frame.children);
        } else if frame.flags.any(Flags::CARRIED) {
            self.close_carried(&frame);
        } else {
            self.record(&frame, &extra, words_start, end);
        }
        self.tensors.words.truncate(words_start);
    }

    /// Passes on to the top frame what also happened in it, from the frame that was above it.
    pub(super) fn hand_down(&mut self, extra: &Extra) {
        if (extra.discounted_ns != 0 || extra.other_thread_bytes != 0) && self.has_open_call() {
            let below = self.extra_mut(self.frames.len() - 1);
            below.discounted_ns += extra.discounted_ns;
            below.other_thread_bytes += extra.other_thread_bytes;
        }
    }

    fn record(&mut self, frame: &Frame, extra: &Extra, words_start: usize, end: u64) {
        let mut heap = frame.heap.end();
        heap.peak = heap.peak.max(extra.earlier_peak);
        let elapsed = end.saturating_sub(frame.start);
        let mut total = Used::of(elapsed.saturating_sub(extra.discounted_ns), heap);
        if let Some(paused_ns) = extra.pauses.map(|earlier| pauses::since(earlier, end)) {
            if paused_ns >= elapsed && frame.children.ns == 0 && Stamp::now().is_paused() {
                return;
            }
            // A layer that was open during the pause keeps its time.
            total.ns = total.ns.saturating_sub(paused_ns).max(frame.children.ns.min(total.ns));
        }
        let own = total.less(frame.children);
        if !extra.is_detached {
            self.credit_top(total.less(extra.credited));
        }
        let is_recursive = frame.flags.any(Flags::RECURSIVE);
        let sample = if is_recursive {
            self.count_now(frame.node, words_start, 0);
            self.step.add(self.nodes[frame.node as usize].part, own.ns);
            None
        } else {
            Some(self.sample(frame.node, words_start, frame.start, total.ns, own, heap))
        };
        let size = &self.size;
        // One write, so that a drain gets all of this call or none.
        self.bank.write(|bank| {
            match sample {
                Some(sample) => bank.add(sample, size),
                None => bank.add_recursive(frame.node, (own.ns, own.allocated, own.net), size),
            }
            if let Some(rare) =
                frame.flags.any(Flags::EXTRA).then(|| bank.rare_mut(frame.node, size)).flatten()
            {
                rare.given.merge(extra.given);
                if !is_recursive {
                    rare.boundary.merge(extra.boundary);
                    rare.other_thread_bytes += extra.other_thread_bytes;
                    rare.add_idle(extra.idle_ns.map(|idle| idle.min(total.ns)));
                }
            }
        });
        let event = Event::new(frame.node, sample.map(|sample| sample.signature), frame.start, elapsed, heap);
        self.trace(Event { is_detached: extra.idle_ns.is_some_and(|idle| idle > 0), ..event });
        if frame.flags.any(Flags::OBSERVED) {
            self.tape_end(frame, extra, words_start);
            self.call_back(frame.node, total.ns, own.ns);
        }
    }

    pub(super) fn call_back(&mut self, node: NodeId, total_ns: u64, self_ns: u64) {
        self.refresh();
        let (Some(place), true) = (self.place(node), self.callback.is_some()) else { return };
        let Some(kind) = place.label.role.row_kind() else { return };
        self.discount(|recorder| {
            let mut call = FinishedCall::default();
            (call.row_kind, call.total_ns, call.self_ns) = (kind, total_ns, self_ns);
            call.layer = place.layer_path();
            call.name = place.row_name();
            call.backward = place.layer().is_some_and(|layer| layer.label.backward);
            recorder.callback.as_ref().and_then(|callback| shielded(|| callback(&call)));
        });
    }

    pub(super) fn change_rare(&mut self, node: NodeId, change: impl FnOnce(&mut RareTally)) {
        let size = &self.size;
        self.bank.write(|bank| bank.rare_mut(node, size).map(change));
    }
}
