//! State of which a forked child must have its own.
//!
//! A child inherits its parent's records, and locks that threads which it does not have will never
//! release. So it leaves all that alone and begins afresh.

use crate::stamp::Stamp;
use once_cell::race::OnceBox;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

static FORKS: AtomicU32 = AtomicU32::new(0);

/// How many forks lie between the first process and this one.
pub(crate) fn count() -> u32 {
    FORKS.load(Relaxed)
}

/// A value that is made on first use, and again on first use in each forked child.
pub struct PerProcess<T> {
    first: OnceBox<Link<T>>,
    make: fn(Option<&T>) -> T,
}

struct Link<T> {
    forks: u32,
    value: T,
    in_child: OnceBox<Link<T>>,
}

impl<T> PerProcess<T> {
    /// `make` is shown the parent's value. Threads may race to make one, and then all but one are dropped.
    pub const fn new(make: fn(Option<&T>) -> T) -> Self {
        Self { first: OnceBox::new(), make }
    }

    /// This process's value, if it has been made. A signal handler may ask.
    pub(crate) fn existing(&self) -> Option<&T> {
        let mut links = std::iter::successors(self.first.get(), |link| link.in_child.get());
        links.find(|link| link.forks == count()).map(|link| &link.value)
    }

    /// This process's value.
    pub fn get(&self) -> &T {
        let forks = count();
        let mut cell = &self.first;
        let mut inherited = None;
        loop {
            let link = cell.get_or_init(|| {
                count_forks();
                Box::new(Link { forks, value: (self.make)(inherited), in_child: OnceBox::new() })
            });
            if link.forks == forks {
                return &link.value;
            }
            cell = &link.in_child;
            inherited = Some(&link.value);
        }
    }
}

fn count_forks() {
    extern "C" fn in_child() {
        FORKS.fetch_add(1, Relaxed);
        Stamp::invalidate();
    }

    static IS_COUNTING: std::sync::atomic::AtomicBool = std::sync::atomic::AtomicBool::new(false);
    if !IS_COUNTING.swap(true, Relaxed) {
        #[cfg(unix)]
        #[allow(unsafe_code)]
        // SAFETY: the handler only changes atomics, which is safe between a fork and an exec.
        unsafe {
            libc::pthread_atfork(None, None, Some(in_child));
        }
        #[cfg(not(unix))]
        let _ = in_child;
    }
}
