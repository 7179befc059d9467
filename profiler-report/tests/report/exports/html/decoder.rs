//! Thirty twin blocks in training, of which one is slow and one has a vanishing gradient. Its figures are made up.

use profiler_model::profile::*;

use crate::support::{self, CALLS, Spec, layer, leaf, make, op};

const US: u64 = 1_000;

/// A block's forward pass takes 100 µs in `softmax`, 200 in the rest of `attn`, 400 in `mlp` and 50 ns in
/// `custom`, but the `mlp` of block 27 takes 2,400. Its backward pass has no operations.
pub fn profile() -> Profile {
    let block = |index: u64| {
        let softmax = op("softmax", OpCategory::Normalization, 100 * US, &[], &[]);
        let custom = Spec { flops: Some(4), ..op("custom", OpCategory::Other, 50, &[&[2]], &[]) };
        let mlp = leaf("mlp", "Mlp", if index == 27 { 2_400 * US } else { 400 * US });
        let mlp = Spec { params: Some(1_000), flops: Some(2_000), output: vec![16, 128, 1024], ..mlp };
        layer(
            &format!("blocks.{index}"),
            "Block",
            0,
            [layer("attn", "Attention", 200 * US, [softmax, custom]), mlp],
        )
    };
    let head = leaf("output_projection_with_a_long_name", "Linear", 300 * US);
    let mut profile = support::profile(&layer("Decoder", "Decoder", 0, (0..30).map(block).chain([head])));
    let mut mlps = Vec::new();
    for layer in &mut profile.layers {
        let mut backward = layer.forward.clone().unwrap();
        backward.total_ns -= match &*layer.kind {
            "Decoder" => 30 * CALLS * (100 * US + 50),
            "Block" | "Attention" => CALLS * (100 * US + 50),
            _ => 0,
        };
        backward.flops_complete = Some(false);
        layer.backward = Some(backward);
        if layer.kind == "Mlp" {
            let usual = mlps.len() as f64 + 1.0;
            layer.health = Some(health(if mlps.len() == 13 { [1e-3, 1e-9] } else { [usual; 2] }));
            mlps.push(layer.path.clone());
        }
    }
    profile.ops.iter_mut().find(|op| op.name == "custom").unwrap().pass.flops_complete = Some(false);
    let totals = &mut profile.totals;
    totals.backward_ns = profile.layers[0].backward.as_ref().unwrap().total_ns;
    (totals.total_ns, totals.backward_flops) = (totals.forward_ns + totals.backward_ns, totals.flops);
    let split = make!(StepSplit { forward_ns: totals.forward_ns / 2, backward_ns: totals.backward_ns });
    let total_ns = split.forward_ns + split.backward_ns;
    profile.steps = Some(make!(Steps { count: CALLS, total_ns: total_ns, split: split }));
    profiler_report::analyse(&mut profile);

    let holder = |path: &String| make!(Holder { layer: Some(path.clone()), bytes: 1_000_000 });
    let holders = mlps[..23].iter().map(holder).collect();
    profile.memory.peak = Some(make!(HeapPeak { bytes: 23_000_000, holders: holders }));
    profile.findings = vec![
        make!(Finding { title: "All are slow".into(), path: Some(mlps[27].clone()), layers: mlps.clone() }),
        make!(Finding { title: "One vanishes".into(), path: Some(mlps[13].clone()) }),
    ];
    profile
}

fn health(norms: [f64; 2]) -> Health {
    let at = |(step, norm)| make!(NormAt { step: step, l2_norm: Some(norm) });
    make!(Health {
        gradients: Some(make!(Values { l2_norm: Some(norms[1]) })),
        gradient_norms: (1..).zip(norms).map(at).collect(),
    })
}
