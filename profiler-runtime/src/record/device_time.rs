//! Keeps an origin for each open call, and a window open on each device that has them.
//!
//! Windows do not nest here. At each start and end of a call one is closed and the next opened, so each holds
//! the work of one call without its children. That also suits the backends on which they cannot nest.

use super::frame::{Flags, Frame, Token};
use super::stack::Stack;
use crate::device::windows::{self, Closed, Track};
use crate::device::{self, Origin};
use crate::fork;
use crate::inside::{hosted, shielded};
use crate::tally::EndedCall;
use crate::tree::Role;
use profiler_model::Device;
use profiler_model::profile::DeviceMethod;
use profiler_model::tensor::{Queue, Window};
use std::sync::Arc;

#[derive(Default)]
pub(super) struct Follower {
    is_on: bool,
    /// The count of forks at which it was turned on.
    forks: u32,
    /// A device holds work back, to fuse it with later work.
    fuses: bool,
    /// It may do so across the calls in a layer.
    blurs: bool,
    /// The open calls as they were at the last boundary, the outermost first.
    calls: Vec<Followed>,
    windows: Vec<Open>,
    /// By the number of their queue.
    tracks: Vec<(u64, Arc<Track>)>,
}

struct Followed {
    token: Token,
    origin: Origin,
    /// It has been followed since it began.
    is_from_start: bool,
    is_in_layer: bool,
    is_barrier: bool,
}

struct Open {
    window: Box<dyn Window>,
    track: Arc<Track>,
    at_ns: u64,
    is_first: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Boundary {
    /// The top frame begins, or ends.
    Start,
    End,
    /// The frames have changed in another way.
    Change,
    /// The profiler is about to launch work of its own.
    Pause,
}

/// Whether the device times its own work, and so need not be waited for.
pub(super) fn is_timed(stack: &Stack, device: Device, queue: Option<&dyn Queue>) -> bool {
    queue.is_some_and(|queue| stack.tensors.queues.takes_windows(queue))
        || (matches!(device, Device::Cuda(_)) && device::follows_all_calls())
}

impl Follower {
    #[inline]
    pub fn is_on(&self) -> bool {
        self.is_on
    }

    /// A forked child has none of the threads that serve its parent's devices, so a call to one would hang.
    fn forget_if_forked(&mut self, stack: &mut Stack) -> bool {
        let is_forked = self.is_on && self.forks != fork::count();
        if is_forked {
            std::mem::forget((std::mem::take(self), std::mem::take(&mut stack.tensors.queues)));
        }
        is_forked
    }

    /// Follows a change of the settings, or of the devices in use.
    pub fn prepare(&mut self, stack: &mut Stack) {
        self.forget_if_forked(stack);
        self.forks = fork::count();
        stack.tensors.queues.has_news = false;
        let may_blur = !stack.settings().device_exact;
        stack.tensors.queues.uses_windows = stack.settings().device_time != Some(false);
        let queues = &stack.tensors.queues;
        if queues.with_windows().next().is_some() {
            device::cupti::give_way();
        }
        let was_on = self.is_on;
        self.is_on = device::follows_all_calls() || queues.with_windows().next().is_some();
        self.fuses = queues.with_windows().any(|(.., queue)| ask(|| queue.fuses()) == Some(true));
        self.blurs = self.fuses && may_blur;
        if was_on && !self.is_on {
            self.end_windows(false);
            self.calls.clear();
            Origin::set_current(None);
        } else if self.is_on && !was_on {
            self.cross(stack, Boundary::Change);
        }
    }

    /// Says whether it has touched a device.
    #[inline(never)]
    pub fn cross(&mut self, stack: &mut Stack, boundary: Boundary) -> bool {
        let top = *stack.top();
        let is_passed_over =
            matches!(boundary, Boundary::Start | Boundary::End) && !self.follows(stack, &top);
        if self.forget_if_forked(stack) || is_passed_over {
            return false;
        }
        for call in &self.calls {
            if let Some(position) = stack.position_of(call.token) {
                call.origin.move_to(stack.nodes.place(stack.frames[position].node).id);
            }
        }
        let depth = stack.frames.len() - usize::from(boundary == Boundary::End);
        let is_in_layer = |calls: &[Followed]| calls.last().is_some_and(|call| call.is_in_layer);
        let stays_in_layer = is_in_layer(&self.calls)
            && stack.frames[..depth].iter().any(|frame| frame.flags.any(Flags::LAYER));
        let flushes = !self.blurs || !stays_in_layer || boundary == Boundary::Pause;
        let had_windows = !self.windows.is_empty();
        self.end_windows(flushes);
        // Also while windows are refused: a graph's capture must fuse what its warm-up fused.
        let has_flushed = flushes && self.fuses && !had_windows;
        for (.., queue) in stack.tensors.queues.with_windows().filter(|_| has_flushed) {
            ask(|| queue.flush());
        }
        if let Some(call) =
            self.calls.last().filter(|call| boundary == Boundary::End && call.token == top.token)
            && call.is_from_start
            && !top.flags.any(Flags::RECURSIVE)
        {
            match call.origin.captured() {
                Some(captured) => _ = captured.ended.set(ended_call(stack)),
                None => call.origin.mark_whole(),
            }
        }
        self.match_frames(stack, depth, if boundary == Boundary::Start { top.token } else { Token::NONE });
        let innermost = self.calls.last().filter(|_| boundary != Boundary::Pause);
        Origin::set_current(innermost.map(|call| call.origin.clone()));
        // Nothing says when a barrier ends.
        if let Some(origin) = innermost.filter(|call| !call.is_barrier).map(|call| call.origin.clone()) {
            self.begin_windows(stack, &origin, !had_windows);
        }
        had_windows || has_flushed || !self.windows.is_empty()
    }

    /// A fused operation has no time of its own.
    fn follows(&self, stack: &Stack, frame: &Frame) -> bool {
        !(frame.flags.any(Flags::TRANSPARENT) || self.blurs && stack.nodes.label(frame.node).role == Role::Op)
    }

    /// Makes `calls` those of the frames below `depth`. `starting` is the one that begins now.
    fn match_frames(&mut self, stack: &mut Stack, depth: usize, starting: Token) {
        let mut matched = 0;
        for position in 1..depth {
            let frame = stack.frames[position];
            if !self.follows(stack, &frame) {
                continue;
            }
            if self.calls.get(matched).is_none_or(|call| call.token != frame.token) {
                self.forget_from(matched);
                let is_barrier = frame.flags.any(Flags::BARRIER);
                let outer = self.calls.last().filter(|_| !is_barrier);
                let place = stack.nodes.place(frame.node).id;
                self.calls.push(Followed {
                    token: frame.token,
                    origin: Origin::new(place, outer.map(|call| call.origin.clone()), frame.start),
                    is_from_start: frame.token == starting,
                    is_in_layer: frame.flags.any(Flags::LAYER) || outer.is_some_and(|call| call.is_in_layer),
                    is_barrier,
                });
                stack.frames[position].flags.set(Flags::BOUNDED.and(Flags::OBSERVED).when(!is_barrier));
            }
            matched += 1;
        }
        self.forget_from(matched);
    }

    /// The innermost first, so that no origin is dropped by its child.
    fn forget_from(&mut self, position: usize) {
        while self.calls.len() > position {
            self.calls.pop();
        }
    }

    fn end_windows(&mut self, flushes: bool) {
        let Some(Followed { origin, .. }) = self.calls.last() else { return };
        for Open { window, track, at_ns, is_first } in self.windows.drain(..) {
            if let Some(answer) = attempt(origin, || window.end(flushes)) {
                windows::submit(Closed { origin: origin.clone(), track, opened_ns: at_ns, is_first, answer });
            }
        }
    }

    /// `is_first`: none has just ended.
    fn begin_windows(&mut self, stack: &mut Stack, origin: &Origin, is_first: bool) {
        let at_ns = stack.clock.now();
        let queues = &stack.tensors.queues;
        self.tracks.retain(|(known, _)| queues.with_windows().any(|(number, ..)| number == *known));
        for (number, device, queue) in queues.with_windows() {
            device::note_method(if self.blurs { DeviceMethod::FusedWindows } else { DeviceMethod::Windows });
            let Some(window) = attempt(origin, || queue.begin_window()) else { continue };
            let known =
                self.tracks.iter().find(|(known, _)| *known == number).map(|(_, track)| track.clone());
            let track = known.unwrap_or_else(|| {
                let track = Track::new(device);
                self.tracks.push((number, track.clone()));
                track
            });
            self.windows.push(Open { window, track, at_ns, is_first });
        }
    }
}

/// The top frame, whose result has been read.
fn ended_call(stack: &Stack) -> EndedCall {
    let top = stack.top();
    let facts = &stack.nodes.facts[top.node as usize];
    let words = &stack.tensors.words;
    let start = if top.flags.any(Flags::REGION) { words.end() } else { top.words_start as usize };
    EndedCall {
        place: facts.place.clone(),
        description: facts.description.clone(),
        words: words.since(start).0.into(),
        given: stack.extra(stack.frames.len() - 1).map(|extra| extra.given).unwrap_or_default(),
    }
}

/// The framework may run queued work, whose allocations and frees are the program's.
fn ask<R>(question: impl FnOnce() -> R) -> Option<R> {
    hosted(|| shielded(question))
}

fn attempt<R>(origin: &Origin, work: impl FnOnce() -> Result<R, String>) -> Option<R> {
    match ask(work) {
        Some(Ok(result)) => return Some(result),
        Some(Err(cause)) => {
            device::lose(Some(origin), 1, &cause);
            hosted(|| drop(cause));
        }
        None => device::lose(Some(origin), 1, "the framework panicked at a window's edge"),
    }
    None
}
