//! Finds the layers that a fold would hide: those much slower than their twins.

use std::cmp::Reverse;

use super::super::Context;
use super::fold::Node;

const TIMES_SLOWER: f64 = 1.5;
/// A smaller part of the whole time is not worth a line, and is often noise.
const LEAST_SHARE: f64 = 0.01;

#[derive(Clone, Copy)]
pub(super) struct Outlier {
    pub(super) node: usize,
    pub(super) layer: usize,
    pub(super) ns: u64,
    pub(super) median_ns: u64,
    /// How many more of its twins are slow.
    pub(super) others: usize,
}

impl Outlier {
    fn excess_ns(&self) -> u64 {
        self.ns - self.median_ns
    }
}

/// The outliers, the worst first. Each is as deep as the tree can pin the extra time down.
pub(super) fn find(context: &Context, nodes: &[Node]) -> Vec<Outlier> {
    let layers = &context.profile.layers;
    let of_node: Vec<_> = (0..nodes.len()).map(|node| slowest_twin(context, nodes, node)).collect();
    let is_inside = |inner: &Outlier, outer: &Outlier| {
        layers[inner.layer]
            .path
            .strip_prefix(&layers[outer.layer].path)
            .is_some_and(|rest| rest.starts_with('.'))
    };

    let mut found = Vec::new();
    let mut enclosing: Vec<Option<Outlier>> = vec![None; nodes.len()];
    for (position, node) in nodes.iter().enumerate() {
        enclosing[position] = enclosing[node.parent];
        let Some(mut outlier) = of_node[position] else { continue };
        if enclosing[position].is_some_and(|outer| is_inside(&outlier, &outer)) {
            continue;
        }
        enclosing[position] = Some(outlier);
        let (block, most_ns) = (outlier, outlier.excess_ns() / 10 * 9);
        let explains = |inner: &Outlier| is_inside(inner, &block) && inner.excess_ns() >= most_ns;
        while let Some(inner) =
            nodes[outlier.node].children.iter().find_map(|&child| of_node[child].filter(explains))
        {
            outlier = inner;
        }
        found.push(Outlier { others: block.others, ..outlier });
    }
    found.sort_by_key(|outlier| Reverse(outlier.excess_ns()));
    found
}

fn slowest_twin(context: &Context, nodes: &[Node], node: usize) -> Option<Outlier> {
    let twins = nodes[node].layers.iter();
    let mut times: Vec<_> = twins.map(|&layer| (context.profile.layers[layer].total_ns(), layer)).collect();
    let middle = times.len().checked_sub(1)? / 2;
    let (_, &mut (median_ns, _), slower) = times.select_nth_unstable(middle);
    let is_slow =
        |ns: u64| ns as f64 > TIMES_SLOWER * median_ns as f64 && context.share(ns - median_ns) >= LEAST_SHARE;
    let slow = slower.iter().filter(|&&(ns, _)| is_slow(ns));
    let &(ns, layer) = slow.clone().max()?;
    Some(Outlier { node, layer, ns, median_ns, others: slow.count() - 1 })
}
