//! Counts parameters, a shared tensor once.

use super::layers::Branch;
use profiler_model::hash::FastMap;
use profiler_model::tensor::Parameter;

#[derive(Debug, Clone, Copy)]
pub(super) struct Size {
    pub count: u64,
    /// `None` where some tensor's is unknown.
    pub bytes: Option<u64>,
}

#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Sizes {
    pub own: Option<Size>,
    pub with_children: Option<Size>,
}

/// Distinct tensors.
struct Set {
    /// By identity and count.
    known: FastMap<(u64, u64), Size>,
    /// Of those whose sharing cannot be seen.
    anonymous: Size,
    size: Size,
}

/// The sizes of each branch, and of all together. `None` where no layer exposes its parameters.
pub(super) fn count(branches: &[Branch<'_>]) -> (Vec<Sizes>, Option<Size>) {
    let listed = |position: usize| branches[position].parameters();
    let wholes = (0..branches.len()).filter_map(listed).flatten().filter(|parameter| !parameter.is_view);
    let originals: FastMap<_, _> =
        wholes.filter_map(|whole| Some(((whole.storage?, whole.count), whole.id?))).collect();
    // A strided view of a whole tensor, such as its transpose, is that tensor.
    let identity = |parameter: &Parameter| {
        let original = parameter
            .storage
            .filter(|_| parameter.is_view)
            .and_then(|storage| originals.get(&(storage, parameter.count)));
        Some((original.copied().or(parameter.id)?, parameter.count))
    };

    let mut sizes = vec![Sizes::default(); branches.len()];
    let mut sets: Vec<Option<Set>> = branches.iter().map(|_| None).collect();
    let mut whole = None;
    for position in (0..branches.len()).rev() {
        let mut set = sets[position].take();
        if let Some(parameters) = listed(position) {
            // What a child row has is not the parent's own, although some frameworks list it there too.
            let (set, mut own) = (set.get_or_insert_with(Set::new), Size::ZERO);
            for parameter in parameters {
                let size = Size { count: parameter.count, bytes: parameter.bytes };
                own = if set.insert(identity(parameter), size) { own.plus(size) } else { own };
            }
            sizes[position].own = Some(own);
        }
        sizes[position].with_children = set.as_ref().map(|set| set.size);
        let outer = branches[position].parent.map_or(&mut whole, |parent| &mut sets[parent]);
        *outer = [outer.take(), set].into_iter().flatten().reduce(Set::union);
    }
    (sizes, whole.map(|set| set.size))
}

impl Size {
    const ZERO: Self = Self { count: 0, bytes: Some(0) };

    fn plus(self, other: Self) -> Self {
        let bytes = self.bytes.zip(other.bytes).and_then(|(one, other)| one.checked_add(other));
        Self { count: self.count.saturating_add(other.count), bytes }
    }
}

impl Set {
    fn new() -> Self {
        Self { known: FastMap::default(), anonymous: Size::ZERO, size: Size::ZERO }
    }

    /// Says whether the tensor is new.
    fn insert(&mut self, identity: Option<(u64, u64)>, size: Size) -> bool {
        match identity {
            Some(identity) if self.known.insert(identity, size).is_some() => return false,
            Some(_) => {}
            None => self.anonymous = self.anonymous.plus(size),
        }
        self.size = self.size.plus(size);
        true
    }

    /// The smaller set moves into the larger, which keeps a deep tree from taking quadratic time.
    fn union(self, other: Self) -> Self {
        let (mut large, small) =
            if self.known.len() >= other.known.len() { (self, other) } else { (other, self) };
        large.insert(None, small.anonymous);
        for (identity, size) in small.known {
            large.insert(Some(identity), size);
        }
        large
    }
}
