//! Rows that tell one story: the twins in one place of a model, and the calls of one kind.

use profiler_model::histogram;
use profiler_model::population::Population;
use profiler_model::profile::{
    Caller, DeviceWork, Holder, HostSide, Kernel, Latency, Layer, Pass, Phase, System,
};
use profiler_model::rules::{highest, lowest, sum, sum_known, where_known};
use profiler_model::stats::Stats;

use super::{Callee, Row, Rows, rates, without_indexes};
use crate::slices::{self, Groups, pick, sort_falling};

/// The layers that stand in one place of repeated blocks, even of blocks that the tree shows apart.
pub(crate) struct Twins {
    /// Their path, with `*` for the numbers in which they differ.
    pub pattern: String,
    pub layers: Vec<usize>,
    /// The group of their parents, which comes earlier.
    pub parent: Option<usize>,
}

impl Twins {
    /// Such as `Net.blocks.*.attn ×30`.
    pub fn name(&self) -> String {
        counted_name(&self.pattern, self.layers.len())
    }
}

fn counted_name(path: &str, layers: usize) -> String {
    if layers == 1 { path.into() } else { format!("{path} ×{layers}") }
}

impl<'a> Rows<'a> {
    /// Every layer is in exactly one group.
    pub fn twins(&self) -> Vec<Twins> {
        let mut places = Groups::default();
        let mut group_of = Vec::new();
        let mut groups: Vec<Twins> = Vec::new();
        for fold in &self.folded() {
            let parent = fold.parent.map(|parent| group_of[parent]);
            let name = without_indexes(&pattern(&pick(&fold.layers, |&layer| Some(self.layers[layer].name))));
            let group = places.add((parent, name, self.layers[fold.layers[0]].likeness()), 0);
            if group == groups.len() {
                groups.push(Twins { pattern: String::new(), layers: Vec::new(), parent });
            }
            groups[group].layers.extend_from_slice(&fold.layers);
            group_of.push(group);
        }
        for group in &mut groups {
            group.pattern = pattern(&pick(&group.layers, |&layer| Some(&*self.layers[layer].layer.path)));
        }
        groups
    }

    fn group_of(&self, groups: &[Twins]) -> Vec<usize> {
        let mut group_of = vec![0; self.layers.len()];
        for (position, group) in groups.iter().enumerate() {
            for &layer in &group.layers {
                group_of[layer] = position;
            }
        }
        group_of
    }

    /// The holders of the heap's peak, with those that are twins as one.
    pub fn join_holders(&self, groups: &[Twins], holders: &[Holder]) -> Vec<Holder> {
        let group_of = self.group_of(groups);
        let mut alike = Groups::default();
        for (position, holder) in holders.iter().enumerate() {
            let group = self.position(holder.layer.as_deref()).map(|layer| group_of[layer]);
            alike.add((group.ok_or(position), holder.backward), position);
        }
        pick(&alike.members, |members| {
            let mut joined = holders[members[0]].clone();
            for &twin in &members[1..] {
                sum(&mut joined.bytes, holders[twin].bytes);
                sum(&mut joined.other_thread_bytes, holders[twin].other_thread_bytes);
            }
            let paths = pick(members, |&twin| holders[twin].layer.as_deref());
            joined.layer = (!paths.is_empty()).then(|| counted_name(&pattern(&paths), paths.len()));
            Some(joined)
        })
    }

    /// The same rows with each group as one layer, under the group's name.
    pub fn joined(&self, groups: &[Twins], system: &System) -> Phase {
        let mut joined = Phase::default();
        joined.totals.total_ns = self.whole_ns;
        let group_of = self.group_of(groups);
        let mut names = Groups::default();
        for group in groups {
            let members = pick(&group.layers, |&layer| Some(self.layers[layer].layer));
            let mut layer = join_layers(&members);
            // Stages of different widths can share a pattern and a count.
            let is_distinct = names.is_new(group.name());
            layer.path =
                if is_distinct { group.name() } else { counted_name(&members[0].path, members.len()) };
            layer.parent = group.parent.map(|parent| joined.layers[parent].path.clone());
            joined.layers.push(layer);
        }
        let name_of = |path: Option<&str>| Some(&*joined.layers[group_of[self.position(path)?]].path);
        for row in self.ops_and_scopes() {
            let callers = join_callers(row.callers(), &name_of);
            if let Callee::Op(op) = row.of {
                let mut op = op.clone();
                op.callers = callers;
                joined.ops.push(op);
            } else if let Callee::Scope(scope) = row.of {
                let mut scope = scope.clone();
                scope.callers = callers;
                joined.scopes.push(scope);
            }
        }
        rates::fill_phase(&mut joined, system);
        joined
    }

    /// Layers by kind and direction, and each operation and scope, by falling self time. A backward pass
    /// that was timed only as a whole is of no kind.
    pub fn kinds(&self) -> Vec<Vec<Row<'a>>> {
        let mut groups = Groups::default();
        for (position, row) in self.all.iter().enumerate() {
            if !self.is_whole_backward(row) {
                groups.add((row.type_name(), row.kind_or_name(), row.backward), position);
            }
        }
        let mut kinds = pick(&groups.members, |members| Some(pick(members, |&row| Some(self.all[row]))));
        sort_falling(&mut kinds, |rows| slices::sum(rows, |row| row.pass.self_ns) as f64);
        kinds
    }
}

/// The first name, with `*` for each number in which another differs.
fn pattern(names: &[&str]) -> String {
    fn runs(name: &str) -> impl Iterator<Item = &[u8]> {
        name.as_bytes().chunk_by(|one, next| one.is_ascii_digit() == next.is_ascii_digit())
    }
    let mut common: Vec<&[u8]> = runs(names[0]).collect();
    for name in &names[1..] {
        for (ours, theirs) in common.iter_mut().zip(runs(name)) {
            if *ours != theirs && ours[0].is_ascii_digit() {
                *ours = b"*";
            }
        }
    }
    String::from_utf8_lossy(&common.concat()).into_owned()
}

fn join_layers(members: &[&Layer]) -> Layer {
    let mut joined = members[0].clone();
    for layer in &members[1..] {
        sum_known(&mut joined.params, layer.params);
        sum_known(&mut joined.param_bytes, layer.param_bytes);
        sum_known(&mut joined.total_params, layer.total_params);
        sum_known(&mut joined.activation_bytes, layer.activation_bytes);
        sum_known(&mut joined.gradient_bytes, layer.gradient_bytes);
        where_known(&mut joined.params_complete, layer.params_complete, lowest);
    }
    let in_checkpoint = pick(members, |layer| layer.checkpoint_name.as_deref());
    joined.checkpoint_name = (!in_checkpoint.is_empty()).then(|| pattern(&in_checkpoint));
    joined.forward = join_passes(&pick(members, |layer| layer.forward.as_ref()));
    joined.backward = join_passes(&pick(members, |layer| layer.backward.as_ref()));
    joined
}

/// The calls of several rows as those of one, without rates, metrics and native functions.
pub(crate) fn join_passes(passes: &[&Pass]) -> Option<Pass> {
    let mut joined = Pass::default();
    let mut stats = Stats::of(passes.first()?);
    for pass in &passes[1..] {
        stats.merge(&Stats::of(pass));
    }
    stats.write_to(&mut joined);
    let mut signatures = Vec::new();
    for pass in passes {
        sum_known(&mut joined.busy_ns, pass.busy_ns);
        sum_known(&mut joined.flops, pass.flops);
        sum_known(&mut joined.elementwise_flops, pass.elementwise_flops);
        sum_known(&mut joined.bytes_moved, pass.bytes_moved);
        sum(&mut joined.counted_ns, pass.counted_ns);
        where_known(&mut joined.flops_complete, pass.flops_complete, lowest);
        signatures.extend_from_slice(&pass.signatures);
    }
    joined.device = join_device_work(passes);
    joined.too_short = passes.iter().all(|pass| pass.too_short);
    joined.latency = join_latencies(passes);
    joined.set_signatures(signatures, usize::MAX);
    Some(joined)
}

fn join_device_work(passes: &[&Pass]) -> Option<Box<DeviceWork>> {
    let all = pick(passes, |pass| pass.device.as_deref());
    let mut joined = Box::<DeviceWork>::default();
    for work in &all {
        joined.add_totals(work);
        joined.add_self(work);
    }
    Kernel::rank(&mut joined.kernels, Kernel::MOST_LISTED);
    let ns = slices::sum(&all, |work| work.host.map_or(0, |host| host.ns));
    joined.host = all.first()?.host.map(|host| HostSide { ns, ..host });
    Some(joined)
}

/// The first call is that of the first row.
fn join_latencies(passes: &[&Pass]) -> Option<Latency> {
    let mut joined = passes[0].latency.clone()?;
    let times = |pass: &Pass, latency: &Latency| {
        Population::with_std_dev(Stats::of(pass).timed_calls(), latency.mean_ns, latency.std_dev_ns)
    };
    let mut all = times(passes[0], &joined);
    for pass in &passes[1..] {
        let latency = pass.latency.as_ref()?;
        all.merge(times(pass, latency));
        lowest(&mut joined.min_ns, latency.min_ns);
        highest(&mut joined.max_ns, latency.max_ns);
        for &(lowest_ns, calls) in &latency.histogram {
            histogram::add(&mut joined.histogram, lowest_ns, calls);
        }
    }
    if passes.len() > 1 {
        (joined.mean_ns, joined.std_dev_ns) = (all.mean, all.std_dev());
        joined.fill_percentiles();
    }
    Some(joined)
}

fn join_callers<'n>(callers: &[Caller], name_of: &dyn Fn(Option<&str>) -> Option<&'n str>) -> Vec<Caller> {
    let mut groups = Groups::default();
    let mut joined: Vec<Caller> = Vec::new();
    for caller in callers {
        let layer = name_of(caller.layer.as_deref()).map(String::from).or(caller.layer.clone());
        let group = groups.add((&layer, caller.backward), 0);
        if let Some(known) = joined.get_mut(group) {
            sum(&mut known.calls, caller.calls);
            sum(&mut known.total_ns, caller.total_ns);
            sum(&mut known.self_ns, caller.self_ns);
        } else {
            joined.push(caller.clone());
            joined[group].layer = layer;
        }
    }
    sort_falling(&mut joined, |caller| caller.total_ns as f64);
    joined
}
