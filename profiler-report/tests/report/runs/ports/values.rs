use profiler_report::runs::Cause;

use super::decoder::{Attention, Decoder, Fault, original, port, with};
use super::{assert_says, diff, pair, without_values};

#[test]
fn a_right_port_agrees_although_it_rounds_otherwise() {
    let diff = diff(original().profile(), port().profile());
    assert_eq!(diff.comparison.first_divergence, None);
    assert!(
        diff.comparison
            .pairs
            .iter()
            .all(|pair| pair.error.is_some_and(|error| error > 0.0 || pair.base.contains(".0.")))
    );
    assert_says(&diff, "The values agree to the rounding of f32 in the 35 pairs");
}

#[test]
fn each_fault_is_placed_in_its_layer_with_its_likely_cause() {
    for (fault, layer, cause) in [
        (Fault::Epsilon(1e-2), ".between", "The epsilon"),
        (Fault::Epsilon(1e-5), ".between", "The epsilon"),
        (Fault::TanhGelu, ".ff", "GELU's form"),
        (Fault::Relu, ".ff", "Another activation: GELU in the base, ReLU in the new run."),
        (Fault::SwappedHeads, ".mixer", "swapped heads"),
        (Fault::RotaryLayout, ".mixer", "The rotary layout"),
        (Fault::NoMask, ".mixer", "one side has no causal mask"),
        (Fault::NoScale, ".mixer", "The scale of the scores"),
        (Fault::NotFinite, ".mixer", "The new run has NaN here"),
        (Fault::NoOffset, ".mixer", "the position's offset"),
        (Fault::NoResidual, "", "A residual"),
        (Fault::OtherWeights, ".ff.widen", "Another checkpoint"),
    ] {
        for attention in [Attention::Split, Attention::Fused, Attention::Flat, Attention::Sealed] {
            let diff = diff(original().profile(), Decoder { attention, ..with(fault) }.profile());
            let first = diff.comparison.first_divergence.as_ref();
            let layer = if attention == Attention::Flat && layer == ".mixer" { "" } else { layer };
            // The output projection mixes the heads, so only its input shows them swapped.
            let cause = if attention == Attention::Sealed && fault == Fault::SwappedHeads {
                "The order of the heads"
            } else {
                cause
            };
            let expected = format!("Model.blocks.1{layer}");
            assert_eq!(first.map(|first| &first.new), Some(&expected), "{fault:?} in {attention:?}");
            assert!(
                first.unwrap().likely_causes.concat().contains(cause),
                "{fault:?} in {attention:?}\n{diff}"
            );
        }
    }
}

#[test]
fn a_fault_beside_a_sealed_attention_is_in_the_layer_that_calls_the_parts() {
    let base = Decoder { attention: Attention::Sealed, ..original() };
    let new = Decoder { attention: Attention::Flat, ..with(Fault::NoMask) };
    let first = diff(base.profile(), new.profile()).comparison.first_divergence.unwrap();
    assert_eq!([first.base, first.new], ["Decoder.h.1.attn", "Model.blocks.1"]);
}

#[test]
fn the_errors_are_near_those_of_the_whole_tensors() {
    let [base, new] = [original(), with(Fault::Epsilon(1e-2))].map(Decoder::tape);
    let diff = diff(base.profile("torch"), new.profile("candle"));
    let outputs = diff.comparison.errors.iter().flat_map(|errors| &errors.outputs);
    let wrong: Vec<_> = outputs.filter(|output| output.pass == 0 && output.error > 1e-5).collect();
    // The norm, the MLP with its two layers, the block, all 11 pairs of the next, the head and the model.
    assert_eq!(wrong.len(), 18);
    for output in &wrong {
        let ratio = output.error / base.outputs[&output.base].error(&new.outputs[&output.new]);
        assert!((0.7..1.3).contains(&ratio), "{output:?}: {ratio}");
    }
    assert_eq!(diff.comparison.first_divergence.as_ref().unwrap().error, Some(wrong[0].error));
}

#[test]
fn the_operation_at_fault_is_named_with_its_line() {
    for (fault, operation) in [(Fault::TanhGelu, "gelu"), (Fault::RotaryLayout, "rope_i")] {
        let diff = diff(original().profile(), with(fault).profile());
        assert_says(
            &diff,
            &format!("Its `{operation}` at `src/ops.rs:7` takes what agrees, and gives what does not."),
        );
    }
    assert_says(
        &diff(original().profile(), with(Fault::Epsilon(1e-2)).profile()),
        "The layer at `src/model.rs:31`",
    );
}

#[test]
fn other_inputs_and_other_weights_are_named_as_such() {
    for new in [Decoder { input: "other", ..port() }, Decoder { extra_positions: 1, ..port() }] {
        let diff = diff(original().profile(), new.profile());
        assert_eq!(diff.comparison.first_divergence.as_ref().unwrap().cause, Cause::Inputs, "{diff}");
        assert_says(&diff, "Give both runs the same input");
    }
    let diff = diff(original().profile(), with(Fault::OtherWeights).profile());
    assert_says(&diff, "The weights of `Model.blocks.1.ff.widen` differ");
    assert!(pair(&diff, "Decoder.h.1.mlp.fc1").weights_error > Some(1.0));
    assert_eq!(pair(&diff, "Decoder.h.1.mlp.fc2").weights_error, Some(0.0));
}

#[test]
fn a_warm_up_on_another_input_is_skipped() {
    let warmed = |decoder| diff(original().profile(), Decoder { warms_up: true, ..decoder }.profile());
    assert_says(&warmed(port()), "The values agree");
    assert_says(&warmed(with(Fault::TanhGelu)), "The values first differ in `Model.blocks.1.ff`");
}

#[test]
fn quantising_is_rounding_and_hides_no_large_fault() {
    let quantised = |decoder| Decoder { is_quantised: true, ..decoder }.profile();
    assert_eq!(diff(original().profile(), quantised(port())).comparison.first_divergence, None);
    let wrong = diff(original().profile(), quantised(with(Fault::RotaryLayout)));
    assert_eq!(wrong.comparison.first_divergence.unwrap().new, "Model.blocks.1.mixer");

    // The same numbers are a fault where both sides claim f32.
    let mut claimed = quantised(port());
    claimed.weights.iter_mut().for_each(|weight| weight.tensor.dtype = "f32".into());
    assert_says(&diff(original().profile(), claimed), "The weights of `Model.blocks.0.mixer.wq` differ");
}

#[test]
fn a_run_without_values_is_not_said_to_agree() {
    let diff = diff(original().profile(), without_values(with(Fault::NoMask).profile()));
    assert!(
        diff.comparison.errors.is_none() && diff.comparison.pairs.iter().all(|pair| pair.error.is_none())
    );
    assert_says(
        &diff,
        "The values are not compared: the new run has none. Record it with `PROFILER_VALUES=1`.",
    );
}

#[test]
fn the_page_plots_each_output_and_keeps_names_as_text() {
    let named =
        serde_json::to_string(&with(Fault::NoMask).profile()).unwrap().replace("logits", "<img src=x>");
    let page = diff(original().profile(), serde_json::from_str(&named).unwrap()).to_html();
    // In each of two passes: 35 pairs, of which the first block's 11 and 4 more come before the fault.
    let count = |class: &str| page.matches(&format!("<circle class=\"{class}\"")).count();
    assert_eq!((count("agrees"), count("differs")), (2 * 15, 2 * 20));
    assert!(page.contains("&lt;img") && !page.contains("<img") && !page.contains("NaN"));
}

#[test]
fn the_page_and_markdown_name_no_home_folder() {
    let saved = serde_json::to_string(&with(Fault::TanhGelu).profile()).unwrap();
    let diff = diff(
        original().profile(),
        serde_json::from_str(&saved.replace("src/", "/home/zelda/app/src/")).unwrap(),
    );
    assert_says(&diff, "zelda");
    for shared in [diff.to_html(), diff.to_markdown(&Default::default())] {
        assert!(shared.contains("ops.rs:7") && !shared.contains("zelda"), "{shared}");
    }
}
