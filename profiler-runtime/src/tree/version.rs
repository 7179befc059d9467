//! Keeps the models of one type apart until a report can compare their sizes.

use std::borrow::Cow;
use std::sync::Arc;

/// The last plane of Unicode, which is for private use.
const FIRST_MARK: u32 = 0x10_0000;

/// One model among those of its type.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(crate) struct Version {
    /// Counts the addresses at which the type has run.
    pub instance: u8,
    /// Counts the sets of weights that have run at that address.
    pub weights: u8,
}

impl Version {
    pub const FIRST: Self = Self { instance: 0, weights: 0 };

    /// What it adds to a root's key.
    pub fn salt(self) -> u64 {
        u64::from(self.instance) << 16 | u64::from(self.weights) << 8
    }

    /// A root's path while it is being recorded.
    pub fn mark(self, name: &Arc<str>) -> Arc<str> {
        match char::from_u32(FIRST_MARK + (self.salt() >> 8) as u32).filter(|_| self != Self::FIRST) {
            Some(mark) => format!("{name}{mark}").into(),
            None => name.clone(),
        }
    }

    /// Such a path, or one below it, as the first model would have it.
    pub fn unmark(path: &str) -> Cow<'_, str> {
        let is_mark = |letter: char| letter as u32 > FIRST_MARK;
        if path.is_ascii() { path.into() } else { path.replace(is_mark, "").into() }
    }
}
