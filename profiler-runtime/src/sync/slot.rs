//! A box that one thread uses without ever waiting, and that another can take away whole.

use super::atomic::AtomicPtr;
use super::atomic::Ordering::{Acquire, Relaxed, Release};
use std::marker::PhantomData;
use std::ptr::{null_mut, without_provenance_mut};

/// Whoever swaps the pointer out owns the box, so no two threads ever share it.
pub(crate) struct Slot<T> {
    /// Null, [`Self::LENT`], or a box.
    value: AtomicPtr<T>,
    owns: PhantomData<std::sync::Mutex<T>>,
}

/// The contents of a [`Slot`], which go back when this is dropped.
pub(crate) struct Loan<'a, T> {
    slot: &'a Slot<T>,
    pub value: Option<Box<T>>,
}

/// The slot's contents are on loan.
pub(crate) struct Lent;

impl<T> Default for Slot<T> {
    fn default() -> Self {
        // A box of nothing might lie at any address.
        const { assert!(size_of::<T>() > 0) };
        Self { value: AtomicPtr::new(null_mut()), owns: PhantomData }
    }
}

impl<T> Slot<T> {
    /// No allocation lies at the last address.
    const LENT: *mut T = without_provenance_mut(usize::MAX);

    /// Fails only beside another loan, never beside [`take`](Self::take).
    #[inline]
    pub fn borrow(&self) -> Result<Loan<'_, T>, Lent> {
        match self.value.swap(Self::LENT, Acquire) {
            lent if lent == Self::LENT => Err(Lent),
            // SAFETY: the swap has taken the pointer out of the slot.
            value => Ok(Loan { slot: self, value: unsafe { boxed(value) } }),
        }
    }

    /// Leaves the slot empty.
    pub fn take(&self) -> Result<Option<Box<T>>, Lent> {
        let mut value = self.value.load(Relaxed);
        while value != Self::LENT {
            match self.value.compare_exchange(value, null_mut(), Acquire, Relaxed) {
                // SAFETY: the exchange has taken the pointer out of the slot.
                Ok(taken) => return Ok(unsafe { boxed(taken) }),
                Err(changed) => value = changed,
            }
        }
        Err(Lent)
    }
}

/// # Safety
/// `value` must be null, or a box that the caller has taken out of a slot with acquire order.
#[inline]
unsafe fn boxed<T>(value: *mut T) -> Option<Box<T>> {
    // SAFETY: the caller's promise. The release that stored it makes its contents visible.
    (!value.is_null()).then(|| unsafe { Box::from_raw(value) })
}

impl<T> Drop for Loan<'_, T> {
    #[inline]
    fn drop(&mut self) {
        self.slot.value.store(self.value.take().map_or(null_mut(), Box::into_raw), Release);
    }
}

impl<T> Drop for Slot<T> {
    fn drop(&mut self) {
        drop(self.take());
    }
}
