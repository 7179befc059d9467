//! A program whose framework is another version than the adapter's.

use older_ndarray::Array2;
use profiler::profile::NoteKind;

#[profiler::profile_layer]
fn square(x: &Array2<f32>) -> Array2<f32> {
    x.dot(x)
}

#[test]
fn the_report_keeps_the_calls_and_names_the_second_version() {
    square(&Array2::zeros((2, 2)));
    let report = profiler::flush();

    let product = &report.op("dot").unwrap().pass;
    assert_eq!((product.calls, product.flops), (1, None));
    let note = report.profile().notes.iter().find(|note| note.kind == NoteKind::FrameworkVersion);
    assert!(note.unwrap().message.contains("\"ndarray-016\" for 0.16. Or use ndarray 0.17"));
    assert!(report.to_string().contains("not counted: the framework's tensors could not be read"));
}
