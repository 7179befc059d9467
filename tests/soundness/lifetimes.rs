//! An impl may be written for `'static` alone, and must never be handed a value that lives less long.

#![forbid(unsafe_code)]

use crate::support::begin;
use profiler::{DType, LayerLike, TensorInfo, TensorLike, Tensors, profile_layer, profile_op};
use std::sync::Mutex;

static KEPT: Mutex<Vec<&'static [f32]>> = Mutex::new(Vec::new());

#[derive(Clone, Copy)]
struct View<'a>(&'a [f32]);

impl TensorLike for View<'static> {
    fn describe(&self, tensors: &mut Tensors) {
        KEPT.lock().unwrap().push(self.0);
        tensors.push(TensorInfo::new(&[self.0.len()], DType::F32));
    }
}

impl LayerLike for View<'static> {
    fn parameters(&self, params: &mut Tensors) {
        params.add(self);
    }
}

trait Pass {
    fn forward<T>(&self, input: T) -> T {
        input
    }
}

impl Pass for View<'_> {}

const FOR_EVER: View<'static> = View(&[1.0]);

/// Shows the profiler the impls, runs `with_short_lived`, frees that view and reads all that was kept.
fn assert_only_static_views_are_kept(with_short_lived: impl Fn(View<'_>)) {
    #[profile_layer]
    fn seen(layer: View<'static>, _wrapped: Option<View<'static>>, view: View<'static>) -> View<'static> {
        layer.forward(view)
    }

    let _turn = begin();
    seen(FOR_EVER, Some(FOR_EVER), FOR_EVER);
    let values = vec![2.0; 3];
    with_short_lived(View(&values));
    drop(values);
    let kept = std::mem::take(&mut *KEPT.lock().unwrap());
    assert!(!kept.is_empty() && kept.iter().all(|&values| values == [1.0]), "{kept:?}");
}

#[test]
fn a_generic_argument_or_result_does_not_reach_the_impl() {
    #[profile_op]
    fn generic<T>(value: T) -> T {
        value
    }

    assert_only_static_views_are_kept(|view| {
        generic(view);
        generic(&view);
        generic(Some(view));
    });
}

#[test]
fn a_generic_child_or_operand_does_not_reach_the_impl() {
    #[profile_layer(name = "parent")]
    fn parent<T: Pass + Copy>(make: impl Fn() -> T) {
        let child = make();
        child.forward(make());
        child.forward(&child);
    }

    assert_only_static_views_are_kept(|view| parent(|| view));
}

#[test]
fn an_impl_for_all_lifetimes_reads_a_childs_short_lived_operand() {
    struct Window<'a>(&'a [f32]);

    impl TensorLike for Window<'_> {
        fn describe(&self, tensors: &mut Tensors) {
            tensors.add(self.0);
        }
    }

    #[profile_layer]
    fn parent(child: &impl Pass, length: usize) -> usize {
        let values = vec![0.0; length];
        child.forward(Window(&values)).0.len()
    }

    let _turn = begin();
    assert_eq!(parent(&FOR_EVER, 3), 3);
    let report = profiler::flush();
    let child = report.layer("parent.child").unwrap().forward.as_ref().unwrap();
    assert_eq!((&child.input_shapes[..], &child.output_shapes[..]), (&[vec![3]][..], &[vec![3]][..]));
}
