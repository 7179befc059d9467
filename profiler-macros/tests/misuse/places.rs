use profiler_macros::{profile_layer, profile_op};

#[profile_layer]
#[derive(Clone)]
pub struct Net;

#[profile_layer]
pub const fn forward() {}

#[profile_op]
impl Net {
    fn forward(&self) {}
}

trait Layer {
    #[profile_layer]
    fn backward(&self);

    #[profile_layer]
    const SIZE: usize;
}

impl Layer for Net {
    fn backward(&self) {}

    const SIZE: usize = 1;
}

// The items still exist, so their uses add no error.
fn main() {
    let _ = (forward(), Net.clone().forward(), Net.backward(), Net::SIZE);
}
