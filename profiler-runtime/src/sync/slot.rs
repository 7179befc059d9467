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
        Ok(Loan { slot: self, value: self.exchange(Self::LENT)? })
    }

    /// Leaves the slot empty.
    pub fn take(&self) -> Result<Option<Box<T>>, Lent> {
        self.exchange(null_mut())
    }

    #[inline]
    fn exchange(&self, marker: *mut T) -> Result<Option<Box<T>>, Lent> {
        let unless_lent = |value| (value != Self::LENT).then_some(marker);
        let taken = self.value.fetch_update(Acquire, Relaxed, unless_lent).map_err(|_| Lent)?;
        // SAFETY: it is a box that this has taken out. The release that stored it makes its contents visible.
        Ok((!taken.is_null()).then(|| unsafe { Box::from_raw(taken) }))
    }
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
