//! The guard of an annotated function.

use super::{Given, Instance};
use crate::control::Stamp;
use crate::place::Key;
use crate::recorder::{Entered, Recorder, Token, lane, shielded};
use crate::site::FunctionSite;
use crate::thread::{Checkout, InLane};
use profiler_model::signature::Fingerprint;
use profiler_model::tensor::Purpose;
use profiler_model::{DType, TensorInfo, Tensors};
use std::marker::PhantomData;

/// An open call of an annotated function. Dropping it ends the call.
pub struct Span {
    pub(super) token: Token,
    pub(super) is_borrowed: bool,
}

impl Span {
    const UNRECORDED: Self = Self { token: Token::NONE, is_borrowed: false };

    /// Opens a call whose tensors `inputs` lists.
    #[inline(always)]
    pub fn enter(site: &'static FunctionSite, instance: Instance<'_>, inputs: impl Fn(&mut Tensors)) -> Self {
        let stamp = Stamp::now();
        if stamp.is_paused() { Self::UNRECORDED } else { Self::enter_at(stamp, site, instance, inputs) }
    }

    #[inline(always)]
    fn enter_at(
        stamp: Stamp,
        site: &'static FunctionSite,
        instance: Instance<'_>,
        inputs: impl Fn(&mut Tensors),
    ) -> Self {
        if let Some(mut recorder) = InLane::take()
            && recorder.reads_shapes
            && let Some(inputs) =
                fingerprint(&mut recorder.tensors, lane::seed(instance.identity.type_key), &inputs)
            && let Some(token) =
                recorder.enter_lane(Key::new(site, 0).site, inputs, stamp, instance.identity.address)
        {
            return Self { token, is_borrowed: false };
        }
        profiler_model::cold_path();
        // Copies, so that they are put in memory only on this path.
        Self::enter_off_lane(stamp, site, &{ instance }, &{ inputs })
    }

    #[inline(never)]
    fn enter_off_lane(
        stamp: Stamp,
        site: &'static FunctionSite,
        instance: &Instance<'_>,
        inputs: &dyn Fn(&mut Tensors),
    ) -> Self {
        Self::open(inputs, |recorder, start| recorder.enter(site, instance, start, stamp))
    }

    /// Opens a call that has options, or is an `async fn`.
    #[inline]
    pub fn enter_with(
        site: &'static FunctionSite,
        instance: Instance<'_>,
        inputs: impl Fn(&mut Tensors),
        given: Given<'_>,
    ) -> Self {
        if Stamp::now().is_paused() {
            return Self::UNRECORDED;
        }
        Self::open(&inputs, |recorder, start| recorder.enter_with(site, &instance, start, Some(&given)))
    }

    #[inline(always)]
    fn open(inputs: &dyn Fn(&mut Tensors), enter: impl FnOnce(&mut Recorder, usize) -> Entered) -> Self {
        let Some(mut recorder) = Checkout::begin() else { return Self::UNRECORDED };
        let start = list(&mut recorder, inputs);
        let Entered { token, is_borrowed, is_fresh } = enter(&mut recorder, start);
        if is_fresh {
            meet_queues(&mut recorder, inputs, is_borrowed);
        }
        Self { token, is_borrowed }
    }

    /// Records an empty call on the recorder that measures the overhead, which no pause reaches.
    #[inline(never)]
    pub(crate) fn rehearse(site: &'static FunctionSite, tensor: &[f32]) {
        let span = Self::enter_at(
            Stamp::default(),
            site,
            Instance::NONE,
            #[inline(always)]
            |tensors| tensors.push(TensorInfo::new(&[tensor.len()], DType::F32)),
        );
        end(
            std::mem::ManuallyDrop::new(span).token,
            false,
            #[inline(always)]
            |tensors| tensors.push(TensorInfo::new(&[tensor.len()], DType::F32)),
        );
    }

    /// Ends the call with its tail's value.
    #[inline(always)]
    pub fn close<T, F: Fn(&T, &mut Tensors)>(reader: Reader<T, F>, value: T, span: Self) -> T {
        let Self { token, is_borrowed } = *std::mem::ManuallyDrop::new(span);
        end(
            token,
            is_borrowed,
            #[inline(always)]
            |tensors| (reader.0)(&value, tensors),
        );
        value
    }

    /// Reads the value of a `return`. The call ends later, once its locals have been dropped.
    #[inline(always)]
    pub fn returning<T, F: Fn(&T, &mut Tensors)>(reader: Reader<T, F>, value: T, span: &Self) -> T {
        end(
            span.token,
            true,
            #[inline(always)]
            |tensors| (reader.0)(&value, tensors),
        );
        value
    }
}

impl Drop for Span {
    #[inline(always)]
    fn drop(&mut self) {
        if !self.is_borrowed {
            close(self.token);
        }
    }
}

#[inline(always)]
pub(super) fn close(token: Token) {
    if token == Token::NONE {
        return;
    }
    if let Some(mut recorder) = InLane::take()
        && if recorder.is_in_lane(token) {
            !std::thread::panicking() && recorder.leave_lane(Fingerprint::EMPTY)
        } else {
            recorder.has_closed(token)
        }
    {
        return;
    }
    close_off_lane(token);
}

#[inline(never)]
fn close_off_lane(token: Token) {
    if let Some(mut recorder) = Checkout::existing() {
        recorder.close(token);
    }
}

/// Ends an annotated function's call.
#[inline(always)]
fn end(token: Token, stays_open: bool, outputs: impl Fn(&mut Tensors)) {
    if token == Token::NONE {
        return;
    }
    if !stays_open
        && let Some(mut recorder) = InLane::take()
        && recorder.is_in_lane(token)
        && let Some(outputs) = fingerprint(&mut recorder.tensors, Fingerprint::OUTPUTS, &outputs)
        && recorder.leave_lane(outputs)
    {
        return;
    }
    profiler_model::cold_path();
    end_off_lane(token, stays_open, &{ outputs });
}

/// Ends a call at its site, unless the callee has done so.
#[inline(always)]
pub(super) fn end_at_site(token: Token, outputs: impl Fn(&mut Tensors)) {
    if token != Token::NONE && !InLane::take().is_some_and(|recorder| recorder.has_closed(token)) {
        end_off_lane(token, false, &{ outputs });
    }
}

#[inline(never)]
fn end_off_lane(token: Token, stays_open: bool, outputs: &dyn Fn(&mut Tensors)) {
    if let Some(mut recorder) = Checkout::existing().filter(|recorder| recorder.last_closed != token) {
        if recorder.reads_values {
            recorder.read_outputs(token, &outputs);
        }
        let start = list(&mut recorder, |tensors| {
            tensors.words.push_outputs();
            outputs(tensors);
        });
        if stays_open { recorder.keep_outputs(token, start) } else { recorder.finish(token, start) }
    }
}

/// The fingerprint of the words that `describe` would write.
#[inline(always)]
fn fingerprint(
    tensors: &mut Tensors,
    seed: Fingerprint,
    describe: &impl Fn(&mut Tensors),
) -> Option<Fingerprint> {
    // It is so already, but saying it lets the compiler drop the other purposes from `describe`.
    tensors.set_purpose(Purpose::Signature);
    tensors.words.fingerprint = Some(seed);
    let finished = shielded(
        #[inline(always)]
        || describe(tensors),
    );
    finished.and(tensors.words.fingerprint.take())
}

/// Lets `describe` write words, and returns where they start.
#[inline(always)]
fn list(recorder: &mut Recorder, describe: impl FnOnce(&mut Tensors)) -> usize {
    let start = recorder.tensors.words.begin();
    if recorder.reads_shapes {
        shielded(|| describe(&mut recorder.tensors));
    }
    start
}

/// Lists the inputs again, since a thread's first listing comes before it knows to wait for a device.
#[cold]
fn meet_queues(recorder: &mut Recorder, inputs: &dyn Fn(&mut Tensors), is_borrowed: bool) {
    let start = list(recorder, inputs);
    recorder.tensors.words.truncate(start);
    if !is_borrowed {
        recorder.restart_clock();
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
