//! The tensor operations in a layer's body.

use crate::support::{begin, forward, spend, times, zeros};
use candle_core::{CpuStorage, CustomOp1, D, DType, Device, Layout, Result, Shape, Tensor, Var};
use ndarray::{Array1, Array2, Axis};
use profiler::profile::{OpCategory, Pass};
use profiler::{Report, profile_layer, profile_op};

pub fn op<'a>(report: &'a Report, name: &str) -> &'a Pass {
    &report.op(name).unwrap_or_else(|| panic!("no {name} among {:?}", names(report))).pass
}

pub fn names(report: &Report) -> Vec<&str> {
    let mut names: Vec<_> = report.ops().iter().map(|op| &*op.name).collect();
    names.sort_unstable();
    names
}

fn settings(pass: &Pass) -> String {
    let each =
        pass.signatures[0].settings.iter().map(|setting| format!("{}={:?}", setting.name, setting.values));
    each.collect::<Vec<_>>().join(" ")
}

#[test]
fn products_broadcast_and_take_vectors() {
    #[profile_layer]
    fn products(a: &Tensor, b: &Tensor, vector: &Array1<f32>, matrix: &Array2<f32>) -> Result<f32> {
        a.broadcast_matmul(b)?;
        Tensor::matmul(b, &b.t()?)?;
        Ok(vector.dot(vector) + matrix.dot(vector)[0] + matrix.t().dot(matrix)[[0, 0]])
    }

    let _turn = begin();
    products(&zeros(&[2, 1, 4, 8]), &zeros(&[3, 8, 5]), &Array1::zeros(8), &Array2::zeros((3, 8))).unwrap();
    let report = profiler::flush();
    assert_eq!(names(&report), ["broadcast_matmul", "dot", "matmul"]);
    let broadcast = op(&report, "broadcast_matmul");
    assert_eq!((broadcast.flops, broadcast.bytes_moved), (Some(2 * 960), Some(4 * (64 + 120 + 120))));
    let mut by_shape: Vec<_> =
        op(&report, "dot").signatures.iter().map(|each| each.flops.unwrap() / 2).collect();
    by_shape.sort_unstable();
    assert_eq!(by_shape, [8, 3 * 8, 8 * 3 * 8]);
    assert_eq!(report.totals().flops, Some(2 * (960 + 3 * 8 * 5 * 8 + 8 + 24 + 192)));
}

#[test]
fn an_operation_keeps_its_settings_and_its_tensors() {
    #[profile_layer]
    fn features(x: &Tensor, kernel: &Var, stride: usize) -> Result<Tensor> {
        let y = x.conv2d(kernel, 1, stride, 1, 1)?.max_pool2d_with_stride((2, 1), (stride, stride))?;
        candle_nn::ops::softmax(&y.sum_keepdim((0, 1))?, D::Minus1)
    }

    let _turn = begin();
    features(&zeros(&[1, 3, 8, 8]), &Var::from_tensor(&zeros(&[8, 3, 3, 3])).unwrap(), 2).unwrap();
    let report = profiler::flush();
    let convolution = op(&report, "conv2d");
    assert_eq!(settings(convolution), "padding=[1] stride=[2] dilation=[1] groups=[1]");
    assert_eq!(settings(op(&report, "max_pool2d_with_stride")), "kernel=[2, 1] stride=[2, 2]");
    assert_eq!(
        [settings(op(&report, "sum_keepdim")), settings(op(&report, "softmax"))],
        ["dim=[0, 1]", "dim=[-1]"]
    );
    let signature = &convolution.signatures[0];
    let tensors = signature.inputs.iter().chain(&signature.outputs);
    let seen: Vec<_> = tensors.map(|x| (&*x.dtype, &*x.device, x.requires_grad.unwrap())).collect();
    assert_eq!(seen, [("f32", "cpu", false), ("f32", "cpu", true), ("f32", "cpu", true)]);
    assert_eq!([convolution.flops, report.totals().flops], [Some(2 * 3456); 2]);
    assert!(op(&report, "softmax").flops == Some(0) && op(&report, "softmax").elementwise_flops > Some(0));
}

#[test]
fn copies_and_casts_move_bytes_only_when_they_do_something() {
    #[profile_layer]
    fn moves(x: &Tensor, dtype: DType) -> Result<Tensor> {
        let y = x.contiguous()?.to_dtype(dtype)?.to_device(&Device::Cpu)?;
        Tensor::cat(&[&y, &y], 1)
    }

    let _turn = begin();
    let run = |x: Tensor, dtype| {
        moves(&x, dtype).unwrap();
        let report = profiler::flush();
        let row = |name| (report.op(name).unwrap().category, op(&report, name).bytes_moved.unwrap());
        ["contiguous", "to_dtype", "to_device", "cat"].map(row)
    };
    use OpCategory::{Cast, Copy, Transfer};
    assert_eq!(run(zeros(&[10, 100]), DType::F32), [(Copy, 0), (Cast, 0), (Transfer, 0), (Copy, 16_000)]);
    let transposed = zeros(&[10, 100]).t().unwrap();
    assert_eq!(run(transposed, DType::F16), [(Copy, 8000), (Cast, 4000 + 2000), (Transfer, 0), (Copy, 8000)]);
}

#[test]
fn operators_are_operations_in_both_frameworks() {
    #[profile_layer]
    fn arithmetic(x: &Tensor, mut array: Array2<f32>) -> Result<Tensor> {
        array -= &array.mean_axis(Axis(0)).unwrap();
        drop(&array.clone() / 2.0);
        (x * 0.5 + x.clone())?.relu()
    }

    let _turn = begin();
    arithmetic(&zeros(&[2, 3]), Array2::zeros((4, 5))).unwrap();
    let report = profiler::flush();
    assert_eq!(names(&report), ["add", "clone", "div", "mean_axis", "mul", "relu", "sub"]);
    let elements =
        ["add", "mul", "relu", "sub", "div"].map(|name| op(&report, name).elementwise_flops.unwrap());
    assert_eq!(
        (elements, op(&report, "clone").calls, report.totals().flops),
        ([6, 6, 6, 20, 20], 1, Some(0))
    );
}

#[test]
fn an_operation_lists_its_callers_and_its_operands_are_not_its_time() {
    struct Step;

    fn slowly(x: &Tensor) -> &Tensor {
        spend(100);
        x
    }

    #[profile_layer]
    impl Step {
        fn forward(&self, x: &Tensor) -> Result<Tensor> {
            slowly(x).matmul(slowly(&x.matmul(x)?))
        }

        fn backward(&self, x: &Tensor) -> Result<Tensor> {
            x.matmul(x)
        }
    }

    let _turn = begin();
    let x = zeros(&[2, 2]);
    (0..2).for_each(|_| drop(Step.forward(&x)));
    Step.backward(&x).unwrap();
    let report = profiler::flush();
    let callers = &report.op("matmul").unwrap().callers;
    let seen: Vec<_> =
        callers.iter().map(|by| (by.layer.as_deref().unwrap(), by.backward, by.calls)).collect();
    assert_eq!(seen, [("Step", false, 4), ("Step", true, 1)]);
    assert!(callers[0].source.as_ref().unwrap().file.ends_with("operations.rs"));
    assert_eq!((times(op(&report, "matmul")), times(forward(&report, "Step"))), ((5, 0, 0), (2, 400, 400)));
    assert_eq!((report.totals().flops, report.totals().backward_flops), (Some(4 * 16), Some(16)));
}

#[test]
fn an_operation_without_a_formula_or_that_fails_is_not_counted() {
    #[profile_op]
    fn custom(x: &Tensor) -> Result<Tensor> {
        x.matmul(&x.t()?)
    }

    struct Kernel;

    impl CustomOp1 for Kernel {
        fn name(&self) -> &'static str {
            "kernel"
        }

        fn cpu_fwd(&self, storage: &CpuStorage, layout: &Layout) -> Result<(CpuStorage, Shape)> {
            Ok((storage.clone(), layout.shape().clone()))
        }
    }

    #[profile_layer]
    fn unknown(x: &Tensor) -> Result<Tensor> {
        custom(x)?.apply_op1(Kernel)?.relu()
    }

    #[profile_layer]
    fn failing(x: &Tensor) -> Result<Tensor> {
        x.matmul(x)
    }

    let _turn = begin();
    assert!(unknown(&zeros(&[2, 3])).is_ok() && failing(&zeros(&[2, 3])).is_err());
    let report = profiler::flush();
    assert_eq!(
        ["custom", "apply_op1", "matmul"].map(|name| (op(&report, name).calls, op(&report, name).flops)),
        [(1, None); 3]
    );
    assert_eq!((forward(&report, "unknown").flops, report.totals().flops), (None, None));
    assert!(report.to_string().contains("not counted"), "{report}");
}

#[test]
fn an_annotated_function_with_an_operations_name_is_one_call() {
    #[profile_op]
    fn softmax(x: &Array1<f32>) -> Array1<f32> {
        spend(1);
        x.exp()
    }

    #[profile_layer]
    fn head(x: &Array1<f32>) -> Array1<f32> {
        softmax(x)
    }

    let _turn = begin();
    (0..3).for_each(|_| drop(head(&Array1::zeros(4))));
    let report = profiler::flush();
    assert_eq!(
        (times(op(&report, "softmax")), &op(&report, "softmax").output_shapes[0][..]),
        ((3, 3, 3), &[4][..])
    );
}

#[test]
fn scalars_iterators_and_lists_record_nothing() {
    fn softmax(values: &[f32]) -> f32 {
        values[0]
    }

    #[profile_layer]
    fn plain(x: f32, values: Vec<f32>, tensors: &[Tensor], array: &Array1<f32>) -> f32 {
        let widest = tensors.iter().map(Tensor::rank).max().unwrap_or(0).min(tensors.to_vec().clone().len());
        let scalars = (x * x + x).exp().max(x.tanh()).abs() / softmax(&values.clone().repeat(widest));
        scalars + values.iter().sum::<f32>() * array.iter().product::<f32>() - array[0].sqrt()
    }

    let _turn = begin();
    plain(1.0, vec![1.0], &[zeros(&[1])], &Array1::ones(1));
    let report = profiler::flush();
    assert_eq!((names(&report), report.totals().calls), (vec![], 1));
}

#[test]
fn a_receiver_is_read_through_a_pointer_or_a_guard() {
    use std::cell::RefCell;
    use std::sync::{Arc, Mutex, RwLock};

    #[profile_layer]
    fn products(
        shared: &Arc<Tensor>,
        locked: &Mutex<Tensor>,
        cell: &RefCell<Array2<f32>>,
        read: &RwLock<Array2<f32>>,
    ) -> Result<()> {
        let (x, vector) = (zeros(&[3, 1]), Array1::<f32>::zeros(3));
        shared.matmul(&x)?;
        locked.lock().unwrap().matmul(&x)?;
        let _ = (cell.borrow().dot(&vector), read.read().unwrap().dot(&vector));
        Ok(())
    }

    let (_turn, weight, array) = (begin(), zeros(&[2, 3]), Array2::zeros((2, 3)));
    products(&Arc::new(weight.clone()), &Mutex::new(weight), &array.clone().into(), &array.into()).unwrap();
    let report = profiler::flush();
    assert_eq!(["matmul", "dot"].map(|name| op(&report, name).flops), [Some(2 * 2 * 6); 2]);
}

#[test]
fn a_function_that_only_shares_an_operations_name_gets_no_formula() {
    fn swiglu(x: &Array2<f32>, weight: &Array2<f32>) -> Array2<f32> {
        x.dot(weight)
    }

    fn conv2d(picture: &Array2<f32>, _kernel: &Array2<f32>) -> Array2<f32> {
        picture.clone()
    }

    #[profile_layer]
    fn own(x: &Array2<f32>) -> Array2<f32> {
        conv2d(&swiglu(x, x), x)
    }

    let _turn = begin();
    own(&Array2::zeros((3, 3)));
    let report = profiler::flush();
    assert_eq!((names(&report), report.totals().flops), (vec!["conv2d"], None));
}
