//! Follows a backward pass through tapes.
//!
//! The nodes of a layer need not run together, as in a block that fans out. So the pass is measured
//! in stretches, each of which belongs to one layer, and the sums become calls at its end.

use super::frame::{Flags, Frame, Token, Used};
use super::nodes::ROOT;
use super::{Recorder, Tape};
use crate::heap::{HeapMark, HeapUse};
use profiler_model::autograd::{Event, next_tensor_id};

#[derive(Default)]
pub(super) struct Retracing {
    /// Several where one forward call's result went into another.
    passes: Vec<Pass>,
    stretch: Option<Stretch>,
    /// The tape and the call whose node should be running, and the next tensor's id before it.
    node: Option<(usize, usize, u64)>,
}

/// The way back through one tape, so far.
struct Pass {
    tape: usize,
    calls: Vec<Share>,
    /// For the timeline, a parent before its children.
    slices: Vec<Slice>,
    /// The slices of the latest stretch, which the next one goes on with if it follows at once.
    latest: Vec<usize>,
}

/// Stretches in a row that belong to a layer or to those below it.
pub(super) struct Slice {
    pub layer: usize,
    pub start: u64,
    pub end: u64,
    pub heap: HeapUse,
}

/// One call's part in a pass.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Share {
    /// A node that it made has run.
    pub has_run: bool,
    /// A tap has fired without its node.
    pub is_bypassed: bool,
    /// The rest is for layers only, and but for `own` includes their children.
    pub start: Option<u64>,
    pub own: Used,
    pub total_ns: u64,
    pub heap: HeapUse,
    pub other_thread_bytes: u64,
    pub cpu_ns: Option<u64>,
    pub is_launch: bool,
}

struct Stretch {
    tape: usize,
    /// The layer and those above it. Empty while only the taps are at work.
    layers: Vec<usize>,
    /// Of a frame that makes pool threads' bytes count.
    token: Token,
    heap: HeapMark,
    start: u64,
    cpu_start: Option<u64>,
}

fn key_of(tape: &Tape) -> usize {
    std::ptr::from_ref(tape).addr()
}

impl Recorder {
    pub fn retrace(&mut self, tape: &Tape, event: Event, wait: &dyn Fn()) {
        self.check_node();
        let (key, call) = (key_of(tape), if let Event::Reached(call) = event { Some(call) } else { None });
        let layer = call.map(|call| tape.calls[call].layer);
        let is_same =
            |open: &Stretch| open.tape == key && layer.is_some() && open.layers.first() == layer.as_ref();
        if !self.retracing.stretch.as_ref().is_some_and(is_same) {
            if self.settings.device_wait {
                wait();
            }
            let is_launch = self.settle_devices();
            self.end_stretch(is_launch);
            match event {
                Event::Finished => self.finish_pass(tape),
                Event::Left => self.retracing.pass_of(key).into_iter().for_each(|pass| pass.latest.clear()),
                Event::Began | Event::Reached(_) => self.begin_stretch(tape, layer),
            }
        }
        self.retracing.node = call.map(|call| (key, call, next_tensor_id()));
    }

    /// Forgets a pass that an error has cut short.
    pub fn abandon_pass(&mut self, tape: &Tape) {
        if self.retracing.stretch.as_ref().is_some_and(|stretch| stretch.tape == key_of(tape)) {
            self.retracing.node = None;
            self.end_stretch(false);
        }
        self.retracing.passes.retain(|pass| pass.tape != key_of(tape));
    }

    /// Every node's backward makes a tensor. Where none was made, candle runs the node elsewhere.
    fn check_node(&mut self) {
        if let Some((tape, call, id)) = self.retracing.node.take()
            && let Some(share) = self.retracing.pass_of(tape).map(|pass| &mut pass.calls[call])
        {
            *if next_tensor_id() > id + 1 { &mut share.has_run } else { &mut share.is_bypassed } = true;
        }
    }

    fn begin_stretch(&mut self, tape: &Tape, layer: Option<usize>) {
        if !self.refresh() || !self.settings.layers {
            return;
        }
        let key = key_of(tape);
        if self.retracing.pass_of(key).is_none() {
            let calls = vec![Share::default(); tape.calls.len()];
            self.retracing.passes.push(Pass { tape: key, calls, slices: Vec::new(), latest: Vec::new() });
        }
        let above = |&layer: &usize| Some(tape.calls[tape.calls[layer].parent?].layer);
        let layers = std::iter::successors(layer, above).collect();
        self.keep_up_with_other_threads();
        let words_start = self.tensors.words.end() as u32;
        let target = layer.map_or(ROOT, |layer| self.backward_root(tape.calls[layer].place));
        let token = self.push_transparent(Frame { words_start, target, ..Frame::default() });
        let (cpu_start, heap, start) = (self.cpu_now(), HeapMark::begin(), self.clock.now());
        self.retracing.stretch = Some(Stretch { tape: key, layers, token, heap, start, cpu_start });
    }

    fn end_stretch(&mut self, is_launch: bool) {
        let Some(stretch) = self.retracing.stretch.take() else { return };
        let (end, cpu_ns) = (self.clock.now(), self.cpu_since(stretch.cpu_start));
        // After an error the program may have opened calls of its own above the frame. They go on.
        let Some(position) = self.position_of(stretch.token) else { return };
        if position + 1 < self.frames.len() {
            self.frames[position].flags.set(Flags::REGION);
            return self.close_region(stretch.token);
        }
        self.keep_up_with_other_threads();
        let (heap, extra) = (stretch.heap.end(), self.extra(position));
        let total = Used::of(end.saturating_sub(stretch.start).saturating_sub(extra.discounted_ns), heap);
        let own = total.less(self.top().children);
        if stretch.layers.is_empty() {
            self.discount_ns(total.ns);
        } else {
            self.top_mut().children = total;
        }
        self.close(stretch.token);

        let Some(pass) = self.retracing.pass_of(stretch.tape) else { return };
        if self.tracer.is_on() {
            pass.add_slices(&stretch, end, heap);
        }
        stretch.layers.iter().take(1).for_each(|&layer| pass.calls[layer].own.add(own));
        for &layer in &stretch.layers {
            let share = &mut pass.calls[layer];
            let earlier_cpu_ns = if share.start.is_some() { share.cpu_ns } else { Some(0) };
            share.cpu_ns = earlier_cpu_ns.zip(cpu_ns).map(|(earlier, ns)| earlier.saturating_add(ns));
            share.is_launch |= is_launch;
            share.start.get_or_insert(stretch.start);
            share.total_ns = share.total_ns.saturating_add(total.ns);
            share.other_thread_bytes += extra.other_thread_bytes;
            share.heap.merge(HeapUse { peak: heap.peak.saturating_add_signed(share.heap.net), ..heap });
        }
    }

    fn finish_pass(&mut self, tape: &Tape) {
        let passes = &mut self.retracing.passes;
        if let Some(position) = passes.iter().rposition(|pass| pass.tape == key_of(tape)) {
            let Pass { calls, slices, .. } = passes.remove(position);
            self.record_backward(tape, calls, &slices);
        }
    }
}

impl Pass {
    fn add_slices(&mut self, stretch: &Stretch, end: u64, heap: HeapUse) {
        let is_continued = |&(&slice, &layer): &(&usize, &usize)| self.slices[slice].layer == layer;
        let continued = self.latest.iter().zip(stretch.layers.iter().rev()).take_while(is_continued).count();
        self.latest.truncate(continued);
        for &layer in stretch.layers.iter().rev().skip(continued) {
            self.latest.push(self.slices.len());
            self.slices.push(Slice { layer, start: stretch.start, end, heap: HeapUse::default() });
        }
        for &slice in &self.latest {
            self.slices[slice].end = end;
            self.slices[slice].heap.merge(heap);
        }
    }
}

impl Retracing {
    fn pass_of(&mut self, tape: usize) -> Option<&mut Pass> {
        self.passes.iter_mut().rfind(|pass| pass.tape == tape)
    }
}
