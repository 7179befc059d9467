//! Chooses the nodes that fit a number of rows, the slowest first, and puts them in order.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use profiler_model::profile::OTHER;

use super::fold::{Node, TOP};
use super::rest;
use crate::sections::MATTERS;
use crate::slices::pick;

/// Deeper rows show their depth in place of their first guides.
const MOST_GUIDES: usize = 8;
/// A longer tree leaves the first screen, so what takes next to no time is not opened in it.
const FEW_ROWS: usize = 24;

pub(super) struct Row {
    /// The tree's lines to the left of the name.
    pub(super) guides: String,
    pub(super) content: Content,
}

pub(super) enum Content {
    Node(usize),
    /// A node whose children are all cut.
    Closed(usize),
    /// A parent's children that are cut, with its time outside all its children.
    Rest(usize, Vec<usize>),
}

/// A `depth` shows all rows down to it, whatever the `limit`.
pub(super) fn rows(nodes: &[Node], limit: Option<usize>, depth: Option<usize>) -> Vec<Row> {
    let shown = match (limit, depth) {
        (Some(limit), None) => choose(nodes, limit),
        _ => within(nodes, depth.unwrap_or(usize::MAX)),
    };
    let contents_below = |node: usize| {
        let mut contents = Vec::new();
        let mut cut = Vec::new();
        for &child in &nodes[node].children {
            match &nodes[child].children {
                _ if !shown[child] => cut.push(child),
                below if !below.is_empty() && !below.iter().any(|&node| shown[node]) => {
                    contents.push(Content::Closed(child))
                }
                _ => contents.push(Content::Node(child)),
            }
        }
        if !cut.is_empty() || !contents.is_empty() && rest::is_visible(nodes, node) {
            contents.push(Content::Rest(node, cut));
        }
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
    for (level, remaining) in (first..).zip(&levels[first..]) {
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
    for position in 1..nodes.len() {
        depths[position] = depths[nodes[position].parent] + 1;
    }
    pick(&depths, |&depth| Some(depth <= deepest))
}

fn choose(nodes: &[Node], limit: usize) -> Vec<bool> {
    // A parent can be open, or faster than children on several threads, and must not hide them.
    let mut weights = pick(nodes, |node| Some(node.weight));
    let mut below = vec![0.0; nodes.len()];
    let mut holds_other = pick(nodes, |node| Some(node.name == OTHER));
    for position in (1..nodes.len()).rev() {
        let parent = nodes[position].parent;
        weights[position] = weights[position].max(below[position]);
        below[parent] += weights[position];
        holds_other[parent] |= holds_other[position];
    }
    let has_rest: Vec<bool> = (0..nodes.len()).map(|node| rest::is_visible(nodes, node)).collect();
    let offer_children = |candidates: &mut BinaryHeap<_>, parent: usize| {
        if parent == TOP || nodes.len() <= FEW_ROWS || weights[parent] >= MATTERS || holds_other[parent] {
            for &node in &nodes[parent].children {
                // The bits of a float that is not negative have its order.
                candidates.push((nodes[node].name == OTHER, weights[node].to_bits(), Reverse(node)));
            }
        }
    };

    let mut shown = vec![false; nodes.len()];
    let mut cut_children = pick(nodes, |node| Some(node.children.len()));
    let mut candidates = BinaryHeap::new();
    offer_children(&mut candidates, TOP);
    let mut used = 0;
    let mut full = false;
    while let Some((_, _, Reverse(node))) = candidates.pop() {
        let parent = nodes[node].parent;
        // The first child brings the row of the rest with it. The last takes that over, if nothing else is in it.
        let is_first = cut_children[parent] == nodes[parent].children.len();
        let cost = usize::from(is_first) + usize::from(cut_children[parent] > 1 || has_rest[parent]);
        full |= used + cost > limit;
        if cost == 0 || !full {
            used += cost;
            shown[node] = true;
            cut_children[parent] -= 1;
            offer_children(&mut candidates, node);
        }
    }
    shown
}
