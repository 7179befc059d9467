//! Scopes, phases, and paths that are carried to other threads.

use crate::inside::unrecorded;
use crate::record::{Checkout, Token};
use crate::tree::{PlaceId, Role};
use std::fmt::Display;
use std::panic::Location;
use std::sync::{Arc, Mutex};

/// The open phases of all threads, the latest last. The sampler of the machine goes by that one.
static OPEN_PHASES: Mutex<Vec<(Token, Arc<str>)>> = Mutex::new(Vec::new());
/// Threads that could not reach the list leave entries behind, so it has to be bounded.
const MAX_OPEN_PHASES: usize = 64;
/// A guard that is further from the code which drops it is taken for part of a task on the heap.
const LARGEST_FRAME: usize = 1 << 17;

/// A sort of region that has a name.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum RegionKind {
    /// It has a row.
    Scope,
    /// It splits the other rows.
    Phase,
}

/// An open scope, phase or context. Dropping it ends the region.
#[derive(Debug)]
pub struct Region {
    token: Token,
    is_phase: bool,
}

impl Region {
    /// Opens a region whose guard the program holds.
    #[inline(never)]
    pub fn open(kind: RegionKind, name: &dyn Display, at: &'static Location<'static>) -> Self {
        Self::open_at(kind, name, at, Some(stack_depth()))
    }

    /// Opens a region that leaves the thread whenever its future does.
    pub fn open_in_task(kind: RegionKind, name: &dyn Display, at: &'static Location<'static>) -> Self {
        Self::open_at(kind, name, at, None)
    }

    fn open_at(
        kind: RegionKind,
        name: &dyn Display,
        at: &'static Location<'static>,
        depth: Option<usize>,
    ) -> Self {
        let is_phase = kind == RegionKind::Phase;
        // A phase is opened during a pause too, for the calls that come after that.
        let recorder = if is_phase { Checkout::begin() } else { Checkout::recording() };
        let Some(mut recorder) = recorder else { return Self { token: Token::NONE, is_phase } };
        recorder.refresh();
        let token = recorder.open_region(if is_phase { Role::Phase } else { Role::Scope }, name, at, depth);
        if is_phase {
            change_open_phases(|open| {
                open.drain(..open.len().saturating_sub(MAX_OPEN_PHASES));
                open.push((token, recorder.region_name()));
            });
        }
        Self { token, is_phase }
    }
}

impl Drop for Region {
    fn drop(&mut self) {
        if let Some(mut recorder) = (self.token != Token::NONE).then(Checkout::existing).flatten() {
            let is_local = std::ptr::from_ref(self).addr().wrapping_sub(stack_depth()) < LARGEST_FRAME;
            recorder.close_region(self.token, is_local);
            if self.is_phase {
                change_open_phases(|open| open.retain(|(token, _)| *token != self.token));
            }
        }
    }
}

/// The address of a local. Stacks grow downwards.
#[inline(never)]
fn stack_depth() -> usize {
    let local = 0u8;
    std::ptr::from_ref(std::hint::black_box(&local)).addr()
}

/// Tries for a moment and then gives up, since a recorded call must not wait.
fn change_open_phases<R>(change: impl FnOnce(&mut Vec<(Token, Arc<str>)>) -> R) -> Option<R> {
    unrecorded(|| (0..1000).find_map(|_| OPEN_PHASES.try_lock().ok()).map(|mut open| change(&mut open)))
}

pub(crate) fn latest_phase() -> Option<Arc<str>> {
    change_open_phases(|open| Some(open.last()?.1.clone()))?
}

/// A position in the call tree, which another thread can take up. `None` is outside every row.
#[derive(Debug, Clone, Copy)]
pub struct Context(Option<PlaceId>);

impl Context {
    /// Where this thread is.
    pub fn current() -> Self {
        Self(Checkout::existing().and_then(|recorder| recorder.context()))
    }

    /// Makes this thread's calls children of that position.
    pub fn enter(self) -> Region {
        let token = Checkout::recording().map_or(Token::NONE, |mut recorder| recorder.open_context(self.0));
        Region { token, is_phase: false }
    }
}
