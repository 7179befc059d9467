//! Follows a backward pass through tapes.
//!
//! The nodes of a layer need not run together, as in a block that fans out. So the pass is measured
//! in stretches, each of which belongs to one layer, and the sums become calls at its end.

use super::Tape;
use super::calls::backward_root;
use crate::record::closing::stats_of;
use crate::record::devices::{Devices, is_capturing};
use crate::record::frame::{Token, Used};
use crate::record::stack::{Popped, Stack};
use profiler_model::autograd::{Event, next_tensor_id};
use profiler_model::stats::Stats;

#[derive(Default)]
pub(super) struct Passes {
    /// Several where one forward call's result went into another.
    open: Vec<Pass>,
    stretch: Option<Stretch>,
    /// The tape and the call whose node should be running, and the next tensor's id before it.
    node: Option<(usize, usize, u64)>,
}

/// The way back through one tape, so far.
pub(super) struct Pass {
    tape: usize,
    pub calls: Vec<Share>,
    /// For the timeline, a parent before its children.
    pub slices: Vec<Slice>,
    /// The slices of the latest stretch, which the next one goes on with if it follows at once.
    latest: Vec<usize>,
}

/// Stretches in a row that belong to a layer or to those below it.
pub(super) struct Slice {
    pub layer: usize,
    pub start: u64,
    pub end: u64,
    pub stats: Stats,
}

/// One call's part in a pass.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Share {
    /// A node that it made has run.
    pub has_run: bool,
    /// A tap has fired without its node.
    pub is_bypassed: bool,
    /// The rest is for layers only.
    pub start: Option<u64>,
    pub stats: Stats,
}

struct Stretch {
    tape: usize,
    /// The layer and those above it. Empty while only the taps are at work.
    layers: Vec<usize>,
    /// Of its frame, which is transparent.
    token: Token,
    cpu_start: Option<u64>,
}

fn key_of(tape: &Tape) -> usize {
    std::ptr::from_ref(tape).addr()
}

impl Passes {
    /// Gives the pass, if it has finished.
    pub fn hear(
        &mut self,
        stack: &mut Stack,
        devices: &Devices,
        tape: &Tape,
        event: Event,
        wait: &dyn Fn(),
        is_recording: bool,
    ) -> Option<Pass> {
        self.check_node();
        let key = key_of(tape);
        let call = if let Event::Reached(call) = event { Some(call) } else { None };
        let layer = call.map(|call| tape.calls[call].layer);
        let is_same =
            |open: &Stretch| open.tape == key && layer.is_some() && open.layers.first() == layer.as_ref();
        if !self.stretch.as_ref().is_some_and(is_same) {
            if stack.settings().device_wait && !crate::device::follows_all_calls() && !is_capturing(stack) {
                crate::device::sparing_others(wait);
            }
            let is_launch = devices.drain(stack);
            self.end_stretch(stack, is_launch);
            match event {
                Event::Finished => {
                    return Some(self.open.remove(self.open.iter().rposition(|pass| pass.tape == key)?));
                }
                Event::Left => self.pass_of(key)?.latest.clear(),
                Event::Began | Event::Reached(_) if is_recording => self.begin_stretch(stack, tape, layer),
                Event::Began | Event::Reached(_) => {}
            }
        }
        self.node = call.map(|call| (key, call, next_tensor_id()));
        None
    }

    pub fn abandon(&mut self, stack: &mut Stack, tape: &Tape) {
        if self.stretch.as_ref().is_some_and(|stretch| stretch.tape == key_of(tape)) {
            self.node = None;
            self.end_stretch(stack, false);
        }
        self.open.retain(|pass| pass.tape != key_of(tape));
    }

    fn pass_of(&mut self, tape: usize) -> Option<&mut Pass> {
        self.open.iter_mut().rfind(|pass| pass.tape == tape)
    }

    /// Every node's backward makes a tensor. Where none was made, the node runs elsewhere.
    fn check_node(&mut self) {
        if let Some((tape, call, id)) = self.node.take()
            && let Some(share) = self.pass_of(tape).map(|pass| &mut pass.calls[call])
        {
            *if next_tensor_id() > id + 1 { &mut share.has_run } else { &mut share.is_bypassed } = true;
        }
    }

    fn begin_stretch(&mut self, stack: &mut Stack, tape: &Tape, layer: Option<usize>) {
        let key = key_of(tape);
        if self.pass_of(key).is_none() {
            let calls = vec![Share::default(); tape.calls.len()];
            self.open.push(Pass { tape: key, calls, slices: Vec::new(), latest: Vec::new() });
        }
        let above = |&layer: &usize| Some(tape.calls[tape.calls[layer].parent?].layer);
        let layers = std::iter::successors(layer, above).collect();
        let owner = layer.map(|layer| backward_root(stack, &tape.calls[layer].place));
        let cpu_start = stack.cpu_now();
        let token = stack.push_transparent(0);
        if let Some(owner) = owner {
            stack.hand_to(owner);
        }
        self.stretch = Some(Stretch { tape: key, layers, token, cpu_start });
    }

    fn end_stretch(&mut self, stack: &mut Stack, launch_time: bool) {
        let Some(stretch) = self.stretch.take() else { return };
        let end = stack.clock.now();
        let cpu_ns = stack.cpu_since(stretch.cpu_start);
        let Some(position) = stack.position_of(stretch.token) else { return };
        // After an error the program may have opened calls of its own above the frame. They go on.
        if position + 1 < stack.frames.len() {
            let children = stack.remove(position).frame.children;
            return stack.frames[position - 1].children.add(children);
        }
        let Popped { frame, extra, heap } = stack.pop();
        stack.pass_down(extra.discounted_ns);
        let ns = extra.own_ns(frame.start, end);
        if stretch.layers.is_empty() {
            stack.discount_ns(ns);
        }
        let used =
            if stretch.layers.is_empty() { frame.children } else { Used { ns, allocated: heap.allocated } };
        stack.top_mut().children.add(used);

        let Some(pass) = self.pass_of(stretch.tape) else { return };
        let mut stats =
            Stats { calls: 0, launch_time, ..stats_of(ns, heap, frame.children).with_cpu(cpu_ns) };
        if stack.timeline.is_on() {
            pass.add_slices(&stretch.layers, frame.start..end, &stats);
        }
        for &layer in &stretch.layers {
            let share = &mut pass.calls[layer];
            share.start.get_or_insert(frame.start);
            share.stats.merge(&Stats {
                peak_bytes: heap.peak.saturating_add_signed(share.stats.net_bytes),
                ..stats
            });
            // The layers above it have the stretch as a child's.
            stats = Stats { self_ns: 0, self_allocated_bytes: 0, ..stats };
        }
    }
}

impl Pass {
    fn add_slices(&mut self, layers: &[usize], time: std::ops::Range<u64>, stats: &Stats) {
        let is_continued = |&(&slice, &layer): &(&usize, &usize)| self.slices[slice].layer == layer;
        let continued = self.latest.iter().zip(layers.iter().rev()).take_while(is_continued).count();
        self.latest.truncate(continued);
        for &layer in layers.iter().rev().skip(continued) {
            self.latest.push(self.slices.len());
            self.slices.push(Slice { layer, start: time.start, end: time.end, stats: Stats::default() });
        }
        for &slice in &self.latest {
            self.slices[slice].end = time.end;
            self.slices[slice].stats.merge(stats);
        }
    }
}
