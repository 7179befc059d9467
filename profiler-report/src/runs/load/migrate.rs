//! Fills in what a file of an earlier release lacks, so that nothing else needs to know of such files.

use profiler_model::profile::{Layer, Op, Pass, Profile, Scope, Totals};

/// The share of counted time below which the first release showed FLOPs as a lower bound.
const WELL_COUNTED: f64 = 0.9;

/// For a file without `flops_complete`. Time cannot show that a count is whole, so none is marked so.
pub(super) fn mark_partial_flops(profile: &mut Profile) {
    rows(&mut profile.totals, &mut profile.layers, &mut profile.ops, &mut profile.scopes);
    for phase in &mut profile.phases {
        rows(&mut phase.totals, &mut phase.layers, &mut phase.ops, &mut phase.scopes);
        phase.pass.iter_mut().for_each(pass);
    }
}

fn rows(totals: &mut Totals, layers: &mut [Layer], ops: &mut [Op], scopes: &mut [Scope]) {
    if totals.flop_coverage.is_some_and(|share| share < WELL_COUNTED) {
        totals.flops_complete = Some(false);
    }
    let of_layers = layers.iter_mut().flat_map(|layer| layer.forward.iter_mut().chain(&mut layer.backward));
    let of_ops = ops.iter_mut().map(|op| &mut op.pass);
    of_layers.chain(of_ops).chain(scopes.iter_mut().map(|scope| &mut scope.pass)).for_each(pass);
}

fn pass(pass: &mut Pass) {
    if (pass.counted_ns as f64) < WELL_COUNTED * pass.total_ns as f64 {
        pass.flops_complete = Some(false);
    }
}
