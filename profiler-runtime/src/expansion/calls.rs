//! The guards of the calls in a body. One lives in a block around its call, is shown the operands
//! in the order in which they are evaluated, and is started after the last.

use super::span::{close, end_at_site};
use super::{Indexes, Instance, Operand};
use crate::control::Stamp;
use crate::recorder::{Opening, Recorder, Token, shielded};
use crate::site::{ChildSite, OpSite};
use crate::thread::{Checkout, InLane};
use profiler_model::Tensors;
use std::any::type_name;

/// How far a call has come. `None` before it is known whether it will be recorded.
pub struct Progress(Option<Opening>);

impl Progress {
    #[inline(always)]
    fn open(&mut self, open: impl FnOnce(&mut Recorder, Stamp) -> Opening) {
        self.0 = Some(opening(open));
    }

    #[inline(always)]
    fn is_pending(&self) -> bool {
        matches!(self.0, Some(Opening::Pending(_)))
    }

    #[inline(always)]
    fn write(&self, describe: impl FnOnce(&mut Tensors)) {
        if let Some(Opening::Pending(token)) = self.0 {
            write_operand(token, describe);
        }
    }

    #[inline(always)]
    fn take_token(&mut self) -> Token {
        match self.0.take() {
            Some(Opening::Pending(token) | Opening::Started(token)) => token,
            _ => Token::NONE,
        }
    }
}

#[inline]
fn write_operand(token: Token, describe: impl FnOnce(&mut Tensors)) {
    if let Some(mut recorder) = Checkout::existing().filter(|recorder| recorder.takes_operands(token)) {
        shielded(|| describe(&mut recorder.tensors));
    }
}

fn start(token: Token) {
    if let Some(mut recorder) = Checkout::existing() {
        recorder.start(token);
    }
}

impl Drop for Progress {
    /// No attribute reaches the glue around this. Only while it is this small is that inlined, and the
    /// guard of an operation on numbers optimised away.
    #[inline(always)]
    fn drop(&mut self) {
        if let Some(Opening::Pending(token) | Opening::Started(token)) = self.0 {
            close_unfinished(token);
        }
    }
}

#[inline(never)]
fn close_unfinished(token: Token) {
    close(token);
}

/// What a child's call and an operation have in common.
pub trait Call {
    /// Its state.
    fn progress(&mut self) -> &mut Progress;

    /// Whether an operand of this type would be read.
    fn wants<T: ?Sized>(&self, operand: Operand<T>) -> bool;

    /// Reads an operand.
    fn read<T: ?Sized>(&mut self, value: &T, operand: Operand<T>);

    /// Reads the result and ends the call.
    fn end<T>(&mut self, value: &T, result: Operand<T>);

    /// Reads an operand that is a place.
    #[inline(always)]
    fn peek<T: ?Sized>(&mut self, value: Option<&T>, operand: Operand<T>) {
        if let Some(value) = value {
            self.read(value, operand);
        }
    }

    /// Starts the clock.
    #[inline(always)]
    fn start(&mut self) {
        if let Some(Opening::Pending(token)) = self.progress().0 {
            start(token);
            self.progress().0 = Some(Opening::Started(token));
        }
    }
}

/// A call of a child layer.
pub struct ChildCall {
    progress: Progress,
    site: &'static ChildSite,
    indexes: Indexes,
}

impl ChildCall {
    /// A call that has not begun.
    #[inline(always)]
    pub fn new(site: &'static ChildSite) -> Self {
        Self { progress: Progress(None), site, indexes: Indexes::NONE }
    }

    /// Shows the call its layer. `is_ready` says that no operand that is left runs any code.
    #[inline(always)]
    pub fn layer(&mut self, indexes: Indexes, instance: Instance<'_>, is_ready: bool) {
        let site = self.site;
        self.indexes = indexes;
        match self.progress.0 {
            _ if !instance.may_be_layer() => {
                close(self.progress.take_token());
                self.progress.0 = Some(Opening::Unrecorded);
            }
            None => match if is_ready { announce(site, indexes, &instance) } else { None } {
                Some(token) => self.progress.0 = Some(Opening::Started(token)),
                None => self.progress.0 = Some(open_child(site, indexes, &{ instance }, is_ready)),
            },
            Some(Opening::Pending(token)) => {
                if let Some(mut recorder) = Checkout::existing() {
                    recorder.name_child(token, site, indexes, &instance);
                }
            }
            Some(_) => {}
        }
    }
}

#[inline(never)]
fn open_child(
    site: &'static ChildSite,
    indexes: Indexes,
    instance: &Instance<'_>,
    is_ready: bool,
) -> Opening {
    opening(|recorder, stamp| recorder.open_child(site, indexes, instance, is_ready, stamp))
}

#[inline(always)]
fn opening(open: impl FnOnce(&mut Recorder, Stamp) -> Opening) -> Opening {
    let stamp = Stamp::now();
    let recorder = if stamp.is_paused() { None } else { Checkout::begin() };
    recorder.map_or(Opening::Unrecorded, |mut recorder| open(&mut recorder, stamp))
}

#[inline(always)]
fn announce(site: &'static ChildSite, indexes: Indexes, instance: &Instance<'_>) -> Option<Token> {
    let stamp = Some(Stamp::now()).filter(|stamp| !stamp.is_paused())?;
    InLane::take()?.announce_child(site, indexes, instance.identity, stamp)
}

impl Call for ChildCall {
    #[inline(always)]
    fn progress(&mut self) -> &mut Progress {
        &mut self.progress
    }

    #[inline(always)]
    fn wants<T: ?Sized>(&self, _: Operand<T>) -> bool {
        self.progress.0.is_none() || self.progress.is_pending()
    }

    #[inline(always)]
    fn read<T: ?Sized>(&mut self, value: &T, operand: Operand<T>) {
        if self.progress.0.is_none() {
            self.progress.open(|recorder, _| recorder.open_unnamed_child());
        }
        if operand.may_hold_tensors() {
            self.progress.write(|tensors| operand.describe(value, tensors));
        }
    }

    #[inline(always)]
    fn end<T>(&mut self, value: &T, result: Operand<T>) {
        let token = self.progress.take_token();
        if !is_future(type_name::<T>()) {
            end_at_site(token, |tensors| result.describe(value, tensors));
        } else if let Some(mut recorder) = Checkout::existing().filter(|_| token != Token::NONE) {
            recorder.defer_child(token, self.site, self.indexes);
        }
    }
}

/// The future of an `async fn` or of `async_trait`.
#[inline(always)]
fn is_future(type_name: &str) -> bool {
    type_name.ends_with("{{closure}}")
        || (type_name.starts_with("core::pin::Pin<alloc::boxed::Box<dyn core::")
            && type_name.contains("::Future<"))
}

/// A call that is an operation if its operands are tensors.
pub struct OpCall {
    progress: Progress,
    site: &'static OpSite,
}

impl OpCall {
    /// A call that has not begun.
    #[inline(always)]
    pub fn new(site: &'static OpSite) -> Self {
        Self { progress: Progress(None), site }
    }
}

impl Call for OpCall {
    #[inline(always)]
    fn progress(&mut self) -> &mut Progress {
        &mut self.progress
    }

    #[inline(always)]
    fn wants<T: ?Sized>(&self, operand: Operand<T>) -> bool {
        operand.may_open_op() || (self.progress.is_pending() && operand.is_read_by_op())
    }

    #[inline(always)]
    fn read<T: ?Sized>(&mut self, value: &T, operand: Operand<T>) {
        let site = self.site;
        if operand.opens_op(value) && self.progress.0.is_none() {
            self.progress.open(|recorder, stamp| recorder.open_op(site, stamp));
        }
        if operand.is_read_by_op() {
            self.progress.write(|tensors| operand.describe(value, tensors));
        }
    }

    #[inline(always)]
    fn end<T>(&mut self, value: &T, result: Operand<T>) {
        end_at_site(self.progress.take_token(), |tensors| result.describe(value, tensors));
    }
}

/// Reads an operand that is a value, and passes it on.
#[inline(always)]
pub fn see<T>(value: T, call: &mut impl Call, operand: Operand<T>) -> T {
    call.read(&value, operand);
    value
}

/// Shows a value to `look`, and passes it on.
#[inline(always)]
pub fn inspect<T>(value: T, look: impl FnOnce(&T)) -> T {
    look(&value);
    value
}

/// A place that takes no memory, by which an expression can stand on the left of an assignment.
#[inline(always)]
pub fn nowhere<T>(_: T) -> &'static mut () {
    Box::leak(Box::new(()))
}

/// Passes on `value`, which is evaluated before the steps beside it.
#[inline(always)]
pub fn before<T>(value: T, (): ()) -> T {
    value
}

/// Passes on `value`, which is evaluated after the steps beside it.
#[inline(always)]
pub fn after<S, T>(_: S, value: T) -> T {
    value
}

/// Ends a call with its result, and passes that on.
#[inline(always)]
pub fn finish<T>(value: T, call: &mut impl Call, result: Operand<T>) -> T {
    call.end(&value, result);
    value
}

/// Names a child before a method of any name is called on it, in case that method is annotated.
#[inline(always)]
pub fn mention(site: &'static ChildSite, indexes: Indexes, instance: Instance<'_>) {
    if !instance.is_standard()
        && instance.may_be_layer()
        && !Stamp::now().is_paused()
        && let Some(mut recorder) = Checkout::existing()
    {
        recorder.mention(site, indexes, &instance);
    }
}
