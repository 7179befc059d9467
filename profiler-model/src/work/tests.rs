//! The formulas, on shapes alone.

use super::{Counts, Formula, Work};
use crate::{DType, Device, TensorInfo, Tensors};

/// No `outputs` is a call that failed.
fn count(work: Work, inputs: &[TensorInfo<'_>], outputs: Option<&[TensorInfo<'_>]>) -> Option<Counts> {
    count_with(work, &[], inputs, outputs)
}

fn count_with(
    work: Work,
    first_setting: &[usize],
    inputs: &[TensorInfo<'_>],
    outputs: Option<&[TensorInfo<'_>]>,
) -> Option<Counts> {
    let mut tensors = Tensors::default();
    tensors.words.push_setting(0, first_setting);
    tensors.words.push_work(work);
    inputs.iter().for_each(|&input| tensors.push(input));
    tensors.words.push_outputs();
    match outputs {
        Some(outputs) => outputs.iter().for_each(|&output| tensors.push(output)),
        None => tensors.words.push_failure(),
    }
    tensors.words.since(0).count()
}

fn floats(shape: &[usize]) -> TensorInfo<'_> {
    TensorInfo::new(shape, DType::F32)
}

fn multiply_adds(work: Work, inputs: &[&[usize]], outputs: &[&[usize]]) -> Option<u128> {
    let [inputs, outputs] =
        [inputs, outputs].map(|shapes| shapes.iter().map(|shape| floats(shape)).collect::<Vec<_>>());
    Some(count(work, &inputs, Some(&outputs))?.flops.get()? / 2)
}

#[test]
fn products_and_convolutions_count_from_their_operands() {
    let of =
        |formula, inputs: &[&[usize]], output: &[usize]| multiply_adds(Work::new(formula), inputs, &[output]);
    assert_eq!(of(Formula::Matmul, &[&[2, 1, 4, 8], &[3, 8, 5]], &[2, 3, 4, 5]), Some(960));
    assert_eq!(of(Formula::Convolution, &[&[1, 3, 8, 8], &[8, 3, 3, 3]], &[1, 8, 4, 4]), Some(3_456));
    assert_eq!(of(Formula::Convolution, &[&[1, 8, 4, 4], &[8, 1, 3, 3]], &[1, 8, 4, 4]), Some(1_152));
    assert_eq!(
        of(Formula::TransposedConvolution, &[&[2, 4, 8, 8], &[4, 1, 3, 3]], &[2, 4, 10, 10]),
        Some(4_608)
    );
}

#[test]
fn attention_counts_alike_in_both_layouts() {
    // 4 query heads share 2 key heads: 3 queries, 5 keys of size 8, values of size 6.
    let expected = Some(4 * 3 * 5 * (8 + 6));
    let heads_first: [&[usize]; 3] = [&[1, 4, 3, 8], &[1, 2, 5, 8], &[1, 2, 5, 6]];
    assert_eq!(multiply_adds(Work::new(Formula::Attention), &heads_first, &[&[1, 4, 3, 6]]), expected);
    let length_first: [&[usize]; 3] = [&[1, 3, 4, 8], &[1, 5, 2, 8], &[1, 5, 2, 6]];
    assert_eq!(multiply_adds(Work::new(Formula::FlashAttention), &length_first, &[&[1, 3, 4, 6]]), expected);
}

#[test]
fn a_call_that_does_not_fit_its_formula_is_not_counted() {
    let matmul = Work::new(Formula::Matmul);
    assert_eq!(multiply_adds(matmul, &[&[2, 3]], &[&[2, 3]]), None, "one operand was not read");
    assert_eq!(multiply_adds(matmul, &[&[2, 3], &[4, 5]], &[&[2, 5]]), None);
    assert_eq!(count(matmul, &[floats(&[2, 2]); 2], None), None);
    assert_eq!(multiply_adds(Work::sized(Formula::PerOutput, 2), &[], &[&[usize::MAX, 2]]), None);
}

#[test]
fn no_formula_panics_on_odd_tensors() {
    let shapes: [&[usize]; 6] = [&[], &[0], &[2, 0, 0], &[1, 1, 1], &[usize::MAX; 3], &[usize::MAX; 4]];
    for &formula in Formula::ALL {
        let work = Work { formula, sizes: [usize::MAX; 2], weight_bytes: usize::MAX, weight_id: 0 };
        for (input, output) in shapes.iter().flat_map(|&input| shapes.map(|output| (input, output))) {
            multiply_adds(work, &[input; 3], &[output; 2]);
        }
        assert!(matches!(multiply_adds(work, &[], &[]), None | Some(0)), "{formula:?} made work of nothing");
    }
}

#[test]
fn traffic_is_the_tensors_and_the_weights() {
    let bytes = |work, input, output: Option<TensorInfo<'_>>| {
        count(work, &[input], Some(output.as_slice())).unwrap().bytes.get()
    };
    let ten = floats(&[10]);
    assert_eq!(bytes(Work::sized(Formula::PerOutput, 10).reading(200), ten, Some(floats(&[5]))), Some(260));
    assert_eq!(bytes(Work::sized(Formula::Elementwise, 1), ten, None), Some(80), "in place");
    assert_eq!(bytes(Work::new(Formula::Copy), floats(&[1000]), Some(ten)), Some(80), "a gather");
    assert_eq!(bytes(Work::new(Formula::NoMatmul), ten, Some(ten)), None);
}

#[test]
fn a_copy_that_changes_nothing_moves_nothing() {
    let bytes =
        |formula, input, output| count(Work::new(formula), &[input], Some(&[output])).unwrap().bytes.get();
    let ten = floats(&[10]);
    assert_eq!(bytes(Formula::CopyIfStrided, ten.contiguous(true), ten), Some(0));
    assert_eq!(bytes(Formula::CopyIfStrided, ten.contiguous(false), ten), Some(80));
    assert_eq!(bytes(Formula::CopyIfStrided, ten, ten), None, "the layout is unknown");
    assert_eq!(bytes(Formula::Cast, ten, ten), Some(0));
    assert_eq!(bytes(Formula::Cast, ten, TensorInfo::new(&[10], DType::F16)), Some(60));
    assert_eq!(bytes(Formula::Transfer, ten, ten), Some(0));
    assert_eq!(bytes(Formula::Transfer, ten, ten.device(Device::Cuda(0))), Some(80));
}

#[test]
fn only_attention_depends_on_the_method() {
    let (dense, encoder) = (Work::new(Formula::PerRow), Work::new(Formula::SelfAttention));
    assert_eq!(dense.in_method("forward_t"), Some(dense));
    assert_eq!(encoder.in_method("forward"), Some(encoder));
    assert_eq!(encoder.in_method("forward_autoregressive_inference"), None);
}

#[test]
fn routed_products_count_by_their_outputs() {
    let routed = Work::new(Formula::MatmulByOutput);
    // 5 tokens of width 8 each meet 2 of 4 experts, which give 6 features.
    assert_eq!(multiply_adds(routed, &[&[5, 8], &[4, 6, 8]], &[&[10, 6]]), Some(5 * 2 * 6 * 8));
    assert_eq!(multiply_adds(routed, &[&[5, 1, 8], &[5, 2]], &[&[5, 2, 6]]), Some(5 * 2 * 6 * 8));
    assert_eq!(multiply_adds(routed, &[&[1, 8]], &[&[1, 6], &[1, 2]]), Some((6 + 2) * 8), "fused");
    assert_eq!(multiply_adds(routed, &[&[1, 8]], &[]), Some(0), "the kernel declined");
}

#[test]
fn a_broadcast_is_read_once() {
    let weight = floats(&[6, 8, 5]).strides(&[0, 5, 1]);
    let product =
        count(Work::new(Formula::Matmul), &[floats(&[6, 4, 8]), weight], Some(&[floats(&[6, 4, 5])]));
    let Counts { flops, bytes, .. } = product.unwrap();
    assert_eq!((flops.get(), bytes.get()), (Some(2 * 6 * 4 * 8 * 5), Some(4 * (192 + 40 + 120))));
}

/// The expected figures are those of PyTorch's `FlopCounterMode`, without `opt_einsum`.
#[test]
fn an_einstein_sum_counts_its_contractions() {
    let flops = |subscripts: &[usize], shapes: &[&[usize]]| {
        let inputs: Vec<_> = shapes.iter().map(|shape| floats(shape)).collect();
        count_with(Work::new(Formula::Einsum), subscripts, &inputs, Some(&[]))?.flops.get()
    };
    assert_eq!(flops(&[0x21, 0x32, 0x31], &[&[2, 3], &[3, 4]]), Some(48), "ij,jk->ik");
    assert_eq!(flops(&[0x21, 0x32, 0x43, 0x41], &[&[2, 3], &[3, 4], &[4, 5]]), Some(128), "ij,jk,kl->il");
    assert_eq!(flops(&[0x21f, 0x32f, 0x31f], &[&[5, 1, 2, 3], &[7, 3, 4]]), Some(1680), "...ij,...jk->...ik");
    assert_eq!(flops(&[0x21, 0x32, 0x3], &[&[2, 3], &[3, 4]]), Some(24), "ij,jk->k");
    assert_eq!(flops(&[0x1, 0x2, 0x21], &[&[2], &[3]]), Some(0), "i,j->ij");
    assert_eq!(flops(&[0x21, 0x12], &[&[2, 3]]), Some(0), "ij->ji");
    assert_eq!(flops(&[0x21, 0x32, 0x31], &[&[2, 3]]), None, "an operand was not read");
    assert_eq!(flops(&[0x21, 0x32, 0x31], &[&[2, 3], &[3, 4, 5]]), None, "a rank does not fit");
}
