//! Sorting, grouping and summing, each compiled once.
//!
//! Every `sort_by`, every type of `HashMap` and every chain of iterators is compiled anew where it is
//! used, in each user's build. One sort alone is as much code as a whole section of the report.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};

pub(crate) use profiler_model::sort::{order, sort_by};

/// Sorts the heaviest first.
pub(crate) fn sort_falling<T>(items: &mut [T], weight: impl Fn(&T) -> f64) {
    sort_by(items, |one, other| weight(other).total_cmp(&weight(one)));
}

/// The value that `rank` others are below.
pub(crate) fn nth_lowest(values: &[f64], rank: usize) -> Option<f64> {
    let order = order(values.len(), &|one, other| values[one].total_cmp(&values[other]));
    Some(values[*order.get(rank)?])
}

/// The lower of the two middle values, where the count is even.
pub(crate) fn median(values: &[f64]) -> Option<f64> {
    nth_lowest(values, values.len().checked_sub(1)? / 2)
}

/// The first of the heaviest items.
pub(crate) fn heaviest<T>(items: &[T], weight: impl Fn(&T) -> f64) -> Option<&T> {
    let mut best = items.first()?;
    for item in items {
        if weight(item).total_cmp(&weight(best)).is_gt() {
            best = item;
        }
    }
    Some(best)
}

/// A sum as a float, which no file can overflow.
pub(crate) fn total<T>(items: &[T], figure: impl Fn(&T) -> f64) -> f64 {
    let mut total = 0.0;
    for item in items {
        total += figure(item);
    }
    total
}

/// A sum of whole numbers, which saturates.
pub(crate) fn sum<T>(items: &[T], figure: impl Fn(&T) -> u64) -> u64 {
    let mut sum = 0_u64;
    for item in items {
        sum = sum.saturating_add(figure(item));
    }
    sum
}

/// What `choose` gives for the items, where it gives anything.
pub(crate) fn pick<'a, T, U>(items: &'a [T], mut choose: impl FnMut(&'a T) -> Option<U>) -> Vec<U> {
    let mut picked = Vec::new();
    for item in items {
        if let Some(chosen) = choose(item) {
            picked.push(chosen);
        }
    }
    picked
}

/// Positions by key, in the order in which the keys first came. A key is known by its 64-bit hash.
#[derive(Default)]
pub(crate) struct Groups {
    by_hash: HashMap<u64, usize>,
    pub(crate) members: Vec<Vec<usize>>,
}

impl Groups {
    /// Adds a position, and returns that of its group.
    pub(crate) fn add(&mut self, key: impl Hash, position: usize) -> usize {
        self.add_hashed(&|mut hasher| key.hash(&mut hasher), position)
    }

    /// Whether this is the first time that the key comes.
    pub(crate) fn is_new(&mut self, key: impl Hash) -> bool {
        let known = self.members.len();
        self.add(key, 0) == known
    }

    pub(crate) fn has(&self, key: impl Hash) -> bool {
        self.by_hash.contains_key(&Self::hash(&|mut hasher| key.hash(&mut hasher)))
    }

    fn hash(write: &dyn Fn(&mut dyn Hasher)) -> u64 {
        let mut hasher = DefaultHasher::new();
        write(&mut hasher);
        hasher.finish()
    }

    #[inline(never)]
    fn add_hashed(&mut self, hash: &dyn Fn(&mut dyn Hasher), position: usize) -> usize {
        let group = *self.by_hash.entry(Self::hash(hash)).or_insert(self.members.len());
        if group == self.members.len() {
            self.members.push(Vec::new());
        }
        self.members[group].push(position);
        group
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sorting_agrees_with_the_standard_stable_sort() {
        for length in 0..60_u32 {
            let mut ours: Vec<_> = (0..length).map(|item| (item * item * 7 % 11, item)).collect();
            let mut theirs = ours.clone();
            sort_by(&mut ours, |one, other| one.0.cmp(&other.0));
            theirs.sort_by_key(|item| item.0);
            assert_eq!(ours, theirs);
        }
    }
}
