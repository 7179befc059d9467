//! The tensors that a row shows.

use crate::support::{begin, forward, zeros};
use candle_core::{DType, Result, Tensor, Var};
use ndarray::{Array2, ArrayView1};
use profiler::{LayerLike, Report, TensorInfo, TensorLike, Tensors, profile_layer, profile_op};

fn shapes(report: &Report, path: &str) -> String {
    let pass = forward(report, path);
    format!("{:?} -> {:?}", pass.input_shapes, pass.output_shapes)
}

struct NoTraits;

#[test]
fn tensors_are_found_inside_containers_and_the_rest_is_ignored() {
    #[profile_layer]
    fn wrapped(
        _a: &&Tensor,
        _b: Option<&mut Tensor>,
        _none: Option<Tensor>,
        _c: Result<Box<Tensor>>,
        (_d, _n): (Tensor, usize),
        _e: &(NoTraits, Tensor),
        _other: (NoTraits, &str, f32),
    ) -> Result<(Option<Tensor>, NoTraits, Vec<Tensor>)> {
        Ok((Some(zeros(&[6])), NoTraits, vec![zeros(&[7]), zeros(&[])]))
    }

    #[profile_layer]
    fn lists(_a: &[Tensor], _b: [&Tensor; 1], _c: &[u32], _d: [f64; 4], _e: ArrayView1<'_, f32>) -> Vec<f32> {
        vec![0.0; 6]
    }

    let _turn = begin();
    let t = |length| zeros(&[length]);
    let other = (NoTraits, "", 0.0);
    wrapped(&&t(1), Some(&mut t(2)), None, Ok(Box::new(t(3))), (t(4), 9), &(NoTraits, t(5)), other).unwrap();
    lists(&[t(1)], [&t(2)], &[0; 3], [0.0; 4], ArrayView1::from(&[0.0; 5]));
    let report = profiler::flush();
    assert_eq!(shapes(&report, "wrapped"), "[[1], [2], [3], [4], [5]] -> [[6], [7], []]");
    assert_eq!(shapes(&report, "lists"), "[[1], [2], [3], [4], [5]] -> [[6]]");
}

#[test]
fn every_way_out_has_its_own_signature() {
    #[profile_layer]
    fn ways(x: Tensor, way: usize) -> Result<Tensor> {
        let x = x.narrow(0, 0, way)?;
        if way == 1 {
            return Ok(x);
        }
        x.unsqueeze(0)
    }

    let _turn = begin();
    assert_eq!([1, 2, 9].map(|way| ways(zeros(&[3]), way).is_ok()), [true, true, false]);
    let report = profiler::flush();
    let signatures = &forward(&report, "ways").signatures;
    let mut outputs: Vec<Vec<_>> = signatures
        .iter()
        .map(|each| each.outputs.iter().flat_map(|out| out.shape.clone()).collect())
        .collect();
    outputs.sort();
    assert_eq!(outputs, [vec![], vec![1], vec![1, 2]]);
    assert!(signatures.iter().all(|each| each.inputs[0].shape == [3]));
}

#[test]
fn a_tensor_keeps_its_type_device_bytes_and_tracking() {
    #[profile_op]
    fn generic<T>(_half: T, _tracked: &Var) {}

    let _turn = begin();
    generic(zeros(&[1000]).to_dtype(DType::F16).unwrap(), &Var::from_tensor(&zeros(&[2])).unwrap());
    let report = profiler::flush();
    let inputs = &report.op("generic").unwrap().pass.signatures[0].inputs;
    let seen: Vec<_> = inputs.iter().map(|x| (&*x.dtype, &*x.device, x.bytes, x.requires_grad)).collect();
    assert_eq!(seen, [("f16", "cpu", 2000, Some(false)), ("f32", "cpu", 8, Some(true))]);
}

#[test]
fn a_recorded_tensor_is_neither_held_nor_cloned() {
    #[profile_layer]
    fn consume(x: std::sync::Arc<Array2<f32>>) -> bool {
        std::sync::Arc::into_inner(x).is_some()
    }

    let _turn = begin();
    assert!(consume(Array2::zeros((2, 3)).into()));
    assert_eq!(shapes(&profiler::flush(), "consume"), "[[2, 3]] -> []");
}

struct Matrix([usize; 2]);

impl TensorLike for Matrix {
    fn describe(&self, tensors: &mut Tensors) {
        tensors.push(TensorInfo::new(&self.0, profiler::DType::F64));
    }
}

struct Projection(Matrix);

impl Projection {
    fn forward(&self, x: &Matrix) -> Matrix {
        Matrix([x.0[0], self.0.0[1]])
    }
}

impl LayerLike for Projection {
    fn parameters(&self, params: &mut Tensors) {
        params.add(&self.0);
    }

    fn kind(&self) -> Option<&str> {
        Some("Linear")
    }
}

#[test]
fn the_users_own_tensors_and_layers_are_read_from_the_first_call() {
    struct Net(Vec<Projection>);

    #[profile_layer]
    impl Net {
        fn forward(&self, x: &Matrix) -> Matrix {
            self.0[1].forward(&self.0[0].forward(x))
        }
    }

    let _turn = begin();
    let net = Net(vec![Projection(Matrix([3, 4])), Projection(Matrix([4, 5]))]);
    // A thread of its own has learnt no type yet.
    std::thread::spawn(move || net.forward(&Matrix([2, 3])).0).join().unwrap();
    let report = profiler::flush();
    assert_eq!(shapes(&report, "Net"), "[[2, 3]] -> [[2, 5]]");
    assert_eq!(shapes(&report, "Net.0.1"), "[[2, 4]] -> [[2, 5]]");
    let second = report.layer("Net.0.1").unwrap();
    assert_eq!((&*second.kind, second.params, second.param_bytes), ("Linear", Some(20), Some(160)));
    assert_eq!((report.totals().params, report.totals().flops), (Some(32), None));
}

#[test]
fn a_child_gets_the_users_tensors_inside_a_result() {
    struct Fallible;

    impl Fallible {
        fn forward(&self, x: &Matrix, _mask: Option<&Matrix>) -> std::result::Result<Matrix, String> {
            Ok(Matrix([x.0[1], x.0[0]]))
        }
    }

    #[profile_layer]
    fn model(child: &Fallible, x: Matrix, mask: Option<&Matrix>) -> std::result::Result<Matrix, String> {
        child.forward(&x, mask.or(Some(&x)))
    }

    let _turn = begin();
    std::thread::spawn(|| model(&Fallible, Matrix([2, 3]), None).is_ok()).join().unwrap();
    assert_eq!(shapes(&profiler::flush(), "model.child"), "[[2, 3], [2, 3]] -> [[3, 2]]");
}
