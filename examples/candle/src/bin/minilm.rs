//! Ranks sentences by how close they are in meaning to the first, and profiles the model.

use candle_models::bert::MINILM;
use candle_models::options::Options;
use candle_models::sentences::SentenceEncoder;

const SAMPLES: [&str; 5] = [
    "Why is my neural network so slow?",
    "The soup needs more salt and a little lemon.",
    "A profiler shows which layer of a model takes the most time.",
    "My train was slow this morning.",
    "Inference with this deep learning model takes far too long.",
];

fn main() -> anyhow::Result<()> {
    let options = Options::parse("minilm [OPTIONS] [SENTENCE SENTENCE...]", |sentences| sentences != 1);
    let given: Vec<&str> = options.values.iter().map(String::as_str).collect();
    let sentences = if given.is_empty() { &SAMPLES[..] } else { &given };
    let encoder = SentenceEncoder::load(&options.folder(MINILM)?)?;

    let mut similarities = encoder.similarities(sentences)?;
    for _ in 1..options.runs.get() {
        similarities = encoder.similarities(sentences)?;
    }

    let mut ranking: Vec<_> = similarities[0].iter().zip(sentences).skip(1).collect();
    ranking.sort_by(|(left, _), (right, _)| right.total_cmp(left));
    println!("Similarity to {:?}", sentences[0]);
    for (similarity, sentence) in ranking {
        println!("{similarity:6.2}  {sentence}");
    }
    profiler::report();
    Ok(())
}
