//! The call graph for Graphviz. Names appear only in labels; nodes are known by number.

use std::collections::HashMap;
use std::io::{self, Write};
use std::mem::discriminant;

use crate::document::printable;
use crate::redact::Redacted;
use crate::rows::{Callee, Rows};
use crate::units;

/// Graphviz rejects very long strings, and no one reads them in a box.
const LONGEST_NAME: usize = 120;

const PREAMBLE: &str = r##"digraph profile {
  rankdir=LR;
  node [fontname="Helvetica", fontsize=11, style="filled,rounded"];
  edge [fontname="Helvetica", fontsize=9, color="#666666"];"##;

#[inline]
pub(super) fn write(profile: &Redacted, out: &mut dyn Write) -> io::Result<()> {
    let rows = Rows::of(profile);
    let share = |ns: u64| rows.share(ns);
    let layers = rows.layers.iter().map(|row| (Callee::Layer(row.layer), row.name, row.sums));
    let others = rows.ops_and_scopes().iter().filter(|row| !row.is_checkpoint());
    let nodes: Vec<_> = layers.chain(others.map(|row| (row.of, row.name(), row.sums()))).collect();
    let hottest_ns = nodes.iter().map(|(.., sums)| sums.own_ns).fold(1, u64::max);

    writeln!(out, "{PREAMBLE}")?;
    for (id, &(row, short_name, sums)) in nodes.iter().enumerate() {
        let (shape, kind) = match row {
            Callee::Layer(layer) => ("box", &*layer.kind),
            Callee::Op(_) => ("ellipse", ""),
            Callee::Scope(_) => ("note", ""),
        };
        let mut name = escape(short_name);
        if !kind.is_empty() && kind != short_name {
            name += &format!(": {}", escape(kind));
        }
        let launch = if sums.launch_time { " to launch" } else { "" };
        let time =
            format!("{}{launch} ({})", units::time(sums.total_ns), units::percent(share(sums.total_ns)));
        let heat = 0.7 * sums.own_ns as f64 / hottest_ns as f64;
        writeln!(out, r#"  n{id} [shape={shape}, fillcolor="0.07 {heat:.2} 1", label="{name}\n{time}"];"#)?;
    }

    let ids: HashMap<_, _> = nodes.iter().enumerate().map(|(id, node)| (key(node.0), id)).collect();
    for edge in rows.edges() {
        let Some(caller) = edge.caller else { continue };
        writeln!(
            out,
            r#"  n{} -> n{} [style={}, penwidth={:.1}, label="{}, {}"];"#,
            ids[&key(Callee::Layer(caller))],
            ids[&key(edge.callee)],
            if edge.backward { "dashed" } else { "solid" },
            1.0 + 4.0 * share(edge.total_ns).min(1.0),
            units::counted(edge.calls, "call"),
            units::time(edge.total_ns),
        )?;
    }
    writeln!(out, "}}")
}

#[inline]
fn key(row: Callee<'_>) -> (std::mem::Discriminant<Callee<'_>>, &str) {
    (discriminant(&row), row.name())
}

/// In a label, a backslash starts a substitution and an ampersand an entity.
#[inline]
fn escape(name: &str) -> String {
    let mut name = printable(name.into());
    if let Some((end, _)) = name.char_indices().nth(LONGEST_NAME) {
        name.replace_range(end.., "…");
    }
    name.replace('\\', "\\\\").replace('"', "\\\"").replace('&', "&amp;")
}
