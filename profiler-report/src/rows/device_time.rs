//! A profile in which each row has the time of its work: the device's where the row queued work on one.
//!
//! Whatever ranks, sums or compares rows reads this, so none of it needs to know of two clocks.

use std::borrow::Cow;
use std::collections::HashMap;

use profiler_model::profile::{
    Caller, DeviceMethod, HostSide, Layer, Op, OpCategory, Pass, Profile, Scope, Totals,
};

use super::devices::{accelerated, on_accelerator};
use super::pace::first_call_excess;
use super::{Rows, parents};
use crate::slices::{sort_falling, sum};

/// A row's distribution on the device stands for it while the host's part of its work is below this share.
const LITTLE_HOST_WORK: u64 = 20;

/// The host's time of a converted row moves to `device.host`. Its `launch_time` then speaks only of
/// its signatures, which no device times apart. Operations that only the host's clock has seen launch are left out.
pub(crate) fn by_device_time(profile: &Profile) -> Cow<'_, Profile> {
    if profile.totals.device.as_ref().is_none_or(|device| device.host.is_some()) {
        return Cow::Borrowed(profile);
    }
    let mut view = profile.clone();
    let is_fused =
        profile.device_time.as_ref().is_some_and(|of| of.method == Some(DeviceMethod::FusedWindows));
    convert(&mut view.layers, &mut view.ops, &mut view.scopes, &mut view.totals, is_fused);
    for phase in &mut view.phases {
        convert(&mut phase.layers, &mut phase.ops, &mut phase.scopes, &mut phase.totals, is_fused);
    }
    Cow::Owned(view)
}

/// The host's time in a row that now has the device's.
pub(crate) fn host_side(pass: &Pass) -> Option<HostSide> {
    pass.device.as_ref()?.host
}

fn convert(
    layers: &mut [Layer],
    ops: &mut Vec<Op>,
    scopes: &mut [Scope],
    totals: &mut Totals,
    is_fused: bool,
) {
    let Some(device_ns) = totals.device_ns else { return };
    // A transfer waits for all that was queued before it, which is no part of launching.
    let is_transfer = |op: &Op| op.category == OpCategory::Transfer && op.pass.launch_time;
    let waiting_ns = sum(ops, |op| if is_transfer(op) { op.pass.self_ns } else { 0 });
    ops.retain(|Op { pass, .. }| {
        pass.device_ns.is_some() || !pass.launch_time || on_accelerator(Some(pass)) == Some(false)
    });

    let mut work = HostWork::new(layers);
    for op in ops.iter_mut() {
        work.convert_callee(&mut op.pass, &mut op.callers, false);
        for site in &mut op.sites {
            let shows_device = on_accelerator(Some(&site.pass)) == Some(true);
            convert_pass(&mut site.pass, shows_device, 0);
        }
        sort_falling(&mut op.sites, |site| site.pass.total_ns as f64);
    }
    sort_falling(ops, |op| op.pass.self_ns as f64);
    for scope in scopes.iter_mut().filter(|scope| !scope.checkpoint) {
        work.convert_callee(&mut scope.pass, &mut scope.callers, true);
    }
    work.convert_layers(layers);
    if is_fused {
        let inner_layers = layers.iter_mut().filter(|layer| layer.parent.is_some());
        let inner_scopes =
            scopes.iter_mut().filter(|scope| scope.callers.iter().any(|by| by.layer.is_some()));
        let passes = inner_layers.flat_map(|layer| [&mut layer.forward, &mut layer.backward]).flatten();
        for pass in passes.chain(inner_scopes.map(|scope| &mut scope.pass)) {
            if let Some(host) = pass.device.as_mut().and_then(|device| device.host.as_mut()) {
                host.is_blurred = true;
            }
        }
    }

    if let Some(device) = &mut totals.device {
        let ns = totals.total_ns.saturating_sub(waiting_ns).saturating_sub(work.all_ns);
        device.host = Some(HostSide { ns, ..HostSide::default() });
    }
    // It is a share of the host's time.
    totals.flop_coverage = None;
    totals.total_ns = device_ns.saturating_add(work.all_ns);
    (totals.forward_ns, totals.backward_ns) = (outermost_ns(layers, false), outermost_ns(layers, true));
}

/// The time of rows that work on the host, such as a layer that was left on the CPU. It stays in the sums.
struct HostWork {
    paths: HashMap<String, usize>,
    /// For each layer, forward and backward.
    below_ns: Vec<[u64; 2]>,
    all_ns: u64,
}

impl HostWork {
    fn new(layers: &[Layer]) -> Self {
        let paths =
            layers.iter().enumerate().map(|(position, layer)| (layer.path.clone(), position)).collect();
        Self { paths, below_ns: vec![[0; 2]; layers.len()], all_ns: 0 }
    }

    fn add_below(&mut self, layer: Option<usize>, backward: bool, ns: u64) {
        if let Some(layer) = layer {
            let below = &mut self.below_ns[layer][usize::from(backward)];
            *below = below.saturating_add(ns);
        }
    }

    fn convert_callee(&mut self, pass: &mut Pass, callers: &mut [Caller], is_scope: bool) {
        let shows_device = !is_scope && on_accelerator(Some(pass)) == Some(true);
        let is_converted = convert_pass(pass, shows_device, 0);
        if !is_converted {
            self.all_ns = self.all_ns.saturating_add(pass.self_ns);
        }
        for caller in callers.iter_mut() {
            if is_converted {
                caller.total_ns = caller.device_ns.unwrap_or(0);
                caller.self_ns = caller.device_self_ns.unwrap_or(0);
                caller.functions.clear();
            } else {
                let layer = caller.layer.as_ref().and_then(|path| self.paths.get(path)).copied();
                self.add_below(layer, caller.backward, caller.self_ns);
            }
        }
        sort_falling(callers, |caller| caller.total_ns as f64);
    }

    fn convert_layers(&mut self, layers: &mut [Layer]) {
        let (parents, accelerated) = (parents(layers), accelerated(layers));
        for (position, layer) in layers.iter_mut().enumerate().rev() {
            for (backward, pass) in [(false, &mut layer.forward), (true, &mut layer.backward)] {
                let mut ns = self.below_ns[position][usize::from(backward)];
                if let Some(pass) = pass
                    && !convert_pass(pass, accelerated[position], ns)
                {
                    ns = ns.saturating_add(pass.self_ns);
                    self.all_ns = self.all_ns.saturating_add(pass.self_ns);
                }
                self.add_below(parents[position], backward, ns);
            }
        }
    }
}

/// Whether the row's work was the device's. `below_ns` is that of the rows in it that work on the host.
fn convert_pass(pass: &mut Pass, shows_device: bool, below_ns: u64) -> bool {
    let timed = pass.device_ns.filter(|&ns| ns > 0 || shows_device).zip(pass.device.as_mut());
    let Some((device_ns, device)) = timed else {
        pass.launch_time &= pass.device_ns.is_none() && on_accelerator(Some(pass)) != Some(false);
        return false;
    };
    let total_ns = device_ns.saturating_add(below_ns);
    let counted = pass.counted_ns as f64 / pass.total_ns.max(1) as f64;
    let warmup_ns = pass.latency.as_ref().map_or(0, first_call_excess);
    device.host = Some(HostSide { ns: pass.total_ns, warmup_ns, is_blurred: false });
    pass.counted_ns = (counted * total_ns as f64) as u64;
    (pass.total_ns, pass.self_ns) = (total_ns, device.self_ns);
    pass.latency = device.latency.clone().filter(|_| below_ns <= total_ns / LITTLE_HOST_WORK);
    (pass.too_short, pass.busy_ns, pass.cpu_ns) = (false, None, None);
    pass.functions.clear();
    pass.launch_time = pass.signatures.len() > 1;
    if let [only] = &mut pass.signatures[..] {
        only.total_ns = total_ns;
    }
    true
}

fn outermost_ns(layers: &[Layer], backward: bool) -> u64 {
    let pass = |layer: &Layer| {
        if backward { &layer.backward } else { &layer.forward }.as_ref().map(|of| of.total_ns)
    };
    let mut is_within = Vec::with_capacity(layers.len());
    let mut ns = 0_u64;
    for (layer, parent) in layers.iter().zip(parents(layers)) {
        let is_enclosed = parent.is_some_and(|parent| is_within[parent]);
        is_within.push(is_enclosed || pass(layer).is_some());
        ns = ns.saturating_add(pass(layer).filter(|_| !is_enclosed).unwrap_or(0));
    }
    ns
}

/// Gives a profile what was worked out from its view.
pub(crate) fn adopt_analysis(profile: &mut Profile, view: Profile) {
    adopt_rates(&mut profile.layers, &mut profile.ops, &mut profile.scopes, &Rows::of(&view));
    for (phase, theirs) in profile.phases.iter_mut().zip(&view.phases) {
        adopt_rates(&mut phase.layers, &mut phase.ops, &mut phase.scopes, &Rows::of_phase(theirs));
    }
    (profile.findings, profile.critical_path) = (view.findings, view.critical_path);
    (profile.notes, profile.thresholds) = (view.notes, view.thresholds);
}

fn adopt_rates(layers: &mut [Layer], ops: &mut [Op], scopes: &mut [Scope], view: &Rows) {
    let passes = layers.iter_mut().flat_map(|layer| [&mut layer.forward, &mut layer.backward]).flatten();
    let scopes = scopes.iter_mut().map(|scope| &mut scope.pass);
    for (pass, theirs) in passes.chain(scopes).zip(view.layer_passes().iter().chain(view.scopes())) {
        pass.rates.clone_from(&theirs.pass.rates);
    }
    for op in ops {
        op.pass.rates =
            view.ops().iter().find(|row| row.name() == op.name).and_then(|row| row.pass.rates.clone());
    }
}
