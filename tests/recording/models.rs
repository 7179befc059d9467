//! Several models of one type.

use crate::support::{begin, counts, exact, forward, linear, paths, zeros};
use candle_core::{Module, Result, Tensor};
use candle_nn::Linear;
use profiler::{Report, profile_layer};

#[derive(Clone)]
struct Net {
    layers: Vec<Linear>,
}

#[profile_layer]
impl Net {
    fn forward(&self, x: &Tensor) -> Result<Tensor> {
        self.layers.iter().try_fold(x.clone(), |x, layer| layer.forward(&x))
    }
}

fn net(width: usize, depth: usize) -> Net {
    Net { layers: (0..depth).map(|_| linear(width, width)).collect() }
}

fn run(model: &Net, width: usize, times: usize) {
    for _ in 0..times {
        model.forward(&zeros(&[1, width])).unwrap();
    }
}

fn roots(report: &Report) -> Vec<(&str, u64, Option<u64>)> {
    let roots = report.layers().iter().filter(|layer| layer.parent.is_none());
    roots.map(|root| (&*root.path, forward(report, &root.path).calls, root.total_params)).collect()
}

#[test]
fn a_student_that_first_runs_late_has_rows_of_its_own() {
    let _turn = begin();
    for (width, depth) in [(4, 2), (8, 1)] {
        let (teacher, student) = (net(8, 2), net(width, depth));
        run(&teacher, 8, 10);
        run(&student, width, 3);
        run(&teacher, 8, 1);
        let (report, size) = (profiler::flush(), (width * width * depth) as u64);
        assert_eq!(roots(&report), [("Net", 11, Some(128)), ("Net#2", 3, Some(size))]);
        assert_eq!(forward(&report, "Net#2.layers.0").calls, 3);
        assert_eq!(counts(&report), exact(128 + size, 11 * 256 + 3 * 2 * u128::from(size)));
    }
}

#[test]
fn so_has_one_that_takes_the_place_of_its_teacher() {
    let _turn = begin();
    let (mut model, mut other) = (net(8, 2), net(8, 1));
    for times in [10, 3, 1, 1] {
        run(&model, 8, times);
        std::mem::swap(&mut model, &mut other);
    }
    let report = profiler::flush();
    assert_eq!(roots(&report), [("Net", 11, Some(128)), ("Net#2", 4, Some(64))]);
    assert_eq!(forward(&report, "Net.layers.0").calls, 11);
}

#[test]
fn replicas_share_their_rows_and_add_their_weights() {
    let _turn = begin();
    let replicas = [net(8, 2), net(8, 2)];
    replicas.iter().for_each(|replica| run(replica, 8, 5));
    let report = profiler::flush();
    assert_eq!(paths(&report), ["Net", "Net.layers.0", "Net.layers.1"]);
    assert_eq!(roots(&report), [("Net", 10, Some(256))]);
}

#[test]
fn a_model_that_moves_or_is_cloned_stays_one() {
    let _turn = begin();
    let clones = vec![net(8, 2); 100];
    clones.iter().for_each(|clone| run(clone, 8, 3));
    let report = profiler::flush();
    assert_eq!(roots(&report), [("Net", 300, Some(128))]);
    assert_eq!(forward(&report, "Net.layers.1").calls, 300);
}

#[test]
fn weights_that_are_replaced_at_each_step_count_once() {
    let _turn = begin();
    let mut model = net(8, 2);
    for _ in 0..30 {
        run(&model, 8, 1);
        model.layers = net(8, 2).layers;
    }
    let report = profiler::flush();
    assert_eq!(roots(&report), [("Net", 30, Some(128))]);
    assert_eq!(counts(&report), exact(128, 30 * 256));
}
