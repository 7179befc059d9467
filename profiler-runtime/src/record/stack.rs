//! The stack machine: a thread's open calls. `lookup` finds their nodes, and `rows` takes the finished ones.

use super::List;
use super::frame::{Extra, Flags, Frame, Token, Used};
use super::frames::Frames;
use super::mentions::Mentions;
use super::nodes::{NodeId, Nodes, ROOT};
use super::registry::{self, Entry};
use super::steps::StepClock;
use super::timeline::Timeline;
use crate::clock::Clock;
use crate::heap::{HeapMark, HeapUse};
use crate::inside::shielded;
use crate::machine;
use crate::options::Options;
use crate::stamp::Stamp;
use crate::tree::{Place, places};
use profiler_model::Tensors;
use profiler_model::config::Settings;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

#[repr(C)]
pub(super) struct Stack {
    /// The first frame stands for [`ROOT`].
    pub frames: Frames,
    /// The stamp at which `options` were read.
    pub stamp: Stamp,
    pub reads_shapes: bool,
    pub last_token: Token,
    /// The call that ended last, by which its site sees that the callee has closed it.
    pub last_closed: Token,
    pub entry: &'static Entry,
    pub clock: Clock,
    pub nodes: Nodes,
    pub timeline: Timeline,
    pub tensors: Tensors,
    pub step: StepClock,
    pub options: Arc<Options>,
    /// Grows whenever the thread has done something in the profiler other than recording.
    pub apart_ns: u64,
    pub mentions: Mentions,
    /// By the position of their frames.
    extras: Vec<Extra>,
}

/// A frame that has left the stack.
pub(super) struct Popped {
    pub frame: Frame,
    pub extra: Extra,
    pub heap: HeapUse,
}

impl Stack {
    pub fn new(entry: &'static Entry) -> Self {
        static STACKS: AtomicU64 = AtomicU64::new(0);
        let mut tensors = Tensors::default();
        tensors.words.reserve(256);
        Self {
            frames: Frames::new(Frame::default()),
            stamp: Stamp::default(),
            reads_shapes: true,
            // 2^44 calls are a week of nothing but recording, and equal tokens matter only while both are open.
            last_token: Token(STACKS.fetch_add(1, Relaxed) << 44 | 1),
            last_closed: Token::NONE,
            entry,
            clock: Clock::default(),
            nodes: Nodes::new(),
            timeline: Timeline::default(),
            tensors,
            step: StepClock::default(),
            options: Arc::default(),
            apart_ns: 0,
            mentions: Mentions::default(),
            extras: Vec::new(),
        }
    }

    pub fn settings(&self) -> &Settings {
        &self.options.settings
    }

    #[inline]
    pub fn top(&self) -> &Frame {
        self.frames.top()
    }

    #[inline]
    pub fn top_mut(&mut self) -> &mut Frame {
        self.frames.top_mut()
    }

    #[inline]
    pub fn has_open_call(&self) -> bool {
        self.frames.len() > 1
    }

    pub fn position_of(&self, token: Token) -> Option<usize> {
        self.frames.iter().rposition(|frame| frame.token == token).filter(|&position| position > 0)
    }

    /// The frames of the job that is running, with their positions, the innermost first.
    pub fn job(&self) -> impl Iterator<Item = (usize, &Frame)> {
        self.frames.iter().enumerate().skip(1).rev().take_while(|(_, frame)| !frame.flags.any(Flags::BARRIER))
    }

    pub fn innermost_layer(&self) -> Option<usize> {
        self.job().find(|(_, frame)| frame.flags.any(Flags::LAYER)).map(|(position, _)| position)
    }

    /// Whether the running job has a frame of `node` open.
    pub fn is_open(&self, node: NodeId) -> bool {
        self.nodes.hot[node as usize].open > 0 && self.job().any(|(_, frame)| frame.node == node)
    }

    pub fn place(&self) -> &Arc<Place> {
        self.nodes.place(self.top().node)
    }

    pub fn extra(&self, position: usize) -> Option<&Extra> {
        self.extras.get(position).filter(|_| self.frames[position].flags.any(Flags::EXTRA))
    }

    pub fn extra_mut(&mut self, position: usize) -> &mut Extra {
        if self.extras.len() <= position {
            self.extras.resize_with(position + 1, Extra::default);
        }
        if !self.frames[position].flags.any(Flags::EXTRA) {
            self.frames[position].flags.set(Flags::EXTRA);
            self.extras[position] = Extra::default();
        }
        &mut self.extras[position]
    }

    pub fn top_extra(&mut self) -> &mut Extra {
        self.extra_mut(self.frames.len() - 1)
    }

    /// Lets a call's result write words, and returns where they start.
    #[inline(always)]
    pub fn list_outputs(&mut self, outputs: List<'_>) -> u32 {
        let start = self.tensors.words.end();
        if self.reads_shapes {
            self.tensors.words.push_outputs();
            shielded(|| outputs(&mut self.tensors));
        }
        start as u32
    }

    /// Opens a frame whose signature so far ends here, and starts its clock.
    #[inline(always)]
    pub fn push(&mut self, frame: Frame) -> Token {
        let token = Token(self.last_token.0.wrapping_add(1));
        self.last_token = token;
        let node = &mut self.nodes.hot[frame.node as usize];
        node.open = node.open.wrapping_add(1);
        let words_end = self.tensors.words.end() as u32;
        self.entry.open.store(node.id, Relaxed);
        self.frames.push(Frame { token, expected: node.first, words_end, ..frame });
        // In place, since what is read before the frame is written would wait for it on the machine's stack.
        let top = self.frames.top_mut();
        top.heap = HeapMark::begin(node.id);
        top.start = self.clock.now();
        token
    }

    /// Opens a frame that leaves its children to the one below.
    pub fn push_transparent(&mut self, function: usize) -> Token {
        let Frame { node, expected, previous, .. } = *self.top();
        let words_start = self.tensors.words.end() as u32;
        let token =
            self.push(Frame { node, flags: Flags::TRANSPARENT, words_start, function, ..Frame::default() });
        let top = self.top_mut();
        top.expected = expected;
        top.previous = previous;
        token
    }

    /// Makes the top frame one that leaves its children to the one below.
    pub fn dissolve_top(&mut self) {
        if let [.., below, top] = &mut self.frames[..] {
            let nodes = &mut self.nodes.hot;
            nodes[top.node as usize].open = nodes[top.node as usize].open.wrapping_sub(1);
            nodes[below.node as usize].open = nodes[below.node as usize].open.wrapping_add(1);
            top.flags.clear(Flags::CLAIMABLE.and(Flags::AT_SITE).and(Flags::BOUNDED).and(Flags::COUNTED));
            top.flags.set(Flags::TRANSPARENT);
            *top = Frame { node: below.node, expected: below.expected, previous: below.previous, ..*top };
        }
        self.hand_to(self.top().node);
    }

    /// Gives the innermost open call's blocks and samples to `node`.
    pub fn hand_to(&self, node: NodeId) {
        let place = self.nodes.hot[node as usize].id;
        HeapMark::hand_to(place);
        self.entry.open.store(place, Relaxed);
    }

    /// Puts back a frame that was popped, perhaps on another thread.
    pub fn restore(&mut self, Popped { frame, extra, heap }: Popped) {
        let node = &mut self.nodes.hot[frame.node as usize];
        node.open = node.open.wrapping_add(1);
        // Popping it made it look closed.
        if self.last_closed == frame.token {
            self.last_closed = Token::NONE;
        }
        let heap = HeapMark::resume(node.id, heap);
        self.entry.open.store(node.id, Relaxed);
        self.frames.push(Frame { heap, expected: ROOT, previous: ROOT, ..frame });
        *self.top_extra() = extra;
    }

    /// Starts the top frame's clock anew, after the profiler has done work of its own in it.
    pub fn restart_clock(&mut self) {
        let discounted_ns = self.extra(self.frames.len() - 1).map_or(0, |extra| extra.discounted_ns);
        self.top_mut().start = self.clock.now().saturating_sub(discounted_ns);
    }

    /// Takes off the top frame, which must not be the root's, and passes `used` on to the one below.
    #[inline(always)]
    pub fn drop_top(&mut self, used: Used) {
        if self.has_open_call() {
            let Frame { node, token, flags, .. } = *self.top();
            self.entry.open.store(self.top().heap.outer_owner, Relaxed);
            self.frames.pop();
            self.top_mut().children.add(used);
            self.last_closed = token;
            let node = &mut self.nodes.hot[node as usize];
            node.open = node.open.wrapping_sub(1);
            if flags.any(Flags::MENTIONS) {
                self.mentions.forget(token);
            }
        }
    }

    /// The same with all that the frame has. Its time and bytes are yet to be passed on.
    pub fn pop(&mut self) -> Popped {
        let frame = *self.top();
        let extra = self.extra(self.frames.len() - 1).copied().unwrap_or_default();
        let mut heap = frame.heap.end();
        heap.peak = heap.peak.max(extra.earlier_peak);
        self.drop_top(Used::default());
        Popped { frame, extra, heap }
    }

    /// Takes off a transparent frame that has nothing to pass on but its children.
    pub fn drop_transparent(&mut self) {
        let Frame { heap, children, expected, previous, words_start, .. } = *self.top();
        heap.end();
        self.drop_top(children);
        self.tensors.words.truncate(words_start as usize);
        let top = self.top_mut();
        top.expected = expected;
        top.previous = previous;
    }

    /// Takes a frame without words from under those above it, which keep their nodes.
    pub fn remove(&mut self, position: usize) -> Popped {
        let frame = self.frames[position];
        let extra = *self.extra_mut(position);
        self.extras.remove(position);
        self.frames.remove(position);
        self.frames[position].heap.replace(&frame.heap);
        let node = &mut self.nodes.hot[frame.node as usize];
        node.open = node.open.wrapping_sub(1);
        Popped { frame, extra, heap: HeapUse::default() }
    }

    /// Runs work whose time belongs to no row.
    pub fn discount<R>(&mut self, work: impl FnOnce(&mut Self) -> R) -> R {
        let start = (self.clock.now(), self.cpu_now().filter(|_| self.has_open_call()));
        let result = work(self);
        self.discount_since(start);
        result
    }

    fn discount_since(&mut self, (start, cpu_start): (u64, Option<u64>)) {
        if let Some(cpu_ns) = self.cpu_since(cpu_start) {
            for start in self.extras.iter_mut().filter_map(|extra| extra.cpu_start.as_mut()) {
                *start += cpu_ns;
            }
        }
        let ns = self.clock.now().saturating_sub(start);
        self.discount_ns(ns);
    }

    pub fn discount_ns(&mut self, ns: u64) {
        self.apart_ns = self.apart_ns.wrapping_add(ns);
        self.step.discount(ns);
        self.pass_down(ns);
    }

    /// Takes the profiler's own time off the top frame, and so in the end off all below it.
    pub fn pass_down(&mut self, discounted_ns: u64) {
        if discounted_ns > 0 && self.has_open_call() {
            self.top_extra().discounted_ns += discounted_ns;
        }
    }

    pub fn cpu_now(&self) -> Option<u64> {
        self.settings().cpu_time.then(machine::process_cpu_ns).flatten()
    }

    pub fn cpu_since(&self, start: Option<u64>) -> Option<u64> {
        start.and_then(|start| Some(self.cpu_now()?.saturating_sub(start)))
    }

    /// Forgets all nodes but the open ones, if names have been released or the process has forked. Says
    /// whether it has forked.
    pub fn renew(&mut self) -> bool {
        if self.nodes.generation == places::generation() {
            return false;
        }
        let earlier = std::mem::replace(&mut self.nodes, Nodes::new());
        self.step.forget_names();
        for frame in self.frames.iter_mut() {
            frame.node = self.nodes.at(earlier.place(frame.node), &mut self.step.names);
            frame.expected = ROOT;
            frame.previous = ROOT;
            self.nodes.hot[frame.node as usize].open += u16::from(frame.token != Token::NONE);
        }
        let is_forked = earlier.generation.0 != self.nodes.generation.0;
        if is_forked {
            self.entry = registry::claim_entry();
        }
        is_forked
    }
}
