//! Classifies a generated picture, and profiles the model.

use candle_core::Module;
use candle_models::options::Options;
use candle_models::resnet::{RESNET18, ResNet, striped_image};

fn main() -> anyhow::Result<()> {
    let options = Options::parse("resnet18 [OPTIONS]", |values| values == 0);
    let model = ResNet::load(&options.folder(RESNET18)?)?;
    let image = striped_image()?;

    let mut logits = model.forward(&image)?;
    for _ in 1..options.runs.get() {
        logits = model.forward(&image)?;
    }

    let mut ranking: Vec<(usize, f32)> = logits.squeeze(0)?.to_vec1()?.into_iter().enumerate().collect();
    ranking.sort_by(|(_, left), (_, right)| right.total_cmp(left));
    println!("The likeliest ImageNet classes for a picture of stripes");
    for (class, logit) in ranking.iter().take(5) {
        println!("  class {class:3}  logit {logit:7.3}");
    }
    profiler::report();
    Ok(())
}
