//! A residual network on ndarray, with a hand-written backward pass, that learns to tell three
//! interleaved spirals apart.

mod layers;
mod loss;
mod net;
mod spirals;

use fastrand::Rng;

use net::Net;
use spirals::Batch;

const SEED: u64 = 7;

/// The size of the network and of its training.
#[derive(Debug, Clone)]
pub struct Settings {
    /// The features between blocks. Within a block there are four times as many.
    pub width: usize,
    /// The number of residual blocks.
    pub blocks: usize,
    /// The points in one batch.
    pub batch_size: usize,
    /// The batches to train on.
    pub training_batches: usize,
    /// The batches that are kept for measuring accuracy.
    pub held_out_batches: usize,
    /// The passes over the training batches.
    pub epochs: usize,
    /// The step size in the first epoch. It falls linearly towards 0.
    pub learning_rate: f32,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            width: 64,
            blocks: 4,
            batch_size: 128,
            training_batches: 80,
            held_out_batches: 20,
            epochs: 5,
            learning_rate: 0.1,
        }
    }
}

/// Trains a new network, and returns the share of held-out points that it gets right.
///
/// `on_epoch` gets the number and mean loss of each epoch.
pub fn train(settings: &Settings, mut on_epoch: impl FnMut(usize, f32)) -> f32 {
    let mut rng = Rng::with_seed(SEED);
    let mut batches = |count| (0..count).map(|_| Batch::random(settings.batch_size, &mut rng)).collect();
    let mut training: Vec<Batch> = batches(settings.training_batches);
    let held_out: Vec<Batch> = batches(settings.held_out_batches);
    let mut net = Net::new(spirals::FEATURES, settings.width, settings.blocks, spirals::CLASSES, &mut rng);

    for epoch in 0..settings.epochs {
        let rate = settings.learning_rate * (1.0 - epoch as f32 / settings.epochs as f32);
        let mut total_loss = 0.0;
        rng.shuffle(&mut training);
        for batch in &training {
            let logits = net.forward(batch.points.clone());
            let (loss, gradient) = loss::cross_entropy(logits, &batch.labels);
            net.backward(gradient);
            net.descend(rate);
            total_loss += loss;
            profiler::step(settings.batch_size);
        }
        on_epoch(epoch + 1, total_loss / training.len() as f32);
    }

    let accuracy = |batch: &Batch| loss::accuracy(&net.forward(batch.points.clone()), &batch.labels);
    held_out.iter().map(accuracy).sum::<f32>() / held_out.len() as f32
}
