//! The last row below a node: its time outside the rows that are shown.

use super::fold::{Node, Role, TOP};
use crate::document::{Style, Text};
use crate::rows::Sums;
use crate::sections::Context;
use crate::slices::{pick, sum, total};
use crate::units;

/// A smaller part of a parent is lost in the rounding of its figures.
const VISIBLE: f64 = 0.01;

/// A node's time in none of its children.
fn remainder_ns(nodes: &[Node], node: usize) -> u64 {
    nodes[node].sums.total_ns.saturating_sub(sum(&nodes[node].children, |&child| nodes[child].sums.total_ns))
}

/// The part of that which goes into a row of cut children.
fn counted_remainder_ns(nodes: &[Node], node: usize) -> u64 {
    if node != TOP || is_visible(nodes, TOP) { remainder_ns(nodes, node) } else { 0 }
}

fn remainder_each_ns(nodes: &[Node], node: usize, period: usize) -> Option<f64> {
    let in_children = total(&nodes[node].children, |&child| nodes[child].each_ns[period].unwrap_or(0.0));
    Some((nodes[node].each_ns[period]? - in_children).max(0.0))
}

/// Whether a node's children alone would visibly fall short of it.
pub(super) fn is_visible(nodes: &[Node], node: usize) -> bool {
    let Node { sums, each_ns, children, .. } = &nodes[node];
    let is_short =
        |period: usize| remainder_each_ns(nodes, node, period) > each_ns[period].map(|ns| VISIBLE * ns);
    // The time of a root that is still open is not in the total yet, while that of its children is.
    let is_known = node != TOP || children.iter().all(|&root| nodes[root].sums.finished);
    is_known
        && (remainder_ns(nodes, node) as f64 > VISIBLE * sums.total_ns as f64
            || (0..each_ns.len()).any(is_short))
}

pub(super) fn children_overlap(nodes: &[Node], node: usize) -> bool {
    let Node { sums, children, .. } = &nodes[node];
    sums.finished
        && total(children, |&child| nodes[child].sums.total_ns as f64)
            > (1.0 + VISIBLE) * sums.total_ns as f64
}

pub(super) fn label(nodes: &[Node], parent: usize, cut: &[usize], cut_layers: u64) -> Text {
    let legend = if parent == TOP {
        "rest, beside the roots: small operations and scopes outside every layer"
    } else {
        "rest: self time and small operations"
    };
    if cut_layers == 0 {
        return Text::styled(Style::Faint, "(rest)").legend(legend);
    }
    let text = Text::styled(Style::Faint, format!("… {}", units::counted(cut_layers, "more layer")));
    let cut_ns = total(cut, |&node| nodes[node].sums.total_ns as f64);
    let has_rest = counted_remainder_ns(nodes, parent) as f64 > VISIBLE * cut_ns
        || cut.iter().any(|&node| !matches!(nodes[node].role, Role::Layers));
    if has_rest { text.then(Style::Faint, ", rest").legend(legend) } else { text }
}

/// The sums and the time of one pass, for the children that are `cut` and the parent's remainder together.
pub(super) fn figures(
    context: &Context,
    nodes: &[Node],
    parent: usize,
    cut: &[usize],
) -> (Sums, Vec<Option<f64>>) {
    let above = &nodes[parent];
    let mut sums = Sums::default();
    for &node in cut {
        sums.add(&nodes[node].sums);
    }
    // Roots can have different numbers of passes.
    let mut each_ns = vec![None; above.each_ns.len()];
    if parent != TOP {
        for (period, each_ns) in each_ns.iter_mut().enumerate() {
            let in_cut = total(cut, |&node| nodes[node].each_ns[period].unwrap_or(0.0));
            *each_ns =
                Some(in_cut + remainder_each_ns(nodes, parent, period).unwrap_or(0.0)).filter(|&ns| ns > 0.0);
        }
    }
    let remainder_ns = counted_remainder_ns(nodes, parent);
    if remainder_ns == 0 {
        return (sums, each_ns);
    }
    let mut is_cut = cut.iter().peekable();
    let shown = pick(&above.children, |child| is_cut.next_if_eq(&child).is_none().then_some(&nodes[*child]));
    // What the parent has beyond the rows that are shown, if each of those has the figure.
    let beyond = |figure: fn(&Sums) -> Option<u128>| {
        shown.iter().try_fold(figure(&above.sums)?, |left, child| left.checked_sub(figure(&child.sums)?))
    };
    let own_params = sum(&[&above.layers[..], &above.wrapped[..]].concat(), |&layer| {
        context.rows.layers[layer].layer.params.unwrap_or(0)
    });
    let backward_ns = above
        .sums
        .backward_ns
        .map(|ns| ns.saturating_sub(sum(&shown, |child| child.sums.backward_ns.unwrap_or(0))));
    let rest = Sums {
        finished: true,
        total_ns: sums.total_ns.saturating_add(remainder_ns),
        self_ns: sums.self_ns.saturating_add(remainder_ns),
        own_ns: sums.own_ns.saturating_add(remainder_ns),
        backward_ns: backward_ns.filter(|&ns| ns > 0),
        launch_time: above.sums.launch_time,
        blurred: context.rows.is_blurred(),
        time_partial: above.sums.time_partial,
        flops: beyond(|sums| sums.flops).filter(|&flops| flops > 0),
        flops_partial: above.sums.flops_partial,
        allocated_bytes: beyond(|sums| sums.allocated_bytes.map(u128::from)).map(|bytes| bytes as u64),
        params: Some(sums.params.unwrap_or(0).saturating_add(own_params)),
        params_partial: sums.params_partial,
        ..Sums::default()
    };
    (rest, each_ns)
}
