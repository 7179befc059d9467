//! burn's functions and Einstein sums in a layer's body. Expected figures are worked out by hand.

use crate::report::record;
use crate::support::{cpu, ones};
use burn_core::tensor::module::{self, attention, linear};
use burn_core::tensor::ops::ConvOptions;
use burn_core::tensor::{Int, Tensor, einsum};
use profiler::{Report, profile_layer};

fn flops(report: &Report) -> Vec<(&str, Option<u128>)> {
    let mut flops: Vec<_> = report.ops().iter().map(|op| (&*op.name, op.pass.flops)).collect();
    flops.sort_unstable();
    flops
}

#[test]
fn einsum_counts_as_a_function_and_as_a_macro() {
    struct Mixer {
        weight: Tensor<2>,
    }

    #[profile_layer]
    impl Mixer {
        fn forward(&self, x: Tensor<3>) -> Tensor<3> {
            let y = Tensor::<3>::einsum("...i,ij->...j", [x.clone().into(), (&self.weight).into()]);
            let scores: Tensor<3> = einsum!("bqd,bkd->bqk", &y, y.clone());
            einsum!("bqk,bki->bqi", scores, x)
        }
    }

    let report = record(|| Mixer { weight: ones([3, 4]) }.forward(ones([2, 5, 3])));
    assert_eq!(flops(&report), [("einsum", Some(2 * (2 * 5 * 3 * 4 + 2 * 5 * 5 * 4 + 2 * 5 * 5 * 3)))]);
}

#[test]
fn an_equation_that_is_not_written_out_is_not_counted() {
    #[profile_layer]
    fn contract(equation: &str, a: Tensor<2>, b: Tensor<2>) -> Tensor<2> {
        Tensor::einsum(equation, [a.into(), b.into()])
    }

    let report = record(|| contract("ij,jk->ik", ones([2, 3]), ones([3, 4])));
    assert_eq!(flops(&report), [("einsum", None)]);
}

#[test]
fn the_modules_functions_count_by_their_path_or_imported() {
    #[profile_layer]
    fn functional(ids: Tensor<2, Int>, heads: Tensor<4>) -> Tensor<4> {
        let x = linear(module::embedding(ones([10, 3]), ids), ones([3, 4]), None);
        let _ = module::layer_norm(x, ones([4]), None, 1e-5);
        let options = ConvOptions::new([1, 1], [0, 0], [1, 1], 1);
        let _ =
            module::conv2d_weight_backward(heads.clone(), ones([6, 2, 3, 3]), ones([1, 6, 3, 2]), options);
        attention(heads.clone(), heads.clone(), heads, None, None, Default::default())
    }

    let report = record(|| functional(Tensor::zeros([2, 5], &cpu()), ones([1, 2, 5, 4])));
    let expected = [
        ("attention", 2 * 2 * 2 * 5 * 5 * 4),
        ("conv2d_weight_backward", 2 * 6 * 3 * 2 * 2 * 3 * 3),
        ("embedding", 0),
        ("layer_norm", 0),
        ("linear", 2 * 10 * 3 * 4),
    ];
    assert_eq!(flops(&report), expected.map(|(name, flops)| (name, Some(flops))));
}
