use profiler_model::profile::Profile;
use profiler_report::Report;
use profiler_report::runs::{Check, Outcome, Verdict};

use super::decoder::{Decoder, Fault, original, port, with};
use super::{assert_says, without_values};

fn check(check: Check, new: impl IntoIterator<Item = Profile>) -> Outcome {
    check.run(&[Report::new(original().profile())], &new.into_iter().map(Report::new).collect::<Vec<_>>())
}

#[test]
fn the_limit_on_the_error_decides_and_not_the_time() {
    let verdict = |limit, new: Decoder| check(Check::new().max_error(limit), [new.profile()]).verdict;
    assert_eq!(verdict(1e-5, with(Fault::Slow)), Verdict::Passed);
    assert_eq!(verdict(1e-9, port()), Verdict::Failed);
    assert_eq!(verdict(1e-5, with(Fault::TanhGelu)), Verdict::Failed);
    assert_eq!(verdict(1e-2, with(Fault::TanhGelu)), Verdict::Passed);
    assert_eq!(verdict(0.5, with(Fault::NotFinite)), Verdict::Failed);
}

#[test]
fn one_wrong_run_among_several_fails_and_its_layer_is_named() {
    let outcome =
        check(Check::new().max_error(1e-4), [port(), with(Fault::NoMask), port()].map(Decoder::profile));
    assert_says(&outcome, "Failed: values differ from the base's.");
    assert_says(&outcome, "The values first differ in `Model.blocks.1.mixer`");
}

#[test]
fn values_that_cannot_be_compared_do_not_pass() {
    for (new, doubt) in [
        (without_values(port().profile()), "PROFILER_VALUES=1"),
        (Decoder { input: "other", ..port() }.profile(), "The inputs differ"),
    ] {
        let outcome = check(Check::new().max_error(1e-4), [new]);
        assert_eq!(outcome.verdict, Verdict::default());
        assert_says(&outcome, doubt);
    }
}

#[test]
fn with_a_limit_on_time_too_a_port_is_judged_by_its_pairs() {
    let outcome = check(Check::new().max_error(1e-4).max_regression(20.0), [with(Fault::Slow).profile()]);
    assert_says(&outcome, "Failed: `Model.blocks.1.between` regressed.");
}
