//! What several rules need, worked out once. Sums are floats, so that no file can overflow them.

use std::collections::HashMap;

use profiler_model::profile::{
    Caller, Layer, OTHER, Op, OpCategory, Pass, Profile, Saving, Thresholds, Unit, Usage,
};

use super::draft::saving;
use crate::analysis::devices::Devices;
use crate::rows::{own_times, parents, positions};
use crate::terminal::{units, whole_ns};

const DEFAULT_MIN_SAVING: f64 = 0.1;
/// Less than this is noise, whatever its share.
pub(super) const LEAST_NS: f64 = 1e6;
/// An average over fewer samples of the machine says little.
const FEWEST_SAMPLES: u64 = 5;

pub(super) struct Facts<'a> {
    pub profile: &'a Profile,
    pub thresholds: Thresholds,
    /// In the order of the profile's layers.
    pub nodes: Vec<Node<'a>>,
    /// The time of which every share is a part.
    pub whole_ns: f64,
    whole_is_of_steps: bool,
    pub any_accelerator: bool,
    positions: HashMap<&'a str, usize>,
}

/// A layer with its place in the call graph.
pub(super) struct Node<'a> {
    pub layer: &'a Layer,
    pub parent: Option<usize>,
    pub children: Vec<usize>,
    /// The operations in its body.
    pub ops: Vec<(&'a Op, &'a Caller)>,
    /// Both directions, less child layers.
    pub own_ns: f64,
}

/// Work with no recorded parts: an operation, or a layer such as a framework's `Linear`.
pub(super) struct Kernel<'a> {
    pub name: &'a str,
    pub pass: &'a Pass,
    /// The layer itself, or the operation's slowest caller.
    pub layer: Option<&'a Layer>,
    pub caller: Option<&'a Caller>,
}

impl<'a> Facts<'a> {
    pub fn new(profile: &'a Profile, thresholds: Thresholds) -> Self {
        let (layers, positions) = (&profile.layers, positions(&profile.layers));
        let mut nodes: Vec<Node> = Vec::with_capacity(layers.len());
        for ((layer, parent), own) in layers.iter().zip(parents(layers)).zip(own_times(profile)) {
            if let Some(parent) = parent {
                let position = nodes.len();
                nodes[parent].children.push(position);
            }
            nodes.push(Node {
                layer,
                parent,
                children: Vec::new(),
                ops: Vec::new(),
                own_ns: own.both() as f64,
            });
        }
        for (op, caller) in profile.ops.iter().flat_map(|op| op.callers.iter().map(move |from| (op, from))) {
            if let Some(&position) = caller.layer.as_deref().and_then(|path| positions.get(path)) {
                nodes[position].ops.push((op, caller));
            }
        }
        let (recorded_ns, steps_ns) =
            (whole_ns(profile), profile.steps.as_ref().map_or(0, |all| all.total_ns));
        Self {
            profile,
            thresholds,
            nodes,
            whole_ns: recorded_ns.max(steps_ns).max(1) as f64,
            whole_is_of_steps: steps_ns > recorded_ns,
            any_accelerator: Devices::of(profile).any_accelerator,
            positions,
        }
    }

    pub fn layer(&self, path: Option<&str>) -> Option<&'a Layer> {
        Some(self.nodes[*self.positions.get(path?)?].layer)
    }

    pub fn roots(&self) -> impl Iterator<Item = &'a Layer> {
        self.nodes.iter().filter(|node| node.parent.is_none()).map(|node| node.layer)
    }

    /// The layers that have a finished call and stand for one instance.
    pub fn measured(&self) -> impl Iterator<Item = &Node<'a>> + Clone {
        self.nodes
            .iter()
            .filter(|node| node.layer.passes().next().is_some() && !node.layer.path.ends_with(OTHER))
    }

    pub fn kernels(&self) -> impl Iterator<Item = Kernel<'a>> {
        let opaque = self.measured().filter(|node| node.children.is_empty() && node.ops.is_empty());
        let of_layers = opaque.flat_map(|&Node { layer, .. }| {
            layer.passes().map(move |pass| Kernel {
                name: &layer.path,
                pass,
                layer: Some(layer),
                caller: None,
            })
        });
        // A function under `#[profile_op]` includes the operations in it.
        let is_plain = |op: &&Op| op.category != OpCategory::Other || op.pass.self_ns >= op.pass.total_ns;
        let of_ops = self.profile.ops.iter().filter(is_plain).map(|op| {
            let caller = op.callers.first();
            Kernel { name: &op.name, pass: &op.pass, layer: self.calling_layer(caller), caller }
        });
        of_layers.chain(of_ops)
    }

    pub fn calling_layer(&self, caller: Option<&Caller>) -> Option<&'a Layer> {
        self.layer(caller?.layer.as_deref())
    }

    /// A figure that includes children, less theirs.
    pub fn own(&self, node: &Node, figure: fn(&Pass) -> Option<f64>) -> Option<f64> {
        let of = |layer: &Layer| layer.passes().filter_map(figure).reduce(|a, b| a + b);
        let below: f64 = node.children.iter().filter_map(|&child| of(self.nodes[child].layer)).sum();
        Some((of(node.layer)? - below).max(0.0))
    }

    pub fn share(&self, ns: f64) -> f64 {
        (ns / self.whole_ns).min(1.0)
    }

    /// Such as `12.0ms (31% of the time)`.
    pub fn describe(&self, ns: f64) -> String {
        let whole = if self.whole_is_of_steps { "step time" } else { "time" };
        format!("{} ({} of the {whole})", time(ns), units::percent(self.share(ns)))
    }

    /// `None` where that is too little to recommend anything.
    pub fn time_saving(&self, ns: f64) -> Option<Saving> {
        self.if_worthwhile(self.any_time_saving(ns)).filter(|_| ns >= LEAST_NS)
    }

    pub fn any_time_saving(&self, ns: f64) -> Saving {
        saving(ns.min(self.whole_ns), Unit::Nanoseconds, Some(self.whole_ns))
    }

    pub fn memory_saving(&self, bytes: f64, of_bytes: f64) -> Option<Saving> {
        self.if_worthwhile(saving(bytes, Unit::Bytes, Some(of_bytes)))
    }

    fn if_worthwhile(&self, saving: Saving) -> Option<Saving> {
        let least = self.thresholds.min_saving.unwrap_or(DEFAULT_MIN_SAVING);
        (saving.amount > 0 && saving.share? >= least).then_some(saving)
    }

    /// The machine's averages, if they describe the recorded time and not mostly something else.
    pub fn usage(&self) -> Option<&'a Usage> {
        let usage = &self.profile.system.usage;
        (usage.samples >= FEWEST_SAMPLES && self.whole_ns >= 0.7 * usage.duration_ns as f64).then_some(usage)
    }
}

impl Kernel<'_> {
    pub fn ns(&self) -> f64 {
        self.pass.total_ns as f64
    }

    pub fn flops_per_call(&self) -> Option<f64> {
        Some(self.pass.flops? as f64 / self.pass.calls.max(1) as f64)
    }
}

/// The first of the heaviest items.
pub(super) fn heaviest<T>(items: impl IntoIterator<Item = T>, weight: impl Fn(&T) -> f64) -> Option<T> {
    items.into_iter().min_by(|one, other| weight(other).total_cmp(&weight(one)))
}

/// The lower of the two middle values, where the count is even.
pub(super) fn median(mut values: Vec<f64>) -> Option<f64> {
    let middle = values.len().checked_sub(1)? / 2;
    Some(*values.select_nth_unstable_by(middle, f64::total_cmp).1)
}

pub(super) fn time(ns: f64) -> String {
    units::time(ns.round() as u64)
}

/// Such as `` `Net.a` and 5 more layers ``.
pub(super) fn and_more(name: &str, count: usize, noun: &str) -> String {
    match count {
        ..=1 => format!("`{name}`"),
        _ => format!("`{name}` and {}", units::counted(count - 1, &format!("more {noun}"))),
    }
}
