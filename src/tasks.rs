//! Scopes and phases that a future carries, across its polls and from thread to thread.

#[cfg(feature = "enabled")]
use profiler_runtime::{Region, RegionKind, expansion::OpenCalls, unrecorded};
use std::fmt::Display;
use std::pin::Pin;
use std::task::{Context, Poll};

/// Runs `future` in a [`scope`](crate::scope), from its first poll until it completes or is dropped.
/// Tasks that are polled meanwhile are no part of it.
///
/// ```
/// async fn serve(request: u32) -> u32 {
///     profiler::in_scope("request", async { request + 1 }).await
/// }
/// ```
#[track_caller]
pub fn in_scope<F: IntoFuture>(name: impl Display, future: F) -> InRegion<F::IntoFuture> {
    InRegion {
        #[cfg(feature = "enabled")]
        carried: Carried::new(RegionKind::Scope, &name),
        future: future.into_future(),
    }
}

/// The same for a [`phase`](crate::phase).
#[track_caller]
pub fn in_phase<F: IntoFuture>(name: impl Display, future: F) -> InRegion<F::IntoFuture> {
    InRegion {
        #[cfg(feature = "enabled")]
        carried: Carried::new(RegionKind::Phase, &name),
        future: future.into_future(),
    }
}

/// The future of [`in_scope`] and [`in_phase`].
#[must_use = "a future does nothing unless it is awaited"]
pub struct InRegion<F> {
    /// First, so that a cancelled future's calls are back on a thread when they end.
    #[cfg(feature = "enabled")]
    carried: Carried,
    future: F,
}

impl<F: Future> Future for InRegion<F> {
    type Output = F::Output;

    #[allow(unsafe_code)]
    fn poll(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<F::Output> {
        // SAFETY: nothing moves the field `future`: it is private, and this type has no `Drop` or `Unpin`
        // of its own.
        let this = unsafe { self.get_unchecked_mut() };
        // SAFETY: as above.
        let future = unsafe { Pin::new_unchecked(&mut this.future) };
        #[cfg(feature = "enabled")]
        return this.carried.poll(|| future.poll(context));
        #[cfg(not(feature = "enabled"))]
        future.poll(context)
    }
}

#[cfg(feature = "enabled")]
struct Carried {
    calls: OpenCalls,
    region: Option<Region>,
    /// Until the first poll.
    opening: Option<(RegionKind, String, &'static std::panic::Location<'static>)>,
}

#[cfg(feature = "enabled")]
impl Carried {
    #[track_caller]
    fn new(kind: RegionKind, name: &dyn Display) -> Self {
        let opening =
            Some((kind, unrecorded(|| profiler_runtime::text_of(name)), std::panic::Location::caller()));
        Self { calls: OpenCalls::default(), region: None, opening }
    }

    fn poll<T>(&mut self, poll: impl FnOnce() -> Poll<T>) -> Poll<T> {
        self.calls.poll(|| {
            if let Some((kind, name, at)) = self.opening.take() {
                self.region = Some(Region::open_in_task(kind, &name, at));
                unrecorded(|| drop(name));
            }
            // A local, so that a panic ends the region too.
            let region = self.region.take();
            let poll = poll();
            self.region = region.filter(|_| poll.is_pending());
            poll
        })
    }
}

#[cfg(feature = "enabled")]
impl Drop for Carried {
    fn drop(&mut self) {
        unrecorded(|| drop(self.opening.take()));
    }
}
