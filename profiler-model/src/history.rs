//! A history of bounded length that always covers its whole run.

/// Entries in a row that have become one.
pub trait Stretch {
    /// How many were added as this one.
    fn count(&self) -> u64;

    /// Takes in the stretch that follows.
    fn join(&mut self, next: Self);
}

/// When it is full, neighbours join, and later stretches grow to the same length.
#[derive(Debug, Clone)]
pub struct History<S> {
    stretches: Vec<S>,
    halvings: u32,
}

impl<S> Default for History<S> {
    fn default() -> Self {
        Self { stretches: Vec::new(), halvings: 0 }
    }
}

impl<S: Stretch> History<S> {
    /// Adds an entry, and keeps at most `limit` stretches.
    pub fn add(&mut self, entry: S, limit: usize) {
        match self.stretches.last_mut() {
            Some(last) if last.count() < 1 << self.halvings.min(63) => last.join(entry),
            _ => self.stretches.push(entry),
        }
        while self.stretches.len() > limit.max(1) {
            let mut earlier = std::mem::take(&mut self.stretches).into_iter();
            while let Some(mut first) = earlier.next() {
                if let Some(second) = earlier.next() {
                    first.join(second);
                }
                self.stretches.push(first);
            }
            self.halvings += 1;
        }
    }

    /// The stretches, the earliest first.
    pub fn stretches(&self) -> &[S] {
        &self.stretches
    }
}
