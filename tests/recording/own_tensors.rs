//! A tensor type of the user's own, and types behind a generic parameter.

use crate::support::{begin, forward, zeros};
use candle_core::{Module, Result, Tensor};
use profiler::{DType, Report, TensorInfo, TensorLike, Tensors, profile_layer};
use std::ops::{Add, MulAssign};

#[derive(Clone)]
struct Matrix([usize; 2]);

impl TensorLike for Matrix {
    fn describe(&self, tensors: &mut Tensors) {
        tensors.push(TensorInfo::new(&self.0, DType::F32));
    }
}

impl Matrix {
    fn matmul(&self, other: &Self) -> Self {
        Self([self.0[0], other.0[1]])
    }
}

impl Add<&Matrix> for Matrix {
    type Output = Self;

    fn add(self, _: &Self) -> Self {
        self
    }
}

impl MulAssign<&Matrix> for Matrix {
    fn mul_assign(&mut self, _: &Self) {}
}

fn softmax(x: &Matrix, _dim: usize) -> Matrix {
    x.clone()
}

fn ops(report: &Report) -> Vec<(&str, u64, Option<u128>)> {
    let mut ops = Vec::from_iter(report.ops().iter().map(|op| (&*op.name, op.pass.calls, op.pass.flops)));
    ops.sort_unstable();
    ops
}

#[test]
fn methods_functions_and_operators_get_rows_and_flops() {
    // No signature names the type, and it is first met on another thread.
    #[profile_layer]
    fn attend(rows: usize) -> usize {
        let work = || {
            let x = Matrix([rows, 3]);
            let weight = Box::new(Matrix([3, 5]));
            let mut y = x.matmul(&weight) + &Matrix([rows, 5]);
            y *= &softmax(&y.clone(), 1);
            y.0[1]
        };
        std::thread::scope(|scope| scope.spawn(work).join().unwrap())
    }

    let _turn = begin();
    assert_eq!(attend(2), 5);
    let report = profiler::flush();
    let product = 2 * (2 * 3 * 5);
    assert_eq!(
        ops(&report),
        [("add", 1, Some(0)), ("matmul", 1, Some(product)), ("mul", 1, Some(0)), ("softmax", 1, Some(0))]
    );
    let pass = |name| &report.op(name).unwrap().pass;
    assert_eq!(pass("matmul").bytes_moved, Some(4 * (6 + 15 + 10)));
    assert_eq!([pass("add").elementwise_flops, pass("mul").elementwise_flops], [Some(10); 2]);
    assert_eq!(pass("softmax").signatures[0].settings[0].values, [1]);
}

#[test]
fn a_generic_tensor_is_read_through_its_bound() {
    #[profile_layer]
    fn residual<T: TensorLike + for<'a> Add<&'a T, Output = T>>(x: T, skip: &T) -> T {
        x + skip
    }

    let _turn = begin();
    residual(Matrix([2, 3]), &Matrix([2, 3]));
    assert_eq!(profiler::flush().op("add").unwrap().pass.elementwise_flops, Some(6));
}

#[test]
fn a_frameworks_layer_and_tensor_need_no_bound() {
    #[profile_layer]
    fn wrapper<M: Module, X: std::borrow::Borrow<Tensor>>(inner: &M, x: X) -> Result<Tensor> {
        let local = std::convert::identity(inner);
        inner.forward(x.borrow())?.apply(local)
    }

    let _turn = begin();
    wrapper(&candle_nn::Linear::new(zeros(&[3, 3]), None), zeros(&[2, 3])).unwrap();
    let report = profiler::flush();
    assert_eq!(forward(&report, "wrapper").input_shapes, [[2, 3]]);
    for path in ["wrapper.inner", "wrapper.local"] {
        assert_eq!((report.layer(path).unwrap().params, forward(&report, path).flops), (Some(9), Some(36)));
    }
}

#[test]
fn an_annotated_method_with_an_operations_name_is_counted_once() {
    struct Wrapped(Tensor);

    impl TensorLike for Wrapped {
        fn describe(&self, tensors: &mut Tensors) {
            tensors.add(&self.0);
        }
    }

    impl Wrapped {
        #[profiler::profile_op(flops = 7)]
        fn matmul(&self, _: &Self) {}

        #[profiler::profile_op(name = "gemm", flops = 100)]
        fn broadcast_matmul(&self, _: &Self) {}

        #[profile_layer]
        fn dot(&self, other: &Self) -> Result<Tensor> {
            self.0.matmul(&other.0)
        }
    }

    #[profile_layer]
    fn given(x: &Wrapped) {
        x.matmul(x);
        x.broadcast_matmul(x);
    }

    #[profile_layer]
    fn nested(x: &Wrapped) -> Result<Tensor> {
        x.dot(x)
    }

    let _turn = begin();
    let x = Wrapped(zeros(&[2, 2]));
    given(&x);
    let report = profiler::flush();
    assert_eq!((report.ops().len(), report.totals().flops), (2, Some(7 + 100)));
    assert_eq!(report.op("gemm").map(|op| op.pass.flops), Some(Some(100)));
    nested(&x).unwrap();
    assert_eq!(profiler::flush().totals().flops, Some(2 * 2 * 2 * 2));
}
