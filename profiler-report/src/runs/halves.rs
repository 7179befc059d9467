//! A profile's layers as the units that are compared: one for each direction that ran.

use profiler_model::profile::{Latency, Layer, Pass, Profile};

use crate::rows::{Row, Rows, TwinKey};

/// The forward or the backward half of a layer.
pub(super) struct Half<'a> {
    pub(super) layer: &'a Layer,
    pub(super) backward: bool,
    pub(super) pass: &'a Pass,
    /// The nearest half above this one in the same direction. It comes earlier in the list.
    pub(super) parent: Option<usize>,
    /// Time less that of child layers.
    pub(super) own_ns: u64,
    pub(super) twins: TwinKey,
}

impl<'a> Half<'a> {
    pub(super) fn key(&self) -> (&'a str, bool) {
        (&self.layer.path, self.backward)
    }
}

pub(super) fn halves(profile: &Profile) -> Vec<Half<'_>> {
    let mut halves = Vec::new();
    // For each layer and direction, its own half or else the nearest above it.
    let mut nearest: Vec<[Option<usize>; 2]> = Vec::new();
    for row in Rows::of(profile).layers {
        let mut above = row.parent.map_or([None; 2], |parent| nearest[parent]);
        for &Row { backward, pass, own_ns, .. } in row.passes.iter().filter(|row| row.pass.calls > 0) {
            let parent = above[usize::from(backward)].replace(halves.len());
            halves.push(Half { layer: row.layer, backward, pass, parent, own_ns, twins: row.twins });
        }
        nearest.push(above);
    }
    halves
}

/// The calls that `total_ns` covers, and never 0.
pub(super) fn outer_calls(pass: &Pass) -> f64 {
    pass.calls.saturating_sub(pass.recursive_calls).max(1) as f64
}

/// A row for times that have none, as those of steps and tokens.
pub(super) fn timed(count: u64, latency: &Latency) -> Pass {
    let mut pass = Pass::default();
    (pass.calls, pass.total_ns, pass.latency) =
        (count, (latency.mean_ns * count as f64).round() as u64, Some(latency.clone()));
    pass
}

/// Whether the row only adds up its children, which the layer above called, and has no calls to time.
pub(super) fn is_group(pass: &Pass) -> bool {
    pass.latency.is_none() && pass.self_ns == 0 && pass.signatures.is_empty()
}

/// How many times each profile passed through its model, so that runs of any length compare.
///
/// That is the calls of the heaviest outermost layer, one that all the profiles have if there is any.
/// Where all generate tokens it is the passes that give one, since an encoder may outweigh them.
/// Without layers it is the calls of the heaviest scope or operation.
pub(super) fn model_passes(profiles: &[&Profile]) -> Vec<f64> {
    let token_passes = |profile: &&Profile| {
        let generation = profile.generation.as_ref()?;
        Some(
            (generation.decode_passes as f64 + generation.requests as f64 + generation.other_passes as f64)
                .max(1.0),
        )
    };
    if let Some(passes) = profiles.iter().map(token_passes).collect() {
        return passes;
    }
    let candidates: Vec<_> = profiles.iter().map(|profile| outermost(profile)).collect();
    let calls_of = |rows: &[(&str, &Pass)], name: &str| {
        rows.iter().find(|(known, _)| *known == name).map(|(_, pass)| outer_calls(pass))
    };
    let mut of_first = candidates.first().into_iter().flatten();
    let shared = of_first.find_map(|(name, _)| candidates.iter().map(|rows| calls_of(rows, name)).collect());
    let heaviest = |rows: &Vec<(&str, &Pass)>| rows.first().map_or(1.0, |(_, pass)| outer_calls(pass));
    shared.unwrap_or_else(|| candidates.iter().map(heaviest).collect())
}

/// The few heaviest rows that could stand for a pass, the heaviest first.
fn outermost(profile: &Profile) -> Vec<(&str, &Pass)> {
    const KEPT: usize = 16;
    let roots = halves(profile).into_iter().filter(|half| half.parent.is_none() && !half.backward);
    let mut rows: Vec<_> = roots.map(|half| (half.key().0, half.pass)).collect();
    if rows.is_empty() {
        rows.extend(profile.scopes.iter().map(|scope| (scope.name.as_str(), &scope.pass)));
        rows.extend(profile.ops.iter().map(|op| (op.name.as_str(), &op.pass)));
    }
    rows.sort_by_key(|(_, pass)| std::cmp::Reverse(pass.total_ns));
    rows.truncate(KEPT);
    rows
}
