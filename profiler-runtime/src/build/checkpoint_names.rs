//! Names each layer as its checkpoint does: by what the names of the weights at and below it begin with.

use super::layers::Branch;
use profiler_model::hash::FastMap;
use profiler_model::tensor::{Parameter, Source};

pub(super) struct Prefixes<'a> {
    /// The keys of the weights that two rows list, of which neither is above the other.
    tied: FastMap<u64, ()>,
    /// For each branch, what its children have had in common so far.
    below: Vec<Option<Prefix<'a>>>,
}

#[derive(Clone, Copy)]
struct Prefix<'a> {
    text: &'a str,
    /// A tied weight has the name of another layer's, so it counts only where there is nothing else.
    is_tied: bool,
}

impl<'a> Prefixes<'a> {
    pub fn new(branches: &[Branch<'_>], listed: &[Option<Vec<&Parameter>>]) -> Self {
        let (mut latest, mut tied) = (FastMap::default(), FastMap::default());
        for (position, weights) in listed.iter().enumerate() {
            for source in weights.iter().flatten().flat_map(|weight| weight.loaded_weights()) {
                let earlier = latest.insert(source.key, position).unwrap_or(position);
                if !std::iter::successors(Some(position), |&row| branches[row].parent)
                    .any(|row| row == earlier)
                {
                    tied.insert(source.key, ());
                }
            }
        }
        Self { tied, below: vec![None; listed.len()] }
    }

    /// The name of a branch whose children have been closed.
    pub fn close(
        &mut self,
        position: usize,
        branches: &[Branch<'_>],
        listed: &[&'a Parameter],
        read: &[&'a Source],
    ) -> Option<String> {
        let sources = listed.iter().flat_map(|weight| weight.loaded_weights()).map(|source| &**source);
        let own = sources.chain(read.iter().copied()).map(|source| Prefix {
            text: source.name.rsplit_once('.').map_or("", |(layer, _)| layer),
            is_tied: self.tied.contains_key(&source.key),
        });
        let mut prefix = own.chain(self.below[position]).reduce(Prefix::common)?;
        // The children of `encoder` may all be in one list, `encoder.layers`.
        let field = branches[position].path.rsplit('.').next();
        if let Some((outer, _)) = prefix.text.rsplit_once('.').filter(|_| self.below[position].is_some())
            && outer.rsplit('.').next() == field
            && prefix.text.rsplit('.').next() != field
        {
            prefix.text = outer;
        }
        if let Some(parent) = branches[position].parent {
            // An only child's name is not its parent's.
            let field = branches[position].path.strip_prefix(branches[parent].path).unwrap_or_default();
            let outer = Prefix { text: prefix.text.strip_suffix(field).unwrap_or(prefix.text), ..prefix };
            self.below[parent] = Some(self.below[parent].map_or(outer, |known| known.common(outer)));
        }
        (!prefix.text.is_empty()).then(|| prefix.text.into())
    }
}

impl Prefix<'_> {
    fn common(self, other: Self) -> Self {
        if self.is_tied != other.is_tied {
            return if self.is_tied { other } else { self };
        }
        let steps = self.text.split('.').zip(other.text.split('.')).take_while(|(one, other)| one == other);
        let length: usize = steps.map(|(step, _)| step.len() + 1).sum();
        Self { text: &self.text[..length.saturating_sub(1)], ..self }
    }
}
