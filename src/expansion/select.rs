//! Chooses between two answers by whether a type meets a bound, where that type is not inferred yet.
//!
//! An operand's type may be open until the end of its function, and a method call would settle the
//! choice too early. But the compiler decides what a closure captures after all other inference. So the
//! expansion writes
//!
//! ```text
//! { let witness = Witness::NEW; Witness::operand(role, || witness) }
//! ```
//!
//! The witness is `Copy` only if the bound is met. The closure then borrows it and so is not `Send`;
//! otherwise it owns it and is `Send`. Either way exactly one impl of [`Select`] is left.
//!
//! The borrow checker sees the chosen bound as it does any other. A table by type id could not do
//! that, and would hand a short-lived value to an impl that was written for `'static`.

use std::cell::Cell;
use std::marker::PhantomData;

/// Something to find out about `T`.
pub trait Question<T: ?Sized> {
    /// What is found.
    type Answer;

    /// The answer where the bound is not met.
    fn otherwise() -> Self::Answer;
}

/// The bound of a [`Question`].
pub trait Meets<T: ?Sized>: Question<T> {
    /// The answer where it is met.
    fn answer() -> Self::Answer;
}

/// It is `Send` and not `Sync`, and `Copy` if `T` meets the bound of `Q`.
pub struct Witness<Q, T: ?Sized>(PhantomData<fn(Q, &T)>, PhantomData<Cell<()>>);

impl<Q, T: ?Sized> Witness<Q, T> {
    /// Both types are yet to be inferred.
    pub const NEW: Self = Self(PhantomData, PhantomData);
}

impl<Q: Meets<T>, T: ?Sized> Copy for Witness<Q, T> {}

impl<Q: Meets<T>, T: ?Sized> Clone for Witness<Q, T> {
    fn clone(&self) -> Self {
        *self
    }
}

/// Implemented for a closure that returns a [`Witness`]. `IS_MET` is inferred.
pub trait Select<Q: Question<T>, T: ?Sized, const IS_MET: bool> {
    /// The answer.
    fn select() -> Q::Answer;
}

impl<Closure, Q: Meets<T>, T: ?Sized> Select<Q, T, true> for Closure {
    #[inline(always)]
    fn select() -> Q::Answer {
        Q::answer()
    }
}

impl<Closure: Send, Q: Question<T>, T: ?Sized> Select<Q, T, false> for Closure {
    #[inline(always)]
    fn select() -> Q::Answer {
        Q::otherwise()
    }
}
