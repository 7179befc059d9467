//! What the program marks by hand: scopes, phases, carried paths and its own numbers.

use crate::control::Stamp;
use crate::place::{Place, Role};
use crate::recorder::{Recorder, Token};
use crate::site::Line;
use crate::thread::Checkout;
use profiler_model::{Measured, RowKind, Tensors};
use std::fmt::Display;
use std::marker::PhantomData;
use std::panic::Location;
use std::sync::{Arc, Mutex};

/// The open phases of all threads, the latest last. The sampler of the machine goes by that one.
static OPEN_PHASES: Mutex<Vec<(Token, &'static Place)>> = Mutex::new(Vec::new());
/// Threads that could not reach the list leave entries behind, so it has to be bounded.
const MAX_OPEN_PHASES: usize = 64;

/// An open scope, phase or context. Dropping it ends the region.
#[derive(Debug)]
pub struct Region {
    token: Token,
    is_phase: bool,
    on_this_thread: PhantomData<*const ()>,
}

impl Region {
    /// Opens a scope.
    #[inline]
    pub fn scope(name: &dyn Display, at: &'static Location<'static>) -> Self {
        Self::open(recording(), false, |recorder| recorder.open_region(Role::Scope, name, at.into()))
    }

    /// Opens a phase.
    pub fn phase(name: &dyn Display, at: &'static Location<'static>) -> Self {
        Self::open(Checkout::begin(), true, |recorder| {
            let token = recorder.open_region(Role::Phase, name, at.into());
            if let Some(place) = recorder.current_place().filter(|_| token != Token::NONE) {
                change_open_phases(|open| {
                    open.drain(..open.len().saturating_sub(MAX_OPEN_PHASES));
                    open.push((token, place));
                });
            }
            token
        })
    }

    #[inline]
    fn open(recorder: Option<Checkout>, is_phase: bool, open: impl FnOnce(&mut Recorder) -> Token) -> Self {
        let token = recorder.map_or(Token::NONE, |mut recorder| open(&mut recorder));
        Self { token, is_phase, on_this_thread: PhantomData }
    }
}

impl Drop for Region {
    #[inline]
    fn drop(&mut self) {
        if let Some(mut recorder) = (self.token != Token::NONE).then(Checkout::existing).flatten() {
            recorder.close_region(self.token);
            if self.is_phase {
                change_open_phases(|open| open.retain(|&(token, _)| token != self.token));
            }
        }
    }
}

/// Tries for a moment and then gives up, since a recorded call must not wait.
fn change_open_phases<R>(change: impl FnOnce(&mut Vec<(Token, &'static Place)>) -> R) -> Option<R> {
    (0..1000).find_map(|_| OPEN_PHASES.try_lock().ok()).map(|mut open| change(&mut open))
}

pub(crate) fn latest_phase() -> Option<Arc<str>> {
    let (_, place) = change_open_phases(|open| open.last().copied())??;
    Some(Arc::from(&*place.label.name))
}

/// A position in the call tree, which another thread can take up.
#[derive(Debug, Clone, Copy)]
pub struct Context(Option<&'static Place>);

impl Context {
    /// Where this thread is.
    pub fn current() -> Self {
        Self(Checkout::existing().and_then(|recorder| recorder.current_place()))
    }

    /// Makes this thread's calls children of that position.
    pub fn enter(self) -> Region {
        Region::open(recording(), false, |recorder| {
            self.0.map_or(Token::NONE, |place| recorder.open_context(place))
        })
    }
}

/// Adds a number to the innermost open row.
pub fn metric(name: &dyn Display, value: f64) {
    if let Some(mut recorder) = recording() {
        recorder.metric(name, value);
    }
}

/// Reads the gradients that `list` lists.
pub fn gradients(list: &dyn Fn(&mut Tensors)) {
    if let Some(mut recorder) = recording() {
        recorder.read_gradients(list);
    }
}

/// Records a call of a layer or an operation that the program measured itself.
pub fn supply(kind: RowKind, name: &dyn Display, measured: &Measured<'_>, at: &'static Location<'static>) {
    if let Some(mut recorder) = recording() {
        recorder.supply(
            if kind == RowKind::Layer { Role::Layer } else { Role::Op },
            name,
            measured,
            at.into(),
        );
    }
}

#[inline]
pub(crate) fn recording() -> Option<Checkout> {
    if Stamp::now().is_paused() { None } else { Checkout::begin() }
}

impl From<&'static Location<'static>> for Line {
    fn from(location: &'static Location<'static>) -> Self {
        Self { file: location.file(), line: location.line() }
    }
}
