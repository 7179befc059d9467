//! The cost of a report follows its rows. Bytes allocated stand in for time, being the same on each run.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

use profiler_model::profile::OpCategory::Matmul;
use profiler_model::profile::Thresholds;
use profiler_report::{Report, analyse};

use crate::exports::formats;
use crate::hostile::views;
use crate::support::*;

thread_local!(static ALLOCATED: Cell<usize> = const { Cell::new(0) });

struct Counting;

#[allow(unsafe_code)]
// SAFETY: both methods pass their arguments to `System` unchanged, and the counter never allocates.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATED.set(ALLOCATED.get() + layout.size());
        // SAFETY: the caller keeps the same contract.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: the block came from `System`.
        unsafe { System.dealloc(block, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

fn allocated_by(work: impl FnOnce()) -> usize {
    let before = ALLOCATED.get();
    work();
    ALLOCATED.get() - before
}

/// Half of the blocks are twins, and the rest each have a kind of their own.
fn model(rows: usize) -> Report {
    let block = |index: usize| {
        let kind = if index < rows / 4 { "Twin".into() } else { format!("Kind{index}") };
        let body = [leaf("dense", "Linear", 900), op("matmul", Matmul, 900, &[], &[])];
        layer(&format!("layers.{index}"), &kind, 900, body)
    };
    Report::new(profile(&layer("Net", "Net", 1, (0..rows / 2).map(block))))
}

#[test]
fn ten_times_the_rows_cost_at_most_twenty_times_as_much() {
    let costs = |report: Report| -> Vec<usize> {
        let rendering = views().map(|view| allocated_by(|| drop(report.render(&view))));
        let exporting =
            formats().map(|format| allocated_by(|| report.export(format, std::io::sink()).unwrap()));
        rendering.into_iter().chain(exporting).collect()
    };
    let (few, many) = (costs(model(100)), costs(model(1_000)));
    assert!(few.iter().zip(&many).all(|(few, many)| *many <= 20 * few), "{few:?} {many:?}");
}

#[test]
fn analysing_a_hundred_times_the_rows_costs_under_two_hundred_times_as_much() {
    let cost = |rows| {
        let mut profile = model(rows).profile().clone();
        profile.thresholds = Some(Thresholds::new().bottleneck_share(0.0).min_saving(0.0));
        let bytes = allocated_by(|| analyse(&mut profile));
        assert!(profile.findings.len() >= rows);
        bytes
    };
    let (few, many) = (cost(100), cost(10_000));
    assert!(many < 200 * few, "{few} {many}");
}
