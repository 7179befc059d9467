//! The report of a program that was built without profiling. These run with and without `enabled`.

use std::io::ErrorKind;

use profiler_report::{Format, Report, View};

#[test]
fn it_is_empty_and_says_why() {
    let report = Report::off();
    assert!(report.is_empty() && report.slowest_layer().is_none() && report.call_graph().is_empty());
    assert_eq!((report.totals().params, report.totals().flops), (None, None));
    for text in [report.to_string(), report.render(&View::new().full(true).top(3))] {
        assert!(text.contains("profiling is off") && text.contains("layer-profiler/enabled"), "{text}");
    }
}

#[test]
fn saving_and_exporting_fail_with_that_reason_and_write_nothing() {
    let (report, dir, mut out) = (Report::off(), tempfile::tempdir().unwrap(), Vec::new());
    let mut errors = vec![report.save(dir.path().join("runs")).unwrap_err()];
    for &format in Format::ALL {
        errors.push(report.export(format, &mut out).unwrap_err());
        errors.push(report.export_to(format, dir.path().join("out")).unwrap_err());
    }
    for error in errors {
        assert!(error.kind() == ErrorKind::Unsupported && error.to_string().contains("profiling is off"));
    }
    assert_eq!((out.len(), dir.path().read_dir().unwrap().count()), (0, 0));
}
