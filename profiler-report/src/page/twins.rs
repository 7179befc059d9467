//! Twins as one row: its path, and one pass with the calls of all of them.

use profiler_model::profile::{Metric, NativeFunction, Pass};

use crate::rows::{Fold, Row, Rows, join_passes, native};
use crate::slices::pick;

/// The path of each fold, such as `Net.blocks.0..29.attn`.
pub(super) fn paths(rows: &Rows, folds: &[Fold]) -> Vec<String> {
    let mut paths: Vec<String> = Vec::new();
    for fold in folds {
        let first = &rows.layers[fold.layers[0]];
        let above = first.layer.path.strip_suffix(first.name).unwrap_or_default();
        let stem = above.trim_end_matches('.');
        // The children of `blocks.3::prefill` go on from `blocks.3`.
        let folded_stem = || {
            let method = rows.layers[first.parent?].layer.path.strip_prefix(stem)?;
            paths[fold.parent?].strip_suffix(method)
        };
        let path = format!("{}{}{}", folded_stem().unwrap_or(stem), &above[stem.len()..], fold.name);
        paths.push(if fold.layers.len() == 1 { first.layer.path.clone() } else { path });
    }
    paths
}

/// The calls of all twins as one pass, with their native functions and metrics.
pub(super) fn pooled(twins: &[Row]) -> Pass {
    let mut all = join_passes(&pick(twins, |row| Some(row.pass))).unwrap_or_default();
    all.functions =
        native::together(&pick(twins, |row| Some(&row.pass.functions[..])), NativeFunction::MOST_LISTED);
    for &Row { pass, .. } in twins {
        for metric in &pass.metrics {
            match all.metrics.iter_mut().find(|known| known.name == metric.name) {
                Some(known) => add_metric(known, metric),
                None => all.metrics.push(metric.clone()),
            }
        }
    }
    all
}

fn add_metric(all: &mut Metric, more: &Metric) {
    all.non_finite = all.non_finite.saturating_add(more.non_finite);
    if all.count == 0 {
        (all.sum, all.min, all.max) = (more.sum, more.min, more.max);
    } else if more.count > 0 {
        all.sum = all.sum.zip(more.sum).map(|(ours, theirs)| ours + theirs);
        all.min = all.min.zip(more.min).map(|(ours, theirs)| ours.min(theirs));
        all.max = all.max.zip(more.max).map(|(ours, theirs)| ours.max(theirs));
    }
    all.count = all.count.saturating_add(more.count);
}
