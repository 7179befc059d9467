//! ResNet-18's logits and report against PyTorch's. One test, because a process has one registry.

mod reference;

use candle_core::Module;
use candle_models::resnet::{RESNET18, ResNet, striped_image};
use reference::{Reference, assert_close};

#[derive(serde::Deserialize)]
struct Case {
    top5_ids: Vec<usize>,
    top5_logits: Vec<f32>,
    logits_first8: Vec<f32>,
}

#[test]
fn resnet18_matches_pytorch() -> anyhow::Result<()> {
    let reference: Reference<Case> = serde_json::from_str(include_str!("fixtures/resnet18.json"))?;
    let model = ResNet::load(&RESNET18.fetch()?)?;

    let logits = model.forward(&striped_image()?)?.squeeze(0)?.to_vec1::<f32>()?;
    let mut ranking: Vec<_> = logits.iter().copied().enumerate().collect();
    ranking.sort_by(|(_, left), (_, right)| right.total_cmp(left));
    let (top_classes, top_logits): (Vec<_>, Vec<_>) = ranking.into_iter().take(5).unzip();
    assert_eq!(top_classes, reference.case.top5_ids);
    assert_close(&top_logits, &reference.case.top5_logits);
    assert_close(&logits[..8], &reference.case.logits_first8);

    #[cfg(feature = "profile")]
    {
        let report = profiler::flush();
        let renames = [("downsample.0", "downsample.conv"), ("downsample.1", "downsample.bn")];
        reference.assert_matches(&report, "ResNet", &renames);
        assert_eq!(report.totals().params, Some(11_689_512));
        assert_eq!(report.totals().flops, Some(3_628_146_688));
    }
    Ok(())
}
