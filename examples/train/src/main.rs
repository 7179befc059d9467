//! Trains the network, then prints and saves its profile.

use train::{Settings, train};

fn main() {
    let accuracy = train(&Settings::default(), |epoch, loss| println!("epoch {epoch}  loss {loss:.3}"));
    println!("held-out accuracy {:.1}%", 100.0 * accuracy);
    profiler::report();
}
