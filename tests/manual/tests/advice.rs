//! Each example that a finding prints gives the values, and the gradients, of the code that it replaces.

#[path = "../../../benches/advice/examples.rs"]
mod examples;

use candle_core::{D, DType, Device, Module, ModuleT, Result, Tensor, Var};
use candle_nn::kv_cache::KvCache;
use candle_nn::ops::softmax;
use candle_nn::{BatchNorm, Conv2d, Linear};
use examples::*;

fn numbers(dims: &[usize]) -> Tensor {
    let count = dims.iter().product::<usize>() as f32;
    Tensor::arange(1.0, count + 1.0, &Device::Cpu).unwrap().sin().unwrap().reshape(dims).unwrap()
}

#[track_caller]
fn assert_within(tolerance: f32, found: &Tensor, expected: &Tensor) {
    let error = (found - expected).unwrap().abs().unwrap().max_all().unwrap().to_scalar::<f32>().unwrap();
    assert!(error <= tolerance, "{found} is not {expected}");
}

/// Both take a variable of these dimensions.
#[track_caller]
fn assert_same_in_training(
    dims: &[usize],
    advised: impl Fn(&Tensor) -> Result<Tensor>,
    slow: impl Fn(&Tensor) -> Result<Tensor>,
) {
    let variable = Var::from_tensor(&numbers(dims)).unwrap();
    let outputs = [advised(&variable).unwrap(), slow(&variable).unwrap()];
    assert_within(1e-4, &outputs[0], &outputs[1]);
    let gradients = outputs.map(|output| output.sqr().unwrap().sum_all().unwrap().backward().unwrap());
    assert_within(1e-3, gradients[0].get(&variable).unwrap(), gradients[1].get(&variable).unwrap());
}

#[test]
fn every_example_is_compiled() {
    let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/../../profiler-report/src/findings/examples");
    let compiled: Vec<_> = include_str!("../../../benches/advice/examples.rs").split_whitespace().collect();
    for file in std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
        assert!(compiled.contains(&file.file_stem().unwrap().to_str().unwrap()), "{file:?}");
    }
}

#[test]
fn advice_for_training_keeps_the_gradients() {
    let x = numbers(&[2, 6, 4]);
    assert_same_in_training(
        &[4, 1, 3],
        |kernel| depthwise_1d::depthwise(&x, &kernel.squeeze(1)?.t()?),
        |kernel| x.t()?.contiguous()?.conv1d(kernel, 0, 1, 1, 4)?.t(),
    );
    assert_same_in_training(&[2, 6, 4], contiguous::last_position, |hidden| hidden.narrow(1, 5, 1));
    let row = numbers(&[1, 4]);
    assert_same_in_training(
        &[5, 4],
        |table| view::logits(&row, table),
        |table| row.matmul(&table.t()?.contiguous()?),
    );
    let queries = numbers(&[2, 6, 3, 4]);
    assert_same_in_training(
        &[2, 2, 5, 4],
        |keys| grouped_queries::scores(&queries, keys)?.reshape((2, 6, 3, 5)),
        |keys| queries.matmul(&Tensor::cat(&[keys; 3], 2)?.reshape((2, 6, 5, 4))?.t()?),
    );
    assert_same_in_training(&[3, 7], log_softmax::log_probabilities, |x| softmax(x, D::Minus1)?.log());
    let rows = numbers(&[3, 4]).chunk(3, 0).unwrap();
    let layer = |weight: &Tensor| Linear::new(weight.clone(), None);
    assert_same_in_training(
        &[5, 4],
        |weight| batch::all_at_once(&layer(weight), &rows),
        |weight| {
            Tensor::cat(&rows.iter().map(|row| layer(weight).forward(row)).collect::<Result<Vec<_>>>()?, 0)
        },
    );
}

#[test]
fn advice_for_inference_keeps_the_values() -> Result<()> {
    let (image, kernel) = (numbers(&[1, 4, 6, 5]), numbers(&[4, 1, 3, 3]));
    let by_loop =
        depthwise_2d::depthwise(&image.get(0)?.permute((1, 2, 0))?, &kernel.squeeze(1)?.permute((1, 2, 0))?)?;
    assert_within(1e-5, &by_loop.permute((2, 0, 1))?, &image.conv2d(&kernel, 0, 1, 1, 4)?.get(0)?);
    assert_within(1e-6, &fused_softmax::attention_weights(&image.t()?)?, &softmax(&image.t()?, D::Minus1)?);

    assert_within(0.0, &prepare_once::ready_keys(&image, 0.5)?, &(image.t()? * 0.5)?);

    let each = numbers(&[2]);
    let convolution = Conv2d::new(numbers(&[2, 4, 3, 3]), None, Default::default());
    let norm = BatchNorm::new(2, each.clone(), each.exp()?, each.cos()?, each.neg()?, 1e-5)?;
    let folded = fold_norm::folded(&convolution, &norm)?.forward(&image)?;
    assert_within(1e-4, &folded, &norm.forward_t(&convolution.forward(&image)?, false)?);

    let (x, weight) = (numbers(&[1, 32]), numbers(&[8, 32]));
    let product = x.matmul(&weight.t()?)?;
    assert_within(0.1, &quantize::quantized(&weight)?.forward(&x)?, &product);
    assert_within(0.02, &cast_once::layer(&weight.to_dtype(DType::F16)?)?.forward(&x)?, &product);

    let mut cache = KvCache::new(2, 16);
    kv_cache::with_past(&mut cache, &image, &image)?;
    let new = image.narrow(2, 1, 1)?;
    assert_within(0.0, &kv_cache::with_past(&mut cache, &new, &new)?.0, &Tensor::cat(&[&image, &new], 2)?);
    Ok(())
}

#[test]
fn what_is_detached_keeps_no_graph() -> Result<()> {
    let (x, weight) = (numbers(&[1, 4]), Var::from_tensor(&numbers(&[2, 4]))?);
    let layer = Linear::new(weight.as_tensor().clone(), None);
    let (tracked, plain) = (layer.forward(&x)?, plain_weights::for_inference(&layer).forward(&x)?);
    let total = detach::add_up(&plain, &tracked)?;
    assert_eq!([&tracked, &plain, &total].map(Tensor::track_op), [true, false, false]);
    assert_within(1e-6, &total, &(tracked * 2.0)?);
    Ok(())
}

#[test]
fn advice_in_plain_rust_keeps_the_items() {
    assert_eq!(Vec::from_iter(prefetch::prefetched(0..20)), Vec::from_iter(0..20));
    assert_eq!(scratch::scaled(&[1.0, 2.0], 3.0, &mut vec![9.0]), [3.0, 6.0]);
    let mut recent = Default::default();
    (0..9).for_each(|item| bounded::remember(&mut recent, item));
    assert_eq!(recent, [8, 7, 6, 5]);
}
