//! A framework's tensors that the profiler cannot read. This crate has the name of burn's, so its
//! `Tensor` is to the profiler what a copy of burn without a matching adapter would be.

use profiler::profile::NoteKind;
use tensor::api::base::Tensor;

mod tensor {
    pub mod api {
        pub mod base {
            pub struct Tensor<const D: usize>;
        }
    }
}

impl Tensor<2> {
    fn matmul(&self, _: &Self) -> Self {
        Self
    }
}

#[profiler::profile_layer]
fn square(x: &Tensor<2>) -> Tensor<2> {
    x.matmul(x)
}

#[test]
fn the_report_keeps_the_calls_and_names_the_missing_adapter() {
    square(&Tensor);
    let report = profiler::flush();

    let product = &report.op("matmul").unwrap().pass;
    assert_eq!((product.calls, product.flops, product.input_shapes.len()), (1, None, 0));
    assert_eq!(report.totals().flops, None);
    // With the adapter on, only the full name of one of its types shows a second version.
    let note = report.profile().notes.iter().find(|note| note.kind == NoteKind::MissingAdapter);
    assert_eq!(
        note.is_some_and(|note| note.message.contains("of the launches. Add \"burn\"")),
        !cfg!(feature = "burn")
    );
}
