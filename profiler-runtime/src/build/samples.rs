//! What the samples of CPU time say of a view as a whole. Each row's own are summed in `pass`.

use super::view::View;
use crate::native;
use crate::tally::Coverage;
use crate::tree::Role;
use profiler_model::profile::{CpuSamples, NativeFunction, Note, NoteKind, Profile};

/// Below this much CPU time, the threads' starts and the kernel's ticks explain any gap.
const LEAST_JUDGED_NS: u64 = 500_000_000;
const LEAST_COVERAGE: f64 = 0.8;

pub(super) fn listed(mut functions: Vec<NativeFunction>) -> Vec<NativeFunction> {
    NativeFunction::rank(&mut functions, NativeFunction::MOST_LISTED);
    functions
}

pub(super) fn in_rows(view: &View<'_>) -> Vec<NativeFunction> {
    listed(gather(view, true))
}

/// The functions of the items that are part of a row, or else those of all the others.
fn gather(view: &View<'_>, wants_rows: bool) -> Vec<NativeFunction> {
    let mut functions = Vec::new();
    for (position, item) in view.items.iter().enumerate() {
        let Some(sums) = item.sums.filter(|sums| !sums.rare().functions.is_empty()) else { continue };
        let mut around = std::iter::once(position).chain(view.above(position)).map(|at| &view.items[at]);
        let row = around.find(|item| item.role() != Role::Phase && item.part.has_row());
        if row.is_some_and(|row| !row.is_interleaved && row.stats().calls > 0) == wants_rows {
            functions.extend_from_slice(&sums.rare().functions);
        }
    }
    functions
}

pub(super) fn add(profile: &mut Profile, view: &View<'_>) {
    let samples = &view.basis.ledger.samples;
    let failure = native::failure();
    let mut note = |message: String| profile.notes.push(Note::new(NoteKind::CpuSamples, message));
    if let Some(cause) = &failure {
        let what = if samples.count == 0 { "was not sampled" } else { "was sampled only at first" };
        note(format!("CPU time {what}: {cause}."));
    }
    if samples.count == 0 && (failure.is_some() || !view.basis.settings.sample_cpu) {
        return;
    }
    if samples.is_stripped {
        let stripped = "The program has no symbols, so its functions are all listed as its file. Build it with \
            CARGO_PROFILE_RELEASE_STRIP=none, and leave the file unstripped.";
        note(stripped.into());
    }
    if !samples.ambiguous.is_empty() {
        let ambiguous = "Threads with no open call ran while several other threads had different rows open, so \
            those samples are in no row, and are listed apart. Run one pass at a time to place them.";
        note(ambiguous.into());
    }
    if let Some(share) = shortfall(samples.coverage) {
        note(format!(
            "Samples cover only {:.0}% of the CPU time during calls. They miss threads that block SIGURG, and a \
             new thread's first 20 to 100 ms.",
            100.0 * share
        ));
    }
    let mut outside = gather(view, false);
    outside.extend_from_slice(&samples.outside);
    profile.cpu_samples = Some(record!(CpuSamples {
        count: samples.count,
        ambiguous: listed(samples.ambiguous.clone()),
        outside: listed(outside),
    }));
}

/// The share of the CPU time that was sampled, if it is too low.
fn shortfall(Coverage { sampled_ns, used_ns }: Coverage) -> Option<f64> {
    Some(sampled_ns as f64 / used_ns as f64)
        .filter(|&share| used_ns >= LEAST_JUDGED_NS && share < LEAST_COVERAGE)
}
