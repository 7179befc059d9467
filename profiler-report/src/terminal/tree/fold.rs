//! Turns layers into the tree that is shown: twins fold into one node, and a wrapper joins its only
//! child. Nothing here recurses, since a tree can be deeper than the stack.

use std::collections::HashMap;

use profiler_model::profile::{Layer, OTHER};

use super::super::sums::calls;
use super::super::{Context, sum};
use crate::rows::{TwinKey, twin_keys};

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
    let forest = Forest::new(context);
    let mut nodes = vec![Node::default()];
    let mut pending = vec![(TOP, vec![forest.top()])];
    while let Some((parent, blocks)) = pending.pop() {
        let siblings = &forest.children[blocks[0]];
        for (name, places) in forest.group(siblings) {
            // Folded blocks have one structure, so a child has the same place in each.
            let of_block = |&block: &usize| {
                places.iter().map(|&place| forest.children[block][place]).collect::<Vec<_>>()
            };
            let layers: Vec<usize> = blocks.iter().flat_map(of_block).collect();
            let kind = &forest.layers[layers[0]].kind;
            let repeats = Some(places.len()).filter(|&repeats| repeats > 1);
            let mut node = Node { name, kind, repeats, layers, parent, ..Node::default() };
            let innermost = forest.join_only_children(&mut node);
            let position = nodes.len();
            nodes[parent].children.push(position);
            nodes.push(node);
            pending.push((position, innermost));
        }
    }
    nodes
}

struct Forest<'a, 'c> {
    context: &'c Context<'a>,
    layers: &'a [Layer],
    /// For each layer, and last for the top.
    children: Vec<Vec<usize>>,
    names: Vec<&'a str>,
    /// Equal for layers that may fold.
    structures: Vec<TwinKey>,
}

impl<'a, 'c> Forest<'a, 'c> {
    fn new(context: &'c Context<'a>) -> Self {
        let layers = &context.profile.layers[..];
        let mut children = vec![Vec::new(); layers.len() + 1];
        let mut names = Vec::with_capacity(layers.len());
        for (position, (layer, parent)) in layers.iter().zip(&context.parents).enumerate() {
            children[parent.unwrap_or(layers.len())].push(position);
            let below_parent =
                parent.and_then(|parent| layer.path.strip_prefix(&layers[parent].path)?.strip_prefix('.'));
            names.push(below_parent.unwrap_or(&layer.path));
        }

        let structures = twin_keys(layers);
        Self { context, layers, children, names, structures }
    }

    fn top(&self) -> usize {
        self.layers.len()
    }

    /// The rows for these siblings, each with its name and its places among them. Twins need not
    /// be neighbours: `linears.0, norms.0, linears.1, norms.1` makes two rows.
    fn group(&self, siblings: &[usize]) -> Vec<(String, Vec<usize>)> {
        let mut families: HashMap<_, Vec<(u64, usize)>> = HashMap::new();
        for (place, &layer) in siblings.iter().enumerate() {
            if let Some((before, number, after)) =
                split_number(self.names[layer]).filter(|_| !self.context.full)
            {
                families.entry((before, after, self.structures[layer])).or_default().push((number, place));
            }
        }
        let alone = |(place, &layer): (usize, &usize)| Some((self.names[layer].to_owned(), vec![place]));
        let mut rows: Vec<_> = siblings.iter().enumerate().map(alone).collect();
        for ((before, after, _), mut family) in families {
            family.sort_unstable();
            let fewest = if before.is_empty() || before.ends_with('.') { 2 } else { FEWEST_NUMBERED_NAMES };
            for run in family.chunk_by(|a, b| b.0 - a.0 == 1).filter(|run| run.len() >= fewest) {
                let places: Vec<usize> = run.iter().map(|&(_, place)| place).collect();
                for &place in &places {
                    rows[place] = None;
                }
                let name = format!("{before}{}..{}{after}", run[0].0, run[run.len() - 1].0);
                rows[run[0].1] = Some((name, places));
            }
        }
        rows.into_iter().flatten().collect()
    }

    /// Returns the layers whose children are the node's children.
    fn join_only_children(&self, node: &mut Node<'a>) -> Vec<usize> {
        let mut outer = node.layers.clone();
        while !self.context.full && self.children[outer[0]].len() == 1 {
            let inner: Vec<usize> = outer.iter().map(|&layer| self.children[layer][0]).collect();
            if !self.only_wraps(&node.layers, &inner) {
                break;
            }
            let kind = &self.layers[inner[0]].kind;
            // `query: Linear` around `inner: Linear` is one layer to whoever wrote the model.
            if kind != node.kind || !self.children[inner[0]].is_empty() {
                node.name.extend([" › ", self.names[inner[0]]]);
                node.joined = true;
            }
            node.kind = kind;
            node.wrapped.extend(&inner);
            outer = inner;
        }
        outer
    }

    /// Whether the figures of `outer` tell the story of `inner` too.
    fn only_wraps(&self, outer: &[usize], inner: &[usize]) -> bool {
        let total = |layers: &[usize], of: fn(&Layer) -> u64| {
            sum(layers.iter().map(|&layer| of(&self.layers[layer])))
        };
        let Some(around_ns) = total(outer, Layer::total_ns).checked_sub(total(inner, Layer::total_ns)) else {
            return false;
        };
        let works_too =
            around_ns > total(outer, Layer::total_ns) / 4 && self.context.share(around_ns) >= 0.01;
        self.names[inner[0]] != OTHER && total(outer, calls) == total(inner, calls) && !works_too
    }
}

/// Splits a name around its last index (`blocks.3.norm`), or else the number at its end (`block3`).
fn split_number(name: &str) -> Option<(&str, u64, &str)> {
    let is_digit = |character: char| character.is_ascii_digit();
    let mut end = name.len();
    let index = name.rsplit('.').find_map(|segment| {
        let range = end - segment.len()..end;
        end = range.start.saturating_sub(1);
        (!segment.is_empty() && segment.chars().all(is_digit)).then_some(range)
    });
    let digits = index.unwrap_or(name.trim_end_matches(is_digit).len()..name.len());
    let padded = digits.len() > 1 && name[digits.clone()].starts_with('0');
    let number = name[digits.clone()].parse().ok().filter(|_| !padded)?;
    Some((&name[..digits.start], number, &name[digits.end..]))
}
