//! The thread's step.

use super::Recorder;
use crate::steps::Lap;

impl Recorder {
    pub fn end_step(&mut self) -> Option<Lap> {
        // Catching up with the settings would begin a step that has in fact gone unseen.
        let has_begun = self.step.start.is_some() && self.step.inherited_at != Some(self.last_token);
        if self.refresh() {
            self.settle_devices();
        }
        if self.reads_values {
            // Each layer is then described anew, which reads its parameters.
            crate::control::Stamp::invalidate();
        }
        self.step.lap(self.clock.now()).filter(|_| has_begun)
    }

    pub fn restart_idle_step(&mut self) {
        if self.step.is_idle() {
            self.refresh();
            self.step.restart(Some(self.clock.now()));
        }
    }

    /// Makes the recorder ready for another thread.
    pub fn change_hands(&mut self) {
        self.is_exiting = false;
        self.tracer.forget_thread();
        self.step.restart(self.step.start.map(|_| self.clock.now()));
        self.step.inherited_at = Some(self.last_token);
    }
}
