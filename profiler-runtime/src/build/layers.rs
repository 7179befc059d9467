//! The tree of layer rows.

use super::params::{self, Size};
use super::rows::Rows;
use super::view::{Item, View};
use crate::site::Line;
use crate::tree::{Description, Key, Naming, Place, Role};
use profiler_model::hash::FastMap;
use profiler_model::profile::{Layer, Pass};
use profiler_model::sort::sort_by_key;
use profiler_model::tensor::Parameter;

/// One path, in both directions. A parent comes before its children.
pub(super) struct Branch<'a> {
    path: &'a str,
    name: &'a str,
    pub parent: Option<usize>,
    pub description: Option<&'a Description>,
    /// What each place of its forward calls has described.
    described: Vec<(&'a Place, &'a Description)>,
    called_at: Option<Line>,
    /// Forward calls set the order, since a backward pass runs in reverse.
    order: (bool, u64),
}

/// The rows, and the size of all their parameters.
pub(super) fn list(view: &View<'_>, rows: &Rows<'_>) -> (Vec<Layer>, Option<Size>) {
    let branches = branches(view);
    let (sizes, whole) = params::count(&branches);
    let layer = |position: usize| {
        let (branch, size) = (&branches[position], sizes[position]);
        let forward = rows.layer_pass(branch.path, false);
        record!(Layer {
            path: branch.path.into(),
            parent: branch.parent.map(|parent| branches[parent].path.into()),
            kind: branch.description.map_or(branch.name, |known| &known.kind).into(),
            params: size.own.map(|own| own.count),
            param_bytes: size.own.and_then(|own| own.bytes),
            total_params: size.with_children.map(|all| all.count),
            source: branch
                .description
                .and_then(|known| known.defined_at)
                .or(branch.called_at)
                .map(Into::into),
            activation_bytes: forward.as_ref().and_then(largest_output),
            forward: forward,
            backward: rows.layer_pass(branch.path, true),
        })
    };
    (depth_first(&branches).into_iter().map(layer).collect(), whole)
}

fn branches<'a>(view: &View<'a>) -> Vec<Branch<'a>> {
    let (mut branches, mut positions) = (Vec::new(), FastMap::default());
    for item in view.items.iter().filter(|item| item.role() == Role::Layer) {
        let path = item.row_name();
        let position = positions.get(path).copied().unwrap_or_else(|| {
            let parent = item.caller().and_then(|caller| positions.get(caller).copied());
            let name = &item.label().name;
            branches.push(Branch {
                path,
                name,
                parent,
                description: None,
                described: Vec::new(),
                called_at: None,
                order: (true, u64::MAX),
            });
            positions.insert(path, branches.len() - 1);
            branches.len() - 1
        });
        branches[position].add(item);
    }
    branches
}

impl<'a> Branch<'a> {
    fn add(&mut self, item: &Item<'a>) {
        let rank = |description: Option<&Description>| {
            description.map(|known| (known.parameters.as_ref().map(Vec::len), known.defined_at.is_some()))
        };
        if rank(item.description) > rank(self.description) {
            self.description = item.description;
        }
        if let Some(description) = item.description.filter(|_| !item.label().backward) {
            self.described.push((item.place, description));
        }
        self.called_at = self.called_at.or(item.label().line);
        self.order = self.order.min((item.label().backward, item.first_start));
    }

    /// `None` where the layer does not expose them. Other origins add the tensors that have an identity.
    pub fn parameters(&self) -> Option<impl Iterator<Item = &'a Parameter>> {
        let main = self.description?;
        let several = if self.described.len() > 1 { &self.described[..] } else { &[] };
        let of_main = several.iter().find(|(_, known)| std::ptr::eq(*known, main)).or(several.first());
        let mut seen: FastMap<_, _> = of_main.iter().map(|(place, _)| (origin(place), ())).collect();
        let others = several.iter().filter(move |(place, _)| seen.insert(origin(place), ()).is_none());
        let further = others.flat_map(|(_, known)| known.parameters.iter().flatten());
        Some(main.parameters.as_ref()?.iter().chain(further.filter(|parameter| parameter.id.is_some())))
    }
}

/// What tells apart the instances that share a path: the sites of the variables, and the types, that
/// name it and the rows above it.
fn origin(place: &Place) -> u64 {
    let key = |place: &Place| match &place.label {
        label if label.role != Role::Layer => None,
        label if label.naming == Naming::Variable => Some(place.key),
        label => label.method.is_empty().then_some(Key { site: 0, ..place.key }),
    };
    std::iter::successors(Some(place), |place| place.parent.as_deref())
        .filter_map(key)
        .fold(0, |origin, key| key.below(origin))
}

fn depth_first(branches: &[Branch<'_>]) -> Vec<usize> {
    let mut in_order: Vec<usize> = (0..branches.len()).collect();
    sort_by_key(&mut in_order, |&position| branches[position].order);
    let (mut children, mut pending) = (vec![Vec::new(); branches.len()], Vec::new());
    for position in in_order.into_iter().rev() {
        branches[position].parent.map_or(&mut pending, |parent| &mut children[parent]).push(position);
    }
    let visit = || pending.pop().inspect(|&position| pending.append(&mut children[position]));
    std::iter::from_fn(visit).collect()
}

fn largest_output(pass: &Pass) -> Option<u64> {
    let with_outputs = pass.signatures.iter().filter(|signature| !signature.outputs.is_empty());
    with_outputs
        .map(|signature| signature.outputs.iter().map(|tensor| tensor.bytes).fold(0, u64::saturating_add))
        .max()
}
