use profiler_macros::{profile_layer, profile_op};

#[profile_layer(nmae = "net")]
fn unknown() {}

#[profile_op(backward)]
fn of_the_other_attribute() {}

#[profile_layer(name = "a", name = "b")]
fn twice() {}

#[profile_layer(flops)]
fn without_a_value() {}

#[profile_layer(shallow = true)]
fn with_a_value() {}

#[profile_layer(kind = Linear)]
fn unquoted_kind() {}

#[profile_op(name = "")]
fn empty_name() {}

#[profile_op("softmax")]
fn bare_name() {}

struct Net;

#[profile_layer(deep)]
impl Net {
    fn forward(&self) {}
    fn backward(&self) {}
}

// The items still exist, so their uses add no error.
fn main() {
    let _ = [unknown, of_the_other_attribute, twice, without_a_value, with_a_value, unquoted_kind];
    let _ = (empty_name(), bare_name(), Net.forward(), Net.backward());
}
