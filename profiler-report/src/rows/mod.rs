//! The one view of a profile's rows that the findings, the sections, the page and the exports read.

mod crowding;
mod device_time;
mod devices;
pub(crate) mod filter;
mod fold;
mod graph;
mod groups;
pub(crate) mod heap;
mod levels;
pub(crate) mod native;
mod pace;
mod partial;
mod paths;
pub(crate) mod pattern;
mod periods;
pub(crate) mod rates;
mod row;
mod series;
mod stacks;
mod sums;
mod twins;

use std::collections::HashMap;

use profiler_model::profile::{Caller, Layer, Op, Phase, Profile, Scope, Totals};

pub(crate) use self::crowding::{Crowding, taken_by_others};
pub(crate) use self::device_time::{adopt_analysis, by_device_time, host_side};
pub(crate) use self::devices::{any_accelerator, on_accelerator};
pub(crate) use self::fold::Fold;
pub use self::graph::{CallEdge, Callee};
pub(crate) use self::groups::{Twins, join_passes};
pub(crate) use self::levels::levels;
pub(crate) use self::pace::{Pace, Verdict, device_time_in};
pub(crate) use self::partial::{backward_is_partial, is_partial};
pub(crate) use self::paths::{below, index_in, without_indexes};
pub(crate) use self::periods::{Part, Period, Periods};
pub(crate) use self::row::{Row, bound, readings};
pub(crate) use self::series::{Series, series};
#[cfg(feature = "pprof")]
pub(crate) use self::stacks::Frame;
pub(crate) use self::sums::Sums;
pub(crate) use self::twins::TwinKey;
use crate::slices::pick;

/// The rows of a whole run, or of one phase.
pub(crate) struct Rows<'a> {
    /// In the order of the profile, so a parent comes before its children.
    pub layers: Vec<LayerRow<'a>>,
    /// The time of which every share is a part.
    pub whole_ns: u64,
    /// The time of the outermost layers. The children of one that is still open stand in for it.
    pub roots_ns: u64,
    /// Each pass of each layer, then the operations, then the scopes.
    pub all: Vec<Row<'a>>,
    first_op: usize,
    first_scope: usize,
    positions: HashMap<&'a str, usize>,
}

/// A layer with its place in the tree.
pub(crate) struct LayerRow<'a> {
    pub layer: &'a Layer,
    /// Its path less its parent's.
    pub name: &'a str,
    pub parent: Option<usize>,
    pub children: Vec<usize>,
    /// The operations and scopes in its body.
    pub calls: Vec<Call<'a>>,
    /// Those that have a finished call, the forward one first.
    pub passes: Vec<Row<'a>>,
    /// Self time plus that of `calls`, forward and backward. An open layer has some too.
    pub own_ns: [u64; 2],
    /// Both passes together.
    pub sums: Sums,
    pub twins: TwinKey,
    /// The layer whose calls are the passes that this one runs in: its root, as a rule.
    pub model: usize,
    /// It has a backward pass and its children have none, so that pass holds their time too.
    pub hides_backward: bool,
}

/// An operation or a scope, as one layer calls it.
#[derive(Clone, Copy)]
pub(crate) struct Call<'a> {
    pub callee: Callee<'a>,
    pub caller: &'a Caller,
}

impl Call<'_> {
    pub fn is_launch(&self) -> bool {
        self.callee.pass(self.caller.backward).is_some_and(|pass| Sums::of(pass).launch_time)
    }

    pub fn is_of(&self, row: &Row) -> bool {
        self.callee.name() == row.name() && matches!(self.callee, Callee::Op(_)) == row.op().is_some()
    }
}

impl<'a> Rows<'a> {
    pub fn of(profile: &'a Profile) -> Self {
        Self::new(&profile.layers, &profile.ops, &profile.scopes, &profile.totals)
    }

    pub fn of_phase(phase: &'a Phase) -> Self {
        Self::new(&phase.layers, &phase.ops, &phase.scopes, &phase.totals)
    }

    fn new(layers: &'a [Layer], ops: &'a [Op], scopes: &'a [Scope], totals: &Totals) -> Self {
        let mut callees = pick(ops, |op| Some(Row::of_callee(Callee::Op(op), &op.pass)));
        for scope in scopes {
            callees.push(Row::of_callee(Callee::Scope(scope), &scope.pass));
        }
        let positions = positions(layers);
        let mut layers = tree(layers);
        for row in &callees {
            for caller in row.callers() {
                if let Some(&position) = caller.layer.as_deref().and_then(|path| positions.get(path)) {
                    layers[position].calls.push(Call { callee: row.of, caller });
                }
            }
        }
        let mut all = Vec::new();
        for layer in &mut layers {
            layer.add_up();
            all.extend_from_slice(&layer.passes);
        }
        twins::assign(&mut layers);
        periods::assign_models(&mut layers);
        find_hidden_backward(&mut layers);
        let first_op = all.len();
        all.append(&mut callees);
        let roots_ns = roots_ns(&layers);
        let whole_ns = totals.total_ns.max(roots_ns);
        Self { layers, whole_ns, roots_ns, all, first_op, first_scope: first_op + ops.len(), positions }
    }

    pub fn layer_passes(&self) -> &[Row<'a>] {
        &self.all[..self.first_op]
    }

    pub fn ops(&self) -> &[Row<'a>] {
        &self.all[self.first_op..self.first_scope]
    }

    pub fn scopes(&self) -> &[Row<'a>] {
        &self.all[self.first_scope..]
    }

    pub fn ops_and_scopes(&self) -> &[Row<'a>] {
        &self.all[self.first_op..]
    }

    pub fn position(&self, path: Option<&str>) -> Option<usize> {
        self.positions.get(path?).copied()
    }

    pub fn layer(&self, path: Option<&str>) -> Option<&LayerRow<'a>> {
        Some(&self.layers[self.position(path)?])
    }

    /// The positions of the layers above this one, the nearest first.
    pub fn ancestors(&self, layer: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(self.layers[layer].parent, |&ancestor| self.layers[ancestor].parent)
    }

    /// Whether work was queued in an outermost layer, and nothing measured more than its launch.
    pub fn has_only_launch_times(&self) -> bool {
        self.layers.iter().any(|row| row.parent.is_none() && row.sums.launch_time)
    }

    /// Whether fusion moves work between the inner layers, and from them to their roots' own time.
    pub fn is_blurred(&self) -> bool {
        self.layers.iter().any(|row| row.sums.blurred)
    }

    /// Whether the host ran ahead of a device, so that the parts of a step say nothing of the work.
    pub fn is_queued(&self) -> bool {
        self.has_only_launch_times() || self.layer_passes().iter().any(|row| row.pass.device.is_some())
    }

    pub fn share(&self, ns: u64) -> f64 {
        if self.whole_ns == 0 { 0.0 } else { ns as f64 / self.whole_ns as f64 }
    }

    /// The first of the layers with the most own time, among those with a finished call.
    pub fn slowest_layer(&self) -> Option<&LayerRow<'a>> {
        let mut slowest: Option<&LayerRow> = None;
        for layer in &self.layers {
            if layer.sums.finished && slowest.is_none_or(|so_far| layer.blamed_ns() > so_far.blamed_ns()) {
                slowest = Some(layer);
            }
        }
        slowest
    }

    /// Whether a row is the backward pass of a whole model, as under burn.
    pub fn is_whole_backward(&self, row: &Row) -> bool {
        row.backward && self.layer(Some(row.name())).is_some_and(LayerRow::has_whole_backward)
    }

    /// Layers together. Of those that `members` enclose, only the self and the own time add anything.
    pub fn sums(&self, members: &[usize], enclosed: &[usize]) -> Sums {
        let mut sums = Sums::default();
        for &layer in members {
            sums.add(&self.layers[layer].sums);
        }
        for &layer in enclosed {
            let Sums { self_ns, own_ns, .. } = self.layers[layer].sums;
            sums.add(&Sums { self_ns, own_ns, ..Sums::default() });
        }
        sums
    }
}

impl LayerRow<'_> {
    /// Whether it is a root that holds the backward pass of the whole model, as under burn.
    pub fn has_whole_backward(&self) -> bool {
        self.hides_backward && self.parent.is_none()
    }

    /// Its own time. A root does not answer for a backward pass that was timed only as a whole.
    pub fn blamed_ns(&self) -> u64 {
        if self.has_whole_backward() { self.own_ns[0] } else { self.sums.own_ns }
    }

    fn add_up(&mut self) {
        for call in &self.calls {
            let own_ns = &mut self.own_ns[usize::from(call.caller.backward)];
            *own_ns = own_ns.saturating_add(call.caller.self_ns);
        }
        for (backward, pass) in [(false, &self.layer.forward), (true, &self.layer.backward)] {
            let Some(pass) = pass else { continue };
            let own_ns = &mut self.own_ns[usize::from(backward)];
            *own_ns = own_ns.saturating_add(pass.self_ns);
            let row = Row { of: Callee::Layer(self.layer), backward, pass, own_ns: *own_ns };
            self.sums.add(&row.sums());
            self.passes.push(row);
        }
        // A layer that runs in both directions is called once for each forward pass.
        self.sums.calls = self.passes.first().map_or(0, |row| row.pass.calls);
        self.sums.own_ns = self.own_ns[0].saturating_add(self.own_ns[1]);
        self.sums.params = self.layer.total_params.or(self.layer.params);
        self.sums.params_partial = is_partial(self.layer.params_complete);
    }
}

fn tree(layers: &[Layer]) -> Vec<LayerRow<'_>> {
    let mut rows: Vec<LayerRow> = Vec::with_capacity(layers.len());
    for (position, parent) in parents(layers).into_iter().enumerate() {
        let layer = &layers[position];
        let below_parent = parent.and_then(|parent| below(&layers[parent].path, &layer.path));
        if let Some(parent) = parent {
            rows[parent].children.push(position);
        }
        rows.push(LayerRow {
            layer,
            name: below_parent.unwrap_or(&layer.path),
            parent,
            children: Vec::new(),
            calls: Vec::new(),
            passes: Vec::new(),
            own_ns: [0; 2],
            sums: Sums::default(),
            twins: TwinKey::default(),
            model: position,
            hides_backward: false,
        });
    }
    rows
}

fn find_hidden_backward(rows: &mut [LayerRow]) {
    for position in 0..rows.len() {
        let LayerRow { layer, children, .. } = &rows[position];
        let Some(backward) = &layer.backward else { continue };
        if !children.is_empty() && children.iter().all(|&child| rows[child].layer.backward.is_none()) {
            let row = &mut rows[position];
            row.hides_backward = true;
            // The gradients of products are products, which were out of sight like the layers.
            row.sums.flops_partial |= row.sums.flops > Some(0) && backward.flops.unwrap_or(0) == 0;
        }
    }
}

fn roots_ns(layers: &[LayerRow]) -> u64 {
    let mut in_children = vec![0_u64; layers.len()];
    let mut roots_ns = 0;
    for position in (0..layers.len()).rev() {
        let LayerRow { sums, parent, .. } = &layers[position];
        let time = if sums.finished { sums.total_ns } else { in_children[position] };
        let sum = parent.map_or(&mut roots_ns, |parent| &mut in_children[parent]);
        *sum = sum.saturating_add(time);
    }
    roots_ns
}

fn positions(layers: &[Layer]) -> HashMap<&str, usize> {
    let mut positions = HashMap::with_capacity(layers.len());
    for (position, layer) in layers.iter().enumerate() {
        positions.insert(layer.path.as_str(), position);
    }
    positions
}

/// The position of each layer's parent. A parent that is missing or listed too late counts as none,
/// so the result is always a forest.
pub(crate) fn parents(layers: &[Layer]) -> Vec<Option<usize>> {
    let positions = positions(layers);
    let mut parents = Vec::with_capacity(layers.len());
    for layer in layers {
        let parent = layer.parent.as_deref().and_then(|path| positions.get(path).copied());
        parents.push(parent.filter(|&parent| parent < parents.len()));
    }
    parents
}

/// Whether no layer, operation, scope, metric, phase, step or memory snapshot was recorded.
pub(crate) fn is_empty(profile: &Profile) -> bool {
    let Profile { layers, ops, scopes, metrics, phases, steps, memory, .. } = profile;
    let counts = [layers.len(), ops.len(), scopes.len(), metrics.len(), phases.len()];
    counts == [0; 5] && steps.is_none() && memory.snapshots.is_empty()
}
