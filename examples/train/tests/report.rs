//! The report of a short run, against counts that are worked out from the network's sizes.

use train::{Settings, train};

const BATCH: u64 = 6;
const STEPS: u64 = 2 * 5;
const FORWARD_CALLS: u64 = STEPS + 3;

/// Each dense layer, with its inputs and outputs.
const DENSE: [(&str, u64, u64); 6] = [
    ("Net.embed", 2, 8),
    ("Net.blocks.0.up", 8, 32),
    ("Net.blocks.0.down", 32, 8),
    ("Net.blocks.1.up", 8, 32),
    ("Net.blocks.1.down", 32, 8),
    ("Net.head", 8, 3),
];

#[test]
fn the_report_has_every_layer_with_its_parameters_and_flops() {
    let settings = Settings {
        width: 8,
        blocks: 2,
        batch_size: BATCH as usize,
        epochs: 2,
        training_batches: 5,
        held_out_batches: 3,
        ..Settings::default()
    };
    train(&settings, |_, _| {});
    let report = profiler::flush();

    let rows: Vec<_> = report.layers().iter().map(|row| (row.path.as_str(), row.kind.as_str())).collect();
    let expected = [
        ("Net", "Net"),
        ("Net.embed", "Dense"),
        ("Net.blocks.0", "Block"),
        ("Net.blocks.0.up", "Dense"),
        ("Net.blocks.0.relu", "Relu"),
        ("Net.blocks.0.down", "Dense"),
        ("Net.blocks.1", "Block"),
        ("Net.blocks.1.up", "Dense"),
        ("Net.blocks.1.relu", "Relu"),
        ("Net.blocks.1.down", "Dense"),
        ("Net.head", "Dense"),
    ];
    assert_eq!(rows, expected);
    for row in report.layers() {
        let calls: Vec<_> = row.passes().map(|pass| pass.calls).collect();
        assert_eq!(calls, [FORWARD_CALLS, STEPS], "{}", row.path);
    }

    // Forward is one matrix product. Backward is two, for the weights and for the input.
    let forward_flops = |weights: u64| Some(u128::from(FORWARD_CALLS * 2 * BATCH * weights));
    let backward_flops = |weights: u64| Some(u128::from(STEPS * 2 * 2 * BATCH * weights));
    for (path, inputs, outputs) in DENSE {
        let row = report.layer(path).unwrap();
        let (forward, backward) = (row.forward.as_ref().unwrap(), row.backward.as_ref().unwrap());
        assert_eq!(row.params, Some(inputs * outputs + outputs), "{path}");
        assert_eq!(forward.input_shapes, [[BATCH, inputs]], "{path}");
        assert_eq!(forward.output_shapes, [[BATCH, outputs]], "{path}");
        assert_eq!(backward.input_shapes, [[BATCH, outputs]], "{path}");
        assert_eq!(backward.output_shapes, [[BATCH, inputs]], "{path}");
        assert_eq!(forward.flops, forward_flops(inputs * outputs), "{path}");
        assert_eq!(backward.flops, backward_flops(inputs * outputs), "{path}");
        let gradients = row.health.as_ref().and_then(|health| health.gradients.as_ref()).unwrap();
        assert_eq!(gradients.elements, STEPS * (inputs * outputs + outputs), "{path}");
    }

    let weights: u64 = DENSE.iter().map(|(_, inputs, outputs)| inputs * outputs).sum();
    let biases: u64 = DENSE.iter().map(|(_, _, outputs)| outputs).sum();
    assert_eq!(report.totals().params, Some(weights + biases));
    assert_eq!(report.totals().flops, forward_flops(weights));
    assert_eq!(report.totals().backward_flops, backward_flops(weights));

    let relu = report.layer("Net.blocks.1.relu").unwrap().backward.as_ref().unwrap();
    assert_eq!(relu.elementwise_flops, Some(u128::from(STEPS * BATCH * 32)));

    let calls = |name| report.op(name).map(|op| op.pass.calls);
    assert_eq!(calls("dot"), Some(DENSE.len() as u64 * (FORWARD_CALLS + 2 * STEPS)));
    assert_eq!(calls("cross_entropy"), Some(STEPS));
    assert_eq!(calls("descend"), Some(STEPS));
}
