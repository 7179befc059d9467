//! Takes a future's open calls off the thread between its polls.

use super::Recorder;
use super::frame::{Flags, Token, Used};
use super::mentions::Mention;
use super::stack::{Popped, Stack};
use crate::tree::Place;
use std::sync::Arc;

/// How high a thread's stack was when a poll began.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Position {
    frames: usize,
    words: usize,
    /// The frame that first polled the future, if that is known.
    parent: Option<Token>,
}

impl Position {
    /// That of a thread which has not recorded.
    pub const BOTTOM: Self = Self { frames: 1, words: 0, parent: None };
}

/// Open calls that are on no thread. A future keeps the box, so that later polls allocate nothing.
#[derive(Default)]
pub(crate) struct Suspended {
    /// The innermost first, each with its place, which any thread can use.
    frames: Vec<(Popped, Arc<Place>)>,
    mentions: Vec<Mention>,
    words: Vec<usize>,
    words_start: usize,
    since: u64,
    /// The frame that called the outermost one.
    parent: Token,
}

impl Suspended {
    /// What the outermost call has used and not yet passed to the frame below.
    pub(super) fn credit_so_far(&mut self) -> Used {
        let outermost = self.frames.last_mut().filter(|(popped, _)| !popped.frame.flags.any(Flags::UNTIMED));
        let Some((Popped { frame, extra, heap }, _)) = outermost else { return Used::default() };
        let used = Used { ns: extra.own_ns(frame.start, self.since), allocated: heap.allocated };
        used.less(std::mem::replace(&mut extra.credited, used))
    }
}

impl Recorder {
    /// Puts a future's calls on this thread, as a poll begins.
    pub fn resume(&mut self, suspended: Option<&mut Suspended>) -> Position {
        let mut position =
            Position { frames: self.stack.frames.len(), words: self.stack.tensors.words.end(), parent: None };
        if let Some(suspended) = suspended {
            self.refresh();
            position.parent = (!suspended.frames.is_empty()).then_some(suspended.parent);
            for (popped, _) in &mut suspended.frames {
                let moved =
                    |at: u32| (at as usize + position.words).saturating_sub(suspended.words_start) as u32;
                popped.frame.words_start = moved(popped.frame.words_start);
                popped.frame.words_end = moved(popped.frame.words_end);
            }
            self.stack.put_back(suspended, false);
            self.stack.tensors.words.extend(&suspended.words);
            suspended.words.clear();
            self.devices.follow(&mut self.stack);
        }
        position
    }

    /// Takes off whatever a poll has left above `position`.
    pub fn suspend(&mut self, position: Position, suspended: &mut Option<Box<Suspended>>) {
        let stack = &mut self.stack;
        if stack.frames.len() <= position.frames && stack.tensors.words.end() <= position.words {
            return;
        }
        let suspended = suspended.get_or_insert_default();
        stack.lift_into(position.frames, suspended);
        suspended.parent = position.parent.unwrap_or(suspended.parent);
        suspended.words_start = position.words;
        suspended.words.extend(stack.tensors.words.since(position.words).0);
        stack.tensors.words.truncate(position.words);
        self.devices.follow(stack);
        self.generation.forget_suspended(stack);
        if self.generation.has_changed_its_mind() {
            self.choose_observers();
        }
    }

    /// Ends the calls of a future that was dropped.
    pub fn cancel(&mut self, mut suspended: Box<Suspended>) {
        let position = self.resume(Some(&mut suspended));
        self.close_from(position.frames);
        self.stack.tensors.words.truncate(position.words);
    }
}

impl Stack {
    /// Takes off the frames from `position` on, and leaves their words.
    pub fn lift(&mut self, position: usize) -> Suspended {
        let mut lifted = Suspended::default();
        self.lift_into(position, &mut lifted);
        lifted
    }

    fn lift_into(&mut self, position: usize, lifted: &mut Suspended) {
        lifted.since = self.clock.now();
        while self.frames.len() > position.max(1) {
            let first_mention = self.mentions.first_of(self.top().token);
            lifted.mentions.extend(self.mentions.0.drain(first_mention..).rev());
            let place = self.place().clone();
            let mut popped = self.pop();
            popped.extra.earlier_peak = popped.heap.peak;
            lifted.frames.push((popped, place));
        }
        lifted.parent = self.top().token;
    }

    /// `is_uninterrupted`: the frames were lifted only to end a region below them.
    pub fn put_back(&mut self, lifted: &mut Suspended, is_uninterrupted: bool) {
        let idle_ns = self.clock.now().saturating_sub(lifted.since);
        let outermost = self.frames.len();
        let mut may_move = is_uninterrupted;
        while let Some((mut popped, place)) = lifted.frames.pop() {
            let Popped { frame, extra, .. } = &mut popped;
            may_move &= extra.region.is_some();
            if may_move {
                frame.node = self.child(self.top().node, place.key, &|| place.label.clone());
                frame.flags.clear(Flags::RECURSIVE);
            } else {
                frame.node = self.node_at(&place);
            }
            if self.frames.len() == outermost {
                // The frames that it stood apart from are no longer below it.
                extra.waiting = if is_uninterrupted { extra.waiting.saturating_sub(1) } else { 0 };
                extra.is_detached =
                    if is_uninterrupted { extra.is_detached } else { self.top().token != lifted.parent };
            }
            if !is_uninterrupted {
                extra.idle_ns = Some(extra.idle_ns.unwrap_or(0).saturating_add(idle_ns));
            }
            self.restore(popped);
        }
        self.mentions.0.extend(lifted.mentions.drain(..).rev());
    }
}
