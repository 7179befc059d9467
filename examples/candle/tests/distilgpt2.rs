//! distilgpt2's logits and report against PyTorch's. One test, because a process has one registry.

mod reference;

use candle_core::{Device, IndexOp, Tensor};
use candle_models::gpt2::{Cache, DISTILGPT2, Gpt2};
use reference::{Reference, assert_close};

#[derive(serde::Deserialize)]
struct Case {
    input_ids: Vec<Vec<u32>>,
    top5_ids: Vec<usize>,
    top5_logits: Vec<f32>,
    logits_first8: Vec<f32>,
    #[cfg(feature = "profile")]
    decode_flops: u128,
}

#[test]
fn distilgpt2_matches_pytorch() -> anyhow::Result<()> {
    let reference: Reference<Case> = serde_json::from_str(include_str!("fixtures/distilgpt2.json"))?;
    let (case, model) = (&reference.case, Gpt2::load(&DISTILGPT2.fetch()?)?);

    let mut cache = Cache::default();
    let all_logits = model.forward(&Tensor::new(case.input_ids.clone(), &Device::Cpu)?, &mut cache)?;
    let logits = all_logits.i((0, 31))?.to_vec1::<f32>()?;
    let mut ranking: Vec<_> = logits.iter().copied().enumerate().collect();
    ranking.sort_by(|(_, left), (_, right)| right.total_cmp(left));
    let (top_tokens, top_logits): (Vec<_>, Vec<_>) = ranking.into_iter().take(5).unzip();
    assert_eq!(top_tokens, case.top5_ids);
    assert_close(&top_logits, &case.top5_logits);
    assert_close(&logits[..8], &case.logits_first8);

    #[cfg(feature = "profile")]
    {
        let renames = [
            ("transformer.", ""),
            ("wte", "words"),
            ("wpe", "positions"),
            ("h.", "blocks."),
            ("ln_1", "attention_norm"),
            ("attn.c_attn", "attention.input"),
            ("attn.c_proj", "attention.output"),
            ("ln_2", "mlp_norm"),
            ("mlp.c_fc", "up"),
            ("mlp.c_proj", "down"),
            ("ln_f", "norm"),
            ("lm_head", "head"),
        ];
        reference.assert_matches(&profiler::flush(), "Gpt2", &renames);
        model.forward(&Tensor::new(&[[top_tokens[0] as u32]], &Device::Cpu)?, &mut cache)?;
        assert_eq!(profiler::flush().totals().flops, Some(case.decode_flops));
    }

    // With the cache, each new token is the one that a pass over the whole text gives.
    let prompt = &case.input_ids[0][..2];
    let text = [prompt, &model.generate(prompt, 3)?].concat();
    #[cfg(feature = "profile")]
    {
        let report = profiler::flush();
        let passes = report.profile().phases.iter().map(|phase| {
            let pass = phase.layers[0].forward.as_ref().unwrap();
            (phase.name.as_str(), pass.calls, pass.output_shapes[0].clone())
        });
        let expected = [("prefill", 1, vec![1, 2, 50_257]), ("decode", 2, vec![1, 1, 50_257])];
        assert_eq!(passes.collect::<Vec<_>>(), expected);
    }
    let whole =
        model.forward(&Tensor::new(&text[..4], &Device::Cpu)?.unsqueeze(0)?, &mut Cache::default())?;
    assert_eq!(whole.i((0, 1..))?.argmax(1)?.to_vec1::<u32>()?, text[2..]);
    Ok(())
}
