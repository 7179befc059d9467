//! Gives a layer's second entry point a row of its own: `Decoder` and `Decoder::final_linear`.
//!
//! Its children keep their paths, which are those of the fields.

use super::{Part, Placement};
use crate::build::view::View;
use crate::tree::Role;
use profiler_model::hash::FastMap;
use profiler_model::sort::sort_by_key;
use std::sync::Arc;

/// One method by which one path is entered.
#[derive(Default)]
struct Entry<'a> {
    /// Empty for the usual pass.
    method: &'a str,
    first_start: u64,
    members: Vec<usize>,
    children: FastMap<&'a str, ()>,
}

pub(super) fn separate(calls: &View<'_>, plan: &mut [Placement]) {
    if calls.layers().all(|item| item.label().has_main_entry()) {
        return;
    }
    let has_backward = calls.layers().any(|item| item.label().entry.starts_with("backward"));
    for (path, mut entries) in entries(calls, plan) {
        // The usual pass has the plain path, or else the entry that ran first.
        sort_by_key(&mut entries, |entry| (!entry.method.is_empty(), entry.first_start));
        let [main, others @ ..] = &entries[..] else { continue };
        // The plain name would pass `encode` off as the whole model.
        let is_root = calls.layer_above(main.members[0]).is_none();
        let names_all = is_root && !others.is_empty() && !main.is_pass() && !has_backward;
        let name = |entry: &Entry<'_>| Arc::<str>::from(format!("{path}::{}", entry.method));
        let main_path = if names_all { name(main) } else { path.clone() };
        for &member in &main.members {
            plan[member].path = Some(main_path.clone());
        }
        for entry in others.iter().filter(|entry| !entry.is_variant_of(main)) {
            for &member in &entry.members {
                plan[member].path = Some(name(entry));
                plan[member].main = Some(main_path.clone());
            }
        }
    }
}

impl Entry<'_> {
    fn is_pass(&self) -> bool {
        self.method.is_empty() || self.method.starts_with("forward")
    }

    /// `forward_cached` runs the layers that `forward` does, and `forward_mlp` not those of `forward_attn`.
    fn is_variant_of(&self, main: &Self) -> bool {
        let are_leaves = self.children.is_empty() && main.children.is_empty();
        self.is_pass()
            && main.is_pass()
            && (are_leaves || self.children.keys().any(|child| main.children.contains_key(child)))
    }
}

fn entries<'a>(calls: &View<'a>, plan: &[Placement]) -> FastMap<Arc<str>, Vec<Entry<'a>>> {
    let mut all: FastMap<Arc<str>, Vec<Entry<'_>>> = FastMap::default();
    let mut entry_of: Vec<Option<(&Arc<str>, usize)>> = vec![None; plan.len()];
    for (position, item) in calls.items.iter().enumerate() {
        let is_entered =
            item.role() == Role::Layer && matches!(plan[position].part, Part::Whole | Part::Wrapper);
        let Some(path) = plan[position].path.as_ref().filter(|_| is_entered && !item.is_stand_in()) else {
            continue;
        };
        let label = item.label();
        if let Some((outer, at)) = calls.layer_above(position).and_then(|outer| entry_of[outer])
            && let Some(entries) = all.get_mut(outer)
        {
            entries[at].children.insert(&label.name, ());
        }
        // A backward pass that is written by hand belongs to the main row, whichever that is.
        if label.backward && label.has_main_entry() {
            continue;
        }
        let method = if label.has_main_entry() { "" } else { label.entry };
        let entries = all.entry(path.clone()).or_default();
        let at = entries.iter().position(|entry| entry.method == method).unwrap_or_else(|| {
            entries.push(Entry { method, first_start: u64::MAX, ..Entry::default() });
            entries.len() - 1
        });
        entries[at].members.push(position);
        entries[at].first_start = entries[at].first_start.min(item.first_start);
        entry_of[position] = Some((path, at));
    }
    all
}
