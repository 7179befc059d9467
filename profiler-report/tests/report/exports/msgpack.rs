use super::*;
use crate::models::{bert, mlp_training};

#[test]
fn a_profile_loads_back_equal() {
    let mut extreme = small();
    extreme.totals.flops = Some(1 << 100);
    // An operation's pass is flattened into it, which takes another path through serde.
    let pass = &mut extreme.ops[0].pass;
    (pass.flops, pass.bytes_moved, pass.elementwise_flops) = (Some(3 << 70), Some(u64::MAX.into()), None);
    (pass.total_ns, pass.net_bytes) = (u64::MAX, Some(i64::MIN));
    for profile in [bert(), mlp_training(), hostile(), extreme] {
        assert_eq!(rmp_serde::from_slice::<Profile>(&bytes(&profile, Format::MessagePack)).unwrap(), profile);
    }
}

#[test]
fn it_holds_the_named_fields_of_the_json_in_fewer_bytes() {
    let (packed, json) = (bytes(&bert(), Format::MessagePack), bytes(&bert(), Format::Json));
    let fields: serde_json::Value = rmp_serde::from_slice(&packed).unwrap();
    assert_eq!(fields, serde_json::from_slice::<serde_json::Value>(&json).unwrap());
    assert!(packed.len() < json.len());
}
