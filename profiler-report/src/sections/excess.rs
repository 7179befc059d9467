//! Why the rows can hold more time than the whole.

use crate::document::{Style, Text};
use crate::rows::{LayerRow, Rows};
use crate::slices::sum;
use crate::units;

/// Less than this is printed as 100%.
const VISIBLE: f64 = 1.005;

/// Names a pass that is unfinished, and says why shares pass 100% if they do.
pub(super) fn explain(rows: &Rows) -> Option<Text> {
    let own_ns = sum(&rows.layers, |row| if row.sums.finished { row.sums.own_ns } else { 0 });
    let shares = Some(rows.share(own_ns)).filter(|&shares| shares >= VISIBLE).map(units::percent);
    let text = match rows.layers.iter().find(|row| is_in_mid_call(rows, row)) {
        Some(row) => format!(
            "The last pass of `{}` is unfinished. Its calls that had ended count in their own rows and not in \
             this time{}.",
            rows.layers[row.model].layer.path,
            shares.map(|shares| format!(", so shares add up to {shares}")).unwrap_or_default(),
        ),
        None => format!("Shares add up to {}: layers ran at once, or a pass is unfinished.", shares?),
    };
    Some(Text::styled(Style::Warning, text))
}

/// A child is one call ahead of the layer, and the layer's time lacks that call. After a single call,
/// two children on threads of their own look the same.
fn is_in_mid_call(rows: &Rows, row: &LayerRow) -> bool {
    let in_children = sum(&row.children, |&child| rows.layers[child].total_ns()[0]);
    row.sums.calls > 1
        && in_children.saturating_add(row.own_ns[0]) > row.total_ns()[0]
        && row
            .children
            .iter()
            .any(|&child| rows.layers[child].sums.calls.checked_sub(row.sums.calls) == Some(1))
}
