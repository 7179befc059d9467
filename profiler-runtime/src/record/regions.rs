//! What the program marks by hand: scopes, phases and its own numbers.
//!
//! A guard that a task holds over an `await` stays on the thread's stack while other tasks run. Nothing
//! says when they do, but it shows in how guards cross: one line opens several regions at one depth of the
//! machine's stack, which recursion never does, or a region ends under a later one. Such regions are marked
//! as interleaved.

use super::Recorder;
use super::closing::End;
use super::frame::{Flags, Frame, Token};
use super::nodes::{NodeId, ROOT};
use super::stack::Stack;
use crate::options::pauses;
use crate::tally::MetricTally;
use crate::tree::{Key, Label, PlaceId, Role, job_of, origin_of};
use profiler_model::stats::Stats;
use std::fmt::Display;
use std::panic::Location;
use std::sync::Arc;

/// A helper may open a few regions in a row, under different names. This many are tasks.
const MANY_TWINS: usize = 8;

#[derive(Debug, Clone, Copy)]
pub(super) struct Region {
    /// The reading of `pauses` when it began.
    pub pauses: u64,
    /// The line that opened it, and the depth of the machine's stack there. `None` for a future's.
    opened_from: Option<(u64, usize)>,
    /// A region ended under it, when this was the latest call.
    outlived: Option<(PlaceId, Token)>,
}

/// The open regions from one line and depth.
#[derive(Default)]
struct Twins {
    first: Option<usize>,
    of_same_name: usize,
    are_tasks: bool,
}

impl Recorder {
    /// `depth` is that of the machine's stack, if the region's guard is the program's to hold.
    pub fn open_region(
        &mut self,
        role: Role,
        name: &dyn Display,
        at: &'static Location<'static>,
        depth: Option<usize>,
    ) -> Token {
        let key = Key {
            site: if role == Role::Phase { Key::PHASE } else { Key::SCOPE },
            detail: self.take_name(name),
        };
        let label = || Label::given(role, &self.name, at);
        let opened_from = depth.map(|depth| (origin_of(at), depth));
        let stack = &mut self.stack;
        let twins = stack.twins(stack.frames.len(), opened_from, key);
        let frame = |node| Frame { node, flags: Flags::REGION, ..Frame::default() };
        let token = if let Some(first) = twins.first.filter(|_| twins.of_same_name > 0 || twins.are_tasks) {
            // Beside them, so that the tree does not grow deeper with each task.
            let parent = stack.nodes.place(stack.frames[first].node).parent.clone();
            let parent = parent.map_or(ROOT, |parent| stack.node_at(&parent));
            let node = stack.child(parent, key, &label);
            self.open(frame(node))
        } else {
            if twins.first.is_none() {
                self.stealing.begin_if_region_stolen(stack, || job_of(role, origin_of(at), &self.name));
            }
            // A name that is open already is re-entered, so that recursion does not nest without end.
            let is_open = stack.place().key == key;
            let node = if is_open { stack.top().node } else { stack.child_of_top(key, &label) };
            self.open_cold(frame(node))
        };
        let stack = &mut self.stack;
        let pauses = pauses::until(stack.top().start);
        stack.top_extra().region = Some(Region { pauses, opened_from, outlived: None });
        if let Some(first) = twins.first.filter(|_| twins.are_tasks) {
            stack.mark_interleaved(first);
        }
        token
    }

    /// Ends a region. Whatever was opened in it and is still open goes on without it. `is_local` says that
    /// its guard lies on the machine's stack.
    pub fn close_region(&mut self, token: Token, is_local: bool) {
        let stack = &mut self.stack;
        let Some(position) = stack.position_of(token) else { return };
        stack.check_order(position, is_local);
        if position + 1 == stack.frames.len() {
            return self.close_from(position);
        }
        if stack.frames[position].flags.any(Flags::INTERLEAVED) {
            let end = End { at: stack.clock.now(), cpu_ns: None, is_launch: false };
            let mut popped = stack.remove(position);
            popped.extra.is_detached = true;
            stack.frames[position - 1].children.add(popped.frame.children);
            let words_start = stack.tensors.words.end();
            return self.record(&popped, words_start, end);
        }
        let mut above = stack.lift(position + 1);
        stack.top_mut().children.add(above.credit_so_far());
        self.close_from(position);
        self.stack.put_back(&mut above, true);
        self.devices.follow(&mut self.stack);
    }

    /// A drain has taken the marks of the regions that are still open.
    pub(super) fn mark_interleaved_again(&mut self) {
        for position in 1..self.stack.frames.len() {
            let Frame { node, flags, .. } = self.stack.frames[position];
            if flags.any(Flags::INTERLEAVED) {
                self.stack.mark_row(node);
            }
        }
    }

    /// The name of the innermost region.
    pub fn region_name(&self) -> Arc<str> {
        self.stack.place().label.name.clone()
    }

    /// Adds a number to the innermost open row.
    pub fn metric(&mut self, name: &dyn Display, value: f64) {
        self.take_name(name);
        let node = self.stack.top().node;
        self.stack.write_row(node, |buffer, row| buffer.add_metric(row, &self.name, MetricTally::of(value)));
    }
}

impl Stack {
    fn region(&self, position: usize) -> Option<&Region> {
        self.extra(position)?.region.as_ref()
    }

    /// The regions below `position`, with only regions between, that were opened from `from`.
    fn twins(&self, position: usize, from: Option<(u64, usize)>, key: Key) -> Twins {
        let regions = (1..position).rev().map_while(|below| Some((below, self.region(below)?)));
        let mut twins = Twins::default();
        for (count, (below, _)) in
            (1..).zip(regions.filter(|(_, region)| from.is_some() && region.opened_from == from))
        {
            let frame = &self.frames[below];
            twins.first = Some(below);
            twins.of_same_name += usize::from(self.nodes.hot[frame.node as usize].key == key);
            // One of the same name may be a guard that is about to be replaced.
            twins.are_tasks =
                twins.of_same_name > 1 || count >= MANY_TWINS || frame.flags.any(Flags::INTERLEAVED);
            if twins.are_tasks {
                break;
            }
        }
        twins
    }

    /// Looks for signs of other tasks as the region at `position` ends.
    fn check_order(&mut self, position: usize, is_local: bool) {
        let Some(&own) = self.region(position) else { return };
        let Some((line, depth)) = own.opened_from else { return };
        if let Some((earlier, _)) = own.outlived.filter(|&(_, last_call)| last_call != self.last_token) {
            if let Some(earlier) = self.node_with(earlier) {
                self.mark_row(earlier);
            }
            self.mark_interleaved(position);
        }
        let twins =
            self.twins(position, own.opened_from, self.nodes.hot[self.frames[position].node as usize].key);
        // Under `join!` guards lie on the stack too. A helper may nest scopes, but hardly phases.
        let may_be_nested = is_local && self.nodes.label(self.frames[position].node).role == Role::Scope;
        if let Some(first) = twins.first.filter(|_| twins.of_same_name > 0 || !may_be_nested) {
            self.mark_interleaved(first);
        }
        // Regions in which nothing has happened yet are taking over from this one.
        let is_new = |&(age, frame): &(u64, &Frame)| frame.token.0 == self.last_token.0.wrapping_sub(age);
        let new = (0..).zip(self.frames[position + 1..].iter().rev()).take_while(is_new).count();
        let outlived = (self.nodes.hot[self.frames[position].node as usize].id, self.last_token);
        for above in position + 1..self.frames.len() - new {
            let Some((other_line, other_depth)) = self.region(above).and_then(|region| region.opened_from)
            else {
                return;
            };
            // The fields of a tuple or a struct end in the order in which they began.
            if other_depth != depth || other_line == line || self.frames[above].flags.any(Flags::INTERLEAVED)
            {
                return self.mark_interleaved(position);
            }
            if let Some(region) = &mut self.extra_mut(above).region {
                region.outlived = Some(outlived);
            }
        }
    }

    /// Marks the regions from `position` on.
    fn mark_interleaved(&mut self, position: usize) {
        for position in position..self.frames.len() {
            if self.region(position).is_some() && !self.frames[position].flags.any(Flags::INTERLEAVED) {
                self.frames[position].flags.set(Flags::INTERLEAVED);
                self.mark_row(self.frames[position].node);
            }
        }
    }

    fn mark_row(&mut self, node: NodeId) {
        self.write_row(node, |buffer, row| {
            buffer.amend(row, &Stats { interleaved: true, ..Stats::default() })
        });
    }
}
