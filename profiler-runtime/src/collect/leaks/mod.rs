//! Finds the layers whose bytes keep growing from step to step.
//!
//! Reading the process's level at each step is cheap. Once that rises, a watch follows every block for
//! some steps and names suspects. Between watches, a suspect stands as long as the level keeps up with it.
//! None is named unless the process has grown accordingly since its rise began.

mod onset;
mod series;
mod trend;

use crate::heap::watch::Watch;
use onset::Onset;
use profiler_model::profile::Growth;
use profiler_model::sort::sort_by;
use series::{Recent, Series, Suspect};

/// The rest after a watch doubles from the first of these to the second.
const REST_STEPS: (u64, u64) = (8, 1024);

#[derive(Default)]
pub(crate) struct Leaks {
    onset: Onset,
    watching: Option<(Watch, Series)>,
    /// As of the last watch that has ended.
    suspects: Vec<Suspect>,
    rest_steps: u64,
    rest_until: u64,
    step: u64,
    level: i64,
    /// Of all levels so far.
    lowest: Option<i64>,
    recent: Recent,
    has_overflowed: bool,
}

#[derive(Debug, Clone, Default)]
pub(crate) struct Verdict {
    /// The fastest first.
    pub growing: Vec<Growth>,
    /// The latest watch had no room for some blocks.
    pub has_overflowed: bool,
}

impl Leaks {
    /// `live_bytes` is `None` where the heap is not followed.
    pub fn on_step(&mut self, step: u64, live_bytes: Option<u64>, is_paused: bool) {
        let Some(level) = live_bytes.map(|bytes| bytes as i64) else { return *self = Self::default() };
        // While recording is paused no block has a layer, so this step's are of no use.
        if is_paused {
            self.end_watch();
        }
        (self.step, self.level) = (step, level);
        self.lowest = Some(self.lowest.map_or(level, |lowest| lowest.min(level)));
        self.recent.add(level);
        self.suspects.retain_mut(|suspect| suspect.stands(step, level));
        let rising_since = self.onset.add(step, level);
        match (&mut self.watching, rising_since) {
            (Some((watch, series)), _) => {
                series.add(level, watch.read());
                self.has_overflowed = watch.has_overflowed();
                if series.is_complete(self.has_overflowed) {
                    self.end_watch();
                }
            }
            (None, Some(since)) if step >= self.rest_until && !is_paused => {
                self.watching = Some((Watch::start(), Series::new(step + 1, since)));
            }
            (None, _) => {}
        }
    }

    fn end_watch(&mut self) {
        self.suspects = self.suspects();
        if self.watching.take().is_some() {
            self.rest_steps = (2 * self.rest_steps).clamp(REST_STEPS.0, REST_STEPS.1);
            self.rest_until = self.step + self.rest_steps;
        }
    }

    fn suspects(&self) -> Vec<Suspect> {
        let borne_out = |mut suspects: Vec<Suspect>| {
            suspects.retain(|suspect| suspect.is_borne_out(self.step, &self.recent));
            suspects
        };
        let earlier = borne_out(self.suspects.clone());
        match &self.watching {
            Some((_, series)) => borne_out(series.judge(&earlier)),
            None => earlier,
        }
    }

    pub fn verdict(&self) -> Verdict {
        let mut growing: Vec<_> =
            self.suspects().iter().map(|suspect| suspect.growth(self.step, self.level)).collect();
        // A rise that speeds up was slower before the watch than in it.
        let claimed: f64 = growing.iter().map(|growth| growth.retained_bytes as f64).sum();
        let gained = self.level.saturating_sub(self.lowest.unwrap_or(0)) as f64;
        if claimed > 1.05 * gained {
            for growth in &mut growing {
                growth.retained_bytes = (growth.retained_bytes as f64 * gained / claimed) as u64;
            }
        }
        sort_by(&mut growing, |one, other| other.bytes_per_step.total_cmp(&one.bytes_per_step));
        Verdict { growing, has_overflowed: self.has_overflowed }
    }
}
