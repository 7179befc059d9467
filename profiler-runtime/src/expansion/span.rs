//! The guard of an annotated function.

use super::{Given, Instance};
use crate::record::{Checkout, Entered, List, Token};
use crate::site::FunctionSite;
use crate::stamp::Stamp;
use profiler_model::Tensors;
use std::marker::PhantomData;
use std::mem::ManuallyDrop;

/// An open call of an annotated function. Dropping it ends the call.
pub struct Span(pub(super) Entered);

impl Span {
    /// Opens a call whose tensors `inputs` lists.
    #[inline(always)]
    pub fn enter(site: &'static FunctionSite, instance: Instance<'_>, inputs: impl Fn(&mut Tensors)) -> Self {
        Self(if Stamp::now().is_paused() { Entered::default() } else { enter(site, &instance, &inputs) })
    }

    /// Opens a call that has options, or is an `async fn`.
    #[inline]
    pub fn enter_with(
        site: &'static FunctionSite,
        instance: Instance<'_>,
        inputs: impl Fn(&mut Tensors),
        given: Given<'_>,
    ) -> Self {
        Self(enter_with(site, &instance, &inputs, &given))
    }

    /// Opens a call of a framework's own layer, unless its caller has.
    #[inline]
    pub fn enter_framework(
        site: &'static FunctionSite,
        instance: Instance<'_>,
        inputs: impl Fn(&mut Tensors),
    ) -> Self {
        let recorder = Checkout::recording().filter(|recorder| !recorder.is_counted());
        Self(
            recorder.map_or_else(Entered::default, |mut recorder| {
                recorder.enter_framework(site, &instance, &inputs)
            }),
        )
    }

    /// Ends the call with its tail's value.
    #[inline(always)]
    pub fn close<T, F: Fn(&T, &mut Tensors)>(reader: Reader<T, F>, value: T, span: Self) -> T {
        let Entered { token, is_borrowed } = ManuallyDrop::new(span).0;
        let outputs = |tensors: &mut Tensors| (reader.0)(&value, tensors);
        if is_borrowed {
            keep_outputs(token, &outputs);
        } else if token != Token::NONE {
            close(token, Some(&outputs));
        }
        value
    }

    /// Reads the value of a `return`. The call ends later, once its locals have been dropped.
    #[inline(always)]
    pub fn returning<T, F: Fn(&T, &mut Tensors)>(reader: Reader<T, F>, value: T, span: &Self) -> T {
        keep_outputs(span.0.token, &|tensors| (reader.0)(&value, tensors));
        value
    }
}

impl Drop for Span {
    #[inline]
    fn drop(&mut self) {
        if self.0.token != Token::NONE && !self.0.is_borrowed {
            close(self.0.token, None);
        }
    }
}

#[inline(never)]
fn enter(site: &'static FunctionSite, instance: &Instance<'_>, inputs: List<'_>) -> Entered {
    Checkout::recording().map_or_else(Entered::default, |mut recorder| recorder.enter(site, instance, inputs))
}

#[inline(never)]
fn enter_with(
    site: &'static FunctionSite,
    instance: &Instance<'_>,
    inputs: List<'_>,
    given: &Given<'_>,
) -> Entered {
    let Some(mut recorder) = Checkout::recording() else { return Entered::default() };
    recorder.enter_with(site, instance, inputs, Some(given))
}

/// Ends a call, unless its callee has done so.
#[inline(never)]
pub(super) fn close(token: Token, outputs: Option<List<'_>>) {
    if let Some(mut recorder) = Checkout::existing()
        && !recorder.has_closed(token)
    {
        recorder.close(token, outputs);
    }
}

#[inline(never)]
fn keep_outputs(token: Token, outputs: List<'_>) {
    if let Some(mut recorder) = (token != Token::NONE).then(Checkout::existing).flatten() {
        recorder.keep_outputs(token, outputs);
    }
}

/// Stands for a function's return type, which a `return` that is never taken infers.
pub struct Returns<T>(PhantomData<fn(T) -> T>);

/// Reads values of a function's return type.
pub struct Reader<T, F>(F, Returns<T>);

impl<T> Returns<T> {
    /// The type is yet to be inferred.
    #[inline(always)]
    pub const fn unknown() -> Self {
        Self(PhantomData)
    }

    /// Always `None`.
    #[inline(always)]
    pub const fn never(self) -> Option<T> {
        None
    }

    /// Gives the closure's parameter its type.
    #[inline(always)]
    pub const fn reader<F: Fn(&T, &mut Tensors)>(self, read: F) -> Reader<T, F> {
        Reader(read, self)
    }
}

impl<T> Copy for Returns<T> {}

impl<T> Clone for Returns<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T, F: Copy> Copy for Reader<T, F> {}

impl<T, F: Copy> Clone for Reader<T, F> {
    fn clone(&self) -> Self {
        *self
    }
}
