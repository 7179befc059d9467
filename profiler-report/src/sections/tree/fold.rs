//! Turns layers into the tree that is shown: twins fold into one node, a wrapper joins its only child, and
//! the operations that matter become nodes too.

use profiler_model::profile::{OTHER, Pass};

use crate::rows::{Call, Callee, Fold, LayerRow, Part, Period, Row, Sums};
use crate::sections::{Context, MATTERS};
use crate::slices::{Groups, pick, sort_falling, sum};

/// The node above the roots. It stands for no layer.
pub(super) const TOP: usize = 0;
/// A share of one phase counts for this much of a share of the run.
const PHASE_WEIGHT: f64 = 0.25;

#[derive(Clone, Copy, Default)]
pub(super) enum Role<'a> {
    #[default]
    Layers,
    /// The backward pass of layers whose children have none.
    WholeBackward,
    /// An operation or a scope in the body of the layers above.
    Call(Row<'a>),
}

/// One row of the tree. A node always comes after its parent.
#[derive(Default)]
pub(super) struct Node<'a> {
    pub role: Role<'a>,
    pub name: String,
    pub kind: &'a str,
    /// How many siblings were folded into this node, if any were.
    pub repeats: Option<usize>,
    /// It is a helper of only some twins: of how many, and how many there are.
    pub only_in: Option<(usize, usize)>,
    /// The name goes on to that of an only child.
    pub joined: bool,
    /// The positions of the layers that it stands for: one for each folded block.
    pub layers: Vec<usize>,
    /// The only children that joined those layers.
    pub wrapped: Vec<usize>,
    pub parent: usize,
    pub children: Vec<usize>,
    pub sums: Sums,
    /// Its time in one pass of each period. `None` where it did not run.
    pub each_ns: Vec<Option<f64>>,
    /// Its share of the tree, or more where it is a large part of a short phase.
    pub weight: f64,
}

struct Builder<'a, 'c> {
    context: &'c Context<'a>,
    periods: &'c [(Period, u64)],
    nodes: Vec<Node<'a>>,
}

pub(super) fn build<'a>(context: &Context<'a>, periods: &[(Period, u64)]) -> Vec<Node<'a>> {
    let mut tree = Builder { context, periods, nodes: vec![Node::default()] };
    tree.nodes[TOP].each_ns = vec![None; periods.len()];
    tree.add_layers();
    for position in 1..tree.nodes.len() {
        tree.add_body(position);
    }
    if context.view.filter.is_none() {
        tree.nodes[TOP].sums.total_ns = context.rows.whole_ns;
        tree.add_outside_layers();
    }
    tree.nodes
}

impl<'a> Builder<'a, '_> {
    fn add(&mut self, node: Node<'a>) -> usize {
        let position = self.nodes.len();
        self.nodes[node.parent].children.push(position);
        self.nodes.push(node);
        position
    }

    /// Under a filter, what matters is judged against the layers that it keeps.
    fn share(&self, ns: u64) -> f64 {
        let Context { rows, view, .. } = self.context;
        if view.filter.is_some() { ns as f64 / rows.roots_ns.max(1) as f64 } else { rows.share(ns) }
    }

    /// A node for a part of the time of `layers`.
    fn measure(&self, parent: usize, layers: &[usize], sums: Sums, part: Part) -> Node<'a> {
        let Context { rows, periods, .. } = self.context;
        let mut node = Node { parent, sums, weight: self.share(sums.total_ns), ..Node::default() };
        for &(period, period_ns) in self.periods {
            let (mut each_ns, mut ns) = (None, 0.0);
            for &layer in layers {
                if let Some(timing) = periods.timing(period, &rows.layers[layer].layer.path, part) {
                    *each_ns.get_or_insert(0.0) += timing.each_ns();
                    ns += timing.total_ns() as f64;
                }
            }
            node.each_ns.push(each_ns.filter(|&ns| ns > 0.0));
            node.weight = node.weight.max(PHASE_WEIGHT * ns / period_ns.max(1) as f64);
        }
        node
    }

    fn add_layers(&mut self) {
        let Context { rows, view, .. } = self.context;
        let folds = if view.unfold { rows.unfolded() } else { rows.folded() };
        let mut node_of = Vec::new();
        for fold in &folds {
            let parent = fold.parent.map_or(TOP, |parent| node_of[parent]);
            let above = fold.parent.map(|parent| &folds[parent]);
            let kind = &rows.layers[fold.layers[0]].layer.kind;
            let is_only_child = fold.repeats == 1 && above.is_some_and(|above| above.children.len() == 1);
            if is_only_child && !view.full && fold.name != OTHER && self.only_wraps(parent, fold) {
                self.nodes[parent].join(fold, kind);
                self.nodes[parent].sums = rows.sums(&self.nodes[parent].layers, &self.nodes[parent].wrapped);
                node_of.push(parent);
                continue;
            }
            let places = above.map_or(1, |above| above.layers.len()) * fold.repeats;
            let node = Node {
                name: fold.name.clone(),
                kind,
                repeats: Some(fold.repeats).filter(|&repeats| repeats > 1),
                only_in: (fold.layers.len() < places).then_some((fold.layers.len(), places)),
                layers: fold.layers.clone(),
                ..self.measure(parent, &fold.layers, rows.sums(&fold.layers, &[]), &|row| row.total_ns())
            };
            node_of.push(self.add(node));
        }
    }

    /// Whether the figures of a node tell the story of its only child too.
    fn only_wraps(&self, node: usize, child: &Fold) -> bool {
        let rows = self.context.rows;
        let Node { layers, wrapped, sums: outer, .. } = &self.nodes[node];
        let inner = rows.sums(&child.layers, &[]);
        let Some(around_ns) = outer.total_ns.checked_sub(inner.total_ns) else { return false };
        let in_calls = |&layer: &usize| sum(&rows.layers[layer].calls, |call| call.caller.self_ns);
        let works_too = around_ns > outer.total_ns / 4 && self.share(around_ns) >= MATTERS
            || self.share(sum(layers, in_calls).saturating_add(sum(wrapped, in_calls))) >= MATTERS;
        outer.calls == inner.calls && outer.backward_ns.is_some() == inner.backward_ns.is_some() && !works_too
    }

    fn add_body(&mut self, position: usize) {
        let rows = self.context.rows;
        let layers = [&self.nodes[position].layers[..], &self.nodes[position].wrapped[..]].concat();
        if !self.nodes[position].wrapped.is_empty() || !rows.layers[layers[0]].hides_backward {
            return self.add_calls(position, &layers, None);
        }
        self.add_calls(position, &layers, Some(false));
        let mut sums = Sums::default();
        for &layer in &layers {
            for row in rows.layers[layer].passes.iter().filter(|row| row.backward) {
                sums.add(&row.sums());
            }
        }
        sums.flops_partial |= self.nodes[position].sums.flops_partial && sums.flops.unwrap_or(0) == 0;
        let node = self.measure(position, &layers, sums, &|row| [0, row.total_ns()[1]]);
        let backward = self.add(Node { role: Role::WholeBackward, name: "(backward)".into(), ..node });
        self.add_calls(backward, &layers, Some(true));
    }

    /// Adds what `layers` call in one direction, or in both.
    fn add_calls(&mut self, parent: usize, layers: &[usize], backward: Option<bool>) {
        let rows = self.context.rows;
        let is_wanted = |call: &Call| backward.is_none_or(|backward| call.caller.backward == backward);
        let mut calls = Vec::new();
        let mut by_callee = Groups::default();
        for &layer in layers {
            for call in rows.layers[layer].calls.iter().filter(|call| is_wanted(call)) {
                by_callee.add((matches!(call.callee, Callee::Op(_)), call.callee.name()), calls.len());
                calls.push(*call);
            }
        }
        let mut nodes = pick(&by_callee.members, |members| {
            let row = *rows.ops_and_scopes().iter().find(|row| calls[members[0]].is_of(row))?;
            let part = |layer: &LayerRow| {
                let mut ns = [0_u64; 2];
                for call in &layer.calls {
                    if is_wanted(call) && call.is_of(&row) {
                        let ns = &mut ns[usize::from(call.caller.backward)];
                        *ns = ns.saturating_add(call.caller.self_ns);
                    }
                }
                ns
            };
            let sums = call_sums(&row, &pick(members, |&call| Some(calls[call])));
            Some(Node {
                role: Role::Call(row),
                name: row.name().into(),
                ..self.measure(parent, layers, sums, &part)
            })
        });
        self.add_if_they_matter(&mut nodes);
    }

    /// Data loading, the loss and the optimizer stand beside the roots.
    fn add_outside_layers(&mut self) {
        let rows = self.context.rows;
        let mut nodes = pick(rows.ops_and_scopes(), |row| {
            let calls = pick(row.callers(), |caller| {
                caller.layer.is_none().then_some(Call { callee: row.of, caller })
            });
            let node =
                (!calls.is_empty()).then(|| self.measure(TOP, &[], call_sums(row, &calls), &|_| [0; 2]))?;
            Some(Node { role: Role::Call(*row), name: row.name().into(), ..node })
        });
        self.add_if_they_matter(&mut nodes);
    }

    fn add_if_they_matter(&mut self, nodes: &mut Vec<Node<'a>>) {
        sort_falling(nodes, |node| node.sums.total_ns as f64);
        for node in nodes.drain(..) {
            if self.context.view.full || node.weight >= MATTERS {
                self.add(node);
            }
        }
    }
}

impl<'a> Node<'a> {
    fn join(&mut self, only_child: &Fold, kind: &'a str) {
        // `query: Linear` around `inner: Linear` is one layer to whoever wrote the model.
        if kind != self.kind || !only_child.children.is_empty() {
            self.name += &format!(" › {}", only_child.name);
            self.joined = true;
        }
        self.kind = kind;
        self.wrapped.extend_from_slice(&only_child.layers);
    }
}

/// Some calls of one operation or scope, less what they enclose: that has rows of its own.
fn call_sums(row: &Row, calls: &[Call]) -> Sums {
    let mut sums = Sums::default();
    for call in calls {
        let ns = call.caller.self_ns;
        let part = Sums::part_of(row.pass, call.caller.calls, ns);
        sums.add(&Sums { self_ns: ns, own_ns: ns, backward_ns: call.caller.backward.then_some(ns), ..part });
    }
    // Work and bytes are not kept by caller. They are known where these calls make up whole lines of the program.
    let mut passes: Vec<&Pass> = vec![row.pass];
    if let (Callee::Op(op), true) = (row.of, sums.calls != row.pass.calls) {
        let mut callers = Groups::default();
        for call in calls {
            callers.add(call.caller.layer.as_deref(), 0);
        }
        passes = pick(&op.sites, |site| {
            let is_ours = site.layers.iter().all(|layer| callers.has(Some(&**layer)));
            (is_ours && !site.layers.is_empty()).then_some(&site.pass)
        });
    }
    let mut lines = Sums::default();
    for pass in passes {
        lines.add(&Sums::of(pass));
    }
    if (lines.calls, lines.total_ns) != (sums.calls, sums.total_ns) {
        return Sums { flops: row.pass.flops.filter(|&flops| flops == 0), ..sums };
    }
    Sums { backward_ns: sums.backward_ns, ..lines }
}
