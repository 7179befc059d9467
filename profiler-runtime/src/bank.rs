//! What one thread has recorded since the last drain. It is plain data: the thread changes it, and
//! a drain takes it away whole, through an [`Exchange`](crate::sync::Exchange).

use crate::heap::HeapUse;
use crate::place::Place;
use crate::recorder::Used;
use crate::tally::{Description, MetricTally, RareTally, SignatureTally};
use crate::trace::Events;
use crate::training::Training;
use profiler_model::histogram::{self, OCTAVES, STEPS};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};

/// The tallies go by the recorder's own numbering, which `news` explains.
#[derive(Default)]
pub(crate) struct Bank {
    pub nodes: Vec<NodeTally>,
    pub rare: Vec<RareTally>,
    pub signatures: Vec<SignatureTally>,
    pub metrics: Vec<MetricTally>,
    /// The histograms' counts, one doubling at a time, so that memory follows the doublings in use.
    octaves: Vec<[u64; STEPS]>,
    pub news: Vec<News>,
    pub events: Events,
    pub training: Training,
}

/// Something that the recorder has met for the first time. Each kind is numbered in order.
pub(crate) enum News {
    Node {
        parent: u32,
        place: &'static Place,
    },
    /// `words` is `None` for the entry that takes the calls past the limit.
    Signature {
        node: u32,
        words: Option<Arc<[usize]>>,
    },
    Metric {
        node: u32,
        name: Arc<str>,
    },
    Description {
        node: u32,
        description: Arc<Description>,
    },
}

/// The lengths that a fresh bank needs, so that a drain and not a warm call allocates it.
#[derive(Default)]
#[repr(align(128))]
pub(crate) struct BankSize {
    /// The recorder's frames, of which all but one are open calls.
    pub depth: AtomicUsize,
    /// The state of its lane, which may hold one more.
    pub lane: AtomicU64,
    pub nodes: AtomicUsize,
    pub signatures: AtomicUsize,
    pub metrics: AtomicUsize,
}

/// What every call changes. Its count and its total time are in its signature's tally.
#[derive(Clone)]
#[repr(C, align(64))]
pub(crate) struct NodeTally {
    pub squared_ns: u128,
    pub self_ns: u64,
    pub min_ns: u64,
    pub max_ns: u64,
    /// For each doubling, its position in the bank's `octaves`.
    octaves: [u32; OCTAVES],
    pub heap: HeapUse,
    pub self_allocated: u64,
    pub self_net: i64,
}

const NO_OCTAVE: u32 = u32::MAX;

impl Default for NodeTally {
    fn default() -> Self {
        let heap = HeapUse::default();
        Self {
            squared_ns: 0,
            self_ns: 0,
            min_ns: u64::MAX,
            max_ns: 0,
            heap,
            self_allocated: 0,
            self_net: 0,
            octaves: [NO_OCTAVE; OCTAVES],
        }
    }
}

/// Where a call is counted.
#[derive(Clone, Copy)]
pub(crate) struct Tallies {
    pub node: u32,
    pub signature: u32,
}

/// One finished call.
#[derive(Clone, Copy)]
pub(crate) struct Sample {
    pub node: u32,
    pub signature: u32,
    pub start: u64,
    pub total_ns: u64,
    pub self_ns: u64,
    pub heap: HeapUse,
    pub self_allocated: u64,
    pub self_net: i64,
}

impl Sample {
    #[inline(always)]
    pub fn new(
        Tallies { node, signature }: Tallies,
        start: u64,
        total_ns: u64,
        own: Used,
        heap: HeapUse,
    ) -> Self {
        Self {
            node,
            signature,
            start,
            total_ns,
            self_ns: own.ns,
            heap,
            self_allocated: own.allocated,
            self_net: own.net,
        }
    }
}

impl Bank {
    pub fn with_size(size: &BankSize) -> Self {
        let mut bank = Self::default();
        bank.grow_to(size);
        bank
    }

    #[cold]
    pub fn grow_to(&mut self, size: &BankSize) {
        let nodes = size.nodes.load(Relaxed);
        self.nodes.resize_with(nodes, Default::default);
        self.rare.resize_with(nodes, Default::default);
        self.signatures.resize_with(size.signatures.load(Relaxed), Default::default);
        self.metrics.resize_with(size.metrics.load(Relaxed), Default::default);
        // Address space only, until it is used. It spares an unusually slow call an allocation.
        let octaves = (nodes * OCTAVES).min((1 << 16) + nodes * 8);
        let _ = self.octaves.try_reserve(octaves.saturating_sub(self.octaves.len()));
    }

    #[inline(always)]
    pub fn add(&mut self, sample: Sample, size: &BankSize) {
        let Sample { total_ns, heap, .. } = sample;
        if sample.node as usize >= self.nodes.len() || sample.signature as usize >= self.signatures.len() {
            // The drain that made this bank did not know of the newest nodes yet.
            self.grow_to(size);
        }
        let (Some(node), Some(signature)) =
            (self.nodes.get_mut(sample.node as usize), self.signatures.get_mut(sample.signature as usize))
        else {
            return;
        };
        signature.calls = signature.calls.wrapping_add(1);
        signature.total_ns = signature.total_ns.wrapping_add(total_ns);
        node.self_ns = node.self_ns.wrapping_add(sample.self_ns);
        node.squared_ns = node.squared_ns.wrapping_add(u128::from(total_ns) * u128::from(total_ns));
        if total_ns < node.min_ns || total_ns > node.max_ns {
            node.widen(sample.start, total_ns, self.rare.get_mut(sample.node as usize));
        }
        if heap.allocated | heap.net as u64 != 0 {
            node.heap.merge(heap);
            node.add_own_heap(sample.self_allocated, sample.self_net);
        }
        let bucket = histogram::bucket_of(total_ns);
        let position = &mut node.octaves[bucket / STEPS];
        match self.octaves.get_mut(*position as usize) {
            Some(counts) => counts[bucket % STEPS] += 1,
            None => start_octave(&mut self.octaves, position, bucket % STEPS),
        }
    }

    /// Adds a call with no children and no heap use, if its time is within what its node has seen.
    /// Says whether it did.
    #[inline(always)]
    pub fn add_ordinary(&mut self, tallies: Tallies, ns: u64) -> bool {
        let (Some(node), Some(signature)) =
            (self.nodes.get_mut(tallies.node as usize), self.signatures.get_mut(tallies.signature as usize))
        else {
            return false;
        };
        let bucket = histogram::unbounded_bucket_of(ns);
        let position = node.octaves.get(bucket / STEPS).filter(|_| node.min_ns <= ns && ns <= node.max_ns);
        let Some(counts) = position.and_then(|&position| self.octaves.get_mut(position as usize)) else {
            return false;
        };
        counts[bucket % STEPS] += 1;
        signature.calls = signature.calls.wrapping_add(1);
        signature.total_ns = signature.total_ns.wrapping_add(ns);
        node.self_ns = node.self_ns.wrapping_add(ns);
        node.squared_ns = node.squared_ns.wrapping_add(u128::from(ns) * u128::from(ns));
        true
    }

    /// Counts a call inside its own row, which adds only what it used itself.
    pub fn add_recursive(&mut self, node: u32, (ns, allocated, net): (u64, u64, i64), size: &BankSize) {
        let Some(rare) = self.rare_mut(node, size) else { return };
        rare.recursive_calls += 1;
        let tally = &mut self.nodes[node as usize];
        tally.self_ns = tally.self_ns.wrapping_add(ns);
        tally.add_own_heap(allocated, net);
    }

    pub fn add_metric(&mut self, id: u32, value: MetricTally, size: &BankSize) {
        if id as usize >= self.metrics.len() {
            self.grow_to(size);
        }
        if let Some(tally) = self.metrics.get_mut(id as usize) {
            tally.merge(value);
        }
    }

    /// The rare tally of a node, which this bank may not have room for yet.
    pub fn rare_mut(&mut self, node: u32, size: &BankSize) -> Option<&mut RareTally> {
        if node as usize >= self.rare.len() {
            self.grow_to(size);
        }
        self.rare.get_mut(node as usize)
    }

    /// Each bucket of a node's histogram that has calls, with their count.
    pub fn buckets<'a>(&'a self, node: &'a NodeTally) -> impl Iterator<Item = (usize, u64)> + 'a {
        let octave =
            |(octave, &position): (usize, &u32)| Some((octave, self.octaves.get(position as usize)?));
        let octaves = node.octaves.iter().enumerate().filter_map(octave);
        octaves.flat_map(|(octave, counts)| (octave * STEPS..).zip(*counts)).filter(|&(_, count)| count > 0)
    }
}

#[cold]
fn start_octave(octaves: &mut Vec<[u64; STEPS]>, position: &mut u32, step: usize) {
    *position = octaves.len() as u32;
    octaves.push(std::array::from_fn(|at| u64::from(at == step)));
}

impl NodeTally {
    pub fn has_calls(&self) -> bool {
        self.min_ns != u64::MAX
    }

    #[inline(always)]
    fn add_own_heap(&mut self, allocated: u64, net: i64) {
        self.self_allocated = self.self_allocated.wrapping_add(allocated);
        self.self_net = self.self_net.wrapping_add(net);
    }

    #[cold]
    fn widen(&mut self, start: u64, total_ns: u64, rare: Option<&mut RareTally>) {
        if let Some(rare) = rare.filter(|_| !self.has_calls()) {
            rare.first = Some((start, total_ns));
        }
        self.min_ns = self.min_ns.min(total_ns);
        self.max_ns = self.max_ns.max(total_ns);
    }
}

impl HeapUse {
    /// Adds the use of another call.
    #[inline(always)]
    pub fn merge(&mut self, other: Self) {
        self.allocated = self.allocated.wrapping_add(other.allocated);
        self.allocations = self.allocations.wrapping_add(other.allocations);
        self.net = self.net.wrapping_add(other.net);
        self.peak = self.peak.max(other.peak);
    }
}
