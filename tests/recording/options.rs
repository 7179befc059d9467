//! The attributes' options, and the blocks that they go on.

use crate::support::{backward, begin, begin_with, forward, paths, spend, times};
use ndarray::Array2;
use profiler::{flops, profile_layer, profile_op};

struct Dense(Array2<f32>);

impl Dense {
    #[profile_layer(kind = "Linear", params = self.0.len())]
    fn forward(&self, x: &Array2<f32>) -> Array2<f32> {
        x.dot(&self.0)
    }
}

fn dense() -> (Dense, Array2<f32>) {
    (Dense(Array2::zeros((3, 3))), Array2::zeros((2, 3)))
}

/// Those of one call of [`dense`].
const FLOPS: u128 = 2 * 2 * 3 * 3;

#[test]
fn a_name_tells_roots_apart() {
    struct Net(&'static str, Dense);

    #[profile_layer(name = self.0)]
    impl Net {
        fn forward(&self, x: &Array2<f32>) {
            self.1.forward(x);
        }

        fn backward(&self) {
            spend(5);
        }
    }

    let _turn = begin();
    let (teacher, student, x) = (Net("teacher", dense().0), Net("student", dense().0), dense().1);
    for _ in 0..3 {
        teacher.forward(&x);
        student.forward(&x);
        student.backward();
    }
    let report = profiler::flush();
    assert_eq!(paths(&report), ["teacher", "teacher.1", "student", "student.1"]);
    assert_eq!((forward(&report, "teacher").calls, times(backward(&report, "student"))), (3, (3, 15, 15)));
    assert_eq!((&*report.layers()[0].kind, &*report.layers()[1].kind), ("Net", "Linear"));
    assert_eq!((report.layers()[1].params, report.totals().params), (Some(9), Some(18)));
}

#[test]
fn free_functions_pair_up_by_name() {
    #[profile_layer(name = "loss")]
    fn mse() {
        spend(1);
    }

    #[profile_layer(name = "loss", backward, flops = 8)]
    fn mse_gradient() {
        spend(2);
    }

    let _turn = begin();
    mse();
    mse_gradient();
    let report = profiler::flush();
    assert_eq!(paths(&report), ["loss"]);
    assert_eq!((forward(&report, "loss").total_ns, backward(&report, "loss").total_ns), (1, 2));
    assert_eq!((report.totals().flops, report.totals().backward_flops), (None, Some(8)));
}

#[test]
fn flops_replace_the_body_and_children_still_add() {
    #[profile_layer(flops = 1000 * x.nrows())]
    fn given(layer: &Dense, x: &Array2<f32>) -> Array2<f32> {
        layer.forward(x).dot(&layer.0)
    }

    let _turn = begin();
    let (layer, x) = dense();
    (0..2).for_each(|_| drop(given(&layer, &x)));
    let report = profiler::flush();
    assert_eq!(forward(&report, "given.layer").flops, Some(2 * FLOPS));
    assert_eq!([forward(&report, "given").flops, report.totals().flops], [Some(2 * (2000 + FLOPS)); 2]);
}

#[test]
fn an_operation_takes_a_name_flops_and_bytes() {
    #[profile_op(name = format_args!("gemm{n}"), flops = flops::dense(n, n, n), bytes = 4 * n * n)]
    fn multiply(n: usize) -> usize {
        n
    }

    #[profile_op]
    fn plain() {}

    let _turn = begin();
    let _ = [2, 3, 3].map(multiply);
    plain();
    let report = profiler::flush();
    let row = |name| report.op(name).map(|op| (op.pass.calls, op.pass.flops, op.pass.bytes_moved)).unwrap();
    assert_eq!([row("gemm2"), row("gemm3")], [(1, Some(16), Some(16)), (2, Some(108), Some(72))]);
    assert_eq!((row("plain"), paths(&report).len()), ((1, None, None), 0));
}

#[test]
fn an_option_that_fails_leaves_its_figure_unknown() {
    #[profile_op(flops = text.parse::<u32>()?)]
    fn parsed(text: &str) -> usize {
        text.len()
    }

    #[profile_op(flops = -1)]
    fn negative() {}

    let _turn = begin();
    assert_eq!((parsed("many"), negative()), (4, ()));
    let report = profiler::flush();
    assert_eq!(
        report.ops().iter().map(|op| (op.pass.calls, op.pass.flops)).collect::<Vec<_>>(),
        [(1, None); 2]
    );
}

#[test]
fn options_are_not_evaluated_while_paused() {
    #[profile_op(flops = count.replace(count.get() + 1))]
    fn counted(count: &std::cell::Cell<u32>) -> u32 {
        count.get()
    }

    let _turn = begin_with(|config| config.paused(true));
    assert_eq!(counted(&0.into()), 0);
}

#[test]
fn an_option_from_a_macro_keeps_its_precedence() {
    macro_rules! define {
        ($rows:expr) => {
            #[profile_op(flops = $rows * 3)]
            fn generated() {}
        };
    }
    define!(1 + 2);

    let _turn = begin();
    generated();
    assert_eq!(profiler::flush().totals().flops, Some(9));
}

#[test]
fn shallow_leaves_the_body_alone() {
    #[profile_layer(shallow)]
    fn outer(layer: &Dense, x: &Array2<f32>) -> Array2<f32> {
        layer.forward(x).dot(&layer.0) + x
    }

    let _turn = begin();
    let (layer, x) = dense();
    outer(&layer, &x);
    let report = profiler::flush();
    assert_eq!(paths(&report), ["outer", "outer.Dense"]);
    assert_eq!(report.ops().iter().map(|op| (&*op.name, op.pass.calls)).collect::<Vec<_>>(), [("dot", 1)]);
    assert_eq!(forward(&report, "outer").output_shapes, [[2, 3]]);
}

mod renamed {
    pub use profiler as probe;
}

#[profile_layer(crate = crate::options::renamed::probe)]
mod model {
    pub struct Net(pub inner::Block);

    impl Net {
        pub fn forward(&self) {
            self.0.forward_train();
            forward_free();
            helper();
        }
    }

    fn forward_free() {}

    fn helper() {}

    pub mod inner {
        pub struct Block;

        impl Block {
            #[profiler::profile_layer(kind = "Own")]
            pub fn forward_train(&self) {}

            pub fn backward(&self) {}
        }
    }
}

#[test]
fn a_module_covers_its_passes_and_a_function_keeps_its_own_options() {
    let _turn = begin();
    model::Net(model::inner::Block).forward();
    let report = profiler::flush();
    let _ = model::inner::Block::backward;

    assert_eq!(paths(&report), ["Net", "Net.0", "Net.forward_free"]);
    assert_eq!((&*report.layers()[1].kind, forward(&report, "Net.0").calls), ("Own", 1));
    let never_ran = report.profile().never_ran.iter().map(|function| &*function.name);
    let of_model: Vec<_> = never_ran.filter_map(|name| name.strip_prefix("recording::options::")).collect();
    assert!(of_model.contains(&"model::inner::Block::backward") && !of_model.contains(&"model::helper"));
}
