//! One line for each stack: its frames joined by `;`, a space, and its self time in nanoseconds.

use std::io::{self, Write};

use crate::document::printable;
use crate::redact::Redacted;
use crate::rows::{Frame, Rows};

#[inline]
pub(super) fn write(profile: &Redacted, out: &mut dyn Write) -> io::Result<()> {
    let rows = Rows::of(profile);
    for edge in rows.edges().iter().filter(|edge| edge.self_ns > 0) {
        let frames: Vec<_> = rows.stack(edge).into_iter().rev().map(label).collect();
        writeln!(out, "{} {}", frames.join(";"), edge.self_ns)?;
    }
    Ok(())
}

/// The format has no quoting, so what a reader would act on is spelled as a Rust escape.
#[inline]
fn label(frame: Frame) -> String {
    let mut label = printable(frame.short_name.into()).replace(';', "\\u{3b}");
    if label.trim().is_empty() {
        label = "(unnamed)".into();
    }
    // It would start a comment.
    if label.trim_start().starts_with('#') {
        label = label.replacen('#', "\\u{23}", 1);
    }
    label += frame.suffix();
    // A second number at the end of a line would make it one of a differential graph.
    let is_number = |word: &str| word.chars().all(|character| character.is_ascii_digit() || character == '.');
    match label.trim_end().rsplit_once(' ') {
        Some((before, last)) if is_number(last) => format!("{before}\\u{{20}}{last}"),
        _ => label,
    }
}
