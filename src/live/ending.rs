//! The report at the end of a program that holds a `ReportGuard`, or that `layer-profiler run` has built.

use profiler_runtime::{Injection, Service, aside, exit, settings};
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use super::{print, save_report, saving, warning};

profiler_runtime::submit! { Service(|_| exit::on_first_call()) }

static GUARDS: AtomicUsize = AtomicUsize::new(0);

/// Reports at the end whatever the program has not reported or flushed itself.
pub fn report_at_exit(injection: Injection) {
    injection.install();
    exit::at_end(last_report);
}

pub(crate) fn open_guard() {
    GUARDS.fetch_add(1, SeqCst);
    exit::at_end(last_report);
}

pub(crate) fn close_guard() {
    exit::yield_to_signal();
    print(save_the_rest());
    exit::yield_to_signal();
    GUARDS.fetch_sub(1, SeqCst);
}

fn last_report() -> String {
    let injection = Injection::current();
    if injection.is_none() && GUARDS.load(SeqCst) == 0 {
        return String::new();
    }
    let mut text = save_the_rest();
    for package in injection.into_iter().flat_map(Injection::silent_packages) {
        text += &warning(format_args!(
            "{package} recorded nothing: none of its annotated functions ran. Name the crate that holds \
             the model with --crate, or name its functions with --function PATTERN."
        ));
    }
    text
}

/// Saves a report unless nothing was recorded since the last one or a flush, and returns what to print.
fn save_the_rest() -> String {
    let mut saver = saving::lock();
    if profiler_runtime::is_flushed() {
        aside(|| saver.close(&settings()))
    } else {
        let (report, text) = save_report(saver);
        drop(report);
        text
    }
}
