//! What the program marks or measures by hand: steps, checkpoints and its own figures.

use crate::collect::{self, Point};
use crate::inside::shielded;
use crate::record::Checkout;
use crate::tree::Role;
use crate::{clock, machine};
use profiler_model::profile::MemorySnapshot;
use profiler_model::{Measured, RowKind, Tensors};
use std::fmt::{Display, Write};
use std::panic::Location;

/// Ends the calling thread's step, which handled `samples` items.
pub fn step(samples: u64) {
    let Some(mut recorder) = Checkout::begin() else { return };
    let timed = recorder.end_step();
    recorder.discount(|| collect::lock().end_step(samples, timed));
    // If the schedule has come out of its wait, the next step begins here and not at its first call.
    recorder.refresh();
}

/// Returns once the devices that this thread has used have done all their work.
pub fn wait_for_devices() {
    if let Some(mut recorder) = Checkout::begin() {
        recorder.refresh();
        recorder.finish_devices();
    }
}

/// Adds a number to the innermost open row.
pub fn metric(name: &dyn Display, value: f64) {
    if let Some(mut recorder) = Checkout::recording() {
        recorder.metric(name, value);
    }
}

/// Reads the gradients that `list` lists.
pub fn gradients(list: &dyn Fn(&mut Tensors)) {
    if let Some(mut recorder) = Checkout::recording() {
        recorder.read_gradients(list);
    }
}

/// Records a call of a layer or an operation that the program measured itself.
pub fn supply(kind: RowKind, name: &dyn Display, measured: &Measured<'_>, at: &'static Location<'static>) {
    if let Some(mut recorder) = Checkout::recording() {
        let role = if kind == RowKind::Layer { Role::Layer } else { Role::Op };
        recorder.supply(role, name, measured, at);
    }
}

/// Records the level of `name`, unless that is no number of bytes.
pub fn supply_memory(name: &dyn Display, bytes: f64) {
    if let Some(mut recorder) = Checkout::recording() {
        recorder.discount(|| {
            let snapshot = record!(MemorySnapshot { name: text_of(name), at_ns: clock::now_ns() });
            collect::lock().add_snapshot(&snapshot, bytes);
        });
    }
}

/// Starts a region that may end anywhere.
pub fn start_checkpoint(name: &dyn Display) {
    at_point(name, |point| collect::lock().start_checkpoint(point));
}

/// Ends such a region, and says `false` if none of that name is open.
pub fn end_checkpoint(name: &dyn Display) -> bool {
    at_point(name, |point| collect::lock().end_checkpoint(&point)).unwrap_or(true)
}

/// `None` inside the profiler, where nothing is recorded.
fn at_point<R>(name: &dyn Display, work: impl FnOnce(Point) -> R) -> Option<R> {
    thread_local! {
        /// Its address tells threads apart.
        static THREAD: u8 = const { 0 };
    }

    let mut recorder = Checkout::begin()?;
    let is_recorded = recorder.refresh();
    let is_launch = is_recorded && recorder.wait_for_devices();
    let has_cpu_time = recorder.settings().cpu_time;
    Some(recorder.discount(|| {
        let cpu_ns = has_cpu_time.then(machine::process_cpu_ns).flatten();
        let thread = THREAD.with(|byte| std::ptr::from_ref(byte).addr());
        work(Point { at_ns: clock::now_ns(), name: text_of(name), thread, cpu_ns, is_recorded, is_launch })
    }))
}

/// A name as text, even if its `Display` panics.
pub fn text_of(name: &dyn Display) -> String {
    let mut text = String::new();
    shielded(|| write!(text, "{name}"));
    if text.is_empty() { "unnamed".into() } else { text }
}
