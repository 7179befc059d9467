//! Gives a weight that no row lists to the first layer that has read it.

use super::layers::Branch;
use super::view::View;
use profiler_model::hash::FastMap;
use profiler_model::tensor::{Parameter, Source};
use std::sync::atomic::Ordering::Relaxed;

pub(super) struct Readers<'v, 'a> {
    view: &'v View<'a>,
    /// Of the branches, by path.
    positions: FastMap<&'a str, usize>,
}

impl<'v, 'a> Readers<'v, 'a> {
    pub fn new(view: &'v View<'a>, branches: &[Branch<'a>]) -> Self {
        let positions = branches.iter().enumerate().map(|(position, branch)| (branch.path, position));
        Self { view, positions: positions.collect() }
    }

    fn position(&self, recorded: &str) -> Option<usize> {
        self.positions.get(&*self.view.basis.layout.show(recorded).path).copied()
    }

    /// Adds the weights that a model holds in structs that are no layers.
    pub fn add_held(&self, listed: &mut [Option<Vec<&'a Parameter>>]) {
        let identity = |weight: &Parameter| weight.original.or(weight.id);
        let mut seen: FastMap<_, _> =
            listed.iter().flatten().flatten().map(|weight| (identity(weight), ())).collect();
        for weight in self.view.layers().filter_map(|item| item.description?.held.as_ref()).flatten() {
            if let Some(position) = weight.reader.as_ref().and_then(|reader| self.position(reader.get()?))
                && seen.insert(identity(weight), ()).is_none()
            {
                listed[position].get_or_insert_default().push(weight);
            }
        }
    }

    /// Of the loaded weights, those that each branch has read, and those that cannot be followed.
    pub fn unlisted(&self, listed: &[Option<Vec<&Parameter>>]) -> (Vec<Vec<&'a Source>>, Vec<&'a Source>) {
        let (mut read, mut copied_out) = (vec![Vec::new(); listed.len()], Vec::new());
        let sources = listed.iter().flatten().flatten().flat_map(|weight| &weight.sources);
        let mut seen: FastMap<_, _> = sources.map(|source| (source.key, ())).collect();
        for source in self.view.loaded() {
            let list = match source.reader.get().map(|path| self.position(path)) {
                Some(Some(position)) => &mut read[position],
                None if source.is_copied_out.load(Relaxed) => &mut copied_out,
                _ => continue,
            };
            list.extend(seen.insert(source.key, ()).is_none().then_some(source));
        }
        (read, copied_out)
    }
}
