//! Holds the values of the new runs against the base's.

use super::Outcome;
use crate::runs::ports::{Cause, Comparison, Divergence, sections};

pub(super) fn judge(comparison: Comparison, outcome: &mut Outcome) {
    let mut doubt = |text: String| {
        if !outcome.doubts.contains(&text) {
            outcome.doubts.push(text);
        }
    };
    let first = comparison.first_divergence.as_ref();
    if let Some(first) = first.filter(|first| first.cause == Cause::Inputs) {
        return doubt(sections::headline(first));
    }
    let largest = comparison.errors.as_ref().and_then(|errors| errors.largest());
    if largest.is_none() && first.is_none() {
        return doubt(sections::without_values(&comparison));
    }
    if largest.map(|largest| largest.error) > outcome.largest_error.as_ref().map(|known| known.error) {
        outcome.largest_error = largest.cloned();
    }
    // Other sizes are worse than any error.
    let size = |first: &Divergence| first.error.unwrap_or(f64::INFINITY);
    if first.map(size) > outcome.first_divergence.as_ref().map(size) {
        outcome.first_divergence = comparison.first_divergence;
    }
}

impl Outcome {
    pub(super) fn values_failed(&self) -> bool {
        let Some(limit) = self.max_error else { return false };
        self.largest_error.as_ref().is_some_and(|largest| largest.error > limit)
            || self
                .first_divergence
                .as_ref()
                .is_some_and(|first| first.error.is_none_or(|error| error > limit))
    }
}
