//! The limit on the names that a program gives as it runs, each of which repeats the places below it.

use super::{Label, Naming, Place};
use profiler_model::config::Settings;
use profiler_model::hash::{FastMap, WordHasher};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

const FIRST: u32 = 2;
const KEPT: u32 = 16;

/// How early a name came among those from its line of the program.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Rank {
    /// Its places are not charged, so that a phase around a large model leaves room for other names.
    First,
    /// It is admitted even past the limit, so that one line's surplus folds no other's few.
    Kept,
    Late,
}

/// What the places with one given name share.
#[derive(Debug)]
pub(crate) struct GivenName {
    pub rank: Rank,
    /// It was admitted, and then there was no room for the places below it.
    pub is_folded: AtomicBool,
}

#[derive(Default)]
pub(super) struct Names {
    admitted: FastMap<u64, Arc<GivenName>>,
    by_origin: FastMap<u64, u32>,
    /// The places at or below them that are charged.
    pub places: usize,
}

/// The places below given names at which new names are refused.
pub(crate) fn limit(settings: &Settings) -> usize {
    settings.max_paths / 32
}

fn hash(label: &Label) -> u64 {
    WordHasher::of((label.role, &label.name))
}

impl Names {
    /// Whether a given name may have places of its own. Once it may, it may everywhere, until it is folded.
    pub fn admits(&self, label: &Label, settings: &Settings) -> bool {
        self.places < limit(settings)
            || self.admitted.contains_key(&hash(label))
            || self.rank_of_next(label) < Rank::Late
    }

    fn rank_of_next(&self, label: &Label) -> Rank {
        match self.by_origin.get(&label.origin).copied().unwrap_or(0) {
            ..FIRST => Rank::First,
            FIRST..KEPT => Rank::Kept,
            KEPT.. => Rank::Late,
        }
    }

    /// `None` for a label whose name is not given.
    pub fn name_for(&self, label: &Label) -> Option<Arc<GivenName>> {
        let new = || Arc::new(GivenName { rank: self.rank_of_next(label), is_folded: false.into() });
        (label.naming == Naming::Given).then(|| self.admitted.get(&hash(label)).cloned().unwrap_or_else(new))
    }

    pub fn add(&mut self, place: &Place) {
        self.places += usize::from(place.rank > Some(Rank::First));
        self.admit(place);
    }

    pub fn admit(&mut self, place: &Place) {
        if let Some(name) = &place.given
            && self.admitted.insert(hash(&place.label), name.clone()).is_none()
        {
            *self.by_origin.entry(place.label.origin).or_default() += 1;
        }
    }
}
