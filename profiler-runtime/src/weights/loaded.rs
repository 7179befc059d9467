//! The tensors of checkpoints that the program still holds.

use crate::fork::PerProcess;
use crate::inside::unrecorded;
use profiler_model::tensor::Source;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};

type Entries = Vec<(Weak<Held>, Arc<Source>)>;

/// A forked child goes on with its parent's weights, unless a thread was just adding one.
static LOADED: PerProcess<Mutex<Entries>> = PerProcess::new(|parent| {
    Mutex::new(parent.and_then(|entries| Some(entries.try_lock().ok()?.clone())).unwrap_or_default())
});
static HAS_ANY: AtomicBool = AtomicBool::new(false);

/// Lives as long as some tensor that was computed from the source does.
pub(crate) struct Held(pub Arc<Source>);

fn lock() -> MutexGuard<'static, Entries> {
    LOADED.get().lock().unwrap_or_else(PoisonError::into_inner)
}

pub(super) fn has_any() -> bool {
    HAS_ANY.load(Relaxed)
}

pub(crate) fn add(source: Source) -> Arc<Held> {
    let held = Arc::new(Held(Arc::new(source)));
    if !held.0.is_buffer {
        HAS_ANY.store(true, Relaxed);
        unrecorded(|| {
            let mut entries = lock();
            if entries.len() == entries.capacity() {
                forget_dropped(&mut entries);
            }
            entries.push((Arc::downgrade(&held), held.0.clone()));
        });
    }
    held
}

/// The weights among them.
pub(crate) fn weights() -> Vec<Arc<Source>> {
    let mut entries = lock();
    forget_dropped(&mut entries);
    entries.iter().map(|(_, source)| source.clone()).collect()
}

fn forget_dropped(entries: &mut Entries) {
    entries.retain(|(held, source)| held.strong_count() > 0 || source.is_copied_out.load(Relaxed));
}
