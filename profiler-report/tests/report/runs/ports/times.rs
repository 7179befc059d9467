use profiler_model::profile::Profile;
use profiler_report::View;

use super::decoder::{Decoder, Fault, original, port, with};
use super::{assert_says, diff, pair};

// In µs. A block has 6 linear layers, GELU, 2 norms, attention with 2 rotations, and its and the MLP's own code.
const REST: f64 = 10.0 + 3.0 * (2.0 * 20.0 + 50.0 + 2.0 * 5.0 + 2.0 * 10.0);
const ORIGINAL: f64 = 19.0 * 100.0 + 3.0 * 100.0 + REST;
const PORT: f64 = 19.0 * 150.0 + 3.0 * 700.0 + REST;

#[test]
fn the_summary_has_the_ratio_and_the_kind_that_loses_most() {
    let slower = diff(original().profile(), port().profile());
    assert_eq!((slower.base.time_ns, slower.new.time_ns), (ORIGINAL * 1e3, PORT * 1e3));
    // 1,800 of 2,750 µs, although GELU is a layer on one side and an operation on the other.
    assert_says(&slower, "The new run is 2.1 times slower, 2.57ms → 5.32ms a pass; 65% of the gap is GELU.");
    let kinds = slower.comparison.kinds.iter().map(|kind| (&*kind.kind, kind.new_ns - kind.base_ns));
    assert_eq!(kinds.take(2).collect::<Vec<_>>(), [("GELU", 1800e3), ("linear layers", 950e3)]);
    assert_eq!(slower.warnings, [""; 0]);

    assert_says(
        &diff(port().profile(), original().profile()),
        "2.1 times faster, 5.32ms → 2.57ms a pass; 65%",
    );
}

#[test]
fn a_slow_layer_comes_first_and_those_above_it_do_not() {
    let diff = diff(original().profile(), with(Fault::Slow).profile());
    let json: serde_json::Value = serde_json::from_str(&diff.to_json()).unwrap();
    let first = &json["pairs"][0];
    assert_eq!([&first["base"], &first["new"]], ["Decoder.h.1.ln_2", "Model.blocks.1.between"]);
    assert_eq!([&first["base_ns"], &first["new_ns"]], [20e3, 5020e3]);
    assert!(first["error"].as_f64().unwrap() < 1e-5 && json["first_divergence"].is_null());
    assert!(
        diff.comparison
            .pairs
            .is_sorted_by(|one, other| one.new_ns - one.base_ns >= other.new_ns - other.base_ns)
    );
    assert_eq!(pair(&diff, "Decoder.h.1").new_ns, 10e3);
    assert_says(&diff, "`Model.blocks.1.between` alone has 65% of the gap.");
}

#[test]
fn only_one_side_need_have_warmed_up() {
    let mut cold = port().profile();
    for layer in cold.layers.iter_mut().filter(|layer| ["Model", "Model.logits"].contains(&&*layer.path)) {
        let pass = layer.forward.as_mut().unwrap();
        pass.total_ns += 9_000_000;
        pass.latency.as_mut().unwrap().first_ns += 9_000_000;
        pass.self_ns += if layer.parent.is_some() { 9_000_000 } else { 0 };
    }
    let diff = diff(original().profile(), cold);
    assert_eq!((pair(&diff, "Decoder.lm_head").new_ns, diff.new.time_ns), (150e3, PORT * 1e3));
}

#[test]
fn what_makes_the_times_unlike_is_said_before_them() {
    let changed = |change: fn(&mut Profile)| {
        let mut new = port().profile();
        change(&mut new);
        new
    };
    let on_gpu = |new: &mut Profile| {
        for layer in &mut new.layers {
            layer.forward.as_mut().unwrap().signatures[0].outputs[0].device = "cuda:0".into();
        }
    };
    let mut base = original().profile();
    base.run.pool_threads = Some(8);
    for (new, warning) in [
        (Decoder { extra_positions: 6, ..port() }.profile(), "took 6×32 in the base, 12×32 in the new run."),
        (Decoder { is_quantised: true, ..port() }.profile(), "The element types differ"),
        (
            changed(|new| new.run.pool_threads = Some(1)),
            "The thread counts differ: 8 in the base, 1 in the new run.",
        ),
        (changed(|new| new.run.debug_build = true), "The new run is a debug build"),
        (changed(|new| new.run.avx2_unused = true), "target-cpu=native"),
        (changed(on_gpu), "The devices differ: cpu in the base, cuda in the new run."),
    ] {
        let diff = diff(base.clone(), new);
        assert_eq!(diff.warnings.len(), 1, "{diff}");
        assert_says(&diff.warnings[0], warning);
        assert!(diff.to_string().find("Warning") < diff.to_string().find("times slower"));
    }
}

#[test]
fn a_filter_finds_a_pair_by_either_name() {
    let diff = diff(original().profile(), port().profile());
    for name in ["lm_head", "logits"] {
        let shown = diff.render(&View::default().filter(name));
        let pairs = &shown[shown.find("Pairs").unwrap()..];
        assert!(pairs.contains("Model.logits") && !pairs.contains("blocks"), "{shown}");
    }
}
