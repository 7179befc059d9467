//! A call, for as long as it is open or a device may have work of it.

use super::{Captured, capture, pending};
use crate::tree::PlaceId;
use std::cell::Cell;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

thread_local! {
    static CURRENT: Cell<Option<Origin>> = const { Cell::new(None) };
}

/// The call in which work was launched. When the last copy goes, and those of its children, its time is
/// known. Keep and drop one only on the profiler's side, where the heap is not counted.
#[derive(Clone)]
pub(crate) struct Origin(Arc<Call>);

struct Call {
    place: AtomicU64,
    parent: Option<Origin>,
    start: u64,
    /// With the children whose time is known.
    ns: AtomicU64,
    /// It was followed from its start to its end.
    is_whole: AtomicBool,
    has_lost_work: AtomicBool,
    captured: Option<Arc<Captured>>,
}

impl Origin {
    pub fn new(place: PlaceId, parent: Option<Self>, start: u64) -> Self {
        let captured = capture::is_on_this_thread().then(|| {
            Arc::new(Captured {
                parent: parent.as_ref().and_then(Self::captured).cloned(),
                ended: Default::default(),
            })
        });
        Self::with(place, parent, start, captured)
    }

    /// A captured call, as one replay of its graph repeats it.
    pub(super) fn replayed(place: PlaceId, parent: Option<Self>) -> Self {
        let origin = Self::with(place, parent, crate::clock::now_ns(), None);
        origin.mark_whole();
        origin
    }

    fn with(place: PlaceId, parent: Option<Self>, start: u64, captured: Option<Arc<Captured>>) -> Self {
        Self(Arc::new(Call {
            place: AtomicU64::new(place),
            parent,
            start,
            ns: AtomicU64::new(0),
            is_whole: AtomicBool::new(false),
            has_lost_work: AtomicBool::new(false),
            captured,
        }))
    }

    /// This thread's innermost call.
    pub fn current() -> Option<Self> {
        let copy = |current: &Cell<Option<Self>>| {
            let origin = current.take();
            current.set(origin.clone());
            origin
        };
        CURRENT.try_with(copy).ok().flatten()
    }

    pub fn set_current(origin: Option<Self>) {
        let _ = CURRENT.try_with(|current| current.set(origin));
    }

    pub fn place(&self) -> PlaceId {
        self.0.place.load(Relaxed)
    }

    /// `None` unless it began during a capture.
    pub fn captured(&self) -> Option<&Arc<Captured>> {
        self.0.captured.as_ref()
    }

    pub fn move_to(&self, place: PlaceId) {
        self.0.place.store(place, Relaxed);
    }

    pub fn mark_whole(&self) {
        self.0.is_whole.store(true, Relaxed);
    }

    pub(super) fn add_time(&self, ns: u64) {
        self.0.ns.fetch_add(ns, Relaxed);
    }

    pub(super) fn mark_loss(&self) {
        self.0.has_lost_work.store(true, Relaxed);
    }
}

impl Drop for Call {
    fn drop(&mut self) {
        let ns = *self.ns.get_mut();
        let has_lost_work = *self.has_lost_work.get_mut();
        let time = (*self.is_whole.get_mut() && !has_lost_work).then_some((self.start, ns));
        pending::end_call(*self.place.get_mut(), time);
        if let Some(parent) = &self.parent {
            parent.add_time(ns);
            parent.0.has_lost_work.fetch_or(has_lost_work, Relaxed);
        }
    }
}
