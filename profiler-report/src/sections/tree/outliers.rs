//! Finds the layers that a fold would hide: those much slower than their twins.

use super::fold::{Node, TOP};
use crate::sections::Context;
use crate::slices::{pick, sort_by, sort_falling};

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
    let of_node = pick(nodes, |node| Some(slowest_twin(context, &node.layers)));
    let is_inside = |inner: &Outlier, outer: &Outlier| {
        context.rows.ancestors(inner.layer).any(|ancestor| ancestor == outer.layer)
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
        outlier.node = position;
        let explaining = |&node: &usize| Some(Outlier { node, ..of_node[node].filter(explains)? });
        while let Some(inner) = nodes[outlier.node].children.iter().find_map(explaining) {
            outlier = inner;
        }
        found.push(Outlier { others: block.others, ..outlier });
    }
    sort_falling(&mut found, |outlier| outlier.excess_ns() as f64);
    found
}

fn slowest_twin(context: &Context, twins: &[usize]) -> Option<Outlier> {
    let time = |layer: usize| context.rows.layers[layer].sums.total_ns;
    let mut twins = twins.to_vec();
    sort_by(&mut twins, |&one, &other| (time(one), one).cmp(&(time(other), other)));
    let &layer = twins.last().filter(|&&layer| context.rows.layers[layer].sums.times_its_work())?;
    let median_ns = time(twins[(twins.len() - 1) / 2]);
    let is_slow = |ns: u64| {
        ns as f64 > TIMES_SLOWER * median_ns as f64 && context.rows.share(ns - median_ns) >= LEAST_SHARE
    };
    let slow = twins.len() - twins.partition_point(|&twin| !is_slow(time(twin)));
    Some(Outlier { node: TOP, layer, ns: time(layer), median_ns, others: slow.checked_sub(1)? })
}
