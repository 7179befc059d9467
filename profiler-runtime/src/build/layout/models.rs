//! Names the models of one type: those of the first size `Net`, those of the next `Net#2`.

use super::{Placement, index_of};
use crate::build::view::View;
use crate::tree::{Role, Version};
use profiler_model::hash::FastMap;
use profiler_model::sort::sort_by_key;
use std::sync::Arc;

/// What one version of a root has run.
#[derive(Default)]
struct Model<'a> {
    first_start: u64,
    roots: Vec<usize>,
    /// By the path below the root.
    layers: FastMap<&'a str, Seen>,
    /// The methods by which it was entered.
    entries: FastMap<&'a str, ()>,
}

#[derive(Clone, Copy, Default)]
struct Seen {
    params: u64,
    first_weight: Option<u64>,
    calls: u64,
}

/// By their positions, the paths of the roots that are not of their type's first size.
pub(super) fn names(calls: &View<'_>, plan: &[Placement]) -> FastMap<usize, Arc<str>> {
    let mut paths = FastMap::default();
    if calls.layers().all(|item| item.label().version == Version::FIRST) {
        return paths;
    }
    let mut models = models(calls, plan);
    sort_by_key(&mut models, |(_, model)| model.first_start);
    let mut sizes: FastMap<&str, Vec<&Model<'_>>> = FastMap::default();
    for (name, model) in &models {
        let earlier = sizes.entry(name).or_default();
        let number = earlier.iter().position(|other| !model.differs_from(other)).unwrap_or_else(|| {
            earlier.push(model);
            earlier.len() - 1
        });
        if number > 0 {
            let path: Arc<str> = format!("{name}#{}", number + 1).into();
            paths.extend(model.roots.iter().map(|&root| (root, path.clone())));
        }
    }
    paths
}

fn models<'a>(calls: &View<'a>, plan: &[Placement]) -> Vec<(&'a str, Model<'a>)> {
    let mut models: Vec<(&str, Model<'_>)> = Vec::new();
    let mut positions = FastMap::default();
    // For each layer, its model and the length of its root's path.
    let mut owners: Vec<Option<(usize, usize)>> = vec![None; plan.len()];
    for (position, item) in calls.items.iter().enumerate() {
        if item.role() != Role::Layer || !plan[position].part.has_row() {
            continue;
        }
        let outer = calls.layer_above(position).and_then(|outer| owners[outer]);
        let (owner, root_length) = outer.unwrap_or_else(|| {
            let owner = *positions.entry(item.name).or_insert_with(|| {
                models.push((&item.label().name, Model { first_start: u64::MAX, ..Model::default() }));
                models.len() - 1
            });
            let model = &mut models[owner].1;
            model.roots.push(position);
            model.first_start = model.first_start.min(item.first_start);
            model.entries.extend((!item.label().backward).then_some((item.label().entry, ())));
            (owner, item.name.len())
        });
        owners[position] = Some((owner, root_length));
        if !item.label().backward {
            let seen = models[owner].1.layers.entry(&item.name[root_length..]).or_default();
            let listed = item.description.and_then(|known| known.parameters.as_deref()).unwrap_or_default();
            // Each size once, since a row may list several replicas.
            let sizes: FastMap<_, _> = listed.iter().map(|weight| (weight.count, ())).collect();
            seen.params = seen.params.max(sizes.keys().fold(0, |sum, size| size.saturating_add(sum)));
            seen.first_weight = seen.first_weight.or(listed.first().and_then(|weight| weight.id));
            seen.calls += item.calls();
        }
    }
    models
}

impl Model<'_> {
    fn differs_from(&self, other: &Self) -> bool {
        let (mut is_moved, mut has_common) = (true, false);
        for (path, own) in self.layers.iter().filter(|(_, own)| own.params > 0) {
            match other.layers.get(path).filter(|theirs| theirs.params > 0) {
                Some(theirs) if theirs.params != own.params => return true,
                Some(theirs) => {
                    has_common = true;
                    is_moved &= own.first_weight.is_some() && own.first_weight == theirs.first_weight;
                }
                None => {}
            }
        }
        // Otherwise one may be deeper. But replicas, too, need not run the same layers.
        let is_entered_alike = self.entries.len() == other.entries.len()
            && self.entries.keys().all(|entry| other.entries.contains_key(entry));
        has_common
            && !is_moved
            && is_entered_alike
            && self.params() != other.params()
            && !self.routes()
            && !other.routes()
    }

    fn params(&self) -> u64 {
        self.layers.values().fold(0, |sum, seen| seen.params.saturating_add(sum))
    }

    /// Whether it picks among the elements of a collection, as a mixture of experts does.
    fn routes(&self) -> bool {
        self.layers.iter().any(|(path, seen)| {
            let Some((collection, index @ 1..)) = index_of(path) else { return false };
            self.layers
                .get(&*format!("{collection}.{}", index - 1))
                .is_none_or(|before| before.calls != seen.calls)
        })
    }
}
