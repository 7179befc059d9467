//! The call graph for Graphviz. Names appear only in labels; nodes are known by number.

use std::collections::HashMap;
use std::io::{self, Write};
use std::mem::discriminant;

use profiler_model::profile::Profile;

use super::stacks::{Frame, Stacks};
use crate::document::printable;
use crate::graph::{self, Callee};
use crate::redact::Redacted;
use crate::rows::own_times;
use crate::terminal::{units, whole_ns};

/// Graphviz rejects very long strings, and no one reads them in a box.
const LONGEST_NAME: usize = 120;

const PREAMBLE: &str = r##"digraph profile {
  rankdir=LR;
  node [fontname="Helvetica", fontsize=11, style="filled,rounded"];
  edge [fontname="Helvetica", fontsize=9, color="#666666"];"##;

struct Node<'a> {
    row: Callee<'a>,
    total_ns: u64,
    own_ns: u64,
}

pub(super) fn write(profile: &Redacted, out: &mut dyn Write) -> io::Result<()> {
    let whole_ns = whole_ns(profile).max(1);
    let share = |ns: u64| ns as f64 / whole_ns as f64;
    let (nodes, stacks) = (nodes(profile), Stacks::new(profile));
    let hottest_ns = nodes.iter().map(|node| node.own_ns).fold(1, u64::max);

    writeln!(out, "{PREAMBLE}")?;
    for (id, node) in nodes.iter().enumerate() {
        let (shape, kind, parent) = match node.row {
            Callee::Layer(layer) => ("box", &*layer.kind, stacks.parent(layer)),
            Callee::Op(_) => ("ellipse", "", None),
            Callee::Scope(_) => ("note", "", None),
        };
        let frame = Frame { row: node.row, parent, backward: false };
        let mut name = escape(frame.short_name());
        if !kind.is_empty() && kind != frame.short_name() {
            name += &format!(": {}", escape(kind));
        }
        let time = format!("{} ({})", units::time(node.total_ns), units::percent(share(node.total_ns)));
        let heat = 0.7 * node.own_ns as f64 / hottest_ns as f64;
        writeln!(out, r#"  n{id} [shape={shape}, fillcolor="0.07 {heat:.2} 1", label="{name}\n{time}"];"#)?;
    }

    let ids: HashMap<_, _> = nodes.iter().enumerate().map(|(id, node)| (key(node.row), id)).collect();
    for edge in graph::edges(profile) {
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

fn nodes(profile: &Profile) -> Vec<Node<'_>> {
    let layers = profile.layers.iter().zip(own_times(profile));
    let layers = layers.map(|(layer, own)| (Callee::Layer(layer), layer.total_ns(), own.both()));
    let ops = profile.ops.iter().map(|op| (Callee::Op(op), &op.pass));
    let scopes = profile.scopes.iter().filter(|scope| !scope.checkpoint);
    let scopes = scopes.map(|scope| (Callee::Scope(scope), &scope.pass));
    let others = ops.chain(scopes).map(|(row, pass)| (row, pass.total_ns, pass.self_ns));
    layers.chain(others).map(|(row, total_ns, own_ns)| Node { row, total_ns, own_ns }).collect()
}

fn key(row: Callee<'_>) -> (std::mem::Discriminant<Callee<'_>>, &str) {
    (discriminant(&row), row.name())
}

/// In a label, a backslash starts a substitution and an ampersand an entity.
fn escape(name: &str) -> String {
    let mut name = printable(name.into());
    if let Some((end, _)) = name.char_indices().nth(LONGEST_NAME) {
        name.replace_range(end.., "…");
    }
    name.replace('\\', "\\\\").replace('"', "\\\"").replace('&', "&amp;")
}
