//! Jobs that run above another job's open calls.
//!
//! A thread of rayon's that waits for its own work runs other jobs meanwhile. Such a job belongs to its
//! own root, and its time is not the waiting layer's. A barrier frame parts the two. `Context` opens one
//! by hand. Without that, rayon does not say when it happens, so it is inferred, on its threads only.

use super::Recorder;
use super::frame::{Flags, Frame, Token, Used};
use super::nodes::ROOT;
use super::stack::Stack;
use crate::site::{FunctionSite, Injection};
use crate::tree::{PlaceId, places};
use profiler_model::hash::FastMap;
use profiler_model::stats::Stats;

#[derive(Default)]
pub(super) struct Stealing {
    /// What `places::began_outermost` has said.
    began_outermost: FastMap<u64, bool>,
    /// The next child is an element of a collection that no call on this thread is iterating.
    has_foreign_element: bool,
}

fn is_on_pool() -> bool {
    Injection::pool().unwrap_or(rayon_core::current_thread_index)().is_some()
}

impl Stealing {
    fn began_outermost(&mut self, job: u64) -> bool {
        let known = self.began_outermost.get(&job).copied().or_else(|| places::began_outermost(job));
        known.inspect(|&known| _ = self.began_outermost.insert(job, known)).unwrap_or(false)
    }

    /// A function that no site has announced is stolen if it is a root, here or wherever it first ran. Then
    /// this opens a barrier, and says so.
    pub fn begin_if_stolen(&mut self, stack: &mut Stack, origin: u64, site: &FunctionSite) -> bool {
        if site.info.is_op || !is_on_pool() {
            return false;
        }
        let floor = stack.outer_regions();
        let Some(outermost) = stack.frames.get(floor + 1) else { return false };
        let is_stolen = stack.nodes.label(outermost.node).origin == origin
            || stack.is_in_framework()
            || self.began_outermost(origin);
        if is_stolen {
            stack.push_stolen(floor, stack.tensors.words.end() as u32);
        }
        is_stolen
    }

    /// The same for a scope or a phase, which is also stolen above one of the same job.
    pub fn begin_if_region_stolen(&mut self, stack: &mut Stack, job: impl FnOnce() -> u64) {
        if !is_on_pool() {
            return;
        }
        let job = job();
        let outer = stack.outer_regions();
        let is_same_job = |&(position, frame): &(usize, &Frame)| {
            position <= outer && stack.nodes.label(frame.node).job() == job
        };
        let floor = stack.job().filter(is_same_job).last().map(|(position, _)| position - 1);
        let is_in_call = outer + 1 < stack.frames.len();
        if let Some(floor) = floor.or_else(|| (is_in_call && self.began_outermost(job)).then_some(outer)) {
            stack.push_stolen(floor, stack.tensors.words.end() as u32);
        }
    }

    pub fn suspects_closure(&self) -> bool {
        self.has_foreign_element
    }

    /// For a call in the body of `caller`: the frame that it belongs on, if it is in a stolen closure.
    pub fn floor_of_closure(&mut self, stack: &Stack, caller: &FunctionSite) -> Option<usize> {
        let has_foreign_element = std::mem::take(&mut self.has_foreign_element);
        if !is_on_pool() {
            return None;
        }
        let floor = stack.outer_regions();
        if floor + 1 == stack.frames.len() {
            if stack.place().layer.is_none() {
                caller.note_closure_on_pool();
            }
            return None;
        }
        // A child whose function is not annotated may well hold closures, and call them.
        let top = stack.top();
        let may_call_it = top.flags.any(Flags::AT_SITE) && top.function == 0;
        let is_open = stack.job().any(|(_, frame)| frame.function == std::ptr::from_ref(caller).addr());
        let is_stolen = stack.is_in_framework()
            || (caller.has_closure_on_pool() && if is_open { has_foreign_element } else { !may_call_it });
        is_stolen.then_some(floor)
    }
}

impl Stack {
    /// The position of the running job's last frame below its first layer or operation.
    pub fn outer_regions(&self) -> usize {
        let first_call = self.job().filter(|(_, frame)| !frame.flags.any(Flags::REGION)).last();
        first_call.map_or(self.frames.len(), |(position, _)| position) - 1
    }

    /// Whether the top frame is a framework's own layer or operation, which calls nothing that is recorded.
    pub fn is_in_framework(&self) -> bool {
        self.top().flags.any(Flags::COUNTED)
    }

    /// Parts the next frame, whose words begin at `words_start`, from those above `floor`.
    pub fn push_stolen(&mut self, floor: usize, words_start: u32) {
        self.push_barrier(self.frames[floor].node, floor, Flags::STOLEN);
        self.top_mut().words_end = words_start;
    }

    fn push_barrier(&mut self, node: u32, floor: usize, flags: Flags) -> Token {
        let waiting = self.frames.len() - 1 - floor;
        let flags = flags.and(Flags::BARRIER).and(Flags::REGION);
        let token = self.push(Frame { node, flags, ..Frame::default() });
        self.top_extra().waiting = waiting;
        token
    }

    pub fn close_barrier(&mut self) {
        let end = self.clock.now();
        let position = self.frames.len() - 1;
        let frame = *self.top();
        let extra = *self.top_extra();
        let floor = position.saturating_sub(extra.waiting + 1);
        let heap =
            frame.heap.end_apart(self.frames[floor + 1..position].iter_mut().map(|frame| &mut frame.heap));
        self.drop_top(Used::default());
        self.pass_down(extra.discounted_ns);
        for waiting in floor + 1..position {
            self.extra_mut(waiting).stolen_ns += extra.own_ns(frame.start, end);
        }
        self.frames[floor].children.add(frame.children);
        // Otherwise a call that is open on this thread has counted these bytes.
        if floor == 0 && frame.node != ROOT {
            let self_allocated_bytes = heap.allocated.saturating_sub(frame.children.allocated);
            let carried = Stats { self_allocated_bytes, ..heap.stats().only_heap() };
            self.write_row(frame.node, |buffer, row| buffer.rare(row).carried.merge(&carried));
        }
    }
}

impl Recorder {
    /// Where this thread is in the call tree.
    pub fn context(&self) -> Option<PlaceId> {
        (self.stack.top().node != ROOT).then(|| self.stack.place().id)
    }

    /// Makes this thread's calls children of `place`, or roots.
    pub fn open_context(&mut self, place: Option<PlaceId>) -> Token {
        let stack = &mut self.stack;
        let node = place.and_then(|place| stack.node_with(place)).unwrap_or(ROOT);
        // On a pool, the barrier keeps the calls from being taken for stolen.
        if node == stack.top().node && !is_on_pool() {
            return Token::NONE;
        }
        let same = stack.job().find(|(_, frame)| frame.node == node).map(|(position, _)| position);
        // Jobs that each have a context are apart, with the scopes and phases that they have opened.
        let barrier = stack.frames.iter().rposition(|frame| frame.flags.any(Flags::BARRIER));
        let earlier_job = barrier.filter(|_| same.is_none() && is_on_pool());
        let floor = earlier_job.unwrap_or_else(|| same.unwrap_or(0).max(stack.outer_regions()));
        stack.push_barrier(node, floor, Flags::NONE)
    }

    /// Hears that a closure was handed an element of a collection that this thread is not iterating.
    pub fn note_foreign_element(&mut self) {
        if self.stack.has_open_call() && is_on_pool() {
            self.stealing.has_foreign_element = true;
            self.stack.top_mut().expected = ROOT;
        }
    }
}
