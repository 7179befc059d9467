//! Calls that the program measured itself.

use super::Recorder;
use super::frame::Used;
use crate::heap::HeapUse;
use crate::place::{Key, Label, Role};
use crate::site::Line;
use crate::tally::{Count, WorkTally};
use crate::trace::Event;
use profiler_model::Measured;
use std::fmt::Display;

impl Recorder {
    pub fn supply(&mut self, role: Role, name: &dyn Display, measured: &Measured<'_>, line: Line) {
        let is_layer = role == Role::Layer;
        if !self.refresh() || !if is_layer { self.settings.layers } else { self.settings.ops } {
            return;
        }
        let backward = is_layer && measured.backward;
        let key = Key {
            site: Key::SUPPLIED,
            detail: self.take_name(name) << 2 | u64::from(is_layer) << 1 | u64::from(backward),
        };
        let label = |recorder: &Self| {
            let name = if recorder.scratch_name.is_empty() { "unnamed" } else { &recorder.scratch_name };
            Label { backward, line: Some(line), ..Label::new(role, name) }
        };
        let node = self.child_of_top(key, label);
        if is_layer && (measured.kind.is_some() || measured.params.is_some()) {
            self.describe_supplied(node, measured);
        }

        let ns = u64::try_from(measured.time.as_nanos()).unwrap_or(u64::MAX).min(i64::MAX as u64);
        let (used, start) = (Used::of(ns, HeapUse::default()), self.clock.now().saturating_sub(ns));
        self.credit_top(used);
        let sample = self.sample(node, self.tensors.words.end(), start, ns, used, HeapUse::default());
        let count = |count: Option<u128>| count.map_or(Count::Empty, Count::Known);
        let given =
            WorkTally { flops: count(measured.flops), bytes: count(measured.bytes), ..WorkTally::default() };
        let size = &self.size;
        self.bank.write(|bank| {
            bank.add(sample, size);
            if let Some(rare) = bank.rare_mut(node, size) {
                rare.given.merge(given);
                rare.supplied_calls += 1;
            }
        });
        self.trace(Event { is_detached: true, ..Event::new(node, None, start, ns, HeapUse::default()) });
        self.call_back(node, ns, ns);
    }
}
