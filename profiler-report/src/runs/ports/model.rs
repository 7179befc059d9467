//! One side of a comparison: the layers that ran forward, in the order of their first calls.

use std::collections::HashMap;
use std::ops::{Index, Range};

use profiler_model::profile::{Layer, Pass, Profile, SketchedCall, Weight};

use super::kind::{Kind, UNKNOWN_ACTIVATION, activation};
use crate::rows::{Call, Callee, Rows};

pub(super) struct Model<'a> {
    pub profile: &'a Profile,
    /// Each layer is followed by all those below it.
    pub nodes: Vec<Node<'a>>,
    pub by_path: HashMap<&'a str, usize>,
}

pub(super) struct Node<'a> {
    pub layer: &'a Layer,
    pub pass: &'a Pass,
    /// Its path less its parent's.
    pub name: &'a str,
    pub parent: Option<usize>,
    /// The layers below it, at any depth.
    pub below: Range<usize>,
    pub kind: Kind,
    /// With those below it.
    pub params: u64,
    /// It has weights, and no layer below it has any.
    pub is_holder: bool,
    pub own_ns: u64,
    /// The operations in its body.
    pub operations: Vec<Call<'a>>,
    pub weights: Vec<&'a Weight>,
    /// Its own calls whose values were read.
    pub calls: Vec<&'a SketchedCall>,
}

impl<'a> Model<'a> {
    pub fn of(profile: &'a Profile) -> Self {
        let rows = Rows::of(profile).layers;
        let mut nodes: Vec<Node> = Vec::new();
        let roots = (0..rows.len()).rev().filter(|&row| rows[row].parent.is_none());
        let mut pending: Vec<_> = roots.map(|root| (root, None)).collect();
        while let Some((row, mut parent)) = pending.pop() {
            let row = &rows[row];
            if let Some(pass) = row.layer.forward.as_ref().filter(|pass| pass.calls > 0) {
                let is_operation =
                    |call: &Call| matches!(call.callee, Callee::Op(_)) && !call.caller.backward;
                nodes.push(Node {
                    layer: row.layer,
                    pass,
                    name: row.name,
                    parent,
                    below: nodes.len() + 1..nodes.len() + 1,
                    kind: Kind::Other,
                    params: 0,
                    is_holder: false,
                    own_ns: row.own_ns[0],
                    operations: row.calls.iter().copied().filter(is_operation).collect(),
                    weights: Vec::new(),
                    calls: Vec::new(),
                });
                parent = Some(nodes.len() - 1);
            }
            pending.extend(row.children.iter().rev().map(|&child| (child, parent)));
        }
        let by_path: HashMap<_, _> = nodes.iter().map(Node::path).zip(0..).collect();
        for weight in &profile.weights {
            if let Some(&node) = by_path.get(weight.layer.as_str()) {
                nodes[node].weights.push(weight);
            }
        }
        for call in profile.sketched_calls.iter().filter(|call| call.op.is_none()) {
            if let Some(&node) = by_path.get(call.layer.as_str()) {
                nodes[node].calls.push(call);
            }
        }
        for position in (0..nodes.len()).rev() {
            nodes[position].finish();
            let (end, params) = (nodes[position].below.end, nodes[position].params);
            if let Some(parent) = nodes[position].parent.map(|parent| &mut nodes[parent]) {
                parent.below.end = parent.below.end.max(end);
                parent.params = parent.params.saturating_add(params);
            }
        }
        Self { profile, nodes, by_path }
    }

    pub fn is_pytorch(&self) -> bool {
        self.profile.run.framework.as_deref() == Some("torch")
    }

    /// A run in Rust names its framework only if it has values.
    pub fn shares_framework_with(&self, other: &Self) -> bool {
        let named = self.profile.run.framework.as_ref().zip(other.profile.run.framework.as_ref());
        self.is_pytorch() == other.is_pytorch() && named.is_none_or(|(one, other)| one == other)
    }

    pub fn all(&self) -> Range<usize> {
        0..self.nodes.len()
    }

    /// The layer itself, then those above it.
    pub fn upwards(&self, node: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(node), |&node| self[node].parent)
    }

    /// The operations in these layers' bodies whose values were read, in order.
    pub fn operations_in(&self, nodes: Range<usize>) -> impl Iterator<Item = &'a SketchedCall> {
        let is_inside = move |call: &&SketchedCall| {
            self.by_path.get(call.layer.as_str()).is_some_and(|node| nodes.contains(node))
        };
        self.profile.sketched_calls.iter().filter(|call| call.op.is_some()).filter(is_inside)
    }

    /// Whether `inner` is `outer` or below it.
    pub fn encloses(&self, outer: usize, inner: usize) -> bool {
        (outer..self[outer].below.end).contains(&inner)
    }
}

impl<'a> Index<usize> for Model<'a> {
    type Output = Node<'a>;

    fn index(&self, node: usize) -> &Node<'a> {
        &self.nodes[node]
    }
}

impl<'a> Node<'a> {
    /// Until now, `params` has those of the layers below.
    fn finish(&mut self) {
        let is_innermost = self.params == 0;
        self.is_holder = is_innermost && self.own_params() > 0;
        self.params = self.params.saturating_add(self.own_params());
        self.kind = Kind::of_layer(&self.layer.kind, is_innermost, self.is_holder);
        // A type such as `Activation` says less than the one operation in its body.
        if let (Kind::Other | Kind::Activation(UNKNOWN_ACTIVATION), [only]) =
            (self.kind, &self.operations[..])
            && self.params == 0
            && self.below.is_empty()
        {
            self.kind = activation(only.callee.name()).map_or(self.kind, Kind::Activation);
        }
    }

    pub fn path(&self) -> &'a str {
        &self.layer.path
    }

    pub fn own_params(&self) -> u64 {
        self.layer.params.unwrap_or_else(|| {
            self.parameters().fold(0, |sum, weight| sum.saturating_add(weight.tensor.whole.count))
        })
    }

    pub fn parameters(&self) -> impl Iterator<Item = &'a Weight> {
        self.weights.iter().copied().filter(|weight| !weight.is_buffer)
    }

    pub fn input(&self) -> Option<&'a [u64]> {
        self.pass.input_shapes.first().map(Vec::as_slice)
    }

    pub fn output(&self) -> Option<&'a [u64]> {
        self.pass.output_shapes.first().map(Vec::as_slice)
    }
}

pub(super) fn elements(shape: &[u64]) -> u64 {
    shape.iter().fold(1, |count, &length| count.saturating_mul(length))
}
