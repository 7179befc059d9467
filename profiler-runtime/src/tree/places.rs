//! The one copy of each place.
//!
//! A thread comes here, and takes the lock, only for a place that it has not reached before.

use super::names::{self, Names};
use super::{Key, Label, Place, PlaceId, Role};
use crate::fork::PerProcess;
use crate::stamp::Stamp;
use profiler_model::config::Settings;
use profiler_model::hash::FastMap;
use profiler_model::sort::sort_by;
use std::cmp::Reverse;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

/// Scopes can have new names without end.
const MAX_JOBS: usize = 1 << 14;

static PLACES: PerProcess<Mutex<Places>> = PerProcess::new(|_| Mutex::default());
static RELEASES: AtomicU64 = AtomicU64::new(0);
static KNOWN: AtomicUsize = AtomicUsize::new(0);

#[derive(Default)]
struct Places {
    by_id: FastMap<PlaceId, Arc<Place>>,
    made: u64,
    names: Names,
    /// By [`Label::job`], whether it was first seen outside every layer and operation.
    is_outermost: FastMap<u64, bool>,
}

fn lock() -> MutexGuard<'static, Places> {
    PLACES.get().lock().unwrap_or_else(PoisonError::into_inner)
}

/// How many places a thread should make room for. Tables that grow by doubling leave as much again behind.
pub(crate) fn expected() -> usize {
    KNOWN.load(Relaxed).min(256)
}

/// Changes whenever threads must forget the places that they know.
pub(crate) fn generation() -> (u32, u64) {
    (crate::fork::count(), RELEASES.load(Relaxed))
}

pub(crate) fn root() -> Arc<Place> {
    lock().get_or_make(None, Key::default(), Label::new(Role::Root, ""))
}

pub(crate) fn child(parent: &Arc<Place>, key: Key, label: Label) -> Arc<Place> {
    lock().get_or_make(Some(parent), key, label)
}

pub(crate) fn find(id: PlaceId) -> Option<Arc<Place>> {
    lock().by_id.get(&id).cloned()
}

/// `None` for a function or a line that has no place yet.
pub(crate) fn began_outermost(job: u64) -> Option<bool> {
    lock().is_outermost.get(&job).copied()
}

pub(crate) fn admits(label: &Label, settings: &Settings) -> bool {
    lock().names.admits(label, settings)
}

/// Whether a place below a late name may be made. A name costs one place when it is admitted, so many
/// can be before the first has its layers.
pub(crate) fn has_room_for(id: PlaceId, settings: &Settings) -> bool {
    let places = lock();
    places.names.places < names::limit(settings) * 5 / 4 || places.by_id.contains_key(&id)
}

/// Whether a [`release`] could be worth making every thread start anew.
pub(crate) fn is_crowded(settings: &Settings) -> bool {
    lock().names.places > names::limit(settings) / 2
}

/// Makes room for new names, by forgetting those that no report has yet to show.
pub(crate) fn release<'a>(unreported: impl Iterator<Item = &'a Arc<Place>>) {
    let kept: FastMap<_, _> =
        unreported.filter(|place| place.rank.is_some()).map(|place| (place.id, place)).collect();
    let mut names = Names::default();
    for place in kept.values() {
        names.add(place);
    }
    let places = &mut *lock();
    if names.places > places.names.places / 2 {
        return;
    }
    places.names = names;
    // Children first, since each holds its parent. What a thread still holds goes at the next release.
    let mut named: Vec<_> = places
        .by_id
        .values()
        .filter(|place| place.rank.is_some())
        .map(|place| (Reverse(place.depth), place.id))
        .collect();
    sort_by(&mut named, Ord::cmp);
    for (_, id) in named {
        if places.by_id.get(&id).is_some_and(|place| Arc::strong_count(place) == 1) {
            places.by_id.remove(&id);
        }
    }
    RELEASES.fetch_add(1, Relaxed);
    Stamp::invalidate();
}

impl Places {
    fn get_or_make(&mut self, parent: Option<&Arc<Place>>, key: Key, label: Label) -> Arc<Place> {
        if let Some(known) = self.by_id.get(&key.below(parent.map_or(0, |parent| parent.id))) {
            self.names.admit(known);
            return known.clone();
        }
        self.made += 1;
        let given = self.names.name_for(&label);
        let place = Arc::new(Place::new(parent, key, label, given, self.made));
        if place.label.origin != 0 && self.is_outermost.len() < MAX_JOBS {
            let is_outermost = || place.ancestry().skip(1).all(|above| !above.role().is_call());
            self.is_outermost.entry(place.label.job()).or_insert_with(is_outermost);
        }
        self.names.add(&place);
        self.by_id.insert(place.id, place.clone());
        KNOWN.store(self.by_id.len(), Relaxed);
        place
    }
}
