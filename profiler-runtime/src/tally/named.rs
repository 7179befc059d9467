//! Sums under names that the program gives, of which there may be no end.

use profiler_model::hash::{FastMap, WordHasher};
use profiler_model::profile::OTHER;
use std::sync::Arc;

#[derive(Debug, Clone, Default)]
pub(crate) struct Named<T> {
    in_order: Vec<(Arc<str>, T)>,
    positions: FastMap<u64, usize>,
}

impl<T: Default> Named<T> {
    /// Once `count`, which several lists may share, has reached `limit`, new names fold into one.
    pub fn entry(&mut self, name: &str, count: &mut usize, limit: usize) -> &mut T {
        let has_room = *count < limit || self.positions.contains_key(&WordHasher::of(name));
        let name = if has_room { name } else { OTHER };
        let position = *self.positions.entry(WordHasher::of(name)).or_insert_with(|| {
            *count += 1;
            self.in_order.push((name.into(), T::default()));
            self.in_order.len() - 1
        });
        &mut self.in_order[position].1
    }

    /// The same, for a list with a limit of its own.
    pub fn entry_within(&mut self, name: &str, limit: usize) -> &mut T {
        let mut count = self.in_order.len();
        self.entry(name, &mut count, limit)
    }

    /// In the order in which the names first came.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &T)> {
        self.in_order.iter().map(|(name, value)| (&**name, value))
    }

    pub fn is_empty(&self) -> bool {
        self.in_order.is_empty()
    }
}
