//! MiniLM's output and report against PyTorch's. One test, because a process has one registry.

mod reference;

use candle_core::{Device, Tensor};
use candle_models::bert::{BertModel, MINILM};
use reference::{Reference, assert_close};

#[derive(serde::Deserialize)]
struct Case {
    input_ids: Vec<Vec<u32>>,
    last_hidden_state_0_0_first8: Vec<f32>,
    last_hidden_state_1_15_first8: Vec<f32>,
}

#[test]
fn minilm_matches_pytorch() -> anyhow::Result<()> {
    let reference: Reference<Case> = serde_json::from_str(include_str!("fixtures/minilm.json"))?;
    let model = BertModel::load(&MINILM.fetch()?)?;
    let ids = Tensor::new(reference.case.input_ids.clone(), &Device::Cpu)?;

    let hidden = model.forward(&ids, &ids.zeros_like()?, &ids.ones_like()?)?.to_vec3::<f32>()?;
    assert_close(&hidden[0][0][..8], &reference.case.last_hidden_state_0_0_first8);
    assert_close(&hidden[1][15][..8], &reference.case.last_hidden_state_1_15_first8);

    #[cfg(feature = "profile")]
    {
        let report = profiler::flush();
        let renames = [
            ("word_embeddings", "words"),
            ("position_embeddings", "positions"),
            ("token_type_embeddings", "token_types"),
            (".layer.", ".layers."),
            ("LayerNorm", "norm"),
            ("attention.self", "attention"),
            ("attention.output.dense", "attention.output"),
            ("attention.output.norm", "attention.norm"),
            ("intermediate.dense", "feed_forward.up"),
            ("output.dense", "feed_forward.down"),
            ("output.norm", "feed_forward.norm"),
        ];
        reference.assert_matches(&report, "BertModel", &renames);
        assert_eq!(report.layers().iter().filter(|layer| layer.kind == "Linear").count(), 36);
        assert_eq!(report.totals().params, Some(22_565_376));
        assert_eq!(report.totals().flops, Some(684_195_840));
    }
    Ok(())
}
