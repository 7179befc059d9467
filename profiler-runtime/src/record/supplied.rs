//! Calls that the program measured itself.

use super::closing::stats_of;
use super::frame::Used;
use super::rows::Call;
use super::{Recorder, timeline};
use crate::heap::HeapUse;
use crate::tally::Event;
use crate::tree::{Key, Label, Role};
use profiler_model::Measured;
use profiler_model::stats::Stats;
use profiler_model::work::{Count, Counts};
use std::fmt::Display;
use std::panic::Location;

impl Recorder {
    pub fn supply(
        &mut self,
        role: Role,
        name: &dyn Display,
        measured: &Measured<'_>,
        at: &'static Location<'static>,
    ) {
        let is_layer = role == Role::Layer;
        if !if is_layer { self.settings().layers } else { self.settings().ops } {
            return;
        }
        let backward = is_layer && measured.backward;
        let detail = self.take_name(name) << 2 | u64::from(is_layer) << 1 | u64::from(backward);
        let name = if self.name.is_empty() { "unnamed" } else { &self.name };
        let stack = &mut self.stack;
        let node = stack.child_of_top(Key { site: Key::SUPPLIED, detail }, &|| Label {
            backward,
            ..Label::given(role, name, at)
        });
        if is_layer && (measured.kind.is_some() || measured.params.is_some()) {
            stack.describe_supplied(node, measured);
        }

        let ns = u64::try_from(measured.time.as_nanos()).unwrap_or(u64::MAX).min(i64::MAX as u64);
        let start = stack.clock.now().saturating_sub(ns);
        stack.top_mut().children.add(Used { ns, allocated: 0 });
        let stats = Stats { supplied_calls: 1, ..stats_of(ns, HeapUse::default(), Used::default()) };
        let count = |count: Option<u128>| count.map_or(Count::Empty, Count::Known);
        let given =
            Counts { flops: count(measured.flops), bytes: count(measured.bytes), ..Counts::default() };
        let call = Call { node, words_start: stack.tensors.words.end(), start, stats };
        let event = Event { is_detached: true, ..timeline::event(start, ns, &stats) };
        stack.record_cold(&call, Some(event), &|buffer, row| buffer.rare(row).given.merge(given));
        self.call_back(node, &stats);
    }
}
