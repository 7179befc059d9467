//! One line for each stack: its frames joined by `;`, a space, and its self time in nanoseconds.

use std::io::{self, Write};

use crate::document::printable;
use crate::redact::Redacted;
use crate::rows::{Rows, native};
use crate::slices::sum;

#[inline]
pub(super) fn write(profile: &Redacted, out: &mut dyn Write) -> io::Result<()> {
    let rows = Rows::of(profile);
    for edge in rows.edges().iter().filter(|edge| edge.self_ns > 0) {
        let frames: Vec<_> =
            rows.stack(edge).into_iter().rev().map(|frame| label(frame.short_name, frame.suffix())).collect();
        let stack = frames.join(";");
        let parts = native::parts_of_self_time(edge.functions, edge.self_ns);
        let rest_ns = edge.self_ns - sum(&parts, |&(_, ns)| ns);
        if rest_ns > 0 {
            writeln!(out, "{stack} {rest_ns}")?;
        }
        for (function, ns) in parts {
            writeln!(out, "{stack};{} {ns}", label(&function.name, " [native]"))?;
        }
    }
    Ok(())
}

/// The format has no quoting, so what a reader would act on is spelled as a Rust escape.
#[inline]
fn label(name: &str, suffix: &str) -> String {
    let mut label = printable(name.into()).replace(';', "\\u{3b}");
    if label.trim().is_empty() {
        label = "(unnamed)".into();
    }
    // It would start a comment.
    if label.trim_start().starts_with('#') {
        label = label.replacen('#', "\\u{23}", 1);
    }
    label += suffix;
    // A second number at the end of a line would make it one of a differential graph.
    let is_number = |word: &str| word.chars().all(|character| character.is_ascii_digit() || character == '.');
    match label.trim_end().rsplit_once(' ') {
        Some((before, last)) if is_number(last) => format!("{before}\\u{{20}}{last}"),
        _ => label,
    }
}
