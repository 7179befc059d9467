//! A report of 10,000 rows against one of 100: flushing, analysing, rendering and writing JSON.

use crate::calls::{Few, INPUT, Many};
use crate::harness::{print_heading, print_row, time_each};
use profiler::Format;
use std::hint::black_box;

fn reports(rows: usize, pass: impl Fn()) -> Vec<f64> {
    let report = |_| {
        profiler::flush();
        pass();
        time_each(1, || {
            let report = profiler::flush();
            assert_eq!(report.layers().len(), rows);
            black_box(report.to_string());
            report.export(Format::Json, std::io::sink()).expect("a sink takes anything");
        })
    };
    (0..15).map(report).collect()
}

/// The small one goes first, since a drain walks every path that a thread has ever had.
pub fn run() {
    let (few, many) = (Few::new(99), Many::new(9_999));
    let small = reports(100, || few.forward(&INPUT));
    let large = reports(10_000, || many.forward(&INPUT));
    print_heading("A report", "of 100");
    print_row("100 rows", &small, &small, None);
    print_row("10,000 rows", &large, &small, Some(200.0));
}
