//! The docs agree with the code and with each other.

use profiler_model::config::Settings;
use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

const ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../..");

fn read(path: impl AsRef<Path>) -> String {
    fs::read_to_string(Path::new(ROOT).join(path)).unwrap()
}

fn pages() -> impl Iterator<Item = PathBuf> {
    let docs = fs::read_dir(Path::new(ROOT).join("docs")).unwrap();
    let docs = docs.map(|entry| Path::new("docs").join(entry.unwrap().file_name()));
    docs.filter(|page| page.extension().is_some_and(|extension| extension == "md"))
        .chain(["README.md".into(), "profiler-macros/attributes.md".into()])
}

/// What GitHub makes of a page's headings.
fn anchors(page: &str) -> Vec<String> {
    let anchor = |heading: &str| {
        let kept = heading.trim_start_matches('#').trim().replace(' ', "-").to_lowercase();
        kept.replace(|character: char| !character.is_alphanumeric() && character != '-', "")
    };
    page.lines().filter(|line| line.starts_with('#')).map(anchor).collect()
}

#[test]
fn the_settings_page_lists_every_setting_and_no_other() {
    let page = read("docs/settings.md");
    let listed = page.lines().filter_map(|line| line.strip_prefix("| `")?.split('`').next());
    let variables = Settings::NAMES.iter().map(|&(_, variable)| variable);
    assert_eq!(listed.collect::<BTreeSet<_>>(), variables.collect());
    for (name, variable) in Settings::NAMES {
        assert_eq!(format!("PROFILER_{}", name.to_uppercase()), *variable);
    }
}

#[test]
fn every_page_with_an_example_is_compiled() {
    let compiled = include_str!("../src/lib.rs");
    for page in pages().filter(|page| read(page).contains("```rust")) {
        assert!(compiled.contains(page.file_name().unwrap().to_str().unwrap()), "{page:?}");
    }
}

#[test]
fn every_link_leads_somewhere() {
    for page in pages() {
        let text = read(&page);
        let links = text.split("](").skip(1).filter_map(|rest| rest.split(')').next());
        for link in links.filter(|link| !link.contains("://")) {
            let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { page.clone() } else { page.with_file_name(file) };
            assert!(Path::new(ROOT).join(&target).exists(), "{link} in {page:?}");
            assert!(
                anchor.is_empty() || anchors(&read(target)).contains(&anchor.into()),
                "{link} in {page:?}"
            );
        }
    }
}
