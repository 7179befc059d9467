//! Takes a future's open calls off the thread between its polls.

use super::Recorder;
use super::calls::Mention;
use super::frame::{Extra, Flags, Frame, Token, Used};
use super::nodes::ROOT;
use crate::heap::{HeapMark, HeapUse};
use crate::place::{Place, Role};

/// Enough to spare a steady set of futures any allocation.
const MAX_SPARE: usize = 64;

/// Open calls that are on no thread.
#[derive(Default)]
pub(crate) struct Suspended {
    /// The innermost first.
    frames: Vec<Lifted>,
    words: Vec<usize>,
    words_start: usize,
    mentions: Vec<Mention>,
    since: u64,
    /// The frame that called the outermost one.
    parent: Token,
}

/// A frame in terms that any thread can use.
struct Lifted {
    frame: Frame,
    extra: Extra,
    place: Option<&'static Place>,
    target: Option<&'static Place>,
    heap: HeapUse,
}

impl Suspended {
    /// What the outermost call has used and not yet passed to the frame below.
    pub(super) fn credit_so_far(&mut self) -> Used {
        let Some(Lifted { frame, extra, heap, .. }) = self.frames.last_mut() else { return Used::default() };
        if frame.flags.any(Flags::TRANSPARENT.and(Flags::CARRIED)) {
            return Used::default();
        }
        let used =
            Used::of(self.since.saturating_sub(frame.start).saturating_sub(extra.discounted_ns), *heap);
        used.less(std::mem::replace(&mut extra.credited, used))
    }
}

impl Recorder {
    /// The number of frames, which is the position of the next.
    pub fn depth(&self) -> usize {
        self.frames.len()
    }

    /// Takes off the frames from `position` on, if there are any.
    pub fn suspend(&mut self, position: usize, parent: Token) -> Option<Box<Suspended>> {
        let mut suspended = (position < self.frames.len()).then(|| self.lift(position))?;
        if parent != Token::NONE {
            suspended.parent = parent;
        }
        Some(suspended)
    }

    /// Puts suspended frames on this thread, and returns the frame that first called them.
    pub fn resume(&mut self, suspended: Box<Suspended>) -> Token {
        self.refresh();
        let parent = suspended.parent;
        self.put_back(suspended, false);
        parent
    }

    /// Ends the calls of a future that was dropped.
    pub fn cancel(&mut self, suspended: Box<Suspended>) {
        let position = self.frames.len();
        self.resume(suspended);
        self.close_from(position);
    }

    pub(super) fn lift(&mut self, position: usize) -> Box<Suspended> {
        self.keep_up_with_other_threads();
        let mut lifted = self.spare_suspensions.pop().unwrap_or_default();
        lifted.since = self.clock.now();
        lifted.words_start = self.tensors.words.end();
        while self.frames.len() > position.max(1) {
            let (frame, mut extra) = (*self.top(), self.extra(self.frames.len() - 1));
            self.frames.pop();
            let heap =
                if frame.flags.any(Flags::TRANSPARENT) { HeapUse::default() } else { frame.heap.end() };
            extra.earlier_peak = extra.earlier_peak.max(heap.peak);
            if !frame.flags.any(Flags::REGION) {
                lifted.words_start = frame.words_start as usize;
            }
            while let Some(mention) = self.mentions.pop_if(|mention| mention.frame == frame.token) {
                lifted.mentions.push(mention);
            }
            lifted.frames.push(Lifted {
                frame,
                extra,
                place: self.place(frame.node),
                target: self.place(frame.target),
                heap,
            });
        }
        lifted.words.extend(self.tensors.words.since(lifted.words_start));
        self.tensors.words.truncate(lifted.words_start);
        // The root's token is that of no call, and must not be taken for "unknown".
        lifted.parent = if self.has_open_call() { self.top().token } else { Token(u64::MAX) };
        lifted
    }

    /// `is_uninterrupted`: the frames were lifted only to end a region below them.
    pub(super) fn put_back(&mut self, mut lifted: Box<Suspended>, is_uninterrupted: bool) {
        self.keep_up_with_other_threads();
        let idle_ns = self.clock.now().saturating_sub(lifted.since);
        let (words_start, outermost) = (self.tensors.words.end(), self.frames.len());
        let mut may_move = is_uninterrupted;
        while let Some(Lifted { mut frame, mut extra, place, target, heap }) = lifted.frames.pop() {
            may_move &= place.is_some_and(|place| matches!(place.label.role, Role::Scope | Role::Phase))
                && !frame.flags.any(Flags::TRANSPARENT.and(Flags::CARRIED));
            match place.filter(|_| may_move) {
                Some(region) => {
                    frame.node = self.child(self.top().node, region.key, |_| region.label.clone());
                    frame.flags.clear(Flags::RECURSIVE);
                }
                None => frame.node = self.node_at(place),
            }
            frame.target = target.map_or(ROOT, |target| self.node_at(Some(target)));
            frame.stop_predicting();
            frame.flags.set(Flags::EXTRA);
            let repeats_node = frame.flags.any(Flags::TRANSPARENT.and(Flags::RECURSIVE));
            frame.repeats = if repeats_node { self.top().repeats + 1 } else { 0 };
            frame.words_start =
                (frame.words_start as usize + words_start).saturating_sub(lifted.words_start) as u32;
            if !frame.flags.any(Flags::TRANSPARENT) {
                frame.heap = HeapMark::resume(heap);
            }
            if !is_uninterrupted {
                extra.idle_ns = Some(extra.idle_ns.unwrap_or(0).saturating_add(idle_ns));
                if self.frames.len() == outermost {
                    extra.is_detached = self.top().token != lifted.parent;
                }
            }
            self.frames.push(frame);
            self.extras.resize_with(self.extras.len().max(self.frames.len()), Extra::default);
            self.extras[self.frames.len() - 1] = extra;
        }
        self.tensors.words.extend(&lifted.words);
        lifted.words.clear();
        self.mentions.extend(lifted.mentions.drain(..).rev());
        if self.spare_suspensions.len() < MAX_SPARE {
            self.spare_suspensions.push(lifted);
        }
    }
}
