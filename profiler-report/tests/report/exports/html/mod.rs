//! `report.html`. The tests of what it shows are in `tests/browser`, and read the pages written here.

mod decoder;
mod generation;
mod training;

use std::fs;
use std::path::Path;

use proptest::strategy::{Strategy, ValueTree};
use proptest::test_runner::TestRunner;

use super::*;
use crate::hostile::{any_profile, chain};
use crate::models::bert;

/// 100 blocks of 99 layers under one root, each slower than the one before, and 10,000 scopes.
fn large() -> Profile {
    let expert =
        |block: u64, index: u64| leaf(&format!("experts.{index}"), "Linear", 1_000 + 100 * block + index);
    let block =
        |block| layer(&format!("blocks.{block}"), "Block", 100, (0..99).map(|index| expert(block, index)));
    let mut profile = profile(&layer("Net", "Net", 100, (0..100).map(block)));
    let scope = |index: u64| make!(Scope { name: format!("scope {index}"), pass: timed(1 + index) });
    profile.scopes = (0..10_000).map(scope).collect();
    profile
}

/// Every field of text that [`hostile`] leaves out holds markup too.
fn marked_up() -> Profile {
    const MARKUP: &str = "<!--<script></script><img src=x>";
    let (mut profile, rich) = (hostile(), serde_json::to_string(&training::profile()).unwrap());
    let texts = ["train", "load batch", "Card", "Mlp", "prefetch", "Load ahead", "waiting", "src/main.rs"];
    let rich =
        texts.iter().fold(rich, |json, text| json.replace(&format!("\"{text}"), &format!("\"{MARKUP}")));
    let rich: Profile = serde_json::from_str(&rich).unwrap();
    (profile.phases, profile.steps, profile.system) = (rich.phases, rich.steps, rich.system);
    (profile.memory, profile.critical_path) = (rich.memory, rich.critical_path);
    profile.generation = generation::profile().generation;
    profile.generation.as_mut().unwrap().model = MARKUP.into();
    profile.findings.extend(rich.findings);
    profile
}

fn merged() -> Profile {
    let member = |rank: u32| make!(Member { rank: Some(rank), pass_ns: Some(1e6 * f64::from(1 + 2 * rank)) });
    let mut profile = small();
    profile.merged = Some(make!(Merged {
        members: vec![member(0), member(1)],
        spreads: vec![make!(Spread { path: "Net".into(), mean_ns: 2e6, max_ns: 3e6, slowest: 1 })],
        straggler: Some(make!(Straggler { member: 1, ratio: 3.0 })),
    }));
    profile.thresholds = Some(Thresholds::default());
    profile.steps = training::profile().steps;
    let steps = profile.steps.as_mut().unwrap();
    (steps.count, steps.history) = (1_200, Vec::new());
    profile
}

fn brief() -> Profile {
    let mut profile = small();
    profile.system.sampling = Some(make!(Sampling { interval_ns: 250_000_000 }));
    profile
}

#[cfg(feature = "runs")]
fn write_diff(pages: &Path) {
    let run = |name: &str, slowdown: u64| {
        let block = |name, ns| layer(name, "Block", 1_000, [leaf("mlp", "Mlp", ns)]);
        let blocks = [block("first", 100_000 + slowdown), block("second", 100_000 + slowdown / 100)];
        let mut profile = profile(&layer("Net", "Net", 1_000, blocks));
        (profile.run.name, profile.run.phase) = (Some(name.into()), Some("eval".into()));
        Report::new(profile)
    };
    let diff = profiler_report::runs::diff(&run("before", 0), &run("after", 100_000));
    fs::write(pages.join("diff.html"), diff.to_html()).unwrap();
}

#[test]
fn a_saved_run_holds_the_page() {
    let dir = tempfile::tempdir().unwrap();
    let run = Report::new(small()).save(dir.path()).unwrap();
    assert_eq!(fs::read(run.join("report.html")).unwrap(), bytes(&small(), Format::Html));
}

#[test]
fn no_name_adds_a_tag() {
    let tags = |profile| text(&profile, Format::Html).matches('<').count();
    assert_eq!(tags(marked_up()), tags(Profile::default()));
}

#[test]
fn a_rows_signatures_do_not_swell_the_page() {
    let size = |signatures| {
        let mut profile = small();
        let pass = &mut profile.ops[0].pass;
        pass.signatures = vec![pass.signatures[0].clone(); signatures];
        bytes(&profile, Format::Html).len()
    };
    assert!(size(1_000) < size(10) + 10);
}

#[test]
fn the_page_works_in_chromium() {
    test_in("chromium");
}

#[test]
fn the_page_works_in_firefox() {
    test_in("firefox");
}

fn test_in(browser: &str) {
    let pages = Path::new(env!("CARGO_TARGET_TMPDIR")).join("pages").join(browser);
    let _ = fs::remove_dir_all(&pages);
    fs::create_dir_all(&pages).unwrap();
    let write = |name: &str, profile| {
        fs::write(pages.join(name).with_extension("html"), bytes(&profile, Format::Html)).unwrap();
    };
    write("small", small());
    write("bert", bert());
    write("training", training::profile());
    write("decoder", decoder::profile());
    write("generation", generation::profile());
    write("uncached", generation::uncached());
    write("phase", Report::new(training::profile()).phase("eval").unwrap().profile().clone());
    write("brief", brief());
    write("large", large());
    write("deep", chain(1_024));
    write("names", marked_up());
    write("merged", merged());
    write("waited", crate::launches::product(false));
    write("launched", crate::launches::product(true));
    write("device", crate::device_time::busy(DeviceMethod::Cupti));
    write("loader", crate::sections::beside_a_loader(54_000_000));
    write("partial", crate::partial::net(false));
    write("whole", crate::partial::net(true));
    write("entries", crate::paths::translator());
    write("sampled", crate::native::sampled());
    write("empty", Profile::default());
    let mut runner = TestRunner::deterministic();
    for index in 0..6 {
        write(&format!("inconsistent-{index}"), any_profile().new_tree(&mut runner).unwrap().current());
    }
    let names: Vec<_> = HOSTILE_NAMES.iter().copied().map(spelled_out).collect();
    fs::write(pages.join("names.json"), serde_json::to_vec(&names).unwrap()).unwrap();
    #[cfg(feature = "runs")]
    write_diff(&pages);

    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/browser/all.js");
    let Some(log) = run_tool("node", &[script, pages.to_str().unwrap(), browser], &[]) else { return };
    eprintln!("{log}");
}
