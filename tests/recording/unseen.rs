//! A count that may be short says so, and one that is whole does not.

use crate::support::{begin, counts, exact, forward, linear, spend, zeros};
use candle_core::{Module, Result, Tensor};
use candle_nn::Linear;
use profiler::profile::NoteKind::{self, UnseenFlops, UnseenParams};
use profiler::{Report, profile_layer, profile_op};

struct Net {
    fc: Linear,
    gamma: Option<Tensor>,
    mask: Tensor,
    boxed: Box<dyn Module>,
}

fn product(x: &Tensor) -> Result<Tensor> {
    x.matmul(&x.t()?)
}

fn width(x: &Tensor) -> Result<usize> {
    x.dim(1)
}

mod ops {
    pub(super) use super::product as scores;
}

fn rows(x: &Tensor) -> usize {
    x.dims()[0]
}

#[profile_op]
fn kernel(x: &Tensor) -> Result<Tensor> {
    product(x)
}

impl Net {
    fn features(&self, x: &Tensor) -> Result<Tensor> {
        self.fc.forward(x)
    }

    fn gain(&self) -> &Tensor {
        self.gamma.as_ref().unwrap()
    }
}

#[profile_layer]
impl Net {
    fn relu(x: &Tensor) -> Result<Tensor> {
        x.relu()
    }

    fn forward_aside(&self, x: &Tensor) -> Result<Tensor> {
        self.fc.forward(&self.features(x)?)
    }

    fn product(&self, x: &Tensor) -> Result<Tensor> {
        product(&self.fc.forward(x)?)
    }

    fn forward_unwrapped(&self, x: &Tensor) -> Result<Tensor> {
        ops::scores(&self.fc.forward(x).unwrap())
    }

    fn forward_got(&self, x: &Tensor) -> Result<Tensor> {
        self.fc.forward(x)?.broadcast_mul(self.gain())
    }

    fn forward_looked_up(&self, x: &Tensor) -> Result<Tensor> {
        self.fc.forward(x)?.broadcast_mul(&self.gamma.as_ref().unwrap().get(0)?)
    }

    fn forward_slowly(&self, x: &Tensor) -> Result<Tensor> {
        spend(1_000_000 * width(x)? as u64);
        let count = rows(x);
        assert_eq!(count, 3);
        Self::relu(&self.fc.forward(x)?)? + &self.mask
    }

    fn forward_scaled(&self, x: &Tensor) -> Result<Tensor> {
        let Some(gamma) = &self.gamma else { unreachable!() };
        self.fc.forward(x)?.broadcast_mul(gamma)
    }

    fn forward_boxed(&self, x: &Tensor) -> Result<Tensor> {
        self.boxed.forward(&self.fc.forward(x)?)
    }

    fn forward_helped(&self, x: &Tensor) -> Result<Tensor> {
        product(&self.fc.forward(x)?)
    }

    fn forward_fused(&self, x: &Tensor) -> Result<Tensor> {
        kernel(&self.fc.forward(x)?)
    }

    fn forward_by_hand(&self, x: &Tensor) -> Result<Tensor> {
        let rows = self.fc.forward(x)?.to_vec2::<f32>()?;
        Tensor::new(rows[0].iter().zip(&rows[1]).map(|(one, other)| one * other).sum::<f32>(), x.device())
    }
}

type Pass = fn(&Net, &Tensor) -> Result<Tensor>;

fn run(pass: Pass) -> Report {
    let net = Net {
        fc: linear(8, 8),
        gamma: Some(zeros(&[8])),
        mask: zeros(&[3, 8]),
        boxed: Box::new(linear(8, 8)),
    };
    pass(&net, &zeros(&[3, 8])).unwrap();
    profiler::flush()
}

#[track_caller]
fn assert_note(report: &Report, kind: NoteKind, words: &[&str]) {
    let notes = &report.profile().notes;
    let is_it = |message: &str| words.iter().all(|word| message.contains(word));
    assert!(notes.iter().any(|note| note.kind == kind && is_it(&note.message)), "{notes:#?}");
}

#[test]
fn time_outside_the_children_does_not_make_a_count_partial() {
    let _turn = begin();
    let report = run(Net::forward_slowly);
    assert_eq!(counts(&report), exact(64, 384));
    assert_eq!(report.profile().notes, []);
}

#[test]
fn a_tensor_in_a_field_may_be_a_weight() {
    let _turn = begin();
    let report = run(Net::forward_scaled);
    assert_eq!(counts(&report), ((Some(64), Some(false)), (Some(384), Some(true))));
    assert_note(&report, UnseenParams, &["`Net` (`gamma`)", "derive(profiler::Weights)"]);
    assert_eq!(report.layer("Net.fc").unwrap().params_complete, Some(true));
    assert_note(&run(Net::forward_got), UnseenParams, &["`Net` (`gain()`)"]);
    assert_note(&run(Net::forward_looked_up), UnseenParams, &["`Net` (`gamma`)"]);
}

#[test]
fn a_method_out_of_sight_may_call_layers() {
    let _turn = begin();
    let report = run(Net::forward_aside);
    assert_eq!(counts(&report), ((Some(64), Some(false)), (Some(384), Some(false))));
    assert_note(&report, UnseenParams, &["`Net` (`features`)", "#[profile_layer]"]);
}

#[test]
fn a_trait_object_hides_both_counts() {
    let _turn = begin();
    let report = run(Net::forward_boxed);
    assert_eq!(counts(&report), ((Some(64), Some(false)), (Some(384), Some(false))));
    assert_note(&report, UnseenParams, &["`Net.boxed`", "layer-profiler run"]);
    assert_note(&report, UnseenFlops, &["`Net.boxed`", "layer-profiler run"]);
    assert_eq!(
        ["Net", "Net.fc"].map(|path| forward(&report, path).flops_complete),
        [Some(false), Some(true)]
    );
}

#[test]
fn code_out_of_sight_may_hide_products() {
    let _turn = begin();
    let cases: [(Pass, _); 5] = [
        (Net::forward_helped, ["`Net` (`product`)", "#[profile_layer]"]),
        (Net::forward_unwrapped, ["`Net` (`scores`)", "#[profile_layer]"]),
        (Net::product, ["`Net` (`product`)", "#[profile_layer]"]),
        (Net::forward_fused, ["`kernel`", "flops = "]),
        (Net::forward_by_hand, ["`Net`", "flops = "]),
    ];
    for (pass, words) in cases {
        let report = run(pass);
        assert_eq!(counts(&report).1, (Some(384), Some(false)));
        assert_note(&report, UnseenFlops, &words);
    }
}
