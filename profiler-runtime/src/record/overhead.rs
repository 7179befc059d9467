//! Times a sample of the thread's stays in the profiler, with the caches as the program has left them.

use super::stack::Stack;

/// A stay that took longer has most likely lost its core, which would count for all that it stands for.
const LONGEST_NS: u64 = 50_000;
/// The gap between samples grows to about this many stays, so that a short run has samples too.
const WIDEST_GAP: u32 = 512;

pub(super) struct Overhead {
    until_sample: u32,
    needs_attention: bool,
    /// The stays that the next sample stands for, and the number of samples since the last drain.
    gap: u32,
    samples: u32,
    /// When the stay that is being timed began, and the stack's time apart then.
    sample: Option<(u64, u64)>,
}

impl Default for Overhead {
    fn default() -> Self {
        Self { until_sample: 1, needs_attention: false, gap: 1, samples: 0, sample: None }
    }
}

impl Overhead {
    /// After a drain calls are cold again, and few.
    pub fn restart(&mut self) {
        *self = Self { needs_attention: self.needs_attention, ..Self::default() };
    }

    #[inline(always)]
    pub fn enter(&mut self, stack: &mut Stack) {
        self.until_sample = self.until_sample.wrapping_sub(1);
        if self.until_sample == 0 {
            self.begin_sample(stack);
        }
    }

    #[cold]
    fn begin_sample(&mut self, stack: &mut Stack) {
        let before = stack.clock.now();
        let start = stack.clock.now();
        // The sample itself will have taken one reading of the clock.
        self.sample = Some((start + start.saturating_sub(before), stack.apart_ns));
        self.needs_attention = true;
    }

    /// Whether the stay must end with [`leave`](Self::leave).
    #[inline(always)]
    pub fn needs_attention(&self) -> bool {
        self.needs_attention
    }

    pub fn attend(&mut self) {
        self.needs_attention = true;
    }

    pub fn leave(&mut self, stack: &mut Stack) {
        let end = stack.clock.now();
        self.needs_attention = false;
        let Some((start, apart_ns)) = self.sample.take() else { return };
        // Reports, callbacks and waits for a device are no cost of recording.
        if stack.apart_ns == apart_ns {
            let ns = end.saturating_sub(start).min(LONGEST_NS) * u64::from(self.gap);
            stack.write(|buffer| buffer.overhead_ns += ns);
        }
        self.samples = self.samples.saturating_add(1);
        // Uneven gaps, so that the samples do not fall on the same few calls of each pass.
        let widest = (self.samples / 8).clamp(1, WIDEST_GAP);
        self.gap = widest.div_ceil(2) + self.samples.wrapping_mul(0x9e37_79b9).rotate_left(12) % widest;
        self.until_sample = self.gap;
    }
}
