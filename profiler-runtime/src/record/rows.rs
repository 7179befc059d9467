//! The way from a finished call to its row in the thread's buffer.

use super::nodes::{Facts, Node, NodeId};
use super::stack::Stack;
use crate::tally::{Buffer, Event, RowId};
use profiler_model::stats::Stats;

/// A finished call.
pub(super) struct Call {
    pub node: NodeId,
    /// Its signature is the words from here on.
    pub words_start: usize,
    pub start: u64,
    pub stats: Stats,
}

impl Stack {
    /// Adds a call to its row, and to the step. `then` makes its own changes in the same write, so that a
    /// drain gets all of the call or none. Says whether the row had not seen the signature.
    #[inline(always)]
    pub fn record(
        &mut self,
        call: &Call,
        event: Option<Event>,
        then: impl FnOnce(&mut Buffer, RowId),
    ) -> bool {
        let words = self.tensors.words.since(call.words_start);
        let node = &mut self.nodes.hot[call.node as usize];
        self.step.add(node.part, call.stats.self_ns);
        // Before the loan, which waits for the clock's reading. The hash can be worked out meanwhile.
        let signature_hash = words.hash(node.id);
        let Ok(mut loan) = self.entry.buffer.borrow() else { return false };
        let buffer = loan.value.get_or_insert_with(Buffer::new);
        let mut is_new = false;
        if call.stats.recursive_calls > 0 {
            let row = row_of(buffer, node, &self.nodes.facts[call.node as usize]);
            buffer.add_untimed(row, words, &call.stats);
        } else {
            if !buffer.is_as_before(node.row, signature_hash) {
                let row = row_of(buffer, node, &self.nodes.facts[call.node as usize]);
                let time = (call.start, call.stats.total_ns);
                is_new = buffer.switch_signature(row, (words, signature_hash), time, &self.options.settings);
            }
            buffer.add(node.row, &call.stats);
        }
        then(buffer, node.row);
        if self.timeline.is_on()
            && let Some(event) = event
        {
            // A supplied call shows no tensors, which is not to say that it has none.
            let signature_hash = if call.stats.supplied_calls > 0 { 0 } else { signature_hash };
            self.timeline.write(Event { place: node.id, signature_hash, ..event }, &mut buffer.events);
        }
        is_new
    }

    /// One copy of `record` for all but the warm path.
    pub fn record_cold(
        &mut self,
        call: &Call,
        event: Option<Event>,
        then: &dyn Fn(&mut Buffer, RowId),
    ) -> bool {
        self.record(call, event, then)
    }

    pub fn write(&self, change: impl FnOnce(&mut Buffer)) {
        if let Ok(mut loan) = self.entry.buffer.borrow() {
            change(loan.value.get_or_insert_with(Buffer::new));
        }
    }

    /// Adds to the timeline what is no call.
    pub fn trace(&mut self, event: Event) {
        if let Ok(mut loan) = self.entry.buffer.borrow() {
            self.timeline.write(event, &mut loan.value.get_or_insert_with(Buffer::new).events);
        }
    }

    pub fn write_row(&mut self, node: NodeId, change: impl FnOnce(&mut Buffer, RowId)) {
        if let Ok(mut loan) = self.entry.buffer.borrow() {
            let buffer = loan.value.get_or_insert_with(Buffer::new);
            let row = row_of(buffer, &mut self.nodes.hot[node as usize], &self.nodes.facts[node as usize]);
            change(buffer, row);
        }
    }
}

#[inline(always)]
fn row_of(buffer: &mut Buffer, node: &mut Node, facts: &Facts) -> RowId {
    node.row = buffer.row(node.row, &facts.place, facts.description.as_ref());
    node.row
}
