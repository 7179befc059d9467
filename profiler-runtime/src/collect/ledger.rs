//! What drains have brought in, by the nodes of the process's tree.

use super::tree::{Mirror, NodeId};
use crate::bank::Bank;
use crate::heap::HeapUse;
use crate::tally::{MetricTally, RareTally, SignatureTally};
use crate::timing::Timing;
use crate::trace::{Event, Events};
use crate::training::Training;
use profiler_model::hash::FastMap;
use std::collections::BTreeMap;

#[derive(Default)]
pub(crate) struct Ledger {
    pub nodes: FastMap<NodeId, Sums>,
    pub events: Events,
    pub training: Training,
}

/// The calls of one node.
#[derive(Debug, Clone, Default)]
pub(crate) struct Sums {
    /// Without recursive calls.
    pub timing: Timing,
    pub self_ns: u64,
    pub heap: HeapUse,
    pub self_allocated: u64,
    pub rare: RareTally,
    /// By the number of the words.
    pub signatures: BTreeMap<u32, SignatureTally>,
    /// By the number of the name.
    pub metrics: BTreeMap<u32, MetricTally>,
}

impl Ledger {
    pub(super) fn add_bank(&mut self, bank: &Bank, mirror: &Mirror) {
        self.events.append(&bank.events, usize::MAX, |event| Event {
            node: mirror.nodes.get(event.node as usize).copied().unwrap_or_default(),
            signature: event.signature.and_then(|id| Some(mirror.signatures.get(id as usize)?.1)),
            ..*event
        });
        self.training.merge(&bank.training);
        for ((tally, rare), &node) in bank.nodes.iter().zip(&bank.rare).zip(&mirror.nodes) {
            if tally.has_calls() || *rare != RareTally::default() {
                let timing = Timing {
                    squared_ns: tally.squared_ns,
                    min_ns: tally.min_ns,
                    max_ns: tally.max_ns,
                    first: rare.first,
                    buckets: bank.buckets(tally).map(|(bucket, count)| (bucket as u16, count)).collect(),
                    ..Timing::default()
                };
                let (self_ns, heap, self_allocated) = (tally.self_ns, tally.heap, tally.self_allocated);
                self.add(
                    node,
                    Sums { timing, self_ns, heap, self_allocated, rare: rare.clone(), ..Sums::default() },
                );
            }
        }
        for (&tally, &(node, words)) in
            bank.signatures.iter().zip(&mirror.signatures).filter(|(tally, _)| tally.calls > 0)
        {
            let sums = self.nodes.entry(node).or_default();
            sums.timing.merge(&Timing { calls: tally.calls, total_ns: tally.total_ns, ..Timing::default() });
            sums.signatures.entry(words).or_default().merge(tally);
        }
        for (&tally, &(node, name)) in bank.metrics.iter().zip(&mirror.metrics) {
            if tally != MetricTally::default() {
                self.nodes.entry(node).or_default().metrics.entry(name).or_default().merge(tally);
            }
        }
    }

    fn add(&mut self, node: NodeId, sums: Sums) {
        match self.nodes.get_mut(&node) {
            Some(known) => known.merge(&sums),
            None => drop(self.nodes.insert(node, sums)),
        }
    }

    pub(super) fn merge(&mut self, other: &Self, most_events: usize) {
        self.events.append(&other.events, most_events, |event| *event);
        other.nodes.iter().for_each(|(&node, sums)| self.nodes.entry(node).or_default().merge(sums));
        self.training.merge(&other.training);
    }
}

impl Sums {
    fn merge(&mut self, other: &Self) {
        self.timing.merge(&other.timing);
        self.self_ns = self.self_ns.saturating_add(other.self_ns);
        self.heap.merge(other.heap);
        self.self_allocated = self.self_allocated.saturating_add(other.self_allocated);
        self.rare.merge(&other.rare);
        other
            .signatures
            .iter()
            .for_each(|(&words, &tally)| self.signatures.entry(words).or_default().merge(tally));
        other.metrics.iter().for_each(|(&name, &tally)| self.metrics.entry(name).or_default().merge(tally));
    }
}
