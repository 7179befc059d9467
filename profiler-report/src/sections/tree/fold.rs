//! Turns layers into the tree that is shown: twins fold into one node, and a wrapper joins its only
//! child. Nothing here recurses, since a tree can be deeper than the stack.

use profiler_model::profile::OTHER;

use crate::rows::{LayerRow, index_in};
use crate::sections::Context;
use crate::slices::{Groups, pick, sort_by};

/// The node above the roots. It stands for no layer.
pub(super) const TOP: usize = 0;
/// `block0` to `block11` are repeats; `conv1` and `conv2` are just names.
const FEWEST_NUMBERED_NAMES: usize = 4;

/// One row of the tree. A node always comes after its parent.
#[derive(Default)]
pub(super) struct Node<'a> {
    pub(super) name: String,
    pub(super) kind: &'a str,
    /// How many siblings were folded into this node, if any were.
    pub(super) repeats: Option<usize>,
    /// The name goes on to that of an only child.
    pub(super) joined: bool,
    /// The positions of the layers that it stands for: one for each folded block.
    pub(super) layers: Vec<usize>,
    /// The only children that joined those layers.
    pub(super) wrapped: Vec<usize>,
    pub(super) parent: usize,
    pub(super) children: Vec<usize>,
}

pub(super) fn build<'a>(context: &Context<'a>) -> Vec<Node<'a>> {
    let layers = &context.rows.layers;
    let roots: Vec<usize> = (0..layers.len()).filter(|&layer| layers[layer].parent.is_none()).collect();
    let mut nodes = vec![Node::default()];
    // Each node with the children of each block that it stands for.
    let mut pending = vec![(TOP, vec![&roots])];
    while let Some((parent, blocks)) = pending.pop() {
        for (name, places) in group(context, blocks[0]) {
            let repeats = Some(places.len()).filter(|&repeats| repeats > 1);
            let mut node = Node { name, repeats, parent, ..Node::default() };
            // Twins have one structure, so a child has the same place in each.
            for children in &blocks {
                for &place in &places {
                    node.layers.push(children[place]);
                }
            }
            node.kind = &layers[node.layers[0]].layer.kind;
            let innermost = join_only_children(context, &mut node);
            let position = nodes.len();
            nodes[parent].children.push(position);
            nodes.push(node);
            pending.push((position, pick(&innermost, |&layer| Some(&layers[layer].children))));
        }
    }
    nodes
}

/// The rows for these siblings, each with its name and its places among them. Twins need not be
/// neighbours: `linears.0, norms.0, linears.1, norms.1` makes two rows.
fn group(context: &Context, siblings: &[usize]) -> Vec<(String, Vec<usize>)> {
    let mut rows = Vec::new();
    let mut numbered = Vec::new();
    let mut families = Groups::default();
    for (place, &layer) in siblings.iter().enumerate() {
        let LayerRow { name, twins, .. } = context.rows.layers[layer];
        let (before, number, after) = split_number(name).unwrap_or((name, 0, ""));
        if !context.view.full && before != name {
            families.add((before, after, twins), place);
        }
        rows.push((name.to_owned(), vec![place]));
        numbered.push((before, number, after));
    }
    let number = |place: usize| numbered[place].1;
    for family in &mut families.members {
        sort_by(family, |&one, &other| number(one).cmp(&number(other)));
        let (before, _, after) = numbered[family[0]];
        let fewest = if before.is_empty() || before.ends_with('.') { 2 } else { FEWEST_NUMBERED_NAMES };
        for run in family.chunk_by(|&one, &next| number(next) - number(one) == 1) {
            if run.len() >= fewest {
                for &place in run {
                    rows[place].1.clear();
                }
                let name = format!("{before}{}..{}{after}", number(run[0]), number(run[run.len() - 1]));
                rows[run[0]] = (name, run.to_vec());
            }
        }
    }
    rows.retain(|(_, places)| !places.is_empty());
    rows
}

/// Returns the layers whose children are the node's children.
fn join_only_children<'a>(context: &Context<'a>, node: &mut Node<'a>) -> Vec<usize> {
    let layers = &context.rows.layers;
    let mut outer = node.layers.clone();
    while !context.view.full && layers[outer[0]].children.len() == 1 {
        let inner = pick(&outer, |&layer| layers[layer].children.first().copied());
        let child = &layers[inner[0]];
        if child.name == OTHER || !only_wraps(context, &node.layers, &inner) {
            break;
        }
        // `query: Linear` around `inner: Linear` is one layer to whoever wrote the model.
        if child.layer.kind != node.kind || !child.children.is_empty() {
            node.name += &format!(" › {}", child.name);
            node.joined = true;
        }
        node.kind = &child.layer.kind;
        node.wrapped.extend_from_slice(&inner);
        outer = inner;
    }
    outer
}

/// Whether the figures of `outer` tell the story of `inner` too.
fn only_wraps(context: &Context, outer: &[usize], inner: &[usize]) -> bool {
    let outer = context.rows.sums(outer, &[]);
    let inner = context.rows.sums(inner, &[]);
    let Some(around_ns) = outer.total_ns.checked_sub(inner.total_ns) else { return false };
    let works_too = around_ns > outer.total_ns / 4 && context.rows.share(around_ns) >= 0.01;
    outer.calls == inner.calls && !works_too
}

/// Splits a name around its last index (`blocks.3.norm`), or else the number at its end (`block3`).
fn split_number(name: &str) -> Option<(&str, u64, &str)> {
    let is_digit = |character: char| character.is_ascii_digit();
    let mut end = name.len();
    let index = name.rsplit('.').find_map(|segment| {
        let start = end - segment.len();
        end = start.saturating_sub(1);
        Some(start..start + index_in(segment)?.len())
    });
    let digits = index.unwrap_or(name.trim_end_matches(is_digit).len()..name.len());
    let padded = digits.len() > 1 && name[digits.clone()].starts_with('0');
    let number = name[digits.clone()].parse().ok().filter(|_| !padded)?;
    Some((&name[..digits.start], number, &name[digits.end..]))
}
