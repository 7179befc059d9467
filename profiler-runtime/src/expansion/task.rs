//! Keeps a future's open calls off the thread between its polls.

use crate::inside::unrecorded;
use crate::record::{Checkout, Position, Suspended};
use std::pin::Pin;
use std::task::{Context, Poll};

/// What a future has open while it waits. Dropping it ends those calls.
#[derive(Default)]
pub struct OpenCalls(Option<Box<Suspended>>);

impl OpenCalls {
    /// Runs one poll of the future, with its calls on this thread.
    pub fn poll<T>(&mut self, poll: impl FnOnce() -> Poll<T>) -> Poll<T> {
        let position = self.resume();
        let poll = poll();
        if poll.is_pending() {
            self.suspend(position);
        }
        poll
    }

    fn resume(&mut self) -> Position {
        let recorder = if self.0.is_some() { Checkout::begin() } else { Checkout::existing() };
        recorder.map_or(Position::BOTTOM, |mut recorder| recorder.resume(self.0.as_deref_mut()))
    }

    fn suspend(&mut self, position: Position) {
        if let Some(mut recorder) = Checkout::existing() {
            recorder.suspend(position, &mut self.0);
        }
    }
}

impl Drop for OpenCalls {
    fn drop(&mut self) {
        let Some(suspended) = self.0.take() else { return };
        match Checkout::begin() {
            Some(mut recorder) => recorder.cancel(suspended),
            None => unrecorded(|| drop(suspended)),
        }
    }
}

/// The wrapper around the body of an annotated `async fn`.
pub struct Task<'a, F> {
    future: Pin<&'a mut F>,
    calls: OpenCalls,
}

impl<'a, F> Task<'a, F> {
    /// A task that has not been polled.
    pub fn new(future: Pin<&'a mut F>) -> Self {
        Self { future, calls: OpenCalls::default() }
    }
}

impl<F: Future> Future for Task<'_, F> {
    type Output = F::Output;

    fn poll(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<F::Output> {
        let Self { future, calls } = self.get_mut();
        calls.poll(|| future.as_mut().poll(context))
    }
}
