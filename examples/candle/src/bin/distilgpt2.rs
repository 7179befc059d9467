//! Continues a text, and profiles the prompt's pass apart from those of the new tokens.

use anyhow::{Error, ensure};
use candle_models::gpt2::{DISTILGPT2, Gpt2, POSITIONS};
use candle_models::load_tokenizer;
use candle_models::options::Options;

const SAMPLE: &str = "The engineers measured every layer of the network, one after another, and after a long \
    night in the laboratory they finally understood why it was";

fn main() -> anyhow::Result<()> {
    let options = Options::parse("distilgpt2 [OPTIONS] [PROMPT]", |prompts| prompts <= 1);
    let (prompt, count) = (options.values.first().map_or(SAMPLE, String::as_str), options.runs.get());
    let folder = options.folder(DISTILGPT2)?;
    let (model, tokenizer) = (Gpt2::load(&folder)?, load_tokenizer(&folder)?);

    let encoding = tokenizer.encode(prompt, false).map_err(Error::from_boxed)?;
    ensure!(!encoding.is_empty(), "the prompt is empty");
    ensure!(
        encoding.len().saturating_add(count) <= POSITIONS,
        "{} tokens of prompt and {count} new ones, one a run, are more than the model's {POSITIONS}",
        encoding.len()
    );
    let continuation = model.generate(encoding.get_ids(), count)?;
    println!("{prompt}{}", tokenizer.decode(&continuation, false).map_err(Error::from_boxed)?);
    profiler::report();
    Ok(())
}
