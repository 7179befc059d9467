//! The network learns, with profiling on or off.

use train::{Settings, train};

#[test]
fn the_network_learns_the_spirals() {
    // Small enough for an unoptimised build.
    let settings = Settings { width: 12, blocks: 2, batch_size: 30, epochs: 12, ..Settings::default() };
    let mut losses = Vec::new();
    let accuracy = train(&settings, |_, loss| losses.push(loss));

    // Guessing has a loss of ln 3 = 1.1, and is right for a third of the points.
    assert!(losses[0] > 0.5 && losses[settings.epochs - 1] < 0.25, "{losses:?}");
    assert!(accuracy > 0.9, "{accuracy}");
}
