//! Where an exiting thread leaves its storage for the next one.

use super::atomic::AtomicPtr;
use super::atomic::Ordering::{AcqRel, Relaxed};
use std::marker::PhantomData;
use std::ptr::null_mut;

/// A place for at most one box, which any thread may take.
pub struct Parking<T> {
    parked: AtomicPtr<T>,
    owns: PhantomData<std::sync::Mutex<T>>,
}

impl<T> Default for Parking<T> {
    fn default() -> Self {
        Self { parked: AtomicPtr::new(null_mut()), owns: PhantomData }
    }
}

impl<T> Parking<T> {
    /// Leaves `value` here, in place of any other.
    pub fn park(&self, value: Box<T>) {
        self.replace(Box::into_raw(value));
    }

    /// Takes what is parked here.
    pub fn take(&self) -> Option<Box<T>> {
        if self.parked.load(Relaxed).is_null() { None } else { self.replace(null_mut()) }
    }

    fn replace(&self, value: *mut T) -> Option<Box<T>> {
        let previous = self.parked.swap(value, AcqRel);
        // SAFETY: it came from a box, and the swap gave it to this thread alone.
        (!previous.is_null()).then(|| unsafe { Box::from_raw(previous) })
    }
}
