use profiler_report::Report;
use profiler_report::runs::{Budgets, Check, Error, Outcome, Verdict};
use tempfile::tempdir;

use super::simulate::*;
use super::write;
use crate::models::mlp_training;

fn budgets(text: &str) -> Result<Budgets, Error> {
    Budgets::load(write(&tempdir().unwrap(), "budgets.toml", text))
}

fn hold(runs: &[Report], text: &str) -> Outcome {
    Check::new().budgets(budgets(text).unwrap()).run(&[], runs)
}

fn overruns(outcome: &Outcome) -> Vec<(&str, &str, f64)> {
    outcome.overruns.iter().map(|over| (&*over.name, &*over.budget, over.measured)).collect()
}

#[test]
fn a_budget_fails_the_rows_that_are_over_it() {
    let run = [exact(9, only("Net.block5.mlp", 1.5))];
    let text = "\u{feff}[total]\r\nlatency = '32 ms'\r\n[layers.'Net.*.mlp']\r\nlatency_p95 = '3000us'\r\n";
    let outcome = hold(&run, text);
    assert_eq!(
        overruns(&outcome),
        [("Net.block5.mlp", "latency_p95", 4.5 * MS), ("total", "latency", 32.45e6)]
    );
    assert_eq!(outcome.verdict, Verdict::Failed);
    assert_eq!(hold(&run, "[layers.Net.block5]\rlatency\u{a0}= '0.01s'").verdict, Verdict::Passed);
}

#[test]
fn memory_budgets_are_for_one_call() {
    let run = [Report::new(mlp_training())];
    let output_bytes = 64.0 * 512.0 * 4.0;
    let tight = hold(&run, "[backward.'Mlp.layers.0']\nallocated = 131071\n[total]\npeak_memory = '131kB'");
    assert_eq!(
        overruns(&tight),
        [("Mlp.layers.0", "allocated", output_bytes), ("total", "peak_memory", output_bytes)]
    );
    let loose = "[layers.'*.0']\nallocated = '128KiB'\n[scopes.optimizer]\nlatency_mean = '740µs'";
    assert_eq!(hold(&run, loose).verdict, Verdict::Passed);
}

#[test]
fn several_runs_go_by_their_median() {
    let runs = [1.0, 9.0, 1.0].map(|machine| exact(9, |_| machine));
    assert_eq!(hold(&runs, "total.latency = '31ms'").verdict, Verdict::Passed);
}

#[test]
fn a_budget_that_guards_nothing_does_not_pass() {
    for (text, doubt) in
        [("layers.block5.latency = '1s'", "no such row"), ("total.peak_memory = 1", "not measured")]
    {
        let outcome = hold(&[exact(9, |_| 1.0)], text);
        assert!(outcome.verdict == Verdict::TooLittleData && outcome.doubts[0].contains(doubt), "{outcome}");
    }
}

#[test]
fn a_mistake_in_the_file_is_named() {
    for (text, cause) in [
        ("# nothing", "sets no budget"),
        ("[total]\n\nlatency = 5ms", "line 3 is not valid TOML"),
        ("[totals]\nlatency = '5ms'", "`totals` is not a table of budgets"),
        ("[total]\nlatncy = '5ms'", "`latncy` in [total] is not a budget; those are latency,"),
        ("[total]\nlatency = 5", "is `5`, which is not a time with its unit"),
        ("[total]\nlatency = '1,5ms'", "`1,5ms`"),
        ("[layers.Net]\npeak_memory = -1", "`peak_memory` in [layers.Net] is `-1`"),
        ("[layers]\nlatency = '1s'", "is for no row"),
    ] {
        let message = budgets(text).unwrap_err().to_string();
        assert!(message.contains("budgets.toml: ") && message.contains(cause), "{message}");
    }
}
