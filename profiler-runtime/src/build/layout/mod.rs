//! Turns the tree of calls into the tree of layers that a PyTorch user would expect.
//!
//! Each rule needs what only the finished calls show, so they apply when a profile is built. One layout
//! serves the whole profile, so that a phase has the same paths.

mod entries;
mod helpers;
mod models;
mod wrappers;

use super::view::View;
use crate::tree::{PlaceId, Role, Shown, Version};
use profiler_model::hash::FastMap;
use std::sync::Arc;

/// What a place's calls are to their row.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Part {
    /// They are its calls.
    #[default]
    Whole,
    /// They are its calls, but the `Leaf` in them has the kind and the signatures.
    Wrapper,
    /// They are the rest of a wrapper's.
    Leaf,
    /// They have no row, and their own time is that of the row around them.
    Dissolved,
    /// The same, and their work is no part of a pass.
    Loading,
    /// There are none: it holds a child that its own parent has called.
    Holder,
}

impl Part {
    pub fn has_row(self) -> bool {
        !matches!(self, Self::Dissolved | Self::Loading)
    }
}

/// How one place is shown.
#[derive(Clone, Default)]
pub(super) struct Placement {
    pub part: Part,
    /// That of a layer's row.
    pub path: Option<Arc<str>>,
    /// For a second entry point, the path of the layer's main row.
    pub main: Option<Arc<str>>,
    /// The paths of the rows between it and its caller, the outermost first.
    pub holders: Vec<Arc<str>>,
}

#[derive(Default)]
pub(super) struct Layout {
    places: FastMap<PlaceId, Placement>,
    shown: FastMap<Arc<str>, Shown>,
}

impl Layout {
    /// `calls` is the view of all calls under no layout.
    pub fn of(calls: &View<'_>) -> Self {
        let mut plan = vec![Placement::default(); calls.items.len()];
        helpers::dissolve(calls, &mut plan);
        name(calls, &mut plan);
        let holders = holders(calls, &plan);
        wrappers::join(calls, &mut plan, &holders);
        for (placement, holders) in plan.iter_mut().zip(holders) {
            placement.holders =
                if placement.part.has_row() && placement.part != Part::Leaf { holders } else { Vec::new() };
        }
        entries::separate(calls, &mut plan);

        let mut layout = Self::default();
        for (item, placement) in calls.items.iter().zip(plan) {
            if item.role() == Role::Layer {
                let path = placement.main.clone().or(placement.path.clone()).unwrap_or_default();
                let shown = Shown {
                    path,
                    has_its_values: placement.part.has_row() && placement.part != Part::Wrapper,
                };
                let known = layout.shown.entry(item.place.row_name().clone()).or_insert(shown.clone());
                *known = if shown.has_its_values { shown } else { known.clone() };
            }
            layout.places.insert(item.place.id, placement);
        }
        layout
    }

    pub fn placement(&self, place: PlaceId) -> Option<&Placement> {
        self.places.get(&place)
    }

    pub fn show(&self, recorded: &str) -> Shown {
        let unchanged = || Shown { path: Version::unmark(recorded).into(), has_its_values: true };
        self.shown.get(recorded).cloned().unwrap_or_else(unchanged)
    }
}

/// Gives each layer its path.
fn name(calls: &View<'_>, plan: &mut [Placement]) {
    let roots = models::names(calls, plan);
    for (position, item) in calls.items.iter().enumerate().filter(|(_, item)| item.role() == Role::Layer) {
        let (recorded, name) = (item.place.row_name(), &item.label().name);
        let outer = calls.layer_above(position).and_then(|outer| plan[outer].path.clone());
        plan[position].path = match outer {
            _ if !plan[position].part.has_row() => outer,
            None => Some(roots.get(&position).cloned().unwrap_or_else(|| name.clone())),
            Some(outer) if name.is_empty() => Some(outer),
            Some(outer) if item.caller == Some(&*outer) => Some(recorded.clone()),
            Some(outer) => Some(format!("{outer}.{name}").into()),
        };
    }
}

/// For each layer that was reached through several fields, the rows on the way: those that exist, and
/// the elements of collections.
fn holders(calls: &View<'_>, plan: &[Placement]) -> Vec<Vec<Arc<str>>> {
    let rows: FastMap<_, _> =
        plan.iter().filter_map(|placement| Some((placement.path.as_deref()?, ()))).collect();
    let mut all = vec![Vec::new(); plan.len()];
    for (position, item) in calls.items.iter().enumerate() {
        let label = item.label();
        let is_field =
            item.role() == Role::Layer && !label.method.is_empty() && plan[position].part.has_row();
        let Some(path) = plan[position].path.as_deref().filter(|_| is_field) else { continue };
        let start = path.len().saturating_sub(label.name.len());
        for (dot, _) in label.name.match_indices('.') {
            let (before, after) = (&path[..start + dot], &label.name[dot + 1..]);
            if rows.contains_key(before) || (ends_in_index(before) && !after.starts_with(char::is_numeric)) {
                all[position].push(before.into());
            }
        }
    }
    all
}

/// Whether it is the path of a collection's element.
fn ends_in_index(path: &str) -> bool {
    index_of(path).is_some()
}

/// The collection, and the index.
fn index_of(path: &str) -> Option<(&str, usize)> {
    let (collection, index) = path.rsplit_once('.')?;
    Some((collection, index.parse().ok()?))
}
