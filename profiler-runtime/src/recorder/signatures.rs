//! Numbers the distinct signatures of a thread's nodes.

use super::Recorder;
use super::nodes::NodeId;
use crate::bank::News;
use crate::tally::WorkTally;
use profiler_model::hash::{FastMap, WordHasher};
use profiler_model::signature::Packed;
use std::sync::atomic::Ordering::Relaxed;

/// Bounds a thread's memory where every row sees new shapes, as with a growing cache.
const MAX_ON_THREAD: usize = 1 << 15;
/// What a node may still add after that.
const ALWAYS_KEPT: usize = 4;

#[derive(Default)]
pub(super) struct Signatures {
    words: Vec<usize>,
    /// By node and by a hash of the words. `None` is the entry for the calls past the limit.
    known: FastMap<(NodeId, Option<u64>), LastSignature>,
}

/// A signature's number, and where its words are kept.
#[derive(Debug, Clone, Copy)]
pub(super) struct LastSignature {
    id: u32,
    start: u32,
    length: u32,
}

impl Default for LastSignature {
    fn default() -> Self {
        Self { id: u32::MAX, start: 0, length: u32::MAX }
    }
}

impl LastSignature {
    pub fn id(self) -> u32 {
        self.id
    }
}

impl Signatures {
    pub fn words_of(&self, signature: LastSignature) -> &[usize] {
        self.words
            .get(signature.start as usize..)
            .and_then(|rest| rest.get(..signature.length as usize))
            .unwrap_or_default()
    }

    #[inline(always)]
    fn matches(&self, signature: LastSignature, words: &[usize]) -> bool {
        let start = signature.start as usize;
        // Not `==` on slices, whose call to `memcmp` costs more than these few words.
        words.len() == signature.length as usize
            && self
                .words
                .get(start..start + words.len())
                .is_some_and(|kept| kept.iter().zip(words).all(|(a, b)| a == b))
    }
}

impl Recorder {
    /// The number of the signature in the words from `start` on.
    #[inline(always)]
    pub(super) fn signature(&mut self, node: NodeId, start: usize, total_ns: u64) -> u32 {
        let last = self.nodes[node as usize].signature;
        if self.signatures.matches(last, self.tensors.words.since(start)) {
            last.id
        } else {
            self.changed_signature(node, start, total_ns)
        }
    }

    #[inline(never)]
    fn changed_signature(&mut self, node: NodeId, start: usize, total_ns: u64) -> u32 {
        let words = self.tensors.words.since(start);
        let hash = Some(WordHasher::of(words));
        let kept = self.facts[node as usize].signatures;
        let has_room = kept < self.settings.max_signatures
            && (kept < ALWAYS_KEPT || self.signatures.known.len() < MAX_ON_THREAD);
        let signature = match self.signatures.known.get(&(node, hash)) {
            Some(&known) if self.signatures.matches(known, words) => known,
            None if has_room => self.add_signature(node, hash, start),
            _ => return self.overflow(node, start, total_ns),
        };
        self.nodes[node as usize].signature = signature;
        signature.id
    }

    fn add_signature(&mut self, node: NodeId, hash: Option<u64>, start: usize) -> LastSignature {
        let words = hash.map(|_| self.tensors.words.since(start));
        let Signatures { words: kept, known } = &mut self.signatures;
        let length = words.map_or(u32::MAX, |words| words.len() as u32);
        let signature = LastSignature { id: known.len() as u32, start: kept.len() as u32, length };
        kept.extend(words.unwrap_or_default());
        known.insert((node, hash), signature);
        self.facts[node as usize].signatures += 1;
        self.size.signatures.store(known.len(), Relaxed);
        self.tell(News::Signature { node, words: words.map(Into::into) });
        self.notice_devices(node, start);
        signature
    }

    /// The entry past the limit has no words to count by later, so the call is counted now.
    fn overflow(&mut self, node: NodeId, start: usize, total_ns: u64) -> u32 {
        self.count_now(node, start, total_ns);
        let known = self.signatures.known.get(&(node, None)).copied();
        known.unwrap_or_else(|| self.add_signature(node, None, start)).id
    }

    /// Keeps the work of a call that adds to no signature.
    pub(super) fn count_now(&mut self, node: NodeId, start: usize, total_ns: u64) {
        if let Some(counted) = Packed(self.tensors.words.since(start)).count() {
            self.change_rare(node, |rare| {
                rare.unsigned.merge(WorkTally::of(counted, 1));
                rare.unsigned_ns = rare.unsigned_ns.saturating_add(total_ns);
            });
        }
    }
}
