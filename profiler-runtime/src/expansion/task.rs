//! The wrapper around the body of an annotated `async fn`.

use crate::recorder::{Suspended, Token};
use crate::thread::Checkout;
use std::pin::Pin;
use std::task::{Context, Poll};

/// Polls a future, and keeps its open calls off the thread between polls.
pub struct Task<'a, F> {
    future: Pin<&'a mut F>,
    suspended: Option<Box<Suspended>>,
}

impl<'a, F> Task<'a, F> {
    /// A task that has not been polled.
    pub fn new(future: Pin<&'a mut F>) -> Self {
        Self { future, suspended: None }
    }
}

impl<F: Future> Future for Task<'_, F> {
    type Output = F::Output;

    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<F::Output> {
        let (position, parent) = resume(&mut self.suspended);
        let poll = self.future.as_mut().poll(context);
        if poll.is_pending()
            && let Some(mut recorder) = Checkout::existing()
        {
            self.suspended = recorder.suspend(position, parent);
        }
        poll
    }
}

/// Returns the position of the task's first frame, and the frame that called it, if that is known.
fn resume(suspended: &mut Option<Box<Suspended>>) -> (usize, Token) {
    let recorder = if suspended.is_some() { Checkout::begin() } else { Checkout::existing() };
    let Some(mut recorder) = recorder else { return (1, Token::NONE) };
    (recorder.depth(), suspended.take().map_or(Token::NONE, |suspended| recorder.resume(suspended)))
}

impl<F> Drop for Task<'_, F> {
    fn drop(&mut self) {
        if let Some(suspended) = self.suspended.take()
            && let Some(mut recorder) = Checkout::begin()
        {
            recorder.cancel(suspended);
        }
    }
}
