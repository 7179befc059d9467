//! A short cut for the commonest call: an annotated function that comes where it came last time, has
//! the same tensors, and calls nothing that is recorded.
//!
//! Such a call needs no frame and writes no words. One comparison of a fingerprint stands for all
//! the checks. Whatever else happens on the thread first [settles](Recorder::settle) the lane, which
//! turns its call into the frame that it would have had, so the rest of the recorder never sees it.

use super::Recorder;
use super::frame::{Flags, Frame, Identity, Token, Used};
use super::nodes::{NodeId, ROOT};
use super::signatures::LastSignature;
use crate::bank::{Sample, Tallies};
use crate::control::Stamp;
use crate::heap::HeapMark;
use crate::place::Key;
use crate::steps::Part;
use profiler_model::signature::{Fingerprint, Packed};
use std::sync::atomic::Ordering::Relaxed;

// The lane's state is one of these, or else the token of its open call.
/// The frames hold the truth.
const SETTLED: u64 = 0;
/// The lane knows which child comes next.
const READY: u64 = 1 << 63;
/// That child's site has been passed, and its function is about to begin.
const ANNOUNCED: u64 = 3 << 62;

/// What a node's last call looked like. The lane reads the first 40 bytes.
#[derive(Debug, Clone, Copy, Default)]
#[repr(C)]
pub(super) struct Expectation {
    /// The sum of the inputs' fingerprint, the stamp, and the state in which the lane must be.
    entry: u64,
    exit: Exit,
    stamp: Stamp,
    type_key: u64,
    function: usize,
    signature: LastSignature,
    input_words: u32,
}

#[derive(Debug, Clone, Copy, Default)]
struct Exit {
    outputs: Fingerprint,
    signature: u32,
    part: Part,
}

#[derive(Debug, Default)]
pub(super) struct Lane {
    /// As in the top frame, which gets them back.
    expected: NodeId,
    previous: NodeId,
    /// The time of the calls that have finished since the lane was settled.
    finished_ns: u64,
    exit: Exit,
    address: usize,
    heap: HeapMark,
    /// In the clock's own units.
    start: u64,
    /// The clock is the bare counter, and there is no trace to write.
    reads_counter: bool,
}

/// Whether a lane in this state has a call open.
pub(crate) fn is_open(state: u64) -> bool {
    state != SETTLED && state != READY
}

/// What the fingerprint of a function's inputs starts from.
#[inline(always)]
pub(crate) fn seed(type_key: u64) -> Fingerprint {
    Fingerprint::EMPTY.with(type_key as usize)
}

impl Recorder {
    #[inline(always)]
    fn lane_state(&self) -> u64 {
        self.size.lane.load(Relaxed)
    }

    #[inline(always)]
    fn set_lane_state(&self, state: u64) {
        self.size.lane.store(state, Relaxed);
    }

    #[inline(always)]
    pub fn is_in_lane(&self, token: Token) -> bool {
        self.lane_state() == token.0
    }

    /// The node of the innermost open call, found without settling.
    #[inline(always)]
    pub(super) fn open_node(&self) -> Option<NodeId> {
        match self.lane_state() {
            SETTLED | READY | ANNOUNCED => self.has_open_call().then(|| self.top().heap_owner()),
            _ => Some(self.lane.previous),
        }
    }

    /// Whether the call that ended last was this one.
    #[inline(always)]
    pub fn has_closed(&self, token: Token) -> bool {
        self.last_closed == token
    }

    /// Opens a call of the function at `site` in the lane, if it is as expected.
    #[inline(always)]
    pub fn enter_lane(
        &mut self,
        site: usize,
        inputs: Fingerprint,
        stamp: Stamp,
        address: usize,
    ) -> Option<Token> {
        let entry = inputs.with(site).bits().wrapping_add(stamp.bits());
        if self.lane.reads_counter && self.expects(entry) {
            return Some(self.begin_in_lane::<true>(address));
        }
        profiler_model::cold_path();
        self.enter_unready_lane(entry, address)
    }

    #[inline(always)]
    fn expects(&self, entry: u64) -> bool {
        let node = self.nodes.get(self.lane.expected as usize);
        node.is_some_and(|node| node.expectation.entry == entry.wrapping_add(self.lane_state()))
            && !self.is_behind_other_threads()
    }

    #[inline(never)]
    fn enter_unready_lane(&mut self, entry: u64, address: usize) -> Option<Token> {
        if !matches!(self.lane_state(), READY | ANNOUNCED) {
            self.ready_lane();
        }
        match self.expects(entry) {
            true if self.lane.reads_counter => Some(self.begin_in_lane::<true>(address)),
            true => Some(self.begin_in_lane::<false>(address)),
            false => None,
        }
    }

    #[inline(always)]
    fn begin_in_lane<const READS_COUNTER: bool>(&mut self, address: usize) -> Token {
        self.advance_lane();
        let token = self.new_token();
        self.set_lane_state(token.0);
        (self.lane.address, self.lane.heap) = (address, HeapMark::begin());
        self.lane.start = self.clock.read::<READS_COUNTER>();
        token
    }

    #[inline(always)]
    fn advance_lane(&mut self) {
        if let Some(node) = self.nodes.get(self.lane.expected as usize) {
            self.lane.previous = std::mem::replace(&mut self.lane.expected, node.next);
            self.lane.exit = node.expectation.exit;
        }
    }

    /// Passes a child's site, if the function behind it is known to take the lane. Gives the token
    /// that its call will have.
    #[inline(always)]
    pub(super) fn announce(&mut self, site: Key, identity: Identity, stamp: Stamp) -> Option<Token> {
        if self.lane_state() != READY {
            self.ready_lane();
        }
        let node = self.nodes.get(self.lane.expected as usize)?;
        let Expectation { type_key, stamp: expected_stamp, .. } = node.expectation;
        (node.key == site && type_key == identity.type_key && expected_stamp == stamp).then(|| {
            self.set_lane_state(ANNOUNCED);
            self.lane.address = identity.address;
            Token(self.last_token.0.wrapping_add(1))
        })
    }

    #[inline(never)]
    fn ready_lane(&mut self) {
        self.settle();
        let top = *self.top();
        if !top.flags.any(Flags::CLAIMABLE) && !self.is_exiting && self.reads_shapes {
            (self.lane.expected, self.lane.previous) = (top.expected, top.previous);
            self.lane.reads_counter = self.clock.reads_counter() && !self.tracer.is_on();
            self.set_lane_state(READY);
        }
    }

    /// Ends the lane's call, and says whether it could.
    #[inline(always)]
    pub fn leave_lane(&mut self, outputs: Fingerprint) -> bool {
        if outputs != self.lane.exit.outputs || self.is_behind_other_threads() {
            return false;
        }
        if self.lane.reads_counter {
            self.end_in_lane::<true>()
        } else {
            self.end_in_lane::<false>()
        }
        true
    }

    #[inline(never)]
    fn end_in_lane<const READS_COUNTER: bool>(&mut self) {
        let elapsed = self.clock.read::<READS_COUNTER>().saturating_sub(self.lane.start);
        let ns = self.clock.length_ns::<READS_COUNTER>(elapsed);
        self.last_closed = self.last_token;
        self.set_lane_state(READY);
        self.step.add(self.lane.exit.part, ns);
        self.lane.finished_ns = self.lane.finished_ns.wrapping_add(ns);
        let tallies = Tallies { node: self.lane.previous, signature: self.lane.exit.signature };
        if !(READS_COUNTER
            && self.lane.heap.is_untouched()
            && self.bank.write(|bank| bank.add_ordinary(tallies, ns)))
        {
            return self.record_from_lane(ns);
        }
        self.lane.heap.end_untouched();
    }

    #[inline(never)]
    fn record_from_lane(&mut self, ns: u64) {
        let heap = self.lane.heap.end();
        self.credit_top(Used::of(0, heap));
        let tallies = Tallies { node: self.lane.previous, signature: self.lane.exit.signature };
        self.add_plain(Sample::new(tallies, self.lane_start_ns(), ns, Used::of(ns, heap), heap));
    }

    fn lane_start_ns(&self) -> u64 {
        if self.lane.reads_counter { self.clock.counter_to_ns(self.lane.start) } else { self.lane.start }
    }

    /// Hands what the lane holds to the frames.
    #[inline(always)]
    pub fn settle(&mut self) {
        if self.lane_state() != SETTLED {
            self.settle_lane();
        }
    }

    #[inline(never)]
    fn settle_lane(&mut self) {
        let state = self.lane_state();
        if state == ANNOUNCED {
            self.advance_lane();
        }
        let Lane { expected, previous, finished_ns, address, heap, .. } = self.lane;
        let top = self.top_mut();
        (top.expected, top.previous) = (expected, previous);
        top.children.ns = top.children.ns.wrapping_add(finished_ns);
        (self.lane.expected, self.lane.finished_ns) = (ROOT, 0);
        if is_open(state) {
            let node = &self.nodes[previous as usize];
            let Expectation { type_key, function, signature, input_words, .. } = node.expectation;
            let function = Key { site: function, detail: type_key };
            let flags = if node.key == function { Flags::NONE } else { Flags::AT_SITE };
            let (identity, words_start) =
                (Identity { address, type_key: function.detail }, self.tensors.words.end() as u32);
            let frame = Frame {
                node: previous,
                expected: node.first,
                flags,
                words_start,
                identity,
                ..Frame::default()
            };
            if state == ANNOUNCED {
                self.push_started(Frame { flags: flags.and(Flags::CLAIMABLE), ..frame });
            } else {
                self.tensors.words.extend(&self.signatures.words_of(signature)[..input_words as usize]);
                self.frames.push(Frame {
                    token: Token(state),
                    function: function.site,
                    heap,
                    start: self.lane_start_ns(),
                    ..frame
                });
            }
            self.publish_depth();
        }
        self.set_lane_state(SETTLED);
    }

    /// Expects the next call of a node to be like the plain one that has just ended.
    #[inline(always)]
    pub(super) fn expect_again(&mut self, node: NodeId, function: Key, signature: u32) {
        let known = &self.nodes[node as usize].expectation;
        if function.site != 0 && (known.stamp != self.stamp || known.exit.signature != signature) {
            self.change_expectation(node, function, signature);
        }
    }

    #[inline(never)]
    fn change_expectation(&mut self, node: NodeId, function: Key, id: u32) {
        let (node, stamp) = (&mut self.nodes[node as usize], self.stamp);
        let is_plain = node.fast == stamp && node.flags == Flags::NONE && node.signature.id() == id;
        if !is_plain || (node.key != function && node.callee != function) {
            return;
        }
        let (inputs, outputs) = Packed(self.signatures.words_of(node.signature)).split();
        let state = if node.key == function { READY } else { ANNOUNCED };
        node.expectation = Expectation {
            entry: seed(function.detail)
                .with_all(inputs)
                .with(function.site)
                .bits()
                .wrapping_add(stamp.bits())
                .wrapping_add(state),
            exit: Exit { outputs: Fingerprint::EMPTY.with_all(outputs), signature: id, part: node.part },
            stamp,
            signature: node.signature,
            input_words: inputs.len() as u32,
            type_key: function.detail,
            function: function.site,
        };
    }
}
