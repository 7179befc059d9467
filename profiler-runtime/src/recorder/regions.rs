//! Regions that the program marks by hand: scopes, phases, and a path carried from another thread.

use super::frame::{Flags, Frame, Token, Used};
use super::{Recorder, shielded};
use crate::pauses;
use crate::place::{Key, Label, Place, Role};
use crate::site::Line;
use profiler_model::hash::WordHasher;
use std::fmt::{Display, Write};

impl Recorder {
    /// Leaves `name` in `scratch_name`, and returns its hash.
    pub(super) fn take_name(&mut self, name: &dyn Display) -> u64 {
        self.scratch_name.clear();
        shielded(|| write!(self.scratch_name, "{name}"));
        WordHasher::of(&*self.scratch_name)
    }

    pub fn open_region(&mut self, role: Role, name: &dyn Display, line: Line) -> Token {
        // A phase is opened during a pause too, for the calls that come after that.
        if !self.refresh() && role != Role::Phase {
            return Token::NONE;
        }
        let site = if role == Role::Phase { Key::PHASE } else { Key::SCOPE };
        let key = Key { site, detail: self.take_name(name) };
        let label = |recorder: &Self| Label { line: Some(line), ..Label::new(role, &*recorder.scratch_name) };
        // A name that is open already is re-entered, so that recursion does not nest without end.
        let open = self.place(self.top().node).filter(|place| place.key == key).map(|_| self.top().node);
        let node = open.unwrap_or_else(|| self.child_of_top(key, label));
        let frame = self.frame_for(node, Flags::REGION, 0);
        let token = self.push_unpredicted(frame);
        self.extra_mut(self.frames.len() - 1).pauses = Some(pauses::until(self.top().start));
        token
    }

    /// Ends a region. Whatever was opened in it and is still open goes on without it.
    pub fn close_region(&mut self, token: Token) {
        let Some(position) = self.position_of(token) else { return };
        if position + 1 == self.frames.len() {
            return self.close_from(position);
        }
        let mut above = self.lift(position + 1);
        self.credit_top(above.credit_so_far());
        self.close_from(position);
        self.put_back(above, true);
    }

    /// Where this thread is in the call tree.
    pub fn current_place(&self) -> Option<&'static Place> {
        self.place(self.top().node)
    }

    /// Makes this thread's calls children of `place`.
    pub fn open_context(&mut self, place: &'static Place) -> Token {
        if !self.refresh() {
            return Token::NONE;
        }
        let node = self.node_at(Some(place));
        if node == self.top().node {
            return Token::NONE;
        }
        let (flags, expected) = (Flags::REGION.and(Flags::CARRIED), self.nodes[node as usize].first);
        self.push_started(Frame { node, expected, flags, ..Frame::default() })
    }

    pub(super) fn close_carried(&mut self, frame: &Frame) {
        let heap = frame.heap.end();
        self.credit_top(frame.children);
        // Otherwise a call that is open on this thread has counted these bytes.
        if !self.has_open_call() {
            let own = Used::of(0, heap).less(frame.children);
            self.change_rare(frame.node, |rare| {
                rare.carried.merge(heap);
                rare.carried_self_allocated += own.allocated;
            });
        }
    }
}
