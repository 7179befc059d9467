//! Notices that the process's level has begun to rise. A false alarm costs only a short watch.

/// Rises that are further apart than this do not belong together.
const MAX_PAUSE: u64 = 4;
const BLOCK_STEPS: u64 = 16;

#[derive(Default)]
pub(super) struct Onset {
    level: Option<i64>,
    /// The first and the last step of the rises since the last fall or pause.
    run: Option<(u64, u64)>,
    /// The lowest level in this block of steps and in the one before, which show a slow or uneven rise.
    lowest: Option<i64>,
    lowest_before: Option<i64>,
}

impl Onset {
    /// The step since which the level has been rising, if it is.
    pub fn add(&mut self, step: u64, level: i64) -> Option<u64> {
        let before = self.level.replace(level).unwrap_or(level);
        self.run = self.run.filter(|&(_, last)| level >= before && step - last <= MAX_PAUSE);
        if level > before {
            self.run = Some((self.run.map_or(step, |(first, _)| first), step));
        }
        let lowest = *self.lowest.insert(self.lowest.map_or(level, |lowest| lowest.min(level)));
        let mut has_crept = false;
        if step.is_multiple_of(BLOCK_STEPS) {
            has_crept = self.lowest_before.is_some_and(|before| lowest > before);
            self.lowest_before = self.lowest.take();
        }
        let run = self.run.filter(|&(first, last)| first < last && last == step);
        run.map(|(first, _)| first).or(has_crept.then_some(step))
    }
}
