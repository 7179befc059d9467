//! Times each layer's part of a backward pass that autograd runs.
//!
//! `tape` notes which call makes which tensor. `stretches` follows the pass through that tape, and `calls`
//! makes a backward call of each layer that it came through.

mod calls;
mod stretches;
mod tape;

pub(crate) use tape::Tape;

use super::Recorder;
use super::frame::Flags;
use crate::training::Gap;
use profiler_model::autograd::Event;

#[derive(Default)]
pub(super) struct Backward {
    taping: Option<Box<tape::Taping>>,
    passes: stretches::Passes,
}

impl Recorder {
    /// Starts a tape at the innermost layer, unless one is being written.
    pub fn begin_tape(&mut self) -> bool {
        let has_begun = self.backward.begin_tape(&self.stack);
        if has_begun {
            self.stack.top_mut().flags.set(Flags::OBSERVED);
            self.is_observed = true;
        }
        has_begun
    }

    pub fn end_tape(&mut self) -> Option<Tape> {
        let taping = self.backward.taping.take()?;
        self.choose_observers();
        Some(taping.tape)
    }

    pub fn report_gap(&self, gap: Gap) {
        self.stack.report_gap(gap);
    }

    /// Hears from the taps on the graph of `tape`. `wait` returns once the device has done its work.
    pub fn follow_backward(&mut self, tape: &Tape, event: Event, wait: &dyn Fn()) {
        let is_recording = self.refresh() && self.settings().layers;
        let passes = &mut self.backward.passes;
        let finished = passes.hear(&mut self.stack, &self.devices, tape, event, wait, is_recording);
        self.devices.follow_stretch(&mut self.stack);
        let Some(pass) = finished else { return };
        for (node, stats) in self.stack.discount(|stack| calls::record(stack, tape, pass)) {
            self.call_back(node, &stats);
        }
    }

    /// Forgets a pass that an error has cut short.
    pub fn abandon_pass(&mut self, tape: &Tape) {
        self.backward.passes.abandon(&mut self.stack, tape);
        self.devices.follow(&mut self.stack);
    }
}
