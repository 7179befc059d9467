//! One thread's stack of open calls and its call tree.
//!
//! A warm call finds its node by prediction, reads the clock twice and adds to the thread's
//! [`Bank`]. Everything else is behind a failed prediction or a flag.

mod boundaries;
mod calls;
mod closing;
mod describing;
mod frame;
mod functions;
pub(crate) mod lane;
mod metrics;
mod nodes;
mod ranges;
mod regions;
mod retraced;
mod retracing;
mod sharing;
mod signatures;
mod stepping;
mod supplied;
mod suspension;
mod taping;
mod values;

pub(crate) use calls::Opening;
pub(crate) use frame::{Identity, Token, Used};
pub(crate) use functions::Entered;
pub(crate) use nodes::Claim;
pub(crate) use suspension::Suspended;
pub(crate) use taping::Tape;

use crate::bank::{Bank, BankSize, News};
use crate::clock::Clock;
use crate::control::{self, Callback, Stamp};
use crate::heap::{Adoption, HeapMark, Unowned};
use crate::place::{Key, Place};
use crate::registry::Entry;
use crate::steps::StepClock;
use crate::sync::Writer;
use crate::trace::Tracer;
use frame::{Extra, Flags, Frame};
use nodes::{Node, NodeFacts, NodeId, ROOT};
use profiler_model::Tensors;
use profiler_model::config::Settings;
use profiler_model::hash::FastMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

pub(crate) struct Recorder {
    /// Never empty: the first frame stands for [`ROOT`].
    frames: Vec<Frame>,
    nodes: Vec<Node>,
    lane: lane::Lane,
    pub tensors: Tensors,
    clock: Clock,
    bank: Writer<Bank>,
    size: Arc<BankSize>,
    signatures: signatures::Signatures,
    unowned: Unowned,
    step: StepClock,
    tracer: Tracer,
    last_token: Token,
    /// The call that ended last, by which its site sees that the callee has closed it.
    pub last_closed: Token,
    pub reads_shapes: bool,
    pub reads_values: bool,
    pub is_exiting: bool,

    /// By the position of their frames.
    extras: Vec<Extra>,
    facts: Vec<NodeFacts>,
    children: FastMap<(NodeId, Key), NodeId>,
    metrics: FastMap<(NodeId, u64), u32>,
    mentions: Vec<calls::Mention>,
    ranges: Vec<ranges::Remembered>,
    #[expect(clippy::vec_box, reason = "a future takes one and gives it back, without an allocation")]
    spare_suspensions: Vec<Box<Suspended>>,
    taping: Option<Box<taping::Taping>>,
    retracing: retracing::Retracing,
    unsettled: Vec<values::Unsettled>,
    scratch_name: String,
    scratch_places: Vec<&'static Place>,
    scratch_words: Vec<usize>,
    adoption: Adoption,
    boundaries: boundaries::Boundaries,

    /// The stamp at which the fields below were read.
    stamp: Stamp,
    settings: Settings,
    callback: Option<Callback>,
    common_flags: Flags,
    /// `None` for the recorder on which the overhead is measured.
    pub home: Option<&'static Entry>,
}

impl Recorder {
    pub fn new(bank: Writer<Bank>, size: Arc<BankSize>, home: Option<&'static Entry>) -> Self {
        static RECORDERS: AtomicU64 = AtomicU64::new(0);
        // 2^44 calls are a week of nothing but recording, and equal tokens matter only while both are open.
        let first_token = Token(RECORDERS.fetch_add(1, Relaxed) << 44 | 1);
        let mut frames = Vec::with_capacity(64);
        frames.push(Frame::default());
        let mut tensors = Tensors::default();
        tensors.words.reserve(1024);
        size.nodes.store(1, Relaxed);
        Self {
            frames,
            nodes: vec![Node::default()],
            lane: lane::Lane::default(),
            tensors,
            clock: Clock::new(None),
            bank,
            size,
            signatures: Default::default(),
            unowned: Unowned::now(),
            step: StepClock::default(),
            tracer: Tracer::default(),
            last_token: first_token,
            last_closed: Token::NONE,
            reads_shapes: true,
            reads_values: false,
            is_exiting: false,
            extras: Vec::with_capacity(64),
            facts: vec![NodeFacts::default()],
            children: FastMap::default(),
            metrics: FastMap::default(),
            mentions: Vec::new(),
            ranges: Vec::new(),
            spare_suspensions: Vec::new(),
            taping: None,
            retracing: Default::default(),
            unsettled: Vec::new(),
            scratch_name: String::new(),
            scratch_places: Vec::new(),
            scratch_words: Vec::new(),
            adoption: Adoption::now(),
            boundaries: Default::default(),
            stamp: Stamp::default(),
            settings: Settings::default(),
            callback: None,
            common_flags: Flags::NONE,
            home,
        }
    }

    pub fn has_open_call(&self) -> bool {
        self.frames.len() > 1
    }

    #[inline(always)]
    pub fn publish_depth(&self) {
        self.size.depth.store(self.frames.len(), Relaxed);
    }

    /// Catches up with the settings, and says whether to record.
    pub fn refresh(&mut self) -> bool {
        if self.stamp != Stamp::now() && self.home.is_some() {
            self.read_options();
        }
        !self.stamp.is_paused()
    }

    #[cold]
    fn read_options(&mut self) {
        let Some((stamp, options)) = control::try_read(|options| (Stamp::now(), options.clone())) else {
            return;
        };
        let was_paused = std::mem::replace(&mut self.stamp, stamp).is_paused();
        let changes_clock = self.clock.is_injected() != options.clock.is_some();
        self.clock = Clock::new(options.clock);
        self.reads_shapes = options.settings.shapes;
        self.tracer.capacity = if options.settings.trace { options.settings.max_trace_events } else { 0 };
        self.reads_values = options.settings.health == Some(true);
        self.settings = options.settings;
        let replaced = (
            std::mem::replace(&mut self.callback, options.callback),
            std::mem::replace(&mut self.boundaries.hook, options.device_wait),
        );
        shielded(|| drop(replaced));
        self.choose_common_flags();
        if !stamp.is_paused() {
            crate::startup::on_first_call(&mut self.clock, &self.settings);
        }
        if was_paused || changes_clock || self.step.start.is_none() {
            self.step.restart((!stamp.is_paused()).then(|| self.clock.now()));
        }
    }

    fn choose_common_flags(&mut self) {
        let is_observed = self.callback.is_some() || self.taping.is_some() || self.reads_values;
        self.common_flags = if is_observed { Flags::OBSERVED } else { Flags::NONE };
        self.prepare_boundaries();
    }

    pub fn now(&mut self) -> u64 {
        self.clock.now()
    }

    #[inline(always)]
    fn top(&self) -> &Frame {
        &self.frames[self.frames.len() - 1]
    }

    #[inline(always)]
    fn top_mut(&mut self) -> &mut Frame {
        let last = self.frames.len() - 1;
        &mut self.frames[last]
    }

    fn position_of(&self, token: Token) -> Option<usize> {
        self.frames.iter().rposition(|frame| frame.token == token).filter(|&position| position > 0)
    }

    fn extra_mut(&mut self, position: usize) -> &mut Extra {
        if self.extras.len() <= position {
            self.extras.resize_with(position + 1, Extra::default);
        }
        if !self.frames[position].flags.any(Flags::EXTRA) {
            self.frames[position].flags.set(Flags::EXTRA);
            self.extras[position] = Extra::default();
        }
        &mut self.extras[position]
    }

    fn extra(&self, position: usize) -> Extra {
        if self.frames[position].flags.any(Flags::EXTRA) { self.extras[position] } else { Extra::default() }
    }

    #[inline(always)]
    fn new_token(&mut self) -> Token {
        self.last_token = Token(self.last_token.0.wrapping_add(1));
        self.last_token
    }

    /// Pushes a frame and starts its clock.
    #[inline(always)]
    fn push_started(&mut self, frame: Frame) -> Token {
        self.keep_up_with_other_threads();
        let token = self.new_token();
        let heap = HeapMark::begin();
        let start = self.clock.now();
        self.frames.push(Frame { token, heap, start, ..frame });
        token
    }

    /// The same off the fast path.
    fn push_unpredicted(&mut self, frame: Frame) -> Token {
        let token = self.push_started(frame);
        if frame.flags.any(Flags::BOUNDED) {
            self.begin_bounded();
        }
        token
    }

    /// The frame that a call of `node` begins with, off the fast path.
    fn frame_for(&mut self, node: NodeId, flags: Flags, words_start: usize) -> Frame {
        let (flags, expected) = (flags.and(self.common_flags), self.nodes[node as usize].first);
        let mut frame = Frame { node, expected, flags, words_start: words_start as u32, ..Frame::default() };
        if flags.any(Flags::RECURSIVE) || self.is_open(node) {
            frame.flags.set(Flags::RECURSIVE);
            frame.repeats = self.top().repeats + 1;
            frame.stop_predicting();
        }
        if flags.any(Flags::OBSERVED) {
            self.tape_start(&mut frame);
        }
        frame
    }

    /// Pushes a frame that leaves its children to the one below.
    fn push_transparent(&mut self, frame: Frame) -> Token {
        let (token, below) = (self.new_token(), self.top());
        let flags = frame.flags.and(Flags::TRANSPARENT);
        let mut frame = Frame { token, flags, node: below.node, repeats: below.repeats + 1, ..frame };
        frame.stop_predicting();
        self.frames.push(frame);
        token
    }

    /// Starts the top frame's clock anew, after the profiler has done work of its own in it.
    pub fn restart_clock(&mut self) {
        let discounted_ns = self.extra(self.frames.len() - 1).discounted_ns;
        self.top_mut().start = self.clock.now().saturating_sub(discounted_ns);
    }

    /// For the allocator: whether a call is open, and where. The lane need not be settled.
    #[inline(always)]
    pub fn open_place(&self) -> Option<Option<&'static Place>> {
        self.open_node().map(|node| self.place(node))
    }

    #[inline(always)]
    pub fn is_behind_other_threads(&self) -> bool {
        self.unowned.is_stale()
    }

    pub fn peek_clock(&self) -> u64 {
        self.clock.peek()
    }

    #[inline(always)]
    fn keep_up_with_other_threads(&mut self) {
        if self.is_behind_other_threads() {
            self.absorb_unowned();
        }
    }

    /// Charges the open calls with what threads without any have allocated.
    #[cold]
    pub fn absorb_unowned(&mut self) {
        if !self.has_open_call() {
            (self.unowned, self.adoption) = (Unowned::now(), Adoption::now());
        } else {
            let place = self.place(self.top().heap_owner());
            let allocated = self.unowned.charge(&mut self.adoption, place).allocated;
            self.extra_mut(self.frames.len() - 1).other_thread_bytes += allocated;
        }
    }

    /// Runs work whose time belongs to no row.
    pub fn discount<R>(&mut self, work: impl FnOnce(&mut Self) -> R) -> R {
        let start = self.clock.now();
        let result = self.discount_cpu(work);
        let ns = self.clock.now().saturating_sub(start);
        self.discount_ns(ns);
        result
    }

    /// Takes the time of such work off the open calls and the step.
    pub fn discount_ns(&mut self, ns: u64) {
        self.step.discounted_ns = self.step.discounted_ns.saturating_add(ns);
        if self.has_open_call() {
            self.extra_mut(self.frames.len() - 1).discounted_ns += ns;
        }
    }

    fn tell(&mut self, news: News) {
        let size = &self.size;
        self.bank.write(|bank| {
            bank.news.push(news);
            bank.grow_to(size);
        });
    }

    fn credit_top(&mut self, used: Used) {
        self.top_mut().children.add(used);
    }

    fn is_outside_layers(&self) -> bool {
        self.top().node == ROOT || self.place(self.top().node).and_then(Place::layer).is_none()
    }
}

/// Runs the user's code on the profiler's behalf. Its panic would not have happened without the
/// profiler, so it must not reach the program.
#[inline(always)]
pub(crate) fn shielded<R>(work: impl FnOnce() -> R) -> Option<R> {
    // The payload's own destructor could panic.
    catch_unwind(AssertUnwindSafe(work)).map_err(std::mem::forget).ok()
}
