//! The program's own numbers, on the innermost open row.

use super::Recorder;
use crate::bank::News;
use crate::tally::MetricTally;
use profiler_model::profile::OTHER;
use std::fmt::Display;
use std::sync::atomic::Ordering::Relaxed;

/// The most pairs of row and name on one thread.
const MAX_METRICS: usize = 1 << 16;

impl Recorder {
    pub fn metric(&mut self, name: &dyn Display, value: f64) {
        if !self.refresh() {
            return;
        }
        let node = self.top().node;
        let mut key = (node, self.take_name(name));
        if self.metrics.len() >= MAX_METRICS && !self.metrics.contains_key(&key) {
            key.1 = self.take_name(&OTHER);
        }
        let id = self.metrics.get(&key).copied().unwrap_or_else(|| {
            let id = self.metrics.len() as u32;
            self.metrics.insert(key, id);
            self.size.metrics.store(self.metrics.len(), Relaxed);
            self.tell(News::Metric { node, name: self.scratch_name.as_str().into() });
            id
        });
        let size = &self.size;
        self.bank.write(|bank| bank.add_metric(id, MetricTally::of(value), size));
    }
}
