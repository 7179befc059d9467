//! The guards of the calls in a body. One lives in a block around its call, is shown the operands
//! in the order in which they are evaluated, and is started with the last.
//!
//! What is inlined at a site only decides, and hands its state on by value. So the guard of an operation
//! on numbers folds away, and the rest of the code is shared by all sites.

use super::operand::add_setting;
use super::{Indexes, Instance, Operand, span};
use crate::record::{Checkout, List, Operands, Target, Token};
use crate::site::{ChildSite, OpSite};
use crate::stamp::Stamp;
use profiler_model::Tensors;
use std::any::type_name;

/// How far a call has come.
#[derive(Clone, Copy)]
enum State {
    /// It is not known yet whether it will be recorded.
    Undecided,
    Unrecorded,
    /// Its operands are being read.
    Pending(Operands),
    Started(Token),
}

/// Dropping it ends a call that has not given a result.
struct Progress(State);

impl Progress {
    #[inline(always)]
    fn decide(&mut self) {
        if let State::Undecided = self.0 {
            self.0 = if Stamp::now().is_paused() {
                State::Unrecorded
            } else {
                State::Pending(Operands::default())
            };
        }
    }

    #[inline(always)]
    fn is_pending(&self) -> bool {
        matches!(self.0, State::Pending(_))
    }

    #[inline(always)]
    fn write(&mut self, describe: impl Fn(&mut Tensors)) {
        if let State::Pending(operands) = self.0 {
            self.0 = write(operands, describe).map_or(State::Unrecorded, State::Pending);
        }
    }

    /// Gives the call's token, if it has begun. The guard then has nothing left to do.
    #[inline(always)]
    fn take_token(&mut self) -> Option<Token> {
        let State::Started(token) = self.0 else { return None };
        self.0 = State::Unrecorded;
        Some(token)
    }

    #[inline(always)]
    fn end<T>(&mut self, value: &T, result: Operand<T>) {
        match (self.take_token(), result.reader()) {
            (Some(token), Some(describe)) => {
                span::close(token, Some(&move |tensors| describe(value, tensors)))
            }
            (Some(token), None) => span::close(token, Some(&|_| ())),
            (None, _) => {}
        }
    }
}

impl Drop for Progress {
    /// No attribute reaches the glue around this. Only while it is this small is that inlined, and the
    /// guard of an operation on numbers optimised away.
    #[inline(always)]
    fn drop(&mut self) {
        if let State::Pending(_) | State::Started(_) = self.0 {
            leave_unfinished(self.0);
        }
    }
}

#[inline(never)]
fn leave_unfinished(state: State) {
    match state {
        State::Started(token) => span::close(token, None),
        State::Pending(operands) => abandon(operands),
        State::Undecided | State::Unrecorded => {}
    }
}

#[cold]
fn abandon(operands: Operands) {
    if let Some(mut recorder) = Checkout::existing() {
        recorder.abandon(operands);
    }
}

/// The recorder for a pending call, which is dropped if recording has been paused since it began.
#[inline(always)]
fn go_on(operands: Operands) -> Option<Checkout> {
    let recorder = Checkout::recording();
    if recorder.is_none() {
        abandon(operands);
    }
    recorder
}

/// The same with its last operand read, in the stay in the profiler that starts the call.
#[inline(always)]
fn go_on_with(operands: Operands, last: Option<List<'_>>) -> Option<(Checkout, Operands)> {
    let mut recorder = go_on(operands)?;
    let Some(last) = last else { return Some((recorder, operands)) };
    let operands = recorder.write_operand(operands, last);
    Some((recorder, operands))
}

#[inline(never)]
fn write(operands: Operands, describe: impl Fn(&mut Tensors)) -> Option<Operands> {
    Some(go_on(operands)?.write_operand(operands, describe))
}

/// What a child's call and an operation have in common.
pub trait Call {
    /// Whether an operand of this type would be read.
    fn wants<T: ?Sized>(&self, operand: Operand<T>) -> bool;

    /// Reads an operand.
    fn read<T: ?Sized>(&mut self, value: &T, operand: Operand<T>);

    /// Starts the clock, unless the reading of the last operand has.
    fn start(&mut self);

    /// Reads the result and ends the call.
    fn end<T>(&mut self, value: &T, result: Operand<T>);

    /// Reads an operand that is a place.
    #[inline(always)]
    fn peek<T: ?Sized>(&mut self, value: Option<&T>, operand: Operand<T>) {
        if let Some(value) = value {
            self.read(value, operand);
        }
    }
}

/// A call of a child layer.
pub struct ChildCall {
    progress: Progress,
    site: &'static ChildSite,
    indexes: Indexes,
    target: Option<Target>,
}

impl ChildCall {
    /// A call that has not begun.
    #[inline(always)]
    pub fn new(site: &'static ChildSite) -> Self {
        Self { progress: Progress(State::Undecided), site, indexes: Indexes::NONE, target: None }
    }

    /// Shows the call its layer. `is_ready` says that no operand that is left runs any code.
    #[inline(always)]
    pub fn layer(&mut self, indexes: Indexes, instance: Instance<'_>, is_ready: bool) {
        if instance.may_be_layer() {
            self.progress.decide();
            self.indexes = indexes;
            if let State::Pending(operands) = self.progress.0 {
                self.progress.0 = aim(self.site, indexes, &instance, is_ready, operands, &mut self.target);
            }
        } else {
            self.progress = Progress(State::Unrecorded);
        }
    }

    /// An annotated callee reads its own arguments.
    #[inline(always)]
    fn reads_operands(&self) -> bool {
        self.target.as_ref().is_none_or(|target| !target.is_annotated)
    }

    #[inline(always)]
    fn start_with(&mut self, last: Option<List<'_>>) {
        match (self.progress.0, &self.target) {
            (State::Pending(operands), Some(target)) => {
                self.progress.0 = State::Started(start_child(target, operands, last))
            }
            (State::Pending(_), None) => self.progress = Progress(State::Unrecorded),
            _ => {}
        }
    }
}

#[inline(never)]
fn aim(
    site: &'static ChildSite,
    indexes: Indexes,
    instance: &Instance<'_>,
    is_ready: bool,
    mut operands: Operands,
    found: &mut Option<Target>,
) -> State {
    let Some(mut recorder) = go_on(operands) else { return State::Unrecorded };
    match recorder.aim(site, indexes, instance, &mut operands) {
        Some(target) if is_ready && target.is_annotated => {
            State::Started(recorder.start_child(&target, operands))
        }
        Some(target) => {
            *found = Some(target);
            State::Pending(operands)
        }
        None => {
            recorder.abandon(operands);
            State::Unrecorded
        }
    }
}

#[inline(never)]
fn start_child(target: &Target, operands: Operands, last: Option<List<'_>>) -> Token {
    let Some((mut recorder, operands)) = go_on_with(operands, last) else { return Token::NONE };
    recorder.start_child(target, operands)
}

impl Call for ChildCall {
    #[inline(always)]
    fn wants<T: ?Sized>(&self, _: Operand<T>) -> bool {
        matches!(self.progress.0, State::Undecided | State::Pending(_)) && self.reads_operands()
    }

    #[inline(always)]
    fn read<T: ?Sized>(&mut self, value: &T, operand: Operand<T>) {
        operand.note_field(value);
        self.progress.decide();
        if let Some(describe) = operand.reader().filter(|_| self.reads_operands()) {
            let list = move |tensors: &mut Tensors| describe(value, tensors);
            if operand.is_last { self.start_with(Some(&list)) } else { self.progress.write(list) }
        }
    }

    #[inline(always)]
    fn start(&mut self) {
        self.start_with(None);
    }

    #[inline(always)]
    fn end<T>(&mut self, value: &T, result: Operand<T>) {
        if !is_future(type_name::<T>()) {
            self.progress.end(value, result);
        } else if let Some((token, mut recorder)) = self.progress.take_token().zip(Checkout::existing()) {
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
        Self { progress: Progress(State::Undecided), site }
    }

    /// For a product inside the framework: a call that has begun, if it is in a layer and no call around
    /// it has a formula.
    #[inline]
    pub fn unless_counted(site: &'static OpSite, operands: impl Fn(&mut Tensors)) -> Self {
        let recorder = Checkout::existing().filter(|recorder| recorder.is_in_uncounted_work());
        let started = recorder.and_then(|mut recorder| {
            recorder.refresh().then(|| {
                let operands = recorder.write_operand(Operands::default(), operands);
                State::Started(recorder.start_op(site, operands))
            })
        });
        Self { progress: Progress(started.unwrap_or(State::Unrecorded)), site }
    }

    /// Makes it an operation whatever its operands are.
    #[inline(always)]
    pub fn open(&mut self) {
        self.progress.decide();
    }

    #[inline(always)]
    fn write(&mut self, is_last: bool, list: impl Fn(&mut Tensors)) {
        if is_last { self.start_with(Some(&list)) } else { self.progress.write(list) }
    }

    #[inline(always)]
    fn start_with(&mut self, last: Option<List<'_>>) {
        if let State::Pending(operands) = self.progress.0 {
            self.progress.0 = State::Started(start_op(self.site, operands, last));
        }
    }
}

#[inline(never)]
fn start_op(site: &'static OpSite, operands: Operands, last: Option<List<'_>>) -> Token {
    let Some((mut recorder, operands)) = go_on_with(operands, last) else { return Token::NONE };
    recorder.start_op(site, operands)
}

impl Call for OpCall {
    #[inline(always)]
    fn wants<T: ?Sized>(&self, operand: Operand<T>) -> bool {
        operand.may_open_op() || (self.progress.is_pending() && operand.is_read_by_op())
    }

    #[inline(always)]
    fn read<T: ?Sized>(&mut self, value: &T, operand: Operand<T>) {
        operand.note_field(value);
        if operand.opens_op(value) {
            self.progress.decide();
        }
        if let Some(position) = operand.setting(value) {
            self.write(operand.is_last, move |tensors| add_setting(tensors, position, value));
        } else if let Some(describe) = operand.reader().filter(|_| operand.is_read_by_op()) {
            self.write(operand.is_last, move |tensors| describe(value, tensors));
        }
    }

    #[inline(always)]
    fn start(&mut self) {
        self.start_with(None);
    }

    #[inline(always)]
    fn end<T>(&mut self, value: &T, result: Operand<T>) {
        self.progress.end(value, result);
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
