//! A value that one thread changes without ever waiting, and that another can take away whole.
//!
//! The taker swaps in a fresh value and then waits only for a write that is under way. Either the
//! writer sees the fresh value or the taker sees that it is writing: each stores, passes its half
//! of the [`Barrier`] and then loads what the other stored.

use super::Barrier;
use super::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use super::atomic::{AtomicPtr, AtomicUsize};
use std::marker::PhantomData;
use std::sync::Arc;

/// The taker's side.
// On a cache line of its own, so that two threads' writes do not slow each other.
#[repr(align(128))]
pub struct Exchange<T> {
    current: AtomicPtr<T>,
    /// Odd during a write.
    sequence: AtomicUsize,
    owns: PhantomData<std::sync::Mutex<T>>,
}

/// The one writer of an [`Exchange`].
pub struct Writer<T> {
    exchange: Arc<Exchange<T>>,
    barrier: Barrier,
}

/// A value that was swapped out, and that the writer may still be finishing a write to.
pub struct Retired<T> {
    exchange: Arc<Exchange<T>>,
    value: std::sync::atomic::AtomicPtr<T>,
    sequence_at_swap: usize,
}

impl<T> Exchange<T> {
    /// Both sides of an exchange that starts with `value`.
    pub fn new(value: T) -> (Arc<Self>, Writer<T>) {
        let current = AtomicPtr::new(Box::into_raw(Box::new(value)));
        let exchange = Arc::new(Self { current, sequence: AtomicUsize::new(0), owns: PhantomData });
        (exchange.clone(), Writer { exchange, barrier: Barrier::of_this_system() })
    }

    /// Swaps a fresh value into each exchange, at the cost of one barrier for all.
    pub fn swap_all<'a>(swaps: impl Iterator<Item = (&'a Arc<Self>, T)>) -> Vec<Retired<T>>
    where
        T: 'a,
    {
        let swap = |(exchange, fresh): (&Arc<Self>, T)| {
            (exchange.clone(), exchange.current.swap(Box::into_raw(Box::new(fresh)), AcqRel))
        };
        let swapped: Vec<_> = swaps.map(swap).collect();
        if !swapped.is_empty() {
            Barrier::of_this_system().heavy();
        }
        let retire = |(exchange, value): (Arc<Self>, *mut T)| {
            let sequence_at_swap = exchange.sequence.load(Acquire);
            Retired { exchange, value: value.into(), sequence_at_swap }
        };
        swapped.into_iter().map(retire).collect()
    }
}

impl<T> Drop for Exchange<T> {
    fn drop(&mut self) {
        // SAFETY: the pointer came from a box, and the writer is gone, since it shared this `Arc`.
        drop(unsafe { Box::from_raw(self.current.load(Acquire)) });
    }
}

impl<T> Writer<T> {
    /// Changes the value. A taker gets all of the change or none of it.
    #[inline(always)]
    pub fn write<R>(&mut self, change: impl FnOnce(&mut T) -> R) -> R {
        /// Ends the write even if `change` panics, or a taker would wait for ever.
        struct End<'a>(&'a AtomicUsize);

        impl Drop for End<'_> {
            #[inline(always)]
            fn drop(&mut self) {
                advance(self.0);
            }
        }

        let exchange = &*self.exchange;
        // A release too: a taker that sees this store takes the previous write as finished.
        advance(&exchange.sequence);
        let _end = End(&exchange.sequence);
        self.barrier.light();
        // SAFETY: there is one writer, borrowed mutably here. If a taker has swapped this value out,
        // it has also seen the odd sequence, and leaves the value alone until `_end` changes that.
        change(unsafe { &mut *exchange.current.load(Acquire) })
    }
}

/// Only the writer changes the sequence, so it needs no atomic addition.
#[inline(always)]
fn advance(sequence: &AtomicUsize) {
    sequence.store(sequence.load(Relaxed).wrapping_add(1), Release);
}

impl<T> Retired<T> {
    /// The value, or `self` back while the writer is still in the write that the swap interrupted.
    pub fn try_take(self) -> Result<T, Self> {
        let was_writing = self.sequence_at_swap % 2 == 1;
        if was_writing && self.exchange.sequence.load(Acquire) == self.sequence_at_swap {
            return Err(self);
        }
        // SAFETY: the pointer came from a box and only this `Retired` has it. Every write to it has
        // ended with a release that the loads of `sequence` acquired; later ones see the fresh value.
        Ok(*unsafe { Box::from_raw(self.value.into_inner()) })
    }
}
