//! Chooses the nodes that fit a number of rows, the slowest first, and puts them in order.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use profiler_model::profile::OTHER;

use super::fold::{Node, TOP};

/// Deeper rows show their depth in place of their first guides.
const MOST_GUIDES: usize = 8;

pub(super) struct Row {
    /// The tree's lines to the left of the name.
    pub(super) guides: String,
    pub(super) content: Content,
}

pub(super) enum Content {
    Node(usize),
    /// A node whose children are all cut.
    Closed(usize),
    /// The siblings that are cut.
    Rest(Vec<usize>),
}

/// A `depth` shows all rows down to it, whatever the `limit`.
pub(super) fn rows(nodes: &[Node], times: &[u64], limit: Option<usize>, depth: Option<usize>) -> Vec<Row> {
    let shown = match (limit, depth) {
        (Some(limit), None) => choose(nodes, times, limit),
        _ => within(nodes, depth.unwrap_or(usize::MAX)),
    };
    let contents_below = |node: usize| {
        let (kept, cut): (Vec<_>, Vec<_>) = nodes[node].children.iter().partition(|&&child| shown[child]);
        let content = |child: usize| match &nodes[child].children {
            below if !below.is_empty() && !below.iter().any(|&node| shown[node]) => Content::Closed(child),
            _ => Content::Node(child),
        };
        let mut contents: Vec<_> = kept.into_iter().map(content).collect();
        contents.extend((!cut.is_empty()).then_some(Content::Rest(cut)));
        contents.into_iter()
    };

    let mut rows = Vec::new();
    let mut levels = vec![contents_below(TOP)];
    while let Some(level) = levels.last_mut() {
        let Some(content) = level.next() else {
            levels.pop();
            continue;
        };
        let guides = guides(&levels[1..]);
        if let Content::Node(node) = content {
            levels.push(contents_below(node));
        }
        rows.push(Row { guides, content });
    }
    rows
}

fn guides(levels: &[impl ExactSizeIterator]) -> String {
    let depth = levels.len();
    let (mut guides, first) = if depth > MOST_GUIDES {
        (format!("{depth:>4}… "), depth - (MOST_GUIDES - 3))
    } else {
        (String::new(), 0)
    };
    for (level, remaining) in levels.iter().enumerate().skip(first) {
        guides += match (level + 1 == depth, remaining.len() > 0) {
            (true, true) => "├ ",
            (true, false) => "└ ",
            (false, true) => "│ ",
            (false, false) => "  ",
        };
    }
    guides
}

fn within(nodes: &[Node], deepest: usize) -> Vec<bool> {
    let mut depths = vec![0; nodes.len()];
    for (position, node) in nodes.iter().enumerate().skip(1) {
        depths[position] = depths[node.parent] + 1;
    }
    depths.into_iter().map(|depth| depth <= deepest).collect()
}

fn choose(nodes: &[Node], times: &[u64], limit: usize) -> Vec<bool> {
    // A parent can be open, or faster than children on several threads, and must not hide them.
    let mut weights = times.to_vec();
    let mut below = vec![0_u64; nodes.len()];
    for (position, node) in nodes.iter().enumerate().skip(1).rev() {
        weights[position] = weights[position].max(below[position]);
        below[node.parent] = below[node.parent].saturating_add(weights[position]);
    }
    let candidate = |&node: &usize| (nodes[node].name == OTHER, weights[node], Reverse(node));

    let mut shown = vec![false; nodes.len()];
    let mut cut_children: Vec<usize> = nodes.iter().map(|node| node.children.len()).collect();
    let mut candidates: BinaryHeap<_> = nodes[TOP].children.iter().map(candidate).collect();
    let (mut used, mut full) = (0, false);
    while let Some((_, _, Reverse(node))) = candidates.pop() {
        let parent = nodes[node].parent;
        // Siblings that are partly cut take one more row, which their last one gets for itself.
        let is_first = cut_children[parent] == nodes[parent].children.len();
        let cost = usize::from(is_first) + usize::from(cut_children[parent] > 1);
        full |= used + cost > limit;
        if cost == 0 || !full {
            used += cost;
            shown[node] = true;
            cut_children[parent] -= 1;
            candidates.extend(nodes[node].children.iter().map(candidate));
        }
    }
    shown
}
