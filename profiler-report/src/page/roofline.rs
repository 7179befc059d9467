//! The innermost rows on the roofline, with their element-wise estimates.

use serde::Serialize;

use crate::rows::{Row, Rows, Sums};
use crate::slices::{Groups, pick, sort_falling, total};

const MOST_DOTS: usize = 400;
const MOST_KINDS: usize = 12;

#[derive(Serialize)]
pub(super) struct Roofline {
    /// The rows that have a place, of which `dots` are the slowest.
    count: usize,
    dots: Vec<Dot>,
    /// The layers of one kind, or one operation, together. Each refers to its slowest row.
    kinds: Vec<Dot>,
    more_kinds: usize,
}

#[derive(Clone, Copy, Serialize)]
struct Dot {
    /// A position among the layers, and after them the operations.
    row: usize,
    backward: bool,
    total_ns: u64,
    intensity: f64,
    flop_rate: f64,
    flops_partial: bool,
    roofline_share: Option<f64>,
}

impl Roofline {
    /// Of one direction, or of both.
    pub(super) fn new<'a>(rows: &Rows<'a>, backward: Option<bool>) -> Self {
        let is_chosen = |row: &Row| backward.is_none_or(|backward| row.is_all_in(backward));
        let mut placed = Vec::new();
        let mut place = |position: usize, row: &Row<'a>| {
            if let Some(dot) = dot(position, &[*row]).filter(|_| is_chosen(row)) {
                placed.push((dot, *row));
            }
        };
        for (position, layer) in rows.layers.iter().enumerate() {
            // A layer that encloses others would only repeat their dots.
            if !layer.children.iter().any(|&child| rows.layers[child].passes.iter().any(is_chosen)) {
                for row in &layer.passes {
                    place(position, row);
                }
            }
        }
        for (position, row) in rows.ops().iter().enumerate() {
            place(rows.layers.len() + position, row);
        }
        sort_falling(&mut placed, |(dot, _)| dot.total_ns as f64);

        let mut by_kind = Groups::default();
        for (position, (_, row)) in placed.iter().enumerate() {
            by_kind.add((row.type_name(), row.layer().map_or(row.name(), |layer| &layer.kind)), position);
        }
        let mut kinds = pick(&by_kind.members, |members| {
            dot(placed[members[0]].0.row, &pick(members, |&member| Some(placed[member].1)))
        });
        sort_falling(&mut kinds, |dot| dot.total_ns as f64);
        let more_kinds = kinds.len().saturating_sub(MOST_KINDS);
        kinds.truncate(MOST_KINDS);
        let dots = pick(&placed[..placed.len().min(MOST_DOTS)], |(dot, _)| Some(*dot));
        Self { count: placed.len(), dots, kinds, more_kinds }
    }
}

#[inline(never)]
fn dot(position: usize, rows: &[Row]) -> Option<Dot> {
    let mut sums = Sums::default();
    for Row { pass, .. } in rows {
        sums.add(&Sums::of(pass));
    }
    let flops = sums.all_flops().filter(|&flops| flops > 0);
    Some(Dot {
        row: position,
        backward: rows.first()?.backward,
        total_ns: sums.total_ns,
        intensity: sums.per_byte(flops)?,
        flop_rate: sums.per_second(flops)?,
        flops_partial: sums.flops_partial,
        roofline_share: share(rows),
    })
}

/// The least time that the machine's peaks allow the rows, against the time that they took.
pub(super) fn share(rows: &[Row]) -> Option<f64> {
    let mut least_ns = 0.0;
    for Row { pass, .. } in rows {
        least_ns += pass.rates.as_ref()?.roofline_share? * pass.total_ns as f64;
    }
    Some(least_ns / total(rows, |row| row.pass.total_ns as f64))
}
