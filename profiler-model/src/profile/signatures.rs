//! Keeps a row's signatures distinct, ordered and bounded, for a report and for a merge alike.

use super::{Pass, Signature, TensorShape};
use crate::hash::{FastMap, WordHasher};
use crate::rules::sum;
use std::cmp::Reverse;

impl Pass {
    /// Keeps one entry for each distinct signature, the most frequent first. Those past `limit` go to the
    /// `other` entry, so the counts stay exact.
    #[doc(hidden)]
    pub fn set_signatures(&mut self, all: Vec<Signature>, limit: usize) {
        let mut joined: Vec<Signature> = Vec::with_capacity(all.len());
        let mut positions = FastMap::default();
        for signature in all {
            let Signature { inputs, outputs, settings, truncated, other, .. } = &signature;
            let hash = WordHasher::of((inputs, outputs, settings, truncated, other));
            let position = *positions.entry(hash).or_insert(joined.len());
            match joined.get_mut(position) {
                Some(equal) => equal.absorb(&signature),
                None => joined.push(signature),
            }
        }
        joined.sort_by_key(|signature| (signature.other, Reverse(signature.calls)));
        let kept = joined.iter().take(limit).take_while(|signature| !signature.other).count();
        if kept < joined.len() {
            let mut other = Signature { other: true, ..Signature::default() };
            joined.drain(kept..).for_each(|signature| other.absorb(&signature));
            joined.push(other);
        }
        if let Some(usual) = joined.first().filter(|signature| !signature.other) {
            let shapes =
                |tensors: &[TensorShape]| tensors.iter().map(|tensor| tensor.shape.clone()).collect();
            self.input_shapes = shapes(&usual.inputs);
            self.output_shapes = shapes(&usual.outputs);
        }
        self.signatures = joined;
    }
}

impl Signature {
    fn absorb(&mut self, other: &Self) {
        sum(&mut self.calls, other.calls);
        sum(&mut self.total_ns, other.total_ns);
        self.flops = self.flops.zip(other.flops).and_then(|(one, other)| one.checked_add(other));
    }
}
