//! The tree of layer rows.

use super::layout::Part;
use super::params::{self, Whole};
use super::rows::Rows;
use super::unseen::{Gap, weights_gap};
use super::view::{Item, View};
use crate::site::Line;
use crate::tree::{Description, Key, Naming, Place, Role, Version};
use profiler_model::hash::FastMap;
use profiler_model::profile::{Layer, Pass};
use profiler_model::sort::sort_by_key;
use profiler_model::tensor::Parameter;

/// One path, in both directions. A parent comes before its children.
#[derive(Default)]
pub(super) struct Branch<'a> {
    pub path: &'a str,
    name: &'a str,
    pub parent: Option<usize>,
    description: Option<&'a Description>,
    /// What each place of its forward calls has described.
    described: Vec<(&'a Place, &'a Description)>,
    /// The weights that are its own beside those: what it borrows, and what the helpers in it list.
    further: Vec<&'a [Parameter]>,
    /// For a wrapper, the layer inside.
    leaf: Option<Box<Self>>,
    /// It is a second entry point, which leaves the layer's own weights to the main row.
    is_entry: bool,
    pub gap: Option<Gap>,
    called_at: Option<Line>,
    /// Forward calls set the order, since a backward pass runs in reverse.
    order: (bool, u64),
}

/// The rows, and the parameters of all.
pub(super) fn list<'a>(view: &View<'a>, rows: &Rows<'_>) -> (Vec<Layer>, Whole<'a>) {
    let branches = branches(view);
    let (mut sizes, whole) = params::count(view, &branches);
    let layer = |position: usize| {
        let (branch, size) = (&branches[position], &mut sizes[position]);
        let forward = rows.layer_pass(branch.path, false);
        let shown = branch.leaf.as_deref().unwrap_or(branch).description;
        record!(Layer {
            path: branch.path.into(),
            parent: branch.parent.map(|parent| branches[parent].path.into()),
            kind: shown.map_or(branch.name, |known| &known.kind).into(),
            params: size.own.map(|own| own.count),
            param_bytes: size.own.and_then(|own| own.bytes),
            total_params: size.with_children.map(|all| all.count),
            params_complete: size.is_complete(),
            checkpoint_name: size.checkpoint_name.take(),
            source: shown.and_then(Description::defined_at).or(branch.called_at).map(Into::into),
            activation_bytes: forward.as_ref().and_then(largest_output),
            forward: forward,
            backward: rows.layer_pass(branch.path, true),
        })
    };
    (depth_first(&branches).into_iter().map(layer).collect(), whole)
}

fn branches<'a>(view: &View<'a>) -> Vec<Branch<'a>> {
    let (mut branches, mut positions) = (Vec::<Branch<'_>>::new(), FastMap::default());
    let is_loaded = view.loaded().next().is_some();
    for item in view.layers().filter(|item| item.part != Part::Loading) {
        let Some(path) = item.layer() else { continue };
        let position = positions.get(path).copied().unwrap_or_else(|| {
            let parent = item.caller.and_then(|caller| positions.get(caller).copied());
            // A holder whose type no call has shown goes by its collection.
            let name = if item.part == Part::Holder {
                path.rsplit('.').nth(1).unwrap_or(path)
            } else {
                &item.label().name
            };
            branches.push(Branch { path, name, parent, order: (true, u64::MAX), ..Branch::default() });
            positions.insert(path, branches.len() - 1);
            branches.len() - 1
        });
        branches[position].add(item);
        branches[position].gap = branches[position].gap.or_else(|| weights_gap(item, view, is_loaded));
    }
    for item in view.layers() {
        if let Some(&main) = item.main.and_then(|main| positions.get(main)) {
            branches[main].add_description(item);
            branches[positions[item.name]].is_entry = true;
        }
    }
    branches
}

impl<'a> Branch<'a> {
    fn add(&mut self, item: &Item<'a>) {
        let forward = item.description.filter(|_| !item.label().backward);
        self.further.extend(forward.map(|known| &known.borrowed[..]).filter(|weights| !weights.is_empty()));
        self.order = self.order.min((item.label().backward, item.first_start));
        match item.part {
            Part::Whole | Part::Wrapper => {
                self.add_description(item);
                self.called_at = self.called_at.or(item.label().line);
            }
            Part::Leaf => self.leaf.get_or_insert_default().add_description(item),
            Part::Dissolved => {
                let listed = forward.and_then(|known| known.parameters.as_deref());
                self.further.extend(listed.filter(|listed| listed.iter().any(|weight| weight.id.is_some())));
            }
            Part::Loading | Part::Holder => {}
        }
    }

    fn add_description(&mut self, item: &Item<'a>) {
        let rank = |description: Option<&Description>| {
            description.map(|known| (known.parameters.as_ref().map(Vec::len), !known.functions.is_empty()))
        };
        if rank(item.description) > rank(self.description) {
            self.description = item.description;
        }
        if let Some(description) = item.description.filter(|_| !item.label().backward) {
            self.described.push((item.place, description));
        }
    }

    pub fn buffers(&self) -> impl Iterator<Item = &'a Parameter> {
        let described =
            self.description.into_iter().chain(self.leaf.as_ref().and_then(|leaf| leaf.description));
        described.filter(|_| !self.is_entry).flat_map(|known| &known.buffers)
    }

    /// `None` where the layer does not expose them. Other origins add the tensors that have an identity.
    pub fn parameters(&self) -> Option<Vec<&'a Parameter>> {
        let main = self.description.and_then(|known| known.parameters.as_ref());
        let mut listed: Vec<_> = main.filter(|_| !self.is_entry).into_iter().flatten().collect();
        if let Some(main) = self.description.filter(|_| self.described.len() > 1 && !self.is_entry) {
            let of_main = self
                .described
                .iter()
                .find(|(_, known)| std::ptr::eq(*known, main))
                .or(self.described.first());
            let mut seen: FastMap<_, _> = of_main.iter().map(|(place, _)| (origin(place), ())).collect();
            for (_, known) in
                self.described.iter().filter(|(place, _)| seen.insert(origin(place), ()).is_none())
            {
                listed.extend(known.parameters.iter().flatten().filter(|parameter| parameter.id.is_some()));
            }
        }
        listed.extend(self.further.iter().copied().flatten());
        let of_leaf = self.leaf.as_ref().and_then(|leaf| leaf.parameters());
        listed.extend(of_leaf.iter().flatten());
        (main.is_some() || of_leaf.is_some() || !listed.is_empty()).then_some(listed)
    }
}

/// What tells apart the instances that share a path: the sites of the variables, and the types and the
/// addresses, that name it and the rows above it. New weights at one address replace the earlier ones.
fn origin(place: &Place) -> u64 {
    let key = |place: &Place| match &place.label {
        label if label.role != Role::Layer => None,
        label if label.naming == Naming::Variable => Some(place.key),
        label => {
            let detail = place.key.detail ^ Version { instance: 0, ..label.version }.salt();
            label.method.is_empty().then_some(Key { site: 0, detail })
        }
    };
    std::iter::successors(Some(place), |place| place.parent.as_deref())
        .filter_map(key)
        .fold(0, |origin, key| key.below(origin))
}

pub(super) fn depth_first(branches: &[Branch<'_>]) -> Vec<usize> {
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
