//! One thread's recorder.
//!
//! `stack` is the machine: `push` a frame, `pop` it, and `record` it in `rows`. `functions`, `sites`, `regions` and
//! `supplied` decide which node a call opens, and `closing` ends it. A warm call finds its node by
//! prediction, reads the clock twice and adds to one row. `devices`, `health`, `backward`,
//! `generation`, `sketches` and `timeline` are parts with a state of their own, which hear of a call only while
//! they are on.

mod backward;
mod closing;
mod describing;
mod device_time;
mod devices;
mod frame;
mod frames;
mod functions;
mod generation;
mod health;
mod lookup;
mod mentions;
mod models;
mod nodes;
mod nvtx;
mod overhead;
mod ranges;
mod regions;
pub(crate) mod registry;
mod rows;
mod sharing;
mod sites;
mod sketches;
mod stack;
mod stealing;
mod steps;
mod supplied;
mod suspension;
mod thread;
mod timeline;

pub(crate) use backward::Tape;
pub(crate) use frame::Token;
pub(crate) use functions::Entered;
pub(crate) use models::forget_models;
pub(crate) use sites::{Operands, Target};
pub(crate) use sketches::restart_sketches;
pub(crate) use suspension::{Position, Suspended};
pub(crate) use thread::Checkout;
pub use thread::aside;

use crate::fork::PerProcess;
use crate::inside::shielded;
use crate::stamp::Stamp;
use crate::tally::Lap;
use crate::{clock, options};
use frame::{Flags, Frame};
use once_cell::race::OnceBox;
use profiler_model::Tensors;
use profiler_model::config::Settings;
use profiler_model::hash::WordHasher;
use registry::Entry;
use sketches::Listed;
use stack::Stack;
use std::fmt::{Display, Write};

/// Lists tensors: a call's arguments, or its result.
pub(crate) type List<'a> = &'a dyn Fn(&mut Tensors);

/// Work of the floors above, at the process's first recorded call. It is given the time.
pub(crate) struct FirstCall(pub fn(u64, &Settings));

inventory::collect!(FirstCall);

static FIRST_CALL_NS: PerProcess<OnceBox<u64>> = PerProcess::new(|_| OnceBox::new());

pub(crate) fn first_call_ns() -> Option<u64> {
    FIRST_CALL_NS.get().get().copied()
}

#[repr(C)]
pub(crate) struct Recorder {
    overhead: overhead::Overhead,
    /// Some part, or the program's callback, wants to hear of every call.
    is_observed: bool,
    /// A call's arguments give their shapes, and nothing else.
    lists_only_shapes: bool,
    is_exiting: bool,
    stack: Stack,
    devices: devices::Devices,
    health: health::Health,
    backward: backward::Backward,
    generation: generation::Generation,
    sketches: sketches::Sketches,
    stealing: stealing::Stealing,
    ranges: ranges::Ranges,
    models: models::Models,
    /// The latest name that the program gave.
    name: String,
}

impl Recorder {
    fn new(entry: &'static Entry) -> Self {
        Self {
            overhead: Default::default(),
            is_observed: false,
            lists_only_shapes: true,
            is_exiting: false,
            stack: Stack::new(entry),
            devices: Default::default(),
            health: Default::default(),
            backward: Default::default(),
            generation: Default::default(),
            sketches: Default::default(),
            stealing: Default::default(),
            ranges: Default::default(),
            models: Default::default(),
            name: String::new(),
        }
    }

    /// Makes the recorder ready for another thread.
    fn change_hands(&mut self) {
        self.is_exiting = false;
        self.stack.timeline.forget_thread();
        self.generation.forget_requests();
        let now = self.stack.clock.now();
        self.stack.step.inherit(now, self.stack.last_token);
    }

    /// Catches up with the settings, and says whether to record. No node's number may be held across it.
    #[inline]
    pub fn refresh(&mut self) -> bool {
        if self.stack.stamp != Stamp::now() {
            self.read_options();
        }
        !self.stack.stamp.is_paused()
    }

    #[cold]
    fn read_options(&mut self) {
        let Some((options, stamp)) = options::try_now() else { return };
        let stack = &mut self.stack;
        let was_paused = std::mem::replace(&mut stack.stamp, stamp).is_paused();
        let changes_clock = stack.clock.follow_injected();
        // An operand's sketch is known by the position of its words.
        stack.reads_shapes = options.settings.shapes || options.settings.values;
        self.lists_only_shapes = options.settings.shapes && !options.settings.values;
        stack.timeline.follow(&options.settings);
        let earlier = std::mem::replace(&mut stack.options, options);
        shielded(|| drop(earlier));
        let is_forked = stack.renew();
        if !stamp.is_paused() {
            announce_first_call(stack.settings());
        }
        if was_paused || changes_clock || is_forked {
            self.generation.forget_requests();
        }
        if was_paused || changes_clock || is_forked || !stack.step.has_start() {
            let start = (!stamp.is_paused()).then(|| stack.clock.now());
            stack.step.restart(start);
        }
        self.sketches.follow(stack);
        self.overhead.restart();
        self.models = Default::default();
        self.mark_interleaved_again();
        self.choose_observers();
    }

    fn choose_observers(&mut self) {
        self.is_observed = self.devices.prepare(&mut self.stack)
            || self.stack.options.callback.is_some()
            || self.backward.is_taping()
            || self.generation.is_listening()
            || health::is_on(&self.stack)
            || self.settings().values;
    }

    /// Lets a call's arguments write words, and returns where they start.
    #[inline(always)]
    fn list(&mut self, listed: Listed, list: impl Fn(&mut Tensors)) -> u32 {
        let start = self.stack.tensors.words.begin() as u32;
        if self.lists_only_shapes {
            shielded(|| list(&mut self.stack.tensors));
        } else if self.stack.reads_shapes {
            self.list_with_values(listed, start, &{ list });
        }
        start
    }

    #[cold]
    fn list_with_values(&mut self, listed: Listed, start: u32, list: List<'_>) {
        shielded(|| list(&mut self.stack.tensors));
        self.sketches.read_inputs(&mut self.stack, &mut self.devices, listed, start, list);
    }

    /// Begins a call.
    #[inline(always)]
    fn open(&mut self, frame: Frame) -> Token {
        let token = self.stack.push(frame);
        if self.is_observed {
            self.observe_start();
        }
        token
    }

    /// The same at a node that is not warm, and so may be open already.
    fn open_cold(&mut self, mut frame: Frame) -> Token {
        if self.stack.is_open(frame.node) {
            frame.flags.set(Flags::RECURSIVE);
        }
        if self.stack.tensors.queues.has_news {
            self.choose_observers();
        }
        self.open(frame)
    }

    #[cold]
    fn observe_start(&mut self) {
        self.stack.top_mut().flags.set(Flags::OBSERVED);
        self.follow_generation();
        self.backward.enter(&self.stack);
        self.sketches.enter(&self.stack);
        self.devices.begin(&mut self.stack);
        self.stack.restart_clock();
    }

    /// Tells that part of the top frame, which it may move to another place.
    #[inline(never)]
    fn follow_generation(&mut self) {
        self.generation.enter(&mut self.stack);
        if self.generation.has_changed_its_mind() {
            self.choose_observers();
        }
    }

    /// Leaves `name` in `self.name`, and returns its hash.
    fn take_name(&mut self, name: &dyn Display) -> u64 {
        self.name.clear();
        shielded(|| write!(self.name, "{name}"));
        WordHasher::of(&*self.name)
    }

    pub fn settings(&self) -> &Settings {
        self.stack.settings()
    }

    pub fn now(&mut self) -> u64 {
        self.stack.clock.now()
    }

    /// Runs work whose time belongs to no row.
    pub fn discount<R>(&mut self, work: impl FnOnce() -> R) -> R {
        self.stack.discount(|_| work())
    }

    /// Takes the time of such work off the open calls and the step.
    pub fn discount_ns(&mut self, ns: u64) {
        self.stack.discount_ns(ns);
    }

    /// A boundary that is no call's, such as a checkpoint's. Says whether work may still be queued.
    pub fn wait_for_devices(&mut self) -> bool {
        self.devices.drain(&mut self.stack)
    }

    /// Waits for the devices that time themselves too.
    pub fn finish_devices(&mut self) {
        self.devices.finish(&mut self.stack);
    }

    pub fn read_gradients(&mut self, gradients: List<'_>) {
        health::read_gradients(&mut self.stack, &mut self.devices, gradients);
    }

    pub fn end_step(&mut self) -> Option<Lap> {
        // Catching up with the settings would begin a step that has in fact gone unseen.
        let has_begun = self.stack.step.has_begun(self.stack.last_token);
        if self.refresh() {
            self.wait_for_devices();
        }
        if health::is_on(&self.stack) {
            // Each layer is then described anew, which reads its parameters.
            Stamp::invalidate();
        }
        let now = self.now();
        self.stack.step.lap(now).filter(|_| has_begun)
    }

    /// Lets the next step begin now, unless one is under way.
    pub fn restart_idle_step(&mut self) {
        if self.stack.step.is_idle() {
            self.refresh();
            let now = self.now();
            self.stack.step.restart(Some(now));
        }
    }
}

/// Does nothing after the first time, and makes no other thread wait.
fn announce_first_call(settings: &Settings) {
    let first = FIRST_CALL_NS.get();
    if first.get().is_none() {
        let now = clock::now_ns();
        if first.set(Box::new(now)).is_ok() {
            inventory::iter::<FirstCall>().for_each(|work| work.0(now, settings));
        }
    }
}
