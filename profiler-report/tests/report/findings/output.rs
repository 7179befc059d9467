use profiler_model::profile::OpCategory::Copy;
use profiler_report::{Format, View};

use super::memory::leaking;
use super::numerics::with_non_finite;
use super::*;
use crate::exports::bytes;
use crate::screen::{prose, render, section};

/// Of 200 ms, loading takes 40 and a copy in the last block 110.
fn troubled() -> Profile {
    let copy = |index| (index == 4).then(|| moving("repeat_kv", Copy, 11 * MS, &[&[8]], &[32]));
    let slow = with_scope(net(|index, name| layer(name, "Block", MS, copy(index))), "data", 40 * MS);
    let mut profile = in_candle(with_non_finite(leaking(slow), true), false);
    profile.memory.peak = Some(make!(HeapPeak { bytes: 100 * MB }));
    analysed(profile)
}

#[test]
fn faults_come_first_then_savings_by_their_share_of_time_or_peak() {
    use FindingRule::*;
    assert_eq!(rules(troubled()), [NonFinite, Leak, RepeatedHeads, DataLoading]);
    let priority = |finding: &Finding| finding.recommendation.as_ref().map(|it| it.priority);
    let priorities: Vec<_> = troubled().findings[2..].iter().map(priority).collect();
    assert_eq!(priorities, [Some(Priority::High), Some(Priority::Medium)]);
}

#[test]
fn json_has_the_four_fields_as_strings() {
    let json: serde_json::Value = serde_json::from_slice(&bytes(&troubled(), Format::Json)).unwrap();
    let fields = ["kind", "path", "severity"].map(|field| json["findings"][1][field].as_str().unwrap());
    assert_eq!(fields, ["leak", "Net.blocks.2", "high"]);
    assert!(json["findings"][1]["message"].is_string());
    assert_eq!(serde_json::from_value::<Profile>(json).unwrap(), troubled());
}

#[test]
fn the_terminal_report_has_the_top_three_and_the_first_of_them_above_the_tree() {
    let text = render(&troubled(), View::new());
    let words = prose(&text);
    assert!(text.find("1. NaN") < text.find("Layers ·") && !words.contains(" 4. "), "{text}");
    assert!(
        words.contains("3. Keys and values are repeated · high · saves about 110ms (55%), medium effort"),
        "{text}"
    );
    assert!(words.contains("1 more finding (Slow data loading)"), "{text}");
}

#[test]
fn the_full_report_has_every_finding_its_example_and_the_critical_path() {
    let text = render(&troubled(), View::new().full(true));
    assert!(text.contains("4. Slow data loading") && text.contains("sync_channel(4)"), "{text}");
    assert_eq!(prose(section(&text, "Critical path")[3]), "110ms 55% › repeat_kv");
}

#[test]
fn a_filter_keeps_the_findings_of_its_layers() {
    let text = render(&troubled(), View::new().filter("blocks.2"));
    assert!(text.contains("1. Memory keeps growing") && !text.contains("\n2. "), "{text}");
    assert!(!render(&troubled(), View::new().filter("blocks.0")).contains("Findings"));
}

#[test]
fn a_healthy_run_says_so_and_says_what_was_not_checked() {
    let healthy = analysed(even());
    let text = prose(&section(&render(&healthy, View::new()), "Findings").concat());
    assert!(text.starts_with("Nothing to report. Not checked: leaks"), "{text}");
    assert!(String::from_utf8(bytes(&healthy, Format::Markdown)).unwrap().contains("\nNothing to report."));
    assert!(!render(&even(), View::new()).contains("Nothing to report"), "it was not analysed");
}

#[test]
fn markdown_has_the_advice_its_example_and_the_critical_path() {
    let markdown = String::from_utf8(bytes(&troubled(), Format::Markdown)).unwrap();
    for part in [
        "**3. Keys and values are repeated (high)** in `Net.blocks.4`, `src/model.rs:25`: `repeat_kv` in",
        "(saves about 110ms (55%), medium effort, high priority.)\n\n    /// `keys` keeps",
        "- `forward` 160ms (80%)\n  - `Net` 160ms (80%)\n",
    ] {
        assert!(markdown.contains(part), "{markdown}");
    }
}

#[test]
fn real_architectures_hear_only_of_what_is_slow_in_them() {
    let findings = crate::models::bert().findings;
    assert!(
        matches!(&findings[..], [only] if only.message.contains("`gelu_erf` loses most")),
        "{findings:#?}"
    );
    assert_eq!(crate::models::resnet18().findings, []);
}

#[test]
fn the_top_three_repeat_no_advice() {
    let mut profile = troubled();
    let leak = profile.findings[1].clone();
    profile.findings.splice(1..1, [leak.clone(), leak]);
    let text = prose(&render(&profile, View::new()));
    assert!(
        text.contains("3. Keys and values") && text.contains("3 more findings (Memory keeps growing,"),
        "{text}"
    );
}
