//! The report of a short training run against PyTorch's. One test, because a process has one registry.

use candle_models::mlp::train;

const STEPS: u64 = 3;

#[derive(serde::Deserialize)]
struct Reference {
    total_params: u64,
    forward_flops: u128,
    backward_flops: u128,
    layers: Vec<Layer>,
}

#[derive(serde::Deserialize)]
struct Layer {
    params: u64,
    flops: u128,
    backward_flops: u128,
}

#[test]
fn training_matches_pytorch() -> anyhow::Result<()> {
    let reference: Reference = serde_json::from_str(include_str!("fixtures/mlp.json"))?;
    let mut losses = Vec::new();
    train(STEPS as usize, |_, loss| losses.push(loss))?;
    assert!(losses[2] < losses[0], "{losses:?}");

    let (report, each_step) = (profiler::flush(), |flops| Some(u128::from(STEPS) * flops));
    let totals = report.totals();
    assert_eq!(totals.params, Some(reference.total_params));
    assert_eq!(totals.flops, each_step(reference.forward_flops));
    assert_eq!(totals.backward_flops, each_step(reference.backward_flops));
    for (path, expected) in ["Mlp.first", "Mlp.second", "Mlp.head"].into_iter().zip(&reference.layers) {
        let layer = report.layer(path).unwrap();
        let passes: Vec<_> = layer.passes().map(|pass| (pass.calls, pass.flops)).collect();
        assert_eq!(passes, [(STEPS, each_step(expected.flops)), (STEPS, each_step(expected.backward_flops))]);
        assert_eq!(layer.gradient_bytes, Some(4 * expected.params), "{path}");
        let gradients = layer.health.as_ref().and_then(|health| health.gradients.as_ref()).unwrap();
        assert_eq!((gradients.readings, gradients.elements), (STEPS, STEPS * expected.params), "{path}");
    }
    Ok(())
}
