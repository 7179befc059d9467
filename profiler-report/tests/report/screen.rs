//! Reads the terminal report as its user does: by section, row and column.

use profiler_model::profile::Profile;
use profiler_report::{Report, View};

pub fn render(profile: &Profile, view: View) -> String {
    Report::new(profile.clone()).render(&view)
}

/// The lines below the heading that starts with `title`, up to the next blank line.
pub fn section<'a>(text: &'a str, title: &str) -> Vec<&'a str> {
    let block = text.split("\n\n").find(|block| block.starts_with(&format!("{title} ")));
    block.unwrap_or_else(|| panic!("no {title} in\n{text}")).lines().skip(1).collect()
}

/// Asserts that the rows below a table's header start with these labels, in this order.
#[track_caller]
pub fn assert_rows(text: &str, title: &str, labels: &[&str]) {
    let rows = &section(text, title)[1..];
    let starts = |(row, label): (&&str, &&str)| format!("{row} ").starts_with(&format!("{label} "));
    assert!(rows.len() >= labels.len() && rows.iter().zip(labels).all(starts), "not {labels:?} in\n{text}");
}

/// The figure under a right-aligned `header`, in the first row that contains `label`.
#[track_caller]
pub fn cell(text: &str, title: &str, label: &str, header: &str) -> String {
    let lines = section(text, title);
    let start = format!("{} ", lines[0]).find(&format!(" {header} "));
    let start = start.unwrap_or_else(|| panic!("no {header} in\n{text}"));
    let end = lines[0][..start].chars().count() + 1 + header.chars().count();
    let row =
        lines[1..].iter().find(|row| row.contains(label)).unwrap_or_else(|| panic!("no {label} in\n{text}"));
    let up_to_end: String = format!("{row:end$}").chars().take(end).collect();
    up_to_end.rsplit(' ').next().unwrap().into()
}

/// The text with its lines joined, so that a sentence is found wherever it wraps.
pub fn prose(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}
