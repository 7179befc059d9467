//! The guard of a function under `#[profile_layer(autograd)]`.

use super::{Returns, Span};
use crate::inside::{shielded, unrecorded};
use crate::record::{Checkout, Tape, Token};
use crate::training::{Cause, Gap};
use profiler_model::autograd::{self, Event, Listener, Outputs, Refusal};
use std::any::Any;
use std::sync::Arc;

/// Tapes a forward call. It does nothing inside another such call.
pub struct Autograd {
    is_taping: bool,
    /// The call, unless its site closes it.
    token: Token,
}

/// Reaches the tensors in values of a function's return type.
pub struct Visitor<T>(Visit<T>);

type Visit<T> = fn(&mut T, &mut dyn FnMut(&mut dyn Any));

impl<T> Returns<T> {
    /// Gives the closure's parameter its type.
    pub const fn visitor(self, visit: Visit<T>) -> Visitor<T> {
        Visitor(visit)
    }
}

impl Autograd {
    /// Starts on the call that `span` has just opened.
    pub fn begin(span: &Span) -> Self {
        let recorder = Checkout::existing().filter(|_| span.0.token != Token::NONE);
        let is_taping = recorder.is_some_and(|mut recorder| recorder.begin_tape());
        Self { is_taping, token: if span.0.is_borrowed { Token::NONE } else { span.0.token } }
    }

    /// Gives the function's result its taps.
    pub fn finish<T>(visitor: &Visitor<T>, mut value: T, guard: &Self) -> T {
        if guard.is_taping {
            // After a `return` the call is still open, and would be charged with the taps' memory.
            super::span::close(guard.token, None);
            attach(&mut |visit| (visitor.0)(&mut value, visit));
        }
        value
    }
}

impl Drop for Autograd {
    fn drop(&mut self) {
        if let Some(mut recorder) = Checkout::existing().filter(|_| self.is_taping) {
            recorder.end_tape();
        }
    }
}

/// Runs outside the profiler, since the program frees the taps and so must be seen to allocate them.
fn attach(outputs: &mut Outputs<'_>) {
    let Some((start, Some(tape))) =
        Checkout::existing().map(|mut recorder| (recorder.now(), recorder.end_tape()))
    else {
        return;
    };
    let root = tape.root();
    let listener: Arc<dyn Listener> = Arc::new(SharedTape(tape));
    let refusal = shielded(|| autograd::attach(outputs, &listener)).flatten();
    let Some(mut recorder) = Checkout::existing() else { return };
    if let Some((refusal, (path, is_explained))) = refusal.as_ref().zip(root)
        && !(is_explained && matches!(refusal, Refusal::Untracked | Refusal::NoTensor))
    {
        recorder.report_gap(Gap { cause: Cause::Refused(refusal.clone()), path, op: None });
    }
    let ns = recorder.now().saturating_sub(start);
    recorder.discount_ns(ns);
}

/// Lives as long as the graph.
struct SharedTape(Tape);

impl Listener for SharedTape {
    fn call_of(&self, tensor: u64) -> Option<usize> {
        self.0.call_of(tensor)
    }

    fn hear(&self, event: Event, wait: &dyn Fn()) {
        if let Some(mut recorder) = Checkout::begin() {
            recorder.follow_backward(&self.0, event, wait);
        }
    }
}

impl Drop for SharedTape {
    fn drop(&mut self) {
        if let Some(mut recorder) = Checkout::existing() {
            recorder.abandon_pass(&self.0);
        }
        unrecorded(|| drop(std::mem::take(&mut self.0)));
    }
}
